//! Finds the values that are lost because their key is written again.

use crate::diagnostics::{Sink, problem};
use crate::object::Item;
use crate::yaml::Node;

/// kubectl takes the later value and says nothing. A key that is repeated with the same value loses nothing.
pub fn refuse_repeated_keys(item: &Item, diagnostics: &mut Sink) {
    // Two objects with no `---` between them have a message of their own.
    if item.root.shadowed_entries().iter().any(|entry| entry.key == "kind") {
        return;
    }
    visit(item, &item.root, &mut Vec::new(), diagnostics);
}

fn visit(item: &Item, node: &Node, location: &mut Vec<usize>, diagnostics: &mut Sink) {
    for lost in node.shadowed_entries() {
        let Some(index) = node.position(&lost.key) else { continue };
        // A value that a `<<` brings was written further up, at its anchor, and is no repeated key.
        let start = |value: &Node| value.entry_span().map(|span| span.start);
        let is_repeated = |kept: &Node| start(kept) > start(&lost.value) && *kept != lost.value;
        if node.child(index).is_some_and(is_repeated) {
            let line = item.source.zip(lost.value.entry_span()).map(|(source, span)| source.line_at(span.start).0);
            let earlier = line.map_or("earlier".to_owned(), |line| format!("on line {line}"));
            let problem = problem!(RepeatedKey, "this key has another value {earlier}, which is lost")
                .help("write it once; if the later value is meant to win, pass --waive repeated-key");
            diagnostics.push(item.diagnose_key(&[&location[..], &[index]].concat(), problem));
        }
    }
    for (index, child) in node.children().enumerate() {
        location.push(index);
        visit(item, child, location, diagnostics);
        location.pop();
    }
}
