//! `--cfg` chooses how the program dispatches, and with `--cfg wrong` it asks for LSX instead.

use std::sync::{
    OnceLock,
    atomic::{AtomicPtr, Ordering::Relaxed},
};

type Kernel = unsafe fn();

#[inline(never)]
#[target_feature(enable = "lasx")]
unsafe fn wide() {
    unsafe { std::arch::asm!("xvadd.w $xr0, $xr0, $xr0", out("$f0") _) }
}

#[inline(never)]
unsafe fn plain() {
    unsafe { std::arch::asm!("nop") }
}

fn choose() -> Kernel {
    use std::arch::is_loongarch_feature_detected as detected;
    if if cfg!(wrong) { detected!("lsx") } else { detected!("lasx") } { wide } else { plain }
}

static CHOSEN: OnceLock<Kernel> = OnceLock::new();
static CURRENT: AtomicPtr<()> = AtomicPtr::new(first_call as *mut ());

unsafe fn first_call() {
    let kernel = choose();
    CURRENT.store(kernel as *mut (), Relaxed);
    unsafe { kernel() }
}

fn main() {
    let kernel = if cfg!(once_lock) {
        *CHOSEN.get_or_init(choose)
    } else if cfg!(atomic_pointer) {
        unsafe { std::mem::transmute::<*mut (), Kernel>(CURRENT.load(Relaxed)) }
    } else {
        choose()
    };
    unsafe { kernel() }
}
