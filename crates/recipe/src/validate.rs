//! From a document to a recipe, with the rules that span more than one key.

use std::collections::BTreeSet;

use loongsmith_report::{Problem, UnknownName};
use loongsmith_target::{PROFILES, System};

use crate::{
    document::{Document, Invalid, at, invalid, reject_keys},
    format::{FORMAT, Input, Patch, Recipe},
    values::When,
};

const MACHINES: [&str; 4] = ["emulator", "vm", "native", "ssh"];

pub fn parse(document: &Document) -> Result<Recipe, Problem> {
    read(document).map_err(|error| document.problem(error))
}

fn read(document: &Document) -> Result<Recipe, Invalid> {
    if let Some(nul) = document.text.find('\0') {
        return at(nul..nul, invalid("this is not UTF-8 text", "save the file as UTF-8"));
    }
    // A later format may have keys that this one would call typos.
    match document.read::<toml::Table>()?.get("format").and_then(toml::Value::as_integer) {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => {
            let message = format!("this port has format {newer}, and this loongsmith reads up to {FORMAT}");
            return invalid(message, "upgrade loongsmith");
        }
        _ => {
            return invalid(
                "the format version is missing or wrong",
                format!("begin the file with `format = {FORMAT}`"),
            );
        }
    }
    let recipe: Recipe = document.read()?;
    recipe.validate()?;
    Ok(recipe)
}

impl Patch {
    fn validate(&self) -> Result<(), Invalid> {
        let is_download = !self.url.0.is_empty();
        if [self.file.is_some(), self.in_source.is_some(), is_download].iter().filter(|is| **is).count() != 1
        {
            return invalid("a patch needs exactly one origin", "give `file`, `url` or `in-source`");
        }
        match (is_download, &self.sha256, &self.unpacked_sha256) {
            (true, None, _) => {
                invalid("a downloaded patch needs `sha256`", "pin it to the checksum that `sha256sum` prints")
            }
            (false, Some(_), _) | (false, _, Some(_)) => {
                invalid("only a downloaded patch takes a sum", "remove it")
            }
            _ => Ok(()),
        }
    }
}

impl Recipe {
    fn validate(&self) -> Result<(), Invalid> {
        let mut variables = BTreeSet::new();
        for (name, option) in &self.options {
            let (default, choices) = (&option.get_ref().default, &option.get_ref().choices);
            let is_choice = |member: &&str| choices.iter().any(|choice| choice.0 == *member);
            let verdict =
                if matches!(&**name, "profile" | "machine") || !variables.insert(name.variable("OPT")) {
                    invalid(format!("the option name `{name}` is taken"), "rename the option")
                } else if !choices.is_empty() && !option.get_ref().members(&default.0).iter().all(is_choice) {
                    invalid(
                        format!("the default `{}` is not among the choices", default.0),
                        "add it to `choices`",
                    )
                } else {
                    Ok(())
                };
            at(option.span(), verdict)?;
        }
        let depends = self.depends.iter().chain(&self.build_depends).map(|entry| &entry.when);
        for when in depends.chain(self.packages.iter().map(|entry| &entry.when)) {
            self.validate_when(when, false)?;
        }
        for source in &self.sources {
            at(source.span(), source.get_ref().resolve())?;
            self.validate_when(&source.get_ref().when, false)?;
        }
        for entry in self.environment.iter().flat_map(|settings| &settings.variables) {
            let name = &entry.get_ref().name;
            if matches!(&**name, "PATH" | "LD_LIBRARY_PATH") {
                let help = "remove it: the prefix's `bin` and `lib` are put on these paths";
                at(entry.span(), invalid(format!("a port may not replace `{name}`"), help))?;
            }
            self.validate_when(&entry.get_ref().when, false)?;
        }
        let mut taken = BTreeSet::new();
        for input in &self.inputs {
            at(input.span(), self.validate_input(input.get_ref(), taken.insert(&input.get_ref().option)))?;
            self.validate_when(&input.get_ref().when, false)?;
        }
        for patch in &self.patches {
            at(patch.span(), patch.get_ref().validate())?;
            self.validate_when(&patch.get_ref().when, false)?;
        }
        for step in &self.steps {
            self.validate_when(&step.get_ref().when, false)?;
        }
        for output in &self.outputs {
            let (path, from) = (output.get_ref().path.text(), &output.get_ref().from);
            if from.is_some() && (path.is_empty() || path.contains(['*', '?', '[', '{'])) {
                at(
                    output.span(),
                    invalid(
                        "with `from`, `path` names one file or directory",
                        "write it out without a pattern",
                    ),
                )?;
            }
            self.validate_when(&output.get_ref().when, false)?;
        }
        let mut names = BTreeSet::new();
        for entry in &self.checks {
            let check = entry.get_ref();
            let misplaced = [
                ("setup", check.setup.is_some()),
                ("python", check.python),
                ("simulate", check.simulate.is_some()),
            ];
            if check.in_tree {
                at(entry.span(), reject_keys(&misplaced, "a check with `in-tree`"))?;
                if self.steps.is_empty() {
                    at(
                        entry.span(),
                        invalid("a check with `in-tree` needs a step to run in", "remove `in-tree`"),
                    )?;
                }
            }
            if !names.insert(check.name.to_lowercase()) {
                at(entry.span(), invalid(format!("two checks are called `{}`", check.name), "rename one"))?;
            }
            if let Some(package) = check.packages.iter().find(|package| package.contains(':')) {
                let help =
                    "leave the architecture out; libraries for the target go in the port's own `packages`";
                at(
                    entry.span(),
                    invalid(format!("a check's package `{package}` has an architecture"), help),
                )?;
            }
            check.files.iter().try_for_each(|file| at(entry.span(), file.download()).map(drop))?;
            if !check.requires.is_empty() && !check.python {
                at(entry.span(), invalid("`requires` is for a check in Python", "add `python = true`"))?;
            }
            self.validate_when(&check.when, true)?;
            check.exclude.iter().try_for_each(|exclusion| self.validate_when(&exclusion.when, true))?;
            check.expected_crashes.iter().try_for_each(|crash| self.validate_when(&crash.when, true))?;
        }
        Ok(())
    }

