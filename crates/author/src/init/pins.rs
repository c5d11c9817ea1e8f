//! Pinning the wheels that requirements need on the target. pip runs nothing of theirs: it takes only wheels.

use std::collections::{BTreeMap, BTreeSet};

use loongsmith_base::{Cache, Result, Sha256, shell};
use loongsmith_build::{
    makes_wheel,
    python::{interpreter::DEFAULT, wheels},
    source::pypi,
};
use loongsmith_recipe::Port;
use loongsmith_report::Problem;
use loongsmith_wheel::{Need, PackageName, Requirement, Wheel, needs};

/// Each round downloads one wheel. Requirements that keep replacing each other's wheels end here.
const MAX_ROUNDS: usize = 500;

#[derive(Default)]
pub struct Pins {
    /// File names and checksums of pure wheels.
    pub wheels: Vec<(String, Sha256)>,
    /// Shipped ports that make the wheels with native code.
    pub ports: BTreeSet<String>,
}

/// Takes the newest wheel that meets all that is known of each project, and does not backtrack. What it cannot pin
/// goes into `notes`.
pub fn pin(cache: &Cache, requirements: &[Requirement], notes: &mut Vec<String>) -> Result<Pins> {
    let mut shipped = Port::shipped()?;
    shipped.retain(makes_wheel);
    let port_of = |project: &PackageName| shipped.iter().find(|port| *port.recipe.name == *project.as_ref());
    let mut chosen = BTreeMap::<PackageName, (Wheel, Sha256)>::new();
    let mut failed = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        let wheels: Vec<_> = chosen.values().map(|(wheel, _)| wheel.clone()).collect();
        let needs = needs(("the project", requirements), &wheels, DEFAULT.python);
        // A wheel that was replaced may have been the only one to need another.
        chosen.retain(|project, _| needs.contains_key(project));
        if chosen.len() < wheels.len() {
            continue;
        }
        let unmet = needs.iter().find(|(project, need)| {
            let is_met = chosen.get(project).is_some_and(|(wheel, _)| need.accepts(&wheel.version));
            !is_met && !failed.contains(*project) && port_of(project).is_none()
        });
        if let Some((project, need)) = unmet {
            cache.go_online("the project's requirements")?;
            match download(cache, need) {
                Ok(found) => {
                    chosen.insert(project.clone(), found);
                }
                Err(problem) => {
                    failed.insert(project.clone());
                    notes.push(format!("{need}, which could not be pinned; a project with native code needs a port in `depends`\n{problem}"));
                }
            }
            continue;
        }
        let mut pins = Pins::default();
        pins.wheels.extend(chosen.into_values().map(|(wheel, checksum)| (wheel.file, checksum)));
        for (project, need) in &needs {
            let Some(Port { recipe, .. }) = port_of(project) else { continue };
            if !recipe.version.parse().is_ok_and(|version| need.accepts(&version)) {
                notes.push(format!("{need}, but the port {} has version {}", recipe.name, recipe.version));
            }
            pins.ports.insert(recipe.name.to_string());
        }
        return Ok(pins);
    }
    notes.push(format!("nothing was pinned, since the requirements did not settle in {MAX_ROUNDS} rounds"));
    Ok(Pins::default())
}

fn download(cache: &Cache, need: &Need) -> Result<(Wheel, Sha256)> {
    if need.has_url() {
        return Err(Problem::new("a URL does not name a project of an index"));
    }
    let requirements: Vec<_> =
        need.requirements.iter().map(|(requirement, _)| requirement.to_string()).collect();
    let (step, scratch) = (cache.step(format!("pin {}", requirements.join(", "))), cache.scratch()?);
    let python = format!("--python-version={}", DEFAULT.python.full_version());
    let mut argv =
        vec!["download", "--quiet", "--no-deps", "--only-binary=:all:", &python, "--implementation=py"];
    argv.extend(["--abi=none", "--platform=any", "--dest", shell::text(scratch.path())?]);
    argv.extend(requirements.iter().map(String::as_str));
    pypi::pip(cache, &argv, "pip found no pure wheel")?;
    let entry = fs_err::read_dir(scratch.path())?.next().ok_or_else(|| Problem::new("pip saved no wheel"))?;
    let path = entry?.path();
    let (wheel, checksum) = (wheels::open(&path)?, Sha256::of_file(&path)?);
    cache.store().admit(&path, &checksum, &wheel.file)?;
    step.finish();
    Ok((wheel, checksum))
}
