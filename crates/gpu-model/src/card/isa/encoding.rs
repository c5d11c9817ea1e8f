//! The fields of an instruction's words.

/// An instruction's first two words. The second counts as part of it once it has been looked at.
pub struct Words {
    pub first: u32,
    pub second: u32,
    pub is_long: bool,
}

impl Words {
    pub fn second(&mut self) -> u32 {
        self.is_long = true;
        self.second
    }
}

pub fn bits(word: u32, lowest: u32, count: u32) -> u32 {
    word >> lowest & ((1 << count) - 1)
}

pub fn bit(word: u32, place: u32) -> bool {
    word >> place & 1 == 1
}

/// A word of an instruction's text that is there only when its flag is set.
pub fn flag(name: &'static str, is_set: bool) -> &'static str {
    if is_set { name } else { "" }
}
