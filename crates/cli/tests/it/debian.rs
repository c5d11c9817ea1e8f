//! What has left Debian's mirror. A server on loopback stands in for the mirror and for the snapshot archive.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    sync::Arc,
};

use loongsmith_base::{Cache, Mirrors, Sha256, Silent};
use loongsmith_report::ExitStatus;
use loongsmith_toolchain::{Index, Package, PackageSet, Query, fetch_packages};
use serde_json::json;

use crate::{project::Project, server::Server, support::run};

const MIRROR: &str = "www/debian";
const DATED: &str = "www/snapshot/archive/debian/20261031T000000Z";
const BASE: &str = "apt g++-15-loongarch64-linux-gnu g++-15 libc6-dev make pkgconf python3 qemu-user \
                    libc6:loong64 libstdc++6:loong64 libatomic1:loong64 libgomp1:loong64";

struct Debian {
    project: Project,
    server: Server,
}

impl Debian {
    fn new() -> Self {
        let project = Project::new();
        Self { server: Server::start(project.path("www")), project }
    }

    /// Opens an empty cache, or the one that has this name.
    fn cache(&self, name: &str) -> Cache {
        let mut cache = Cache::at(self.project.path(name), Arc::new(Silent)).open().unwrap();
        cache.mirrors = Mirrors {
            debian: Some(format!("{}/debian", self.server.url)),
            keyring: Some(self.project.path("debian.gpg")),
            snapshot: Some(format!("{}/snapshot/", self.server.url)),
        };
        cache
    }

    /// Writes an index that `signer` has signed. A package's file is its name and version, and is not served yet.
    fn publish(&self, dir: &str, signer: &str, version: &str, names: &str, valid_until: &str) {
        let host = self.project.sh("dpkg --print-architecture");
        let mut release = format!(
            "Suite: testing\nCodename: forky\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nValid-Until: {valid_until} 00:00:00 UTC\n\
             Architectures: {host} loong64\nComponents: main\nSHA256:\n"
        );
        for architecture in [&*host, "loong64"] {
            let mut list = String::new();
            for name in names.split(' ') {
                let (name, wanted) = name.split_once(':').unwrap_or((name, &host));
                let file = format!("{name} {version}");
                if wanted == architecture {
                    list += &format!(
                        "Package: {name}\nVersion: {version}\nArchitecture: {architecture}\nEssential: {}\n\
                         Filename: pool/main/{name}_{version}.deb\nSize: {}\nSHA256: {}\n\n",
                        if name == "apt" { "yes" } else { "no" },
                        file.len(),
                        Sha256::of(&file)
                    );
                }
            }
            let path = format!("main/binary-{architecture}/Packages");
            release += &format!(" {} {} {path}\n", Sha256::of(&list), list.len());
            self.project.write(&format!("{dir}/dists/forky/{path}"), list);
        }
        self.project.write("Release", release);
        self.project.sh(&format!(
            "mkdir -p -m 700 gnupg; export GNUPGHOME=$PWD/gnupg; trap 'gpgconf --kill gpg-agent' EXIT
            if [ ! -e {signer}.gpg ]; then
                gpg -q --batch --passphrase '' --quick-generate-key {signer} ed25519 sign never
                gpg --export {signer} >{signer}.gpg
            fi
            gpg --batch --local-user {signer} --clearsign <Release >{dir}/dists/forky/InRelease
            chmod a+rx .. ."
        ));
    }

    fn publish_current(&self, version: &str, names: &str) {
        self.publish(MIRROR, "debian", version, names, "Fri, 01 Jan 2100");
    }

    fn publish_dated(&self, signer: &str, names: &str) {
        self.publish(DATED, signer, "1", names, "Sat, 08 Jan 2000");
    }

    fn snapshot_was_asked(&self) -> bool {
        self.server.requests().iter().any(|request| request.contains("/snapshot/"))
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.project.command(arguments);
        command.env("LOONGSMITH_HOME", self.project.path("cache"));
        command.env("LOONGSMITH_DEBIAN_MIRROR", format!("{}/debian", self.server.url));
        command.env(Mirrors::SNAPSHOT_VARIABLE, format!("{}/snapshot", self.server.url));
        command
    }

    /// Makes the port `./p`, and the archive `a.tar.gz` that it pins.
    fn pin_source(&self) -> Vec<u8> {
        self.project.sh("mkdir a; echo text >a/file; tar -czf a.tar.gz a");
        let bytes = std::fs::read(self.project.path("a.tar.gz")).unwrap();
        let source = format!(
            "[[source]]\ndebian = 'abc'\nfile = 'abc_1.0.orig.tar.gz'\nsha256 = '{}'",
            Sha256::of(&bytes)
        );
        self.project.port("p", &source);
        bytes
    }
}

