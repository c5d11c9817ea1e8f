//! The port `tensorflow`, whose source cannot be had: its settings, its refusals, and its recipe on a stand-in.

use loongsmith_base::shell;
use loongsmith_testkit::Lab;
use loongsmith_toolchain::{Toolchain, ToolchainSpec, View};
use serde_json::Value;

use crate::{
    project::Project,
    support::{Ran, loongsmith, run},
};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/tensorflow");
const PORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ports/tensorflow");

// These are the settings of DragonArray's published build, and so are not taken from the product's own tables.
const PROFILES: [(&str, &str); 3] = [
    ("la464-lsx", "-march=la464 -mtune=la464 -mlsx -mno-lasx"),
    ("la464-lasx", "-march=la464 -mtune=la464 -mlasx"),
    ("la664-lasx", "-march=la664 -mtune=la664 -mlasx"),
];
const COMMON: &str =
    "--enable_workspace --noenable_bzlmod --config=opt --config=nogcp --config=nonccl --config=clang_local
    --define=tflite_with_ruy=true --define=tensorflow_mkldnn_contraction_kernel=0
    --platforms=//:linux_loongarch64 --host_platform=//:linux_loongarch64
    --repo_env=TF_DOWNLOAD_CLANG=0 --repo_env=USE_PYWRAP_RULES=1 --repo_env=WHEEL_NAME=tensorflow
    --local_resources=cpu=4 --local_resources=memory=10000 --jobs=4
    --repo_env=HERMETIC_PYTHON_VERSION=3.13 --repo_env=HERMETIC_PYTHON_PREFIX=python
    --repo_env=HERMETIC_PYTHON_URL=file:///loongsmith/ports/tensorflow/src/python.tar.gz
    --repo_env=HERMETIC_PYTHON_SHA256=ca540b5ab4804d27fb8f6ddae1e4792fcf2b4050dfc88f22ed227fd5fc673b84";
const OVERRIDES: &str = "platforms rules_python eigen_archive ducc tf_runtime io_bazel_rules_closure build_bazel_rules_android
    local_execution_config_python local_config_python local_execution_config_platform system_python cpuinfo skcms png
    pybind11_protobuf pybind11_abseil boringssl org_brotli hwloc";
const STUBS: &str = "grpcio optree h5py scipy libclang tensorboard_data_server";
/// What loongsmith adds. docs/bazel.md and the port give the reasons.
const OURS: &str = "--repo_env=ML_WHEEL_TYPE=release --cpu=loongarch64 --host_cpu=loongarch64
    --incompatible_enable_cc_toolchain_resolution --extra_toolchains=//loongsmith-bazel:toolchain
    --repo_env=CC=/loongsmith/ports/tensorflow/src/tensorflow/loongsmith-bazel/bin/gcc
    --linkopt=-Wl,--exclude-libs,libstdc++.a --host_linkopt=-Wl,--exclude-libs,libstdc++.a
    --repository_cache=/loongsmith/ports/tensorflow/bazel/downloads --repo_env=BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID=0
    --nosandbox_debug --verbose_failures";

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

const DRY_RUN: &str = "build tensorflow --dry-run --format json";

fn plans_of(ran: Ran) -> Vec<Value> {
    ran.exits(0).json()["results"][0]["plans"].as_array().unwrap().clone()
}

