//! Waves, work-groups and memory, and the ways in which a kernel is stopped.

use std::sync::OnceLock;

use loongsmith_gpu_model::{
    Fault,
    card::{POISON, isa::Instruction},
};

use crate::harness::{Harness, Random, compile};

/// At -O0 and at -O2.
fn images() -> &'static [Vec<u8>; 2] {
    static IMAGES: OnceLock<[Vec<u8>; 2]> = OnceLock::new();
    IMAGES.get_or_init(|| ["-O0", "-O2"].map(|level| compile(include_str!("kernels.c"), level)))
}

#[track_caller]
fn gives(kernel: &str, grid: [u32; 3], group: [u16; 3], expected: impl IntoIterator<Item = u32>) {
    let expected = Vec::from_iter(expected);
    for image in images() {
        let harness = Harness::new(image);
        harness.launch(kernel, grid, group).unwrap();
        assert_eq!(harness.words(expected.len() as u64), expected);
    }
}

#[test]
fn each_item_of_a_ragged_grid_runs_once() {
    gives("places", [10, 5, 4], [8, 4, 3], (1..=200).chain([0; 200]));
}

#[test]
fn lanes_leave_a_loop_at_different_times() {
    let next = |n: &u32| (*n != 1).then_some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    let steps = |n| std::iter::successors(Some(n), next).count() as u32 - 1;
    gives("collatz", [70, 1, 1], [70, 1, 1], (1..=70).map(steps).chain([0]));
}

#[test]
fn a_barrier_waits_for_the_slowest_wave_and_each_group_has_its_own_lds() {
    gives("mirror", [768, 1, 1], [256, 1, 1], (0..768).map(|item| item / 256 * 1000 + 255 - item % 256));
}

#[test]
fn atomics_lose_no_lane() {
    gives("atomics", [140, 1, 1], [70, 1, 1], [69 * 70, 280, -64_i32 as u32, u32::MAX, 0, 70, 420]);
}

#[test]
fn a_called_function_reaches_scratch_lds_and_global_memory_through_one_pointer() {
    gives(
        "calls",
        [640, 1, 1],
        [128, 1, 1],
        (0..640).map(|item| item % 128).map(|item| item % 40 * item + 7 + item),
    );
}

#[test]
fn packed_structures_in_lds_count_as_aligned() {
    gives("packed", [8, 1, 1], [8, 1, 1], (0..8).map(|item| item * 0x10101 + 0x203));
}

#[test]
fn lanes_read_each_other() {
    let pulled = (0..64).map(|lane| (lane + 5) % 64);
    let shifted = (0..64).map(|lane| if lane % 16 < 3 { 99 } else { lane - 3 });
    let counted = (0..64).map(|lane| if lane % 3 == 1 { lane / 3 } else { 0 });
    gives("lanes", [64, 1, 1], [64, 1, 1], pulled.chain(shifted).chain([120; 64]).chain(counted));
}

#[test]
fn the_descriptor_says_whether_subnormal_numbers_count() {
    gives("subnormal", [1; 3], [1; 3], [0]);
    let image = compile(include_str!("kernels.c"), "-O2 -Xclang -fdenormal-fp-math-f32=ieee");
    let harness = Harness::new(&image);
    harness.launch("subnormal", [1; 3], [1; 3]).unwrap();
    assert_eq!(harness.words(1), [15]);
}

#[test]
fn a_wave_starts_in_ieee_mode_and_clamps_nan() {
    gives("mode", [1; 3], [1; 3], [0x3c0]);
}

#[test]
fn what_nothing_wrote_is_poison() {
    // Version 4 has 14 words of implicit arguments. Version 5 has the LDS aperture in word 50.
    gives("past_arguments", [1; 3], [1; 3], [0, POISON, POISON]);
    gives("unwritten_lds", [1; 3], [1; 3], [POISON]);
}

