//! The passwords and tokens that a port is given, which no log, message or release may repeat.

use std::{
    io::{BufRead, BufReader, BufWriter, Write},
    path::Path,
};

use loongsmith_base::{
    Result, files,
    redact::{self, Secrets},
};

use crate::unit::Unit;

/// A shorter value would be found in any text.
const MIN_SECRET_LEN: usize = 4;

/// Those in the URLs of the recipes and of the options, and the values of options that are named like secrets.
pub fn secrets_of<'a>(units: impl IntoIterator<Item = &'a Unit>) -> Secrets {
    let mut secrets = Secrets::default();
    for unit in units {
        secrets.add_urls(&unit.port.document.text);
        for (name, value) in unit.options.iter().chain(&unit.local_options) {
            let Some(option) = unit.port.recipe.options.get(name).map(toml::Spanned::get_ref) else {
                continue;
            };
            let is_secret = option.choices.is_empty()
                && (redact::is_secret_name(name)
                    || option.env.as_deref().is_some_and(redact::is_secret_name));
            for value in [value, &option.default.0] {
                secrets.add_location(value);
                if is_secret
                    && value.len() >= MIN_SECRET_LEN
                    && !["true", "false", "none"].contains(&&**value)
                {
                    secrets.add(value);
                }
            }
        }
    }
    secrets
}

/// Hides what a tool echoed into its log.
pub fn hide_in_log(unit: &Unit, log: &Path) -> Result<()> {
    let secrets = secrets_of([unit]);
    let copy = tempfile::Builder::new().prefix(files::PARTIAL).tempfile_in(log.parent().unwrap_or(log))?;
    let (mut writer, mut is_changed) = (BufWriter::new(copy.as_file()), false);
    for line in BufReader::new(fs_err::File::open(log)?).split(b'\n') {
        let line = line?;
        let text = String::from_utf8_lossy(&line);
        let shown = redact::text(&secrets.hide(&text));
        is_changed |= shown != text;
        writer.write_all(if shown == text { &line } else { shown.as_bytes() })?;
        writer.write_all(b"\n")?;
    }
    writer.flush()?;
    if is_changed {
        fs_err::rename(copy.path(), log)?;
    }
    Ok(())
}
