//! A check's crashes, held against those that it declares.

use loongsmith_base::redact::Secrets;
use loongsmith_machine::{Crash, Death, Limit, MachineInfo};
use loongsmith_recipe::ExpectedCrash;
use loongsmith_report::{counted, one_line};
use serde::{Deserialize, Serialize};

/// A result keeps no more than this many unexpected crashes.
const MAX_LISTED: usize = 20;

/// An entry of `expected-crashes`, and how many processes it excused.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeclaredCrash {
    #[serde(flatten)]
    pub declaration: ExpectedCrash,
    pub count: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Crashes {
    #[serde(default, rename = "crashes")]
    pub unexpected: Vec<Crash>,
    #[serde(default, rename = "expected_crashes")]
    pub expected: Vec<DeclaredCrash>,
}

fn excuses(declaration: &ExpectedCrash, crash: &Crash) -> bool {
    let file_name = crash.program.rsplit('/').next().unwrap_or_default();
    declaration.signal == crash.signal
        && (declaration.program.matches(file_name) || declaration.program.matches(&crash.program))
        && declaration.arguments.as_ref().is_none_or(|glob| glob.matches(&crash.arguments.join(" ")))
}

impl Crashes {
    pub(crate) fn new(declarations: &[ExpectedCrash]) -> Self {
        let expected =
            declarations.iter().cloned().map(|declaration| DeclaredCrash { declaration, count: 0 });
        Self { unexpected: Vec::new(), expected: expected.collect() }
    }

    /// Takes in the crashes of one of the check's scripts, and returns those that are listed as unexpected. If they could
    /// not be seen, it notes that in `machine`.
    pub(crate) fn add(
        &mut self,
        deaths: Option<Vec<Death>>,
        machine: &mut MachineInfo,
        secrets: &Secrets,
    ) -> Vec<Death> {
        if deaths.is_none() && !machine.limits.contains(&Limit::CrashesUnseen) {
            machine.limits.push(Limit::CrashesUnseen);
        }
        let mut listed = Vec::new();
        for mut death in deaths.into_iter().flatten() {
            if let Some(entry) =
                self.expected.iter_mut().find(|entry| excuses(&entry.declaration, &death.crash))
            {
                entry.count += 1;
            } else if self.unexpected.len() < MAX_LISTED {
                for argument in &mut death.crash.arguments {
                    *argument = secrets.hide(argument);
                }
                self.unexpected.push(death.crash.clone());
                listed.push(death);
            }
        }
        listed
    }

    pub(crate) fn first(&self) -> Option<Crash> {
        self.unexpected.first().cloned()
    }

    /// Lines for the check's report.
    pub(crate) fn details(&self) -> impl Iterator<Item = String> {
        let expected = self.expected.iter().filter(|entry| entry.count > 0).map(|entry| {
            let ExpectedCrash { program, signal, reason, .. } = &entry.declaration;
            one_line(&format!("expected {signal} of `{program}`, {}: {reason}", counted(entry.count, "time")))
        });
        expected.chain(self.unexpected.iter().map(|crash| format!("crash: {crash}")))
    }
}

#[cfg(test)]
mod tests {
    use loongsmith_machine::Signal;

    use super::*;

    #[test]
    fn a_declaration_excuses_only_its_program_arguments_and_signal() {
        let declaration =
            "program = 'python3*'\narguments = '*thread/*'\nsignal = 'sigsegv'\nreason = 'races'";
        let mut crashes = Crashes::new(&[toml::from_str(declaration).unwrap()]);
        let crash = |program: &str, argument: &str, signal| Crash {
            program: program.to_owned(),
            arguments: vec!["-c\n".to_owned(), argument.to_owned()],
            signal,
        };
        let others = [
            crash("/usr/bin/perl", "thread/a.py", Signal::Segv),
            crash("python3", "basics/a.py", Signal::Segv),
            crash("python3", "thread/a.py", Signal::Ill),
        ];
        let all = [&others[..], &[crash("/usr/bin/python3.13", "/tests/thread/a.py", Signal::Segv)]].concat();
        let deaths = all.into_iter().map(|crash| Death { crash, snapshot: None });
        crashes.add(Some(deaths.collect()), &mut MachineInfo::default(), &Secrets::default());

        let read_back: Crashes = serde_json::from_value(serde_json::to_value(&crashes).unwrap()).unwrap();
        assert_eq!((read_back.expected[0].count, &read_back.unexpected[..]), (1, &others[..]));
    }
}
