//! The long builds of the OpenMP offload stack.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_toolchain::{Package, unpack};

use crate::{Result, repository::root, scratch::Scratch};

/// What must be said when a patch is left out, by port and number.
const WITHOUT: &[(&str, &str, &str)] = &[
    ("rocr", "0001", "amd_elf_image.hpp"),
    ("rocr", "0002", "DeviceFullFence"),
    ("rocr", "0003", "_mm_pause"),
    ("rocr", "0004", "mm_malloc.h"),
    ("rocr", "0005", "_mm_clflush"),
    ("rocr", "0006", "gfx940"),
    ("rocr", "0007", SVM_FAULT),
    ("rocr", "0008", RING_FAULT),
    ("rocr", "0009", SCRATCH_FAULT),
    ("llvm-offload", "0001", "omptarget.rtl.amdgpu"),
    ("llvm-offload", "0002", "the AMDGPU plugin is missing, or refuses the image"),
    ("llvm-offload", "0003", "failed: version 4"),
    ("llvm-offload", "0005", "failed: version 5"),
    ("llvm-offload", "0004", "reduction -O2 gfx803"),
    ("rocm-device-libs", "0001", "CMP0053"),
    ("rocm-device-libs", "0002", "amdgpu-unify-metadata"),
    ("rocm-device-libs", "0003", "needs target feature"),
];

const RING_FAULT: &str = "for packet 64 of a queue";
const SVM_FAULT: &str = "the range was refused";
const SCRATCH_FAULT: &str = "HSA_STATUS_ERROR_OUT_OF_RESOURCES";

/// Debian's clang 22, less what the stack's own toolchain has for LoongArch.
const NATIVE_CLANG: [&str; 8] = [
    "clang-22:loong64",
    "clang-tools-22:loong64",
    "lld-22:loong64",
    "llvm-22:loong64",
    "libclang-cpp22:loong64",
    "libclang-common-22-dev:loong64",
    "libomp-22-dev:loong64",
    "libomp5:loong64",
];

/// A built workspace saves the time of a cold build.
pub fn workspace(scratch: &Scratch) -> Result<PathBuf> {
    let given = std::env::var_os("OMP_AMDGPU_WORKSPACE");
    Ok(std::path::absolute(given.map_or_else(|| scratch.dir().join("work"), PathBuf::from))?)
}

pub fn profiles(binary: &Path) -> Result {
    let ports = "rocm-device-libs rocr openmp-offload";
    Scratch::new(binary)?
        .loongsmith(&format!("test {ports} --profile la464-lsx --profile la664-lasx --workspace work"))
}

/// The wrappers as a user meets them: in a workspace, and in a release with Debian's LoongArch clang.
pub fn wrappers(binary: &Path) -> Result {
    let (scratch, cache) = (Scratch::new(binary)?, loongsmith_testkit::cache());
    let clang = unpack(cache, || Package::named(cache, &NATIVE_CLANG))?.join("usr/lib/llvm-22/bin/clang");
    let mut script = Command::new("bash");
    script.arg(root().join("xtask/src/offload-wrappers.sh")).args([binary, &clang]);
    scratch.run(script.env("OMP_AMDGPU_WORKSPACE", workspace(&scratch)?).current_dir(scratch.dir()))
}

/// Leaves out each patch in turn.
pub fn patches(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    // The device libraries come last, since a change to them rebuilds ROCr.
    for port in ["rocr", "llvm-offload", "rocm-device-libs"] {
        let recipe = fs::read_to_string(root().join("ports").join(port).join("port.toml"))?;
        for file in recipe.lines().filter_map(|line| line.strip_prefix("file = \"patches/")) {
            let name = file.trim_end_matches('"');
            match WITHOUT.iter().find(|(of, number, _)| *of == port && name.starts_with(number)) {
                Some((_, number, words)) => {
                    // This one's lines are the context of another.
                    let also = if (port, *number) == ("llvm-offload", "0003") { "0005" } else { number };
                    must_fail(&scratch, port, &without(&without(&recipe, number), also), words)
                        .map_err(|error| format!("without {name}: {error}"))?;
                    println!("fails without it: {port} {name}");
                }
                None => return Err(format!("nothing says what fails without {port}'s {name}").into()),
            }
        }
    }
    Ok(())
}

fn without(recipe: &str, number: &str) -> String {
    let entry = format!("[[patch]]\nfile = \"patches/{number}");
    Vec::from_iter(recipe.split("\n\n").filter(|table| !table.starts_with(&entry))).join("\n\n")
}

fn must_fail(scratch: &Scratch, port: &str, recipe: &str, words: &str) -> Result {
    let mut copy = Command::new("cp");
    copy.arg("-R").args([port, "openmp-offload"].map(|name| root().join("ports").join(name)));
    crate::repository::run(copy.arg(scratch.dir()))?;
    fs::write(scratch.dir().join(port).join("port.toml"), recipe)?;
    // What needs a kernel is checked through the wrappers.
    let top = scratch.dir().join("openmp-offload/port.toml");
    fs::write(&top, fs::read_to_string(&top)?.replace(&format!("\"{port}\""), &format!("\"../{port}\"")))?;
    let subject = if port == "llvm-offload" || words == SCRATCH_FAULT { "openmp-offload" } else { port };

    let mut test = scratch.command(&format!("test ./{subject} --launcher ccache --workspace"));
    test.arg(workspace(scratch)?);
    let check_on_model = match words {
        RING_FAULT => Some("laps"),
        SVM_FAULT => Some("svm-ranges"),
        SCRATCH_FAULT => Some("scratch-on-model"),
        _ => words.starts_with("failed: version").then_some("implicit-arguments"),
    };
    if let Some(check) = check_on_model {
        test.args(["--simulate", "gfx803", "--check", check]);
    }
    let output = test.output()?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.code() == Some(1) && said.contains(words) {
        return Ok(());
    }
    Err(format!("it should fail with `{words}`, but ended with {}:\n{said}", output.status).into())
}
