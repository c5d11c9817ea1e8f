//! Shell scripts, `configure.ac` and Dockerfiles.

use crate::{
    flow::Control,
    pattern::is_name,
    script::{
        shell_words::{Class, Token, tokens},
        step::{Assignment, Cond, MatchKind, NESTING, StepKind, Steps},
    },
    truth::Truth,
};

/// Reads a call of an Autoconf macro, given its text, line and depth. Its arguments are shell again.
pub type MacroReader = fn(&str, u32, usize, &mut Steps);

pub fn read(text: &str, line: u32, macros: Option<MacroReader>, depth: usize, steps: &mut Steps) {
    let tokens = tokens(text, line, macros.is_some());
    let mut reader = Reader { rest: &tokens, steps, depth, macros };
    while !reader.rest.is_empty() {
        reader.block(&[]);
    }
}

/// The same text as the test of an `if`.
pub fn condition(text: &str) -> Cond {
    Reader { rest: &tokens(text.trim(), 1, true), steps: &mut Steps::default(), depth: 0, macros: None }
        .test()
}

pub fn unquoted(word: &str) -> String {
    word.replace(['"', '\''], "")
}

struct Reader<'a> {
    rest: &'a [Token<'a>],
    steps: &'a mut Steps,
    depth: usize,
    macros: Option<MacroReader>,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> &'a str {
        self.rest.first().map_or("", |token| token.text)
    }

    fn line(&self) -> u32 {
        self.rest.first().map_or(0, |token| token.line)
    }

    fn take(&mut self, text: &str) -> bool {
        self.peek() == text && self.rest.split_off_first().is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(&Token) -> bool) -> &'a [Token<'a>] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|token| wanted(token)).count());
        taken
    }

    fn skip_line_ends(&mut self) {
        self.take_while(|token| ["\n", ";"].contains(&token.text));
    }

    /// Commands, up to one of `ends`.
    fn block(&mut self, ends: &[&str]) {
        self.depth += 1;
        while !self.rest.is_empty() && !ends.contains(&self.peek()) {
            let before = self.rest.len();
            // What follows `||` is for when a command fails.
            let (line, on_failure) = (self.line(), self.take("||"));
            if on_failure {
                self.steps.control(line, Control::If(Cond::Known(Truth::Unlikely)));
                self.skip_line_ends();
            }
            self.command();
            if on_failure {
                self.steps.control(line, Control::End);
            }
            if self.rest.len() == before {
                self.rest.split_off_first();
            }
        }
        self.depth -= 1;
    }

    fn command(&mut self) {
        let Some(first) = self.rest.first() else { return };
        let line = first.line;
        let defines = matches!(self.rest, [_, open, close, ..] if open.text == "(" && close.text == ")");
        match first.text {
            _ if NESTING.stops(self.depth) => self.simple(),
            "if" => self.choice(),
            "case" => self.case(),
            "{" => {
                self.take("{");
                self.block(&["}"]);
                self.take("}");
            }
            "RUN" | "do" | "done" | "then" | "while" | "function" if !defines => self.rest = &self.rest[1..],
            "[" | "[[" | "test" => {
                // `A && B || C` runs B if A holds, and C if it does not.
                let test = self.test();
                let holds = self.take("&&");
                if holds || self.take("||") {
                    self.steps.control(line, Control::If(test.negated_if(!holds)));
                    self.depth += 1;
                    self.command();
                    if holds && self.take("||") {
                        self.steps.control(line, Control::Else);
                        self.command();
                    }
                    self.depth -= 1;
                    self.steps.control(line, Control::End);
                }
            }
            name if defines => {
                self.rest = &self.rest[3..];
                self.skip_line_ends();
                let outer = std::mem::replace(&mut self.steps.owners, vec![name.to_owned()]);
                if self.peek() == "{" {
                    self.command();
                }
                self.steps.owners = outer;
            }
            _ if first.class == Class::Macro => {
                self.rest.split_off_first();
                if let Some(read_macro) = self.macros {
                    read_macro(first.text, line, self.depth + 1, self.steps);
                }
            }
            _ => self.simple(),
        }
    }

    fn choice(&mut self) {
        let mut control: fn(Cond) -> Control<Cond> = Control::If;
        while ["if", "elif"].contains(&self.peek()) {
            let line = self.line();
            self.rest.split_off_first();
            let mut test = self.test();
            if self.take_while(|token| token.text != "then").iter().any(|token| token.class == Class::Word) {
                test = Cond::UNKNOWN;
            }
            self.steps.control(line, control(test));
            self.block(&["elif", "else", "fi"]);
            control = Control::ElseIf;
        }
        if self.take("else") {
            self.steps.control(self.line(), Control::Else);
            self.block(&["fi"]);
        }
        self.steps.control(self.line(), Control::End);
        self.take("fi");
    }

    fn case(&mut self) {
        let line = self.line();
        let head = self.take_while(|token| token.text != "in" && token.text != ")");
        let subject = head.get(1).map(|token| unquoted(token.text)).unwrap_or_default();
        self.take("in");
        // An empty first branch puts the chain on the line of `case`.
        self.steps.control(line, Control::If(Cond::Known(false.into())));
        loop {
            self.take_while(|token| ["\n", ";;", "("].contains(&token.text));
            if self.take("esac") || self.rest.is_empty() {
                break self.steps.control(line, Control::End);
            }
            let (line, words) = (self.line(), self.take_while(|token| token.text != ")"));
            let patterns = words
                .iter()
                .filter(|token| token.class != Class::Sign)
                .map(|token| unquoted(token.text).replace("\\ ", " "));
            let test =
                Cond::Test { subject: subject.clone(), kind: MatchKind::Glob, patterns: patterns.collect() };
            self.steps.control(line, Control::ElseIf(test));
            self.take(")");
            self.block(&[";;", "esac"]);
        }
    }

    /// Tests joined by `&&` and `||`. It stops before a command that is no test.
    fn test(&mut self) -> Cond {
        let mut all = self.one_test();
        for _ in NESTING.cut(0..) {
            let next =
                self.rest.iter().skip(1).find(|token| token.text != "\n").map_or("", |token| token.text);
            let join = match self.peek() {
                "&&" if ["[", "[[", "test", "!"].contains(&next) => Cond::All,
                "||" if ["[", "[[", "test", "!"].contains(&next) => Cond::Any,
                _ => break,
            };
            self.take_while(|token| token.class == Class::Sign);
            all = join(vec![all, self.one_test()]);
        }
        all
    }

    fn one_test(&mut self) -> Cond {
        let negated = self.take("!");
        let tokens = match self.peek() {
            "[[" => self.take_while(|token| token.text != "]]" && token.text != "then"),
            _ => self.take_while(|token| token.class != Class::Sign || token.text == "|"),
        };
        self.take("]]");
        let words: Vec<_> =
            tokens.iter().filter(|token| token.text != "\n").map(|token| unquoted(token.text)).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        match &words[..] {
            ["[", inner @ .., "]"] | ["test" | "[[", inner @ ..] => expression(inner),
            [one] if one.starts_with('$') => Cond::True((*one).to_owned()),
            [.., last] if words.contains(&"grep") && !last.contains('/') => {
                let subject = words.split(|word| *word == "|").next().unwrap_or_default();
                let subject = subject
                    .strip_prefix(&["echo"])
                    .map_or_else(|| format!("$({})", subject.join(" ")), |it| it.join(" "));
                Cond::test(subject, MatchKind::Regex, last.replace("\\|", "|"))
            }
            _ => Cond::Probe(words.join(" ")),
        }
        .negated_if(negated)
    }

    fn simple(&mut self) {
        let tokens = self.take_while(|token| token.class == Class::Word);
        let Some(first) = tokens.first() else { return };
        let mut text = String::new();
        for (before, token) in std::iter::once(first).chain(tokens).zip(tokens) {
            let ends = token.line.saturating_sub(before.line + crate::script::text::line_ends(before.text));
            text.extend(std::iter::repeat_n("\n", ends as usize).chain([token.text, " "]));
        }
        let skip =
            usize::from(["export", "local", "readonly", "declare", "ARG", "ENV"].contains(&first.text));
        if tokens.len() == skip + 1
            && let Some((name, value)) = tokens[skip].text.split_once('=')
            && name.trim_end_matches('+').chars().all(is_name)
        {
            let mode = if name.ends_with('+') { Assignment::Append } else { Assignment::Assign };
            return self.steps.set(first.line, &text, name.trim_end_matches('+'), &unquoted(value), mode);
        }
        let kind = match (first.text, tokens.get(1).map(|token| token.text)) {
            ("exit", None | Some("0")) | ("return", _) => StepKind::Return,
            ("exit" | "die" | "fatal" | "abort" | "fail" | "error_exit" | "as_fn_error", _) => StepKind::Stop,
            ("sh", Some("-c")) if text.contains("false") || text.contains("exit 1") => StepKind::Stop,
            ("echo" | "printf" | "cat" | "warn" | "log" | "rm", _) if !text.contains(">>") => StepKind::Say,
            _ => StepKind::Run,
        };
        self.steps.push(first.line, &text, kind);
    }
}

