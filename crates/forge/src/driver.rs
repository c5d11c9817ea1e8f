//! What each driver runs for a step.

use loongsmith_isa::{Feature, Profile};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Result, Sandbox, TRIPLE};

use crate::{
    environment::TOOLS,
    port::{Driver, Step},
};

const RUST_TARGET: &str = "loongarch64-unknown-linux-gnu";
/// Where a `cargo` step finds its crates.
pub const CRATES: &str = "/tmp/crates";

impl Driver {
    /// The Debian packages that it adds to the toolchain.
    pub(crate) fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Make | Self::Script => &[],
            Self::Cargo => &["cargo", "rustc", "libstd-rust-dev:loong64"],
        }
    }
}

impl Step {
    /// How progress and logs name it.
    pub(crate) fn title(&self) -> String {
        let driver = format!("{:?}", self.driver).to_lowercase();
        match &self.name {
            Some(name) => name.to_string(),
            None if self.dir.is_empty() => driver,
            None => format!("{driver} in {}", self.dir),
        }
    }

    /// Adds the step's variables to the sandbox, and returns its command.
    pub(crate) fn command(
        &self,
        sandbox: &mut Sandbox,
        profile: &Profile,
        jobs: usize,
    ) -> Result<Vec<String>> {
        let before = sandbox.clone();
        for (name, value) in &self.env {
            sandbox.set(name, expand(&value.0, &before)?);
        }
        let arguments =
            self.args.iter().map(|argument| expand(argument, sandbox)).collect::<Result<Vec<_>>>()?;
        let mut words: Vec<String> = match self.driver {
            Driver::Script => {
                vec!["sh".into(), "-euc".into(), self.run.as_deref().unwrap_or_default().into()]
            }
            Driver::Make => vec!["make".into(), format!("-j{jobs}")],
            Driver::Cargo => cargo(self.host, sandbox, profile, jobs)?,
        };
        words.extend(arguments);
        Ok(words)
    }
}

fn cargo(host: bool, sandbox: &mut Sandbox, profile: &Profile, jobs: usize) -> Result<Vec<String>> {
    let mut words: Vec<_> =
        ["cargo", "build", "--release", "--locked", "--offline"].map(str::to_owned).into();
    words.push(format!("--jobs={jobs}"));
    // cargo reads `config.toml` in its home, and finds `vendor` beside that.
    sandbox.set("CARGO_HOME", format!("{CRATES}/home"));
    if host {
        return Ok(words);
    }
    if !profile.features.has(Feature::Lsx) {
        return Err(Problem::new(format!(
            "Rust's standard library needs LSX, which the profile {} lacks",
            profile.name
        ))
        .help("build for a profile with LSX"));
    }
    let own = sandbox.env.remove("RUSTFLAGS").unwrap_or_default().to_string_lossy().into_owned();
    if own.contains("target-cpu") || own.contains("target-feature") {
        return Err(Problem::new(format!(
            "`RUSTFLAGS={own}` chooses a CPU, but this build is for the profile {}",
            profile.name
        ))
        .help("remove `target-cpu` and `target-feature`: the profile's features are passed for you"));
    }
    // rustc has no CPU names for most profiles. It warns of the v1.1 features that it still calls unstable.
    let named = [
        Feature::Lsx,
        Feature::Lasx,
        Feature::Frecipe,
        Feature::LamBh,
        Feature::Lamcas,
        Feature::Div32,
        Feature::LdSeqSa,
        Feature::Scq,
    ];
    let features: Vec<_> = named
        .into_iter()
        .filter(|&feature| profile.features.has(feature))
        .map(|feature| format!("+{feature}"))
        .collect();
    let held = [format!("-Ctarget-feature={}", features.join(",")), "-Ccode-model=medium".to_owned()];
    // This outranks any flags in the source's own settings.
    sandbox.set(
        "CARGO_ENCODED_RUSTFLAGS",
        own.split_whitespace().map(str::to_owned).chain(held).collect::<Vec<_>>().join("\x1f"),
    );
    sandbox.set(
        &format!("CARGO_TARGET_{}_LINKER", RUST_TARGET.to_uppercase().replace('-', "_")),
        format!("{TRIPLE}-gcc"),
    );
    sandbox.set("HOST_CC", format!("{TOOLS}/host/gcc"));
    sandbox.set("HOST_CXX", format!("{TOOLS}/host/g++"));
    sandbox.set("PKG_CONFIG_ALLOW_CROSS", "1");
    words.push(format!("--target={RUST_TARGET}"));
    Ok(words)
}

/// Replaces each `${NAME}`; `$${` stands for a plain `${`.
fn expand(text: &str, sandbox: &Sandbox) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded += &format!("{before}${{");
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').unwrap_or((after, ""));
        let value = sandbox.env.get(name).ok_or_else(|| {
            let near = loongsmith_isa::closest(name, sandbox.env.keys().map(String::as_str));
            Problem::new(format!("`{text}` in port.toml uses the unknown variable `{name}`")).help(
                near.map_or_else(
                    || "write `$${` for a plain `${`".to_owned(),
                    |near| format!("did you mean `{near}`?"),
                ),
            )
        })?;
        expanded += &format!("{before}{}", value.to_string_lossy());
        rest = after;
    }
    Ok(expanded + rest)
}
