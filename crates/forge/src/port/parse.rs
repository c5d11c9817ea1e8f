//! From the text of `port.toml` to a recipe, or to an error that shows the line.

use loongsmith_base::Result;
use loongsmith_report::{Problem, closest};

use super::{
    format::{FORMAT, Recipe},
    meaning::Mistake,
};

const REFERENCE: &str = "the keys are described in docs/port-format.md";

/// `file` is how errors name it.
pub fn parse(text: &str, file: &str) -> Result<Recipe> {
    // Scripts inside must reach the shell without carriage returns.
    let text = text.replace("\r\n", "\n");
    read(&text).map_err(|mistake| show(&mistake, &text, file))
}

fn read(text: &str) -> std::result::Result<Recipe, Mistake> {
    let whole = |message: String, help: String| Mistake { span: 0..0, message, help };
    if let Some(at) = text.find('\0') {
        return Err(Mistake {
            span: at..at,
            ..whole("this is not UTF-8 text".into(), "save the file as UTF-8".into())
        });
    }
    // A later format may have keys that this one would call typos.
    match toml::from_str::<toml::Table>(text).map_err(|error| from_toml(&error))?.get("format") {
        Some(toml::Value::Integer(newer)) if *newer > FORMAT => {
            return Err(whole(
                format!("this port has format {newer}, and this loongsmith reads up to {FORMAT}"),
                "upgrade loongsmith".into(),
            ));
        }
        Some(toml::Value::Integer(FORMAT)) => {}
        _ => {
            return Err(whole(
                "the format version is missing or wrong".into(),
                format!("begin the file with `format = {FORMAT}`"),
            ));
        }
    }
    let recipe: Recipe = toml::from_str(text).map_err(|error| from_toml(&error))?;
    recipe.check().map(|()| recipe)
}

fn from_toml(error: &toml::de::Error) -> Mistake {
    let (span, message) = (error.span().unwrap_or(0..0), error.message().trim());
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    let what = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(serde, _)| message.starts_with(serde));
    if let (Some((_, what)), [given, known @ ..]) = (what, &quoted[..]) {
        let help = match closest(given, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the choices here are: {}", known.join(", ")),
        };
        return Mistake { span, message: format!("unknown {what} `{given}`"), help };
    }
    let help = if message.contains("escape") {
        "write paths with `/`, or put the text in single quotes"
    } else {
        REFERENCE
    };
    Mistake { span, message: message.replace("missing field", "missing key"), help: help.to_owned() }
}

fn show(mistake: &Mistake, text: &str, file: &str) -> Problem {
    let before = text.get(..mistake.span.start).unwrap_or_default();
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    let (number, column) = (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1);
    let line: String = text[line_start..].lines().next().unwrap_or_default().chars().take(160).collect();
    // Web pages and input methods put these where TOML wants their ASCII twins.
    let twin = line
        .chars()
        .find(|c| "\u{a0}\u{3000}\u{200b}“”‘’＝，［］".contains(*c))
        .filter(|_| mistake.help == REFERENCE);
    let hint = twin.map(|c| {
        format!("this line has `{c}` (U+{:04X}), which TOML takes only inside a string", u32::from(c))
    });
    Problem::new(format!("{file}:{number}:{column}: {}", mistake.message))
        .note(format!("{number} | {line}"))
        .help(hint.as_ref().unwrap_or(&mistake.help))
}

#[cfg(test)]
mod tests {
    use super::parse;

    const HEAD: &str = "format = 1\nname = \"a\"\nversion = \"1\"\nlicence = \"MIT\"\n";

    #[test]
    fn each_mistake_has_its_line_and_its_cure() {
        for (body, line, words) in [
            ("[[source]]\nurl = 'http://h/a'\nsha265 = ''", 7, "did you mean `sha256`?"),
            ("[[step]]\ndriver = 'mkae'", 6, "did you mean `make`?"),
            ("[[source]]\nurl = 'http://h/a'", 5, "needs `sha256`"),
            ("[[source]]\nurl = 'http://h/a'\nsha256 = 'abc'", 7, "64 hexadecimal"),
            ("[[source]]\nurl = ['http://h/a', '-o/etc']", 6, "is not an https"),
            ("[[source]]\ngit = 'x'\ntag = 'v1'", 5, "needs `commit`"),
            ("[[source]]\npath = '.'\ngit = 'x'", 5, "exactly one origin"),
            ("[[source]]\npath = '.'\ninto = '../x'", 7, "leaves its folder"),
            ("[[patch]]\nfile = '/etc/passwd'", 6, "leaves its folder"),
            ("[[patch]]\nfile = 'a'\nwhen = { profil = 'generic' }", 7, "did you mean `profile`?"),
            ("[[patch]]\nfile = 'a'\nwhen = { profile = 'la464-lxs' }", 7, "did you mean `la464-lsx`?"),
            ("[[step]]\ndriver = 'script'", 5, "needs `run`"),
            ("[[check]]\nname = 'a'\nrun = ' '", 7, "may not be empty"),
            ("[[check]]\nname = 'a'\nrun = 'x'\nexclude = [{ test = 't' }]", 8, "missing key `reason`"),
            ("[options.x]\ndefault = 'c'\nchoices = ['a']", 5, "not among the choices"),
            ("packages = ['libffi-dev:loongarch64']", 5, "libffi-dev:loong64"),
            ("summary =\u{a0}'a'", 5, "U+00A0"),
            ("summary = “a”", 5, "U+201C"),
            ("summary = \"C:\\src\"", 5, "single quotes"),
        ] {
            let shown = parse(&format!("{HEAD}{body}\n"), "port.toml").unwrap_err().to_string();
            assert!(shown.starts_with(&format!("port.toml:{line}:")) && shown.contains(words), "{shown}");
        }
    }

    #[test]
    fn a_newer_format_is_named_before_its_keys_are_judged() {
        assert!(
            parse("format = 2\nnovelty = 1", "p").unwrap_err().to_string().contains("upgrade loongsmith")
        );
        assert!(parse("name = 'a'", "p").unwrap_err().to_string().contains("format = 1"));
    }

    #[test]
    fn windows_habits_are_accepted() {
        let text = format!("{HEAD}[[step]]\ndriver = 'Script'\ndir = 'a\\b'\nrun = '''\nx\ny'''\n")
            .replace('\n', "\r\n");
        let step = parse(&text, "p").unwrap().steps.remove(0).into_inner();
        assert_eq!((&*step.dir, step.run.as_deref()), ("a/b", Some("x\ny")));
    }

    #[test]
    fn deep_nesting_and_every_truncation_are_errors_not_panics() {
        assert!(parse(&format!("{HEAD}x = {}", "[".repeat(100_000)), "p").is_err());
        let text =
            format!("{HEAD}summary = '龙芯'\n[[source]]\npath = '源'\nwhen = {{ profile = ['generic'] }}\n");
        let failures = text.char_indices().filter(|(at, _)| parse(&text[..*at], "p").is_err()).count();
        assert!(failures > text.len() / 2);
    }
}
