//! The generated ports: one for each source distribution, and one that gathers and checks all wheels.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256, files};
use loongsmith_recipe::{Name, PortPath, RECIPE};
use loongsmith_report::Problem;
use loongsmith_wheel::Python;
use serde_json::{Value, json};

use crate::{
    lock::{self, Build, Own, Pin},
    order::Order,
    resolver::AREA,
};

/// Build requirements that are themselves built nest no deeper.
const MAX_DEPTH: usize = 8;
const PYTHON: &str = r#""$RUNNER" "$PYTHON""#;

fn suffix(python: Python) -> String {
    format!("cp{}", python.to_string().replace('.', ""))
}

/// A workspace may hold several versions of a project, for several Pythons.
pub fn port_name(pin: &Pin, python: Python) -> Result<Name> {
    let stem: String =
        format!("{}-{}", pin.name, pin.version).replace(['+', '!'], ".").chars().take(56).collect();
    format!("{stem}-{}", suffix(python)).try_into().map_err(Problem::new)
}

/// TOML has no null, and an empty list says nothing.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null() && *field != json!([]) && *field != json!({}));
            fields.values_mut().for_each(tidy);
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        _ => {}
    }
}

/// Writes a port into the cache, under a name that follows from its files.
fn write_port(cache: &Cache, name: &Name, mut recipe: Value, more: &[(String, String)]) -> Result<PathBuf> {
    (recipe["format"], recipe["name"], recipe["static-libc"]) = (1.into(), json!(name), false.into());
    tidy(&mut recipe);
    let text = toml::to_string_pretty(&recipe).map_err(|error| Problem::new(error.to_string()))?;
    let key = Sha256::of(format!("{text} {more:?}"));
    cache.make_once(&format!("{AREA}/ports"), &format!("{name}-{}", key.short()), |dir| {
        more.iter().try_for_each(|(name, text)| files::write(&dir.join(name), text))?;
        Ok(files::write(&dir.join(RECIPE), text)?)
    })
}

/// How a generated port names another port, with no path of this machine, which would go into the release's records.
fn reference(cache: &Cache, port: &Path) -> Result<PathBuf> {
    let area = cache.area(&format!("{AREA}/ports"))?;
    if port.is_relative() {
        return Ok(port.to_owned());
    }
    if let Ok(name) = port.strip_prefix(&area) {
        return Ok(Path::new("..").join(name));
    }
    let name = Sha256::of(port.as_os_str().as_encoded_bytes());
    match fs_err::os::unix::fs::symlink(port, area.join(name.short())) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(Path::new("..").join(name.short())),
    }
}

/// A local file is in the store by now.
fn remote_url(pin: &Pin) -> Option<&String> {
    pin.url.as_ref().filter(|url| !url.starts_with("file:"))
}

fn source(pin: &Pin) -> Value {
    json!({ "pypi": pin.name, "url": remote_url(pin), "file": pin.file, "sha256": pin.sha256 })
}

/// Adds the names of this port and of all that it `depends` on.
fn add_with_dependencies(given: &Path, base: &Path, names: &mut BTreeSet<Name>) -> Result<()> {
    let port = PortPath::find(given, base)?.load()?;
    if names.insert(port.recipe.name.clone()) {
        for dependency in port.recipe.depends.iter().filter(|entry| entry.when.0.is_empty()) {
            let given = match port.path {
                PortPath::Shipped(_) => PortPath::argument_for(&dependency.name),
                PortPath::Directory(_) => dependency.name.to_string().into(),
            };
            add_with_dependencies(&given, port.base(), names)?;
        }
    }
    Ok(())
}

/// The port that builds this source distribution. `builds` has it, and those of its build requirements.
pub fn of_source(
    cache: &Cache,
    order: &Order,
    builds: &BTreeMap<Sha256, Build>,
    pin: &Pin,
    depth: usize,
) -> Result<PathBuf> {
    let build = builds.get(&pin.sha256).ok_or_else(|| {
        Problem::failed(format!("it is built with {pin}, which cannot be built"))
            .help("see that project's error")
    })?;
    if depth > MAX_DEPTH {
        return Err(Problem::failed(format!(
            "{pin} is built with itself, or with more than {MAX_DEPTH} levels of native projects"
        ))
        .help("pass a port of it with `--port`"));
    }
    let project = order.table.project(&pin.name);
    let (mut depends, mut carries) = (vec![order.interpreter.clone()], BTreeSet::new());
    for library in &project.libraries {
        add_with_dependencies(library, Path::new("/"), &mut carries)?;
        depends.push(library.clone());
    }
    let (sources, wheels): (Vec<_>, Vec<_>) = build.requires.iter().partition(|one| one.is_source());
    for one in sources {
        depends.push(of_source(cache, order, builds, one, depth + 1)?);
    }
    let requires =
        wheels.iter().map(|one| json!({ "file": one.file, "sha256": one.sha256, "url": remote_url(one) }));
    let patches = project.patches(&pin.version)?.into_iter().zip(1..);
    let patches =
        Vec::from_iter(patches.map(|(text, number)| (format!("patches/{number}.patch"), text.clone())));
    let recipe = json!({
        "version": pin.version,
        "licence": build.licence,
        "build-depends": depends.iter().map(|port| reference(cache, port)).collect::<Result<Vec<_>>>()?,
        "packages": project.packages,
        "source": [source(pin)],
        "patch": Vec::from_iter(patches.iter().map(|(file, _)| json!({ "file": file }))),
        "step": [{
            "driver": "wheel",
            "args": project.args,
            "env": project.env,
            "absent": project.absent,
            "cargo": build.cargo,
            "carries": carries,
            "dynamic-requires": true,
            "requires": Vec::from_iter(requires),
        }],
        "output": [{ "path": "*.whl", "kind": (!build.has_code).then_some("data") }],
        "audit": project.allow_unproven.map(|reason| json!({ "allow-unproven": reason })),
    });
    write_port(cache, &port_name(pin, order.python)?, recipe, &patches)
}

