//! Bazel's command lines. They follow from the unit alone, so a dry run shows the very arguments that a build uses.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::Result;
use loongsmith_recipe::{Name, Step};
use loongsmith_report::Problem;
use loongsmith_toolchain::Sandbox;

use crate::{
    context::BuildConfig,
    driver::{
        bazel::{program::Conda, settings::Bazel},
        variables::expand,
    },
    paths::inside,
    unit::Unit,
};

/// What the driver writes at the top of the Bazel workspace.
pub const GENERATED: &str = "loongsmith-bazel";
/// The directory that outlives a failed build, with the output base and the repository cache.
pub const STATE_DIR: &str = "bazel";
/// In that directory, where `//...` does not reach them.
pub const STUBS: &str = "stubs";
pub const REPOSITORY_CACHE: &str = "downloads";

const COMPILE_OPTIONS: [&str; 4] = ["copt", "cxxopt", "host_copt", "host_cxxopt"];

/// Options that the driver sets, each with the way for a port to do so.
const RESERVED: [(&str, &str); 8] = [
    // With another host platform, the `--host_*` flags would reach the build machine's compiler. Analysis does not notice.
    ("--host_platform", "name one LoongArch platform for target and host with `platform`"),
    ("--platforms", "name one LoongArch platform for target and host with `platform`"),
    ("--extra_execution_platforms", "name one LoongArch platform for target and host with `platform`"),
    ("--crosstool_top", "remove it: the compilers that hold the profile are chosen for you"),
    ("--jobs", "use loongsmith's own `--jobs`"),
    ("--nobuild", "remove it: the analysis pass comes first in any case"),
    ("--remote_cache", "use `remote-cache`, which also opens the network"),
    ("--remote_executor", "use `remote-executor`, which also opens the network"),
];

pub struct Invocation {
    pub startup: Vec<String>,
    pub analysis: Vec<String>,
    pub build: Vec<String>,
    /// Lists the files that the build made.
    pub outputs: Vec<String>,
    pub version: Option<String>,
    /// The files of a Bazel that is unpacked already.
    pub install_base: Option<String>,
    /// Each repository of C or C++, with its link options.
    pub stubs: BTreeMap<Name, Vec<String>>,
    /// Each repository of a wheel, with the port that makes the wheel, if one does.
    pub wheels: BTreeMap<Name, Option<Name>>,
    pub own_platform: bool,
    pub remotes: Vec<String>,
}

