//! GNU make and Automake.

use crate::{
    flow::Control,
    pattern::strings,
    script::{
        shell,
        step::{Assignment, Cond, MatchKind, StepKind, Steps},
        text::{arguments, closing},
    },
};

/// Targets that name files without building them.
#[rustfmt::skip]
const NON_BUILD_TARGETS: &[&str] = &[
    "clean", "distclean", "realclean", "mostlyclean", "maintainer-clean", "clobber", "dist", "tar", "tags", "TAGS",
    "depend", "indent", "lint", "uninstall", "help", "format",
];

/// Automake writes the default goal itself.
pub fn read(text: &str, automake: bool, steps: &mut Steps) {
    let mut reader = Reader {
        steps,
        targets: Vec::new(),
        has_rule: false,
        has_goal: automake || text.contains("\n.DEFAULT_GOAL"),
        defining: false,
    };
    let mut lines = text.split('\n').zip(1..);
    while let Some((first, line)) = lines.next() {
        let mut whole = first.to_owned();
        while whole.ends_with('\\')
            && let Some((more, _)) = lines.next()
        {
            whole.pop();
            whole.extend(["\n", more]);
        }
        let comment =
            whole.match_indices('#').find(|(at, _)| !whole[..*at].ends_with(['\\', '\'', '"', '$']));
        reader.line(&whole[..comment.map_or(whole.len(), |(at, _)| at)], line);
    }
}

struct Reader<'a> {
    steps: &'a mut Steps,
    /// Those of the rule whose recipe may follow. None for a rule that is always wanted.
    targets: Vec<String>,
    has_rule: bool,
    has_goal: bool,
    defining: bool,
}

impl Reader<'_> {
    fn line(&mut self, whole: &str, line: u32) {
        let text = whole.trim_matches([' ', '\t']);
        let (keyword, rest) = text.split_at(text.find([' ', '\t', '(']).unwrap_or(text.len()));
        let in_recipe = whole.starts_with('\t') && self.has_rule && assignment(text).is_none();
        let control = match keyword {
            "" if text.is_empty() => return,
            "endef" => return self.defining = false,
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => condition(text).map(Control::If),
            _ if in_recipe || self.defining => None,
            "if" => condition(text).map(Control::If),
            "else" => Some(condition(rest.trim()).map_or(Control::Else, Control::ElseIf)),
            "endif" => Some(Control::End),
            "define" => {
                self.targets = rest.split_whitespace().take(1).map(str::to_owned).collect();
                return self.defining = true;
            }
            _ => None,
        };
        let control = control
            .or_else(|| (text == "endif").then_some(Control::End))
            .or_else(|| (text == "else").then_some(Control::Else));
        if let Some(control) = control {
            self.steps.control(line, control);
        } else if in_recipe || self.defining {
            self.within_rule(line, text);
        } else if text.starts_with("$(error") {
            self.steps.push(line, text, StepKind::Stop);
        } else if let Some((name, value, mode)) = assignment(text) {
            self.assign(line, text, name, value, mode);
        } else if let Some((targets, rest)) = rule(text) {
            self.rule(line, targets, rest);
        } else {
            self.steps.push(
                line,
                text,
                if text.starts_with("$(") && !text.starts_with("$(eval") {
                    StepKind::Say
                } else {
                    StepKind::Run
                },
            );
        }
    }

    fn assign(&mut self, line: u32, text: &str, name: &str, value: &str, mode: Assignment) {
        let removal =
            text.find("$(filter-out ").map(|at| &text[at..]).and_then(|call| call.split(',').next());
        // The patterns of `$(filter …)` name nothing to build.
        let sought = text.find("$(filter ").and_then(|at| text[at..].split(',').next());
        let wanted = [removal, sought]
            .into_iter()
            .flatten()
            .fold(text.to_owned(), |text, call| text.replace(call, ""));
        if name == ".DEFAULT_GOAL" {
            self.has_goal = true;
            return self.steps.push(line, value, StepKind::Run);
        }
        self.steps.set(line, &wanted, name, value, mode);
        if let Some(removal) = removal {
            self.steps.push(line, removal, StepKind::Remove);
        }
        // After `PROGRAM = demo`, whoever wants `demo` wants the rule for `$(PROGRAM)`.
        if value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            && value.len() > 1
            && !name.contains("FLAGS")
        {
            self.steps.owners = vec![value.to_owned()];
            self.steps.push(line, &format!("$({name})"), StepKind::Alias);
            self.steps.owners.clear();
        }
    }

    fn rule(&mut self, line: u32, targets: &str, rest: &str) {
        let names: Vec<_> = targets.split_whitespace().map(str::to_owned).collect();
        let special = |name: &String| name.starts_with('.') && !name.contains('/');
        let implicit =
            names.iter().any(|name| special(name) || name.starts_with("%.") || name.contains("/%."));
        if names.iter().all(|name| special(name) && name.to_ascii_uppercase() == *name) {
            return;
        }
        let goal = !implicit && !std::mem::replace(&mut self.has_goal, true);
        self.has_rule = true;
        self.targets =
            if implicit || goal || names.iter().any(|name| ["all", "all-local"].contains(&name.as_str())) {
                Vec::new()
            } else {
                names
            };
        self.within_rule(line, rest);
    }

    fn within_rule(&mut self, line: u32, text: &str) {
        let says = ["echo", "printf", "rm"]
            .contains(&text.trim_start_matches(['@', '-']).split(' ').next().unwrap_or_default());
        let chore = self.targets.iter().any(|target| NON_BUILD_TARGETS.contains(&target.as_str()));
        self.steps.owners.clone_from(&self.targets);
        let command = text.trim_start_matches('@');
        if text.contains("$(error") && text.starts_with('$') {
            self.steps.push(line, text, StepKind::Stop);
        } else if says || chore {
            self.steps.push(line, text, StepKind::Say);
        } else if ["test ", "[ ", "if "].iter().any(|start| command.starts_with(start))
            && !text.contains("$$")
        {
            shell::read(&command.replace('\n', "\\\n"), line, None, 0, self.steps);
        } else {
            self.steps.push(line, text, StepKind::Run);
        }
        self.steps.owners.clear();
    }
}