fn versions(set: &PackageSet) -> Vec<&str> {
    let mut versions: Vec<_> = set.iter().map(|package| &*package.version).collect();
    versions.dedup();
    versions
}

#[test]
fn a_set_that_the_suite_cannot_supply_comes_whole_from_the_dated_index() {
    let debian = Debian::new();
    debian.publish_current("2", BASE);
    debian.publish_dated("debian", &format!("{BASE} python3.13"));
    let (mut cache, python) = (debian.cache("cache"), ["python3.13".to_owned()]);
    let base = PackageSet::resolve(&cache, &[]).unwrap();
    assert_eq!((versions(&base), base.index(&cache)), (vec!["2"], Index::Current));
    assert!(!debian.snapshot_was_asked());

    let snapshot = cache.mirrors.snapshot.take();
    let problem = PackageSet::resolve(&cache, &python).unwrap_err();
    assert!(problem.help.unwrap().contains("unset `LOONGSMITH_DEBIAN_SNAPSHOT`"));
    assert!(!debian.snapshot_was_asked());

    cache.mirrors.snapshot = snapshot;
    let set = PackageSet::resolve(&cache, &python).unwrap();
    assert_eq!(
        (versions(&set), &*set.added[0].name, set.index(&cache)),
        (vec!["1"], "python3.13", Index::Dated)
    );
    assert_eq!(
        (PackageSet::known(&cache, &python), PackageSet::known(&cache, &[])),
        (Some(set.clone()), Some(base))
    );
    debian.project.write(&format!("{DATED}/pool/main/python3.13_1.deb"), "python3.13 1");
    fetch_packages(&cache, &set.added).unwrap();
    assert!(cache.store().get(&set.added[0].sha256).unwrap().is_some());

    let problem = PackageSet::resolve(&cache, &["pyhton".to_owned()]).unwrap_err();
    assert!(problem.notes[0].contains("pyhton") && problem.help.unwrap().contains("check the names"));
}

#[test]
fn an_index_that_has_left_the_mirror_is_replaced_only_by_a_signed_one() {
    let debian = Debian::new();
    let resolve = |cache| Package::resolve(&debian.cache(cache), Query::TargetClosure, &["a"]);
    debian.publish_dated("debian", "a:loong64");
    assert_eq!(resolve("signed").unwrap()[0].version, "1");

    debian.publish_dated("stranger", "a:loong64");
    let problem = resolve("forged").unwrap_err().to_string();
    assert!(problem.contains("20261031T000000Z forky InRelease' is not signed"), "{problem}");

    // A mirror that is there and cannot be trusted is an error to look into.
    debian.publish(MIRROR, "stranger", "2", "a:loong64", "Fri, 01 Jan 2100");
    debian.server.requests();
    assert!(resolve("forged mirror").unwrap_err().to_string().contains("is not signed"));
    assert!(!debian.snapshot_was_asked());
}

#[test]
fn a_recorded_package_is_looked_up_and_must_have_its_checksum() {
    let debian = Debian::new();
    let cache = debian.cache("cache");
    let packages = ["gone", "kept"].map(|name| Package {
        name: name.to_owned(),
        architecture: "loong64".to_owned(),
        version: "1:2.0-1".to_owned(),
        sha256: Sha256::of(name),
        size: 4,
        pool: format!("pool/main/{name}.deb"),
    });
    debian.project.write(&format!("{MIRROR}/pool/main/kept.deb"), "kept");
    let help = fetch_packages(&cache, &packages).unwrap_err().help.unwrap();
    assert!(help.contains("pool/main/gone.deb") && help.contains(packages[0].sha256.as_str()), "{help}");

    let files = json!({"result": [{"architecture": "amd64", "hash": "aa"}, {"architecture": "loong64", "hash": "bb"}]});
    debian.project.write("www/snapshot/mr/binary/gone/1:2.0-1/binfiles", files.to_string());
    debian.project.write("www/snapshot/file/bb", "evil");
    assert_eq!(fetch_packages(&cache, &packages).unwrap_err().status, ExitStatus::Failure);
    debian.project.write("www/snapshot/file/bb", "gone");
    fetch_packages(&cache, &packages).unwrap();
    assert!(packages.iter().all(|package| cache.store().get(&package.sha256).unwrap().is_some()));
}

