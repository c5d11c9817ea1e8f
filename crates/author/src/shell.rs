//! `shell`: a step's own sandbox, in the tree that the build left.

use std::{
    ffi::OsString,
    io::{BufRead, BufReader, IsTerminal, Write},
    path::Path,
    process::{Command, ExitStatus},
};

use loongsmith_base::{Cache, Result, Sha256, files, process, shell};
use loongsmith_build::{
    Context, PortDirs, Steps, Unit, build, checkpoint,
    edits::{Baseline, Changes, Watch},
    preflight,
    source::prepare::prepare,
};
use loongsmith_report::Problem;
use rustix::fs::{CWD, Mode};

/// `script` gives the shell a terminal of its own, since the sandbox may not control the user's.
const SHELL_PACKAGES: [&str; 3] = ["bsdutils", "less", "nano"];
const OWN_TERMINAL: &str =
    "command -v script >/dev/null && exec script -qec 'bash --norc' /dev/null; exec bash --norc -i";
/// The directory in the sandbox's `/tmp` that holds `rebuild`.
const COMMANDS: &str = ".loongsmith-shell";

/// Opened both ways, so that neither side waits for the other to open it.
fn fifo(path: &Path) -> Result<fs_err::File> {
    rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR).map_err(std::io::Error::from)?;
    Ok(fs_err::OpenOptions::new().read(true).write(true).open(path)?)
}

/// Runs the shell, and watches each `rebuild` in it as a build's steps are watched. `step` is the script that it runs.
fn run_with_rebuild(dirs: &PortDirs, mut command: Command, step: &str) -> Result<ExitStatus> {
    let commands = dirs.temporary().join(COMMANDS);
    files::write_script(&commands.join("rebuild"), include_str!("rebuild.sh"))?;
    files::write(&commands.join("step"), step)?;
    let (requests, replies) = (fifo(&commands.join("request"))?, fifo(&commands.join("reply"))?);
    let serve = || {
        let (mut watch, mut outcome) = (None::<Watch>, Ok(()));
        for request in BufReader::new(&requests).split(b'\n') {
            let request = request?;
            outcome = outcome.and(watch.take().map_or(Ok(()), Watch::finish));
            if request == b"exit" {
                break;
            }
            if request == b"begin" {
                // The tree is no longer the one that the build left.
                outcome = outcome.and_then(|()| {
                    files::remove(&dirs.built())?;
                    watch = Some(Watch::steps(dirs)?);
                    Ok(())
                });
            }
            (&replies).write_all(b"\n")?;
        }
        outcome
    };
    let mut child = process::spawn(&mut command)?;
    std::thread::scope(|scope| {
        let server = scope.spawn(serve);
        let status = child.wait();
        (&requests).write_all(b"\nexit\n")?;
        server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(status?)
    })
}

/// Builds the other units, and enters the last one's build. `step` counts from 1. Returns the command's status.
pub fn shell(context: &Context, units: &[Unit], step: Option<usize>, command: &[OsString]) -> Result<u8> {
    let Some((unit, dependencies)) = units.split_last().filter(|(unit, _)| !unit.steps.is_empty()) else {
        return Err(Problem::new("the port has no step to enter").help("add a `[[step]]` to port.toml"));
    };
    if let Some(step) = step.filter(|step| !(1..=unit.steps.len()).contains(step)) {
        return Err(Problem::new(format!("{} has no step {step}", unit.name))
            .help(format!("give `--step` a number from 1 to {}", unit.steps.len())));
    }
    preflight(context, units)?;
    build(context, dependencies)?;
    prepare(context, unit)?;
    let dirs = context.dirs(unit);
    let last_step = keep_or_renew_tree(context.cache(), &dirs, unit.source_fingerprint().key())?;
    let at = step.map_or(last_step.min(unit.steps.len() - 1), |step| step - 1);

    let is_interactive = command.is_empty() && std::io::stdin().is_terminal();
    let steps = Steps::fetch(context, unit, if is_interactive { &SHELL_PACKAGES } else { &[] })?;
    let setup = Watch::overwrite(context.cache(), &[dirs.tools(), dirs.files(), dirs.temporary()])?;
    steps.write_tools()?;
    let (mut sandbox, argv) = steps.stage(at)?;
    let top = sandbox.dir.clone().unwrap_or_default();
    let step = format!("cd {} && exec {}\n", shell::quote(shell::text(&top)?), shell::join(argv));
    setup.finish()?;
    sandbox.prepend("PATH", format!("/tmp/{COMMANDS}"));

    let mut command = command.to_vec();
    if is_interactive {
        sandbox.set("PS1", format!("{} \\W$ ", unit.title()));
        sandbox.set("SHELL", "/bin/bash");
        sandbox.set("HISTFILE", format!("/tmp/{COMMANDS}/history"));
        sandbox.env.extend(std::env::var_os("TERM").map(|name| ("TERM".to_owned(), name)));
        command = ["bash", "-c", OWN_TERMINAL].map(OsString::from).into();
        context.say(format!(
            "This is step {} of {}, `{}`; `rebuild` runs it.\nEdit here, or from outside in `{}`.\n\
                 Then `exit`, and keep the edits with `loongsmith patch`.",
            at + 1,
            unit.steps.len(),
            unit.steps[at].title(),
            dirs.tree().display()
        ));
    } else if command.is_empty() {
        command.push("sh".into());
    }
    run_with_rebuild(&dirs, sandbox.command(command)?, &step).map(process::shell_status)
}

/// The tree stays if it has the port's present sources, or edits. Returns the last step that was started in it.
fn keep_or_renew_tree(cache: &Cache, dirs: &PortDirs, sources: Sha256) -> Result<usize> {
    if let Some(baseline) = Baseline::read(dirs)
        && (baseline.sources.as_ref() == Some(&sources) || !Changes::of(dirs).edits.is_empty())
    {
        return Ok(baseline.step);
    }
    files::remove(&dirs.built())?;
    let watch = Watch::overwrite_build(cache, dirs)?;
    checkpoint::restore(dirs, &[])?;
    watch.finish()?;
    Baseline::write(dirs, sources, 0)?;
    Ok(0)
}
