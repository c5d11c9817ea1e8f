//! Checks that cross files: one file asks another about the CPU, or guards a call of the other's kernel.
//!
//! Each file is first judged alone. The few that this can change are then opened again.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use loongsmith_elf::FileKind;
use loongsmith_reach::{Callers, KernelCall, Links};
use loongsmith_report::Verdict;
use loongsmith_target::{Feature, Features};

use crate::{
    collect::reopen,
    gap::Gap,
    judge::judge,
    options::Options,
    rules::isa_call,
    subject::{Examined, Judged, scope},
    symbols::Wanted,
};

pub fn link(files: &mut [Examined], options: &Options) -> Option<Gap> {
    let open: Vec<_> = (0..files.len()).filter(|&index| verdict(&files[index]) != Verdict::Fits).collect();
    if open.is_empty() || files.len() < 2 || options.strict {
        return None;
    }
    let mut linker = Linker { files, options, links: HashMap::new() };
    linker.ask_libraries(&open, Features::NONE);
    linker.judge_again(
        open.iter().copied().filter(|index| linker.links.contains_key(index)).collect(),
        Callers::Unknown,
    );

    let is_library = |index: &usize| {
        let examined = &linker.files[*index];
        examined.file.kind == FileKind::Library && verdict(examined) != Verdict::Fits
    };
    let (libraries, plugins): (Vec<_>, _) =
        open.into_iter().filter(is_library).partition(|&it| linker.users(it).next().is_some());
    linker.judge_plugins(plugins);
    let excused = linker.judge_kernels(&libraries);
    (!excused.is_empty()).then_some(Gap::KernelCallers(excused))
}

fn verdict(examined: &Examined) -> Verdict {
    examined.judged.as_ref().map_or(Verdict::Fits, |judged| judged.report.verdict)
}

struct Linker<'a> {
    files: &'a mut [Examined],
    options: &'a Options,
    /// For the files that have answers from others.
    links: HashMap<usize, Links>,
}

/// A library as it is if its users guard all its kernels.
struct Excused {
    judged: Judged,
    kernels: Vec<(Feature, BTreeSet<String>)>,
    checks_cpu: bool,
}

