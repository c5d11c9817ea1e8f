//! A user's folder with small ports in it.

use std::{fs, path::PathBuf, process::Command};

use loongsmith_base::Sha256;

use crate::{
    server::Server,
    support::{Ran, loongsmith, run},
};

pub const HELLO_C: &str = "#include <stdio.h>\nint main(void) { return puts(\"hello\") < 0; }\n";
pub const LOCAL_SOURCE: &str = "[[source]]\npath = 'src'\n";
/// Builds `hello.c` by make's own rules.
pub const BUILD_HELLO: &str =
    "[[step]]\ndriver = 'make'\nargs = ['hello']\n[[output]]\npath = 'bin/hello'\nfrom = 'hello'\n";
/// The program is in no pipeline, which would hide its status.
pub const GREETS: &str =
    "[[check]]\nname = 'greets'\nrun = '\"$RUNNER\" \"$PREFIX/bin/hello\" >said; grep -x hello said'\n";

pub struct Project {
    _temporary: tempfile::TempDir,
    pub dir: PathBuf,
    system: Option<&'static str>,
}

impl Project {
    /// Its path has a space, a quote and Chinese in it.
    pub fn new() -> Self {
        let temporary = tempfile::tempdir_in("/tmp").unwrap();
        let dir = temporary.path().join("user's 项目");
        fs::create_dir(&dir).unwrap();
        Self { _temporary: temporary, dir, system: None }
    }

    /// Its commands build for `debian`, whose Python need not be compiled first.
    pub fn on_debian() -> Self {
        Self { system: Some("debian"), ..Self::new() }
    }

    /// With the port `./hello`, which has the check `greets`.
    pub fn hello() -> Self {
        let project = Self::new();
        project.write("hello/src/hello.c", HELLO_C);
        project.port("hello", &[LOCAL_SOURCE, BUILD_HELLO, GREETS].concat());
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "no `{old}` in {name}");
        self.write(name, text.replace(old, new));
    }

    pub fn port(&self, name: &str, body: &str) {
        self.write(
            &format!("{name}/port.toml"),
            format!("format = 1\nname = '{name}'\nversion = '1.0'\nlicence = 'MIT'\n{body}"),
        );
    }

    /// A port whose source is `files`.
    pub fn port_with(&self, name: &str, body: &str, files: &[(&str, &str)]) {
        fs::create_dir_all(self.path(name).join("src")).unwrap();
        self.port(name, &format!("{body}\n{LOCAL_SOURCE}"));
        for (file, text) in files {
            self.write(&format!("{name}/src/{file}"), text);
        }
    }

    pub fn manifest(&self, release: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(&format!("{release}/{}", loongsmith_base::tree::RELEASE_MANIFEST)))
            .unwrap()
    }

    /// `words` are split at spaces. The workspace is `work`, unless they name another.
    pub fn command(&self, words: &str) -> Command {
        let mut words: Vec<_> = words.split(' ').collect();
        if !words.contains(&"--workspace")
            && !words.contains(&"--all")
            && !["verify", "audit", "init"].contains(&words[0])
        {
            words.splice(1..1, ["--workspace", "work"]);
        }
        if let Some(system) =
            self.system.filter(|_| ["build", "test", "release", "run", "wheels"].contains(&words[0]))
        {
            words.splice(1..1, ["--system", system]);
        }
        let mut command = loongsmith(words);
        command.current_dir(&self.dir).env("no_proxy", "127.0.0.1");
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        run(&mut self.command(words))
    }

    /// A script on the host, with the binary as `$LOONGSMITH`. It must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = crate::support::command("sh");
        command.args(["-euc", script]).current_dir(&self.dir).env("LOONGSMITH", crate::support::BINARY);
        run(&mut command).exits(0).stdout.trim().to_owned()
    }

    pub fn sum(&self, name: &str) -> Sha256 {
        Sha256::of_file(&self.path(name)).unwrap()
    }

    /// Serves the folder `www` on loopback for as long as the tests run, and returns its URL.
    pub fn serve(&self) -> String {
        Server::start(self.path("www")).url
    }
}
