//! Writing shell scripts in which text stays text.

use std::path::Path;

use loongsmith_report::Problem;

use crate::Result;

/// One argument for `sh`, whatever bytes it holds.
pub fn quote_bytes(bytes: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./:,+@".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return bytes.to_vec();
    }
    let parts: Vec<_> = bytes.split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&br"'\''"[..])[..], b"'"].concat()
}

pub fn quote(text: &str) -> String {
    String::from_utf8_lossy(&quote_bytes(text.as_bytes())).into_owned()
}

/// A command line for `sh`.
pub fn join<S: AsRef<str>>(argv: impl IntoIterator<Item = S>) -> String {
    argv.into_iter().map(|argument| quote(argument.as_ref())).collect::<Vec<_>>().join(" ")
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
        let argv = ["", "a b", "it's", "$(id)`id`", "龙芯\n*", "\\", "~", "a=b", "-n"];
        let script = format!("printf '%s|' {}", super::join(argv));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), argv.join("|") + "|");
    }
}
