//! JavaScript and Java, as far as install scripts and loaders use it to choose by the CPU.

use crate::{
    c::lex::{Class, Lexer, Syntax, Token, closing},
    flow::Control,
    hit::Lines,
    limit::Limit,
    script::step::{Assignment, CPU, Cond, MatchKind, NESTING, StepKind, Steps, UNKNOWN},
    truth::Truth,
};

const STATEMENT: Limit = Limit::new(2000, "the values in a JavaScript statement of more than {} tokens");
const SIGNS: [&str; 5] = ["process.arch", "os.arch", ".arch()", " arch()", "arch } ="];

/// Most JavaScript never asks.
pub fn asks_for_cpu(bytes: &[u8]) -> bool {
    SIGNS.iter().any(|sign| memchr::memmem::find(bytes, sign.as_bytes()).is_some())
}

pub fn read(text: &str, steps: &mut Steps) {
    // Go's strings are the nearest.
    let tokens = Vec::from_iter(Lexer::new(text.as_bytes(), Syntax::Go));
    Reader { text, lines: Lines::new(text.as_bytes()), steps }.block(&tokens, 0);
}

struct Reader<'a> {
    text: &'a str,
    lines: Lines<'a>,
    steps: &'a mut Steps,
}

fn trimmed<'a, 't>(tokens: &'a [Token<'t>]) -> &'a [Token<'t>] {
    &tokens[tokens.iter().take_while(|token| token.class == Class::LineEnd || token.is(";")).count()..]
}

/// What the first bracket encloses, and what follows it.
fn bracket<'a, 't>(tokens: &'a [Token<'t>]) -> (&'a [Token<'t>], &'a [Token<'t>]) {
    let (inside, rest) = tokens.split_at(closing(tokens, 0));
    (inside.get(1..inside.len().saturating_sub(1)).unwrap_or_default(), rest)
}

/// Where the statement at the start ends, if it is a simple one.
fn statement_end(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let ends = |(at, token): (usize, &Token)| {
        depth += token.nesting();
        let goes_on = |sign: &str| sign.len() == 1 && "=|&?:+,.>".contains(sign);
        let is_open = || {
            [at.wrapping_sub(1), at + 1].iter().any(|at| tokens.get(*at).is_some_and(|it| goes_on(it.text())))
        };
        depth <= 0 && (token.is(";") || (token.class == Class::LineEnd && !is_open()))
    };
    tokens.iter().enumerate().position(ends).unwrap_or(tokens.len()).max(1)
}

