//! Hiding passwords and tokens in text that is shown or recorded.
//!
//! A URL parser will not do: the text holds any number of URLs, and people paste passwords into them unescaped.

use std::ops::Range;

/// What stands for a hidden value.
pub const HIDDEN: &str = "***";

/// Query parameters that choose a file and grant nothing. Any other may be a token.
const PUBLIC_PARAMETERS: [&str; 9] =
    ["arch", "download", "format", "raw", "ref", "ref_type", "sha", "tag", "version"];

/// `text` without the user names and passwords of its URLs, and with their query values hidden. An ssh user stays.
pub fn text(text: &str) -> String {
    let text = without_userinfo(text);
    replace(&text, urls(&text).into_iter().flat_map(|url| query_values(&text, url)), HIDDEN)
}

/// `text` without the user names and passwords of its URLs, which still name the same files.
pub fn without_userinfo(text: &str) -> String {
    replace(text, urls(text).into_iter().filter_map(|url| userinfo(text, url)), "")
}

/// The passwords and tokens that [`text`] hides, for finding them where a tool repeats one outside its URL.
pub fn secrets(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for mut url in urls(text) {
        if let Some(range) = userinfo(text, url.clone()) {
            url.rest.start = range.end;
            let userinfo = text[range].trim_end_matches('@');
            match userinfo.split_once(':') {
                // GitHub takes a token as the user name, with this password or none.
                Some((token, "" | "x-oauth-basic")) => found.push(token),
                Some((_, password)) => found.push(password),
                None => found.push(userinfo),
            }
        }
        found.extend(query_values(text, url).into_iter().map(|range| &text[range]));
    }
    found.retain(|secret| !secret.is_empty() && *secret != HIDDEN);
    found
}

fn replace(text: &str, ranges: impl Iterator<Item = Range<usize>>, with: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for range in ranges {
        result.extend([&text[copied..range.start], with]);
        copied = range.end;
    }
    result + &text[copied..]
}

#[derive(Clone)]
struct Url {
    is_ssh: bool,
    /// All that follows `://`.
    rest: Range<usize>,
}

fn urls(text: &str) -> Vec<Url> {
    let is_scheme = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    let mut urls: Vec<Url> = Vec::new();
    let mut word_end = 0;
    for (at, separator) in text.match_indices("://") {
        let (scheme, start) = (text[..at].trim_end_matches(is_scheme).len(), at + separator.len());
        if let Some(previous) = urls.last_mut() {
            previous.rest.end = previous.rest.end.min(scheme).max(previous.rest.start);
        }
        if start > word_end {
            let length = text[start..].find(|c: char| c.is_whitespace() || "\"`<>".contains(c));
            word_end = length.map_or(text.len(), |length| start + length);
        }
        urls.push(Url { is_ssh: text[scheme..at].to_lowercase().contains("ssh"), rest: start..word_end });
    }
    urls
}

fn authority(rest: &str) -> &str {
    rest.split(['/', '?', '#']).next().unwrap_or_default()
}

/// Whether `rest` begins with what can only be a host, and perhaps its port.
fn starts_with_host(rest: &str) -> bool {
    let authority = authority(rest).trim_end_matches(['\'', ',', ';', ')', ':']);
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    let is_name = host.contains('.') && !host.contains([':', '@']);
    is_name || host == "localhost" || (host.starts_with('[') && host.ends_with(']'))
}

fn userinfo(text: &str, url: Url) -> Option<Range<usize>> {
    let rest = &text[url.rest.clone()];
    let authority = authority(rest);
    if authority.is_empty() || starts_with_host(rest) {
        return None;
    }
    // A password may hold `/` and `@`, and so may a path.
    let mut signs = rest.match_indices('@').map(|(at, _)| at);
    let at = match signs.find(|at| starts_with_host(&rest[at + 1..])) {
        Some(at) => at,
        None if authority.contains(':') => rest.rfind('@')?,
        None => authority.rfind('@')?,
    };
    let start = url.rest.start;
    if url.is_ssh {
        return Some(start + rest[..at].find(':')?..start + at);
    }
    Some(start..start + at + 1)
}

fn query_values(text: &str, url: Url) -> Vec<Range<usize>> {
    let rest = &text[url.rest.clone()];
    let Some((before, query)) = rest.split_once('?') else { return Vec::new() };
    // What ends the sentence or the list around a URL is no part of it.
    let query = query.split(['#', '\'']).next().unwrap_or_default().trim_end_matches([',', ')', ':', '\\']);
    let (mut values, mut start) = (Vec::new(), url.rest.start + before.len() + 1);
    for parameter in query.split(['&', ';']) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, parameter));
        let end = start + parameter.len();
        if !value.is_empty() && !PUBLIC_PARAMETERS.contains(&name) {
            values.push(end - value.len()..end);
        }
        start = end + 1;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden() {
        for (given, shown) in [
            ("http://me:SECRET@a.example/x", "http://a.example/x"),
            ("https://SECRET@a.example", "https://a.example"),
            ("https://SECRET:x-oauth-basic@a.example", "https://a.example"),
            ("grpc://me:SECRET@cache:9092", "grpc://cache:9092"),
            ("http://me:ab/SECRET@127.0.0.1/", "http://127.0.0.1/"),
            ("http://me:12/SECRET@mirror/", "http://mirror/"),
            ("http://me:a@b/SECRET?#@[::1]:80/", "http://[::1]:80/"),
            ("http://me@corp.example:SECRET@a.example/", "http://a.example/"),
            ("git+https://me:SECRET@a.example/r.git@v1.0", "git+https://a.example/r.git@v1.0"),
            ("ssh://git:SECRET@a.example/r", "ssh://git@a.example/r"),
            ("http://a.example/?token=SECRET&format=tgz#top", "http://a.example/?token=***&format=tgz#top"),
            ("http://a.example/f?SECRET", "http://a.example/f?***"),
            ("http://a:b@a.example/,HTTP://me:SECRET@b.example/", "http://a.example/,HTTP://b.example/"),
            ("http://a.example/?k=SECRET,http://b.example/", "http://a.example/?k=***,http://b.example/"),
            ("url = 'http://我:SECRET@a.example/龙?k=SECRET'\r\n", "url = 'http://a.example/龙?k=***'\r\n"),
            ("cannot get `http://a.example?k=SECRET`: 404", "cannot get `http://a.example?k=***`: 404"),
        ] {
            assert_eq!(text(given), shown);
            assert_eq!(text(shown), shown);
            assert!(secrets(given).iter().any(|secret| secret.contains("SECRET")), "{given}");
            assert_eq!(secrets(shown), [""; 0]);
        }
    }

    #[test]
    fn other_text_stays() {
        for given in [
            "git@a.example:me/r.git ssh://git@a.example:22/r git+ssh://git@board/r ssh:me@board",
            "https://a.example:8080/@scope/p@1.0 http://localhost/m/@v/list http://mirror/@scope/p",
            "file:///home/me@corp.example/x",
            "see http://a.example, or write to me@a.example. Why? x=1",
            "://",
            "a://://://?",
        ] {
            assert_eq!(text(given), given);
        }
        assert_eq!(without_userinfo("http://me:pw@a.example/get?id=3"), "http://a.example/get?id=3");
    }
}
