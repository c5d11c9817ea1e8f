//! What a source's `.cargo/config.toml` says about where its crates come from.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, files};
use loongsmith_report::Problem;
use toml::{Table, Value};

const MAX_FILE_SIZE: u64 = 16 << 20;

/// The name under which a step finds the fetched crates. Sources use cargo's own choice for their `vendor`.
const FETCHED: &str = "fetched-by-loongsmith";

/// The keys that say where a source is.
const LOCATION: [&str; 5] = ["registry", "git", "branch", "tag", "rev"];

pub fn read_toml(file: &Path) -> Result<Table> {
    files::read_text(file, MAX_FILE_SIZE)?.parse().map_err(|error: toml::de::Error| {
        Problem::failed(format!("`{}` is not valid TOML", file.display()))
            .note(error.to_string())
            .help("correct the file, in the source or with a patch")
    })
}

/// The tables inside the table `name`.
fn tables<'a>(parent: &'a Table, name: &str) -> impl Iterator<Item = (&'a String, &'a Table)> + use<'a> {
    let entries = parent.get(name).and_then(Value::as_table).into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name, value.as_table()?)))
}

fn set(table: &mut Table, keys: &[&str], value: impl Into<Value>) {
    match keys {
        [] => {}
        [key] => drop(table.insert((*key).to_owned(), value.into())),
        [key, rest @ ..] => {
            if let Value::Table(inner) = table.entry(*key).or_insert_with(|| Table::new().into()) {
                set(inner, rest, value);
            }
        }
    }
}

/// Registries, source replacements and patches, with absolute paths. The rest of a source's settings can name
/// programs, such as a credential provider or a compiler wrapper, and so counts only in the sandbox.
#[derive(Default)]
pub struct SourceConfig(Table);

impl SourceConfig {
    /// The settings that cargo finds from `package` up to `tree`.
    pub fn read(tree: &Path, package: &Path) -> Result<Self> {
        let dirs: Vec<_> = package.ancestors().take_while(|dir| dir.starts_with(tree)).collect();
        let mut config = Self::default();
        for dir in dirs.into_iter().rev() {
            let names = [".cargo/config", ".cargo/config.toml"].map(|name| dir.join(name));
            if let Some(file) = names.iter().find(|file| file.is_file()) {
                config.merge(&read_toml(file)?, dir);
            }
        }
        Ok(config)
    }

    fn merge(&mut self, file: &Table, dir: &Path) {
        let mut keep = |parents: &[&str], table: &Table, keys: &[&str]| {
            for &key in keys {
                let Some(text) = table.get(key).and_then(Value::as_str) else { continue };
                let is_path = ["directory", "local-registry", "path"].contains(&key);
                let value = if is_path { dir.join(text).display().to_string() } else { text.to_owned() };
                set(&mut self.0, &[parents, &[key]].concat(), value);
            }
        };
        for (name, registry) in tables(file, "registries") {
            keep(&["registries", name], registry, &["index"]);
        }
        for (name, source) in tables(file, "source") {
            keep(&["source", name], source, &LOCATION);
            keep(&["source", name], source, &["replace-with", "directory", "local-registry"]);
        }
        for (registry, patches) in tables(file, "patch") {
            for (name, patch) in patches {
                let Some(patch) = patch.as_table() else { continue };
                keep(&["patch", registry, name], patch, &LOCATION);
                keep(&["patch", registry, name], patch, &["path", "package", "version"]);
            }
        }
    }

    /// The directory of unpacked crates that stands in for the source `name`, if there is one.
    fn directory(&self, name: &str) -> Option<&str> {
        let sources = self.0.get("source")?.as_table()?;
        let replacement = |source: &&Value| sources.get(source.get("replace-with")?.as_str()?);
        let last = std::iter::successors(sources.get(name), replacement).take(sources.len()).last()?;
        last.get("directory")?.as_str()
    }

