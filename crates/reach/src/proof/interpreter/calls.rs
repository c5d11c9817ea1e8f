//! Calls, and the paths out of a function.

use std::rc::Rc;

use crate::{
    image::Import,
    insn::{A0, A1, A7, RA, SP, each_reg, regs},
    links::Answer,
    map::marks::Mark,
    proof::{
        doubt::Doubt,
        facts::{Act, CallSummary, Exit, TEMPORARY},
        heap,
        imports::{self, AT_HWCAP, AT_HWCAP2, Role, Source},
        interpreter::Interpreter,
        state::{ARGUMENTS, Context, State, moved},
        value::{self, Value, WHOLE_FRAME, taint},
    },
};

/// How many calls deep results are worked out.
const MAX_DEPTH: usize = 8;
/// After so many steps for one function and those that it calls, no more are.
const MAX_WORK: u64 = 30_000;

impl Interpreter<'_, '_> {
    /// Returns whether the call can return.
    pub(super) fn call(&mut self, state: &mut State, target: Value) -> bool {
        let landing = self.solver.map.landing_at(self.pc).map(|landing| landing.pad);
        if let Some(pad) = landing {
            let mut thrown = state.clone();
            if let Some(lowest) = (A0..=A7).filter_map(|reg| state.get(reg).in_frame()).min() {
                self.escape(&mut thrown, Value::frame(lowest));
            }
            self.clobber(&mut thrown, TEMPORARY);
            if self.function.range.contains(&pad) {
                self.arrive(pad, &thrown);
            }
        }
        let choice = self.invoke(state, target);
        if landing.is_some() || choice.is_some_and(|choice| choice != Value::UNKNOWN) {
            let next = choice.map(|_| self.pc + 4).into_iter().chain(landing).collect();
            self.end_block(next, choice.unwrap_or(Value::UNKNOWN), choice != Some(Value::UNKNOWN));
            if let Some(block) = self.found.blocks.last_mut() {
                block.lands = landing.is_some();
            }
        }
        choice.is_some()
    }

    /// A jump out of the function.
    pub(super) fn leave(&mut self, mut state: State, target: Value) {
        let map = self.solver.map;
        let is_function = |it: u64| {
            map.marks.has(it, Mark::Start) || map.code_at(it).is_none() || map.image.stub_slot(it).is_some()
        };
        let is_call = state.get(SP).untagged() == Value::frame(0)
            && self.solver.sets.addresses(&target).all(is_function);
        if !is_call {
            // It goes on in another part of the same function, which uses the same registers and frame.
            for reg in each_reg(!(regs(A0, A7) | 1 << SP)) {
                let value = state.get(reg);
                if value.untagged() != target.untagged() {
                    self.escape(&mut state, value);
                }
            }
            self.escape(&mut state, Value::frame(WHOLE_FRAME));
        } else if self.solver.sets.has_address(&state.get(RA)) {
            let link = state.get(RA);
            self.escape(&mut state, link);
        }
        if let Some(choice) = self.invoke(&mut state, target) {
            self.may_stop |= choice.doubt.is_some();
            self.give_back(state);
        }
    }

    pub(super) fn give_back(&mut self, state: State) {
        for reg in [A0, A1] {
            if self.solver.sets.has_address(&state.get(reg)) {
                self.record(Act::Return { value: state.get(reg), second: reg == A1 });
            }
        }
        self.found.returns.push((self.pc, state));
    }

