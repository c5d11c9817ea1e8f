//! Runs a program on made-up input, on a CPU with no more than LSX, to see whether it gets to an instruction.
//!
//! One run follows whatever the program does with the result of its check, where the proof would have to understand
//! it. It ends at the first branch, address or library function that is not known, so it can only ever show a failure.

mod library;
mod memory;
mod vectors;

use loongsmith_target::{Feature, Opcode};
use object::{LittleEndian as Le, elf, read::elf::ProgramHeader};

use crate::{
    image::Image,
    insn::{A0, Insn, Mem, Op, Operand, RA, Reg, SP},
    proof::ops::{compute, extend, holds},
    witness::memory::{Memory, Vectors},
};

const MAX_STEPS: usize = 200_000;
const MAX_CALLBACKS_DEEP: usize = 8;
const MAX_ARGUMENTS: u64 = 2;
const TP: Reg = 2;
/// No file has these addresses.
const STACK: u64 = 1 << 60;
const HEAP: u64 = 1 << 61;
const RETURN: u64 = 1 << 62;

/// The calls that lead to an instruction of the feature, and last the instruction, with no argument or a few.
pub fn run(image: &Image, feature: Feature) -> Option<Vec<u64>> {
    if !image.is_program() || image.elf.interpreter.is_none() || image.unresolved {
        return None;
    }
    (0..=MAX_ARGUMENTS).find_map(|arguments| {
        let mut run = Run::new(image, feature, arguments);
        run.start();
        run.has_trapped.then_some(run.calls)
    })
}

struct Run<'i> {
    image: &'i Image<'i>,
    feature: Feature,
    arguments: u64,
    /// `None` is a value that is not known.
    regs: [Option<u64>; 32],
    vectors: Vectors,
    memory: Memory<'i>,
    heap: u64,
    /// The calls that have yet to return.
    calls: Vec<u64>,
    callbacks: usize,
    steps: usize,
    has_trapped: bool,
}

impl<'i> Run<'i> {
    fn new(image: &'i Image<'i>, feature: Feature, arguments: u64) -> Self {
        let mut regs = [None; 32];
        (regs[0], regs[SP as usize]) = (Some(0), Some(STACK));
        let (vectors, memory, calls) = (Vectors::default(), Memory::new(image), Vec::new());
        Self {
            image,
            feature,
            arguments,
            regs,
            vectors,
            memory,
            heap: HEAP,
            calls,
            callbacks: 0,
            steps: 0,
            has_trapped: false,
        }
    }

    /// Like all that runs code, it returns `None` when the run is over.
    fn start(&mut self) -> Option<()> {
        if let Some(tls) = self.image.elf.segment(elf::PT_TLS) {
            let block = self.allocate(tls.p_memsz(Le))?;
            self.fill(block, Some(0), tls.p_memsz(Le))?;
            self.copy(block, tls.p_vaddr(Le), tls.p_filesz(Le))?;
            self.regs[TP as usize] = Some(block);
        }
        self.call(self.image.elf.entry, &[]).map(drop)
    }

    /// Runs a function to its end, and returns its result.
    fn call(&mut self, function: u64, arguments: &[u64]) -> Option<Option<u64>> {
        self.callbacks = Some(self.callbacks + 1).filter(|&depth| depth <= MAX_CALLBACKS_DEEP)?;
        let link = self.regs[RA as usize].replace(RETURN);
        (A0..).zip(arguments).for_each(|(reg, &argument)| self.regs[reg as usize] = Some(argument));
        let mut pc = function;
        while pc != RETURN {
            self.spend(1)?;
            pc = match self.image.import_at(pc) {
                Some((import, _)) => {
                    self.regs[A0 as usize] = self.library_function(import.name)?;
                    self.regs[RA as usize]?
                }
                None => self.step(pc)?,
            };
            self.calls.pop_if(|call| *call + 4 == pc);
        }
        (self.regs[RA as usize], self.callbacks) = (link, self.callbacks - 1);
        Some(self.regs[A0 as usize])
    }

    fn spend(&mut self, steps: u64) -> Option<()> {
        self.steps = self.steps.saturating_add(steps as usize);
        (self.steps <= MAX_STEPS).then_some(())
    }

