//! Audits any bytes, and renders the report.
#![no_main]

use std::{
    fs,
    io::{Cursor, Write},
    sync::LazyLock,
};

use loongsmith_audit::{Limits, Options, Verdict, audit};
use loongsmith_target::Profile;
use tempfile::TempDir;
use zip::{ZipWriter, write::SimpleFileOptions};

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Checksums keep mutations from reaching a wheel's metadata, so `wheel:WHEEL\0RECORD\0MEMBER` is packed here.
fn wheel(parts: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let names = ["x-1.dist-info/WHEEL", "x-1.dist-info/RECORD", "x.cpython-313-loongarch64-linux-gnu.so"];
    for (name, content) in names.into_iter().zip(parts.splitn(3, |&byte| byte == 0)) {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A thin archive would have the audit read whatever files of this machine the mutations name.
    if bytes.starts_with(b"!<thin>") {
        return;
    }
    let path = DIRECTORY.path().join("input");
    fs::write(&path, bytes.strip_prefix(b"wheel:").map_or_else(|| bytes.to_vec(), wheel)).unwrap();
    let mut options = Options::new(Profile::DEFAULT);
    options.medium_link = true;
    options.all_functions = true;
    options.limits = Limits { member_bytes: 16 << 20, total_bytes: 32 << 20, ..options.limits };
    let report = audit([path], &options);
    assert_eq!(report.verdict == Verdict::Fits, report.exit_status().code() == 0);
    assert!(report.verdict != Verdict::Fits || !report.has_unreadable());
    assert!(!report.to_string().contains('\x1b'));
});
