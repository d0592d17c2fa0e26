//! Where `optional` must not take a field away, because the object would then mean more than its author wrote.

use std::collections::HashSet;

use crate::diagnostics::{Diagnostic, Problem, problem};
use crate::kinds::{ChildKey, Schema, Types};
use crate::object::Item;
use crate::yaml::{Location, Node};

/// By kind, the fields that allow everything once they are empty or gone.
const RESTRICTIONS: [(&str, &[&str]); 5] = [
    ("Ingress", &["host"]),
    ("NetworkPolicy", &["from", "to", "ports", "port", "podSelector", "namespaceSelector"]),
    ("Role", &["resourceNames"]),
    ("ClusterRole", &["resourceNames"]),
    ("Service", &["loadBalancerSourceRanges"]),
];

pub fn unsafe_optional(outcome: impl std::fmt::Display) -> Problem {
    problem!(UnsafeOptional, "the value is missing, so `optional` would {outcome}")
        .help("write `default` with a safe value in its place; if that is meant, waive `unsafe-optional`")
}

/// A pod with an empty `nodeSelector` only runs on any node, which is what an optional label there asks for.
pub fn is_label_selector(key: &str) -> bool {
    key == "selector" || (key.ends_with("Selector") && key != "nodeSelector")
}

/// Whether `node` has no value at any depth.
pub fn is_void(node: &Node) -> bool {
    node.is_null() || (node.is_collection() && node.children().all(is_void))
}

/// An error for each of the `removed` fields of `item` that it can't do without.
pub fn refuse_unsafe(item: &Item, types: &Types, removed: &HashSet<&Location>) -> Vec<Diagnostic> {
    let mut locations = Vec::from_iter(removed);
    locations.sort();
    let error =
        |location: &&Location| Some(item.diagnose(location, unsafe_optional(harm(item, types, location, removed)?)));
    locations.into_iter().filter_map(error).collect()
}

fn harm(item: &Item, types: &Types, location: &Location, removed: &HashSet<&Location>) -> Option<String> {
    let steps: Vec<ChildKey> = item.root.keys_along(location).collect();
    if let [.., Some("args" | "command"), None] = steps[..]
        && let Some(flag) = flag_that_takes(&item.root, location, removed)
    {
        return Some(format!("leave `{flag}` without a value; if it takes this one, write `{flag}=VALUE`"));
    }
    let of_kind = RESTRICTIONS.iter().find(|(kind, _)| item.built_in_kind().is_some() && item.kind() == *kind);
    let restrictions = of_kind.map_or(&[][..], |(_, keys)| keys);
    for depth in (1..=location.len()).rev() {
        let Some(key) = steps[depth - 1] else { continue };
        let is_emptied = || fate(&item.root, &location[..depth], removed) == Fate::Emptied;
        let parent = types.at(&steps[..depth - 1]).and_then(Schema::fields);
        let is_image = matches!(steps[..depth], [.., Some("containers" | "initContainers"), None, Some("image")]);
        let is_required = parent.is_some_and(|fields| fields.required.iter().any(|name| name == key))
            || (is_image && item.built_in_kind().is_some());
        if restrictions.contains(&key) && is_emptied() {
            return Some(format!("leave no `{key}`, and without that this {} allows everything", item.kind()));
        } else if depth < location.len() && is_label_selector(key) && is_emptied() {
            return Some(format!("empty the label selector `{key}`, which changes what it selects"));
        } else if depth == location.len() && is_required {
            return Some(format!("remove the required field `{key}`"));
        }
    }
    None
}

/// The flag right before the argument at `location`, if the flag stays and the argument is no flag itself.
fn flag_that_takes<'r>(root: &'r Node, location: &Location, removed: &HashSet<&Location>) -> Option<&'r str> {
    let (index, list) = location.split_last()?;
    // A container's `args` follow its `command`.
    let end_of_command = || {
        let container = list.split_last().filter(|_| root.last_key(list) == Some("args"))?.1;
        let command = [container, &[root.at(container)?.position("command")?]].concat();
        Some([&command[..], &[root.at(&command)?.child_count().checked_sub(1)?]].concat())
    };
    let before = index.checked_sub(1).map(|index| [list, &[index]].concat()).or_else(end_of_command)?;
    let flag = root.at(&before)?.as_str().filter(|_| !removed.contains(&before))?;
    let is_value = !root.at(location)?.as_str()?.starts_with('-');
    (is_value && flag.starts_with('-') && flag != "--" && !flag.contains('=')).then_some(flag)
}

#[derive(PartialEq)]
enum Fate {
    Emptied,
    WrittenEmpty,
    HasContent,
}

fn fate(root: &Node, location: &[usize], removed: &HashSet<&Location>) -> Fate {
    let Some(node) = root.at(location).filter(|_| !removed.contains(&location.to_vec())) else { return Fate::Emptied };
    let fates: Vec<Fate> =
        (0..node.child_count()).map(|index| fate(root, &[location, &[index]].concat(), removed)).collect();
    // An item that is written empty still counts in its list: `from: [{podSelector: {}}]` admits one namespace.
    let has_empty_item = node.is_list() && fates.contains(&Fate::WrittenEmpty);
    if node.scalar_text().is_some() || fates.contains(&Fate::HasContent) || has_empty_item {
        Fate::HasContent
    } else if fates.contains(&Fate::Emptied) {
        Fate::Emptied
    } else {
        Fate::WrittenEmpty
    }
}
