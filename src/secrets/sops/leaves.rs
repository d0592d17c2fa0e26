//! The values of a document as SOPS sees them: in the order of the text, and with `<<` as an ordinary key.

use std::ops::Range;

use crate::yaml::{Content, Node, Value};

pub struct Leaf {
    /// The map keys that lead to it.
    pub keys: Vec<String>,
    pub value: Value,
    /// Where it is written. It may start before the value, at its key or its dash.
    pub span: Range<usize>,
}

/// The text to which SOPS binds a value that stands under `keys`.
pub fn place(keys: &[String]) -> String {
    keys.join(":") + ":"
}

impl Leaf {
    /// What a value in the clear adds to the MAC.
    pub fn hashed_bytes(&self) -> Vec<u8> {
        let written = self.value.written_text().unwrap_or_default();
        match self.value.content() {
            // To SOPS, `yes` and `off` are strings.
            Content::Bool(value) if !written.eq_ignore_ascii_case(&value.to_string()) => written.as_bytes().into(),
            Content::Bool(value) => if *value { "True" } else { "False" }.into(),
            Content::Int(0) if written.starts_with('-') => "-0".into(),
            Content::Int(number) => number.to_string().into(),
            Content::Float(number) => number.to_string().into(),
            _ => self.value.as_bytes().unwrap_or_default().into(),
        }
    }
}

/// All scalars outside the `sops` section.
pub fn of_document(root: &Node) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    collect(root, &mut Vec::new(), &mut leaves);
    leaves
}

fn collect(node: &Node, keys: &mut Vec<String>, leaves: &mut Vec<Leaf>) {
    if !node.is_collection() {
        let value = node.binary().map_or_else(|| node.to_value(), |bytes| Value::from_bytes(bytes.to_vec()));
        return leaves.push(Leaf { keys: keys.clone(), value, span: node.entry_span().unwrap_or_default() });
    }
    node.items().iter().for_each(|item| collect(item, keys, leaves));
    for (key, value) in node.written_entries() {
        if key != "sops" || !keys.is_empty() {
            keys.push(key.to_owned());
            collect(value, keys, leaves);
            keys.pop();
        }
    }
}
