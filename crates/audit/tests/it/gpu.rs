//! AMDGPU images as clang 22 writes them, and damage to them.

use std::{fs, sync::OnceLock};

use loongsmith_audit::{GpuForm, Report, Verdict};
use loongsmith_report::Paint;
use loongsmith_testkit::Lab;
use memchr::memmem;
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::json;

use crate::damage::{audit_bytes, options, runner};

const OFFLOAD_MAGIC: &[u8] = b"\x10\xff\x10\xad";
const AMDGPU_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x40";

/// A sample, a mark in it, an offset from that, the bytes to put there, and what the audit must say.
type Case = (&'static str, &'static [u8], usize, &'static [u8], &'static str);

fn sample(name: &str) -> Vec<u8> {
    static SAMPLES: OnceLock<Vec<(String, Vec<u8>)>> = OnceLock::new();
    let samples = SAMPLES.get_or_init(|| {
        let lab = Lab::new(&["clang-22", "clang-tools-22", "lld-22", "llvm-22"]);
        lab.sh(include_str!("gpu.sh"));
        let entries = fs::read_dir(lab.dir()).unwrap().flatten();
        entries
            .map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap()))
            .collect()
    });
    samples.iter().find(|sample| sample.0 == name).unwrap().1.clone()
}

fn changed(name: &str, change: impl FnOnce(&mut Vec<u8>)) -> Report {
    let mut bytes = sample(name);
    change(&mut bytes);
    audit_bytes(&Lab::new(&[]), name, &bytes, &options("la464-lsx"))
}

fn whole(name: &str) -> Report {
    changed(name, |_| {})
}

fn find(bytes: &[u8], wanted: &[u8]) -> usize {
    memmem::find(bytes, wanted).unwrap()
}

fn put(bytes: &mut [u8], after: &[u8], offset: usize, new: &[u8]) {
    let at = find(bytes, after) + offset;
    bytes[at..at + new.len()].copy_from_slice(new);
}

/// `GPU/VERSION:BYTES+IMPLICIT,...` for each image.
fn summary(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for image in &report.files[0].gpu_images {
        let sizes = image.kernels.iter().map(|it| format!("{}+{}", it.explicit_bytes, it.implicit_bytes));
        let (target, version) =
            ([std::slice::from_ref(&image.gpu), &image.features].concat(), image.code_object_version);
        lines.push(format!(
            "{} v{} {}",
            target.join(":"),
            version.unwrap_or(0),
            sizes.collect::<Vec<_>>().join(" ")
        ));
    }
    lines.sort();
    lines
}

#[test]
fn a_version_4_image_is_in_text_json_and_html() {
    let report = whole("v4.so");
    assert_eq!((report.exit_status().code(), report.all_findings().count()), (0, 0), "{report}");
    assert_eq!(summary(&report), ["gfx803 v4 16+56 24+56"]);

    let json = serde_json::to_value(&report).unwrap();
    let image = &json["files"][0]["gpu_images"][0];
    let fields = ["gpu", "form", "section", "code_object_version"].map(|name| &image[name]);
    assert_eq!(json!(fields), json!(["gfx803", "code-object", ".llvm.offloading", 4]));
    assert_eq!(image["kernels"][0]["argument_bytes"], 72);
    assert_eq!(image["kernels"][0]["arguments"][1], json!({"offset": 8, "size": 8, "kind": "global_buffer"}));
    assert_eq!(image["kernels"][0]["arguments"][2]["kind"], "hidden_global_offset_x");
    assert_eq!(serde_json::from_value::<Report>(json).unwrap(), report);

    let text = report.text(Paint::Plain);
    for words in [
        "GPU image: gfx803, code object version 4\n",
        "_fill_l9`: 72 bytes of arguments, 56 implicit\n",
        "not checked: the instructions of 1 GPU image\n",
    ] {
        assert!(text.contains(words), "{text}");
    }
    let html = report.html();
    assert!(["GPU images", "code object version 4", ">72<", ">80<"].iter().all(|words| html.contains(words)));
}

#[test]
fn each_container_gives_all_of_its_images() {
    let fat = ["gfx803 v5 16+256 24+256", "gfx906:xnack- v5 16+256 24+256"];
    assert_eq!(summary(&whole("fat.so")), fat);
    // What `sstrip` leaves.
    let bare = changed("fat.so", |bytes| [40..48, 60..64].into_iter().for_each(|field| bytes[field].fill(0)));
    assert_eq!(summary(&bare), fat);
    assert_eq!(bare.files[0].gpu_images[0].section, None);

    for name in ["hip.o", "packed.o"] {
        assert_eq!(summary(&whole(name)), ["gfx1100 v6 12+256", "gfx803 v6 12+256"], "{name}");
    }

    let object = whole("omp.o");
    assert_eq!(
        (summary(&object), object.files[0].gpu_images[0].form),
        (vec!["gfx803 v0 ".into()], GpuForm::Bitcode)
    );
}