impl Reader<'_> {
    fn block(&mut self, mut tokens: &[Token], depth: usize) {
        while !trimmed(tokens).is_empty() && !NESTING.stops(depth) {
            tokens = self.statement(tokens, depth + 1);
        }
    }

    /// Returns what follows it.
    fn statement<'a, 't>(&mut self, tokens: &'a [Token<'t>], depth: usize) -> &'a [Token<'t>] {
        let tokens = trimmed(tokens);
        let Some((first, rest)) = tokens.split_first().filter(|_| !NESTING.stops(depth)) else { return &[] };
        let line = self.lines.at(first.at);
        match first.text() {
            "{" => {
                let (inside, rest) = bracket(tokens);
                self.block(inside, depth);
                rest
            }
            "if" => self.choice(rest, line, depth),
            "switch" => {
                let (subject, rest) = bracket(rest);
                let (body, rest) = bracket(trimmed(rest));
                self.switch(&operand(&words(subject)), body, line, depth);
                rest
            }
            "async" | "export" | "try" | "finally" | "else" | "const" | "let" | "var" => rest,
            "for" | "while" => bracket(rest).1,
            "catch" => {
                self.steps.control(line, Control::If(Cond::Known(Truth::Unlikely)));
                let body = if rest.first().is_some_and(|next| next.is("(")) { bracket(rest).1 } else { rest };
                let rest = self.statement(body, depth + 1);
                self.steps.control(line, Control::End);
                rest
            }
            "function" if rest.len() > 1 => {
                let outer = std::mem::replace(&mut self.steps.owners, vec![rest[0].text().to_owned()]);
                let rest = self.statement(bracket(&rest[1..]).1, depth + 1);
                self.steps.owners = outer;
                rest
            }
            _ => {
                let (own, rest) = tokens.split_at(statement_end(tokens));
                self.simple(own, line, depth);
                rest
            }
        }
    }

    fn choice<'a, 't>(&mut self, mut rest: &'a [Token<'t>], line: u32, depth: usize) -> &'a [Token<'t>] {
        let mut control: fn(Cond) -> Control<Cond> = Control::If;
        loop {
            let (test, body) = bracket(rest);
            self.steps.control(line, control(condition(&words(test), 0)));
            rest = self.statement(body, depth + 1);
            match trimmed(rest) {
                [word, again, after @ ..] if word.is("else") && again.is("if") => {
                    (rest, control) = (after, Control::ElseIf)
                }
                [word, after @ ..] if word.is("else") => {
                    self.steps.control(line, Control::Else);
                    rest = self.statement(after, depth + 1);
                    break;
                }
                _ => break,
            }
        }
        self.steps.control(line, Control::End);
        rest
    }

    /// Labels in a row share a branch. A branch is taken not to run into the next.
    fn switch(&mut self, subject: &str, mut body: &[Token], line: u32, depth: usize) {
        self.steps.control(line, Control::If(Cond::Known(Truth::No)));
        let (mut patterns, mut is_default) = (Vec::new(), false);
        while let [first, rest @ ..] = trimmed(body) {
            if first.is("case") || first.is("default") {
                let end = rest.iter().position(|token| token.is(":")).unwrap_or(rest.len());
                is_default |= first.is("default");
                patterns.push(operand(&words(&rest[..end])));
                body = rest.get(end + 1..).unwrap_or_default();
                continue;
            }
            if !patterns.is_empty() {
                let test = Cond::Test {
                    subject: subject.to_owned(),
                    kind: MatchKind::Equals,
                    patterns: std::mem::take(&mut patterns),
                };
                self.steps.control(
                    line,
                    if std::mem::take(&mut is_default) { Control::Else } else { Control::ElseIf(test) },
                );
            }
            body = self.statement(body, depth + 1);
        }
        self.steps.control(line, Control::End);
    }

    fn simple(&mut self, tokens: &[Token], line: u32, depth: usize) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        let is_body =
            |at: &usize| tokens[*at].is("{") && *at > 0 && [")", ">"].contains(&tokens[at - 1].text());
        // A callback, or a function that is given a name.
        if let Some(body) = (0..tokens.len()).find(is_body) {
            self.simple(&tokens[..body], line, depth);
            let mut rest = &tokens[body..];
            while let Some(body) = rest.iter().position(|token| token.is("{")) {
                rest = self.statement(&rest[body..], depth + 1);
            }
            return;
        }
        let text = self.text.get(first.at..last.at + last.bytes.len()).unwrap_or_default();
        let words = words(tokens);
        let kind = match words[..] {
            ["throw", ..] => StepKind::Stop,
            ["process" | "System", ".", "exit", "(", status, ..] if !["0", ")"].contains(&status) => {
                StepKind::Stop
            }
            ["return", ref value @ ..] => {
                let name = self.steps.owners.first().cloned().unwrap_or_default();
                self.assign(line, text, &name, value, depth);
                StepKind::Return
            }
            ["console", ..] => StepKind::Say,
            _ => match split(&words, &["="]) {
                Some(([.., name], value)) if !value.starts_with(&["="]) && !value.starts_with(&[">"]) => {
                    return self.assign(line, text, name, value, depth);
                }
                _ => StepKind::Run,
            },
        };
        self.steps.push(line, text, kind);
    }

    fn assign(&mut self, line: u32, text: &str, name: &str, value: &[&str], depth: usize) {
        let choice = split(value, &["?"]).and_then(|(test, rest)| Some((test, split(rest, &[":"])?)));
        if let Some((test, (yes, no))) = choice.filter(|_| !NESTING.stops(depth)) {
            self.steps.control(line, Control::If(condition(test, 0)));
            self.assign(line, text, name, yes, depth + 1);
            self.steps.control(line, Control::Else);
            self.assign(line, text, name, no, depth + 1);
            self.steps.control(line, Control::End);
        } else if let Some(test) = lookup(value) {
            self.steps.push(line, text, StepKind::Decide { name: name.to_owned(), test });
        } else {
            self.steps.set(line, text, name, &operand(value), Assignment::Assign);
        }
    }
}

fn words<'t>(tokens: &[Token<'t>]) -> Vec<&'t str> {
    STATEMENT.cut(tokens.iter().filter(|token| token.class != Class::LineEnd).map(Token::text)).collect()
}

fn literal(word: &str) -> Option<&str> {
    word.starts_with(['"', '\'', '`']).then(|| word.trim_matches(['"', '\'', '`']))
}

/// Splits at the first of these signs in a row that no bracket encloses.
fn split<'a, 't>(words: &'a [&'t str], signs: &[&str]) -> Option<(&'a [&'t str], &'a [&'t str])> {
    let mut depth = 0;
    let at = (0..words.len()).find(|at| {
        let is_here = depth == 0 && words[*at..].starts_with(signs);
        depth += super::python::nesting(words[*at]);
        is_here
    })?;
    Some((&words[..at], &words[at + signs.len()..]))
}

