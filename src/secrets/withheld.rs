//! The values that a recording leaves out.

use crate::diagnostics::{Problem, problem};
use crate::yaml::{Node, Path, Value, encode_base64};

/// Stands where a recording has no value. It isn't base64, so nothing can take it for a Secret's data.
pub const WITHHELD: &str = "(withheld by prerender)";

pub fn is_withheld(node: &Node) -> bool {
    node.as_str() == Some(WITHHELD)
}

pub fn holds_withheld(node: &Node) -> bool {
    is_withheld(node) || node.children().any(holds_withheld)
}

/// Fails if `node` is or holds a value that a recording withheld.
pub fn refuse_withheld(node: &Node, owner: impl FnOnce() -> String) -> Result<(), Problem> {
    if !holds_withheld(node) {
        return Ok(());
    }
    let first = node.find_all(&is_withheld).into_iter().next().filter(|location| !location.is_empty());
    let field = first.map(|location| format!(", at {}", Path::of_location(node, &location))).unwrap_or_default();
    Err(problem!(WithheldValue, "the recording withholds this value of {}{field}", owner()).help(
        "pass --fake-secrets for a stand-in, or --defer-secrets for a reference to a Secret, or record with \
         --record-secrets; if the value isn't secret, delete the recording and record again",
    ))
}

/// Puts `FAKE-` and its key in place of each withheld value. `key` is that of `node` itself.
pub fn fake(node: &mut Node, key: &str, is_base64: bool) {
    if is_withheld(node) {
        let text = format!("FAKE-{key}");
        let stand_in = Value::from(if is_base64 { encode_base64(text.as_bytes()) } else { text });
        return node.replace(stand_in.sensitive_if(node.is_sensitive()));
    }
    for index in 0..node.child_count() {
        let key = node.key_at(index).unwrap_or(key).to_owned();
        node.child_mut(index).into_iter().for_each(|child| fake(child, &key, is_base64));
    }
}
