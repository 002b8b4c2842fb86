//! "Did you mean" for mistyped names.

/// The known name closest to `typed`, ignoring case, however far that is.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known.into_iter().min_by_key(|name| distance(typed, name))
}

/// The known name that `typed` is a slip for: one edit away, or one for every four characters.
pub fn near<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(typed, known).filter(|name| distance(typed, name) <= (name.len() / 4).clamp(1, 3))
}

fn distance(typed: &str, name: &str) -> usize {
    // The distance takes quadratic time, and no real name is longer than this.
    let typed: String = typed.chars().take(64).flat_map(char::to_lowercase).collect();
    strsim::osa_distance(&typed, &name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slip_gets_a_suggestion() {
        let suggest = |typed| near(typed, ["image", "machine-type"]);
        assert_eq!(["imgae", "Machine_Typ"].map(suggest), [Some("image"), Some("machine-type")]);
        assert_eq!(["zone", "name", "machine-image", ""].map(suggest), [None; 4]);
    }
}
