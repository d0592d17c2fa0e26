//! The source keeps the layers that docs/design.md describes.

mod support;

use crate::support::{read, repository};

/// Each may use only itself and those before it.
const LAYERS: [&str; 15] = [
    "yaml",
    "system",
    "diagnostics",
    "kinds",
    "object",
    "secrets",
    "sources",
    "references",
    "steps",
    "app",
    "output",
    "engine",
    "commands",
    "hosts",
    "cli",
];

/// The layers that a file of `layer` names, and may not.
fn later_layers<'t>(layer: &str, text: &'t str) -> Vec<&'t str> {
    let rank =
        |name: &str| LAYERS.iter().position(|known| *known == name).unwrap_or_else(|| panic!("`{name}` is no layer"));
    let paths = text.split("#[cfg(test)]").take(1).flat_map(|product| product.split("crate::").skip(1));
    // `crate::{a, b}` names several.
    let heads = paths
        .filter_map(|rest| rest.strip_prefix('{').map_or(rest.split([':', ';']).next(), |list| list.split('}').next()));
    let named = heads.flat_map(|head| head.split(", "));
    named.filter(|name| rank(name) > rank(layer)).collect()
}

#[test]
fn imports_point_up_the_list_of_layers() {
    assert_eq!(later_layers("kinds", "use crate::yaml::Node;\nuse crate::{system, cli};"), ["cli"]);
    let top = repository().join("src");
    let mut checked = 0;
    for file in walkdir::WalkDir::new(&top).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path()) {
        let layer = file.strip_prefix(&top).unwrap().iter().next().unwrap().to_str().unwrap();
        if file.extension().is_some_and(|extension| extension == "rs") {
            assert_eq!(later_layers(layer, &read(&file)), [""; 0], "in {}", file.display());
            checked += 1;
        }
    }
    assert!(checked > 100);
}
