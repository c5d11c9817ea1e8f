//! Finding out what the user asked to run.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use loongsmith_base::Result;
use loongsmith_elf::{FileKind, Ident};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

use crate::job::Job;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Program {
    /// A LoongArch program, by its path as the job sees it.
    Target(PathBuf),
    /// A file that starts with `#!`, by its path as the job sees it.
    Script(PathBuf),
    /// A bare name that the job's mounts do not have, left to the machine's `PATH`.
    OnPath,
}

/// Refuses what the kernel or the emulator would only be cryptic about, and above all a program of another CPU,
/// which might run and pass.
pub(crate) fn identify(job: &Job, program: &OsStr) -> Result<Program> {
    if program.as_encoded_bytes().contains(&b'/') {
        return examine(Path::new(program), program.into());
    }
    let on_host = |inside: &Path| {
        job.mounts.iter().find_map(|mount| Some(mount.host.join(inside.strip_prefix(&mount.inside).ok()?)))
    };
    let mut candidates = job.program_path.iter().map(|dir| dir.join(program));
    let found = candidates.find_map(|inside| Some((on_host(&inside).filter(|file| file.is_file())?, inside)));
    found.map_or(Ok(Program::OnPath), |(file, inside)| examine(&file, inside))
}

fn examine(file: &Path, seen_as: PathBuf) -> Result<Program> {
    let refuse = |why: &str, help: &str| Err(Problem::new(format!("`{}` {why}", file.display())).help(help));
    if !file.is_file() {
        return refuse(
            if file.exists() { "is not a file" } else { "does not exist" },
            "check the program's path",
        );
    }
    let head = Ident::read_head(file)
        .map_err(|error| Problem::from(error).during(format!("cannot read `{}`", file.display())))?;
    let is_program = |ident: Ident| {
        ident.is_loongarch64() && matches!(ident.kind, FileKind::Executable | FileKind::Library)
    };
    let program = match &head[..] {
        [b'#', b'!', ..] => Program::Script(seen_as),
        _ if Ident::parse(&head).is_ok_and(is_program) => Program::Target(seen_as),
        [0x7f, b'E', b'L', b'F', ..] => {
            return refuse(
                "is not a LoongArch64 program",
                "compile and link it with the tools of `loongsmith env`",
            );
        }
        _ => {
            return refuse(
                "is neither a program nor a script",
                "name an ELF executable, or a script that starts with `#!`",
            );
        }
    };
    if !host::is_executable(file) {
        return refuse("is not executable", "run `chmod +x` on it");
    }
    Ok(program)
}

/// The error for a bare name that the machine does not have either.
pub(crate) fn not_found(program: &OsStr) -> Problem {
    let name = program.display();
    let help = if Path::new(program).is_file() {
        format!("write `./{name}` for the file in this directory")
    } else {
        "give its path, or add the port that has it with `--with PORT`".to_owned()
    };
    Problem::new(format!("there is no program called `{name}`")).help(help)
}
