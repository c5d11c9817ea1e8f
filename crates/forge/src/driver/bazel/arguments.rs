//! Bazel's command lines. They follow from the plan alone, so a dry run shows the very words that a build uses.

use std::path::Path;

use loongsmith_base::Result;
use loongsmith_report::Problem;
use loongsmith_toolchain::Sandbox;

use super::{GENERATED, kept};
use crate::{
    Plan,
    driver::expand,
    environment::inside,
    port::{Name, Step},
};

const FOUR_FORMS: [&str; 4] = ["copt", "cxxopt", "host_copt", "host_cxxopt"];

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
    pub stubs: Vec<Name>,
    pub own_platform: bool,
    pub remotes: Vec<String>,
}

impl Invocation {
    /// `sandbox` has the step's variables.
    pub fn new(plan: &Plan, step: &Step, sandbox: &Sandbox, jobs: usize, offline: bool) -> Result<Self> {
        let settings = step.bazel_settings();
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
        let in_tree = |path: &str| inside(&plan.name, &format!("src/{path}"));
        let generated = in_tree(Path::new(&*step.dir).join(GENERATED).to_str().unwrap_or_default());

        let mut startup = vec![
            one(&settings.program)?.unwrap_or_else(|| "bazel".to_owned()),
            format!("--output_base={}/{}", kept(plan), plan.profile.name),
            // The output base links into the installation, which Bazel would otherwise unpack in the step's /tmp.
            format!("--output_user_root={}/user", kept(plan)),
            // Two minutes, the default, is not enough for the JVM on a slow or busy machine.
            "--local_startup_timeout_secs=1200".to_owned(),
        ];
        startup.extend(one(&settings.java_home)?.map(|home| format!("--server_javabase={home}")));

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
        for flag in &plan.flags {
            options.extend(FOUR_FORMS.map(|form| format!("--{form}={flag}")));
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
            plan.overrides(step).map(|(name, source)| (name.to_owned(), in_tree(&plan.sources[source].into)));
        let stubs =
            settings.python_stubs.iter().map(|text| words(text)).collect::<Result<Vec<_>>>()?.concat();
        let stubs = stubs.into_iter().map(Name::try_from).collect::<std::result::Result<Vec<_>, _>>();
        let stubs = stubs.map_err(|why| Problem::new(why).during("`python-stubs`"))?;
        let stubbed = stubs.iter().map(|name| (name.to_string(), format!("{generated}/stubs/{name}")));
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
            format!("--repository_cache={}/{}", kept(plan), super::downloads::FOLDER),
            // A file is known by its sum, so that a release's copy of it counts.
            "--repo_env=BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID=0".to_owned(),
            // Debian's Bazel would keep the sandbox of every action.
            "--nosandbox_debug".to_owned(),
            "--verbose_failures".to_owned(),
        ]);

        let closed = "--repository_disable_download";
        // The query needs no remote, and is part of a script, where a password could not be kept out of the log.
        let remote = cache.map(|url| format!("--remote_cache={url}")).into_iter();
        let remote: Vec<_> = remote.chain(executor.map(|url| format!("--remote_executor={url}"))).collect();
        let command = |verb: &[&str], remote: &[String], last: &[&str]| {
            let (verb, last) = (verb.iter().map(ToString::to_string), last.iter().map(ToString::to_string));
            startup
                .iter()
                .cloned()
                .chain(verb)
                .chain(options.iter().chain(remote).cloned())
                .chain(last)
                .collect::<Vec<_>>()
        };
        let build: Vec<_> = ["build"].into_iter().chain(step.targets.iter().map(String::as_str)).collect();
        let query = step.targets.iter().map(|target| format!("\"{target}\"")).collect::<Vec<_>>().join(" + ");
        Ok(Self {
            analysis: command(
                &build,
                &remote,
                &[closed, "--nobuild"][usize::from(settings.downloads && !offline)..],
            ),
            build: command(&build, &remote, &[closed]),
            outputs: command(
                &["cquery", &format!("config({query}, target)")],
                &[],
                &[closed, "--output=files"],
            ),
            stubs,
            own_platform,
            remotes,
            startup,
        })
    }
}

fn refuse_reserved(options: &[String]) -> Result<()> {
    for option in options {
        let name = option.split('=').next().unwrap_or_default();
        if let Some((_, cure)) = RESERVED.iter().find(|(reserved, _)| *reserved == name) {
            return Err(Problem::new(format!("a `bazel` step may not pass `{name}`")).help(*cure));
        }
    }
    Ok(())
}

impl Plan {
    /// The name of each repository that the step overrides, and its place among the sources.
    fn overrides<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = (&'a str, usize)> {
        let folder = step.bazel.as_ref().and_then(|settings| settings.overrides.as_deref());
        self.sources.iter().enumerate().filter_map(move |(at, source)| {
            let (parent, name) = source.into.rsplit_once('/')?;
            (Some(parent) == folder).then_some((name, at))
        })
    }

    /// What Bazel would find wrong with the local overrides, but only after the dependencies were built.
    pub(crate) fn unusable_overrides(&self) -> Result<Vec<String>> {
        const MARKS: [&str; 4] = ["WORKSPACE", "WORKSPACE.bazel", "REPO.bazel", "MODULE.bazel"];
        let mut faults = Vec::new();
        for (name, at) in self.steps.iter().flat_map(|step| self.overrides(step)) {
            let is_patched = || self.patches.iter().any(|patch| patch.dir == self.sources[at].into);
            let Some(files) = self.folders.get(&at).filter(|_| !is_patched()) else { continue };
            if !MARKS.iter().any(|mark| files.0.contains_key(Path::new(mark))) {
                faults.push(format!(
                    "the override `{name}` is not a Bazel repository: add an empty `WORKSPACE` to it"
                ));
            }
            if name == "platforms" {
                let cpus = files.file(Path::new("cpu/BUILD"))?.or(files.file(Path::new("cpu/BUILD.bazel"))?);
                if !cpus.is_some_and(|(text, _)| String::from_utf8_lossy(&text).contains("\"loongarch64\"")) {
                    faults.push("the override `platforms` has no `cpu:loongarch64`: use a copy that has, such as Debian's".to_owned());
                }
            }
        }
        Ok(faults)
    }
}
