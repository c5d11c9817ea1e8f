//! Check results as JUnit XML, which CI systems display.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, files};
use loongsmith_report::xml_escaped;

use crate::check::results::{CheckResult, Status};

enum Verdict<'a> {
    Passed,
    Failure(&'a str, &'a str),
    Error(&'a str),
    Skipped(&'a str),
}

/// A report that is being put together.
pub struct Junit {
    file: Option<PathBuf>,
    suites: String,
}

impl Junit {
    /// Marks `file` as unfinished, so that an earlier run's green report does not outlive a run that is cut short.
    pub fn begin(file: Option<&Path>) -> Result<Self> {
        let mut report = Self { file: file.map(Path::to_owned), suites: String::new() };
        // A pipe or a terminal keeps no earlier report, and would show both.
        if file.is_some_and(|file| file.is_file() || file.is_dir() || !file.exists()) {
            report.add_error("loongsmith", "the run did not finish");
            report.save()?;
            report.suites.clear();
        }
        Ok(report)
    }

    /// A suite with one case for the check as a whole, and one for each test that it reported or excluded.
    pub fn add(&mut self, port: &str, profile: &str, result: &CheckResult) {
        let tests = &result.tests;
        let failure = result.failure.as_ref().map(ToString::to_string);
        let whole = match (result.status, &failure) {
            (_, Some(failure)) => Verdict::Failure(failure, &result.output),
            (Status::Skipped, _) => Verdict::Skipped("nothing was checked"),
            _ => Verdict::Passed,
        };
        let mut cases = vec![(&*result.name, whole)];
        cases.extend(tests.passed.iter().map(|test| (&**test, Verdict::Passed)));
        cases.extend(tests.failed.iter().map(|test| (&**test, Verdict::Failure("failed", ""))));
        cases.extend(tests.skipped.iter().map(|test| (&**test, Verdict::Skipped("skipped by the suite"))));
        cases.extend(
            result.excluded.iter().map(|excluded| (&*excluded.test, Verdict::Skipped(&excluded.reason))),
        );
        let mut properties =
            vec![("machine", result.machine.name.clone()), ("cpu", result.machine.cpu.clone())];
        properties.extend(result.machine.page_size.map(|size| ("page-size", size.to_string())));
        properties.extend(result.machine.simulated.iter().map(|gpu| ("simulated", gpu.clone())));
        properties.extend(result.machine.limits.iter().map(|limit| ("limit", limit.to_string())));
        properties.extend(
            tests.retried.iter().map(|(test, tries)| ("retried", format!("{test}: {} tries", tries + 1))),
        );
        self.suite(&format!("{port}.{profile}.{}", result.name), result.seconds, &properties, &cases);
    }

    /// A suite for a check that was not run.
    pub fn add_left_out(&mut self, port: &str, profile: &str, check: &str, reason: &str) {
        self.suite(&format!("{port}.{profile}.{check}"), 0.0, &[], &[(check, Verdict::Skipped(reason))]);
    }

    /// A suite that says why checks could not run, so that the report is never green by omission.
    pub fn add_error(&mut self, profile: &str, message: &str) {
        self.suite(profile, 0.0, &[], &[("build and run", Verdict::Error(message))]);
    }

    fn suite(&mut self, name: &str, seconds: f64, properties: &[(&str, String)], cases: &[(&str, Verdict)]) {
        let count = |is: fn(&Verdict) -> bool| cases.iter().filter(|(_, verdict)| is(verdict)).count();
        let name = xml_escaped(name);
        self.suites += &format!(
            "  <testsuite name=\"{name}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{seconds:.3}\">\n    <properties>\n",
            cases.len(),
            count(|verdict| matches!(verdict, Verdict::Failure(..))),
            count(|verdict| matches!(verdict, Verdict::Error(_))),
            count(|verdict| matches!(verdict, Verdict::Skipped(_))),
        );
        for (key, value) in properties {
            self.suites += &format!("      <property name=\"{key}\" value=\"{}\"/>\n", xml_escaped(value));
        }
        self.suites += "    </properties>\n";
        for (case, verdict) in cases {
            let body = match verdict {
                Verdict::Passed => String::new(),
                Verdict::Failure(message, output) => {
                    format!("<failure message=\"{}\">{}</failure>", xml_escaped(message), xml_escaped(output))
                }
                Verdict::Error(message) => format!(
                    "<error message=\"{}\">{}</error>",
                    xml_escaped(message.lines().next().unwrap_or_default()),
                    xml_escaped(message)
                ),
                Verdict::Skipped(reason) => format!("<skipped message=\"{}\"/>", xml_escaped(reason)),
            };
            self.suites += &format!(
                "    <testcase classname=\"{name}\" name=\"{}\">{body}</testcase>\n",
                xml_escaped(case)
            );
        }
        self.suites += "  </testsuite>\n";
    }

    /// Writes the file, if there is one.
    pub fn save(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{}</testsuites>\n",
            self.suites
        );
        // A rename would replace a link or a device, such as /dev/stdout, instead of writing to it.
        if file.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(fs_err::write(file, xml)?);
        }
        Ok(files::write(file, xml)?)
    }
}
