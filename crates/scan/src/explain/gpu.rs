//! OpenMP offload to AMD's GPUs.

use loongsmith_report::{Finding, Severity};

use crate::explain::line::Sign;

pub const SIGNS: &[Sign] = &[
    Sign {
        words: &["No images found compatible"],
        recognise: |_| {
            finding(
                "libomptarget has no device for the program's GPU image",
                "the AMDGPU plugin may be missing, as in LLVM's own build for LoongArch; or the image is for another GPU, or of \
                 code object version 4, which an unpatched libomptarget refuses",
            )
        },
    },
    Sign {
        words: &["HSA_STATUS_ERROR_OUT_OF_RESOURCES"],
        recognise: |_| {
            finding(
                "ROCr could not start, or could not make a queue",
                "it says so when `/dev/kfd` cannot be opened; on gfx803 also when the queue's size is refused, which \
                 `LIBOMPTARGET_AMDGPU_HSA_QUEUE_SIZE=64` may help",
            )
        },
    },
    Sign {
        words: &["unable to find library -lompdevice", "cannot find -lompdevice"],
        recognise: |_| {
            finding(
                "OpenMP's device runtime is missing",
                "`libompdevice.a` is built apart from libomptarget, and Debian has none",
            )
        },
    },
];

fn finding(message: &str, why: &str) -> Option<Finding> {
    let help = "use the port `openmp-offload` with its `env.sh` and wrappers; `loongsmith doctor` names the first layer that fails";
    Some(Finding::new("gpu-offload", Severity::Error, message).note(why).help(help))
}
