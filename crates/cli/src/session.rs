//! The options of the commands that build, and the checked values that they become.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use loongsmith_base::{Cache, Result};
use loongsmith_build::{
    BuildConfig, Context, Graph, Launcher, Request, Workspace, build_emulator, check::TestConfig,
    check_apart, chosen_workspace, default_system, open_sysroot, plan,
};
use loongsmith_gpu_model::{Fault, Gpu, Simulation};
use loongsmith_machine::{MachineKind, Simulator, Target, own_qemu};
use loongsmith_report::Problem;
use loongsmith_target::{Distribution, Feature, Model, Platform, Profile, System, World};
use loongsmith_toolchain::ToolchainSpec;

use crate::{options, terminal::Terminal};

/// Which profiles, and where their work is.
#[derive(clap::Args)]
pub struct Selection {
    /// The CPU profile; may repeat, or be `all` for la464-lsx, la464-lasx and la664-lasx [default: la464-lsx]
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = profiles)]
    pub profile: Vec<&'static [Profile]>,
    /// A chip such as 3A6000: build with its recommended profile, and run with its real features
    #[arg(long, value_name = "MODEL", value_parser = options::model)]
    pub cpu: Option<&'static Model>,
    /// The target's software: glibc-2.36, debian, musl, static, old-world, or a distribution [default: glibc-2.36]
    #[arg(long, value_name = "NAME", value_parser = options::system_or_distribution)]
    pub system: Option<(System, Option<&'static Distribution>)>,
    /// The kernel's and libraries' ABI: new or old; `old` alone means `--system old-world`
    #[arg(long, value_parser = options::world)]
    pub world: Option<World>,
    /// The directory for trees, installs and logs [default: in the cache]
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
}

/// With what to build.
#[derive(clap::Args)]
pub struct Tools {
    /// How many compilers to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Use only what is in the cache
    #[arg(long)]
    offline: bool,
    /// Install missing host programs without asking
    #[arg(long, short)]
    yes: bool,
    /// Your own GCC: its prefix, or the path of its C compiler
    #[arg(long, value_name = "PREFIX")]
    toolchain: Option<PathBuf>,
    /// The target's headers and libraries, for your own GCC or for `--system old-world`
    #[arg(long, value_name = "DIR")]
    pub sysroot: Option<PathBuf>,
    /// Run compilers through ccache or distcc; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = |name: &str| options::explained(name.parse::<Launcher>()))]
    launcher: Vec<Launcher>,
}

#[derive(clap::Args)]
pub struct Building {
    #[command(flatten)]
    pub selection: Selection,
    /// Set a port's option; PORT.KEY=VALUE sets it for one port
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    tools: Tools,
}

/// Where to run.
#[derive(Default, clap::Args)]
pub struct MachineArgs {
    /// emulator, vm, native or ssh:HOST [default: native on LoongArch, else emulator]
    #[arg(long, value_name = "MACHINE", value_parser = |name: &str| options::explained(name.parse::<MachineKind>()))]
    pub on: Option<MachineKind>,
    /// The emulator's page size: 4k, 16k or 64k [default: 16k]
    #[arg(long, value_name = "SIZE", value_parser = options::page_size)]
    page_size: Option<u64>,
    /// Give programs a software model of this GPU: gfx803
    #[arg(long, value_name = "GPU", value_parser = |name: &str| options::explained(name.parse::<Gpu>()))]
    simulate: Option<Gpu>,
    /// Break the model in this way; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "simulate", ignore_case = true, hide = true, value_parser = faults())]
    fault: Vec<Fault>,
}

fn faults() -> impl TypedValueParser<Value = Fault> {
    let values = Fault::ALL.iter().map(|fault| PossibleValue::new(fault.name()).help(fault.effect()));
    PossibleValuesParser::new(values).try_map(|name| name.parse::<Fault>())
}

impl MachineArgs {
    /// The default machine.
    pub fn with_page_size(page_size: Option<u64>) -> Self {
        Self { page_size, ..Self::default() }
    }

    pub fn is_given(&self) -> bool {
        self.on.is_some() || self.page_size.is_some() || self.simulate.is_some()
    }

    fn asked_simulation(&self) -> Option<Simulation> {
        self.simulate.map(|gpu| Simulation { gpu, faults: self.fault.iter().copied().collect() })
    }

    /// Fails, before anything is built, if the machine cannot have the model.
    pub fn simulation(&self) -> Result<Option<Simulation>> {
        let (simulation, on) = (self.asked_simulation(), self.on.clone().unwrap_or_default());
        simulation.map(|simulation| simulation.validate(&on).map(|()| simulation)).transpose()
    }
}

fn profiles(name: &str) -> std::result::Result<&'static [Profile], String> {
    match name.trim() {
        all if all.eq_ignore_ascii_case("all") => Ok(Profile::main_three()),
        one => options::profile(one).map(std::slice::from_ref),
    }
}

