//! What a build is for: a CPU profile and a system.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{profile::Profile, system::System, world::World};

/// In JSON it is the fields `profile`, `system` and `world`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Fields", try_from = "Fields")]
pub struct Platform {
    #[serde(skip)]
    pub profile: &'static Profile,
    pub system: System,
}

impl Platform {
    pub const fn world(self) -> World {
        self.system.world()
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.profile.name, self.system)
    }
}

#[derive(Serialize, Deserialize)]
struct Fields {
    profile: String,
    system: Option<System>,
    world: World,
}

impl From<Platform> for Fields {
    fn from(platform: Platform) -> Self {
        Self {
            profile: platform.profile.name.to_owned(),
            system: Some(platform.system),
            world: platform.world(),
        }
    }
}

impl TryFrom<Fields> for Platform {
    type Error = String;

    fn try_from(Fields { profile, system, world }: Fields) -> Result<Self, String> {
        let system = system.unwrap_or(System::of(world));
        if system.world() != world {
            return Err(format!("its `system` is not of the {world} world"));
        }
        Ok(Self { profile: Profile::named(&profile).map_err(|error| error.to_string())?, system })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_without_a_system_has_that_of_its_world() {
        let system = |system, world| {
            Platform::try_from(Fields { profile: "generic".to_owned(), system, world }).map(|it| it.system)
        };
        assert_eq!(system(None, World::New), Ok(System::Debian));
        assert_eq!(system(None, World::Old), Ok(System::OldWorld));
        assert!(system(Some(System::Debian), World::Old).is_err());
    }
}
