//! The Cargo driver.

use crate::{
    project::{LOCAL_SOURCE, Project},
    server::Server,
    support::run,
};

const STEP: &str = "[[output]]\npath = 'bin/p'\nfrom = 'target/loongarch64-unknown-linux-gnu/release/p'\n[[step]]\ndriver = 'cargo'\n";
const MANIFEST: &str = "[package]\nname = 'p'\nversion = '1.0.0'\nedition = '2021'\n";

#[test]
fn a_crate_with_a_dependency_and_a_build_script_is_built_for_the_profile_and_released() {
    let project = Project::new();
    project.write(
        "p/src/Cargo.toml",
        "[package]\nname = 'p'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\nitoa = '=1.0.15'\n",
    );
    project.write(
        "p/src/build.rs",
        "fn main() { println!(\"cargo:rustc-env=BUILT_ON={}\", std::env::consts::ARCH); }",
    );
    let main = r#"fn main() { println!("{} {} {}", itoa::Buffer::new().format(7), cfg!(target_feature = "lasx"), env!("BUILT_ON")); }"#;
    project.write("p/src/src/main.rs", main);
    project.port("p", &[LOCAL_SOURCE, STEP].concat());
    project.run("build ./p").exits(1).says("has no Cargo.lock");
    project.sh("cd p/src; cargo generate-lockfile");
    // A Rust project that holds the port and the workspace is not the crate's.
    project.write("Cargo.toml", "[workspace]\n");
    let host = std::env::consts::ARCH;
    assert_eq!(project.run("run --with ./p -- p").exits(0).stdout, format!("7 false {host}\n"));
    assert_eq!(
        project.run("run --with ./p --profile la664-lasx --workspace wide -- p").exits(0).stdout,
        format!("7 true {host}\n")
    );
    project
        .run("build ./p --profile generic --system debian --workspace plain")
        .exits(2)
        .says("standard library needs LSX");

    project.run("release ./p --out out").exits(0);
    assert!(project.read("out/records/sbom.cdx.json").contains("pkg:cargo/itoa@1.0.15"));
    assert!(project.path("out/records/licences/crates/itoa-1.0.15/LICENSE-MIT").exists());
    project.run("verify out --rebuild --offline").exits(0).says("the same bytes");
}

#[test]
fn a_sources_rustflags_arrive_unless_they_are_above_the_profile() {
    let project = Project::new();
    project.write("p/src/Cargo.toml", MANIFEST);
    let main = r#"const _: () = assert!(cfg!(needed) && cfg!(target_feature = "lsx") && !cfg!(target_feature = "lasx")); fn main() {}"#;
    project.write("p/src/src/main.rs", main);
    project.sh("cd p/src; cargo generate-lockfile");
    let build = |config: &str, step: &str| {
        project.write("p/src/.cargo/config.toml", config);
        project.port("p", &[LOCAL_SOURCE, STEP, step].concat());
        project.run("build ./p")
    };
    build("build.rustflags = ['--cfg', 'needed']", "").exits(0);
    build("build.rustflags = '--cfg needed -C target-feature=-lsx'", "").exits(0);
    build("target.loongarch64-unknown-linux-gnu.rustflags = ['--cfg=needed', '-Ctarget-cpu=x86-64-v3']", "")
        .exits(0);
    build("", "env.RUSTFLAGS = '--cfg needed'").exits(0);
    for (flags, refusal) in [
        ("'-Ctarget-feature=+lsx,+lasx'", "`-Ctarget-feature=+lsx,+lasx` is above the profile la464-lsx"),
        ("'--codegen', 'target_cpu=la664'", "`-Ctarget_cpu=la664` is above the profile"),
        ("'-C', 'target-cpu=native'", "means the CPU of the build machine"),
    ] {
        build(&format!("build.rustflags = [{flags}]"), "").exits(1).says(refusal);
    }
    build("", "env.RUSTFLAGS = '-Ctarget-feature=+lasx'").exits(1).says("is above the profile");

    build("target.'cfg(unix)'.rustflags = ['--cfg', 'needed', '-Cpanic=abort']", "").exits(0);
    project.run("release ./p --out out").exits(0);
    assert_eq!(
        project.manifest("out")["ports"][0]["flags_passed"],
        serde_json::json!({"rustc -Copt-level=3 -Cpanic=abort -Ctarget-feature=+lsx -Ccode-model=medium": 1})
    );
}

