//! What one run through a function found: the blocks that can execute, and what they do with addresses.

use std::{ops::Range, rc::Rc};

use crate::{
    insn::{A0, RA, regs},
    proof::{
        doubt::Doubt,
        state::{Context, Frame, Variable},
        value::{Value, taint},
    },
};

/// Instructions that execute together.
#[derive(Debug, Clone)]
pub struct Block {
    pub range: Range<u64>,
    /// The blocks that can follow: their addresses during the run, and then their indexes.
    pub next: Vec<u64>,
    /// The taint and doubt of what chooses among them.
    pub choice: Value,
    /// Control can leave the function here, or stop.
    pub leaves: bool,
    /// The last of `next` is where an exception lands.
    pub lands: bool,
}

/// An access to `width` bytes.
#[derive(Debug, Clone, Copy)]
pub struct MemoryAccess {
    pub at: Value,
    pub width: u8,
}

pub enum Act {
    /// If it is `tracked`, the pointers that it reads show in the loaded value.
    Load {
        access: MemoryAccess,
        tracked: bool,
    },
    Store {
        access: MemoryAccess,
        value: Value,
    },
    /// The value goes where it cannot be followed. If it is `called`, code that it leads to is sure to run.
    Escape {
        value: Value,
        called: bool,
    },
    /// A call, or a jump out of the function. `followed` is the target if its results were worked out.
    Call {
        target: Value,
        context: Rc<Context>,
        followed: Option<u64>,
    },
    Return {
        value: Value,
        second: bool,
    },
}

pub struct Event {
    pub pc: u64,
    pub act: Act,
}

/// How a function returns.
#[derive(Clone)]
pub struct Exit {
    pub results: [Value; 2],
    pub frame: Frame,
    pub written: Vec<Variable>,
    /// Whether it returns at all depends on this.
    pub choice: Value,
}

#[derive(Default)]
pub struct Facts {
    pub entry: u64,
    /// Sorted by address.
    pub blocks: Vec<Block>,
    /// Sorted by `pc`.
    pub events: Vec<Event>,
    pub exit: Option<Exit>,
    /// The tests with only one outcome, and whether each is known to be of the CPU's features. Sorted.
    pub decided: Vec<(u64, bool)>,
    /// The variables whose assumed values all this rests on.
    pub variables: Vec<Variable>,
}

/// What stands between a function's entry and some of its blocks.
#[derive(Default, Clone, Copy)]
pub struct PathConditions {
    /// A caller may know that they are not reached.
    pub depends_on_caller: bool,
    /// A branch that might be a CPU check can keep control from them.
    pub doubt: Option<(u64, Doubt)>,
}

impl Facts {
    pub fn block_at(&self, pc: u64) -> Option<usize> {
        let index = self.blocks.partition_point(|block| block.range.start <= pc).checked_sub(1)?;
        self.blocks[index].range.contains(&pc).then_some(index)
    }

    pub fn events_at(&self, pc: u64) -> impl Iterator<Item = &Act> {
        let from = &self.events[self.events.partition_point(|event| event.pc < pc)..];
        from.iter().take_while(move |event| event.pc == pc).map(|event| &event.act)
    }

    /// The test that most likely keeps control from `pc`: a check if there is one, and the nearest before it.
    pub fn guard_of(&self, pc: u64) -> Option<(u64, bool)> {
        self.decided.iter().copied().max_by_key(|&(at, check)| (check, at <= pc, !at.abs_diff(pc)))
    }

