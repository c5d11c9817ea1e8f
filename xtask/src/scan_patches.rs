//! `scan` finds what the ports' patches fix, and no longer finds it once they are applied.

use std::{path::Path, process::Command};

use serde_json::Value;

use crate::{Result, repository::root, scratch::Scratch};

/// A file's name, a word of the findings' subjects, and the number of their lines before and after the patches.
type Fault = (&'static str, &'static str, usize, usize);

/// What is left in ROCr is 4 KiB in places that no patch changes.
const PORTS: [(&str, &[Fault]); 4] = [
    (
        "rocr",
        &[
            ("amd_gpu_agent.h", "fence", 2, 0),
            ("amd_aql_queue.cpp", "fence", 1, 0),
            ("amd_blit_kernel.cpp", "fence", 1, 0),
            ("intercept_queue.cpp", "fence", 3, 0),
            ("atomic_helpers.h", "fence", 3, 0),
            ("locks.h", "_mm_pause", 1, 0),
            ("utils.h", "_mm_clflush", 1, 0),
            ("image/util.h", "mm_malloc.h", 1, 0),
            ("runtime.cpp", "AlignDown", 9, 0),
            ("amd_aql_queue.cpp", "Max", 1, 0),
            ("amd_gpu_agent.cpp", "AlignUp", 4, 2),
        ],
    ),
    ("llvm-offload", &[("offload/CMakeLists.txt", "AMDGPU", 1, 0)]),
    ("grpcio", &[("openssl/target.h", "Unknown target CPU", 1, 0)]),
    (
        "micropython",
        &[
            ("py/nlr.h", "x86", 1, 0),
            ("gchelper.h", "x86", 1, 0),
            ("gchelper_generic.c", "not supported", 1, 0),
            ("unix/mpconfigport.h", "x86", 1, 0),
            ("modplatform.h", "x86", 1, 0),
        ],
    ),
];

fn lines(report: &Value, file: &str, word: &str) -> usize {
    let is_it = |finding: &&Value| {
        finding["path"].as_str().is_some_and(|path| path.ends_with(&format!("/{file}")))
            && finding["subjects"].to_string().contains(word)
    };
    let findings = report["findings"].as_array().into_iter().flatten();
    findings.filter(is_it).filter_map(|finding| finding["lines"].as_array()).map(Vec::len).sum()
}

pub fn run(binary: &Path) -> Result {
    let (scratch, mut wrong) = (Scratch::new(binary)?, 0);
    for (port, faults) in PORTS {
        scratch.loongsmith(&format!("prepare {port} --workspace work"))?;
        let tree = format!("work/ports/{port}/source");
        let scan = || -> Result<Value> {
            Ok(serde_json::from_slice(
                &scratch.command(&format!("scan {tree} --format json")).output()?.stdout,
            )?)
        };
        let after = scan()?;
        let patches = root().join("ports").join(port).join("patches").read_dir()?;
        let mut patches: Vec<_> = patches.flatten().map(|entry| entry.path()).collect();
        patches.sort();
        for patch in patches.iter().rev() {
            scratch.run(
                Command::new("git")
                    .args(["apply", "--reverse"])
                    .arg(patch)
                    .current_dir(scratch.dir().join(&tree)),
            )?;
        }
        let before = scan()?;
        for &(file, word, unpatched, patched) in faults {
            let found = (lines(&before, file, word), lines(&after, file, word));
            println!("{port}: {file}, {word}: {} lines, and {} once patched", found.0, found.1);
            wrong += usize::from(found != (unpatched, patched));
        }
    }
    if wrong == 0 { Ok(()) } else { Err(format!("{wrong} of these are not as expected").into()) }
}
