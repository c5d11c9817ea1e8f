//! The options of the commands that build, and the checked values that they become.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use loongsmith_base::{Cache, Result};
use loongsmith_build::{
    BuildConfig, Context, Graph, Launcher, Request, Workspace, build_emulator, check::TestConfig,
    check_apart, chosen_workspace, plan,
};
use loongsmith_gpu_model::{Fault, Gpu, Simulation};
use loongsmith_machine::{MachineKind, Simulator, Target};
use loongsmith_report::Problem;
use loongsmith_target::{Model, Platform, Profile, System, World};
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
    /// The system ABI: new or old
    #[arg(long, default_value = "new", value_parser = options::world)]
    pub world: World,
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
    /// The target's headers and libraries, for your own GCC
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
#[derive(clap::Args)]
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
    pub fn platforms(&self) -> Vec<Platform> {
        let mut profiles = Vec::new();
        for profile in self.profile.iter().copied().flatten() {
            if !profiles.contains(&profile) {
                profiles.push(profile);
            }
        }
        if profiles.is_empty() {
            profiles.push(self.cpu.map_or(Profile::DEFAULT, |model| model.profile));
        }
        profiles.into_iter().map(|profile| Platform { profile, system: System::of(self.world) }).collect()
    }
}

impl Tools {
    /// The cache is found, and not yet touched.
    pub fn config(&self, world: World) -> Result<BuildConfig> {
        self.config_with(self.choice(world)?)
    }

    fn choice(&self, world: World) -> Result<ToolchainSpec> {
        ToolchainSpec::new(self.toolchain.as_deref(), self.sysroot.as_deref(), world)
    }

    fn config_with(&self, toolchain: ToolchainSpec) -> Result<BuildConfig> {
        Ok(BuildConfig {
            cache: Cache::locate(self.offline, Terminal::new(self.yes))?,
            toolchain,
            jobs: self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from),
            launchers: self.launcher.clone(),
            emulator: build_emulator,
        })
    }
}

/// One profile's share of a command.
pub struct Session {
    pub config: BuildConfig,
    pub workspace: Workspace,
    pub units: Graph,
    cpu: Option<&'static Model>,
}

impl Building {
    /// Checks all that can be checked, for every profile, before any work starts.
    pub fn sessions(&self, ports: &[PathBuf]) -> Result<Vec<Session>> {
        self.sessions_with(ports, &self.tools.config(self.selection.world)?)
    }

    fn sessions_with(&self, ports: &[PathBuf], config: &BuildConfig) -> Result<Vec<Session>> {
        let session = |workspace: Workspace| {
            let request =
                Request { ports: ports.to_vec(), settings: self.set.clone(), platform: workspace.platform };
            let units = plan(&request)?;
            check_apart(&workspace, &units, None)?;
            Ok(Session { units, config: config.clone(), workspace, cpu: self.selection.cpu })
        };
        let chosen = chosen_workspace(self.selection.workspace.as_deref(), ports);
        let workspaces =
            Workspace::locate_all(&config.cache, chosen.as_deref(), &self.selection.platforms())?;
        workspaces.into_iter().map(session).collect()
    }

    /// Unless it `compiles`, a command needs no compiler for the old world.
    pub fn one_session(&self, ports: &[PathBuf], compiles: bool) -> Result<Session> {
        let config = self.tools.config(if compiles { self.selection.world } else { World::New })?;
        self.only_session(ports, &config)
    }

    /// For `doctor`, to which a missing compiler is a finding.
    pub fn session_to_examine(&self, ports: &[PathBuf]) -> Result<(Session, Option<Problem>)> {
        let choice = self.tools.choice(self.selection.world);
        let config = self.tools.config_with(choice.clone().unwrap_or_default())?;
        Ok((self.only_session(ports, &config)?, choice.err()))
    }

    fn only_session(&self, ports: &[PathBuf], config: &BuildConfig) -> Result<Session> {
        let only: std::result::Result<[Session; 1], _> = self.sessions_with(ports, config)?.try_into();
        only.map(|[session]| session).map_err(|_| {
            Problem::new("this command takes one profile").help("give `--profile` once, with one name")
        })
    }
}

impl Session {
    /// Takes the workspace.
    pub fn open(&self) -> Result<Context> {
        Context::open(&self.config, self.workspace.clone())
    }

    pub fn test_config(&self, machine: &MachineArgs, only: &[String]) -> TestConfig {
        TestConfig {
            on: machine.on.clone().unwrap_or_default(),
            target: Target { page_size: machine.page_size, ..Target::new(self.workspace.platform, self.cpu) },
            only: only.to_vec(),
            simulator: machine
                .asked_simulation()
                .map(|simulation| Arc::new(simulation) as Arc<dyn Simulator>),
        }
    }
}
