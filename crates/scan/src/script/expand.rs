//! Variables and command substitutions, as one target sees them.

use crate::{
    arch::{Arch, Named, switch},
    limit::Limit,
    pattern::is_name,
    script::{run::Runner, step::NESTING, text::closing, value::Text},
    tree::language::Dialect,
    truth::Truth,
};

/// Lists of files and flags grow long, and tests seldom look at them.
const TEXT_BYTES: Limit = Limit::new(400, "a test of a variable whose value is longer than {} bytes");

impl Runner<'_> {
    pub fn expand(&self, text: &str) -> Text {
        self.expand_within(text, 0)
    }

    fn expand_within(&self, text: &str, depth: usize) -> Text {
        if NESTING.stops(depth) {
            return Text::unknown();
        }
        let (mut whole, mut rest) = (Text::new("", Truth::Yes), text);
        while let Some(at) = rest.find(['$', '`', '@'])
            && whole.text.len() < TEXT_BYTES.most
        {
            let (sign, after) = (rest.as_bytes()[at], &rest[at + 1..]);
            let name = after.split(|c| !is_name(c)).next().unwrap_or_default();
            let (inner, length) = match (sign, after.as_bytes().first()) {
                (b'$', Some(b'(')) => (1, closing(after, *b"()")),
                (b'$', Some(b'{')) => (1, closing(after, *b"{}")),
                (b'`', _) => (0, after.find('`').unwrap_or(after.len())),
                (b'@', _) if !name.is_empty() && after[name.len()..].starts_with('@') => (0, name.len()),
                (b'$', _) if !name.is_empty() => (0, name.len()),
                _ => {
                    whole.text += &rest[..=at];
                    rest = after;
                    continue;
                }
            };
            let inside = &after[inner..length];
            let is_command = sign == b'`'
                || (after.starts_with('(')
                    && matches!(self.dialect, Dialect::Shell | Dialect::Autoconf | Dialect::CMake));
            let value = if is_command { self.command(inside, depth) } else { self.substitute(inside, depth) };
            whole.text.extend([&rest[..at], &value.text]);
            (whole.sure, whole.cut) = (whole.sure.min(value.sure), whole.cut.or(value.cut));
            rest = after.get(length + usize::from(sign != b'$' || inner == 1)..).unwrap_or_default();
        }
        whole.text.extend(rest.chars().take(TEXT_BYTES.most.saturating_sub(whole.text.len())));
        if whole.text.len() >= TEXT_BYTES.most {
            whole.cut = Some(TEXT_BYTES);
        }
        whole
    }

    fn substitute(&self, inside: &str, depth: usize) -> Text {
        let again = |text: &str| self.expand_within(text.trim(), depth + 1);
        let (name, rest) =
            inside.split_at(inside.find(|c| !is_name(c) && !"@-.".contains(c)).unwrap_or(inside.len()));
        match name {
            _ if rest.is_empty() => self.variable(name),
            "shell" => self.command(rest, depth),
            // What they do to a CPU's name does not change the family that it names.
            "strip" | "firstword" | "word" | "subst" | "patsubst" => {
                match again(crate::script::text::arguments(rest).last().unwrap_or(&"")) {
                    value if name == "strip" || Named::by(&value.text).any_cpu() => value,
                    _ => Text::unknown(),
                }
            }
            _ => match (self.variable(name), rest.strip_prefix(":-").or_else(|| rest.strip_prefix(":="))) {
                (value, Some(default)) if value.text.is_empty() => again(default),
                (value, default) if default.is_some() || Named::by(&value.text).any_cpu() => value,
                _ => Text::unknown(),
            },
        }
    }

    fn command(&self, command: &str, depth: usize) -> Text {
        let has = |word: &str| command.contains(word);
        let searches = has("grep") || has("cpuinfo");
        let is_foreign = Named::by(command).suits(self.target) == Some(false) || has("clang");
        if searches && is_foreign && !command.split(' ').any(|word| word == "-v") {
            Text::new(if has(" -c") || has("wc ") { "0" } else { "" }, Truth::Likely)
        } else if searches {
            Text::unknown()
        } else if let Some((echoed, _)) =
            command.trim().strip_prefix("echo ").and_then(|rest| rest.split_once('|'))
            && !echoed.contains("uname -")
        {
            // `sed` and `cut` do not change the family that a CPU's name names.
            let value = self.expand_within(echoed.trim().trim_matches('"'), depth + 1);
            if Named::by(&value.text).any_cpu() { value } else { Text::unknown() }
        } else if has("uname -sm") || has("uname -ms") || has("uname -s -m") {
            self.expand("${@system} ${@cpu}")
        } else if has("uname -m") || has("uname -p") || command.trim() == "arch" {
            self.variable("@cpu")
        } else if has("--print-architecture") || has("GOARCH") || has("DEB_HOST_ARCH") {
            self.variable("TARGETARCH")
        } else if has("-dumpmachine") || has("config.guess") {
            self.variable("host")
        } else if has("uname") {
            self.variable("@system")
        } else if has("LONG_BIT") {
            Text::new("64", Truth::Yes)
        } else {
            Text::unknown()
        }
    }

    /// A variable that the tools set.
    pub fn built_in(&self, name: &str) -> Option<Text> {
        let [cpu, short] =
            if self.target == Arch::Loong { ["loongarch64", "loong64"] } else { ["x86_64", "amd64"] };
        let autoconf = self.dialect != Dialect::CMake && self.dialect != Dialect::Python;
        let is_node = self.dialect == Dialect::JavaScript;
        let text = match name {
            "@arch" | "arch" if is_node => {
                if self.target == Arch::Loong {
                    short
                } else {
                    "x64"
                }
            }
            "@platform" | "platform" if is_node => "linux",
            _ if is_node && name != "@cpu" => return None,
            "@cpu" | "CMAKE_SYSTEM_PROCESSOR" | "CMAKE_HOST_SYSTEM_PROCESSOR" | "HOSTTYPE" => cpu,
            "host_cpu" | "target_cpu" | "build_cpu" if autoconf => cpu,
            "host" | "target" | "build" | "MACHTYPE" if autoconf => &format!("{cpu}-unknown-linux-gnu"),
            "host_os" | "target_os" | "build_os" | "OSTYPE" if autoconf => "linux-gnu",
            "TARGETARCH" => short,
            "TARGETPLATFORM" => &format!("linux/{short}"),
            "@system" | "CMAKE_SYSTEM_NAME" | "CMAKE_HOST_SYSTEM_NAME" => "Linux",
            "CMAKE_C_COMPILER_ID" | "CMAKE_CXX_COMPILER_ID" => "GNU",
            "CMAKE_BUILD_TYPE" => return Some(Text::new("Release", Truth::Likely)),
            "CMAKE_SIZEOF_VOID_P" | "ac_cv_sizeof_long" | "ac_cv_sizeof_void_p" => "8",
            "UNIX" | "LINUX" | "GCC" | "GXX" | "CMAKE_COMPILER_IS_GNUCC" | "CMAKE_COMPILER_IS_GNUCXX" => {
                "yes"
            }
            "CMAKE_CURRENT_SOURCE_DIR" | "CMAKE_SOURCE_DIR" | "PROJECT_SOURCE_DIR" => {
                return Some(Text::unknown());
            }
            _ => return None,
        };
        Some(Text::new(text, Truth::Yes))
    }

    /// A variable that no file sets.
    pub fn unset(&self, name: &str) -> Text {
        let lower = name.to_ascii_lowercase();
        // To make, `$(64bit)` is a variable like any other.
        let is_argument = name.starts_with(|c: char| c.is_ascii_digit())
            && (self.dialect != Dialect::Make || name.parse::<u8>().is_ok());
        let found_out = lower
            .split('_')
            .any(|word| ["have", "has", "found", "cv", "cmake", "argn", "argv", "cc", "cxx"].contains(&word))
            || name.starts_with('@')
            || is_argument
            || matches!(self.dialect, Dialect::Python | Dialect::Meson | Dialect::JavaScript);
        match switch(name, self.target) {
            Some(truth) => truth.into(),
            None if name == "CC" => Text::new("gcc", Truth::Likely),
            None if name == "CXX" => Text::new("g++", Truth::Likely),
            None if found_out => Text::unknown(),
            None => Text::new("", Truth::Likely),
        }
    }
}
