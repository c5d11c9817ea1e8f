use loongsmith_report::Rule;
use loongsmith_target::{PackageFormat, World};

use crate::{options::Options, subject::Examined};

pub const RULE: Rule = Rule {
    id: "package-architecture",
    summary: "A `.deb` or `.rpm` whose name for the CPU is not the target's.",
    docs: "
**Fails**, since dpkg and rpm refuse such a package. Debian and deepin call the CPU `loong64`. The old world's distributions, AOSC OS
and all that use rpm call it `loongarch64`. `--system` with a distribution's name goes by that distribution, and otherwise the
world decides.

It also fails if it holds LoongArch code and calls itself `all` or `noarch`.
",
};

pub fn check(files: &mut [Examined], options: &Options) {
    for index in 0..files.len() {
        let Some((format, stated)) = files[index].package.clone() else { continue };
        let order = &files[index].place.order;
        let mut members =
            files[index + 1..].iter().take_while(|member| member.place.order.starts_with(order));
        let has_code = members.any(|member| member.file.is_loongarch64());
        let own = options.distribution.and_then(|it| it.packages).filter(|(own, _)| *own == format);
        let (wanted, whose) = match (own, options.distribution) {
            (Some((_, name)), Some(distribution)) => (name, distribution.title.to_owned()),
            _ if format != PackageFormat::Deb => ("loongarch64", "rpm".to_owned()),
            _ if options.world == World::Old => ("loongarch64", "the old world's dpkg".to_owned()),
            _ => ("loong64", "Debian's dpkg".to_owned()),
        };
        if stated != wanted && (has_code || stated.starts_with("loong")) {
            let finding =
                RULE.error(format!("the package's architecture is `{stated}`, but {whose} takes `{wanted}`"));
            let help =
                format!("pack it as `{wanted}`, or name the distribution that it is for with `--system`");
            files[index].file.fail(finding.help(help));
        }
    }
}
