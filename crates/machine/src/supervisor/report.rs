//! Reading what `supervisor.c` wrote.

use std::{collections::HashMap, sync::Arc};

use tempfile::TempDir;

use crate::{
    crash::{Crash, Death, Signal},
    snapshot::{MappedFile, Snapshot},
};

const TRACING: u64 = 0;
const STATUS: u64 = 1;
const CRASH: u64 = 2;
const COMMAND_LINE: u64 = 3;
const EXECUTABLE: u64 = 4;
const REGISTERS: u64 = 5;
const MEMORY: u64 = 6;
const MAPPING: u64 = 7;

#[derive(Debug, Default)]
pub(super) struct Report {
    pub(super) traced: bool,
    /// The supervised program's, if it ended.
    pub(super) status: Option<u8>,
    pub(super) crashes: Vec<Death>,
}

/// The records of one thread of a dying process.
struct Thread<'a> {
    process: u64,
    signal: Signal,
    command_line: &'a [u8],
    executable: &'a [u8],
    snapshot: Option<Snapshot>,
}

fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u64::from_le_bytes(*number))
}

impl Report {
    /// A supervisor that was killed may leave half a record, which is ignored.
    pub(super) fn parse(mut bytes: &[u8], dir: &Arc<TempDir>) -> Self {
        let (mut report, mut threads) = (Self::default(), Vec::new());
        while let (Some(kind), Some(size)) = (take_number(&mut bytes), take_number(&mut bytes))
            && let Some(mut data) = bytes.split_off(..size as usize)
        {
            match (kind, threads.last_mut()) {
                (TRACING, _) => report.traced = true,
                (STATUS, _) => report.status = data.first().copied(),
                (CRASH, _) => {
                    if let Some(process) = take_number(&mut data)
                        && let Some(signal) = take_number(&mut data).and_then(Signal::from_number)
                    {
                        threads.push(Thread {
                            process,
                            signal,
                            command_line: &[],
                            executable: &[],
                            snapshot: None,
                        });
                    }
                }
                (COMMAND_LINE, Some(thread)) => thread.command_line = data,
                (EXECUTABLE, Some(thread)) => thread.executable = data,
                (REGISTERS, Some(thread)) => thread.snapshot = start_snapshot(data, dir),
                (_, Some(Thread { snapshot: Some(snapshot), .. })) => {
                    add_to_snapshot(snapshot, kind, data);
                }
                _ => {}
            }
        }
        let mut indices = HashMap::new();
        for thread in threads {
            let key = (thread.process, thread.signal, thread.command_line);
            let index = *indices.entry(key).or_insert_with(|| {
                report.crashes.push(Death { crash: thread.crash(), snapshot: None });
                report.crashes.len() - 1
            });
            // Where QEMU is itself a LoongArch program, its guest's snapshot comes after its own.
            if thread.snapshot.is_some() {
                report.crashes[index].snapshot = thread.snapshot;
            }
        }
        report
    }
}

fn start_snapshot(mut data: &[u8], dir: &Arc<TempDir>) -> Option<Snapshot> {
    let mut registers = [0; 32];
    for register in &mut registers {
        *register = take_number(&mut data)?;
    }
    Some(Snapshot {
        registers,
        pc: take_number(&mut data)?,
        files: Vec::new(),
        memory: Vec::new(),
        dir: dir.clone(),
    })
}

fn add_to_snapshot(snapshot: &mut Snapshot, kind: u64, mut data: &[u8]) -> Option<()> {
    let start = take_number(&mut data)?;
    match kind {
        MEMORY => snapshot.memory.push((start, data.to_vec())),
        MAPPING => snapshot.files.push(MappedFile {
            range: start..take_number(&mut data)?,
            offset: take_number(&mut data)?,
            copy: take_number(&mut data)?,
            path: String::from_utf8_lossy(data).into_owned(),
        }),
        _ => {}
    }
    Some(())
}

impl Thread<'_> {
    fn crash(&self) -> Crash {
        let command_line = String::from_utf8_lossy(self.command_line);
        let mut argv: Vec<_> = command_line.split_terminator('\0').collect();
        // Debian's binfmt handler gets the program's zeroth argument after its path.
        let is_handler = argv.len() > 2 && argv[0].ends_with("-binfmt-P");
        if is_handler {
            argv.remove(2);
        }
        let executable = String::from_utf8_lossy(self.executable);
        let is_qemu =
            |path: &str| path.rsplit('/').next().is_some_and(|name| name.starts_with("qemu-loongarch64"));
        let start = if is_handler || is_qemu(&executable) || argv.first().is_some_and(|name| is_qemu(name)) {
            guest_program_index(&argv)
        } else {
            0
        };
        let mut argv = argv.into_iter().skip(start).map(str::to_owned);
        Crash { program: argv.next().unwrap_or_default(), arguments: argv.collect(), signal: self.signal }
    }
}

/// Our own scripts end QEMU's options with `--`. Other callers give none, or such as take a value.
fn guest_program_index(argv: &[&str]) -> usize {
    let mut index = 1;
    while let Some(option) = argv.get(index).filter(|word| word.starts_with('-')) {
        if *option == "--" {
            return index + 1;
        }
        index += if argv.get(index + 1).is_some_and(|value| !value.starts_with('-')) || *option == "-0" {
            2
        } else {
            1
        };
    }
    index
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(kind: u64, data: &[u8]) -> Vec<u8> {
        [&kind.to_le_bytes(), &(data.len() as u64).to_le_bytes(), data].concat()
    }

    fn parse(bytes: &[u8]) -> Report {
        Report::parse(bytes, &Arc::new(TempDir::new().unwrap()))
    }

    fn crash(process: u64, command_line: &str) -> Vec<u8> {
        let numbers = [process, Signal::Segv as u64].map(u64::to_le_bytes).concat();
        [record(CRASH, &numbers), record(COMMAND_LINE, command_line.replace(' ', "\0").as_bytes())].concat()
    }

    #[test]
    fn the_program_is_the_one_that_qemu_runs() {
        for command_line in [
            "./a -- x",
            "/usr/bin/qemu-loongarch64-static ./a -- x",
            "/loongsmith/qemu-loongarch64 -cpu la464 -strace -0 -sh -- ./a -- x",
            "qemu-loongarch64 -L / ./a -- x",
            "/usr/libexec/qemu-binfmt/loongarch64-binfmt-P ./a a -- x",
        ] {
            let Crash { program, arguments, .. } = parse(&crash(1, command_line)).crashes.remove(0).crash;
            assert_eq!(format!("{program} {arguments:?}"), r#"./a ["--", "x"]"#, "{command_line}");
        }
    }

    #[test]
    fn a_process_counts_once_and_a_cut_report_keeps_what_it_has() {
        let bytes = [record(TRACING, &[]), crash(7, "a"), crash(7, "a"), crash(8, "a"), record(STATUS, &[3])]
            .concat();
        let (whole, cut) = (parse(&bytes), parse(&bytes[..bytes.len() - 1]));
        assert_eq!((whole.traced, whole.crashes.len(), whole.status), (true, 2, Some(3)));
        assert_eq!((cut.crashes.len(), cut.status), (2, None));
    }
}
