//! Writing shell scripts in which text stays text.

use std::path::Path;

use loongsmith_report::Problem;

use crate::Result;

/// One word for `sh`, whatever it holds.
pub fn quote(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:,+@".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// A command line for `sh`.
pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A path as text, for scripts and records.
pub fn text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        Problem::new(format!("the path `{}` is not valid UTF-8", path.display()))
            .help("rename it, or use another")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_shell_reads_back_what_was_quoted() {
        let words = ["", "a b", "it's", "$(id)`id`", "龙芯\n*", "\\", "~", "a=b", "-n"];
        let script = format!("printf '%s|' {}", super::join(words));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("|") + "|");
    }
}
