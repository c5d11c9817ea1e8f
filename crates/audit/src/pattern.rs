//! Patterns of function names, with `*` and `?`. Brackets and braces stand for themselves, as C++ and Go names are full of them.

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_must_cover_the_whole_name() {
        assert!(matches("*_lasx", "blur_lasx_lasx") && matches("f?o*", "f龙o") && matches("a[1]{", "a[1]{"));
        assert!(!matches("blur", "blur_lasx") && !matches("*_lasx", "blur_lasx2") && !matches("?", ""));
    }
}
