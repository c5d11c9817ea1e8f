use loongsmith_report::Rule;

pub const RULE: Rule = Rule {
    id: "old-emulator",
    summary: "LoongArch programs are started with no emulator that knows them.",
    docs: "
The image `multiarch/qemu-user-static` registers no handler for LoongArch, so a workflow that uses it for `linux/loong64`
ends with \"Exec format error\".
",
};

pub const IMAGE: &str = "multiarch/qemu-user-static";
pub const CURE: &str = "register a handler that knows LoongArch, such as that of Debian's `qemu-user-binfmt` or of `tonistiigi/binfmt`";

super::kinds! {
    NO_HANDLER: Error, "{} has no handler for LoongArch", "each loong64 program ends with `Exec format error`", CURE;
}
