//! The machine code of one LoongArch64 ELF file: which optional instructions it holds, and whether a CPU that
//! lacks them can reach them. It needs no toolchain and does no I/O.
//!
//! [`examine`] counts. Everything else is worked out when first asked for and then kept, so asking about many
//! feature sets costs no more than asking about their union.
//!
//! Each stage reads only the ones before it: `binary` and `sweep` (where the code lies, one pass over the words), `image` (memory
//! as the loader lays it out), `map` (instructions, functions, references), `proof`.

mod binary;
mod fast_path;
mod frames;
mod golang;
mod image;
mod insn;
mod map;
mod names;
mod proof;
mod ranges;
mod results;
mod signals;
mod sweep;
mod unwind;
mod verdicts;

use std::sync::{Mutex, OnceLock, PoisonError};

use loongsmith_target::{Feature, Features, Opcode};
use rayon::prelude::*;

use crate::{
    binary::Binary,
    map::{Group, Map},
    names::Lines,
    proof::{Proof, Prover, survey::Survey},
    sweep::Sweep,
};

pub use crate::results::{
    CodeLocation, Counts, Inlined, Instruction, Judgement, Reachability, SignalSet, SourceLine, Use,
};
pub use frames::UnwindError;
pub use loongsmith_elf::{Elf, Error};
pub use loongsmith_report::Verdict;
pub use names::demangle;

/// In more code than this, in bytes, data is looked for only if some word is no instruction.
const LARGE: usize = 1 << 20;
/// The functions that one thread judges together. It is fixed, so that results do not depend on the number of cores.
const BATCH: usize = 4096;

/// Counts the optional instructions of a file.
pub fn examine<'a>(elf: &'a Elf<'a>) -> Result<Code<'a>, Error> {
    let elf = Binary::new(elf)?;
    let sweep = Sweep::of(&elf);
    let mut code = Code {
        counts: sweep.counts,
        sweep,
        elf,
        map: OnceLock::new(),
        survey: OnceLock::new(),
        lines: Mutex::new(None),
        proofs: Default::default(),
        verdicts: Default::default(),
    };
    let found = code.counts.features();
    let plain = code.elf.code_size() > LARGE && !code.sweep.has_data && found == Feature::Lsx.into();
    if !found.is_empty() && !plain {
        let mut counts = Counts::default();
        code.map()?.groups.iter().for_each(|group| counts.0[group.feature as usize] += group.count);
        code.counts = counts;
    }
    Ok(code)
}

/// The machine code of one file.
pub struct Code<'a> {
    elf: Binary<'a>,
    sweep: Sweep,
    counts: Counts,
    map: OnceLock<Result<Map<'a>, Error>>,
    survey: OnceLock<Survey>,
    lines: Mutex<Option<Lines>>,
    /// For each feature, one for each of its groups.
    proofs: [OnceLock<Vec<Proof>>; Feature::ALL.len()],
    verdicts: [OnceLock<Result<Verdict, Error>>; Feature::ALL.len()],
}

impl<'a> Code<'a> {
    /// How many instructions need each feature.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Where the instructions of `features` are, by feature and then by address. It runs no proof.
    pub fn uses(&self, features: Features) -> Result<Vec<Use>, Error> {
        if self.counts.features().common(features).is_empty() {
            return Ok(Vec::new());
        }
        let map = self.map()?;
        let groups = features.iter().flat_map(|feature| map.groups_of(feature));
        Ok(self
            .with_lines(|lines| groups.map(|it| verdicts::describe_use(map, lines, it, it.first)).collect()))
    }

    /// A verdict for each use of a feature that is not in `available`.
    pub fn judge(&self, available: Features) -> Result<Vec<Judgement>, Error> {
        let mut judgements = Vec::new();
        for feature in self.counts.features().without(available).iter() {
            let map = self.map()?;
            let judged = map.groups_of(feature).iter().zip(self.proofs(map, feature));
            self.with_lines(|lines| {
                judgements.extend(judged.map(|(group, it)| verdicts::describe(map, lines, group, it)))
            });
        }
        Ok(judgements)
    }

