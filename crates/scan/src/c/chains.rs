//! `#if` chains that choose by architecture.

use std::ops::BitOr;

use rustc_hash::FxHashMap;

use crate::{
    arch::{
        Arch::{Loong, X86},
        Named,
    },
    c::{
        Checker,
        lex::{Lexer, Syntax},
        names::Use,
        outline::{Item, ItemKind},
    },
    flow::{self, Chain},
    limit::Limit,
    rules::{arch_gate, arch_list, wrong_macro},
    tree::FileId,
    truth::Truth,
};

const NAMES: Limit = Limit::new(24, "the uses of what an x86 branch defines after its first {} names");
const TYPES: &[&str] = &["void", "char", "short", "long", "float", "double", "signed", "unsigned", "bool"];

/// Where one file first tests each macro, and where it defines it.
#[derive(Default)]
struct Macros<'a> {
    first_test: FxHashMap<&'a str, usize>,
    definitions: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Macros<'a> {
    fn of(steps: &'a [Item]) -> Self {
        let mut all = Self::default();
        for (number, step) in steps.iter().enumerate() {
            step.macros().for_each(|name| _ = all.first_test.entry(name).or_insert(number));
            if let ItemKind::Define { name, body: Some(_), .. } = &step.kind {
                all.definitions.entry(name).or_default().push(number);
            }
        }
        all
    }
}

