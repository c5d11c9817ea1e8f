//! An AMDGPU ELF file: its header, and the MessagePack note that declares its kernels.

use loongsmith_archive::byte_size;
use object::{
    LittleEndian as Le,
    elf::{EM_AMDGPU, FileHeader64},
    read::elf::{FileHeader, ProgramHeader, SectionHeader},
};
use rmpv::{ValueRef, decode::read_value_ref_with_max_depth};

use crate::gpu::{
    image::{GpuArgument, GpuForm, GpuImage, GpuKernel, ImageError, damaged},
    processors,
};

const OSABI_HSA: u8 = 64;
/// Decoded, metadata takes many times its size.
const MAX_METADATA: u64 = 32 << 20;
const NT_METADATA: u32 = 32;
const METADATA_VERSIONS: std::ops::RangeInclusive<u32> = 3..=6;
/// As the decoder counts, which is two for each level. Real metadata has six levels.
const MAX_DEPTH: usize = 64;
const IMPLICIT_ALIGNMENT: u64 = 8;

/// Fills in `image`, whose `gpu` is what the container says, or empty.
pub fn read(bytes: &[u8], image: &mut GpuImage, metadata_bytes: &mut u64) -> Result<(), ImageError> {
    let header = FileHeader64::<Le>::parse(bytes)
        .ok()
        .filter(|header| header.is_little_endian() && header.e_machine(Le) == EM_AMDGPU)
        .ok_or_else(|| damaged("it is neither an AMDGPU ELF file nor bitcode"))?;
    image.form = GpuForm::CodeObject;
    let flags = header.e_flags(Le);
    let known = processors::name(flags);
    match known {
        Some(gpu) if !image.gpu.is_empty() && image.gpu != gpu => {
            return Err(ImageError::Damaged(format!(
                "it is for {gpu}, and its container says {}",
                image.gpu
            )));
        }
        Some(gpu) => gpu.clone_into(&mut image.gpu),
        None if image.gpu.is_empty() => image.gpu = format!("processor {:#x}", flags & 0xff),
        None => {}
    }
    if header.e_ident.os_abi != OSABI_HSA {
        return Err(ImageError::Unexamined(
            "the kernels of an image that is not for the HSA runtime".to_owned(),
        ));
    }
    let version = u32::from(header.e_ident.abi_version) + 2;
    image.code_object_version = Some(version);
    if !METADATA_VERSIONS.contains(&version) {
        return Err(ImageError::Unexamined(format!("the kernels of a version {version} code object")));
    }
    image.features = processors::features(flags, version);

    // A link of several objects may leave a note from each.
    let notes = metadata_notes(header, bytes).map_err(|_| damaged("its ELF structure is not valid"))?;
    if notes.is_empty() {
        return Err(damaged("it has no metadata"));
    }
    for mut note in notes {
        *metadata_bytes += note.len() as u64;
        if *metadata_bytes > MAX_METADATA {
            return Err(ImageError::Unexamined(format!(
                "kernels past {} of metadata",
                byte_size(MAX_METADATA)
            )));
        }
        let invalid = || damaged("its metadata is not valid");
        let metadata = read_value_ref_with_max_depth(&mut note, MAX_DEPTH).map_err(|_| invalid())?;
        let declared = field(&metadata, "amdhsa.target").and_then(text);
        match declared.and_then(|target| target.split_once("--")?.1.split(':').next()) {
            Some(gpu) if known.is_none() => gpu.clone_into(&mut image.gpu),
            Some(gpu) if gpu != image.gpu => {
                return Err(ImageError::Damaged(format!(
                    "its header says {}, and its metadata {gpu}",
                    image.gpu
                )));
            }
            _ => {}
        }
        // The two versions differ in the layout of the implicit arguments, so a relabelled image would misread them.
        let minor = field(&metadata, "amdhsa.version").and_then(|pair| pair.as_array()?.get(1)?.as_u64());
        if (minor.ok_or_else(invalid)? >= 2) != (version >= 5) {
            return Err(ImageError::Damaged(format!(
                "its header says version {version}, and its metadata does not"
            )));
        }
        for entry in field(&metadata, "amdhsa.kernels").and_then(ValueRef::as_array).ok_or_else(invalid)? {
            image.kernels.push(kernel(entry).ok_or_else(invalid)?);
        }
    }
    Ok(())
}

fn metadata_notes<'a>(header: &FileHeader64<Le>, bytes: &'a [u8]) -> object::Result<Vec<&'a [u8]>> {
    const MAX_PARTS: usize = 1 << 16;
    let (segments, sections) = (header.program_headers(Le, bytes)?, header.section_headers(Le, bytes)?);
    let mut lists = Vec::new();
    for segment in segments.iter().take(MAX_PARTS) {
        lists.extend(segment.notes(Le, bytes)?);
    }
    for section in sections.iter().take(MAX_PARTS) {
        section.data(Le, bytes)?;
        if segments.is_empty() {
            lists.extend(section.notes(Le, bytes)?);
        }
    }
    let mut found = Vec::new();
    for note in lists.into_iter().flatten().take(MAX_PARTS) {
        let note = note?;
        if note.name() == b"AMDGPU" && note.n_type(Le) == NT_METADATA {
            found.push(note.desc());
        }
    }
    Ok(found)
}

fn kernel(entry: &ValueRef) -> Option<GpuKernel> {
    let argument_bytes = field(entry, ".kernarg_segment_size")?.as_u64()?;
    let argument = |entry: &ValueRef| {
        let (offset, size) = (field(entry, ".offset")?.as_u64()?, field(entry, ".size")?.as_u64()?);
        let kind = text(field(entry, ".value_kind")?)?.to_owned();
        (offset.checked_add(size)? <= argument_bytes).then_some(GpuArgument { offset, size, kind })
    };
    let arguments: Vec<_> = match field(entry, ".args") {
        Some(list) => list.as_array()?.iter().map(argument).collect::<Option<_>>()?,
        None => Vec::new(),
    };
    let explicit = arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"));
    let explicit_bytes = explicit.map(|argument| argument.offset + argument.size).max().unwrap_or(0);
    Some(GpuKernel {
        name: text(field(entry, ".name")?)?.to_owned(),
        argument_bytes,
        explicit_bytes,
        implicit_bytes: argument_bytes
            .saturating_sub(explicit_bytes.checked_next_multiple_of(IMPLICIT_ALIGNMENT)?),
        arguments,
    })
}

fn field<'a, 'b>(map: &'a ValueRef<'b>, key: &str) -> Option<&'a ValueRef<'b>> {
    let ValueRef::Map(pairs) = map else { return None };
    pairs.iter().find(|(name, _)| text(name) == Some(key)).map(|(_, value)| value)
}

fn text<'a>(value: &'a ValueRef) -> Option<&'a str> {
    match value {
        ValueRef::String(text) => text.as_str(),
        _ => None,
    }
}
