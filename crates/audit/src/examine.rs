//! Takes one ELF file through the rules.

use loongsmith_elf::{Elf, Ident};

use crate::{
    gpu::inventory::Inventory,
    input::{error::ReadError, place::InputPlace},
    judge::judge,
    options::Options,
    rules::{self, CHECKS, Check, SYSTEM_RULES},
    subject::{Examined, Subject},
    symbols::Symbols,
};

/// `is_alone` says that no other file will be examined.
pub fn examine(
    bytes: &[u8],
    place: &InputPlace,
    options: &Options,
    is_alone: bool,
) -> Result<Examined, ReadError> {
    let mut examined = Examined::new(place);
    let file = &mut examined.file;
    let ident = Ident::parse(bytes)?;
    let architecture = ident.architecture();
    if !ident.is_loongarch64() {
        rules::foreign::report(file, &architecture);
        if ident.is_amdgpu() {
            rules::gpu_image::report(Inventory::of_code_object(bytes), file);
        }
        (file.architecture, file.kind) = (Some(architecture), ident.kind);
        return Ok(examined);
    }
    let elf = Elf::parse(bytes)?;
    if elf.is_debug_only() {
        rules::nothing_to_audit::report_debug_file(file);
        return Ok(examined);
    }
    let code = loongsmith_reach::examine(&elf)?;
    (file.architecture, file.kind) = (Some(architecture), elf.kind);
    file.instructions = code.counts().iter().collect();
    file.soname.clone_from(&elf.dynamic.soname);
    file.needs.libraries.clone_from(&elf.dynamic.needed);
    file.needs.interpreter.clone_from(&elf.interpreter);

    let subject = Subject { elf: &elf, code: &code, place, options };
    examined.judged = Some(judge(&subject)?);
    for (rule, check) in CHECKS {
        match check {
            _ if options.cpu_only && SYSTEM_RULES.iter().any(|other| other.id == rule.id) => {}
            Check::File(check) => check(&subject, file)?,
            Check::Input(check) if !place.is_dependency => check(&subject, file)?,
            _ => {}
        }
    }
    if !place.is_dependency {
        examined.own_features = rules::required::own_features(&subject)?;
        examined.short_calls = rules::code_model::check(&subject, file)?;
    }
    rules::libc_symbol::read(&subject, &mut examined)?;
    examined.is_stripped = !subject.elf.has_section(".symtab");
    examined.symbols = Symbols::read(&elf, is_alone)?;
    let imports = |name| examined.symbols.imports(name);
    examined.generates_code = ["mprotect", "pkey_mprotect", "__clear_cache"].into_iter().any(imports)
        || code.generates_code(imports("mmap") || imports("mmap64"));
    examined.dynamic = elf.dynamic.clone();
    Ok(examined)
}
