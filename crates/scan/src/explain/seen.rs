//! What earlier lines have shown, which tells apart the causes of one message.

use loongsmith_target::Loader;

use crate::arch::{Named, is_x86_file};

/// A line with none of these shows nothing.
pub const WORDS: &[&str] = &[
    "://",
    "ownload",
    "x86-64",
    "interpreter /",
    "linux/loong64",
    "linux-musl",
    "-loong64",
    "_loong64",
    " 4.19.",
    "resolve",
    "resolution",
    "onnection",
    "unreachable",
];
const NETWORK_FAULTS: [&str; 7] = [
    "not resolve",
    "name resolution",
    "Connection refused",
    "ConnectionError",
    "Connection timed out",
    "establish a new connection",
    "is unreachable",
];

#[derive(Default)]
pub struct Seen {
    pub last_url: String,
    /// The last download, if its name is for x86; or what `file` has shown to be.
    pub x86_file: Option<String>,
    /// From the output of `file` or `readelf`.
    pub loader: Option<Loader>,
    pub has_loong64_image: bool,
    /// A name such as `demo-linux-loong64`.
    pub has_loong64_download: bool,
    pub has_old_kernel: bool,
    pub has_musl_target: bool,
    pub has_network_fault: bool,
}

impl Seen {
    pub fn observe(&mut self, text: &str) {
        let words = || text.split([' ', '\t', '\'', '(', ')', ',']);
        let url = words().rfind(|word| word.contains("://"));
        if let Some(url) = url {
            url.clone_into(&mut self.last_url);
        }
        // apt, pip and conda fetch the build machine's own tools.
        let is_tool =
            |word: &&str| [".deb", ".whl", ".conda", ".metadata"].iter().any(|end| word.ends_with(end));
        if (url.is_some() && !text.contains("Get:")) || text.contains("ownload") {
            for name in words().filter(|word| !is_tool(word)).map(crate::tree::path::name) {
                if is_x86_file(name) {
                    self.x86_file = Some(name.to_owned());
                } else if Named::by(name).any_cpu() {
                    self.x86_file = None;
                }
            }
        }
        if text.contains("ELF 64-bit") && text.contains("x86-64") {
            self.x86_file =
                text.split(": ELF").next().and_then(|it| it.rsplit(' ').next()).map(str::to_owned);
        }
        if text.contains("interpreter /") {
            self.loader = Loader::ALL.into_iter().find(|loader| text.contains(loader.path));
        }
        self.has_loong64_image |= text.contains("linux/loong64");
        self.has_loong64_download |= text.contains("linux-loong64") || text.contains("linux_loong64");
        self.has_old_kernel |= text.contains(" 4.19.") && text.contains("loongarch64");
        self.has_musl_target |= text.contains("linux-musl");
        self.has_network_fault |= NETWORK_FAULTS.iter().any(|fault| text.contains(fault));
    }
}
