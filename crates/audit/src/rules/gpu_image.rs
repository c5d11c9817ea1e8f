use loongsmith_report::Rule;

use crate::{
    file_report::FileReport,
    gap::Gap,
    gpu::{self, image::ImageError, inventory::Inventory},
    input::error::ReadError,
    subject::{Examined, Subject},
};

pub const RULE: Rule = Rule {
    id: "gpu-image",
    summary: "An embedded offload image that was not examined.",
    docs: "
**A warning.** The image is for a device other than an AMD GPU, in a format that this version does not know, or past a limit, so
[the list of GPU images](audit.md#gpu-images) is incomplete. A damaged image is [`unreadable`](#unreadable).
",
};

pub fn check(subject: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    report(gpu::inventory(subject.elf)?, file);
    Ok(())
}

pub fn report(inventory: Inventory, file: &mut FileReport) {
    file.gpu_images = inventory.images;
    let mut reported = Vec::new();
    for (section, error) in inventory.errors {
        let place = section.map(|name| format!(" in `{name}`")).unwrap_or_default();
        let (is_damage, message) = match error {
            ImageError::Damaged(why) => (true, format!("a GPU image{place} is cut off or damaged: {why}")),
            ImageError::Unexamined(what) => (false, format!("not examined{place}: {what}")),
        };
        if reported.contains(&message) {
            continue;
        }
        if is_damage {
            file.doubt(crate::rules::unreadable::RULE.error(&message).help("fetch or build the file again"));
        } else {
            file.remark(RULE.warning(&message).help("`llvm-objdump --offloading` lists every image"));
        }
        reported.push(message);
    }
}

/// Images are only listed, so the report must say that their instructions were not examined.
pub fn not_checked(files: &[Examined]) -> Option<Gap> {
    let count: usize = files.iter().map(|examined| examined.file.gpu_images.len()).sum();
    (count > 0).then_some(Gap::GpuImages(count as u64))
}
