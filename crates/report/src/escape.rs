//! Keeps text from files inert where it is shown.

use std::borrow::Cow;

/// Spells out the characters that a terminal would obey, other than newline and tab.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(steers_terminal) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_terminal(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// [`printable`] text for an element or a quoted attribute of XML or HTML.
pub fn xml_escaped(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // XML has no spelling for these two noncharacters.
    text.replace('"', "&quot;").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn steers_terminal(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (c.is_control() && c != '\n' && c != '\t')
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn escape_sequences_are_spelled_out_and_words_are_kept() {
        assert_eq!(printable("a\x1b[2Jb\r龙芯\n"), "a\\u{1b}[2Jb\\r龙芯\n");
    }
}
