//! Nothing is prebuilt for LoongArch. The message must name what is missing, since a typo or a network fault looks much the same.

use loongsmith_report::Finding;

use crate::{
    explain::{
        compiler::like,
        line::{Line, Sign, named, naming_loongarch},
    },
    pins::{Ecosystem, Pin},
    rules::{cpu_name, no_prebuilt, old_java_pin},
};

pub const SIGNS: &[Sign] = &[
    Sign { words: NPM, recognise: npm },
    Sign { words: &["No matching distribution", "installation candidates for"], recognise: pip },
    Sign { words: &["matching platform tag", "wheel for the current platform"], recognise: uv },
    Sign { words: &["unknown os.arch", "jnidispatch"], recognise: old_java },
    Sign { words: JAVA, recognise: java },
    Sign { words: &["manifest", "image index"], recognise: image },
    Sign { words: &["a toolchain for cpu", "cpu:loongarch64"], recognise: bazel },
    Sign { words: &["t support architecture", "unsupported '"], recognise: repository },
    Sign { words: &["404", "is not installable", "unavailable for download"], recognise: download },
];

/// Each is followed by the platform.
#[rustfmt::skip]
const NPM: &[&str] = &[
    "Cannot find module", "Cannot find package", "Could not load the", "No prebuilt binaries found", "No native build was found",
    "No prebuild or local build", "Unsupported architecture on Linux", "Unsupported OS: linux, architecture",
    "Unsupported platform: linux ", "Unsupported platform for", "Actual cpu:", "Actual Arch:", "Your current platform",
    "does not yet support your current environment", "Pre-built binaries not", "Unable to resolve",
];

#[rustfmt::skip]
const JAVA: &[&str] = &[
    "Could not find artifact", "Failure to find", "Missing artifact", "Could not find protoc", "UnsatisfiedLinkError",
    "o native library", "was not found inside JAR", "could not be resolved:", "FileNotFoundException: META-INF/native",
];

/// Projects that put no source on the Python index, so that pip has nothing to build.
#[rustfmt::skip]
const ONLY_WHEELS: &[&str] = &[
    "torch", "torchvision", "torchaudio", "tensorflow", "tensorflow-cpu", "tflite-runtime", "onnxruntime", "jaxlib", "ray",
    "open3d", "mediapipe", "playwright", "paddlepaddle", "ctranslate2", "openvino", "pyside6", "pyside2", "pyqt5-qt5", "pyqt6-qt6",
    "vtk", "triton", "mindspore", "kaleido", "psycopg-binary", "decord",
];

fn missing(what: &str, help: &str) -> Finding {
    no_prebuilt::RULE.error(format!("nothing is prebuilt for LoongArch: {what}")).help(help)
}

fn old(name: &str) -> Option<Finding> {
    let pin = Pin::all(Ecosystem::Java, name).next()?;
    Some(like(&old_java_pin::OLD, name, "").note(pin.cure()))
}

fn npm(line: &Line) -> Option<Finding> {
    let said = line.since_any(NPM)?;
    let platform = naming_loongarch(said).filter(|word| !word.starts_with('/') || word.contains("linux"))?;
    // npm passes over an optional package, such as each platform's own.
    if line.is_warning() && line.has_any(&["Unsupported platform for", "Actual "]) {
        return None;
    }
    let pin = [("@rollup/", "rollup"), ("Rollup build", "rollup"), (" LE", "esbuild")]
        .into_iter()
        .find_map(|(sign, name)| Pin::all(Ecosystem::Npm, name).find(|_| said.contains(sign)));
    let finding =
        missing(&format!("an npm package has no native code for {}", named(platform)), no_prebuilt::NPM_HELP);
    let finding = finding.notes(pin.map(Pin::cure));
    // The installer goes on to compile it.
    let falls_back = line.has_any(&["No prebuilt binaries", "Pre-built binaries"]);
    Some(if falls_back {
        Finding { severity: loongsmith_report::Severity::Warning, ..finding }
    } else {
        finding
    })
}

const PIP_HELP: &str = "build its wheel from the project's own source, as `loongsmith init` and `release` do, or use your distribution's package";

fn pip(line: &Line) -> Option<Finding> {
    let requirement = line.after("distribution found for ").or_else(|| line.after("candidates for "))?;
    let name = requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()?;
    let name = name.to_ascii_lowercase().replace('_', "-");
    // A list of versions shows that there are files for this machine.
    let has_others = line.before.contains("from versions: ") && !line.before.contains("from versions: none");
    (ONLY_WHEELS.contains(&&*name) && !line.seen.has_network_fault && !has_others)
        .then(|| missing(&format!("{} is published only as wheels, for other CPUs", named(&name)), PIP_HELP))
}

