//! Reads fields that may be missing, or of any type.

use crate::yaml::Node;

pub fn text(node: &Node, keys: &[&str]) -> Option<String> {
    node.dig(keys)?.written_text().map(Into::into)
}

pub fn int(node: &Node, keys: &[&str]) -> Option<i64> {
    node.dig(keys)?.as_int()
}

pub fn texts(node: &Node, keys: &[&str]) -> Vec<String> {
    node.items_at(keys).iter().filter_map(|item| text(item, &[])).collect()
}
