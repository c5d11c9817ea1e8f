use loongsmith_report::Rule;

use crate::{
    hit::{Hit, kinds},
    java,
    pins::{self, Ecosystem, Pin},
    source::Source,
    tree::Unread,
};

pub const RULE: Rule = Rule {
    id: "old-java-pin",
    summary: "A Maven or Gradle dependency or plugin from before its port to LoongArch.",
    docs: "
[The table](#dependencies-that-are-too-old) has the versions. They are read from `pom.xml`, `*.gradle`, `*.gradle.kts` and
`*.versions.toml`, with the properties and variables of the same file. What a parent or a dependency brings in is not seen.
",
};

kinds! {
    OLD: Error, "{} does not know LoongArch", "the build stops with `unknown os.arch`, or the program finds no native library",
        "raise its version, or override it in `dependencyManagement`";
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    for artifact in java::artifacts(source)? {
        if let Some(version) = pins::version(&artifact.version)
            && Pin::find(source, Ecosystem::Java, &artifact.name, |pin| pin.holds(&version)).is_some()
        {
            hits.push(source.hit(&OLD, artifact.line, format!("{} {}", artifact.name, artifact.version)));
        }
    }
    Ok(())
}
