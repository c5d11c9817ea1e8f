//! What the cache shares, and what `clean --unused` frees.

use std::os::unix::fs::MetadataExt;

use loongsmith_testkit::{Lab, cache};

use crate::{project::Project, support::run};

#[test]
fn roots_share_the_files_of_a_package_that_both_add() {
    let inode = |packages: &[&str]| Lab::new(packages).root().join("usr/bin/jo").metadata().unwrap().ino();
    let [one, other] = std::thread::scope(|scope| {
        [&["jo"][..], &["jo", "ed"]]
            .map(|packages| scope.spawn(move || inode(packages)))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(one, other);
}

/// In a copy of the cache that has only links to its files, so that nothing of the real one is freed.
#[test]
fn only_what_no_workspace_needs_is_freed() {
    let project = Project::hello();
    project.run("run -- true").exits(0);
    let (base, with_jo) = (Lab::new(&[]), Lab::new(&["jo"]));
    let home = tempfile::tempdir_in(cache().area("scratch").unwrap()).unwrap();
    let mut copy = crate::support::command("sh");
    let script = r#"cd "$0"; home=$1; shift; mkdir "$home/roots"; cp -al store emulator loongsmith-cache "$home"
                    cp -a debian "$home"; cp -al "$@" "$home/roots""#;
    run(copy.args(["-ec", script]).arg(cache().dir()).arg(home.path()).args([base.root(), with_jo.root()]))
        .exits(0);
    let loongsmith = |words: &str| run(project.command(words).env("LOONGSMITH_HOME", home.path())).exits(0);
    let clean = |more: &[&str]| {
        run(crate::support::loongsmith(["clean", "--unused"]).args(more).env("LOONGSMITH_HOME", home.path()))
            .exits(0)
    };
    let has = |lab: &Lab| home.path().join("roots").join(lab.root().file_name().unwrap()).exists();

    project.replace(
        "hello/port.toml",
        "[[source]]",
        "default-system = 'debian'\npackages = ['jo']\n[[source]]",
    );
    loongsmith("test ./hello");
    clean(&[]);
    loongsmith("test ./hello --offline").prints("is up to date");

    project.replace("hello/port.toml", "packages = ['jo']", "");
    loongsmith("test ./hello");
    clean(&["--dry-run"]).prints("would remove");
    assert!(has(&with_jo));
    clean(&[]);
    assert!(has(&base) && !has(&with_jo));
    loongsmith("release ./hello --offline --carry --out out");

    loongsmith("clean");
    clean(&[]);
    assert!(!has(&base) && home.path().join("store").read_dir().unwrap().next().is_none());
}