/// One wheel of the wheelhouse.
pub struct Member<'a> {
    pub pin: &'a Pin,
    /// The port that makes it, as a command would name it, and that port's name.
    pub port: Option<(PathBuf, Name)>,
    pub file: PathBuf,
    pub has_code: bool,
}

/// The port whose outputs are the wheelhouse. It has a check for each native wheel, and one for the pure ones.
pub fn of_wheelhouse(cache: &Cache, order: &Order, members: &[Member], own: &Own) -> Result<PathBuf> {
    let pins = Vec::from_iter(members.iter().map(|member| member.pin.clone()));
    let mut files = vec![
        (lock::FILE.to_owned(), lock::write(&pins, own, order.python)),
        ("simple_index.py".to_owned(), include_str!("simple_index.py").to_owned()),
    ];
    let (mut depends, mut sources) = (vec![order.interpreter.clone()], Vec::new());
    let (mut script, mut checks, mut pure) = (String::new(), Vec::new(), Vec::new());
    for Member { pin, port, file, has_code } in members {
        let wheel = loongsmith_base::shell::quote(&file.file_name().unwrap_or_default().to_string_lossy());
        if let Some((given, name)) = port {
            script += &format!("cp \"${}\"/{wheel} \"$PREFIX\"\n", name.variable("DEP"));
            depends.extend((!depends.contains(given)).then(|| given.clone()));
        } else {
            let mut source = source(pin);
            source["unpack"] = false.into();
            sources.push(source);
            script += &format!("cp {} \"$PREFIX\"\n", loongsmith_base::shell::quote(&pin.file));
        }
        let missing =
            own.differences.iter().filter(|one| one.project == pin.name).flat_map(|one| &one.missing);
        let reason = "the project's x86-64 wheel has this native module, and ours does not";
        let exclude = Vec::from_iter(missing.map(|module| json!({ "test": module, "reason": reason })));
        if !has_code && exclude.is_empty() {
            pure.push(pin.name.to_string());
            continue;
        }
        let mut run = format!(
            "{PYTHON} -m loongsmith_imports {}{}\n",
            if *has_code { "" } else { "--pure " },
            pin.name
        );
        if let Some(text) = order.table.project(&pin.name).check.filter(|_| *has_code) {
            files.push((format!("checks/use-{}.py", pin.name), text));
            run += &format!(
                "{PYTHON} \"$PORT_DIR/checks/use-{}.py\"\necho 'pass use' >>\"$RESULTS\"\n",
                pin.name
            );
        }
        checks.push(json!({ "name": pin.name, "python": true, "run": run, "exclude": exclude }));
    }
    if !pure.is_empty() {
        let run = format!("{PYTHON} -m loongsmith_imports --pure {}", pure.join(" "));
        checks.push(
            json!({ "name": "pure_wheels", "python": true, "run": run, "timeout": 600 + 30 * pure.len() }),
        );
    }
    script +=
        &format!("cp \"$PORT_DIR/{}\" \"$PREFIX\"\npython3 \"$PORT_DIR/simple_index.py\"\n", lock::FILE);
    let unproven =
        Vec::from_iter(pins.iter().filter_map(|pin| {
            Some(format!("{}: {}", pin.name, order.table.project(&pin.name).allow_unproven?))
        }));
    let native = members.iter().any(|member| member.has_code).then(|| json!({ "path": "*_loongarch64.whl" }));
    let recipe = json!({
        "version": order.python.to_string(),
        // Each wheel has its own.
        "licence": "NOASSERTION",
        "build-depends": depends.iter().map(|port| reference(cache, port)).collect::<Result<Vec<_>>>()?,
        "source": sources,
        "step": [{ "driver": "script", "name": "gather the wheels", "run": script }],
        "output": Vec::from_iter(native.into_iter().chain([json!({ "path": "*", "kind": "data" })])),
        "audit": (!unproven.is_empty()).then(|| json!({ "allow-unproven": unproven.join("; ") })),
        "check": checks,
    });
    let name = format!("wheelhouse-{}", suffix(order.python)).try_into().map_err(Problem::new)?;
    write_port(cache, &name, recipe, &files)
}
