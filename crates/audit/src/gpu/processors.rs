//! What an AMDGPU file's `e_flags` say.

const FIRST: u32 = 0x20;
/// By the low byte, from [`FIRST`], eight to a line. Empty names are not assigned.
#[rustfmt::skip]
const NAMES: [&str; 64] = [
    "gfx600", "gfx601", "gfx700", "gfx701", "gfx702", "gfx703", "gfx704", "",
    "gfx801", "gfx802", "gfx803", "gfx810", "gfx900", "gfx902", "gfx904", "gfx906",
    "gfx908", "gfx909", "gfx90c", "gfx1010", "gfx1011", "gfx1012", "gfx1030", "gfx1031",
    "gfx1032", "gfx1033", "gfx602", "gfx705", "gfx805", "gfx1035", "gfx1034", "gfx90a",
    "gfx940", "gfx1100", "gfx1013", "gfx1150", "gfx1103", "gfx1036", "gfx1101", "gfx1102",
    "gfx1200", "gfx1250", "gfx1151", "gfx941", "gfx942", "", "gfx1201", "gfx950",
    "", "gfx9-generic", "gfx10-1-generic", "gfx10-3-generic", "gfx11-generic", "gfx1152", "", "",
    "gfx1153", "gfx12-generic", "gfx1251", "", "", "", "", "gfx9-4-generic",
];

pub fn name(flags: u32) -> Option<&'static str> {
    NAMES.get((flags & 0xff).checked_sub(FIRST)? as usize).copied().filter(|name| !name.is_empty())
}

/// The modes that an image needs to be on or off. Version 3 cannot tell "off" from "unsupported".
pub fn features(flags: u32, version: u32) -> Vec<String> {
    let modes = [("sramecc", 10, 9), ("xnack", 8, 8)].into_iter();
    let needed = modes.filter_map(|(name, field, old_bit)| match (version, flags >> field & 3) {
        (3, _) => (flags >> old_bit & 1 == 1).then(|| format!("{name}+")),
        (_, 2) => Some(format!("{name}-")),
        (_, 3) => Some(format!("{name}+")),
        _ => None,
    });
    needed.collect()
}
