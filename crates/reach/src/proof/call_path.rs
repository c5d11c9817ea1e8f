//! A few nested calls down to one instruction, so that each function is run with what its caller gives it.

use std::rc::Rc;

use crate::proof::{
    doubt::Doubt,
    facts::{Act, Facts, PathConditions},
    path::Point,
    solver::Solver,
    state::Context,
    value::{Value, ValueKind, taint},
};

/// Stands for any instruction of the feature in the function.
pub const SITES: u64 = u64::MAX;

/// A call path that control can follow.
pub struct Followed {
    /// One for each point.
    pub facts: Vec<Rc<Facts>>,
    /// The address of the last point.
    pub end: u64,
    goals: Vec<usize>,
}

impl Solver<'_> {
    /// The facts of a function about whose caller nothing is known.
    pub(super) fn facts_from_outside(&mut self, entry: u64) -> Rc<Facts> {
        let mut context = self.any_context.clone();
        if self.survey.is_only_a_resolver(self.map, entry) {
            Rc::make_mut(&mut context).arguments[0] =
                Value { kind: ValueKind::ResolverArgument, ..Value::UNKNOWN };
        }
        self.facts(entry, &context)
    }

    /// The facts of `entry` when it is called through `calls`.
    pub(super) fn facts_under(&mut self, calls: &[Point], entry: u64) -> Option<Rc<Facts>> {
        let call_path = [calls, &[Point { entry, pc: entry, address: None }]].concat();
        self.follow(&call_path).ok()?.facts.pop()
    }

    /// The error is the test that bars the path, if one stands out.
    pub(super) fn follow(&mut self, call_path: &[Point]) -> Result<Followed, Option<(u64, bool)>> {
        let mut followed = Followed { facts: Vec::new(), end: 0, goals: Vec::new() };
        let mut context: Option<Rc<Context>> = None;
        self.work += call_path.len() as u64;
        for (index, point) in call_path.iter().enumerate() {
            let facts = match &context {
                Some(context) => self.facts(point.entry, context),
                None => self.facts_from_outside(point.entry),
            };
            let candidates = if point.pc == SITES { self.sites(point.entry) } else { Rc::from([point.pc]) };
            let mut reached = candidates.iter().filter_map(|&pc| Some((pc, facts.block_at(pc)?))).peekable();
            let barred = || facts.guard_of(candidates.first().copied().unwrap_or(point.entry));
            followed.end = reached.peek().ok_or_else(barred)?.0;
            followed.goals = reached.map(|(_, block)| block).collect();
            followed.goals.dedup();
            if let Some(next) = call_path.get(index + 1) {
                context = facts.events_at(point.pc).find_map(|act| match act {
                    Act::Call { target, context, .. } if self.holds(target, next.entry) => {
                        Some(context.clone())
                    }
                    _ => None,
                });
                context.as_ref().ok_or_else(barred)?;
            } else if let Some(address) = point.address {
                self.handlers(&facts, point.pc, address).next().ok_or_else(barred)?;
            }
            followed.facts.push(facts);
        }
        Ok(followed)
    }

    pub(super) fn holds(&self, value: &Value, address: u64) -> bool {
        self.sets.addresses(value).any(|it| it == address)
    }

    /// The values at an instruction that hold an address.
    fn handlers<'f>(&'f self, facts: &'f Facts, pc: u64, address: u64) -> impl Iterator<Item = Value> + 'f {
        let values = facts.events_at(pc).flat_map(|act| match act {
            Act::Load { access, .. } => vec![access.at],
            Act::Store { access, value } => vec![access.at, *value],
            Act::Escape { value, .. } | Act::Return { value, .. } => vec![*value],
            Act::Call { target, context, .. } => [*target].into_iter().chain(context.values()).collect(),
        });
        // A caller can make an access exact, and then it is at another address than the one that it derived from.
        let moves = matches!(facts.events_at(pc).next(), Some(Act::Load { .. } | Act::Store { .. }));
        let is_data = self.map.code_at(address).is_none();
        values.filter(move |value| {
            self.holds(value, address) || is_data && (moves || self.sets.has_address(value))
        })
    }

    pub(super) fn path_conditions(&mut self, call_path: &[Point], followed: &Followed) -> PathConditions {
        let mut all = PathConditions::default();
        for (index, (point, facts)) in call_path.iter().zip(&followed.facts).enumerate().rev() {
            let is_last = index + 1 == call_path.len();
            let goals =
                if is_last { followed.goals.clone() } else { facts.block_at(point.pc).into_iter().collect() };
            let mut conditions = facts.path_conditions(&goals, self.has_cpu_check);
            self.work += facts.blocks.len() as u64 / 2;
            let address = call_path.get(index + 1).map(|next| next.entry).or(point.address);
            if let Some(value) = address.and_then(|address| self.handlers(facts, point.pc, address).next()) {
                conditions.depends_on_caller |= value.has(taint::CALLER);
                let vague = (self.has_cpu_check && !value.is_exact()).then_some(Doubt::Pointer);
                conditions.doubt = conditions.doubt.or(value.doubt.or(vague).map(|doubt| (point.pc, doubt)));
            }
            all.depends_on_caller |= conditions.depends_on_caller;
            all.doubt = all.doubt.or(conditions.doubt);
        }
        all
    }

    /// The instructions of the feature in the function around an address.
    fn sites(&mut self, address: u64) -> Rc<[u64]> {
        let Some(id) = self.map.function_at(address) else { return Rc::from([]) };
        if self.cache.sites.0 != Some(id) {
            let mut sites = Vec::new();
            self.map.each_site(id, |pc, opcode| {
                if opcode.needs.has(self.feature) {
                    sites.push(pc);
                }
            });
            self.cache.sites = (Some(id), Rc::from(sites));
        }
        self.work += self.cache.sites.1.len() as u64 / 4;
        self.cache.sites.1.clone()
    }
}
