//! Other people's machines: an ordinary user, a toolchain of one's own, a missing program.

use loongsmith_toolchain::{Mount, Toolchain, ToolchainSpec, View};

use crate::{
    project::Project,
    support::{self, run},
};

/// Two caches are made from nothing, which is most of this test's time.
#[test]
fn an_ordinary_user_releases_and_another_cache_rebuilds_from_the_release_alone() {
    let project = Project::hello();
    project.replace("hello/port.toml", "licence", "packages = ['libffi-dev:loong64']\nlicence");
    project.replace("hello/src/hello.c", "#include", "#include <ffi.h>\n#include");
    let is_root = project.sh("id -u") == "0";
    // The first cache is spared building the emulator, and the second cannot build it.
    project.run("run -- cp /loongsmith/qemu-loongarch64 qemu").exits(0);
    project.sh("cp \"$LOONGSMITH\" loongsmith; chmod a+rx ..; chmod -R a+rwX .");
    let as_user = |cache: &str, before: &str, words: &str| {
        let mut command = support::command("env");
        command.args("setpriv --reuid=65534 --regid=65534 --clear-groups".split(' ').filter(|_| is_root));
        command
            .args(before.split_whitespace())
            .arg("./loongsmith")
            .args(words.split(' '))
            .current_dir(&project.dir);
        run(command.env("HOME", &project.dir).env("LOONGSMITH_HOME", project.path(cache)))
    };
    as_user("first", "env LOONGSMITH_QEMU=qemu", "release ./hello --out out --carry")
        .exits(0)
        .says("make the Debian root")
        .says("pass  greets");
    as_user("first", "", "clean --all").exits(0);
    assert_eq!(project.sh("rm -r hello; find first -type f"), "first/loongsmith-cache");
    as_user("second", "unshare --user --map-current-user --net", "verify out --rebuild --offline")
        .exits(0)
        .says("target programs run on Debian's QEMU")
        .says("a rebuild gives the same bytes");
}

