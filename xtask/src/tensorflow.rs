//! The long builds of the TensorFlow stack, and what can be shown of the part that is not built.

use std::{path::Path, process::Command};

use crate::{
    Result,
    repository::{self, root},
    scratch::Scratch,
};

/// They build for every main profile. Each is named, so that its checks run.
const EVERYWHERE: &str = "cpython openblas hdf5 numpy h5py ml-dtypes optree tflite tflite-runtime";
/// The ports whose sources are the wheels of TensorFlow's release.
const RELEASED: [&str; 7] =
    ["numpy", "h5py", "ml-dtypes", "optree", "grpcio", "typing-extensions", "tensorflow-pure"];

const CORE_LIBRARIES: &str = "abseil double-conversion farmhash fft2d gemmlowp giflib highwayhash icu libjpeg-turbo libpng \
                              ml-dtypes-headers nsync protobuf re2";
const BAZEL_8_NEEDS: &str =
    "openjdk=21 libprotobuf=6.33.5 libgrpc=1.78.1 libabseil=20260107.1 ijar=9.0.0 singlejar=9.0.0";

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

pub fn core(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    scratch.loongsmith("test tensorflow-core --profile la464-lsx --profile la464-lasx")?;
    scratch.loongsmith("test tensorflow-core --profile la464-lasx --on vm --check mobilenetv2")?;
    scratch.loongsmith(&format!("test {CORE_LIBRARIES}"))
}

/// CI's stand-in for TensorFlow 2.21.0, under conda-forge's Bazel 8.
pub fn bazel_8() -> Result {
    let dir = repository::target().join("bazel-8");
    let micromamba = |verb: &str| {
        let mut command = Command::new("micromamba");
        command.args([verb, "--yes", "--quiet", "--channel", "conda-forge"]);
        command
    };
    if !dir.join("bin/bazel-real").exists() {
        repository::run(micromamba("create").arg("--prefix").arg(&dir).args(BAZEL_8_NEEDS.split(' ')))?;
        // No solver takes this package, since conda-forge lacks its own `ijar` and `singlejar`. A URL needs none.
        let found = micromamba("search").args(["--json", "bazel=8.7.0"]).output()?.stdout;
        let found: serde_json::Value = serde_json::from_slice(&found)?;
        let url = found["result"]["pkgs"][0]["url"].as_str().ok_or("conda-forge has no Bazel 8.7.0")?;
        repository::run(micromamba("install").arg("--prefix").arg(&dir).arg(url))?;
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--package", "loongsmith", "--test", "it", "tensorflow::the_recipe"]);
    repository::run(cargo.env("LOONGSMITH_TEST_CONDA", dir).current_dir(root()))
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
