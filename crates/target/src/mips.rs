//! The Loongson CPUs from before LoongArch.

use std::fmt;

#[rustfmt::skip]
const MODELS: &[&str] = &[
    "3A1000", "3A2000", "3A3000", "3A4000", "3B1000", "3B1500", "3B2000", "3B3000", "3B4000", "2K1000", "1A", "1B", "1C", "2E", "2F", "2H",
];

/// A Loongson that runs MIPS code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MipsLoongson {
    model: Option<&'static str>,
}

impl MipsLoongson {
    pub const HELP: &str =
        "build for `mips64el` with a MIPS toolchain; LoongArch begins with the 3A5000 and the 2K1000LA";

    /// Finds one in a model's name, `lscpu` or `/proc/cpuinfo`. Ask first whether the text is of a LoongArch CPU.
    pub fn in_text(text: &str) -> Option<Self> {
        let upper = text.to_ascii_uppercase();
        let words = Vec::from_iter(upper.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        let is_loongson = ["LOONGSON", "GODSON", "龙芯"].iter().any(|name| upper.contains(name));
        let is_named = |model: &&&str| {
            let named = |word: &&str| word.trim_start_matches("LS").trim_start_matches("LOONGSON") == **model;
            words.iter().any(named) && (is_loongson || words.len() == 1)
        };
        let model = MODELS.iter().find(is_named).copied();
        let is_mips = model.is_some() || (is_loongson && words.iter().any(|word| word.starts_with("MIPS")));
        (is_mips && !upper.contains("LOONGARCH")).then_some(Self { model })
    }
}

impl fmt::Display for MipsLoongson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the Loongson {} is a MIPS CPU, and runs no LoongArch program",
            self.model.unwrap_or("there")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mips_loongson_is_known_by_its_model_or_its_instruction_set() {
        let model = |text| MipsLoongson::in_text(text).map(|cpu| cpu.model);
        assert_eq!(model("ls3a3000"), Some(Some("3A3000")));
        assert_eq!(
            model("架构：mips64\n型号名称：Loongson-3A R4 (Loongson-3A4000) @ 1800MHz"),
            Some(Some("3A4000"))
        );
        assert_eq!(model("cpu model : ICT Loongson-3 V0.5\nisa : mips1 mips64r2"), Some(None));
        for other in [
            "3A5000",
            "2K1000LA",
            "cpu model : Cavium Octeon\nisa : mips64r2",
            "Loongson-2K1000\nISA : loongarch64",
            "stepping : 2F",
        ] {
            assert_eq!(model(other), None, "{other}");
        }
    }
}
