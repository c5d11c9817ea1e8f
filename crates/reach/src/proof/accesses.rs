//! Everything that the file does with one address: it follows the address from wherever it is named, through
//! arguments, results and memory, to where it is used or goes out of sight.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::{
    binary::Addressing,
    image::{Root, Slot},
    insn::{A0, A1, Insn},
    map::function::{Ref, RefKind},
    proof::{
        doubt::Doubt,
        extent::Extent,
        facts::{Act, Event},
        heap,
        path::{Access, AccessKind, CallPath, PathStart, Point, Pointee},
        solver::Solver,
        state::Context,
        survey::go,
        value::Value,
    },
};

/// Past each of these limits the address counts as lost, which is always safe.
const MAX_NESTED: usize = 5;
const MAX_CALLS_DEEP: usize = 5;
const MAX_VIEWS: usize = 1500;
/// So many are looked at however long their functions are.
const FEW_VIEWS: usize = 4;
const MAX_CALLERS: usize = 48;
const MAX_READERS: usize = 256;
const MAX_SLOTS: usize = 8;
/// Once data is lost this often, looking further gains nothing.
const MAX_LOSSES: usize = 4;

/// A function's entry, and the calls that give it its context.
type View = (CallPath, u64);

struct Query {
    extent: Extent,
    depth: usize,
    found: Vec<Access>,
    open: Vec<View>,
    seen: FxHashSet<View>,
    losses: usize,
    /// Of the solver's work.
    limit: u64,
}

impl Query {
    fn look_at(&mut self, view: View) {
        if self.seen.insert(view.clone()) {
            self.open.push(view);
        }
    }

    /// Looks at the function in which a call path ends.
    fn look_along(&mut self, call_path: &[Point]) {
        if let Some((last, calls)) = call_path.split_last() {
            self.look_at((calls.to_vec(), last.entry));
        }
    }

    fn add(&mut self, call_path: CallPath, kind: AccessKind) {
        self.losses += usize::from(matches!(kind, AccessKind::Lost { .. } | AccessKind::Outside(_)));
        self.found.push(Access { call_path, kind });
    }

    fn outside(&mut self, origin: PathStart) {
        self.add(Vec::new(), AccessKind::Outside(origin));
    }
}