#[test]
fn a_bare_code_object_is_foreign_and_is_described() {
    for gpu in ["gfx700", "gfx803", "gfx90a:sramecc+:xnack-", "gfx1030", "gfx1201", "gfx9-4-generic"] {
        let report = whole(&format!("{gpu}.hsaco"));
        assert_eq!(report.verdict, Verdict::Fails);
        assert!(summary(&report)[0].starts_with(&format!("{gpu} v6 9+")), "{report}");
    }
    let unassigned = changed("gfx803.hsaco", |bytes| bytes[48] = 0xf0);
    assert_eq!(unassigned.files[0].gpu_images[0].gpu, "gfx803");
}

#[test]
fn damage_to_an_image_is_named_and_never_fits() {
    let cases: [Case; 12] = [
        ("v4.so", OFFLOAD_MAGIC, 0, b"x", "does not start as an offload binary"),
        ("v4.so", OFFLOAD_MAGIC, 8, &[0; 8], "points outside itself"),
        ("v4.so", OFFLOAD_MAGIC, 64, &[0xff; 8], "points outside itself"),
        ("v4.so", OFFLOAD_MAGIC, 64, &[0, 4, 0], "ELF structure is not valid"),
        ("v4.so", AMDGPU_MAGIC, 1, b"x", "neither an AMDGPU ELF file nor bitcode"),
        ("v4.so", AMDGPU_MAGIC, 8, &[3], "header says version 5"),
        ("v4.so", AMDGPU_MAGIC, 48, &[0x2f], "it is for gfx906, and its container says gfx803"),
        ("v4.so", b"AMDGPU\0\0", 0, b"x", "no metadata"),
        ("v4.so", b"AMDGPU\0\0", 8, &[0x91; 200], "metadata is not valid"),
        ("v4.so", b".kernarg_segment_size", 21, &[8], "metadata is not valid"),
        ("hip.o", b"__CLANG_OFFLOAD_BUNDLE__", 24, &[0xff; 8], "points outside itself"),
        ("packed.o", b"CCOB", 32, b"xxxx", "does not unpack"),
    ];
    for (name, after, offset, new, words) in cases {
        let report = changed(name, |bytes| put(bytes, after, offset, new));
        assert!(report.exit_status().code() == 2 && report.to_string().contains(words), "{words}: {report}");
        assert_eq!(report.files[0].gpu_images, []);
    }
    let half = changed("fat.so", |bytes| put(bytes, AMDGPU_MAGIC, 1, b"x"));
    assert_eq!((half.exit_status().code(), half.files[0].gpu_images.len()), (2, 1));
}

#[test]
fn what_is_not_known_is_said_to_be_unexamined() {
    let cases: [Case; 3] = [
        ("v4.so", OFFLOAD_MAGIC, 4, &[9], "an offload binary of version 9"),
        ("v4.so", AMDGPU_MAGIC, 8, &[9], "the kernels of a version 11 code object"),
        ("packed.o", b"CCOB", 16, &[0xff; 8], "compressed bundles past 512 MiB"),
    ];
    for (name, after, offset, new, words) in cases {
        let report = changed(name, |bytes| put(bytes, after, offset, new));
        let finding = report.all_findings().find(|finding| finding.rule.to_string() == "gpu-image");
        assert!(finding.is_some_and(|finding| finding.message.ends_with(words)), "{words}: {report}");
    }
}

#[test]
fn a_kernels_name_stays_text() {
    let report = changed("v4.so", |bytes| put(bytes, b".name", 7, b"<b>\n\x1b["));
    assert!(report.text(Paint::Plain).contains("`<b>\\n\\u{1b}["), "{report}");
    assert!(report.html().contains("&lt;b&gt;") && !report.html().contains("<b>\n"));
}

#[test]
fn seeded_damage_never_panics() {
    let (lab, options) = (Lab::new(&[]), options("la464-lsx"));
    let changes = vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0), Just(0xff)]), 1..4);
    let zones: [(&str, &[u8], usize); 5] = [
        ("fat.so", OFFLOAD_MAGIC, 144),
        ("fat.so", AMDGPU_MAGIC, 600),
        ("v4.so", b"AMDGPU\0\0", 1500),
        ("hip.o", b"__CLANG_OFFLOAD_BUNDLE__", 220),
        ("packed.o", b"CCOB", 100),
    ];
    for (name, after, zone) in zones {
        let (whole, noticed) = (sample(name), std::cell::Cell::new(0));
        let start = find(&whole, after);
        let outcome = runner(150).run(&changes, |changes| {
            let mut bytes = whole.clone();
            changes.into_iter().for_each(|(index, byte)| bytes[start + index.index(zone)] = byte);
            let report = audit_bytes(&lab, name, &bytes, &options);
            noticed.set(noticed.get() + u32::from(report.verdict != Verdict::Fits));
            prop_assert!(report.html().ends_with("</html>\n"));
            Ok(())
        });
        assert!(outcome.is_ok() && noticed.get() > 0, "{name}: {outcome:?}");
    }
}
