//! The C library's functions that the preloaded library replaces.
//!
//! They send the driver's paths to the model's directory. Its two devices are empty files there, so a descriptor of one is
//! known by its inode, however often it has been copied. The variadic functions are defined with all their arguments,
//! which LoongArch passes in the same registers.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    sync::{
        OnceLock,
        atomic::{AtomicPtr, Ordering},
    },
};

use super::{
    KFD, RENDER_MAJOR, RENDER_MINOR, RENDER_NODE, ROOT, abi,
    driver::{self, render},
    fault::Fault,
    system::{UserBytes, set_errno, stop},
};

/// A path that starts with one of these is the model's.
const PATHS: [&str; 6] = [
    KFD,
    "/dev/dri",
    "/sys/bus/pci/devices",
    "/sys/class/kfd",
    "/sys/dev/char/226:",
    "/sys/devices/virtual/kfd",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Device {
    Kfd,
    Render,
}

unsafe extern "C" {
    fn dlsym(library: isize, name: *const c_char) -> *mut c_void;
}

fn find_next(name: &str, found: &AtomicPtr<c_void>) -> *mut c_void {
    const RTLD_NEXT: isize = -1;
    if found.load(Ordering::Relaxed).is_null() {
        // SAFETY: `next!` ends the name with a zero.
        found.store(unsafe { dlsym(RTLD_NEXT, name.as_ptr().cast()) }, Ordering::Relaxed);
    }
    Some(found.load(Ordering::Relaxed))
        .filter(|function| !function.is_null())
        .unwrap_or_else(|| stop("the C library is too old"))
}

/// The C library's own function of this name and type.
macro_rules! next {
    ($name:ident($($kind:ty),*) -> $result:ty) => {{
        static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        let function = find_next(concat!(stringify!($name), "\0"), &FOUND);
        std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($kind),*) -> $result>(function)
    }};
}

/// Defines a hook under each of the names. In its body, the name before `=` is the function that it replaces.
macro_rules! hooks {
    ($($next:ident = [$($name:ident),+] $arguments:tt -> $result:ty $body:block)*) => {$($(
        hooks!(@one $next $name $arguments -> $result $body);
    )+)*};
    (@one $next:ident $name:ident ($($argument:ident: $kind:ty),*) -> $result:ty $body:block) => {
        /// # Safety
        ///
        /// As for the C library's function of this name.
        #[cfg_attr(preload, unsafe(no_mangle))]
        pub unsafe extern "C" fn $name($($argument: $kind),*) -> $result {
            // SAFETY: the arguments go on to that function, or are used as it would use them.
            unsafe {
                let $next = next!($name($($kind),*) -> $result);
                $body
            }
        }
    };
}

/// A path of the program's, or the model's for it.
struct Path(*const c_char, Option<CString>);

impl Path {
    /// # Safety
    ///
    /// `path` is null or a C string.
    unsafe fn new(path: *const c_char) -> Self {
        // SAFETY: see above.
        let bytes = if path.is_null() { &[] } else { unsafe { CStr::from_ptr(path) }.to_bytes() };
        let is_ours = PATHS.iter().any(|start| bytes.starts_with(start.as_bytes()));
        Self(path, is_ours.then(|| CString::new([ROOT.as_bytes(), bytes].concat()).unwrap_or_default()))
    }

    fn get(&self) -> *const c_char {
        self.1.as_ref().map_or(self.0, |path| path.as_ptr())
    }

    fn is(&self, name: &str) -> bool {
        self.1.as_ref().is_some_and(|path| &path.as_bytes()[ROOT.len()..] == name.as_bytes())
    }

    /// The directory is read-only, so a device is asked for with no `flags` but `kept`.
    fn ask(&self, flags: c_int, kept: c_int, call: impl FnOnce(*const c_char, c_int) -> c_int) -> c_int {
        if self.is(KFD) && driver::call::faults().has(Fault::NoAccess) {
            return fail(abi::EACCES);
        }
        call(self.get(), if self.is(KFD) || self.is(RENDER_NODE) { flags & kept } else { flags })
    }
}

fn fail(errno: c_int) -> c_int {
    set_errno(errno);
    -1
}

/// LoongArch's `struct stat` has 128 bytes.
#[repr(C)]
#[derive(Default)]
struct WholeStat(abi::Stat, [u64; 16]);

