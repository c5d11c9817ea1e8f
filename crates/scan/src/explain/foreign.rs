//! Files for another CPU, and packages under LoongArch's other name.

use loongsmith_report::{Finding, Severity};

use crate::{
    arch::{Arch, Named},
    explain::{
        compiler::like,
        line::{Line, Sign, named},
    },
    rules::{cpu_name, old_emulator, wrong_cpu},
    tree::path,
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["does not match system"], recognise: deb },
    Sign {
        words: &["is intended for a", "a compatible architecture", "a valid architecture"],
        recognise: rpm,
    },
    Sign { words: &["GOOS/GOARCH pair", "loong64-"], recognise: name },
    Sign { words: &["detected host platform"], recognise: image },
    Sign { words: &["generic ELF (EM: ", "is incompatible with"], recognise: object },
    Sign { words: &["Possible cause: can't load", "ld-linux-x86-64.so"], recognise: library },
    Sign { words: &["xec format error", "cannot execute binary file", "ELF"], recognise: program },
];

fn for_other_cpu(what: &str, cpu: &str) -> Finding {
    wrong_cpu::RULE.error(format!("{what} is for {cpu}, not for LoongArch")).help(wrong_cpu::HELP)
}

fn other_family(text: &str) -> Option<&'static str> {
    let named = Named::by(text);
    named.families().next().filter(|_| !named.has(Arch::Loong))
}

fn deb(line: &Line) -> Option<Finding> {
    let package = line.between("package architecture (", ")")?;
    let system = line.between("does not match system (", ")").filter(|cpu| cpu.starts_with("loong"))?;
    if let Some(family) = other_family(package) {
        return Some(for_other_cpu("the package", family));
    }
    let (why, target) = if system == "loong64" {
        (
            "`loongarch64` is the old world's name, so its programs would most likely not start in the new",
            "glibc-2.36",
        )
    } else {
        (
            "`loong64` is the new world's name; UOS 20, Kylin V10 and Loongnix 20 are of the old world, where its programs do not start",
            "old-world",
        )
    };
    let help = format!(
        "build it with `--system {target}`; rename its architecture only if `loongsmith audit --system` says that it fits this system"
    );
    let message =
        format!("the package is for {}, and this system calls its CPU {}", named(package), named(system));
    Some(cpu_name::RULE.error(message).note(why).help(help))
}

fn rpm(line: &Line) -> Option<Finding> {
    let package = line
        .word_before(" is intended for")
        .or_else(|| line.word_before(" from "))
        .or_else(|| line.word_before(" does not have"))?;
    let cpu = package.rsplit(['.', '-']).next()?;
    match other_family(cpu) {
        Some(family) => Some(for_other_cpu(&named(package), family)),
        None => cpu.starts_with("loong").then(|| {
            let finding = cpu_name::RULE.error(format!("the package manager does not take {} for its CPU", named(cpu)));
            finding.help("RPM systems say `loongarch64`, and Arch Linux `loong64`: build the package under that name, and install it on LoongArch")
        }),
    }
}

fn name(line: &Line) -> Option<Finding> {
    match line.after("GOOS/GOARCH pair ") {
        Some(pair) if pair.starts_with("linux/loongarch64") => {
            Some(like(&cpu_name::LONG, "GOARCH=loongarch64", ""))
        }
        Some(pair) => pair.starts_with("linux/loong64").then(|| {
            Finding::new("old-compiler", Severity::Error, "this Go does not know `loong64`")
                .help("use Go 1.19 or later")
        }),
        None => {
            let refuses = line.has_any(&[
                "Invalid configuration",
                "specification for target",
                "not support target",
                "unknown target triple",
            ]);
            let triple = line.quoted().find(|word| word.starts_with("loong64-")).filter(|_| refuses)?;
            Some(like(&cpu_name::SHORT, triple, ""))
        }
    }
}

