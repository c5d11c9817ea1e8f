//! Following requirements through a set of wheels.

use std::{collections::BTreeMap, fmt};

use pep508_rs::{ExtraName, MarkerTree, PackageName, Requirement, VersionOrUrl, pep440_rs::Version};

use crate::{metadata::Wheel, python::Python};

/// All that is asked of one project.
#[derive(Debug, Clone, Default)]
pub struct Need {
    /// Each requirement without its marker, and the file that states it.
    pub requirements: Vec<(Requirement, String)>,
    extras: Vec<ExtraName>,
}

impl Need {
    /// pip fetches a requirement's URL, whatever wheels it has, so no version meets such a one.
    pub fn accepts(&self, version: &Version) -> bool {
        self.requirements.iter().all(|(requirement, _)| match &requirement.version_or_url {
            None => true,
            Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers.contains(version),
            Some(VersionOrUrl::Url(_)) => false,
        })
    }

    pub fn has_url(&self) -> bool {
        self.requirements.iter().any(|(one, _)| matches!(one.version_or_url, Some(VersionOrUrl::Url(_))))
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each =
            self.requirements.iter().map(|(requirement, file)| format!("{file} needs `{requirement}`"));
        f.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}

/// A project of which no wheel meets every requirement.
#[derive(Debug, Clone)]
pub struct Unmet {
    pub project: PackageName,
    pub need: Need,
    pub present: Vec<Version>,
}

/// A reason for which the wheels cannot be installed together.
#[derive(Debug, Clone)]
pub enum Fault {
    Unmet(Unmet),
    Tags { file: String },
    RequiresPython { file: String, specifiers: String },
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmet(Unmet { need, .. }) if need.has_url() => {
                write!(f, "{need}, which pip would fetch from its URL")
            }
            Self::Unmet(Unmet { project, need, present }) if present.is_empty() => {
                write!(f, "{need}, but there is no wheel of {project}")
            }
            Self::Unmet(Unmet { project, need, present }) => {
                let versions: Vec<_> = present.iter().map(Version::to_string).collect();
                write!(f, "{need}, but the wheel of {project} has version {}", versions.join(" or "))
            }
            Self::Tags { file } => write!(f, "{file} is tagged for another Python or platform"),
            Self::RequiresPython { file, specifiers } => write!(f, "{file} needs Python `{specifiers}`"),
        }
    }
}

/// What `roots`, which `origin` states, and all of `wheels` need on the target, with the extras that they ask of
/// each other.
pub fn needs(
    (origin, roots): (&str, &[Requirement]),
    wheels: &[Wheel],
    python: Python,
) -> BTreeMap<PackageName, Need> {
    let mut needs = BTreeMap::<PackageName, Need>::new();
    let mut queue = vec![(origin, roots, None)];
    queue.extend(wheels.iter().map(|wheel| (&*wheel.file, &wheel.requires[..], None)));
    while let Some((file, requirements, extra)) = queue.pop() {
        for requirement in requirements.iter().filter(|one| python.applies(one, extra.as_slice())) {
            let need = needs.entry(requirement.name.clone()).or_default();
            let entry = (Requirement { marker: MarkerTree::TRUE, ..requirement.clone() }, file.to_owned());
            if !need.requirements.contains(&entry) {
                need.requirements.push(entry);
            }
            for extra in &requirement.extras {
                if !need.extras.contains(extra) {
                    need.extras.push(extra.clone());
                    let providers = wheels.iter().filter(|wheel| wheel.project == requirement.name);
                    queue.extend(
                        providers.map(|wheel| (&*wheel.file, &wheel.requires[..], Some(extra.clone()))),
                    );
                }
            }
        }
    }
    needs
}

/// Why `roots` and all of `wheels` cannot be installed from those wheels alone.
pub fn faults(roots: (&str, &[Requirement]), wheels: &[Wheel], python: Python) -> Vec<Fault> {
    let mut faults = Vec::new();
    for wheel in wheels {
        let file = wheel.file.clone();
        if !wheel.is_tagged_for(python) {
            faults.push(Fault::Tags { file });
        } else if !python.satisfies(&wheel.requires_python) {
            faults.push(Fault::RequiresPython { file, specifiers: wheel.requires_python.clone() });
        }
    }
    for (project, need) in needs(roots, wheels, python) {
        let own = wheels.iter().filter(|wheel| wheel.project == project);
        let present: Vec<_> = own.map(|wheel| wheel.version.clone()).collect();
        if !present.iter().any(|version| need.accepts(version)) {
            faults.push(Fault::Unmet(Unmet { project, need, present }));
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wheel(name: &str, version: &str, requires: &[&str]) -> Wheel {
        let lines: String = requires.iter().map(|one| format!("Requires-Dist: {one}\n")).collect();
        let metadata = format!("Name: {name}\nVersion: {version}\n{lines}");
        Wheel::parse(&format!("{name}-{version}-py3-none-any.whl"), &metadata).unwrap()
    }

    fn check(wheels: &[Wheel]) -> Vec<String> {
        let faults = faults(("", &[]), wheels, Python::from_version("3.13").unwrap());
        faults.iter().map(|fault| fault.to_string().replace("-py3-none-any.whl", "")).collect()
    }

    #[test]
    fn only_the_targets_requirements_count() {
        let requires =
            ["x; platform_machine=='x86_64'", "l; platform_machine=='loongarch64'", "t; extra=='t'"];
        assert_eq!(check(&[wheel("a", "1", &requires)]), ["a-1 needs `l`, but there is no wheel of l"]);
    }

    #[test]
    fn versions_and_names_are_compared_by_the_standards() {
        for (requirement, version, fits) in [
            ("B.c>=2", "1.0", false),
            ("B-C>=1.0.2", "1.0.post5", false),
            ("b_c==1.0.0", "1.0+local", true),
            ("b-c~=1.9", "1.10", true),
            ("b-c>=1", "2.0rc1", true),
            ("b-c @ https://example.invalid/b_c-1-py3-none-any.whl", "1", false),
        ] {
            let faults = check(&[wheel("a", "1", &[requirement]), wheel("b_c", version, &[])]);
            assert_eq!(faults.is_empty(), fits, "{requirement}: {faults:?}");
        }
    }

    #[test]
    fn extras_are_followed_through_cycles() {
        let b =
            wheel("b", "1", &["b[fast_io]; extra=='all'", "b[all]; extra=='fast-io'", "c; extra=='Fast.IO'"]);
        assert_eq!(check(&[wheel("a", "1", &["b"]), b.clone()]), [""; 0]);
        assert_eq!(check(&[wheel("a", "1", &["b[all]"]), b]), ["b-1 needs `c`, but there is no wheel of c"]);
    }

    #[test]
    fn one_wheel_must_meet_every_requirement() {
        let (old, new) = (wheel("c", "1", &[]), wheel("c", "2", &[]));
        assert_eq!(check(&[wheel("a", "1", &["c<2"]), wheel("b", "1", &["c>=2"]), old, new]).len(), 1);
    }

    #[test]
    fn a_wheel_for_a_later_python_is_a_fault() {
        let mut later = wheel("a", "1", &[]);
        later.requires_python = ">=3.14".to_owned();
        assert_eq!(check(&[later]), ["a-1 needs Python `>=3.14`"]);
    }
}
