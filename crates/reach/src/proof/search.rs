//! Goes backwards from an instruction, through everything that can lead to it, until it gets out of the file.

use std::{collections::VecDeque, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Doubt, Mode, Solver,
    extent::Target,
    touches::{How, Origin, Touch},
    trail::{Point, SITES, Trail},
};
use crate::map::FunctionId;

/// The most calls that hand their arguments down to a test.
const LONGEST_TRAIL: usize = 5;
/// The most trails that one search extends. Past it, callers' arguments are taken to be unknown.
const MAX_EXTENDED: usize = 256;

#[derive(Debug, Clone)]
pub struct Way {
    pub origin: Origin,
    /// One instruction in each function, from the outside in.
    pub steps: Vec<u64>,
    /// The innermost thing on it that may be a check.
    pub doubt: Option<(u64, Doubt)>,
}

pub enum Search {
    Found(Way),
    /// With the best guess at the test that is responsible.
    Blocked(Option<(u64, bool)>),
}

/// Results that hold as long as the variables' assumed values do.
#[derive(Default)]
pub struct Memory {
    pub touches: FxHashMap<Target, Option<Rc<[Touch]>>>,
    pub sites: (Option<FunctionId>, Rc<[u64]>),
    entries: FxHashMap<FunctionId, Rc<[u64]>>,
    /// Entries that nothing leads to.
    blocked: FxHashMap<u64, Option<(u64, bool)>>,
    /// Entries with a way to them, and whether only sure ways were allowed.
    reached: FxHashMap<(u64, bool), Way>,
}

struct Node {
    trail: Trail,
    /// The node that this one leads to.
    inner: Option<usize>,
    /// What is doubtful about that step, and later about the trail too.
    doubt: Option<(u64, Doubt)>,
    end: u64,
}

#[derive(Default)]
struct Frontier {
    nodes: Vec<Node>,
    open: VecDeque<usize>,
    seen: FxHashSet<Trail>,
    /// Entries all of whose ways in are among the nodes.
    expanded: FxHashSet<u64>,
    extended: usize,
}

impl Frontier {
    fn add(&mut self, trail: Trail, inner: Option<usize>, doubt: Option<(u64, Doubt)>, promising: bool) {
        if self.seen.insert(trail.clone()) {
            if promising {
                self.open.push_front(self.nodes.len())
            } else {
                self.open.push_back(self.nodes.len())
            }
            self.nodes.push(Node { trail, inner, doubt, end: 0 });
        }
    }
}

