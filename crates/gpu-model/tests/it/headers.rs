//! The model's structures and numbers, as the LoongArch compiler finds them in the real headers.

use loongsmith_gpu_model::card::abi::{CLAIMS, Claim};
use loongsmith_testkit::{Lab, debian_package};

const HEADERS: &str = "errno.h fcntl.h stddef.h time.h sys/mman.h sys/stat.h linux/kfd_ioctl.h linux/kfd_sysfs.h \
                       drm/amdgpu_drm.h hsa/amd_hsa_signal.h hsa/amd_hsa_kernel_code.h";

#[test]
fn every_offset_and_number_is_the_headers_own() {
    let mut source =
        String::from("#define _GNU_SOURCE\n#define __LITTLE_ENDIAN__\n#define LITTLEENDIAN_CPU\n");
    source.extend(HEADERS.split_whitespace().map(|header| format!("#include <{header}>\n")));
    for claim in CLAIMS {
        let test = match claim {
            Claim::Field { name, .. } if name.starts_with('_') => continue,
            Claim::Field { structure, name, offset, size } => {
                format!(
                    "offsetof({structure}, {name}) == {offset} && sizeof((({structure} *)0)->{name}) == {size}"
                )
            }
            Claim::Number { expression, value } => format!("(unsigned)({expression}) == {value}"),
        };
        source += &format!("_Static_assert({test}, \"\");\n");
    }
    let (lab, rocr) = (Lab::new(&[]), debian_package("libhsa-runtime-dev").join("usr/include"));
    let compile = format!("loongarch64-linux-gnu-gcc -fsyntax-only -I'{}' claims.c", rocr.display());
    lab.write("claims.c", &source);
    lab.sh(&compile);
    lab.write("claims.c", source.replace("read_dispatch_id) == 128", "read_dispatch_id) == 136"));
    assert!(!lab.try_sh(&compile).status.success());
}
