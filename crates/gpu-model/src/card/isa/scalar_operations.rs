//! The scalar unit's arithmetic. A flag in a result is the new `scc`.

use super::operation::{
    Operation, Origin, Value, add_with_carry, field, found, operations, signed_field, subtract_with_borrow,
};

fn tested<T: Default + PartialEq>(value: T) -> (T, bool) {
    let is_set = value != T::default();
    (value, is_set)
}

operations! {
    fn sop2;
    0 s_add_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_add(b);
    1 s_sub_u32(a: u32, b: u32) -> (u32, bool) = a.overflowing_sub(b);
    2 s_add_i32(a: i32, b: i32) -> (i32, bool) = a.overflowing_add(b);
    3 s_sub_i32(a: i32, b: i32) -> (i32, bool) = a.overflowing_sub(b);
    4 s_addc_u32(a: u32, b: u32, c: bool = Scc) -> (u32, bool) = add_with_carry(a, b, c);
    5 s_subb_u32(a: u32, b: u32, c: bool = Scc) -> (u32, bool) = subtract_with_borrow(a, b, c);
    6 s_min_i32(a: i32, b: i32) -> (i32, bool) = (a.min(b), a < b);
    7 s_min_u32(a: u32, b: u32) -> (u32, bool) = (a.min(b), a < b);
    8 s_max_i32(a: i32, b: i32) -> (i32, bool) = (a.max(b), a > b);
    9 s_max_u32(a: u32, b: u32) -> (u32, bool) = (a.max(b), a > b);
    10 s_cselect_b32(a: u32, b: u32, c: bool = Scc) -> u32 = if c { a } else { b };
    11 s_cselect_b64(a: u64, b: u64, c: bool = Scc) -> u64 = if c { a } else { b };
    12 s_and_b32(a: u32, b: u32) -> (u32, bool) = tested(a & b);
    13 s_and_b64(a: u64, b: u64) -> (u64, bool) = tested(a & b);
    14 s_or_b32(a: u32, b: u32) -> (u32, bool) = tested(a | b);
    15 s_or_b64(a: u64, b: u64) -> (u64, bool) = tested(a | b);
    16 s_xor_b32(a: u32, b: u32) -> (u32, bool) = tested(a ^ b);
    17 s_xor_b64(a: u64, b: u64) -> (u64, bool) = tested(a ^ b);
    18 s_andn2_b32(a: u32, b: u32) -> (u32, bool) = tested(a & !b);
    19 s_andn2_b64(a: u64, b: u64) -> (u64, bool) = tested(a & !b);
    20 s_orn2_b32(a: u32, b: u32) -> (u32, bool) = tested(a | !b);
    21 s_orn2_b64(a: u64, b: u64) -> (u64, bool) = tested(a | !b);
    22 s_nand_b32(a: u32, b: u32) -> (u32, bool) = tested(!(a & b));
    23 s_nand_b64(a: u64, b: u64) -> (u64, bool) = tested(!(a & b));
    24 s_nor_b32(a: u32, b: u32) -> (u32, bool) = tested(!(a | b));
    25 s_nor_b64(a: u64, b: u64) -> (u64, bool) = tested(!(a | b));
    26 s_xnor_b32(a: u32, b: u32) -> (u32, bool) = tested(!(a ^ b));
    27 s_xnor_b64(a: u64, b: u64) -> (u64, bool) = tested(!(a ^ b));
    28 s_lshl_b32(a: u32, b: u32) -> (u32, bool) = tested(a.wrapping_shl(b));
    29 s_lshl_b64(a: u64, b: u32) -> (u64, bool) = tested(a.wrapping_shl(b));
    30 s_lshr_b32(a: u32, b: u32) -> (u32, bool) = tested(a.wrapping_shr(b));
    31 s_lshr_b64(a: u64, b: u32) -> (u64, bool) = tested(a.wrapping_shr(b));
    32 s_ashr_i32(a: i32, b: u32) -> (i32, bool) = tested(a.wrapping_shr(b));
    33 s_ashr_i64(a: i64, b: u32) -> (i64, bool) = tested(a.wrapping_shr(b));
    34 s_bfm_b32(a: u32, b: u32) -> u32 = (1_u32.wrapping_shl(a) - 1).wrapping_shl(b);
    35 s_bfm_b64(a: u32, b: u32) -> u64 = (1_u64.wrapping_shl(a) - 1).wrapping_shl(b);
    36 s_mul_i32(a: i32, b: i32) -> i32 = a.wrapping_mul(b);
    37 s_bfe_u32(a: u32, b: u32) -> (u32, bool) = tested(field(a.into(), b & 31, b >> 16 & 127) as u32);
    38 s_bfe_i32(a: i32, b: u32) -> (i32, bool) = tested(signed_field(a.into(), b & 31, b >> 16 & 127) as i32);
    39 s_bfe_u64(a: u64, b: u32) -> (u64, bool) = tested(field(a, b & 63, b >> 16 & 127));
    40 s_bfe_i64(a: i64, b: u32) -> (i64, bool) = tested(signed_field(a, b & 63, b >> 16 & 127));
    42 s_absdiff_i32(a: i32, b: i32) -> (i32, bool) = tested(a.wrapping_sub(b).wrapping_abs());
}