    /// Changes the state as the call does. Returns what its returning depends on, or `None` if it never does.
    fn invoke(&mut self, state: &mut State, target: Value) -> Option<Value> {
        let image = &self.solver.map.image;
        let target = match target.as_constant().and_then(value::as_address) {
            Some(address) => Value { bits: value::address(image.past_stub(address)), ..target },
            None => target.untagged(),
        };
        let callee = target.as_constant().and_then(value::as_address);
        if let Some((import, _)) = callee.and_then(|it| image.import_at(it)) {
            // It may be a kernel, and a call through a pointer shows nowhere else.
            if !imports::is_runtime(import) {
                self.record(Act::Call { target, context: self.solver.any_context.clone(), followed: None });
            }
            return self.call_import(state, import);
        }
        let in_file = |it: &u64| self.solver.map.code_at(*it).is_some() && image.stub_slot(*it).is_none();
        let all_in_file = target.is_exact() && self.solver.sets.addresses(&target).all(|it| in_file(&it));
        let callee = callee.filter(in_file);
        let summary = callee.map_or(CallSummary::UNKNOWN, |it| self.solver.call_summary(it));
        for reg in each_reg(summary.reads_beyond_arguments) {
            let value = state.get(reg);
            self.escape(state, value);
        }
        let count = self.argument_count(state);
        let sp = state.get(SP).in_frame().unwrap_or(WHOLE_FRAME);
        let followed = callee.filter(|&it| self.follows(it) && !summary.returns_twice);
        let context = Rc::new(self.context(
            state,
            count,
            followed.is_some_and(|it| self.solver.map.is_go_assembly(it)),
        ));
        let exit = followed.map(|callee| {
            let facts = self.solver.facts(callee, &context);
            self.variables.extend(&facts.variables);
            facts.exit.clone()
        });
        if count == ARGUMENTS && context.frame.is_none() && summary.reads_stack {
            self.escape_stacked_arguments(state, sp);
        }
        let arguments: Vec<_> = (A0..).take(count).map(|reg| state.get(reg)).collect();
        for &argument in &arguments {
            let on_stack = argument.in_frame().is_some() && (exit.is_none() || context.frame.is_none());
            if on_stack || !all_in_file || !self.solver.sets.has_address(&target) {
                self.escape(state, argument);
            }
        }
        let gave_frame = context.frame.is_some();
        self.record(Act::Call { target, context, followed });

        self.clobber(state, if self.function.is_go { !(1 << SP) } else { summary.writes });
        match exit {
            Some(exit) => Some(self.take_results(
                state,
                exit?,
                if summary.jumps_indirectly { TEMPORARY } else { summary.writes },
                gave_frame.then_some(sp),
            )),
            None if !summary.returns => None,
            None => {
                if summary.returns_twice || self.function.is_go {
                    self.blur_locals(state, WHOLE_FRAME..i64::MAX);
                }
                let doubt = if summary.returns_twice { Doubt::Signal } else { Doubt::Call };
                for reg in [A0, A1]
                    .into_iter()
                    .filter(|reg| summary.writes >> reg & 1 == 1 || summary.jumps_indirectly)
                {
                    let result = self.solver.sets.derived(&self.unknown(doubt), &state.get(reg));
                    state.set(reg, result);
                }
                let near = callee
                    .and_then(|it| self.solver.map.function_at(it))
                    .is_some_and(|it| self.solver.survey.is_near(it));
                let may_stop = near || state.control.has(taint::CHECK);
                Some(if may_stop { self.unknown(Doubt::MayNotReturn) } else { Value::UNKNOWN })
            }
        }
    }

    /// A register that an earlier call left behind is no argument. One that is passed over is padding.
    fn argument_count(&self, state: &State) -> usize {
        let is_junk = |index: usize| state.get(A0 + index as u8).has(taint::JUNK);
        (0..ARGUMENTS).rfind(|&index| !is_junk(index)).map_or(0, |last| last + 1)
    }

    fn escape_stacked_arguments(&mut self, state: &mut State, sp: i64) {
        // Floating-point arguments, which are not tracked, leave gaps.
        let stacked = state.frame.locals.iter().skip_while(|local| local.offset < sp);
        let end = stacked.fold(sp, |end, local| if local.offset <= end + 32 { local.end() } else { end });
        self.escape_locals(state, sp..end);
    }

    fn context(&self, state: &State, count: usize, all_on_stack: bool) -> Context {
        let sp =
            Some(state.get(SP)).filter(|sp| sp.kind == value::ValueKind::Frame).and_then(|sp| sp.in_frame());
        let argument = |index: usize| state.get(A0 + index as u8);
        let shares = all_on_stack
            || !self.function.is_go && (0..count).any(|index| argument(index).in_frame().is_some());
        let arguments = std::array::from_fn(|index| match (argument(index), sp) {
            _ if index >= count => self.junk(),
            (value, Some(sp)) if shares => moved(value, -sp),
            (value, _) if value.in_frame().is_some() => self.unknown(Doubt::Memory),
            (value, _) => value.untagged(),
        });
        Context {
            arguments,
            frame: if shares { sp.map(|sp| state.frame.moved(sp, -sp)) } else { None },
            written: state.written.clone(),
        }
    }

    fn follows(&self, callee: u64) -> bool {
        let solver = &self.solver;
        let worth = |id| !solver.stack.contains(&id) && solver.survey.is_worth_following(solver.map, id);
        solver.stack.len() < MAX_DEPTH
            && solver.work < solver.outermost_began + MAX_WORK
            && solver.map.function_at(callee).is_some_and(worth)
    }

    fn take_results(&mut self, state: &mut State, exit: Exit, writes: u32, sp: Option<i64>) -> Value {
        for (reg, result) in [A0, A1].into_iter().zip(exit.results).filter(|(reg, _)| writes >> reg & 1 == 1)
        {
            let dangles = result.in_frame().is_some() && sp.is_none();
            let result =
                if dangles { Value { kind: value::ValueKind::Number, bits: 0, ..result } } else { result };
            state.set(reg, moved(result, sp.unwrap_or(0)));
        }
        if let Some(sp) = sp {
            let frame = exit.frame.moved(0, sp);
            state.frame.locals = frame.locals;
            state.frame.exposed = state.frame.exposed.min(frame.exposed);
        }
        exit.written.into_iter().for_each(|variable| state.note_written(variable));
        exit.choice
    }

    fn clobber(&self, state: &mut State, registers: u32) {
        let junk = self.junk();
        each_reg(registers | 1 << RA).for_each(|reg| state.set(reg, junk));
    }

    /// What a function or a variable of another file gives.
    pub(super) fn result_of(&self, import: &Import) -> Value {
        let by_text = self.solver.survey.reads_cpu_files.then_some(Doubt::Text);
        Value::doubtful(if imports::is_runtime(import) { by_text } else { Some(Doubt::Import) })
    }

