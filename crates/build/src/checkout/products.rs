//! Keeping one platform's build products apart from the host's, and from other platforms'.
//!
//! make takes any object that is newer than its source, so it would test the host's programs, or write over them.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
};

use loongsmith_base::{Reporter, Result, Sha256, files, process, tree};
use loongsmith_elf::Ident;
use loongsmith_report::Problem;
use loongsmith_target::Platform;
use loongsmith_toolchain::{Mount, Sandbox};

use crate::{checkout::mirror, paths::TOOLS};

/// The directory in the checkout for all that loongsmith keeps there.
const STATE: &str = ".loongsmith";
const MAX_ENTRIES: usize = 1_000_000;
/// Programs that take what they find for up to date, and files that show a directory to be built by one.
const BUILDERS: [&str; 7] = ["make", "gmake", "ninja", "cmake", "ctest", "meson", "go"];
const PROJECT_FILES: [&str; 8] = [
    "Makefile",
    "makefile",
    "GNUmakefile",
    "configure",
    "CMakeLists.txt",
    "meson.build",
    "build.ninja",
    "go.mod",
];
/// These mark a directory that CMake or Meson has set up for one compiler.
const BUILD_DIR_MARKS: [&str; 2] = ["CMakeCache.txt", "meson-private"];
/// These hold other projects' code, or binaries that tests read.
const FOREIGN_DIRS: [&str; 4] = ["node_modules", "testdata", "fixtures", "site-packages"];

/// A file's size and time. A build directory has none.
type Stamp = (u64, i64, i64);

/// Each product that a command has made, with the id of its platform.
type Ledger = BTreeMap<String, (Stamp, Sha256)>;

pub struct Checkout {
    dir: PathBuf,
    id: Sha256,
    /// The products before the command. `None` if the command does not work among them.
    before: Option<BTreeMap<String, Stamp>>,
}

fn is_build_dir(dir: &Path) -> bool {
    BUILD_DIR_MARKS.iter().any(|mark| dir.join(mark).exists())
}

fn is_code(file: &Path, is_executable: bool) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let may_be =
        is_executable || [".o", ".a", ".so"].iter().any(|end| name.ends_with(end)) || name.contains(".so.");
    may_be
        && Ident::read_head(file)
            .is_ok_and(|head| head.starts_with(b"\x7fELF") || head.starts_with(b"!<arch>"))
}

/// Objects, libraries, programs and build directories, by their paths in `top`.
fn products(top: &Path) -> Result<BTreeMap<String, Stamp>> {
    let (mut found, mut walk, mut count) =
        (BTreeMap::new(), walkdir::WalkDir::new(top).min_depth(1).into_iter(), 0);
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        count += 1;
        if count > MAX_ENTRIES {
            return Err(Problem::new(format!("`{}` has more than {MAX_ENTRIES} files", top.display()))
                .help("run the command in the project's own directory"));
        }
        let (path, name) =
            (entry.path(), || entry.path().strip_prefix(top).unwrap_or(top).display().to_string());
        if entry.file_type().is_dir() {
            if tree::is_not_source(path) || FOREIGN_DIRS.iter().any(|name| entry.file_name() == *name) {
                walk.skip_current_dir();
            } else if is_build_dir(path) {
                found.insert(name() + "/", Stamp::default());
                walk.skip_current_dir();
            }
        } else if let Some(file) = entry.metadata().ok().filter(|file| file.is_file())
            && is_code(path, file.mode() & 0o100 != 0)
        {
            found.insert(name(), (file.len(), file.mtime(), file.mtime_nsec()));
        }
    }
    Ok(found)
}

fn tracked_files(dir: &Path) -> BTreeSet<String> {
    let mut git = Command::new("git");
    // The monitor is a program that the checkout's own settings may name.
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"]).current_dir(dir);
    process::capture(&mut git, "").unwrap_or_default().split('\0').map(str::to_owned).collect()
}

/// The ledger that covers `dir`, and `dir`'s path below its directory.
fn ledger_above(dir: &Path) -> (Ledger, String) {
    let read = |top: &Path| {
        let below = dir.strip_prefix(top).ok()?.join("");
        Some((files::read_json(&top.join(STATE).join("products.json"))?, below.display().to_string()))
    };
    dir.ancestors().find_map(read).unwrap_or_default()
}