    fn address(&self, at: Mem) -> Option<u64> {
        let (base, index) = (self.regs[at.base as usize]?, self.regs[at.index as usize]?);
        Some(base.wrapping_add(index).wrapping_add_signed(at.offset.into()))
            .filter(|&address| address > 0xfff || self.image.region_at(address).is_some() && base != 0)
    }

    /// The features of the CPU, as `bits` has them.
    fn features(&self, bits: fn(Feature) -> u64) -> u64 {
        bits(Feature::Ual) | if self.feature == Feature::Lsx { 0 } else { bits(Feature::Lsx) }
    }

    /// Returns the address of the next instruction.
    fn step(&mut self, pc: u64) -> Option<u64> {
        /// Floating point of both sizes, and the atomic instructions.
        const CPUCFG_BASE: u64 = 0x0040_0007;
        let word = self.image.word_at(pc)?;
        let (insn, opcode, regs) = (Insn::decode(word, pc), Opcode::of(word)?, self.regs);
        if opcode.needs.has(self.feature) {
            self.calls.push(pc);
            self.has_trapped = true;
            return None;
        }
        let reg = |number: Reg| regs[number as usize];
        let alu = |op, a: Option<u64>, b: Option<u64>, word| compute(op, a?, b?, word);
        let mut next = pc + 4;
        let result = match insn {
            Insn::Alu { op, a, b: Operand::Reg(b), word, .. } => alu(op, reg(a), reg(b), word),
            Insn::Alu { op, a, b: Operand::Imm(b), word, .. } => alu(op, reg(a), Some(b as u64), word),
            Insn::ShiftAdd { a, shift, b, word, .. } => {
                alu(Op::Add, reg(a).map(|a| a << shift), reg(b), word)
            }
            Insn::Pick { a, low, len, signed, .. } => reg(a).map(|a| extend(a >> low, len, signed)),
            Insn::Insert { rd, a, low, len, word } => {
                let mask = extend(u64::MAX, len, false) << low;
                alu(Op::Or, reg(rd).map(|it| it & !mask), reg(a).map(|it| it << low & mask), word)
            }
            Insn::Upper { a, keep, bits, .. } => reg(a).map(|a| a & keep | bits),
            Insn::Address { target: address, .. } | Insn::Page { page: address, .. } => Some(address),
            Insn::Load { rd: Some(_), at, signed } => {
                self.memory.number(self.address(at)?, at.width).map(|it| extend(it, 8 * at.width, signed))
            }
            Insn::Store { value: Some(value), at } => {
                self.memory.set_number(self.address(at)?, at.width, reg(value));
                None
            }
            Insn::Atomic { value, at, op, status, .. } if opcode.needs.is_empty() => {
                let address = self.address(at)?;
                let old = self.memory.number(address, at.width).map(|it| extend(it, 8 * at.width, true));
                self.memory.set_number(
                    address,
                    at.width,
                    op.map_or(reg(value), |op| alu(op, old, reg(value), false)),
                );
                if status { Some(1) } else { old }
            }
            Insn::Cpucfg { word, .. } => {
                (reg(word) == Some(2)).then(|| CPUCFG_BASE | self.features(Feature::cpucfg2_bits))
            }
            Insn::Branch { test, a, b, when, .. } if holds(test, reg(a)?, reg(b)?) != when => None,
            Insn::Branch { target, .. } | Insn::Jump { target } | Insn::Call { target } => {
                Some(std::mem::replace(&mut next, target))
            }
            Insn::Indirect { base, offset, .. } => {
                Some(std::mem::replace(&mut next, reg(base)?.wrapping_add_signed(offset.into())))
            }
            Insn::Load { .. }
            | Insn::Store { .. }
            | Insn::ToFloat { .. }
            | Insn::FromFloat { .. }
            | Insn::Inert => {
                self.vector_step(insn, word, opcode.mnemonic)?;
                None
            }
            Insn::Atomic { .. } | Insn::FloatBranch { .. } | Insn::Syscall | Insn::Trap | Insn::Invalid => {
                return None;
            }
        };
        if insn.is_call() && insn.writes() == RA {
            self.calls.push(pc);
        }
        (self.regs[insn.writes() as usize], self.regs[0]) = (result, Some(0));
        Some(next)
    }
}
