//! What Cargo, Go, `configure` and pip say.

use loongsmith_report::{Finding, Severity};
use semver::Version;

use crate::{
    explain::{
        compiler::like,
        line::{Line, Sign, named},
    },
    pins::{Ecosystem, Pin},
    rules::{missing_syscall, old_autotools, old_go_pin, old_rust_pin, wheel_tag, x86_only},
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["--> ", "failed to run custom build command for"], recognise: rust },
    Sign { words: &[": undefined"], recognise: go },
    Sign { words: &["not supported on linux/loong64"], recognise: old_go },
    Sign { words: &["build constraints exclude all Go files"], recognise: old_module },
    Sign {
        words: &["cannot guess build type", "unable to guess system type", "Invalid configuration"],
        recognise: config,
    },
    Sign { words: &["is not a supported wheel on this platform"], recognise: wheel },
];

fn old_crate(name: &str, version: Option<&str>, is_musl: bool) -> Option<Finding> {
    // Cargo prints a crate's directory after its version, if it has one. A vendored crate's directory has no version.
    let parsed = version.and_then(|text| Version::parse(text.split(' ').next()?).ok());
    let pin = Pin::all(Ecosystem::Rust, name)
        .filter(|pin| pin.is_for_every_libc() || is_musl)
        .find(|pin| parsed.as_ref().is_none_or(|it| pin.holds(it)))?;
    let subject = [name, version.unwrap_or_default()].join(" ");
    Some(like(old_rust_pin::kind(pin), subject.trim(), "").note(pin.cure()))
}

fn rust(line: &Line) -> Option<Finding> {
    if let Some(package) = line.between("custom build command for '", "'") {
        let (name, version) = package.split_once(" v")?;
        // The other crates of the table have no build script that looks at the CPU.
        return old_crate(name, Some(version), false).filter(|_| ["ring", "target-lexicon"].contains(&name));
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
    let is_musl = path.contains("/musl/") || line.seen.has_musl_target;
    let versioned = |directory: &str| {
        let at = directory
            .match_indices('-')
            .find(|(at, _)| directory[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
        at.map_or_else(
            || old_crate(directory, None, is_musl),
            |(at, _)| old_crate(&directory[..at], Some(&directory[at + 1..]), is_musl),
        )
    };
    if let Some(finding) = dependency.and_then(versioned) {
        Some(finding)
    } else if said.contains("arch") && (name.contains("x86_64") || name.ends_with("x86")) {
        Some(like(&x86_only::RUST, name, &place()))
    } else {
        Some(like(missing_syscall::kind(name.strip_prefix("SYS_")?)?, name, &place()))
    }
}

/// A module that the line has a path into, unless the path shows a version that is new enough.
fn old_module(line: &Line) -> Option<Finding> {
    let pin = Pin::of(Ecosystem::Go)
        .find(|pin| ['/', '@'].iter().any(|end| line.has(&format!("{}{end}", pin.name))))?;
    let version =
        line.between(&format!("{}@v", pin.name), "/").or_else(|| line.after(&format!("{}@v", pin.name)));
    let is_old = version.and_then(|text| Version::parse(text).ok()).is_none_or(|version| pin.holds(&version));
    // Some of its packages are for other systems.
    (is_old && !line.has_any(&["/windows", "/plan9"]))
        .then(|| like(&old_go_pin::OLD, pin.name, "").note(pin.cure()))
}

fn go(line: &Line) -> Option<Finding> {
    line.word_before(".go:")?;
    let name = line.after("undefined: ").or_else(|| line.between("undefined array length ", " "))?;
    let call = name.rsplit('.').next()?.strip_prefix("SYS_").map(str::to_ascii_lowercase);
    let missing = call.and_then(|call| missing_syscall::kind(&call));
    // A copy under another path still has these names.
    let copied = match name {
        "_CPU_SETSIZE" | "_NCPUBITS" => Some("golang.org/x/sys"),
        "maxMapSize" | "maxAllocSize" => Some("bolt"),
        _ => None,
    };
    let missing = missing.or((name == "syscall.Dup2").then_some(&missing_syscall::MISSING));
    old_module(line)
        .or_else(|| Some(like(&old_go_pin::OLD, copied?, "")))
        .or_else(|| Some(like(missing?, name, &line.in_file())))
}

fn old_go(line: &Line) -> Option<Finding> {
    let option = line
        .text
        .split(' ')
        .find(|word| word.starts_with("-buildmode=") || ["-race", "-msan", "-asan"].contains(word))?;
    let finding = Finding::new(
        "old-compiler",
        Severity::Error,
        format!("this Go has no {} for loong64", named(option)),
    );
    Some(
        finding.help(
            "use a later Go, since the port gains such modes with each release; or leave the option out",
        ),
    )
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
            "use pip 24.2 or later, on LoongArch, with the Python and at least the glibc that the name gives; for glibc 2.28, \
             build it with `--system old-world`"
        }
        None => {
            "install it on LoongArch, with the Python that the name gives; `pip debug --verbose` lists the tags"
        }
    };
    Some(wheel_tag::RULE.error(format!("pip does not accept the tags of {}", named(wheel))).help(help))
}