impl Linker<'_> {
    fn links(&self, index: usize, callers: Callers) -> Links {
        Links { callers, ..self.links.get(&index).cloned().unwrap_or_default() }
    }

    /// The files that need a library.
    fn users(&self, library: usize) -> impl Iterator<Item = usize> {
        (0..self.files.len())
            .filter(move |&user| self.files[user].links.iter().any(|it| it.provider == Some(library)))
    }

    fn judge_again(&mut self, indices: Vec<usize>, callers: Callers) {
        let judged = reopen(
            self.files,
            &indices,
            self.options,
            |it| self.links(it, callers),
            |_, subject| judge(subject),
        );
        judged.into_iter().for_each(|(index, judged)| self.files[index].judged = Some(judged));
    }

    /// Finds what each import of `users` returns on a CPU that lacks one of the user's features, or of `more`.
    fn ask_libraries(&mut self, users: &[usize], more: Features) {
        let mut questions = BTreeMap::<usize, Vec<_>>::new();
        for &user in users {
            let (libraries, examined) = (scope(self.files, user), &self.files[user]);
            for import in &examined.symbols.imports {
                let version = import.version.map(|index| &*examined.dynamic.version_needs[index].version);
                if version.is_some_and(|it| it.starts_with("GLIBC")) {
                    continue;
                }
                let wanted = Wanted::new(&import.name, version);
                if let Some(&library) = libraries.iter().find(|&&it| self.files[it].symbols.defines(&wanted))
                {
                    questions.entry(library).or_default().push((
                        user,
                        &*import.name,
                        examined.file.used().with(more),
                    ));
                }
            }
        }
        let libraries = Vec::from_iter(questions.keys().copied());
        let answers = reopen(
            self.files,
            &libraries,
            self.options,
            |_| Links::default(),
            |library, subject| {
                let ask = |&(user, name, features): &(usize, &str, Features)| {
                    Ok((user, name.to_owned(), subject.code.answers(name, features)?))
                };
                questions[&library].iter().map(ask).collect::<Result<Vec<_>, _>>()
            },
        );
        for (user, name, answers) in answers.into_values().flatten().filter(|it| !it.2.is_empty()) {
            self.links.entry(user).or_default().answers.insert(name, answers);
        }
    }

    /// A library that a file with a CPU check names for `dlopen` may be one of several builds.
    fn judge_plugins(&mut self, mut plugins: Vec<usize>) {
        plugins.retain(|&plugin| verdict(&self.files[plugin]) == Verdict::Fails);
        let loads = |&index: &usize| !plugins.is_empty() && self.files[index].symbols.imports("dlopen");
        let loaders: Vec<_> = (0..self.files.len()).filter(loads).collect();
        let named = reopen(
            self.files,
            &loaders,
            self.options,
            |_| Links::default(),
            |loader, subject| {
                let is_named = |&&plugin: &&usize| {
                    plugin != loader
                        && memchr::memmem::find(subject.elf.bytes, self.files[plugin].place.name().as_bytes())
                            .is_some()
                };
                let named: Vec<_> = plugins.iter().filter(is_named).copied().collect();
                Ok(if !named.is_empty() && subject.code.checks_cpu()? { named } else { Vec::new() })
            },
        );
        let named: BTreeSet<_> = named.into_values().flatten().collect();
        self.judge_again(named.into_iter().collect(), Callers::Doubtful);
    }

    /// Returns the paths of the libraries that fit because no input calls a kernel of theirs unchecked.
    fn judge_kernels(&mut self, libraries: &[usize]) -> Vec<String> {
        let above = |used: Features| used.without(self.options.target.features).iter();
        let mut excused = reopen(
            self.files,
            libraries,
            self.options,
            |it| self.links(it, Callers::Checked),
            |_, subject| {
                let judged = judge(subject)?;
                let kernels =
                    above(subject.code.counts().features()).map(|it| Ok((it, subject.code.kernels(it)?)));
                let kernels = kernels.collect::<Result<_, loongsmith_elf::Error>>()?;
                Ok(Excused { judged, kernels, checks_cpu: subject.code.checks_cpu()? })
            },
        );
        excused.retain(|_, library| library.kernels.iter().any(|(_, names)| !names.is_empty()));

        // A file may take a symbol from a library that only its own libraries need.
        let imports_from = |user: usize, (&library, excused): (&usize, &Excused)| {
            let is_kernel = |name: &str| excused.kernels.iter().any(|(_, names)| names.contains(name));
            self.files[user].symbols.imports.iter().any(|import| is_kernel(&import.name))
                && (self.files[user].file.kind == FileKind::Library
                    || scope(self.files, user).contains(&library))
        };
        let used = |user| {
            Vec::from_iter(excused.iter().filter(|&it| imports_from(user, it)).map(|(&library, _)| library))
        };
        let used: BTreeMap<_, _> =
            (0..self.files.len()).map(|user| (user, used(user))).filter(|it| !it.1.is_empty()).collect();
        let users = Vec::from_iter(used.keys().copied());
        self.ask_libraries(&users, excused.values().flat_map(|it| &it.kernels).map(|it| it.0).collect());
        let calls = reopen(
            self.files,
            &users,
            self.options,
            |it| self.links(it, Callers::Unknown),
            |user, subject| {
                let mut calls = Vec::new();
                for &library in &used[&user] {
                    for (feature, names) in &excused[&library].kernels {
                        calls.extend(
                            subject
                                .code
                                .judge_calls(names, *feature)?
                                .into_iter()
                                .map(|it| (library, *feature, it)),
                        );
                    }
                }
                Ok((calls, subject.code.checks_cpu()?))
            },
        );

        let (mut paths, mut doubtful) = (Vec::new(), Vec::new());
        for (library, Excused { judged, checks_cpu, .. }) in excused {
            let mut own: Vec<(usize, Feature, &KernelCall)> = Vec::new();
            let (mut are_read, mut do_check) = (true, true);
            for user in users.iter().filter(|user| used[user].contains(&library)) {
                let Some((calls, user_checks_cpu)) = calls.get(user) else {
                    are_read = false;
                    continue;
                };
                do_check &= user_checks_cpu;
                own.extend(
                    calls
                        .iter()
                        .filter(|it| it.0 == library)
                        .map(|(_, feature, call)| (*user, *feature, call)),
                );
            }
            let worst = own.iter().map(|(.., call)| call.reachability.verdict()).max();
            let has_own_dispatch = verdict(&self.files[library]) != Verdict::Fails;
            let is_guarded = worst == Some(Verdict::Fits) && do_check;
            if !are_read {
                continue;
            } else if has_own_dispatch || is_guarded {
                // The library has done its part, and each call is its user's to answer for.
                let path = self.files[library].file.path.clone();
                for (user, feature, call) in own {
                    isa_call::report(&mut self.files[user], call, feature, &path, self.options);
                }
                // What a build makes will have users that are not among the inputs.
                if is_guarded || !self.options.are_outputs {
                    paths.extend((judged.report.verdict == Verdict::Fits).then_some(path));
                    self.files[library].judged = Some(judged);
                }
            } else if worst == Some(Verdict::Unproven) && do_check && !checks_cpu {
                doubtful.push(library);
            }
        }
        self.judge_again(doubtful, Callers::Doubtful);
        paths
    }
}