    /// The directories of crates that the source ships and uses.
    pub fn vendor_directories(&self) -> Vec<PathBuf> {
        let replaced = tables(&self.0, "source").filter(|(_, source)| source.contains_key("replace-with"));
        let mut dirs: Vec<_> =
            replaced.filter_map(|(name, _)| self.directory(name).map(PathBuf::from)).collect();
        dirs.sort();
        dirs.dedup();
        dirs
    }

    /// The settings to fetch with. They leave shipped directories out, since a patch may have changed those, and the
    /// archive serves every source with the same lock file.
    pub fn for_fetching(&self) -> Table {
        let mut config = self.0.clone();
        if let Some(Value::Table(sources)) = config.get_mut("source") {
            sources.retain(|name, _| self.directory(name).is_none());
        }
        config
    }

    /// The settings that send a step to the fetched crates, whatever mirror the source names. `vendored` is what
    /// `cargo vendor` printed, and `registries` are pairs of a name and an index.
    pub fn for_step(&self, vendored: &Table, registries: &[(String, String)]) -> Table {
        let mut config = Table::new();
        set(&mut config, &["source", FETCHED, "directory"], "vendor");
        for (name, source) in
            tables(vendored, "source").filter(|(_, source)| !source.contains_key("directory"))
        {
            // cargo refuses two names for one location.
            let is_same = |(own_name, own): &(&String, &Table)| {
                *own_name == name
                    || name != "crates-io" && LOCATION.iter().all(|key| own.get(*key) == source.get(*key))
            };
            let name = match tables(&self.0, "source").find(is_same) {
                Some((own_name, _)) if self.directory(own_name).is_some() => continue,
                Some((own_name, _)) => own_name,
                None => name,
            };
            set(&mut config, &["source", name], source.clone());
            set(&mut config, &["source", name, "replace-with"], FETCHED);
        }
        for (name, index) in registries {
            if tables(&self.0, "registries").all(|(own_name, _)| own_name != name) {
                set(&mut config, &["registries", name, "index"], index.as_str());
            }
        }
        config
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> SourceConfig {
        let mut config = SourceConfig::default();
        config.merge(&text.parse().unwrap(), Path::new("/tree"));
        config
    }

    #[test]
    fn nothing_that_names_a_program_is_used_to_fetch() {
        let config = config(
            "build.rustc-wrapper = 'x'\nregistry.global-credential-providers = ['x']\nnet.git-fetch-with-cli = true\n\
             registries.corp = { index = 'i', credential-provider = 'x' }\npatch.corp.a.path = 'a'\n\
             source.crates-io.replace-with = 'v'\nsource.v.directory = 'vendor'",
        );
        let expected = "registries.corp.index = 'i'\npatch.corp.a.path = '/tree/a'\nsource = {}";
        assert_eq!(config.for_fetching(), expected.parse().unwrap());
        assert_eq!(config.vendor_directories(), [Path::new("/tree/vendor")]);
    }

    #[test]
    fn a_step_keeps_the_sources_names_and_its_shipped_directory() {
        let config = config(
            "source.crates-io.replace-with = 'vendored-sources'\nsource.vendored-sources.directory = 'third'\n\
             source.own = { registry = 'i', replace-with = 'loop' }\nsource.loop.replace-with = 'own'",
        );
        let vendored = "source.crates-io.replace-with = 'vendored-sources'\nsource.vendored-sources.directory = 'vendor'\n\
                        source.i = { registry = 'i', replace-with = 'vendored-sources' }";
        let expected = format!(
            "source.{FETCHED}.directory = 'vendor'\nsource.own = {{ registry = 'i', replace-with = '{FETCHED}' }}\n\
             registries.corp.index = 'i'"
        );
        let registries = [("corp".to_owned(), "i".to_owned())];
        assert_eq!(config.for_step(&vendored.parse().unwrap(), &registries), expected.parse().unwrap());
    }
}
