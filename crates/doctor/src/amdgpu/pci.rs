//! Does the kernel see an AMD GPU at all?

use std::fmt;

use loongsmith_base::Result;
use loongsmith_report::counted;

use crate::{
    stage::{Stage, error},
    view::{RECORD, SystemView},
};

const DEVICES: &str = "/sys/bus/pci/devices";
const AMD: u32 = 0x1002;
/// Display controllers, and the accelerators that Instinct cards are. A card's HDMI sound has AMD's id too.
const GPU_CLASSES: [u32; 2] = [0x03, 0x12];

pub struct Card {
    pub address: String,
    vendor: u32,
    pub device: u32,
    pub driver: Option<String>,
}

impl Card {
    pub fn is_amd(&self) -> bool {
        self.vendor == AMD
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let maker = match self.vendor {
            AMD => "AMD ",
            0x0014 => "Loongson ",
            0x10de => "NVIDIA ",
            0x8086 => "Intel ",
            _ => "",
        };
        let driver = self.driver.as_ref().map_or("no driver".to_owned(), |name| format!("driver {name}"));
        write!(f, "{} {maker}[{:04x}:{:04x}], {driver}", self.address, self.vendor, self.device)
    }
}

/// The GPUs of any maker.
pub fn cards(system: &SystemView) -> Result<Vec<Card>> {
    let mut cards = Vec::new();
    for address in system.list(DEVICES)? {
        let dir = format!("{DEVICES}/{address}");
        let number = |name: &str| {
            let path = format!("{dir}/{name}");
            let text = system.text(&path)?.ok_or_else(|| system.damaged(&path, "is missing"))?;
            u32::from_str_radix(text.to_ascii_lowercase().trim_start_matches("0x"), 16)
                .map_err(|_| system.damaged(&path, "is not a hexadecimal number"))
        };
        let (vendor, device) = (number("vendor")?, number("device")?);
        if GPU_CLASSES.contains(&(number("class")? >> 16)) {
            // A copy without links still has the driver in `uevent`.
            let uevent = system.text(format!("{dir}/uevent"))?.unwrap_or_default();
            let named = uevent.lines().find_map(|line| line.strip_prefix("DRIVER=")).map(str::to_owned);
            cards.push(Card { driver: system.link_name(&dir, "driver").or(named), address, vendor, device });
        }
    }
    Ok(cards)
}

pub fn examine(system: &SystemView) -> Result<Stage> {
    // A capture leaves the directory out only if the machine had none.
    if system.is_saved() && !system.exists(DEVICES) && !system.exists(RECORD) {
        return Err(system.damaged(DEVICES, "was not saved, so the machine's cards are not known"));
    }
    let cards = cards(system)?;
    let mut findings = Vec::new();
    if !cards.iter().any(Card::is_amd) {
        let seen = format!(
            "the kernel lists {}, with {}",
            counted(system.list(DEVICES)?.len() as u64, "PCI device"),
            if cards.is_empty() { "no GPU among them" } else { "only other makers' GPUs" }
        );
        findings.push(error("no-gpu", "there is no AMD GPU on the PCI bus").at(DEVICES).note(seen).help(
            "run this on the machine with the card; if that is this one, check the card's seat and power, and that \
             a virtual machine is given it",
        ));
    }
    Ok(Stage::with_findings(cards.iter().map(Card::to_string), findings))
}
