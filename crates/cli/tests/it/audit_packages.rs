//! `audit` on wheels and other packages, and against a baseline.

use crate::audit_support::Bench;

#[test]
fn a_wheel_is_held_to_its_tags_policy() {
    let bench = Bench::new(
        r#"echo 'int f(void) { return 0; }' >f.c; echo 'int f(void); int g(void) { return f(); }' >g.c
        # case NAME TAG LIBRARY [VERSION]
        case_() {
            mkdir -p "$1"; echo "${4-} { global: *; };" >map
            cc -shared -nostdlib f.c -Wl,-soname,"$3",--version-script=map -o "$3"; cc -shared -nostdlib -fPIC g.c "./$3" -Wl,-rpath,'$ORIGIN' -o m.so
            wheel "demo-1.0-py3-none-$2_loongarch64.whl" m.so ${CARRIED-}; mv demo-*.whl "$1"
        }
        case_ last manylinux_2_36 libstdc++.so.6 GLIBCXX_3.4.30; case_ newer manylinux_2_36 libstdc++.so.6 GLIBCXX_3.4.32
        case_ raised manylinux_2_39 libstdc++.so.6 GLIBCXX_3.4.32; case_ zlib manylinux_2_36 libz.so.1 ZLIB_1.2.12
        case_ gcc manylinux_2_38 libgcc_s.so.1 GCC_14.0.0; case_ gomp manylinux_2_41 libgomp.so.1
        case_ x11 manylinux_2_36 libX11.so.6; case_ plain linux libgomp.so.1; CARRIED=libgomp.so.1 case_ carried manylinux_2_36 libgomp.so.1
        case_ musl musllinux_1_2 libstdc++.so.6
        case_ old manylinux_2_28 libstdc++.so.6 GLIBCXX_3.4.24; case_ old-newer manylinux_2_28 libstdc++.so.6 GLIBCXX_3.4.26"#,
    );
    bench.audit("last raised x11 plain carried", 0).finds_nothing();
    bench.audit("old --world old", 0).finds_nothing();
    for (input, text) in [
        ("newer", "tag the wheel `manylinux_2_39_loongarch64`"),
        ("zlib", "`manylinux_2_37_loongarch64`"),
        ("gcc", "promises only `GCC_7.0.0`"),
        ("gomp", "needs `libgomp.so.1`"),
        ("musl", "needs `libstdc++.so.6`"),
        ("old-newer --world old", "`GLIBCXX_3.4.24`"),
    ] {
        bench.audit(input, 1).finds("error[wheel-policy]", text);
    }
    bench.audit("old", 1).finds("error[wheel-tag]", "--world old");
    bench.audit("last --world old", 1).finds("error[wheel-tag]", "pip refuses");
}

