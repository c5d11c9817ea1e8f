//! What Cargo, Go, `configure` and pip say.

use loongsmith_report::Finding;
use semver::Version;

use crate::{
    explain::{
        compiler::like,
        line::{Line, Sign, named},
    },
    rules::{missing_syscall, old_autotools, old_go_pin, old_rust_pin, wheel_tag, x86_only},
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["--> ", "failed to run custom build command for"], recognise: rust },
    Sign { words: &[": undefined"], recognise: go },
    Sign {
        words: &["cannot guess build type", "unable to guess system type", "Invalid configuration"],
        recognise: config,
    },
    Sign { words: &["is not a supported wheel on this platform"], recognise: wheel },
];

fn old_crate(name: &str, version: Option<&str>) -> Option<Finding> {
    // Cargo prints a crate's directory after its version, if it has one.
    let parsed = version.and_then(|text| Version::parse(text.split(' ').next()?).ok());
    let is_below = |floor| parsed.as_ref().is_none_or(|version| version < floor);
    let (_, floor, _) =
        old_rust_pin::FLOORS.iter().rfind(|(known, floor, _)| *known == name && is_below(floor))?;
    let subject = [name, version.unwrap_or_default()].join(" ");
    Some(like(&old_rust_pin::OLD, subject.trim(), "").note(format!("{floor} does")))
}

fn rust(line: &Line) -> Option<Finding> {
    if let Some(package) = line.between("custom build command for '", "'") {
        let (name, version) = package.split_once(" v")?;
        return old_crate(name, Some(version));
    }
    let said = line.before.split_once("error[E")?.1.split_once("]: ")?.1;
    let path = line.after("--> ")?;
    let unresolved =
        ["cannot find", "could not find", "unresolved import"].iter().any(|words| said.contains(words));
    let place = || format!(" in {}", named(path.split(':').next().unwrap_or(path)));
    if !unresolved {
        return None;
    }
    let name = said.split('\'').nth(1)?;
    let dependency = match path.split_once("registry/src/") {
        Some((_, rest)) => rest.split('/').nth(1),
        None => path.split_once("vendor/").and_then(|(_, rest)| rest.split('/').next()),
    };
    let versioned = |directory: &str| {
        let at = directory
            .match_indices('-')
            .find(|(at, _)| directory[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
        at.map_or_else(
            || old_crate(directory, None),
            |(at, _)| old_crate(&directory[..at], Some(&directory[at + 1..])),
        )
    };
    if let Some(finding) = dependency.and_then(versioned) {
        Some(finding)
    } else if said.contains("arch") && (name.contains("x86_64") || name.ends_with("x86")) {
        Some(like(&x86_only::RUST, name, &place()))
    } else if let Some(kind) = name.strip_prefix("SYS_").and_then(missing_syscall::kind) {
        Some(like(kind, name, &place()))
    } else {
        let message = format!("the dependency {} lacks a definition for this target", named(dependency?));
        Some(old_rust_pin::RULE.warning(message).help(old_rust_pin::HELP))
    }
}

fn go(line: &Line) -> Option<Finding> {
    let path = line.word_before(".go:")?;
    let name = line.after("undefined: ").or_else(|| line.between("undefined array length ", " "))?;
    let call = name.rsplit('.').next()?.strip_prefix("SYS_").map(str::to_ascii_lowercase);
    let missing = call.and_then(|call| missing_syscall::kind(&call));
    let module = old_go_pin::MODULES.iter().map(|(module, _)| *module).find(|module| path.contains(module));
    // A copy under another path still has these names.
    let module = module.or(match name {
        "_CPU_SETSIZE" | "_NCPUBITS" => Some("golang.org/x/sys"),
        "maxMapSize" | "maxAllocSize" => Some("bolt"),
        _ => None,
    });
    match (module, missing.or((name == "syscall.Dup2").then_some(&missing_syscall::MISSING))) {
        (Some(module), _) => Some(like(&old_go_pin::OLD, module, "")),
        (None, kind) => Some(like(kind?, name, &line.in_file())),
    }
}

fn config(line: &Line) -> Option<Finding> {
    let script = if line.has("Invalid configuration") {
        line.has("'loongarch").then_some("config.sub")?
    } else {
        "config.guess"
    };
    Some(like(&old_autotools::OLD, script, ""))
}

fn wheel(line: &Line) -> Option<Finding> {
    let wheel = line.word_before(" is not a supported wheel")?;
    let help = match wheel_tag::wrong(wheel) {
        Some(_) => wheel_tag::UNKNOWN.help,
        None if !wheel.contains("loongarch64") => "on LoongArch, use a wheel whose tag ends in `loongarch64`",
        None if wheel.contains("manylinux") => {
            "use pip 24.2 or later, on LoongArch, with the Python and at least the glibc that the name gives; the old world \
             takes only `linux_loongarch64`"
        }
        None => {
            "install it on LoongArch, with the Python that the name gives; `pip debug --verbose` lists the tags"
        }
    };
    Some(wheel_tag::RULE.error(format!("pip does not accept the tags of {}", named(wheel))).help(help))
}
