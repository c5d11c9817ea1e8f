//! Puts the files of `ports/` into the binary.
#![allow(clippy::print_stdout)]

use std::{
    env,
    error::Error,
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

fn collect(dir: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path
            .file_name()
            .is_some_and(|name| name == "__pycache__" || name.as_encoded_bytes().starts_with(b"."))
        {
            continue;
        }
        if path.is_dir() { collect(&path, files)? } else { files.push(path) }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let ports = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("ports").canonicalize()?;
    println!("cargo::rerun-if-changed={}", ports.display());
    let mut files = Vec::new();
    collect(&ports, &mut files)?;
    files.sort();
    let mut table = String::from("&[");
    for file in files {
        let executable = file.metadata()?.permissions().mode() & 0o100 != 0;
        table += &format!("({:?}, {executable}, include_bytes!({file:?})),\n", file.strip_prefix(&ports)?);
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("ports.rs"), table + "]")?)
}
