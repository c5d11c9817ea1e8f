//! The instructions that the vector kernels execute, beside those of the same ports without their patches.
//!
//! Each figure is the difference between two runs of `run --count`, which leaves out starting the program and checking
//! its result. The builds are long, so their workspaces stay under `target`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::tree;
use serde_json::Value;

use crate::{
    Result,
    repository::{self, root},
};

const LSX: &str = "la464-lsx";
const LASX: &str = "la464-lasx";
const SIZE: u64 = 256;
/// No multiples of a tile. At 125 a whole matrix just fits in the L1 cache.
const ODD_SIZES: [u64; 12] = [51, 63, 65, 73, 81, 85, 100, 125, 131, 250, 255, 257];
/// Shown, and held to nothing: loading and storing the result weighs so much here that a multiple of the tile misses the rate too.
const SMALL_SIZES: [u64; 2] = [24, 31];
const MAX_EIGEN_PRODUCT: f64 = 3.6e6;
const MAX_ODD_SIZE_RATIO: f64 = 1.25;
const MAX_NUMPY_PRODUCT: f64 = 9e6;
/// A picture of 16 x 16 x 64, and 64 filters of 3 x 3.
const CONVOLUTION: (&str, u64) = ("16 64 64", 16 * 16 * 64 * 64 * 9);
const MAX_CONVOLUTION_RATE: f64 = 0.30;
/// With the multiply-adds of their convolutions and fully connected layers.
const MODELS: [(&str, f64); 5] = [
    ("face_detection_short_range", 30.8e6),
    ("face_landmark", 35.0e6),
    ("hand_landmark_lite", 145.6e6),
    ("iris_landmark", 53.7e6),
    ("iris_landmark_int8", 53.7e6),
];
const MAX_LASX_SHARE: f64 = 0.65;
const SHOWN_FUNCTIONS: usize = 4;

/// The ports of one profile, with their patches or without.
struct Builds<'a> {
    binary: &'a Path,
    dir: PathBuf,
    profile: &'static str,
    is_patched: bool,
}

fn directory() -> PathBuf {
    repository::target().join("bench-vectors")
}

