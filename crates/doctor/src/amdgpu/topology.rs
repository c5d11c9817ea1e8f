//! KFD's list of compute nodes, read as ROCr reads it.

use std::fmt;

use loongsmith_base::Result;

use crate::{amdgpu::pci::Card, view::SystemView};

/// ROCr's path, and the one that people know.
pub const NODES: [&str; 2] =
    ["/sys/devices/virtual/kfd/kfd/topology/nodes", "/sys/class/kfd/kfd/topology/nodes"];
pub const FILTER: &str = "ROCR_VISIBLE_DEVICES";
const DOORBELL_SHIFT: u64 = 12;

#[derive(Debug, Clone)]
pub struct Gpu {
    /// Its `properties`.
    pub file: String,
    node: u32,
    name: String,
    /// Such as `gfx803`. Kernels before 5.15 do not say.
    pub target: Option<String>,
    pub doorbell: u8,
    pub render_minor: Option<u64>,
    address: Option<String>,
    device: Option<u64>,
    unique_id: u64,
    /// Whether `ROCR_VISIBLE_DEVICES` lets programs use it.
    pub is_visible: bool,
}

pub struct Topology {
    pub gpus: Vec<Gpu>,
    /// The `properties` that the kernel would not show.
    pub closed: Vec<String>,
}

impl Gpu {
    pub fn is_on(&self, card: &Card) -> bool {
        match &self.address {
            // The partitions of one card differ in the function's digit.
            Some(address) => card.address.to_ascii_lowercase().starts_with(address),
            None => self.device.is_none_or(|device| device == u64::from(card.device)),
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.target.as_deref().unwrap_or("version unknown");
        let name = if self.name.is_empty() { String::new() } else { format!(" ({})", self.name) };
        write!(f, "node {}: {target}{name}, doorbell type {}", self.node, self.doorbell)
    }
}

impl Topology {
    /// `None` if the kernel has no KFD.
    pub fn read(system: &SystemView) -> Result<Option<Self>> {
        let filter = system.variable(FILTER);
        let Some(dir) = NODES.into_iter().find(|dir| system.exists(dir)) else { return Ok(None) };
        let mut nodes: Vec<u32> = system.list(dir)?.iter().filter_map(|name| name.parse().ok()).collect();
        nodes.sort_unstable();
        let mut topology = Self { gpus: Vec::new(), closed: Vec::new() };
        for node in nodes {
            let file = format!("{dir}/{node}/properties");
            let name = system.text(format!("{dir}/{node}/name"))?.unwrap_or_default();
            match system.text(&file)? {
                Some(text) => topology.gpus.extend(gpu(system, file, node, name, &text)?),
                None => topology.closed.push(file),
            }
        }
        if let Some(filter) = filter {
            topology.hide(&filter);
        }
        Ok(Some(topology))
    }

    /// The list has indices and the starts of UUIDs, and ends at the first word that names no further GPU.
    fn hide(&mut self, filter: &str) {
        for gpu in &mut self.gpus {
            gpu.is_visible = false;
        }
        for word in filter.to_ascii_uppercase().split(',').map(str::trim) {
            let is_named = |(index, gpu): &(usize, &mut Gpu)| {
                let by_uuid = word.len() > 4 && format!("GPU-{:016X}", gpu.unique_id).starts_with(word);
                word.parse() == Ok(*index) || (by_uuid && gpu.unique_id != 0)
            };
            match &mut self.gpus.iter_mut().enumerate().filter(is_named).collect::<Vec<_>>()[..] {
                [(_, gpu)] if !gpu.is_visible => gpu.is_visible = true,
                _ => return,
            }
        }
    }

    pub fn visible(&self) -> impl Iterator<Item = &Gpu> {
        self.gpus.iter().filter(|gpu| gpu.is_visible)
    }
}

/// `None` for a node that is only a CPU.
fn gpu(system: &SystemView, file: String, node: u32, name: String, text: &str) -> Result<Option<Gpu>> {
    let property = |key: &str| {
        let mut lines = text.lines().map(str::split_whitespace);
        let value =
            lines.find_map(|mut words| (words.next() == Some(key)).then(|| words.next().unwrap_or("")));
        let invalid = |_| system.damaged(&file, &format!("has a `{key}` that is not a number"));
        value.map(|value| value.parse::<u64>().map_err(invalid)).transpose()
    };
    let version = property("gfx_target_version")?.filter(|&version| version != 0);
    match (property("simd_count")?, version) {
        (None, None) if property("cpu_cores_count")?.is_none() => {
            return Err(system.damaged(&file, "describes neither a CPU nor a GPU"));
        }
        (Some(0), _) | (None, None) => return Ok(None),
        _ => {}
    }
    let capability = property("capability")?.ok_or_else(|| system.damaged(&file, "has no `capability`"))?;
    let domain = property("domain")?.unwrap_or(0);
    Ok(Some(Gpu {
        node,
        name,
        target: version.map(|it| format!("gfx{}{:x}{:x}", it / 10_000, it / 100 % 100, it % 100)),
        doorbell: (capability >> DOORBELL_SHIFT & 3) as u8,
        render_minor: property("drm_render_minor")?,
        address: property("location_id")?
            .map(|id| format!("{domain:04x}:{:02x}:{:02x}.", id >> 8, id >> 3 & 0x1f)),
        device: property("device_id")?,
        unique_id: property("unique_id")?.unwrap_or(0),
        is_visible: true,
        file,
    }))
}
