//! May the user open KFD, and each GPU's render node?

use std::os::unix::fs::MetadataExt;

use loongsmith_base::{Result, shell};
use loongsmith_report::Finding;

use crate::{
    amdgpu::topology::Topology,
    device::{Device, Opening, User},
    stage::{Stage, error},
    view::SystemView,
};

const KFD: &str = "/dev/kfd";
const MAX_ACCOUNTS_SIZE: u64 = 64 << 20;

pub fn examine(system: &SystemView) -> Result<Stage> {
    let (user, topology) = (user(system)?, Topology::read(system)?);
    let (mut paths, mut unknown) = (vec![KFD.to_owned()], Vec::new());
    for gpu in topology.iter().flat_map(Topology::visible) {
        match gpu.render_minor {
            Some(minor) => paths.push(format!("/dev/dri/renderD{minor}")),
            None => unknown.push(format!("`{}` names no render node", gpu.file)),
        }
    }
    let (mut evidence, mut findings) = (Vec::new(), Vec::new());
    for path in paths {
        let Some(device) = device(system, &path, user.as_ref())? else {
            let help = "give a container `--device /dev/kfd --device /dev/dri`; otherwise see why udev did not make it";
            findings.push(error("no-device-file", "the device file is missing").at(path).help(help));
            continue;
        };
        let by_mode = device.mode_admits(user.as_ref());
        match device.opening.as_ref().map(|opening| *opening == Opening::Opened).or(by_mode) {
            Some(true) => {}
            Some(false) => findings.push(refusal(&device, user.as_ref()).at(&path)),
            None => unknown.push(format!("without /proc/self/status, who opens {path} is not known")),
        }
        let (Device { mode, owner, .. }, group) = (&device, group(&device));
        evidence.push(format!("{path}: mode {mode:04o}, owner {owner}, group {group}"));
    }
    let mut stage = Stage::with_findings(evidence, findings);
    for why in unknown {
        stage.skip_part(&why);
    }
    Ok(stage)
}

fn user(system: &SystemView) -> Result<Option<User>> {
    let status = system.text("/proc/self/status")?.unwrap_or_default();
    let numbers = |key: &str| -> Vec<u32> {
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
        line.split_whitespace().filter_map(|number| number.parse().ok()).collect()
    };
    // The last of the four ids is the one for files.
    let groups = numbers("Gid:").pop().into_iter().chain(numbers("Groups:")).collect();
    Ok(numbers("Uid:").pop().map(|id| User { id, groups }))
}

/// `None` if there is no such file.
fn device(system: &SystemView, path: &str, user: Option<&User>) -> Result<Option<Device>> {
    if let Some(recorded) = system.record.borrow().devices.get(path) {
        return Ok(Some(recorded.clone()));
    }
    let Some(file) = system.resolve(path).map(|real| system.on_disk(&real)) else { return Ok(None) };
    let metadata = fs_err::metadata(&file)?;
    let group = account(system, "/etc/group", metadata.gid())?;
    let mut user_is_listed = false;
    if let (Some(user), Some([_, _, _, members, ..])) = (user, group.as_deref())
        && let Some(account) = account(system, "/etc/passwd", user.id)?
    {
        user_is_listed = members.split(',').any(|member| member == account[0]);
    }
    let open = || match std::fs::OpenOptions::new().read(true).write(true).open(&file) {
        Ok(_) => Opening::Opened,
        Err(error) => Opening::Refused(error.to_string()),
    };
    let device = Device {
        mode: metadata.mode() & 0o777,
        owner: metadata.uid(),
        group: metadata.gid(),
        group_name: group.map(|fields| fields[0].clone()),
        user_is_listed,
        opening: system.is_live().then(open),
    };
    system.record.borrow_mut().devices.insert(path.to_owned(), device.clone());
    Ok(Some(device))
}

/// The fields of the line for an id, in a file such as `/etc/group`.
fn account(system: &SystemView, file: &str, id: u32) -> Result<Option<Vec<String>>> {
    let text = system.uncaptured_text(file, MAX_ACCOUNTS_SIZE)?.unwrap_or_default();
    let mut lines = text.lines().map(|line| line.split(':').map(str::to_owned).collect::<Vec<_>>());
    Ok(lines.find(|fields| fields.get(2).and_then(|field| field.parse().ok()) == Some(id)))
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
    let open_error = match &device.opening {
        Some(Opening::Refused(why)) => Some(format!("opening it: {why}")),
        _ => None,
    };
    error("no-permission", "the user may not read and write this device")
        .notes(open_error)
        .notes(who)
        .help(help)
}
