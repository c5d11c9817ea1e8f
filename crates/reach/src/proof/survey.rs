//! What holds for the whole file, whatever the CPU: where it checks the CPU, and how control gets into it.

mod delegation;
mod glibc;
pub mod go;
mod nearby;

use std::ops::Range;

use loongsmith_target::Features;
use object::{LittleEndian as Le, elf, read::elf::ProgramHeader};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    binary::Addressing,
    image::{Root, Slot, Symbol},
    insn::{A0, Insn, Op, Operand, SP, Test},
    links::{Answer, Links},
    map::{
        Map,
        function::{FunctionId, Ref, RefKind},
    },
    proof::{
        doubt::Doubt,
        imports::{self, AT_HWCAP, AT_HWCAP2, Role},
        path::PathStart,
        survey::nearby::Nearby,
    },
    signals::constant_before,
};

/// With less code than this, in bytes, every call and variable is followed.
const SMALL: usize = 48 << 10;
/// The results of longer functions are not worked out.
const MAX_FOLLOWED_LEN: u64 = 4000;
/// Those of shorter ones always are.
const MAX_GETTER_LEN: u64 = 8;
const SIGILL: i64 = 4;

pub struct Survey {
    /// The file has a CPU check somewhere, so anything that is not understood may be its result.
    pub has_cpu_check: bool,
    /// That is only a guess from what it asks of other files.
    pub only_asks: bool,
    pub reads_cpu_files: bool,
    pub sets_environment: bool,
    pub is_small: bool,
    /// The features whose instructions glibc's start-up code runs on any CPU.
    pub needed_at_start: Features,
    /// Where the start-up code of glibc or Go keeps HWCAP.
    pub hwcap_copies: Vec<u64>,
    /// The variables in which Go's runtime notes the features.
    pub go_flags: Vec<u64>,
    /// glibc's private list of all its string functions, which only its own tests read.
    pub ifunc_list: Option<u64>,
    /// By the name of the import.
    pub answers: FxHashMap<Vec<u8>, Vec<Answer>>,
    /// The functions that find out about the CPU, in a small file that does so only by `getauxval` and `cpucfg`.
    pub plain_checkers: Option<Vec<FunctionId>>,
    /// Code near a check calls `dlsym`, and may find this file's own functions.
    looks_up_symbols: bool,
    nearby: Nearby,
    sigill_handlers: FxHashSet<FunctionId>,
    roots: FxHashMap<u64, Root>,
    /// Indexes into the exports, by address.
    exports: Vec<u32>,
    is_program: bool,
}

impl Survey {
    pub fn of(map: &Map, links: &Links) -> Self {
        let image = &map.image;
        let mut exports: Vec<_> = (0..image.exports.len() as u32).collect();
        exports.sort_unstable_by_key(|&index| image.exports[index as usize].address);
        let glibc = glibc::examine(map);
        let mut survey = Self {
            has_cpu_check: false,
            only_asks: false,
            reads_cpu_files: map.references().name_cpu_files,
            sets_environment: image.imports().any(|(_, import)| imports::sets_environment(import)),
            is_small: image.elf.code_size() <= SMALL,
            needed_at_start: glibc.needed_at_start,
            hwcap_copies: glibc.hwcap_copies,
            go_flags: Vec::new(),
            ifunc_list: glibc.ifunc_list,
            answers: links.answers.iter().map(|(name, all)| (name.clone().into(), all.clone())).collect(),
            plain_checkers: None,
            looks_up_symbols: false,
            nearby: Nearby::default(),
            sigill_handlers: sigill_handlers(map),
            roots: image.roots.iter().rev().map(|&(root, address)| (address, root)).collect(),
            exports,
            is_program: image.is_program(),
        };
        let go_copies;
        (go_copies, survey.go_flags) = go::variables(map);
        survey.hwcap_copies.extend(go_copies);
        let mut cpu_checkers = survey.cpu_checkers(map, &glibc.getauxval);
        if cpu_checkers.is_empty() && !survey.reads_cpu_files && !glibc.is_the_library {
            // Few libraries do this, so it is looked for last.
            cpu_checkers.extend((0..map.functions.len() as FunctionId).filter(|&id| may_walk_auxv(map, id)));
            if cpu_checkers.is_empty() {
                cpu_checkers = delegation::askers(map);
                survey.only_asks = !cpu_checkers.is_empty();
            }
        }
        survey.has_cpu_check = !cpu_checkers.is_empty() || survey.reads_cpu_files || glibc.is_the_library;
        let is_plain = survey.is_small
            && !survey.reads_cpu_files
            && !glibc.is_the_library
            && !image.imports().any(|(_, import)| imports::keeps_for_the_program(import))
            && survey.sigill_handlers.is_empty();
        if survey.has_cpu_check && is_plain && !image.roots.iter().any(|root| root.0 == Root::Resolver) {
            survey.plain_checkers = Some(cpu_checkers.clone());
        }
        survey.nearby = Nearby::around(map, cpu_checkers, &glibc.getauxval);
        let dlsym = image.imports().filter(|(_, import)| import.name == b"dlsym");
        survey.looks_up_symbols =
            dlsym.flat_map(|(at, _)| map.refs_to(at..at + 1)).any(|call| survey.is_near(call.owner));
        survey
    }

