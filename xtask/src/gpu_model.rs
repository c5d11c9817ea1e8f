//! The OpenMP offload stack on the model of its GPU.

use std::{fs, path::Path};

use crate::{Result, offload::workspace, scratch::Scratch};

/// The port's checks on the emulator, the decoder on their kernels, the examples in the vm, and ROCr's own checks.
pub fn offload(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    let workspace = workspace(&scratch)?;
    let test = |flags: &str| {
        scratch.run(
            scratch
                .command(&format!("test openmp-offload --simulate gfx803 {flags} --workspace"))
                .arg(&workspace),
        )
    };
    test("--check examples-on-model,programs-on-model,m0-on-model,scratch-on-model,implicit-arguments")?;
    decode(&workspace.join("ports/openmp-offload/checks/programs-on-model/work"))?;
    test("--check examples-on-model --on vm")?;
    scratch.run(
        scratch.command("test rocr --simulate gfx803 --check laps,svm-ranges --workspace").arg(&workspace),
    )
}

fn decode(dir: &Path) -> Result {
    let (mut images, mut instructions) = (0, 0);
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "listing") {
            let (agreed, differences) =
                loongsmith_gpu_model::compare_with_listing(&fs::read_to_string(&path)?);
            if agreed == 0 || !differences.is_empty() {
                return Err(
                    format!("the decoder misreads {}:\n{}", path.display(), differences.join("\n")).into()
                );
            }
            (images, instructions) = (images + 1, instructions + agreed);
        }
    }
    println!("the decoder agrees with llvm-objdump on {instructions} instructions in {images} images");
    if images == 0 { Err("the check left no listing".into()) } else { Ok(()) }
}