/// The first of these signs that is in no `$(…)`.
fn outside_variables(text: &str, signs: &str) -> Option<usize> {
    let mut depth = 0;
    text.find(|c: char| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        depth == 0 && signs.contains(c)
    })
}

fn assignment(text: &str) -> Option<(&str, &str, Assignment)> {
    let text =
        ["override ", "export "].iter().fold(text, |text, word| text.strip_prefix(word).unwrap_or(text));
    let (left, value) = text.split_at(outside_variables(text, "=")?);
    let mode = match left.as_bytes().last()? {
        b'+' => Assignment::Append,
        b'?' => Assignment::Default,
        _ => Assignment::Assign,
    };
    let name = left.trim_end_matches([':', '+', '?', '!']).trim();
    outside_variables(name, ": \t").is_none().then(|| (name, value[1..].trim(), mode))
}

fn rule(text: &str) -> Option<(&str, &str)> {
    outside_variables(text, ":").map(|colon| (&text[..colon], &text[colon + 1..]))
}

fn condition(text: &str) -> Option<Cond> {
    let (keyword, rest) = text.split_at(text.find([' ', '\t', '(']).unwrap_or(text.len()));
    let rest = rest.trim();
    Some(match keyword {
        "ifdef" | "ifndef" => Cond::Filled(format!("$({rest})")).negated_if(keyword == "ifndef"),
        "if" => Cond::True(format!("$({})", rest.trim_start_matches('!'))).negated_if(rest.starts_with('!')),
        "ifeq" | "ifneq" => {
            let sides = match rest.strip_prefix('(') {
                Some(_) => arguments(&rest[1..closing(rest, *b"()")]),
                None => strings(rest).collect(),
            };
            let sides: Vec<_> = sides.iter().map(|side| side.trim().trim_matches('"')).collect();
            match sides[..] {
                [other, ""] | ["", other] => found(other).negated_if(true),
                [literal, other] if !literal.contains('$') => equal(other, literal),
                [other, literal] => equal(other, literal),
                _ => Cond::UNKNOWN,
            }
            .negated_if(keyword == "ifneq")
        }
        _ => return None,
    })
}

/// `$(filter a b,X)` and `$(findstring a,X)` are tests. Anything else is true if it is not empty.
fn search(text: &str) -> Option<Cond> {
    let (function, rest) = text.strip_prefix("$(")?.strip_suffix(')')?.split_once(' ')?;
    let [wanted, subject] = arguments(rest)[..] else { return None };
    let (wanted, subject) =
        if wanted.contains('$') && !subject.contains('$') { (subject, wanted) } else { (wanted, subject) };
    let patterns = wanted.split_whitespace().map(|word| match function {
        "findstring" => format!("*{word}*"),
        _ => word.replace('%', "*"),
    });
    let test = Cond::Test {
        subject: subject.trim().to_owned(),
        kind: MatchKind::Glob,
        patterns: patterns.collect(),
    };
    ["filter", "findstring", "filter-out"]
        .contains(&function)
        .then(|| test.negated_if(function == "filter-out"))
}

fn found(text: &str) -> Cond {
    search(text).unwrap_or_else(|| Cond::Filled(text.to_owned()))
}

fn equal(left: &str, right: &str) -> Cond {
    search(left).or_else(|| search(right)).unwrap_or_else(|| Cond::test(left, MatchKind::Equals, right))
}
