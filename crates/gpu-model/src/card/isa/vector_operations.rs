//! What one lane computes, by the opcodes of the long encoding.

use std::{cmp::Ordering, f64::consts::TAU};

use super::{
    data_type::Type,
    float::{
        DOUBLE, Half, SINGLE, class, flush, flush_bits, fraction, greatest, least, median, scale, split,
        two_over_pi, widen,
    },
    operation::{
        Operation, Origin, Value, add_with_carry, field, found, operations, signed_field,
        subtract_with_borrow,
    },
};

pub const SELECT: u32 = 0x100;
pub const READ_FIRST_LANE: u32 = 0x142;
pub const RELATIVE_DESTINATION: u32 = 0x176;
pub const RELATIVE_SOURCE: u32 = 0x177;
pub const READ_LANE: u32 = 0x289;
pub const WRITE_LANE: u32 = 0x28a;

/// Whether an instruction keeps the subnormal numbers that come in (bit 0) and go out (bit 1), whatever the mode.
pub fn kept_subnormals(opcode: u32) -> u32 {
    match opcode {
        // `v_cmp_class` and `v_div_fmas`.
        ..0x20 | 0x1e2 | 0x1e3 => 1,
        // Minimum, maximum and median heed the mode only from gfx9 on.
        0x10a | 0x10b | 0x12d | 0x12e | 0x1d0 | 0x1d3 | 0x1d6 | 0x282 | 0x283 => 3,
        _ => 0,
    }
}

fn low24(value: u32) -> u64 {
    field(value.into(), 0, 24)
}

fn signed24(value: i32) -> i64 {
    signed_field(value.into(), 0, 24)
}

/// Rounded twice, and without subnormal numbers in any mode.
fn mad(a: f32, b: f32, c: f32) -> f32 {
    flush(flush(flush(a) * flush(b)) + flush(c))
}

fn half_mad(a: Half, b: Half, c: Half) -> Half {
    let flush = |value| Half::from_register(flush_bits(Half(value).to_bits().into(), Type::F16)).0;
    Half(flush(flush(flush(a.0) * flush(b.0)) + flush(c.0)))
}

/// The card's approximations have no subnormal numbers either. The model's are closer than the card's.
fn approximate(function: fn(f64) -> f64, value: f32) -> f32 {
    flush(function(flush(value).into()) as f32)
}

/// The card takes an angle of more than 256 turns for zero.
fn turns(value: f64) -> f64 {
    if value.is_finite() && value.abs() > 256.0 { 0.0 } else { (value - value.round()) * TAU }
}

/// Unlike in the conversions that truncate, a NaN counts as the infinity of its sign.
fn round_down(value: f32, more: f64) -> i32 {
    let value = if value.is_nan() { f32::INFINITY.copysign(value) } else { value };
    (f64::from(value) + more).floor() as i32
}

fn median_of<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    c.clamp(a.min(b), a.max(b))
}

fn lanes_below(lane: u32) -> u64 {
    (1 << lane) - 1
}

