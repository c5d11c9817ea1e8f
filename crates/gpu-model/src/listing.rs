//! Checking the decoder against LLVM's.

use crate::card::isa::Instruction;

/// How many instructions of llvm-objdump's output the decoder reads in the same way, and a line for each other one.
pub fn compare_with_listing(listing: &str) -> (usize, Vec<String>) {
    let (mut agreed, mut differences) = (0, Vec::new());
    for (text, comment) in listing.lines().filter_map(|line| line.split_once("// ")) {
        let words = comment.split_whitespace().skip(1).map_while(|word| u32::from_str_radix(word, 16).ok());
        let (words, text) = (Vec::from_iter(words), text.trim());
        let word = |place: usize| words.get(place).copied().unwrap_or(0);
        match Instruction::decode(word(0), word(1)).map(|ours| (ours.to_string(), ours.length)) {
            Some((ours, length)) if ours == text && length == 4 * words.len() as u64 => agreed += 1,
            Some((ours, length)) => {
                differences.push(format!("{words:08X?} is `{text}`, not `{ours}` in {length} bytes"))
            }
            None => differences.push(format!("{words:08X?} is `{text}`, which the model lacks")),
        }
    }
    (agreed, differences)
}
