use loongsmith_report::Rule;

use crate::{
    FileReport, Gap,
    examine::Examined,
    gpu::{Fault, Survey},
};

pub const RULE: Rule = Rule {
    id: "gpu-image",
    summary: "An embedded offload image that was not examined.",
    docs: "
**A warning.** The image is for a device other than an AMD GPU, in a format that this version does not know, or past a limit, so
[the list of GPU images](audit.md#gpu-images) is incomplete. A damaged image is [`unreadable`](#unreadable).
",
};

pub fn report(survey: Survey, file: &mut FileReport) {
    file.gpu_images = survey.images;
    let mut said = Vec::new();
    for (section, fault) in survey.faults {
        let place = section.map(|name| format!(" in `{name}`")).unwrap_or_default();
        let (is_damage, message) = match fault {
            Fault::Damaged(why) => (true, format!("a GPU image{place} is cut off or damaged: {why}")),
            Fault::Unexamined(what) => (false, format!("not examined{place}: {what}")),
        };
        if said.contains(&message) {
            continue;
        }
        if is_damage {
            file.doubt(super::unreadable::RULE.error(&message).help("fetch or build the file again"));
        } else {
            file.remark(RULE.warning(&message).help("`llvm-objdump --offloading` lists every image"));
        }
        said.push(message);
    }
}

/// A listed image must not pass for one that was checked.
pub fn not_checked(files: &[Examined]) -> Option<Gap> {
    let count: usize = files.iter().map(|examined| examined.file.gpu_images.len()).sum();
    (count > 0).then_some(Gap::GpuImages(count as u64))
}
