//! `doctor --for openmp-offload` on the GPU model: sound, with each of its faults, and with a broken stack.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_gpu_model::Fault;

use crate::{
    Result, offload,
    repository::{self, root},
    scratch::Scratch,
};

const PORT: &str = "openmp-offload";
const SIZE: &str = "LIBOMPTARGET_AMDGPU_HSA_QUEUE_SIZE";
const MUTE_PRINTF: &str = r#"echo 'int printf(const char *text, ...) { return 0; }' |
    clang-22 --target=amdgcn-amd-amdhsa -nogpulib -Xclang -mcode-object-version=none -emit-llvm -c -x c - -o "$device/unmarked/stdio.bc""#;

/// The first stage that must fail, if any, and words of the report.
type Verdict<'a> = (Option<&'a str>, &'a str);

fn verdict(fault: Fault) -> Verdict<'static> {
    match fault {
        Fault::NoCard => (Some("pci"), "no-gpu"),
        Fault::NoDriver => (Some("kfd"), "no-kfd"),
        Fault::OtherGpu => (Some("kfd"), "no code for gfx906"),
        Fault::NoAccess => (Some("access"), "no-permission"),
        Fault::NoVm => (Some("queues"), "`hsa_init` fails"),
        Fault::NoQueues => (Some("queues"), "grants no queue"),
        // With 16 KiB pages ROCr makes no ring so small, and no buffer of a queue fills its page.
        Fault::SmallQueues | Fault::ExactBuffers => (Some("queues"), "grants no queue"),
        Fault::DeadDoorbell => (Some("barrier"), "did not complete a barrier packet"),
        Fault::HungKernels => (Some("scalar"), "did not end within"),
        Fault::LostStores => (Some("scalar"), "did not come back"),
        Fault::NoShuffles => (Some("reduction"), "32896 is right"),
    }
}

struct Fixture {
    scratch: Scratch,
    workspace: PathBuf,
}

impl Fixture {
    fn new(binary: &Path) -> Result<Self> {
        let scratch = Scratch::new(binary)?;
        Ok(Self { workspace: offload::workspace(&scratch)?, scratch })
    }

    fn command(&self, words: &str) -> Command {
        let mut command = self.scratch.command(words);
        command.arg("--workspace").arg(&self.workspace).env_remove(SIZE);
        command
    }

    fn build(&self, port: &str) -> Result {
        self.scratch.run(&mut self.command(&format!("build {port} --launcher ccache")))
    }

    fn doctor(&self, port: &str) -> Command {
        self.command(&format!("doctor --for {port} --simulate gfx803"))
    }

    /// Puts a fresh copy of a shipped port in the scratch directory, with one piece of one file replaced.
    fn alter(&self, port: &str, file: &str, old: &str, new: &str) -> Result {
        let mut copy = Command::new("cp");
        repository::run(copy.arg("-R").arg(root().join("ports").join(port)).arg(self.scratch.dir()))?;
        let path = self.scratch.dir().join(port).join(file);
        let text = fs::read_to_string(&path)?;
        if !text.contains(old) {
            return Err(format!("{file} of {port} no longer has `{old}`").into());
        }
        Ok(fs::write(path, text.replacen(old, new, 1))?)
    }
}

fn demand(case: &str, doctor: &mut Command, (stage, words): Verdict) -> Result {
    let output = doctor.output()?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let (status, summary) = match stage {
        Some(name) => (1, format!("fail: the first stage that fails is `{name}`")),
        None => (0, "pass: 13 stages passed".to_owned()),
    };
    let line = said.lines().find(|line| line.starts_with(&summary) && line.contains("on a model of gfx803"));
    match line.filter(|_| output.status.code() == Some(status) && said.contains(words)) {
        Some(line) => println!("{case}: {line}"),
        None => return Err(format!("{case}: wanted `{summary}` and `{words}`, and got:\n{said}").into()),
    }
    Ok(())
}

pub fn faults(binary: &Path) -> Result {
    let fixture = Fixture::new(binary)?;
    fixture.build(PORT)?;
    demand("sound", &mut fixture.doctor(PORT), (None, "warning[printf]"))?;
    for &fault in Fault::ALL {
        demand(fault.name(), fixture.doctor(PORT).args(["--fault", fault.name()]), verdict(fault))?;
    }
    let small_queues = ["--fault", "small-queues", "--page-size", "4k"];
    demand(
        "small-queues, with 4 KiB pages",
        fixture.doctor(PORT).args(small_queues),
        (None, "the size to use: LIBOMPTARGET_AMDGPU_HSA_QUEUE_SIZE=64\n"),
    )?;
    demand(
        "small-queues, with 128 configured",
        fixture.doctor(PORT).args(small_queues).env(SIZE, "128"),
        (Some("queues"), &format!("export {SIZE}=64`")),
    )?;
    demand(
        "offloading disabled",
        fixture.doctor(PORT).env("OMP_TARGET_OFFLOAD", "disabled"),
        (Some("scalar"), "keeps every program on the host"),
    )
}

/// The stages that no fault of the card can fail.
pub fn broken_stacks(binary: &Path) -> Result {
    let (fixture, copy) = (Fixture::new(binary)?, format!("./{PORT}"));
    let settings = "cat >\"$own/settings\"";
    for (damage, stage, words) in [
        (r#"rm "$PREFIX"/lib/libhsa-runtime64.so*"#, "hsa-library", "library-missing"),
        (r#"truncate -s 4096 "$PREFIX/amdgcn/bitcode/ocml.bc""#, "device-libraries", "ocml.bc"),
        (MUTE_PRINTF, "output", "0 lines printed"),
    ] {
        fixture.alter(PORT, "assemble.sh", settings, &format!("{damage}\n{settings}"))?;
        fixture.build(&copy)?;
        demand(damage, &mut fixture.doctor(&copy), (Some(stage), words))?;
    }
    let patch = "[[patch]]\nfile = \"patches/0002-Offload-Accept-AMDGPU-code-object-version-4.patch\"\n";
    fixture.alter("llvm-offload", "port.toml", patch, "")?;
    fixture.alter(PORT, "port.toml", "\"llvm-offload\"", "\"../llvm-offload\"")?;
    fixture.build(&copy)?;
    let refused = (Some("code-object"), "refuses code object version 4");
    demand("without the version 4 patch", &mut fixture.doctor(&copy), refused)
}
