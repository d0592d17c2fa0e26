//! `--drop-namespace`: warns of each field that still names the old namespace.

use std::collections::HashSet;

use crate::krm::{Diagnostic, Item, is_host_annotation};
use crate::yaml::{Location, Node, Path};

pub fn of(items: &[Item]) -> HashSet<String> {
    let rendered = items.iter().filter(|item| item.is_rendered());
    rendered.filter_map(Item::namespace).map(str::to_owned).collect()
}

/// Warns of each field that still names one of the namespaces that `--drop-namespace` took off.
pub fn mentions(namespaces: &HashSet<String>, items: &[Item], diagnostics: &mut Vec<Diagnostic>) {
    let services = items.iter().filter(|item| item.is("", "Service")).map(Item::name).collect();
    let search = Search { namespaces, services };
    for item in items.iter().filter(|item| item.is_rendered()) {
        let own = item.root.locate(&["metadata", "namespace"]);
        let texts = item.root.find_all(&|node| node.as_str().is_some());
        for location in texts.iter().filter(|&location| Some(location) != own.as_ref() && search.finds(item, location))
        {
            // The keys of a secret value are part of it.
            let is_secret = |depth: &usize| item.root.at(&location[..*depth]).is_some_and(Node::is_sensitive);
            let shown = &location[..(1..location.len()).find(is_secret).unwrap_or(location.len())];
            let problem =
                format!("{} still names the namespace that was dropped", Path::of_location(&item.root, shown));
            diagnostics.push(
                item.warning(shown, problem).help("change it, or make it a reference, before applying this elsewhere"),
            );
        }
    }
}

struct Search<'s> {
    namespaces: &'s HashSet<String>,
    services: HashSet<&'s str>,
}

impl Search<'_> {
    /// A namespace is often named like its application, so the bare word counts only where a namespace is meant.
    fn finds(&self, item: &Item, location: &Location) -> bool {
        let Some((&index, above)) = location.split_last() else { return false };
        let (Some(parent), Some(node)) = (item.root.at(above), item.root.at(location)) else { return false };
        let keys: Vec<&str> =
            (0..location.len()).filter_map(|depth| item.root.at(&location[..depth])?.key_at(location[depth])).collect();
        let encoded = item.data_maps().iter().find(|map| map.is_base64 && keys.first() == Some(&map.field));
        let decoded = encoded.map(|&map| crate::kinds::data::Datum { map, node }.bytes_or_text());
        let text = decoded.as_deref().map_or(node.as_str().unwrap_or_default().into(), String::from_utf8_lossy);
        let key = keys.last().copied().unwrap_or_default();
        if self.namespaces.contains(&*text) {
            // What a value means may stand beside it: a variable's name, a selector's key, or the flag before it.
            let list_owner = above.split_last().and_then(|(_, owner)| item.root.at(owner)).filter(|_| parent.is_list());
            let flag = index
                .checked_sub(1)
                .and_then(|before| parent.items().get(before)?.as_str())
                .filter(|flag| flag.starts_with('-'));
            let labels = [
                Some(key),
                parent.str_at(&["name"]).filter(|_| key == "value"),
                list_owner.and_then(|owner| owner.str_at(&["key"])),
                flag,
            ];
            let is_own_name = item.is("", "Namespace") && keys == ["metadata", "name"];
            return !is_host_annotation(key) && (is_own_name || labels.into_iter().flatten().any(means_namespace));
        }
        let is_annotation = keys.iter().rev().nth(1) == Some(&"annotations");
        let is_image = ["image", "repo"].iter().any(|word| key.to_ascii_lowercase().contains(word));
        let is_object_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let names_object = text
            .split_once('/')
            .is_some_and(|(namespace, name)| self.namespaces.contains(namespace) && is_object_name(name));
        !is_host_annotation(key) && ((names_object && !is_image) || self.finds_in_text(&text, is_annotation))
    }

    fn finds_in_text(&self, text: &str, is_annotation: bool) -> bool {
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '-' || letter == '_';
        let last_word = |text: &'_ str| text.rsplit(|letter| !is_in_name(letter)).next().unwrap_or_default().len();
        let mut end = 0;
        text.split_inclusive(|letter| !is_in_name(letter)).any(|piece| {
            let (word, start) = (piece.trim_end_matches(|letter| !is_in_name(letter)), end);
            end += piece.len();
            if !self.namespaces.contains(word) {
                return false;
            }
            let (before, after) = (&text[..start], &text[start + word.len()..]);
            if let Some(host) = before.strip_suffix('.') {
                let (ahead, service) = host.split_at(host.len() - last_word(host));
                let has_port = after
                    .strip_prefix(':')
                    .is_some_and(|port| port.starts_with(|letter: char| letter.is_ascii_digit()));
                let is_short_address = !after.starts_with('.')
                    && (has_port
                        || ahead.ends_with("//")
                        || ahead.ends_with('@')
                        || (ahead.is_empty() && after.is_empty() && !service.is_empty())
                        || self.services.contains(service));
                // Every cluster has kubernetes.default.
                return service != "kubernetes" && (after.starts_with(".svc") || is_short_address);
            }
            let setting = before.trim_end_matches([' ', '=', ':', '"', '\'']);
            let name = &setting[setting.len() - last_word(setting)..];
            means_namespace(name)
                || matches!(name, "serviceaccount" | "serviceaccounts")
                || ["/ns/", "/namespaces/", ".svc.id.goog["].iter().any(|prefix| before.ends_with(prefix))
                || (is_annotation && after.starts_with('/') && (before.is_empty() || before.ends_with([',', ' '])))
        })
    }
}

fn means_namespace(label: &str) -> bool {
    let label = label.to_ascii_lowercase();
    label.contains("namespace") || matches!(&*label, "ns" | "-n" | "kubernetes.io/metadata.name")
}
