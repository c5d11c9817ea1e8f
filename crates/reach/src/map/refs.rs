//! Every address that each function names. The proof relies on this list missing none.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{
    insn::{A7, Insn, Op, Operand, Reg, SP, ZERO, regs},
    map::{
        Map,
        function::{Function, FunctionId, Ref, RefKind},
        marks::{Mark, Marks},
        skim::Skimmed,
        tables,
        totals::References,
        tracker::Tracker,
    },
    once::get_or_make,
};

const CPU_FILES: [&[u8]; 2] = [b"/proc/cpuinfo\0", b"/proc/self/auxv\0"];
const RT_SIGACTION: u64 = 134;
/// The callee-saved registers.
const SAVED: u32 = regs(22, 31);

impl Map<'_> {
    pub fn references(&self) -> &References {
        get_or_make(&self.references, || self.collect_references())
    }

    fn collect_references(&self) -> References {
        const BATCH: usize = 256;
        /// The references are most of an audit's memory, so only this many functions' are held twice.
        const WAVE: usize = 24 * BATCH;
        let image = &self.image;
        let names_cpu_file = |it: &Ref| {
            it.kind == RefKind::Form && CPU_FILES.iter().any(|name| image.bytes_from(it.to).starts_with(name))
        };
        let collect = |batch: &[FunctionId]| {
            let mut collector = Collector::new(self);
            batch.iter().for_each(|&id| collector.function(id));
            let mut found = collector.found;
            found.name_cpu_files = found.all.iter().any(names_cpu_file);
            found.all.retain(|it| it.to == 0 || !image.is_plain(it.to, 1));
            found
        };
        let mut found = References::default();
        for wave in Vec::from_iter(0..self.functions.len() as FunctionId).chunks(WAVE) {
            let parts = Vec::from_par_iter(wave.par_chunks(BATCH).map(collect));
            found.all.reserve(parts.iter().map(|part| part.all.len()).sum());
            for part in parts {
                found.all.extend(part.all);
                found.name_cpu_files |= part.name_cpu_files;
                found.run_cpucfg.extend(part.run_cpucfg);
                found.set_handlers.extend(part.set_handlers);
            }
        }
        found.all.par_sort_unstable_by_key(|it| (it.to, it.from));
        found.run_cpucfg.dedup();
        found.set_handlers.dedup();
        found
    }

    /// Few functions are asked, so theirs are collected again.
    pub fn refs_from(&self, id: FunctionId) -> &[Ref] {
        self.function(id).refs.get_or_init(|| {
            let mut collector = Collector::new(self);
            collector.function(id);
            collector.found.all.into()
        })
    }

    pub fn refs_to(&self, targets: Range<u64>) -> &[Ref] {
        let sorted = &self.references().all;
        let sorted = &sorted[sorted.partition_point(|it| it.to < targets.start)..];
        &sorted[..sorted.partition_point(|it| it.to < targets.end)]
    }
}

struct Collector<'m> {
    map: &'m Map<'m>,
    found: References,
    owner: FunctionId,
    /// The upper half of an address that a register carries along a jump: target, register and half.
    carried: Vec<(u64, Reg, u64)>,
    seen: FxHashSet<(u64, Reg, u64)>,
    /// Upper halves that went out of sight, and the register that holds each, if that is known.
    lost: Vec<(u64, Option<Reg>)>,
}

impl<'m> Collector<'m> {
    fn new(map: &'m Map) -> Self {
        Self {
            map,
            found: References::default(),
            owner: 0,
            carried: Vec::new(),
            seen: FxHashSet::default(),
            lost: Vec::new(),
        }
    }

    fn push(&mut self, from: u64, kind: RefKind, to: u64) {
        let to = if matches!(kind, RefKind::Offset | RefKind::Load | RefKind::Store | RefKind::Through) {
            to
        } else {
            self.map.image.past_stub(to)
        };
        let local_jump = kind == RefKind::Jump && self.map.function(self.owner).range.contains(&to);
        // Calls are followed past the stubs, so those lead nowhere themselves.
        let image = &self.map.image;
        let is_stub = |start: u64| image.stub_slot(start).is_some();
        let from_stub = matches!(kind, RefKind::Form | RefKind::Jump)
            && is_stub(from.wrapping_sub(if kind == RefKind::Form { 4 } else { 8 }));
        if !local_jump && !from_stub {
            self.found.all.push(Ref { from, to, kind, owner: self.owner });
        }
        if kind == RefKind::Form && !self.map.marks.has(to, Mark::Code) {
            self.push_table(from, to);
        }
    }

