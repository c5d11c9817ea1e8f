//! `prepare`: pinned sources and ordered patches.

use crate::{
    project::{LOCAL_SOURCE, Project},
    support::run,
};

const GIT: &str =
    "git -c user.name=t -c user.email=t@example.invalid -c commit.gpgsign=false -c tag.gpgsign=false";

/// Nothing in it is in the cache yet, since its contents are new.
fn with_tree() -> Project {
    let project = Project::new();
    project.write("demo-1.0/a.txt", "one\ntwo\nthree\n");
    project.write("demo-1.0/unique", project.dir.to_str().unwrap());
    project.sh("mkdir www; tar czf www/demo.tar.gz demo-1.0");
    project
}

fn patch(from: &str, to: &str) -> String {
    format!("--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n one\n-{from}\n+{to}\n three\n")
}

#[test]
fn a_download_is_pinned_and_may_have_several_locations() {
    let project = with_tree();
    let (url, sum) = (project.serve(), project.sum("www/demo.tar.gz"));
    project.write("www/other.tar.gz", "other bytes");
    project.port("p", &format!("[[source]]\nurl = '{url}/other.tar.gz'\nsha256 = '{sum}'\n"));
    let wrong = project.run("prepare ./p").exits(1).says("wrong checksum").says(&format!("expected {sum}"));
    wrong.says(&format!("actual   {}", project.sum("www/other.tar.gz")));
    project.port(
        "p",
        &format!(
            "[[source]]\nurl = ['{url}/gone', '{url}/other.tar.gz', '{url}/demo.tar.gz']\nsha256 = '{sum}'\n"
        ),
    );
    project.run("prepare ./p --offline").exits(2).says("is not in the cache, and `--offline` is set");
    project.run("prepare ./p").exits(0).says("a later location had it");
    project.run("prepare ./p --offline --workspace second").exits(0);
    assert_eq!(project.read("second/ports/p/source/a.txt"), "one\ntwo\nthree\n");
}

#[test]
fn an_archive_path_that_leaves_its_folder_is_refused() {
    let project = with_tree();
    let url = project.serve();
    project.sh("mkdir victim; ln -s \"$PWD/victim\" link
        tar cPf www/up.tar --transform s,^demo-1.0,../../../../victim, demo-1.0/unique
        tar cPf www/absolute.tar \"$PWD/demo-1.0/unique\"
        tar cf www/link.tar link; tar rf www/link.tar --transform s,^demo-1.0,link, demo-1.0/unique
        head -c 100 www/demo.tar.gz >www/cut.tar");
    for (name, message) in [
        ("up", "leaves its directory"),
        ("absolute", "leaves its directory"),
        ("link", "through a link"),
        ("cut", "cannot unpack `cut.tar`"),
    ] {
        project.port(
            "p",
            &format!(
                "[[source]]\nurl = '{url}/{name}.tar'\nsha256 = '{}'\n",
                project.sum(&format!("www/{name}.tar"))
            ),
        );
        project.run("prepare ./p").exits(1).says(message);
    }
    assert_eq!(project.sh("ls -A victim"), "");
}

#[test]
fn a_tag_is_checked_against_its_commit() {
    let project = with_tree();
    let commit = project.sh(&format!("cd demo-1.0; git init -qb main; git add .; {GIT} commit -qm a; {GIT} tag -am v v1; git rev-parse HEAD"));
    let port = |pin: &str| {
        project.port("p", &format!("[[source]]\ngit = '../demo-1.0'\n{pin}\ncommit = '{commit}'\n"))
    };
    port("branch = 'main'");
    project.run("prepare ./p").exits(0);
    assert!(
        project.path("work/ports/p/source/a.txt").exists()
            && !project.path("work/ports/p/source/.git").exists()
    );
    let moved = project.sh(&format!(
        "cd demo-1.0; {GIT} commit -qm b --allow-empty; {GIT} tag -f v1 >/dev/null; git rev-parse HEAD"
    ));
    port("tag = 'v1'");
    project
        .run("prepare ./p")
        .exits(1)
        .says("the tag `v1` of ../demo-1.0 has moved")
        .says(&format!("actual   {moved}"));
    port("tag = 'v2'");
    project.run("prepare ./p").exits(2).says("cannot fetch refs/tags/v2");
}

#[test]
fn an_sdist_comes_through_the_users_pip_settings() {
    let project = with_tree();
    let url = project.serve();
    project.write("www/simple/my-demo/index.html", "<a href=\"../../demo.tar.gz#sha256=0\">demo.tar.gz</a>");
    project.port(
        "p",
        &format!(
            "[[source]]\npypi = 'My_Demo'\nfile = 'demo.tar.gz'\nsha256 = '{}'\n",
            project.sum("www/demo.tar.gz")
        ),
    );
    run(project
        .command("prepare ./p")
        .env("PIP_INDEX_URL", format!("{url}/simple"))
        .env("PIP_EXTRA_INDEX_URL", ""))
    .exits(0);
    assert!(project.path("work/ports/p/source/a.txt").exists());
}

#[test]
fn patches_apply_in_order_or_say_what_is_wrong() {
    let project = Project::new();
    project.sh("git init -q");
    project.write("p/src/a.txt", "one\ntwo\nthree\n");
    project.write("p/1.patch", patch("two", "2"));
    project.write("p/2.patch", format!("\u{feff}{}", patch("2", "deux").replace('\n', "\r\n")));
    project.port("p", &format!("{LOCAL_SOURCE}[[patch]]\nfile = '1.patch'\n[[patch]]\nfile = '2.patch'\n"));
    project.run("prepare ./p").exits(0).says("2 patches applied");
    assert_eq!(project.read("work/ports/p/source/a.txt"), "one\ndeux\nthree\n");
    for (text, message) in [
        (patch("other", "x"), "the patch 2.patch does not apply"),
        (patch("2", "x") + "+added by hand\n", "is past the end of its hunk"),
        (patch("two", "2"), "the source has this change already"),
        (patch("2", "x  "), "has whitespace damage"),
        ("<html>Not found</html>".to_owned(), "does not apply"),
        (String::new(), "does not apply"),
        (patch("2", "x").replace("/a.txt", "/../../a.txt"), "does not apply"),
    ] {
        project.write("p/2.patch", text);
        project.run("prepare ./p").exits(1).says(message);
    }
    project.replace("p/port.toml", "2.patch", "3.patch");
    project.run("prepare ./p").exits(2).says("the patch `3.patch` is not a file");
}

#[test]
fn a_compressed_patch_is_pinned_before_and_after_unpacking() {
    let project = with_tree();
    project.write("x.patch", patch("two", "2"));
    project.sh("gzip -c x.patch >www/x.patch.gz");
    let (packed, unpacked, url) = (project.sum("www/x.patch.gz"), project.sum("x.patch"), project.serve());
    let port = |more: &str| {
        project.port("p", &format!("[[source]]\npath = '../demo-1.0'\n[[patch]]\nurl = '{url}/x.patch.gz'\nsha256 = '{packed}'\n{more}\n"));
        project.run("prepare ./p")
    };
    port("").exits(2).says(&format!("unpacked-sha256 = \"{unpacked}\""));
    port(&format!("unpacked-sha256 = '{packed}'")).exits(1).says("wrong checksum for the unpacked patch");
    port(&format!("unpacked-sha256 = '{unpacked}'")).exits(0);
    assert_eq!(project.read("work/ports/p/source/a.txt"), "one\n2\nthree\n");
}
