//! A project's own test suite as the check of its port.

use super::{project::Project, text::list};

/// The script that runs a suite, and whether it reports each test.
pub struct Suite {
    pub script: String,
    pub counts: bool,
    pub packages: Vec<String>,
}

impl Suite {
    /// `results` is a script for `sed -n` that makes a line of `$RESULTS` of each line about a test.
    fn counted(command: &str, results: &str) -> Self {
        let script = format!(
            "{command} >/tmp/log 2>&1 || status=$?\ncat /tmp/log\nsed -n '{results}' /tmp/log >>\"$RESULTS\"\nexit \"${{status-0}}\"\n"
        );
        Self { script, counts: true, packages: Vec::new() }
    }

    fn plain(command: String) -> Self {
        Self { script: command + "\n", counts: false, packages: Vec::new() }
    }

    pub fn table(&self) -> String {
        let least = if self.counts { "min-passed = 1\n" } else { "" };
        let (packages, script) = (list("packages", &self.packages), &self.script);
        format!(
            "\n[[check]]\nname = \"suite\"\nin-tree = true\n{packages}run = '''\n{script}'''\n{least}timeout = 3600\n"
        )
    }
}

/// Whether a file with one of these names or endings has one of the words, in any letter case.
fn mentions(project: &Project, endings: &[&str], words: &[&str]) -> bool {
    let mut files =
        project.files().filter(|path| endings.iter().any(|end| path.to_string_lossy().ends_with(end)));
    files.any(|path| {
        let text = format!("\n{}", project.text(path).to_lowercase().replace([' ', '\t'], ""));
        words.iter().any(|word| text.contains(word))
    })
}

pub fn of_cargo(project: &Project, args: &[String]) -> Option<Suite> {
    let command = format!("cargo test --release --locked --no-fail-fast {}", args.join(" "));
    let results = r"s/^test \(.*\) \.\.\. ok$/pass \1/p; s/^test \(.*\) \.\.\. FAILED$/fail \1/p; s/^test \(.*\) \.\.\. ignored.*/skip \1/p";
    mentions(project, &[".rs"], &["#[test]"]).then(|| Suite::counted(command.trim_end(), results))
}

pub fn of_go(project: &Project) -> Option<Suite> {
    let results = r"s/^--- PASS: /pass /p; s/^--- FAIL: /fail /p; s/^--- SKIP: /skip /p";
    mentions(project, &["_test.go"], &["functest"])
        .then(|| Suite::counted(r#"go test -v -exec "$RUNNER" ./..."#, results))
}

pub fn of_meson(project: &Project) -> Option<Suite> {
    let results = r"s/^ *[0-9]*\/[0-9]* *//; s/^\(.*[^ ]\)  *OK  *[0-9.]*s.*/pass \1/p; s/^\(.*[^ ]\)  *SKIP  *[0-9.]*s.*/skip \1/p";
    let command = r#"meson test -C _build --print-errorlogs --timeout-multiplier 10 -j "$JOBS""#;
    let has_tests = mentions(project, &["meson.build"], &["\ntest("]);
    has_tests.then(|| Suite::counted(command, results))
}

pub fn of_cmake(project: &Project) -> Option<Suite> {
    let results = r"s/.* Test *#[0-9]*: \([^ ]*\) \.* *Passed .*/pass \1/p; s/.* Test *#[0-9]*: \([^ ]*\) \.*\*\*\*Skipped.*/skip \1/p";
    let command = r#"ctest --test-dir _build --no-tests=error --output-on-failure -j "$JOBS""#;
    let has_tests = mentions(project, &["CMakeLists.txt"], &["add_test(", "_discover_tests("]);
    has_tests.then(|| Suite::counted(command, results))
}

/// Automake gives every project a `check`, which passes with no test.
pub fn of_autotools(project: &Project) -> Option<Suite> {
    if mentions(project, &["Makefile.am", ".mk"], &["\ntests=", "\ntests+="]) {
        let results = r"s/^PASS: /pass /p; s/^FAIL: /fail /p; s/^SKIP: /skip /p";
        return Some(Suite::counted(r#"make -j"$JOBS" check"#, results));
    }
    (!project.has("Makefile.am")).then(|| of_make(project, "Makefile.in", "")).flatten()
}

/// `args` are the step's, for the shell.
pub fn of_make(project: &Project, makefile: &str, args: &str) -> Option<Suite> {
    let target =
        ["check", "test", "tests"].into_iter().find(|target| project.has_target(makefile, target))?;
    Some(Suite::plain(format!("make {target}{args}")))
}
