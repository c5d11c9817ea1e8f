//! A Node.js add-on: the packages that it needs, pinned by the user's npm, and a step that runs node-gyp.

use std::path::Path;

use loongsmith_base::{Cache, Result, files};
use loongsmith_build::source::registry;
use loongsmith_report::Problem;
use loongsmith_toolchain::PackageSet;
use serde_json::{Value, json};

use super::{
    about::About,
    draft::Draft,
    project::Project,
    text::{list, quoted},
};

/// A source for each package that it needs to build and to run, in its place under `node_modules`.
fn dependencies(cache: &Cache, wanted: &Value) -> Result<String> {
    if wanted.as_object().is_none_or(|all| all.is_empty()) {
        return Ok(String::new());
    }
    cache.go_online("the packages that it needs")?;
    let scratch = cache.scratch()?;
    files::write_json(&scratch.path().join("package.json"), &json!({ "dependencies": wanted }))?;
    registry::npm(
        cache,
        scratch.path(),
        &["install", "--package-lock-only"],
        "npm cannot pin the packages that it needs",
    )?;
    let (lock, mut tables) = (Project(scratch.path()).json("package-lock.json"), String::new());
    for (place, package) in lock["packages"].as_object().into_iter().flatten() {
        // An optional package is mostly another machine's binary.
        let Some((_, name)) = place.rsplit_once("node_modules/").filter(|_| package["optional"] != true)
        else {
            continue;
        };
        let name = package["name"].as_str().unwrap_or(name);
        let saved = registry::download_npm(cache, name, package["version"].as_str(), scratch.path())?;
        let file = saved.file_name().map(Path::new).unwrap_or(&saved).to_string_lossy();
        let (checksum, [name, file, place]) =
            (cache.import(&saved, &file)?, [name, &file, place].map(quoted));
        tables +=
            &format!("\n[[source]]\nnpm = {name}\nfile = {file}\nsha256 = \"{checksum}\"\ninto = {place}\n");
    }
    Ok(tables)
}

pub fn draft(cache: &Cache, project: &Project, about: &About, _: &[String]) -> Result<Draft> {
    let manifest = project.json("package.json");
    let tools = PackageSet::resolve(cache, &["node-gyp".to_owned()])?;
    let is_library = |name: &&str| name.strip_prefix("libnode").is_some_and(|abi| abi.parse::<u32>().is_ok());
    let library = tools.iter().map(|package| &*package.name).find(is_library);
    let library = library.ok_or_else(|| Problem::new("Debian's node-gyp comes with no libnode"))?;
    let name = quoted(manifest["name"].as_str().unwrap_or(&about.name));
    let tables = format!(
        "{}\n[[step]]\nname = \"node-gyp\"\ndriver = \"script\"\nenv = {{ PACKAGE = {name} }}\nrun = '''\n{}'''\n\
         \n[[output]]\npath = \"lib\"\n\n[[check]]\nname = \"loads\"\nsetup = '''\n{}'''\nrun = '''\n{}'''\nmin-passed = 1\n",
        dependencies(cache, &manifest["dependencies"])?,
        include_str!("npm/build.sh"),
        include_str!("npm/setup.sh"),
        include_str!("npm/check.sh"),
    );
    let notes = vec![
        "it is built for Debian's Node.js, and its check loads it there; its own tests are not run"
            .to_owned(),
    ];
    let top = list("packages", ["node-gyp", &format!("{library}:loong64")]);
    Ok(Draft { top, tables, has_check: true, notes, ..Draft::default() })
}
