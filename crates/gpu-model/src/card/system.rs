//! What the model needs of the C library, and of the process that it lives in.

#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, c_void},
    fs::File,
    io::{self, Write},
    os::fd::{AsRawFd, FromRawFd},
};

use super::abi::{self, Plain};

unsafe extern "C" {
    safe fn getpagesize() -> c_int;
    safe fn fallocate(fd: c_int, mode: c_int, offset: i64, length: i64) -> c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    safe fn __errno_location() -> *mut c_int;
    fn memfd_create(name: *const c_char, flags: u32) -> c_int;
    fn mmap(
        at: *mut c_void,
        length: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: i64,
    ) -> *mut c_void;
    fn munmap(at: *mut c_void, length: usize) -> c_int;
    fn msync(at: *mut c_void, length: usize, flags: c_int) -> c_int;
}

/// Aborts, as ROCr does when a kernel has faulted. Exit handlers would wait for the card, and a status can be lost.
pub fn stop(why: &str) -> ! {
    let _ = io::stderr().write_all(format!("gfx803 model: error: {why}\n").as_bytes());
    std::process::abort()
}

pub fn page_size() -> u64 {
    getpagesize() as u64
}

pub fn nanoseconds() -> u64 {
    let mut time = [0; 2];
    clock_gettime(abi::CLOCK_BOOTTIME, &mut time);
    time[0] * 1_000_000_000 + time[1]
}

pub fn set_errno(errno: i32) {
    // SAFETY: the C library gives each thread a valid place for it.
    unsafe { *__errno_location() = errno };
}

/// Whether the process has memory at all of these pages.
pub fn is_mapped(address: u64, length: u64) -> bool {
    // SAFETY: without flags the call only looks at the range.
    unsafe { msync(address as _, length as usize, 0) == 0 }
}

/// Memory that the program named in a driver call. The model trusts it as far as any library would.
#[derive(Clone, Copy)]
pub struct UserBytes {
    address: u64,
    length: usize,
}

impl UserBytes {
    /// # Safety
    ///
    /// The bytes can be read and written for as long as this is used.
    pub unsafe fn new(address: u64, length: usize) -> Self {
        Self { address, length: if address == 0 { 0 } else { length } }
    }

    /// Other memory, which the structure in these bytes points to. The caller of [`Self::new`] vouched for that too.
    pub fn pointed(self, address: u64, length: usize) -> Self {
        Self { address, length: if address == 0 { 0 } else { length } }
    }

    /// As the kernel does, this takes missing bytes as zeros.
    pub fn read<T: Plain>(self) -> T {
        let mut value = T::default();
        let length = self.length.min(size_of::<T>());
        // SAFETY: both have that many bytes, and any bytes make a `T`.
        unsafe { (&raw mut value).cast::<u8>().copy_from(self.address as *const u8, length) };
        value
    }

    pub fn write<T: Plain>(self, value: &T) {
        // SAFETY: both have that many bytes.
        unsafe {
            (self.address as *mut u8).copy_from((&raw const *value).cast(), self.length.min(size_of::<T>()))
        };
    }

    /// Fills the bytes with `start` and then zeros.
    pub fn fill(self, start: &[u8]) {
        for place in 0..self.length {
            // SAFETY: the place is within the bytes.
            unsafe { (self.address as *mut u8).add(place).write(start.get(place).copied().unwrap_or(0)) };
        }
    }
}

/// The file that holds the card's own memory, so that the program and the model can both map it.
pub struct Store {
    file: File,
    end: u64,
}

impl Store {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the name is a C string.
        match unsafe { memfd_create(c"gfx803".as_ptr(), abi::MFD_CLOEXEC) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, and nothing else owns it.
            fd => Ok(Self { file: unsafe { File::from_raw_fd(fd) }, end: 0 }),
        }
    }

    pub fn descriptor(&self) -> c_int {
        self.file.as_raw_fd()
    }

    /// Offsets are never used again, so new pages are zero.
    pub fn allocate(&mut self, length: u64) -> Option<Pages> {
        let (offset, fd) = (self.end, self.descriptor());
        self.file.set_len(offset + length).ok()?;
        self.end += length;
        let protection = abi::PROT_READ | abi::PROT_WRITE;
        // SAFETY: the kernel chooses a place that is free.
        let address =
            unsafe { mmap(0 as _, length as usize, protection, abi::MAP_SHARED, fd, offset as i64) };
        (address as isize != -1).then(|| Pages { address: address as u64, offset, length, fd })
    }
}

/// A part of the [`Store`], mapped for the model.
pub struct Pages {
    pub address: u64,
    pub offset: u64,
    pub length: u64,
    fd: c_int,
}

impl Pages {
    pub fn word(&self, index: u32) -> &std::sync::atomic::AtomicU32 {
        assert!(4 * u64::from(index) < self.length);
        // SAFETY: it is within the mapping, which lasts as long as `self`.
        unsafe { std::sync::atomic::AtomicU32::from_ptr((self.address as *mut u32).add(index as usize)) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this mapping is the model's own.
        unsafe { munmap(self.address as _, self.length as usize) };
        fallocate(
            self.fd,
            abi::FALLOC_FL_PUNCH_HOLE | abi::FALLOC_FL_KEEP_SIZE,
            self.offset as i64,
            self.length as i64,
        );
    }
}
