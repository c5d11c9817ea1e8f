//! Hiding passwords and tokens in text that is shown or recorded.
//!
//! A URL parser will not do: the text holds any number of URLs, and people paste passwords into them unescaped.

use std::{collections::BTreeMap, ops::Range};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// A shorter text, or an encoding of one, would turn up by chance.
const MIN_DISTINCT_LEN: usize = 6;
const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What stands for a hidden value.
pub const HIDDEN: &str = "***";

/// Query parameters that choose a file and grant nothing. Any other may be a token.
const PUBLIC_PARAMETERS: [&str; 9] =
    ["arch", "download", "format", "raw", "ref", "ref_type", "sha", "tag", "version"];

/// How the names of options, variables and query parameters end when their values are secret.
const SECRET_ENDINGS: [&str; 14] = [
    "token",
    "password",
    "passwd",
    "passphrase",
    "secret",
    "credential",
    "credentials",
    "signature",
    "apikey",
    "api_key",
    "access_key",
    "secret_key",
    "license_key",
    "licence_key",
];

/// `text` without the user names and passwords of its URLs, and with their query values hidden. An ssh user stays.
pub fn text(text: &str) -> String {
    let text = without_userinfo(text);
    let parameters = urls(&text).into_iter().flat_map(|url| query(&text, url));
    let values = parameters.filter(|(name, _)| !PUBLIC_PARAMETERS.contains(name)).map(|(_, value)| value);
    let text = replace(&text, values, HIDDEN);
    replace(&text, passwords_without_scheme(&text), HIDDEN)
}

/// `text` without the user names and passwords of its URLs, which still name the same files.
pub fn without_userinfo(text: &str) -> String {
    replace(text, urls(text).into_iter().filter_map(|url| userinfo(text, url)), "")
}

/// Whether an option or a variable of this name holds a password or a token.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase().replace('-', "_");
    SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// A script's `$TOKEN` or `{token}` is not the token.
pub fn is_placeholder(text: &str) -> bool {
    text.starts_with(['$', '{'])
}

fn is_secret_parameter(name: &str) -> bool {
    is_secret_name(name) || ["key", "sig", "auth", "pass", "pwd", "jwt"].contains(&&*name.to_lowercase())
}

/// Values that are known to be secret, to be found where a tool repeats one outside its URL.
#[derive(Debug, Clone, Default)]
pub struct Secrets {
    /// What stands for each. A short one comes with the characters around it, lest a plain word be taken for it.
    replacements: BTreeMap<String, String>,
}

