//! Real wheelhouses. They share the default workspaces, so that a later task finds the wheels of an earlier one.

use std::path::Path;

use crate::{Result, repository::root, scratch::Scratch};

const FEW: &str = "markupsafe msgpack cffi pyyaml rpds-py";
/// Popular native projects that played no part in writing the table.
const MORE: &str = include_str!("more.txt");
/// Each project, and the arguments with which pytest runs its suite from its source.
const SUITES: [(&str, &str); 6] = [
    ("markupsafe", "tests"),
    ("msgpack", "test"),
    ("frozenlist", "tests"),
    ("rpds-py", "tests"),
    ("bcrypt", "tests"),
    (
        "cryptography",
        "tests/hazmat/primitives/test_hashes.py tests/hazmat/primitives/test_hmac.py tests/hazmat/primitives/test_hkdf.py \
                      tests/hazmat/primitives/test_ed25519.py tests/hazmat/primitives/test_x25519.py tests/test_fernet.py",
    ),
];

fn scratch(binary: &Path) -> Result<Scratch> {
    let scratch = Scratch::new(binary)?;
    for file in ["requirements.txt", "use.py", "postgres.sh"] {
        std::fs::copy(root().join("xtask/src/wheelhouse").join(file), scratch.dir().join(file))?;
    }
    Ok(scratch)
}

pub fn common(binary: &Path) -> Result {
    let scratch = scratch(binary)?;
    scratch.loongsmith("wheels -r requirements.txt flask sqlalchemy pandas --out 3.13")?;
    scratch.loongsmith("wheels -r requirements.txt --python 3.11 --out 3.11")?;
    ["3.13", "3.11"]
        .iter()
        .try_for_each(|dir| scratch.loongsmith(&format!("run --wheels {dir} -- python3 use.py")))?;
    ["musl", "old-world"]
        .iter()
        .try_for_each(|system| scratch.loongsmith(&format!("wheels {FEW} --system {system} --out {system}")))
}

pub fn more(binary: &Path) -> Result {
    let scratch = scratch(binary)?;
    std::fs::write(scratch.dir().join("more.txt"), MORE)?;
    scratch.loongsmith("wheels -r more.txt --out more")
}

/// The source distribution that a wheelhouse's lock names, unpacked.
fn unpack_source(scratch: &Scratch, project: &str) -> Result {
    let lock: toml::Table = std::fs::read_to_string(scratch.dir().join("out/pylock.toml"))?.parse()?;
    let mut packages = lock["packages"].as_array().into_iter().flatten();
    let package =
        packages.find(|package| package["name"].as_str() == Some(project)).ok_or("the lock lacks it")?;
    let checksum = package["sdist"]["hashes"]["sha256"].as_str().unwrap_or_default().parse()?;
    Ok(loongsmith_archive::unpack(
        &loongsmith_testkit::cache().store().path(&checksum),
        project,
        &scratch.dir().join(project),
        1,
    )?)
}

pub fn suites(binary: &Path) -> Result {
    let scratch = scratch(binary)?;
    let projects = SUITES.map(|(project, _)| project).join(" ");
    scratch.loongsmith(&format!(
        "wheels {projects} psycopg2 pytest pretend certifi cryptography-vectors --out out"
    ))?;
    for (project, tests) in SUITES {
        unpack_source(&scratch, project)?;
        // The source's own package would hide the installed one.
        loongsmith_base::files::remove(&scratch.dir().join(project).join(project))?;
        let words = format!(
            "run -q --wheels ../out -- python3 -P -m pytest -q -o addopts= -o filterwarnings= {tests}"
        );
        let words = Vec::from_iter(words.split_whitespace()).join(" ");
        scratch.run(scratch.command(&words).current_dir(scratch.dir().join(project)))?;
    }
    let recipe = "format = 1\nname = 'database'\nversion = '1'\nlicence = 'MIT'\nbuild-depends = ['cpython']\n\
                  [[source]]\npath = 'wheels'\n[[step]]\ndriver = 'script'\nrun = 'cp ./*.whl \"$PREFIX\"'\n[[output]]\npath = '*.whl'\n\
                  [[check]]\nname = 'query'\npython = true\npackages = ['postgresql']\nrun = 'sh \"$PORT_DIR/postgres.sh\"'";
    loongsmith_base::files::write(&scratch.dir().join("port.toml"), recipe)?;
    scratch.run(
        std::process::Command::new("sh")
            .args(["-ec", "mkdir wheels; cp out/psycopg2*.whl wheels"])
            .current_dir(scratch.dir()),
    )?;
    scratch.loongsmith("test .")
}
