//! Floating point beyond the host's own operators. A number of any width is held as a double here.

use std::cmp::Ordering;

use super::data_type::Type;

/// The first 1,224 bits of 2/π.
const TWO_OVER_PI: [u32; 51] = [
    0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163, 0xabdebb,
    0xc561b7, 0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129, 0xa73ee8, 0x8235f5,
    0x2ebb44, 0x84e99c, 0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c, 0x845f8b, 0xbdf928, 0x3b1ff8,
    0x97ffde, 0x05980f, 0xef2f11, 0x8b5a0a, 0x6d1f6d, 0x367ecf, 0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d,
    0x7527ba, 0xc7ebe5, 0xf17b3d, 0x0739f7, 0x8a5292, 0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330, 0x46fc7b,
    0x6babf0,
];

/// The bit of a double that tells a quiet NaN from a signalling one.
const QUIET: u64 = 1 << 51;

/// A number that is rounded to 16 bits when it goes into a register.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Half(pub f64);

impl Half {
    pub fn from_bits(bits: u16) -> Self {
        let size = match (bits >> 10 & 31, f64::from(bits & 1023)) {
            (0, fraction) => scale(fraction, -24),
            (31, _) => f64::from_bits(exponent_mask(Type::F64) | u64::from(bits & 1023) << 42),
            (exponent, fraction) => scale(fraction + 1024.0, i32::from(exponent) - 25),
        };
        Self(if bits >> 15 == 1 { -size } else { size })
    }

    pub fn to_bits(self) -> u16 {
        let size = match self.0.abs() {
            size if size.is_nan() => 0x7c00 | (size.to_bits() >> 42) as u16 & 1023,
            65520.0.. => 0x7c00,
            size => {
                let exponent = exponent(size).max(-14);
                // The leading one, and a carry out of the fraction, add to the exponent.
                ((exponent + 14) << 10) as u16 + scale(size, 10 - exponent).round_ties_even() as u16
            }
        };
        size | u16::from(self.0.is_sign_negative()) << 15
    }
}

/// Unlike the host's conversion, this leaves a signalling NaN as it is.
pub fn widen(value: f32) -> f64 {
    let bits = u64::from(value.to_bits());
    match value.is_nan() {
        true => f64::from_bits(bits >> 31 << 63 | exponent_mask(Type::F64) | (bits & 0x7f_ffff) << 29),
        false => value.into(),
    }
}

/// The bits of a type's exponent.
fn exponent_mask(kind: Type) -> u64 {
    match kind {
        Type::F16 => 0x7c00,
        Type::F32 => 0x7f80_0000,
        _ => 0x7ff0 << 48,
    }
}

/// Turns a subnormal number into a zero of the same sign.
pub fn flush_bits(bits: u64, kind: Type) -> u64 {
    if bits & exponent_mask(kind) == 0 { bits & 1 << (kind.bits() - 1) } else { bits }
}

pub fn flush(value: f32) -> f32 {
    if value.is_subnormal() { 0_f32.copysign(value) } else { value }
}

/// The bit of `v_cmp_class` that stands for this number.
pub fn class(bits: u64, kind: Type) -> u32 {
    let (sign, mask) = (1 << (kind.bits() - 1), exponent_mask(kind));
    let (size, quiet) = (bits & (sign - 1), mask >> 1 & !mask);
    let rank = match size {
        0 => 0,
        _ if size & mask == 0 => 1,
        _ if size < mask => 2,
        _ if size == mask => 3,
        _ => return if size & quiet == 0 { 1 } else { 2 },
    };
    1 << if bits & sign == 0 { 6 + rank } else { 5 - rank }
}

/// The power of two of the leading bit, or -1023 for a subnormal number or zero.
fn exponent(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

/// `value` times two to the `power`, rounded once.
pub fn scale(value: f64, power: i32) -> f64 {
    let two_to = |power: i32| f64::from_bits(((power + 1023) as u64) << 52);
    if (-1022..=1023).contains(&power) {
        return value * two_to(power);
    }
    let (fraction, own) = split(value);
    let power = power.saturating_add(own).clamp(-1100, 1100);
    fraction * two_to(power / 2) * two_to(power - power / 2)
}

/// C's `frexp`.
pub fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let lift = if value.is_subnormal() { 64 } else { 0 };
    let value = scale(value, lift);
    (f64::from_bits(value.to_bits() & !exponent_mask(Type::F64) | 1022 << 52), exponent(value) + 1 - lift)
}

/// A NaN loses to a number, unless it signals in IEEE mode. -0 is below +0.
fn extreme(a: f64, b: f64, ieee: bool, wanted: Ordering) -> f64 {
    match [a, b].into_iter().find(|value| ieee && value.is_nan() && value.to_bits() & QUIET == 0) {
        Some(signalling) => f64::from_bits(signalling.to_bits() | QUIET),
        None if !a.is_nan() && (b.is_nan() || a.total_cmp(&b) == wanted) => a,
        None => b,
    }
}

