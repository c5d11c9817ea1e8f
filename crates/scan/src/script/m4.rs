//! The macros of Autoconf and Automake.

use crate::{
    flow::Control,
    script::{
        shell,
        shell_words::macro_arguments,
        step::{Assignment, Cond, MatchKind, NESTING, StepKind, Steps},
        text::line_ends,
    },
    truth::Truth,
};

/// Tests, each with the position of what it runs on success. What it runs on failure follows.
const PROBES: [(&str, usize); 18] = [
    ("AC_COMPILE_IFELSE", 1),
    ("AC_LINK_IFELSE", 1),
    ("AC_RUN_IFELSE", 1),
    ("AC_PREPROC_IFELSE", 1),
    ("AC_TRY_COMPILE", 2),
    ("AC_TRY_LINK", 2),
    ("AC_TRY_RUN", 1),
    ("AC_TRY_CPP", 1),
    ("AC_CHECK_HEADER", 1),
    ("AC_CHECK_HEADERS", 1),
    ("AC_CHECK_FUNC", 1),
    ("AC_CHECK_FUNCS", 1),
    ("AC_CHECK_DECL", 1),
    ("AC_CHECK_LIB", 2),
    ("AC_EGREP_CPP", 2),
    ("AX_CHECK_COMPILE_FLAG", 1),
    ("AX_CHECK_COMPILER_FLAGS", 1),
    ("PKG_CHECK_MODULES", 2),
];

pub fn call(text: &str, line: u32, depth: usize, steps: &mut Steps) {
    let (name, brackets) = text.split_at(text.find('(').unwrap_or_default());
    let mut lines = crate::hit::Lines::new(brackets.as_bytes());
    let bare = |(at, argument): (usize, &'_ str)| {
        let before = &argument[..argument.len() - argument.trim_start().len()];
        let inner = argument.trim().trim_start_matches("dnl").trim_start_matches([' ', '\t']);
        let inner = inner.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(inner);
        (line - 1 + lines.at(at) + line_ends(before), inner.to_owned())
    };
    let all: Vec<_> = macro_arguments(brackets).0.into_iter().map(bare).collect();
    let word = |index: usize| all.get(index).map_or("", |(_, text)| text.trim());
    let body = |index: usize, steps: &mut Steps| {
        if let Some((line, text)) = all.get(index)
            && !NESTING.stops(depth + 1)
        {
            shell::read(text, *line, Some(call), depth, steps);
        }
    };
    // Each test with the position of its body. The argument after the last is for when none holds.
    let chain = |tests: Vec<(Cond, usize)>, steps: &mut Steps| {
        steps.control(line, Control::If(Cond::Known(Truth::No)));
        let otherwise = tests.last().map_or(all.len(), |(_, index)| index + 1);
        for (test, index) in tests {
            steps.control(line, Control::ElseIf(test));
            body(index, steps);
        }
        steps.control(line, Control::Else);
        body(otherwise, steps);
        steps.control(line, Control::End);
    };
    match name {
        "AS_IF" => {
            chain((1..all.len()).step_by(2).map(|at| (shell::condition(word(at - 1)), at)).collect(), steps)
        }
        "AS_CASE" => {
            let test = |patterns: &str| Cond::Test {
                subject: shell::unquoted(word(0)),
                kind: MatchKind::Glob,
                patterns: patterns.split('|').map(|pattern| shell::unquoted(pattern.trim())).collect(),
            };
            chain((2..all.len()).step_by(2).map(|at| (test(word(at - 1)), at)).collect(), steps);
        }
        "AC_ARG_ENABLE" | "AC_ARG_WITH" => {
            let variable = format!("{}_{}", name[7..].to_ascii_lowercase(), word(0).replace('-', "_"));
            steps.set(line, "", &variable, "", Assignment::Default);
            chain(vec![(Cond::Known(Truth::Unlikely), 2)], steps);
        }
        "AC_DEFUN" | "AC_DEFUN_ONCE" | "m4_define" | "m4_defun" => {
            let outer = std::mem::replace(&mut steps.owners, vec![word(0).to_owned()]);
            body(1, steps);
            steps.owners = outer;
        }
        "AC_CACHE_CHECK" | "AC_CACHE_VAL" => body(all.len().saturating_sub(1), steps),
        "AM_CONDITIONAL" => steps.push(
            line,
            "",
            StepKind::Decide { name: word(0).to_owned(), test: shell::condition(word(1)) },
        ),
        "AC_DEFINE" | "AC_DEFINE_UNQUOTED" => {
            let value = Some(word(1)).filter(|value| !value.is_empty()).unwrap_or("1");
            steps.push(line, "", StepKind::Define { name: word(0).to_owned(), value: value.to_owned() });
        }
        "AC_SUBST" if all.len() > 1 => {
            steps.set(line, text, word(0), &shell::unquoted(word(1)), Assignment::Assign)
        }
        "AC_MSG_ERROR" | "AC_MSG_FAILURE" | "AC_ERROR" => steps.push(line, text, StepKind::Stop),
        _ if name.starts_with("AC_MSG_")
            || name.contains("HELP_STRING")
            || name.starts_with("AC_CONFIG_") =>
        {
            steps.push(line, text, if name == "AC_CONFIG_SUBDIRS" { StepKind::Run } else { StepKind::Say });
        }
        _ => match PROBES.iter().find(|(probe, _)| *probe == name) {
            Some(&(_, success)) => {
                let tested: Vec<_> = (0..success).map(word).collect();
                chain(vec![(Cond::Probe(tested.join("\n")), success)], steps);
            }
            None => {
                if !["AC_", "AM_", "AS_", "m4_"].iter().any(|start| name.starts_with(start)) {
                    steps.may_set(line, (0..all.len()).map(word));
                }
                steps.push(line, text, StepKind::Run);
            }
        },
    }
}
