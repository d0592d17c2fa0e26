//! Messages about references that stand in an object, and that no step resolves.

use super::sites::{Form, Site, Treatment, find_written};
use crate::diagnostics::{Diagnostic, problem};
use crate::object::{Item, OPENING};
use crate::yaml::{Location, Node};

/// Whether `text` holds the opening of a reference that isn't escaped.
fn has_opening(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, OPENING).any(|at| !text[..at].ends_with(b"$"))
}

/// A warning for each reference that stands in the clear in a document that SOPS has encrypted.
pub fn in_encrypted(item: &Item) -> Vec<Diagnostic> {
    let problem = problem!(
        ReferenceInEncrypted,
        "this reference is not resolved, because a `sops` section marks its document as encrypted"
    )
    .help("move it to a document that isn't encrypted, or pass `--decrypt all`");
    let fields = item.root.find_all(&|node| node.as_bytes().is_some_and(has_opening));
    fields.iter().map(|at| item.diagnose(at, problem.clone())).collect()
}

/// A warning for each field of an exported object that a later render would change.
pub fn lookalikes(item: &Item, treatment: &Treatment) -> Vec<Diagnostic> {
    let problem = problem!(ReferenceLookalike, "this field holds `$(ref:`, which a render would not pass on as it is")
        .help("if you render the export, put a further `$` before it");
    find_written(item, treatment).iter().map(|site| item.diagnose(&site.location, problem.clone())).collect()
}

/// An error for each field that still holds a reference. None quotes it: it may be part of a password.
pub fn unresolved(item: &Item, treatment: &Treatment) -> Vec<Diagnostic> {
    let has_reference = |site: &Site| match &site.form {
        Form::Encoded(bytes) => has_opening(bytes),
        _ => site.node.as_bytes().is_some_and(has_opening),
    };
    let error = |site: Site| {
        let inside = if matches!(site.form, Form::Encoded(_)) { " inside base64" } else { "" };
        let problem = problem!(UnresolvedReference, "a reference is left unresolved{inside}")
            .help("render first; if the text is meant, annotate the object with `prerender.krm/skip: \"true\"`");
        problem.about(item.subject(&site.location, Some(OPENING)))
    };
    let mut errors: Vec<Diagnostic> =
        find_written(item, treatment).into_iter().filter(has_reference).map(error).collect();
    if treatment.is_scanned && item.is_editable() {
        let problem = problem!(UnresolvedReference, "a map key can't hold a reference")
            .help("only values are resolved; to choose keys, make the whole map a reference");
        for_each_key(&item.root, &mut Location::new(), &mut |location, key| {
            errors.extend(has_opening(key.as_bytes()).then(|| item.diagnose(location, problem.clone())));
        });
    }
    errors
}

fn for_each_key(node: &Node, at: &mut Location, visit: &mut dyn FnMut(&[usize], &str)) {
    for (index, child) in node.children().enumerate() {
        at.push(index);
        if let Some(key) = node.key_at(index) {
            visit(at, key);
        }
        for_each_key(child, at, visit);
        at.pop();
    }
}