fn expected_options(cpu_flags: &str) -> Vec<String> {
    let (source, runtime) = ("/loongsmith/ports/tensorflow/src", "/loongsmith/ports/libstdcxx/prefix/lib");
    let mut options: Vec<_> = [COMMON, OURS].join(" ").split_whitespace().map(str::to_owned).collect();
    for flag in format!("{cpu_flags} -O2 -g0 -fPIC -mcmodel=medium").split(' ') {
        options.extend(["copt", "cxxopt", "host_copt", "host_cxxopt"].map(|form| format!("--{form}={flag}")));
    }
    for link in [&format!("-L{runtime}"), &format!("{runtime}/libstdc++.a"), "-static-libstdc++"] {
        options.extend(["linkopt", "host_linkopt"].map(|form| format!("--{form}={link}")));
    }
    for name in OVERRIDES.split_whitespace() {
        options.push(format!("--override_repository={name}={source}/overrides/{name}"));
    }
    for name in STUBS.split(' ').chain(["numpy", "ml_dtypes"]) {
        options.push(format!(
            "--override_repository=pypi_{name}=/loongsmith/ports/tensorflow/bazel/stubs/pypi_{name}"
        ));
    }
    options.sort();
    options
}

#[test]
fn the_dry_run_has_each_published_setting_and_no_stray_one() {
    assert_eq!(OVERRIDES.split_whitespace().count(), 19);
    for (profile, cpu_flags) in PROFILES {
        let plans = plans_of(Project::new().run(&format!("{DRY_RUN} --profile {profile} --jobs 4")));
        for name in ["libstdcxx", "numpy", "hdf5", "h5py", "ml-dtypes", "optree", "grpcio", "tensorflow"] {
            let plan = plans.iter().find(|plan| plan["port"] == name).unwrap();
            assert_eq!(texts(&plan["flags"]).join(" "), format!("{cpu_flags} -O2 -g0 -fPIC -mcmodel=medium"));
        }
        let plan = plans.last().unwrap();
        assert!(plan["unbuilt"].is_string());
        assert_eq!((&plan["needs"]["memory-gib"], &plan["needs"]["disk-gib"]), (&15.into(), &60.into()));
        assert_eq!(plan["options"]["bazel-version"], "8.4.2");
        assert_eq!(plan["sources"][0]["reference"], "refs/tags/v2.21.0");
        assert_eq!(plan["sources"][0]["commit"], "a481b10260dfdf833a1b16007eead49c1d7febf3");
        let [patch] = &plan["patches"].as_array().unwrap()[..] else { panic!("not one patch") };
        assert_eq!(patch["sha256"], "b6804b551a01693c517eab7f26f7bd571e558b52df94c3b87425f9a45a8ad9af");
        assert_eq!(
            patch["unpacked-sha256"],
            "15de4da62c2d1309a39362a7a44cf2a9f948cab7aaf9abc772a969b4e47134d4"
        );
        assert_eq!(texts(&plan["checks"]), ["import", "matmul", "convolution", "sparse-bf16"]);

        assert_eq!(plan["commands"].as_array().unwrap().len(), 2);
        for (at, last) in ["--nobuild", "--repository_disable_download"].into_iter().enumerate() {
            let mut words = texts(&plan["commands"][at]);
            assert_eq!(words[1], format!("--output_base=/loongsmith/ports/tensorflow/bazel/{profile}"));
            assert_eq!(words.pop(), Some(last));
            let mut options = words.split_off(words.iter().position(|word| *word == "build").unwrap() + 2);
            assert_eq!(words.last(), Some(&"//tensorflow/tools/pip_package:wheel"));
            options.sort_unstable();
            assert_eq!(options, expected_options(cpu_flags));
        }
    }
}

#[test]
fn the_old_world_with_its_own_gcc_and_the_remotes_can_be_asked_for() {
    // The managed root stands for a machine with a GCC of its own.
    let project = Project::new();
    let machine = Toolchain::open(loongsmith_testkit::cache(), &ToolchainSpec::Managed, &[]).unwrap();
    project.sh("cp \"$LOONGSMITH\" loongsmith");
    let words = format!(
        "./loongsmith {DRY_RUN} --world old --toolchain /usr --set cpython.from=/opt/python-3.13.14 \
         --set numpy.variant=experimental \
         --set remote-cache=grpc://me:secret@cache.invalid --set remote-executor=grpc://executor.invalid"
    );
    let mut command = machine.sandbox(View::User).command(words.split(' ')).unwrap();
    let plans = plans_of(run(command.current_dir(&project.dir).env("LOONGSMITH_HOME", "cache")));
    assert!(plans.iter().all(|plan| plan["world"] == "old"));
    let numpy = plans.iter().find(|plan| plan["port"] == "numpy").unwrap();
    assert_eq!(numpy["sources"][1]["commit"], "79b033101a38a0f1fa2c6b94380f31041f74da55");
    let build = texts(&plans.last().unwrap()["commands"][1]);
    assert!(build.contains(&"--remote_cache=grpc://cache.invalid"), "{build:?}");
    assert!(build.contains(&"--remote_executor=grpc://executor.invalid"));
}

