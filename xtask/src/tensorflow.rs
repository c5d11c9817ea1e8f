//! The long builds of the TensorFlow stack, and what can be shown of the part that is not built.

use std::{path::Path, process::Command};

use crate::{Result, repository::root, scratch::Scratch};

/// They build for every main profile. Each is named, so that its checks run.
const EVERYWHERE: &str = "cpython openblas hdf5 numpy h5py ml-dtypes optree tflite tflite-runtime";
/// The ports whose sources are the wheels of TensorFlow's release.
const RELEASED: [&str; 7] =
    ["numpy", "h5py", "ml-dtypes", "optree", "grpcio", "typing-extensions", "tensorflow-pure"];

pub fn wheels(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    scratch.loongsmith(&format!("release {EVERYWHERE} --profile all --out wheels"))?;
    scratch.loongsmith("release grpcio tensorflow-deps --out with-grpcio")
}

pub fn lite(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    scratch.loongsmith("test tflite --profile all")?;
    scratch.loongsmith("test tflite --on vm")
}

/// `NAME==VERSION` for each of the port's sources that comes from a Python index.
fn pins(port: &str) -> Result<Vec<String>> {
    let recipe = std::fs::read_to_string(root().join("ports").join(port).join("port.toml"))?;
    let files =
        recipe.split("pypi = ").skip(1).filter_map(|rest| rest.split("file = \"").nth(1)?.split('"').next());
    Ok(files
        .map(|file| Vec::from_iter(file.trim_end_matches(".tar.gz").split('-').take(2)).join("=="))
        .collect())
}

/// Google's x86-64 wheel stands in for ours: the release's versions must be all that it needs, and the recipe's checks must pass on it.
pub fn checks(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    let python = |words: &str| {
        let mut command = Command::new("python3");
        command.args(words.split(' ')).current_dir(scratch.dir());
        command
    };
    let pins = RELEASED.map(pins).into_iter().collect::<Result<Vec<_>>>()?.concat();
    scratch.run(
        python("-m pip download --quiet --no-deps --only-binary=:all: --dest wheels tensorflow==2.21.0")
            .args(pins),
    )?;
    scratch.run(&mut python("-m pip --isolated install --quiet --no-compile --no-index --find-links wheels --target site tensorflow"))?;
    for check in ["import", "matmul", "convolution", "sparse-bf16"] {
        let script = root().join("ports/tensorflow/checks/validate.py");
        scratch.run(python("-S").arg(script).arg(check).env("PYTHONPATH", "site"))?;
    }
    Ok(())
}