impl Solver<'_> {
    pub(super) fn entries(&mut self, function: FunctionId) -> Rc<[u64]> {
        let entries = self.memory.entries.entry(function);
        entries.or_insert_with(|| Rc::from(self.map.entries(function))).clone()
    }

    pub(super) fn search_sites(&mut self, function: FunctionId) -> Search {
        let entries = self.entries(function);
        let starts: Vec<_> =
            entries.iter().map(|&entry| vec![Point { entry, pc: SITES, address: None }]).collect();
        self.search(&starts, self.mode == Mode::Sure, 3 * self.steps_for_a_question())
    }

    /// With `sure`, only ways without a doubt count. After `steps` it gives up, to the safe side.
    pub(super) fn search(&mut self, starts: &[Trail], sure: bool, steps: u64) -> Search {
        let limit = self.work + steps;
        let mut frontier = Frontier::default();
        starts.iter().for_each(|trail| frontier.add(trail.clone(), None, None, false));
        let mut guard: Option<(u64, bool)> = None;
        while let Some(index) = frontier.open.pop_front().filter(|_| !self.is_exhausted()) {
            if self.work > limit {
                let doubt = Some((frontier.nodes[index].trail[0].entry, Doubt::TooMany));
                let way = Way { origin: Origin::Doubtful(Doubt::TooMany), steps: Vec::new(), doubt };
                return if sure { Search::Blocked(None) } else { Search::Found(way) };
            }
            match self.visit(&mut frontier, index, sure) {
                Ok(Some(way)) => return Search::Found(self.complete(&frontier, index, way, sure)),
                Ok(None) => {}
                Err(test) if guard.is_none_or(|old| !old.1 && test.is_some_and(|new| new.1)) => guard = test,
                Err(_) => {}
            }
        }
        if !sure {
            self.memory.blocked.extend(frontier.expanded.into_iter().map(|entry| (entry, guard)));
        }
        Search::Blocked(guard)
    }

    /// Returns a way to the node's entry if one is at hand, and else adds the nodes that lead there.
    fn visit(
        &mut self,
        frontier: &mut Frontier,
        index: usize,
        sure: bool,
    ) -> Result<Option<Way>, Option<(u64, bool)>> {
        let trail = frontier.nodes[index].trail.clone();
        let entry = trail[0].entry;
        if let Some(&guard) = self.memory.blocked.get(&entry) {
            return Err(guard);
        }
        let followed = self.follow(&trail)?;
        let hurdles = self.hurdles(&trail, &followed);
        let asks = self.survey.asks;
        let sensitive = hurdles.depends_on_caller && (asks || self.survey.is_small);
        let extends = sensitive && trail.len() < LONGEST_TRAIL && frontier.extended < MAX_EXTENDED;
        let node = &mut frontier.nodes[index];
        let step_doubt = node.doubt;
        let handled = trail.iter().find(|point| self.survey.handles_sigill(self.map, point.entry));
        let near_the_end = node.inner.is_none_or(|inner| inner < 2);
        let doubt =
            hurdles.doubt.or(handled.filter(|_| near_the_end).map(|point| (point.entry, Doubt::Signal)));
        (node.end, node.doubt) = (followed.end, step_doubt.or(doubt));
        let inner = node.inner;
        let passable = !sure || doubt.is_none();
        if !sensitive {
            if let Some(way) = self.memory.reached.get(&(entry, sure)).filter(|_| passable) {
                return Ok(Some(way.clone()));
            } else if !passable || !frontier.expanded.insert(entry) {
                return Ok(None);
            }
        }
        let touches = self.touches(Target::Code(entry), 0);
        self.work += touches.len() as u64;
        if touches.is_empty() {
            // Wherever its address is taken, something keeps that from being used.
            let taken = self.map.refs_to(entry..entry + 1).first();
            return Err(taken.and_then(|it| {
                self.facts_from_outside(self.map.function(it.owner).range.start).guard_of(it.from)
            }));
        }
        for touch in touches.iter() {
            let promising = touch.trail.first().is_some_and(|outer| {
                self.memory.reached.contains_key(&(outer.entry, sure))
                    || self.survey.root_at(outer.entry).is_some()
            });
            let at = |doubt| Some((touch.trail.last().map_or(entry, |point| point.pc), doubt));
            let doubt = match touch.how {
                How::Call if extends => {
                    frontier.extended += 1;
                    frontier.add([&touch.trail[..], &trail].concat(), inner, step_doubt, promising);
                    continue;
                }
                How::Call if sensitive && asks => at(Doubt::Argument),
                How::Outside(Origin::Doubtful(doubt)) => at(doubt),
                How::Lost { called: false } if asks => at(Doubt::Pointer),
                _ => None,
            };
            match touch.how {
                _ if !passable || sure && doubt.is_some() => {}
                How::Outside(origin) => return Ok(Some(Way { origin, steps: Vec::new(), doubt })),
                _ => frontier.add(touch.trail.clone(), Some(index), doubt, promising),
            }
        }
        Ok(None)
    }

    /// Continues a way to a node's entry down to where the search began.
    fn complete(&mut self, frontier: &Frontier, outermost: usize, mut way: Way, sure: bool) -> Way {
        /// So that a long chain of calls does not cost the square of its length, its middle is left out.
        const MAX_STEPS: usize = 64;
        for node in std::iter::successors(Some(&frontier.nodes[outermost]), |it| {
            it.inner.map(|it| &frontier.nodes[it])
        }) {
            self.memory.reached.entry((node.trail[0].entry, sure)).or_insert_with(|| way.clone());
            way.steps
                .extend(node.trail[..node.trail.len() - 1].iter().map(|point| point.pc).chain([node.end]));
            if way.steps.len() > MAX_STEPS {
                way.steps.drain(MAX_STEPS / 2..way.steps.len() - MAX_STEPS / 2);
            }
            way.doubt = node.doubt.or(way.doubt);
        }
        way
    }
}
