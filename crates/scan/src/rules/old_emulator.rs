use loongsmith_report::Rule;

use crate::{
    hit::{Hit, kinds},
    source::Source,
    tree::Unread,
};

pub const RULE: Rule = Rule {
    id: "old-emulator",
    summary: "LoongArch programs are started with no emulator that knows them.",
    docs: "
The image `multiarch/qemu-user-static` registers no handler for LoongArch, so a workflow that uses it for `linux/loong64`
ends with \"Exec format error\".
",
};

pub const IMAGE: &str = "multiarch/qemu-user-static";
pub const HELP: &str = "register a handler that knows LoongArch, such as that of Debian's `qemu-user-binfmt` or of `tonistiigi/binfmt`";

kinds! {
    NO_HANDLER: Error, "{} has no handler for LoongArch", "each loong64 program ends with `Exec format error`", HELP;
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    for (number, _, word) in source.loongarch_settings() {
        if word.contains(IMAGE) {
            hits.push(source.hit(&NO_HANDLER, number, IMAGE));
        }
    }
    Ok(())
}
