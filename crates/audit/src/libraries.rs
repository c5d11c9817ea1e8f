//! Follows `DT_NEEDED` and the interpreter as the loader would, and audits what they lead to.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use crate::{
    Kind, Options,
    collect::collect,
    examine::Examined,
    rules::library,
    sysroot::{self, Sysroot},
};

/// Adds the needed libraries to `files`, and returns the names of those that went unchecked.
pub fn follow(files: &mut Vec<Examined>, excluded: &mut Vec<String>, options: &Options) -> Vec<String> {
    let mut loader = Loader::new(files, options);
    let mut unchecked = BTreeSet::new();
    let in_wheels = files
        .iter()
        .filter(|examined| examined.in_wheel)
        .map(|examined| examined.file.path.clone().into())
        .collect();
    let mut start = 0;
    // A generation at a time, so that the libraries of each are examined side by side.
    while start < files.len() {
        let generation = start..files.len();
        start = files.len();
        let mut wanted = Vec::new();
        for user in generation {
            let needs = files[user].file.needs.clone();
            for name in needs.interpreter.into_iter().chain(needs.libraries) {
                match loader.find(&name, &files[user], user) {
                    Some(provider) => wanted.push((user, name, provider)),
                    None if loader.sysroot.is_some() => {
                        library::report_missing(&mut files[user].file, &name, options)
                    }
                    None => drop(unchecked.insert(file_name(&name).to_owned())),
                }
            }
        }
        loader.audit_new(&wanted, files, excluded);
        for (user, name, provider) in wanted {
            let index = match provider {
                Provider::Input(index) => Some(index),
                Provider::Disk(path) => loader.audited.get(&path).copied().flatten(),
            };
            match index {
                Some(index) => {
                    let missing = library::missing_versions(&files[user].dynamic, &name, &files[index]);
                    missing.into_iter().for_each(|finding| files[user].file.fail(finding));
                    let astray = library::out_of_reach(&files[user], &name, &files[index], &in_wheels);
                    astray.into_iter().for_each(|finding| files[user].file.remark(finding));
                }
                None => drop(unchecked.insert(file_name(&name).to_owned())),
            }
        }
    }
    unchecked.into_iter().collect()
}

enum Provider {
    Input(usize),
    /// A path with no links left in it.
    Disk(PathBuf),
}

struct Loader<'a> {
    options: &'a Options,
    sysroot: Option<Sysroot>,
    /// The libraries among the inputs, by soname and by file name.
    inputs: HashMap<String, usize>,
    /// Each file on disk that has been looked at, and its index if it has a report.
    audited: HashMap<PathBuf, Option<usize>>,
    /// The folders that a library gets from the `DT_RPATH` of those above it.
    inherited: HashMap<usize, Vec<Folder>>,
}

#[derive(Clone)]
enum Folder {
    Host(PathBuf),
    InSysroot(PathBuf),
}

impl<'a> Loader<'a> {
    fn new(files: &[Examined], options: &'a Options) -> Self {
        let sysroot = options.sysroot.as_deref().map(Sysroot::new);
        let (mut inputs, mut audited) = (HashMap::new(), HashMap::new());
        for (index, examined) in files.iter().enumerate() {
            if examined.file.is_loongarch64() && examined.file.kind == Kind::Library {
                for name in examined.file.soname.as_deref().into_iter().chain([examined.place.name()]) {
                    inputs.entry(name.to_owned()).or_insert(index);
                }
                audited.extend(
                    examined
                        .place
                        .disk
                        .as_ref()
                        .and_then(|path| Some((path.canonicalize().ok()?, Some(index)))),
                );
            }
        }
        Self { options, sysroot, inputs, audited, inherited: HashMap::new() }
    }

    fn find(&self, name: &str, user: &Examined, index: usize) -> Option<Provider> {
        let among_inputs = || self.inputs.get(file_name(name)).map(|&index| Provider::Input(index));
        if self.sysroot.is_none() && self.options.library_dirs.is_empty() {
            return among_inputs();
        }
        let in_folders = |folders: &[Folder], name: &str| {
            let mut candidates = folders.iter().filter_map(|folder| match folder {
                Folder::Host(folder) => folder.join(name).canonicalize().ok(),
                Folder::InSysroot(folder) => self.sysroot.as_ref()?.resolve(&folder.join(name)),
            });
            // The loader passes over a library for another machine.
            candidates.find(|path| sysroot::may_be_loongarch(path)).map(Provider::Disk)
        };
        let given: Vec<_> = self.options.library_dirs.iter().cloned().map(Folder::Host).collect();
        if name.contains('/') {
            return in_folders(&[Folder::InSysroot("/".into())], name)
                .or_else(among_inputs)
                .or_else(|| in_folders(&given, file_name(name)));
        }
        let system = self.sysroot.iter().flat_map(Sysroot::library_folders).cloned().map(Folder::InSysroot);
        in_folders(&self.search_path(user, index), name)
            .or_else(among_inputs)
            .or_else(|| in_folders(&given, name))
            .or_else(|| in_folders(&system.collect::<Vec<_>>(), name))
    }

    fn search_path(&self, user: &Examined, index: usize) -> Vec<Folder> {
        let real = user.place.disk.as_ref().and_then(|path| path.canonicalize().ok());
        let origin = real.as_deref().and_then(Path::parent);
        let own = user.dynamic.search_path.iter().filter_map(|entry| {
            match entry.strip_prefix("$ORIGIN").or(entry.strip_prefix("${ORIGIN}")) {
                Some(rest) => {
                    let folder = origin?.join(rest.trim_start_matches('/'));
                    let inside = self.sysroot.as_ref().and_then(|sysroot| sysroot.inner_path(&folder));
                    Some(inside.map_or(Folder::Host(folder), Folder::InSysroot))
                }
                None => entry.starts_with('/').then(|| Folder::InSysroot(entry.into())),
            }
        });
        let inherited = self.inherited.get(&index).filter(|_| user.dynamic.search_path_is_inherited);
        own.chain(inherited.into_iter().flatten().cloned()).collect()
    }

    fn audit_new(
        &mut self,
        wanted: &[(usize, String, Provider)],
        files: &mut Vec<Examined>,
        excluded: &mut Vec<String>,
    ) {
        let (mut paths, mut users) = (Vec::new(), Vec::new());
        for (user, _, provider) in wanted {
            if let Provider::Disk(path) = provider
                && !self.audited.contains_key(path)
            {
                self.audited.insert(path.clone(), None);
                paths.push(path.clone());
                users.push(*user);
            }
        }
        let found = collect(&paths, self.options, true);
        excluded.extend(found.excluded);
        for mut library in found.files {
            let input = library.place.order[0] as usize;
            let user = &files[users[input]];
            library.file.needed_by = Some(user.file.path.clone());
            let passed_on = match user.dynamic.search_path_is_inherited {
                true => self.search_path(user, users[input]),
                false => self.inherited.get(&users[input]).cloned().unwrap_or_default(),
            };
            self.inherited.insert(files.len(), passed_on);
            self.audited.insert(paths[input].clone(), Some(files.len()));
            // Once loaded, a library serves everyone who asks for its soname.
            if let Some(soname) = &library.file.soname {
                self.inputs.entry(soname.clone()).or_insert(files.len());
            }
            files.push(library);
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
