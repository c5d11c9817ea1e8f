//! What the kernel would show of the card in `/sys` and `/dev`.

use std::{
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256, files};

use crate::card::{
    FAULTS_FILE, KFD, RENDER_MAJOR, RENDER_MINOR, RENDER_NODE, abi,
    fault::{Fault, Faults},
    wx3200,
};

const VENDOR: u32 = 0x1002;
const BUS: u32 = 7;
const TOPOLOGY: &str = "sys/devices/virtual/kfd/kfd/topology";

#[derive(Debug)]
enum Entry {
    Text(String),
    Link(&'static str),
    /// An empty file with this mode.
    Device(u32),
}

#[derive(Debug, Default)]
struct Tree(Vec<(String, Entry)>);

impl Tree {
    fn text(&mut self, path: &str, text: impl std::fmt::Display) {
        self.0.push((path.to_owned(), Entry::Text(format!("{text}\n"))));
    }

    fn properties(&mut self, path: &str, properties: &[(&str, u64)]) {
        let lines: Vec<_> = properties.iter().map(|(name, value)| format!("{name} {value}")).collect();
        self.text(&format!("{TOPOLOGY}/{path}"), lines.join("\n"));
    }

    fn add_bus(&mut self, faults: Faults) {
        let mut add = |slot: &str, vendor: u32, device: u32, class: u32, driver: &str| {
            let dir = format!("sys/bus/pci/devices/{slot}");
            self.text(&format!("{dir}/vendor"), format!("{vendor:#06x}"));
            self.text(&format!("{dir}/device"), format!("{device:#06x}"));
            self.text(&format!("{dir}/class"), format!("{class:#08x}"));
            let event = format!(
                "{driver}PCI_CLASS={class:X}\nPCI_ID={vendor:04X}:{device:04X}\nPCI_SLOT_NAME={slot}"
            );
            self.text(&format!("{dir}/uevent"), event);
        };
        // The host bridge of a Loongson 7A.
        add("0000:00:00.0", 0x0014, 0x7a00, 0x06_0000, "");
        if !faults.has(Fault::NoCard) {
            let slot = format!("0000:{BUS:02x}:00.0");
            add(&slot, VENDOR, wx3200::DEVICE, 0x03_0000, "DRIVER=amdgpu\n");
            self.0.push((format!("sys/bus/pci/devices/{slot}/driver"), Entry::Link("../../drivers/amdgpu")));
            self.text("sys/bus/pci/drivers/amdgpu/uevent", "");
            self.0.push((RENDER_NODE[1..].to_owned(), Entry::Device(0o666)));
            let number = format!("{RENDER_MAJOR}:{RENDER_MINOR}");
            self.text(&format!("sys/dev/char/{number}/device/drm/renderD{RENDER_MINOR}/dev"), number);
        }
    }

