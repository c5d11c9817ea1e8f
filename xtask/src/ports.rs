//! `cargo xtask ports`: the builds that take too long for CI.

use std::{path::Path, process::Command};

use crate::{
    Result, Task, checkouts, doctor, gpu_model, offload, own_ports,
    repository::{self, root},
    scratch::Scratch,
    systems, tensorflow, wheelhouse,
};

pub const TASKS: &[(&str, Task)] = &[
    ("micropython", micropython),
    ("micropython-options", micropython_options),
    ("micropython-release", micropython_release),
    ("micropython-vm", |binary| Scratch::new(binary)?.loongsmith("test micropython --on vm")),
    ("systems", systems::ports),
    ("foreign-libc", systems::foreign_libc),
    ("bazel", |_| bazel()),
    ("bazel-8", |_| tensorflow::bazel_8()),
    ("libstdcxx", |binary| Scratch::new(binary)?.loongsmith("test libstdcxx --system debian --profile all")),
    ("qemu", |binary| Scratch::new(binary)?.loongsmith("test qemu --workspace work")),
    ("offload", offload::profiles),
    ("offload-wrappers", offload::wrappers),
    ("offload-patches", offload::patches),
    ("doctor-faults", doctor::faults),
    ("doctor-stacks", doctor::broken_stacks),
    ("scan-patches", crate::scan_patches::run),
    ("offload-model", gpu_model::offload),
    ("loongsmith", itself),
    ("install-git", |_| install_from_git()),
    ("install-package", |_| install_from_package()),
    ("own-ports", own_ports::run),
    ("own-suites", own_ports::suites),
    ("checkouts", checkouts::run),
    ("wheelhouse", wheelhouse::common),
    ("wheelhouse-suites", wheelhouse::suites),
    ("wheelhouse-more", wheelhouse::more),
    ("tensorflow-core", tensorflow::core),
    ("tensorflow-checks", tensorflow::checks),
    ("eigen", |binary| {
        Scratch::new(binary)?.loongsmith("test eigen --profile la464-lsx --profile la464-lasx")
    }),
    ("tflite", tensorflow::lite),
    ("wheels", tensorflow::wheels),
];

fn micropython(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    scratch.loongsmith("test micropython --profile all")?;
    scratch.loongsmith("test micropython --workspace plain --check suite --page-size 4k")?;
    scratch.loongsmith("test micropython --workspace plain --check suite --page-size 64k")?;
    scratch.run(scratch.command("test micropython --workspace plain").env("LOONGSMITH_BINFMT", "off"))
}

fn micropython_options(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    scratch.loongsmith("test micropython --system debian --workspace work --set gc-helper=c --set upstream-ci=yes --check native-code,gc-registers,upstream-ci")
}

/// A release from another workspace, and a rebuild in a third, have the same artifacts.
fn micropython_release(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    scratch.loongsmith("release micropython --out first --carry")?;
    scratch.loongsmith("release micropython --out second --workspace another/place --skip-checks")?;
    scratch.run(Command::new("diff").args(["-r", "first/bin", "second/bin"]).current_dir(scratch.dir()))?;
    scratch.run(scratch.command("verify first --rebuild --offline").env("LOONGSMITH_HOME", "empty-cache"))
}

/// CI's Bazel workspace, with the real static runtime.
fn bazel() -> Result {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--package", "loongsmith", "--test", "it", "bazel::a_workspace"]);
    repository::run(cargo.env("LOONGSMITH_TEST_RUNTIME", "libstdcxx").current_dir(root()))
}

fn itself(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    ["emulator", "vm"].iter().try_for_each(|on| {
        scratch.run(scratch.command(&format!("test --on {on}")).arg(root().join("packaging")))
    })
}

/// Installs with these arguments, removes what the binary was built from, and tests MicroPython with it.
fn install(prepare: impl FnOnce(&Path) -> Result<Vec<String>>) -> Result {
    let (scratch, sources) = (Scratch::new("installed/bin/loongsmith")?, tempfile::tempdir()?);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["install", "--root", "installed"]).args(prepare(sources.path())?);
    scratch.run(
        cargo.env("CARGO_TARGET_DIR", repository::target().join("install")).current_dir(scratch.dir()),
    )?;
    sources.close()?;
    scratch.loongsmith("test micropython --workspace work")
}

/// This installs the last commit, not the files as they are.
fn install_from_git() -> Result {
    install(|dir| {
        repository::run(Command::new("git").args(["clone", "--quiet", "--bare"]).arg(root()).arg(dir))?;
        Ok(["--locked", "--git", &format!("file://{}", dir.display()), "loongsmith"]
            .map(str::to_owned)
            .into())
    })
}

/// The packaged crates stand in for the registry's.
fn install_from_package() -> Result {
    install(|dir| {
        let words =
            "package --workspace --exclude xtask --exclude loongsmith-testkit --no-verify --allow-dirty";
        repository::cargo(&Vec::from_iter(words.split(' ')))?;
        let (ending, mut arguments) = (format!("-{}.crate", env!("CARGO_PKG_VERSION")), Vec::new());
        for entry in repository::target().join("package").read_dir()?.flatten() {
            let file = entry.file_name().to_string_lossy().into_owned();
            let Some(name) = file.strip_suffix(&ending) else { continue };
            repository::run(Command::new("tar").arg("-xmf").arg(entry.path()).current_dir(dir))?;
            let unpacked = dir.join(file.trim_end_matches(".crate"));
            arguments.push(match name {
                "loongsmith" => format!("--path={}", unpacked.display()),
                _ => format!("--config=patch.crates-io.{name}.path={unpacked:?}"),
            });
        }
        Ok(arguments)
    })
}
