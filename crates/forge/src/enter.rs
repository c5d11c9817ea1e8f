//! `shell`: a step's own sandbox, in the tree that the build left.

use std::{ffi::OsString, io::IsTerminal};

use loongsmith_base::{Result, files, process, shell};
use loongsmith_report::Problem;

use crate::{
    Forge, Plan, checkpoint,
    edits::{
        Baseline, Changes,
        listing::{self, Listing},
    },
    environment::{self, Side},
    launcher,
    workspace::PortDirs,
};

/// `script` gives the shell a terminal of its own, since the sandbox may not control the user's.
const COMFORTS: [&str; 3] = ["bsdutils", "less", "nano"];
const OWN_TERMINAL: &str =
    "command -v script >/dev/null && exec script -qec 'bash --norc' /dev/null; exec bash --norc -i";
/// In the sandbox's `/tmp`.
const COMMANDS: &str = "loongsmith-shell";

/// It lists the tree before and after the step, so that the step's work is not taken for the user's.
fn rebuild_script(tree: &str, dir: &str, words: Vec<String>) -> String {
    let (tree, dir, step) = (shell::quote(tree), shell::quote(dir), shell::join(words));
    format!(
        "#!/bin/sh\n\
         list() {{ {}; }}\n\
         set -- 0\n\
         while [ -e /tmp/{COMMANDS}/$1.before ]; do set -- $(($1 + 1)); done\n\
         list {tree} >/tmp/{COMMANDS}/$1.before\n\
         finish() {{ list {tree} >/tmp/{COMMANDS}/$1.after; }}\n\
         trap 'finish $1' EXIT\n\
         trap 'exit 130' INT\n\
         cd {dir} && {step}\n",
        listing::COMMAND
    )
}

fn absorb_rebuilds(dirs: &PortDirs, mut baseline: Baseline) -> Result<()> {
    let file = |run: usize, when: &str| dirs.temporary().join(COMMANDS).join(format!("{run}.{when}"));
    let read = |run, when| {
        Listing::parse(&std::fs::read(Some(file(run, when)).filter(|file| file.is_file())?).ok()?)
    };
    for run in (0..usize::MAX).take_while(|&run| file(run, "before").exists()) {
        // Checks read the tree, which is no longer the one that the build left.
        files::remove(&dirs.built())?;
        if let Some((before, after)) = read(run, "before").zip(read(run, "after")) {
            baseline.absorb(dirs, &before, &after);
            baseline.write(dirs)?;
        }
    }
    Ok(())
}

impl Forge {
    /// Builds the other plans, and enters the last one's build. `step` counts from 1. Returns the command's status.
    pub fn enter(&self, plans: &[Plan], step: Option<usize>, command: &[OsString]) -> Result<u8> {
        let Some((plan, dependencies)) = plans.split_last().filter(|(plan, _)| !plan.steps.is_empty()) else {
            return Err(Problem::new("the port has no step to enter").help("add a `[[step]]` to port.toml"));
        };
        if let Some(step) = step.filter(|step| !(1..=plan.steps.len()).contains(step)) {
            return Err(Problem::new(format!("{} has no step {step}", plan.name))
                .help(format!("give `--step` a number from 1 to {}", plan.steps.len())));
        }
        self.preflight(plans)?;
        self.build(dependencies)?;
        let (dirs, baseline) = (self.workspace.port(&plan.name), self.tree_to_enter(plan)?);
        let at = step.map_or(baseline.step.min(plan.steps.len() - 1), |step| step - 1);

        let is_interactive = command.is_empty() && std::io::stdin().is_terminal();
        let toolchain = self.toolchain(plan, &[])?;
        let comforts = if is_interactive { &COMFORTS[..] } else { &[] };
        let working = self.with_launchers(plan, &toolchain, comforts)?;
        environment::write_tools(&dirs.tools(), &working, plan.profile)?;
        self.copy_port_files(plan, &plan.build_files())?;
        let side = if plan.steps[at].host { Side::Host } else { Side::Target };
        let mut sandbox =
            self.sandbox(plan, &working, self.build_machine(&working)?.as_ref(), side, false)?;
        launcher::open(&self.launchers, &mut sandbox, &self.cache, &toolchain.id()?)?;
        let (locked, wheels) =
            (self.fetch_locked(plan, &toolchain)?, self.fetch_requirements(&plan.steps[at].requires)?);
        let words = self.stage_step(plan, at, &working, &mut sandbox, locked[at].as_ref(), &wheels)?;
        let top = sandbox.dir.clone().unwrap_or_default();
        let rebuild = rebuild_script(&environment::inside(&plan.name, "src"), shell::text(&top)?, words);
        files::write_script(&dirs.temporary().join(COMMANDS).join("rebuild"), rebuild)?;
        sandbox.prepend("PATH", format!("/tmp/{COMMANDS}"));

        let mut command = command.to_vec();
        if is_interactive {
            sandbox.set("PS1", format!("{} \\W$ ", self.title(plan)));
            sandbox.set("SHELL", "/bin/bash");
            sandbox.env.extend(std::env::var_os("TERM").map(|name| ("TERM".to_owned(), name)));
            command = ["bash", "-c", OWN_TERMINAL].map(OsString::from).into();
            self.cache.reporter.say(&format!(
                "This is step {} of {}, `{}`; `rebuild` runs it.\nEdit here, or from outside in `{}`.\n\
                 Then `exit`, and keep the edits with `loongsmith patch`.",
                at + 1,
                plan.steps.len(),
                plan.steps[at].title(),
                dirs.tree().display()
            ));
        } else if command.is_empty() {
            command.push("sh".into());
        }
        let status = process::spawn(&mut sandbox.command(command)?)?.wait()?;
        absorb_rebuilds(&dirs, baseline)?;
        Ok(process::shell_status(status))
    }

    /// The tree stays if it has the port's present sources, or edits. Otherwise it is made afresh.
    fn tree_to_enter(&self, plan: &Plan) -> Result<Baseline> {
        let (dirs, sources) = (self.workspace.port(&plan.name), plan.source_inputs().key());
        let kept = Baseline::read(&dirs)
            .filter(|old| old.sources == sources || !old.changes(&dirs).edits.is_empty());
        if kept.is_none() {
            Changes::of(&dirs).rescue(&self.cache, &dirs)?;
        }
        self.prepare(plan)?;
        if let Some(kept) = kept {
            let kept = kept.closed(&dirs);
            return kept.write(&dirs).map(|()| kept);
        }
        [dirs.built(), dirs.baseline()].iter().try_for_each(|record| files::remove(record))?;
        checkpoint::restore(&dirs, &[])?;
        let fresh = Baseline::take(&dirs, sources, 0).after_build(&dirs, 0);
        fresh.write(&dirs)?;
        Ok(fresh)
    }
}