/// A program that needs the crate `leaf`, and the index of a registry on loopback that has it.
fn with_registry(dependency: &str) -> (Project, Server, String) {
    let project = Project::new();
    let server = Server::start(project.path("www"));
    project.write("leaf-1.0.0/Cargo.toml", MANIFEST.replace("'p'", "'leaf'") + "license = 'MIT'\n");
    // No earlier run has left these bytes in the cache.
    project.write("leaf-1.0.0/src/lib.rs", format!("// {}\npub const N: u8 = 7;\n", project.dir.display()));
    project.sh("mkdir www; tar czf www/leaf.crate leaf-1.0.0");
    project.write("www/config.json", format!(r#"{{"dl": "{}/{{crate}}.crate"}}"#, server.url));
    let checksum = project.sum("www/leaf.crate");
    let entry = format!(
        r#"{{"name": "leaf", "vers": "1.0.0", "deps": [], "features": {{}}, "cksum": "{checksum}"}}"#
    );
    project.write("www/le/af/leaf", entry);
    project.write("p/src/Cargo.toml", format!("{MANIFEST}[dependencies]\n{dependency}\n"));
    project.write("p/src/src/main.rs", "const _: () = assert!(leaf::N == 7); fn main() {}");
    project.port("p", &[LOCAL_SOURCE, STEP].concat());
    let index = format!("sparse+{}/", server.url);
    (project, server, index)
}

const CARGO: &str = r#"export CARGO_HOME="$PWD/home" no_proxy=127.0.0.1; cd p/src; cargo"#;

fn with_own_home(project: &Project, words: &str) -> crate::support::Ran {
    run(project.command(words).env("CARGO_HOME", project.path("home")))
}

#[test]
fn a_registry_may_be_named_by_the_user_or_by_the_source() {
    for file in ["home/config.toml", "p/src/.cargo/config.toml"] {
        let (project, _, index) = with_registry("leaf = { version = '1', registry = 'corp' }");
        project.write(file, format!("registries.corp.index = '{index}'\n"));
        project.sh(&format!("{CARGO} generate-lockfile"));
        with_own_home(&project, "release ./p --out out").exits(0);
        // Whoever rebuilds has none of the user's settings.
        project.run("verify out --rebuild --offline").exits(0).says("the same bytes");
    }
}

#[test]
fn a_sources_mirror_is_used_and_its_programs_stay_in_the_sandbox() {
    let (project, server, index) = with_registry("leaf = '1'");
    let mirror = format!("source.crates-io.replace-with = 'mirror'\nsource.mirror.registry = '{index}'\n");
    project.write("p/src/.cargo/config.toml", &mirror);
    project.sh(&format!("{CARGO} generate-lockfile"));
    project.write(
        "p/src/wrapper",
        format!("#!/bin/sh\ntouch \"{}\"\nexec \"$@\"\n", project.path("ran").display()),
    );
    project.sh("chmod +x p/src/wrapper");
    project.write("p/src/.cargo/config.toml", mirror + "build.rustc-wrapper = './wrapper'\n");
    with_own_home(&project, "build ./p").exits(0);
    assert!(server.requests().contains(&"GET /leaf.crate".to_owned()));
    assert!(!project.path("ran").exists());
}

#[test]
fn shipped_crates_need_no_network_and_are_recorded() {
    let (project, server, index) = with_registry("leaf = '1'");
    project.write(
        "home/config.toml",
        format!("source.crates-io.replace-with = 'm'\nsource.m.registry = '{index}'\n"),
    );
    let settings = project.sh(&format!("{CARGO} vendor --respect-source-config third-party"));
    project.write("p/src/.cargo/config.toml", settings);
    server.requests();
    project.run("release ./p --out out --offline").exits(0);
    assert!(project.read("out/records/sbom.cdx.json").contains("pkg:cargo/leaf@1.0.0"));
    assert_eq!(server.requests(), [""; 0]);
}
