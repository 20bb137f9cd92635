//! Matching names as people type them, and help for a misspelt one.

/// A key or a column's name, without its letter case and with `_` for each space or `-`.
pub fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

/// Whether two names are the same once [`plain`].
pub fn same_name(left: &str, right: &str) -> bool {
    plain(left) == plain(right)
}

/// What to tell someone who wrote `given` where one of `known` belongs: the nearest name if one is
/// close, else the choices.
///
/// ```
/// let hint = sbn_core::names::hint("precison", ["precision", "memory"]);
/// assert_eq!(hint, "did you mean `precision`?");
/// ```
pub fn hint<S: AsRef<str>>(given: &str, known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 24;
    let known: Vec<S> = known.into_iter().collect();
    let given: String = given.to_lowercase().chars().take(100).collect();
    let allowed = (given.chars().count() + 1) / 3;
    let nearest = (known.iter().map(AsRef::as_ref))
        .map(|name| (strsim::osa_distance(&given, &name.to_lowercase()), name))
        .min_by_key(|&(distance, _)| distance);
    match nearest {
        None => "there are none to choose from".to_owned(),
        Some((distance, name)) if distance <= allowed => format!("did you mean `{name}`?"),
        Some(_) => {
            let listed: Vec<&str> = known.iter().take(MOST_LISTED).map(AsRef::as_ref).collect();
            let more = if known.len() > MOST_LISTED { ", ..." } else { "" };
            format!("choose from {}{more}", listed.join(", "))
        }
    }
}