fn uv(line: &Line) -> Option<Finding> {
    let name = line.between("Distribution '", " ").or_else(|| line.word_before(" has no wheels"));
    let name = name.map_or("a requirement".to_owned(), named);
    Some(missing(&format!("{name} has no wheel for this platform, and no source"), PIP_HELP))
}

fn old_java(line: &Line) -> Option<Finding> {
    match line.after("unknown os.arch") {
        Some(cpu) => old("kr.motd.maven:os-maven-plugin").filter(|_| cpu.contains("loong")),
        None => old("net.java.dev.jna:jna").filter(|_| line.has("jna/linux-loong")),
    }
}

fn java(line: &Line) -> Option<Finding> {
    let said = line.word_before(" was not found inside JAR").or_else(|| line.since_any(JAVA))?;
    // A library that is there may fail to load for any reason.
    let fails_to_load = line.has_any(&["cannot open shared", "undefined symbol", "version '"]);
    let artifact = naming_loongarch(said).filter(|word| !word.starts_with('/') && !fails_to_load)?;
    let is_offline = line.seen.has_network_fault || line.has("not transfer");
    (!is_offline).then(|| missing(&format!("Java finds no {}", named(artifact)), no_prebuilt::JAVA_HELP))
}

fn image(line: &Line) -> Option<Finding> {
    let platform = match line.since_any(&["no matching manifest for", "no image found in"]) {
        Some(said) => naming_loongarch(said)?,
        None if line.has("no match for platform") && line.seen.has_loong64_image => "linux/loong64",
        None => return None,
    };
    if platform.contains("loongarch64") {
        return Some(like(&cpu_name::LONG, platform, ""));
    }
    Some(missing(
        "the image has no variant for `linux/loong64`",
        "use an image that `docker manifest inspect` lists for loong64, or build this one's Dockerfile on such a base",
    ))
}

fn bazel(line: &Line) -> Option<Finding> {
    if line.has("no such target") {
        let finding = no_prebuilt::RULE.error("Bazel's module `platforms` is too old to know LoongArch");
        return Some(finding.help("use a version that has `cpu:loongarch64`, or patch that constraint in"));
    }
    let cpu = line
        .between("a toolchain for cpu '", "'")
        .filter(|cpu| *cpu == "unknown" || cpu.contains("loong"))?;
    Some(missing(
        &format!("Bazel has no C++ toolchain for the CPU that it calls {}", named(cpu)),
        "cross-build with the `bazel` driver, which brings a toolchain; or patch `loongarch64` into Bazel's detection of the CPU",
    ))
}

fn repository(line: &Line) -> Option<Finding> {
    let said = line
        .after("t support architecture")
        .or_else(|| line.after("unsupported '").filter(|_| line.has("Packages")));
    let cpu = naming_loongarch(said?)?;
    let help = "new-world repositories say `loong64`, and old-world ones `loongarch64`: use one for this system's name, or build the package from source";
    let finding = missing(&format!("the apt repository has no packages for {}", named(cpu)), help);
    Some(Finding { severity: loongsmith_report::Severity::Warning, ..finding })
}

fn download(line: &Line) -> Option<Finding> {
    if !line.has("404") {
        let toolchain = naming_loongarch(line.since_any(&["toolchain '", "for target '"])?)?;
        let help = "use a later release: rustup has LoongArch from 1.71, and for musl from 1.81";
        return Some(missing(&format!("rustup has no {}", named(toolchain)), help));
    }
    let lower = line.text.to_ascii_lowercase();
    let is_status = [
        "404 not found",
        "404: not found",
        "error: 404",
        "error 404",
        "code 404",
        "code: 404",
        "status 404",
        "http 404",
        "(404)",
        "404 client error",
    ]
    .iter()
    .any(|status| lower.contains(status));
    let url = line.seen.last_url.trim_end_matches([':', '.', ';']);
    // A package that a stale index lists is gone for every CPU.
    let is_listed = url.contains("/pool/") || url.ends_with(".rpm") || line.has("[IP: ");
    let file =
        url.splitn(4, '/').nth(3).filter(|path| path.contains("loong64") || path.contains("loongarch"))?;
    (is_status && !is_listed).then(|| {
        missing(
            &format!("the server has no {}", named(file)),
            "see whether its list of files says `loong64` or `loongarch64`, and which versions have either; if none, build it from source",
        )
    })
}
