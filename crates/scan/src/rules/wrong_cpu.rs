use loongsmith_report::Rule;

use crate::hit::kinds;

pub const RULE: Rule = Rule {
    id: "wrong-cpu",
    summary: "An installer or a Dockerfile gives LoongArch the files of x86.",
    docs: "
A pattern such as `*64`, or a last `else`, takes every unknown CPU for x86-64; or a download has `amd64` in its name whatever
the CPU is. Downloads count in Dockerfiles, in scripts that ask for the CPU, and in scripts that are named `install…` or `get…`.

```sh
case $(uname -m) in
aarch64) cpu=arm64 ;;
*64) cpu=amd64 ;;
esac
```
",
};

pub const HELP: &str = "name each CPU in full, give LoongArch its own file (`loong64` or `loongarch64`), and where there is none, build from source";
const FAILS: &str = "the program that it installs ends with `Exec format error`";

kinds! {
    TAKEN_FOR_X86: Warning, "LoongArch is taken for {}", FAILS, HELP;
    FETCHES_X86: Warning, "LoongArch fetches {}, which is for x86", FAILS, HELP;
}
