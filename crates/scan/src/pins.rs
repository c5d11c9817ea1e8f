//! The versions of dependencies that are from before their port to LoongArch.

use std::sync::LazyLock;

use loongsmith_target::Libc;
use semver::{Op, Version, VersionReq};

use crate::source::Source;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ecosystem {
    Go,
    Java,
    Npm,
    Rust,
}

pub struct Pin {
    pub ecosystem: Ecosystem,
    pub name: &'static str,
    /// The first version with the fault.
    since: Version,
    /// The first without it, if there is one.
    floor: Option<Version>,
    /// The only C library with which it shows.
    libc: Option<Libc>,
    /// It builds, but lacks parts.
    pub is_incomplete: bool,
}

/// Lines of `ECOSYSTEM NAME [SINCE]..[FLOOR] [musl] [incomplete]`. Of one name, the first that applies counts.
const TABLE: &str = include_str!("pins.txt");

static PINS: LazyLock<Vec<Pin>> = LazyLock::new(|| rows().filter_map(Pin::parse).collect());

fn rows() -> impl Iterator<Item = &'static str> {
    TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

impl Pin {
    fn parse(line: &'static str) -> Option<Self> {
        let words = Vec::from_iter(line.split_whitespace());
        let [ecosystem, name, range, ref marks @ ..] = words[..] else { return None };
        let ecosystem = match ecosystem {
            "go" => Ecosystem::Go,
            "java" => Ecosystem::Java,
            "npm" => Ecosystem::Npm,
            "rust" => Ecosystem::Rust,
            _ => return None,
        };
        let (since, floor) = range.split_once("..")?;
        let since = if since.is_empty() { "0.0.0-0" } else { since }.parse().ok()?;
        let floor = if floor.is_empty() { None } else { Some(floor.parse().ok()?) };
        Some(Self {
            ecosystem,
            name,
            since,
            floor,
            libc: marks.contains(&"musl").then_some(Libc::Musl),
            is_incomplete: marks.contains(&"incomplete"),
        })
    }

    pub fn of(ecosystem: Ecosystem) -> impl Iterator<Item = &'static Self> {
        PINS.iter().filter(move |pin| pin.ecosystem == ecosystem)
    }

    pub fn all(ecosystem: Ecosystem, name: &str) -> impl Iterator<Item = &'static Self> {
        Self::of(ecosystem).filter(move |pin| pin.name == name)
    }

    /// The pin that a dependency of this file falls under.
    pub fn find(
        source: &Source,
        ecosystem: Ecosystem,
        name: &str,
        is_old: impl Fn(&Self) -> bool,
    ) -> Option<&'static Self> {
        Self::all(ecosystem, name)
            .find(|pin| is_old(pin) && (pin.is_for_every_libc() || source.target.is_musl(source.tree)))
    }

    pub fn is_for_every_libc(&self) -> bool {
        self.libc.is_none()
    }

    pub fn holds(&self, version: &Version) -> bool {
        *version >= self.since && self.floor.as_ref().is_none_or(|floor| version < floor)
    }

    /// Whether every version that the requirement allows has the fault.
    pub fn holds_for(&self, requirement: &VersionReq) -> bool {
        let least = |bound: &semver::Comparator| {
            Version::new(bound.major, bound.minor.unwrap_or(0), bound.patch.unwrap_or(0))
        };
        let is_below = |floor: &Version| {
            requirement.comparators.iter().any(|bound| match bound.op {
                Op::Greater | Op::GreaterEq => false,
                Op::Less => !bound.matches(floor),
                _ => !bound.matches(floor) && least(bound) < *floor,
            })
        };
        self.floor.as_ref().is_none_or(is_below)
            && requirement.comparators.iter().all(|bound| least(bound) >= self.since)
    }

    pub fn cure(&self) -> String {
        let libc = if self.is_for_every_libc() { "" } else { " with musl" };
        match &self.floor {
            Some(floor) => format!("`{}` knows LoongArch{libc} from {floor}", self.name),
            None => format!("no version of `{}` knows LoongArch", self.name),
        }
    }
}

/// `1.7`, `v1.7.0` and `1.7.0.Final` alike.
pub fn version(text: &str) -> Option<Version> {
    let text = text.trim().trim_start_matches('v');
    Version::parse(text).ok().or_else(|| {
        let mut numbers = text.split(['.', '-']).map_while(|part| part.parse().ok());
        Some(Version::new(numbers.next()?, numbers.next()?, numbers.next().unwrap_or(0)))
    })
}

/// The table, for the manual.
pub fn reference() -> String {
    let row = |pin: &Pin| {
        let since = if pin.since.pre.is_empty() {
            format!("From {} on, before", pin.since)
        } else {
            "Before".to_owned()
        };
        let versions = pin.floor.as_ref().map_or("All".to_owned(), |floor| format!("{since} {floor}"));
        let system = if pin.is_for_every_libc() { "All" } else { "`musl`, `static`" };
        format!(
            "| {:?} | `{}` | {versions} | {system} | {} |\n",
            pin.ecosystem,
            pin.name,
            if pin.is_incomplete { "warning" } else { "error" }
        )
    };
    PINS.iter().map(row).fold(
        "| Ecosystem | Name | Too old | Systems | Severity |\n|---|---|---|---|---|\n".into(),
        |all, row| all + &row,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read() {
        assert_eq!(rows().find(|row| Pin::parse(row).is_none()), None);
    }

    #[test]
    fn a_requirement_is_old_if_it_allows_nothing_from_the_floor_on() {
        let pin = Pin::parse("rust libc ..0.2.125").unwrap();
        let is_old = |text: &str| pin.holds_for(&text.parse().unwrap());
        for text in ["0.1", "=0.2.124", "~0.1.5", "0.1.*", ">=0.2.1, <0.2.125", "<=0.2.100"] {
            assert!(is_old(text), "{text}");
        }
        for text in ["0.2", "0", "*", "=0.2", "0.2.126", "1", ">0.2", ">=0.1", "<0.3"] {
            assert!(!is_old(text), "{text}");
        }
    }
}