fn setting(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

impl Selection {
    /// `None` leaves the choice to the command.
    pub fn named_system(&self) -> Result<Option<System>> {
        options::named_system(self.system.map(|(system, _)| system), self.world)
    }

    pub fn runs_lsx(&self) -> bool {
        let features =
            self.cpu.map_or(self.platforms(System::default())[0].profile.features, |model| model.features);
        features.has(Feature::Lsx)
    }

    pub fn platforms(&self, system: System) -> Vec<Platform> {
        let mut profiles = Vec::new();
        for profile in self.profile.iter().copied().flatten() {
            if !profiles.contains(&profile) {
                profiles.push(profile);
            }
        }
        if profiles.is_empty() {
            profiles.push(self.cpu.map_or(Profile::DEFAULT, |model| model.profile));
        }
        profiles.into_iter().map(|profile| Platform { profile, system }).collect()
    }
}

impl Tools {
    /// The cache is found, and not yet touched.
    pub fn config(&self, system: System) -> Result<BuildConfig> {
        self.config_with(self.choice()?, system)
    }

    fn choice(&self) -> Result<ToolchainSpec> {
        ToolchainSpec::new(self.toolchain.as_deref(), self.sysroot.as_deref())
    }

    fn config_with(&self, toolchain: ToolchainSpec, system: System) -> Result<BuildConfig> {
        let sysroot = self.sysroot.as_ref().filter(|_| toolchain == ToolchainSpec::Managed);
        if sysroot.is_some() && system != System::OldWorld && self.toolchain.is_none() {
            return Err(Problem::new(format!("`--sysroot` does not apply to the managed toolchain's system {system}"))
                .help("add `--system old-world` if it is of that world, or name your own compiler with `--toolchain PREFIX`"));
        }
        let sysroot = sysroot.map(fs_err::canonicalize).transpose();
        Ok(BuildConfig {
            cache: Cache::locate(self.offline, Terminal::new(self.yes))?,
            toolchain,
            sysroot: sysroot.map_err(|error| Problem::from(error).during("`--sysroot`"))?,
            recorded_layers: None,
            jobs: self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from),
            launchers: self.launcher.clone(),
            emulator: build_emulator,
            open_sysroot,
        })
    }
}

/// One profile's share of a command.
pub struct Session {
    pub config: BuildConfig,
    pub workspace: Workspace,
    pub units: Graph,
    cpu: Option<&'static Model>,
    world: Option<World>,
}

impl Building {
    /// Checks all that can be checked, for every profile, before any work starts.
    pub fn sessions(&self, ports: &[PathBuf]) -> Result<Vec<Session>> {
        self.sessions_with(ports, self.tools.choice()?, None)
    }

    pub fn request(&self, ports: &[PathBuf], platform: Platform) -> Request {
        Request { ports: ports.to_vec(), settings: self.set.clone(), platform }
    }

    /// `implied` is the system that the command's other arguments speak for.
    fn system(
        &self,
        ports: &[PathBuf],
        toolchain: &ToolchainSpec,
        implied: Option<System>,
    ) -> Result<System> {
        match self.selection.named_system()? {
            Some(system) => Ok(system),
            // Nothing is known of the user's own libraries.
            None if *toolchain != ToolchainSpec::Managed => Ok(System::Debian),
            None => match implied {
                Some(system) => Ok(system),
                None => default_system(&self.request(ports, self.selection.platforms(System::default())[0])),
            },
        }
    }

    fn sessions_with(
        &self,
        ports: &[PathBuf],
        toolchain: ToolchainSpec,
        implied: Option<System>,
    ) -> Result<Vec<Session>> {
        let system = self.system(ports, &toolchain, implied)?;
        let config = self.tools.config_with(toolchain, system)?;
        let session = |workspace: Workspace| {
            let units = plan(&self.request(ports, workspace.platform))?;
            if config.sysroot_request(system, &*units).is_some() {
                units.refuse_debian_libraries()?;
            }
            check_apart(&workspace, &units, None)?;
            let Selection { cpu, world, .. } = self.selection;
            Ok(Session { units, config: config.clone(), workspace, cpu, world })
        };
        let chosen = chosen_workspace(self.selection.workspace.as_deref(), ports);
        let workspaces =
            Workspace::locate_all(&config.cache, chosen.as_deref(), &self.selection.platforms(system))?;
        workspaces.into_iter().map(session).collect()
    }

    pub fn one_session(&self, ports: &[PathBuf], implied: Option<System>) -> Result<Session> {
        only_one(self.sessions_with(ports, self.tools.choice()?, implied)?)
    }

    /// For `doctor`, to which a missing compiler is a finding.
    pub fn session_to_examine(&self, ports: &[PathBuf]) -> Result<(Session, Option<Problem>)> {
        let choice = self.tools.choice();
        Ok((only_one(self.sessions_with(ports, choice.clone().unwrap_or_default(), None)?)?, choice.err()))
    }
}

fn only_one(sessions: Vec<Session>) -> Result<Session> {
    let only: std::result::Result<[Session; 1], _> = sessions.try_into();
    only.map(|[session]| session).map_err(|_| {
        Problem::new("this command takes one profile").help("give `--profile` once, with one name")
    })
}

impl Session {
    /// Takes the workspace.
    pub fn open(&self) -> Result<Context> {
        Context::open(&self.config, self.workspace.clone())
    }

    /// A command without ports touches no workspace, and waits for none.
    pub fn open_if_it_has_ports(&self) -> Result<Context> {
        if self.units.is_empty() {
            Context::unlocked(&self.config, self.workspace.clone())
        } else {
            self.open()
        }
    }

    pub fn test_config(&self, machine: &MachineArgs, only: &[String]) -> TestConfig {
        let (platform, on) = (self.workspace.platform, machine.on.clone().unwrap_or_default());
        let world = self.world.unwrap_or(platform.world());
        // Only our emulator has both kernel interfaces.
        let has_both = self.world.is_none() && on == MachineKind::Emulator && own_qemu().is_none();
        TestConfig {
            on,
            target: Target { page_size: machine.page_size, world, ..Target::new(platform, self.cpu) },
            other_world: platform.system.worlds().get(1).copied().filter(|_| has_both),
            only: only.to_vec(),
            simulator: machine
                .asked_simulation()
                .map(|simulation| Arc::new(simulation) as Arc<dyn Simulator>),
        }
    }
}