    fn add_kfd(&mut self, faults: Faults) {
        self.0.push((
            KFD[1..].to_owned(),
            Entry::Device(if faults.has(Fault::NoAccess) { 0o400 } else { 0o666 }),
        ));
        self.0.push(("sys/class/kfd/kfd".to_owned(), Entry::Link("../../devices/virtual/kfd/kfd")));
        self.text(&format!("{TOPOLOGY}/generation_id"), 2);
        self.properties("system_properties", &[("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)]);

        self.text(&format!("{TOPOLOGY}/nodes/0/name"), "");
        self.text(&format!("{TOPOLOGY}/nodes/0/gpu_id"), 0);
        let cpu = [
            ("cpu_cores_count", 4),
            ("simd_count", 0),
            ("mem_banks_count", 1),
            ("caches_count", 0),
            ("io_links_count", 0),
        ];
        self.properties("nodes/0/properties", &cpu);
        let system = [
            ("heap_type", abi::HSA_MEM_HEAP_TYPE_SYSTEM.into()),
            ("size_in_bytes", 16 << 30),
            ("flags", 0),
            ("width", 64),
        ];
        self.properties("nodes/0/mem_banks/0/properties", &system);

        let (name, device, version) = match faults.has(Fault::OtherGpu) {
            true => ("vega20", 0x66af, 90_006),
            false => ("polaris12", wx3200::DEVICE, 80_003),
        };
        self.text(&format!("{TOPOLOGY}/nodes/1/name"), name);
        self.text(&format!("{TOPOLOGY}/nodes/1/gpu_id"), wx3200::GPU_ID);
        self.properties(
            "nodes/1/properties",
            &gpu(device, version).map(|(name, value)| (name, value.into())),
        );
        // The CPU sees only a window of the card's memory, so the link goes one way and the heap is private.
        let memory = [
            ("heap_type", abi::HSA_MEM_HEAP_TYPE_FB_PRIVATE.into()),
            ("size_in_bytes", wx3200::MEMORY),
            ("flags", 0),
            ("width", 128),
            ("mem_clk_max", wx3200::MEMORY_MHZ.into()),
        ];
        self.properties("nodes/1/mem_banks/0/properties", &memory);
        let link = [
            ("type", abi::HSA_IOLINK_TYPE_PCIEXPRESS.into()),
            ("node_from", 1),
            ("node_to", 0),
            ("weight", 20),
            ("flags", 1),
        ];
        self.properties("nodes/1/io_links/0/properties", &link);
        for (number, kibibytes) in [(0, 16), (1, 512)] {
            let cache = [
                ("level", number + 1),
                ("size", kibibytes),
                ("cache_line_size", 64),
                ("type", 9),
                ("sibling_map", 1),
            ];
            self.properties(&format!("nodes/1/caches/{number}/properties"), &cache);
        }
    }

    fn write(&self, dir: &Path) -> Result<()> {
        for (path, entry) in &self.0 {
            let path = dir.join(path);
            fs_err::create_dir_all(path.parent().unwrap_or(dir))?;
            match entry {
                Entry::Text(text) => files::write(&path, text)?,
                Entry::Link(target) => fs_err::os::unix::fs::symlink(target, &path)?,
                Entry::Device(mode) => {
                    fs_err::File::create(&path)?.set_permissions(Permissions::from_mode(*mode))?
                }
            }
        }
        Ok(())
    }
}

fn gpu(device: u32, version: u32) -> [(&'static str, u32); 32] {
    let capability = abi::HSA_CAP_WATCH_POINTS_SUPPORTED
        | 2 << abi::HSA_CAP_WATCH_POINTS_TOTALBITS_SHIFT
        | abi::HSA_CAP_DOORBELL_TYPE_1_0 << abi::HSA_CAP_DOORBELL_TYPE_TOTALBITS_SHIFT
        | abi::HSA_CAP_AQL_QUEUE_DOUBLE_MAP;
    [
        ("cpu_cores_count", 0),
        ("simd_count", 4 * wx3200::COMPUTE_UNITS),
        ("mem_banks_count", 1),
        ("caches_count", 2),
        ("io_links_count", 1),
        ("p2p_links_count", 0),
        ("cpu_core_id_base", 0),
        ("simd_id_base", 0x8000_1000),
        ("max_waves_per_simd", 10),
        ("lds_size_in_kb", wx3200::LDS >> 10),
        ("gds_size_in_kb", 0),
        ("num_gws", 0),
        ("wave_front_size", 64),
        ("array_count", wx3200::SHADER_ENGINES),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", wx3200::COMPUTE_UNITS / wx3200::SHADER_ENGINES),
        ("simd_per_cu", 4),
        ("max_slots_scratch_cu", 32),
        ("gfx_target_version", version),
        ("vendor_id", VENDOR),
        ("device_id", device),
        ("location_id", BUS << 8),
        ("domain", 0),
        ("drm_render_minor", RENDER_MINOR),
        ("num_sdma_engines", 2),
        ("num_sdma_queues_per_engine", 2),
        ("num_cp_queues", 24),
        ("max_engine_clk_fcompute", wx3200::ENGINE_MHZ),
        ("fw_version", 730),
        ("capability", capability),
        ("sdma_fw_version", 58),
        ("num_xcc", 1),
    ]
}

/// The directory in the cache that has these files.
pub fn make(cache: &Cache, faults: Faults) -> Result<PathBuf> {
    let mut tree = Tree::default();
    tree.text(FAULTS_FILE, faults.names().join("\n"));
    tree.add_bus(faults);
    if !faults.has(Fault::NoCard) && !faults.has(Fault::NoDriver) {
        tree.add_kfd(faults);
    }
    cache.make_once("machines", Sha256::of(format!("{tree:?}")).short(), |dir| tree.write(dir))
}