fn write_unpatched(port: &str) -> Result {
    let dir = directory().join("ports").join(port);
    loongsmith_base::files::remove(&dir)?;
    fs::create_dir_all(directory().join("ports"))?;
    tree::copy(&root().join("ports").join(port), &dir)?;
    let recipe = fs::read_to_string(dir.join("port.toml"))?.replace(r#"["eigen"]"#, r#"["../eigen"]"#);
    let mut recipe: toml::Table = toml::from_str(&recipe)?;
    recipe.remove("patch");
    Ok(fs::write(dir.join("port.toml"), recipe.to_string())?)
}

impl<'a> Builds<'a> {
    fn both(binary: &'a Path, profile: &'static str) -> [Self; 2] {
        [("unpatched", false), ("patched", true)].map(|(name, is_patched)| Self {
            binary,
            dir: directory().join(format!("{name}-{profile}")),
            profile,
            is_patched,
        })
    }

    fn port(&self, name: &str) -> PathBuf {
        if self.is_patched { name.into() } else { directory().join("ports").join(name) }
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(self.binary);
        command.args([verb, "--profile", self.profile, "--workspace"]).arg(&self.dir);
        command
    }

    /// Runs a check, so that only right results are measured, and returns the directory of its programs.
    fn check(&self, port: &str, check: &str) -> Result<PathBuf> {
        repository::run(self.command("test").arg(self.port(port)).args(["--check", check]))?;
        Ok(self.dir.join("ports").join(port).join("checks").join(check).join("work"))
    }

    fn count(&self, port: &str, dir: &Path, argv: &[&str]) -> Result<Value> {
        let file = self.dir.with_extension("json");
        let mut command = self.command("run");
        command
            .args(["--quiet", "--with"])
            .arg(self.port(port))
            .arg("--count")
            .arg(&file)
            .arg("--")
            .args(argv);
        let output = command.current_dir(dir).output()?;
        if !output.status.success() {
            return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(serde_json::from_slice(&fs::read(file)?)?)
    }

    /// What one more round adds to a program whose last argument is the number of rounds.
    fn round(&self, port: &str, dir: &Path, words: &str) -> Result<f64> {
        let count = |rounds| self.count(port, dir, &Vec::from_iter(words.split(' ').chain([rounds])));
        Ok(total(&count("2")?)? - total(&count("1")?)?)
    }

    fn openblas(&self) -> Result<f64> {
        self.check("openblas", "products")?;
        let script = r#"eval "$1"; $CC "$2" -lopenblas -o sgemm"#;
        let variables = String::from_utf8(self.command("env").arg(self.port("openblas")).output()?.stdout)?;
        let source = root().join("xtask/src/bench/sgemm.c");
        repository::run(
            Command::new("sh").args(["-ec", script, "sh", &variables]).arg(source).current_dir(directory()),
        )?;
        self.round("openblas", &directory(), &format!("./sgemm {SIZE}"))
    }

    /// Python's start differs a little from run to run, so this averages over twenty products.
    fn numpy(&self) -> Result<f64> {
        repository::run(self.command("build").arg("numpy"))?;
        let script = format!(
            "import os, sys; os.environ['OPENBLAS_NUM_THREADS'] = '1'; import numpy\n\
             a, b = numpy.ones((2, {SIZE}, {SIZE}), 'float32')\n\
             for _ in range(int(sys.argv[1])): assert (a @ b)[-1, -1] == {SIZE}"
        );
        let count =
            |rounds| total(&self.count("numpy", &directory(), &["python3.13", "-c", &script, rounds])?);
        // The first run may write Python's byte code.
        count("1")?;
        Ok((count("21")? - count("1")?) / 20.0)
    }

    /// The first inference, with what is done only once. `draw` stops just before it.
    fn model(&self, dir: &Path, name: &str) -> Result<(f64, Value)> {
        let (model, outputs) = (format!("{name}.tflite"), format!("{name}.x86-64"));
        let whole = self.count("tflite", dir, &["./infer", "compare", &model, &outputs, "1", "0"])?;
        let before = self.count("tflite", dir, &["./infer", "draw", &model, "/dev/null", "1", "0"])?;
        Ok((total(&whole)? - total(&before)?, whole))
    }
}

fn total(count: &Value) -> Result<f64> {
    Ok(count["instructions"].as_f64().ok_or("a count has no `instructions`")?)
}

/// One table, and the targets that it misses.
struct Report {
    profile: &'static str,
    missed: Vec<String>,
}

impl Report {
    fn row(&self, what: &str, multiply_adds: f64, [unpatched, patched]: [f64; 2]) {
        let floor = multiply_adds / if self.profile == LASX { 8.0 } else { 4.0 };
        println!(
            "{}: {what}: unpatched {:.2} M, patched {:.2} M, floor {:.2} M; {:.1} times fewer, {:.3} a multiply-add",
            self.profile,
            unpatched / 1e6,
            patched / 1e6,
            floor / 1e6,
            unpatched / patched,
            patched / multiply_adds
        );
    }

    fn require(&mut self, holds: bool, target: String) {
        if !holds {
            self.missed.push(format!("{}: {target}", self.profile));
        }
    }
}

fn each<T>(builds: &[Builds; 2], measure: impl Fn(&Builds) -> Result<T>) -> Result<[T; 2]> {
    Ok([measure(&builds[0])?, measure(&builds[1])?])
}

fn by_profile(binary: &Path, measure: fn(&[Builds; 2], &mut Report) -> Result) -> Result {
    ["eigen", "openblas", "tflite"].into_iter().try_for_each(write_unpatched)?;
    let mut missed = Vec::new();
    for profile in [LASX, LSX] {
        let mut report = Report { profile, missed };
        measure(&Builds::both(binary, profile), &mut report)?;
        missed = report.missed;
    }
    if missed.is_empty() { Ok(()) } else { Err(format!("targets missed:\n{}", missed.join("\n")).into()) }
}

pub fn eigen(binary: &Path) -> Result {
    by_profile(binary, |builds, report| {
        let is_lasx = report.profile == LASX;
        let dirs = each(builds, |builds| builds.check("eigen", "product"))?;
        let mut most = MAX_EIGEN_PRODUCT / SIZE.pow(3) as f64;
        for size in [SIZE].into_iter().chain(ODD_SIZES).chain(SMALL_SIZES) {
            let counts = each(builds, |builds| {
                builds.round("eigen", &dirs[usize::from(builds.is_patched)], &format!("./product {size}"))
            })?;
            let rate = counts[1] / size.pow(3) as f64;
            report.row(&format!("Eigen, {size} cubed"), size.pow(3) as f64, counts);
            report.require(
                !is_lasx || rate <= most || SMALL_SIZES.contains(&size),
                format!("at most {most:.3} a multiply-add at size {size}"),
            );
            if size == SIZE {
                most = rate * MAX_ODD_SIZE_RATIO;
            }
        }
        let (shape, multiply_adds) = (CONVOLUTION.0, CONVOLUTION.1 as f64);
        let counts = each(builds, |builds| {
            builds.round(
                "eigen",
                &builds.check("eigen", "tensorflow-convolution")?,
                &format!("./convolution {shape}"),
            )
        })?;
        report.row("TensorFlow's convolution", multiply_adds, counts);
        let holds = !is_lasx || counts[1] / multiply_adds <= MAX_CONVOLUTION_RATE;
        report.require(holds, format!("at most {MAX_CONVOLUTION_RATE} a multiply-add in the convolution"));
        Ok(())
    })
}

pub fn blas(binary: &Path) -> Result {
    by_profile(binary, |builds, report| {
        // The patch changes nothing for LASX.
        let counts = if report.profile == LASX {
            [builds[1].openblas()?; 2]
        } else {
            each(builds, |builds| builds.openblas())?
        };
        report.row(&format!("OpenBLAS, {SIZE} cubed"), SIZE.pow(3) as f64, counts);
        if report.profile == LSX {
            let count = builds[1].numpy()?;
            println!("{LSX}: NumPy, {SIZE} cubed: {:.2} M", count / 1e6);
            report.require(count <= MAX_NUMPY_PRODUCT, format!("at most {MAX_NUMPY_PRODUCT} in NumPy"));
        }
        Ok(())
    })
}

pub fn lite(binary: &Path) -> Result {
    by_profile(binary, |builds, report| {
        let least = if report.profile == LASX { 15.0 } else { 8.0 };
        let dirs = each(builds, |builds| builds.check("tflite", "models"))?;
        for (name, multiply_adds) in MODELS {
            let [(unpatched, _), (patched, whole)] =
                each(builds, |builds| builds.model(&dirs[usize::from(builds.is_patched)], name))?;
            report.row(name, multiply_adds, [unpatched, patched]);
            for function in whole["functions"].as_array().into_iter().flatten().take(SHOWN_FUNCTIONS) {
                println!(
                    "    {:6.2} M  {:.110}",
                    total(function)? / 1e6,
                    function["name"].as_str().unwrap_or_default()
                );
            }
            report.require(unpatched >= least * patched, format!("{least} times fewer for {name}"));
        }
        Ok(())
    })
}

/// Each count is what a second inference adds, and so leaves out reading and copying the graph's weights.
pub fn tensorflow(binary: &Path) -> Result {
    let mut shares = Vec::new();
    for network in ["resnet18", "mobilenetv2"] {
        let count = |profile| {
            let [_, builds] = Builds::both(binary, profile);
            let dir = builds.check("tensorflow-core", network)?;
            let script = r#"eval "$1"; $CC "$2"/ports/tensorflow-core/run-graph/*.c "$2/xtask/src/bench/twice.c" \
                -Wl,--wrap=TF_SessionRun -ltensorflow -o "$3""#;
            let variables = String::from_utf8(builds.command("env").arg("tensorflow-core").output()?.stdout)?;
            let twice = directory().join("twice");
            repository::run(
                Command::new("sh").args(["-ec", script, "sh", &variables]).arg(root()).arg(&twice),
            )?;
            let words =
                format!("{network}.pb --threads 1 --input a={network}.a.npy --output result=/dev/null");
            let count = |program: &str| {
                let argv = Vec::from_iter([program].into_iter().chain(words.split(' ')));
                total(&builds.count("tensorflow-core", &dir, &argv)?)
            };
            Ok::<_, Box<dyn std::error::Error>>(count(&twice.to_string_lossy())? - count("tf-run-graph")?)
        };
        let (lsx, lasx) = (count(LSX)?, count(LASX)?);
        println!("{network}: {LSX} {:.0} M, {LASX} {:.0} M; {:.3} of it", lsx / 1e6, lasx / 1e6, lasx / lsx);
        shares.push(lasx / lsx);
    }
    if shares[0] > MAX_LASX_SHARE {
        return Err(format!(
            "target missed: ResNet-18 on LASX in at most {MAX_LASX_SHARE} of LSX's instructions"
        )
        .into());
    }
    Ok(())
}
