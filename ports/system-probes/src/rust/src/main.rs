//! Threads, panics, signals, files and a child process.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static EVENTS: AtomicUsize = AtomicUsize::new(0);
const SIGUSR1: i32 = 10;

extern "C" {
    fn signal(number: i32, handler: extern "C" fn(i32)) -> usize;
    fn raise(number: i32) -> i32;
}

extern "C" fn handle(_: i32) {
    EVENTS.fetch_add(1, SeqCst);
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        EVENTS.fetch_add(1, SeqCst);
    }
}

fn main() {
    let panicking = std::thread::spawn(|| {
        let _guard = Guard;
        std::panic::panic_any(7);
    });
    assert_eq!(panicking.join().unwrap_err().downcast_ref(), Some(&7));
    // SAFETY: the handler touches only an atomic.
    unsafe {
        signal(SIGUSR1, handle);
        raise(SIGUSR1);
    }
    assert_eq!(EVENTS.load(SeqCst), 2);
    assert!(std::fs::metadata(std::env::current_exe().unwrap()).unwrap().len() > 0);
    assert_eq!(std::process::Command::new("/bin/sh").args(["-c", "exit 3"]).status().unwrap().code(), Some(3));
}
