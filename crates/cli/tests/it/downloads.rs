//! Fetching from servers that ask for more than a plain request: broken connections, passwords, moving branches.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
};

use crate::{project::Project, support::run};

/// Answers each request on loopback with what `respond` makes of its head and the server's URL.
fn serve(respond: impl Fn(&str, &str) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let own = url.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let _ = stream.write_all(&respond(&head, &own));
        }
    });
    url
}

fn response(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body]
        .concat()
}

/// With an archive that is not in the cache yet, and its bytes.
fn with_archive() -> (Project, Vec<u8>) {
    let project = Project::new();
    project.write("demo-1.0/Makefile", format!("# {}\nall:\n", project.dir.display()));
    project.sh("mkdir -p www/demo; tar czf www/demo-1.0.tar.gz demo-1.0");
    let bytes = std::fs::read(project.path("www/demo-1.0.tar.gz")).unwrap();
    (project, bytes)
}

fn pin(project: &Project, location: &str) {
    let checksum = project.sum("www/demo-1.0.tar.gz");
    project.port("p", &format!("[[source]]\n{location}\nfile = 'demo-1.0.tar.gz'\nsha256 = '{checksum}'\n"));
}

#[test]
fn a_cut_download_goes_on_from_where_it_was() {
    let (project, bytes) = with_archive();
    let (expected, (sender, offsets)) = (Vec::from_iter((0..bytes.len()).step_by(30)), mpsc::channel());
    let url = serve(move |head, _| {
        let range =
            head.split_once("Range: bytes=").and_then(|(_, rest)| rest.split('-').next()?.parse().ok());
        let (from, size) = (range.unwrap_or(0), bytes.len());
        sender.send(from).unwrap();
        let partial = format!("206 Partial Content\r\nContent-Range: bytes {from}-{}/{size}", size - 1);
        response(if from == 0 { "200 OK" } else { &partial }, size - from, &bytes[from..size.min(from + 30)])
    });
    pin(&project, &format!("url = '{url}/f'"));
    project.run("prepare ./p").exits(0);
    assert_eq!(Vec::from_iter(offsets.try_iter()), expected);
}

#[test]
fn a_server_that_cannot_resume_is_asked_again_but_not_for_ever() {
    for (cuts, status) in [(1, 0), (1000, 2)] {
        let (project, bytes) = with_archive();
        let served = std::cell::Cell::new(0);
        let url = serve(move |_, _| {
            let sent = if served.replace(served.get() + 1) < cuts { 30 } else { bytes.len() };
            response("200 OK", bytes.len(), &bytes[..sent])
        });
        pin(&project, &format!("url = '{url}/f'"));
        let ran = project.run("prepare ./p").exits(status);
        // The help line is a way out.
        if let Some((_, rest)) = ran.stderr.split_once("save it as `") {
            std::fs::copy(project.path("www/demo-1.0.tar.gz"), rest.split('`').next().unwrap()).unwrap();
        }
        project.run("prepare ./p --offline").exits(0);
    }
}

fn with_index(project: &Project, words: &str, index: &str) -> Command {
    let mut command = project.command(words);
    command.env("PIP_CONFIG_FILE", "/dev/null").env("PIP_INDEX_URL", index);
    command.env_remove("PIP_EXTRA_INDEX_URL").env_remove("PIP_FIND_LINKS");
    command
}

#[test]
fn an_indexs_password_goes_with_links_to_the_same_server() {
    let (project, bytes) = with_archive();
    let url = serve(move |head, url| {
        let page = format!("<a href='{url}/files/demo-1.0.tar.gz'>demo</a>");
        let body = if head.contains("/files/") { &bytes } else { page.as_bytes() };
        // me:s3cr@t
        let status = if head.contains("Basic bWU6czNjckB0") { "200 OK" } else { "401 Unauthorized" };
        response(status, body.len(), body)
    });
    pin(&project, "pypi = 'demo'");
    let index = |password: &str| url.replace("//", &format!("//me:{password}@"));
    let refused = run(&mut with_index(&project, "prepare ./p", &index("s3cret"))).exits(2).says("401");
    assert!(!refused.stderr.contains("s3cr"));
    run(&mut with_index(&project, "prepare ./p", &index("s3cr%40t"))).exits(0);
}

#[test]
fn an_index_may_be_a_directory() {
    for scheme in ["file://", ""] {
        let (project, _) = with_archive();
        project.write("www/demo/index.html", "<a href='../demo-1.0.tar.gz'>demo</a>");
        pin(&project, "pypi = 'demo'");
        let index = format!("{scheme}{}", project.path("www").display());
        run(&mut with_index(&project, "init pypi:other", &index)).exits(2).says("has no source distribution");
        run(&mut with_index(&project, "prepare ./p", &index)).exits(0);
    }
}

#[test]
fn only_a_trusted_host_may_have_a_certificate_that_nobody_signed() {
    let (project, _) = with_archive();
    project.write("www/page", "<a href='/demo-1.0.tar.gz'>demo</a>");
    project.sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t -keyout key -out cert");
    let mut server = Command::new("openssl");
    server.args("s_server -WWW -accept 127.0.0.1:0 -key ../key -cert ../cert".split(' '));
    let mut server =
        server.current_dir(project.path("www")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let address = lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned())).unwrap();
    pin(&project, "pypi = 'demo'");
    let with_trust = |words, host: &str| {
        let mut command = with_index(&project, words, "/nonexistent");
        run(command.env("PIP_FIND_LINKS", format!("https://{address}/page")).env("PIP_TRUSTED_HOST", host))
    };
    let (refused, trusted) =
        (with_trust("init pypi:demo", "other.invalid"), with_trust("prepare ./p", &address));
    server.kill().and_then(|()| server.wait()).unwrap();
    refused.exits(2).says("error: cannot download https://").says("certificate").says("`trusted-host`");
    trusted.exits(0);
}

#[test]
fn a_branchs_commit_outlives_later_pushes_and_its_ssh_user_is_kept() {
    let (project, _) = with_archive();
    let commit = |more: &str| {
        let git = "git -c user.name=t -c user.email=t@example.invalid -c commit.gpgsign=false";
        project.sh(&format!("cd demo-1.0; {more}; git add .; {git} commit -qm a; git rev-parse HEAD"))
    };
    let first = commit("git init -qb main");
    // It stands in for ssh, and lets only `git` in.
    project.write("ssh", "[ \"$1\" = git@host.invalid ] && exec git upload-pack \"${0%/*}/demo-1.0\"\n");
    let with_ssh = |words: &str| {
        let mut command = project.command(words);
        command.env("GIT_SSH_COMMAND", format!("sh \"{}\"", project.path("ssh").display()));
        run(command.env("GIT_SSH_VARIANT", "simple").env("LOONGSMITH_HOME", project.path("cache")))
    };
    with_ssh("init git+ssh://git@host.invalid/demo.git").exits(0);
    let other = commit("git checkout -qb other; touch other");
    commit("git checkout -q main; touch later");
    project.sh("rm -r cache");
    with_ssh("prepare ./demo").exits(0);
    assert_eq!(project.sh("ls work/ports/demo/source"), "Makefile");
    project.replace("demo/port.toml", &first, &other);
    with_ssh("prepare ./demo")
        .exits(1)
        .says("the branch `main` of")
        .says("does not contain the pinned commit");
}
