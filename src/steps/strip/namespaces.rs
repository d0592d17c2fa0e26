//! `--drop-namespace`: warns of each field that still names the old namespace.

use std::collections::HashSet;

use crate::diagnostics::{Sink, problem};
use crate::kinds::data::Datum;
use crate::object::{Item, is_host_annotation};
use crate::yaml::{Location, Node, Path};

pub fn of(items: &[Item]) -> HashSet<String> {
    let rendered = items.iter().filter(|item| item.is_rendered());
    rendered.filter_map(Item::namespace).map(str::to_owned).collect()
}

/// Warns of each field that still names one of the namespaces that `--drop-namespace` took off.
pub fn mentions(namespaces: &HashSet<String>, items: &[Item], diagnostics: &mut Sink) {
    for item in items.iter().filter(|item| item.is_rendered()) {
        let own = item.root.locate(&["metadata", "namespace"]);
        let mut texts = item.root.find_all(&|node| node.as_str().is_some());
        texts.retain(|location| Some(location) != own.as_ref() && names_one_of(namespaces, item, location));
        for location in texts {
            // The keys inside a secret value are secret too, so the path that is shown stops above them.
            let is_secret = |depth: &usize| item.root.at(&location[..*depth]).is_some_and(Node::is_sensitive);
            let shown = &location[..(1..location.len()).find(is_secret).unwrap_or(location.len())];
            let path = Path::of_location(&item.root, shown);
            let problem = problem!(DanglingLeftover, "{path} still names the namespace that was dropped")
                .help("change it, or make it a reference, before applying this elsewhere");
            diagnostics.push(item.diagnose(shown, problem));
        }
    }
}

/// Whether the text at `location` is one of the namespaces, or holds the address of a Service in one.
fn names_one_of(namespaces: &HashSet<String>, item: &Item, location: &Location) -> bool {
    let Some(node) = item.root.at(location) else { return false };
    let keys: Vec<&str> =
        (0..location.len()).filter_map(|depth| item.root.at(&location[..depth])?.key_at(location[depth])).collect();
    let key = keys.last().copied().unwrap_or_default();
    if is_host_annotation(key) {
        return false;
    }
    let encoded = keys.first().and_then(|field| item.data_map(field)).filter(|map| map.is_base64);
    let decoded = encoded.map(|map| Datum { map, node }.bytes_or_text());
    let text = decoded.as_deref().map_or(node.as_str().unwrap_or_default().into(), String::from_utf8_lossy);
    if namespaces.contains(&*text) {
        return (item.is("", "Namespace") && keys == ["metadata", "name"])
            || holds_namespace(&item.root, location, key);
    }
    // Every cluster has kubernetes.default.svc.
    let text = text.replace("kubernetes.default.svc", "");
    namespaces.iter().any(|namespace| text.contains(&format!(".{namespace}.svc")))
}

/// A namespace is often named like its application, so its bare name counts only in a field that is meant for one.
fn holds_namespace(root: &Node, location: &[usize], key: &str) -> bool {
    let Some((&index, above)) = location.split_last() else { return false };
    let Some(parent) = root.at(above) else { return false };
    // What a value means may stand beside it: a variable's name, a selector's key, or the flag before it.
    let labels = if parent.is_list() {
        let selector_key = above.split_last().and_then(|(_, owner)| root.at(owner)?.str_at(&["key"]));
        let previous = index.checked_sub(1).and_then(|before| parent.items().get(before)?.as_str());
        vec![selector_key, previous.filter(|word| word.starts_with('-'))]
    } else if key == "value" {
        vec![parent.str_at(&["name"])]
    } else {
        Vec::new()
    };
    means_namespace(key) || labels.into_iter().flatten().any(means_namespace)
}

fn means_namespace(label: &str) -> bool {
    let label = label.to_ascii_lowercase();
    label.contains("namespace") || matches!(&*label, "ns" | "-n" | "kubernetes.io/metadata.name")
}
