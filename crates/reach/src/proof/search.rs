//! Goes backwards from an instruction, through everything that can lead to it, until it gets out of the file.

use std::{collections::VecDeque, rc::Rc};

use rustc_hash::FxHashSet;

use crate::{
    map::function::FunctionId,
    proof::{
        call_path::SITES,
        doubt::Doubt,
        path::{AccessKind, CallPath, ExecutionPath, Goal, PathStart, Point, Pointee, SearchResult},
        solver::{Mode, Solver},
    },
};

/// The most calls that hand their arguments down to a test.
const MAX_CALL_PATH: usize = 5;
/// The most call paths that one search extends. Past it, callers' arguments are taken to be unknown.
const MAX_EXTENDED: usize = 256;

struct Node {
    call_path: CallPath,
    /// The node that this one leads to.
    inner: Option<usize>,
    /// What is doubtful about that step, and later about the call path too.
    doubt: Option<(u64, Doubt)>,
    end: u64,
}

#[derive(Default)]
struct Frontier {
    nodes: Vec<Node>,
    open: VecDeque<usize>,
    seen: FxHashSet<CallPath>,
    /// Entries all of whose paths in are among the nodes.
    expanded: FxHashSet<u64>,
    extended: usize,
}

impl Frontier {
    fn add(
        &mut self,
        call_path: CallPath,
        inner: Option<usize>,
        doubt: Option<(u64, Doubt)>,
        promising: bool,
    ) {
        if self.seen.insert(call_path.clone()) {
            if promising {
                self.open.push_front(self.nodes.len())
            } else {
                self.open.push_back(self.nodes.len())
            }
            self.nodes.push(Node { call_path, inner, doubt, end: 0 });
        }
    }
}

