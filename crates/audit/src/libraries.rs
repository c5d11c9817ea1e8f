//! Follows `DT_NEEDED` and the interpreter as the loader would, and audits what they lead to.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use loongsmith_elf::{FileKind, FoundThrough, Ident, Loadability, Root, SystemSearch, origin_relative};
use loongsmith_target::{LIBRARY_DIRS, Loader};

use crate::{
    collect::collect,
    options::Options,
    rules::{library, rpath::without_dots},
    subject::{Examined, Link},
};

/// Adds the needed libraries to `files`, and returns the names of those that went unchecked.
pub fn follow(files: &mut Vec<Examined>, excluded: &mut Vec<String>, options: &Options) -> Vec<String> {
    let mut resolver = Resolver::new(files, options);
    let mut unchecked = BTreeSet::new();
    let mut start = 0;
    // A generation at a time, so that the libraries of each are examined side by side.
    while start < files.len() {
        let generation = start..files.len();
        start = files.len();
        let mut wanted = Vec::new();
        for user in generation {
            let needs = files[user].file.needs.clone();
            for name in needs.interpreter.into_iter().chain(needs.libraries) {
                let found = resolver.find(&name, files, user);
                if found.is_none() {
                    files[user].links.push(Link { name: name.clone(), provider: None });
                }
                match found {
                    Some(provider) => wanted.push((user, name, provider)),
                    None if resolver.sysroot.is_some() => {
                        library::report_missing(&mut files[user].file, &name, options)
                    }
                    None => {
                        unchecked.insert(file_name(&name).to_owned());
                    }
                }
            }
        }
        resolver.audit_new(&wanted, files, excluded);
        for (user, name, provider) in wanted {
            let index = match provider {
                Provider::Input(index) => Some(index),
                Provider::OffPath { index, is_installed } => {
                    let path = files[index].file.path.clone();
                    library::report_off_path(&mut files[user], &name, &path, is_installed);
                    Some(index)
                }
                Provider::Disk { path, needs_ldconfig } => {
                    if needs_ldconfig {
                        files[user].file.remark(library::not_cached(&name));
                    }
                    resolver.audited.get(&path).copied().flatten()
                }
                Provider::NotElf(path) => {
                    files[user].file.fail(library::not_elf(&name, &path));
                    files[user].links.push(Link { name, provider: None });
                    continue;
                }
            };
            files[user].links.push(Link { name: name.clone(), provider: index });
            let Some(index) = index else {
                unchecked.insert(file_name(&name).to_owned());
                continue;
            };
            if let Some(finding) = library::missing_versions(&files[user].dynamic, &name, &files[index]) {
                files[user].file.fail(finding);
            }
        }
    }
    unchecked.into_iter().collect()
}

enum Provider {
    Input(usize),
    /// An input to which nothing leads the loader. If its user lies in the sysroot, no installer will change that.
    OffPath {
        index: usize,
        is_installed: bool,
    },
    /// A path with no links left in it.
    Disk {
        path: PathBuf,
        needs_ldconfig: bool,
    },
    /// A file at which the loader gives up.
    NotElf(PathBuf),
}

impl Provider {
    /// `None` for what the loader passes over.
    fn at(path: PathBuf, needs_ldconfig: bool) -> Option<Self> {
        // Opening a pipe would wait for ever.
        if !path.is_file() {
            return None;
        }
        match Loadability::of(&Ident::read_head(&path).ok()?, Ident::LOONGARCH64) {
            Loadability::Loadable => Some(Self::Disk { path, needs_ldconfig }),
            Loadability::Foreign => None,
            Loadability::Invalid => Some(Self::NotElf(path)),
        }
    }
}

struct Resolver<'a> {
    options: &'a Options,
    sysroot: Option<Root>,
    /// Those that the sysroot has come first.
    loaders: Vec<(Loader, SystemSearch)>,
    /// The libraries among the inputs, by soname and by file name.
    inputs: HashMap<String, Vec<usize>>,
    /// Each file on disk that has been looked at, and its index if it has a report.
    audited: HashMap<PathBuf, Option<usize>>,
    /// The directories that a library gets from the `DT_RPATH` of those above it.
    inherited: HashMap<usize, Vec<SearchDir>>,
}

