//! The Cargo driver.

use crate::project::{LOCAL_SOURCE, Project};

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
    project.write("p/src/.cargo/config.toml", "[build]\nrustflags = ['-Ctarget-feature=+lasx']\n");
    let rest = "[[step]]\ndriver = 'cargo'\n[[output]]\npath = 'bin/p'\nfrom = 'target/loongarch64-unknown-linux-gnu/release/p'\n";
    project.port("p", &[LOCAL_SOURCE, rest].concat());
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
    project.run("build ./p --profile generic --workspace plain").exits(2).says("standard library needs LSX");

    project.run("release ./p --out out").exits(0);
    assert!(project.read("out/records/sbom.cdx.json").contains("pkg:cargo/itoa@1.0.15"));
    assert!(project.path("out/records/licences/crates/itoa-1.0.15/LICENSE-MIT").exists());
    project.run("verify out --rebuild --offline").exits(0).says("the same bytes");
}
