//! Finds where glibc keeps HWCAP, without symbols, by running a little of its code on made-up input.

use loongsmith_target::{Features, Opcode};
use object::{LittleEndian as Le, elf, read::elf::ProgramHeader};
use rustc_hash::FxHashMap;

use crate::{
    image::{Image, Root},
    insn::{A0, Insn, Mem, Op, Operand, RA, SP},
    map::{
        Map,
        function::{FunctionId, RefKind},
    },
    proof::{
        imports::AT_HWCAP,
        ops::{compute, extend, holds},
    },
};

/// No CPU has this HWCAP, so wherever it turns up is a copy.
const MARKER: u64 = 0x7e57_ab1e_0000_0007;
const STACK: u64 = 1 << 60;
const MAX_STEPS: usize = 50_000;
/// From `dl_hwcap` to `dl_cpu_features.hwcap`, the copy that tunables narrow.
const TO_CPU_FEATURES: u64 = 16;
/// The note that glibc's start files put in a program.
const ABI_NOTE: &[u8] = b"\x04\0\0\0\x10\0\0\0\x01\0\0\0GNU\0";

#[derive(Default)]
pub struct Glibc {
    pub hwcap_copies: Vec<u64>,
    /// With its variants.
    pub getauxval: Vec<FunctionId>,
    pub needed_at_start: Features,
    pub ifunc_list: Option<u64>,
    /// The file is the shared C library or its loader.
    pub is_the_library: bool,
}

pub fn examine(map: &Map) -> Glibc {
    let image = &map.image;
    let private = image.elf.dynamic.versions_defined.iter().any(|name| name == "GLIBC_PRIVATE");
    let export = |name: &[u8]| image.exports.iter().find(|it| it.name.starts_with(name)).map(|it| it.address);
    let notes = image.elf.segments.iter().filter(|segment| segment.p_type(Le) == elf::PT_NOTE);
    let mut notes = notes.filter_map(|segment| segment.data(Le, image.elf.bytes).ok());
    let is_static = image.elf.segment(elf::PT_INTERP).is_none()
        && image.imports().next().is_none()
        && notes.any(|notes| notes.windows(ABI_NOTE.len()).take(1024).any(|it| it == ABI_NOTE));
    let mut glibc = Glibc { is_the_library: private, ..Glibc::default() };
    if is_static || private && export(b"_rtld_global_ro\0").is_some() {
        (glibc.hwcap_copies, glibc.needed_at_start) = start(image);
        let readers = glibc.hwcap_copies.iter().flat_map(|&copy| map.refs_to(copy..copy + 1));
        let short = readers
            .filter(|it| it.kind != RefKind::Store)
            .map(|it| it.owner)
            .filter(|&id| map.function(id).len() < 64);
        let is_getauxval = |&id: &FunctionId| {
            let answer = |kind| {
                returned_variable(image, map.function(id).range.start, kind)
                    .filter(|it| glibc.hwcap_copies.contains(it))
            };
            answer(AT_HWCAP).is_some() && answer(AT_HWCAP + 1).is_none()
        };
        glibc.getauxval = short.filter(is_getauxval).collect();
    } else if let Some(getauxval) = export(b"__getauxval\0")
        && private
    {
        let in_loader =
            |&it: &u64| image.import_at(it).is_some_and(|(import, _)| import.name == b"_rtld_global_ro");
        let Some(hwcap) = returned_variable(image, getauxval, AT_HWCAP).filter(in_loader) else {
            return glibc;
        };
        let resolvers = image.roots.iter().filter(|root| root.0 == Root::Resolver);
        let narrowed = resolvers
            .take(256)
            .filter_map(|root| returned_variable(image, root.1, 0))
            .find(|&it| it == hwcap + TO_CPU_FEATURES);
        glibc.hwcap_copies = [hwcap].into_iter().chain(narrowed).collect();
        glibc.getauxval.extend(map.function_at(getauxval));
        glibc.ifunc_list = export(b"__libc_ifunc_impl_list\0");
    }
    glibc
}

/// Runs from the entry point to the first system call, which comes before any code but glibc's.
/// Returns the copies of HWCAP, and the features that it used although HWCAP shows none.
fn start(image: &Image) -> (Vec<u64>, Features) {
    const AT_PAGESZ: u64 = 6;
    let mut machine = Machine::new(image);
    // No arguments, no environment, and the auxiliary vector.
    for (address, word) in (STACK..).step_by(8).zip([0, 0, 0, AT_PAGESZ, 0x4000, AT_HWCAP, MARKER, 0, 0]) {
        machine.write(address, 8, word);
    }
    machine.run(image.elf.entry, MAX_STEPS);
    let mut copies = std::mem::take(&mut machine.marked);
    copies.retain(|&address| image.region_at(address).is_some() && machine.read(address, 8) == MARKER);
    (copies, machine.used)
}

