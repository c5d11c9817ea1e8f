//! Puts the proof's results into words.

use loongsmith_target::Opcode;

use crate::{
    image::Root,
    map::{Group, Map},
    names::Lines,
    proof::{Proof, path::PathStart},
    results::{Judgement, Reachability, Use},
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
    let unproven = |obstacle: &str| Reachability::Unproven { obstacle: obstacle.to_owned() };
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
                None => "no path leads to it on such a CPU".to_owned(),
            };
            (group.first, Reachability::Fits { guard })
        }
        Proof::Fails { origin, ref path } => {
            let verdict = Reachability::Fails {
                root: root(origin).to_owned(),
                path: path.iter().map(|&pc| map.place(pc)).collect(),
            };
            (path.last().copied().unwrap_or(group.first), verdict)
        }
        Proof::Unproven { site, at, doubt } => (site, unproven(&doubt.describe(&map.place(at).to_string()))),
        Proof::TooLarge => (group.first, unproven("the paths to it are too many to follow")),
    };
    Judgement { used: describe_use(map, lines, group, site), reachability: verdict }
}

fn root(origin: PathStart) -> &'static str {
    match origin {
        PathStart::Root(Root::Entry) => "the entry point",
        PathStart::Root(Root::Constructor) => "a constructor",
        PathStart::Root(Root::Destructor) => "a destructor",
        PathStart::Root(Root::Resolver) => "an IFUNC resolver",
        PathStart::Root(Root::Export | Root::Hidden) => "an exported function",
        PathStart::ExportedTable => "an exported table",
        PathStart::GoMain => "Go's main function",
        PathStart::Pointer | PathStart::Doubtful(_) => "a pointer in the file's data",
    }
}
