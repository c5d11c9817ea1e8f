//! What must not get into a release: stray files, secrets, and outputs that cannot be read.

use crate::{project::Project, support::run};

const DATA: &str = "[[output]]\npath = 'out'\nkind = 'data'\n";

#[test]
fn a_build_and_a_release_get_the_named_files_and_no_stray_one() {
    let project = Project::new();
    let script =
        "sh $PORT_DIR/make.sh; ls $PORT_DIR/data; find . /loongsmith/ports/p/port | sort >$PREFIX/out";
    project.port("p", &format!("files = ['.wanted']\n[[source]]\npath = '..'\nexclude = ['p']\n[[step]]\ndriver = 'script'\nrun = '{script}'\n{DATA}"));
    project.write("p/make.sh", "cat \"$PORT_DIR/我 的.txt\" main.c .tracked .wanted");
    project.write(".gitignore", "ignored*\n/out\n/work\n");
    for name in ["p/我 的.txt", "p/data/table", "main.c", ".tracked", ".wanted"] {
        project.write(name, "named");
    }
    for dir in [".", "p", "p/data", "p/data/deep", "p/checks"] {
        for name in [".env", ".private", "ignored.c", "main.c~", "notes.txt", "deploy.pem", "id_rsa"] {
            project.write(&format!("{dir}/{name}"), "STRAY");
        }
    }
    project.write("p/plans", "STRAY");
    project.sh("git init -q; git add main.c .tracked");
    project.run("release ./p --out out").exits(0);
    let seen = project.read("out/out");
    for stray in [".env", ".private", "ignored", "~", "notes", "pem", "id_rsa", "plans"] {
        assert!(!seen.contains(stray), "{seen}");
    }
    assert_eq!(
        project.sh("cd out/records/ports/p; find . -type f | LC_ALL=C sort | xargs"),
        "./data/table ./make.sh ./port.toml ./我 的.txt"
    );
    project.run("verify out --rebuild").exits(0).says("the same bytes");

    project.write("p/make.sh", ". $PORT_DIR/.env || true");
    project.write("p/.env", "A=b");
    project.run("release ./p --out no --workspace work").exits(1).says("`.env`, which may hold passwords");
}

#[test]
fn no_password_or_token_reaches_a_release_a_log_or_a_message() {
    let project = Project::new();
    project.write("www/f", "text");
    let url = project.serve().replace("//", "//me:SECRET1@");
    let recipe = |step: &str| {
        format!(
            "[options.index]\ndefault = ''\nenv = 'MY_INDEX'\n[options.api-token]\ndefault = ''\n\
             [options.mirror]\ndefault = 'http://a.invalid/?k=SECRET2'\nlocal = true\n\
             [[source]]\nurl = ['{url}/f', 'http://a.invalid/f?id=SECRET3']\nsha256 = '{}'\nunpack = false\n\
             [[step]]\ndriver = 'script'\nrun = 'env; {step}'\n{DATA}\
             [[check]]\nname = 'c'\nrun = 'env; echo retry $OPT_API_TOKEN >>$RESULTS'",
            project.sum("www/f")
        )
    };
    let says_none = |words: &str, status| {
        let mut command = project.command(&format!("{words} --set api-token=SECRET4"));
        let ran = run(command.env("MY_INDEX", "http://me:a/SECRET5@a.invalid/")).exits(status);
        assert!(!format!("{ran:?}").contains("SECRET"), "{ran:?}");
        ran
    };
    project.port("p", &recipe("cp f $PREFIX/out"));
    says_none("build ./p -n", 0);
    says_none("build ./p -n --format json", 0);
    says_none("release ./p --out out", 0);
    assert_eq!(project.sh("grep -r SECRET out work/ports/p/logs || true"), "");
    project.run("verify out --rebuild --offline").exits(0).says("the same bytes");

    project.port("p", &recipe("echo error: $OPT_API_TOKEN $OPT_INDEX; false"));
    says_none("test ./p --junit report.xml --format json", 1).says("error: ***");
    assert!(!project.read("report.xml").contains("SECRET"));
    project.port("p", &recipe("echo $OPT_INDEX >$PREFIX/out"));
    says_none("release ./p --out no", 1).says("`out` holds a password or token");
}

#[test]
fn an_output_that_cannot_be_read_does_not_pass_as_data() {
    let project = Project::new();
    let step = "[[step]]\ndriver = 'script'\nrun = 'seq 9999 >a; tar cz a | head -c 999 >$PREFIX/out'\n";
    project.port("p", &[step, DATA].concat());
    project.run("build ./p").exits(1).says("cannot be read, so it may hide code");
}