#[derive(Clone)]
enum SearchDir {
    Host(PathBuf),
    InSysroot(PathBuf),
}

impl<'a> Resolver<'a> {
    fn new(files: &[Examined], options: &'a Options) -> Self {
        let sysroot = options.sysroot.as_deref().map(Root::new);
        let mut loaders = Vec::new();
        if let Some(root) = &sysroot {
            for loader in Loader::ALL {
                let Ok(search) = SystemSearch::of_loader(root, loader);
                loaders.push((loader, search));
            }
            loaders.sort_by_cached_key(|(loader, _)| root.resolve(loader.path.as_ref()).is_none());
        }
        let (mut inputs, mut audited) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (index, examined) in files.iter().enumerate() {
            if examined.file.is_loongarch64() && examined.file.kind == FileKind::Library {
                for name in examined.file.soname.as_deref().into_iter().chain([examined.place.name()]) {
                    inputs.entry(name.to_owned()).or_default().push(index);
                }
                if let Some(path) = examined.place.disk.as_ref().and_then(|path| path.canonicalize().ok()) {
                    audited.insert(path, Some(index));
                }
            }
        }
        Self { options, sysroot, loaders, inputs, audited, inherited: HashMap::new() }
    }

    fn find(&self, name: &str, files: &[Examined], index: usize) -> Option<Provider> {
        let user = &files[index];
        let real = user.place.disk.as_ref().and_then(|path| path.canonicalize().ok());
        let is_installed =
            self.sysroot.as_ref().zip(real).is_some_and(|(root, real)| root.inner_path(&real).is_some());
        let candidates = self.inputs.get(file_name(name)).map_or(&[][..], Vec::as_slice);
        let by_rpath = |&&library: &&usize| is_on_rpath(user, name, &files[library]);
        let by_install = |&&library: &&usize| {
            !is_installed
                && (name.contains('/')
                    || is_installable(user, &files[library])
                    || is_loaded_beside(files, user, name, library))
        };
        let in_inputs = || {
            candidates
                .iter()
                .find(by_rpath)
                .or(candidates.iter().find(by_install))
                .map(|&it| Provider::Input(it))
        };
        let off_path = || candidates.first().map(|&index| Provider::OffPath { index, is_installed });
        if self.sysroot.is_none() && self.options.library_dirs.is_empty() {
            return in_inputs().or_else(off_path);
        }
        let in_dirs = |dirs: &[SearchDir], name: &str| {
            dirs.iter().find_map(|dir| match dir {
                SearchDir::Host(dir) => Provider::at(dir.join(name).canonicalize().ok()?, false),
                SearchDir::InSysroot(dir) => {
                    Provider::at(self.sysroot.as_ref()?.resolve(&dir.join(name))?, false)
                }
            })
        };
        let given: Vec<_> = self.options.library_dirs.iter().cloned().map(SearchDir::Host).collect();
        if name.contains('/') {
            return in_dirs(&[SearchDir::InSysroot("/".into())], name)
                .or_else(in_inputs)
                .or_else(|| in_dirs(&given, file_name(name)));
        }
        in_dirs(&self.search_path(user, index), name)
            .or_else(in_inputs)
            .or_else(|| in_dirs(&given, name))
            .or_else(|| self.find_in_system(name, user))
            .or_else(off_path)
    }

    fn find_in_system(&self, name: &str, user: &Examined) -> Option<Provider> {
        let (root, needs) = (self.sysroot.as_ref()?, &user.file.needs);
        // A library names no interpreter, but it may name its C library.
        let named = needs.interpreter.iter().chain(&needs.libraries).find_map(|name| Loader::named(name));
        let (_, search) =
            self.loaders.iter().find(|(loader, _)| named.is_none_or(|named| named == *loader))?;
        let mut candidates = search.candidates(name).into_iter();
        candidates
            .find_map(|(path, through)| Provider::at(root.resolve(&path)?, through == FoundThrough::Config))
    }

