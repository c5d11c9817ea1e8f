use std::collections::BTreeMap;

use loongsmith_report::Rule;

use crate::{
    arch::{Arch, Named},
    hit::{Hit, kinds},
    java, npm,
    source::Source,
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "no-prebuilt",
    summary: "Native code comes prebuilt for other CPUs, and not for LoongArch.",
    docs: "
In `package.json` and the lock files of npm, Yarn and pnpm, the sign is a family of packages such as `@scope/core-linux-x64-gnu`
and `…-linux-arm64-gnu` with no `…-linux-loong64`; or napi-rs's list of targets without LoongArch. In `pom.xml` and Gradle's files,
it is an artifact whose only Linux classifiers are those of other CPUs. Some such packages fall back to slower code.
",
};

pub const NPM_HELP: &str = "use a version that has a `linux-loong64` package, or its WebAssembly build if it has one; or build its native part from source";
pub const JAVA_HELP: &str = "build that native part from source and install it with LoongArch's classifier, or use the system's own; for `protoc`, give its path";

kinds! {
    NPM: Warning, "{} has native packages for other CPUs only", "it installs, and then fails to load its native code", NPM_HELP;
    JAVA: Warning, "{} is taken for other CPUs only", "its native code does not load", JAVA_HELP;
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    if matches!(source.file.language, Language::NpmManifest | Language::NpmLock) {
        for (name, family) in npm::families(source) {
            let has_musl = family.platforms.iter().any(|platform| platform.contains("musl"));
            let needs_musl = has_musl && source.target.is_musl(source.tree);
            let serves =
                |platform: &&str| platform.starts_with("loong") && (!needs_musl || platform.contains("musl"));
            // A lock file that was made for one platform shows nothing of the others.
            if Named::by(&family.platforms.join(" ")).families().count() >= 2
                && !family.platforms.iter().any(serves)
            {
                hits.push(source.hit(&NPM, family.line, format!("{name}linux-*")));
            }
        }
    }
    if let Some(manifest) = npm::Manifest::of(source)?
        && Named::by(&manifest.json["napi"].to_string()).omits_loongarch(2)
    {
        hits.push(source.hit(&NPM, manifest.line("napi"), manifest.json["name"].as_str().unwrap_or("napi")));
    }
    let mut by_name = BTreeMap::new();
    for artifact in java::artifacts(source)? {
        let named = Named::by(&artifact.classifier);
        // The classifier that a plugin detects is LoongArch's.
        let named = if artifact.classifier.contains('$') { Named::by("linux-loongarch64") } else { named };
        if named.is_linux() && named.any_cpu() {
            let (_, all) = by_name.entry(artifact.name).or_insert((artifact.line, named));
            *all = *all | named;
        }
    }
    let lacking = by_name.into_iter().filter(|(_, (_, named))| !named.has(Arch::Loong));
    hits.extend(lacking.map(|(name, (line, _))| source.hit(&JAVA, line, name)));
    Ok(())
}
