//! What an arithmetic instruction computes, apart from its encoding.

use super::{data_type::Type, float::Half};

/// Where an argument comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The encoding's next source field.
    Field,
    /// The destination, before it is written.
    Old,
    /// The word after the instruction.
    Literal,
    /// The low half of the instruction.
    Immediate,
    Scc,
    /// The execution mask. The result replaces it, and the destination gets the old one.
    Exec,
    /// The lane's bit of the third source, which is `vcc` in the short encodings.
    Mask,
    Vcc,
    /// The lane's number.
    Lane,
    /// The mode's bit of that name.
    Ieee,
}

pub struct Operation {
    pub name: &'static str,
    pub arguments: &'static [(Type, Origin)],
    pub result: Type,
    /// Whether it also makes a bit: `scc`, a carry, or the outcome of a comparison.
    pub has_flag: bool,
    pub compute: fn(&[u64; 4]) -> (u64, bool),
}

pub trait Value: Sized {
    const TYPE: Type;
    const HAS_FLAG: bool = false;
    fn from_register(bits: u64) -> Self;
    fn into_register(self) -> (u64, bool);
}

macro_rules! values {
    ($($rust:ty: $kind:ident, $from:expr, $into:expr;)*) => {$(
        impl Value for $rust {
            const TYPE: Type = Type::$kind;
            fn from_register(bits: u64) -> Self {
                $from(bits)
            }
            fn into_register(self) -> (u64, bool) {
                (u64::from($into(self)), false)
            }
        }
    )*};
}

values! {
    u16: B16, |bits| bits as u16, |value| value;
    i16: B16, |bits| bits as i16, i16::cast_unsigned;
    u32: B32, |bits| bits as u32, |value| value;
    i32: B32, |bits| bits as i32, i32::cast_unsigned;
    u64: B64, |bits| bits, |value| value;
    i64: I64, u64::cast_signed, i64::cast_unsigned;
    Half: F16, |bits| Half::from_bits(bits as u16), Half::to_bits;
    f32: F32, |bits| f32::from_bits(bits as u32), f32::to_bits;
    f64: F64, f64::from_bits, f64::to_bits;
}

impl Value for bool {
    const TYPE: Type = Type::None;
    const HAS_FLAG: bool = true;
    fn from_register(bits: u64) -> Self {
        bits & 1 == 1
    }
    fn into_register(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Value> Value for (T, bool) {
    const TYPE: Type = T::TYPE;
    const HAS_FLAG: bool = true;
    fn from_register(bits: u64) -> Self {
        (T::from_register(bits), false)
    }
    fn into_register(self) -> (u64, bool) {
        (self.0.into_register().0, self.1)
    }
}

/// Defines a function from opcodes to operations. A row is `OPCODE name(argument: type = Origin, ..) -> type = value;`,
/// where the origin is `Field` unless it is given.
macro_rules! operations {
    (@origin) => { Origin::Field };
    (@origin $origin:ident) => { Origin::$origin };
    (fn $table:ident; $($opcode:literal $name:ident($($argument:ident: $kind:ty $(= $origin:ident)?),*) -> $result:ty = $value:expr;)*) => {
        pub fn $table(opcode: u32) -> Option<&'static Operation> {
            Some(match opcode {
                $($opcode => const { &Operation {
                    name: stringify!($name),
                    arguments: &[$((<$kind>::TYPE, operations!(@origin $($origin)?))),*],
                    result: <$result>::TYPE,
                    has_flag: <$result>::HAS_FLAG,
                    compute: |&[$($argument,)* ..]| {
                        $(let $argument = <$kind>::from_register($argument);)*
                        <$result>::into_register($value)
                    },
                } },)*
                _ => return None,
            })
        }
    };
}
pub(super) use operations;

/// `count` bits of `value` from `lowest` up, with the sign of the last.
pub fn signed_field(value: i64, lowest: u32, count: u32) -> i64 {
    match 64_u32.saturating_sub(count) {
        64 => 0,
        spare => (value >> lowest) << spare >> spare,
    }
}

pub fn field(value: u64, lowest: u32, count: u32) -> u64 {
    value >> lowest & !u64::MAX.unbounded_shl(count)
}

/// The place that a search of `width` bits found, or all ones if it came to the end.
pub fn found(place: u32, width: u32) -> u32 {
    if place == width { u32::MAX } else { place }
}

pub fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = u64::from(a) + u64::from(b) + u64::from(carry);
    (sum as u32, sum >> 32 != 0)
}

pub fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let difference = i64::from(a) - i64::from(b) - i64::from(borrow);
    (difference as u32, difference < 0)
}