#[test]
fn a_bad_kernel_is_stopped_with_the_reason() {
    for (kernel, reason) in [
        ("unknown", "the model has no instruction BE801F00"),
        ("stray", "`flat_store_dword v[0:1], v2`: lane 0 writes 0xfffffffc, which is not mapped"),
        ("stray_lds", "reaches byte 0x3e80 of LDS, but the work-group has 1024 bytes"),
        ("stray_stack", "reaches outside its 1024 bytes of scratch"),
        ("stray_jump", "runs 0x100000000, which is not executable"),
        ("stray_register", "uses v200, but the kernel's descriptor asks for only 4"),
        ("stray_scalar", "writes s16, but the kernel's descriptor gives it only 16"),
        ("unaligned_lds", "reaches 8 bytes at 0x4 of LDS, which gfx8 needs aligned to 8"),
        ("unaligned_flat", "of LDS, which gfx8 needs aligned to 4"),
        ("negative_offset", "has the negative offset -4"),
        ("skip_vectors", "sets the mode to 0x100003c0"),
        ("small_m0", "`m0`, which limits that on gfx8, is 0x0"),
        ("endless", "no wave has ended in 50000 instructions"),
        ("trap", "the kernel raised trap 2"),
    ] {
        let why = Harness::new(&images()[1]).launch(kernel, [1; 3], [1; 3]).unwrap_err();
        assert!(why.contains(reason) && why.contains("in wave 0 of work-group [0, 0, 0]"), "{kernel}: {why}");
    }
    let why = Harness::new(&images()[1]).launch("answer", [1; 3], [64, 17, 1]).unwrap_err();
    assert!(why.contains("work-groups of [64, 17, 1]"), "{why}");
}

#[test]
fn a_work_group_must_fit_in_the_registers_of_a_compute_unit() {
    let harness = Harness::new(&images()[1]);
    harness.launch("many_registers", [768, 1, 1], [768, 1, 1]).unwrap();
    let why = harness.launch("many_registers", [769, 1, 1], [769, 1, 1]).unwrap_err();
    assert!(why.contains("68 vector registers, and work-groups of [769, 1, 1] leave each wave 64"), "{why}");
}

#[test]
fn a_kernel_must_start_at_an_aligned_address() {
    let harness = Harness::new(&images()[1]);
    let entry = harness.address("answer.kd") + 16;
    harness.memory.store(entry, 8, harness.memory.load(entry, 8).unwrap() + 4).unwrap();
    let why = harness.launch("answer", [1; 3], [1; 3]).unwrap_err();
    assert!(why.contains("needs aligned to 256"), "{why}");
}

#[test]
fn changing_one_instruction_changes_the_result() {
    let harness = Harness::new(&images()[1]);
    let word = |address| harness.memory.load(address, 4).unwrap() as u32;
    let is_the_constant = |address: &u64| {
        Instruction::decode(word(*address), 0).is_some_and(|found| found.to_string().ends_with(", 42"))
    };
    let address = (harness.address("answer")..).step_by(4).find(is_the_constant).unwrap();
    for expected in [42, 43] {
        harness.launch("answer", [1; 3], [1; 3]).unwrap();
        assert_eq!(harness.words(1), [expected]);
        harness.memory.store(address, 4, u64::from(word(address)) + 1).unwrap();
    }
}

#[test]
fn faults_change_results() {
    for (fault, first) in
        [(Fault::NoCard, [5, 99]), (Fault::NoShuffles, [0, 99]), (Fault::LostStores, [0, 0])]
    {
        let mut harness = Harness::new(&images()[1]);
        harness.faults = [fault].into_iter().collect();
        harness.launch("lanes", [64, 1, 1], [64, 1, 1]).unwrap();
        assert_eq!([harness.words(65)[0], harness.words(65)[64]], first, "{fault:?}");
    }
}

#[test]
fn damaged_code_never_panics() {
    let (harness, mut random, mut stopped) = (Harness::new(&images()[0]), Random(8), 0);
    for _ in 0..1500 {
        let address = harness.address("calls") + random.next() % 120 * 4;
        let word = harness.memory.load(address, 4).unwrap();
        let damage = [random.next(), 1 << (random.next() % 32), random.next() & 0x3ff_ffff];
        harness.memory.store(address, 4, word ^ random.pick(&damage)).unwrap();
        stopped += u32::from(harness.launch("calls", [1; 3], [1; 3]).is_err());
        harness.memory.store(address, 4, word).unwrap();
    }
    assert!((100..1500).contains(&stopped), "{stopped}");
}
