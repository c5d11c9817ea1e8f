//! Everything that the file does with one address: it follows the address from wherever it is named, through
//! arguments, results and memory, to where it is used or goes out of sight.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{
    Doubt, Solver,
    extent::{Extent, Target},
    facts::{Act, Event},
    state::Context,
    trail::{Point, Trail},
    value::Value,
};
use crate::{
    binary::Addressing,
    image::{Root, Slot},
    insn::{A0, A1, Insn},
    map::{Ref, RefKind},
};

/// Past each of these limits the address counts as lost, which is always safe.
const MAX_NESTED: usize = 5;
const MAX_CALLS_DEEP: usize = 5;
const MAX_VIEWS: usize = 1500;
const MAX_CALLERS: usize = 48;
const MAX_READERS: usize = 256;
const MAX_SLOTS: usize = 8;
/// Once data is lost this often, looking further gains nothing.
const MAX_LOSSES: usize = 4;

/// Why control can be in a function although no code in the file was seen to send it there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Root(Root),
    ExportedTable,
    GoMain,
    /// A pointer in a file that has no CPU check at all.
    Pointer,
    Doubtful(Doubt),
}

impl Origin {
    /// Whether it can come before a constructor has run.
    pub fn is_early(self) -> bool {
        matches!(self, Self::Root(Root::Constructor | Root::Resolver))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum How {
    /// The trail is empty.
    Outside(Origin),
    Call,
    Load {
        tracked: bool,
    },
    Store,
    /// If it is `called`, code that it leads to is sure to run.
    Lost {
        called: bool,
    },
}

#[derive(Debug, Clone)]
pub struct Touch {
    pub trail: Trail,
    pub how: How,
}

/// A function's entry, and the calls that give it its context.
type View = (Trail, u64);

struct Query {
    extent: Extent,
    depth: usize,
    found: Vec<Touch>,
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

    /// Looks at the function in which a trail ends.
    fn look_along(&mut self, trail: &[Point]) {
        if let Some((last, calls)) = trail.split_last() {
            self.look_at((calls.to_vec(), last.entry));
        }
    }

    fn add(&mut self, trail: Trail, how: How) {
        self.losses += usize::from(matches!(how, How::Lost { .. } | How::Outside(_)));
        self.found.push(Touch { trail, how });
    }

    fn outside(&mut self, origin: Origin) {
        self.add(Vec::new(), How::Outside(origin));
    }
}

impl Solver<'_> {
    pub(super) fn touches(&mut self, target: Target, depth: usize) -> Rc<[Touch]> {
        match self.memory.touches.get(&target) {
            Some(Some(touches)) => return touches.clone(),
            None if depth < MAX_NESTED => self.memory.touches.insert(target, None),
            _ => return Rc::from([Touch { trail: Vec::new(), how: How::Outside(self.unknown_reader()) }]),
        };
        let (found, open, seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let mut query = Query {
            extent: self.extent(target),
            depth,
            found,
            open,
            seen,
            losses: 0,
            limit: self.work + self.steps_for_a_question(),
        };
        match target {
            Target::Code(address) => self.touches_of_code(address, &mut query),
            Target::Data(address, width) => {
                self.touches_of_data(address..address + u64::from(width), &mut query)
            }
        }
        // A way through the file says more than a doubt does.
        query
            .found
            .sort_by_key(|touch| matches!(touch.how, How::Outside(Origin::Doubtful(_) | Origin::Pointer)));
        let touches = Rc::<[Touch]>::from(query.found);
        self.memory.touches.insert(target, Some(touches.clone()));
        touches
    }

    fn unknown_reader(&self) -> Origin {
        if self.survey.asks { Origin::Doubtful(Doubt::Table) } else { Origin::Pointer }
    }

    fn touches_of_code(&mut self, address: u64, query: &mut Query) {
        let map = self.map;
        match self.survey.origin_of(map, address) {
            Some(origin @ Origin::Doubtful(_)) => query.outside(origin),
            Some(origin) => return query.outside(origin),
            None => {}
        }
        let slots: Vec<_> = map.slots_to(address..address + 1).collect();
        let by_got = slots
            .iter()
            .filter(|slot| slot.in_got)
            .flat_map(|slot| map.refs_to(slot.address..slot.address + 1));
        for reference in map.refs_to(address..address + 1).iter().chain(by_got).chain(map.vague_refs()) {
            let entries = self.entries(reference.owner);
            self.work += entries.len() as u64;
            if self.work > query.limit {
                return query.outside(Origin::Doubtful(Doubt::TooMany));
            }
            for &entry in entries.iter() {
                let point = Point { entry, pc: reference.from, address: None };
                match reference.kind {
                    RefKind::Call | RefKind::Jump if reference.to == address => {
                        query.add(vec![point], How::Call)
                    }
                    RefKind::Table => query.add(vec![point], How::Lost { called: false }),
                    _ => query.look_at((Vec::new(), entry)),
                }
            }
        }
        for slot in slots.into_iter().filter(|slot| !slot.in_got) {
            self.follow_slot(slot, query);
        }
        self.scan_views(query);
        query
            .found
            .retain(|touch| touch.trail.first().is_none_or(|it| Some(it.entry) != self.survey.ifunc_list));
    }

    fn touches_of_data(&mut self, range: std::ops::Range<u64>, query: &mut Query) {
        let map = self.map;
        let (reach, named_by) = (query.extent.reach.clone(), query.extent.named_by());
        let is_export =
            |it: &&crate::image::Symbol| it.typed || map.image.elf.addressing == Addressing::Object;
        if self.survey.exports_in(map, reach.clone()).any(|it| is_export(&it)) {
            query.outside(if self.survey.asks {
                Origin::Doubtful(Doubt::Table)
            } else {
                Origin::ExportedTable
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
        let mut references = direct.chain(forming).chain(by_got).chain(map.vague_refs()).peekable();
        let mut slots =
            map.slots_to(reach).rev().filter(|slot| !slot.in_got && !self.survey.is_inert(map, slot));
        slots.by_ref().take(MAX_SLOTS).for_each(|slot| self.follow_slot(slot, query));
        while query.losses < MAX_LOSSES && self.work <= query.limit {
            self.scan_views(query);
            let Some(reference) = references.next() else { break };
            self.work += 1;
            self.entries(reference.owner).iter().for_each(|&entry| query.look_at((Vec::new(), entry)));
        }
        if slots.next().is_some() || references.peek().is_some() || !query.open.is_empty() {
            query.outside(self.unknown_reader());
        }
        if self.survey.go_flags.contains(&range.start) {
            let by_startup = |touch: &Touch| {
                touch.trail.first().is_some_and(|it| self.survey.is_go_startup(map, it.entry))
            };
            query.found.retain(|touch| !matches!(touch.how, How::Lost { .. }) || !by_startup(touch));
        }
    }

    /// The file's data holds the address from the start.
    fn follow_slot(&mut self, slot: &Slot, query: &mut Query) {
        let readers = self.touches(Target::Data(slot.address, 8), query.depth + 1);
        if readers.is_empty() && !self.is_named(slot.address) || self.survey.is_read_by_loader(self.map, slot)
        {
            query.outside(Origin::Doubtful(Doubt::Table));
        }
        if readers.len() > MAX_READERS {
            query.outside(self.unknown_reader());
        }
        self.work += readers.len().min(MAX_READERS) as u64;
        for Touch { trail, how } in readers.iter().take(MAX_READERS) {
            match *how {
                How::Load { tracked: true } => query.look_along(trail),
                How::Load { tracked: false } => query.add(trail.clone(), How::Lost { called: false }),
                How::Lost { called } => {
                    let from = trail.last().and_then(|point| point.address).unwrap_or(0);
                    let called = called && self.is_one_variable(from, slot.address);
                    query.add(trail.clone(), How::Lost { called });
                }
                How::Outside(origin) => query.outside(origin),
                How::Store | How::Call => {}
            }
        }
    }

    fn is_named(&self, address: u64) -> bool {
        let reach = self.extent(Target::Data(address, 8)).reach;
        !self.map.refs_to(reach.clone()).is_empty() || self.map.slots_to(reach).next().is_some()
    }

    /// Whether nothing suggests that another variable starts between the two.
    fn is_one_variable(&self, start: u64, field: u64) -> bool {
        let between = start + 1..field + 1;
        self.extent(Target::Data(field, 8)).is_bounded
            || start <= field
                && self.map.refs_to(between.clone()).is_empty()
                && self.map.slots_to(between).next().is_none()
    }

    fn scan_views(&mut self, query: &mut Query) {
        while let Some((calls, entry)) = query.open.pop().filter(|_| !self.is_exhausted()) {
            if self.work > query.limit {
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
        let trail = |address| [calls, &[Point { entry, pc: event.pc, address: Some(address) }]].concat();
        match &event.act {
            Act::Load { access, tracked } => {
                if let Some(address) = self.hits(access, &query.extent) {
                    let whole =
                        access.at.is_exact() && query.extent.target == Target::Data(address, access.width);
                    query.add(trail(address), How::Load { tracked: *tracked && whole });
                }
            }
            Act::Store { access, value } => {
                if let Some(address) = self.hits(access, &query.extent) {
                    query.add(
                        trail(address),
                        if access.at.is_exact() { How::Store } else { How::Lost { called: false } },
                    );
                }
                if let Some(address) = self.leads_to(value, &query.extent).filter(|_| access.at.is_exact())
                    && !(access.width == 8 && self.follow_store(&access.at, query))
                {
                    query.add(trail(address), How::Lost { called: false });
                }
            }
            Act::Escape { value, called } => {
                if let Some(address) = self.leads_to(value, &query.extent) {
                    query.add(trail(address), How::Lost { called: *called });
                }
            }
            Act::Call { target, context, .. } => {
                if let (Target::Code(_), Some(address)) =
                    (query.extent.target, self.leads_to(target, &query.extent))
                {
                    query.add(
                        trail(address),
                        if target.is_exact() { How::Call } else { How::Lost { called: false } },
                    );
                }
                let at_its_end = |value: Value| {
                    self.sets.addresses(&value).find(|it| query.extent.with_its_end().contains(it))
                };
                if let Some(address) = context.values().find_map(|value| self.leads_to(&value, &query.extent))
                {
                    self.follow_argument(trail(address), target, context, query);
                } else if let Some(address) =
                    context.values().find_map(at_its_end).filter(|_| calls.len() < 2)
                {
                    self.follow_argument(trail(address), target, context, query);
                }
            }
            Act::Return { value, second } => {
                if let Some(address) = self.leads_to(value, &query.extent) {
                    self.follow_result(trail(address), *second, query);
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
            let readers = self.touches(Target::Data(variable, 8), query.depth + 1);
            readers
                .iter()
                .filter(|it| it.how == How::Load { tracked: true })
                .for_each(|it| query.look_along(&it.trail));
            readers.iter().all(|reader| matches!(reader.how, How::Load { tracked: true } | How::Store))
        })
    }

    fn follow_argument(&mut self, mut trail: Trail, target: &Value, context: &Context, query: &mut Query) {
        // The entry point of a static program hands `main` to the C library.
        if let (Target::Code(address), [only]) = (query.extent.target, &trail[..])
            && self.survey.root_at(only.entry) == Some(Root::Entry)
            && self.holds(&context.arguments[0], address)
        {
            return query.add(trail, How::Lost { called: true });
        }
        let recurs = |callee: u64| trail.iter().any(|point| point.entry == callee);
        let callees: Vec<_> =
            self.sets.addresses(target).filter(|&it| self.map.code_at(it).is_some()).collect();
        if trail.len() > MAX_CALLS_DEEP
            || query.seen.len() > MAX_VIEWS
            || callees.iter().any(|&it| recurs(it))
        {
            return query.add(trail, How::Lost { called: false });
        }
        trail.iter_mut().for_each(|point| point.address = None);
        callees.into_iter().for_each(|callee| query.look_at((trail.clone(), callee)));
    }

    fn follow_result(&mut self, trail: Trail, second: bool, query: &mut Query) {
        let Some((last, calls)) = trail.split_last() else { return };
        let is_resolver = calls.is_empty() && self.survey.root_at(last.entry) == Some(Root::Resolver);
        let untouched =
            !calls.is_empty() && self.habits(last.entry).writes >> if second { A1 } else { A0 } & 1 == 0;
        if is_resolver && second || untouched && !self.habits(last.entry).jumps_indirectly {
            return;
        }
        let callers = match calls {
            [] => self.touches(Target::Code(last.entry), query.depth + 1),
            _ => Rc::from([Touch { trail: calls.to_vec(), how: How::Call }]),
        };
        // Nothing takes the result of a constructor.
        let ignores =
            |it: &Touch| matches!(it.how, How::Outside(Origin::Root(Root::Constructor | Root::Destructor)));
        let only_root = self.map.refs_to(last.entry..last.entry + 1).is_empty();
        if only_root && !callers.is_empty() && callers.iter().all(ignores) {
            return;
        }
        let all_see_it = callers.len() <= MAX_CALLERS
            && callers.iter().all(|it| it.how == How::Call && self.sees_result(&it.trail, last.entry));
        if all_see_it {
            callers.iter().for_each(|caller| query.look_along(&caller.trail));
        } else {
            query.add(trail, How::Lost { called: is_resolver });
        }
    }

    /// Whether the call at the end of the trail is never made, or has its result worked out.
    fn sees_result(&mut self, call: &[Point], callee: u64) -> bool {
        let Ok(followed) = self.follow(call) else { return true };
        let mut acts = followed.facts.last().into_iter().flat_map(|facts| facts.events_at(followed.end));
        acts.any(|act| matches!(act, Act::Call { followed, .. } if *followed == Some(callee)))
    }
}
