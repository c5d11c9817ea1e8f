//! Values as TOML.

pub fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A line of the recipe, or nothing for an empty list.
pub fn list<T: AsRef<str>>(key: &str, items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| quoted(item.as_ref())).collect();
    if items.is_empty() { String::new() } else { format!("{key} = [{}]\n", items.join(", ")) }
}
