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
mod generated;
mod golang;
mod image;
mod insn;
mod links;
mod map;
mod names;
mod once;
mod proof;
mod ranges;
mod results;
mod signals;
mod sweep;
mod unwind;
mod verdicts;
mod witness;

use std::{
    collections::BTreeSet,
    sync::{Mutex, OnceLock, PoisonError},
};

use loongsmith_target::{Feature, Features, Opcode};

use crate::{
    binary::Binary,
    map::Map,
    names::Lines,
    once::get_or_make,
    proof::{Proof, Prover, exports::Proofs, survey::Survey},
    sweep::Sweep,
};

pub use crate::results::{
    CodeLocation, Counts, Inlined, Instruction, Judgement, KernelCall, Reachability, SignalSet, SourceLine,
    Use,
};
pub use frames::UnwindError;
pub use links::{Answer, Callers, Links};
pub use loongsmith_elf::{Elf, Error};
pub use loongsmith_report::Verdict;
pub use names::demangle;

/// In more code than this, in bytes, data is looked for only if some word is no instruction.
const LARGE: usize = 1 << 20;

/// Counts the optional instructions of a file.
pub fn examine<'a>(elf: &'a Elf<'a>) -> Result<Code<'a>, Error> {
    let elf = Binary::new(elf)?;
    let sweep = Sweep::of(&elf);
    let mut code = Code {
        counts: sweep.counts,
        sweep,
        elf,
        links: Links::default(),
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
    links: Links,
    map: OnceLock<Result<Map<'a>, Error>>,
    survey: OnceLock<Survey>,
    lines: Mutex<Option<Lines>>,
    proofs: [OnceLock<Proofs>; Feature::ALL.len()],
    verdicts: [OnceLock<Result<Verdict, Error>>; Feature::ALL.len()],
}

impl<'a> Code<'a> {
    /// The same code, to be judged with what other files say.
    pub fn linked(self, links: Links) -> Self {
        let (survey, proofs, verdicts) = Default::default();
        Self { links, survey, proofs, verdicts, ..self }
    }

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
            let judged = map.groups_of(feature).iter().zip(&self.proofs(map, feature).each);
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

    /// Whether it has anything that may be a CPU check of its own.
    pub fn checks_cpu(&self) -> Result<bool, Error> {
        let survey = self.survey(self.map()?);
        Ok(survey.has_cpu_check && !survey.only_asks)
    }

    /// What an exported function returns on a CPU that lacks each of `features`, if a CPU check decides that.
    pub fn answers(&self, name: &str, features: Features) -> Result<Vec<Answer>, Error> {
        let map = self.map()?;
        let survey = self.survey(map);
        let export = survey.checking_exports(map).find(|it| it.name.whole() == name.as_bytes());
        let answer = |feature| Prover::new(map, survey, feature).answer(export?.address);
        Ok(features.iter().filter_map(answer).collect())
    }

    /// The names of the exported functions that need a feature, and whose callers were taken to check for it.
    pub fn kernels(&self, feature: Feature) -> Result<BTreeSet<String>, Error> {
        let map = self.map()?;
        let kernels = self.proofs(map, feature).kernels.iter();
        let exports = kernels.flat_map(|&address| self.survey(map).exports_in(map, address..address + 1));
        Ok(exports.map(|export| String::from_utf8_lossy(export.name.whole()).into_owned()).collect())
    }

    /// Whether a CPU that lacks `feature` can get to a call of each of the imports that are among `kernels`.
    pub fn judge_calls(
        &self,
        kernels: &BTreeSet<String>,
        feature: Feature,
    ) -> Result<Vec<KernelCall>, Error> {
        let map = self.map()?;
        let mut prover = self.prover(map, feature);
        let judge = |(address, import): (u64, &image::Import)| {
            let kernel = kernels.get(str::from_utf8(import.name).ok()?)?.clone();
            let proof = prover.judge_import(address);
            Some(verdicts::describe_call(map, kernel, address, &proof))
        };
        Ok(map.image.imports().filter_map(judge).collect())
    }

    /// Whether it shows signs of making code as it runs. `calls_mmap` says that it imports that function.
    pub fn generates_code(&self, calls_mmap: bool) -> bool {
        self.sweep.has_ibar || calls_mmap && generated::maps_code(&self.elf)
    }

    /// The first system call for each size of signal set that the code is seen to pass.
    pub fn signal_sets(&self) -> Result<Vec<SignalSet>, Error> {
        /// No runtime has more stubs.
        const MAX_TRACED: usize = 64;
        let mut calls = self.sweep.signal_calls.clone();
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let map = self.map()?;
        for call in calls.iter_mut().filter(|call| call.size.is_none()).take(MAX_TRACED) {
            call.size = map.constant_from_callers(call.pc, call.register);
        }
        let first = |size: u64| {
            let call = calls.iter().find(|call| call.size == Some(size as i64))?;
            Some(SignalSet { size, system_call: call.name, place: map.place(call.pc) })
        };
        Ok([8, 16].into_iter().filter_map(first).collect())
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
        let for_proof = !self.sweep.counts.features().without(Feature::Lsx.into()).is_empty();
        get_or_make(&self.map, || Map::build(&self.elf, for_proof)).as_ref().map_err(Error::clone)
    }

    fn with_lines<T>(&self, read: impl FnOnce(&Lines) -> T) -> T {
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        read(lines.get_or_insert_with(|| Lines::read(&self.elf)))
    }

    fn survey(&self, map: &Map<'a>) -> &Survey {
        get_or_make(&self.survey, || Survey::of(map, &self.links))
    }

    fn prover<'p>(&'p self, map: &'p Map<'a>, feature: Feature) -> Prover<'p> {
        Prover::new(map, self.survey(map), feature)
    }

    fn proofs(&self, map: &Map<'a>, feature: Feature) -> &Proofs {
        get_or_make(&self.proofs[feature as usize], || {
            Proofs::of(map, self.survey(map), feature, self.links.callers)
        })
    }

    fn verdict_without(&self, feature: Feature) -> Result<Verdict, Error> {
        let proofs = self.proofs[feature as usize].get();
        // Any other feature may be that of a kernel.
        if proofs.is_none()
            && feature == Feature::Lsx
            && fast_path::is_needed_unconditionally(&self.elf, feature)
        {
            return Ok(Verdict::Fails);
        }
        let map = self.map()?;
        let best = if map.image.unresolved { Verdict::Unproven } else { Verdict::Fits };
        Ok(best.max(match proofs {
            Some(proofs) => proofs.each.iter().map(Proof::verdict).max().unwrap_or(Verdict::Fits),
            None if self.survey(map).has_cpu_check && witness::run(&map.image, feature).is_some() => {
                Verdict::Fails
            }
            None => self.prover(map, feature).worst(map.groups_of(feature)),
        }))
    }
}
