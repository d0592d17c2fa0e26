//! The name of a secret in an outside store: `STORE:PATH`, perhaps with `?version=N`.

/// The key of a secret that is one value, and no map. No reference can name it.
pub const ONE_VALUE: &str = "(value)";
/// The field that names the keys whose values are no text in the store, such as numbers. `data` has them as JSON.
pub const NOT_TEXT: &str = "notText";
const VERSION: &str = "?version=";

/// A store's name may become that of a ClusterSecretStore.
pub fn is_store_name(name: &str) -> bool {
    let is_usable = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-.".contains(letter);
    name.starts_with(|first: char| first.is_ascii_lowercase()) && name.chars().all(is_usable) && name != "live"
}

/// The store that `text` starts with, and the rest.
pub fn split_store(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(store, _)| is_store_name(store))
}

pub fn split_version(path: &str) -> (&str, Option<&str>) {
    path.split_once(VERSION).map_or((path, None), |(path, version)| (path, Some(version)))
}

/// A grant goes by a path's text, so a path must not be able to mean another. Nor may a program take it for an option.
pub fn fault_in_path(whole: &str) -> Option<&'static str> {
    let (path, version) = split_version(whole);
    let is_word = |text: &str| {
        !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    if path.starts_with('-') {
        Some("a path in a store can't start with `-`")
    } else if path.strip_prefix('/').unwrap_or(path).split('/').any(|part| matches!(part, "" | "." | "..")) {
        Some("no part of a path in a store can be empty, `.` or `..`")
    } else if path.contains(|letter: char| letter.is_control() || letter.is_whitespace() || "?#%\\*".contains(letter)) {
        Some("a path in a store can't hold white space, `?`, `#`, `%`, `*` or `\\`, other than in `?version=N`")
    } else {
        version.filter(|version| !is_word(version)).map(|_| "a version has only letters, digits, `-` and `_`")
    }
}
