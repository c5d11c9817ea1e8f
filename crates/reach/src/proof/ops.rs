//! Arithmetic and comparison, on numbers and on partly known values.

use crate::{
    insn::{Op, Test},
    proof::{
        doubt::Doubt,
        value::{
            Few, Set, Sets, Value, ValueKind, WHOLE_FRAME, as_address, as_page, displaced, is_pointer, taint,
        },
    },
};

/// What the instruction computes.
pub fn compute(op: Op, a: u64, b: u64, word: bool) -> Option<u64> {
    let shift = b & if word { 31 } else { 63 };
    let result = match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Nor => !(a | b),
        Op::AndNot => a & !b,
        Op::OrNot => a | !b,
        Op::ShiftLeft => a << shift,
        Op::ShiftRight => (if word { a & 0xffff_ffff } else { a }) >> shift,
        Op::ShiftRightSigned => ((if word { i64::from(a as i32) } else { a as i64 }) >> shift) as u64,
        Op::Less => holds(Test::Less, a, b).into(),
        Op::LessUnsigned => holds(Test::LessUnsigned, a, b).into(),
        Op::KeepIf => a * u64::from(b != 0),
        Op::KeepUnless => a * u64::from(b == 0),
        Op::Opaque => return None,
    };
    Some(if word { extend(result, 32, true) } else { result })
}

pub fn holds(test: Test, a: u64, b: u64) -> bool {
    match test {
        Test::Equal => a == b,
        Test::Less => (a as i64) < b as i64,
        Test::LessUnsigned => a < b,
    }
}

/// Extends the low `len` bits.
pub fn extend(number: u64, len: u8, signed: bool) -> u64 {
    let unused = 64 - len;
    if signed { ((number << unused) as i64 >> unused) as u64 } else { number << unused >> unused }
}

/// The same as [`compute`], where an operand may be a pointer.
fn compute_raw(op: Op, a: u64, b: u64, word: bool) -> Option<u64> {
    match (op, is_pointer(a), is_pointer(b)) {
        (_, false, false) => compute(op, a, b, word),
        _ if word => None,
        (Op::Add, true, false) => Some(displaced(a, b)).filter(|&it| is_pointer(it)),
        (Op::Add, false, true) => Some(displaced(b, a)).filter(|&it| is_pointer(it)),
        (Op::Sub, true, false) => Some(displaced(a, b.wrapping_neg())).filter(|&it| is_pointer(it)),
        (Op::Sub | Op::Xor, true, true) if a == b => Some(0),
        _ => None,
    }
}

/// Whether the test holds, where an operand may be a pointer. Addresses from `imports` on may be null or equal.
pub fn holds_raw(test: Test, a: u64, b: u64, imports: &impl Fn(u64) -> bool) -> Option<bool> {
    let own = |raw| as_address(raw).is_some_and(|it| !imports(it));
    let comparable = !is_pointer(a) && !is_pointer(b)
        || own(a) && own(b)
        || test != Test::Less && (own(a) && b == 0 || a == 0 && own(b));
    comparable.then(|| holds(test, a, b))
}

