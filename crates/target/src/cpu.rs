//! A CPU as `/proc/cpuinfo` or `lscpu` describes it.

use crate::{
    feature::{Feature, Features},
    model::Model,
    profile::{PROFILES, Profile},
};

/// The kernel's names for features. The first five are as old as the architecture, so their absence means something.
const FLAGS: [(&str, Feature); 7] = [
    ("ual", Feature::Ual),
    ("lsx", Feature::Lsx),
    ("lasx", Feature::Lasx),
    ("lvz", Feature::Lvz),
    ("lbt_x86", Feature::Lbt),
    ("scq", Feature::Scq),
    ("lam_bh", Feature::LamBh),
];
const ALWAYS_PRINTED: usize = 5;

/// One machine's CPU: its model, and what the kernel lets programs use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cpu {
    /// The model's name, or what the text calls a chip that is not in the table.
    pub name: Option<String>,
    pub model: Option<&'static Model>,
    pub features: Features,
}

impl From<&'static Model> for Cpu {
    fn from(model: &'static Model) -> Self {
        Self { name: Some(model.name.to_owned()), model: Some(model), features: model.features }
    }
}

impl Cpu {
    /// Reads cpuinfo of either world, or `lscpu` in any language: lines are known by their values, not their keys.
    /// Text that describes no LoongArch CPU gives `None`.
    pub fn from_text(text: &str) -> Option<Self> {
        let lines: Vec<Vec<String>> = text.lines().map(words).collect();
        // Firmware's idea of the name comes last.
        let (firmware, kernel): (Vec<_>, Vec<_>) =
            lines.iter().partition(|line| line.iter().any(|word| word == "bios"));
        let name = kernel.into_iter().chain(firmware).find_map(|line| chip_name(line));
        let model = name.and_then(|name| Model::named(name).ok());
        let mut cpu = model.map_or_else(
            || Self { name: name.map(str::to_ascii_uppercase), model: None, features: Features::NONE },
            Self::from,
        );
        let Some(flagged) = flags(&lines) else { return model.map(|_| cpu) };
        cpu.features = match model {
            // The kernel can switch off what the chip has, and can settle what the table leaves open.
            Some(model) => {
                let printable: Features =
                    FLAGS[..ALWAYS_PRINTED].iter().map(|&(_, feature)| feature).collect();
                model.features.without(printable).with(flagged.common(model.features.with(model.uncertain)))
            }
            None => flagged,
        };
        if !cpu.features.has(Feature::Lsx) {
            cpu.features = cpu.features.without(Feature::Lasx.into());
        }
        Some(cpu)
    }

    /// Takes the features of version 1.1 from word 2 of `cpucfg`. The kernel prints few of them and cannot switch them off.
    pub fn apply_cpucfg2(&mut self, word: u64) {
        let in_word = Features::V1_1.without(Feature::LdSeqSa.into());
        let present: Features = in_word.iter().filter(|feature| word & feature.cpucfg2_bits() != 0).collect();
        // ld-seq-sa has no bit in this word, and has always come with the rest.
        self.features =
            self.features.without(in_word).with(if present == in_word { Features::V1_1 } else { present });
    }

    /// The model's recommended profile, or the best one that still fits.
    pub fn profile(&self) -> &'static Profile {
        let [la464_lsx, la464_lasx, la664_lasx, v1_0, v1_1, generic] = PROFILES.each_ref();
        let is_la464 = self.model.is_some_and(|model| model.core == "LA464");
        let others = [la664_lasx, la464_lasx, v1_1, if is_la464 { la464_lsx } else { v1_0 }];
        let mut candidates = self.model.map(|model| model.profile).into_iter().chain(others);
        candidates.find(|profile| self.features.includes(profile.features)).unwrap_or(generic)
    }
}

fn words(line: &str) -> Vec<String> {
    let separates = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
    line.split(separates).filter(|word| !word.is_empty()).map(str::to_ascii_lowercase).collect()
}

/// A word such as `3a5000` after `Loongson` or on the model's own line.
fn chip_name(line: &[String]) -> Option<&str> {
    let is_model_line = line.starts_with(&["model".to_owned(), "name".to_owned()]);
    line.iter().enumerate().find_map(|(at, word)| {
        let introduced = is_model_line || (at > 0 && line[at - 1] == "loongson");
        let name = word.strip_prefix("loongson-").or(introduced.then_some(word))?;
        matches!(name.as_bytes(), [b'0'..=b'9', b'a'..=b'z', b'0'..=b'9', ..]).then_some(name)
    })
}

