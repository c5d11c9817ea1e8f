//! `audit`: each rule, on a file that breaks it and on one that does not.

use serde_json::json;

use crate::audit_support::{Bench, position};

const E_FLAGS: usize = 48;

/// `libc VERSION...` makes a stand-in C library, and `uses` a library that needs each of those versions.
const LIBC: &str = r#"
uses() {
    output=$1; shift; : > map; : > libc.c; echo 'void f(void) {' > uses.c; n=0
    for version; do
        n=$((n + 1)); echo "GLIBC_$version { global: f$n; };" >> map; echo "void f$n(void) {}" >> libc.c
        echo "void f$n(void); f$n();" >> uses.c
    done
    echo '}' >> uses.c
    cc -shared -fPIC -nostdlib libc.c -Wl,--version-script=map,-soname,libc.so.6 -o stand-in
    cc -shared -fPIC -nostdlib uses.c ./stand-in -o "$output"
}
"#;

#[test]
fn worlds_are_weighed() {
    let bench = Bench::new(&format!(
        r#"{LIBC}
        uses old.so 2.27; uses early.so 2.34; cc main.c -o new; cc main.c -Wl,-dynamic-linker,/lib64/ld.so.1 -o mixed
        cc -shared -nostdlib good.o -o bare.so
        printf '.globl _start\n_start: b _start\n.section .note.ABI-tag,"a",@note\n.p2align 2\n.word 4,16,1\n.asciz "GNU"\n.word 0,4,15,0\n' > note.s
        cc -static -nostdlib note.s -o noted; cc -nostdlib -pie note.s -Wl,-dynamic-linker,/lib64/ld.so.1 -o old"#
    ));
    let world = |arguments, status| bench.audit(arguments, status).files()[0]["world"].clone();
    assert_eq!(
        [world("new", 0), world("old.so --world old", 0), world("old --world OLD", 0)],
        ["new", "old", "old"]
    );
    assert_eq!([world("bare.so", 0), world("bare.so --world old", 0)], ["unknown", "unknown"]);
    bench.audit("old.so", 1).finds("error[wrong-world]", "GLIBC_2.27");
    bench.audit("old", 1).finds("error[wrong-world]", "/lib64/ld.so.1");
    bench.audit("new --world old", 1).finds("error[wrong-world]", "ld-linux-loongarch-lp64d");
    bench.audit("mixed --world old", 1).finds("error[mixed-worlds]", "this file");
    bench.audit("new old.so", 1).finds("error[mixed-worlds]", "old world: old.so");
    bench.audit("early.so", 1).finds("error[glibc-version]", "neither world");
    bench.audit("early.so --glibc 2.34", 0);

    bench.audit("noted", 3).finds("warning[wrong-world]", "Linux 4.15.0");
    for name in ["noted", "new", "bare.so"] {
        bench.edit(name, name, |bytes| bytes[E_FLAGS] = 0x03);
    }
    bench.audit("noted", 1).finds("error[wrong-world]", "0x03");
    assert_eq!([world("new", 0), world("bare.so", 0)], ["new", "unknown"]);
}

#[test]
fn only_lp64d_code_fits() {
    let bench = Bench::new(
        "cc -mabi=lp64s -msimd=none -c good.c -o s.o; cc -mabi=lp64f -msimd=none -c good.c -o f.o
         loongarch64-linux-gnu-objcopy -I binary -O elf64-loongarch good.c data.o",
    );
    bench.audit("s.o", 1).finds("error[float-abi]", "lp64s");
    bench.audit("f.o", 1).finds("error[float-abi]", "lp64f");
    bench.audit("good.o data.o", 0).finds_nothing();
}