fn permute(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        place @ 0..=7 => bytes[place],
        place @ 8..=11 => (bytes[2 * (place - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

fn narrow((value, flag): (f64, bool)) -> (f32, bool) {
    (value as f32, flag)
}

/// The low bits of a comparison's opcode say which relations satisfy it.
fn relation<T: PartialOrd>(a: T, b: T, wanted: u32) -> bool {
    let actual = match a.partial_cmp(&b) {
        Some(Ordering::Less) => 1,
        Some(Ordering::Equal) => 2,
        Some(Ordering::Greater) => 4,
        None => 8,
    };
    wanted & actual != 0
}

// By the first opcode of each family.
operations! {
    fn comparison;
    0x10 class_f32(a: f32, b: u32) -> bool = class(a.to_bits().into(), Type::F32) & b != 0;
    0x12 class_f64(a: f64, b: u32) -> bool = class(a.to_bits(), Type::F64) & b != 0;
    0x14 class_f16(a: Half, b: u32) -> bool = class(a.to_bits().into(), Type::F16) & b != 0;
    0x20 f16(a: Half, b: Half, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0x40 f32(a: f32, b: f32, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0x60 f64(a: f64, b: f64, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0xa0 i16(a: i16, b: i16, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0xa8 u16(a: u16, b: u16, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0xc0 i32(a: i32, b: i32, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0xc8 u32(a: u32, b: u32, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0xe0 i64(a: i64, b: i64, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
    0xe8 u64(a: u64, b: u64, wanted: u32 = Immediate) -> bool = relation(a, b, wanted);
}

operations! {
    fn arithmetic;
    0x100 v_cndmask_b32(a: u32, b: u32, c: bool = Mask) -> u32 = if c { b } else { a };
    0x101 v_add_f32(a: f32, b: f32) -> f32 = a + b;
    0x102 v_sub_f32(a: f32, b: f32) -> f32 = a - b;
    0x103 v_subrev_f32(a: f32, b: f32) -> f32 = b - a;
    0x104 v_mul_legacy_f32(a: f32, b: f32) -> f32 = if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
    0x105 v_mul_f32(a: f32, b: f32) -> f32 = a * b;
    0x106 v_mul_i32_i24(a: i32, b: i32) -> i32 = (signed24(a) * signed24(b)) as i32;
    0x107 v_mul_hi_i32_i24(a: i32, b: i32) -> i32 = ((signed24(a) * signed24(b)) >> 32) as i32;
    0x108 v_mul_u32_u24(a: u32, b: u32) -> u32 = (low24(a) * low24(b)) as u32;
    0x109 v_mul_hi_u32_u24(a: u32, b: u32) -> u32 = ((low24(a) * low24(b)) >> 32) as u32;
    0x10a v_min_f32(a: f32, b: f32, ieee: bool = Ieee) -> f32 = least(widen(a), widen(b), ieee) as f32;
    0x10b v_max_f32(a: f32, b: f32, ieee: bool = Ieee) -> f32 = greatest(widen(a), widen(b), ieee) as f32;
    0x10c v_min_i32(a: i32, b: i32) -> i32 = a.min(b);
    0x10d v_max_i32(a: i32, b: i32) -> i32 = a.max(b);
    0x10e v_min_u32(a: u32, b: u32) -> u32 = a.min(b);
    0x10f v_max_u32(a: u32, b: u32) -> u32 = a.max(b);
    0x110 v_lshrrev_b32(a: u32, b: u32) -> u32 = b.wrapping_shr(a);
    0x111 v_ashrrev_i32(a: u32, b: i32) -> i32 = b.wrapping_shr(a);
    0x112 v_lshlrev_b32(a: u32, b: u32) -> u32 = b.wrapping_shl(a);
    0x113 v_and_b32(a: u32, b: u32) -> u32 = a & b;
    0x114 v_or_b32(a: u32, b: u32) -> u32 = a | b;
    0x115 v_xor_b32(a: u32, b: u32) -> u32 = a ^ b;
    0x116 v_mac_f32(a: f32, b: f32, d: f32 = Old) -> f32 = mad(a, b, d);
    0x117 v_madmk_f32(a: f32, k: f32 = Literal, b: f32) -> f32 = mad(a, k, b);
    0x118 v_madak_f32(a: f32, b: f32, k: f32 = Literal) -> f32 = mad(a, b, k);
    0x119 v_add_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_add(b);
    0x11a v_sub_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_sub(b);
    0x11b v_subrev_u32(a: u32, b: u32) -> (u32, bool) = b.overflowing_sub(a);
    0x11c v_addc_u32(a: u32, b: u32, c: bool = Mask) -> (u32, bool) = add_with_carry(a, b, c);
    0x11d v_subb_u32(a: u32, b: u32, c: bool = Mask) -> (u32, bool) = subtract_with_borrow(a, b, c);
    0x11e v_subbrev_u32(a: u32, b: u32, c: bool = Mask) -> (u32, bool) = subtract_with_borrow(b, a, c);
    0x11f v_add_f16(a: Half, b: Half) -> Half = Half(a.0 + b.0);
    0x120 v_sub_f16(a: Half, b: Half) -> Half = Half(a.0 - b.0);
    0x121 v_subrev_f16(a: Half, b: Half) -> Half = Half(b.0 - a.0);
    0x122 v_mul_f16(a: Half, b: Half) -> Half = Half(a.0 * b.0);
    0x123 v_mac_f16(a: Half, b: Half, d: Half = Old) -> Half = half_mad(a, b, d);
    0x126 v_add_u16(a: u16, b: u16) -> u16 = a.wrapping_add(b);
    0x127 v_sub_u16(a: u16, b: u16) -> u16 = a.wrapping_sub(b);
    0x128 v_subrev_u16(a: u16, b: u16) -> u16 = b.wrapping_sub(a);
    0x129 v_mul_lo_u16(a: u16, b: u16) -> u16 = a.wrapping_mul(b);
    0x12a v_lshlrev_b16(a: u16, b: u16) -> u16 = b.wrapping_shl(a.into());
    0x12b v_lshrrev_b16(a: u16, b: u16) -> u16 = b.wrapping_shr(a.into());
    0x12c v_ashrrev_i16(a: u16, b: i16) -> i16 = b.wrapping_shr(a.into());
    0x12d v_max_f16(a: Half, b: Half, ieee: bool = Ieee) -> Half = Half(greatest(a.0, b.0, ieee));
    0x12e v_min_f16(a: Half, b: Half, ieee: bool = Ieee) -> Half = Half(least(a.0, b.0, ieee));
    0x12f v_max_u16(a: u16, b: u16) -> u16 = a.max(b);
    0x130 v_max_i16(a: i16, b: i16) -> i16 = a.max(b);
    0x131 v_min_u16(a: u16, b: u16) -> u16 = a.min(b);
    0x132 v_min_i16(a: i16, b: i16) -> i16 = a.min(b);

    0x141 v_mov_b32(a: u32) -> u32 = a;
    0x142 v_readfirstlane_b32(a: u32) -> u32 = a;
    0x143 v_cvt_i32_f64(a: f64) -> i32 = a as i32;
    0x144 v_cvt_f64_i32(a: i32) -> f64 = a.into();
    0x145 v_cvt_f32_i32(a: i32) -> f32 = a as f32;
    0x146 v_cvt_f32_u32(a: u32) -> f32 = a as f32;
    0x147 v_cvt_u32_f32(a: f32) -> u32 = a as u32;
    0x148 v_cvt_i32_f32(a: f32) -> i32 = a as i32;
    0x14a v_cvt_f16_f32(a: f32) -> Half = Half(a.into());
    0x14b v_cvt_f32_f16(a: Half) -> f32 = a.0 as f32;
    0x14c v_cvt_rpi_i32_f32(a: f32) -> i32 = round_down(a, 0.5);
    0x14d v_cvt_flr_i32_f32(a: f32) -> i32 = round_down(a, 0.0);
    0x14f v_cvt_f32_f64(a: f64) -> f32 = a as f32;
    0x150 v_cvt_f64_f32(a: f32) -> f64 = a.into();
    0x151 v_cvt_f32_ubyte0(a: u32) -> f32 = a.to_le_bytes()[0].into();
    0x152 v_cvt_f32_ubyte1(a: u32) -> f32 = a.to_le_bytes()[1].into();
    0x153 v_cvt_f32_ubyte2(a: u32) -> f32 = a.to_le_bytes()[2].into();
    0x154 v_cvt_f32_ubyte3(a: u32) -> f32 = a.to_le_bytes()[3].into();
    0x155 v_cvt_u32_f64(a: f64) -> u32 = a as u32;
    0x156 v_cvt_f64_u32(a: u32) -> f64 = a.into();
    0x157 v_trunc_f64(a: f64) -> f64 = a.trunc();
    0x158 v_ceil_f64(a: f64) -> f64 = a.ceil();
    0x159 v_rndne_f64(a: f64) -> f64 = a.round_ties_even();
    0x15a v_floor_f64(a: f64) -> f64 = a.floor();
    0x15b v_fract_f32(a: f32) -> f32 = fraction(a.into(), 1_f32.next_down().into()) as f32;
    0x15c v_trunc_f32(a: f32) -> f32 = a.trunc();
    0x15d v_ceil_f32(a: f32) -> f32 = a.ceil();
    0x15e v_rndne_f32(a: f32) -> f32 = a.round_ties_even();
    0x15f v_floor_f32(a: f32) -> f32 = a.floor();
    0x160 v_exp_f32(a: f32) -> f32 = approximate(f64::exp2, a);
    0x161 v_log_f32(a: f32) -> f32 = approximate(f64::log2, a);
    0x162 v_rcp_f32(a: f32) -> f32 = approximate(f64::recip, a);
    0x163 v_rcp_iflag_f32(a: f32) -> f32 = approximate(f64::recip, a);
    0x164 v_rsq_f32(a: f32) -> f32 = approximate(|a| a.sqrt().recip(), a);
    0x165 v_rcp_f64(a: f64) -> f64 = a.recip();
    0x166 v_rsq_f64(a: f64) -> f64 = a.sqrt().recip();
    0x167 v_sqrt_f32(a: f32) -> f32 = approximate(f64::sqrt, a);
    0x168 v_sqrt_f64(a: f64) -> f64 = a.sqrt();
    0x169 v_sin_f32(a: f32) -> f32 = approximate(|a| turns(a).sin(), a);
    0x16a v_cos_f32(a: f32) -> f32 = approximate(|a| turns(a).cos(), a);
    0x16b v_not_b32(a: u32) -> u32 = !a;
    0x16c v_bfrev_b32(a: u32) -> u32 = a.reverse_bits();
    0x16d v_ffbh_u32(a: u32) -> u32 = found(a.leading_zeros(), 32);
    0x16e v_ffbl_b32(a: u32) -> u32 = found(a.trailing_zeros(), 32);
    0x16f v_ffbh_i32(a: i32) -> u32 = found((a ^ a >> 31).leading_zeros(), 32);
    0x170 v_frexp_exp_i32_f64(a: f64) -> i32 = split(a).1;
    0x171 v_frexp_mant_f64(a: f64) -> f64 = split(a).0;
    0x172 v_fract_f64(a: f64) -> f64 = fraction(a, 1_f64.next_down());
    0x173 v_frexp_exp_i32_f32(a: f32) -> i32 = split(a.into()).1;
    0x174 v_frexp_mant_f32(a: f32) -> f32 = split(a.into()).0 as f32;
    0x176 v_movreld_b32(a: u32) -> u32 = a;
    0x177 v_movrels_b32(a: u32) -> u32 = a;
    0x179 v_cvt_f16_u16(a: u16) -> Half = Half(a.into());
    0x17a v_cvt_f16_i16(a: i16) -> Half = Half(a.into());
    0x17b v_cvt_u16_f16(a: Half) -> u16 = a.0 as u16;
    0x17c v_cvt_i16_f16(a: Half) -> i16 = a.0 as i16;

    0x1c1 v_mad_f32(a: f32, b: f32, c: f32) -> f32 = mad(a, b, c);
    0x1c2 v_mad_i32_i24(a: i32, b: i32, c: i32) -> i32 = c.wrapping_add((signed24(a) * signed24(b)) as i32);
    0x1c3 v_mad_u32_u24(a: u32, b: u32, c: u32) -> u32 = c.wrapping_add((low24(a) * low24(b)) as u32);
    0x1c8 v_bfe_u32(a: u32, b: u32, c: u32) -> u32 = field(a.into(), b & 31, c & 31) as u32;
    0x1c9 v_bfe_i32(a: i32, b: u32, c: u32) -> i32 = signed_field(a.into(), b & 31, c & 31) as i32;
    0x1ca v_bfi_b32(a: u32, b: u32, c: u32) -> u32 = a & b | !a & c;
    0x1cb v_fma_f32(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    0x1cc v_fma_f64(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    0x1ce v_alignbit_b32(a: u32, b: u32, c: u32) -> u32 = ((u64::from(a) << 32 | u64::from(b)) >> (c & 31)) as u32;
    0x1cf v_alignbyte_b32(a: u32, b: u32, c: u32) -> u32 = ((u64::from(a) << 32 | u64::from(b)) >> (8 * (c & 3))) as u32;
    0x1d0 v_min3_f32(a: f32, b: f32, c: f32, ieee: bool = Ieee) -> f32 =
        least(least(widen(a), widen(b), ieee), widen(c), ieee) as f32;
    0x1d1 v_min3_i32(a: i32, b: i32, c: i32) -> i32 = a.min(b).min(c);
    0x1d2 v_min3_u32(a: u32, b: u32, c: u32) -> u32 = a.min(b).min(c);
    0x1d3 v_max3_f32(a: f32, b: f32, c: f32, ieee: bool = Ieee) -> f32 =
        greatest(greatest(widen(a), widen(b), ieee), widen(c), ieee) as f32;
    0x1d4 v_max3_i32(a: i32, b: i32, c: i32) -> i32 = a.max(b).max(c);
    0x1d5 v_max3_u32(a: u32, b: u32, c: u32) -> u32 = a.max(b).max(c);
    0x1d6 v_med3_f32(a: f32, b: f32, c: f32, ieee: bool = Ieee) -> f32 = median(widen(a), widen(b), widen(c), ieee) as f32;
    0x1d7 v_med3_i32(a: i32, b: i32, c: i32) -> i32 = median_of(a, b, c);
    0x1d8 v_med3_u32(a: u32, b: u32, c: u32) -> u32 = median_of(a, b, c);
    0x1dc v_sad_u32(a: u32, b: u32, c: u32) -> u32 = a.abs_diff(b).wrapping_add(c);
    0x1de v_div_fixup_f32(a: f32, b: f32, c: f32) -> f32 = SINGLE.finish(a.into(), b.into(), c.into()) as f32;
    0x1df v_div_fixup_f64(a: f64, b: f64, c: f64) -> f64 = DOUBLE.finish(a, b, c);
    0x1e0 v_div_scale_f32(a: f32, b: f32, c: f32) -> (f32, bool) = narrow(SINGLE.prepare(a.into(), b.into(), c.into()));
    0x1e1 v_div_scale_f64(a: f64, b: f64, c: f64) -> (f64, bool) = DOUBLE.prepare(a, b, c);
    0x1e2 v_div_fmas_f32(a: f32, b: f32, c: f32, scaled: bool = Vcc) -> f32 =
        if scaled { SINGLE.scale_back(a.into(), b.into(), c.into()) as f32 } else { a.mul_add(b, c) };
    0x1e3 v_div_fmas_f64(a: f64, b: f64, c: f64, scaled: bool = Vcc) -> f64 =
        if scaled { DOUBLE.scale_back(a, b, c) } else { a.mul_add(b, c) };
    0x1e8 v_mad_u64_u32(a: u32, b: u32, c: u64) -> (u64, bool) = c.overflowing_add(u64::from(a) * u64::from(b));
    0x1e9 v_mad_i64_i32(a: i32, b: i32, c: i64) -> (i64, bool) =
        (c.wrapping_add(i64::from(a) * i64::from(b)), i128::from(a) * i128::from(b) + i128::from(c) < 0);
    0x1ea v_mad_f16(a: Half, b: Half, c: Half) -> Half = half_mad(a, b, c);
    0x1eb v_mad_u16(a: u16, b: u16, c: u16) -> u16 = a.wrapping_mul(b).wrapping_add(c);
    0x1ec v_mad_i16(a: i16, b: i16, c: i16) -> i16 = a.wrapping_mul(b).wrapping_add(c);
    0x1ed v_perm_b32(a: u32, b: u32, c: u32) -> u32 = permute(a, b, c);
    0x1ee v_fma_f16(a: Half, b: Half, c: Half) -> Half = Half(a.0.mul_add(b.0, c.0));
    0x1ef v_div_fixup_f16(a: Half, b: Half, c: Half) -> Half = Half(SINGLE.finish(a.0, b.0, c.0));

    0x280 v_add_f64(a: f64, b: f64) -> f64 = a + b;
    0x281 v_mul_f64(a: f64, b: f64) -> f64 = a * b;
    0x282 v_min_f64(a: f64, b: f64, ieee: bool = Ieee) -> f64 = least(a, b, ieee);
    0x283 v_max_f64(a: f64, b: f64, ieee: bool = Ieee) -> f64 = greatest(a, b, ieee);
    0x284 v_ldexp_f64(a: f64, b: i32) -> f64 = scale(a, b);
    0x285 v_mul_lo_u32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    0x286 v_mul_hi_u32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    0x287 v_mul_hi_i32(a: i32, b: i32) -> i32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    0x288 v_ldexp_f32(a: f32, b: i32) -> f32 = scale(a.into(), b) as f32;
    0x289 v_readlane_b32(a: u32, _lane: u32) -> u32 = a;
    0x28a v_writelane_b32(a: u32, _lane: u32) -> u32 = a;
    0x28b v_bcnt_u32_b32(a: u32, b: u32) -> u32 = a.count_ones().wrapping_add(b);
    0x28c v_mbcnt_lo_u32_b32(a: u32, b: u32, lane: u32 = Lane) -> u32 = (a & lanes_below(lane) as u32).count_ones().wrapping_add(b);
    0x28d v_mbcnt_hi_u32_b32(a: u32, b: u32, lane: u32 = Lane) -> u32 =
        (a & (lanes_below(lane) >> 32) as u32).count_ones().wrapping_add(b);
    0x28f v_lshlrev_b64(a: u32, b: u64) -> u64 = b.wrapping_shl(a);
    0x290 v_lshrrev_b64(a: u32, b: u64) -> u64 = b.wrapping_shr(a);
    0x291 v_ashrrev_i64(a: u32, b: i64) -> i64 = b.wrapping_shr(a);
    0x292 v_trig_preop_f64(a: f64, b: u32) -> f64 = two_over_pi(a, b);
    0x293 v_bfm_b32(a: u32, b: u32) -> u32 = (1_u32.wrapping_shl(a) - 1).wrapping_shl(b);
    0x297 v_cvt_pk_u16_u32(a: u32, b: u32) -> u32 = a.min(0xffff) | b.min(0xffff) << 16;
    0x298 v_cvt_pk_i16_i32(a: i32, b: i32) -> i32 = a.clamp(-0x8000, 0x7fff) & 0xffff | b.clamp(-0x8000, 0x7fff) << 16;
}

// With `clamp`, these stop at the end of their range. The flag is as without it.
operations! {
    fn saturating;
    0x119 v_add_u32(a: u32, b: u32) -> (u32, bool) = (a.saturating_add(b), a.checked_add(b).is_none());
    0x11a v_sub_u32(a: u32, b: u32) -> (u32, bool) = (a.saturating_sub(b), a < b);
    0x11b v_subrev_u32(a: u32, b: u32) -> (u32, bool) = (b.saturating_sub(a), b < a);
    0x126 v_add_u16(a: u16, b: u16) -> u16 = a.saturating_add(b);
    0x127 v_sub_u16(a: u16, b: u16) -> u16 = a.saturating_sub(b);
    0x128 v_subrev_u16(a: u16, b: u16) -> u16 = b.saturating_sub(a);
}
