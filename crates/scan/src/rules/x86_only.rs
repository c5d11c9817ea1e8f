use loongsmith_report::Rule;

use crate::{hit::kinds, pattern::is_name as is_in_name};

pub const RULE: Rule = Rule {
    id: "x86-only",
    summary: "x86's intrinsics, headers, assembly or compiler flags, outside any x86 guard.",
    docs: "
None of them exists for LoongArch. Code is no finding if a condition keeps LoongArch out, if the build leaves its file out,
or if SIMDe or the project itself defines the intrinsic.

| x86 | Portable |
|---|---|
| `_mm_pause()` | `sched_yield()`, or nothing |
| `_mm_sfence()`, `_mm_mfence()` | `atomic_thread_fence` |
| `_mm_malloc` | `posix_memalign` |
| `__rdtsc()` | `clock_gettime` |
| SSE and AVX | Plain C, GCC's vector types, or SIMDe |
",
};

const NO_COMPILE: &str = "the file does not compile";
pub const PORTABLE: &str =
    "keep it under `#if defined(__x86_64__) || defined(__i386__)`, and give other CPUs a portable form";
pub const FLAG_HELP: &str = "add the flag only when the target is x86";

kinds! {
    HEADER: Error, "only x86 has the header {}", NO_COMPILE, PORTABLE;
    NAME: Error, "only x86 has {}", NO_COMPILE, PORTABLE;
    ASSEMBLY: Error, "x86 assembly: {}", "the assembler refuses it", PORTABLE;
    BYTES: Warning, "x86 machine code: {}", "it assembles, and the program crashes there", PORTABLE;
    FLAG: Error, "only x86 compilers take {}", "the compiler refuses every file that gets it", FLAG_HELP;
    RUST: Error, "only x86 has {}", NO_COMPILE,
        "put it under `#[cfg(target_arch = \"x86_64\")]`, and give other CPUs a portable form";
}

#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "cpuid.h", "mm_malloc.h", "mm3dnow.h", "sys/io.h", "sys/perm.h", "sys/reg.h", "sys/vm86.h", "sys/debugreg.h",
    "asm/msr.h", "asm/msr-index.h", "asm/prctl.h", "asm/ldt.h", "asm/vm86.h", "asm/mtrr.h", "asm/vsyscall.h",
    "asm/debugreg.h", "asm/processor-flags.h", "asm/bootparam.h", "asm/e820.h", "asm/mce.h", "asm/unistd_64.h",
    "asm/unistd_32.h", "sys/platform/x86.h", "quadmath.h", "asm/hwcap2.h", "asm/ptrace-abi.h", "asm/sgx.h", "asm/svm.h",
    "asm/vmx.h", "asm/amd_hsmp.h",
];
#[rustfmt::skip]
const INTRINSIC_HEADERS: &[&str] = &[
    "mm", "xmm", "emm", "pmm", "tmm", "smm", "nmm", "wmm", "amm", "imm", "x86", "x86gpr", "ia32", "popcnt", "lzcnt",
    "bmi", "bmi2", "adx", "fma", "f16c", "sha", "xop", "fma4", "mwaitx", "clflushopt", "clwb", "rtm", "xsave", "rdseed",
];
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "__rdtsc", "__rdtscp", "_rdtsc", "__cpuid", "__cpuid_count", "__cpuidex", "__get_cpuid", "__get_cpuid_max",
    "__get_cpuid_count", "__builtin_cpu_supports", "__builtin_cpu_init", "__builtin_cpu_is", "_xgetbv",
    "_rdrand32_step", "_rdrand64_step", "_rdseed64_step", "_pext_u32", "_pext_u64", "_pdep_u32", "_pdep_u64",
    "_tzcnt_u32", "_tzcnt_u64", "_lzcnt_u32", "_lzcnt_u64", "_popcnt32", "_popcnt64", "_addcarry_u64", "_mulx_u64",
    "_bzhi_u64", "__float80", "_FPU_EXTENDED", "_FPU_DOUBLE", "_FPU_SINGLE", "_MM_SET_FLUSH_ZERO_MODE",
    "_MM_SET_DENORMALS_ZERO_MODE", "REG_RIP", "REG_RSP", "REG_RBP", "REG_RAX", "REG_RBX", "REG_RCX", "REG_RDX",
    "REG_RSI", "REG_RDI", "REG_EFL", "REG_EIP", "REG_ESP", "REG_EBP", "REG_EAX", "_MM_SHUFFLE", "_MM_TRANSPOSE4_PS",
    "_bit_scan_forward", "_bit_scan_reverse", "_blsr_u64", "_blsi_u64", "_bextr_u64", "_subborrow_u64", "ORIG_RAX",
    "orig_rax", "orig_eax", "MAP_32BIT", "user_fpregs_struct",
];
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "m32", "m64", "mx32", "mmmx", "m3dnow", "maes", "mpclmul", "mpopcnt", "mlzcnt", "mbmi", "mbmi2", "mfma", "mfma4",
    "mf16c", "msha", "madx", "mrdrnd", "mrdseed", "mcx16", "mxop", "mxsave", "mrtm", "mmovbe", "mcrc32", "mgfni",
    "mvaes", "mvpclmulqdq", "mmwaitx", "mprfchw", "mclflushopt", "mclwb", "mred-zone", "mstackrealign", "malign-double",
    "mieee-fp", "m80387", "maccumulate-outgoing-args", "minline-all-stringops", "momit-leaf-frame-pointer",
    "mgeneral-regs-only", "mms-bitfields", "mshstk", "mcmodel=small", "mcmodel=kernel", "mcmodel=large",
    "fcf-protection", "fcf-protection=full", "m16", "mabm", "mfsgsbase", "mfxsr", "msahf", "mhle", "mtbm", "mlwp",
    "mpku", "msgx", "mrdpid", "mwaitpkg", "mmovdiri", "mmovdir64b", "menqcmd", "mserialize", "mfentry",
    "mrecord-mcount", "mnop-mcount", "mvzeroupper", "mfancy-math-387", "mfp-ret-in-387", "mpc32", "mpc64", "mpc80",
    "melf_i386", "melf_x86_64",
];
#[rustfmt::skip]
const FLAG_STARTS: &[&str] = &[
    "mxsave", "mindirect-branch", "mfunction-return=", "mincoming-stack-boundary=", "msse", "mssse", "mavx", "mamx",
    "mfpmath=", "masm=", "mregparm=", "mpreferred-stack-boundary=", "mprefer-vector-width=",
];

