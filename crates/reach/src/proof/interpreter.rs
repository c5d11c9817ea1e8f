//! Abstract interpretation of one function, to a fixed point.

mod branches;
mod calls;
mod memory;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    binary::Addressing,
    insn::{A0, Insn, Op, Operand, Reg, Test, ZERO},
    map::{
        function::{Function, FunctionId},
        marks::Mark,
    },
    proof::{
        doubt::Doubt,
        facts::{Act, Block, Event, Exit, Facts},
        solver::Solver,
        state::{Context, State, Variable},
        value::{self, Value, taint},
    },
};

/// What the last pass from one leader to the next found.
#[derive(Default)]
struct Pass {
    blocks: Vec<Block>,
    events: Vec<Event>,
    decided: Vec<(u64, bool)>,
    returns: Vec<(u64, State)>,
}

/// `maskeqz` or `masknez` with an unknown condition. Two of them and an `or` choose between two values.
struct Masked {
    result: u32,
    condition: u32,
    op: Op,
    value: Value,
}

pub struct Interpreter<'s, 'p> {
    solver: &'s mut Solver<'p>,
    id: FunctionId,
    entry: u64,
    function: &'p Function<'p>,
    /// The state on arrival at each leader: an instruction that something jumps to.
    arrivals: FxHashMap<u64, Box<State>>,
    open: BTreeSet<u64>,
    /// How often the jump backwards from each address has changed something.
    laps: FxHashMap<(u64, u64), u8>,
    /// Leaders that the map does not know.
    more_leaders: FxHashSet<u64>,
    variables: Vec<Variable>,
    /// The tags of values that were read from variables that may still have their first value.
    fresh: FxHashMap<u32, Variable>,
    cases: Option<Rc<[u64]>>,
    masked: Vec<Masked>,
    /// It ends in a jump to a function that may not return.
    may_stop: bool,
    found: Pass,
    block_start: u64,
    pc: u64,
}

impl<'p> Solver<'p> {
    /// What happens when control enters at an address.
    pub(super) fn facts(&mut self, entry: u64, context: &Rc<Context>) -> Rc<Facts> {
        let key = (entry, context.clone());
        if let Some(facts) = self.facts.get(&key) {
            return facts.clone();
        }
        let Some(id) = self.map.function_at(entry) else { return Rc::default() };
        if self.stack.is_empty() {
            self.outermost_began = self.work;
        }
        self.stack.push(id);
        let mut interpreter = Interpreter {
            function: self.map.function(id),
            solver: self,
            id,
            entry,
            arrivals: FxHashMap::default(),
            open: BTreeSet::new(),
            laps: FxHashMap::default(),
            more_leaders: FxHashSet::default(),
            variables: Vec::new(),
            fresh: FxHashMap::default(),
            cases: None,
            masked: Vec::new(),
            may_stop: false,
            found: Pass::default(),
            block_start: entry,
            pc: entry,
        };
        let facts = Rc::new(interpreter.complete(entry, context));
        self.stack.pop();
        self.facts.insert(key, facts.clone());
        facts
    }
}

impl Interpreter<'_, '_> {
    fn complete(&mut self, entry: u64, context: &Context) -> Facts {
        let mut passes = BTreeMap::new();
        self.arrivals.insert(entry, Box::new(State::at_entry(context, self.junk())));
        self.open.insert(entry);
        while let Some(leader) = self.open.pop_first()
            && !self.solver.is_exhausted()
        {
            let leaders = self.more_leaders.len();
            self.pass(leader);
            passes.insert(leader, std::mem::take(&mut self.found));
            if self.more_leaders.len() != leaders {
                self.open.extend(self.arrivals.keys());
            }
        }
        let mut facts = Facts { entry, variables: std::mem::take(&mut self.variables), ..Facts::default() };
        let mut returns = Vec::new();
        if self.solver.is_exhausted() {
            passes.clear();
        }
        for found in passes.into_values() {
            facts.blocks.extend(found.blocks);
            facts.events.extend(found.events);
            facts.decided.extend(found.decided);
            returns.extend(found.returns);
        }
        let starts: Vec<_> = facts.blocks.iter().map(|block| block.range.start).collect();
        for block in &mut facts.blocks {
            block
                .next
                .retain_mut(|next| starts.binary_search(next).map(|index| *next = index as u64).is_ok());
        }
        facts.variables.sort_unstable();
        facts.variables.dedup();
        facts.exit = self.exit(&facts, returns);
        facts
    }

