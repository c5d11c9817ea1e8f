//! C's arithmetic on the model, bit for bit against the host's.

use crate::harness::{DATA, Harness, Random, compile, lab};

const ITEMS: u32 = 2048;
const SOURCE: &str = include_str!("arithmetic.c");
const FLAGS: &str = "-w -ffp-contract=off -fno-math-errno -fwrapv";

/// Any bits, small numbers, and floats of both widths from the ends of their ranges.
fn input(random: &mut Random) -> u64 {
    let bits = random.next();
    let fraction = random.pick(&[bits, bits, 0, 1, u64::MAX]);
    let double = bits & 1 << 63
        | random.pick(&[0, 0, 1, 40, 1000, 1023, 1024, 1060, 2045, 2046, 2047]) << 52
        | fraction >> 12;
    let single = bits & 1 << 31
        | random.pick(&[0, 0, 1, 20, 120, 127, 128, 150, 253, 254, 255]) << 23
        | fraction >> 41;
    random.pick(&[
        bits,
        bits,
        bits >> (bits % 64),
        (bits % 9).wrapping_sub(4),
        double,
        double,
        single,
        single,
    ])
}

#[test]
fn both_units_compute_what_the_host_does() {
    let mut random = Random(3200);
    let inputs: Vec<_> = (0..4 * ITEMS).map(|_| input(&mut random)).collect();
    let lab = lab();
    lab.write("host.c", SOURCE);
    lab.write("inputs", Vec::from_iter(inputs.iter().flat_map(|input| input.to_le_bytes())));
    let expected = lab.sh(&format!("clang-22 {FLAGS} host.c -lm -o host && ./host <inputs"));
    assert_eq!(expected.lines().count(), SOURCE.matches("\n    X(").count());

    let image = compile(SOURCE, &format!("-O2 -Xclang -fdenormal-fp-math-f32=ieee {FLAGS}"));
    let (harness, mut wrong) = (Harness::new(&image), Vec::new());
    for (name, results) in expected.lines().map(|line| line.split_once(' ').unwrap()) {
        for (unit, items, group) in [("vector", ITEMS, 64), ("scalar", ITEMS / 8, 1)] {
            (DATA..)
                .step_by(8)
                .zip(&inputs)
                .for_each(|(address, input)| harness.memory.store(address, 8, *input).unwrap());
            if let Err(why) = harness.launch(&format!("{unit}_{name}"), [items, 1, 1], [group, 1, 1]) {
                wrong.push(format!("{unit}_{name}: {why}"));
                continue;
            }
            let mut pairs = (0..items as usize).zip(results.split(' ')).map(|(item, result)| {
                (
                    &inputs[4 * item..][..3],
                    harness.memory.load(DATA + 32 * item as u64 + 24, 8).unwrap(),
                    result.parse::<u64>().unwrap(),
                )
            });
            let first = pairs.find(|(_, actual, expected)| actual != expected);
            wrong.extend(first.map(|(inputs, actual, expected)| {
                format!("{unit}_{name} of {inputs:#x?} is {actual:#x}, not {expected:#x}").replace('\n', "")
            }));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