/// The managed root stands for a machine whose distribution has a cross compiler.
#[test]
fn the_users_own_toolchain_and_sysroot_work() {
    let project = Project::hello();
    let machine =
        Toolchain::open(loongsmith_testkit::cache(), &ToolchainSpec::Managed, &["bubblewrap".to_owned()])
            .unwrap();
    let inside = |words: &str| {
        let mut command = machine
            .sandbox(View::User)
            .command(["./loongsmith"].into_iter().chain(words.split(' ')))
            .unwrap();
        run(command
            .current_dir(&project.dir)
            .env("LOONGSMITH_HOME", "cache")
            .env("LOONGSMITH_DEBIAN_SNAPSHOT", "off")
            .env("PATH", "/usr/bin")
            .env("LOONGSMITH_QEMU", "/usr/bin/qemu-loongarch64"))
    };
    project.sh("cp \"$LOONGSMITH\" loongsmith");
    inside("release ./hello --toolchain /usr --out out")
        .exits(0)
        .says("pass  greets")
        .says("no licence text was found for the C library");
    inside("verify out --rebuild").exits(2).says("name the same one with `--toolchain`");
    inside("verify out --rebuild --toolchain /usr").exits(0).says("the same bytes");
    inside("build ./hello --toolchain /usr --world old").exits(1).says("wrong-world");
    inside("build ./hello --sysroot /usr").exits(2).says("does not apply to the managed toolchain");
    inside("build ./hello --toolchain /etc").exits(2).says("there is no LoongArch C compiler");

    project
        .sh("mkdir -p sysroot/usr/include; echo '#define GREETING \"hello\"' >sysroot/usr/include/greeting.h
        sed -i 's/\"hello\"/GREETING/; 1i #include <greeting.h>' hello/src/hello.c");
    inside("build ./hello --toolchain /usr").exits(1).says("greeting.h");
    project.sh("ln -s /usr/loongarch64-linux-gnu sysroot/usr/");
    inside("build ./hello --toolchain /usr --sysroot sysroot").exits(0).says("the toolchain changed");
    project.write("sysroot/usr/include/greeting.h", "#error the new header");
    inside("build ./hello --toolchain /usr --sysroot sysroot").exits(1).says("the new header");

    project.write(
        "own/bin/loongarch64-linux-gnu-gcc",
        format!(
            "#!/bin/sh\ncase $* in *name=include) exec echo {0} ;; esac\nexec /usr/bin/loongarch64-linux-gnu-gcc-15 -isystem {0} \"$@\"\n",
            loongsmith_base::shell::quote(project.path("own/include").to_str().unwrap())
        ),
    );
    project.write("own/include/greeting.h", "#define GREETING \"hello\"");
    project.sh("chmod +x own/bin/*");
    inside("build ./hello --toolchain own").exits(0);
    project.write("own/include/greeting.h", "#error the compiler's new header");
    inside("build ./hello --toolchain own").exits(1).says("new header");

    // As GCC 13 does.
    project.write(
        "old/bin/loongarch64-unknown-linux-gnu-gcc",
        "#!/bin/sh\nexec /usr/bin/loongarch64-linux-gnu-gcc-15 $(echo \"$@\" | sed s/la664/la66/g)\n",
    );
    project.sh("chmod +x old/bin/*");
    inside("build ./hello --toolchain old --profile la664-lasx")
        .exits(2)
        .says("the compiler does not take the flags of la664-lasx");
}

/// As on a machine with systemd-resolved.
#[test]
fn with_the_users_toolchain_a_step_that_has_the_network_has_the_resolver_from_run() {
    let project = Project::hello();
    let step = "[[step]]\ndriver = 'script'\nrun = 'grep -q stub /etc/resolv.conf; test ! -e /run/private'\n[[step]]";
    project.replace("hello/port.toml", "[[step]]", step);
    let machine =
        Toolchain::open(loongsmith_testkit::cache(), &ToolchainSpec::Managed, &["bubblewrap".to_owned()])
            .unwrap();
    project.write("run/resolve/file", "# stub\n");
    project.write("run/private", "");
    project.write("bin/distcc", "#!/bin/sh\nexec \"$@\"\n");
    project.sh(&format!(
        "cp \"$LOONGSMITH\" bin/loongsmith; chmod +x bin/*; cp -a '{}/etc' etc; ln -sf ../run/resolve/file etc/resolv.conf",
        machine.root().display()
    ));
    let mut sandbox = machine.sandbox(View::User);
    for (dir, inside) in [("etc", "/etc"), ("run", "/run"), ("bin", "/usr/local/bin")] {
        sandbox.mounts.push(Mount::read_only(project.path(dir), inside));
    }
    sandbox.set_all([
        ("PATH", "/usr/local/bin:/usr/bin"),
        ("DISTCC_HOSTS", "localhost"),
        ("LOONGSMITH_HOME", "cache"),
        ("LOONGSMITH_DEBIAN_SNAPSHOT", "off"),
        ("LOONGSMITH_QEMU", "/usr/bin/qemu-loongarch64"),
    ]);
    let argv = "loongsmith build ./hello --toolchain /usr --launcher distcc".split(' ');
    run(sandbox.command(argv).unwrap().current_dir(&project.dir)).exits(0);
}

#[test]
fn a_missing_program_is_installed_only_with_consent() {
    let project = Project::hello();
    project.write("hello/empty.patch", "");
    project.replace("hello/port.toml", "[[step]]", "[[patch]]\nfile = 'empty.patch'\n[[step]]");
    project.write("bin/apt-get", "#!/bin/sh\necho \"$@\" >>asked\n");
    project.write("bin/sudo", "#!/bin/sh\nexec env \"$@\"\n");
    project.sh("chmod +x bin/*; ln -s \"$(command -v env)\" bin");
    let without_git = |words| run(project.command(words).env("PATH", project.path("bin")));
    without_git("prepare ./hello").exits(2).says("this machine lacks git").says("pass `--yes`");
    assert!(!project.path("asked").exists());
    without_git("prepare ./hello --yes").exits(2).says("did not put it on `PATH`");
    assert!(project.read("asked").ends_with("--no-install-recommends git\n"));
}

#[test]
fn offline_an_emulator_that_is_not_built_is_an_error() {
    let project = Project::new();
    project.write("bin/loongarch64-linux-gnu-gcc", "#!/bin/sh\necho /\n");
    project.sh("chmod +x bin/*");
    run(project
        .command("run --offline --toolchain . --sysroot . -- true")
        .env("LOONGSMITH_HOME", project.path("cache")))
    .exits(125)
    .says("cannot build the emulator")
    .says("once without `--offline`");
}

#[test]
fn root_in_a_namespace_of_one_id_can_download() {
    let prepared = Project::new()
        .sh("LOONGSMITH_HOME=cache unshare --user --map-root-user \"$LOONGSMITH\" prepare micropython");
    assert!(prepared.contains("patches applied"), "{prepared}");
}