fn make_state_dir(dir: &Path) -> Result<PathBuf> {
    let state = tree::inside(dir, STATE)?;
    files::write(&state.join(".gitignore"), "*\n")?;
    files::write(&state.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
    Ok(state)
}

impl Checkout {
    /// Hides what was built for another machine from the command, behind directories of the platform's own.
    pub fn open(
        dir: &Path,
        platform: Platform,
        id: &Sha256,
        words: &[String],
        sandbox: &mut Sandbox,
        reporter: &dyn Reporter,
    ) -> Result<Self> {
        let mut checkout = Self { dir: dir.to_owned(), id: id.clone(), before: None };
        let is_builder = |word: &String| word.split_whitespace().any(|word| BUILDERS.contains(&word));
        let is_project = PROJECT_FILES.iter().any(|file| dir.join(file).exists());
        if words[0] == "cargo" || !(is_project || words.iter().any(is_builder)) {
            return Ok(checkout);
        }
        let (ledger, below) = ledger_above(dir);
        let owner = |path: &str, stamp: &Stamp| {
            ledger.get(&format!("{below}{path}")).filter(|(known, _)| known == stamp).map(|(_, owner)| owner)
        };
        let is_foreign = |path: &str, stamp: &Stamp| match owner(path, stamp) {
            _ if (path.ends_with('/') || path.is_empty()) && !is_set_up_for_us(&dir.join(path)) => true,
            Some(owner) => owner != id,
            None if path.ends_with('/') || path.is_empty() => false,
            // The user may have put a LoongArch program here. A killed command leaves objects that no ledger has.
            None => !is_loongarch(&dir.join(path)),
        };
        if is_build_dir(dir) {
            if is_foreign("", &Stamp::default()) {
                return Err(Problem::new(format!(
                    "`{}` was set up for another machine than {platform}",
                    dir.display()
                ))
                .help("run the command in the source's directory, or in a new build directory"));
            }
            return Ok(checkout);
        }
        let all = products(dir)?;
        let mut foreign =
            Vec::from_iter(all.iter().filter(|(path, stamp)| is_foreign(path, stamp)).map(|(path, _)| path));
        let tracked = if foreign.is_empty() { BTreeSet::new() } else { tracked_files(dir) };
        foreign.retain(|path| !tracked.contains(*path));
        let own = Path::new(STATE).join(format!(
            "{}-{}-{}",
            platform.profile.name,
            platform.system,
            &id.short()[..8]
        ));
        if let Some(file) = foreign.iter().find(|path| !path.ends_with('/')) {
            reporter.say(&format!(
                "note: `{file}` was built for another machine, so this build is in `{}`",
                own.display()
            ));
            make_state_dir(dir)?;
            let copy = tree::inside(dir, own)?;
            mirror::update(dir, &copy, &|path| all.contains_key(path) && !tracked.contains(path))?;
            sandbox.mounts.push(Mount::writable(copy, dir));
            if dir.join(".git").exists() {
                sandbox.mounts.push(Mount::read_only(dir.join(".git"), dir.join(".git")));
            }
            return Ok(checkout);
        }
        for build_dir in foreign {
            make_state_dir(dir)?;
            let private = tree::inside(dir, format!("{}-builds/{build_dir}", own.display()))?;
            if words.iter().any(|word| word.contains(build_dir.trim_end_matches('/'))) {
                reporter.say(&format!(
                    "note: `{build_dir}` is another machine's, so `{}` takes its place",
                    private.display()
                ));
            }
            fs_err::create_dir_all(&private)?;
            sandbox.mounts.push(Mount::writable(private, dir.join(build_dir)));
        }
        checkout.before = Some(all);
        Ok(checkout)
    }

    /// Records what the command has made.
    pub fn close(self) -> Result<()> {
        let Some(before) = self.before else { return Ok(()) };
        let mut made = products(&self.dir)?;
        made.retain(|path, stamp| before.get(path) != Some(stamp));
        if made.is_empty() {
            return Ok(());
        }
        let (mut ledger, below) = ledger_above(&self.dir);
        ledger.extend(
            made.into_iter().map(|(path, stamp)| (format!("{below}{path}"), (stamp, self.id.clone()))),
        );
        let top = self.dir.ancestors().nth(Path::new(&below).iter().count()).unwrap_or(&self.dir);
        Ok(files::write_json(&make_state_dir(top)?.join("products.json"), &ledger)?)
    }
}

fn is_loongarch(file: &Path) -> bool {
    // An archive's objects lie beside it, and speak for it.
    Ident::is_loongarch64_file(file) || Ident::read_head(file).is_ok_and(|head| head.starts_with(b"!<arch>"))
}

/// Whether CMake or Meson was given our description of the target there.
fn is_set_up_for_us(dir: &Path) -> bool {
    let names_tools =
        |file: &&str| files::read_lossy(&dir.join(file), 1 << 24).is_ok_and(|text| text.contains(TOOLS));
    ["CMakeCache.txt", "meson-private/cmd_line.txt"].iter().any(names_tools)
}