#[test]
fn the_glibc_floor_is_held_against_the_option_and_the_tag() {
    let bench = Bench::new(&format!(
        "{LIBC} uses x.so 2.36 2.38
         wheel demo-1.0-py3-none-manylinux_2_38_loongarch64.whl x.so
         wheel demo-1.0-py3-none-manylinux_2_41_loongarch64.whl x.so
         wheel demo-1.0-py3-none-manylinux_2_36_loongarch64.manylinux_2_38_loongarch64.whl x.so
         wheel demo-1.0-py3-none-musllinux_1_2_loongarch64.whl x.so"
    ));
    assert_eq!(bench.audit("x.so --glibc 2.38", 0).files()[0]["needs"]["glibc"], "2.38");
    bench.audit("x.so --glibc 2.37", 1).finds("error[glibc-version]", "needs glibc 2.38");
    bench.audit("x.so --glibc 2.4", 1);
    // Without section headers, as `sstrip` leaves a file.
    bench.edit("x.so", "headless.so", |bytes| {
        [40..48, 60..64].into_iter().for_each(|field| bytes[field].fill(0))
    });
    bench.audit("headless.so --glibc 2.37", 1).finds("error[glibc-version]", "needs glibc 2.38");
    bench.audit("demo-1.0-py3-none-manylinux_2_38_loongarch64.whl --glibc 2.38", 0).finds_nothing();
    bench.audit("demo-1.0-py3-none-manylinux_2_41_loongarch64.whl", 0).finds_nothing();
    bench
        .audit("demo-1.0-py3-none-manylinux_2_41_loongarch64.whl --glibc 2.38", 1)
        .finds("error[wheel-tag]", "pip refuses");
    bench
        .audit("demo-1.0-py3-none-manylinux_2_36_loongarch64.manylinux_2_38_loongarch64.whl", 1)
        .finds("error[glibc-version]", "`manylinux_2_36_loongarch64` promises 2.36");
    bench
        .audit("demo-1.0-py3-none-musllinux_1_2_loongarch64.whl", 1)
        .finds("error[wheel-tag]", "against glibc");
}

#[test]
fn a_wheels_tags_match_its_contents() {
    let bench = Bench::new(
        "for suffix in 313-loongarch64 313-x86_64; do cp good.so m.cpython-$suffix-linux-gnu.so; done
         for tag in cp313-cp313-linux_loongarch64 cp312-cp312-linux_loongarch64 cp313-abi3-linux_loongarch64 py3-none-any \
             cp313-cp313-linux_x86_64 cp313-cp313-manylinux2014_loongarch64; do wheel demo-1.0-$tag.whl m.*loongarch64*; done
         wheel demo-1.0-py3-none-linux_loongarch64.whl m.*x86_64*
         cp demo-1.0-py3-none-any.whl demo-1.0-py2-none-linux_loongarch64.whl; cp demo-1.0-py3-none-any.whl renamed
         zip -q demo-2-py3-none-linux_loongarch64.whl good.so",
    );
    bench.audit("demo-1.0-cp313-cp313-linux_loongarch64.whl", 0).finds_nothing();
    for (name, text) in [
        ("demo-1.0-cp312-cp312-linux_loongarch64.whl", "for `cp313` alone"),
        ("demo-1.0-cp313-abi3-linux_loongarch64.whl", "for `cp313` alone"),
        ("demo-1.0-py3-none-any.whl", "tagged `any`"),
        ("renamed", "tagged `any`"),
        ("demo-1.0-cp313-cp313-linux_x86_64.whl", "tagged `linux_x86_64`"),
        ("demo-1.0-cp313-cp313-manylinux2014_loongarch64.whl", "a tag of the old world"),
        ("demo-1.0-py3-none-linux_loongarch64.whl", "named for `x86_64-linux-gnu`"),
        ("demo-1.0-py2-none-linux_loongarch64.whl", "different tags"),
        ("demo-2-py3-none-linux_loongarch64.whl", "exactly one"),
    ] {
        bench.audit(name, 1).finds("error[wheel-tag]", text);
    }
}

#[test]
fn a_wheels_record_matches_its_contents() {
    let name = "demo-1.0-py3-none-linux_loongarch64.whl";
    let bench = Bench::new(&format!(
        r#"cp good.c 'a, "b" 龙.c'; wheel {name} good.so good.c a,*
        for case in stripped edited added removed unrecorded; do mkdir $case; cp {name} $case; done; cd tree
        loongarch64-linux-gnu-strip demo/good.so; zip -q ../stripped/{name} demo/good.so
        sed -i s/good/goof/ demo/good.c; zip -q ../edited/{name} demo/good.c
        touch demo/new; zip -q ../added/{name} demo/new
        zip -qd ../removed/{name} demo/good.c; zip -qd ../unrecorded/{name} '*RECORD'"#
    ));
    bench.audit(name, 0).finds_nothing();
    let stripped = bench.audit("stripped", 1).finds("error[wheel-record]", "expected sha256=");
    assert_eq!(stripped.verdicts(), [format!("fails stripped/{name}!demo/good.so")]);
    bench.audit("edited", 1).finds("error[wheel-record]", "!demo/good.c");
    bench.audit("added", 1).finds("error[wheel-record]", "leaves out 1 file");
    bench.audit("removed", 1).finds("error[wheel-record]", "lists 1 file that the wheel lacks");
    bench.audit("unrecorded", 1).finds("error[wheel-record]", "no `RECORD`");
}

