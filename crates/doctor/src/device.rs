//! Device files, and whether the user may open them.

use serde::{Deserialize, Serialize};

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

/// The user who runs the programs.
pub struct User {
    pub id: u32,
    pub groups: Vec<u32>,
}

impl Device {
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
