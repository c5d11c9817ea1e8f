//! `release --package`, against the formats' own installers.

use std::process::Command;

use loongsmith_testkit::{Lab, emulated, target_root};
use loongsmith_toolchain::Mount;

use crate::{
    drivers::HALF,
    project::Project,
    support::{Ran, run},
};

/// It needs its library, and a file at the prefix that it was compiled with.
const SOURCE: &str = "#include <stdio.h>\nint half(void);\n\
                      int main(void) { FILE *f = fopen(DATA, \"r\"); return !f || printf(\"%c%d\\n\", getc(f), half()) < 0; }\n";
const RECIPE: &str = r#"
summary = "100% %{name}\nArchitecture: all"
depends = ['../half']
[[step]]
driver = 'script'
run = """
mkdir "$PREFIX/bin" "$PREFIX/share"
echo x >"$PREFIX/share/the 数据"
$CC -DDATA="\\"$PREFIX/share/the 数据\\"" main.c -lhalf -Wl,-rpath,'$ORIGIN/../lib' -o "$PREFIX/bin/demo"
"""
[[output]]
path = 'bin'
[[output]]
path = 'share'
kind = 'data'
"#;

fn project() -> Project {
    let project = Project::new();
    project.port_with("half", HALF, &[("half.c", "int half(void) { return 21; }\n")]);
    project.port_with("demo", RECIPE, &[("main.c", SOURCE), ("LICENSE", "the text")]);
    project
}

/// Runs the script on a loong64 system of the project's own, which has its packages in `/tmp/out`.
fn on_target(project: &Project, script: &str) -> Ran {
    let root = project.path("root");
    if !root.exists() {
        run(Command::new("cp")
            .arg("-a")
            .arg(target_root(&["dpkg", "rpm", "diffutils", "findutils", "tar"]))
            .arg(&root))
        .exits(0);
        project.sh("mkdir -p root/opt root/var/lib/dpkg");
    }
    let mut sandbox = emulated(&root);
    sandbox
        .mounts
        .extend(["usr", "var", "opt"].map(|dir| Mount::writable(root.join(dir), format!("/{dir}"))));
    sandbox.mounts.push(Mount::read_only(project.path("out/packages"), "/tmp/out"));
    // The installers give their files to root, and try to remove `/opt` after them.
    let argv = sandbox.launcher().unwrap().into_iter().map(|word| match word.to_str() {
        Some("1000") => "0".into(),
        Some("--remount-ro") => "--dir".into(),
        _ => word,
    });
    run(Command::new("env").args(argv).args(["sh", "-ec", script]))
}

#[test]
fn the_targets_own_tools_install_run_and_remove_the_packages() {
    let project = project();
    let release = "release ./demo --package deb,rpm --package OCI --package tar --out";
    project.run(&format!("{release} out")).exits(0).prints("demo_1.0-1_loong64.deb installs in /opt/demo");
    project
        .run("verify out")
        .exits(0)
        .prints("passes the audit")
        .prints("install prefix written into them since their checks ran: lib/pkgconfig/half.pc, bin/demo");
    project.run(&format!("{release} again --workspace other")).exits(0);
    project.sh("diff -r out/packages again/packages");

    let (dpkg, rpm) = ("dpkg --force-bad-path --log=/dev/null", "rpm --dbpath /var/rpm");
    on_target(&project, &format!("{dpkg} -i /tmp/out/*.deb || {{ {dpkg} --purge demo; false; }}"))
        .exits(1)
        .says("depends on libc6 (>= 2.36)");
    on_target(&project, &format!("{rpm} -i /tmp/out/*.rpm"))
        .exits(1)
        .says("libc.so.6(GLIBC_2.36)(64bit) is needed");
    for (install, remove) in [
        (format!("{dpkg} --force-depends -i /tmp/out/*.deb"), format!("{dpkg} --remove demo")),
        (format!("{rpm} --nodeps -i /tmp/out/*.rpm"), format!("{rpm} -e demo")),
    ] {
        let script = format!(
            "{install}; cd /; demo; cat /usr/share/doc/demo/licences/ports/demo/LICENSE; {remove}; \
             test -z \"$(find /opt /usr/bin /usr/share/doc -name 'demo*')\""
        );
        on_target(&project, &script).exits(0).prints("x21\nthe text");
    }

    let lab = Lab::new(&["umoci"]);
    fs_err::copy(project.path("out/packages/demo-1.0-loong64.oci.tar"), lab.path("image.tar")).unwrap();
    let settings = lab.sh("mkdir image; tar -xf image.tar -C image; umoci unpack --rootless --image image:1.0 bundle; cat bundle/config.json");
    assert!(settings.contains("\"/opt/demo/bin/demo\""), "{settings}");
    run(&mut emulated(&lab.path("bundle/rootfs")).command(["demo"]).unwrap()).exits(0).prints("x21\n");
}

#[test]
fn verify_sees_a_package_with_other_files_although_its_checksums_agree() {
    let project = project();
    project.run("release ./demo --package tar --prefix /usr --out out").exits(0);
    let file = "out/packages/demo-1.0-loongarch64.tar.gz";
    let before = project.sum(file);
    project.sh(&format!("mkdir t; tar -xf {file} -C t; test -f t/usr/bin/demo; echo y >t/usr/share/added; tar -czf {file} -C t usr"));
    project.run("verify out").exits(1).prints("release-changed");
    project.replace("out/loongsmith-release.json", before.as_str(), project.sum(file).as_str());
    project.sh("cd out; cut -c67- SHA256SUMS | xargs -d '\\n' sha256sum >../sums; cat ../sums >SHA256SUMS");
    project.run("verify out").exits(1).prints("its files are not the release's").prints("usr/share/added");
}

#[test]
fn a_package_has_its_distributions_names() {
    let project = Project::hello();
    let fields =
        |dir: &str| project.sh(&format!("dpkg-deb --field {dir}/packages/*.deb Architecture Depends"));
    project.run("release ./hello --system uos-20 --workspace old --package deb --out uos").exits(0);
    assert!(
        fields("uos").starts_with("Architecture: loongarch64\nDepends: libc6 (>= 2.2"),
        "{}",
        fields("uos")
    );
    assert!(project.sh("ar t uos/packages/*.deb").ends_with("data.tar.xz"));

    project.replace("hello/port.toml", "[[source]]", "packages = ['zlib1g-dev:loong64']\n[[source]]");
    project.replace("hello/port.toml", "['hello']", "['hello', 'LDLIBS=-Wl,--no-as-needed -lz']");
    project.run("release ./hello --package deb --out debian").exits(0);
    assert!(
        fields("debian").starts_with("Architecture: loong64\n")
            && fields("debian").contains("zlib1g (>= 1:1.")
    );

    let project = Project::hello();
    for (options, words) in [
        ("--system alpine --package deb", "not known to install .deb"),
        ("--system uos-20 --package oci", "stand-in"),
        ("--package tar --prefix /opt/../etc", "cannot be an install prefix"),
        ("--package dev", "did you mean `deb`"),
    ] {
        project.run(&format!("release ./hello {options} --out no")).exits(2).reports(words);
    }
}