    fn validate_input(&self, input: &Input, is_first: bool) -> Result<(), Invalid> {
        let mut names = input.sha256_option.iter().chain([&input.option]);
        if let Some(name) = names.find(|name| !self.options.contains_key(*name)) {
            return Err(UnknownName::new("option", name, self.options.keys()).into());
        }
        if !self.options[&input.option].get_ref().local {
            invalid(format!("the option `{}` names a place", input.option), "give it `local = true`")
        } else if !is_first {
            invalid(format!("two inputs take the option `{}`", input.option), "give each its own")
        } else if input.file.is_some() && !input.folders.is_empty() {
            invalid("an input is a `file` or has `folders`", "remove one of the two")
        } else if input.file.is_none() && input.sha256_option.is_some() {
            invalid("only a `file` takes `sha256-option`", "remove it")
        } else {
            Ok(())
        }
    }

    /// A misspelt condition would quietly drop a patch or a check.
    fn validate_when(&self, when: &When, on_machine: bool) -> Result<(), Invalid> {
        for (key, values) in &when.0 {
            let option = self.options.iter().find(|(name, _)| ***name == *key.get_ref());
            let choices: Vec<&str> = match (key.get_ref().as_str(), option) {
                ("profile", _) => PROFILES.iter().map(|profile| profile.name).collect(),
                ("machine", _) if on_machine => MACHINES.to_vec(),
                ("system", None) => System::ALL.map(System::name).to_vec(),
                (name, Some((_, option))) if option.get_ref().local => {
                    let help = "a condition changes what is made, so remove the option's `local`";
                    return at(key.span(), invalid(format!("`when` tests the local option `{name}`"), help));
                }
                (_, Some((_, option))) => {
                    option.get_ref().choices.iter().map(|choice| choice.0.as_str()).collect()
                }
                (given, None) => {
                    let known = self
                        .options
                        .keys()
                        .map(|name| &**name)
                        .chain(["profile", "system"])
                        .chain(on_machine.then_some("machine"));
                    return at(key.span(), Err(UnknownName::new("option", given, known).into()));
                }
            };
            let is_choice = |value: &str| {
                choices.is_empty() || choices.iter().any(|choice| choice.eq_ignore_ascii_case(value))
            };
            if let Some(value) = values.0.iter().find(|value| !is_choice(&value.0)) {
                return at(key.span(), Err(UnknownName::new("value", &value.0, choices).into()));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, file: &str) -> Result<Recipe, Problem> {
        super::parse(&Document::new(text, file))
    }

    const HEAD: &str = "format = 1\nname = \"a\"\nversion = \"1\"\nlicence = \"MIT\"\n";

    #[test]
    fn each_error_has_its_line_and_its_help() {
        for (body, line, words) in [
            ("[[source]]\nurl = 'http://h/a'\nsha265 = ''", 7, "did you mean `sha256`?"),
            ("[[source]]\nurl = 'http://h/a'", 5, "needs `sha256`"),
            ("[[source]]\nurl = 'http://h/a'\nsha256 = 'abc'", 7, "64 hexadecimal"),
            ("[[source]]\nurl = ['http://h/a', '-o/etc']", 6, "is not an https"),
            ("[[source]]\ngit = 'x'\ntag = 'v1'", 5, "needs `commit`"),
            ("[[source]]\npath = '.'\ngit = 'x'", 5, "exactly one origin"),
            ("[[source]]\npath = '.'\ninto = '../x'", 7, "leaves its directory"),
            ("[[patch]]\nfile = '/etc/passwd'", 6, "leaves its directory"),
            ("[[patch]]\nfile = 'a'\nwhen = { profil = 'generic' }", 7, "did you mean `profile`?"),
            ("[[patch]]\nfile = 'a'\nwhen = { profile = 'la464-lxs' }", 7, "did you mean `la464-lsx`?"),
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
    fn windows_conventions_are_accepted() {
        let text = format!("{HEAD}[[step]]\ndriver = 'Script'\ndir = 'a\\b'\nrun = '''\nx\ny'''\n")
            .replace('\n', "\r\n");
        let step = parse(&text, "p").unwrap().steps.remove(0).into_inner();
        assert_eq!((&*step.dir, step.settings["run"].as_str()), ("a/b", Some("x\ny")));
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
