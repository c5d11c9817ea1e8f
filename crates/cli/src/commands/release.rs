//! `loongsmith release`.

use std::path::{Path, PathBuf};

use loongsmith_build::{check::test_for_release, gate::Requires};
use loongsmith_release::{Destination, Extras, Manifest, PackageFormat, PackageRecord, Packaging};
use loongsmith_report::{ExitStatus, UnknownName, counted, listed};
use serde::Serialize;

use crate::{
    commands::{
        build::build,
        profiles::{self, Goal, Printer},
        test::Tested,
    },
    options,
    output::Status,
    session::{MachineArgs, Session},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: profiles::Args,
    /// A new or empty directory; with several profiles, each gets a directory in it
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    machine: MachineArgs,
    /// Run no check now; the manifest lists those that never ran
    #[arg(long, conflicts_with_all = ["on", "simulate"])]
    skip_checks: bool,
    /// Include the toolchain's packages and the sources, so that a rebuild needs nothing else
    #[arg(long)]
    carry: bool,
    /// Also write the artifacts as a package: deb, rpm, oci or tar; may repeat
    #[arg(long, value_name = "FORMAT", value_delimiter = ',', value_parser = package_format)]
    package: Vec<PackageFormat>,
    /// Where the packages install [default: /opt/NAME]
    #[arg(long, value_name = "DIR", requires = "package")]
    prefix: Option<String>,
    /// Whom the packages name, as "NAME <ADDRESS>"
    #[arg(long, value_name = "TEXT", requires = "package")]
    maintainer: Option<String>,
}

fn package_format(name: &str) -> Result<PackageFormat, String> {
    let found = PackageFormat::ALL.into_iter().find(|format| format.name().eq_ignore_ascii_case(name.trim()));
    options::explained(
        found.ok_or_else(|| {
            UnknownName::new("package format", name, PackageFormat::ALL.map(PackageFormat::name))
        }),
    )
}

impl Args {
    fn extras(&self) -> Extras {
        let packaging = Packaging {
            formats: self.package.iter().copied().collect(),
            distribution: self.common.building.selection.system.and_then(|(_, distribution)| distribution),
            prefix: self.prefix.clone(),
            maintainer: self.maintainer.clone(),
        };
        Extras { carry: self.carry, packaging: (!self.package.is_empty()).then_some(packaging) }
    }
}

#[derive(Default, Serialize)]
pub struct Released {
    #[serde(flatten)]
    pub tested: Tested,
    #[serde(flatten)]
    written: Option<Written>,
}

#[derive(Serialize)]
struct Written {
    release: String,
    requires: Requires,
    missing_licences: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    packages: Vec<PackageRecord>,
}

impl Released {
    /// Keeps what the manifest says, and prints it.
    pub fn add(&mut self, printer: &Printer, manifest: Manifest, out: &Path) -> Status {
        printer.text(&describe(&manifest, out))?;
        self.written = Some(Written {
            release: out.display().to_string(),
            requires: manifest.requires,
            missing_licences: manifest.licences.missing,
            packages: manifest.packages,
        });
        Ok(ExitStatus::Success)
    }
}

pub fn run(args: &Args) -> Status {
    args.machine.simulation()?;
    let sessions = args.common.sessions()?;
    let destination = Destination { out: &args.out, has_several_profiles: sessions.len() > 1 };
    for session in &sessions {
        session.test_config(&args.machine, &[]).validate_for_release()?;
        destination.validate(&session.workspace, &session.units)?;
        if let Some(packaging) = args.extras().packaging {
            packaging.validate(&session.config, session.workspace.platform.system)?;
        }
    }
    args.common.for_each(&sessions, Goal::Test(&args.machine, &[]), |session, printer, released| {
        release(args, session, &destination.dir(session.workspace.platform), printer, released)
    })
}

fn release(args: &Args, session: &Session, out: &Path, printer: &Printer, released: &mut Released) -> Status {
    let (context, packages) = build(session, printer, &mut released.tested.built)?;
    if !args.skip_checks {
        let config = session.test_config(&args.machine, &[]);
        test_for_release(&context, &packages, &config, &mut |unit, result| {
            released.tested.add(printer, unit, result)
        })?;
    }
    released.add(printer, loongsmith_release::write(&context, &packages, out, &args.extras())?, out)
}

fn describe(manifest: &Manifest, out: &Path) -> String {
    let (count, requires) = (counted(manifest.artifacts().count() as u64, "artifact"), &manifest.requires);
    let mut needs = vec![format!("the {} world", requires.world)];
    if !requires.features.is_empty() {
        needs.push(format!("a CPU with {}", requires.features));
    }
    needs.extend(requires.glibc.map(|version| format!("glibc {version}")));
    if !requires.libraries.is_empty() {
        needs.push(listed(&requires.libraries, 10));
    }
    let mut text = format!(
        "released {count} for {} in {}\n  needs {}\n",
        manifest.platform.profile.name,
        out.display(),
        needs.join("; ")
    );
    if manifest.shipped().any(|port| !port.audit.files.is_empty()) {
        text += &format!("  {}\n", manifest.starts_on());
    }
    for PackageRecord { path, prefix, depends, .. } in &manifest.packages {
        let needs =
            if depends.is_empty() { String::new() } else { format!(", and needs {}", depends.join(", ")) };
        text += &format!("  {path} installs in {prefix}{needs}\n");
    }
    let is_shipped = |own| manifest.ships(own);
    // The port that ships another's outputs answers for them.
    for port in
        manifest.ports.iter().filter(|port| !port.build_only || !port.artifacts.iter().all(is_shipped))
    {
        if port.checks.is_empty() {
            text += &format!("  not checked: {} ran no check\n", port.name);
        } else if !port.not_checked.is_empty() {
            text += &format!("  not checked: {} of {}\n", port.not_checked.join(", "), port.name);
        }
        for (names, place) in [
            (
                port.only_on_other_cpus(manifest.platform.profile),
                "with other CPU features than the profile's",
            ),
            (port.only_simulated(manifest.platform.profile), "on a GPU model"),
            (port.only_untraced(manifest.platform.profile), "where a hidden crash could not be seen"),
            (port.only_with_small_pages(), "with 4 KiB pages"),
            (port.only_in_one_world(manifest.platform.system), "on the kernel of one world"),
        ] {
            if !names.is_empty() {
                text += &format!("  passed only {place}: {} of {}\n", names.join(", "), port.name);
            }
        }
        for check in &port.removed_checks {
            let (name, machine) = (&check.name, &check.setting.machine);
            text += &format!("  failed on {machine}, and was then removed: {name} of {}\n", port.name);
        }
    }
    text.extend(
        manifest.licences.missing.iter().map(|what| format!("  no licence text was found for {what}\n")),
    );
    text
}
