//! Device files, and whether the user may open them.

use std::os::unix::fs::MetadataExt;

use loongsmith_base::Result;
use serde::{Deserialize, Serialize};

use crate::System;

const ACCOUNTS_LIMIT: u64 = 64 << 20;
const READ_WRITE: u32 = 0o6;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Device {
    #[serde(with = "octal")]
    pub mode: u32,
    pub owner: u32,
    pub group: u32,
    pub group_name: Option<String>,
    /// Whether `/etc/group` has the user in that group, which a session that began earlier does not know.
    #[serde(default)]
    pub user_is_listed: bool,
    /// What came of opening it. Only that shows access lists and a container's rules.
    pub opening: Option<Opening>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Opening {
    Opened,
    Refused(String),
}

/// Who asked.
pub struct User {
    pub id: u32,
    pub groups: Vec<u32>,
}

impl User {
    pub fn of(system: &System) -> Result<Option<Self>> {
        let status = system.text("/proc/self/status")?.unwrap_or_default();
        let numbers = |key: &str| -> Vec<u32> {
            let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
            line.split_whitespace().filter_map(|number| number.parse().ok()).collect()
        };
        // The last of the four ids is the one for files.
        let groups = numbers("Gid:").pop().into_iter().chain(numbers("Groups:")).collect();
        Ok(numbers("Uid:").pop().map(|id| Self { id, groups }))
    }
}

impl Device {
    /// `None` if there is no such file.
    pub fn at(system: &System, path: &str) -> Result<Option<Self>> {
        if let Some(recorded) = system.record.borrow().devices.get(path) {
            return Ok(Some(recorded.clone()));
        }
        let Some(file) = system.resolve(path).map(|real| system.on_disk(&real)) else { return Ok(None) };
        let metadata = fs_err::metadata(&file)?;
        let group = account(system, "/etc/group", metadata.gid())?;
        let user =
            User::of(system)?.map(|user| account(system, "/etc/passwd", user.id)).transpose()?.flatten();
        let members = group.as_ref().and_then(|fields| fields.get(3));
        let open = || match std::fs::OpenOptions::new().read(true).write(true).open(&file) {
            Ok(_) => Opening::Opened,
            Err(error) => Opening::Refused(error.to_string()),
        };
        let device = Self {
            mode: metadata.mode() & 0o777,
            owner: metadata.uid(),
            group: metadata.gid(),
            group_name: group.as_ref().map(|fields| fields[0].clone()),
            user_is_listed: user
                .zip(members)
                .is_some_and(|(user, all)| all.split(',').any(|one| one == user[0])),
            opening: system.is_live().then(open),
        };
        system.record.borrow_mut().devices.insert(path.to_owned(), device.clone());
        Ok(Some(device))
    }

    pub fn is_open_to_group(&self) -> bool {
        self.mode >> 3 & READ_WRITE == READ_WRITE
    }

    /// What the mode alone says; `None` if it depends on a user who is not known.
    pub fn mode_admits(&self, user: Option<&User>) -> Option<bool> {
        let shift = match user {
            Some(User { id: 0, .. }) => return Some(true),
            Some(user) if user.id == self.owner => 6,
            Some(user) if user.groups.contains(&self.group) => 3,
            None if self.is_open_to_group() && self.mode & READ_WRITE != READ_WRITE => return None,
            _ => 0,
        };
        Some(self.mode >> shift & READ_WRITE == READ_WRITE)
    }
}

/// The fields of the line for an id, in a file such as `/etc/group`.
fn account(system: &System, file: &str, id: u32) -> Result<Option<Vec<String>>> {
    let text = system.private_text(file, ACCOUNTS_LIMIT)?.unwrap_or_default();
    let mut lines = text.lines().map(|line| line.split(':').map(str::to_owned).collect::<Vec<_>>());
    Ok(lines.find(|fields| fields.get(2).and_then(|field| field.parse().ok()) == Some(id)))
}

mod octal {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(mode: &u32, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{mode:04o}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        u32::from_str_radix(&String::deserialize(deserializer)?, 8)
            .map_err(|_| D::Error::custom("a mode is not octal, as \"0660\" is"))
    }
}
