//! The renaming that kustomize does after its last transformer, done again for resolved objects.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::name_fields::{NameField, beside, name_fields};
use crate::diagnostics::{Sink, problem};
use crate::object::Item;
use crate::yaml::{Node, Value};

pub const FORMER_NAMES: &str = "internal.config.kubernetes.io/previousNames";
pub const FORMER_NAMESPACES: &str = "internal.config.kubernetes.io/previousNamespaces";
/// Marks a generated object. Its value is the `hash` of the object as kustomize has built it.
pub const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";

/// kustomize renames an object wherever it is used. This does so for the uses that a reference or a step wrote later.
pub fn follow_former_names(items: &mut [Item], diagnostics: &mut Sink) {
    // Like kustomize, this ignores the group.
    let mut bearers: HashMap<(&str, &str), Vec<&Item>> = HashMap::new();
    for item in items.iter().filter(|item| !item.is_local()) {
        for name in BTreeSet::from_iter(item.former_names().chain([item.name()])) {
            bearers.entry((item.kind(), name)).or_default().push(item);
        }
    }
    let mut edits = Vec::new();
    for (number, user) in items.iter().enumerate() {
        for field in name_fields(user) {
            let Some(name) = name_from_a_step(user, &field.location) else { continue };
            let bearers = bearers.get(&(&*field.kind, name)).map_or(&[][..], Vec::as_slice);
            match meant_by(user, &field, name, bearers)[..] {
                [] => {}
                [only] => {
                    let namespace = only.namespace().filter(|_| field.has_namespace).map(str::to_owned);
                    edits.push((number, field.location, only.name().to_owned(), namespace));
                }
                [first, second, ..] => {
                    let [first, second] = [first, second].map(Item::name);
                    let problem = problem!(AmbiguousReference, "kustomize gives this name to {first} and to {second}");
                    diagnostics
                        .push(user.diagnose(&field.location, problem.help("give the one that you mean in full")));
                }
            }
        }
    }
    for (number, location, name, namespace) in edits {
        let root = &mut items[number].root;
        root.replace_at(&location, name.into());
        if let Some(namespace) = namespace
            && let Some(holder) = location.split_last().and_then(|(_, above)| root.at_mut(above))
        {
            holder.set("namespace", namespace.into());
        }
    }
}

/// None if the name stands in the build's output. kustomize has seen such a name, and has had its reasons to leave it.
fn name_from_a_step<'i>(item: &'i Item, location: &[usize]) -> Option<&'i str> {
    let node = item.root.at(location)?;
    let written = item.source.and_then(|source| source.text().get(node.value_span(source.text())?));
    node.as_str().filter(|name| written.is_none_or(|written| written.trim_matches(['"', '\'']) != *name))
}

/// Those among `bearers`, which have or once had `name`, that the field may mean.
fn meant_by<'i>(user: &Item, field: &NameField, name: &str, bearers: &[&'i Item<'i>]) -> Vec<&'i Item<'i>> {
    let given = beside(user, &field.location, "namespace").filter(|_| field.has_namespace);
    let is_in_reach = |other: &&Item| match given {
        Some(namespace) => {
            let former = other.annotation(FORMER_NAMESPACES).unwrap_or_default();
            other.namespace() == Some(namespace) || former.split(',').any(|former| former == namespace)
        }
        None => {
            [user, *other].iter().any(|item| item.is_known_as_cluster_scoped()) || other.namespace() == user.namespace()
        }
    };
    let mut found: Vec<&Item> = bearers.iter().copied().filter(is_in_reach).collect();
    // A name that some object still has means that object.
    if found.iter().any(|other| other.name() == name && (given.is_none() || other.namespace() == given)) {
        return Vec::new();
    }
    // Where one base is used twice, each copy's objects use those with their own prefix and suffix.
    let is_sibling = |other: &&Item| affixes(other).is_some() && affixes(other) == affixes(user);
    if found.len() > 1 && found.iter().any(is_sibling) {
        found.retain(is_sibling);
    }
    found.dedup_by(|one, other| !field.has_namespace && one.name() == other.name());
    found
}

/// What kustomize has put before and after the name that the author wrote, other than a hash.
fn affixes<'i>(item: &'i Item) -> Option<(&'i str, &'i str)> {
    let stem = item.annotation(NEEDS_HASH).and(item.name().rsplit_once('-')).map(|(stem, _)| stem);
    stem.unwrap_or(item.name()).split_once(item.former_names().next()?)
}

/// Gives each generated ConfigMap and Secret the name that kustomize would give its resolved content.
///
/// kustomize has written the old name, whose suffix makes it unique, wherever the object is used.
pub fn renew_hashes(items: &mut [Item]) {
    // Two namespaces can generate one text, which then resolves differently in each.
    let mut renamed: BTreeMap<String, Vec<(Option<String>, String)>> = BTreeMap::new();
    for item in items.iter().filter(|item| item.is_config_map() || item.is_secret()) {
        let Some((as_built, (stem, _))) = item.annotation(NEEDS_HASH).zip(item.name().rsplit_once('-')) else {
            continue;
        };
        // kustomize fills in its `vars` after it has named an object, so the name needn't fit even untouched content.
        let hash = hash(&item.root);
        let name = if hash == as_built { item.name().to_owned() } else { format!("{stem}-{hash}") };
        renamed.entry(item.name().to_owned()).or_default().push((item.namespace().map(str::to_owned), name));
    }
    renamed.retain(|old, names| names.iter().any(|(_, new)| new != old));
    if renamed.is_empty() {
        return;
    }
    let names: Vec<_> = renamed.values().collect();
    let Ok(finder) = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(renamed.keys()) else {
        return;
    };
    for item in items {
        let namespace = item.namespace().map(str::to_owned);
        for location in item.root.find_all(&|node| node.as_str().is_some_and(|text| finder.is_match(text))) {
            let Some(node) = item.root.at_mut(&location) else { continue };
            let mut text = String::new();
            finder.replace_all_with(node.as_str().unwrap_or_default(), &mut text, |found, _, text| {
                let names = names[found.pattern().as_usize()];
                text.extend(names.iter().find(|(home, _)| *home == namespace).or(names.first()).map(|(_, new)| &**new));
                true
            });
            node.replace(Value::from(text).marked_like(node));
        }
    }
}

/// kustomize's suffix: the start of the SHA-256 of the content as Go writes it in JSON, in letters that spell no words.
pub fn hash(object: &Node) -> String {
    let field = |key: &str| object.get(key).map_or(json!(""), |value| json!(value));
    let is_secret = object.str_at(&["kind"]) == Some("Secret");
    let mut content = json!({"kind": field("kind"), "name": "", "data": field("data")});
    if is_secret {
        content["type"] = field("type");
    }
    let second_map = if is_secret { "stringData" } else { "binaryData" };
    if object.get(second_map).is_some_and(Node::is_map) {
        content[second_map] = field(second_map);
    }
    content.sort_all_objects();
    let mut text = String::new();
    for letter in content.to_string().chars() {
        match letter {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => _ = write!(text, "\\u{:04x}", u32::from(letter)),
            _ => text.push(letter),
        }
    }
    let digest = Sha256::digest(text);
    let digits = digest[..5].iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"gh2k456789mbcdtf"[usize::from(digit)])).collect()
}