    fn answer(&self, import: &Import) -> Option<Value> {
        let answers = self.solver.survey.answers.get(import.name)?;
        let Answer { known: (known, bits), is_understood, .. } =
            *answers.iter().find(|answer| answer.feature == self.solver.feature)?;
        Some(Value { bits, doubt: (!is_understood).then_some(Doubt::Import), ..Value::check(known) })
    }

    fn call_import(&mut self, state: &mut State, import: &Import) -> Option<Value> {
        let role = imports::role(import);
        let first = state.get(A0);
        let mut result = self.answer(import).unwrap_or(self.result_of(import));
        let count = self.argument_count(state);
        let arguments: Vec<_> = (A0..).take(count).map(|reg| state.get(reg)).collect();
        match role {
            Role::Getauxval => {
                result = match first.as_constant() {
                    Some(AT_HWCAP) => self.solver.hwcap(),
                    Some(AT_HWCAP2) | None => Value::doubtful(Some(Doubt::Arithmetic)).after(&first),
                    Some(_) => Value::check(0),
                };
            }
            Role::Ignores => {}
            Role::Allocates { .. } => {
                // Only what is made near a check can hold its result.
                let object = heap::object_of(self.pc).filter(|_| self.solver.survey.is_near(self.id));
                result = object.map_or(result, |it| Value::constant(value::address(it)));
            }
            Role::Locks { width, calls } => {
                let access = crate::proof::facts::MemoryAccess { at: first, width };
                if self.solver.sets.has_address(&first) {
                    self.record(Act::Store { access, value: self.unknown(Doubt::Variable) });
                }
                if let Some(offset) = first.in_frame() {
                    self.blur_locals(state, offset..i64::MAX);
                }
                if calls {
                    self.record(Act::Escape { value: state.get(A1), called: true });
                }
            }
            Role::Borrows(count) => {
                for &argument in arguments.iter().take(count) {
                    if let Some(offset) = argument.in_frame() {
                        self.escape_locals(state, offset..i64::MAX);
                        self.blur_locals(state, offset..i64::MAX);
                    }
                    if self.solver.sets.has_address(&argument) {
                        self.record(Act::Escape { value: argument, called: false });
                    }
                }
                if first.in_frame().is_some() {
                    result = self.solver.sets.derived(&first, &result);
                }
            }
            _ => {
                for (index, &argument) in arguments.iter().enumerate() {
                    if role == Role::Calls(index) && self.solver.sets.has_address(&argument) {
                        self.record(Act::Escape { value: argument, called: true });
                    } else {
                        self.escape(state, argument);
                    }
                }
            }
        }
        if let Some(sp) = state.get(SP).in_frame()
            && count == ARGUMENTS
            && matches!(role, Role::Other | Role::Stops)
        {
            self.escape_stacked_arguments(state, sp);
        }
        if role == Role::ReturnsTwice {
            self.blur_locals(state, WHOLE_FRAME..i64::MAX);
            result = self.unknown(Doubt::Signal);
        }
        let given = &arguments[..count.min(2)];
        if role != Role::Getauxval && given.iter().any(|it| it.has(taint::CHECK)) {
            result.doubt = Some(Doubt::Arithmetic);
        } else if self.solver.has_cpu_check && self.may_pass_on_a_check(import, given) {
            result.doubt = result.doubt.or(Some(Doubt::Import));
        }
        self.clobber(state, TEMPORARY);
        state.set(A0, result);
        // What runs only because of a check may be there to end the program.
        let may_stop = imports::may_not_return(import)
            || state.control.has(taint::CHECK) && !imports::is_runtime(import);
        (role != Role::Stops).then_some(if may_stop {
            self.unknown(Doubt::MayNotReturn)
        } else {
            Value::UNKNOWN
        })
    }

    /// Whether a function's result may follow from what a check has left in the program, and not from input alone.
    fn may_pass_on_a_check(&self, import: &Import, arguments: &[Value]) -> bool {
        let (sets, image) = (&self.solver.sets, &self.solver.map.image);
        let is_changeable = |address| image.import_at(address).is_none() && !image.is_constant(address);
        let carries = |it: &Value| {
            it.doubt.is_some() || it.in_frame().is_some() || sets.addresses(it).any(is_changeable)
        };
        match imports::source(import) {
            Source::Nothing => false,
            Source::Environment => self.solver.survey.sets_environment,
            Source::Program => true,
            // A constant may be the one that a check chose.
            Source::Arguments => arguments.iter().any(carries) || arguments.iter().all(Value::is_exact),
            Source::Anything => arguments.iter().any(carries),
        }
    }

    pub(super) fn system_call(&mut self, state: &mut State) -> Value {
        for reg in A0..A7 {
            let value = state.get(reg);
            self.escape(state, value);
        }
        let link = state.get(RA);
        self.clobber(state, regs(12, 20));
        state.set(RA, link);
        Value::doubtful(self.solver.survey.reads_cpu_files.then_some(Doubt::Text))
    }
}
