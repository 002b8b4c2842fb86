//! "Did you mean" for mistyped names.

/// The known name closest to `typed`, ignoring case.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance is quadratic, and no real name is longer than this.
    let typed: String = typed.chars().take(64).flat_map(char::to_lowercase).collect();
    known.into_iter().min_by_key(|name| strsim::osa_distance(&typed, &name.to_lowercase()))
}