#[test]
fn all_that_is_missing_is_reported_before_anything_is_built() {
    let project = Project::new();
    project.write("overrides/png/WORKSPACE", "");
    project.write("python.tar.gz", "another archive");
    project
        .run("release tensorflow --out out --set overrides=overrides --set python=python.tar.gz")
        .exits(2)
        .says("`--set bazel=FILE` is not given")
        .says("not ca540b5ab4804d27")
        .says("lacks the directories platforms, rules_python")
        .says("must record a revision for png")
        .says("nothing was built");
    assert!(!project.path("work/ports").exists() && !project.path("out").exists());
    run(&mut loongsmith(["list"])).exits(0).says("could not be reached");
}

#[test]
fn the_recipe_makes_a_release_of_a_stand_in() {
    let project = Project::on_debian();
    let debian = Lab::new(&["bazel-bootstrap"]).root().join("usr/share/bazel");
    let script = format!("{FIXTURE}/prepare.sh");
    // `cargo xtask ports bazel-8` names an environment.
    let (major, bazel) = match std::env::var("LOONGSMITH_TEST_CONDA") {
        Ok(dir) => ("8", format!("--set bazel-from=conda --set conda={dir}")),
        Err(_) => ("7", "--set bazel=bazel".to_owned()),
    };
    project.sh(&shell::join([
        "sh",
        &script,
        FIXTURE,
        PORT,
        &project.serve(),
        debian.to_str().unwrap(),
        major,
    ]));
    // As docs/tensorflow.md has it.
    project.run("build cpython").exits(0);
    project.sh("tar -C work/ports/cpython -czf python.tar.gz --transform 's/^prefix/python/' prefix");
    let inputs = format!("--set overrides=overrides {bazel} --set python=python.tar.gz");
    let release = format!(
        "release ./tensorflow --out out {inputs} --set python-sha256={}",
        project.sum("python.tar.gz")
    );
    let mut old_world = loongsmith(format!("{release} --system old-world --workspace old").split(' '));
    run(old_world.current_dir(&project.dir))
        .exits(2)
        .says(&format!("Bazel is {major}."))
        .says("not 8.4.2")
        .says("the build runs what `python` names")
        .says("new world")
        .says("nothing was built");
    assert!(!project.path("old/ports").exists());
    let mut right = project.command(&format!("{release} --set bazel-version={major}"));
    run(right.env("LOONGSMITH_IGNORE_NEEDS", "1")).exits(0).says("pass  import");

    let wheel = project.sh("cd out; ls tensorflow-*.whl");
    assert!(wheel.starts_with("tensorflow-2.21.0-cp313-cp313-manylinux_2_"), "{wheel}");
    let manifest: Value = serde_json::from_str(&project.read("out/loongsmith-release.json")).unwrap();
    let sources = manifest["ports"].as_array().unwrap().last().unwrap()["sources"].as_array().unwrap();
    for name in OVERRIDES.split_whitespace() {
        assert!(sources.iter().any(|source| source["revision"] == format!("revision-of-{name}")));
        assert!(
            project
                .read(&format!("out/records/licences/ports/tensorflow/overrides/{name}/LICENSE"))
                .contains(name)
        );
    }
    project.run("verify out").exits(0);
}
