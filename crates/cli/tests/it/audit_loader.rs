//! `audit --sysroot` against glibc's own loader and `ldconfig`, under QEMU.

use loongsmith_testkit::debian_package;

use crate::audit_support::Bench;

#[test]
fn a_library_is_found_if_and_only_if_the_real_loader_finds_it() {
    let (libc, tools) = (debian_package("libc6:loong64"), debian_package("libc-bin:loong64"));
    let bench = Bench::new(&format!(
        r#"cc -shared good.o -Wl,-soname,libgood.so.1 -o libgood.so.1; gcc -shared good.c -o foreign.so
        echo 'int good(int, int); int main(void) {{ return good(0, 1); }}' >user.c; cc user.c libgood.so.1 -o user
        mkdir -p base/etc base/usr/local/lib base/opt; cp -a '{}/usr' base; cp '{}/usr/sbin/ldconfig' base
        ln -s usr/lib usr/lib64 base"#,
        libc.display(),
        tools.display(),
    ));
    let multiarch = "root/usr/lib/loongarch64-linux-gnu";
    let configure = "echo /usr/local/lib >root/etc/ld.so.conf";
    let ldconfig = "qemu-loongarch64 -L base base/ldconfig -r root";
    for (setup, loads) in [
        (format!("cp libgood.so.1 {multiarch}"), true),
        ("cp libgood.so.1 root/usr/lib".to_owned(), true),
        ("cp libgood.so.1 root/usr/local/lib".to_owned(), false),
        ("cp libgood.so.1 root/usr/lib64".to_owned(), false),
        (format!("{configure}; cp libgood.so.1 root/usr/local/lib; {ldconfig}"), true),
        (format!("{configure}; {ldconfig}; cp libgood.so.1 root/usr/local/lib"), false),
        (format!("cp foreign.so {multiarch}/libgood.so.1; cp libgood.so.1 root/usr/lib"), true),
        (format!("cp user.c {multiarch}/libgood.so.1; cp libgood.so.1 root/usr/lib"), false),
    ] {
        let status = bench.sh(&format!(
            "rm -rf root; cp -al base root; {setup}; qemu-loongarch64 -L root ./user && echo 0 || echo $?"
        ));
        assert_eq!(status, if loads { "0\n" } else { "127\n" }, "{setup}");
        let report = bench.audit("user --sysroot root --cpu 3A6000", i32::from(!loads));
        if loads {
            report.finds_nothing();
        } else {
            report.finds("error[needed-library]", "libgood.so.1");
        }
    }
    bench.sh(&format!("rm -rf root; cp -al base root; {configure}; cp libgood.so.1 root/usr/local/lib"));
    bench.audit("user --sysroot root --cpu 3A6000", 0).finds("warning[needed-library]", "ldconfig");
}
