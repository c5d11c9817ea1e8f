//! Tells instructions from data, and divides them into functions.
//!
//! Whatever control reaches from a known entry is code. What is only pointed to, and what nothing leads to, is
//! code if it has the shape of code. A doubtful case is taken for code: that can cost a proof, but never fakes one.

use std::{cmp::Reverse, collections::BTreeSet, ops::Range, sync::OnceLock};

use rayon::prelude::*;

use crate::{
    binary::Addressing,
    golang::{self, GoFunction},
    image::{Image, Root, Symbol},
    insn::{A7, Insn, NOP, Op, Operand, RA, SP, ZERO},
    map::{
        function::{Function, RefKind},
        marks::{Mark, Marks},
        skim::Skimmed,
        tables::{self, Usage},
        tracker::Tracker,
    },
    ranges::containing,
    unwind::Unwind,
};

const EXIT_CALLS: [u64; 2] = [93, 94];
/// Data is unlikely to decode as this many valid instructions in a row.
const CONVINCING_RUN: usize = 512;

pub fn discover<'a>(image: &Image<'a>, unwind: &Unwind) -> (Marks, Vec<Function<'a>>) {
    let go = golang::functions(image);
    let tabled = unwind.functions.iter().chain(go.iter().map(|function| &function.range));
    let sized = image.functions.iter().filter(|it| it.typed && it.size > 0).map(Symbol::range);
    let mut declared: Vec<_> =
        tabled.clone().cloned().chain(sized).filter(|range| !range.is_empty()).collect();
    declared.sort_unstable_by_key(|range| (range.start, !range.end));
    let mut search = Search {
        image,
        marks: Marks::new(&image.elf),
        is_go: !go.is_empty(),
        has_objects_in_code: image.objects.iter().any(|it| image.elf.span_at(it.address).is_some()),
        certain: unwind.landings.iter().map(|landing| landing.pad).collect(),
        pointed_to: Vec::new(),
        entries: Vec::new(),
        indirect_jumps: BTreeSet::new(),
        declared: Vec::new(),
    };
    tabled.for_each(|range| search.marks.set(range.end.wrapping_sub(4), Mark::TableEnd));
    for range in declared {
        search.start(range.start);
        match search.declared.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => search.declared.push(range),
        }
    }
    search.seed();
    search.exhaust();
    search.adopt_orphans();
    let functions = search.divide(&go);
    (search.marks, functions)
}

struct Search<'i, 'a> {
    image: &'i Image<'a>,
    marks: Marks,
    is_go: bool,
    has_objects_in_code: bool,
    /// What symbols and tables say is functions, sorted and merged.
    declared: Vec<Range<u64>>,
    /// Still to follow: addresses that control reaches, and addresses that are only pointed to.
    certain: Vec<u64>,
    pointed_to: Vec<u64>,
    /// Code that is pointed to or orphaned, and so may start a function.
    entries: Vec<u64>,
    indirect_jumps: BTreeSet<u64>,
}

/// How a straight run of words ends, and at which of them.
enum Shape {
    Code,
    /// All are instructions, but they run on into other code or off the end.
    RunsOn(u64),
    Broken(u64),
}

