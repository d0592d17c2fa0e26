//! Finds the sources of an Application or an ApplicationSet.

use super::parameters::SECTIONS;
use crate::object::{Item, files};
use crate::yaml::{Location, Node, Path};

/// The source that Argo CD's hydrator builds, as it would any other.
pub const DRY_SOURCE: [&str; 2] = ["sourceHydrator", "drySource"];

/// Where the object's sources are. None if it is neither an Application nor an ApplicationSet.
pub fn locations(item: &Item) -> Option<Vec<Location>> {
    let spec: &[&str] = match (item.group(), item.kind()) {
        ("argoproj.io", "Application") => &["spec"],
        ("argoproj.io", "ApplicationSet") => &["spec", "template", "spec"],
        _ => return None,
    };
    let [one, many, dry] = [&["source"][..], &["sources"], &DRY_SOURCE]
        .map(|keys| Path::of_keys(&[spec, keys].concat()).find(&item.root).pop());
    let count = |list: &Location| item.root.at(list).map_or(0, Node::child_count);
    let many = many.iter().flat_map(|list| (0..count(list)).map(|index| [&list[..], &[index]].concat()));
    // A source with nothing but a `ref` only lends its files to another.
    let is_built = |source: &Node| {
        source.is_map()
            && (source.get("ref").is_none() || ["path", "chart"].iter().any(|key| source.get(key).is_some()))
    };
    Some(
        one.into_iter()
            .chain(many)
            .chain(dry)
            .filter(|location| item.root.at(location).is_some_and(is_built))
            .collect(),
    )
}

/// Whether this is an Application or an ApplicationSet.
pub fn is_application(item: &Item) -> bool {
    locations(item).is_some()
}

/// Whether Argo CD takes a setting with this value as left out.
pub fn is_blank(value: &Node) -> bool {
    if value.is_map() {
        return value.children().all(is_blank);
    }
    value.is_null() || value.is_empty_collection() || value.as_str() == Some("") || value.as_bool() == Some(false)
}

/// The sections of `source` that make Argo CD build it by itself.
pub fn native_sections(source: &Node) -> Vec<&'static str> {
    let has_setting = |section: &Node| section.entries().iter().any(|field| is_set(&field.key, &field.value));
    SECTIONS.into_iter().filter(|section| source.get(section).is_some_and(has_setting)).collect()
}

/// Whether Argo CD acts on this field. In a map of the user's own keys, such as labels, even a blank value counts.
pub fn is_set(field: &str, value: &Node) -> bool {
    if value.is_map() && field != "jsonnet" { value.child_count() > 0 } else { !is_blank(value) }
}

/// The name of a file in `folder` that Argo CD merges into the source, and that chooses one of its own builds.
pub fn overriding_file(folder: &std::path::Path, application: &str) -> Option<String> {
    let has_settings = |name: &String| {
        files::read_yaml(&folder.join(name)).is_some_and(|overrides| !native_sections(&overrides).is_empty())
    };
    [".argocd-source.yaml".to_owned(), format!(".argocd-source-{application}.yaml")].into_iter().find(has_settings)
}
