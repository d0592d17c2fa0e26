//! Gives each generated ConfigMap and Secret the name that kustomize would give its resolved content.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::krm::Item;
use crate::yaml::{Node, Value};

pub const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";

/// kustomize has written the old name, whose suffix makes it unique, wherever the object is used.
pub fn renew(items: &mut [Item]) {
    // Two namespaces can generate one text, which then resolves differently in each.
    let mut renamed: BTreeMap<String, Vec<(Option<String>, String)>> = BTreeMap::new();
    for item in
        items.iter().filter(|item| item.annotation(NEEDS_HASH).is_some() && (item.is_config_map() || item.is_secret()))
    {
        let Some((stem, _)) = item.name().rsplit_once('-') else { continue };
        let names = renamed.entry(item.name().to_owned()).or_default();
        names.push((item.namespace().map(str::to_owned), format!("{stem}-{}", hash(item))));
    }
    renamed.retain(|old, names| names.iter().any(|(_, new)| new != old));
    for item in items {
        let namespace = item.namespace().map(str::to_owned);
        for (old, names) in &renamed {
            let Some((_, new)) = names.iter().find(|(home, _)| *home == namespace).or(names.first()) else { continue };
            for location in item.root.find_all(&|node| node.as_str().is_some_and(|text| text.contains(old))) {
                let Some(node) = item.root.at_mut(&location) else { continue };
                node.replace(
                    Value::from(node.as_str().unwrap_or_default().replace(old, new)).sensitive_if(node.is_sensitive()),
                );
            }
        }
    }
}

/// The start of a digest of the content, as Go writes that in JSON, spelt so that it makes no words.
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
