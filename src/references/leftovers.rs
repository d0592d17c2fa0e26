//! Messages about references that stand in an object, and that no step resolves.

use super::lookalikes::mistyped_opening;
use super::sites::{Form, Site, Treatment, find_written};
use crate::diagnostics::{Diagnostic, problem};
use crate::object::{Item, LAST_APPLIED, OPENING, is_host_annotation};
use crate::yaml::{Location, Node, decode_base64};

const IF_MEANT: &str = "if the text is meant, annotate the object with `prerender.krm/skip: \"true\"`";

/// Whether `text` holds the opening of a reference that isn't escaped.
fn has_opening(text: &str) -> bool {
    text.contains('$') && text.match_indices(OPENING).any(|(at, _)| !text[..at].ends_with('$'))
}

/// Whether a render would change or refuse some text of `item`, if it scanned that.
pub fn is_taken_for_template(item: &Item) -> bool {
    !find_written(item, &Treatment { is_scanned: true, ..Treatment::default() }).is_empty()
        || !unresolvable(item).is_empty()
}

/// An error for each field that still holds a reference. None quotes it: it may be part of a password.
pub fn unresolved(item: &Item, treatment: &Treatment) -> Vec<Diagnostic> {
    let has_reference = |site: &Site| match &site.form {
        Form::Encoded(bytes) => has_opening(&String::from_utf8_lossy(bytes)),
        _ => site.node.as_str().is_some_and(has_opening),
    };
    let error = |site: Site| {
        let inside = if matches!(site.form, Form::Encoded(_)) { " inside base64" } else { "" };
        let problem = problem!(UnresolvedReference, "a reference is left unresolved{inside}");
        problem
            .help(format!("render first, as in `prerender PATH | prerender check`; {IF_MEANT}"))
            .about(item.subject(&site.location, Some(OPENING)))
    };
    find_written(item, treatment).into_iter().filter(has_reference).map(error).collect()
}

/// An error for each reference that a render would pass on as text: it is mistyped, or stands where none is resolved.
pub fn unresolvable(item: &Item) -> Vec<Diagnostic> {
    let mut search = Search { item, is_encrypted: item.is_encrypted(), location: Location::new(), errors: Vec::new() };
    search.visit_children(&item.root, false);
    search.errors
}

struct Search<'s> {
    item: &'s Item<'s>,
    is_encrypted: bool,
    location: Location,
    errors: Vec<Diagnostic>,
}

impl Search<'_> {
    fn visit_children(&mut self, node: &Node, is_base64: bool) {
        for (index, child) in node.children().enumerate() {
            let key = node.key_at(index).unwrap_or_default();
            // Servers and hosts keep copies of the object's text in these.
            let is_copy = match self.location.len() {
                0 => key == "status",
                1 => key == "managedFields",
                2 => key == LAST_APPLIED || is_host_annotation(key),
                _ => false,
            };
            // A decrypted value is a secret, and never a template.
            if is_copy || child.is_sensitive() {
                continue;
            }
            self.location.push(index);
            self.check_key(key);
            match child.as_str() {
                Some(text) => match is_base64.then(|| decode_base64(text)).flatten() {
                    Some(bytes) => self.check_value(&String::from_utf8_lossy(&bytes)),
                    None => self.check_value(text),
                },
                None => self.visit_children(child, self.location.len() == 1 && self.item.holds_base64(key)),
            }
            self.location.pop();
        }
    }

    fn check_key(&mut self, key: &str) {
        if key.contains('$') && (has_opening(key) || mistyped_opening(key).is_some()) {
            let problem = problem!(UnresolvedReference, "a map key can't hold a reference")
                .help(format!("to choose keys, make the whole map a reference; {IF_MEANT}"));
            self.errors.push(self.item.diagnose(&self.location, problem));
        }
    }

    fn check_value(&mut self, text: &str) {
        let (problem, opening) = if let Some(opening) = mistyped_opening(text) {
            let problem = problem!(MistypedReference, "a reference opens with `{OPENING}`, and not with `{opening}`");
            let if_meant = "if the text is meant, annotate the object with `prerender.krm/waive: mistyped-reference`";
            (problem.help(format!("correct it; {if_meant}")), opening)
        } else if self.is_encrypted && has_opening(text) {
            let problem =
                problem!(UnresolvedReference, "a reference can't be resolved in a document that SOPS has encrypted");
            (problem.help("move it to a document that isn't encrypted, or pass `--decrypt all`"), OPENING)
        } else {
            return;
        };
        self.errors.push(problem.about(self.item.subject(&self.location, Some(opening))));
    }
}
