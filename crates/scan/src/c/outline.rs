//! One pass over a file, which keeps its directives and the places that a rule may apply to.

use std::ops::BitOr;

use crate::{
    arch::Named,
    c::{
        lex::{Class, Lexer, Syntax, Token},
        pages,
    },
    flow::Control,
    hit::{FaultKind, Lines},
    limit::Limit,
    rules::{arch_gate, flags_above_cpu, missing_syscall, page_size, x86_only},
};

const ASM_TOKENS: Limit = Limit::new(2000, "the end of an `asm` statement of more than {} tokens");

#[derive(Default)]
pub struct Outline {
    pub steps: Vec<Item>,
    pub maps_memory: bool,
}

pub struct Item {
    pub line: u32,
    pub at: usize,
    pub kind: ItemKind,
}

pub enum ItemKind {
    Control(Control<Box<str>>),
    /// Without a body for `#undef`.
    Define {
        name: Box<str>,
        body: Option<Box<str>>,
        function: bool,
    },
    Include(Box<str>),
    Error(Box<str>),
    /// `within` is the macro whose body it is in.
    Spot {
        kind: &'static FaultKind,
        subject: Box<str>,
        within: Option<Box<str>>,
    },
}

impl Item {
    pub fn control(&self) -> Option<&Control<Box<str>>> {
        if let ItemKind::Control(control) = &self.kind { Some(control) } else { None }
    }

    pub fn condition(&self) -> Option<&str> {
        self.control()?.condition().map(|text| &**text)
    }

    /// Those that its condition tests.
    pub fn macros(&self) -> impl Iterator<Item = &str> {
        let tokens = Lexer::new(self.condition().unwrap_or_default().as_bytes(), Syntax::C);
        tokens.filter_map(|token| token.word()).filter(|word| *word != "defined")
    }

    /// The CPUs and systems that its condition speaks of.
    pub fn named(&self) -> Named {
        self.macros().map(Named::by).fold(Named::default(), BitOr::bitor)
    }
}

struct Reader<'a> {
    text: &'a [u8],
    lines: Lines<'a>,
    outline: Outline,
    has_small_page: bool,
    /// Whether the file has named the registers that `ptrace` gives.
    has_registers: bool,
    trusts_cpucfg: std::cell::OnceCell<bool>,
}

impl Outline {
    pub fn of(text: &[u8], assembly: bool) -> Self {
        /// The lexer skips twice as fast with AVX2.
        #[multiversion::multiversion(targets("x86_64+avx2"))]
        fn read(text: &[u8], assembly: bool) -> Outline {
            Outline::read(text, assembly)
        }
        read(text, assembly)
    }

    #[inline(always)]
    fn read(text: &[u8], assembly: bool) -> Self {
        let mut reader = Reader {
            text,
            lines: Lines::new(text),
            outline: Self::default(),
            has_small_page: false,
            has_registers: false,
            trusts_cpucfg: std::cell::OnceCell::new(),
        };
        let (mut lexer, mut line_start, mut seen) = (Lexer::new(text, Syntax::C), true, false);
        let mut tokens = Vec::new();
        while let Some(token) = lexer.next() {
            match token.class {
                Class::Sign if line_start && token.is("#") => {
                    tokens.clear();
                    tokens.extend(lexer.by_ref().take_while(|token| token.class != Class::LineEnd));
                    reader.directive(token.at, &tokens);
                    seen = false;
                    continue;
                }
                Class::Sign if assembly && line_start && x86_only::is_directive(&text[token.at..]) => {
                    let name = lexer.next().map_or("", |name| name.text());
                    reader.spot(token.at, &x86_only::ASSEMBLY, &format!(".{name}"), None);
                }
                // One sign between two directives is enough.
                Class::Word if assembly && line_start && !seen => {
                    let line = text[token.at..].split(|byte| *byte == b'\n').next().unwrap_or_default();
                    let line = String::from_utf8_lossy(line);
                    // A line by itself says little: Arm has `mov` and `push` too.
                    if let Some(sign) = line
                        .split([';', '/'])
                        .next()
                        .filter(|line| x86_only::has_register(line))
                        .and_then(x86_only::in_assembly)
                    {
                        reader.spot(token.at, &x86_only::ASSEMBLY, sign, None);
                        seen = true;
                    }
                }
                Class::Word | Class::Number if !assembly => reader.look_at(token, &lexer, None),
                _ => {}
            }
            line_start = token.class == Class::LineEnd;
            if !assembly && !reader.has_registers {
                line_start = lexer.skip_to(may_matter).unwrap_or(line_start);
            }
        }
        if reader.has_small_page {
            for (kind, at, subject, within) in pages::spots(text, reader.outline.maps_memory) {
                reader.spot(at, kind, subject, within);
            }
            reader.outline.steps.sort_by_key(|step| step.at);
        }
        reader.outline
    }

