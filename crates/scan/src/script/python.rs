//! Python's packaging, and Meson, whose expressions are much the same.

use crate::{
    flow::Control,
    pattern::is_name,
    script::{
        step::{Assignment, CPU, Cond, MatchKind, NESTING, SYSTEM, StepKind, Steps, UNKNOWN},
        text::line_ends,
    },
    truth::Truth,
};

/// One logical line.
pub struct Statement<'a> {
    pub line: u32,
    indent: usize,
    /// Words, signs, and strings with their quotation marks.
    pub tokens: Vec<&'a str>,
    /// The same, with the white space between them.
    text: String,
}

pub fn statements(text: &str) -> Vec<Statement<'_>> {
    let (mut found, mut rest, mut line, mut depth) = (Vec::new(), text, 1, 0);
    let mut open = Statement { line, indent: 0, tokens: Vec::new(), text: String::new() };
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => string(rest),
            ' ' => rest.bytes().take_while(|byte| *byte == b' ').count(),
            _ if ["\\\n", "==", "!=", "+=", "<=", ">="].iter().any(|sign| rest.starts_with(sign)) => 2,
            _ => rest.find(|c| !is_name(c)).unwrap_or(rest.len()).max(first.len_utf8()),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        if !is_name(first) && first != ' ' {
            line += line_ends(piece);
        }
        depth += nesting(piece);
        if first == '\n' && depth <= 0 {
            let next = Statement { line, indent: 0, tokens: Vec::new(), text: String::new() };
            found.extend(Some(std::mem::replace(&mut open, next)).filter(|done| !done.tokens.is_empty()));
            depth = 0;
        } else if first != '#' {
            open.text += piece;
            if !first.is_whitespace() && first != '\\' {
                open.tokens.push(piece);
            } else if open.tokens.is_empty() {
                open.indent += match first {
                    '\t' => 8,
                    ' ' => length,
                    _ => 1,
                };
            }
        }
    }
    if !open.tokens.is_empty() {
        found.push(open);
    }
    found
}

fn string(text: &str) -> usize {
    let mark = if text.starts_with("'''") || text.starts_with("\"\"\"") { &text[..3] } else { &text[..1] };
    let (bytes, mut at) = (text.as_bytes(), mark.len());
    while at < bytes.len() && !(mark.len() == 1 && bytes[at] == b'\n') {
        if bytes[at] == bytes[0] && bytes[at..].starts_with(mark.as_bytes()) {
            return at + mark.len();
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

pub fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[" | "{")) - i32::from(matches!(token, ")" | "]" | "}"))
}

pub fn literal(token: &str) -> Option<&str> {
    token.starts_with(['"', '\'']).then(|| token.trim_matches(['"', '\'']))
}

/// Splits at a token that no bracket encloses.
pub fn split<'a, 't>(tokens: &'a [&'t str], at: &str) -> Vec<&'a [&'t str]> {
    let mut depth = 0;
    let splits = |token: &&str| {
        depth += nesting(token);
        depth == 0 && *token == at
    };
    tokens.split(splits).collect()
}

pub fn read(text: &str, meson: bool, steps: &mut Steps) {
    // Python's open blocks: the indent, and the owners to go back to if it is a function and no `if`.
    let mut open: Vec<(usize, Option<Vec<String>>)> = Vec::new();
    for Statement { line, indent, tokens, text } in statements(text) {
        let continues = ["elif", "else"].contains(&tokens[0]);
        while let Some((_, owners)) = open.pop_if(|(at, _)| *at > indent || (*at == indent && !continues)) {
            match owners {
                Some(owners) => steps.owners = owners,
                None => steps.control(line, Control::End),
            }
        }
        let parts = if meson { vec![&tokens[..]] } else { split(&tokens, ":") };
        let in_chain = meson || matches!(open.last(), Some((at, None)) if *at == indent);
        match parts[0] {
            ["if", test @ ..] => {
                steps.control(line, Control::If(condition(test, 0)));
                if !meson {
                    open.push((indent, None));
                }
            }
            ["elif", test @ ..] if in_chain => steps.control(line, Control::ElseIf(condition(test, 0))),
            ["else"] if in_chain => steps.control(line, Control::Else),
            ["endif"] => steps.control(line, Control::End),
            ["def", name, ..] => {
                // The build calls a command's methods by itself.
                let own = if indent == 0 { vec![(*name).to_owned()] } else { steps.owners.clone() };
                open.push((indent, Some(std::mem::replace(&mut steps.owners, own))));
            }
            ["try" | "except" | "else", ..] => {
                steps.control(
                    line,
                    Control::If(Cond::Known(if parts[0][0] == "except" {
                        Truth::Unlikely
                    } else {
                        Truth::Yes
                    })),
                );
                open.push((indent, None));
            }
            _ => simple(&tokens, &text, line, steps),
        }
        if let [[keyword, ..], body @ [_, ..]] = parts[..]
            && ["if", "elif", "else"].contains(keyword)
        {
            simple(body, &body.join(" "), line, steps);
        }
    }
    open.iter().filter(|(_, owners)| owners.is_none()).for_each(|_| steps.control(0, Control::End));
}