/// What `test` is given.
fn expression(words: &[&str]) -> Cond {
    let any = words
        .split(|word| ["-o", "||"].contains(word))
        .map(|part| Cond::All(part.split(|word| ["-a", "&&"].contains(word)).map(comparison).collect()));
    Cond::Any(any.collect())
}

fn comparison(words: &[&str]) -> Cond {
    let (negated, words) = words.strip_prefix(&["!"]).map_or((false, words), |rest| (true, rest));
    match *words {
        [left, "=~", ref pattern @ ..] => Cond::test(left, MatchKind::Regex, pattern.concat()),
        [left, sign @ ("=" | "==" | "!=" | "-eq" | "-ne"), right] => {
            let (left, right) = if left.contains(['$', '`']) { (left, right) } else { (right, left) };
            // `x$a = xb` guards against an empty word.
            let bare = |side| str::strip_prefix(side, ['x', 'X']);
            let (left, right) = bare(left).zip(bare(right)).unwrap_or((left, right));
            Cond::test(left, MatchKind::Glob, right).negated_if(["!=", "-ne"].contains(&sign))
        }
        [sign @ ("-n" | "-z"), value] => Cond::Filled(value.to_owned()).negated_if(sign == "-z"),
        [value] => Cond::Filled(value.to_owned()),
        _ => Cond::UNKNOWN,
    }
    .negated_if(negated)
}