/// The features that every core's line of flags has. A narrow terminal makes `lscpu` wrap that line.
fn flags(lines: &[Vec<String>]) -> Option<Features> {
    const OTHERS: [&str; 10] =
        ["lam", "fpu", "crc32", "complex", "crypto", "lspw", "ptw", "lbt_arm", "lbt_mips", "cpucfg"];
    let is_flag =
        |word: &String| OTHERS.contains(&word.as_str()) || FLAGS.iter().any(|(flag, _)| flag == word);
    let starts = lines
        .iter()
        .enumerate()
        .filter(|(_, line)| ["cpucfg", "fpu"].iter().all(|flag| line.iter().any(|word| word == flag)));
    let of_core = |(at, first): (usize, &Vec<String>)| {
        let wrapped = lines[at + 1..].iter().take(4).take_while(|line| line.first().is_some_and(is_flag));
        let all: Vec<_> = first.iter().chain(wrapped.flatten()).collect();
        FLAGS
            .iter()
            .filter(|(flag, _)| all.iter().any(|word| word == flag))
            .map(|&(_, feature)| feature)
            .collect()
    };
    starts.map(of_core).reduce(Features::common)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: &str = "cpucfg lam ual fpu lsx lasx crc32 complex crypto lvz lbt_x86 lbt_arm lbt_mips";

    fn read(text: &str) -> (Option<String>, &'static str) {
        let cpu = Cpu::from_text(text).unwrap();
        (cpu.name.clone(), cpu.profile().name)
    }

    #[test]
    fn the_same_flags_mean_different_things_on_different_models() {
        let text = |name| {
            format!("CPU Family\t: Loongson-64bit\nModel Name\t\t: Loongson-{name}\nFeatures\t\t: {FULL}\n")
        };
        assert_eq!(read(&text("3A5000LL")), (Some("3A5000".into()), "la464-lsx"));
        assert_eq!(read(&text("3C5000L")), (Some("3C5000".into()), "la464-lasx"));
        assert_eq!(read(&text("3A6000-HV")), (Some("3A6000".into()), "la664-lasx"));
        assert_eq!(read(&text("3B6000M")), (Some("3B6000M".into()), "la64v1.0"));
        assert_eq!(read(&text("3A7000")), (Some("3A7000".into()), "la464-lasx"));
    }

    #[test]
    fn flags_narrow_a_model_on_any_core() {
        let cores =
            format!("model name : Loongson-3A6000\nfeatures : {FULL}\n\nfeatures : cpucfg lam ual fpu lsx\n");
        assert_eq!(read(&cores).1, "la64v1.1");
        assert_eq!(read("Model name: Loongson-3C5000\nFlags: cpucfg lam ual fpu lasx").1, "generic");
    }

    #[test]
    fn translated_and_wrapped_lscpu_is_read() {
        let text = "BIOS 型号名称： Loongson-3A5000\r\n型号名称：Loongson-3C6000/S\r\n标记：cpucfg lam ual fpu lsx\r\n   lasx crc32\r\n";
        assert_eq!(read(text), (Some("3C6000".into()), "la664-lasx"));
    }

    #[test]
    fn cpucfg_settles_the_features_of_version_1_1() {
        let mut cpu = Cpu::from_text(&format!("Model Name: Loongson-3A7000\nFeatures: {FULL}")).unwrap();
        // A 3C6000's word, and the same without `sc.q`.
        cpu.apply_cpucfg2(0x3e7c_cfc7);
        assert_eq!(Features::V1_1.without(cpu.features), Features::of(&[Feature::Scq, Feature::LdSeqSa]));
        cpu.apply_cpucfg2(0x7e7c_cfc7);
        assert_eq!(cpu.profile().name, "la664-lasx");
    }

    #[test]
    fn the_small_chips_get_the_generic_profile() {
        for name in ["2K0300", "2K0301", "2K0500", "2K1000LA", "2K1500"] {
            assert_eq!(read(&format!("Model Name: Loongson-{name}-i")), (Some(name.into()), "generic"));
        }
    }

    #[test]
    fn other_cpus_are_not_taken_for_loongarch() {
        for text in [
            "",
            "model name : Intel Xeon\nflags : fpu sse2",
            "cpu model : Loongson-3A4000\nASEs implemented : msa",
        ] {
            assert_eq!(Cpu::from_text(text), None);
        }
    }
}