    fn exit(&mut self, facts: &Facts, returns: Vec<(u64, State)>) -> Option<Exit> {
        let blocks: Vec<_> = returns.iter().filter_map(|(pc, _)| facts.block_at(*pc)).collect();
        let unknown = self.unknown(Doubt::Memory);
        let state = returns.into_iter().map(|(_, state)| state).reduce(|mut all, state| {
            all.absorb(&state, false, unknown, &mut self.solver.sets);
            all
        })?;
        let stops = facts.blocks.iter().filter(|block| block.leaves).count() > blocks.len();
        let conditions = if stops { facts.path_conditions(&blocks, false) } else { Default::default() };
        let by_check = Value { taint: state.control.taint & taint::CHECK, ..Value::UNKNOWN };
        Some(Exit {
            results: [A0, A0 + 1].map(|reg| state.get(reg).untagged().after(&by_check)),
            frame: state.frame,
            written: state.written,
            choice: Value {
                taint: if conditions.depends_on_caller { taint::CALLER } else { 0 },
                ..Value::doubtful(
                    (conditions.doubt.is_some() || self.may_stop).then_some(Doubt::MayNotReturn),
                )
            },
        })
    }

    /// Runs from a leader up to the next one, or to where control goes elsewhere.
    fn pass(&mut self, leader: u64) {
        let map = self.solver.map;
        let mut state = State::clone(&self.arrivals[&leader]);
        self.solver.work += 8 + state.frame.locals.len() as u64;
        self.block_start = leader;
        self.masked.clear();
        let first = map.marks.index(leader).unwrap_or_default();
        for (index, (pc, insn)) in (first..).zip(map.image.insns_in(leader..self.function.range.end)) {
            if pc > leader
                && (map.marks.word_has(index, Mark::Leader)
                    || !self.more_leaders.is_empty() && self.more_leaders.contains(&pc)
                    || pc == self.entry)
            {
                self.arrive(pc, &state);
                if self.block_start < pc {
                    self.end_block(vec![pc], Value::UNKNOWN, false);
                }
                return;
            }
            self.pc = pc;
            self.solver.work += 1;
            let goes_on = self.step(&mut state, insn);
            if !goes_on || map.marks.word_has(index, Mark::Last) {
                if self.block_start <= pc {
                    self.end_block(Vec::new(), Value::UNKNOWN, true);
                }
                return;
            }
        }
        self.run_off_the_end(state);
    }

    /// Ends the block with the current instruction.
    fn end_block(&mut self, next: Vec<u64>, choice: Value, leaves: bool) {
        let range = self.block_start..self.pc + 4;
        self.block_start = range.end;
        let choice = Value { taint: choice.taint & taint::CALLER, ..Value::doubtful(choice.doubt) };
        let leaves = leaves || next.iter().any(|next| !self.function.range.contains(next));
        self.found.blocks.push(Block { range, next, choice, leaves, lands: false });
    }

    /// Control passes to an instruction of this function.
    fn arrive(&mut self, target: u64, state: &State) {
        let unknown = self.unknown(Doubt::Memory);
        let Some(old) = self.arrivals.get_mut(&target) else {
            if !self.solver.map.marks.has(target, Mark::Leader) {
                self.more_leaders.insert(target);
            }
            self.arrivals.insert(target, Box::new(state.clone()));
            self.open.insert(target);
            return;
        };
        let max_laps = if self.function.len() < 128 { 3 } else { 1 };
        let laps = (target <= self.pc).then(|| self.laps.entry((self.pc, target)).or_default());
        self.solver.work += 4 + state.frame.locals.len() as u64 / 4;
        if old.absorb(
            state,
            laps.as_ref().is_some_and(|laps| **laps >= max_laps),
            unknown,
            &mut self.solver.sets,
        ) {
            if let Some(laps) = laps {
                *laps = laps.saturating_add(1);
            }
            self.open.insert(target);
        }
    }

    fn record(&mut self, act: Act) {
        self.found.events.push(Event { pc: self.pc, act });
    }

    /// An unknown value, which is doubtful if the file checks the CPU anywhere.
    fn unknown(&self, doubt: Doubt) -> Value {
        Value::doubtful(self.solver.has_cpu_check.then_some(doubt))
    }

    fn junk(&self) -> Value {
        Value { taint: taint::JUNK, ..self.unknown(Doubt::Call) }
    }