pub fn is_header(path: &str) -> bool {
    (path.len() < 24 && HEADERS.contains(&path))
        || path
            .strip_suffix("intrin.h")
            .is_some_and(|set| INTRINSIC_HEADERS.contains(&set) || set.starts_with("avx"))
}

/// Whether it is the `HAVE_SYS_IO_H` of such a header.
pub fn is_header_macro(name: &str) -> bool {
    let Some(stem) = name.strip_prefix("HAVE_").and_then(|rest| rest.strip_suffix("_H")) else {
        return false;
    };
    let path = stem.to_ascii_lowercase() + ".h";
    is_header(&path) || is_header(&path.replacen('_', "/", 1))
}

pub fn is_name(name: &str) -> bool {
    let vector = |rest: &str| {
        ["64", "128", "128i", "128d", "256", "256i", "256d", "512", "512i", "512d"].contains(&rest)
    };
    ["_mm256_", "_mm512_", "__builtin_ia32_"].iter().any(|start| name.starts_with(start))
        || name.strip_prefix("_mm_").is_some_and(is_intrinsic)
        || name.strip_prefix("__m").is_some_and(vector)
        || NAMES.contains(&name)
}

#[rustfmt::skip]
const UNTYPED_INTRINSICS: &[&str] = &[
    "pause", "sfence", "lfence", "mfence", "clflush", "clflushopt", "clwb", "cldemote", "prefetch", "malloc", "free",
    "empty", "getcsr", "setcsr", "monitor", "mwait", "monitorx", "mwaitx", "test_all_zeros", "test_all_ones",
    "test_mix_ones_zeros",
];

const LANE_TYPES: &[&str] =
    &["ps", "pd", "ph", "ss", "sd", "sh", "si", "epi", "epu", "pi", "pu", "su", "u", "mask", "pch", "pbh"];

/// What follows `_mm_`, which is also how the members of some classes begin.
fn is_intrinsic(rest: &str) -> bool {
    let last = rest.rsplit('_').next().unwrap_or(rest);
    UNTYPED_INTRINSICS.contains(&rest)
        || ["cmpistr", "cmpestr", "cvt", "ps1", "pd1"].iter().any(|start| last.starts_with(start))
        || LANE_TYPES.contains(&last.split(|c: char| c.is_ascii_digit()).next().unwrap_or(last))
        || rest.starts_with("cvt")
}

#[rustfmt::skip]
const CPU_STARTS: &[&str] = &[
    "x86-64", "core", "nocona", "pentium", "prescott", "i386", "i486", "i586", "i686", "athlon", "k8", "opteron",
    "amdfam", "bdver", "btver", "znver", "nehalem", "westmere", "sandybridge", "ivybridge", "haswell", "broadwell",
    "skylake", "icelake", "cascadelake", "atom", "intel", "cannonlake", "tigerlake", "alderlake", "sapphirerapids",
    "silvermont", "goldmont", "knl", "barcelona",
];

pub fn is_flag(word: &str) -> bool {
    let Some(flag) = word.strip_prefix('-') else { return false };
    if let Some(cpu) = flag.strip_prefix("march=").or_else(|| flag.strip_prefix("mtune=")) {
        return CPU_STARTS.iter().any(|start| cpu.starts_with(start));
    }
    let positive = flag.strip_prefix("mno-").map(|feature| format!("m{feature}"));
    let flag = positive.as_deref().unwrap_or(flag);
    FLAGS.contains(&flag) || FLAG_STARTS.iter().any(|start| flag.starts_with(start))
}