    /// Whether the first directives are `#ifndef NAME` and `#define NAME`, around all the rest.
    pub fn has_include_guard(&self) -> bool {
        let [first, second, .., last] = &self.steps[..] else { return false };
        let (Some(Control::If(test)), ItemKind::Define { name, .. }) = (first.control(), &second.kind) else {
            return false;
        };
        test.starts_with('!')
            && test.trim_end_matches([')', ' ']).ends_with(&**name)
            && matches!(last.control(), Some(Control::End))
    }
}

impl Reader<'_> {
    fn push(&mut self, at: usize, item_kind: ItemKind) {
        self.outline.steps.push(Item { line: self.lines.at(at), at, kind: item_kind });
    }

    fn spot(&mut self, at: usize, kind: &'static FaultKind, subject: &str, within: Option<&str>) {
        self.push(at, ItemKind::Spot { kind, subject: subject.into(), within: within.map(Into::into) });
    }

    fn source(&self, tokens: &[Token]) -> Box<str> {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return "".into() };
        String::from_utf8_lossy(&self.text[first.at..last.at + last.bytes.len()]).into()
    }

    fn directive(&mut self, at: usize, tokens: &[Token]) {
        let [keyword, rest @ ..] = tokens else { return };
        let test = |start: &str| [start, &self.source(rest)].concat().into();
        let item_kind = match (keyword.bytes, rest) {
            (b"if", _) => ItemKind::Control(Control::If(test(""))),
            (b"ifdef", _) => ItemKind::Control(Control::If(test("defined "))),
            (b"ifndef", _) => ItemKind::Control(Control::If(test("!defined "))),
            (b"elif", _) => ItemKind::Control(Control::ElseIf(test(""))),
            (b"elifdef", _) => ItemKind::Control(Control::ElseIf(test("defined "))),
            (b"elifndef", _) => ItemKind::Control(Control::ElseIf(test("!defined "))),
            (b"else", _) => ItemKind::Control(Control::Else),
            (b"endif", _) => ItemKind::Control(Control::End),
            (b"error", _) => ItemKind::Error(test("#error ")),
            (b"undef", [name, ..]) => {
                ItemKind::Define { name: name.text().into(), body: None, function: false }
            }
            (b"include" | b"include_next", [first, ..]) if first.class != Class::Word => {
                let source = self.source(rest);
                let path = source.get(1..).and_then(|path| path.split(['>', '"']).next()).unwrap_or_default();
                if x86_only::is_header(path) {
                    self.spot(at, &x86_only::HEADER, path, None);
                } else if arch_gate::FOREIGN_HEADERS.contains(&path) {
                    self.spot(at, &arch_gate::FOREIGN, path, None);
                }
                ItemKind::Include(path.into())
            }
            (b"define", [name, body @ ..]) => {
                let function = self.text.get(name.at + name.bytes.len()) == Some(&b'(');
                self.push(
                    at,
                    ItemKind::Define { name: name.text().into(), body: Some(self.source(body)), function },
                );
                for (index, token) in body.iter().enumerate() {
                    self.look_at(*token, &body[index + 1..].iter().copied(), Some(name.text()));
                }
                return;
            }
            _ => return,
        };
        self.push(at, item_kind);
    }

    /// [`may_matter`] must hold for each word that this looks for.
    fn look_at<'t>(
        &mut self,
        token: Token,
        rest: &(impl Iterator<Item = Token<'t>> + Clone),
        within: Option<&str>,
    ) {
        match token.bytes {
            [b'4', b'0', b'9', ..] | b"1024" | b"12" | [b'0', b'x' | b'X', b'1' | b'f' | b'F', _, _, ..] => {
                self.has_small_page = true;
            }
            [b'm', b'm' | b'p' | b'u' | b'r' | b'a' | b's' | b'i', _, _, ..] if !self.outline.maps_memory => {
                self.outline.maps_memory = page_size::maps_memory(token.text());
            }
            [b'_', _, _, _, _, ..] | [b'S', b'Y', b'S', b'_', ..] | [b'R', b'E', b'G', b'_', ..] => {
                self.look_closer(token, rest.clone(), within);
            }
            b"uc_mcontext" if rest.clone().nth(1).is_some_and(|field| field.is("gregs")) => {
                self.spot(token.at, &x86_only::NAME, "gregs", within);
            }
            b"user_regs_struct" => self.has_registers = true,
            [b'r' | b'e', _, b'x' | b'p' | b'i']
                if self.has_registers && x86_only::is_register(token.text()) =>
            {
                if matches!(self.text[..token.at], [.., b'.' | b'>']) {
                    self.spot(token.at, &x86_only::NAME, token.text(), within);
                }
            }
            b"asm" | b"ORIG_RAX" | b"orig_rax" | b"orig_eax" | b"MAP_32BIT" | b"user_fpregs_struct" => {
                self.look_closer(token, rest.clone(), within)
            }
            _ => {}
        }
    }

    fn look_closer<'t>(&mut self, token: Token, rest: impl Iterator<Item = Token<'t>>, within: Option<&str>) {
        let (word, rest) = (token.text(), rest.filter(|token| token.class != Class::LineEnd));
        let found = match word {
            "asm" | "__asm" | "__asm__" => {
                // What follows a directive in the statement is under a condition of its own.
                self.assembly(&arguments(rest.take_while(|token| within.is_some() || !token.is("#"))))
            }
            "__attribute__" => target_attribute(&arguments(rest)).map(|set| (&x86_only::NAME, set)),
            "__cpucfg" | "__builtin_loongarch_cpucfg" => self.cpucfg(word),
            _ if x86_only::is_name(word) => Some((&x86_only::NAME, word.to_owned())),
            _ => missing_syscall::call(word)
                .and_then(missing_syscall::kind)
                .map(|kind| (kind, word.to_owned())),
        };
        if let Some((kind, subject)) = found {
            self.spot(token.at, kind, &subject, within);
        }
    }

    fn assembly(&self, tokens: &[Token]) -> Option<(&'static FaultKind, String)> {
        let (code, operands) =
            tokens.split_at(tokens.iter().position(|it| it.is(":")).unwrap_or(tokens.len()));
        let template: String =
            code.iter().filter(|token| token.class == Class::Text).map(Token::unquoted).collect();
        let template = template.replace("\\n", "\n").replace("\\t", " ");
        if template.contains("cpucfg") {
            return self.cpucfg("cpucfg");
        }
        if let Some(mnemonic) = arch_gate::foreign_assembly(&template) {
            return Some((&arch_gate::FOREIGN, mnemonic.to_owned()));
        }
        let texts = operands.iter().filter(|token| token.class == Class::Text);
        let mut constraints = texts.map(|token| match token.unquoted() {
            // LoongArch has an `a` too, but it is a constant, and so no output.
            "=a" | "+a" | "=&a" | "=A" => "eax",
            other => other.trim_start_matches(['=', '+', '&', '%']),
        });
        let register = constraints.find(|it| {
            ["b", "c", "d", "S", "D", "Nd", "dN", "eax", "ebx", "ecx", "edx", "rax", "rbx", "rcx", "rdx"]
                .contains(it)
        });
        let mut sign = x86_only::in_assembly(&template)
            .or(register)
            .or(x86_only::is_register(&template).then_some(&template));
        if sign == Some(".byte") && register.is_none() {
            return Some((&x86_only::BYTES, ".byte".to_owned()));
        }
        // `int f(void) asm("add")` gives a symbol its name.
        if operands.is_empty()
            && [
                "add", "sub", "mul", "div", "inc", "dec", "neg", "cmp", "test", "in", "out", "lock", "push",
                "pop",
            ]
            .contains(&template.as_str())
        {
            sign = None;
        }
        sign.map(|sign| {
            // A constraint's letter says less to the reader than the instruction does.
            let is_constraint = sign.len() == 1 || sign == "eax";
            let shown = if is_constraint { template.split_whitespace().next().unwrap_or(sign) } else { sign };
            (&x86_only::ASSEMBLY, shown.to_owned())
        })
    }

    fn cpucfg(&self, word: &str) -> Option<(&'static FaultKind, String)> {
        let names = || Lexer::new(self.text, Syntax::C).filter_map(|token| token.word());
        let simd =
            || names().map(str::to_ascii_lowercase).any(|name| name.contains("lsx") || name.contains("lasx"));
        let trusts = || !names().any(|name| name.contains("HWCAP") || name == "getauxval") && simd();
        self.trusts_cpucfg.get_or_init(trusts).then(|| (&flags_above_cpu::CPUCFG, word.to_owned()))
    }
}