    /// The functions that find out about the CPU, other than those of the C library.
    fn cpu_checkers(&self, map: &Map, own_getauxval: &[FunctionId]) -> Vec<FunctionId> {
        let imported = map.image.imports().filter(|(_, import)| imports::role(import) == Role::Getauxval);
        let getauxval = imported
            .map(|(address, _)| address)
            .chain(own_getauxval.iter().map(|&id| map.function(id).range.start));
        let for_hwcap = |call: &&Ref| {
            argument_of(map, call).is_none_or(|it| [AT_HWCAP, AT_HWCAP2].contains(&(it as u64)))
        };
        let callers = getauxval.flat_map(|address| map.refs_to(address..address + 1)).filter(for_hwcap);
        let reads_copy = |id: FunctionId| {
            map.refs_from(id).iter().any(|it| {
                self.hwcap_copies.contains(&{ it.to })
                    || map.image.import_at(it.to).is_some_and(|(it, _)| it.version == b"GLIBC_PRIVATE")
            })
        };
        let resolvers = map
            .image
            .roots
            .iter()
            .filter(|root| root.0 == Root::Resolver)
            .filter_map(|root| map.function_at(root.1));
        let direct = (0..map.functions.len() as FunctionId).filter(|&id| {
            map.references().run_cpucfg.binary_search(&id).is_ok()
                || self.is_program && may_walk_auxv(map, id)
                || map.function(id).is_go
                    && go::is_startup(map, map.function(id).range.start)
                    && reads_copy(id)
        });
        let answered = map.image.imports().filter(|(_, import)| self.answers.contains_key(import.name));
        let askers = answered.flat_map(|(address, _)| map.refs_to(address..address + 1));
        (callers.chain(askers).map(|call| call.owner))
            .chain(resolvers.filter(|&id| !reads_copy(id)))
            .chain(direct)
            .chain(self.sigill_handlers.iter().copied())
            .collect()
    }

    pub fn is_near(&self, function: FunctionId) -> bool {
        self.nearby.functions.contains(&function)
    }

    pub fn is_worth_following(&self, map: &Map, function: FunctionId) -> bool {
        let len = map.function(function).len();
        len <= MAX_GETTER_LEN || (self.is_small || self.is_near(function)) && len <= MAX_FOLLOWED_LEN
    }

    pub fn is_worth_tracking(&self, address: u64) -> bool {
        self.is_small || self.may_be_flag(address)
    }

    pub fn may_be_flag(&self, address: u64) -> bool {
        self.nearby.has_variable(address) || self.go_flags.contains(&address)
    }

    pub fn handles_sigill(&self, map: &Map, address: u64) -> bool {
        !self.sigill_handlers.is_empty()
            && map.function_at(address).is_some_and(|id| self.sigill_handlers.contains(&id))
    }

    pub fn root_at(&self, address: u64) -> Option<Root> {
        self.roots.get(&address).copied()
    }

    /// Whether the exported function at the start of a path may be one of several, among which a check chooses: the file
    /// has one, and either uses the function itself, or the function only computes.
    pub fn may_be_kernel(&self, map: &Map, path: &[u64]) -> bool {
        let Some(id) = path.first().and_then(|&pc| map.function_at(pc)) else { return false };
        let entry = map.function(id).range.start..map.function(id).range.start + 1;
        let is_used = map.refs_to(entry.clone()).iter().any(|it| it.owner != id)
            || map.slots_to(entry).any(|slot| !slot.in_got)
            || self.looks_up_symbols;
        let does_more = |it: &Ref| {
            let import = map.image.import_at(it.to).map(|(import, _)| import.name);
            it.kind == RefKind::Store
                || import.is_some_and(|name| !name.starts_with(b"mem") && !name.starts_with(b"__stack_chk"))
        };
        let only_computes = || path.len() == 1 && !map.refs_from(id).iter().any(does_more);
        self.has_cpu_check && (is_used || !self.only_asks && only_computes())
    }

