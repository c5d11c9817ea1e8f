use loongsmith_report::Rule;
use loongsmith_target::{Libc, LibcSymbol};

use crate::{
    c::lex::{Class, Lexer, Syntax},
    hit::{Hit, Lines, kinds},
    source::Source,
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "missing-function",
    summary: "A function or a header that the C library of `--system` lacks.",
    docs: "
Only with `--system`. The functions are those of the table that [builds are held to](systems.md). A call is no finding if a
macro such as `HAVE_STRLCPY` guards it, or if the tree defines that name itself. `__GLIBC__` and `__GLIBC_MINOR__` have that
system's values.

```c
strlcpy(name, text, sizeof name); // glibc 2.38 and musl have it
```
",
};

kinds! {
    FUNCTION: Error, "the system's C library has no {}", "the file does not compile or link",
        "test for it when configuring and bring a replacement, or choose a system that has it";
    HEADER: Error, "musl has no header {}", "the file does not compile",
        "keep it under `#ifdef __GLIBC__`, or depend on a library that brings it";
}

#[rustfmt::skip]
const GLIBC_HEADERS: &[&str] = &[
    "argp.h", "argz.h", "envz.h", "error.h", "execinfo.h", "fpu_control.h", "fstab.h", "fts.h", "gnu/libc-version.h", "gshadow.h",
    "ieee754.h", "mcheck.h", "obstack.h", "printf.h", "sys/cdefs.h", "sys/queue.h",
];

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    let is_c = matches!(source.file.language, Language::Source | Language::Header);
    let Some(system) = source.target.system.filter(|_| is_c) else { return Ok(()) };
    let (tokens, mut lines) =
        (Vec::from_iter(Lexer::new(source.bytes, Syntax::C).code()), Lines::new(source.bytes));
    for window in tokens.windows(3) {
        let [before, token, after] = window else { continue };
        if before.is("include") && token.is("<") && system.libc() == Libc::Musl {
            let is_it =
                |header: &&&str| source.bytes[after.at..].starts_with(format!("{header}>").as_bytes());
            hits.extend(
                GLIBC_HEADERS
                    .iter()
                    .find(is_it)
                    .map(|header| source.hit(&HEADER, lines.at(token.at), *header)),
            );
        }
        // After a type it is declared, and after one of these signs it is a member.
        let is_call = after.is("(")
            && match before.class {
                Class::Word => ["return", "else"].contains(&before.text()),
                _ => ![".", ">", ":", "*", "~"].contains(&before.text()),
            };
        if is_call
            && !token.text().starts_with('_')
            && LibcSymbol::named(token.text())
                .is_some_and(|symbol| !symbol.can_be_called(system, source.target.glibc))
        {
            hits.push(source.hit(&FUNCTION, lines.at(token.at), token.text()));
        }
    }
    Ok(())
}
