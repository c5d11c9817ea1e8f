//! File times, which make goes by. They are in no fingerprint and no record, so the user's must not reach a build.

use std::{
    io::Read,
    path::Path,
    time::{Duration, SystemTime},
};

use loongsmith_archive::EPOCH;
use loongsmith_base::{
    Result,
    tree::{Content, Tree},
};

/// Whether these first bytes are of ELF, either kind of `ar` archive, LLVM bitcode, GCC's precompiled headers or a
/// message catalogue.
pub fn is_compiled(head: &[u8]) -> bool {
    let magics: [&[u8]; 6] =
        [b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde", b"gpch", b"\xde\x12\x04\x95"];
    magics.iter().any(|magic| head.starts_with(magic))
}

/// Writes the tree with one time for all files, except that compiled code is older than any source. What another build
/// left there is then made again wherever there is a rule for it.
pub fn write_with_fixed_times(tree: &Tree, dir: &Path) -> Result<()> {
    tree.write(dir)?;
    for (path, _) in tree.0.iter().filter(|(_, content)| matches!(content, Content::File { .. })) {
        let (file, mut head) = (fs_err::File::open(dir.join(path))?, Vec::new());
        (&file).take(8).read_to_end(&mut head)?;
        let seconds = if is_compiled(&head) { EPOCH - 86_400 } else { EPOCH };
        file.file().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_get_one_time_and_objects_an_earlier_one() {
        let files: [(&str, &[u8]); 4] =
            [("a.c", b"int a;"), ("d/b.h", b""), ("a.o", b"\x7fELF\x02"), ("a.a", b"!<arch>\n")];
        let tree = Tree(files.map(|(name, bytes)| (name.into(), Content::embedded(bytes, false))).into());
        let dir = tempfile::tempdir().unwrap();
        write_with_fixed_times(&tree, dir.path()).unwrap();
        let [source, header, object, archive] =
            files.map(|(name, _)| dir.path().join(name).metadata().unwrap().modified().unwrap());
        assert_eq!(source, SystemTime::UNIX_EPOCH + Duration::from_secs(EPOCH));
        assert!(header == source && object < source && archive < source);
    }
}