impl Solver<'_> {
    pub(super) fn entries(&mut self, function: FunctionId) -> Rc<[u64]> {
        let entries = self.entries.entry(function);
        entries.or_insert_with(|| Rc::from(self.map.entries(function))).clone()
    }

    pub(super) fn search_goal(&mut self, goal: Goal) -> SearchResult {
        let (must, mut starts) = (self.mode == Mode::Must, Vec::new());
        match goal {
            Goal::Sites(function) => {
                let start = |&entry: &u64| vec![Point { entry, pc: SITES, address: None }];
                starts.extend(self.entries(function).iter().map(start));
            }
            Goal::Import(address) => {
                for access in self.accesses(Pointee::Code(address), 0).iter() {
                    match access.kind {
                        AccessKind::Outside(origin) if !must => {
                            let doubt = Some((address, Doubt::Table));
                            return SearchResult::Found(ExecutionPath { origin, steps: Vec::new(), doubt });
                        }
                        kind if kind == AccessKind::Call || !must => starts.push(access.call_path.clone()),
                        _ => {}
                    }
                }
            }
        }
        self.search(&starts, must, 3 * self.max_query_steps())
    }

    /// With `must`, only paths without a doubt count. After `steps` it gives up, to the safe side.
    pub(super) fn search(&mut self, starts: &[CallPath], must: bool, steps: u64) -> SearchResult {
        let limit = self.work + steps;
        let mut frontier = Frontier::default();
        starts.iter().for_each(|call_path| frontier.add(call_path.clone(), None, None, false));
        let mut guard: Option<(u64, bool)> = None;
        while let Some(index) = frontier.open.pop_front()
            && !self.is_exhausted()
        {
            if self.work > limit {
                let doubt = Some((frontier.nodes[index].call_path[0].entry, Doubt::TooMany));
                let path =
                    ExecutionPath { origin: PathStart::Doubtful(Doubt::TooMany), steps: Vec::new(), doubt };
                return if must { SearchResult::Blocked(None) } else { SearchResult::Found(path) };
            }
            match self.visit(&mut frontier, index, must) {
                Ok(Some(path)) => return SearchResult::Found(self.complete(&frontier, index, path, must)),
                Ok(None) => {}
                Err(test) if guard.is_none_or(|old| !old.1 && test.is_some_and(|new| new.1)) => guard = test,
                Err(_) => {}
            }
        }
        if !must {
            self.cache.blocked.extend(frontier.expanded.into_iter().map(|entry| (entry, guard)));
        }
        SearchResult::Blocked(guard)
    }

    /// Returns a path to the node's entry if one is at hand, and else adds the nodes that lead there.
    fn visit(
        &mut self,
        frontier: &mut Frontier,
        index: usize,
        must: bool,
    ) -> Result<Option<ExecutionPath>, Option<(u64, bool)>> {
        let call_path = frontier.nodes[index].call_path.clone();
        let entry = call_path[0].entry;
        if let Some(&guard) = self.cache.blocked.get(&entry) {
            return Err(guard);
        }
        let followed = self.follow(&call_path)?;
        let conditions = self.path_conditions(&call_path, &followed);
        let has_cpu_check = self.has_cpu_check;
        let sensitive = conditions.depends_on_caller && (has_cpu_check || self.survey.is_small);
        let extends = sensitive && call_path.len() < MAX_CALL_PATH && frontier.extended < MAX_EXTENDED;
        let node = &mut frontier.nodes[index];
        let step_doubt = node.doubt;
        let handled = call_path.iter().find(|point| self.survey.handles_sigill(self.map, point.entry));
        let near_the_end = node.inner.is_none_or(|inner| inner < 2);
        let mut doubt = conditions.doubt;
        if near_the_end && let Some(point) = handled {
            doubt.get_or_insert((point.entry, Doubt::Signal));
        }
        (node.end, node.doubt) = (followed.end, step_doubt.or(doubt));
        let inner = node.inner;
        let passable = !must || doubt.is_none();
        if !sensitive {
            if let Some(path) = self.cache.reached.get(&(entry, must))
                && passable
            {
                return Ok(Some(path.clone()));
            } else if !passable || !frontier.expanded.insert(entry) {
                return Ok(None);
            }
        }
        let accesses = self.accesses(Pointee::Code(entry), 0);
        self.work += accesses.len() as u64;
        if accesses.is_empty() {
            // Wherever its address is taken, something keeps that from being used.
            let taken = self.map.refs_to(entry..entry + 1).first();
            return Err(taken.and_then(|it| {
                self.facts_from_outside(self.map.function(it.owner).range.start).guard_of(it.from)
            }));
        }
        for access in accesses.iter() {
            let promising = access.call_path.first().is_some_and(|outer| {
                self.cache.reached.contains_key(&(outer.entry, must))
                    || self.survey.root_at(outer.entry).is_some()
            });
            let at = |doubt| Some((access.call_path.last().map_or(entry, |point| point.pc), doubt));
            let doubt = match access.kind {
                AccessKind::Call if extends => {
                    frontier.extended += 1;
                    frontier.add([&access.call_path[..], &call_path].concat(), inner, step_doubt, promising);
                    continue;
                }
                AccessKind::Call if sensitive && has_cpu_check => at(Doubt::Argument),
                AccessKind::Outside(PathStart::Doubtful(doubt)) => at(doubt),
                AccessKind::Lost { called: false } if has_cpu_check => at(Doubt::Pointer),
                _ => None,
            };
            match access.kind {
                _ if !passable || must && doubt.is_some() => {}
                AccessKind::Outside(origin) => {
                    return Ok(Some(ExecutionPath { origin, steps: Vec::new(), doubt }));
                }
                _ => frontier.add(access.call_path.clone(), Some(index), doubt, promising),
            }
        }
        Ok(None)
    }

    /// Continues a path to a node's entry down to where the search began.
    fn complete(
        &mut self,
        frontier: &Frontier,
        outermost: usize,
        mut path: ExecutionPath,
        must: bool,
    ) -> ExecutionPath {
        /// So that a long chain of calls does not cost the square of its length, its middle is left out.
        const MAX_STEPS: usize = 64;
        for node in std::iter::successors(Some(&frontier.nodes[outermost]), |it| {
            it.inner.map(|it| &frontier.nodes[it])
        }) {
            self.cache.reached.entry((node.call_path[0].entry, must)).or_insert_with(|| path.clone());
            path.steps.extend(
                node.call_path[..node.call_path.len() - 1].iter().map(|point| point.pc).chain([node.end]),
            );
            if path.steps.len() > MAX_STEPS {
                path.steps.drain(MAX_STEPS / 2..path.steps.len() - MAX_STEPS / 2);
            }
            path.doubt = node.doubt.or(path.doubt);
        }
        path
    }
}
