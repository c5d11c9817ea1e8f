//! Programs that do not start, or that die soon after.

use std::{fs::File, path::Path};

use loongsmith_archive::Bytes;
use loongsmith_elf::Elf;
use loongsmith_report::{Finding, Severity};
use loongsmith_target::{Libc, Loader, World};

use crate::{
    arch::{Arch, Named},
    explain::line::{Line, Sign, named},
    rules::{flags_above_cpu, mixed_worlds, page_size},
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["version 'GLIBC_"], recognise: glibc },
    Sign { words: &["version 'GLIBCXX_", "version 'CXXABI_"], recognise: cxx_runtime },
    Sign { words: &["cannot stat shared object", "sigprocmask"], recognise: old_system_call },
    Sign {
        words: &[": No such file or directory", "not found", "no such file or directory"],
        recognise: loader,
    },
    Sign { words: &["Unsupported system page size", "not page-aligned"], recognise: pages },
    Sign {
        words: &[
            "llegal instruction",
            "signal SIGILL",
            "SIGILL (0x4)",
            "Signals.SIGILL",
            "Exception: Illegal",
        ],
        recognise: illegal,
    },
    Sign { words: &["Segmentation fault", "segmentation fault", "SIGSEGV"], recognise: crash_in_old_world },
];

fn mixed(message: String) -> Finding {
    let help = "build it with `--system old-world` or `--system glibc-2.36`, for the system's world; `--system static` runs in both";
    mixed_worlds::RULE.error(message).help(help)
}

/// A program of the other world has met this one.
fn needs(world: World, message: String) -> Finding {
    mixed(message).help(match world {
        World::Old => {
            "build it with `--system old-world`, or with `--system static`, which runs in both worlds"
        }
        World::New => {
            "build it with `--system glibc-2.36`, or with `--system static`, which runs in both worlds"
        }
    })
}

/// The build machine's own tools may need a newer library too.
fn user_of_library(line: &Line) -> Option<String> {
    let library = Named::by(line.word_before(": version '")?);
    (!library.any_cpu() || library.has(Arch::Loong))
        .then(|| named(line.between("(required by ", ")").unwrap_or("the program")))
}

fn glibc(line: &Line) -> Option<Finding> {
    let (version, user) = (line.between("version 'GLIBC_", "' not found")?, user_of_library(line)?);
    Some(match version {
        // The new world's symbols begin at 2.36, and the old world's end at 2.28.
        "2.36" => needs(World::Old, format!("{user} is of the new world, and the C library is of the old")),
        "2.0" | "2.2" | "2.27" | "2.28" => {
            needs(World::New, format!("{user} is of the old world, and the C library is of the new"))
        }
        _ => Finding::new("old-glibc", Severity::Error, format!("{user} needs glibc {}", named(version)))
            .help("build it with `--system glibc-2.36`, which every new-world glibc runs; on glibc 2.28, with `--system old-world`"),
    })
}

fn cxx_runtime(line: &Line) -> Option<Finding> {
    let message = format!(
        "{} needs {} of libstdc++",
        user_of_library(line)?,
        named(line.between("version '", "' not found")?)
    );
    let help = "build it with `--system glibc-2.36` or `--system old-world`, whose programs carry their C++ runtime, or link it with `-static-libstdc++`";
    Some(Finding::new("old-glibc", Severity::Error, message).help(help))
}

fn old_system_call(line: &Line) -> Option<Finding> {
    if line.has("cannot stat shared object") {
        line.has_any(&["Error 38", "Function not implemented"]).then(|| {
            needs(World::New, "an old-world loader runs on a kernel without `fstat`".to_owned())
                .note("Linux has it again from 6.11")
        })
    } else {
        // As strace and QEMU show the call, or as a debugger shows Go's crash in it.
        let is_invalid = line.has("rt_sigprocmask(SIG_") && line.has_any(&["errno=22", "EINVAL"]);
        let refused =
            is_invalid || (line.has("rt_sigprocmask(") && line.has_any(&[",16) = -1", ", 16) = -1"]));
        (refused || (line.has("runtime.rtsigprocmask") && line.before.contains("SIGSEGV"))).then(|| {
            mixed("the program's signal sets are of the other world".to_owned())
                .note("`rt_sigprocmask` takes 16 bytes in the old world and 8 in the new")
        })
    }
}

/// A static program starts without a loader, and Go's then dies in its first system call with a signal set.
fn crash_in_old_world(line: &Line) -> Option<Finding> {
    let message = "a program for `linux-loong64` crashed on Linux 4.19, which is of the old world".to_owned();
    let finding = needs(World::Old, message)
        .note("upstream's Go builds for the new world; `loongsmith audit` tells a file's world");
    (line.seen.has_old_kernel && line.seen.has_loong64_download)
        .then_some(Finding { severity: Severity::Warning, ..finding })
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
        Libc::Glibc => {
            let other = if world == World::Old { World::New } else { World::Old };
            needs(other, format!("{before} `{path}`, the {world} world's loader{after}"))
        }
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
    if let Some(loader) = line.seen.loader.filter(|_| program.starts_with("./") || certain.is_some()) {
        return Some(no_loader(&format!("{} needs", named(program)), loader, ", and there is none"));
    }
    // bash says so only of a file that exists. For a script, it is the interpreter that does not.
    let is_script = [".sh", ".py", ".pl", ".bash", "configure", "gradlew", "mvnw"]
        .iter()
        .any(|end| program.ends_with(end));
    let message = format!(
        "if {} is a program and no script, its loader is missing, as in the other world",
        named(program)
    );
    (certain.is_some() && !is_script).then(|| Finding { severity: Severity::Warning, ..mixed(message) })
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

fn illegal(line: &Line) -> Option<Finding> {
    // A test's name, or a line of source.
    if line.has_any(&["PASS", "... ok", "printf", "expected"]) {
        return None;
    }
    let finding = flags_above_cpu::RULE.error("a program met an instruction that the CPU lacks");
    Some(finding.note("it is often in a library's constructor").help(
        "`loongsmith run --cpu MODEL` and `loongsmith audit` name it; build with the profile's flags, or check `getauxval(AT_HWCAP)` first",
    ))
}
