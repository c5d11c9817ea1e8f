//! Programs that do not start, or that die soon after.

use std::{fs::File, path::Path};

use loongsmith_archive::Bytes;
use loongsmith_elf::Elf;
use loongsmith_report::{Finding, Severity};
use loongsmith_target::{Libc, Loader, World};

use crate::{
    explain::line::{Line, Sign, named},
    rules::{flags_above_cpu, mixed_worlds, old_emulator, page_size},
    tree::path,
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["version 'GLIBC_"], recognise: glibc },
    Sign { words: &["cannot stat shared object", "sigprocmask"], recognise: old_system_call },
    Sign {
        words: &[": No such file or directory", "not found", "no such file or directory"],
        recognise: loader,
    },
    Sign { words: &["xec format error"], recognise: format },
    Sign { words: &["Unsupported system page size", "not page-aligned"], recognise: pages },
    Sign {
        words: &["llegal instruction", "signal SIGILL", "died with <Signals.SIGILL", "非法指令"],
        recognise: illegal,
    },
];

const OTHER_WORLD: &str = "build it for the system's world; `loongsmith audit` tells the world of a file";

fn mixed(message: String) -> Finding {
    mixed_worlds::RULE.error(message).help(OTHER_WORLD)
}

fn glibc(line: &Line) -> Option<Finding> {
    let version = line.between("version 'GLIBC_", "' not found")?;
    let user = named(line.between("(required by ", ")").unwrap_or("the program"));
    Some(match version {
        // The new world's symbols begin at 2.36, and the old world's end at 2.28.
        "2.36" => mixed(format!("{user} is of the new world, and the C library is of the old")),
        "2.0" | "2.27" | "2.28" => {
            mixed(format!("{user} is of the old world, and the C library is of the new"))
        }
        _ => Finding::new("old-glibc", Severity::Error, format!("{user} needs glibc {}", named(version)))
            .help("build it with a sysroot no newer than the system; `loongsmith audit --glibc` checks that"),
    })
}

fn old_system_call(line: &Line) -> Option<Finding> {
    if line.has("cannot stat shared object") {
        line.has_any(&["Error 38", "Function not implemented"]).then(|| {
            mixed("an old-world loader runs on a kernel without `fstat`".to_owned())
                .note("Linux has it again from 6.11")
        })
    } else {
        // As strace and QEMU show the call, or as a debugger shows Go's crash in it.
        let refused = line.has("rt_sigprocmask(") && line.has_any(&[",16) = -1", ", 16) = -1"]);
        (refused || (line.has("runtime.rtsigprocmask") && line.before.contains("SIGSEGV"))).then(|| {
            mixed("the program's signal sets are of the other world".to_owned())
                .note("`rt_sigprocmask` takes 16 bytes in the old world and 8 in the new")
        })
    }
}

/// The loader that a LoongArch program here asks for, if this system lacks it.
fn missing_loader(program: &str) -> Option<Loader> {
    // Opening a pipe would wait for ever.
    if !Path::new(program).is_file() {
        return None;
    }
    let bytes = Bytes::map(&File::open(program).ok()?).ok()?;
    let interpreter = Elf::parse(&bytes).ok()?.interpreter?;
    Loader::named(&interpreter).filter(|loader| !Path::new(loader.path).exists())
}

/// A missing musl is a matter of the C library, and not of the world.
fn no_loader(before: &str, loader: Loader, after: &str) -> Finding {
    let Loader { path, world, libc } = loader;
    match libc {
        Libc::Glibc => mixed(format!("{before} `{path}`, the {world} world's loader{after}")),
        Libc::Musl => mixed(format!("{before} `{path}`, musl's loader{after}"))
            .help("install musl, or build it for the system's C library"),
    }
}

fn loader(line: &Line) -> Option<Finding> {
    if let Some(loader) = Loader::ALL.into_iter().find(|loader| line.has(loader.path)) {
        let finding = no_loader("the program needs", loader, ", and there is none");
        if line.has("qemu") && loader.world == World::New {
            return Some(finding.help("give QEMU the target's root with `-L`, or use `loongsmith run`"));
        }
        return Some(finding);
    }
    let certain = line.word_before(": cannot execute: required file not found");
    let program =
        certain.or_else(|| line.word_before(": No such file")).or_else(|| line.word_before(": not found"));
    let program =
        program.or_else(|| line.after("no such file or directory: ")).filter(|it| it.contains('/'))?;
    if let Some(loader) = missing_loader(program) {
        return Some(no_loader(&format!("{} exists, but not", named(program)), loader, ""));
    }
    let is_script = path::name(program).contains('.') || program.ends_with("configure");
    let severity = match certain {
        Some(_) if !is_script => Severity::Warning,
        None if !is_script && line.has("bash: ") && program.starts_with("./") => Severity::Note,
        _ => return None,
    };
    let message = format!(
        "if {} is a program and exists, its loader is missing, as in the other world",
        named(program)
    );
    Some(Finding { severity, ..mixed(message) })
}

fn format(line: &Line) -> Option<Finding> {
    let program = [": cannot execute binary file", ": Exec format error", ": exec format error"]
        .into_iter()
        .find_map(|end| line.word_before(end));
    let program = program.filter(|it| it.contains('/')).map_or("a program".to_owned(), named);
    let finding = old_emulator::RULE.error(format!("the kernel has no handler to start {program}"));
    let note = format!("`{}` has none for LoongArch", old_emulator::IMAGE);
    Some(finding.note(note).help(format!(
        "{}; a tool that the build runs needs the build machine's compiler",
        old_emulator::HELP
    )))
}

fn pages(line: &Line) -> Option<Finding> {
    if line.has("system page size") {
        return Some(
            page_size::RULE
                .error("jemalloc was built for smaller pages than the kernel's")
                .help(page_size::JEMALLOC_HELP),
        );
    }
    let message = format!(
        "{} is laid out for smaller pages than the kernel's",
        named(line.word_before(": ELF load command")?)
    );
    Some(page_size::RULE.error(message).help("link it with `-Wl,-z,max-page-size=65536`"))
}

fn illegal(_: &Line) -> Option<Finding> {
    let finding = flags_above_cpu::RULE.error("a program met an instruction that the CPU lacks");
    Some(finding.note("it is often in a library's constructor").help(
        "`loongsmith run --cpu MODEL` and `loongsmith audit` name it; build with the profile's flags, or check `getauxval(AT_HWCAP)` first",
    ))
}