    /// A table of offsets needs no relocation, so only its shape gives it away. They count from the table or
    /// from the entry.
    fn push_table(&mut self, from: u64, table: u64) {
        let Map { image, marks, .. } = self.map;
        let first = tables::relative_targets(image, table, 4).next();
        // Code lies within 2 GiB of the tables that it names, so a wider entry has the same value.
        if !first.is_some_and(|it| marks.has(it, Mark::Start)) {
            return;
        }
        for (width, step) in [(4, 0), (4, 4), (8, 0), (8, 8)] {
            let targets = tables::relative_targets(image, table, width).zip((0..).map(|index| index * step));
            let targets = targets
                .map(|(target, entry)| target.wrapping_add(entry))
                .take_while(|&it| marks.has(it, Mark::Code));
            for (index, to) in targets.enumerate() {
                if marks.has(to, Mark::Start) {
                    self.found.all.push(Ref { from, to, kind: RefKind::Table, owner: self.owner });
                } else if index == 0 {
                    break;
                }
            }
        }
    }

    fn function(&mut self, id: FunctionId) {
        let (Map { image, marks, .. }, function) = (self.map, self.map.function(id));
        self.owner = id;
        let mut tracker = Tracker::new(image, function.is_go);
        let (mut last_call, mut runs_on) = (None, false);
        let first = marks.index(function.range.start).unwrap_or_default();
        let (words, mut at) = (&image.words_from(function.range.start)[..function.len() as usize], 0);
        tracker.restart(function.range.start);
        while at < words.len() {
            if tracker.may_skim() {
                let (pc, marks) = (function.range.start + 4 * at as u64, marks.of_words_from(first + at));
                let skimmed =
                    Skimmed::at(pc, &words[at..], marks, [Mark::Code, Mark::Last], Some(Mark::Code));
                if skimmed.len() > 0 {
                    self.push_skimmed(function, &skimmed);
                    tracker.forget(u32::MAX);
                    (at, runs_on) = (at + skimmed.len(), true);
                    last_call = skimmed.last().map_or(last_call, |(pc, is_call)| is_call.then_some(pc));
                }
            }
            let Some(word) = words.get(at).map(|&word| u32::from_le_bytes(word)) else { break };
            let (index, pc) = (first + at, function.range.start + 4 * at as u64);
            at += 1;
            runs_on = marks.word_has(index, Mark::Code);
            if runs_on && !tracker.holds_pages() && tracker.skip(word) {
                last_call = None;
            } else if runs_on {
                let insn = &Insn::decode_inline(word, pc);
                match *insn {
                    // The address of a constant leads nowhere, whatever is added to it.
                    Insn::Address { target, .. } if image.is_plain(target, 1) => {}
                    Insn::Page { page, .. } if image.is_plain(page.wrapping_sub(2048), 4096) => {}
                    Insn::Address { .. } | Insn::Page { .. } | Insn::Syscall => tracker.recall(pc),
                    _ => {}
                }
                match (insn, insn.jumps_to()) {
                    (Insn::Cpucfg { .. }, _) => self.found.run_cpucfg.push(id),
                    (Insn::Syscall, _) if tracker.number(A7) == Some(RT_SIGACTION) => {
                        self.found.set_handlers.push(id)
                    }
                    (&Insn::Call { target }, _) => self.push(pc, RefKind::Call, target),
                    (_, Some(target)) if !function.range.contains(&target) => {
                        self.push(pc, RefKind::Jump, target)
                    }
                    _ => {}
                }
                runs_on = self.step(&mut tracker, pc, insn) && !marks.word_has(index, Mark::Last);
                if insn.is_call() {
                    last_call = Some(pc);
                } else if !matches!(insn, Insn::Inert) {
                    last_call = None;
                }
            }
            if !runs_on {
                // Padding, as a rule.
                at += marks.of_words_from(first + at)[..words.len() - at]
                    .iter()
                    .take_while(|&&marks| marks & Marks::bit(Mark::Code) == 0)
                    .count();
                tracker.restart(function.range.start + 4 * at as u64);
            }
        }
        if runs_on {
            let end = function.range.end;
            self.push(
                last_call.unwrap_or(end - 4),
                if last_call.is_some() { RefKind::AfterCall } else { RefKind::Jump },
                end,
            );
            self.carry(&tracker, end, last_call.is_none());
        }
        self.follow_carried(function);
        self.guess_lost(function);
    }

    #[inline(always)]
    fn push_skimmed(&mut self, function: &Function, skimmed: &Skimmed) {
        for (from, to) in skimmed.branches().filter(|(_, to)| !function.range.contains(to)) {
            self.push(from, RefKind::Jump, to);
        }
        let (image, owner) = (&self.map.image, self.owner);
        let call = |(from, to)| Ref { from, to: image.past_stub(to), kind: RefKind::Call, owner };
        self.found.all.extend(skimmed.calls().map(call));
    }

