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

/// The directories that make a system what it is. The rest of the top level is the user's.
const SYSTEM: [&str; 8] = ["usr", "etc", "bin", "sbin", "lib", "lib32", "lib64", "libx32"];
/// Host files that a user's program needs for names to resolve, and directories in /usr where users keep their own.
const FROM_HOST: [&str; 6] =
    ["etc/passwd", "etc/group", "etc/hosts", "etc/resolv.conf", "usr/local", "usr/src"];

/// A binfmt_misc rule for LoongArch64 executables and shared objects, short of its interpreter.
const BINFMT_RULE: &str = concat!(
    r":loongsmith:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x02\x01:",
    r"\xff\xff\xff\xff\xff\xff\xff\x00\x00\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff:"
);
const REGISTER_BINFMT: &str = include_str!("scripts/register_binfmt.sh");
const RESOLV_CONF: &str = "/etc/resolv.conf";

/// A host directory or file, and where the sandbox sees it.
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
    /// The root's system directories over all that the user has. This is no barrier.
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
            dir: None,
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
            sandbox.dir = Some("/".into());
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
        let inherited = || if self.view == View::User { std::env::var_os(name) } else { None };
        let mut value = dir.into();
        if let Some(rest) = self.env.get(name).cloned().or_else(inherited).filter(|rest| !rest.is_empty()) {
            value.extend([OsStr::new(":"), &rest]);
        }
        self.set(name, value);
    }

    /// The command that runs `arguments` inside. The sandbox dies with the thread that starts it.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Command> {
        let argv = self.launcher()?;
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).args(arguments);
        Ok(command)
    }

    /// The arguments to put in front of a command.
    pub fn launcher(&self) -> Result<Vec<OsString>> {
        let mut argv = Argv::default();
        if self.view == View::User {
            // Ctrl-C is the program's to handle, and would otherwise end the sandbox around it.
            argv.add(["env", "--ignore-signal=INT,QUIT"]);
        }
        if let Some(interpreter) = &self.binfmt {
            let rule = format!("{BINFMT_RULE}{}:P", interpreter.display());
            argv.add(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", REGISTER_BINFMT, &rule]);
        }
        let as_user = self.view == View::User || self.root == Path::new("/");
        let (uid, gid) = if as_user {
            (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw())
        } else {
            (USER_ID, USER_ID)
        };
        argv.add(["bwrap", "--die-with-parent", "--unshare-user"]);
        argv.add(["--uid", &uid.to_string(), "--gid", &gid.to_string()]);
        match self.view {
            View::Closed => self.closed_view(&mut argv)?,
            View::User => self.user_view(&mut argv)?,
        }
        for Mount { host, inside, writable } in &self.mounts {
            argv.bind(if *writable { "--bind" } else { "--ro-bind" }, host, inside);
        }
        argv.add(["--remount-ro", "/"]);
        if let Some(dir) = &self.dir {
            argv.add([OsStr::new("--chdir"), dir.as_ref()]);
        }
        for (name, value) in &self.env {
            argv.add([OsStr::new("--setenv"), name.as_ref(), value]);
        }
        argv.add(["--"]);
        if self.view == View::User {
            argv.add(["/usr/bin/env", "--default-signal=INT,QUIT", "--"]);
        }
        Ok(argv.0)
    }

    fn closed_view(&self, argv: &mut Argv) -> Result<()> {
        argv.add(["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", HOST_NAME]);
        argv.add(["--new-session", "--cap-drop", "ALL", "--clearenv"]);
        // /run is left out because its sockets lead out of the sandbox.
        argv.top_level(&self.root, "--ro-bind", |name| {
            !["dev", "proc", "sys", "tmp", "run"].contains(&name)
        })?;
        argv.add(["--dev", "/dev", "--proc", "/proc", "--ro-bind-try", "/sys", "/sys", "--tmpfs", "/tmp"]);
        if !self.network {
            argv.add(["--unshare-net"]);
        } else if self.root != Path::new("/") {
            for file in [RESOLV_CONF, "/etc/hosts"] {
                argv.add(["--ro-bind-try", file, file]);
            }
        } else if let Some(target) = link_target_in(Path::new(RESOLV_CONF), Path::new("/run")) {
            // systemd-resolved and NetworkManager keep the file there.
            argv.bind("--ro-bind-try", Path::new(RESOLV_CONF), &target);
        }
        Ok(())
    }

    fn user_view(&self, argv: &mut Argv) -> Result<()> {
        argv.top_level(Path::new("/"), "--dev-bind-try", |name| !SYSTEM.contains(&name))?;
        let managed = self.root != Path::new("/");
        argv.top_level(&self.root, if managed { "--ro-bind" } else { "--bind" }, |name| {
            SYSTEM.contains(&name)
        })?;
        if managed {
            for path in FROM_HOST.map(|path| Path::new("/").join(path)) {
                argv.bind("--bind-try", &path, &path);
            }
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

/// The first path below `dir` that a chain of symbolic links leads to.
fn link_target_in(link: &Path, dir: &Path) -> Option<PathBuf> {
    // This fails for a loop of links, so the loop below ends.
    link.canonicalize().ok()?;
    let mut path = link.to_owned();
    while !path.starts_with(dir) {
        let target = path.parent()?.join(path.read_link().ok()?);
        // A link among the directories that lie in `dir` is hidden with it, so they keep the names that lead there.
        let mut parts = target.components();
        path = PathBuf::new();
        while !path.starts_with(dir) && parts.as_path() != Path::new(target.file_name()?) {
            path = path.join(parts.next()?).canonicalize().ok()?;
        }
        path.extend(parts);
    }
    Some(path)
}

#[derive(Default)]
struct Argv(Vec<OsString>);

impl Argv {
    fn add(&mut self, argv: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.0.extend(argv.into_iter().map(|argument| argument.as_ref().to_owned()));
    }

    fn bind(&mut self, option: &str, host: &Path, inside: &Path) {
        self.add([option.as_ref(), host.as_os_str(), inside.as_os_str()]);
    }

    /// Mounts the entries of `root` one by one, which leaves room beside them for mount points of our own.
    fn top_level(&mut self, root: &Path, option: &str, wanted: impl Fn(&str) -> bool) -> Result<()> {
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
                self.bind(option, &entry.path(), &inside);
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

#[cfg(test)]
mod tests {
    use fs_err::os::unix::fs::symlink;
    use loongsmith_base::files;

    use super::*;

    #[test]
    fn a_resolver_file_in_a_hidden_directory_is_found_through_any_links() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| top.path().canonicalize().unwrap().join(name);
        files::write(&path("run/resolve/stub"), "").unwrap();
        files::write(&path("etc/plain"), "").unwrap();
        symlink("run", path("var-run")).unwrap();
        symlink("resolve", path("run/alias")).unwrap();
        for (name, target, expected) in [
            ("relative", "../run/resolve/stub", Some("run/resolve/stub")),
            ("chained", "relative", Some("run/resolve/stub")),
            ("aliased", "../var-run/alias/stub", Some("run/alias/stub")),
            ("visible", "plain", None),
            ("loop", "loop", None),
        ] {
            symlink(target, path("etc").join(name)).unwrap();
            assert_eq!(link_target_in(&path("etc").join(name), &path("run")), expected.map(path), "{name}");
        }
    }
}
