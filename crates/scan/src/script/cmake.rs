//! CMake.

use crate::{
    flow::Control,
    pattern::is_name,
    script::{
        step::{Assignment, CPU, Cond, MatchKind, NESTING, StepKind, Steps, UNKNOWN},
        text::line_ends,
    },
    truth::Truth,
};

struct Argument<'a> {
    text: &'a str,
    quoted: bool,
}

pub fn read(text: &str, steps: &mut Steps) {
    let (mut rest, mut line) = (text, 1);
    while !rest.is_empty() {
        let name = rest.split(|c| !is_name(c)).next().unwrap_or_default();
        let after = rest[name.len()..].trim_start_matches([' ', '\t']);
        let length = if !name.is_empty() && after.starts_with('(') {
            let (arguments, plain, length) = arguments(after);
            command(&name.to_ascii_lowercase(), &arguments, &format!("{name} {plain}"), line, steps);
            rest.len() - after.len() + length
        } else if rest.starts_with('#') {
            comment(rest)
        } else {
            name.len().max(rest.chars().next().map_or(1, char::len_utf8))
        };
        line += line_ends(&rest[..length]);
        rest = &rest[length..];
    }
}

/// The length of `[=[ … ]=]`, if the text starts with one.
fn bracketed(text: &str) -> Option<usize> {
    let marks = text.strip_prefix('[')?.bytes().position(|byte| byte != b'=')?;
    if !text[1 + marks..].starts_with('[') {
        return None;
    }
    let end = format!("]{}]", &text[1..=marks]);
    Some(text.find(&end).map_or(text.len(), |at| at + end.len()))
}

fn comment(text: &str) -> usize {
    bracketed(&text[1..]).map_or_else(|| text.find('\n').unwrap_or(text.len()), |length| length + 1)
}

/// From an opening bracket: the arguments, their text without comments, and the length.
fn arguments(text: &str) -> (Vec<Argument<'_>>, String, usize) {
    let (mut found, mut plain, mut at, mut depth) = (Vec::new(), String::new(), 1, 1);
    while let Some(&byte) = text.as_bytes().get(at) {
        let rest = &text[at..];
        let mut escaped = false;
        let mut length_to = |ends: &[u8]| {
            let is_end = |byte: u8| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = byte == b'\\';
                    ends.contains(&byte)
                }
            };
            rest.bytes().skip(1).position(is_end).map_or(rest.len(), |end| end + 1)
        };
        let length = match byte {
            b'#' => comment(rest),
            b'"' => rest.len().min(length_to(b"\"") + 1),
            b'(' | b')' | b' ' | b'\t' | b'\n' => 1,
            _ => bracketed(rest).unwrap_or_else(|| length_to(b" \t\n()\"")),
        };
        let piece = &rest[..length];
        at += length;
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        match byte {
            _ if depth == 0 => break,
            b'#' => plain.extend(piece.matches('\n')),
            _ => plain += piece,
        }
        if !b"# \t\n".contains(&byte) {
            found.push(Argument { text: piece.trim_matches('"'), quoted: byte == b'"' });
        }
    }
    (found, plain, at)
}