impl Sets {
    pub fn alu(&mut self, op: Op, a: &Value, b: &Value, word: bool) -> Value {
        let result = if let Some(result) =
            self.with_frame(op, a, b, word).or_else(|| self.pairwise(op, a, b, word))
        {
            result
        } else {
            let mut result = self.derived(a, b);
            if result.set != Set::EMPTY {
                result.taint |= taint::INDEXED;
            }
            let (known, bits) = known_result(op, a.known_bits(), b.known_bits(), word);
            if known == u64::MAX {
                result = Value::constant(bits);
            } else if result.kind == ValueKind::Number {
                (result.known, result.bits) = (known, bits & known);
            }
            let on_bits =
                !matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Opaque) && (a.is_exact() || b.is_exact());
            let merges_flags = op == Op::Or && (a.known | b.known).count_zeros() < 8;
            if result.has(taint::CHECK) || a.has(taint::CHECK) || b.has(taint::CHECK) {
                result.doubt = result.doubt.or((!on_bits && !merges_flags).then_some(Doubt::Arithmetic));
            }
            if a.limits(b) || b.limits(a) {
                result.doubt = result.doubt.or(Some(Doubt::Arithmetic));
            }
            let steps_down = op == Op::Sub
                || op == Op::Add && a.has(taint::MOVED) && b.as_constant().is_some_and(|it| (it as i64) < 0);
            if steps_down && self.has_address(a) && !self.has_address(b) {
                result.taint |= taint::DOWNWARDS;
            }
            match b.as_constant() {
                Some(offset) if op == Op::Add && !is_pointer(offset) => self.move_origins(result, offset),
                _ => result,
            }
        };
        result.after(a).after(b)
    }

    /// Compilers add an index to one variable's address and then a constant to get to another variable.
    fn move_origins(&mut self, mut value: Value, offset: u64) -> Value {
        if value.set != Set::EMPTY {
            let moves = |raw: &u64| !value.has(taint::MOVED) || as_page(*raw).is_some();
            let moved = self.pointers(&value).filter(moves).map(|raw| displaced(raw, offset));
            let kept = self.pointers(&value).filter(|&raw| as_page(raw).is_none());
            value.set = self.intern(moved.chain(kept).collect());
            value.taint |= taint::MOVED;
        }
        value
    }

    fn with_frame(&mut self, op: Op, a: &Value, b: &Value, word: bool) -> Option<Value> {
        let relative = |it: &Value| {
            matches!(it.kind, ValueKind::Frame | ValueKind::InFrame | ValueKind::ResolverArgument)
        };
        let (a, b) = if op == Op::Add && !relative(a) { (b, a) } else { (a, b) };
        if !relative(a) && !relative(b) {
            return None;
        }
        let number = b.as_constant().filter(|&it| !is_pointer(it) && (it as i64).unsigned_abs() < 1 << 32);
        let step = if word { None } else { number.and_then(|it| compute(op, 0, it, false)) };
        Some(match (op, a.kind, step) {
            (Op::Add | Op::Sub, ValueKind::Frame | ValueKind::ResolverArgument, Some(step)) => {
                Value { bits: a.bits.wrapping_add(step), ..a.untagged() }
            }
            (Op::Sub, ValueKind::Frame, _) if b.kind == ValueKind::Frame && !word => {
                Value::constant(a.bits.wrapping_sub(b.bits))
            }
            _ => {
                let mut value = self.derived(a, b);
                value.taint |= taint::INDEXED;
                let down = match (op, step) {
                    (Op::Add | Op::Sub, Some(step)) => (step as i64).min(0),
                    (Op::Add, None) => 0,
                    (Op::Sub, None) => WHOLE_FRAME,
                    // Rounding to an alignment.
                    _ => -64,
                };
                if let Some(lowest) = value.in_frame() {
                    value.bits = (lowest + down).max(WHOLE_FRAME) as u64;
                }
                value
            }
        })
    }

    fn pairwise(&mut self, op: Op, a: &Value, b: &Value, word: bool) -> Option<Value> {
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
            return compute_raw(op, a, b, word).map(Value::constant);
        }
        let (left, right) = (self.members(a)?, self.members(b)?);
        let mut results = Few::default();
        for &a in &*left {
            right.iter().try_for_each(|&b| results.add(compute_raw(op, a, b, word)?))?;
        }
        Some(self.one_of(&results))
    }

    /// Takes `len` bits from `low` upwards and extends them. A value that this leaves alone keeps its tag.
    pub fn pick(&mut self, value: &Value, low: u8, len: u8, signed: bool) -> Value {
        if len == 64 {
            return *value;
        }
        let pick = |number: u64| extend(number >> low, len, signed);
        let members = self.members(value).filter(|all| !all.iter().any(|&it| is_pointer(it)));
        if let Some(picked) = members.and_then(|all| Few::of(all.iter().map(|&it| pick(it)))) {
            let same = members.is_some_and(|all| all.iter().all(|&it| pick(it) == it));
            return if same { *value } else { self.one_of(&picked).after(value) };
        }
        let (known, bits) = value.known_bits();
        match self.derived(value, value) {
            result if result.kind != ValueKind::Number => result,
            _ if pick(!known) == 0 => Value::constant(pick(bits)).after(value),
            result => Value { known: !pick(!known), bits: pick(bits), ..result },
        }
    }

    /// Replaces `len` bits of `whole`, from `low` upwards.
    pub fn insert(&mut self, whole: &Value, part: &Value, low: u8, len: u8) -> Value {
        let mask = extend(u64::MAX, len, false) << low;
        let part = self.pick(part, 0, len, false);
        let part = self.alu(Op::ShiftLeft, &part, &Value::constant(low.into()), false);
        let rest = self.alu(Op::And, whole, &Value::constant(!mask), false);
        self.alu(Op::Or, &rest, &part, false)
    }

    /// The outcome of a test, if there is only one.
    pub fn decide(&self, test: Test, a: &Value, b: &Value, imports: &impl Fn(u64) -> bool) -> Option<bool> {
        if a.kind == ValueKind::Frame && b.kind == ValueKind::Frame {
            return Some(holds(if test == Test::Equal { test } else { Test::Less }, a.bits, b.bits));
        }
        if let Some(left) = self.members(a)
            && let Some(right) = self.members(b)
        {
            let mut outcomes =
                left.iter().flat_map(|&a| right.iter().map(move |&b| holds_raw(test, a, b, imports)));
            let first = outcomes.next()??;
            return outcomes.all(|it| it == Some(first)).then_some(first);
        }
        let ((a_known, a_bits), (b_known, b_bits)) = (a.known_bits(), b.known_bits());
        if test == Test::Equal {
            let null_frame = a.kind == ValueKind::Frame && b.as_constant() == Some(0);
            return (null_frame || (a_bits ^ b_bits) & a_known & b_known != 0).then_some(false);
        }
        let sign = u64::from(test == Test::Less) << 63;
        let bounds = |known: u64, bits: u64| ((bits ^ sign) & known, (bits ^ sign) | !known);
        let ((a_least, a_most), (b_least, b_most)) = (bounds(a_known, a_bits), bounds(b_known, b_bits));
        if a_most < b_least { Some(true) } else { (a_least >= b_most).then_some(false) }
    }
}

