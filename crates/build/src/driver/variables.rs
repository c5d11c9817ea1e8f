//! A step's `env`, and `${NAME}` in its values.

use loongsmith_base::Result;
use loongsmith_recipe::Step;
use loongsmith_report::{Problem, closest};
use loongsmith_toolchain::Sandbox;

/// Adds the step's `env` to the sandbox, and returns its `args`, expanded.
pub fn apply_step(step: &Step, sandbox: &mut Sandbox) -> Result<Vec<String>> {
    let before = sandbox.clone();
    for (name, value) in &step.env {
        sandbox.set(name, expand(&value.0, &before)?);
    }
    step.args.iter().map(|argument| expand(argument, sandbox)).collect()
}

/// Replaces each `${NAME}`; `$${` stands for a plain `${`.
pub fn expand(text: &str, sandbox: &Sandbox) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded += &format!("{before}${{");
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').unwrap_or((after, ""));
        let Some(value) = sandbox.env.get(name) else {
            let help = match closest(name, sandbox.env.keys().map(String::as_str)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "write `$${` for a plain `${`".to_owned(),
            };
            return Err(
                Problem::new(format!("`{text}` in port.toml uses the unknown variable `{name}`")).help(help)
            );
        };
        expanded += &format!("{before}{}", value.to_string_lossy());
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use loongsmith_toolchain::View;

    use super::*;

    #[test]
    fn only_braces_expand_and_a_value_is_not_expanded_again() {
        let mut sandbox = Sandbox::new("/".as_ref(), View::Closed);
        sandbox.set("PREFIX", "${TZ}");
        assert_eq!(expand("$TZ ${TZ} $${TZ} ${PREFIX}/lib", &sandbox).unwrap(), "$TZ UTC ${TZ} ${TZ}/lib");
        assert_eq!(expand("${PREFX}", &sandbox).unwrap_err().help.unwrap(), "did you mean `PREFIX`?");
    }
}