/// An expression as text with variables. A list becomes its elements, and a table its keys, with `;` between them.
fn operand(words: &[&str]) -> String {
    let with_variables = |text: &str| text.replace("{process.", "{").replace("{os.", "{").replace("()}", "}");
    match *words {
        _ if split(words, &["+"]).is_some() && words.len() < NESTING.most => {
            words.split(|word| *word == "+").map(operand).collect()
        }
        [word] => literal(word).map_or_else(|| format!("${{{word}}}"), with_variables),
        ["System", ".", "getProperty", "(", "\"os.arch\"", ..] => CPU.to_owned(),
        [name, "(", ")"] | [name, ".", "toLowerCase", "(", ")"] => format!("${{{name}}}"),
        [.., ".", name @ ("arch" | "platform")] | [.., ".", name @ ("arch" | "platform"), "(", ")"] => {
            format!("${{@{name}}}")
        }
        ["new", "Set", "(", ref list @ .., ")"]
        | ["Object", ".", "keys" | "freeze", "(", ref list @ .., ")"]
            if list.first() != Some(&"new") && list.first() != Some(&"Object") =>
        {
            operand(list)
        }
        ["[", ref elements @ .., "]"] => {
            Vec::from_iter(elements.iter().filter_map(|word| literal(word))).join(";")
        }
        ["{", ref entries @ .., "}"] => {
            let (mut keys, mut rest) = (Vec::new(), entries);
            while let [key, ..] = rest {
                keys.push(literal(key).unwrap_or(key));
                rest = split(rest, &[","]).map_or(&[], |(_, rest)| rest);
            }
            keys.join(";")
        }
        _ => UNKNOWN.to_owned(),
    }
}

/// Whether `table[key]` or `list.includes(key)` finds something.
fn lookup(words: &[&str]) -> Option<Cond> {
    for (method, form) in
        [("equals", "_"), ("startsWith", "_*"), ("endsWith", "*_"), ("contains", "*_*"), ("includes", "*_*")]
    {
        if let Some((left, [right @ .., ")"])) = split(words, &[".", method, "("]) {
            let is_text = |side: &[&str]| matches!(side, [one] if literal(one).is_some());
            let (subject, part) =
                if method == "equals" && is_text(left) { (right, left) } else { (left, right) };
            if is_text(part) {
                return Some(Cond::test(
                    operand(subject),
                    MatchKind::Glob,
                    form.replace('_', &operand(part)),
                ));
            }
        }
    }
    let method =
        ["includes", "has", "hasOwnProperty"].into_iter().find_map(|name| split(words, &[".", name, "("]));
    let element = || split(words, &["["]).filter(|(table, key)| !table.is_empty() && !key.contains(&"["));
    let (list, [key @ .., ")" | "]"]) = method.or_else(element)? else { return None };
    Some(Cond::test(operand(key), MatchKind::InList, operand(list)))
}

fn condition(words: &[&str], depth: usize) -> Cond {
    if NESTING.stops(depth) {
        return Cond::UNKNOWN;
    }
    for (signs, join) in [(["|", "|"], Cond::Any as fn(_) -> _), (["&", "&"], Cond::All)] {
        if let Some((left, right)) = split(words, &signs) {
            return join(vec![condition(left, depth + 1), condition(right, depth + 1)]);
        }
    }
    if let Some((list, rest)) = split(words, &[".", "indexOf", "("])
        && let Some((key, comparison)) =
            split(&rest.iter().map(|word| if *word == ")" { "," } else { word }).collect::<Vec<_>>(), &[","])
    {
        let is_absent =
            comparison.contains(&"<") || (comparison.contains(&"-") && comparison.starts_with(&["="]));
        return Cond::test(operand(key), MatchKind::InList, operand(list)).negated_if(is_absent);
    }
    for signs in [&["!", "=", "="][..], &["!", "="], &["=", "=", "="], &["=", "="]] {
        let Some((left, right)) = split(words, signs) else { continue };
        return match right {
            ["undefined" | "null"] => condition(left, depth + 1).negated_if(signs[0] == "="),
            _ => Cond::test(operand(left), MatchKind::Equals, operand(right)).negated_if(signs[0] == "!"),
        };
    }
    match (words, split(words, &["in"])) {
        (_, Some((key, table))) => Cond::test(operand(key), MatchKind::InList, operand(table)),
        (["!", rest @ ..], _) => condition(rest, depth + 1).negated_if(true),
        (["(", inner @ .., ")"], _) => condition(inner, depth + 1),
        _ => lookup(words).unwrap_or_else(|| Cond::True(operand(words))),
    }
}