fn identify(file: &abi::Stat) -> Option<Device> {
    static INODES: OnceLock<[Option<(u64, u64)>; 2]> = OnceLock::new();
    let inode = |name: &str| {
        let (path, mut file) = (CString::new([ROOT, name].concat()).ok()?, WholeStat::default());
        // SAFETY: the path is a C string, and the buffer is large enough.
        let status =
            unsafe { next!(stat(*const c_char, *mut WholeStat) -> c_int)(path.as_ptr(), &raw mut file) };
        (status == 0).then_some((file.0.st_dev, file.0.st_ino))
    };
    let inodes = (file.st_size == 0).then(|| INODES.get_or_init(|| [KFD, RENDER_NODE].map(inode)))?;
    let place = inodes.iter().position(|inode| *inode == Some((file.st_dev, file.st_ino)))?;
    Some([Device::Kfd, Device::Render][place])
}

fn device(fd: c_int) -> Option<Device> {
    let mut file = WholeStat::default();
    // SAFETY: the buffer is large enough.
    let status = unsafe { next!(fstat(c_int, *mut WholeStat) -> c_int)(fd, &raw mut file) };
    identify(&file.0).filter(|_| status == 0)
}

/// Makes a device's file look like one.
///
/// # Safety
///
/// If `status` is 0, `file` has been filled in.
unsafe fn disguise(status: c_int, file: *mut abi::Stat) -> c_int {
    // SAFETY: see above.
    if let Some(file) = (status == 0).then(|| unsafe { &mut *file })
        && let Some(device) = identify(file)
    {
        // KFD's own number is whatever was free.
        let number = if device == Device::Render { RENDER_MAJOR << 8 | RENDER_MINOR } else { 235 << 8 };
        (file.st_mode, file.st_rdev) = (abi::S_IFCHR | file.st_mode & 0o777, number.into());
    }
    status
}

hooks! {
    next = [open, open64](path: *const c_char, flags: c_int, mode: u32) -> c_int {
        Path::new(path).ask(flags, abi::O_CLOEXEC, |path, flags| next(path, flags, mode))
    }
    next = [__open_2, __open64_2](path: *const c_char, flags: c_int) -> c_int {
        Path::new(path).ask(flags, abi::O_CLOEXEC, |path, flags| next(path, flags))
    }
    next = [openat, openat64](dir: c_int, path: *const c_char, flags: c_int, mode: u32) -> c_int {
        Path::new(path).ask(flags, abi::O_CLOEXEC, |path, flags| next(dir, path, flags, mode))
    }
    next = [access](path: *const c_char, mode: c_int) -> c_int {
        if mode == 0 { next(Path::new(path).get(), mode) } else { Path::new(path).ask(mode, 0, |path, mode| next(path, mode)) }
    }
    next = [fopen, fopen64](path: *const c_char, mode: *const c_char) -> *mut c_void {
        next(Path::new(path).get(), mode)
    }
    next = [opendir](path: *const c_char) -> *mut c_void {
        next(Path::new(path).get())
    }
    next = [stat, stat64, lstat, lstat64](path: *const c_char, file: *mut abi::Stat) -> c_int {
        disguise(next(Path::new(path).get(), file), file)
    }
    next = [fstat, fstat64](fd: c_int, file: *mut abi::Stat) -> c_int {
        disguise(next(fd, file), file)
    }
    next = [ioctl](fd: c_int, request: u64, argument: u64) -> c_int {
        let [number, family, ..] = request.to_le_bytes();
        let bytes = UserBytes::new(argument, request as usize >> 16 & 0x3fff);
        let answer = match [abi::AMDKFD_IOCTL_BASE, abi::DRM_IOCTL_BASE].contains(&family).then(|| device(fd)).flatten() {
            Some(Device::Kfd) => driver::ioctl(number, bytes, |fd| device(fd) == Some(Device::Render)),
            Some(Device::Render) => render::ioctl(number, bytes),
            None => return next(fd, request, argument),
        };
        answer.map_or_else(fail, |()| 0)
    }
    next = [mmap, mmap64](at: *mut c_void, length: u64, protection: c_int, flags: c_int, fd: c_int, offset: u64) -> isize {
        let place = match (fd >= 0 && flags & abi::MAP_SHARED != 0).then(|| device(fd)).flatten() {
            Some(Device::Kfd) => driver::kfd_mapping(offset, length),
            Some(Device::Render) => render::mapping(offset, length),
            None => Ok((fd, offset)),
        };
        place.map_or_else(|errno| fail(errno) as isize, |(fd, offset)| next(at, length, protection, flags, fd, offset))
    }
}
