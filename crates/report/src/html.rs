//! A self-contained HTML page: no script, and nothing fetched. Every string given to it is shown as text.

use crate::{
    escape::xml_escaped,
    finding::Finding,
    text::{Tone, counted},
};

/// A page that is written from top to bottom.
#[derive(Debug)]
pub struct Page {
    html: String,
}

/// One cell of a table.
#[derive(Debug, Clone)]
pub struct Cell {
    class: &'static str,
    text: String,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self { class: "text", text: text.into() }
    }

    /// A path or a symbol, which may be broken anywhere.
    pub fn name(text: impl Into<String>) -> Self {
        Self { class: "name", text: text.into() }
    }

    pub fn number(text: impl Into<String>) -> Self {
        Self { class: "number", text: text.into() }
    }

    /// A heading turned on its side, for a narrow column.
    pub fn upright(text: impl Into<String>) -> Self {
        Self { class: "upright", text: text.into() }
    }

    /// A coloured result. The text must say it too, for those who cannot tell the colours apart.
    pub fn mark(tone: Tone, text: impl Into<String>) -> Self {
        Self { class: class(tone), text: text.into() }
    }
}

impl Page {
    /// Starts a page whose heading has a coloured word, such as a verdict, before the title.
    pub fn new(tone: Tone, badge: &str, title: &str) -> Self {
        let (badge, title) = (xml_escaped(badge), xml_escaped(title));
        let html = format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>{badge}: {title}</title>\n<style>\n{}</style>\n</head>\n<body>\n\
             <h1><span class=\"{}\">{badge}</span> {title}</h1>\n",
            include_str!("page.css"),
            class(tone),
        );
        Self { html }
    }

    pub fn heading(&mut self, text: &str) {
        self.html += &format!("<h2>{}</h2>\n", xml_escaped(text));
    }

    pub fn paragraph(&mut self, text: &str) {
        self.html += &format!("<p>{}</p>\n", prose(text));
    }

    pub fn list(&mut self, items: &[String]) {
        if !items.is_empty() {
            let items: String = items.iter().map(|item| format!("<li>{}</li>", prose(item))).collect();
            self.html += &format!("<ul>{items}</ul>\n");
        }
    }

    /// A table. Each heading is aligned as its kind of cell is.
    pub fn table(&mut self, head: &[Cell], rows: impl IntoIterator<Item = Vec<Cell>>) {
        self.html += "<div class=\"scroll\"><table>\n<thead>";
        self.row("th", head);
        self.html += "</thead>\n<tbody>\n";
        for row in rows {
            self.row("td", &row);
        }
        self.html += "</tbody></table></div>\n";
    }

    fn row(&mut self, tag: &str, cells: &[Cell]) {
        self.html += "<tr>";
        for Cell { class, text } in cells {
            self.html += &format!("<{tag} class=\"{class}\">{}</{tag}>", xml_escaped(text));
        }
        self.html += "</tr>\n";
    }

    /// Whatever `content` writes, folded away under `summary` unless it is `open`.
    pub fn folded(&mut self, summary: &str, open: bool, content: impl FnOnce(&mut Self)) {
        let open = if open { " open" } else { "" };
        self.html += &format!("<details{open}><summary>{}</summary>\n", xml_escaped(summary));
        content(self);
        self.html += "</details>\n";
    }

    pub fn finding(&mut self, finding: &Finding) {
        self.html += &format!(
            "<article class=\"{}\">\n<h3><span>{}[{}]</span> {}</h3>\n",
            class(finding.severity.into()),
            finding.severity.name(),
            xml_escaped(&finding.rule.0),
            prose(&finding.message),
        );
        let place = finding.place();
        if !place.is_empty() {
            self.html += &format!("<p class=\"name\">{}</p>\n", prose(&place));
        }
        self.list(&finding.notes);
        if !finding.help.is_empty() {
            self.html += &format!("<p><b>help:</b> {}</p>\n", prose(&finding.help));
        }
        self.html += "</article>\n";
    }

    /// Says how many of `total` items are missing from a list that shows only the first `max`.
    pub fn left_out(&mut self, total: usize, max: usize, noun: &str) {
        if total > max {
            self.paragraph(&format!(
                "Left out: {}, which `--format json` lists.",
                counted((total - max) as u64, noun)
            ));
        }
    }

    pub fn finish(self) -> String {
        self.html + "</body>\n</html>\n"
    }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Doubtful => "doubtful",
        Tone::Bad => "bad",
        Tone::Neutral => "neutral",
    }
}

/// Escapes `text`, and sets what stands between backticks as code.
fn prose(text: &str) -> String {
    let text = xml_escaped(text);
    if !text.matches('`').count().is_multiple_of(2) {
        return text;
    }
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.to_owned(),
        _ => format!("<code>{piece}</code>"),
    };
    text.split('`').enumerate().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity;

    #[test]
    fn markup_in_any_string_stays_text() {
        let markup = "`<img src=\"x\">`&";
        let mut page = Page::new(Tone::Bad, markup, markup);
        page.heading(markup);
        page.folded(markup, false, |page| page.paragraph(markup));
        page.table(&[Cell::text(markup)], [vec![Cell::name(markup)]]);
        page.finding(&Finding::new(markup, Severity::Error, markup).at(markup).note(markup).help(markup));
        let html = page.finish();
        assert!(!html.contains("<img"));
        assert_eq!(html.matches("&lt;img src=&quot;x&quot;&gt;").count(), 14);
        assert!(html.contains("<p><code>&lt;img src=&quot;x&quot;&gt;</code>&amp;</p>"));
    }
}