operations! {
    fn sopk;
    0 s_movk_i32(k: i16 = Immediate) -> i32 = k.into();
    1 s_cmovk_i32(d: i32 = Old, k: i16 = Immediate, c: bool = Scc) -> i32 = if c { k.into() } else { d };
    2 s_cmpk_eq_i32(d: i32 = Old, k: i16 = Immediate) -> (i32, bool) = (d, d == i32::from(k));
    3 s_cmpk_lg_i32(d: i32 = Old, k: i16 = Immediate) -> (i32, bool) = (d, d != i32::from(k));
    4 s_cmpk_gt_i32(d: i32 = Old, k: i16 = Immediate) -> (i32, bool) = (d, d > k.into());
    5 s_cmpk_ge_i32(d: i32 = Old, k: i16 = Immediate) -> (i32, bool) = (d, d >= k.into());
    6 s_cmpk_lt_i32(d: i32 = Old, k: i16 = Immediate) -> (i32, bool) = (d, d < k.into());
    7 s_cmpk_le_i32(d: i32 = Old, k: i16 = Immediate) -> (i32, bool) = (d, d <= k.into());
    8 s_cmpk_eq_u32(d: u32 = Old, k: u16 = Immediate) -> (u32, bool) = (d, d == u32::from(k));
    9 s_cmpk_lg_u32(d: u32 = Old, k: u16 = Immediate) -> (u32, bool) = (d, d != u32::from(k));
    10 s_cmpk_gt_u32(d: u32 = Old, k: u16 = Immediate) -> (u32, bool) = (d, d > k.into());
    11 s_cmpk_ge_u32(d: u32 = Old, k: u16 = Immediate) -> (u32, bool) = (d, d >= k.into());
    12 s_cmpk_lt_u32(d: u32 = Old, k: u16 = Immediate) -> (u32, bool) = (d, d < k.into());
    13 s_cmpk_le_u32(d: u32 = Old, k: u16 = Immediate) -> (u32, bool) = (d, d <= k.into());
    14 s_addk_i32(d: i32 = Old, k: i16 = Immediate) -> (i32, bool) = d.overflowing_add(k.into());
    15 s_mulk_i32(d: i32 = Old, k: i16 = Immediate) -> i32 = d.wrapping_mul(k.into());
}

