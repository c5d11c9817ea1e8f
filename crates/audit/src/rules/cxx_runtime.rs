use loongsmith_elf::FileKind;
use loongsmith_report::{Finding, Rule, Severity, Verdict, listed};

use crate::{file_report::FileReport, input::error::ReadError, subject::Subject};

pub const RULE: Rule = Rule {
    id: "cxx-runtime-exported",
    summary: "A shared object that exports the symbols of a C++ runtime linked into it.",
    docs: "
**A warning**, and it **fails** the outputs of `build`. `-static-libstdc++` leaves the runtime's symbols visible. In a process that also loads `libstdc++.so.6`, the loader
binds parts of each copy to the other, and streams, locales and exceptions crash, depending on the order of loading. Python
extensions are the usual victims. The runtimes themselves are exempt.
",
};

/// Symbols that only a runtime defines: no header instantiates them, and no sanitizer intercepts them.
const MARKERS: [(&str, &str); 7] = [
    ("__gxx_personality_v0", "__gxx_personality_v0"),
    ("__cxa_allocate_exception", "__cxa_allocate_exception"),
    ("__cxa_begin_catch", "__cxa_begin_catch"),
    ("_ZSt9terminatev", "std::terminate()"),
    ("_ZNSt6locale7classicEv", "std::locale::classic()"),
    ("_ZSt4cout", "std::cout"),
    ("_ZTVN10__cxxabiv117__class_type_infoE", "vtable for __cxxabiv1::__class_type_info"),
];

const RUNTIMES: [&str; 6] = ["libstdc++", "libsupc++", "libc++", "libc++abi", "libc++_shared", "libcxxrt"];

pub fn check(Subject { elf, options, .. }: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    let soname = elf.dynamic.soname.as_deref().unwrap_or_default();
    // auditwheel puts a hash after a dash.
    let stem = soname.split(['.', '-']).next().unwrap_or_default();
    if elf.kind != FileKind::Library || RUNTIMES.contains(&stem) {
        return Ok(());
    }
    let exported = MARKERS.iter().filter(|(symbol, _)| elf.exports(symbol));
    let names = listed(exported.map(|(_, name)| format!("`{name}`")), MARKERS.len());
    if !names.is_empty() {
        let (verdict, severity) = if options.are_outputs {
            (Verdict::Fails, Severity::Error)
        } else {
            (Verdict::Fits, Severity::Warning)
        };
        let finding = Finding::new(RULE.id, severity, "it exports the symbols of a static C++ runtime")
            .note(format!("among them {names}"))
            .note("they clash with any other copy of the runtime in the process")
            .help("link with `-Wl,--exclude-libs,ALL` or a version script, or use the shared runtime");
        file.add(verdict, finding);
    }
    Ok(())
}
