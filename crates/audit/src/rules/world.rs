use loongsmith_report::Rule;
use loongsmith_target::{GlibcVersion, Loader, World};
use object::elf;

use crate::{file_report::FileReport, input::error::ReadError, rules::world_mix, subject::Subject};

pub const RULE: Rule = Rule {
    id: "wrong-world",
    summary: "A file for the old world when the target is the new, or the other way round.",
    docs: "
The two system ABIs differ in the loader's path, glibc's symbol versions and the size of a signal set. A program for the wrong
one gives \"No such file or directory\" though it exists, lacks a `GLIBC_` version, or dies in its first signal call.

| Evidence | Old | New | Weight |
|---|---|---|---|
| Interpreter, or the loader as a needed library | `ld.so.1` | `ld-linux-loongarch-*`, `ld-musl-*`, `libc.so` | strong |
| glibc symbol versions | up to 2.28 | from 2.36 | strong |
| Signal set passed to system calls, in a file that imports nothing from glibc | 16 bytes | 8 bytes | strong |
| ABI note | before Linux 5.19 | from 5.19 | medium |
| Relocation format in `e_flags` | 0 | 1 | weak |

**Fails** on strong evidence, or medium evidence that the weak agrees with. **Unproven** on medium evidence alone. Weak evidence
never decides, as early new-world tools wrote the old format: the world is then `unknown`, with **a warning** if it is the old
format and the target is the new world. A library that imports nothing has no world.

A program that was built with `--system static` fits both: its C library asks the kernel which it is, and says so in a note. Strong
evidence from the program's own code still ties it to one.
",
};

/// The name of the note that the C library of the system `static` puts into each program.
const BOTH_WORLDS_NOTE: &str = "loongsmith";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Weak,
    Medium,
    Strong,
}

struct Evidence {
    world: World,
    weight: Weight,
    what: String,
}

impl Evidence {
    fn note(&self) -> String {
        let weight = match self.weight {
            Weight::Weak => "weak",
            Weight::Medium => "medium",
            Weight::Strong => "strong",
        };
        format!("{} world, {weight} evidence: {}", self.world, self.what)
    }
}

pub fn check(subject: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    let evidence = gather(subject)?;
    let target = subject.options.world;
    let weight_for = |world| evidence.iter().filter(|item| item.world == world).map(|item| item.weight).max();
    let (old, new) = (weight_for(World::Old), weight_for(World::New));
    let (world, weight) = if old > new { (World::Old, old) } else { (World::New, new) };
    let notes = evidence.iter().map(Evidence::note);
    let help = format!("build it with a toolchain for the {target} world, or audit with `--world {world}`");
    if weight < Some(Weight::Strong) && subject.elf.has_note(BOTH_WORLDS_NOTE) {
        file.both_worlds = true;
    } else if old == Some(Weight::Strong) && new == old {
        world_mix::report_file(file, notes);
    } else if weight > Some(Weight::Weak) {
        file.world = Some(world);
        if world != target
            && (weight == Some(Weight::Strong) || evidence.iter().all(|item| item.world == world))
        {
            let message = format!("built for the {world} world, but the target is the {target} world");
            file.fail(RULE.error(message).notes(notes).help(help));
        } else if world != target {
            let message =
                format!("probably built for the {world} world, but the target is the {target} world");
            file.doubt(RULE.warning(message).notes(notes).help(help));
        }
    } else if (world, target) == (World::Old, World::New) && subject.elf.has_code() {
        let finding =
            RULE.warning("made by tools of the old world's age, though nothing ties it to that world");
        file.remark(finding.notes(notes).help("if it misbehaves, rebuild it with a current toolchain"));
    }
    Ok(())
}

/// The strongest first.
fn gather(subject: &Subject) -> Result<Vec<Evidence>, ReadError> {
    let file = subject.elf;
    let mut found = Vec::new();
    let mut add = |world, weight, what: String| found.push(Evidence { world, weight, what });

    if let Some(path) = &file.interpreter
        && let Some(Loader { world, .. }) = Loader::named(path)
    {
        add(world, Weight::Strong, format!("its interpreter is `{path}`"));
    }
    for (verb, names) in [("needs", &file.dynamic.needed[..]), ("is", file.dynamic.soname.as_slice())] {
        if let Some((name, world)) = names.iter().find_map(|name| Some((name, Loader::named(name)?.world))) {
            add(world, Weight::Strong, format!("it {verb} `{name}`"));
        }
    }
    if file.dynamic.needed.iter().any(|name| name == "libc.so") {
        add(World::New, Weight::Strong, "it needs musl's `libc.so`".to_owned());
    }
    let versions = || file.dynamic.glibc_versions();
    if let Some((_, name)) = versions().filter(|&(version, _)| version <= GlibcVersion::LAST_OLD).max() {
        add(World::Old, Weight::Strong, format!("it needs symbol version `{name}`"));
    }
    if let Some((_, name)) = versions().filter(|&(version, _)| version >= GlibcVersion::FIRST_NEW).min() {
        add(World::New, Weight::Strong, format!("it needs symbol version `{name}`"));
    }
    // With glibc's versions in hand the world is known, and the search through the code can be spared.
    if versions().next().is_none() {
        for set in subject.code.signal_sets()? {
            let world = if set.size == 16 { World::Old } else { World::New };
            let what =
                format!("{} passes a signal set of {} bytes to `{}`", set.place, set.size, set.system_call);
            add(world, Weight::Strong, what);
        }
    }
    if let Some(kernel @ [major, minor, patch]) = file.kernel_note() {
        // Upstream Linux has had LoongArch since 5.19.
        let world = if kernel < [5, 19, 0] { World::Old } else { World::New };
        add(world, Weight::Medium, format!("its ABI note names Linux {major}.{minor}.{patch}"));
    }
    let (world, format) =
        if file.flags & elf::EF_LARCH_OBJABI_V1 == 0 { (World::Old, 0) } else { (World::New, 1) };
    add(world, Weight::Weak, format!("its flags, {:#04x}, name relocation format {format}", file.flags));
    Ok(found)
}