/// The last address that a function loads from, if it returns soon.
fn returned_variable(image: &Image, function: u64, argument: u64) -> Option<u64> {
    let mut machine = Machine::new(image);
    machine.regs[A0 as usize] = argument;
    (machine.run(function, 64) == 0).then_some(machine.last_load)
}

/// Runs integer instructions. Whatever it does not model yields zero.
struct Machine<'i> {
    image: &'i Image<'i>,
    regs: [u64; 32],
    written: FxHashMap<u64, u8>,
    marked: Vec<u64>,
    last_load: u64,
    used: Features,
}

impl<'i> Machine<'i> {
    fn new(image: &'i Image<'i>) -> Self {
        let mut regs = [0; 32];
        regs[SP as usize] = STACK;
        Self {
            image,
            regs,
            written: FxHashMap::default(),
            marked: Vec::new(),
            last_load: 0,
            used: Features::NONE,
        }
    }

    fn read(&self, address: u64, width: u8) -> u64 {
        let first = self
            .image
            .slot_at(address)
            .map(|slot| slot.target)
            .or_else(|| self.image.number_at(address, width));
        let bytes = (0..u64::from(width)).zip(first.unwrap_or(0).to_le_bytes());
        bytes.fold(0, |all, (at, byte)| {
            all | u64::from(*self.written.get(&address.wrapping_add(at)).unwrap_or(&byte)) << (8 * at)
        })
    }

    fn write(&mut self, address: u64, width: u8, value: u64) {
        if value == MARKER && width == 8 {
            self.marked.push(address);
        }
        let bytes = value.to_le_bytes().into_iter().chain(std::iter::repeat(0));
        self.written.extend((0..u64::from(width)).map(|at| address.wrapping_add(at)).zip(bytes));
    }

    /// Returns where it stopped.
    fn run(&mut self, mut pc: u64, steps: usize) -> u64 {
        for step in 0..steps {
            let is_the_programs =
                || self.image.roots.iter().any(|&(root, at)| at == pc && root < Root::Export);
            let insn = self.image.insn_at(pc);
            if matches!(insn, Insn::Syscall | Insn::Trap | Insn::Invalid)
                || step > 0 && self.called(pc) && is_the_programs()
            {
                break;
            }
            self.used = self
                .used
                .with(self.image.word_at(pc).and_then(Opcode::of).map_or(Features::NONE, |it| it.needs));
            pc = self.step(insn, pc);
        }
        pc
    }

    /// Whether the last call, which `ra` remembers, went through a register.
    fn called(&self, pc: u64) -> bool {
        let call = self.image.insn_at(self.regs[RA as usize].wrapping_sub(4));
        matches!(call, Insn::Indirect { base, .. } if self.regs[base as usize] == pc)
    }

    fn step(&mut self, insn: Insn, pc: u64) -> u64 {
        let regs = self.regs;
        let reg = |number: u8| regs[number as usize];
        let address =
            |at: Mem| reg(at.base).wrapping_add(reg(at.index)).wrapping_add_signed(at.offset.into());
        let mut next = pc + 4;
        let result = match insn {
            Insn::Alu { op, a, b: Operand::Reg(b), word, .. } => compute(op, reg(a), reg(b), word),
            Insn::Alu { op, a, b: Operand::Imm(b), word, .. } => compute(op, reg(a), b as u64, word),
            Insn::ShiftAdd { a, shift, b, word, .. } => compute(Op::Add, reg(a) << shift, reg(b), word),
            Insn::Pick { a, low, len, signed, .. } => Some(extend(reg(a) >> low, len, signed)),
            Insn::Insert { rd, a, low, len, word } => {
                let mask = extend(u64::MAX, len, false) << low;
                compute(Op::Or, reg(rd) & !mask, reg(a) << low & mask, word)
            }
            Insn::Upper { a, keep, bits, .. } => Some(reg(a) & keep | bits),
            Insn::Address { target: address, .. } | Insn::Page { page: address, .. } => Some(address),
            Insn::Load { rd: Some(_), at, signed } => {
                self.last_load = address(at);
                Some(extend(self.read(address(at), at.width), 8 * at.width, signed))
            }
            Insn::Store { value, at } => {
                self.write(address(at), at.width, value.map_or(0, reg));
                None
            }
            Insn::Branch { test, a, b, when, .. } if holds(test, reg(a), reg(b)) != when => None,
            Insn::Branch { target, .. } | Insn::Jump { target } | Insn::Call { target } => {
                Some(std::mem::replace(&mut next, target))
            }
            Insn::Indirect { base, offset, .. } => {
                Some(std::mem::replace(&mut next, reg(base).wrapping_add_signed(offset.into())))
            }
            _ => None,
        };
        self.regs[insn.writes() as usize] = result.unwrap_or(0);
        self.regs[0] = 0;
        next
    }
}
