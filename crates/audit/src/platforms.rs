//! Packages that carry a build for each of many platforms, and choose one when they run.

use std::collections::{HashMap, HashSet};

use crate::{rules, subject::Examined};

/// The words with which paths name other platforms.
const OTHERS: &str = "x86 x64 amd64 ia32 i386 i486 i586 i686 ia64 arm armel armhf armv5 armv6 armv7 armv7l arm64 aarch64 \
    ppc ppc64 ppc64le powerpc powerpc64 powerpc64le s390 s390x riscv64 mips mipsel mips64 mips64el mips64le sparc sparcv9 \
    linux32 linux64 sw64 win win32 win64 windows darwin mac macos macosx osx aix sunos solaris freebsd openbsd netbsd dragonflybsd android";
const LOONGARCH: &str = "loong64 loongarch loongarch64 la64";
/// These say no more about what a file is.
const NEUTRAL: &str = "linux gnu glibc musl unknown 32 64";

fn words(path: &str) -> impl Iterator<Item = String> {
    path.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_ascii_lowercase)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

/// The path from the package on, or from the directory that was the input.
fn inner_path(examined: &Examined) -> &str {
    let path = &examined.file.path;
    path.split_once('!').map_or(&path[examined.place.input_len.min(path.len())..], |(_, member)| member)
}

fn names(list: &str, examined: &Examined) -> bool {
    words(inner_path(examined)).any(|word| is_among(list, &word))
}

/// The file's name, without what tells its platform.
fn component(examined: &Examined) -> Vec<String> {
    let is_platform = |word: &String| [OTHERS, LOONGARCH, NEUTRAL].iter().any(|list| is_among(list, word));
    words(examined.place.name()).filter(|word| !is_platform(word)).collect()
}

/// Takes out the files that an input keeps for other platforms, if it has their like for LoongArch, and returns their paths.
pub fn set_aside(files: &mut Vec<Examined>) -> Vec<String> {
    let input = |examined: &Examined| examined.place.order[0];
    let mut ours = HashMap::<_, HashSet<_>>::new();
    for examined in files.iter().filter(|it| it.file.is_loongarch64() && names(LOONGARCH, it)) {
        ours.entry(input(examined)).or_default().insert(component(examined));
    }
    let is_theirs = |examined: &mut Examined| {
        let is_foreign = examined
            .file
            .findings
            .iter()
            .any(|it| it.is(&rules::foreign::RULE) || it.is(&rules::unreadable::RULE));
        if !is_foreign || !names(OTHERS, examined) || names(LOONGARCH, examined) {
            return false;
        }
        // Windows and macOS have helpers of their own, but whatever x86-64 Linux gets, LoongArch needs too.
        let is_needed = examined.file.architecture.as_deref() == Some("x86-64");
        let is_covered =
            ours.get(&input(examined)).is_some_and(|ours| !is_needed || ours.contains(&component(examined)));
        if !is_covered {
            rules::foreign::note_no_counterpart(&mut examined.file);
        }
        is_covered
    };
    files.extract_if(.., is_theirs).map(|examined| examined.file.path).collect()
}
