//! The environment variables that configure machines.

use std::ffi::OsString;

use loongsmith_base::Result;
use loongsmith_report::Problem;

/// The QEMU that the user has chosen instead of ours.
pub fn own_qemu() -> Option<OsString> {
    std::env::var_os("LOONGSMITH_QEMU").filter(|path| !path.is_empty())
}

/// The seconds that a machine may stay silent.
pub(crate) fn patience() -> Result<u64> {
    Ok(number_in("LOONGSMITH_PATIENCE", "seconds", 5..=86_400)?.unwrap_or(60))
}

/// The value of a variable that holds a whole number.
pub(crate) fn number_in(name: &str, unit: &str, range: std::ops::RangeInclusive<u64>) -> Result<Option<u64>> {
    let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let number = text.to_string_lossy().trim().parse().ok().filter(|number| range.contains(number));
    number.map(Some).ok_or_else(|| {
        Problem::new(format!("`{name}` is `{}`", text.display())).help(format!(
            "set it to a number of {unit} from {} to {}",
            range.start(),
            range.end()
        ))
    })
}

/// The value of a switch that is on by default.
pub(crate) fn is_on(name: &str) -> Result<bool> {
    match std::env::var(name).unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "" | "on" | "1" => Ok(true),
        "off" | "0" => Ok(false),
        other => Err(Problem::new(format!("`{name}` is `{other}`")).help("set it to `on` or `off`")),
    }
}
