//! Lock files, manifests, workflows and `config.guess`: files in which a rule needs no conditions.

use crate::{
    arch::{Named, Target},
    cargo,
    hit::Hit,
    pattern::{among, strings},
    rules::{
        flags_above_cpu, mixed_worlds, old_autotools, old_emulator, old_go_pin, old_rust_pin, page_size,
        wheel_tag,
    },
    tree::{FileId, Language, Plain, Tree},
    truth::Truth,
};

pub fn check(tree: &Tree, file: FileId, kind: Plain, text: &str, hits: &mut Vec<Hit>) {
    let entry = &tree.files[file];
    let comment = if kind == Plain::GoMod { "//" } else { "#" };
    let lines: Vec<_> = (1..).zip(text.lines().map(|line| without_comment(line, comment))).collect();
    let vendored = entry.dir().split('/').any(|part| part == "vendor");
    match kind {
        Plain::ConfigScript => {
            // Some projects keep a few lines that start the system's copy.
            let is_real = lines.iter().any(|(_, line)| line.contains("sparc"));
            if is_real && !lines.iter().any(|(_, line)| line.contains("loongarch")) {
                // Until 2001, `config.guess` passed on whatever `uname` said.
                let takes_any = lines.iter().any(|(_, line)| *line == "*:Linux:*:*)");
                let reach = if takes_any { Truth::Maybe } else { Truth::Yes };
                hits.push(old_autotools::OLD.at(file, 0, entry.name(), reach));
            }
        }
        Plain::CargoLock if !vendored => cargo_lock(tree, file, &lines, hits),
        Plain::CargoManifest if !vendored && !is_locked(tree, entry.dir()) => {
            cargo_manifest(file, &lines, hits)
        }
        Plain::GoMod
            if !vendored
                && !tree.files.iter().any(|other| {
                    other.language == Language::Go
                        && other.path.starts_with(&format!("{}vendor/", entry.dir()))
                }) =>
        {
            go_mod(file, &lines, hits);
        }
        Plain::Settings => settings(file, entry.path.contains(".cargo/"), &lines, hits),
        _ => {}
    }
}

fn without_comment<'a>(line: &'a str, sign: &str) -> &'a str {
    let comment = line.match_indices(sign).find(|(at, _)| *at == 0 || line[..*at].ends_with([' ', '\t']));
    line[..comment.map_or(line.len(), |(at, _)| at)].trim()
}

fn is_locked(tree: &Tree, dir: &str) -> bool {
    let mut above = dir.match_indices('/').map(|(at, _)| &dir[..=at]).chain([""]);
    above.any(|dir| tree.find(&format!("{dir}Cargo.lock")).is_some())
}

fn quoted<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    strings(line.split_once(key)?.1.trim_start().strip_prefix('=')?).next()
}

fn cargo_lock(tree: &Tree, file: FileId, lines: &[(u32, &str)], hits: &mut Vec<Hit>) {
    for locked in cargo::locked(tree, file, lines).iter().filter(|locked| locked.is_published()) {
        let cargo::Locked { name, version, line, reach, .. } = *locked;
        let subject = format!("{name} {version}");
        if let Some(kind) = old_rust_pin::kind(name, old_rust_pin::numbers(version)) {
            hits.push(kind.at(
                file,
                line + 1,
                subject,
                if locked.is_whole() { reach } else { reach.min(Truth::Maybe) },
            ));
        } else if name.ends_with("jemalloc-sys") {
            let settings = (0..tree.files.len()).filter(|id| {
                matches!(tree.files[*id].language, Language::Plain(Plain::Settings) | Language::Script(_))
            });
            if !settings.into_iter().any(|id| tree.text(id).contains("JEMALLOC_SYS_WITH_LG_PAGE")) {
                hits.push(page_size::JEMALLOC.at(file, line, subject, reach));
            }
        }
    }
}

fn cargo_manifest(file: FileId, lines: &[(u32, &str)], hits: &mut Vec<Hit>) {
    let mut table = "";
    for &(number, line) in lines {
        if line.starts_with('[') {
            table = line.trim_matches(['[', ']']);
        }
        let Some((key, value)) = line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) else {
            continue;
        };
        let (name, requirement) = match table.rsplit_once("dependencies.") {
            Some((_, name)) if key == "version" => (name, strings(value).next()),
            None if table.ends_with("dependencies") && value.starts_with('{') => {
                (key, quoted(value, "version"))
            }
            None if table.ends_with("dependencies") => (key, strings(value).next()),
            _ => continue,
        };
        let Some(requirement) = requirement.filter(|text| !text.contains(['>', '*'])) else { continue };
        let newest = match old_rust_pin::numbers(requirement) {
            exact if requirement.starts_with('=') => exact,
            [0, minor, _] if requirement.contains('.') => [0, minor, u64::MAX],
            _ => continue,
        };
        let is_extra = table.contains("dev-") || value.contains("optional");
        let reach = cargo::applies(table).min(if is_extra { Truth::Maybe } else { Truth::Yes });
        hits.extend(
            old_rust_pin::kind(name, newest)
                .map(|kind| kind.at(file, number, format!("{name} {requirement}"), reach)),
        );
    }
}

fn go_mod(file: FileId, lines: &[(u32, &str)], hits: &mut Vec<Hit>) {
    for (module, _) in old_go_pin::MODULES {
        let naming = || {
            let split = lines.iter().map(|(number, line)| {
                (
                    *number,
                    line.split_whitespace()
                        .skip_while(|word| among("require replace", word))
                        .collect::<Vec<_>>(),
                )
            });
            split.filter(|(_, words)| words.first() == Some(&module))
        };
        let chosen = naming().find(|(_, words)| words.contains(&"=>")).or_else(|| naming().next());
        if let Some((number, [.., name, version])) =
            chosen.as_ref().map(|(number, words)| (*number, &words[..]))
            && old_go_pin::is_old(name, version)
        {
            hits.push(old_go_pin::OLD.at(file, number, format!("{name} {version}"), Truth::Yes));
        }
    }
}

fn settings(file: FileId, is_cargo: bool, lines: &[(u32, &str)], hits: &mut Vec<Hit>) {
    let for_loongarch = lines.iter().any(|(_, line)| line.contains("loong"));
    let mut table = "";
    for &(number, line) in lines.iter().filter(|_| for_loongarch || is_cargo) {
        table = if line.starts_with('[') { line } else { table };
        let applies = Named::by(table).suits(Target::Loong) != Some(false);
        for word in line.split(|c: char| c.is_whitespace() || "\"'[],".contains(c)) {
            let found = if word.contains(old_emulator::IMAGE) {
                Some((&old_emulator::NO_HANDLER, old_emulator::IMAGE))
            } else if word == mixed_worlds::OLD_ABI && line.contains("loong") {
                Some((&mixed_worlds::ABI_FLAG, word))
            } else if is_cargo && applies && word.ends_with("target-cpu=native") {
                flags_above_cpu::flag(word).map(|kind| (kind, word))
            } else {
                wheel_tag::wrong(word).map(|tag| (&wheel_tag::UNKNOWN, tag))
            };
            hits.extend(found.map(|(kind, subject)| kind.at(file, number, subject, Truth::Yes)));
        }
    }
}
