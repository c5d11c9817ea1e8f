//! What GCC and the C library define, for each target. A test holds it to the real compilers.

use std::sync::LazyLock;

use loongsmith_target::Libc;
use rustc_hash::FxHashMap;

use crate::{
    arch::{Arch, Both, Named},
    c::expr::{Macro, Value},
    rules::{missing_syscall, x86_only},
    source::Target,
    truth::Truth,
};

const SHARED: &str = "__linux__=1 __linux=1 __gnu_linux__=1 __unix__=1 __unix=1 __ELF__=1 __STDC__=1 __STDC_HOSTED__=1 \
    __GNUC__=15 __GNUC_MINOR__=0 __GNUC_PATCHLEVEL__=0 __GLIBC__=2 __GLIBC_MINOR__=40 __LP64__=1 _LP64=1 __WORDSIZE=64 \
    __SIZEOF_POINTER__=8 __SIZEOF_LONG__=8 __SIZEOF_SIZE_T__=8 __SIZEOF_INT__=4 __SIZEOF_INT128__=16 __CHAR_BIT__=8 CHAR_BIT=8 \
    __BYTE_ORDER__=1234 __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 __BYTE_ORDER=1234 __LITTLE_ENDIAN=1234 \
    __BIG_ENDIAN=4321 __has_include=1 __has_builtin=1 __has_attribute=1 __ATOMIC_SEQ_CST=5 __ATOMIC_RELAXED=0 \
    __GCC_HAVE_SYNC_COMPARE_AND_SWAP_4=1 __GCC_HAVE_SYNC_COMPARE_AND_SWAP_8=1 true=1 false=0";
const LOONG: &str = "__loongarch__=1 __loongarch64=1 __loongarch_lp64=1 __loongarch_grlen=64 __loongarch_frlen=64 \
    __loongarch_hard_float=1 __loongarch_double_float=1";
const X86: &str = "__x86_64__=1 __x86_64=1 __amd64__=1 __amd64=1 __k8__=1 __MMX__=1 __SSE__=1 __SSE2__=1 __SSE_MATH__=1 \
    __SSE2_MATH__=1";
/// Of other compilers, systems and CPUs whose names do not show it.
#[rustfmt::skip]
const FOREIGN: &[&str] = &[
    "__clang__", "__INTEL_COMPILER", "__ICC", "__ICL", "__BORLANDC__", "__WATCOMC__", "__SUNPRO_C", "__SUNPRO_CC",
    "__TINYC__", "__IBMC__", "__xlC__", "__PGI", "__MWERKS__", "__DECC", "__CUDACC__", "__CUDA_ARCH__",
    "__HIP_DEVICE_COMPILE__", "__MACH__", "__sun", "__sun__", "__sgi", "__GNU__", "__ILP32__", "__BIG_ENDIAN__",
    "__LITTLE_ENDIAN__", "__alpha__", "__alpha", "__sh__", "__arc__", "__thumb__", "__BMI__", "__AES__", "__FMA__",
    "__POPCNT__", "__LZCNT__", "__SHA__", "__XOP__", "__ADX__",
];

static CERTAIN: LazyLock<Both<FxHashMap<&str, i64>>> = LazyLock::new(|| {
    Both::new(|target| {
        let entries = SHARED.split(' ').chain(if target == Arch::Loong { LOONG } else { X86 }.split(' '));
        let pairs = entries.filter_map(|entry| entry.split_once('='));
        pairs.filter_map(|(name, number)| Some((name, number.parse().ok()?))).collect()
    })
});

/// The prefixes, after `__`, of the names that GCC and the C library may define.
#[rustfmt::skip]
const NATIVE: &[&str] = &[
    "GNU", "GCC", "GXX", "GLIBC", "STD", "SIZEOF", "INT", "UINT", "LONG", "SHRT", "SCHAR", "SIZE", "PTRDIFF", "WCHAR",
    "WINT", "CHAR", "FLT", "FLOAT", "DBL", "LDBL", "DEC", "ATOMIC", "OPTIMIZE", "NO_", "FAST", "FINITE", "STRICT",
    "EXCEPTIONS", "PIC", "PIE", "pic", "pie", "ASSEMBLER", "VERSION", "FILE", "LINE", "DATE", "TIME", "COUNTER",
    "FUNCTION", "USE", "USER", "BIGGEST", "SSP", "cplusplus", "cpp_", "has_", "glibc", "bool", "attribute", "always",
];

fn looks_foreign(name: &str) -> bool {
    name.strip_prefix("__").is_some_and(|rest| {
        (rest.ends_with("__") || !rest.contains(char::is_uppercase))
            && !NATIVE.iter().any(|it| rest.starts_with(it))
    })
}

/// A macro that the compiler defines, whatever the project does.
pub fn certain(name: &str, target: Arch) -> Option<Macro> {
    Some(Macro { defined: Truth::Yes, value: Value::of(*CERTAIN[target].get(name)?) })
}

/// A macro that tells the C library of the system that the user has named.
pub fn of_libc(name: &str, target: &Target) -> Option<Macro> {
    let is_musl = target.system?.libc() == Libc::Musl;
    match name {
        "__GLIBC__" | "__GLIBC_MINOR__" | "__GLIBC_PREREQ" | "__GNU_LIBRARY__" if is_musl => {
            Some(Truth::No.into())
        }
        "__GLIBC_MINOR__" => {
            Some(Macro { defined: Truth::Yes, value: Value::of(target.glibc?.minor.into()) })
        }
        _ => None,
    }
}

/// For a name that the project does not define.
pub fn of_system(name: &str, target: Arch) -> Option<Truth> {
    if let Some(call) = missing_syscall::call(name) {
        return Some(match missing_syscall::kind(call) {
            Some(kind) if *kind == missing_syscall::MISSING => (target == Arch::X86).into(),
            _ => Truth::Maybe,
        });
    }
    if x86_only::is_name(name) || x86_only::is_header_macro(name) {
        return Some((target == Arch::X86).into());
    }
    match name {
        "linux" | "unix" => Some(Truth::Likely),
        "__loongarch_sx" | "__loongarch_asx" | "__loongarch_simd" | "__loongarch_simd_width"
            if target == Arch::Loong =>
        {
            Some(Truth::Maybe)
        }
        _ if FOREIGN.contains(&name) => Some(Truth::No),
        _ if !name.starts_with('_') => None,
        _ => Some(match Named::by(name).suits(target) {
            Some(false) => Truth::No,
            Some(true) if Named::by(name).any_cpu() => Truth::Unlikely,
            _ if name.starts_with("_M_") => Truth::No,
            // There are more CPUs, systems and compilers than any list has.
            _ if looks_foreign(name) => Truth::Unlikely,
            _ => return None,
        }),
    }
}