#[test]
fn a_packages_name_for_the_cpu_is_that_of_its_system() {
    let bench = Bench::new(
        r#"mkdir -p p/DEBIAN; cp good.so p
        for name in loong64 loongarch64 amd64 all; do
            printf 'Package: p\nVersion: 1\nArchitecture: %s\nMaintainer: m\nDescription: d\n' $name >p/DEBIAN/control
            dpkg-deb -b p $name.deb >/dev/null
        done
        printf '%s\n' 'Name: p' 'Version: 1' 'Release: 1' 'Summary: s' 'License: MIT' 'AutoReqProv: no' '%description' d '%install' "cp $PWD/good.so %{buildroot}" '%files' /good.so >p.spec
        for name in loongarch64 x86_64; do
            rpmbuild --quiet -bb --target $name -D "_topdir $PWD/rpm" -D "_tmppath $PWD/rpm" -D "_dbpath $PWD/rpm/db" \
                -D '__os_install_post %{nil}' -D '_build_id_links none' -D 'debug_package %{nil}' p.spec
            mv rpm/RPMS/*/*.rpm $name.rpm
        done"#,
    );
    for fits in
        ["loong64.deb", "loongarch64.rpm", "loongarch64.deb --world old", "loongarch64.deb --system aosc"]
    {
        assert_eq!(bench.audit(fits, 0).finds_nothing().files().len(), 1);
    }
    for (fails, text) in [
        ("loongarch64.deb", "Debian's dpkg takes `loong64`"),
        ("loong64.deb --system uos-20", "UOS 20 takes `loongarch64`"),
        ("amd64.deb", "`amd64`"),
        ("all.deb", "`all`"),
        ("x86_64.rpm", "rpm takes `loongarch64`"),
    ] {
        bench.audit(fails, 1).finds("error[package-architecture]", text);
    }
}

#[test]
fn of_a_package_for_many_platforms_only_the_loongarch_files_are_judged() {
    let bench = Bench::new(
        r#"mkdir -p p/linux-x86-64 p/linux-loongarch64 p/aix-ppc p/darwin; gcc -shared good.c -o p/linux-x86-64/libn.so
        printf '\317\372\355\376\14\0\0\1' >p/darwin/libn.so; printf '\1\337\0\4' >p/aix-ppc/libn.a; zip -qr none.jar p
        cp bad.so p/linux-loongarch64/libn.so; zip -qr bad.jar p; cp good.so p/linux-loongarch64/libn.so; zip -qr good.jar p
        cp -r p x86_64; cp p/linux-x86-64/libn.so p/linux-x86-64/libmore.so; zip -qr partly.jar p
        mkdir flat; cp p/linux-x86-64/libn.so flat/libn-linux64.so; cp good.so flat/libn-linux-loongarch64.so
        mkdir stray; cp -r x86_64/* stray; cp p/linux-x86-64/libn.so stray/tool"#,
    );
    let good = bench.audit("good.jar", 0).finds_nothing();
    assert_eq!(good.verdicts(), ["fits good.jar!p/linux-loongarch64/libn.so"]);
    assert!(good.0["not_checked"].to_string().contains("files for other platforms: good.jar!p/"));
    bench.audit("x86_64", 0).finds_nothing();
    bench.audit("flat", 0).finds_nothing();
    bench.audit("bad.jar", 1).finds("error[isa-above-profile]", "linux-loongarch64");
    bench.audit("none.jar good.jar", 1).finds("error[foreign-architecture]", "no build of it for LoongArch");
    bench.audit("partly.jar", 1).finds("error[foreign-architecture]", "libmore.so");
    bench.audit("stray", 1).finds("error[foreign-architecture]", "stray/tool");
}

#[test]
fn a_baseline_hides_only_what_it_holds() {
    let bench = Bench::new("mkdir d; cp bad.so d/libx.so.1.0; cp good.so d");
    let save = |name: &str, words: &[&str]| {
        bench.0.write(name, bench.run(&[&["d", "--format", "json"], words].concat()).stdout)
    };
    save("base", &[]);
    bench.edit("base", "saved", |bytes| drop(bytes.splice(..0, *b"\xef\xbb\xbf")));
    let against = |baseline: &str, status| bench.run(&["d", "--baseline", baseline]).exits(status);
    bench.sh("mv d/libx.so.1.0 d/libx.so.1.1");
    let same =
        against("saved", 0).says("fails for la464-lsx").says("no fault is new; left out: 1 known finding");
    assert!(!same.stdout.contains("error["));

    bench.sh("sed s/bad/worse/ bad.c >w.c; cc -shared bad.o w.c -o d/libx.so.1.1");
    let worse = against("base", 1).says("something new fails").says("`worse`");
    assert_eq!(worse.stdout.matches("error[").count(), 1);
    bench.sh("cp bad.so d/libx.so.1.1; head -c 99 good.so >d/cut.so");
    save("cut", &[]);
    against("cut", 2).says("cut.so");

    save("other", &["--cpu", "3A5000"]);
    save("partial", &["--baseline", "base"]);
    for (baseline, cause) in [
        ("other", "for 3A5000"),
        ("partial", "itself made with"),
        ("good.c", "JSON"),
        ("absent", "No such file"),
    ] {
        against(baseline, 2).says(baseline).says(cause);
    }
}

#[test]
fn generated_code_is_listed_as_not_checked() {
    let bench = Bench::new(
        r#"make() { echo "
        void *f(char *p) { $2; return p; }" >f.c; cc -shared -fPIC -include sys/mman.h f.c -o $1; }
        make maps 'p = mmap(0, 9, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE, 0, 0)'; make protects 'mprotect(p, 9, *p)'
        make flushes '__builtin___clear_cache(p, p + 9)'; make data 'p = mmap(0, 9, PROT_READ | PROT_WRITE, MAP_PRIVATE, 0, 0)'"#,
    );
    for (file, generates) in [("maps", true), ("protects", true), ("flushes", true), ("data", false)] {
        assert_eq!(bench.run(&[file]).exits(0).stdout.contains("generated at run time"), generates, "{file}");
    }
}