pub fn least(a: f64, b: f64, ieee: bool) -> f64 {
    extreme(a, b, ieee, Ordering::Less)
}

pub fn greatest(a: f64, b: f64, ieee: bool) -> f64 {
    extreme(a, b, ieee, Ordering::Greater)
}

pub fn median(a: f64, b: f64, c: f64, ieee: bool) -> f64 {
    match a.is_nan() || b.is_nan() || c.is_nan() {
        true => least(least(a, b, ieee), c, ieee),
        false => greatest(least(a, b, ieee), least(greatest(a, b, ieee), c, ieee), ieee),
    }
}

/// What is above the floor, which is never more than `most`.
pub fn fraction(value: f64, most: f64) -> f64 {
    if value.is_finite() { (value - value.floor()).min(most) } else { f64::NAN }
}

/// The 53 bits of 2/π that reduce `value` in this segment.
pub fn two_over_pi(value: f64, segment: u32) -> f64 {
    let skipped = (segment & 31) as i32 * 53 + (exponent(value) - 54).max(0);
    let digit = |place: usize| TWO_OVER_PI.get(place / 24).map_or(0, |word| word >> (23 - place % 24) & 1);
    let digits = (skipped as usize..).take(53).fold(0, |digits, place| digits << 1 | u64::from(digit(place)));
    scale(digits as f64, -53 - skipped + if exponent(value) >= 945 { 128 } else { 0 })
}

/// The steps around a division by Newton's method, which keep its terms away from the ends of the range.
pub struct Division {
    least_normal: f64,
    digits: i32,
    /// The difference of exponents from which a quotient is scaled down.
    large: i32,
    step: i32,
}

pub const SINGLE: Division =
    Division { least_normal: f32::MIN_POSITIVE as f64, digits: 24, large: 96, step: 64 };
pub const DOUBLE: Division = Division { least_normal: f64::MIN_POSITIVE, digits: 53, large: 768, step: 128 };

impl Division {
    /// Scales `value`, which is one of the other two, and says whether the quotient must be scaled back.
    pub fn prepare(&self, value: f64, denominator: f64, numerator: f64) -> (f64, bool) {
        let is_tiny = |value: f64| value.abs() < self.least_normal;
        let only = |chosen: f64, power| (if value == chosen { scale(value, power) } else { value }, true);
        if numerator == 0.0 || denominator == 0.0 {
            return (f64::NAN, false);
        }
        if exponent(numerator) - exponent(denominator) >= self.large {
            return only(denominator, self.step);
        }
        if is_tiny(denominator) {
            return (scale(value, self.step), false);
        }
        match (is_tiny(1.0 / denominator), is_tiny(numerator / denominator)) {
            (true, true) => only(denominator, -self.step),
            (true, false) => (scale(value, -self.step), false),
            (false, true) => only(numerator, self.step),
            _ if exponent(numerator) - exponent(self.least_normal) < self.digits => {
                (scale(value, self.step), false)
            }
            _ => (value, false),
        }
    }

    /// The last step, for a quotient `c` that was scaled. The caller rounds a single to its own width.
    pub fn scale_back(&self, a: f64, b: f64, c: f64) -> f64 {
        let power = if c.abs() >= 2.0 { self.step } else { -self.step };
        let sum = a.mul_add(b, c);
        let (result, lost) = (scale(sum, power), a.mul_add(b, c - sum));
        // A single, or a subnormal result, is rounded again, and must not take the first rounding for a tie.
        let may_mislead = match self.digits {
            24 => sum.to_bits() & 1 == 0,
            _ => power < 0 && (scale(result, -power) - sum).abs() == scale(1.0, -1075 - power),
        };
        match lost.partial_cmp(&0.0) {
            Some(Ordering::Greater) if may_mislead => scale(sum.next_up(), power),
            Some(Ordering::Less) if may_mislead => scale(sum.next_down(), power),
            _ => result,
        }
    }

    /// Puts in the quotients that Newton's method cannot reach.
    pub fn finish(&self, quotient: f64, denominator: f64, numerator: f64) -> f64 {
        let is_ordinary = |value: f64| value != 0.0 && value.is_finite();
        let exact = numerator / denominator;
        let vanishes =
            exponent(numerator) - exponent(denominator) < exponent(self.least_normal) - self.digits;
        match quotient {
            _ if !is_ordinary(numerator) || !is_ordinary(denominator) => exact,
            _ if vanishes => 0_f64.copysign(exact),
            _ if quotient.is_nan() => f64::INFINITY.copysign(exact),
            _ => quotient.copysign(exact),
        }
    }
}
