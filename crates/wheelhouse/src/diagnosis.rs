//! What to do about a requirement that cannot be met, or a wheel that cannot be built.

use std::path::Path;

use loongsmith_base::parallel;
use loongsmith_build::makes_wheel;
use loongsmith_recipe::Port;
use loongsmith_report::{ExitStatus, Problem};
use loongsmith_wheel::VersionOrUrl;
use regex::Regex;

use crate::{
    index::{Files, Index, version_of},
    lock::Pin,
    requirements::Line,
    table::Table,
};

pub fn no_source(requirement: &str) -> Problem {
    Problem::failed(format!("`{requirement}` has no source distribution and no pure wheel")).help(
        "require a version that has one, or write a port of its repository with `loongsmith init git+URL` and pass that with `--port`",
    )
}

/// What is wrong with this line whatever the others say.
fn fault(index: &Index, line: &Line) -> Option<Problem> {
    let (name, requirement) = (&line.requirement.name, &line.requirement);
    let listed = index.list(name).ok()?;
    let mut versions = Vec::from_iter(listed.iter().filter_map(|listed| version_of(listed, name)));
    versions.sort();
    versions.dedup();
    let Some(newest) = versions.last().cloned() else {
        return Some(
            Problem::failed(format!("your package index has no project `{name}`"))
                .help("check its spelling, and the index in `pip config list`"),
        );
    };
    if let Some(VersionOrUrl::VersionSpecifier(range)) = &requirement.version_or_url {
        versions.retain(|version| range.contains(version));
    }
    if versions.is_empty() {
        return Some(
            Problem::failed(format!("no version meets `{requirement}`"))
                .help(format!("change the requirement: the newest version is {newest}")),
        );
    }
    let is_usable = |version| Files::new(name, version, listed.clone(), index.python).to_run().is_some();
    (!versions.iter().rev().any(is_usable)).then(|| no_source(&requirement.to_string()))
}

/// The resolver's refusal, as the fault of single lines if it is.
pub fn unresolved(problem: Problem, index: &Index, lines: &[&Line]) -> Problem {
    if problem.status != ExitStatus::Failure || problem.help.is_some() {
        return problem;
    }
    let mut faults =
        parallel::map(lines, |line| Some(fault(index, line)?.during(&line.place))).into_iter().flatten();
    if let Some(first) = faults.next() {
        return faults.fold(first, |all, other| all.note(format!("also {}", other.message)));
    }
    let reasons = problem.notes.join(" ");
    let is_named = |line: &&&Line| {
        let words = reasons.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.into_iter().any(|word| word == line.requirement.name.as_ref())
    };
    let named = Vec::from_iter(
        lines.iter().filter(is_named).map(|line| format!("{}: {}", line.place, line.requirement)),
    );
    problem.note(named.join("\n")).help(if reasons.contains("no source distribution") {
        "require versions that have a source, or pass a port of that project with `--port`"
    } else {
        "loosen or remove one of these requirements"
    })
}

/// The failure of a generated port, with a help for someone who has written none.
pub fn unbuilt(mut problem: Problem, pin: &Pin, recipe: &Path, table: &Table) -> Problem {
    let pattern =
        r"([\w./+-]+\.h(?:pp)?): No such file|cannot find (-l[\w.+-]+)|\b(\w+[_-]config)\b[^\n]*not found";
    let evidence = problem.notes.join("\n");
    let found = Regex::new(pattern).expect("it is valid").captures(&evidence);
    let missing = found.and_then(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
    let downloads = Regex::new(
        "(?i)download failed|downloading .* failed|could not resolve host|failure in name resolution",
    )
    .expect("it is valid");
    let entry = |port: &str| {
        format!(
            "`[projects.{}]` with `libraries = [\"{port}\"]` in a file, and pass that with `--table`",
            pin.name
        )
    };
    let shipped = Port::shipped().unwrap_or_default();
    let is_its = |port: &&Port| *port.recipe.name == *pin.name.as_ref() && makes_wheel(port);
    problem.message =
        format!("{pin}: {}", problem.message.split_once("]: ").map_or(&*problem.message, |(_, rest)| rest));
    if problem.status != ExitStatus::Failure {
        return problem;
    }
    problem.help = Some(match (missing, shipped.iter().find(is_its)) {
        (Some(missing), _) => match table.provides.get(missing) {
            Some(port) => format!("it needs the library {port}, which has `{missing}`: put {}", entry(port)),
            None => format!(
                "it needs the library that has `{missing}`: write a port of that with `loongsmith init debian:NAME`, put {}",
                entry("./NAME")
            ),
        },
        (None, Some(port)) => {
            format!("version {} has a shipped port: add `--port {}`", port.recipe.version, pin.name)
        }
        (None, None) if downloads.is_match(&evidence) => format!(
            "it downloads something while it builds, and a build has no network: write a port of that with `loongsmith init`, put {}",
            entry("./NAME")
        ),
        (None, None) => format!(
            "give it `libraries`, `args`, `env`, `patches` or `absent` with `--table`, or copy its port from `{}` and pass that with `--port`",
            recipe.display()
        ),
    });
    problem
}