#[test]
fn a_cached_index_moves_on_only_if_its_package_is_nowhere() {
    let debian = Debian::new();
    debian.publish_current("1", "a b");
    let cache = debian.cache("cache");
    Package::named(&cache, &["a"]).unwrap();
    debian.publish_current("2", "a b");
    debian.project.write(&format!("{DATED}/pool/main/a_1.deb"), "a 1");
    debian.project.write(&format!("{MIRROR}/pool/main/b_2.deb"), "b 2");
    assert_eq!(["a", "b"].map(|name| Package::fetch(&cache, &[name]).unwrap().remove(0).version), ["1", "2"]);
}

#[test]
fn a_pinned_source_that_has_left_the_mirror_comes_from_the_snapshot_archive() {
    let debian = Debian::new();
    let (bytes, write) = (debian.pin_source(), |name, bytes: &[u8]| debian.project.write(name, bytes));
    run(debian.command("prepare ./p").env(Mirrors::SNAPSHOT_VARIABLE, "off")).exits(2).says("save it as");
    assert!(!debian.snapshot_was_asked());
    run(debian.command("prepare ./p").env(Mirrors::SNAPSHOT_VARIABLE, "no"))
        .exits(2)
        .says("neither a URL nor `off`");

    write("www/snapshot/mr/package/abc/index.html", b"<html>");
    run(&mut debian.command("prepare ./p")).exits(2).says("cannot understand the answer").says("save it as");
    let versions = json!({"result": [{"version": "2.0-1"}, {"version": "1:1.0-3"}]});
    let files =
        json!({"fileinfo": {"aa": [{"name": "abc_1.0-3.dsc"}], "bb": [{"name": "abc_1.0.orig.tar.gz"}]}});
    write("www/snapshot/mr/package/abc/index.html", versions.to_string().as_bytes());
    write("www/snapshot/mr/package/abc/1:1.0-3/srcfiles", files.to_string().as_bytes());
    write("www/snapshot/file/bb", b"evil");
    run(&mut debian.command("prepare ./p")).exits(1).says("wrong checksum");
    write("www/snapshot/file/bb", &bytes);
    run(&mut debian.command("prepare ./p")).exits(0).says("came from Debian's snapshot archive");
}

#[test]
fn a_source_that_follows_stable_names_the_mirror_before_apts_first_update() {
    let debian = Debian::new();
    let project = &debian.project;
    project.write(&format!("{MIRROR}/pool/main/a/abc/abc_1.0.orig.tar.gz"), debian.pin_source());
    project.write(
        "apt/sources.list",
        format!("deb {0}/vendor stable main\ndeb {0}/debian stable main\n", debian.server.url),
    );
    let dir = project.path("apt").display().to_string();
    let settings = project.write(
        "apt.conf",
        format!("Dir::Etc \"{dir}\";\nDir::State::lists \"{dir}\";\nDir::Cache \"{dir}\";\n"),
    );
    run(debian.command("prepare ./p").env_remove("LOONGSMITH_DEBIAN_MIRROR").env("APT_CONFIG", settings))
        .exits(0);
    assert_eq!(debian.server.requests(), ["GET /debian/pool/main/a/abc/abc_1.0.orig.tar.gz"]);
}

#[test]
fn a_download_from_the_mirror_that_is_cut_is_tried_again() {
    let debian = Debian::new();
    let (bytes, listener) = (debian.pin_source(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        for length in [10, 20, bytes.len()] {
            let mut stream = listener.accept().unwrap().0;
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", bytes.len()).unwrap();
            stream.write_all(&bytes[..length]).unwrap();
        }
    });
    run(debian.command("prepare ./p").env("LOONGSMITH_DEBIAN_MIRROR", url)).exits(0);
    server.join().unwrap();
}

/// The wrapper does to bubblewrap's children what AppArmor's `bwrap-userns-restrict` does.
#[test]
fn a_sandbox_without_capabilities_is_explained_before_any_download() {
    let debian = Debian::new();
    let (project, path) = (&debian.project, std::env::var("PATH").unwrap());
    let script = format!(
        "#!/bin/sh\nfor argument; do shift; [ \"$argument\" != --cap-add ] || argument=--cap-drop; set -- \"$@\" \"$argument\"; done\n\
         exec {} \"$@\"\n",
        project.sh("command -v bwrap")
    );
    loongsmith_base::files::write_script(&project.path("bin/bwrap"), script).unwrap();
    run(debian.command("env").env("PATH", format!("{}:{path}", project.path("bin").display())))
        .exits(2)
        .says("gives a sandbox no capabilities")
        .says("bwrap-userns-restrict");
    assert_eq!(debian.server.requests(), [""; 0]);
}