impl<'a> Search<'_, 'a> {
    fn start(&mut self, address: u64) {
        if !self.marks.has(address, Mark::Start) {
            self.marks.set(address, Mark::Start);
            self.certain.push(address);
        }
    }

    fn seed(&mut self) {
        let image = self.image;
        image.functions.iter().filter(|symbol| symbol.typed).for_each(|symbol| self.start(symbol.address));
        for &(root, address) in &image.roots {
            // An exported label may as well be a table.
            if root < Root::Export { self.start(address) } else { self.pointed_to.push(address) }
        }
        self.pointed_to
            .extend(image.slots.iter().map(|slot| slot.target).filter(|&it| image.elf.span_at(it).is_some()));
        if image.elf.addressing == Addressing::Object {
            self.pointed_to.extend(image.elf.code.iter().map(|span| span.address));
        }
        // From the lowest address up, so that the CPU fetches the code ahead.
        self.certain.sort_by_key(|&address| Reverse(address));
        self.certain.dedup();
    }

    fn exhaust(&mut self) {
        let mut tracker = Tracker::new(self.image, self.is_go);
        loop {
            while let Some(address) = self.certain.pop() {
                self.walk(address, &mut tracker);
            }
            let Some(address) = self.pointed_to.pop() else { return };
            if self.marks.has(address, Mark::Code) || self.looks_like_entry(address) {
                self.entries.push(address);
                self.certain.push(address);
            }
        }
    }

    fn looks_like_entry(&mut self, address: u64) -> bool {
        let declared = || self.declared_around(address).is_ok();
        let called_data = containing(&self.image.objects, address, Symbol::range).is_some()
            || self.marks.has(address, Mark::Data);
        // Go's programs lie so low that ordinary numbers look like pointers into them, but its table misses no code.
        if self.is_go && declared() || self.marks.index(address).is_none() {
            return false;
        }
        let end = match self.shape(address, 0..u64::MAX) {
            Shape::Code => return true,
            Shape::RunsOn(_) if !called_data => return true,
            Shape::RunsOn(end) | Shape::Broken(end) => end,
        };
        (address..end).step_by(4).for_each(|word| self.marks.set(word, Mark::Rejected));
        false
    }

    /// The declared function around an address, or else the stretch between two of them.
    fn declared_around(&self, address: u64) -> Result<Range<u64>, Range<u64>> {
        let after = self.declared.partition_point(|range| range.start <= address);
        let before = self.declared[..after].last().cloned().unwrap_or(0..0);
        if before.contains(&address) {
            Ok(before)
        } else {
            Err(before.end..self.declared.get(after).map_or(u64::MAX, |it| it.start))
        }
    }

    /// Marks straight-line code, and queues what it leads to.
    fn walk(&mut self, start: u64, tracker: &mut Tracker) {
        let image = self.image;
        let Some(first) = self.marks.index(start) else { return };
        self.marks.set_word(first, Mark::Leader);
        if self.marks.word_has(first, Mark::Code) {
            return;
        }
        tracker.restart(start);
        let (words, mut at) = (image.words_from(start), 0);
        loop {
            if tracker.may_skim() && !self.has_objects_in_code {
                at += self.skim(start + 4 * at as u64, &words[at..], first + at);
                tracker.forget(u32::MAX);
            }
            let Some(&word) = words.get(at) else { return };
            if !self.step(start + 4 * at as u64, u32::from_le_bytes(word), first + at, tracker) {
                return;
            }
            at += 1;
        }
    }

    /// Returns how many words it took.
    #[inline(always)]
    fn skim(&mut self, pc: u64, words: &[[u8; 4]], index: usize) -> usize {
        let marks = self.marks.of_words_from(index);
        let skimmed = Skimmed::at(pc, words, marks, [Mark::Code, Mark::TableEnd], None);
        self.marks.set_words(index..index + skimmed.len(), Mark::Code);
        self.certain.extend(skimmed.branches().map(|(_, target)| target));
        skimmed.calls().for_each(|(_, target)| self.called(target));
        skimmed.len()
    }

    /// Returns whether the walk goes on.
    #[inline(always)]
    fn step(&mut self, pc: u64, word: u32, index: usize, tracker: &mut Tracker) -> bool {
        let image = self.image;
        if self.marks.word_has(index, Mark::Code) {
            return false;
        } else if tracker.skip(word) {
            self.marks.set_word(index, Mark::Code);
            return true;
        }
        let insn = &Insn::decode_inline(word, pc);
        match *insn {
            Insn::Invalid => return false,
            Insn::Syscall => tracker.recall(pc),
            _ => {}
        }
        self.marks.set_word(index, Mark::Code);
        let exits =
            matches!(insn, Insn::Syscall) && tracker.number(A7).is_some_and(|it| EXIT_CALLS.contains(&it));
        match (insn, tracker.step(insn)) {
            (&Insn::Call { target }, _) | (_, Some((RefKind::Call, target))) => self.called(target),
            (_, Some((RefKind::Jump, target))) => self.certain.push(target),
            (_, Some((RefKind::Form, target))) if image.elf.span_at(target).is_some() => {
                tracker.recall(pc + 4);
                self.formed(pc, target)
            }
            (_, Some((RefKind::Load, target))) => self.marks.set(target & !3, Mark::Data),
            (&Insn::Indirect { link: ZERO, base, .. }, _) if base != RA => {
                self.indirect_jumps.insert(pc);
            }
            _ => self.certain.extend(insn.jumps_to()),
        }
        let data_follows = || {
            self.has_objects_in_code
                && containing(&image.objects, pc + 4, Symbol::range)
                    .is_some_and(|it| !self.marks.has(it.address, Mark::Start))
        };
        if exits || insn.is_call() && (self.marks.word_has(index, Mark::TableEnd) || data_follows()) {
            self.marks.set_word(index, Mark::Last);
            return false;
        }
        !insn.ends_flow()
    }

    #[inline(always)]
    fn called(&mut self, target: u64) {
        // Every start has been queued.
        if !self.marks.has(target, Mark::Start) {
            self.certain.push(target);
            if self.declared_around(target).is_err() {
                self.marks.set(target, Mark::Start);
            }
        }
    }

    fn formed(&mut self, pc: u64, target: u64) {
        match tables::usage(self.image, pc) {
            Usage::Other => self.pointed_to.push(target),
            Usage::Read => self.marks.set(target & !3, Mark::Data),
            Usage::Table(_) if self.marks.has(target & !3, Mark::Data) => {}
            Usage::Table(width) => {
                let around = self.declared_around(pc).unwrap_or_else(|gap| gap);
                // The table ends at the latest where the first of its cases starts.
                let mut end = u64::MAX;
                for (entry, case) in
                    (target..).step_by(width.into()).zip(tables::relative_targets(self.image, target, width))
                {
                    let plausible = around.contains(&case)
                        && !(target..=entry).contains(&case)
                        && self.image.insn_at(case) != Insn::Invalid;
                    if entry >= end || !plausible || self.marks.has(entry & !3, Mark::Code) {
                        break;
                    }
                    self.marks.set(entry & !3, Mark::Data);
                    self.certain.push(case);
                    end = if case > target { end.min(case) } else { end };
                }
            }
        }
    }

    /// Judges the straight line from `start`, whose jumps should stay in `around` or go to functions.
    fn shape(&self, start: u64, around: Range<u64>) -> Shape {
        let (mut after_call, mut end) = (false, start);
        let mut tracker = Tracker::new(self.image, self.is_go);
        for (pc, insn) in self.image.insns_from(start).take(CONVINCING_RUN) {
            let met = self.marks.has(pc, Mark::Code) || pc > start && self.marks.has(pc, Mark::Data);
            let in_code =
                |target| self.image.elf.span_at(target).is_some() || self.image.import_at(target).is_some();
            let nearby = |target| {
                around.contains(&target)
                    || self.marks.has(target, Mark::Start)
                    || self.image.import_at(target).is_some()
            };
            let sound = match (insn, tracker.step(&insn)) {
                (Insn::Call { target }, _) | (_, Some((RefKind::Call | RefKind::Jump, target))) => {
                    in_code(target)
                }
                (Insn::Indirect { offset, .. }, _) => offset == 0,
                (Insn::Invalid, _) => false,
                _ => insn
                    .jumps_to()
                    .is_none_or(|target| in_code(target) && (nearby(target) || pc >= start + 16)),
            };
            if met || !sound || self.marks.has(pc, Mark::Rejected) {
                return if after_call {
                    Shape::Code
                } else if met {
                    Shape::RunsOn(pc)
                } else {
                    Shape::Broken(pc)
                };
            } else if insn.ends_flow() {
                return Shape::Code;
            }
            after_call = insn.is_call() || insn == Insn::Syscall || after_call && insn == Insn::Inert;
            end = pc + 4;
        }
        if after_call || end - start == 4 * CONVINCING_RUN as u64 { Shape::Code } else { Shape::RunsOn(end) }
    }

    /// Goes through what is left: the cases of jump tables, unused functions, padding and data.
    fn adopt_orphans(&mut self) {
        for span in &self.image.elf.code {
            let mut pc = span.address;
            while let Some(orphan) = self.marks.first(pc..span.end(), Mark::Code, false) {
                pc = self.consider_orphan(orphan);
            }
        }
    }

    /// Returns the next address worth considering.
    fn consider_orphan(&mut self, pc: u64) -> u64 {
        let padding =
            self.image.addressed_words(pc).take_while(|&(_, word)| word == NOP || word == 0).count();
        if padding > 0 || self.image.insn_at(pc) == Insn::Trap {
            return pc + 4 * padding.max(1) as u64;
        }
        if let Some(object) = containing(&self.image.objects, pc, Symbol::range) {
            return object.range().end.next_multiple_of(4);
        }
        let around = self.declared_around(pc).unwrap_or_else(|gap| gap);
        let is_data = self.marks.has(pc, Mark::Data);
        match self.shape(pc, around.clone()) {
            Shape::Code if !is_data => {}
            // A case may run on into the next; the function then has a jump that can lead to it.
            Shape::RunsOn(end)
                if !is_data && self.marks.has(end, Mark::Code) && !self.marks.has(end, Mark::Start) =>
            {
                if !self.has_indirect_jump(around) {
                    return end;
                }
            }
            Shape::Code => return pc + 4,
            Shape::RunsOn(end) | Shape::Broken(end) => return end.max(pc + 4),
        }
        self.marks.set(pc, Mark::Orphan);
        self.entries.push(pc);
        self.certain.push(pc);
        self.exhaust();
        pc + 4
    }

    fn has_indirect_jump(&self, range: Range<u64>) -> bool {
        self.indirect_jumps.range(range.start..).next().is_some_and(|jump| range.contains(jump))
    }

    /// Settles which of the entries start functions, where no symbol or table says so.
    fn infer_starts(&mut self) {
        let image = self.image;
        let in_got = image.slots.iter().filter(|slot| slot.in_got).map(|slot| slot.target);
        let named = image.functions.iter().chain(&image.exports).map(|symbol| symbol.address);
        let ends: Vec<_> = self.declared.iter().map(|range| range.end).collect();
        for address in in_got.chain(named).chain(ends) {
            let is_new = self.marks.has(address, Mark::Code) && !self.marks.has(address, Mark::Start);
            if is_new && self.declared_around(address).is_err() {
                self.marks.set(address, Mark::Start);
            }
        }
        self.entries.sort_unstable();
        self.entries.dedup();
        let mut last = 0;
        for &entry in &self.entries {
            let Err(gap) = self.declared_around(entry) else { continue };
            // After a jump through a register, what looks like a new function may be one of the jump's cases.
            let jump = self.indirect_jumps.range(..entry).next_back();
            let may_be_case = jump.is_some_and(|&jump| {
                jump >= gap.start.max(last)
                    && (entry - jump > 1 << 16
                        || self
                            .marks
                            .first(jump..entry.min(self.span_end(jump)), Mark::Start, true)
                            .is_none())
            });
            let opens_frame =
                matches!(image.insn_at(entry), Insn::Alu { op: Op::Add, rd: SP, b: Operand::Imm(..0), .. });
            if opens_frame || !may_be_case {
                self.marks.set(entry, Mark::Start);
                last = entry;
            }
        }
    }

    fn span_end(&self, address: u64) -> u64 {
        self.image.elf.span_at(address).map_or(address, |span| span.end())
    }

    fn divide(&mut self, go: &[GoFunction<'a>]) -> Vec<Function<'a>> {
        self.infer_starts();
        let (mut ranges, mut declared) = (Vec::new(), self.declared.iter().peekable());
        for span in &self.image.elf.code {
            let mut starts =
                self.marks.each(span.address..span.end(), Mark::Start).chain([span.end()]).peekable();
            let mut at = span.address;
            while let Some(&next) = starts.peek() {
                while declared.next_if(|range| range.end <= at).is_some() {}
                let around = declared.peek().filter(|range| range.start <= at);
                let end = around.map_or(next, |range| range.end.next_multiple_of(4).min(next));
                if let Some(start) = self.marks.first(at..end, Mark::Code, true) {
                    let start = if self.marks.has(at, Mark::Start) { at } else { start };
                    ranges.push((start..end, around.is_some()));
                }
                at = end;
                starts.next_if_eq(&end);
            }
        }
        let ranges = ranges.into_par_iter().with_min_len(2048);
        let functions =
            Vec::from_par_iter(ranges.map(|(range, declared)| self.describe(range, declared, go)));
        functions.iter().for_each(|function| self.marks.set(function.range.start, Mark::Start));
        functions
    }

    fn describe(&self, range: Range<u64>, declared: bool, go: &[GoFunction<'a>]) -> Function<'a> {
        let symbol = |symbols: &[Symbol<'a>]| {
            Some(symbols[symbols.binary_search_by_key(&range.start, |it| it.address).ok()?].name)
        };
        let go = go
            .binary_search_by_key(&range.start, |function| function.range.start)
            .ok()
            .map(|index| &go[index]);
        Function {
            name: go
                .map(|it| it.name)
                .or_else(|| symbol(&self.image.functions))
                .or_else(|| symbol(&self.image.objects)),
            declared,
            is_go: go.is_some(),
            is_go_assembly: go.is_some_and(|it| it.is_assembly),
            jumps_indirectly: self.has_indirect_jump(range.clone()),
            refs: OnceLock::new(),
            range,
        }
    }
}
