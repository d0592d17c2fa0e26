//! The values that a recording leaves out, and the stand-ins that `--fake-secrets` gives.

use crate::diagnostics::{Problem, problem};
use crate::yaml::{Node, Path, Value, encode_base64};

/// Stands where a recording has no value. It isn't base64, so nothing can take it for a Secret's data.
pub const WITHHELD: &str = "(withheld by prerender)";

/// How each stand-in starts.
pub const FAKE: &str = "FAKE-";

pub fn is_withheld(node: &Node) -> bool {
    node.as_str() == Some(WITHHELD)
}

pub fn holds_fake(text: &str) -> bool {
    text.contains(FAKE)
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

/// The stand-in for the secret text under `key`.
pub fn fake_text(key: &str, is_base64: bool) -> Value {
    let text = format!("{FAKE}{key}");
    Value::from(if is_base64 { encode_base64(text.as_bytes()) } else { text })
}

/// Puts a stand-in in place of each withheld value. `key` is that of `node` itself.
pub fn fake(node: &mut Node, key: &str, is_base64: bool) {
    for location in node.find_all(&is_withheld) {
        let nearest_key = (0..=location.len()).rev().find_map(|depth| node.last_key(&location[..depth]));
        let stand_in = fake_text(nearest_key.unwrap_or(key), is_base64);
        let is_secret = node.at(&location).is_some_and(Node::is_sensitive);
        node.replace_at(&location, stand_in.sensitive_if(is_secret));
    }
}