impl Invocation {
    /// `sandbox` has the step's variables.
    pub fn new(
        bazel: &Bazel,
        config: &BuildConfig,
        unit: &Unit,
        step: &Step,
        sandbox: &Sandbox,
    ) -> Result<Self> {
        let (settings, jobs, state) = (&bazel.settings, config.jobs, inside(&unit.name, STATE_DIR));
        // A setting that an empty option leaves empty is not set.
        let one = |text: &Option<String>| -> Result<Option<String>> {
            Ok(text
                .as_deref()
                .map(|text| expand(text, sandbox))
                .transpose()?
                .filter(|text| !text.trim().is_empty()))
        };
        let words =
            |text: &str| Ok(Vec::from_iter(expand(text, sandbox)?.split_whitespace().map(str::to_owned)));
        let in_tree = |path: &str| inside(&unit.name, &format!("src/{path}"));
        let generated = in_tree(Path::new(&*step.dir).join(GENERATED).to_str().unwrap_or_default());

        let conda = Conda::of(settings, unit);
        // Its `bazel` is a script that splits arguments at blanks.
        let in_conda = |path| conda.as_ref().map(|conda| format!("{}/{path}", conda.dir));
        let mut startup = vec![
            in_conda("bin/bazel-real").or(one(&settings.program)?).unwrap_or_else(|| "bazel".to_owned()),
            format!("--output_base={state}/{}", unit.platform.profile.name),
            // The output base links into the installation, which Bazel would otherwise unpack in the step's /tmp.
            format!("--output_user_root={state}/user"),
            // Two minutes, the default, is not enough for the JVM on a slow or busy machine.
            "--local_startup_timeout_secs=1200".to_owned(),
        ];
        let java_home = one(&settings.java_home)?.or(in_conda("lib/jvm"));
        startup.extend(java_home.map(|home| format!("--server_javabase={home}")));
        let install_base = conda.as_ref().and_then(Conda::install_base);
        startup.extend(install_base.iter().map(|dir| format!("--install_base={dir}")));

        let mut options = step.args.iter().map(|word| expand(word, sandbox)).collect::<Result<Vec<_>>>()?;
        options.extend(words(&settings.extra_args)?);
        refuse_reserved(&options)?;

        // These come last, so that they outrank a `--config`.
        let platform = one(&settings.platform)?;
        let own_platform = platform.is_none();
        let platform = platform.unwrap_or_else(|| format!("//{GENERATED}:platform"));
        options.extend([
            format!("--platforms={platform}"),
            format!("--host_platform={platform}"),
            // Older `select`s go by these, which would otherwise describe the build machine.
            "--cpu=loongarch64".to_owned(),
            "--host_cpu=loongarch64".to_owned(),
            "--incompatible_enable_cc_toolchain_resolution".to_owned(),
            format!("--extra_toolchains=//{GENERATED}:toolchain"),
            format!("--repo_env=CC={generated}/bin/gcc"),
        ]);
        for flag in &unit.flags {
            options.extend(COMPILE_OPTIONS.map(|form| format!("--{form}={flag}")));
        }
        for dir in &settings.includes {
            let dir = expand(dir, sandbox)?;
            options.extend(["copt", "host_copt"].map(|form| format!("--{form}=-isystem{dir}")));
        }
        if let Some(prefix) = one(&settings.static_runtime)? {
            let links = [
                format!("-L{prefix}/lib"),
                format!("{prefix}/lib/libstdc++.a"),
                "-static-libstdc++".to_owned(),
                "-Wl,--exclude-libs,libstdc++.a".to_owned(),
            ];
            options.extend(
                links.iter().flat_map(|link| [format!("--linkopt={link}"), format!("--host_linkopt={link}")]),
            );
        }

        let overrides =
            settings.overrides(unit).map(|(name, source)| (name.to_owned(), in_tree(&source.into)));
        let mut wheels = BTreeMap::new();
        for name in settings.python_stubs.iter().map(|text| words(text)).collect::<Result<Vec<_>>>()?.concat()
        {
            wheels.insert(
                Name::try_from(name).map_err(|why| Problem::new(why).during("`python-stubs`"))?,
                None,
            );
        }
        wheels.extend(settings.wheels.iter().map(|(name, port)| (name.clone(), Some(port.clone()))));
        let stubs = settings.stubs.iter().map(|(name, text)| Ok((name.clone(), words(text)?)));
        let stubs = stubs.collect::<Result<BTreeMap<_, _>>>()?;
        let stubbed = wheels
            .keys()
            .chain(stubs.keys())
            .map(|name| (name.to_string(), format!("{state}/{STUBS}/{name}")));
        options.extend(
            overrides.chain(stubbed).map(|(name, dir)| format!("--override_repository={name}={dir}")),
        );

        let (cache, executor) = (one(&settings.remote_cache)?, one(&settings.remote_executor)?);
        let remotes = cache.iter().chain(&executor).cloned().collect();
        // An executor takes more jobs than this machine has cores for.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let local_jobs = if executor.is_some() { jobs.min(cores) } else { jobs };
        options.extend([
            format!("--jobs={jobs}"),
            format!("--local_resources=cpu={local_jobs}"),
            format!("--repository_cache={state}/{REPOSITORY_CACHE}"),
            // A file is known by its checksum, so that a release's copy of it counts.
            "--repo_env=BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID=0".to_owned(),
            // Debian's Bazel would keep the sandbox of every action.
            "--nosandbox_debug".to_owned(),
            "--verbose_failures".to_owned(),
        ]);

        const NO_DOWNLOADS: &str = "--repository_disable_download";
        let argv = |verb: &[String], last: &[String]| [&startup, verb, &options, last].concat();
        let build = [&["build".to_owned()], &bazel.targets[..]].concat();
        let mut last = Vec::new();
        last.extend(cache.map(|url| format!("--remote_cache={url}")));
        last.extend(executor.map(|url| format!("--remote_executor={url}")));
        let mut analysis = argv(&build, &last);
        if config.cache.offline || !settings.downloads {
            analysis.push(NO_DOWNLOADS.to_owned());
        }
        analysis.push("--nobuild".to_owned());
        last.push(NO_DOWNLOADS.to_owned());
        // The query needs no remote, and is part of a script, where a password could not be kept out of the log.
        let targets: Vec<_> = bazel.targets.iter().map(|target| format!("\"{target}\"")).collect();
        let query = ["cquery".to_owned(), format!("config({}, target)", targets.join(" + "))];
        Ok(Self {
            analysis,
            build: argv(&build, &last),
            outputs: argv(&query, &[NO_DOWNLOADS, "--output=files"].map(str::to_owned)),
            version: one(&settings.version)?,
            install_base,
            stubs,
            wheels,
            own_platform,
            remotes,
            startup,
        })
    }
}

fn refuse_reserved(options: &[String]) -> Result<()> {
    for option in options {
        let name = option.split('=').next().unwrap_or_default();
        if let Some((_, help)) = RESERVED.iter().find(|(reserved, _)| *reserved == name) {
            return Err(Problem::new(format!("a `bazel` step may not pass `{name}`")).help(*help));
        }
    }
    Ok(())
}
