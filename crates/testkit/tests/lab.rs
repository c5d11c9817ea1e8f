//! The lab itself, with real tools.

use loongsmith_testkit::{Lab, debian_package};

#[test]
fn a_lab_compiles_and_emulates_and_has_only_its_own_packages() {
    let lab = Lab::new(&["libffi-dev:loong64"]);
    lab.write("a.c", "#include <ffi.h>\nint main(void) { return ffi_type_sint.size; }");
    let script = "loongarch64-linux-gnu-gcc a.c -lffi && qemu-loongarch64 ./a.out";
    assert_eq!(lab.try_sh(script).status.code(), Some(4));
    let bare = Lab::new(&[]);
    assert!(!bare.try_sh("echo '#include <ffi.h>' | loongarch64-linux-gnu-cpp").status.success());
    let busybox = debian_package("busybox-static:loong64").join("usr/bin/busybox");
    assert_eq!(bare.sh(&format!("qemu-loongarch64 '{}' uname -m", busybox.display())), "loongarch64\n");
}
