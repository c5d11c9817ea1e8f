//! Patterns with `*` and `?`. Brackets and braces stand for themselves, as C++ and Go names are full of them.

pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // Where to go on from if the last `*` has to take one more character.
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted == Some('*') {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        match (wanted, text.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
            _ => match &mut retry {
                Some((after_star, rest)) if !rest.as_str().is_empty() => {
                    rest.next();
                    (pattern, text) = (after_star.clone(), rest.clone());
                }
                _ => return false,
            },
        }
    }
}

/// Matches the whole of a displayed path, or all that follows any `/` or `!` in it.
pub fn matches_path(pattern: &str, path: &str) -> bool {
    let pattern = pattern.trim_end_matches('/');
    let within = format!("{pattern}/*");
    let mut tails = path.match_indices(['/', '!']).map(|(at, _)| &path[at + 1..]).chain([path]);
    tails.any(|tail| matches(pattern, tail) || matches(&within, tail))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_must_cover_the_whole_name() {
        assert!(matches("*_lasx", "blur_lasx_lasx") && matches("f?o*", "f龙o") && matches("a[1]{", "a[1]{"));
        assert!(!matches("blur", "blur_lasx") && !matches("*_lasx", "blur_lasx2") && !matches("?", ""));
    }

    #[test]
    fn a_path_pattern_takes_whole_parts() {
        assert!(matches_path("linux-x86*", "a.jar!native/linux-x86-64/z.so"));
        assert!(matches_path("tests/", "a.tar!tests/data/z.so"));
        assert!(!matches_path("z.so", "a.jar!libz.so"));
    }
}
