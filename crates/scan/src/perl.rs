//! Perl scripts that write assembly, as OpenSSL's do.

use crate::{
    arch::Arch::Loong,
    hit::Hit,
    rules::x86_only,
    script::build::Build,
    tree::{FileId, SourceTree},
    truth::Truth,
};

/// The first x86 instruction, whether it is text (`mov %rax,%rbx`) or a call (`&mov("eax","ebx")`).
pub fn x86_assembly(file: FileId, text: &str) -> Option<Hit> {
    text.lines().zip(1..).find_map(|(line, number)| {
        let statement = line.split('#').next()?.trim_start().trim_start_matches('&');
        let mnemonic = statement.split(['(', ' ', '\t']).next()?;
        (x86_only::in_assembly(mnemonic).is_some() && x86_only::has_register(statement))
            .then(|| x86_only::ASSEMBLY.at(file, number, mnemonic, Truth::Yes))
    })
}

/// The script counts if the build wants an object of its name, and the tree has no source for that.
pub fn check(tree: &SourceTree, build: &Build, hit: Hit) -> Hit {
    let path = &tree.files[hit.file].path;
    let stem = path.rsplit_once('.').map_or(&**path, |(stem, _)| stem);
    let has_source = ["c", "s", "S"].iter().any(|end| tree.find(&format!("{stem}.{end}")).is_some());
    Hit { reach: if has_source { Truth::No } else { build.compiles(path, Loong, true) }, ..hit }
}