    /// Returns whether the next instruction follows.
    #[inline]
    fn step(&mut self, tracker: &mut Tracker, pc: u64, insn: &Insn) -> bool {
        if !tracker.holds_pages() {
            if let Some((kind, to)) = tracker.step(insn) {
                self.push(pc, kind, to);
            }
            return !insn.ends_flow();
        }
        let read = tracker.pages(insn.reads()).next();
        let found = tracker.step(insn);
        match (insn, found) {
            (&Insn::Store { value: Some(value), .. }, _) => {
                self.lost.extend(tracker.pages(1 << value).map(|(_, page)| (page, None)))
            }
            (_, Some(_)) | (Insn::Alu { op: Op::Or, b: Operand::Reg(ZERO), .. } | Insn::Branch { .. }, _) => {
            }
            (Insn::Indirect { link: ZERO, .. }, _) if *insn != Insn::RETURN => {
                self.lost.extend(tracker.pages(u32::MAX).map(|(reg, page)| (page, Some(reg))));
            }
            _ => self.lost.extend(read.map(|(_, page)| (page, None))),
        }
        if let Some((kind, to)) = found {
            self.push(pc, kind, to);
        }
        if let Some(target) = insn.jumps_to() {
            self.carry(tracker, target, !insn.ends_flow());
        } else if insn.is_call() {
            // A compiler may keep a value in any register across a call, if it has seen that the callee spares it.
            match *insn {
                _ if self.map.function(self.owner).is_go => tracker.forget(u32::MAX),
                Insn::Call { target } if self.map.image.stub_slot(target).is_some() => tracker.forget(!SAVED),
                Insn::Indirect { .. } if found.is_none() => tracker.forget(!SAVED),
                _ => {}
            }
            if let Some(landing) = self.map.landing_at(pc) {
                self.carry(tracker, landing.pad, true);
            }
        }
        !insn.ends_flow()
    }

    /// A plain jump to the start of a function is a call, and no half of an address is an argument.
    fn carry(&mut self, tracker: &Tracker, target: u64, even_to_start: bool) {
        if even_to_start || !self.map.marks.has(target, Mark::Start) {
            let new = tracker.pages(u32::MAX).map(|(reg, page)| (target, reg, page));
            self.carried.extend(new.filter(|item| self.seen.insert(*item)));
        }
    }

    fn follow_carried(&mut self, function: &Function) {
        let Map { image, marks, .. } = self.map;
        let mut budget = 16 * function.len() + 256;
        while let Some((start, reg, page)) = self.carried.pop() {
            let Some(first) = marks.index(start) else { continue };
            let mut tracker = Tracker::new(image, function.is_go);
            tracker.hold_page(reg, page);
            for (index, (pc, word)) in (first..).zip(image.addressed_words(start)) {
                let insn = &Insn::decode(word, pc);
                if budget == 0 {
                    self.lost.push((page, None));
                    break;
                }
                budget -= 1;
                if pc > start && marks.word_has(index, Mark::Leader) {
                    self.carry(&tracker, pc, false);
                    break;
                }
                // Other addresses were found on the way through the function.
                if insn.reads() & 1 << reg == 0 && matches!(insn, Insn::Page { .. } | Insn::Address { .. }) {
                    tracker.forget(1 << insn.writes());
                } else if !self.step(&mut tracker, pc, insn) || marks.word_has(index, Mark::Last) {
                    break;
                }
                if !tracker.holds_pages() {
                    break;
                }
            }
        }
        self.seen.clear();
    }

    /// Pairs each lost upper half with every lower half in the function.
    fn guess_lost(&mut self, function: &Function) {
        if self.lost.is_empty() {
            return;
        }
        let image = &self.map.image;
        let mut lost = std::mem::take(&mut self.lost);
        lost.sort_unstable();
        lost.dedup();
        let mut halves: Vec<_> = (image.insns_in(function.range.clone()))
            .filter_map(|(pc, insn)| match insn {
                Insn::Alu { op: Op::Add, a, b: Operand::Imm(low), word: false, .. } => Some((low, a, pc)),
                Insn::Load { at, .. } | Insn::Store { at, .. } => Some((at.offset.into(), at.base, pc)),
                _ => None,
            })
            .filter(|&(low, base, _)| base != SP && (-2048..2048).contains(&low))
            .collect();
        halves.sort_unstable();
        halves.dedup_by_key(|&mut (low, base, _)| (low, base));
        if lost.len() * halves.len() > 64 * function.len() as usize + 4096 {
            // Too many to list. A guess at no address stands for all of them.
            return self.push(function.range.start, RefKind::Guess, 0);
        }
        for (page, reg) in lost {
            for &(low, _, pc) in halves.iter().filter(|half| reg.is_none_or(|reg| reg == half.1)) {
                let address = page.wrapping_add_signed(low);
                let address =
                    image.slot_at(address).filter(|slot| slot.in_got).map_or(address, |slot| slot.target);
                if address != 0
                    && (!self.map.marks.has(address, Mark::Code) || self.map.marks.has(address, Mark::Start))
                {
                    self.push(pc, RefKind::Guess, address);
                }
            }
        }
    }
}