impl Solver<'_> {
    pub(super) fn accesses(&mut self, target: Pointee, depth: usize) -> Rc<[Access]> {
        match self.cache.accesses.get(&target) {
            Some(Some(accesses)) => return accesses.clone(),
            None if depth < MAX_NESTED => self.cache.accesses.insert(target, None),
            _ => {
                return Rc::from([Access {
                    call_path: Vec::new(),
                    kind: AccessKind::Outside(self.unknown_reader()),
                }]);
            }
        };
        let (found, open, seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let mut query = Query {
            extent: self.extent(target),
            depth,
            found,
            open,
            seen,
            losses: 0,
            limit: self.work + self.max_query_steps(),
        };
        match target {
            Pointee::Code(address) => self.accesses_of_code(address, &mut query),
            Pointee::Data(address, width) => {
                self.accesses_of_data(address..address + u64::from(width), &mut query)
            }
        }
        // A path through the file says more than a doubt does.
        query.found.sort_by_key(|access| {
            matches!(access.kind, AccessKind::Outside(PathStart::Doubtful(_) | PathStart::Pointer))
        });
        let accesses = Rc::<[Access]>::from(query.found);
        self.cache.accesses.insert(target, Some(accesses.clone()));
        accesses
    }

    fn unknown_reader(&self) -> PathStart {
        if self.has_cpu_check { PathStart::Doubtful(Doubt::Table) } else { PathStart::Pointer }
    }

    fn accesses_of_code(&mut self, address: u64, query: &mut Query) {
        let map = self.map;
        match self.survey.origin_of(map, address).filter(|_| !self.kernels.contains(&address)) {
            Some(origin @ PathStart::Doubtful(_)) => query.outside(origin),
            Some(origin) => return query.outside(origin),
            None => {}
        }
        let slots: Vec<_> = map.slots_to(address..address + 1).collect();
        let by_got = slots
            .iter()
            .filter(|slot| slot.in_got)
            .flat_map(|slot| map.refs_to(slot.address..slot.address + 1));
        // Code's references are followed past a stub, so its own count only if data holds the stub's address.
        let is_of_stub = |it: &&Ref| {
            let is_idle =
                |stub| map.image.stub_slot(stub).is_some() && map.slots_to(stub..stub + 1).next().is_none();
            [4, 8].into_iter().any(|offset| is_idle(it.from.wrapping_sub(offset)))
        };
        let references = map.refs_to(address..address + 1).iter().chain(by_got).filter(|it| !is_of_stub(it));
        for reference in references.chain(map.vague_refs()) {
            let entries = self.entries(reference.owner);
            self.work += entries.len() as u64;
            if self.work > query.limit {
                return query.outside(PathStart::Doubtful(Doubt::TooMany));
            }
            for &entry in entries.iter() {
                let point = Point { entry, pc: reference.from, address: None };
                match reference.kind {
                    RefKind::Call | RefKind::Jump if reference.to == address => {
                        query.add(vec![point], AccessKind::Call)
                    }
                    RefKind::Table => query.add(vec![point], AccessKind::Lost { called: false }),
                    _ => query.look_at((Vec::new(), entry)),
                }
            }
        }
        for slot in slots.iter().filter(|slot| !slot.in_got) {
            self.follow_slot(slot, query);
        }
        self.scan_views(query);
        // With no pointer in the data, only a limit can have left a reader unknown.
        if slots.iter().all(|slot| slot.in_got) {
            for access in
                query.found.iter_mut().filter(|it| it.kind == AccessKind::Outside(PathStart::Pointer))
            {
                access.kind = AccessKind::Outside(PathStart::Doubtful(Doubt::TooMany));
            }
        }
        query.found.retain(|access| {
            access.call_path.first().is_none_or(|it| Some(it.entry) != self.survey.ifunc_list)
        });
    }

    fn accesses_of_data(&mut self, range: std::ops::Range<u64>, query: &mut Query) {
        let map = self.map;
        if let Some(owner) = heap::call_of(range.start).and_then(|call| map.function_at(call)) {
            self.entries(owner).iter().for_each(|&entry| query.look_at((Vec::new(), entry)));
            return self.scan_views(query);
        }
        let (reach, named_by) = (query.extent.reach.clone(), query.extent.named_by());
        let is_export =
            |it: &&crate::image::Symbol| it.typed || map.image.elf.addressing == Addressing::Object;
        if self.survey.exports_in(map, reach.clone()).any(|it| is_export(&it)) {
            query.outside(if self.has_cpu_check {
                PathStart::Doubtful(Doubt::Table)
            } else {
                PathStart::ExportedTable
            });
        }
        let direct = map.refs_to(range.start.saturating_sub(32)..range.end).iter();
        let overlaps = |it: &&Ref| match map.image.insn_at(it.from) {
            Insn::Load { at, .. } | Insn::Store { at, .. } => it.to + u64::from(at.width) > range.start,
            _ => true,
        };
        let direct = direct.filter(overlaps);
        // Who only reads it matters if it can hold a pointer.
        let reads_matter = range.end - range.start == 8;
        let direct = direct.filter(|it| {
            matches!(it.kind, RefKind::Store | RefKind::Through) || it.kind == RefKind::Load && reads_matter
        });
        let by_got = map.slots_to(named_by.clone()).filter(|slot| slot.in_got);
        let by_got = by_got.flat_map(|slot| map.refs_to(slot.address..slot.address + 1));
        // The nearest come first, as they are the likeliest to lose it.
        let (below, above) = (map.refs_to(named_by.start..range.end), map.refs_to(range.end..named_by.end));
        let forming =
            below.iter().rev().chain(above).filter(|it| matches!(it.kind, RefKind::Form | RefKind::Guess));
        let far_fields = query.extent.far_fields.clone();
        let far = far_fields.iter().filter(|field| !named_by.contains(field));
        let far = far.flat_map(|&field| map.refs_to(field..field + 1));
        let far = far.filter(|it| matches!(it.kind, RefKind::Form | RefKind::Offset | RefKind::Guess));
        let mut references =
            direct.chain(forming).chain(far).chain(by_got).chain(map.vague_refs()).peekable();
        let far_slots = far_fields.iter().flat_map(|&field| map.slots_to(field..field + 1));
        let may_be_for_it = |slot: &&Slot| {
            query.extent.is_bounded && !map.image.is_constant(range.start)
                || self.counts_from_one(slot.target, &query.extent)
        };
        let before = map.slots_to(query.extent.loose_reach.start..reach.start);
        let before = Vec::from_iter(before.filter(may_be_for_it));
        let mut slots = map
            .slots_to(reach)
            .rev()
            .chain(before)
            .chain(far_slots)
            .filter(|slot| !slot.in_got && !self.survey.is_inert(map, slot));
        slots.by_ref().take(MAX_SLOTS).for_each(|slot| self.follow_slot(slot, query));
        let is_go_flag = self.survey.go_flags.contains(&range.start);
        while (query.losses < MAX_LOSSES || is_go_flag) && self.work <= query.limit {
            self.scan_views(query);
            let Some(reference) = references.next() else { break };
            self.work += 1;
            self.entries(reference.owner).iter().for_each(|&entry| query.look_at((Vec::new(), entry)));
        }
        if slots.next().is_some() || references.peek().is_some() || !query.open.is_empty() {
            query.outside(self.unknown_reader());
        }
        if is_go_flag {
            let is_harmless = |Access { call_path, .. }: &Access| {
                let lists =
                    |it: &Point| go::only_lists(map, it.entry) && map.image.insn_at(it.pc) != Insn::RETURN;
                call_path.first().is_some_and(|it| go::is_startup(map, it.entry))
                    || call_path.iter().skip(1).any(lists)
            };
            query
                .found
                .retain(|access| !matches!(access.kind, AccessKind::Lost { .. }) || !is_harmless(access));
        }
    }

    /// The file's data holds the address from the start.
    fn follow_slot(&mut self, slot: &Slot, query: &mut Query) {
        let readers = self.accesses(Pointee::Data(slot.address, 8), query.depth + 1);
        if readers.is_empty() && !self.is_named(slot.address) || self.survey.is_read_by_loader(self.map, slot)
        {
            query.outside(PathStart::Doubtful(Doubt::Table));
        }
        if readers.len() > MAX_READERS {
            query.outside(self.unknown_reader());
        }
        self.work += readers.len().min(MAX_READERS) as u64;
        for Access { call_path, kind } in readers.iter().take(MAX_READERS) {
            match *kind {
                AccessKind::Load { tracked: true } => query.look_along(call_path),
                AccessKind::Load { tracked: false } => {
                    query.add(call_path.clone(), AccessKind::Lost { called: false })
                }
                AccessKind::Lost { called } => {
                    let from = call_path.last().and_then(|point| point.address).unwrap_or(0);
                    let called = called && self.is_one_variable(from, slot.address);
                    query.add(call_path.clone(), AccessKind::Lost { called });
                }
                AccessKind::Outside(origin) => query.outside(origin),
                AccessKind::Store | AccessKind::Call => {}
            }
        }
    }

    fn is_named(&self, address: u64) -> bool {
        let reach = self.extent(Pointee::Data(address, 8)).reach;
        !self.map.refs_to(reach.clone()).is_empty() || self.map.slots_to(reach).next().is_some()
    }

    /// Whether nothing suggests that another variable starts between the two.
    fn is_one_variable(&self, start: u64, field: u64) -> bool {
        let between = start + 1..field + 1;
        self.extent(Pointee::Data(field, 8)).is_bounded
            || start <= field
                && self.map.refs_to(between.clone()).iter().all(|it| it.kind == RefKind::Offset)
                && self.map.slots_to(between).next().is_none()
    }

    fn scan_views(&mut self, query: &mut Query) {
        while let Some((calls, entry)) = query.open.pop()
            && !self.is_exhausted()
        {
            if self.work > query.limit && query.seen.len() > FEW_VIEWS {
                query.open.clear();
                return query.outside(self.unknown_reader());
            }
            let Some(facts) = self.facts_under(&calls, entry) else { continue };
            self.work += facts.events.len() as u64 / 2;
            for event in &facts.events {
                self.scan_event(&calls, entry, event, query);
            }
        }
    }

    fn scan_event(&mut self, calls: &[Point], entry: u64, event: &Event, query: &mut Query) {
        let call_path = |address| [calls, &[Point { entry, pc: event.pc, address: Some(address) }]].concat();
        match &event.act {
            Act::Load { access, tracked } => {
                if let Some(address) = self.hits(access, &query.extent) {
                    let whole =
                        access.at.is_exact() && query.extent.target == Pointee::Data(address, access.width);
                    query.add(call_path(address), AccessKind::Load { tracked: *tracked && whole });
                }
            }
            Act::Store { access, value } => {
                if let Some(address) = self.hits(access, &query.extent) {
                    query.add(
                        call_path(address),
                        if access.at.is_exact() {
                            AccessKind::Store
                        } else {
                            AccessKind::Lost { called: false }
                        },
                    );
                }
                if let Some(address) = self.leads_to(value, &query.extent)
                    && access.at.is_exact()
                    && !(access.width == 8 && self.follow_store(&access.at, query))
                {
                    query.add(call_path(address), AccessKind::Lost { called: false });
                }
            }
            Act::Escape { value, called } => {
                if let Some(address) = self.leads_to(value, &query.extent) {
                    query.add(call_path(address), AccessKind::Lost { called: *called });
                }
            }
            Act::Call { target, context, .. } => {
                if let (Pointee::Code(_), Some(address)) =
                    (query.extent.target, self.leads_to(target, &query.extent))
                {
                    query.add(
                        call_path(address),
                        if target.is_exact() { AccessKind::Call } else { AccessKind::Lost { called: false } },
                    );
                }
                let at_its_end = |value: Value| {
                    self.sets.addresses(&value).find(|it| self.followed(&query.extent).contains(it))
                };
                if let Some(address) = context.values().find_map(|value| self.leads_to(&value, &query.extent))
                {
                    self.follow_argument(call_path(address), target, context, query);
                } else if let Some(address) = context.values().find_map(at_its_end)
                    && calls.len() < 2
                {
                    self.follow_argument(call_path(address), target, context, query);
                }
            }
            Act::Return { value, second } => {
                if let Some(address) = self.leads_to(value, &query.extent) {
                    self.follow_result(call_path(address), *second, query);
                }
            }
        }
    }

    /// Returns whether every reader of the variable will show what it reads.
    fn follow_store(&mut self, at: &Value, query: &mut Query) -> bool {
        let variables: Vec<_> = self.sets.addresses(at).collect();
        variables.into_iter().all(|variable| {
            if !self.is_worth_tracking(variable) {
                return false;
            }
            let readers = self.accesses(Pointee::Data(variable, 8), query.depth + 1);
            readers
                .iter()
                .filter(|it| it.kind == AccessKind::Load { tracked: true })
                .for_each(|it| query.look_along(&it.call_path));
            readers
                .iter()
                .all(|reader| matches!(reader.kind, AccessKind::Load { tracked: true } | AccessKind::Store))
        })
    }

    fn follow_argument(
        &mut self,
        mut call_path: CallPath,
        target: &Value,
        context: &Context,
        query: &mut Query,
    ) {
        // The entry point of a static program hands `main` to the C library.
        if let (Pointee::Code(address), [only]) = (query.extent.target, &call_path[..])
            && self.survey.root_at(only.entry) == Some(Root::Entry)
            && self.holds(&context.arguments[0], address)
        {
            return query.add(call_path, AccessKind::Lost { called: true });
        }
        let recurs = |callee: u64| call_path.iter().any(|point| point.entry == callee);
        let callees: Vec<_> =
            self.sets.addresses(target).filter(|&it| self.map.code_at(it).is_some()).collect();
        if call_path.len() > MAX_CALLS_DEEP
            || query.seen.len() > MAX_VIEWS
            || callees.iter().any(|&it| recurs(it))
        {
            return query.add(call_path, AccessKind::Lost { called: false });
        }
        call_path.iter_mut().for_each(|point| point.address = None);
        callees.into_iter().for_each(|callee| query.look_at((call_path.clone(), callee)));
    }

    fn follow_result(&mut self, call_path: CallPath, second: bool, query: &mut Query) {
        let Some((last, calls)) = call_path.split_last() else { return };
        let is_resolver = calls.is_empty() && self.survey.root_at(last.entry) == Some(Root::Resolver);
        let untouched = !calls.is_empty()
            && self.call_summary(last.entry).writes >> if second { A1 } else { A0 } & 1 == 0;
        if is_resolver && second || untouched && !self.call_summary(last.entry).jumps_indirectly {
            return;
        }
        let callers = match calls {
            [] => self.accesses(Pointee::Code(last.entry), query.depth + 1),
            _ => Rc::from([Access { call_path: calls.to_vec(), kind: AccessKind::Call }]),
        };
        // Nothing takes the result of a constructor.
        let ignores = |it: &Access| {
            matches!(it.kind, AccessKind::Outside(PathStart::Root(Root::Constructor | Root::Destructor)))
        };
        let only_root = self.map.refs_to(last.entry..last.entry + 1).is_empty();
        if only_root && !callers.is_empty() && callers.iter().all(ignores) {
            return;
        }
        let all_see_it = callers.len() <= MAX_CALLERS
            && callers
                .iter()
                .all(|it| it.kind == AccessKind::Call && self.sees_result(&it.call_path, last.entry));
        if all_see_it {
            callers.iter().for_each(|caller| query.look_along(&caller.call_path));
        } else {
            query.add(call_path, AccessKind::Lost { called: is_resolver });
        }
    }

    /// Whether the call at the end of the call path is never made, or has its result worked out.
    fn sees_result(&mut self, call: &[Point], callee: u64) -> bool {
        let Ok(followed) = self.follow(call) else { return true };
        let mut acts = followed.facts.last().into_iter().flat_map(|facts| facts.events_at(followed.end));
        acts.any(|act| matches!(act, Act::Call { followed, .. } if *followed == Some(callee)))
    }
}
