//! Does the kernel offer the GPUs for compute, and does the build serve them?

use loongsmith_base::Result;
use loongsmith_report::{Finding, Severity};

use super::{
    pci::{self, Card},
    topology::{FILTER, Gpu, NODES, Topology},
};
use crate::{
    Rung, System,
    report::{error, warning},
};

/// The first mainline kernel with KFD on LoongArch.
const FIRST_KERNEL: (u32, u32) = (6, 17);
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// The GPUs that a build has code for.
pub struct Served {
    pub option: String,
    pub targets: Vec<String>,
    /// What the option accepts; anything if empty.
    choices: Vec<String>,
}

impl Served {
    pub fn new(option: &str, list: &str) -> Self {
        let words = list.split([',', ';', ' ', '\t', '\n']).filter(|word| !word.is_empty());
        Self {
            option: option.to_owned(),
            targets: words.map(str::to_ascii_lowercase).collect(),
            choices: Vec::new(),
        }
    }

    pub fn among(self, choices: Vec<String>) -> Self {
        Self { choices, ..self }
    }

    fn has(&self, target: &str) -> bool {
        self.targets.iter().any(|served| served.split(':').next() == Some(target))
    }
}

pub fn examine(system: &System, served: Option<&Served>) -> Result<Rung> {
    let cards: Vec<_> = pci::cards(system)?.into_iter().filter(Card::is_amd).collect();
    let (kernel, pretence) = (system.text("/proc/sys/kernel/osrelease")?, system.variable(OVERRIDE));
    let Some(topology) = Topology::read(system)? else {
        return Ok(Rung::failed(no_kfd(system, &cards, kernel.as_deref())?));
    };
    let severity = if topology.gpus.is_empty() { Severity::Error } else { Severity::Warning };
    let closed = topology.closed.iter().map(|file| {
        warning("kfd-node-closed", "the kernel does not show this node's properties")
            .at(file)
            .help("if this is a container or a service, give it /dev/kfd and the GPU's node in /dev/dri")
    });
    let left_out = cards.iter().filter(|card| !topology.gpus.iter().any(|gpu| gpu.is_on(card)));
    let left_out = left_out.filter(|_| topology.closed.is_empty()).map(not_in_kfd);
    let mut findings: Vec<_> =
        closed.chain(left_out).map(|finding| Finding { severity, ..finding }).collect();

    if !topology.gpus.is_empty() && topology.visible().next().is_none() {
        let message = format!("`{FILTER}={}` hides every GPU", system.variable(FILTER).unwrap_or_default());
        findings.push(error("gpus-hidden", message).help("unset it, or list GPUs by their index from 0"));
    }
    for gpu in topology.visible().filter(|gpu| gpu.target.is_none()) {
        let finding =
            error("gpu-version-unknown", "the kernel does not give this GPU's `gfx_target_version`");
        findings.push(finding.at(&gpu.file).help("use a newer kernel"));
    }
    findings.extend(served.and_then(|served| not_served(&topology, served)));
    findings.extend(pretence.map(|version| {
        warning("gpu-version-overridden", format!("`{OVERRIDE}={version}` makes ROCr report another GPU"))
            .help("unset it, and build for the GPU as it is")
    }));
    let line =
        |gpu: &Gpu| format!("{gpu}{}", if gpu.is_visible { "" } else { ", hidden by ROCR_VISIBLE_DEVICES" });
    Ok(Rung::judged(topology.gpus.iter().map(line), findings))
}

fn no_kfd(system: &System, cards: &[Card], kernel: Option<&str>) -> Result<Finding> {
    let mut numbers = kernel.unwrap_or_default().split(['.', '-', '+']).map(|number| number.parse().ok());
    let is_old = numbers.next().flatten().zip(numbers.next().flatten()).is_some_and(|it| it < FIRST_KERNEL);
    let is_loongarch = system.architecture()?.as_deref() == Some("loongarch64");
    let is_driven = |card: &Card| card.driver.as_deref() == Some("amdgpu");
    let help = match cards.first() {
        Some(card) if !cards.iter().any(is_driven) => not_in_kfd(card).help,
        _ => "use a kernel that is built with `CONFIG_HSA_AMD=y`".to_owned(),
    };
    let mut finding = error("no-kfd", "the kernel has no KFD, the compute interface of amdgpu")
        .at(NODES[1])
        .notes(cards.iter().map(Card::to_string))
        .notes(kernel.map(|release| format!("the kernel is {release}")))
        .help(help);
    if is_old && is_loongarch {
        let (major, minor) = FIRST_KERNEL;
        finding.help = format!(
            "use Linux {major}.{minor} or later, the first with KFD on LoongArch, with `CONFIG_HSA_AMD=y`"
        );
    }
    Ok(finding)
}

fn not_in_kfd(card: &Card) -> Finding {
    let help = match card.driver.as_deref() {
        Some("amdgpu") => {
            "see `dmesg | grep -i kfd`: KFD skips a card that it does not support, and a gfx8 card in a slot without \
             PCIe atomics"
                .to_owned()
        }
        Some(other) => format!("bind the card to amdgpu instead of {other}"),
        None => "load the driver with `modprobe amdgpu`, and look in `dmesg` for missing firmware".to_owned(),
    };
    warning("gpu-not-in-kfd", "KFD has no node for this GPU").note(card.to_string()).help(help)
}

fn not_served(topology: &Topology, served: &Served) -> Option<Finding> {
    let is_served = |gpu: &Gpu| gpu.target.as_ref().is_none_or(|target| served.has(target));
    let strangers: Vec<_> = topology.visible().filter(|gpu| !is_served(gpu)).collect();
    let file = &strangers.first()?.file;
    let mut missing: Vec<_> = strangers.iter().filter_map(|gpu| gpu.target.clone()).collect();
    missing.sort();
    missing.dedup();
    let all = [&served.targets[..], &missing].concat().join(",");
    let is_offered = |target: &String| served.choices.is_empty() || served.choices.contains(target);
    let mut help = match missing.iter().find(|target| !is_offered(target)) {
        None => format!("build with `--set {}={all}`", served.option),
        Some(target) => format!("the port cannot be built for {target}: use another card"),
    };
    let usable = topology.gpus.iter().enumerate().filter(|(_, gpu)| is_served(gpu));
    let usable: Vec<_> = usable.map(|(index, _)| index.to_string()).collect();
    if !usable.is_empty() {
        help += &format!(", or leave the others out with `export {FILTER}={}`", usable.join(","));
    }
    let message = format!("the build has no code for {}", missing.join(" or "));
    let built = format!("it is for {}", served.targets.join(", "));
    Some(error("gpu-not-built-for", message).at(file).note(built).help(help))
}
