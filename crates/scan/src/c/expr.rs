//! The expression of an `#if`.

use crate::{
    arch::{Arch, Named},
    c::lex::{Class, Lexer, Syntax, Token, closing},
    limit::Limit,
    rules::x86_only,
    truth::Truth,
};

const NESTING: Limit = Limit::new(64, "an `#if` that is nested more than {} deep");
/// The loosest first.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Value {
    pub number: i64,
    /// From `Maybe`, when the number means nothing, to `Yes`.
    pub sure: Truth,
}

#[derive(Debug, Clone, Copy)]
pub struct Macro {
    pub defined: Truth,
    pub value: Value,
}

impl Value {
    pub const UNKNOWN: Self = Self { number: 0, sure: Truth::Maybe };

    pub fn of(number: i64) -> Self {
        Self { number, sure: Truth::Yes }
    }

    pub fn truth(self) -> Truth {
        if self.number == 0 { !self.sure } else { self.sure }
    }
}

impl From<Truth> for Value {
    fn from(truth: Truth) -> Self {
        Self { number: truth.possible().into(), sure: truth.max(!truth) }
    }
}

impl From<Truth> for Macro {
    /// A switch, which is 1 if it is defined.
    fn from(defined: Truth) -> Self {
        Self { defined, value: defined.into() }
    }
}

/// What is malformed is unknown.
pub fn evaluate(text: &str, target: Arch, look_up: &mut dyn FnMut(&str) -> Macro) -> Value {
    let tokens: Vec<_> = Lexer::new(text.as_bytes(), Syntax::C).code().collect();
    let mut parser = Parser { text, tokens: &tokens, at: 0, target, look_up };
    match parser.choice(0) {
        Some(value) if parser.at == tokens.len() => value,
        _ => Value::UNKNOWN,
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: &'a [Token<'a>],
    at: usize,
    target: Arch,
    look_up: &'a mut dyn FnMut(&str) -> Macro,
}

impl<'a> Parser<'a> {
    fn take(&mut self, text: &str) -> bool {
        let found = self.tokens.get(self.at).is_some_and(|token| token.is(text));
        self.at += usize::from(found);
        found
    }

    fn next(&mut self) -> Option<Token<'a>> {
        let token = *self.tokens.get(self.at)?;
        self.at += 1;
        Some(token)
    }

    fn choice(&mut self, depth: usize) -> Option<Value> {
        let test = self.binary(0, depth)?;
        if !self.take("?") {
            return Some(test);
        }
        let yes = self.choice(depth + 1)?;
        if !self.take(":") {
            return None;
        }
        let no = self.choice(depth + 1)?;
        let chosen = if test.number == 0 { no } else { yes };
        Some(Value { sure: chosen.sure.min(test.sure), ..chosen })
    }

    /// The longest operator that comes next, with its level.
    fn operator(&self) -> Option<(usize, &'static str)> {
        let rest = self.text.get(self.tokens.get(self.at)?.at..)?;
        let all = OPERATORS
            .iter()
            .enumerate()
            .flat_map(|(level, signs)| signs.iter().map(move |sign| (level, *sign)));
        all.filter(|(_, sign)| rest.starts_with(sign)).max_by_key(|(_, sign)| sign.len())
    }

    fn binary(&mut self, min_level: usize, depth: usize) -> Option<Value> {
        let mut left = self.unary(depth)?;
        while let Some((level, sign)) = self.operator().filter(|(level, _)| *level >= min_level) {
            self.at += sign.len();
            left = apply(sign, left, self.binary(level + 1, depth)?);
        }
        Some(left)
    }

    fn unary(&mut self, depth: usize) -> Option<Value> {
        let token = self.next()?;
        match token.text() {
            _ if NESTING.stops(depth) => None,
            "!" => Some((!self.unary(depth + 1)?.truth()).into()),
            "+" => self.unary(depth + 1),
            "-" => self.unary(depth + 1).map(|value| Value { number: value.number.wrapping_neg(), ..value }),
            "~" => self.unary(depth + 1).map(|value| Value { number: !value.number, ..value }),
            "(" => {
                let inner = self.choice(depth + 1)?;
                self.take(")").then_some(inner)
            }
            "defined" => {
                let bracket = self.take("(");
                let name = self.next()?.word()?;
                (!bracket || self.take(")")).then(|| (self.look_up)(name).defined.into())
            }
            name if token.class == Class::Word
                && self.tokens.get(self.at).is_some_and(|next| next.is("(")) =>
            {
                let open = self.at;
                self.at = closing(self.tokens, open);
                let argument: String =
                    self.tokens.get(open + 1..self.at - 1)?.iter().map(Token::unquoted).collect();
                Some(self.call(name, argument.trim_matches(['<', '>'])).into())
            }
            name if token.class == Class::Word => Some((self.look_up)(name).value),
            _ => Some(token.number().map_or(Value::UNKNOWN, Value::of)),
        }
    }

    /// `__has_include(<cpuid.h>)`, `__has_builtin(…)`, or a project's `CPU(X86_64)`.
    fn call(&self, name: &str, argument: &str) -> Truth {
        if x86_only::is_header(argument) || x86_only::is_name(argument) {
            (self.target == Arch::X86).into()
        } else if ["__GNUC_PREREQ", "__GLIBC_PREREQ", "__has_builtin"].contains(&name) {
            Truth::Likely
        } else {
            Named::by(argument).suits(self.target).map_or(Truth::Maybe, |suits| Truth::from(suits).softened())
        }
    }
}

fn apply(sign: &str, left: Value, right: Value) -> Value {
    let (a, b) = (left.number, right.number);
    let number = match sign {
        "||" => return left.truth().max(right.truth()).into(),
        "&&" => return left.truth().min(right.truth()).into(),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "&" => Some(a & b),
        "==" => Some((a == b).into()),
        "!=" => Some((a != b).into()),
        "<=" => Some((a <= b).into()),
        ">=" => Some((a >= b).into()),
        "<" => Some((a < b).into()),
        ">" => Some((a > b).into()),
        "<<" => u32::try_from(b).ok().and_then(|by| a.checked_shl(by)),
        ">>" => u32::try_from(b).ok().and_then(|by| a.checked_shr(by)),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        _ => a.checked_rem(b),
    };
    number.map_or(Value::UNKNOWN, |number| Value { number, sure: left.sure.min(right.sure) })
}
