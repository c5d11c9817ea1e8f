//! The instructions that the emulator ran. `linux-user/insn-count.c` in its patches describes the files.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use loongsmith_base::{Cache, Result};

const NAMES_SIZE: u64 = 256 << 20;
const COUNTERS_SIZE: usize = 8 << 20;

/// Collects the counts of every process that an emulator runs.
pub struct Counter(tempfile::TempDir);

impl Counter {
    pub fn new(cache: &Cache) -> Result<Self> {
        cache.scratch().map(Self)
    }

    pub(crate) fn dir(&self) -> &Path {
        self.0.path()
    }

    /// The instructions by symbol name, summed over threads and processes. Code that has no symbol is `[FILE]`.
    pub fn read(&self) -> Result<BTreeMap<String, u64>> {
        let mut counts = BTreeMap::new();
        for entry in fs_err::read_dir(self.dir())? {
            add_process(&entry?.path(), &mut counts)?;
        }
        Ok(counts)
    }
}

fn add_process(path: &Path, counts: &mut BTreeMap<String, u64>) -> Result<()> {
    let mut file = fs_err::File::open(path)?;
    let mut names = Vec::new();
    for name in BufReader::new((&mut file).take(NAMES_SIZE)).split(0).take(COUNTERS_SIZE / 8) {
        let name = name?;
        if name.is_empty() {
            break;
        }
        names.push(String::from_utf8_lossy(&name).into_owned());
    }
    let mut counters = vec![[0; 8]; names.len()];
    for thread in (NAMES_SIZE..file.metadata()?.len()).step_by(COUNTERS_SIZE) {
        file.seek(SeekFrom::Start(thread))?;
        file.read_exact(counters.as_flattened_mut())?;
        for (name, count) in names.iter().zip(counters.iter().copied().map(u64::from_le_bytes)) {
            if count > 0 {
                let sum = counts.entry(name.clone()).or_default();
                *sum = sum.saturating_add(count);
            }
        }
    }
    Ok(())
}
