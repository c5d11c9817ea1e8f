use loongsmith_archive::Error;
use loongsmith_report::Rule;

use crate::{
    file_report::{FileReport, Models},
    input::error::ReadError,
};

pub const RULE: Rule = Rule {
    id: "unreadable",
    summary: "A file or member that is cut off, damaged, past a limit, or packed in a way that cannot be read.",
    docs: "
**Unproven**, with exit status 2 unless something else fails. The other files and members are still audited, as far as they can
be found. A file that is named like a binary or an archive, and holds neither, counts as damaged.
",
};

pub fn report(file: &mut FileReport, error: &ReadError) {
    let help = match error {
        ReadError::Input(Error::System(_)) => "check the path and its permissions",
        ReadError::Input(Error::Damaged(_)) => {
            "fetch or build it again; if it is broken on purpose, leave it out with `--exclude`"
        }
        ReadError::Bug => "please report this, with the file if you can",
        _ => "unpack it yourself and audit the directory, or leave it out with `--exclude`",
    };
    file.models = Models::unknown();
    file.doubt(RULE.error(error.to_string()).help(help));
}
