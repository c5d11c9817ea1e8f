//! Single instructions where the card differs from the host: NaNs, subnormal numbers and the mode register.

use crate::harness::{Harness, compile};

const KEEP: u32 = 0xf0;
const FLUSH: u32 = 0;
const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;

const ONE: u32 = 0x3f80_0000;
const TWO: u32 = 0x4000_0000;
const MINUS: u32 = 1 << 31;
const SIGNALLING: u32 = 0x7f80_0001;
const QUIET: u32 = 0x7fc0_0001;
const LEAST_NORMAL: u32 = 0x80_0000;

/// The mode, some code, what it finds in `v1` to `v3`, and what it leaves in `v0`.
type Case = (u32, &'static str, [u32; 3], u32);

#[track_caller]
fn check(cases: &[Case]) {
    let mut source = String::from(
        "static __attribute__((address_space(3), loader_uninitialized)) unsigned shared;\n\
         __attribute__((amdgpu_kernel, visibility(\"default\")))\n\
         void cases(__attribute__((address_space(1))) unsigned *out) {\n",
    );
    for (place, (mode, code, [a, b, c], _)) in cases.iter().enumerate() {
        let code = format!(
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE), {mode}\n s_mov_b32 m0, -1\n v_mov_b32 v0, 0\n\
             v_mov_b32 v1, {a}\n v_mov_b32 v2, {b}\n v_mov_b32 v3, {c}\n {code}\n v_mov_b32 %0, v0"
        );
        source += &format!(
            r#"__asm__ volatile({code:?} : "=v"(out[{place}]) : "v"(&shared) : "v0", "v1", "v2", "v3", "vcc");"#
        );
    }
    let image = compile(&(source + "}"), "-O1");
    let harness = Harness::new(&image);
    harness.launch("cases", [1; 3], [1; 3]).unwrap();
    let results = cases.iter().zip(harness.words(cases.len() as u64));
    let wrong = results.filter(|(case, actual)| case.3 != *actual);
    let wrong = Vec::from_iter(wrong.map(|(case, actual)| format!("{case:x?} gives {actual:x}")));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_signalling_nan_wins_only_in_ieee_mode() {
    let double = "v_max_f64 v[0:1], v[2:3], 1.0\n v_mov_b32 v0, v1";
    let class = "v_cmp_class_f16 vcc, v1, v2\n v_mov_b32 v0, vcc_lo";
    check(&[
        (IEEE, "v_min_f32 v0, v1, v2", [SIGNALLING, ONE, 0], QUIET),
        (IEEE, "v_max_f32 v0, v1, v2", [ONE, MINUS | SIGNALLING, 0], MINUS | QUIET),
        (IEEE, "v_min_f32 v0, v1, v2", [QUIET, ONE, 0], ONE),
        (IEEE, "v_max_f32 v0, v1, v2", [ONE, QUIET, 0], ONE),
        (IEEE, "v_min_f32 v0, v1, v2", [0, MINUS, 0], MINUS),
        (IEEE, "v_max_f32 v0, v1, v2", [0, MINUS, 0], 0),
        (IEEE, "v_max3_f32 v0, v1, v2, v3", [ONE, TWO, SIGNALLING], QUIET),
        (IEEE, "v_min3_f32 v0, v1, v2, v3", [SIGNALLING, ONE, TWO], TWO),
        (IEEE, "v_med3_f32 v0, v1, v2, v3", [QUIET, TWO, ONE], ONE),
        (IEEE, "v_min_f16 v0, v1, v2", [0x7c01, 0x3c00, 0], 0x7e01),
        (IEEE, double, [0, 0, 0x7ff0_0001], 0x7ff8_0001),
        (0, double, [0, 0, 0x7ff0_0001], 0x3ff0_0000),
        (0, "v_min_f32 v0, v1, v2", [SIGNALLING, ONE, 0], ONE),
        (IEEE, class, [0x7c01, 1, 0], 1),
        (IEEE, class, [0x7c01, 2, 0], 0),
    ]);
}

#[test]
fn some_instructions_ignore_the_mode_for_subnormal_numbers() {
    let add = "ds_write_b32 %1, v1\n ds_add_f32 %1, v2\n ds_read_b32 v0, %1";
    check(&[
        (FLUSH, "v_add_f32 v0, v1, v2", [5, 3, 0], 0),
        (FLUSH, "v_max_f32 v0, v1, v2", [5, 0, 0], 5),
        (FLUSH, "v_med3_f32 v0, v1, v2, v3", [0, ONE, 5], 5),
        (FLUSH, "v_min_f16 v0, v1, v2", [5, 0x3c00, 0], 5),
        (FLUSH, "v_min_f64 v[0:1], v[2:3], 1.0", [0, 5, 0], 5),
        (FLUSH, "s_mov_b64 vcc, 0\n v_div_fmas_f32 v0, v1, v2, v3", [5, ONE, LEAST_NORMAL], LEAST_NORMAL + 5),
        (FLUSH, "s_mov_b64 vcc, 0\n v_div_fmas_f32 v0, v1, v2, v3", [5, ONE, 0], 0),
        (KEEP, "v_mad_f32 v0, v1, v2, v3", [5, ONE, 0], 0),
        (KEEP, "v_mad_f16 v0, v1, v2, v3", [5, 0x3c00, 0x400], 0x400),
        (FLUSH, "v_mad_f16 v0, v1, v2, v3", [0x400, 0x3800, 0x400], 0x400),
        (KEEP, add, [5, 3, 0], 8),
        (FLUSH, add, [5, LEAST_NORMAL, 0], LEAST_NORMAL),
        (FLUSH, add, [LEAST_NORMAL + 5, MINUS | LEAST_NORMAL, 0], 0),
    ]);
}

#[test]
fn the_factor_and_the_clamp_depend_on_the_mode() {
    check(&[
        (FLUSH, "v_mul_f32 v0, v1, v2 mul:2", [ONE, ONE, 0], TWO),
        (FLUSH, "v_mul_f32 v0, v1, v2 mul:2", [MINUS, ONE, 0], 0),
        (IEEE, "v_mul_f32 v0, v1, v2 mul:2", [ONE, ONE, 0], ONE),
        (KEEP, "v_mul_f32 v0, v1, v2 mul:2", [ONE, ONE, 0], ONE),
        (IEEE, "v_mul_f32 v0, v1, v2 clamp", [TWO, ONE, 0], ONE),
        (IEEE, "v_mul_f32 v0, v1, v2 clamp", [QUIET, ONE, 0], QUIET),
        (IEEE | DX10_CLAMP, "v_mul_f32 v0, v1, v2 clamp", [QUIET, ONE, 0], 0),
    ]);
}

#[test]
fn arguments_out_of_range_give_what_the_card_gives() {
    check(&[
        (IEEE, "v_sin_f32 v0, v1", [0.25_f32.to_bits(), 0, 0], ONE),
        (IEEE, "v_sin_f32 v0, v1", [256.25_f32.to_bits(), 0, 0], 0),
        (IEEE, "v_cos_f32 v0, v1", [(-256.5_f32).to_bits(), 0, 0], ONE),
        (IEEE, "v_cvt_i32_f32 v0, v1", [QUIET, 0, 0], 0),
        (IEEE, "v_cvt_flr_i32_f32 v0, v1", [QUIET, 0, 0], MINUS - 1),
        (IEEE, "v_cvt_rpi_i32_f32 v0, v1", [MINUS | QUIET, 0, 0], MINUS),
    ]);
}
