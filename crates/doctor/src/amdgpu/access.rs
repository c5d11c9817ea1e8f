//! May the user open KFD, and each GPU's render node?

use loongsmith_base::{Result, shell};
use loongsmith_report::Finding;

use super::Topology;
use crate::{
    Rung, Status, System,
    device::{Device, Opening, User},
    report::error,
};

const KFD: &str = "/dev/kfd";

pub fn examine(system: &System) -> Result<Rung> {
    let (user, topology) = (User::of(system)?, Topology::read(system)?);
    let (mut paths, mut unknown) = (vec![KFD.to_owned()], Vec::new());
    for gpu in topology.iter().flat_map(Topology::visible) {
        match gpu.render_minor {
            Some(minor) => paths.push(format!("/dev/dri/renderD{minor}")),
            None => unknown.push(format!("not checked: `{}` names no render node", gpu.file)),
        }
    }
    let (mut evidence, mut findings) = (Vec::new(), Vec::new());
    for path in paths {
        let Some(device) = Device::at(system, &path)? else {
            let help = "give a container `--device /dev/kfd --device /dev/dri`; otherwise see why udev did not make it";
            findings.push(error("no-device-file", "the device file is missing").at(path).help(help));
            continue;
        };
        let by_mode = device.mode_admits(user.as_ref());
        match device.opening.as_ref().map(|opening| *opening == Opening::Opened).or(by_mode) {
            Some(true) => {}
            Some(false) => findings.push(refusal(&device, user.as_ref()).at(&path)),
            None => {
                unknown.push(format!("not checked: without /proc/self/status, who opens {path} is not known"))
            }
        }
        let (Device { mode, owner, .. }, group) = (&device, group(&device));
        evidence.push(format!("{path}: mode {mode:04o}, owner {owner}, group {group}"));
    }
    let is_partial = !unknown.is_empty();
    let mut rung = Rung::judged(evidence.into_iter().chain(unknown), findings);
    if is_partial && rung.status == Status::Pass {
        rung.status = Status::Skipped;
    }
    Ok(rung)
}

fn group(device: &Device) -> String {
    device.group_name.clone().unwrap_or_else(|| device.group.to_string())
}

fn refusal(device: &Device, user: Option<&User>) -> Finding {
    let group = shell::quote(&group(device));
    let help = if device.mode_admits(user) == Some(true) {
        "the mode allows it, so look for a container's or a service's device rules, and in `dmesg`".to_owned()
    } else if !device.is_open_to_group() || device.group == 0 {
        "give it to the group render with a udev rule (`GROUP=\"render\", MODE=\"0660\"`), and join that group".to_owned()
    } else if device.user_is_listed {
        format!("log in again: you joined the group {group} after this session began")
    } else {
        format!("run `sudo usermod -aG {group} \"$USER\"`, then log in again")
    };
    let who = user.map(|user| {
        let groups: Vec<_> = user.groups.iter().map(u32::to_string).collect();
        format!("user {} is in the groups {}, and the file's is {}", user.id, groups.join(", "), device.group)
    });
    let said = match &device.opening {
        Some(Opening::Refused(why)) => Some(format!("opening it: {why}")),
        _ => None,
    };
    error("no-permission", "the user may not read and write this device").notes(said).notes(who).help(help)
}
