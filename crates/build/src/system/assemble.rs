//! Putting built layers together into the directory that compilers and machines are given.

use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;
use loongsmith_base::{Result, files};
use loongsmith_elf::Root;
use loongsmith_report::Problem;
use loongsmith_target::{LIBRARY_DIRS, System};
use loongsmith_toolchain::{SYSTEM_DIR, write_specs};

pub(super) fn assemble(dir: &Path, system: System, prefixes: &[PathBuf], user: Option<&Path>) -> Result<()> {
    for prefix in prefixes {
        link_tree(prefix, dir)?;
    }
    if let Some(user) = user {
        files::remove(&dir.join("runtime"))?;
        link_user_libraries(dir, system, user)?;
    }
    for part in ["sysroot", "lib", "runtime/etc"] {
        fs_err::create_dir_all(dir.join(part))?;
    }
    // The emulator would otherwise give the loader the build root's, which leads to Debian's libraries.
    files::write(&dir.join("runtime/etc/ld.so.cache"), "")?;
    write_specs(dir, system, user.unwrap_or(&dir.join("sysroot")))
}

fn link_tree(from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to)?;
    for entry in fs_err::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            link_tree(&entry.path(), &copy)?;
        } else {
            fs_err::hard_link(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// A copy of a real system has absolute links, which would lead into the build root. These links take their place.
fn link_user_libraries(dir: &Path, system: System, user: &Path) -> Result<()> {
    let (root, inside) = (Root::new(user), Path::new(SYSTEM_DIR).join("sysroot"));
    for library_dir in LIBRARY_DIRS.map(Path::new) {
        let Some(real_dir) = root.resolve(library_dir) else { continue };
        for entry in real_dir.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let Some(real) = root.resolve(&library_dir.join(&name)).filter(|real| real.is_file()) else {
                continue;
            };
            let target = inside.join(real.strip_prefix(user).unwrap_or(&real));
            let mut links = Vec::new();
            if name.to_string_lossy().contains(".so") {
                links.push(
                    dir.join("runtime")
                        .join(library_dir.strip_prefix("/").unwrap_or(library_dir))
                        .join(&name),
                );
            }
            if entry.path().read_link().is_ok_and(|link| link.is_absolute()) {
                links.push(dir.join("lib").join(&name));
            }
            for link in links.iter().filter(|link| link.symlink_metadata().is_err()) {
                fs_err::create_dir_all(link.parent().unwrap_or(dir))?;
                symlink(&target, link)?;
            }
        }
    }
    let loader = system.loader().map_or("/", |loader| loader.path);
    let has = |path: &str| root.resolve(Path::new(path)).is_some_and(|real| real.exists());
    let has_start_file = LIBRARY_DIRS.iter().any(|dir| has(&format!("{dir}/crt1.o")));
    let parts = [
        (loader, has(loader)),
        ("/usr/include/stdio.h", has("/usr/include/stdio.h")),
        ("crt1.o", has_start_file),
    ];
    match parts.into_iter().find(|(_, is_there)| !is_there) {
        Some((part, _)) => Err(Problem::new(format!("the sysroot `{}` has no `{part}`", user.display())).help(format!(
            "copy `/lib`, `/lib64` and `/usr` from a machine of the system {system} that has its C library's development package"
        ))),
        None => Ok(()),
    }
}
