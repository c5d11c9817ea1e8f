//! The functions of the C library that a program may call on its way, each with one thing that it may really do.

use loongsmith_target::Feature;

use crate::{
    insn::A0,
    proof::imports::AT_HWCAP,
    witness::{Run, STACK, TP},
};

/// These succeed, and change nothing that the program has not set up to be so.
const SUCCEED: &str = "free _ZdlPv _ZdlPvm _ZdaPv atexit __cxa_atexit __cxa_thread_atexit_impl fflush poll sigaltstack \
    pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock pthread_attr_init pthread_attr_destroy pthread_setspecific \
    pthread_mutex_destroy pthread_detach _ZdaPvm";
/// The environment is empty.
const FIND_NOTHING: &str = "getenv secure_getenv";
const ONLY_PRINT: &str = "puts putchar printf fprintf fputs fputc fwrite __printf_chk __fprintf_chk write";
const READ_NUMBERS: &str = "strtol strtoul __isoc23_strtol __isoc23_strtoul";
const SIGILL: u64 = 4;
const AT_PAGESZ: u64 = 6;
const PAGE_SIZE: u64 = 16 << 10;
/// `cpucfg`, the atomic instructions, floating point and CRC32.
const HWCAP_BASE: u64 = 0x4b;

impl Run<'_> {
    pub(super) fn allocate(&mut self, bytes: u64) -> Option<u64> {
        let block = self.heap;
        self.heap += u64::from(u32::try_from(bytes).ok()?).next_multiple_of(PAGE_SIZE) + PAGE_SIZE;
        Some(block)
    }

    pub(super) fn fill(&mut self, to: u64, byte: Option<u8>, count: u64) -> Option<u64> {
        self.spend(count / 4)?;
        (0..count).for_each(|at| self.memory.set_byte(to.wrapping_add(at), byte));
        Some(to)
    }

    pub(super) fn copy(&mut self, to: u64, from: u64, count: u64) -> Option<u64> {
        self.spend(count / 4)?;
        let bytes: Vec<_> = (0..count).map(|at| self.memory.byte(from.wrapping_add(at))).collect();
        (0..count).zip(bytes).for_each(|(at, byte)| self.memory.set_byte(to.wrapping_add(at), byte));
        Some(to)
    }

    /// Returns the function's result, which may not be known.
    pub(super) fn library_function(&mut self, name: &[u8]) -> Option<Option<u64>> {
        let [a, b, c, d] = std::array::from_fn(|index| self.regs[A0 as usize + index]);
        let name = str::from_utf8(name).ok()?;
        let is_among = |names: &str| names.split(' ').any(|it| it == name);
        Some(Some(match name {
            _ if is_among(ONLY_PRINT) => return Some(None),
            _ if is_among(SUCCEED) || is_among(FIND_NOTHING) => 0,
            "__libc_start_main" => return self.start_main(a?),
            "getauxval" | "__getauxval" => match a? {
                AT_HWCAP => HWCAP_BASE | self.features(Feature::hwcap_bits),
                AT_PAGESZ => PAGE_SIZE,
                _ => return Some(None),
            },
            "malloc" | "_Znwm" | "_Znam" => self.allocate(a?)?,
            "posix_memalign" if b? <= PAGE_SIZE => {
                let block = self.allocate(c?)?;
                self.memory.set_number(a?, 8, Some(block));
                0
            }
            "calloc" => {
                let bytes = a?.checked_mul(b?)?;
                let block = self.allocate(bytes)?;
                self.fill(block, Some(0), bytes)?
            }
            "memset" => self.fill(a?, b.map(|byte| byte as u8), c?)?,
            "memcpy" | "memmove" => self.copy(a?, b?, c?)?,
            "strlen" => self.memory.text(a?)?.len() as u64,
            "strcmp" => self.memory.text(a?)?.cmp(&self.memory.text(b?)?) as i64 as u64,
            "atoi" | "atol" => self.digit(a?)?,
            _ if is_among(READ_NUMBERS) && b? == 0 && matches!(c?, 0 | 10..=36) => self.digit(a?)?,
            // Only the program itself has its offsets filled in.
            "__tls_get_addr" => {
                self.regs[TP as usize]?.wrapping_add(self.memory.number(a?.wrapping_add(8), 8)?)
            }
            "pthread_once" | "call_once" => {
                if self.memory.number(a?, 4)? == 0 {
                    self.memory.set_number(a?, 4, Some(2));
                    self.call(b?, &[])?;
                }
                0
            }
            "__cxa_guard_acquire" => u64::from(self.memory.byte(a?)? == 0),
            "__cxa_guard_release" => self.fill(a?, Some(1), 1)?,
            // The thread gets there before its parent goes on.
            "pthread_create" => {
                self.memory.set_number(a?, 8, None);
                return self.call(c?, &[d?]).map(|_| Some(0));
            }
            "pthread_join" if b? == 0 => 0,
            "signal" | "sigaction" if a? != SIGILL => 0,
            // As where `/proc` is not mounted.
            "pthread_getattr_np" => 2,
            "pthread_self" | "gettid" | "getpid" => 1,
            "sysconf" if a? == 30 => PAGE_SIZE,
            _ => return None,
        }))
    }

    /// The value of a text of one digit, which is what the arguments are.
    fn digit(&self, text: u64) -> Option<u64> {
        let [digit] = self.memory.text(text)?[..] else { return None };
        char::from(digit).to_digit(10).map(u64::from)
    }

    fn start_main(&mut self, main: u64) -> Option<Option<u64>> {
        // Each argument is `1`, and an empty environment follows them.
        let (count, list, text) = (self.arguments + 1, STACK + 64, STACK + 32);
        self.memory.set_number(text, 2, Some(b'1'.into()));
        (0..count + 2)
            .for_each(|it| self.memory.set_number(list + 8 * it, 8, Some(if it < count { text } else { 0 })));
        let arguments = [count, list, list + 8 * (count + 1)];
        for function in self.image.constructors().into_iter().chain([main]) {
            self.call(function, &arguments)?;
        }
        None
    }
}