fn simple(tokens: &[&str], text: &str, line: u32, steps: &mut Steps) {
    let kind = match *tokens {
        [only] if literal(only).is_some() => return,
        ["raise", ..] | ["error", "(", ..] => StepKind::Stop,
        ["sys", ".", "exit", "(", status, ..] | ["exit", "(", status, ..]
            if !["0", ")"].contains(&status) =>
        {
            StepKind::Stop
        }
        ["return"] | ["subdir_done", ..] => StepKind::Return,
        ["assert", ref rest @ ..] => {
            let rest = rest.strip_prefix(&["("]).and_then(|rest| rest.strip_suffix(&[")"])).unwrap_or(rest);
            steps.control(line, Control::If(condition(split(rest, ",")[0], 0).negated_if(true)));
            steps.push(line, text, StepKind::Stop);
            return steps.control(line, Control::End);
        }
        ["print" | "message" | "warning" | "warnings" | "log" | "logging" | "summary", ..] => StepKind::Say,
        ["option", "(", name, ..] => {
            let value =
                tokens.windows(3).find(|three| three[..2] == ["value", ":"]).map_or("auto", |three| three[2]);
            return steps.set(
                line,
                "",
                literal(name).unwrap_or(name),
                &operand(&[value]),
                Assignment::Default,
            );
        }
        [_, ".", "set" | "set10", "(", name, ",", ref value @ .., ")"] if literal(name).is_some() => {
            StepKind::Define { name: literal(name).unwrap_or(name).to_owned(), value: operand(value) }
        }
        [name, "+=", ref value @ ..] | [name, ".", "append" | "extend" | "insert", ref value @ ..] => {
            return steps.set(line, text, name, &operand(value), Assignment::Append);
        }
        [_, ".", "remove", ..] => StepKind::Remove,
        [name, "=", ref value @ ..] if is_test(value) => {
            StepKind::Decide { name: name.to_owned(), test: condition(value, 0) }
        }
        [name, "=", ref value @ ..] => {
            return steps.set(line, text, name, &operand(value), Assignment::Assign);
        }
        _ => StepKind::Run,
    };
    steps.push(line, text, kind);
}

fn is_probe(tokens: &[&str]) -> bool {
    let probes = |name: &str| {
        ["has_", "check_", "try_", "compiles", "links"].iter().any(|start| name.starts_with(start))
    };
    tokens.windows(2).take(4).any(|pair| probes(pair[0]) && pair[1] == "(")
}

fn is_test(tokens: &[&str]) -> bool {
    let has = |word| split(tokens, word).len() > 1;
    !has("if")
        && !has("?")
        && (is_probe(tokens)
            || ["==", "!=", "in", "and", "not", "startswith", "contains"].into_iter().any(has))
}