#[test]
fn a_wheels_own_library_must_be_on_the_rpath() {
    let bench = Bench::new(
        r#"cc -shared good.o -Wl,-soname,libv.so -o libv.so; link='cc -shared good.o -Wl,--no-as-needed libv.so -o x.so'
        $link -Wl,-rpath,'$ORIGIN/../demo'; wheel demo-1.0-py3-none-linux_loongarch64.whl x.so libv.so; mv demo-*.whl found
        $link -Wl,-rpath,'$ORIGIN/lib'; wheel demo-1.0-py3-none-linux_loongarch64.whl x.so libv.so; mv demo-*.whl lost"#,
    );
    bench.audit("found", 0).finds_nothing();
    let report = bench.audit("lost found", 0).finds("warning[needed-library]", "lost!demo/x.so");
    assert_eq!(report.findings().count(), 1);
}

#[test]
fn segments_must_load_on_the_page_size() {
    let bench = Bench::new(
        "cc -shared good.o -Wl,-z,max-page-size=4096,-z,noseparate-code -o 4k.so; cc -shared good.o -Wl,-z,max-page-size=16384 -o 16k.so
         cc -shared -nostdlib good.o -Wl,-z,max-page-size=4096,-z,separate-code -o shared-page.so
         printf '.globl _start\\n_start: b _start\\n' > s.s; cc -static -nostdlib s.s -Wl,-z,max-page-size=4096,-z,noseparate-code -o one",
    );
    bench.audit("4k.so", 1).finds("error[page-size]", "differ modulo");
    bench.audit("4k.so --page-size 4k", 0).finds_nothing();
    bench.audit("16k.so", 0).finds_nothing();
    bench.audit("16k.so --page-size 64KiB", 1).finds("error[page-size]", "64 KiB");
    // Make every offset equal its address, so that only the sharing of a page is left.
    bench.edit("shared-page.so", "shared-page.so", |bytes| {
        bytes.resize(bytes.len() + 0x4000, 0);
        let loads = (0..usize::from(bytes[56]))
            .map(|index| 64 + 56 * index)
            .filter(|&at| bytes[at..at + 4] == [1, 0, 0, 0]);
        for at in loads.collect::<Vec<_>>() {
            bytes.copy_within(at + 16..at + 24, at + 8);
        }
    });
    bench.audit("shared-page.so", 1).finds("error[page-size]", "share a page");
    bench.audit("one", 0).finds("warning[page-size]", "aligned to 4 KiB");
}

#[test]
fn normal_model_members_fail_a_medium_link() {
    let bench = Bench::new(
        "echo 'int g(int); int f(int n) { int s = 0; while (n--) s += n & 1 ? g(n) : g(s) * 3; return s; }' > f.c
         cc -O0 -mcmodel=normal -c f.c -o normal.o; cc -O0 -mcmodel=medium -c f.c -o medium.o
         ar rc mixed.a medium.o normal.o; ar rc medium.a medium.o; readelf -r medium.o | grep -q R_LARCH_B26",
    );
    bench.audit("medium.a --medium-link", 0).finds_nothing();
    let report = bench
        .audit("mixed.a --medium-link", 1)
        .finds("error[code-model]", "2 calls by `R_LARCH_B26`, the first to `g`");
    assert_eq!(report.verdicts(), ["fits mixed.a!medium.o", "fails mixed.a!normal.o"]);
    bench.audit("mixed.a", 0).finds("warning[code-model]", "normal.o");
}

#[test]
fn a_static_cxx_runtime_must_be_hidden() {
    let bench = Bench::new(
        "echo 'void f() { throw 1; }' > f.cc; cc -fPIC -c f.cc; link='loongarch64-linux-gnu-g++ -shared f.o'
         for style in gnu sysv; do $link -static-libstdc++ -Wl,--hash-style=$style -o $style.so; done
         $link -static-libstdc++ -Wl,--exclude-libs,ALL -o hidden.so; $link -Wl,--hash-style=sysv -o shared.so
         $link -static-libstdc++ -Wl,-soname,libc++utilities.so.5 -o namesake.so
         cp -L /usr/lib/loongarch64-linux-gnu/libstdc++.so.6 runtime",
    );
    for name in ["gnu.so", "sysv.so", "namesake.so"] {
        bench.audit(name, 0).finds("warning[cxx-runtime-exported]", "__gxx_personality_v0");
    }
    bench.audit("hidden.so shared.so runtime", 0).finds_nothing();
}