#[test]
fn a_secret_in_an_output_is_found_compressed_and_after_it_is_forgotten() {
    for pack in ["cat", "gzip", "cat >a; tar cz a", "base64 -w 7"] {
        let project = Project::new();
        let step = format!(
            "[[step]]\ndriver = 'script'\nrun = '(seq 999; echo \"$OPT_KEY\") | {pack} >$PREFIX/out'\n"
        );
        project.port(
            "p",
            &format!("[options.key]\ndefault = ''\nlocal = true\nenv = 'API_TOKEN'\n{step}{DATA}"),
        );
        run(project.command("release ./p --out out").env("API_TOKEN", "$SECRET"))
            .exits(1)
            .says("holds a password");
        project.run("release ./p --out out").exits(1).says("holds a password");
        project.run("clean p").exits(0);
        project.run("release ./p --out out").exits(0);
    }
}

#[test]
fn a_log_holds_no_secret_even_while_its_step_runs() {
    let project = Project::new();
    let step = "[[step]]\ndriver = 'script'\nrun = 'echo \"$OPT_API_TOKEN\" >$PREFIX/out'\n";
    project.port("dep", &format!("[options.api-token]\ndefault = ''\n{step}{DATA}"));
    let makefile = "all:\n\tcat $(DEP_DEP)/out; echo waiting; sleep 60\n";
    let step = "[options.password]\ndefault = ''\n[[step]]\ndriver = 'make'\nargs = ['A=${OPT_PASSWORD}']\n";
    project.port_with("p", &format!("depends = ['../dep']\n{step}{DATA}"), &[("Makefile", makefile)]);
    let mut command =
        project.command("build ./p --set password=it'sSECRET1 --set api-token=SECRET2a\nSECRET3a");
    let mut child = command.spawn().unwrap();
    let log = || std::fs::read_to_string(project.path("work/ports/p/logs/step-1.log")).unwrap_or_default();
    while !log().contains("\nwaiting") {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(log().contains("***") && !log().contains("SECRET"), "{}", log());
}

#[test]
fn another_encoding_and_a_lost_repository_let_nothing_through() {
    let project = Project::new();
    let step = "[[step]]\ndriver = 'script'\nrun = 'sh $PORT_DIR/a.sh; ls >$PREFIX/out'\n";
    project.port_with("p", &[step, DATA].concat(), &[("a.c", ""), ("local.conf", "")]);
    project.write("p/a.sh", b"# \xc1\xfa\xd0\xbe\n: https://me:SECRET1@a.invalid/\n");
    project.write("p/.git", "gitdir: /nowhere\n");
    project.write("p/.gitignore", "local.conf\n");
    project.run("release ./p --out out").exits(0);
    assert_eq!(project.read("out/out"), "a.c\n");
    let script = std::fs::read(project.path("out/records/ports/p/a.sh")).unwrap();
    assert_eq!(script, b"# \xc1\xfa\xd0\xbe\n: https://me:***@a.invalid/\n");
}

#[test]
fn a_key_under_any_name_is_not_published() {
    let key =
        format!("-----BEGIN RSA {0} KEY-----\n{1}\n-----END RSA {0} KEY-----\n", "PRIVATE", "A".repeat(70));
    let step = "[[step]]\ndriver = 'script'\nrun = 'ls >$PREFIX/out'\n";
    for contents in [key, format!("token = 'ghp_{}'\r\n", "a1".repeat(18))] {
        let project = Project::new();
        project.port_with("p", &[step, DATA].concat(), &[("deploy", &contents)]);
        project
            .run("release ./p --out carried --carry")
            .exits(1)
            .says("deploy` holds a private key or a token");
        assert!(!project.path("carried").exists());
        project.run("release ./p --out out").exits(0);
        project.replace("p/port.toml", "ls >", "ls $PORT_DIR/run.sh >");
        project.write("p/run.sh", &contents);
        project.replace("p/port.toml", "[[source]]", "[[source]]\nexclude = ['run.sh']");
        project.run("release ./p --out named").exits(1).says("run.sh` holds a private key or a token");
        project.replace("p/port.toml", "format = 1", "format = 1\nfiles = ['run.sh']");
        project.run("release ./p --out named").exits(0);
    }
}

#[test]
fn a_killed_check_leaves_no_secret_in_its_log() {
    let project = Project::new();
    let step = "[options.password]\ndefault = ''\nlocal = true\n[[step]]\ndriver = 'script'\nrun = 'ls >$PREFIX/out'\n";
    let check = "[[check]]\nname = 'a'\nrun = 'echo $OPT_PASSWORD; touch said; [ $OPT_PASSWORD = SECRET2 ] || sleep 60'\n";
    project.port("p", &[step, DATA, check].concat());
    let mut child = project.command("test ./p --set password=SECRET1").spawn().unwrap();
    while !project.path("work/ports/p/checks/a/work/said").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(project.sh("grep -rl SECRET work/ports/p/logs || true"), "");
    project.run("test ./p --set password=SECRET2").exits(0);
    assert!(project.read("work/ports/p/logs/check-a-emulator.log").ends_with("\n***\n"));
}