    fn search_path(&self, user: &Examined, index: usize) -> Vec<SearchDir> {
        let real = user.place.disk.as_ref().and_then(|path| path.canonicalize().ok());
        let origin = real.as_deref().and_then(Path::parent);
        let own = user.dynamic.search_path.iter().filter_map(|entry| match origin_relative(entry) {
            Some(rest) => {
                let directory = origin?.join(rest);
                let inside = self.sysroot.as_ref().and_then(|sysroot| sysroot.inner_path(&directory));
                Some(inside.map_or(SearchDir::Host(directory), SearchDir::InSysroot))
            }
            None => entry.starts_with('/').then(|| SearchDir::InSysroot(entry.into())),
        });
        let mut dirs: Vec<_> = own.collect();
        if user.dynamic.search_path_is_inherited
            && let Some(inherited) = self.inherited.get(&index)
        {
            dirs.extend_from_slice(inherited);
        }
        dirs
    }

    fn audit_new(
        &mut self,
        wanted: &[(usize, String, Provider)],
        files: &mut Vec<Examined>,
        excluded: &mut Vec<String>,
    ) {
        let (mut paths, mut users) = (Vec::new(), Vec::new());
        for (user, _, provider) in wanted {
            if let Provider::Disk { path, .. } = provider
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
            let passed_on = if user.dynamic.search_path_is_inherited {
                self.search_path(user, users[input])
            } else {
                self.inherited.get(&users[input]).cloned().unwrap_or_default()
            };
            self.inherited.insert(files.len(), passed_on);
            self.audited.insert(paths[input].clone(), Some(files.len()));
            // Once loaded, a library serves everyone who asks for its soname.
            if let Some(soname) = &library.file.soname {
                self.inputs.entry(soname.clone()).or_default().push(files.len());
            }
            files.push(library);
        }
    }
}

/// The directory of a file, as its package or the inputs have it.
fn directory(examined: &Examined) -> PathBuf {
    let path = &examined.file.path;
    let path = path
        .rsplit_once('!')
        .map_or(examined.place.origin.canonicalize().unwrap_or_default(), |it| Path::new("/").join(it.1));
    path.parent().unwrap_or(&path).to_owned()
}

/// Packages are installed side by side, so the library may be another one's.
fn is_on_rpath(user: &Examined, name: &str, library: &Examined) -> bool {
    let place = |entry: &String| {
        without_dots(&origin_relative(entry).map_or(entry.into(), |rest| directory(user).join(rest)))
    };
    user.dynamic.search_path.iter().map(place).any(|place| match &library.place.disk {
        Some(disk) if user.place.disk.is_some() => {
            place
                .join(name)
                .canonicalize()
                .is_ok_and(|found| disk.canonicalize().is_ok_and(|own| own == found))
                || !place.exists() && directory(library).ends_with(place.strip_prefix("/").unwrap_or(&place))
        }
        _ => place == directory(library),
    })
}

/// Whether the library was named by itself, or lies where an installer would put it on the loader's path.
fn is_installable(user: &Examined, library: &Examined) -> bool {
    let is_named = library.place.is_dependency || library.file.path.len() == library.place.input_len;
    let is_usual =
        |dir: &&str| directory(library).ends_with(dir.trim_start_matches("/usr").trim_start_matches('/'));
    is_named || !user.in_wheel && !library.in_wheel && LIBRARY_DIRS.iter().any(is_usual)
}

/// Whether some file that needs `user` has an rpath to the library too, and needs it or passes that rpath on.
fn is_loaded_beside(files: &[Examined], user: &Examined, name: &str, library: usize) -> bool {
    let needs = |file: &Examined, name: &str| file.file.needs.libraries.iter().any(|needed| needed == name);
    let own_name = user.file.soname.as_deref().unwrap_or(user.place.name());
    let mut users = files.iter().filter(|file| needs(file, own_name));
    users.any(|file| {
        (file.dynamic.search_path_is_inherited || needs(file, name))
            && is_on_rpath(file, name, &files[library])
    })
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
