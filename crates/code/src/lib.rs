//! The machine code of one LoongArch64 ELF file: which optional instructions it holds, and whether a CPU that
//! lacks them can reach them. It needs no toolchain and does no I/O.
//!
//! [`examine`] makes one fast pass. Everything else is worked out when first asked for and then kept, so asking
//! about many feature sets costs no more than asking about their union.

mod elf;
mod error;
mod results;
mod sweep;

use loongsmith_isa::{Features, Opcode};

pub use error::Error;
pub use results::{Counts, Instruction, Judgement, Outcome, Place, SignalSet, SourceLine, Use, Verdict};

/// Reads an executable, a shared object or a relocatable object. The bytes need no alignment.
pub fn examine(elf: &[u8]) -> Result<Code<'_>, Error> {
    let elf = elf::Elf::parse(elf)?;
    Ok(Code { counts: sweep::count(&elf), elf })
}

/// The machine code of one file.
pub struct Code<'a> {
    elf: elf::Elf<'a>,
    counts: Counts,
}

impl Code<'_> {
    /// How many instructions need each feature.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Where the instructions of `features` are, by feature and then by address. It runs no proof.
    pub fn uses(&self, features: Features) -> Result<Vec<Use>, Error> {
        let mut uses: Vec<Use> = Vec::new();
        for feature in self.counts.features().common(features).iter() {
            for span in &self.elf.code {
                let first = uses.len();
                sweep::each_optional(&self.elf.bytes[span.offset..][..span.size], |offset, opcode| {
                    let offset = offset as u64;
                    match uses.get_mut(first) {
                        _ if !opcode.needs.has(feature) => {}
                        Some(used) => used.count += 1,
                        None => {
                            let place = Place { function: None, address: span.address + offset, offset };
                            uses.push(Use {
                                feature,
                                place,
                                mnemonic: opcode.mnemonic,
                                count: 1,
                                source: None,
                            });
                        }
                    }
                });
            }
        }
        Ok(uses)
    }

    /// A verdict for each use of a feature that is not in `available`.
    pub fn judge(&self, available: Features) -> Result<Vec<Judgement>, Error> {
        let verdict = Verdict::Unproven { obstacle: "the ways to it were not followed".to_owned() };
        let uses = self.uses(Features::ENCODED.without(available))?;
        Ok(uses.into_iter().map(|used| Judgement { used, verdict: verdict.clone() }).collect())
    }

    /// The worst verdict that [`judge`](Self::judge) would give. It names nothing and stops at the first failure,
    /// so this is the call to make for each CPU model.
    pub fn outcome(&self, available: Features) -> Result<Outcome, Error> {
        Ok(if available.includes(self.counts.features()) { Outcome::Fits } else { Outcome::Unproven })
    }

    /// The first system call for each size of signal set that the code is seen to pass.
    pub fn signal_sets(&self) -> Result<Vec<SignalSet>, Error> {
        Ok(Vec::new())
    }

    /// The instruction at an address of a linked file, before any load offset. `None` outside its code.
    pub fn instruction_at(&self, address: u64) -> Result<Option<Instruction>, Error> {
        Ok(self.elf.span_at(address).and_then(|span| {
            let offset = (address - span.address) & !3;
            let word = u32::from_le_bytes(*self.elf.bytes[span.offset + offset as usize..].first_chunk()?);
            let opcode = Opcode::of(word);
            Some(Instruction {
                place: Place { function: None, address: span.address + offset, offset },
                word,
                mnemonic: opcode.map(|opcode| opcode.mnemonic),
                needs: opcode.map_or(Features::NONE, |opcode| opcode.needs),
                source: None,
            })
        }))
    }
}
