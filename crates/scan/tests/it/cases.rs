//! Small trees, each with exactly the findings that it must give.
//!
//! In `cases/*.txt`, `=== NAME` begins a tree and `--- PATH` a file. A line that ends in `<< SEVERITY RULE` must be in
//! such a finding. A `$ COMMAND` before the files is run with the real compilers as `$CC`: it must work for x86-64, and
//! fail for LoongArch exactly if an error is expected. A `% SYSTEM` there is given as `--system`.

use std::{collections::BTreeSet, fs, path::Path};

use loongsmith_scan::{Options, scan};
use loongsmith_target::{Distribution, system_named};
use loongsmith_testkit::Lab;

const ALL: [&str; 6] = [
    include_str!("cases/elsewhere.txt"),
    include_str!("cases/c.txt"),
    include_str!("cases/build-files.txt"),
    include_str!("cases/reach.txt"),
    include_str!("cases/rust-go.txt"),
    include_str!("cases/packaging.txt"),
];

#[derive(Default)]
pub struct Case {
    pub name: &'static str,
    pub command: Option<&'static str>,
    pub system: Option<&'static str>,
    pub files: Vec<(&'static str, String)>,
    pub expected: BTreeSet<String>,
}

pub fn all() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for line in ALL.into_iter().flat_map(str::lines) {
        if let Some(name) = line.strip_prefix("=== ") {
            cases.push(Case { name, ..Case::default() });
            continue;
        }
        let case = cases.last_mut().unwrap();
        let (line, mark) = match line.rsplit_once(" << ") {
            Some((line, mark)) if mark.contains('-') => (line, Some(mark)),
            _ => (line, None),
        };
        match (line.strip_prefix("--- "), case.files.last_mut()) {
            (Some(path), _) => case.files.push((path, String::new())),
            (None, Some((_, text))) => text.extend([line, "\n"]),
            (None, None) if line.starts_with("% ") => case.system = Some(&line[2..]),
            (None, None) => case.command = line.strip_prefix("$ "),
        }
        let place = case.files.last().map(|(path, text)| format!("{path}:{}", text.lines().count()));
        case.expected.extend(place.zip(mark).map(|(place, mark)| format!("{place} {mark}")));
    }
    cases
}

impl Case {
    pub fn write(&self, dir: &Path, save: impl Fn(&str) -> String) {
        for (path, text) in &self.files {
            fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
            fs::write(dir.join(path), save(text)).unwrap();
        }
    }
}

pub fn found(dir: &Path, system: Option<&str>) -> BTreeSet<String> {
    let (mut found, mut options) = (BTreeSet::new(), Options::default());
    options.system = system.map(|name| system_named(name).unwrap());
    options.glibc = system.and_then(|name| Distribution::named(name)?.glibc);
    for fault in scan(dir, &options).unwrap().findings {
        let path = Path::new(&fault.finding.path).strip_prefix(dir).unwrap().display();
        let (severity, rule) = (fault.finding.severity.name(), &fault.finding.rule);
        let lines = if fault.lines.is_empty() { &[0][..] } else { &fault.lines };
        found.extend(lines.iter().map(|line| format!("{path}:{line} {severity} {rule}")));
    }
    found
}

fn check(save: fn(&str) -> String) {
    let mut wrong = String::new();
    for case in all() {
        let dir = tempfile::tempdir().unwrap();
        case.write(dir.path(), save);
        let found = found(dir.path(), case.system);
        wrong.extend(case.expected.difference(&found).map(|it| format!("{}: missed {it}\n", case.name)));
        wrong.extend(found.difference(&case.expected).map(|it| format!("{}: false {it}\n", case.name)));
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn each_tree_gives_its_findings_and_no_other() {
    check(str::to_owned);
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    check(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
}

#[test]
fn every_rule_has_a_case_or_a_test_of_its_own() {
    let marks: Vec<_> = all().into_iter().flat_map(|case| case.expected).collect();
    for rule in loongsmith_scan::RULES.iter().filter(|rule| rule.id != "unreadable") {
        let file = format!("{}/src/rules/{}.rs", env!("CARGO_MANIFEST_DIR"), rule.id.replace('-', "_"));
        let has_test = fs::read_to_string(file).is_ok_and(|source| source.contains("#[test]"));
        assert!(has_test || marks.iter().any(|mark| mark.ends_with(rule.id)), "{}", rule.id);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_real_compilers_fail_where_an_error_is_expected() {
    let lab = Lab::new(&[]);
    for (number, case) in all().iter().enumerate() {
        let Some(command) = case.command else { continue };
        for (cc, fails) in [
            ("gcc", false),
            ("loongarch64-linux-gnu-gcc", case.expected.iter().any(|it| it.contains(" error "))),
        ] {
            case.write(&lab.path(&format!("{number}-{cc}")), str::to_owned);
            let ran = lab.try_sh(&format!("cd {number}-{cc}; export CC={cc}; {command}"));
            assert_eq!(
                !ran.status.success(),
                fails,
                "{} with {cc}: {}",
                case.name,
                String::from_utf8_lossy(&ran.stderr)
            );
        }
    }
}
