//! Finding out what the user asked to run.

use std::{
    ffi::OsStr,
    io::Read,
    path::{Path, PathBuf},
};

use loongsmith_base::Result;
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

use crate::job::Job;

const EM_LOONGARCH: [u8; 2] = 258_u16.to_le_bytes();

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
    let mut head = Vec::new();
    fs_err::File::open(file)?.take(20).read_to_end(&mut head)?;
    let program = match &head[..] {
        [b'#', b'!', ..] => Program::Script(seen_as),
        [0x7f, b'E', b'L', b'F', 2, .., 2 | 3, 0, a, b] if [*a, *b] == EM_LOONGARCH => {
            Program::Target(seen_as)
        }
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
    let help = match Path::new(program).is_file() {
        true => format!("write `./{name}` for the file in this folder"),
        false => "give its path, or add the port that has it with `--with PORT`".to_owned(),
    };
    Problem::new(format!("there is no program called `{name}`")).help(help)
}