    /// A tag that only this instruction gives. The state before it never has one, since the first path here has none.
    fn tag(&self, second: bool) -> u32 {
        (self.pc - self.function.range.start) as u32 + 1 + u32::from(second)
    }

    /// A register's value, with a tag so that its copies can be known.
    fn tagged(&self, state: &mut State, reg: Reg) -> Value {
        if state.get(reg).tag == 0 {
            state.set(reg, Value { tag: self.tag(true), ..state.get(reg) });
        }
        state.get(reg)
    }

    /// Returns whether the next instruction follows.
    fn step(&mut self, state: &mut State, insn: Insn) -> bool {
        let result = match insn {
            Insn::Alu { op: Op::Or, a, b: Operand::Reg(ZERO), .. } => self.tagged(state, a),
            Insn::Alu { op: Op::ShiftLeft | Op::Add, a, b: Operand::Imm(0), word: true, .. } => {
                self.solver.sets.pick(&state.get(a), 0, 32, true)
            }
            Insn::Alu { op: op @ (Op::KeepIf | Op::KeepUnless), a, b: Operand::Reg(b), .. } => {
                let condition = self.tagged(state, b);
                self.mask(op, state.get(a), condition)
            }
            Insn::Alu { op, a, b: Operand::Reg(b), word, .. } => {
                self.alu(op, state.get(a), state.get(b), word)
            }
            Insn::Alu { op, a, b: Operand::Imm(b), word, .. } => {
                let result = self.alu(op, state.get(a), Value::constant(b as u64), word);
                if op == Op::Or { self.maybe_address(result) } else { result }
            }
            Insn::ShiftAdd { a, shift, b, word, .. } => {
                let shifted = self.alu(Op::ShiftLeft, state.get(a), Value::constant(shift.into()), false);
                self.alu(Op::Add, shifted, state.get(b), word)
            }
            Insn::Pick { a, low, len, signed, .. } => {
                let result = self.solver.sets.pick(&state.get(a), low, len, signed);
                self.suspect(result, &state.get(a), crate::proof::ops::extend(u64::MAX, len, false) << low)
            }
            Insn::Insert { rd, a: ZERO, low: 0, len: len @ ..=3, word: false } => {
                self.alu(Op::And, state.get(rd), Value::constant(u64::MAX << len), false)
            }
            Insn::Insert { rd, a, low, len, word } => {
                let result = self.solver.sets.insert(&state.get(rd), &state.get(a), low, len);
                self.solver.sets.pick(&result, 0, if word { 32 } else { 64 }, true)
            }
            Insn::Upper { a, keep, bits, .. } => {
                let mut old = state.get(a);
                if self.is_absolute()
                    && let Some(address) = old.as_constant().and_then(value::as_address)
                {
                    old = Value::constant(address);
                }
                let kept = self.alu(Op::And, old, Value::constant(keep), false);
                let result = self.alu(Op::Or, kept, Value::constant(bits), false);
                self.maybe_address(result)
            }
            Insn::Address { target, .. } => Value::constant(value::address(target)),
            Insn::Page { page, .. } => Value::constant(value::page(page)),
            Insn::Load { rd, at, signed } => self.load(state, at, signed, rd.is_some()),
            Insn::Store { value, at } => {
                let value = value.map(|reg| self.tagged(state, reg));
                self.store(state, at, value.unwrap_or(self.unknown(Doubt::Memory)));
                return true;
            }
            Insn::Atomic { value, at, op, status, .. } => self.atomic(state, at, value, op, status),
            Insn::Cpucfg { word, .. } => self.solver.cpucfg(&state.get(word)),
            Insn::ToFloat { a } => {
                self.escape(state, state.get(a));
                return true;
            }
            Insn::FromFloat { .. } => self.unknown(Doubt::Memory),
            Insn::Syscall => self.system_call(state),
            Insn::Branch { test, a, b, when, target } => {
                return self.branch(state, (test, a, b), when, target);
            }
            Insn::FloatBranch { target } => return self.fork(state, target),
            Insn::Jump { target } => return self.jump(state, Value::constant(value::address(target))),
            Insn::Call { target } => return self.call(state, Value::constant(value::address(target))),
            Insn::Indirect { link, base, offset } => return self.indirect(state, link, base, offset),
            Insn::Trap | Insn::Invalid => return false,
            Insn::Inert => return true,
        };
        let tag = if result.tag == 0 { self.tag(false) } else { result.tag };
        state.set(insn.writes(), Value { tag, taint: result.taint & !taint::JUNK, ..result });
        true
    }