impl Checker<'_> {
    pub(super) fn chains(&mut self, file: FileId) {
        let outline = self.index.outline(file);
        let steps = &outline.steps;
        let own_macros = std::cell::LazyCell::new(|| Macros::of(steps));
        for chain in flow::chains(steps.iter().map(Item::control)) {
            let heads = || chain.branches.iter().map(|branch| &steps[branch.start]);
            let named = heads().map(Item::named).fold(Named::default(), BitOr::bitor);
            self.fences(file, &chain);
            if !named.any_cpu() || (chain.branches[0].start == 0 && outline.has_include_guard()) {
                continue;
            }
            heads().for_each(|head| self.wrong_macros(file, head));
            if self.targets[Loong].within(file, chain.end) == Truth::No || named.has(Loong) {
                continue;
            }
            let stops = chain.branches.iter().cloned().flatten().any(|step| {
                matches!(steps[step].kind, ItemKind::Error(_)) && self.only_loongarch(file, step).possible()
            });
            if stops || (named.has(X86) && self.undefined_names(file, &chain, &own_macros)) {
                continue;
            }
            let line = steps[chain.branches[0].start].line;
            let reach = self.targets[Loong].compiled(file);
            if let Some(list) = word_size_list(steps, &chain) {
                let reach = self.targets[Loong].reach(file, chain.branches[1].start);
                self.hits.extend(list.map(|name| arch_list::WORD_SIZE.at(file, line, name, reach)));
            } else if named.omits_loongarch(arch_list::MIN_FAMILIES) && !self.is_served(file, &chain) {
                self.hits
                    .extend(named.families().map(|family| arch_list::OMITS.at(file, line, family, reach)));
            }
        }
    }

    /// Whether LoongArch takes the same branch as x86-64, through a test such as `__LP64__`.
    fn is_served(&mut self, file: FileId, chain: &Chain) -> bool {
        let steps = &self.index.outline(file).steps;
        chain.branches.iter().any(|branch| {
            steps[branch.start].condition().is_some_and(|text| !text.contains('!'))
                && self.targets[Loong].within(file, branch.start) >= Truth::Likely
        })
    }

    /// A fence in x86's branch of a chain that gives LoongArch no branch at all.
    fn fences(&mut self, file: FileId, chain: &Chain) {
        let steps = &self.index.outline(file).steps;
        for branch in &chain.branches {
            for step in branch.clone().skip(1).take_while(|step| steps[*step].control().is_none()) {
                if let ItemKind::Spot { subject, .. } = &steps[step].kind
                    && subject.ends_with("fence")
                    && self.targets[X86].reach(file, step) >= Truth::Likely
                    && !chain.branches.iter().any(|it| self.targets[Loong].within(file, it.start).possible())
                {
                    let reach = self.targets[Loong].reach(file, chain.end);
                    self.hits.push(arch_gate::NO_FENCE.at(file, steps[step].line, &**subject, reach));
                }
            }
        }
    }

    fn wrong_macros(&mut self, file: FileId, step: &Item) {
        let is_right =
            |name| Named::by(name).has(Loong) && !wrong_macro::is_wrong(name) && name.starts_with("__");
        if step.macros().any(is_right) {
            return;
        }
        let (text, mut line, mut done) = (step.condition().unwrap_or_default(), step.line, 0);
        for token in
            Lexer::new(text.as_bytes(), Syntax::C).filter(|token| wrong_macro::is_wrong(token.text()))
        {
            line += text[done..token.at].matches('\n').count() as u32;
            done = token.at;
            if self.index.definers(token.text(), file).is_empty()
                && !self.targets[Loong].defined(file, token.text()).possible()
            {
                self.hits.push(wrong_macro::MACRO.at(file, line, token.text(), Truth::Yes));
            }
        }
    }

    /// Reports what x86-64's branch defines, LoongArch's does not, and the code then uses.
    fn undefined_names(&mut self, file: FileId, chain: &Chain, own_macros: &Macros) -> bool {
        let (steps, reach) = (&self.index.outline(file).steps, self.targets[Loong].reach(file, chain.end));
        let only_x86 = chain.branches.iter().find(|branch| {
            self.targets[X86].within(file, branch.start).possible()
                && !self.targets[Loong].within(file, branch.start).possible()
        });
        let Some(branch) = only_x86 else { return false };
        if !reach.possible() {
            return false;
        }
        // If x86-64 may not take the branch either, the uses are probably under the same switch.
        let reach = reach.min(self.targets[X86].within(file, branch.start));
        let mut names: Vec<Box<str>> = Vec::new();
        for step in branch.clone() {
            if let ItemKind::Define { name, body: Some(_), .. } = &steps[step].kind
                && self.targets[X86].within(file, step).possible()
            {
                names.push(name.clone());
            } else if let ItemKind::Include(path) = &steps[step].kind
                && let [header] = self.index.resolve(file, path)[..]
                && !self.targets[Loong].compiled(header).possible()
            {
                for (number, step) in self.index.outline(header).steps.iter().enumerate() {
                    if NAMES.stops(names.len()) {
                        break;
                    }
                    if let ItemKind::Define { name, body: Some(body), .. } = &step.kind
                        && !body.is_empty()
                        && self.targets[X86].reach(header, number) >= Truth::Likely
                    {
                        names.push(name.clone());
                    }
                }
            }
        }
        let bytes = steps[branch.start].at..steps[branch.end].at;
        let own = self.uses.names(self.index, file);
        let globals = &own.globals[own.globals.partition_point(|(at, _)| *at < bytes.start)..];
        let mut in_code =
            Vec::from_iter(globals.iter().take_while(|(at, _)| *at < bytes.end).map(|it| it.1.clone()));
        in_code.sort();
        in_code.dedup();
        // A short name would match unrelated identifiers.
        in_code.retain(|name| name.len() > 3 && !TYPES.contains(&&**name));
        names.append(&mut in_code);

        let before = self.hits.len();
        for name in NAMES.cut(&names) {
            // A name that the file tests before defining it may come from a system header.
            let tested = || own_macros.first_test.get(&**name).is_some_and(|step| *step < branch.start);
            let mut own = own_macros.definitions.get(&**name).into_iter().flatten();
            let for_a_while = own.any(|step| self.targets[Loong].within(file, *step).possible());
            if for_a_while
                || name.starts_with("__")
                || tested()
                || self.targets[Loong].defined(file, name).possible()
            {
                continue;
            }
            let used = match self.used(file, name, Use::Any) {
                Truth::No => self.called_from_other_source(file, name),
                used => used,
            };
            if used.possible()
                && !self.project_defines(file, name)
                && !self.defined_in_code(&self.index.users(file), name)
            {
                self.hits.push(arch_gate::UNDEFINED.at(
                    file,
                    steps[chain.branches[0].start].line,
                    &**name,
                    reach.min(used),
                ));
            }
        }
        self.hits.len() > before
    }
}

/// The CPUs of `#if A64 || B64`, if it defines something of 64 bits, and its `#else` something of 32.
fn word_size_list<'a>(steps: &'a [Item], chain: &Chain) -> Option<impl Iterator<Item = &'a str>> {
    let [wide, narrow] = &chain.branches[..] else { return None };
    let defines = |branch: &std::ops::Range<usize>, sizes: [&str; 2]| {
        steps[branch.clone()].iter().any(|step| {
            matches!(&step.kind, ItemKind::Define { name, body: Some(body), .. } if name.contains(sizes[0]) || sizes.contains(&&**body))
        })
    };
    let list = || steps[wide.start].macros();
    let all_wide = list().all(|name| Named::by(name).any_cpu() || name == "_WIN64")
        && list().all(|name| !name.contains("386"));
    (all_wide && list().count() > 1 && defines(wide, ["64", "8"]) && defines(narrow, ["32", "4"])).then(list)
}