const REGISTERS: &[&str] = &[
    "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rsp", "rbp", "rip", "eax", "ebx", "ecx", "edx", "esi", "edi",
    "esp", "ebp",
];
/// LoongArch has none of these, with or without a letter for the size.
#[rustfmt::skip]
const MNEMONICS: &[&str] = &[
    "mov", "movz", "movs", "movzb", "movzw", "movsb", "lea", "push", "pop", "pushf", "popf", "add", "adc", "sub", "sbb",
    "inc", "dec", "neg", "mul", "imul", "div", "idiv", "cmp", "test", "xchg", "cmpxchg", "cmpxchg8b", "cmpxchg16b",
    "xadd", "lock", "rep", "bsf", "bsr", "bswap", "bt", "bts", "btr", "btc", "rol", "ror", "shl", "shr", "sar", "sal",
    "shld", "shrd", "popcnt", "lzcnt", "tzcnt", "crc32", "cpuid", "rdtsc", "rdtscp", "rdpmc", "rdmsr", "wrmsr",
    "rdrand", "rdseed", "xgetbv", "pause", "mfence", "sfence", "lfence", "clflush", "prefetcht0", "prefetchnta",
    "prefetchw", "int", "int3", "ud2", "hlt", "cli", "sti", "cld", "in", "out", "emms", "fld", "fldcw", "fnstcw",
    "fstcw", "fistp", "fninit", "finit", "fsqrt", "frndint", "fsincos", "fnstsw", "fnclex", "ldmxcsr", "stmxcsr",
    "movd", "movdqa", "movdqu", "movaps", "movups", "pxor", "cvtsd2si", "cvtss2si", "sqrtsd", "vzeroupper", "jmp",
    "prefetcht1", "prefetcht2", "clflushopt", "clwb", "movnti", "movntdq", "wbinvd", "fxsave", "fxrstor", "xsave",
    "mulx", "pext", "pdep", "xorl", "xorq", "andl", "andq", "orl", "orq", "notl", "notq", "jz", "jnz", "je", "jne",
    "jc", "jnc", "setc", "sete", "setz", "setne", "lfs", "lgdt", "lidt", "sgdt", "sidt", "invlpg", "ins", "outs",
    "stos", "lods", "fstp", "fist", "fsin", "fcos", "fpatan", "fprem", "fyl2x", "fstsw", "fwait", "movss", "movsd",
    "movntps", "sqrtss", "rsqrtss", "vmcall",
];

pub fn is_register(word: &str) -> bool {
    REGISTERS.contains(&word)
}

/// Whether assembly starts with a directive that only x86's assembler knows.
pub fn is_directive(text: &[u8]) -> bool {
    [".intel_syntax", ".att_syntax", ".code16", ".code32", ".code64"]
        .iter()
        .any(|it| text.starts_with(it.as_bytes()))
}

pub fn has_register(statement: &str) -> bool {
    statement.split(|c| !is_in_name(c)).skip(1).any(|word| {
        let numbered = |set: &&str| word.strip_prefix(set).is_some_and(|number| number.parse::<u8>().is_ok());
        is_register(word) || ["xmm", "ymm", "zmm"].iter().any(numbered)
    })
}

/// Arm and others share many mnemonics with x86, but write `r0` and `#1`.
fn is_of_another_cpu(text: &str) -> bool {
    let is_foreign = |word: &str| {
        let is_vector = word.strip_prefix(['v', 'z']).is_some_and(|number| number.parse::<u8>().is_ok());
        is_vector
            || [
                "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "x0", "x1", "w0", "w1", "a0", "a1", "a2",
                "lr", "pc",
            ]
            .contains(&word)
    };
    let has_immediate =
        text.as_bytes().windows(3).any(|three| matches!(three, [b' ' | b',', b'#', b'0'..=b'9']));
    (has_immediate || text.split(|c| !is_in_name(c)).any(is_foreign)) && !has_register(text)
}

/// The first sign that assembly is x86's.
pub fn in_assembly(text: &str) -> Option<&str> {
    if is_of_another_cpu(text) {
        return None;
    }
    text.split(['\n', ';']).find_map(|statement| {
        let statement = statement.split('#').next()?.trim();
        let statement = statement
            .split_once(':')
            .filter(|(label, _)| !label.contains([' ', '\t']))
            .map_or(statement, |it| it.1);
        let mnemonic = statement.split_whitespace().next()?;
        let lower = mnemonic.to_ascii_lowercase();
        let known = MNEMONICS.contains(&lower.as_str())
            || lower.strip_suffix(['b', 'w', 'l', 'q']).is_some_and(|it| MNEMONICS.contains(&it));
        // cpuid, rdtsc and xgetbv for assemblers that were too old to know them.
        let coded =
            lower == ".byte" && statement.to_ascii_lowercase().replace(' ', "").starts_with(".byte0x0f,");
        (known || coded || (has_register(statement) && !mnemonic.starts_with('.'))).then_some(mnemonic)
    })
}