impl Secrets {
    /// Logs are read line by line, so each long line of a secret counts as one too.
    pub fn add(&mut self, secret: &str) {
        for part in secret.lines().map(str::trim).filter(|line| line.len() >= 8).chain([secret]) {
            self.add_between("", part, "");
        }
        for encoded in encodings(secret).iter().filter(|_| secret.len() >= MIN_DISTINCT_LEN) {
            self.add_between("", encoded, "");
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.replacements.extend(other.replacements.clone());
    }

    fn add_between(&mut self, before: &str, secret: &str, after: &str) {
        if !secret.is_empty() && secret != HIDDEN {
            self.replacements.insert(format!("{before}{secret}{after}"), format!("{before}{HIDDEN}{after}"));
        }
    }

    /// Adds the passwords and tokens of the URLs in `text`, and leaves out query values that may be anything.
    pub fn add_urls(&mut self, text: &str) {
        let mut add = |before: &str, secret: &str, after: &str| {
            let is_word = secret.chars().all(|c| c.is_ascii_lowercase()) || secret.parse::<u32>().is_ok();
            if is_placeholder(secret) {
                return;
            }
            if secret.len() >= 16 || (secret.len() >= MIN_DISTINCT_LEN && !is_word) {
                self.add(secret);
            } else {
                self.add_between(before, secret, after);
            }
        };
        for mut url in urls(text) {
            if let Some(range) = userinfo(text, url.clone()) {
                url.rest.start = range.end;
                let userinfo = text[range].trim_end_matches('@');
                match userinfo.split_once(':').unwrap_or((userinfo, "")) {
                    // A token may stand as the user name, with this password or none.
                    (user, "" | "x-oauth-basic") if user.len() >= 16 => add("", user, ""),
                    (_, password) => add(":", password, "@"),
                }
            }
            for (name, value) in query(text, url).into_iter().filter(|(name, _)| is_secret_parameter(name)) {
                add(&format!("{name}="), &text[value], "");
            }
        }
    }

    /// Adds what [`Self::add_urls`] does, and the password of `user:password@host`.
    pub fn add_location(&mut self, location: &str) {
        self.add_urls(location);
        for range in passwords_without_scheme(location) {
            self.add_between(":", &location[range], "@");
        }
    }

    /// `text` with these secrets hidden, and nothing else changed.
    pub fn hide(&self, text: &str) -> String {
        // In reverse order, a secret comes before any that it begins with.
        let replacements = self.replacements.iter().rev();
        replacements.fold(text.to_owned(), |text, (secret, shown)| text.replace(secret, shown))
    }

    /// The same for text in any encoding.
    pub fn hide_in_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        bytes
            .utf8_chunks()
            .flat_map(|chunk| [self.hide(chunk.valid()).as_bytes(), chunk.invalid()].concat())
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty()
    }

    /// It also looks across line breaks, since encoders wrap their output.
    pub fn is_any_in(&self, bytes: &[u8]) -> bool {
        let holds = |bytes: &[u8]| {
            self.replacements.keys().any(|secret| memchr::memmem::find(bytes, secret.as_bytes()).is_some())
        };
        holds(bytes) || holds(&Vec::from_iter(bytes.iter().copied().filter(|byte| !b"\r\n".contains(byte))))
    }
}

/// The forms in which tools pass a secret on: escaped for a URL or for JSON, in hexadecimal, and in base64.
fn encodings(secret: &str) -> Vec<String> {
    let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut forms = vec![
        utf8_percent_encode(secret, RESERVED_IN_URLS).to_string(),
        percent_decode_str(secret).decode_utf8_lossy().into_owned(),
        serde_json::Value::from(secret).to_string().trim_matches('"').to_owned(),
        hex.to_uppercase(),
        hex,
    ];
    // It may begin anywhere in a group of three bytes, as after `user:`. The digits that it shares with its neighbours are left off.
    for before in 0..3_usize {
        let bytes = [&[0; 2][..before], secret.as_bytes()].concat();
        let own = (before * 4).div_ceil(3)..bytes.len() * 4 / 3;
        let digits = [STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|engine| engine.encode(&bytes));
        forms.extend(digits.iter().filter_map(|digits| digits.get(own.clone())).map(str::to_owned));
    }
    forms
}

