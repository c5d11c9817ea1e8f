//! The things that stop a proof.

/// Why a test, a call or a pointer might depend on a CPU check in a way that was not understood.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Doubt {
    Memory,
    Variable,
    SharedVariable,
    Order,
    Import,
    Call,
    Argument,
    Arithmetic,
    Float,
    LikeHwcap,
    Text,
    Signal,
    MayNotReturn,
    Constructor,
    Exception,
    Pointer,
    Table,
    Unreferenced,
    OtherObject,
    ExportedByProgram,
    Kernel,
    Caller,
    GoRuntime,
    TooMany,
}

impl Doubt {
    /// A clause about what happens at `place`.
    pub fn describe(self, place: &str) -> String {
        let depends = |on: &str| format!("the path depends at {place} on {on}");
        match self {
            Self::Memory => depends("memory whose content is not known"),
            Self::Variable => depends("a variable whose value is not known"),
            Self::SharedVariable => depends("a variable that a pointer or another file may change"),
            Self::Order => depends("which of a variable's values was written last"),
            Self::Import => depends("a function or variable of another file"),
            Self::Call => depends("the result of a call that was not followed"),
            Self::Argument => depends("an argument from a caller that is not known"),
            Self::Arithmetic => depends("the CPU's features, in a form that was not understood"),
            Self::Float => depends("a floating-point or vector value"),
            Self::LikeHwcap => depends("the feature's bit in a number that is not known to be HWCAP"),
            Self::Text => depends("input, and the file names `/proc/cpuinfo` or `/proc/self/auxv`"),
            Self::Signal => format!("{place} may run under a handler for SIGILL"),
            Self::MayNotReturn => format!("the call at {place} may end the program on such a CPU"),
            Self::Constructor => format!("the constructor {place} may end the program first"),
            Self::Exception => format!("the path needs an exception at {place}"),
            Self::Pointer => {
                format!("a pointer that leads to it is passed on at {place}, and its uses are not known")
            }
            Self::Table => format!("a table holds the address of {place}, and its readers are not known"),
            Self::Unreferenced => {
                format!("nothing was seen to lead to {place}, so its callers are not known")
            }
            Self::OtherObject => format!("other objects may call {place}; audit the linked file"),
            Self::ExportedByProgram => format!("the program exports {place}, and a library may call it"),
            Self::Kernel => format!(
                "this file does not call {place} unchecked, but exports it; audit it together with its users"
            ),
            Self::Caller => {
                format!("{place} checks nothing itself, and the check of its caller was not followed")
            }
            Self::TooMany => format!("the paths to {place} are too many to follow"),
            Self::GoRuntime => format!("Go can call {place} through its type tables"),
        }
    }
}