#[test]
fn an_rpath_must_not_lead_into_the_build_tree() {
    let bench = Bench::new(
        r#"cc -shared good.o -Wl,-rpath,'$ORIGIN/../lib:/usr/lib/x:/srv/trees' -o fine.so; cc -shared good.o -Wl,-rpath,/usr/lib: -o here.so
        cc -shared good.o -Wl,--disable-new-dtags,-rpath,/usr/../srv/tree/_build -o tree.so
        cc -shared good.o -Wl,--no-as-needed "$PWD/good.so" -o by-path.so"#,
    );
    bench.audit("fine.so --build-tree /srv/tree", 0).finds_nothing();
    bench.audit("tree.so --build-tree /srv/tree", 1).finds("error[rpath]", "/srv/tree/_build");
    bench.audit("tree.so", 0).finds("warning[rpath]", "looks like a build tree");
    bench.audit("here.so", 0).finds("warning[rpath]", "current directory");
    bench.audit("by-path.so --build-tree .", 1).finds("error[rpath]", "the needed library");
}

#[test]
fn recorded_flags_reveal_what_no_instruction_does() {
    let bench = Bench::new(
        r#"link() { output=$1; shift; cc -shared -nostdlib good.c -o "$output" "$@"; }
        link dwarf.so -g -march=la664; link zlib.so -g -gz=zlib -mld-seq-sa; link switches.so -frecord-gcc-switches -mdiv32
        link zstd.so -g -march=la64v1.1 -Wl,--compress-debug-sections=zstd; link silent.so -march=la664
        link off.so -g3 -mno-div32 -march=la664 -mno-ld-seq-sa -DFLAGS='"gcc -march=la664"'; link aligned.so -g -mstrict-align"#,
    );
    for (name, text) in [
        ("dwarf.so", "`-march=la664`, so it may rely on div32, ld-seq-sa"),
        ("zlib.so", "`-mld-seq-sa`"),
        ("zstd.so", "`-march=la64v1.1`"),
        ("switches.so", "`-mdiv32`"),
    ] {
        let report = bench.audit(name, 1).finds("error[recorded-flags]", text);
        assert_eq!(report.0["runs_on"], json!(["3A6000", "3B6000", "3C6000"]));
    }
    bench.audit("dwarf.so --profile la664-lasx", 0).finds_nothing();
    bench.audit("dwarf.so --cpu 2K2000", 3).finds("warning[recorded-flags]", "may lack");
    bench.audit("off.so", 0).finds_nothing();
    bench.run(&["silent.so"]).exits(0).says("not checked: div32, ld-seq-sa").says("0 of 1 file");
    bench.audit("off.so --profile generic", 0).finds("warning[recorded-flags]", "-mstrict-align");
    bench.audit("aligned.so --profile generic", 0).finds_nothing();
}

#[test]
fn an_lto_object_proves_nothing() {
    let bench = Bench::new("cc -flto -c bad.c -o slim.o; cc -flto -ffat-lto-objects -c good.c -o fat.o");
    assert_eq!(bench.audit("slim.o", 3).finds("warning[not-compiled]", "GCC").0["runs_on"], json!([]));
    bench.audit("fat.o", 0).finds_nothing();
    bench.0.write("clang.o", b"BC\xc0\xde\x35\x14");
    bench.audit("clang.o good.o", 3).finds("warning[not-compiled]", "LLVM bitcode");
    bench.sh("cp clang.o clang.bc; ar rcS lib.a good.o clang.bc");
    bench.audit("lib.a", 3).finds("warning[not-compiled]", "lib.a!clang.bc");
}