operations! {
    fn sop1;
    0 s_mov_b32(a: u32) -> u32 = a;
    1 s_mov_b64(a: u64) -> u64 = a;
    2 s_cmov_b32(a: u32, d: u32 = Old, c: bool = Scc) -> u32 = if c { a } else { d };
    3 s_cmov_b64(a: u64, d: u64 = Old, c: bool = Scc) -> u64 = if c { a } else { d };
    4 s_not_b32(a: u32) -> (u32, bool) = tested(!a);
    5 s_not_b64(a: u64) -> (u64, bool) = tested(!a);
    8 s_brev_b32(a: u32) -> u32 = a.reverse_bits();
    9 s_brev_b64(a: u64) -> u64 = a.reverse_bits();
    10 s_bcnt0_i32_b32(a: u32) -> (u32, bool) = tested(a.count_zeros());
    11 s_bcnt0_i32_b64(a: u64) -> (u32, bool) = tested(a.count_zeros());
    12 s_bcnt1_i32_b32(a: u32) -> (u32, bool) = tested(a.count_ones());
    13 s_bcnt1_i32_b64(a: u64) -> (u32, bool) = tested(a.count_ones());
    14 s_ff0_i32_b32(a: u32) -> u32 = found(a.trailing_ones(), 32);
    15 s_ff0_i32_b64(a: u64) -> u32 = found(a.trailing_ones(), 64);
    16 s_ff1_i32_b32(a: u32) -> u32 = found(a.trailing_zeros(), 32);
    17 s_ff1_i32_b64(a: u64) -> u32 = found(a.trailing_zeros(), 64);
    18 s_flbit_i32_b32(a: u32) -> u32 = found(a.leading_zeros(), 32);
    19 s_flbit_i32_b64(a: u64) -> u32 = found(a.leading_zeros(), 64);
    20 s_flbit_i32(a: i32) -> u32 = found((a ^ a >> 31).leading_zeros(), 32);
    21 s_flbit_i32_i64(a: i64) -> u32 = found((a ^ a >> 63).leading_zeros(), 64);
    22 s_sext_i32_i8(a: u32) -> i32 = (a as i8).into();
    23 s_sext_i32_i16(a: u32) -> i32 = (a as i16).into();
    24 s_bitset0_b32(a: u32, d: u32 = Old) -> u32 = d & !1_u32.wrapping_shl(a);
    25 s_bitset0_b64(a: u32, d: u64 = Old) -> u64 = d & !1_u64.wrapping_shl(a);
    26 s_bitset1_b32(a: u32, d: u32 = Old) -> u32 = d | 1_u32.wrapping_shl(a);
    27 s_bitset1_b64(a: u32, d: u64 = Old) -> u64 = d | 1_u64.wrapping_shl(a);
    32 s_and_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(a & e);
    33 s_or_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(a | e);
    34 s_xor_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(a ^ e);
    35 s_andn2_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(a & !e);
    36 s_orn2_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(a | !e);
    37 s_nand_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(!(a & e));
    38 s_nor_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(!(a | e));
    39 s_xnor_saveexec_b64(a: u64, e: u64 = Exec) -> (u64, bool) = tested(!(a ^ e));
    42 s_movrels_b32(a: u32) -> u32 = a;
    43 s_movrels_b64(a: u64) -> u64 = a;
    44 s_movreld_b32(a: u32) -> u32 = a;
    45 s_movreld_b64(a: u64) -> u64 = a;
    48 s_abs_i32(a: i32) -> (i32, bool) = tested(a.wrapping_abs());
}

operations! {
    fn sopc;
    0 s_cmp_eq_i32(a: i32, b: i32) -> bool = a == b;
    1 s_cmp_lg_i32(a: i32, b: i32) -> bool = a != b;
    2 s_cmp_gt_i32(a: i32, b: i32) -> bool = a > b;
    3 s_cmp_ge_i32(a: i32, b: i32) -> bool = a >= b;
    4 s_cmp_lt_i32(a: i32, b: i32) -> bool = a < b;
    5 s_cmp_le_i32(a: i32, b: i32) -> bool = a <= b;
    6 s_cmp_eq_u32(a: u32, b: u32) -> bool = a == b;
    7 s_cmp_lg_u32(a: u32, b: u32) -> bool = a != b;
    8 s_cmp_gt_u32(a: u32, b: u32) -> bool = a > b;
    9 s_cmp_ge_u32(a: u32, b: u32) -> bool = a >= b;
    10 s_cmp_lt_u32(a: u32, b: u32) -> bool = a < b;
    11 s_cmp_le_u32(a: u32, b: u32) -> bool = a <= b;
    12 s_bitcmp0_b32(a: u32, b: u32) -> bool = a.wrapping_shr(b) & 1 == 0;
    13 s_bitcmp1_b32(a: u32, b: u32) -> bool = a.wrapping_shr(b) & 1 == 1;
    14 s_bitcmp0_b64(a: u64, b: u32) -> bool = a.wrapping_shr(b) & 1 == 0;
    15 s_bitcmp1_b64(a: u64, b: u32) -> bool = a.wrapping_shr(b) & 1 == 1;
    18 s_cmp_eq_u64(a: u64, b: u64) -> bool = a == b;
    19 s_cmp_lg_u64(a: u64, b: u64) -> bool = a != b;
}
