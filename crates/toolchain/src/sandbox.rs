//! Running a command inside a root, with bubblewrap.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Result, process};

/// Every mount of a job is below this directory, so a machine that cannot mount can move them all by one prefix.
pub const MOUNT_ROOT: &str = "/loongsmith";

/// Who runs things in a managed root. Some build systems refuse to run as root.
pub(crate) const USER_ID: u32 = 1000;
pub(crate) const HOST_NAME: &str = "loongsmith";

/// The folders that make a system what it is. The rest of the top level is the user's.
const SYSTEM: [&str; 8] = ["usr", "etc", "bin", "sbin", "lib", "lib32", "lib64", "libx32"];
/// Host files that a user's program needs for names to resolve, and folders in /usr where users keep their own.
const FROM_HOST: [&str; 6] =
    ["etc/passwd", "etc/group", "etc/hosts", "etc/resolv.conf", "usr/local", "usr/src"];

/// A binfmt_misc rule for LoongArch64 executables and shared objects, short of its interpreter.
const BINFMT_RULE: &str = concat!(
    r":loongsmith:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x02\x01:",
    r"\xff\xff\xff\xff\xff\xff\xff\x00\x00\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff:"
);
const REGISTER: &str = r#"d=/proc/sys/fs/binfmt_misc; mount -n -t binfmt_misc none $d && printf %s "$0" >$d/register && exec "$@""#;

/// A host folder or file, and where the sandbox sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    pub host: PathBuf,
    pub inside: PathBuf,
    pub writable: bool,
}

impl Mount {
    pub fn read_only(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { host: host.into(), inside: inside.into(), writable: false }
    }

    pub fn writable(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { writable: true, ..Self::read_only(host, inside) }
    }
}

/// How much of the host a command sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The root and the mounts. No network, no terminal, and none of the user's variables.
    Closed,
    /// The root's system folders over all that the user has. This is no barrier.
    User,
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    /// A managed root, or `/`.
    pub root: PathBuf,
    pub view: View,
    pub mounts: Vec<Mount>,
    /// Where the command starts; by default where it was started from.
    pub dir: Option<PathBuf>,
    pub env: BTreeMap<String, OsString>,
    /// Opens the network to a closed sandbox.
    pub network: bool,
    /// A program in the sandbox that the kernel is to start LoongArch programs with, by a rule that only the sandbox
    /// has. It gets the program's path, then its whole argument list.
    pub binfmt: Option<PathBuf>,
}

