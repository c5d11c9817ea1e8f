//! Go: which files of a package `linux/loong64` gets, and what they then lack.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::{
    arch::{
        Arch::{self, Loong, X86},
        Both,
    },
    c::lex::{Class, Lexer, Syntax, Token},
    hit::{self, FaultKind, Hit, Lines},
    limit::Limit,
    pattern::is_name,
    pins::{Ecosystem, Pin},
    rules::{arch_gate, missing_syscall, old_go_pin, wrong_macro, x86_only},
    tree::{File, FileId, SourceTree, language::Language},
    truth::Truth,
};

#[rustfmt::skip]
const CPUS: &[&str] = &[
    "386", "amd64", "amd64p32", "arm", "armbe", "arm64", "arm64be", "loong64", "mips", "mipsle", "mips64", "mips64le",
    "mips64p32", "mips64p32le", "ppc", "ppc64", "ppc64le", "riscv", "riscv64", "s390", "s390x", "sparc", "sparc64",
    "wasm",
];
#[rustfmt::skip]
const SYSTEMS: &[&str] = &[
    "aix", "android", "darwin", "dragonfly", "freebsd", "hurd", "illumos", "ios", "js", "linux", "nacl", "netbsd",
    "openbsd", "plan9", "solaris", "wasip1", "windows", "zos",
];
const NESTING: Limit = Limit::new(64, "a build constraint that is nested more than {} deep");

#[derive(Default)]
pub struct Outline {
    built: Both<bool>,
    /// At the top level: name, line, and whether it is a function that assembly must supply.
    declared: Vec<(String, u32, bool)>,
    used: FxHashSet<Box<str>>,
    spots: Vec<(&'static FaultKind, u32, String, Truth)>,
}

fn tag(name: &str, target: Arch) -> bool {
    name == if target == Loong { "loong64" } else { "amd64" }
        || ["linux", "unix", "gc", "cgo"].contains(&name)
        || name.starts_with("go1.")
}

/// Whether the file's name and its constraints let the target have it.
fn is_built(name: &str, text: &str, target: Arch) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let ends: Vec<_> = stem.split('_').skip(1).collect();
    let by_name = match ends[..] {
        [.., "test"] => false,
        [.., system, cpu] if SYSTEMS.contains(&system) && CPUS.contains(&cpu) => {
            tag(system, target) && tag(cpu, target)
        }
        [.., last] if SYSTEMS.contains(&last) || CPUS.contains(&last) => tag(last, target),
        _ => !name.starts_with(['_', '.']),
    };
    let header = || text.lines().take_while(|line| !line.starts_with("package "));
    let old_form = |line: &str| {
        let holds = |term: &str| tag(term.trim_start_matches('!'), target) != term.starts_with('!');
        line.split_whitespace().any(|all| all.split(',').all(holds))
    };
    by_name
        && match header().find_map(|line| line.strip_prefix("//go:build ")) {
            Some(constraint) => holds(constraint, target, 0),
            None => header().filter_map(|line| line.strip_prefix("// +build ")).all(old_form),
        }
}

fn holds(constraint: &str, target: Arch, depth: usize) -> bool {
    let text = constraint.trim();
    let parts = |sign: char| {
        let mut open = 0;
        let splits = move |c: char| {
            open += i32::from(c == '(') - i32::from(c == ')');
            open == 0 && c == sign
        };
        text.split(splits).filter(|part| !part.is_empty())
    };
    if NESTING.stops(depth) {
        true
    } else if parts('|').count() > 1 {
        parts('|').any(|part| holds(part, target, depth + 1))
    } else if parts('&').count() > 1 {
        parts('&').all(|part| holds(part, target, depth + 1))
    } else if let Some(rest) = text.strip_prefix('!') {
        !holds(rest, target, depth + 1)
    } else if let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        holds(inner, target, depth + 1)
    } else {
        tag(text, target)
    }
}

impl Outline {
    pub fn of(file: &File, text: &str) -> Self {
        let ignored = file.path.split('/').any(|part| part == "testdata" || part.starts_with('_'));
        let mut outline = Self {
            built: Both::new(|target| !ignored && is_built(file.name(), text, target)),
            ..Self::default()
        };
        for (line, number) in text
            .lines()
            .zip(1..)
            .filter(|(line, _)| line.starts_with("//go:build ") || line.starts_with("#cgo "))
        {
            let (condition, flags) =
                line.strip_prefix("#cgo ").and_then(|rest| rest.split_once(':')).unwrap_or((line, ""));
            let words = || condition.split(|c| !is_name(c));
            if words().any(|word| word == "loongarch64") && !words().any(|word| word == "loong64") {
                outline.spots.push((&wrong_macro::GO, number, "loongarch64".to_owned(), Truth::Yes));
            }
            let mut terms = condition.split_whitespace().rev().skip(1).peekable();
            let applies = outline.built[Loong]
                && (terms.peek().is_none() || terms.any(|all| holds(&all.replace(',', "&&"), Loong, 0)));
            let x86 = flags.split_whitespace().filter(|flag| x86_only::is_flag(flag));
            outline.spots.extend(x86.map(|flag| (&x86_only::FLAG, number, flag.to_owned(), applies.into())));
        }
        if outline.built[Loong] || outline.built[X86] {
            outline.read_names(text);
        }
        outline
    }

