//! Text that came from a user.

/// Replaces what neither a terminal nor XML can hold.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// The name that a typo most likely stands for, if any is near.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |name: &str| strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase());
    let most = typed.chars().count().div_ceil(3);
    names
        .into_iter()
        .map(|name| (distance(name), name))
        .filter(|near| near.0 <= most)
        .min_by_key(|near| near.0)
        .map(|near| near.1)
}

/// What is left of a name without its case, padding and punctuation.
pub fn name_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The first few names, and how many more there are.
pub fn listed(names: &[String]) -> String {
    const MOST: usize = 20;
    let shown = printable(&names[..names.len().min(MOST)].join(", "));
    if names.len() > MOST { format!("{shown} and {} more", names.len() - MOST) } else { shown }
}

/// The places of the names that fit a typed one best: exactly, or else in any case, or else by [`name_key`].
pub fn best_matches<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
    let (lower, key) = (typed.to_lowercase(), name_key(typed));
    let fit = |name: &str| {
        [name == typed, name.to_lowercase() == lower, name_key(name) == key].iter().position(|&it| it)
    };
    let fits: Vec<Option<usize>> = names.into_iter().map(fit).collect();
    let best = fits.iter().flatten().min().copied();
    (0..fits.len()).filter(|&place| best.is_some() && fits[place] == best).collect()
}