    /// The exported functions that may return the result of a check.
    pub fn checking_exports<'m>(&self, map: &'m Map) -> impl Iterator<Item = &'m Symbol<'m>> {
        let starts = self.nearby.functions.iter().map(|&id| map.function(id).range.start);
        starts.flat_map(move |start| self.exports_in(map, start..start + 1))
    }

    pub fn is_only_a_resolver(&self, map: &Map, entry: u64) -> bool {
        // In an object, calls of the indirect function name its resolver.
        let unnamed =
            || map.refs_to(entry..entry + 1).is_empty() && map.slots_to(entry..entry + 1).next().is_none();
        self.root_at(entry) == Some(Root::Resolver)
            && (map.image.elf.addressing == Addressing::Object || unnamed())
    }

    pub fn origin_of(&self, map: &Map, entry: u64) -> Option<PathStart> {
        let function = map.function(map.function_at(entry)?);
        let starts = function.range.start == entry;
        let named_by_others =
            map.refs_to(entry..entry + 1).iter().any(|it| !starts || !function.range.contains(&{ it.from }));
        let doubt = match self.root_at(entry) {
            Some(Root::Hidden) => Doubt::OtherObject,
            Some(Root::Export) if self.is_program => Doubt::ExportedByProgram,
            Some(root) => return Some(PathStart::Root(root)),
            None if function.is_go && starts && function.short_name() == b"main.main" => {
                return Some(PathStart::GoMain);
            }
            None if function.is_go && starts && !map.is_go_assembly(entry) => Doubt::GoRuntime,
            None if map.unwind.personalities.contains(&entry) => Doubt::Table,
            None if named_by_others || map.slots_to(entry..entry + 1).next().is_some() => return None,
            None => Doubt::Unreferenced,
        };
        Some(PathStart::Doubtful(doubt))
    }

    pub fn exports_in<'m>(&self, map: &'m Map, range: Range<u64>) -> impl Iterator<Item = &'m Symbol<'m>> {
        let symbol = |index: &u32| &map.image.exports[*index as usize];
        let from = &self.exports[self.exports.partition_point(|it| symbol(it).address < range.start)..];
        from.iter().map(symbol).take_while(move |it| it.address < range.end)
    }

    /// The unwinder reads the pointers to personality routines, and each thread gets a copy of thread-local ones.
    pub fn is_read_by_loader(&self, map: &Map, slot: &Slot) -> bool {
        let local = map
            .image
            .elf
            .segment(elf::PT_TLS)
            .is_some_and(|it| slot.address.wrapping_sub(it.p_vaddr(Le)) < it.p_filesz(Le));
        let part = map.image.part_at(slot.address);
        local
            || part.is_some_and(|it| it.name.starts_with(b".tdata"))
            || map.unwind.personalities.contains(&{ slot.address })
    }

    /// `__dso_handle` points to itself, and only names the file.
    pub fn is_inert(&self, map: &Map, slot: &Slot) -> bool {
        let first = map.image.part_at(slot.address).is_some_and(|part| slot.address - part.range.start <= 8);
        let never_read_through =
            map.refs_to(slot.address + 1..slot.address + 16).iter().all(|it| it.kind != RefKind::Through);
        slot.address == slot.target
            && first
            && never_read_through
            && map.image.elf.addressing == Addressing::Movable
    }
}

/// The first argument of a call, if it is a small constant.
fn argument_of(map: &Map, call: &Ref) -> Option<i64> {
    match call.kind {
        RefKind::Call | RefKind::Jump => constant_before(&map.image, call.from, A0),
        _ => None,
    }
}

/// The functions that install a handler for SIGILL, with which a program can try an instruction out.
fn sigill_handlers(map: &Map) -> FxHashSet<FunctionId> {
    let imported = map
        .image
        .imports()
        .filter(|(_, import)| imports::sets_signal_handler(import))
        .map(|(address, _)| address);
    let own = map.references().set_handlers.iter().map(|&id| map.function(id));
    let own = own.filter(|it| !it.is_go).map(|it| it.range.start);
    let mut setters: Vec<_> = imported.chain(own).collect();
    let mut found = FxHashSet::default();
    // `signal` calls `sigaction`, which calls the function that makes the system call.
    for _ in 0..3 {
        let calls = setters.iter().flat_map(|&setter| map.refs_to(setter..setter + 1));
        let (known, passed_on): (Vec<&Ref>, Vec<_>) =
            calls.take(1000).partition(|call| argument_of(map, call).is_some());
        found.extend(
            known.iter().filter(|call| argument_of(map, call) == Some(SIGILL)).map(|call| call.owner),
        );
        setters = passed_on.iter().map(|call| map.function(call.owner).range.start).collect();
    }
    found
}

/// A short function that steps through pairs, looks for `AT_HWCAP`, and tests the bit of LSX or LASX.
fn may_walk_auxv(map: &Map, id: FunctionId) -> bool {
    let function = map.function(id);
    let has = |test: fn(Insn) -> bool| map.image.insns_in(function.range.clone()).any(|(_, insn)| test(insn));
    let steps = |insn| matches!(insn, Insn::Alu { op: Op::Add, rd, a, b: Operand::Imm(16), .. } if rd == a && rd != SP);
    let tests_bit = |insn| match insn {
        Insn::Alu { op, b: Operand::Imm(b), .. } => {
            matches!((op, b), (Op::And, 0x10 | 0x20) | (Op::ShiftRight, 4 | 5))
        }
        _ => matches!(insn, Insn::Pick { low: 4 | 5, len: 1, .. }),
    };
    function.len() <= 64
        && has(|insn| insn.constant().is_some_and(|(_, it)| it as u64 == AT_HWCAP))
        && has(steps)
        && has(tests_bit)
        && has(|insn| matches!(insn, Insn::Branch { test: Test::Equal, a: 1.., b: 1.., .. }))
}
