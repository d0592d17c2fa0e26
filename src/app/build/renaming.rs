//! The renaming that kustomize does after its last transformer, done again for resolved objects.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::object::consumers::usages;
use crate::object::{Item, Key};
use crate::yaml::{Node, Value};

pub const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";

/// kustomize renames an object wherever it is used. This does so for the uses that a reference or a step wrote later.
pub fn follow_former_names(items: &mut [Item]) {
    // Like kustomize, this ignores the group, and goes by the namespace as it is written.
    let key = |kind: &str, item: &Item, name: &str| Key::new("", kind, item.namespace().unwrap_or_default(), name);
    let applied = || items.iter().filter(|item| !item.is_local());
    let mut new_names = HashMap::new();
    for item in applied() {
        let stem = item.annotation(NEEDS_HASH).and(item.name().rsplit_once('-')).map(|(stem, _)| stem);
        for former in item.former_names().chain(stem) {
            new_names.insert(key(item.kind(), item, former), item.name().to_owned());
        }
    }
    // A name that some object still has means that object.
    applied().for_each(|item| _ = new_names.remove(&key(item.kind(), item, item.name())));
    if new_names.is_empty() {
        return;
    }
    for item in items {
        for usage in usages(item) {
            let new_name = new_names.get(&key(usage.kind.name(), item, &usage.name));
            if let Some((name, field)) = new_name.zip(item.root.at_mut(&usage.location)) {
                field.replace(name.clone().into());
            }
        }
    }
}

/// Gives each generated ConfigMap and Secret the name that kustomize would give its resolved content.
///
/// kustomize has written the old name, whose suffix makes it unique, wherever the object is used.
pub fn renew_hashes(items: &mut [Item]) {
    // Two namespaces can generate one text, which then resolves differently in each.
    let mut renamed: BTreeMap<String, Vec<(Option<String>, String)>> = BTreeMap::new();
    let is_hashed = |item: &&Item| item.annotation(NEEDS_HASH).is_some() && (item.is_config_map() || item.is_secret());
    for item in items.iter().filter(is_hashed) {
        let Some((stem, _)) = item.name().rsplit_once('-') else { continue };
        let names = renamed.entry(item.name().to_owned()).or_default();
        names.push((item.namespace().map(str::to_owned), format!("{stem}-{}", hash(item))));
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
fn hash(item: &Item) -> String {
    let field = |key: &str| item.root.get(key).map_or(json!(""), |value| json!(value));
    let mut content = json!({"kind": item.kind(), "name": "", "data": field("data")});
    if item.is_secret() {
        content["type"] = field("type");
    }
    let second_map = if item.is_secret() { "stringData" } else { "binaryData" };
    if item.root.get(second_map).is_some_and(Node::is_map) {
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
