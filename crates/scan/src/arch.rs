//! The architectures and systems that a name, a path or a pattern speaks of.

use std::{
    ops::{BitOr, Index, IndexMut},
    sync::LazyLock,
};

use rustc_hash::FxHashMap;

use crate::truth::Truth;

/// Linux with glibc and GCC, on this CPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arch {
    Loong,
    X86,
}

/// One value for each target.
#[derive(Debug, Clone, Copy, Default)]
pub struct Both<T>([T; 2]);

impl<T> Both<T> {
    pub fn new(make: impl FnMut(Arch) -> T) -> Self {
        Self([Arch::Loong, Arch::X86].map(make))
    }
}

impl<T> Index<Arch> for Both<T> {
    type Output = T;

    fn index(&self, target: Arch) -> &T {
        &self.0[target as usize]
    }
}

impl<T> IndexMut<Arch> for Both<T> {
    fn index_mut(&mut self, target: Arch) -> &mut T {
        &mut self.0[target as usize]
    }
}

/// Each family with its words, in the order of [`Arch`]. `*` stands for any ending, and `#` for one that starts with
/// a digit, or none. Each has at least three letters before that.
const FAMILIES: [(&str, &str); 14] = [
    ("LoongArch", "loongarch* loong64 loong la64 la464 la664 lsx lasx"),
    (
        "x86",
        "x86* x64 x32 amd64 i386 i486 i586 i686 ix86 i86 386 686 ia32* em64t sse# ssse3 avx# avxvnni mmx* 3dnow aesni \
         shani pclmul* bmi2 fma3 fma4 f16c cpuid rdtsc rdrand rdrnd xmmintrin emmintrin pmmintrin tmmintrin smmintrin \
         nmmintrin wmmintrin immintrin haswell skylake nehalem",
    ),
    ("Arm", "arm# armv* armhf armel armeb armeabi aarch* neon* sve# thumb2 cortex*"),
    ("PowerPC", "ppc# ppcle powerpc* altivec vsx power8 power9"),
    ("MIPS", "mips* mipsel loongson*"),
    ("RISC-V", "riscv* rv32* rv64* rvv"),
    ("s390", "s390* zarch systemz"),
    ("SPARC", "sparc* sun4*"),
    ("Itanium", "ia64 itanium"),
    ("PA-RISC", "hppa* parisc*"),
    ("m68k", "m68k* mc68*"),
    ("Xtensa", "xtensa* esp32* esp8266"),
    ("WebAssembly", "wasm*"),
    ("others", "sh4 e2k hexagon microblaze nios2 or1k tilegx avr vax csky"),
];
const LINUX: &str = "linux* unix posix";
const OTHER_SYSTEMS: &str = "win win16 win32* win64 wince winnt w32 windows msvc* msc mingw* cygwin* msys darwin* apple mac \
    macos* osx ios android freebsd* openbsd* netbsd* dragonfly* bsd solaris* sunos* illumos aix* hpux* irix* haiku* beos \
    emscripten wasi dos msdos djgpp os2 vms qnx* fuchsia amiga* vxworks zephyr plan9";

/// What a text names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Named {
    families: u16,
    linux: bool,
    other_system: bool,
}

impl BitOr for Named {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            families: self.families | other.families,
            linux: self.linux || other.linux,
            other_system: self.other_system || other.other_system,
        }
    }
}

/// An entry of the lists above, and what it names.
type Entry = (&'static str, Named);

/// By their first three letters.
static ENTRIES: LazyLock<FxHashMap<[u8; 3], Vec<Entry>>> = LazyLock::new(|| {
    let nothing = Named::default();
    let families =
        (0..).zip(FAMILIES).map(|(index, (_, list))| (list, Named { families: 1 << index, ..nothing }));
    let systems =
        [(LINUX, Named { linux: true, ..nothing }), (OTHER_SYSTEMS, Named { other_system: true, ..nothing })];
    let mut entries = FxHashMap::<_, Vec<_>>::default();
    for (list, named) in families.chain(systems) {
        for entry in list.split(' ') {
            entries.entry(beginning(entry.as_bytes())).or_default().push((entry, named));
        }
    }
    entries
});

fn beginning(word: &[u8]) -> [u8; 3] {
    word.first_chunk().copied().unwrap_or_default().map(|byte| byte.to_ascii_lowercase())
}

fn is_match(entry: &str, word: &[u8]) -> bool {
    let after = |start: &[u8]| {
        word.split_at_checked(start.len())
            .filter(|(own, _)| own.eq_ignore_ascii_case(start))
            .map(|(_, rest)| rest)
    };
    match entry.as_bytes() {
        [start @ .., b'*'] => after(start).is_some(),
        [start @ .., b'#'] => after(start).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_digit)),
        whole => word.eq_ignore_ascii_case(whole),
    }
}