/// The password of each `user:password@host`, as proxies and ssh destinations are written.
fn passwords_without_scheme(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_separator = |c: char| c.is_whitespace() || "\"'`=,(".contains(c);
    let words = text.split_inclusive(is_separator).scan(0, |end, word| {
        *end += word.len();
        Some((*end - word.len(), word))
    });
    words.filter_map(|(start, word)| {
        let (userinfo, host) = word.rsplit_once('@')?;
        let destination = userinfo.strip_prefix("ssh:");
        let (user, password) = destination.unwrap_or(userinfo).split_once(':')?;
        let is_login = user != "mailto" && !password.contains('/') && !user.contains('/');
        let is_host = destination.is_some() || (starts_with_host(host) && !host.contains('_'));
        let end = start + userinfo.len();
        (is_login && is_host).then(|| end - password.len()..end)
    })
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

/// The name of each query parameter, and where its value is.
fn query(text: &str, url: Url) -> Vec<(&str, Range<usize>)> {
    let rest = &text[url.rest.clone()];
    let Some((before, query)) = rest.split_once('?') else { return Vec::new() };
    // What ends the sentence or the list around a URL is no part of it.
    let query = query.split(['#', '\'']).next().unwrap_or_default().trim_end_matches([',', ')', ':', '\\']);
    let (mut values, mut start) = (Vec::new(), url.rest.start + before.len() + 1);
    for parameter in query.split(['&', ';']) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, parameter));
        let end = start + parameter.len();
        if !value.is_empty() {
            values.push((name, end - value.len()..end));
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
            ("--on ssh:me:SECRET@board", "--on ssh:me:***@board"),
            ("proxy=me:SECRET@proxy.example:3128", "proxy=me:***@proxy.example:3128"),
            ("http://a.example/f?SECRET", "http://a.example/f?***"),
            ("http://a:b@a.example/,HTTP://me:SECRET@b.example/", "http://a.example/,HTTP://b.example/"),
            ("http://a.example/?k=SECRET,http://b.example/", "http://a.example/?k=***,http://b.example/"),
            ("url = 'http://我:SECRET@a.example/龙?k=SECRET'\r\n", "url = 'http://a.example/龙?k=***'\r\n"),
            ("cannot get `http://a.example?k=SECRET`: 404", "cannot get `http://a.example?k=***`: 404"),
        ] {
            assert_eq!(text(given), shown);
            assert_eq!(text(shown), shown);
        }
    }

    #[test]
    fn a_known_secret_is_found_outside_its_url_and_a_plain_word_is_not() {
        let mut secrets = Secrets::default();
        secrets.add_urls("http://me:Hunter2@a.example/?id=3&private_token=test http://me:word@b.example/");
        secrets.add_urls("http://$USER:$PASSWORD@a.example/?token={token} https://Alice1@a.example/");
        secrets.add_location("me:other@proxy.example:3128");
        assert_eq!(
            secrets.hide("Hunter2, private_token=test, me:word@b, me:other@proxy"),
            "***, private_token=***, me:***@b, me:***@proxy"
        );
        assert!(secrets.is_any_in(b"\xff\0Hunter2"));
        assert!(!secrets.is_any_in(b"id=3 --target=test word other $PASSWORD {token} Alice1"));
    }

    #[test]
    fn an_encoded_secret_is_found() {
        let mut secrets = Secrets::default();
        secrets.add("p@ss?>\"word~");
        for text in [
            "cEBzcz8+IndvcmR+Cg==",
            "bWU6cEBzcz8-IndvcmR-",
            "eW91OnBAc3M/PiJ3b3Jkfg==",
            "dGhleTpwQHNz\r\nPz4id29yZH4=",
            "p%40ss%3F%3E%22word~",
            "704073733F3E22776F72647E",
            r#"{"a": "p@ss?>\"word~"}"#,
        ] {
            assert!(secrets.is_any_in(text.as_bytes()), "{text}");
        }
        assert_eq!(secrets.hide("Basic bWU6cEBzcz8+IndvcmR+"), "Basic bWU6***");
        assert!(!secrets.is_any_in(b"cEBzcz8+IndvcmQK"));
    }

    #[test]
    fn other_text_stays() {
        for given in [
            "git@a.example:me/r.git ssh://git@a.example:22/r git+ssh://git@board/r ssh:me@board",
            "https://a.example:8080/@scope/p@1.0 http://localhost/m/@v/list http://mirror/@scope/p",
            "file:///home/me@corp.example/x",
            "see http://a.example, or write to me@a.example. Why? x=1",
            "mailto:me@a.example pkg:deb/debian/x@1.2 a.c:memcpy@GLIBC_2.36",
            "://",
            "a://://://?",
        ] {
            assert_eq!(text(given), given);
        }
        assert_eq!(without_userinfo("http://me:pw@a.example/get?id=3"), "http://a.example/get?id=3");
    }
}
