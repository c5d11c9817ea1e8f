//! `scan` as a command. Its rules are tested in `crates/scan`.

use loongsmith_testkit::debian_package;

use crate::{
    project::Project,
    support::{Ran, loongsmith, run},
};

fn scan(project: &Project, words: &str) -> Ran {
    run(loongsmith(["scan"]).args(words.split(' ')).current_dir(&project.dir))
}

fn faulty() -> Project {
    let project = Project::new();
    project.write("demo/a.c", "#ifdef __loongarch64__\n#endif\n");
    project.write("demo/源 码/<b>.c", "void spin(void) { _mm_pause(); /* \x1b[2J */ }\n");
    project
}

#[test]
fn the_worst_comes_first_with_its_lines_consequence_and_cure() {
    assert_eq!(
        scan(&faulty(), "demo").exits(1).stdout,
        "error[x86-only]: only x86 has `_mm_pause`
  --> demo/源 码/<b>.c:1
   = 1 | void spin(void) { _mm_pause(); /* \\u{1b}[2J */ }
   = the file does not compile
help: keep it under `#if defined(__x86_64__) || defined(__i386__)`, and give other CPUs a portable form

warning[wrong-macro]: no compiler defines `__loongarch64__`
  --> demo/a.c:1
   = 1 | #ifdef __loongarch64__
   = the branch is never taken
help: test `__loongarch_lp64`; `--fix` writes the patch

1 error, 1 warning in 2 files
"
    );
}

#[test]
fn every_format_and_every_archive_has_the_findings() {
    let project = faulty();
    project.sh("tar czf a.tar.gz demo; tar cf a.tar demo; python3 -m zipfile -c a.zip demo");
    for (input, top) in [("demo", ""), ("a.tar.gz", "a.tar.gz!"), ("a.tar", "a.tar!"), ("a.zip", "a.zip!")] {
        let json = scan(&project, &format!("{input} --format json")).exits(1).json();
        let finding = &json["findings"][1];
        assert_eq!(finding["path"], format!("{top}demo/a.c"));
        assert_eq!([&finding["rule"], &finding["severity"]], ["wrong-macro", "warning"]);
        assert!(finding["line"] == 1 && finding["message"].is_string() && finding["help"].is_string());
    }
    let sarif: serde_json::Value =
        serde_json::from_str(&scan(&project, "demo --format SARIF").exits(1).stdout).unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "x86-only");
    assert!(!scan(&project, "demo --format html").exits(1).says("&lt;b&gt;.c:1").stdout.contains("<b>.c"));
}

#[test]
fn a_finding_is_silenced_only_with_a_reason_which_the_report_keeps() {
    let project = faulty();
    scan(&project, "demo --allow x86-only").exits(2).says("give a reason");
    scan(&project, "demo --allow x68=typo").exits(2).says("no rule is called `x68`");
    scan(&project, "demo --allow x86-only:other/*=unused").exits(1).says("silenced nothing");
    scan(&project, "demo --allow x86-only:源*=unused --severity error").exits(0).says(".c:1: unused");
    project.write("demo/a.c", "// loongsmith: allow(wrong-macro)\n#ifdef __loongarch64__\n#endif\n");
    scan(&project, "demo --exclude 源*").exits(1).says("not checked: 源 码: excluded");
    project.replace("demo/a.c", "macro)", "macro) the vendor defines it");
    scan(&project, "demo --exclude 源*")
        .exits(0)
        .says("silenced: wrong-macro in demo/a.c:2: the vendor defines it");
}

#[test]
fn what_cannot_be_scanned_is_no_pass() {
    let project = faulty();
    project.sh("mkdir empty; tar cf a.tar demo; head -c 2048 a.tar >cut.tar; echo text >notes.txt");
    scan(&project, "absent").exits(2).says("cannot read `absent`");
    scan(&project, "empty").exits(2).says("holds no source");
    scan(&project, "cut.tar").exits(2).says("cannot read `cut.tar`");
    scan(&project, "notes.txt").exits(2).says("no tar or zip archive");
}

#[test]
fn a_damaged_archive_is_no_pass() {
    let project = faulty();
    project.sh(r#"tar cf a.tar demo; : >empty.tgz; gzip <a.tar | head -c 40 >cut.tgz
        python3 -c 'import gzip; open("bad.tgz", "wb").write(gzip.compress(open("a.tar", "rb").read(), 0).replace(b"_mm", b"_xx"))'"#);
    scan(&project, "bad.tgz").exits(2).says("checksum");
    scan(&project, "cut.tgz").exits(2).says("cut off");
    scan(&project, "empty.tgz").exits(2).says("is empty");
}

#[test]
fn a_comment_silences_only_its_own_line_and_needs_its_own_reason() {
    let project = Project::new();
    project.write("a.c", "/* loongsmith: allow(x86-only) */ void f(void) { _mm_pause(); }\n");
    scan(&project, "a.c").exits(1);
    project.write("a.c", "/* loongsmith: allow(x86-only) why */ void f(void) { _mm_pause(); }\nvoid g(void) { _mm_mfence(); }\n");
    scan(&project, "a.c").exits(1).says("only x86 has `_mm_mfence`").says("a.c:1: why\n");
}

#[test]
fn names_in_gbk_and_links_are_scanned_and_fixed() {
    let project = Project::new();
    project.sh(r#"mkdir -p demo/src; cd demo; echo text >README; printf '// a\rint a;\r' >src/mac.c
        for name in '\262\342' '\271\244' '\274\323'; do printf '#ifdef __loongarch64__\n#endif\n' >"src/$(printf $name).c"; done
        ln -s "$(printf '\262\342').c" src/soft.c; ln -s ../README src/text.c; tar cf ../flat.tar README src"#);
    scan(&project, "demo --exclude demo/src/soft.c").exits(1).says("3 warnings").says(r"src/\xb2\xe2.c:1");
    scan(&project, "flat.tar")
        .exits(1)
        .says("4 warnings")
        .says("text.c: a link to no source")
        .says("mac.c: its lines end in CR");
    project
        .sh("for input in demo flat.tar; do $LOONGSMITH scan $input --fix >$input.patch || test $? = 1; done
        cmp demo.patch flat.tar.patch; cd demo; git apply ../demo.patch");
    scan(&project, "demo").exits(0);
}

#[test]
fn the_patch_of_fix_applies_and_mends() {
    let project = Project::new();
    let fresh = debian_package("autotools-dev").join("usr/share/misc");
    for name in ["config.sub", "config.guess"] {
        let old = std::fs::read_to_string(fresh.join(name)).unwrap().replace("loongarch", "other");
        project.write(&format!("demo/build aux/{name}"), old);
    }
    project.write("demo/a.c", b"/* \xe9 */\r\n#if defined(__loongarch64__)\r\n#endif");
    project.write("demo/Makefile", "ifeq ($(shell uname -m),loongarch64)\nCFLAGS = -mabi=lp64\nendif\n");
    let knows = "sh 'demo/build aux/config.sub' loongarch64-linux-gnu || echo no";
    project.sh("$LOONGSMITH scan demo --fix >fix.patch || test $? = 1");
    assert_eq!(project.sh(knows), "no");
    project.sh("cd demo; git apply ../fix.patch");
    assert_eq!(project.sh(knows), "loongarch64-unknown-linux-gnu");
    assert_eq!(
        std::fs::read(project.path("demo/a.c")).unwrap(),
        b"/* \xe9 */\r\n#if defined(__loongarch_lp64)\r\n#endif"
    );
    assert_eq!(scan(&project, "demo --fix").exits(0).says("nothing to repair").stdout, "");
}