impl Named {
    pub fn by(text: &str) -> Self {
        let (mut named, text) = (Self::default(), text.as_bytes());
        // Patterns for the 32-bit CPUs: `i?86`, `i.86`, `i[3-6]86`.
        let is_pattern = |at: usize| {
            text.get(at + 1) == Some(&b'6')
                && matches!(text[..at], [.., b'?' | b']' | b'*'] | [.., b'i', b'.'])
        };
        if (0..text.len()).any(|at| text[at] == b'8' && is_pattern(at)) {
            named.families = 1 << Arch::X86 as u16;
        }
        for word in
            text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| (3..20).contains(&word.len()))
        {
            let entries = ENTRIES.get(&beginning(word)).into_iter().flatten();
            named =
                entries.filter(|(entry, _)| is_match(entry, word)).fold(named, |all, (_, one)| all | *one);
        }
        named
    }

    pub fn has(self, target: Arch) -> bool {
        self.families & 1 << target as u16 != 0
    }

    pub fn is_only(self, target: Arch) -> bool {
        self.families == 1 << target as u16
    }

    pub fn is_linux(self) -> bool {
        self.linux
    }

    pub fn any_cpu(self) -> bool {
        self.families != 0
    }

    pub fn families(self) -> impl Iterator<Item = &'static str> {
        (0..)
            .zip(FAMILIES)
            .filter(move |(index, _)| self.families & 1 << index != 0)
            .map(|(_, (name, _))| name)
    }

    /// Whether it is a list of several families that lacks LoongArch.
    pub fn omits_loongarch(self, min_families: u32) -> bool {
        !self.has(Arch::Loong) && self.families.count_ones() >= min_families
    }

    /// Whether the target is among those named; nothing if no CPU and no system is.
    pub fn suits(self, target: Arch) -> Option<bool> {
        (self != Self::default())
            .then(|| (!self.any_cpu() || self.has(target)) && (self.linux || !self.other_system))
    }
}

/// Whether a word is the name of a file to download, for Linux on x86 alone.
pub fn is_x86_file(name: &str) -> bool {
    let named = Named::by(name);
    named.is_only(Arch::X86)
        && named.suits(Arch::X86) == Some(true)
        && (named.is_linux() || name.contains('.'))
}

/// Whether a path is for the target, as far as its names say.
pub fn path_suits(path: &str, target: Arch) -> bool {
    path.split('/').all(|part| Named::by(part).suits(target) != Some(false))
}

/// The likely state of a switch that the tree does not set, such as `HAVE_SSE2` or `WIN32`.
pub fn switch(name: &str, target: Arch) -> Option<Truth> {
    let lower = name.to_ascii_lowercase();
    if lower.split('_').any(|word| ["no", "not", "disable", "disabled", "without"].contains(&word)) {
        return None;
    }
    let named = Named::by(name);
    named.suits(target).map(|suits| match suits {
        // The instruction sets of one family differ.
        true if named.any_cpu() => Truth::Maybe,
        suits => Truth::from(suits).softened(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_name_a_family() {
        let families = |text| Named::by(text).families().collect::<Vec<_>>();
        assert_eq!(families("^(i[3-6]86|ARM64|ppc64le)$"), ["x86", "Arm", "PowerPC"]);
        assert_eq!(families("HAVE_SSE4_2"), ["x86"]);
        assert!(families("alarm armour session assess").is_empty());
        assert!(!path_suits("src/win32/io.c", Arch::X86) && !path_suits("blur_avx2.c", Arch::Loong));
        assert!(path_suits("linux/blur_lasx.c", Arch::Loong));
    }
}