/// Which bits of the result are known, and what they are.
fn known_result(op: Op, (a_known, a): (u64, u64), (b_known, b): (u64, u64), word: bool) -> (u64, u64) {
    let (a_zeros, b_zeros) = (a_known & !a, b_known & !b);
    let low_known = || {
        let both = a_known & b_known;
        both & (both ^ both.wrapping_add(1))
    };
    let exact = compute(op, a, b, word).unwrap_or(0);
    let known = match op {
        Op::And => a_zeros | b_zeros | a & b,
        Op::AndNot => a_zeros | b | a & b_zeros,
        Op::Or | Op::Nor => a | b | a_zeros & b_zeros,
        Op::OrNot => a | b_zeros | a_zeros & b,
        Op::Xor => a_known & b_known,
        // No bit can be set in both, so nothing is carried.
        Op::Add if a_zeros | b_zeros == u64::MAX => a | b | a_zeros & b_zeros,
        Op::Add | Op::Sub => low_known(),
        Op::Mul if a_zeros == u64::MAX || b_zeros == u64::MAX => u64::MAX,
        Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned if b_known & 63 == 63 => {
            !compute(op, !a_known, b, word).unwrap_or(u64::MAX)
        }
        _ => 0,
    };
    (if word { extend(known, 32, true) } else { known }, exact)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const OPS: [Op; 12] = {
        use Op::*;
        [Add, Sub, Mul, And, Or, Xor, Nor, AndNot, OrNot, ShiftLeft, ShiftRight, ShiftRightSigned]
    };

    /// A number, and a value that allows it.
    fn sample() -> impl Strategy<Value = (u64, Value)> {
        let number = prop_oneof![0..70u64, any::<u64>(), any::<i32>().prop_map(|it| it as u64)];
        let open = prop_oneof![Just(0), 0..64u64, any::<u64>(), any::<u32>().prop_map(u64::from)];
        (number, open).prop_map(|(it, open)| (it, Value { known: !open, bits: it & !open, ..Value::UNKNOWN }))
    }

    fn allows(sets: &Sets, value: &Value, number: u64) -> bool {
        number & value.known == value.bits && sets.members(value).is_none_or(|all| all.contains(&number))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_known_holds_for_every_number((x, a) in sample(), (y, b) in sample(), word: bool, low in 0..32u8, len in 1..=32u8) {
            let mut sets = Sets::new();
            for op in OPS {
                let result = sets.alu(op, &a, &b, word);
                prop_assert!(allows(&sets, &result, compute(op, x, y, word).unwrap()), "{op:?}");
            }
            for test in [Test::Equal, Test::Less, Test::LessUnsigned] {
                prop_assert_ne!(sets.decide(test, &a, &b, &|_| false), Some(!holds(test, x, y)));
            }
            let (picked, joined) = (sets.pick(&a, low, len, word), sets.join(&a, &b));
            let widened = sets.widen(&a, &joined);
            prop_assert!(allows(&sets, &picked, extend(x >> low, len, word)));
            prop_assert!([joined, widened].iter().all(|it| allows(&sets, it, x) && allows(&sets, it, y)));
        }
    }
}
