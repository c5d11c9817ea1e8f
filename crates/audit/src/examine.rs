//! Takes one ELF file through the rules.

use loongsmith_elf::{Dynamic, Elf, Ident};

use crate::{
    FileReport, Options,
    gpu::Survey,
    input::{Place, ReadError},
    models,
    rules::{self, Subject},
};

/// A file's report, with what the rules about the whole set need to know of it.
pub struct Examined {
    pub file: FileReport,
    pub place: Place,
    pub dynamic: Dynamic,
    /// Indices into the allowances.
    pub allowances_matched: Vec<usize>,
    pub short_calls: rules::code_model::ShortCalls,
    pub has_recorded_flags: bool,
    pub is_stripped: bool,
    pub in_wheel: bool,
    /// Which of the required features it uses.
    pub own_features: rules::required::OwnFeatures,
}

impl Examined {
    pub fn new(place: &Place) -> Self {
        let mut place = place.clone();
        // A wheel's `RECORD` is of no more use, and can be large.
        let in_wheel = place.wheel.take().is_some();
        Self {
            file: FileReport::new(place.path.clone()),
            place,
            dynamic: Dynamic::default(),
            allowances_matched: Vec::new(),
            short_calls: rules::code_model::ShortCalls::default(),
            has_recorded_flags: false,
            is_stripped: false,
            in_wheel,
            own_features: rules::required::OwnFeatures::default(),
        }
    }
}

pub fn examine(bytes: &[u8], place: &Place, options: &Options) -> Result<Examined, ReadError> {
    let mut examined = Examined::new(place);
    let file = &mut examined.file;
    let ident = Ident::parse(bytes)?;
    let architecture = ident.architecture();
    if !ident.is_loongarch64() {
        rules::foreign::report(file, &architecture);
        if ident.is_amdgpu() {
            rules::gpu_image::report(Survey::of_code_object(bytes), file);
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
    let uses = rules::Uses::judge(&subject)?;
    let flags = rules::recorded_flags::Flags::read(&subject, &uses)?;
    let best = rules::not_compiled::check(&subject, file).max(rules::packed_code::check(&subject, file));
    (file.models, file.needs.features) = models::of_file(&subject, &uses, &flags, best)?;
    rules::check_instructions(&subject, &uses, file)?;
    rules::recorded_flags::check(&subject, &flags, file);
    rules::world::check(&subject, file)?;
    rules::float_abi::check(&subject, file);
    rules::glibc::check(&subject, file);
    rules::page_size::check(&subject, file);
    rules::gpu_image::report(Survey::of_host(&elf)?, file);
    // How a system's own libraries were packaged is not the inputs' fault.
    if !place.is_dependency {
        rules::wheel_tag::check_member(&subject, file);
        rules::cxx_runtime::check(&subject, file);
        rules::rpath::check(&subject, file);
        examined.own_features = rules::required::own_features(&subject)?;
        examined.short_calls = rules::code_model::check(&subject, file)?;
    }
    examined.has_recorded_flags = flags.are_recorded();
    examined.is_stripped = !subject.elf.has_section(".symtab");
    examined.allowances_matched = uses.allowances_matched;
    examined.dynamic = elf.dynamic.clone();
    Ok(examined)
}

impl From<loongsmith_elf::Error> for ReadError {
    fn from(error: loongsmith_elf::Error) -> Self {
        match error {
            loongsmith_elf::Error::Damaged(what) => Self::Damaged(what),
            loongsmith_elf::Error::Unsupported(what) => Self::Unsupported(what),
        }
    }
}