fn image(line: &Line) -> Option<Finding> {
    let family = other_family(line.between("image's platform (", ")")?)?;
    line.after("detected host platform")?.contains("loong").then(|| for_other_cpu("the image", family))
}

fn object(line: &Line) -> Option<Finding> {
    let object = || {
        line.word_before(": Relocations in")
            .or_else(|| line.word_before(": relocations in"))
            .map_or("an object".to_owned(), named)
    };
    match line.between("generic ELF (EM: ", ")") {
        Some("62" | "3") => Some(for_other_cpu(&object(), "x86")),
        Some("183") => Some(for_other_cpu(&object(), "Arm")),
        Some("258") => Some(
            wrong_cpu::RULE
                .error(format!("{} is for LoongArch, and was given to another CPU's linker", object()))
                .help("name the cross compiler as the linker too: `CC`, `LD`, or Cargo's `target.*.linker`"),
        ),
        Some(_) => None,
        None => line.after("is incompatible with")?.contains("loongarch").then(|| {
            for_other_cpu(
                &line.word_before(" is incompatible").map_or("an object".to_owned(), named),
                "another CPU",
            )
        }),
    }
}

fn library(line: &Line) -> Option<Finding> {
    if let Some(said) = line.after("Possible cause: can't load") {
        return said
            .split(" on a ")
            .next()?
            .contains("AMD 64")
            .then(|| for_other_cpu("the native library", "x86"));
    }
    // Only QEMU or a translator gets so far with an x86 program.
    (line.has("ld-linux-x86-64.so") && line.has_any(&["Could not open", "No such file"]))
        .then(|| for_other_cpu("the program", "x86"))
}

fn program(line: &Line) -> Option<Finding> {
    // dash reads a program that the kernel refuses as a script.
    let is_binary = line.has("cannot execute binary file") || (line.has("\x7fELF") && line.has("not found"));
    if !is_binary && !line.has("xec format error") {
        return None;
    }
    let program = line.after("format error: '").and_then(|rest| rest.split('\'').next()).or_else(|| {
        [": cannot execute binary file", ": Exec format error", ": exec format error", ": 1: "]
            .into_iter()
            .find_map(|end| line.word_before(end))
    });
    let program = program.filter(|it| it.contains('/'));
    // The kernel says the same of a script without `#!`.
    if !is_binary
        && program.is_some_and(|it| [".sh", ".py", ".pl", "configure"].iter().any(|end| it.ends_with(end)))
    {
        return None;
    }
    let shown = program.map_or("a program".to_owned(), named);
    let by_path = program
        .map(|it| it.split('/').filter(|part| !part.contains("-linux-")).collect::<Vec<_>>().join("/"));
    if let Some(family) = by_path.as_deref().and_then(other_family) {
        return Some(for_other_cpu(&shown, family));
    }
    if let Some(download) = &line.seen.x86_file {
        return Some(for_other_cpu(&shown, "x86").note(format!("the log has {} before it", named(download))));
    }
    let in_container = line.has_any(&["exec /", "exec user process", ".buildkit_qemu"]);
    if in_container && line.seen.has_loong64_image {
        let finding = old_emulator::RULE.error(format!("the kernel has no handler to start {shown}"));
        return Some(
            finding
                .note(format!("`{}` has none for LoongArch", old_emulator::IMAGE))
                .help(old_emulator::HELP),
        );
    }
    let help = format!(
        "`file {}` names its CPU. On LoongArch, get or build it for LoongArch. In a cross build, make the build's own tools with the \
         build machine's compiler, and start LoongArch programs with `loongsmith run` or a binfmt handler",
        program.map_or("PROGRAM", path::name)
    );
    let is_program =
        is_binary || in_container || program.is_some_and(|it| it.contains("/bin/") || it.contains("loong"));
    is_program.then(|| {
        wrong_cpu::RULE.error(format!("{shown} is no program for the CPU that started it")).help(help)
    })
}