    fn read_names(&mut self, text: &str) {
        let (mut lines, mut depth, mut in_group) = (Lines::new(text.as_bytes()), 0, false);
        let links_names = text.contains("go:linkname");
        let tokens: Vec<_> = Lexer::new(text.as_bytes(), Syntax::Go).collect();
        for line in tokens.split(|token| token.class == Class::LineEnd) {
            let words: Vec<_> = line.iter().take(3).map(Token::text).collect();
            let after = depth + line.iter().map(Token::nesting).sum::<i32>();
            let declared = match (depth, &words[..]) {
                (0, ["var" | "const" | "type", "(", ..]) => {
                    in_group = true;
                    None
                }
                (0, ["func" | "var" | "const" | "type", ..]) => line.get(1),
                (1, _) if in_group => line.first(),
                _ => None,
            };
            if let Some(token) = declared.filter(|token| token.class == Class::Word) {
                let bodiless = words[0] == "func" && after == 0 && !line.iter().any(|token| token.is("{"));
                self.declared.push((token.text().to_owned(), lines.at(token.at), bodiless && !links_names));
            }
            (depth, in_group) = (after, in_group && after > 0);
            for (index, token) in
                line.iter().enumerate().filter(|(_, token)| self.built[Loong] && token.class == Class::Word)
            {
                match &line[..index] {
                    [.., package, dot] if dot.is(".") && ["syscall", "unix"].contains(&package.text()) => {
                        let missing = token
                            .text()
                            .strip_prefix("SYS_")
                            .and_then(|call| missing_syscall::kind(&call.to_ascii_lowercase()));
                        let missing = missing
                            .or((package.is("syscall") && token.is("Dup2"))
                                .then_some(&missing_syscall::MISSING));
                        self.spots.extend(
                            missing
                                .map(|kind| (kind, lines.at(token.at), token.text().to_owned(), Truth::Yes)),
                        );
                    }
                    [.., dot] if dot.is(".") => {}
                    _ if declared.is_some_and(|own| own.at == token.at) => {}
                    // A field, a label or a local variable may have the name too.
                    _ if line.get(index + 1).is_some_and(|next| next.is(":")) => {}
                    [] if line.get(1).is_some_and(|next| next.class == Class::Word) => {}
                    _ if self.used.contains(token.text()) => {}
                    _ => {
                        self.used.insert(token.text().into());
                    }
                }
            }
        }
    }
}

/// The files of one directory.
fn beside(tree: &SourceTree, file: FileId) -> impl Iterator<Item = (FileId, &File)> {
    let dir = tree.files[file].dir();
    tree.under(dir).map(|id| (id, &tree.files[id])).filter(move |(_, other)| other.dir() == dir)
}

pub fn check(tree: &SourceTree, outlines: &[(FileId, Outline)], hits: &mut Vec<Hit>) {
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    for (file, outline) in outlines {
        packages.entry(tree.files[*file].dir()).or_default().push((*file, outline));
        hits.extend(
            outline.spots.iter().map(|(kind, line, subject, reach)| kind.at(*file, *line, subject, *reach)),
        );
    }
    for (dir, files) in packages {
        let own = || files.iter().filter(|(_, outline)| outline.built[Loong]);
        let has_assembly = Both::new(|target| {
            let mut assembly =
                beside(tree, files[0].0).filter(|(_, file)| file.language == Language::Assembly);
            assembly.any(|(id, file)| is_built(file.name(), &tree.text(id), target))
        });
        let used = std::cell::LazyCell::new(|| {
            FxHashSet::from_iter(own().flat_map(|(_, user)| &user.used).map(|name| &**name))
        });
        let declared: FxHashSet<_> =
            own().flat_map(|(_, outline)| &outline.declared).map(|(name, ..)| name).collect();
        let mut lacking = Vec::new();
        for (file, outline) in files.iter().filter(|(_, outline)| outline.built[X86]) {
            let bodiless = outline.built[Loong]
                && outline.declared.iter().any(|(.., bodiless)| *bodiless)
                && has_assembly[X86]
                && !has_assembly[Loong];
            let is_lacking = |(name, _, no_body): &&(String, u32, bool)| {
                (bodiless && *no_body)
                    || (!declared.contains(name)
                        && !["init", "_"].contains(&name.as_str())
                        && used.contains(&**name))
            };
            lacking.extend(
                outline
                    .declared
                    .iter()
                    .filter(is_lacking)
                    .map(|(name, line, _)| arch_gate::UNDEFINED.at(*file, *line, name, Truth::Yes)),
            );
        }
        let vendored = dir.rsplit_once("vendor/").map_or("", |(_, package)| package);
        let is_its = |pin: &&Pin| vendored.strip_prefix(pin.name).is_some_and(|rest| rest.starts_with('/'));
        match (Pin::of(Ecosystem::Go).find(is_its), lacking.first()) {
            (Some(pin), Some(first)) => hits.push(old_go_pin::OLD.at(first.file, 0, pin.name, Truth::Yes)),
            _ => hits.append(&mut lacking),
        }
        hits.extend(hit::limits_reached(files[0].0));
    }
}
