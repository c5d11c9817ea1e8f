use std::collections::BTreeSet;

use loongsmith_report::{Rule, listed};
use loongsmith_target::{GlibcVersion, Loader, System, World};

use crate::{
    file_report::FileReport,
    input::error::ReadError,
    options::Options,
    subject::Subject,
    wheel::{TagLibc, Wheel},
};

pub const RULE: Rule = Rule {
    id: "wheel-tag",
    summary: "A wheel whose tags do not match each other or its contents.",
    docs: "
**Fails** when:

- the file's name and its `WHEEL` file give different tags, or either is missing;
- it holds LoongArch code and is tagged `any`, or for another platform, as a cross build's wheel often is;
- it has only `manylinux` tags before 2.36, which only the old world has, and the target is the new;
- it has only `manylinux` tags after `--glibc`, or after the old world's 2.28, so that the target's pip refuses it;
- a `manylinux` wheel needs musl, or a `musllinux` wheel glibc;
- an extension's name, such as `_core.cpython-313-x86_64-linux-gnu.so`, is one that the tagged Python never imports.

**A warning** for machine code under `Root-Is-Purelib: true`. No tag tells the CPU profile.
",
};

const RETAG: &str = "retag it with `python -m wheel tags`";

fn quoted<T: AsRef<str>>(tags: impl IntoIterator<Item = T>) -> String {
    listed(tags.into_iter().map(|tag| format!("`{}`", tag.as_ref())), 4)
}

pub fn check_wheel(wheel: &Wheel, options: &Options, file: &mut FileReport) {
    if wheel.dist_info.is_none() || wheel.stated_tags.is_empty() {
        let message = "the wheel does not have exactly one `.dist-info/WHEEL` file that states its tags";
        file.fail(RULE.error(message).help("pack it with a build backend or `python -m wheel pack`"));
    } else if let Some(named) = wheel.name_tags.as_ref().filter(|&named| *named != wheel.stated_tags) {
        let finding = RULE.error("the wheel's name and its `WHEEL` file give different tags");
        let notes = [format!("name: {}", quoted(named)), format!("WHEEL: {}", quoted(&wheel.stated_tags))];
        file.fail(finding.notes(notes).help(format!("do not rename a wheel; {RETAG}")));
    }
    if wheel.is_named_whl && wheel.name_tags.is_none() {
        let finding = RULE.warning("installers refuse a wheel of this name");
        file.remark(finding.help("name it NAME-VERSION-PYTHON-ABI-PLATFORM.whl"));
    }
    if let Some(limit) =
        options.glibc.or(System::of(options.world).glibc().filter(|_| options.world == World::Old))
        && wheel.libc_tags().next().is_some()
        && wheel.libc_tags().all(|(_, libc)| matches!(libc, TagLibc::Glibc(version) if version > limit))
    {
        let tags = quoted(wheel.libc_tags().map(|(tag, _)| tag));
        let finding = RULE.error(format!("with glibc {limit}, pip refuses a wheel tagged {tags}"));
        file.fail(finding.help(format!("if it needs no newer glibc, {RETAG}")));
    }
    let too_old = |libc| matches!(libc, TagLibc::Glibc(version) if version < GlibcVersion::FIRST_NEW);
    if options.world == World::New
        && wheel.libc_tags().next().is_some()
        && wheel.libc_tags().all(|(_, libc)| too_old(libc))
    {
        let finding = RULE
            .error(format!("{} is a tag of the old world", quoted(wheel.libc_tags().map(|(tag, _)| tag))));
        file.fail(finding.help("tag it `manylinux_2_36_loongarch64` or later, or audit with `--world old`"));
    }
}

pub fn check(subject: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    let Some(wheel) = subject.place.wheel.as_deref().filter(|wheel| !wheel.tags().is_empty()) else {
        return Ok(());
    };
    let others: BTreeSet<_> =
        wheel.platforms().into_iter().filter(|&tag| wheel.libc_tags().all(|(ours, _)| ours != tag)).collect();
    if !others.is_empty() {
        let finding = RULE.error(format!("LoongArch code in a wheel tagged {}", quoted(others)));
        file.fail(finding.help(
            "build it with `_PYTHON_HOST_PLATFORM=linux-loongarch64`, or retag it `linux_loongarch64`",
        ));
    } else if wheel.is_pure {
        let finding = RULE.warning("machine code in a wheel that says `Root-Is-Purelib: true`");
        file.remark(finding.help("tell the build backend that the package is not pure Python"));
    }

    let links = || subject.elf.dynamic.needed.iter().chain(&subject.elf.interpreter);
    let needs_musl = links().any(|name| Loader::named(name) == Some(Loader::MUSL) || name == "libc.so");
    let needs_glibc = links().any(|name| name == "libc.so.6") || file.needs.glibc.is_some();
    let broken = wheel.libc_tags().find_map(|(tag, libc)| match libc {
        TagLibc::Glibc(_) if needs_musl => Some((tag, "musl")),
        TagLibc::Musl if needs_glibc => Some((tag, "glibc")),
        _ => None,
    });
    if let Some((tag, libc)) = broken {
        let finding = RULE.error(format!("linked against {libc}, in a wheel tagged `{tag}`"));
        file.fail(finding.help(format!("build it against the other C library, or {RETAG}")));
    }
    check_extension_name(subject.place.name(), wheel, file);
    Ok(())
}

/// CPython imports `NAME.cpython-VERSION-TRIPLET.so` only if both parts are its own.
fn check_extension_name(name: &str, wheel: &Wheel, file: &mut FileReport) {
    let Some(suffix) = name.strip_suffix(".so").and_then(|name| Some(name.rsplit_once(".cpython-")?.1))
    else {
        return;
    };
    let (version, triplet) = suffix.split_once('-').unwrap_or((suffix, ""));
    if !triplet.is_empty() && !triplet.starts_with("loongarch64-") {
        let finding =
            RULE.error(format!("a LoongArch Python never imports an extension named for `{triplet}`"));
        file.fail(
            finding.help("build with the target's `sysconfig` data, so that `EXT_SUFFIX` names loongarch64"),
        );
    }
    let abis = wheel.tag_parts(1);
    if !abis.contains(&*format!("cp{version}"))
        && abis.iter().any(|abi| abi.starts_with("cp") || *abi == "abi3")
    {
        let finding =
            RULE.error(format!("an extension for `cp{version}` alone, in a wheel tagged {}", quoted(abis)));
        file.fail(finding.help(format!("build it for the tagged Python, or {RETAG}")));
    }
}