    /// The worst verdict that [`judge`](Self::judge) would give. It names nothing and stops at the first failure,
    /// so this is the call to make for each CPU model.
    pub fn verdict(&self, available: Features) -> Result<Verdict, Error> {
        let mut worst = Verdict::Fits;
        for feature in self.counts.features().without(available).iter() {
            if worst != Verdict::Fails {
                worst = worst.max(
                    self.verdicts[feature as usize].get_or_init(|| self.verdict_without(feature)).clone()?,
                );
            }
        }
        Ok(worst)
    }

    /// The first system call for each size of signal set that the code is seen to pass.
    pub fn signal_sets(&self) -> Result<Vec<SignalSet>, Error> {
        let calls =
            [8, 16].into_iter().zip(self.sweep.signal_sets).filter_map(|(size, call)| Some((size, call?)));
        calls
            .map(|(size, (pc, system_call))| {
                Ok(SignalSet { size, system_call, place: self.map()?.place(pc) })
            })
            .collect()
    }

    /// The instruction at an address of a linked file, before any load offset. `None` outside its code.
    pub fn instruction_at(&self, address: u64) -> Result<Option<Instruction>, Error> {
        let address = address & !3;
        let Some(word) = self.elf.word_at(address) else { return Ok(None) };
        let opcode = Opcode::of(word);
        Ok(Some(Instruction {
            place: self.map()?.place(address),
            word,
            mnemonic: opcode.map(|opcode| opcode.mnemonic),
            needs: opcode.map_or(Features::NONE, |opcode| opcode.needs),
            source: self.with_lines(|lines| lines.at(address)),
        }))
    }

    /// The functions that are inlined at an address, the innermost first.
    pub fn inlined_at(&self, address: u64) -> Vec<Inlined> {
        self.with_lines(|lines| lines.inlined_at(address)).unwrap_or_default()
    }

    /// The general registers as they will be when the function at `address` has returned. Those that it has not saved
    /// stay as they are. `read` gives a word of the stack.
    pub fn caller(
        &self,
        address: u64,
        registers: &[u64; 32],
        read: &dyn Fn(u64) -> Option<u64>,
    ) -> Result<[u64; 32], UnwindError> {
        frames::caller(&self.map().map_err(|_| UnwindError::Unsupported)?.image, address, registers, read)
    }

    fn map(&self) -> Result<&Map<'a>, Error> {
        if self.map.get().is_none() {
            // Not inside `get_or_init`: a thread that waits for others takes on other work, which might ask again.
            let _ = self.map.set(Map::build(&self.elf));
        }
        self.map.wait().as_ref().map_err(Error::clone)
    }

    fn with_lines<T>(&self, read: impl FnOnce(&Lines) -> T) -> T {
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        read(lines.get_or_insert_with(|| Lines::read(&self.elf)))
    }

    fn prover<'p>(&'p self, map: &'p Map<'a>, feature: Feature) -> Prover<'p> {
        Prover::new(map, self.survey.get_or_init(|| Survey::of(map)), feature)
    }

    fn proofs(&self, map: &Map<'a>, feature: Feature) -> &[Proof] {
        let proofs = &self.proofs[feature as usize];
        if proofs.get().is_none() {
            let survey = self.survey.get_or_init(|| Survey::of(map));
            let judge = |batch: &[Group]| {
                let mut prover = Prover::new(map, survey, feature);
                batch.iter().map(|group| prover.judge(group)).collect::<Vec<_>>()
            };
            let _ = proofs.set(map.groups_of(feature).par_chunks(BATCH).flat_map_iter(judge).collect());
        }
        proofs.wait()
    }

    fn verdict_without(&self, feature: Feature) -> Result<Verdict, Error> {
        let proofs = self.proofs[feature as usize].get();
        if proofs.is_none() && fast_path::is_needed_unconditionally(&self.elf, feature) {
            return Ok(Verdict::Fails);
        }
        let map = self.map()?;
        let best = if map.image.unresolved { Verdict::Unproven } else { Verdict::Fits };
        Ok(best.max(match proofs {
            Some(proofs) => proofs.iter().map(Proof::verdict).max().unwrap_or(Verdict::Fits),
            None => self.prover(map, feature).worst(map.groups_of(feature)),
        }))
    }
}
