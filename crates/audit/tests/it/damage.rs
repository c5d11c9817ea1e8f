//! Seeded damage to real files: never a panic, and never a pass for what hides a fault.

use std::{fs, path::Path};

use loongsmith_audit::{Limits, Options, Report, Verdict, audit};
use loongsmith_report::Paint;
use loongsmith_target::Profile;
use loongsmith_testkit::Lab;
use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};

const FILES: [&str; 3] = ["x.so", "x.o", "x.a"];
/// Each has a checksum over the library in it.
const PACKED: [&str; 9] = [
    "x.zip",
    "x-1-py3-none-linux_loongarch64.whl",
    "x.tar.gz",
    "x.tar.xz",
    "x.tar.zst",
    "x.tar.bz2",
    "x.deb",
    "x.rpm",
    "x.so.gz",
];

/// Every one of them fits `la464-lasx`, and none `la464-lsx`.
fn samples() -> Lab {
    let lab =
        Lab::new(&["bzip2", "cpio", "python3-jsonschema", "python3-wheel", "rpm", "xz-utils", "zip", "zstd"]);
    lab.sh(include_str!("samples.sh"));
    lab
}

pub fn options(profile: &str) -> Options {
    let mut options = Options::new(Profile::named(profile).unwrap());
    options.all_functions = true;
    options
}

pub fn audit_bytes(lab: &Lab, name: &str, bytes: &[u8], options: &Options) -> Report {
    let report = audit([lab.write(&format!("damaged/{name}"), bytes)], options);
    // A panic on one of the pool's threads would become this finding.
    assert!(!report.full_text(Paint::Plain).contains("fault of its own"), "{report}");
    report
}

pub fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })
}

#[test]
fn a_cut_off_file_never_fits() {
    let (lab, options) = (samples(), options("la464-lasx"));
    for name in FILES.into_iter().chain(PACKED).chain(["x.tar", "plain.rpm"]) {
        let whole = fs::read(lab.path(name)).unwrap();
        assert_eq!(audit_bytes(&lab, name, &whole, &options).exit_status().code(), 0, "{name}");
        // A tar needs only the first block of its end marker, and `ar` may end with a byte of padding.
        let needed =
            whole.len() - if name == "x.tar" { 512 } else { usize::from(name == "x.a" || name == "x.deb") };
        let edges = (0..70).chain(needed - 40..needed).chain((0..needed).step_by(512));
        for length in edges.chain((0..needed).step_by(needed / 61)) {
            let report = audit_bytes(&lab, name, &whole[..length], &options);
            assert_ne!(report.verdict, Verdict::Fits, "{name} cut to {length} bytes");
            assert!([1, 2].contains(&report.exit_status().code()), "{name} cut to {length} bytes: {report}");
        }
    }
}

#[test]
fn damage_never_panics_and_never_hides_a_checksummed_member() {
    let (lab, options) = (samples(), options("la464-lsx"));
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0xff)];
    // Headers and directories lie at the two ends, so those get most of the damage.
    let changes = vec((any::<Index>(), 0..3_u8, byte), 1..6);
    for name in FILES.into_iter().chain(PACKED).chain(["x.tar", "x.cpio", "plain.rpm", "x.run"]) {
        let whole = fs::read(lab.path(name)).unwrap();
        let outcome = runner(200).run(&changes, |changes| {
            let mut bytes = whole.clone();
            for (index, zone, byte) in changes {
                let near = index.index(bytes.len().min(1200));
                let at = [near, bytes.len() - 1 - near, index.index(bytes.len())][usize::from(zone)];
                bytes[at] = byte;
            }
            let report = audit_bytes(&lab, name, &bytes, &options);
            prop_assert!(report.verdict != Verdict::Fits || !PACKED.contains(&name), "{report}");
            prop_assert!(report.html().ends_with("</html>\n"));
            prop_assert!(serde_json::from_str::<serde_json::Value>(&report.sarif("".as_ref())).is_ok());
            Ok(())
        });
        assert_eq!(outcome.map_err(|error| format!("{name}: {error}")), Ok(()));
    }
}

#[test]
fn each_limit_stops_each_container() {
    let lab = samples();
    let error_with = |limits: Limits, path: &Path| {
        let mut options = options("la464-lasx");
        options.limits = limits;
        let report = audit([path], &options);
        assert_eq!(report.exit_status().code(), 2, "{report}");
        report.all_findings().map(|finding| finding.message.clone()).collect::<Vec<_>>().join("; ")
    };
    let usual = Limits::default();
    for name in PACKED {
        let path = lab.path(name);
        assert_eq!(error_with(Limits { depth: 0, ..usual }, &path), "archives are nested more than 0 deep");
        assert_eq!(
            error_with(Limits { member_bytes: 2048, ..usual }, &path),
            "it needs more than the limit of 2 KiB in memory",
            "{name}"
        );
        assert_eq!(
            error_with(Limits { total_bytes: 2048, ..usual }, &path),
            "the input unpacks to more than the limit of 2 KiB",
            "{name}"
        );
        if name != "x.so.gz" {
            assert_eq!(
                error_with(Limits { members: 1, ..usual }, &path),
                "the input has more than the limit of 1 member",
                "{name}"
            );
        }
    }
}