    /// Can input alone steer control to one of the `goals`, whichever way the doubtful branches go?
    pub fn path_conditions(&self, goals: &[usize], doubt_exceptions: bool) -> PathConditions {
        let entry = self.block_at(self.entry).unwrap_or(0);
        let plain = |block: &Block| block.choice == Value::UNKNOWN && !(block.lands && doubt_exceptions);
        if goals.contains(&entry) || self.blocks.iter().all(plain) {
            return PathConditions::default();
        }
        let graph = Backwards::of(&self.blocks);
        let mut won = vec![false; self.blocks.len()];
        goals.iter().for_each(|&goal| won[goal] = true);
        let mut leads = won.clone();
        graph.spread(&mut leads, |_, _| true);
        let on_path = || self.blocks.iter().enumerate().filter(|(index, _)| leads[*index]);
        let depends_on_caller = on_path().any(|(index, it)| !won[index] && it.choice.has(taint::CALLER));

        let throws = |from: usize, to: usize| {
            doubt_exceptions && self.blocks[from].lands && self.blocks[from].next.last() == Some(&(to as u64))
        };
        // In a function that never ends, a doubtful branch can avoid the goals for ever.
        let rounds = if self.blocks.iter().any(|block| block.leaves) { 16 } else { 0 };
        for round in 0.. {
            graph.spread(&mut won, |from, to| self.blocks[from].choice.doubt.is_none() && !throws(from, to));
            if won[entry] {
                return PathConditions { depends_on_caller, doubt: None };
            }
            // A doubtful branch does no harm if all paths from it to the function's end pass a block that is won.
            let mut avoids: Vec<_> =
                (0..won.len()).map(|it| !won[it] && (self.blocks[it].leaves || !leads[it])).collect();
            graph.spread(&mut avoids, |from, to| !won[from] && !throws(from, to));
            if round == rounds || won.iter().zip(&avoids).all(|(won, avoids)| won | avoids) {
                break;
            }
            won.iter_mut().zip(avoids).for_each(|(won, avoids)| *won |= !avoids);
        }
        let last_open =
            on_path().filter(|(index, it)| !won[*index] && it.next.iter().any(|&to| won[to as usize]));
        let blame = |(_, block): (usize, &Block)| {
            (block.range.end - 4, block.choice.doubt.unwrap_or(Doubt::Exception))
        };
        PathConditions {
            depends_on_caller,
            doubt: Some(last_open.map(blame).next().unwrap_or((self.entry, Doubt::Memory))),
        }
    }
}

/// Every edge as (to, from), sorted.
struct Backwards(Vec<(usize, usize)>);

impl Backwards {
    fn of(blocks: &[Block]) -> Self {
        let edges = blocks
            .iter()
            .enumerate()
            .flat_map(|(from, it)| it.next.iter().map(move |&to| (to as usize, from)));
        let mut edges: Vec<_> = edges.collect();
        edges.sort_unstable();
        Self(edges)
    }

    /// Marks every block from which edges that pass lead to a marked one.
    fn spread(&self, marked: &mut [bool], passes: impl Fn(usize, usize) -> bool) {
        let mut open: Vec<_> = (0..marked.len()).filter(|&index| marked[index]).collect();
        while let Some(block) = open.pop() {
            let edges = &self.0[self.0.partition_point(|edge| edge.0 < block)..];
            for &(to, from) in edges.iter().take_while(|edge| edge.0 == block) {
                if !marked[from] && passes(from, to) {
                    marked[from] = true;
                    open.push(from);
                }
            }
        }
    }
}

/// The registers that the calling convention lets a function change.
pub const TEMPORARY: u32 = 1 << RA | regs(A0, 21);

#[derive(Debug, Clone, Copy)]
pub struct CallSummary {
    /// The registers that may differ after the call. A compiler keeps values in the others.
    pub writes: u32,
    /// Registers that it takes input in, although the calling convention passes none there.
    pub reads_beyond_arguments: u32,
    /// It may read arguments from the stack.
    pub reads_stack: bool,
    pub returns: bool,
    /// It has a jump that may be to a case or to another function, so it may or may not write its results.
    pub jumps_indirectly: bool,
    /// It saves the stack pointer, as `setjmp` does.
    pub returns_twice: bool,
}

impl CallSummary {
    pub const UNKNOWN: Self = Self {
        writes: TEMPORARY,
        reads_beyond_arguments: 0,
        reads_stack: true,
        returns: true,
        jumps_indirectly: false,
        returns_twice: false,
    };
}
