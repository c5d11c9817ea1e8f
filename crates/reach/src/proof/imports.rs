//! What the standards say about functions of the C library and of other runtimes.

use crate::image::Import;

pub const AT_HWCAP: u64 = 16;
pub const AT_HWCAP2: u64 = 26;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Getauxval,
    /// It never returns.
    Stops,
    ReturnsTwice,
    /// It neither writes through its arguments nor keeps or calls them.
    Ignores,
    /// It writes only `width` bytes at its first argument. With `calls`, it calls its second.
    Locks {
        width: u8,
        calls: bool,
    },
    Allocates {
        zeroes: bool,
    },
    /// It has this many arguments, and keeps none.
    Borrows(usize),
    /// It runs the code that this argument leads to.
    Calls(usize),
    Other,
}

const ROLES: &[(Role, &str)] = &[
    (Role::Getauxval, "getauxval __getauxval"),
    (
        Role::Stops,
        "exit _exit _Exit quick_exit abort __assert_fail __stack_chk_fail __fortify_fail __chk_fail err errx verr \
         verrx longjmp _longjmp siglongjmp __longjmp_chk pthread_exit __cxa_throw __cxa_rethrow _Unwind_Resume \
         _ZSt9terminatev",
    ),
    (Role::ReturnsTwice, "setjmp _setjmp sigsetjmp __sigsetjmp vfork getcontext swapcontext"),
    (
        Role::Ignores,
        "__cxa_finalize puts putchar strlen strcmp strncmp memcmp atoi getenv getpid free _ZdlPv _ZdlPvm",
    ),
    (Role::Allocates { zeroes: false }, "malloc _Znwm"),
    (Role::Allocates { zeroes: true }, "calloc"),
    (Role::Locks { width: 4, calls: true }, "pthread_once call_once pthread_key_create"),
    (Role::Locks { width: 8, calls: false }, "__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort"),
    (Role::Locks { width: 40, calls: false }, "pthread_mutex_lock pthread_mutex_unlock"),
    (Role::Borrows(3), "memset memcpy memmove strcpy strncpy"),
    (Role::Calls(0), "__libc_start_main atexit __cxa_atexit PyModule_Create2 PyModuleDef_Init"),
    (Role::Calls(1), "signal thrd_create"),
    (Role::Calls(2), "pthread_create"),
    (Role::Calls(3), "qsort qsort_r"),
    (Role::Calls(4), "bsearch"),
];

pub fn role(import: &Import) -> Role {
    static BY_NAME: std::sync::LazyLock<rustc_hash::FxHashMap<&[u8], Role>> =
        std::sync::LazyLock::new(|| {
            ROLES
                .iter()
                .flat_map(|&(role, names)| names.split(' ').map(move |name| (name.as_bytes(), role)))
                .collect()
        });
    BY_NAME.get(import.name).copied().unwrap_or(Role::Other)
}

/// What the result of a function follows from, as far as a CPU check can have a hand in it.
pub enum Source {
    Nothing,
    Environment,
    /// What the program has handed to the library earlier.
    Program,
    /// Only its arguments, and what they point to.
    Arguments,
    Anything,
}

pub fn source(import: &Import) -> Source {
    const PURE: [&[u8]; 5] = [b"str", b"mem", b"wcs", b"ato", b"__isoc23_str"];
    match import.name {
        _ if matches!(role(import), Role::Getauxval | Role::Allocates { .. } | Role::Locks { .. }) => {
            Source::Nothing
        }
        b"getenv" | b"secure_getenv" => Source::Environment,
        b"pthread_getspecific" | b"tss_get" => Source::Program,
        name if name == b"bcmp" || PURE.iter().any(|prefix| name.starts_with(prefix)) => Source::Arguments,
        _ => Source::Anything,
    }
}

pub fn may_not_return(import: &Import) -> bool {
    const NAMES: &str = "execl execle execlp execv execve execvp execvpe fexecve kill raise pthread_kill pause sigsuspend \
                         error error_at_line Py_Exit Py_FatalError _Py_FatalErrorFunc";
    NAMES.split(' ').any(|name| import.name == name.as_bytes())
}

pub fn sets_environment(import: &Import) -> bool {
    matches!(import.name, b"setenv" | b"putenv" | b"unsetenv")
}

pub fn keeps_for_the_program(import: &Import) -> bool {
    sets_environment(import) || matches!(source(import), Source::Program)
}

pub fn sets_signal_handler(import: &Import) -> bool {
    matches!(import.name, b"signal" | b"sigaction" | b"__sysv_signal" | b"bsd_signal")
}

/// Whether it belongs to a runtime that has no function to check the CPU with, besides `getauxval`.
/// This only ever decides between `fails` and `unproven`.
pub fn is_runtime(import: &Import) -> bool {
    const VERSIONS: [&str; 4] = ["GLIBC_2", "GLIBCXX_", "CXXABI_", "GCC_"];
    // Objects, and files linked to musl, have no versions.
    const NAMES: &str = "Py _Py _ZSt _ZNSt _ZNKSt _Zn __cxa_ __stack_chk __errno __isoc pthread_ realloc aligned_alloc \
                         posix_memalign strto strchr strstr fopen fread fgets printf rand stderr stdout";
    VERSIONS.iter().any(|prefix| import.version.starts_with(prefix.as_bytes()))
        || role(import) != Role::Other
        || NAMES.split(' ').any(|prefix| import.name.starts_with(prefix.as_bytes()))
}
