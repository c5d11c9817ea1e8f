//! `audit`: containers, damage and limits.

use crate::audit_support::{Bench, position};

const RPM: &str = r#"
rpm() {
    output=$1; shift
    printf '%s\n' 'Name: demo' 'Version: 1' 'Release: 1' 'Summary: d' 'License: MIT' 'AutoReqProv: no' '%description' 'd' \
        '%install' "mkdir -p %{buildroot}/opt; cp $PWD/bad.so $PWD/good.so %{buildroot}/opt" \
        'cd %{buildroot}/opt; ln bad.so bad.hard; ln -s good.so link; echo odd > a.txt; echo x >> a.txt' '%files' '/opt' > demo.spec
    rpmbuild -bb --quiet --target loongarch64 -D "_topdir $PWD/top" -D "_tmppath $PWD/top" -D "_dbpath $PWD/top/db" -D '__os_install_post %{nil}' \
        -D '_build_id_links none' -D 'debug_package %{nil}' "$@" demo.spec
    mv top/RPMS/*/demo-1-1.*.rpm "$output"
}
"#;

const DEB: &str = r#"
mkdir -p deb/DEBIAN deb/opt; cp bad.so good.so deb/opt
printf 'Package: demo\nVersion: 1\nArchitecture: loong64\nMaintainer: m\nDescription: d\n' > deb/DEBIAN/control
"#;

#[test]
fn every_container_is_known_by_its_content() {
    let bench = Bench::new(&format!(
        r#"{RPM}{DEB}
        mkdir in opt; cp bad.so good.so opt; both="opt/bad.so opt/good.so"
        for format in gnu pax ustar v7; do tar cf in/tar-$format --format=$format $both; done
        for packer in gzip xz zstd bzip2 pzstd; do $packer < in/tar-gnu > in/tar-$packer; done
        (head -c 5000 in/tar-gnu | gzip; tail -c +5001 in/tar-gnu | gzip; head -c 99 /dev/zero) > in/tar-gzip-twice
        for packer in none gzip xz zstd; do dpkg-deb -Z$packer -b deb in/deb-$packer; done
        for payload in w.ufdio w6.gzdio w2.xzdio w3.zstdio w2.lzdio; do rpm in/rpm-$payload -D "_binary_payload $payload"; done
        rpm in/rpm-4 -D '_rpmformat 4'; rpm in/rpm-6 -D '_rpmformat 6'
        ls $both | cpio -o -H newc > in/cpio
        zip -q a.zip $both; mv a.zip in/zip; zip -q -fz a.zip $both; mv a.zip in/zip64; zip -q - $both | cat > in/zip-streamed
        (echo '#!/bin/sh'; cat in/zip) > in/zip-after-script
        python3 - <<END
import zipfile
for method in "STORED", "BZIP2", "LZMA":
    with zipfile.ZipFile("in/zip-" + method, "w", getattr(zipfile, "ZIP_" + method)) as z:
        z.write("opt/bad.so"); z.write("opt/good.so")
END"#
    ));
    let inputs = bench.sh("ls in");
    assert_eq!(inputs.lines().count(), 29);
    for name in inputs.lines() {
        let report = bench.audit(&format!("in/{name}"), 1);
        let mut verdicts = report.verdicts();
        verdicts.sort();
        assert_eq!(verdicts, [format!("fails in/{name}!opt/bad.so"), format!("fits in/{name}!opt/good.so")]);
        assert!(report.files().iter().any(|file| file["instructions"]["lasx"] == 3));
    }
}

#[test]
fn containers_nest_and_names_stay_whole() {
    let bench = Bench::new(&format!(
        r#"{DEB}
        cp bad.o a-member-with-a-long-name.o; ar rc lib.a good.o a-member-with-a-long-name.o; ar rcT thin.a bad.o
        wheel demo-1.0-py3-none-linux_loongarch64.whl lib.a; rm deb/opt/*; mv demo-*.whl deb/opt
        mkdir '龙 芯'; dpkg-deb -b deb '龙 芯/d.deb'; xz < bad.so > '龙 芯/m.xz'; tar czf all.tgz --sort=name '龙 芯'
        LC_ALL=C zip -q a.zip '龙 芯/m.xz'"#
    ));
    let wheel = "all.tgz!龙 芯/d.deb!opt/demo-1.0-py3-none-linux_loongarch64.whl";
    assert_eq!(
        bench.audit("all.tgz thin.a a.zip", 1).verdicts(),
        [
            format!("fits {wheel}!demo/lib.a!good.o"),
            format!("fails {wheel}!demo/lib.a!a-member-with-a-long-name.o"),
            "fails all.tgz!龙 芯/m.xz".to_owned(),
            "fails thin.a!bad.o".to_owned(),
            "fails a.zip!龙 芯/m.xz".to_owned(),
        ]
    );
}

#[test]
fn a_pipe_is_an_input() {
    let bench = Bench::new("tar czf a.tgz bad.so");
    let script = format!("cat a.tgz | '{}' audit /dev/stdin", crate::support::BINARY);
    let mut shell = std::process::Command::new("sh");
    crate::support::run(shell.args(["-c", &script]).current_dir(bench.0.dir()))
        .exits(1)
        .says("/dev/stdin!bad.so");
}

#[test]
fn a_directory_is_walked_without_its_links_and_pipes() {
    let bench = Bench::new(
        "mkdir -p d/.hidden; cp good.so d/.hidden; cd d; ln -s .hidden/good.so in.so; ln -s ../bad.so out.so; ln -s . loop
         mkfifo pipe; echo 'GROUP ( libx.so.1 )' > libx.so; cd ..; ln -s d link",
    );
    let report = bench.audit("d", 0);
    assert_eq!(report.verdicts(), ["fits d/.hidden/good.so"]);
    assert_eq!(report.0["not_checked"][0], "links that lead out of their directory: d/out.so");
    assert_eq!(bench.audit("link d/out.so", 1).verdicts(), ["fits link/.hidden/good.so", "fails d/out.so"]);
}

#[test]
fn input_with_no_elf_file_exits_2() {
    let bench = Bench::new(
        "mkdir empty; tar czf sources.tgz good.c; wheel demo-1.0-py3-none-any.whl good.c; ar rc none.a
         loongarch64-linux-gnu-objcopy --only-keep-debug bad.so bad.debug",
    );
    for input in
        ["empty", "good.c", "sources.tgz", "demo-1.0-py3-none-any.whl", "none.a", "bad.debug", "/dev/null"]
    {
        bench.audit(input, 2).finds("error[nothing-to-audit]", input);
    }
    bench.audit("good.c good.so", 0).finds("warning[nothing-to-audit]", "good.c");
    bench.audit("missing good.so", 2).finds("error[unreadable]", "No such file");
    assert_eq!(bench.run(&["good.c"]).exits(2).stderr, "error: good.c: no ELF file in this input\n");
}

#[test]
fn one_bad_member_does_not_hide_the_rest() {
    let bench = Bench::new(
        "head -c 900 good.so > cut; : > empty.so; gzip < good.so | head -c 300 > cut.gz
         tar cf a.tar cut empty.so cut.gz good.so; zip -q a.zip cut bad.so; zip -q b.zip bad.so good.so
         zip -q -P secret c.zip bad.so; zip -q c.zip good.so; tar cf b.tar bad.so good.so; head -c -20000 b.tar > cut.tar",
    );
    let verdicts =
        ["unproven a.tar!cut", "unproven a.tar!empty.so", "unproven a.tar!cut.gz", "fits a.tar!good.so"];
    let report = bench.audit("a.tar", 2);
    assert_eq!(report.verdicts(), verdicts);
    assert_eq!(report.0["runs_on"], serde_json::json!([]));
    assert_eq!(bench.audit("a.zip", 1).verdicts(), ["unproven a.zip!cut", "fails a.zip!bad.so"]);
    // One flipped bit may inflate to the same bytes.
    bench.edit("b.zip", "b.zip", |bytes| bytes[300..316].fill(0x55));
    assert_eq!(bench.audit("b.zip", 2).verdicts(), ["unproven b.zip!bad.so", "fits b.zip!good.so"]);
    let report = bench.audit("c.zip", 2).finds("error[unreadable]", "encrypted");
    assert_eq!(report.verdicts(), ["unproven c.zip!bad.so", "fits c.zip!good.so"]);
    assert_eq!(bench.audit("cut.tar", 1).verdicts(), ["unproven cut.tar", "fails cut.tar!bad.so"]);
}

#[test]
fn an_archive_that_still_looks_whole_does_not_pass() {
    let bench = Bench::new(
        r#"ar rcs lib.a good.o bad.o; tar cf a.tar good.so bad.so
        zip -q inner.zip good.so; zip -q -0 outer.zip inner.zip bad.so
        python3 -W ignore -c 'import zipfile; z = zipfile.ZipFile("twice.zip", "w"); z.write("bad.so", "x"); z.write("good.so", "x"); z.close()'
        cp bad.so sparse.so; truncate -s 1M sparse.so; tar cSf pax.tar --format=pax good.so sparse.so; tar cSf gnu.tar --format=gnu sparse.so
        printf '7z\274\257\047\034' > a.7z"#,
    );
    bench.edit("lib.a", "cut.a", |bytes| bytes.truncate(position(bytes, b"bad.o/")));
    bench.audit("cut.a", 2).finds("error[unreadable]", "index lists members past its end");
    bench.edit("a.tar", "cut.tar", |bytes| bytes.truncate(position(bytes, b"bad.so")));
    bench.audit("cut.tar", 2).finds("error[unreadable]", "no end marker");
    bench.edit("outer.zip", "cut.zip", |bytes| bytes.truncate(position(bytes, b"bad.so") + 100));
    bench.audit("cut.zip", 2).finds("error[unreadable]", "cut off");
    bench.audit("twice.zip", 2).finds("error[unreadable]", "repeats a name");
    bench.audit("pax.tar", 2).finds("error[unreadable]", "sparse");
    bench.audit("gnu.tar", 1).finds("error[isa-above-profile]", "gnu.tar!sparse.so");
    bench.audit("a.7z good.so", 2).finds("error[unreadable]", "7z");
}

#[test]
fn the_stated_limits_hold() {
    let bench = Bench::new(
        r#"cp good.so 0; for n in $(seq 13); do gzip < $((n - 1)) > $n; done
        python3 - <<END
import lzma, tarfile, zipfile, zlib
xz = bytearray(lzma.compress(b"x")); xz[16] = 38; xz[20:24] = zlib.crc32(xz[12:20]).to_bytes(4, "little")
open("wide.xz", "wb").write(xz)
open("wide.zst", "wb").write(bytes.fromhex("28b52ffd00a8010000"))
for name, size in ("member.tar", 5 << 30), ("total.tar", 33 << 30):
    info = tarfile.TarInfo("x"); info.size = size
    open(name, "wb").write(info.tobuf() + open("good.so", "rb").read())
with zipfile.ZipFile("total.zip", "w", zipfile.ZIP_DEFLATED) as z:
    z.write("good.so"); z.infolist()[0].file_size = 33 << 30
END"#,
    );
    for name in ["wide.xz", "wide.zst"] {
        bench.audit(name, 2).finds("error[unreadable]", "limit of 1 GiB");
    }
    bench.audit("12", 0);
    bench.audit("13", 2).finds("error[unreadable]", "nested more than 12 deep");
    bench.audit("member.tar", 2).finds("error[unreadable]", "limit of 4 GiB");
    bench.audit("total.tar", 2).finds("error[unreadable]", "limit of 32 GiB");
    bench.audit("total.zip", 2).finds("error[unreadable]", "limit of 32 GiB");
}

#[test]
fn foreign_code_fails_unless_it_is_excluded() {
    let bench = Bench::new(
        "mkdir x86 la; gcc -shared good.c -o x86/z.so; cp good.so la/z.so; zip -qr a.jar x86 la; gcc -m32 -c good.c -o i386.o",
    );
    let report = bench.audit("a.jar i386.o", 1).finds("error[foreign-architecture]", "x86-64");
    let architectures: Vec<_> =
        report.files().iter().map(|file| file["architecture"].as_str().unwrap()).collect();
    assert_eq!(architectures, ["x86-64", "loongarch64", "x86"]);
    assert_eq!(bench.audit("a.jar --exclude x86", 0).0["excluded"][0], "a.jar!x86/z.so");
    bench.audit("a.jar --exclude *.so", 2);
    bench.0.write("mac.so", b"\xcf\xfa\xed\xfe\x0c\0\0\x01");
    bench.audit("mac.so good.so", 1).finds("error[foreign-architecture]", "Mach-O");
}

#[test]
fn a_self_extracting_script_is_opened() {
    let bench = Bench::new(
        r"script() { printf '#!/bin/sh\ntail -n +3 $0 | tar x; exit\n'; cat; }
        tar cz bad.so | script > gzip.run; tar c bad.so | script > tar.run; script < bad.so > elf.run
        zip -q - bad.so | script | head -c -30 > cut.run; (printf '\0'; seq 2000) | script > odd.run; seq 2000 | script > plain.sh",
    );
    assert_eq!(
        bench.audit("gzip.run tar.run elf.run --strict", 1).verdicts(),
        ["fails gzip.run!(payload)!bad.so", "fails tar.run!(payload)!bad.so", "fails elf.run!(payload)"]
    );
    bench.audit("cut.run good.so", 2).finds("error[unreadable]", "cut.run");
    bench.audit("odd.run good.so", 0).finds("warning[packed-code]", "8,894 bytes after the script");
    assert_eq!(bench.audit("plain.sh good.so", 0).verdicts(), ["fits good.so"]);
}

#[test]
fn a_good_file_does_not_cover_for_a_neighbour_that_was_not_read() {
    let bench = Bench::new(
        r#"mkdir in; zip -q a.whl bad.so; tar cf a.tar bad.so; tar czf a.txz bad.so
        for name in a.whl a.tar a.txz; do (head -c 512 /dev/zero; tail -c +513 $name) > in/$name; done
        printf 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n' > in/lfs.so
        printf '<!DOCTYPE html>\n<title>404</title>\n' > in/page.so
        (head -c 1080 /dev/zero; printf '\123\357\1\0\1\0') > in/rootfs; printf 'QFI\373\0\0\0\3' > in/disk
        tar czf empty.tar.gz -T /dev/null; ln -s good.so link.so; ln -s good.so link.jar; zip -qy links.zip good.so link.*"#,
    );
    for name in bench.sh("ls in").lines() {
        bench.audit(&format!("good.so in/{name}"), 2).finds("error[unreadable]", name);
    }
    assert_eq!(bench.audit("empty.tar.gz links.zip", 0).verdicts(), ["fits links.zip!good.so"]);
}

#[test]
fn a_tar_member_of_an_unknown_type_is_a_file() {
    let bench = Bench::new(
        r#"python3 -c 'import tarfile; t = tarfile.open("a.tar", "w"); i = t.gettarinfo("bad.so"); i.type = b"Z"; t.addfile(i, open("bad.so", "rb")); t.add("good.so"); t.close()'"#,
    );
    assert_eq!(bench.audit("a.tar --strict", 1).verdicts(), ["fails a.tar!bad.so", "fits a.tar!good.so"]);
}

#[test]
fn an_rpm_is_held_to_its_checksum() {
    let bench = Bench::new(&format!(
        "{RPM} cp good.so bad.so; for format in 4 6; do rpm $format.rpm -D '_binary_payload w.ufdio' -D \"_rpmformat $format\"; done"
    ));
    for name in ["4.rpm", "6.rpm"] {
        bench.audit(name, 0);
        bench.edit(name, name, |bytes| {
            let at = position(bytes, b"odd\nx\n");
            bytes[at] = b'a';
        });
        bench.audit(name, 2).finds("error[unreadable]", "does not match its checksum");
    }
}
