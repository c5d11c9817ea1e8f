//! What the library answers with. All names in it come from the file: escape them before showing them.

use std::fmt;

use loongsmith_report::Verdict;
use loongsmith_target::{Feature, Features};

/// How many instructions need each feature. `xvfrecipe.s` counts for both LASX and frecipe.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts(pub(crate) [u64; Feature::ALL.len()]);

impl Counts {
    pub fn get(&self, feature: Feature) -> u64 {
        self.0[feature as usize]
    }

    /// The features with at least one instruction.
    pub fn features(&self) -> Features {
        Features::ENCODED.iter().filter(|&feature| self.get(feature) > 0).collect()
    }

    /// Every feature that has instructions of its own, zeros included.
    pub fn iter(&self) -> impl Iterator<Item = (Feature, u64)> {
        Features::ENCODED.iter().map(|feature| (feature, self.get(feature)))
    }
}

/// A place in the code. It shows as `` `name`+0x1c ``, or as an address where the function has no name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeLocation {
    /// The function's demangled name, from the symbols or Go's tables.
    pub function: Option<String>,
    /// As objdump shows it: in a relocatable object it counts from the start of the section.
    pub address: u64,
    /// From the start of the function.
    pub offset: u64,
}

impl CodeLocation {
    /// The function's name, or `sub_1a2c` after its address.
    pub fn function_label(&self) -> String {
        self.function.clone().unwrap_or_else(|| format!("sub_{:x}", self.address.wrapping_sub(self.offset)))
    }
}

impl fmt::Display for CodeLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.function_label())?;
        if self.offset == 0 { Ok(()) } else { write!(f, "+{:#x}", self.offset) }
    }
}

/// A line of source, from the debug data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceLine {
    pub path: String,
    pub line: u32,
}

/// A function that the compiler merged into its caller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inlined {
    pub function: String,
    pub source: Option<SourceLine>,
    /// The line of the caller.
    pub call: Option<SourceLine>,
}

/// The instructions of one feature in one function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Use {
    pub feature: Feature,
    /// The first of them; in a [`Judgement`], the first that has the verdict.
    pub place: CodeLocation,
    pub mnemonic: &'static str,
    pub count: u64,
    pub source: Option<SourceLine>,
}

/// The instruction at an address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instruction {
    pub place: CodeLocation,
    pub word: u32,
    /// `None` when the word is no instruction.
    pub mnemonic: Option<&'static str>,
    pub needs: Features,
    pub source: Option<SourceLine>,
}

/// A use with the worst verdict among its instructions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judgement {
    pub used: Use,
    pub reachability: Reachability,
}

/// A file's use of another's function that needs a feature.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KernelCall {
    /// Its symbol.
    pub kernel: String,
    /// `None` if only data names it.
    pub place: Option<CodeLocation>,
    pub reachability: Reachability,
}

/// Whether a CPU that lacks the feature can reach an instruction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reachability {
    /// It cannot. `guard` is a phrase such as ``behind the HWCAP check at `init`+0x10``.
    Fits { guard: String },
    /// It can. `root` says why the first function runs ("an exported function"). `path` has one place for each function:
    /// where it passes control on, and last the instruction itself.
    Fails { root: String, path: Vec<CodeLocation> },
    /// Neither could be shown. `obstacle` is a clause that says what stopped the proof.
    Unproven { obstacle: String },
}

impl Reachability {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Fits { .. } => Verdict::Fits,
            Self::Fails { .. } => Verdict::Fails,
            Self::Unproven { .. } => Verdict::Unproven,
        }
    }
}

/// A system call that is given the size of a signal set: 16 bytes in the old world, 8 in the new.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SignalSet {
    pub size: u64,
    pub system_call: &'static str,
    pub place: CodeLocation,
}
