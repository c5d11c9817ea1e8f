//! Puts the proof's results into words.

use loongsmith_target::Opcode;

use crate::{
    image::Root,
    map::{Group, Map},
    names::Lines,
    proof::{Proof, path::PathStart},
    results::{Judgement, KernelCall, Reachability, Use},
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
    let (site, reachability) = reachability(map, group.first, proof);
    Judgement { used: describe_use(map, lines, group, site), reachability }
}

pub fn describe_call(map: &Map, kernel: String, import: u64, proof: &Proof) -> KernelCall {
    let first = map.refs_to(import..import + 1).first().map_or(0, |it| it.from);
    let (site, reachability) = reachability(map, first, proof);
    KernelCall { kernel, place: map.code_at(site).map(|_| map.place(site)), reachability }
}

/// Also returns the instruction that has the verdict, which is the `first` unless the proof names another.
fn reachability(map: &Map, first: u64, proof: &Proof) -> (u64, Reachability) {
    let unproven = |obstacle: &str| Reachability::Unproven { obstacle: obstacle.to_owned() };
    match *proof {
        Proof::Fits(_) if map.image.unresolved => {
            (first, unproven("the file has relocations of a kind that is not worked out"))
        }
        Proof::Fits(guard) => {
            let guard = match guard {
                Some((at, true)) => format!("behind the CPU check at {}", map.place(at)),
                Some((at, false)) => {
                    format!("behind the test at {}, which keeps such a CPU away", map.place(at))
                }
                None => "no path leads to it on such a CPU".to_owned(),
            };
            (first, Reachability::Fits { guard })
        }
        Proof::Fails { origin, ref path } => {
            let verdict = Reachability::Fails {
                root: root(origin).to_owned(),
                path: path.iter().map(|&pc| map.place(pc)).collect(),
            };
            (path.last().copied().unwrap_or(first), verdict)
        }
        Proof::Unproven { site, at, doubt } => (site, unproven(&doubt.describe(&map.place(at).to_string()))),
        Proof::TooLarge => (first, unproven("the paths to it are too many to follow")),
    }
}

fn root(origin: PathStart) -> &'static str {
    match origin {
        PathStart::Root(Root::Entry) => "the entry point",
        PathStart::Root(Root::Constructor) => "a constructor",
        PathStart::Root(Root::Destructor) => "a destructor",
        PathStart::Root(Root::Resolver) => "an IFUNC resolver",
        PathStart::Root(Root::Export | Root::Hidden) => "an exported function",
        PathStart::ExportedTable => "an exported table",
        PathStart::Witness => "the entry point, in a run on a model of the C library",
        PathStart::GoMain => "Go's main function",
        PathStart::Pointer | PathStart::Doubtful(_) => "a pointer in the file's data",
    }
}