/// Whether [`Reader::look_at`] may want a word that begins so. This runs for every byte of the tree, and has no branch.
#[inline(always)]
fn may_matter(first: u8, second: u8) -> bool {
    let pairs = [b"40", b"10", b"12", b"0x", b"0X", b"SY", b"RE", b"OR", b"MA", b"as", b"uc", b"us", b"or"];
    let is_pair = pairs.iter().fold(false, |found, pair| found | ((first == pair[0]) & (second == pair[1])));
    is_pair | (first == b'_') | (first == b'm')
}

/// The tokens in the brackets that follow, after any `volatile`.
fn arguments<'t>(rest: impl Iterator<Item = Token<'t>>) -> Vec<Token<'t>> {
    let mut depth = 0;
    let inside = |token: &Token| {
        depth += token.nesting();
        depth > 0
    };
    ASM_TOKENS.cut(rest).skip_while(|token| token.class == Class::Word).take_while(inside).collect()
}

fn target_attribute(tokens: &[Token]) -> Option<String> {
    let [.., set] = tokens
        .windows(3)
        .find(|three| ["target", "__target__", "target_clones"].contains(&three[0].text()))?
    else {
        return None;
    };
    let is_x86 = |feature| x86_only::is_flag(&format!("-m{feature}"));
    tokens
        .iter()
        .flat_map(|token| token.unquoted().split(','))
        .any(is_x86)
        .then(|| format!("target({})", set.text()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Near the end of a text nothing is skipped, so each word is tried with room after it, at each place in a block.
    #[test]
    fn skipping_misses_no_word_and_no_directive() {
        let found = |text: &str| Outline::of(text.as_bytes(), false).steps.len();
        for (code, count) in [
            ("_mm_pause();", 1),
            ("asm(\"pause\");", 1),
            ("SYS_open; REG_RIP; ORIG_RAX; orig_rax; MAP_32BIT;", 5),
            ("c.uc_mcontext.gregs[0];", 1),
            ("user_regs_struct r; r.rax;", 1),
            ("\n /* c */ #if A\n#endif\n", 2),
            ("x \\\n#if A\n", 0),
            ("x_mm_pause; 1'0; R\"(\" _mm_pause )\"; '\"'; // _mm_pause\n_mm_pause;", 1),
        ] {
            for offset in 0..70 {
                assert_eq!(
                    found(&format!("a{};{code}{}", "b".repeat(offset), " b".repeat(40))),
                    count,
                    "{code} at {offset}"
                );
            }
        }
    }
}