impl Sandbox {
    pub fn new(root: &Path, view: View) -> Self {
        let mut sandbox = Self {
            root: root.to_owned(),
            view,
            mounts: Vec::new(),
            dir: (view == View::Closed).then(|| "/".into()),
            env: BTreeMap::new(),
            network: false,
            binfmt: None,
        };
        if view == View::Closed {
            let defaults = [
                ("PATH", "/usr/local/bin:/usr/bin:/bin"),
                ("HOME", "/tmp"),
                ("LC_ALL", "C.UTF-8"),
                ("TZ", "UTC"),
            ];
            sandbox.set_all(defaults);
        }
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.to_owned(), value.into());
    }

    /// Sets a variable that is not set yet.
    pub fn set_default(&mut self, name: &str, value: &str) {
        self.env.entry(name.to_owned()).or_insert_with(|| value.into());
    }

    pub fn set_all(&mut self, variables: impl IntoIterator<Item = (impl Into<String>, impl Into<OsString>)>) {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    }

    /// Puts `dir` in front of a search path such as `PATH`.
    pub fn prepend(&mut self, name: &str, dir: impl Into<OsString>) {
        let inherited = || std::env::var_os(name).filter(|_| self.view == View::User);
        let mut value = dir.into();
        if let Some(rest) = self.env.get(name).cloned().or_else(inherited).filter(|rest| !rest.is_empty()) {
            value.extend([OsStr::new(":"), &rest]);
        }
        self.set(name, value);
    }

    /// The command that runs `arguments` inside. The sandbox dies with the thread that starts it.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Command> {
        let words = self.launcher()?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(arguments);
        Ok(command)
    }

    /// The words to put in front of a command.
    pub fn launcher(&self) -> Result<Vec<OsString>> {
        let mut words = Words::default();
        if self.view == View::User {
            // Ctrl-C is the program's to handle, and would otherwise end the sandbox around it.
            words.add(["env", "--ignore-signal=INT,QUIT"]);
        }
        if let Some(interpreter) = &self.binfmt {
            let rule = format!("{BINFMT_RULE}{}:P", interpreter.display());
            words.add(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", REGISTER, &rule]);
        }
        let as_user = self.view == View::User || self.root == Path::new("/");
        let (uid, gid) = match as_user {
            true => (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw()),
            false => (USER_ID, USER_ID),
        };
        words.add([
            "bwrap",
            "--die-with-parent",
            "--unshare-user",
            "--uid",
            &uid.to_string(),
            "--gid",
            &gid.to_string(),
        ]);
        match self.view {
            View::Closed => self.closed_view(&mut words)?,
            View::User => self.user_view(&mut words)?,
        }
        for Mount { host, inside, writable } in &self.mounts {
            words.bind(if *writable { "--bind" } else { "--ro-bind" }, host, inside);
        }
        words.add(["--remount-ro", "/"]);
        if let Some(dir) = &self.dir {
            words.add([OsStr::new("--chdir"), dir.as_ref()]);
        }
        for (name, value) in &self.env {
            words.add([OsStr::new("--setenv"), name.as_ref(), value]);
        }
        words.add(["--"]);
        if self.view == View::User {
            words.add(["/usr/bin/env", "--default-signal=INT,QUIT", "--"]);
        }
        Ok(words.0)
    }

    fn closed_view(&self, words: &mut Words) -> Result<()> {
        words.add(["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", HOST_NAME]);
        words.add(["--new-session", "--cap-drop", "ALL", "--clearenv"]);
        // /run is left out because its sockets lead out of the sandbox.
        words.top_level(&self.root, "--ro-bind", |name| {
            !["dev", "proc", "sys", "tmp", "run"].contains(&name)
        })?;
        words.add(["--dev", "/dev", "--proc", "/proc", "--ro-bind-try", "/sys", "/sys", "--tmpfs", "/tmp"]);
        if !self.network {
            words.add(["--unshare-net"]);
        } else if self.root != Path::new("/") {
            words.add([
                "--ro-bind-try",
                "/etc/resolv.conf",
                "/etc/resolv.conf",
                "--ro-bind-try",
                "/etc/hosts",
                "/etc/hosts",
            ]);
        }
        Ok(())
    }

    fn user_view(&self, words: &mut Words) -> Result<()> {
        words.top_level(Path::new("/"), "--dev-bind-try", |name| !SYSTEM.contains(&name))?;
        let managed = self.root != Path::new("/");
        words.top_level(&self.root, if managed { "--ro-bind" } else { "--bind" }, |name| {
            SYSTEM.contains(&name)
        })?;
        for path in FROM_HOST.into_iter().filter(|_| managed) {
            words.bind("--bind-try", &Path::new("/").join(path), &Path::new("/").join(path));
        }
        Ok(())
    }

    /// Whether a program in this sandbox finds the host's file at the host's path, which is canonical.
    pub fn shows(&self, path: &Path) -> bool {
        let under = |dir: &&str| path.starts_with(Path::new("/").join(dir));
        self.view == View::User
            && (self.root == Path::new("/") || !SYSTEM.iter().any(under) || FROM_HOST.iter().any(under))
    }
}

#[derive(Default)]
struct Words(Vec<OsString>);

impl Words {
    fn add(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.0.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
    }

    fn bind(&mut self, how: &str, host: &Path, inside: &Path) {
        self.add([how.as_ref(), host.as_os_str(), inside.as_os_str()]);
    }

    /// Mounts the entries of `root` one by one, which leaves room beside them for mount points of our own.
    fn top_level(&mut self, root: &Path, how: &str, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let mut entries = fs_err::read_dir(root)?.collect::<std::io::Result<Vec<_>>>()?;
        entries.sort_by_key(fs_err::DirEntry::file_name);
        for entry in entries {
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            if name == MOUNT_ROOT[1..] || !wanted(&name.to_string_lossy()) {
                continue;
            }
            let inside = Path::new("/").join(name);
            if kind.is_symlink() {
                self.bind("--symlink", &fs_err::read_link(entry.path())?, &inside);
            } else if kind.is_dir() {
                self.bind(how, &entry.path(), &inside);
            }
        }
        Ok(())
    }
}

/// Finds out early, and says why, if this machine cannot make a sandbox.
pub fn check_namespaces() -> Result<()> {
    let mut command = Sandbox::new(Path::new("/"), View::Closed).command(["true"])?;
    process::capture(&mut command, "this machine does not let loongsmith make a sandbox").map(drop).map_err(|problem| {
        problem.help(
            "allow user namespaces: see the sysctls `user.max_user_namespaces`, `kernel.unprivileged_userns_clone` and \
             `kernel.apparmor_restrict_unprivileged_userns`; a Docker container needs `--privileged`",
        )
    })
}
