use loongsmith_archive::byte_size;
use loongsmith_elf::{FileKind::Library, Segment};
use loongsmith_report::Rule;
use loongsmith_target::World;
use object::{LittleEndian as Le, elf, read::elf::ProgramHeader};

use crate::{file_report::FileReport, input::error::ReadError, subject::Subject};

pub const RULE: Rule = Rule {
    id: "page-size",
    summary: "Segments that cannot be loaded on 16 KiB pages.",
    docs: "
Most LoongArch kernels use 16 KiB pages; `--page-size` names another size. A distribution's QEMU has 4 KiB pages, so such a file passes
its tests there. The cause is `-z max-page-size=4096`, or a tool that rewrote the file.

**Fails** when a `PT_LOAD`'s offset and address differ modulo the page size, or when a segment shares a page with the next, whose
mapping then takes away its rights or its content.

**A warning** when only `p_align` is too small: the file loads today, but `strip` or `patchelf` may move its segments. The old
world's loader refuses that outright, so there it fails.
",
};

pub fn check(subject: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    let page = subject.options.page_size.max(1);
    let loads: Vec<_> = subject.elf.loads.iter().copied().filter(|load| load.p_memsz(Le) > 0).collect();
    let size = byte_size(page);
    let help = format!("link with `-Wl,-z,max-page-size={}`", page.max(64 << 10));
    let cannot_load = || RULE.error(format!("it cannot be loaded on {size} pages")).help(&help);

    if let Some(load) = loads.iter().find(|load| load.p_offset(Le) % page != load.p_vaddr(Le) % page) {
        let (offset, address) = (load.p_offset(Le), load.p_vaddr(Le));
        file.fail(cannot_load().note(format!(
            "a segment has offset {offset:#x} and address {address:#x}, which differ modulo the page size"
        )));
    } else if let Some((first, second)) = clash(&loads, page) {
        let (first, second) = (first.p_vaddr(Le), second.p_vaddr(Le));
        file.fail(cannot_load().note(format!(
            "the segments at {first:#x} and {second:#x} share a page, and the second replaces the first there"
        )));
    } else if let Some(align) = loads.iter().map(|load| load.p_align(Le)).filter(|&align| align < page).min()
    {
        let message = format!("a segment is aligned to {}, less than a page of {size}", byte_size(align));
        // glibc checked `p_align` itself until 2.35.
        if subject.options.world == World::Old && file.kind == Library {
            file.fail(RULE.error(message).note("the old world's loader refuses this").help(help));
        } else {
            file.remark(
                RULE.warning(message).note("it loads as it is, but may not once it is stripped").help(help),
            );
        }
    }
    Ok(())
}

/// Segments are mapped in order, by whole pages, so the last one on a page decides what it holds and allows.
fn clash<'a>(loads: &[&'a Segment], page: u64) -> Option<(&'a Segment, &'a Segment)> {
    let shift = |load: &Segment| load.p_vaddr(Le).wrapping_sub(load.p_offset(Le));
    let rights = |load: &Segment| load.p_flags(Le) & (elf::PF_W | elf::PF_X);
    loads.iter().zip(loads.iter().skip(1)).map(|(&first, &second)| (first, second)).find(
        |&(first, second)| {
            let last_byte = first.p_vaddr(Le).saturating_add(first.p_memsz(Le) - 1);
            let has_zeros = first.p_memsz(Le) > first.p_filesz(Le);
            let harmless =
                shift(first) == shift(second) && rights(first) & !rights(second) == 0 && !has_zeros;
            last_byte / page >= second.p_vaddr(Le) / page && !harmless
        },
    )
}
