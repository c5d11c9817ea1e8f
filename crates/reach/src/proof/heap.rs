//! Objects on the heap. All that one call of an allocator gives count as one object, with a made-up address.

use std::ops::Range;

use crate::{
    insn::{A0, Insn, Op, Operand, Test, ZERO},
    map::{Map, function::RefKind},
    proof::{
        facts::TEMPORARY,
        imports::{self, Role},
        state::Variable,
    },
};

/// Between the file's addresses and those of its imports.
const HEAP: Range<u64> = 1 << 49..1 << 50;
/// The room of one object, whose address lies in the middle.
const ROOM_BITS: u32 = 20;
const MAX_INITIALISER_LEN: usize = 200;

/// The object that the call at `pc` gives.
pub fn object_of(pc: u64) -> Option<u64> {
    Some(HEAP.start + (pc.checked_mul(1 << (ROOM_BITS - 2))? | 1 << (ROOM_BITS - 1)))
        .filter(|it| HEAP.contains(it))
}

/// The call that gives the object around an address.
pub fn call_of(address: u64) -> Option<u64> {
    HEAP.contains(&address).then(|| (address - HEAP.start) >> ROOM_BITS << 2)
}

/// The addresses that belong to the same object.
pub fn around(address: u64) -> Range<u64> {
    let start = address >> ROOM_BITS << ROOM_BITS;
    start..start + (1 << ROOM_BITS)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Zeroed,
    /// It is written before anything can read it.
    Initialised,
}

/// `None` if the field may hold whatever the allocator left there.
pub fn field(map: &Map, (address, width): Variable) -> Option<Field> {
    let call = call_of(address)?;
    let mut refs = map.refs_from(map.function_at(call)?).iter();
    let allocator = refs.find(|it| it.from == call && it.kind == RefKind::Call)?;
    if imports::role(map.image.import_at(allocator.to)?.0) == (Role::Allocates { zeroes: true }) {
        return Some(Field::Zeroed);
    }
    let offset = address.wrapping_sub(object_of(call)?) as i64;
    let (mut pc, mut holders) = (call + 4, 1u32 << A0);
    for _ in 0..MAX_INITIALISER_LEN {
        let (insn, holds) = (map.image.insn_at(pc), |reg: u8| holders >> reg & 1 == 1);
        pc += 4;
        match insn {
            Insn::Store { at, .. } if holds(at.base) && at.index == ZERO => {
                let start = i64::from(at.offset);
                if start <= offset && offset + i64::from(width) <= start + i64::from(at.width) {
                    return Some(Field::Initialised);
                }
            }
            // Only the way on which there is an object matters.
            Insn::Branch { test: Test::Equal, a, b: ZERO, when, target } if holds(a) => {
                pc = if when { pc } else { target }
            }
            Insn::Alu { op: Op::Or, rd, a, b: Operand::Reg(ZERO), .. } if holds(a) => holders |= 1 << rd,
            _ if insn.reads() & holders != 0 || insn.ends_flow() || insn.jumps_to().is_some() => return None,
            _ if insn.is_call() && holders & TEMPORARY != 0 => return None,
            _ => holders &= !(1 << insn.writes()),
        }
    }
    None
}
