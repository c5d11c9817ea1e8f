use loongsmith_report::{Rule, listed};
use loongsmith_target::{GlibcVersion, Loader};

use crate::{
    file_report::FileReport, input::error::ReadError, rules::system::newer_than, subject::Subject,
    wheel::TagLibc,
};

pub const RULE: Rule = Rule {
    id: "wheel-policy",
    summary: "A library or a symbol version that the wheel's `manylinux` or `musllinux` tag does not promise.",
    docs: "
**Fails.** pip installs the wheel on any system that the tag fits, and the import then fails on some of them. The policies are
those of auditwheel 6.8. A wheel with several tags is held to the oldest, and one tagged `linux_loongarch64` to none.

| Tag, from | `GLIBCXX` | `CXXABI` | `GCC` | `ZLIB` |
|---|---|---|---|---|
| `manylinux_2_17` (old world) | 3.4.19 | 1.3.7 | 4.7.0 | 1.2.5.2 |
| `manylinux_2_24` | 3.4.22 | 1.3.10 | 4.7.0 | 1.2.5.2 |
| `manylinux_2_27` | 3.4.24 | 1.3.11 | 7.0.0 | 1.2.9 |
| `manylinux_2_36` (new world) | 3.4.30 | 1.3.13 | 7.0.0 | 1.2.9 |
| `manylinux_2_37` | 3.4.30 | 1.3.13 | 7.0.0 | 1.2.12 |
| `manylinux_2_39` | 3.4.32 | 1.3.15 | 14.0.0 | 1.2.12 |
| `manylinux_2_40` | 3.4.33 | 1.3.15 | 14.0.0 | 1.2.12 |

auditwheel has no policy for the old world, so those rows are AArch64's. A tag after 2.41 sets no limit on these versions.

A `manylinux` wheel may leave to the system only glibc, GCC's runtime libraries (not `libgomp` or `libgfortran`), zlib, Expat, GLib,
`libGL` and five libraries of X11; a `musllinux` wheel only musl and zlib. Neither may import zlib's private symbols.
",
};

/// The first glibc of each policy, and the last version of each family in it.
const POLICIES: [(u32, [&str; 5]); 7] = [
    (0, ["GLIBCXX_3.4.19", "CXXABI_1.3.7", "GCC_4.7.0", "ZLIB_1.2.5.2", "LIBATOMIC_1.0"]),
    (24, ["GLIBCXX_3.4.22", "CXXABI_1.3.10", "GCC_4.7.0", "ZLIB_1.2.5.2", "LIBATOMIC_1.2"]),
    (27, ["GLIBCXX_3.4.24", "CXXABI_1.3.11", "GCC_7.0.0", "ZLIB_1.2.9", "LIBATOMIC_1.2"]),
    (36, ["GLIBCXX_3.4.30", "CXXABI_1.3.13", "GCC_7.0.0", "ZLIB_1.2.9", "LIBATOMIC_1.2"]),
    (37, ["GLIBCXX_3.4.30", "CXXABI_1.3.13", "GCC_7.0.0", "ZLIB_1.2.12", "LIBATOMIC_1.2"]),
    (39, ["GLIBCXX_3.4.32", "CXXABI_1.3.15", "GCC_14.0.0", "ZLIB_1.2.12", "LIBATOMIC_1.2"]),
    (40, ["GLIBCXX_3.4.33", "CXXABI_1.3.15", "GCC_14.0.0", "ZLIB_1.2.12", "LIBATOMIC_1.2"]),
];
const LAST_POLICY: u32 = 41;

#[rustfmt::skip]
const MANYLINUX_LIBRARIES: &[&str] = &[
    "libc.so.6", "libm.so.6", "libmvec.so.1", "libanl.so.1", "libdl.so.2", "librt.so.1", "libnsl.so.1", "libutil.so.1",
    "libpthread.so.0", "libresolv.so.2", "libatomic.so.1", "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1", "libexpat.so.1",
    "libglib-2.0.so.0", "libgobject-2.0.so.0", "libgthread-2.0.so.0", "libGL.so.1", "libX11.so.6", "libXext.so.6",
    "libXrender.so.1", "libICE.so.6", "libSM.so.6",
];
const MUSLLINUX_LIBRARIES: &[&str] = &["libc.so", "libz.so.1"];
/// Only some builds of zlib export these.
const PRIVATE_TO_ZLIB: &str = "_dist_code _length_code _tr_align _tr_flush_block _tr_init _tr_stored_block _tr_tally \
    deflate_copyright gzflags inflate_copyright inflate_fast inflate_table z_errmsg z_vstring zcalloc zcfree";

pub fn check(Subject { elf, place, .. }: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    let Some(wheel) = &place.wheel else { return Ok(()) };
    let glibc = |libc| if let TagLibc::Glibc(version) = libc { Some(version) } else { None };
    let promising = wheel.libc_tags().filter(|(_, libc)| *libc != TagLibc::Unstated);
    let Some((tag, libc)) = promising.min_by_key(|(_, libc)| glibc(*libc)) else { return Ok(()) };
    let is_outside = |name: &str| !wheel.file_names.contains(name);

    let promised = if libc == TagLibc::Musl { MUSLLINUX_LIBRARIES } else { MANYLINUX_LIBRARIES };
    let needed = elf.dynamic.needed.iter().filter(|name| is_outside(name) && Loader::named(name).is_none());
    let lacking =
        listed(needed.filter(|name| !promised.contains(&name.as_str())).map(|name| format!("`{name}`")), 5);
    if !lacking.is_empty() {
        let finding = RULE.error(format!("needs {lacking}, which the tag `{tag}` does not promise"));
        file.fail(finding.help(
            "carry it in the wheel, as `auditwheel repair` does, or tag the wheel `linux_loongarch64`",
        ));
    }

    if let Some(GlibcVersion { minor: minor @ ..=LAST_POLICY, .. }) = glibc(libc) {
        let needs = || elf.dynamic.required_versions().filter(|need| is_outside(&need.library));
        let is_enough = |last: &[&str; 5]| last.iter().all(|last| newer_than(last, needs()).is_none());
        let enough = POLICIES.iter().find(|(_, last)| is_enough(last));
        let enough = enough.map_or("linux".to_owned(), |(first, _)| format!("manylinux_2_{first}"));
        for last in
            POLICIES.iter().rfind(|(first, _)| *first <= minor).into_iter().flat_map(|policy| policy.1)
        {
            let Some(need) = newer_than(last, needs()) else { continue };
            let message = format!(
                "needs `{}` of `{}`, but the tag `{tag}` promises only `{last}`",
                need.version, need.library
            );
            let help = format!(
                "link that library statically, build against an older one, or tag the wheel `{enough}_loongarch64`"
            );
            file.fail(RULE.error(message).help(help));
        }
    }

    if elf.dynamic.needed.iter().any(|name| name == "libz.so.1" && is_outside(name)) {
        let imports = elf.imports()?;
        let private =
            imports.iter().filter(|import| PRIVATE_TO_ZLIB.split(' ').any(|name| name == import.name));
        let private = listed(private.map(|import| format!("`{}`", import.name)), 5);
        if !private.is_empty() {
            let finding =
                RULE.error(format!("imports {private} from zlib, which the tag `{tag}` does not promise"));
            file.fail(finding.help("carry zlib in the wheel, or link it statically"));
        }
    }
    Ok(())
}
