//! Does the kernel offer the GPUs for compute, and does the build serve them?

use loongsmith_base::Result;
use loongsmith_report::{Finding, Severity};

use crate::{
    amdgpu::{
        pci::{self, Card},
        topology::{FILTER, Gpu, NODES, Topology},
    },
    stage::{Stage, error, warning},
    view::SystemView,
};

/// The first mainline kernel with KFD on LoongArch.
const FIRST_KERNEL: (u32, u32) = (6, 17);
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// The GPUs that a build has code for.
pub struct BuiltFor<'a> {
    /// The option that lists them, and its value.
    pub option: &'a str,
    pub list: &'a str,
    /// What the option accepts; anything if empty.
    pub choices: Vec<String>,
}

impl BuiltFor<'_> {
    fn targets(&self) -> Vec<String> {
        let words = self.list.split([',', ';', ' ', '\t', '\n']).filter(|word| !word.is_empty());
        words.map(str::to_ascii_lowercase).collect()
    }

    fn has(&self, target: &str) -> bool {
        self.targets().iter().any(|name| name.split(':').next() == Some(target))
    }
}

pub fn examine(system: &SystemView, built_for: Option<&BuiltFor>) -> Result<Stage> {
    let cards: Vec<_> = pci::cards(system)?.into_iter().filter(Card::is_amd).collect();
    let (kernel, overridden) = (system.text("/proc/sys/kernel/osrelease")?, system.variable(OVERRIDE));
    let Some(topology) = Topology::read(system)? else {
        return Ok(Stage::failed(no_kfd(system, &cards, kernel.as_deref())?));
    };
    let severity = if topology.gpus.is_empty() { Severity::Error } else { Severity::Warning };
    let mut findings = Vec::new();
    for file in &topology.closed {
        let help = "if this is a container or a service, give it /dev/kfd and the GPU's node in /dev/dri";
        let message = "the kernel does not show this node's properties";
        findings.push(Finding::new("kfd-node-closed", severity, message).at(file).help(help));
    }
    for card in &cards {
        // A closed node may be this card's.
        if topology.closed.is_empty() && !topology.gpus.iter().any(|gpu| gpu.is_on(card)) {
            let finding = Finding::new("gpu-not-in-kfd", severity, "KFD has no node for this GPU");
            findings.push(finding.note(card.to_string()).help(driver_help(card)));
        }
    }
    if !topology.gpus.is_empty() && topology.visible().next().is_none() {
        let message = format!("`{FILTER}={}` hides every GPU", system.variable(FILTER).unwrap_or_default());
        findings.push(error("gpus-hidden", message).help("unset it, or list GPUs by their index from 0"));
    }
    for gpu in topology.visible().filter(|gpu| gpu.target.is_none()) {
        let finding =
            error("gpu-version-unknown", "the kernel does not give this GPU's `gfx_target_version`");
        findings.push(finding.at(&gpu.file).help("use a newer kernel"));
    }
    if let Some(built_for) = built_for {
        findings.extend(not_built_for(&topology, built_for));
    }
    if let Some(version) = overridden {
        let message = format!("`{OVERRIDE}={version}` makes ROCr report another GPU");
        findings.push(
            warning("gpu-version-overridden", message).help("unset it, and build for the GPU as it is"),
        );
    }
    let line =
        |gpu: &Gpu| format!("{gpu}{}", if gpu.is_visible { "" } else { ", hidden by ROCR_VISIBLE_DEVICES" });
    Ok(Stage::with_findings(topology.gpus.iter().map(line), findings))
}

fn no_kfd(system: &SystemView, cards: &[Card], kernel: Option<&str>) -> Result<Finding> {
    let mut numbers = kernel.unwrap_or_default().split(['.', '-', '+']).map(|number| number.parse().ok());
    let is_old = numbers.next().flatten().zip(numbers.next().flatten()).is_some_and(|it| it < FIRST_KERNEL);
    let is_loongarch = system.architecture()?.as_deref() == Some("loongarch64");
    let is_driven = |card: &Card| card.driver.as_deref() == Some("amdgpu");
    let help = match cards.first() {
        Some(card) if !cards.iter().any(is_driven) => driver_help(card),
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

fn driver_help(card: &Card) -> String {
    match card.driver.as_deref() {
        Some("amdgpu") => {
            "see `dmesg | grep -i kfd`: KFD skips a card that it does not support, and a gfx8 card in a slot without \
             PCIe atomics"
                .to_owned()
        }
        Some(other) => format!("bind the card to amdgpu instead of {other}"),
        None => "load the driver with `modprobe amdgpu`, and look in `dmesg` for missing firmware".to_owned(),
    }
}

fn not_built_for(topology: &Topology, built_for: &BuiltFor) -> Option<Finding> {
    let has_code = |gpu: &Gpu| gpu.target.as_ref().is_none_or(|target| built_for.has(target));
    let unsupported: Vec<_> = topology.visible().filter(|gpu| !has_code(gpu)).collect();
    let file = &unsupported.first()?.file;
    let mut missing: Vec<_> = unsupported.iter().filter_map(|gpu| gpu.target.clone()).collect();
    missing.sort();
    missing.dedup();
    let all = [built_for.targets(), missing.clone()].concat().join(",");
    let is_offered = |target: &String| built_for.choices.is_empty() || built_for.choices.contains(target);
    let mut help = match missing.iter().find(|target| !is_offered(target)) {
        None => format!("build with `--set {}={all}`", built_for.option),
        Some(target) => format!("the port cannot be built for {target}: use another card"),
    };
    let usable = topology.gpus.iter().enumerate().filter(|(_, gpu)| has_code(gpu));
    let usable: Vec<_> = usable.map(|(index, _)| index.to_string()).collect();
    if !usable.is_empty() {
        help += &format!(", or leave the others out with `export {FILTER}={}`", usable.join(","));
    }
    let message = format!("the build has no code for {}", missing.join(" or "));
    let built = format!("it is for {}", built_for.targets().join(", "));
    Some(error("gpu-not-built-for", message).at(file).note(built).help(help))
}