/// An expression as text with variables. A list becomes its words.
fn operand(tokens: &[&str]) -> String {
    let has = |words: &[&str]| tokens.iter().any(|token| words.contains(token));
    match *tokens {
        _ if has(&["if", "?"]) => UNKNOWN.to_owned(),
        _ if has(&["cpu_family", "cpu", "machine", "processor", "uname"])
            && has(&["("])
            && has(&["."])
            && !has(&["["]) =>
        {
            match tokens {
                [name, ".", "lower", ..] => format!("${{{name}}}"),
                _ => CPU.to_owned(),
            }
        }
        [_, ".", "system", "(", ")", ..] | ["sys", ".", "platform"] => SYSTEM.to_owned(),
        ["os", ".", "name"] => "posix".to_owned(),
        ["get_option", "(", name, ")"] => format!("${{{}}}", literal(name).unwrap_or(name)),
        ["os", ".", "environ" | "getenv", ..] => {
            tokens.iter().filter_map(|token| literal(token)).nth(1).unwrap_or_default().to_owned()
        }
        [word @ ("True" | "False" | "None" | "true" | "false")] => word.to_owned(),
        [number] if number.starts_with(|c: char| c.is_ascii_digit()) => number.to_owned(),
        [name] | [name, ".", "lower" | "to_lower", "(", ")"] if name.chars().all(is_name) => {
            format!("${{{name}}}")
        }
        _ if tokens
            .iter()
            .all(|token| literal(token).is_some() || ["(", ")", "[", "]", "{", "}", ","].contains(token)) =>
        {
            tokens.iter().filter_map(|token| literal(token)).collect::<Vec<_>>().join(" ")
        }
        _ => UNKNOWN.to_owned(),
    }
}

fn condition(tokens: &[&str], depth: usize) -> Cond {
    if NESTING.stops(depth) {
        return Cond::UNKNOWN;
    }
    for (word, join) in [("or", Cond::Any as fn(_) -> _), ("and", Cond::All)] {
        let parts = split(tokens, word);
        if parts.len() > 1 {
            return join(parts.into_iter().map(|part| condition(part, depth + 1)).collect());
        }
    }
    if let ["not", rest @ ..] = tokens {
        return condition(rest, depth + 1).negated_if(true);
    }
    let glob = |subject, patterns: &[&str], form: &str| Cond::Test {
        subject: operand(subject),
        kind: MatchKind::Glob,
        patterns: operand(patterns).split(' ').map(|pattern| form.replace('_', pattern)).collect(),
    };
    for sign in ["==", "!=", "in", "startswith", "endswith", "contains"] {
        let [left, right] = split(tokens, sign)[..] else { continue };
        let negated = sign == "!=" || left.last() == Some(&"not");
        let left = left.strip_suffix(&["not"]).or_else(|| left.strip_suffix(&["."])).unwrap_or(left);
        let is_text = |side: &[&str]| matches!(side, [one] | ["(", one, ")"] if literal(one).is_some());
        return match sign {
            "==" if left == ["__name__"] => Cond::Known(Truth::Yes),
            "in" if matches!(right, ["sys", ".", "argv"] | ["os", ".", "environ"])
                && !operand(left).contains("build") =>
            {
                Cond::Known(Truth::Unlikely)
            }
            "in" if is_text(left) => glob(right, left, "*_*"),
            "in" => Cond::test(operand(left), MatchKind::InList, operand(right)),
            "contains" if is_text(right) => glob(left, right, "*_*"),
            "contains" => Cond::test(
                operand(right.get(1..right.len().saturating_sub(1)).unwrap_or_default()),
                MatchKind::InList,
                operand(left),
            ),
            "startswith" => glob(left, right, "_*"),
            "endswith" => glob(left, right, "*_"),
            _ => Cond::test(operand(left), MatchKind::Equals, operand(right)),
        }
        .negated_if(negated);
    }
    match tokens {
        ["(", inner @ .., ")"] => condition(inner, depth + 1),
        ["re", ".", "match" | "search", "(", inner @ .., ")"] => match split(inner, ",")[..] {
            [[.., pattern], subject, ..] => {
                Cond::test(operand(subject), MatchKind::Regex, literal(pattern).unwrap_or(UNKNOWN))
            }
            _ => Cond::UNKNOWN,
        },
        _ if is_probe(tokens) => Cond::Probe(
            tokens
                .iter()
                .map(|token| operand(&[token]))
                .filter(|it| it != UNKNOWN)
                .collect::<Vec<_>>()
                .join(" "),
        ),
        // `is_x86()`
        [name, "(", ")"] => Cond::True(format!("${{@{name}}}")),
        _ => Cond::True(operand(tokens)),
    }
}