    fn alu(&mut self, op: Op, a: Value, b: Value, word: bool) -> Value {
        if a.is_blank()
            && b.is_blank()
            && !a.has(taint::CHECK)
            && !b.has(taint::CHECK)
            && !matches!(op, Op::Less | Op::LessUnsigned)
        {
            return Value::UNKNOWN.after(&a).after(&b);
        }
        match op {
            Op::Less | Op::LessUnsigned => {
                let test = if op == Op::Less { Test::Less } else { Test::LessUnsigned };
                let result = self.decide(test, &a, &b).map(|it| Value::constant(it.into()));
                result.unwrap_or(Value { known: !1, ..choice(&a, &b) }).after(&a).after(&b)
            }
            Op::Or => self.select(&a, &b).unwrap_or_else(|| match (a.as_constant(), b.as_constant()) {
                (_, Some(0)) => a.after(&b).untagged(),
                (Some(0), _) => b.after(&a).untagged(),
                _ => self.solver.sets.alu(op, &a, &b, word),
            }),
            Op::And => {
                let result = self.align(&a, &b).unwrap_or_else(|| self.solver.sets.alu(op, &a, &b, word));
                self.suspect(result, &a, b.as_constant().unwrap_or(0))
            }
            _ => self.solver.sets.alu(op, &a, &b, word),
        }
    }

    /// An atomic operation on a byte works on the word around it. A linked file is loaded at a page's start, so the low
    /// bits of its addresses are known.
    fn align(&self, pointer: &Value, mask: &Value) -> Option<Value> {
        let image = &self.solver.map.image;
        let address = value::as_address(pointer.as_constant()?)?;
        image
            .region_at(address)
            .filter(|region| region.writable && image.elf.addressing != Addressing::Object)?;
        let result = match mask.as_constant()? {
            low @ ..8 => address & low,
            high if !high < 8 => value::address(address & high),
            _ => return None,
        };
        Some(Value::constant(result).after(pointer).after(mask))
    }

    /// Programs also find HWCAP by walking past their environment, or are handed it.
    fn suspect(&self, result: Value, source: &Value, mask: u64) -> Value {
        let tests_the_bit = mask & self.solver.absent.hwcap != 0 && mask.count_ones() <= 2;
        let suspicious = tests_the_bit && !source.has(taint::CHECK) && !result.is_exact();
        Value { doubt: result.doubt.or(suspicious.then_some(Doubt::LikeHwcap)), ..result }
    }

    fn mask(&mut self, op: Op, value: Value, condition: Value) -> Value {
        let zero = Value::constant(0);
        let result = match self.decide(Test::Equal, &condition, &zero) {
            Some(is_zero) => {
                self.found.decided.push((self.pc, condition.has(taint::CHECK)));
                if is_zero == (op == Op::KeepUnless) { value } else { zero }
            }
            None => {
                self.masked.push(Masked { result: self.tag(false), condition: condition.tag, op, value });
                self.solver.sets.join(&value, &zero)
            }
        };
        result.untagged().after(&condition)
    }

    fn select(&mut self, a: &Value, b: &Value) -> Option<Value> {
        let find = |value: &Value| self.masked.iter().rev().take(32).find(|it| it.result == value.tag);
        let (first, second) = (find(a)?, find(b)?);
        let opposite = first.condition == second.condition && first.op != second.op;
        opposite.then(|| self.solver.sets.join(&first.value, &second.value).untagged().after(a).after(b))
    }

    fn is_absolute(&self) -> bool {
        self.solver.map.image.elf.addressing == Addressing::Fixed && !self.function.is_go
    }

    /// A program with fixed addresses may build one as it builds a number.
    fn maybe_address(&self, value: Value) -> Value {
        let in_file =
            |&it: &u64| self.is_absolute() && it > 0xfff && self.solver.map.image.region_at(it).is_some();
        value.as_constant().filter(in_file).map_or(value, |it| Value { bits: value::address(it), ..value })
    }
}

/// The taint and doubt of an undecided comparison.
pub fn choice(a: &Value, b: &Value) -> Value {
    let against_unknown = |a: &Value, b: &Value| a.has(taint::CHECK) && !b.is_exact() || a.limits(b);
    let vague = against_unknown(a, b) || against_unknown(b, a);
    let value = Value::UNKNOWN.after(a).after(b);
    Value { doubt: value.doubt.or(vague.then_some(Doubt::Arithmetic)), ..value }
}
