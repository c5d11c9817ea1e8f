//! Puts the proof's results into words.

use loongsmith_target::Opcode;

use crate::{
    Judgement, Use, Verdict,
    image::Root,
    map::{Group, Map},
    names::Lines,
    proof::{Origin, Proof},
};

pub fn describe_use(map: &Map, lines: &Lines, group: &Group, site: u64) -> Use {
    let opcode = map.image.word_at(site).and_then(Opcode::of);
    Use {
        feature: group.feature,
        place: map.place(site),
        mnemonic: opcode.map_or("", |opcode| opcode.mnemonic),
        count: group.count,
        source: lines.at(site),
    }
}

pub fn describe(map: &Map, lines: &Lines, group: &Group, proof: &Proof) -> Judgement {
    let unproven = |obstacle: &str| Verdict::Unproven { obstacle: obstacle.to_owned() };
    let (site, verdict) = match *proof {
        Proof::Fits(_) if map.image.unresolved => {
            (group.first, unproven("the file has relocations of a kind that is not worked out"))
        }
        Proof::Fits(guard) => {
            let guard = match guard {
                Some((at, true)) => format!("behind the CPU check at {}", map.place(at)),
                Some((at, false)) => {
                    format!("behind the test at {}, which keeps such a CPU away", map.place(at))
                }
                None => "no way leads to it on such a CPU".to_owned(),
            };
            (group.first, Verdict::Fits { guard })
        }
        Proof::Fails { origin, ref way } => {
            let verdict = Verdict::Fails {
                root: root(origin).to_owned(),
                way: way.iter().map(|&pc| map.place(pc)).collect(),
            };
            (way.last().copied().unwrap_or(group.first), verdict)
        }
        Proof::Unproven { site, at, doubt } => (site, unproven(&doubt.describe(&map.place(at).to_string()))),
        Proof::TooLarge => (group.first, unproven("the ways to it are too many to follow")),
    };
    Judgement { used: describe_use(map, lines, group, site), verdict }
}

fn root(origin: Origin) -> &'static str {
    match origin {
        Origin::Root(Root::Entry) => "the entry point",
        Origin::Root(Root::Constructor) => "a constructor",
        Origin::Root(Root::Destructor) => "a destructor",
        Origin::Root(Root::Resolver) => "an IFUNC resolver",
        Origin::Root(Root::Export | Root::Hidden) => "an exported function",
        Origin::ExportedTable => "an exported table",
        Origin::GoMain => "Go's main function",
        Origin::Pointer | Origin::Doubtful(_) => "a pointer in the file's data",
    }
}