fn command(name: &str, arguments: &[Argument], text: &str, line: u32, steps: &mut Steps) {
    let words: Vec<_> = arguments.iter().map(|argument| argument.text).collect();
    // Such a list is later given to a target, which needs no `-D`.
    if let ("set", [list, macros @ ..]) | ("list", ["APPEND", list, macros @ ..]) = (name, &words[..])
        && ["DEFINITIONS", "DEFINES", "DEFS"].iter().any(|end| list.to_ascii_uppercase().ends_with(end))
    {
        define(macros.iter().take_while(|word| !["CACHE", "PARENT_SCOPE"].contains(word)), line, steps);
    }
    let kind = match (name, &words[..]) {
        ("if", _) => StepKind::Control(Control::If(condition(arguments, 0))),
        ("elseif", _) => StepKind::Control(Control::ElseIf(condition(arguments, 0))),
        ("else", _) => StepKind::Control(Control::Else),
        ("endif", _) => StepKind::Control(Control::End),
        ("function" | "macro", [own, ..]) => return steps.owners = vec![(*own).to_owned()],
        ("endfunction" | "endmacro", _) => return steps.owners.clear(),
        ("return", _) => StepKind::Return,
        ("message", ["FATAL_ERROR" | "SEND_ERROR", ..]) => StepKind::Stop,
        ("message" | "install" | "source_group" | "add_test" | "mark_as_advanced", _) => StepKind::Say,
        ("option" | "cmake_dependent_option", [variable, rest @ ..]) => {
            return steps.set(line, "", variable, rest.get(1).unwrap_or(&"OFF"), Assignment::Default);
        }
        ("set", [variable, rest @ ..]) => {
            let cache = rest.iter().position(|word| *word == "CACHE");
            let value = rest[..cache.unwrap_or(rest.len())].join(" ").replace(" PARENT_SCOPE", "");
            let forced = rest.last() == Some(&"FORCE") || rest.contains(&"INTERNAL");
            let text = text.split(" CACHE ").next().unwrap_or(text);
            return steps.set(
                line,
                text,
                variable,
                &value,
                if cache.is_some() && !forced { Assignment::Default } else { Assignment::Assign },
            );
        }
        ("list" | "string", ["APPEND" | "PREPEND" | "INSERT", variable, rest @ ..]) => {
            return steps.set(line, text, variable, &rest.join(" "), Assignment::Append);
        }
        ("list", ["REMOVE_ITEM" | "FILTER", ..]) => StepKind::Remove,
        ("string", ["TOLOWER" | "TOUPPER" | "STRIP", value, variable]) => {
            return steps.set(line, text, variable, value, Assignment::Assign);
        }
        (
            "string",
            ["REGEX", "MATCH", pattern, variable, subject, ..] | ["FIND", subject, pattern, variable],
        ) => StepKind::Decide {
            name: (*variable).to_owned(),
            test: Cond::test(*subject, MatchKind::Regex, *pattern),
        },
        ("string", [.., variable, value]) if words.contains(&"REPLACE") => {
            return steps.set(line, &format!("{value} "), variable, value, Assignment::Assign);
        }
        ("file", ["GLOB" | "GLOB_RECURSE", variable, ..]) | ("foreach", [variable, ..]) => {
            steps.set(line, "", variable, UNKNOWN, Assignment::Assign);
            StepKind::Run
        }
        ("find_package", [package, ..])
            if words.contains(&"REQUIRED") || ["OpenMP", "Threads"].contains(package) =>
        {
            for name in [(*package).to_owned(), package.to_ascii_uppercase()] {
                steps.set(line, "", &format!("{name}_FOUND"), "1", Assignment::Default);
            }
            StepKind::Run
        }
        ("aux_source_directory", [dir, ..]) => {
            return steps.push(line, &format!("{dir}/*.c*"), StepKind::Run);
        }
        ("execute_process" | "exec_program" | "cmake_host_system_information", _) => {
            let output = words.windows(2).find(|pair| ["OUTPUT_VARIABLE", "RESULT"].contains(&pair[0]));
            let value = if words.contains(&"OS_PLATFORM") {
                CPU.to_owned()
            } else {
                format!("$({})", words.join(" "))
            };
            if let Some(pair) = output {
                steps.set(line, "", pair[1], &value, Assignment::Assign);
            }
            StepKind::Say
        }
        ("set_source_files_properties", _) | ("set_property", ["SOURCE", ..]) => StepKind::Decorate,
        ("add_compile_definitions" | "target_compile_definitions", _) => {
            return define(words.iter().skip(usize::from(name.starts_with("target"))), line, steps);
        }
        ("try_compile" | "try_run", [variable, ..]) => {
            StepKind::Decide { name: (*variable).to_owned(), test: Cond::Probe(text.to_owned()) }
        }
        (_, [_, .., variable]) if name.starts_with("check_") => {
            StepKind::Decide { name: (*variable).to_owned(), test: Cond::Probe(text.to_owned()) }
        }
        ("add_executable" | "add_library", _) if words.contains(&"EXCLUDE_FROM_ALL") => StepKind::Say,
        (_, [_]) if !["add_", "include", "project", "unset"].iter().any(|start| name.starts_with(start)) => {
            steps.may_set(line, words.iter().copied());
            StepKind::Run
        }
        _ => StepKind::Run,
    };
    steps.push(line, text, kind);
}

fn define<'a>(words: impl Iterator<Item = &'a &'a str>, line: u32, steps: &mut Steps) {
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or((word, "1"));
        let name = name.trim_start_matches("-D").to_owned();
        steps.push(line, "", StepKind::Define { name, value: value.to_owned() });
    }
}

fn condition(arguments: &[Argument], depth: usize) -> Cond {
    let is = |argument: &Argument, word: &str| !argument.quoted && argument.text == word;
    if NESTING.stops(depth) {
        return Cond::UNKNOWN;
    }
    for (word, join) in [("OR", Cond::Any as fn(_) -> _), ("AND", Cond::All)] {
        let mut open = 0;
        let splits = |argument: &Argument| {
            open += i32::from(is(argument, "(")) - i32::from(is(argument, ")"));
            open == 0 && is(argument, word)
        };
        let parts: Vec<_> = arguments.split(splits).collect();
        if parts.len() > 1 {
            return join(parts.into_iter().map(|part| condition(part, depth + 1)).collect());
        }
    }
    let value = |argument: &Argument| {
        if !argument.quoted && argument.text.chars().all(is_name) {
            format!("${{{}}}", argument.text)
        } else {
            argument.text.to_owned()
        }
    };
    match arguments {
        [not, rest @ ..] if is(not, "NOT") => condition(rest, depth + 1).negated_if(true),
        [open, inner @ .., close] if is(open, "(") && is(close, ")") => condition(inner, depth + 1),
        [constant] if ["1", "ON", "TRUE", "0", "OFF", "FALSE"].contains(&constant.text) => {
            Cond::True(constant.text.to_owned())
        }
        [one] => Cond::True(value(one)),
        [defined, name] if is(defined, "DEFINED") => Cond::Filled(format!("${{{}}}", name.text)),
        [left, kind, right] => match kind.text {
            "MATCHES" => Cond::test(value(left), MatchKind::Regex, right.text),
            "STREQUAL" | "EQUAL" => Cond::test(value(left), MatchKind::Equals, right.text),
            // CMake and the compilers are taken to be newer than any version that a project tests for.
            "VERSION_LESS" | "VERSION_LESS_EQUAL" if left.text.contains("CMAKE_") => {
                Cond::Known(Truth::Unlikely)
            }
            "VERSION_GREATER" | "VERSION_GREATER_EQUAL" if left.text.contains("CMAKE_") => {
                Cond::Known(Truth::Likely)
            }
            "IN_LIST" => Cond::test(value(left), MatchKind::InList, value(right)),
            _ => Cond::UNKNOWN,
        },
        [] => Cond::Known(Truth::No),
        _ => Cond::UNKNOWN,
    }
}
