//! The size of a signal set, which the kernel insists on and which differs between the worlds.

use crate::{
    binary::Binary,
    image::Image,
    insn::{A0, A7, Insn, Op, Operand, Reg, ZERO},
};

/// Number, name, and which argument is the size.
const CALLS: [(i64, &str, Reg); 8] = [
    (22, "epoll_pwait", 5),
    (73, "ppoll", 4),
    (74, "signalfd4", 2),
    (133, "rt_sigsuspend", 1),
    (134, "rt_sigaction", 3),
    (135, "rt_sigprocmask", 3),
    (136, "rt_sigpending", 1),
    (137, "rt_sigtimedwait", 3),
];
const LOOK_BACK: u64 = 32;

/// A system call that takes a signal set.
#[derive(Clone, Copy)]
pub struct SignalCall {
    pub pc: u64,
    pub name: &'static str,
    /// The register that has the set's size, and the size if the code just before the call sets it.
    pub register: Reg,
    pub size: Option<i64>,
}

impl SignalCall {
    pub fn at(elf: &Binary, pc: u64) -> Option<Self> {
        let constant_before = |reg| constant_in(|at| elf.word_at(at), pc, reg);
        let number = constant_before(A7)?;
        let &(_, name, argument) = CALLS.iter().find(|call| call.0 == number)?;
        Some(Self { pc, name, register: A0 + argument, size: constant_before(A0 + argument) })
    }
}

/// The small constant that the code just before `pc` puts in a register.
pub fn constant_before(image: &Image, pc: u64, reg: Reg) -> Option<i64> {
    constant_in(|at| image.word_at(at), pc, reg)
}

fn constant_in(word_at: impl Fn(u64) -> Option<u32>, pc: u64, mut reg: Reg) -> Option<i64> {
    for at in (1..=LOOK_BACK).map(|back| pc.wrapping_sub(4 * back)) {
        match Insn::decode(word_at(at)?, at) {
            insn if insn.ends_flow() || insn.is_call() => return None,
            Insn::Alu { op: Op::Or, rd, a, b: Operand::Reg(ZERO), .. } if rd == reg && a != ZERO => reg = a,
            insn if insn.writes() == reg => return insn.constant().map(|(_, value)| value),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_is_followed_through_a_move_but_not_past_a_call() {
        // `ori $t0, $zero, 16`, `move $a0, $t0`, `bl 0` and `nop`.
        let (load, copy, call, nop) = (0x0380_400c, 0x0015_0184, 0x5400_0000, 0x0340_0000);
        let after = |words: [u32; 3]| constant_in(|at| words.get(at as usize / 4).copied(), 12, A0);
        assert_eq!(
            [after([load, copy, nop]), after([load, copy, call]), after([nop, copy, nop])],
            [Some(16), None, None]
        );
    }
}
