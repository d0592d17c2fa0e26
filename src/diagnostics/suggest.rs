//! Finds the name that a misspelt one was meant to be.

/// "; did you mean `x`?" for the closest of `known`, or nothing.
pub fn did_you_mean<'k>(wanted: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    const MOST_CANDIDATES: usize = 2000;
    const MOST_COMPARED: usize = 200;
    const LONGEST_NAME: usize = 253;
    let lower = wanted.to_lowercase();
    let limit = (wanted.len() / 3).clamp(1, 3);
    let may_be_close = |name: &&str| name.len() <= LONGEST_NAME && name.len().abs_diff(wanted.len()) <= limit;
    let similar = known.into_iter().take(MOST_CANDIDATES).filter(may_be_close).filter(|name| *name != wanted);
    match similar.take(MOST_COMPARED).map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name)).min() {
        Some((distance, name)) if distance <= limit => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}
