use loongsmith_report::Rule;

use crate::{
    cargo,
    hit::{Hit, kinds},
    source::Source,
    tree::{File, Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "page-size",
    summary: "Pages are taken to be 4 KiB, while most LoongArch kernels have 16 KiB.",
    docs: "
`mmap` and `mprotect` refuse an address or an offset that is not a multiple of the real size. In code that maps memory,
scan reports 4096 as a page size, an alignment or a mask; a 4096-byte buffer, or a database's page, is no finding. Where
it is less clear that a page is meant, rounding to 4096 is a note. jemalloc
fixes the size when it is configured. A distribution's QEMU has 4 KiB pages and hides all this; `loongsmith run` has 16 KiB.

```c
mprotect((void *)((uintptr_t)code & ~4095), 4096, PROT_READ | PROT_EXEC);
```
",
};

pub const JEMALLOC_HELP: &str =
    "configure jemalloc with `--with-lg-page=16`; for Rust, set `JEMALLOC_SYS_WITH_LG_PAGE=16`";

kinds! {
    FIXED: Warning, "4 KiB stands for the page size: {}",
        "with 16 KiB pages, mapping or protecting such a range fails or touches its neighbours",
        "ask `sysconf(_SC_PAGESIZE)`";
    PERHAPS: Note, "a size is rounded to 4 KiB: {}", "if a whole page is meant, it is a quarter of one on most LoongArch kernels",
        "ask `sysconf(_SC_PAGESIZE)` if a page is meant";
    JEMALLOC: Warning, "jemalloc is built for small pages or the build machine's: {}",
        "on a kernel with larger pages the program stops with `Unsupported system page size`", JEMALLOC_HELP;
    SEGMENTS: Warning, "{} lays the program out for 4 KiB pages", "a kernel with 16 KiB pages may be unable to load it",
        "remove the flag, or give 65536";
}

pub fn maps_memory(function: &str) -> bool {
    ["mmap", "mmap64", "mprotect", "munmap", "mremap", "madvise", "msync", "mincore"].contains(&function)
}

/// What a name such as `kPageSize` or `PAGE_SHIFT` is for 4 KiB pages.
pub fn values_of(name: &str) -> &'static [i64] {
    let plain = name.to_ascii_lowercase().replace('_', "");
    if !plain.contains("page")
        || ["huge", "large", "max", "min", "gpu"].iter().any(|word| plain.contains(word))
    {
        &[]
    } else if ["pageshift", "pagebits", "lgpage"].iter().any(|word| plain.contains(word)) {
        &[12]
    } else if ["pagesize", "pagesz", "pagemask", "pagebytes"].iter().any(|word| plain.contains(word))
        || plain == "page"
    {
        &[4096, 4095]
    } else {
        &[]
    }
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    if source.file.language != Language::CargoLock
        || source.is_vendored()
        || !source.text().contains("jemalloc-sys")
    {
        return Ok(());
    }
    let sets_page_size = |(id, file): (_, &File)| {
        matches!(file.language, Language::Settings | Language::Script(_))
            && source.tree.text(id).contains("JEMALLOC_SYS_WITH_LG_PAGE")
    };
    for locked in cargo::locked(source)? {
        if locked.is_published
            && locked.name.ends_with("jemalloc-sys")
            && !source.tree.files.iter().enumerate().any(sets_page_size)
        {
            hits.push(JEMALLOC.at(
                source.id,
                locked.name_line,
                format!("{} {}", locked.name, locked.version),
                locked.reach,
            ));
        }
    }
    Ok(())
}