#[test]
fn a_sysroot_is_searched_as_the_loader_would() {
    let bench = Bench::new(
        r#"lib() { output=$1; shift; cc -shared -nostdlib -Wl,--no-as-needed,-soname,"${output##*/}" -o "$output" "$@"; }
        mkdir -p root/etc/ld.so.conf.d root/opt/x root/lib root/real app/lib empty
        lib root/real/libbad.so.1 bad.o; ln -s /real/libbad.so.1 root/opt/x; gcc -shared good.c -o root/lib/libmid.so.1
        printf 'include ld.so.conf.d/*.conf\r\n' > root/etc/ld.so.conf; printf '/lib\n/opt/x # extra\n' > root/etc/ld.so.conf.d/x.conf
        lib root/opt/x/libmid.so.1 good.o root/real/libbad.so.1; lib top.so good.o root/opt/x/libmid.so.1
        lib app/lib/libmid.so.1 good.o; lib app/top.so good.o app/lib/libmid.so.1 -Wl,-rpath,'$ORIGIN/lib'
        echo 'V_1 { global: good; };' > map; lib libv.so good.o -Wl,--version-script=map
        echo 'int good(int, int); int f(void) { return good(1, 2); }' > f.c; lib v.so -fPIC f.c libv.so; cc main.c -o hello"#,
    );
    let alone = bench.audit("top.so", 0);
    assert_eq!(alone.0["unchecked_libraries"], json!(["libmid.so.1"]));
    let followed = bench.audit("top.so --sysroot root", 1);
    assert_eq!(
        followed.verdicts(),
        ["fits top.so", "fits root/opt/x/libmid.so.1", "fails root/real/libbad.so.1"]
    );
    assert_eq!(followed.files()[1]["needed_by"], "top.so");
    assert_eq!(
        bench.audit("app/top.so --sysroot root", 0).verdicts(),
        ["fits app/top.so", "fits app/lib/libmid.so.1"]
    );
    assert_eq!(bench.audit("top.so --library-dir app/lib", 0).0["unchecked_libraries"], json!([]));
    bench.audit("top.so app/lib --sysroot empty", 0).finds_nothing();
    bench.audit("top.so --sysroot empty", 1).finds("error[needed-library]", "libmid.so.1");
    bench.audit("hello --sysroot empty", 1).finds("error[needed-library]", "its interpreter");
    bench.run(&["top.so", "--sysroot", "missing"]).exits(2).says("missing");

    bench.audit("v.so libv.so", 0).finds_nothing();
    bench.edit("libv.so", "libv.so", |bytes| {
        let at = position(bytes, b"V_1");
        bytes[at + 2] = b'0';
    });
    bench.audit("v.so libv.so", 1).finds("error[needed-library]", "version `V_1`");

    let real = bench.run(&[
        "hello",
        "--format",
        "json",
        "--sysroot",
        bench.0.root().to_str().unwrap(),
        "--cpu",
        "3A6000",
    ]);
    let sonames: Vec<_> =
        real.exits(0).json()["files"].as_array().unwrap().iter().map(|file| file["soname"].clone()).collect();
    assert_eq!(sonames, [json!(null), json!("ld-linux-loongarch-lp64d.so.1"), json!("libc.so.6")]);
}

#[test]
fn a_starter_does_not_vouch_for_what_it_carries() {
    let bench = Bench::new(
        "zip -q a.zip bad.so; cat good.so a.zip > zipped; (cat good.so; seq 2000) > trailed; (cat good.so; seq 20) > signed
         (cat good.so; head -c 99 /dev/zero; gzip < bad.so) > padded
         loongarch64-linux-gnu-objcopy --add-section pydata=a.zip good.so frozen",
    );
    assert_eq!(bench.audit("zipped", 3).finds("warning[packed-code]", "an archive").0["runs_on"], json!([]));
    bench.audit("padded", 3).finds("warning[packed-code]", "an archive");
    bench.audit("frozen", 3).finds("warning[packed-code]", "PyInstaller");
    bench.edit("good.so", "app", |bytes| bytes[8..11].copy_from_slice(b"AI\x02"));
    bench.audit("app", 3).finds("warning[packed-code]", "AppImage");
    bench.audit("trailed", 0).finds("warning[packed-code]", "8,893 bytes");
    bench.audit("signed", 0).finds_nothing();
}

#[test]
fn the_size_of_a_signal_set_tells_a_static_programs_world() {
    let bench = Bench::new(
        r"for size in 8 16; do
            printf '.globl _start\n_start: li.w $a3, %s\nli.w $a7, 135\nsyscall 0\nb _start\n' $size > $size.s
            cc -static -nostdlib $size.s -o $size
            # Go's stubs take the size from their caller, on the stack.
            printf '.globl _start\n_start: li.w $t0, %s\nst.w $t0, $sp, 32\nbl stub\nb _start\n' $size > $size.s
            printf 'stub: addi.d $sp, $sp, -16\nld.w $a3, $sp, 48\nli.w $a7, 135\nsyscall 0\nret\n' >> $size.s
            cc -static -nostdlib $size.s -o stub-$size
        done",
    );
    let old = bench.audit("16", 1).finds("error[wrong-world]", "signal set of 16 bytes");
    assert_eq!(old.files()[0]["world"], "old");
    bench.audit("stub-16", 1).finds("error[wrong-world]", "signal set of 16 bytes");
    bench.audit("stub-8 --world old", 1).finds("error[wrong-world]", "signal set of 8 bytes");
    // As an early new-world Go program has them.
    bench.edit("8", "8", |bytes| bytes[E_FLAGS] = 0x03);
    assert_eq!(bench.audit("8", 0).finds_nothing().files()[0]["world"], "new");
}
