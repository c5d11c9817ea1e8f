//! Saved machines, and assertions, that the tests of `doctor` share.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::Value;

use crate::{
    project::Project,
    support::{Ran, loongsmith, run},
};

pub const NODES: &str = "sys/devices/virtual/kfd/kfd/topology/nodes";

/// A card's PCI id, KFD's name for it, its `gfx_target_version`, and its doorbell type.
pub struct Card(u32, &'static str, u32, u32);

pub const WX3200: Card = Card(0x6981, "polaris12", 80003, 1);
pub const HAWAII: Card = Card(0x67b0, "hawaii", 70001, 0);
pub const RADEON_VII: Card = Card(0x66af, "vega20", 90006, 2);

/// A project whose directory `m` is a 3A6000 with its bridge's own GPU, laid out as Linux does it.
pub fn machine(cards: &[Card]) -> Project {
    let project = Project::new();
    let write = |path: &str, text: &str| project.write(&format!("m/{path}"), text);
    write(
        "proc/cpuinfo",
        "Model Name\t\t: Loongson-3A6000\nFeatures\t\t: cpucfg lam ual fpu lsx lasx crc32\n",
    );
    write("proc/sys/kernel/osrelease", "6.18.3-loong64\n");
    write(
        "proc/self/status",
        "Uid:\t61000\t61000\t61000\t61000\nGid:\t61000\t61000\t61000\t61000\nGroups:\t\n",
    );
    write("lib64/ld-linux-loongarch-lp64d.so.1", "");
    let pci = |address: &str, vendor: u32, device: u32, class: u32, driver: &str| {
        let dir = format!("devices/pci0000:00/{address}");
        write(&format!("sys/{dir}/vendor"), &format!("{vendor:#06x}\n"));
        write(&format!("sys/{dir}/device"), &format!("{device:#06x}\n"));
        write(&format!("sys/{dir}/class"), &format!("{class:#08x}\n"));
        link(&project, &format!("m/sys/{dir}/driver"), &format!("../../../bus/pci/drivers/{driver}"));
        link(&project, &format!("m/sys/bus/pci/devices/{address}"), &format!("../../../{dir}"));
    };
    pci("0000:00:06.1", 0x0014, 0x7a36, 0x03_0000, "loongson");
    // The sound device of an AMD card is not a GPU.
    pci("0000:09:00.1", 0x1002, 0xaae0, 0x04_0300, "snd_hda_intel");
    write(&format!("{NODES}/0/properties"), "cpu_cores_count 8\nsimd_count 0\ngfx_target_version 0\n");
    link(&project, "m/sys/class/kfd/kfd", "../../devices/virtual/kfd/kfd");
    let mut devices = vec!["dev/kfd".to_owned()];
    for (index, Card(device, name, version, doorbell)) in cards.iter().enumerate() {
        let (node, bus, minor) = (index + 1, index + 3, index + 128);
        pci(&format!("0000:{bus:02x}:00.0"), 0x1002, *device, 0x03_0000, "amdgpu");
        let (location, capability) = (bus << 8, doorbell << 12 | 0x280);
        let properties = format!(
            "cpu_cores_count 0\nsimd_count 40\ngfx_target_version {version}\nvendor_id 4098\ndevice_id {device}\n\
             location_id {location}\ndomain 0\ndrm_render_minor {minor}\ncapability {capability}\nunique_id {}\n",
            0xabcd_0000_0000_0000_u64 + (node << 32) as u64
        );
        write(&format!("{NODES}/{node}/properties"), &properties);
        write(&format!("{NODES}/{node}/name"), &format!("{name}\n"));
        devices.push(format!("dev/dri/renderD{minor}"));
    }
    for device in devices {
        fs::set_permissions(write(&device, ""), fs::Permissions::from_mode(0o666)).unwrap();
    }
    project
}

pub fn link(project: &Project, name: &str, target: &str) {
    let path = project.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

/// The start of a shared library for that machine, with the links of an installed one.
pub fn library(project: &Project, dir: &str, version: &str, machine: u16) {
    let header =
        [&b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0"[..], &machine.to_le_bytes(), &[7; 200]].concat();
    project.write(&format!("{dir}/libhsa-runtime64.so.{version}"), header);
    link(project, &format!("{dir}/libhsa-runtime64.so.1"), &format!("libhsa-runtime64.so.{version}"));
    link(project, &format!("{dir}/libhsa-runtime64.so"), "libhsa-runtime64.so.1");
}

/// The manifest of a release for la664-lasx.
pub fn manifest(project: &Project, dir: &str, port: &str, options: &Value) {
    let mut manifest: Value =
        serde_json::from_str(include_str!("../format-1/loongsmith-release.json")).unwrap();
    manifest["profile"] = "la664-lasx".into();
    manifest["ports"][0]["name"] = port.into();
    manifest["ports"][0]["options"] = options.clone();
    project.write(&format!("{dir}/loongsmith-release.json"), manifest.to_string());
}

/// `doctor` in the project's directory. `words` are split at spaces.
pub fn doctor(project: &Project, words: &str) -> Ran {
    run(loongsmith(["doctor"]).args(words.split_whitespace()).current_dir(&project.dir))
}

pub fn examine(project: &Project, words: &str) -> Report {
    doctor(project, &format!("{words} --format json")).into()
}

/// `doctor` on this machine, with the devices of the project's `m` in the place of its own.
pub fn examine_with_devices(project: &Project, words: &str, variables: &[(&str, &str)]) -> Report {
    let mut command = std::process::Command::new("bwrap");
    let view = "--unshare-user --uid 61000 --gid 61000 --dev-bind / / --ro-bind m/sys /sys --dev /dev \
                --bind m/dev/kfd /dev/kfd --bind m/dev/dri /dev/dri";
    command.args(view.split_whitespace()).args([crate::support::BINARY, "doctor", "--format", "json"]);
    command.args(words.split_whitespace()).env_remove("LD_LIBRARY_PATH").envs(variables.iter().copied());
    run(command.current_dir(&project.dir)).into()
}

pub struct Report(pub Value);

impl From<Ran> for Report {
    #[track_caller]
    fn from(ran: Ran) -> Self {
        assert!(ran.stdout.starts_with('{'), "{}", ran.stderr);
        let report = ran.json();
        let any_passed = report["rungs"].as_array().unwrap().iter().any(|stage| stage["status"] == "pass");
        ran.exits(match report["status"].as_str().unwrap() {
            "pass" => 0,
            "fail" => 1,
            _ if any_passed => 3,
            _ => 2,
        });
        Self(report)
    }
}

impl Report {
    fn stages(&self) -> &[Value] {
        self.0["rungs"].as_array().unwrap()
    }

    /// `status name` for each stage.
    pub fn statuses(&self) -> Vec<String> {
        let line = |stage: &Value| {
            format!("{} {}", stage["status"].as_str().unwrap(), stage["name"].as_str().unwrap())
        };
        self.stages().iter().map(line).collect()
    }

    /// That stage fails, first by that rule; all below it pass, and all above it are skipped.
    #[track_caller]
    pub fn stops_at(self, name: &str, rule: &str) -> Self {
        assert_eq!(self.0["first_failure"], name, "{:#}", self.0);
        let at = self.stages().iter().position(|stage| stage["name"] == name).unwrap();
        for (index, stage) in self.stages().iter().enumerate() {
            let wanted = ["pass", "fail", "skipped"][(index.cmp(&at) as i8 + 1) as usize];
            assert_eq!(stage["status"], wanted, "{:#}", self.0);
        }
        let findings = self.stages()[at]["findings"].as_array().unwrap();
        let first = findings.iter().find(|finding| finding["severity"] == "error").unwrap();
        assert_eq!(first["rule"], rule, "{:#}", self.0);
        self
    }

    #[track_caller]
    pub fn has(self, status_and_name: &str) -> Self {
        assert!(self.statuses().iter().any(|line| line == status_and_name), "{:#}", self.0);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.0.to_string().contains(text), "no `{text}` in {:#}", self.0);
        self
    }
}
