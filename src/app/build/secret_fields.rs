//! Finds the fields of a build's output that come from secret values.
//!
//! A search would miss a value that a template has changed, and would take every `postgres` for the user's name. So the
//! build runs again on decoys, and whatever differs is secret.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

use super::differences::{Spans, for_each_pair, is_checksum, readings, roots};
use crate::diagnostics::{Diagnostic, MASK, Problem, Sink, problem};
use crate::object::{Item, ItemId, OPENING, Source};
use crate::references::impossible;
use crate::secrets::{Masker, Secrecy, remote};
use crate::steps::Stage;
use crate::yaml::{Location, Node, Path, Value};

/// Shorter text is a part of some value by chance.
const SHORTEST_PART: usize = 5;

pub struct SecretFields {
    /// The name of the build's output.
    output: String,
    /// The secret scalars.
    spans: Spans,
    /// The values were read, and not decrypted from the app's own files. Like a reference's, they may go only to a Secret.
    is_guarded: bool,
    /// Where the maps stand that have a decrypted value in a key.
    maps: HashSet<Range<usize>>,
    values: BTreeSet<Vec<u8>>,
    masker: Masker,
}

/// A field in which a chart may have joined a decrypted value and a reference.
///
/// Marked text is never resolved, so it gets its mark only after the steps.
pub struct SecretTemplate(ItemId, Path);

/// Masks what a program has said. A word that the failure with decoys doesn't share may be a part of a value.
pub fn mask_failure(mut problem: Problem, with_decoys: Option<&Problem>, values: &BTreeSet<Vec<u8>>) -> Problem {
    let masked = masker_for(values).mask(&problem.message).into_owned();
    let length = |problem: &Problem| problem.message.split_whitespace().count();
    let twin = with_decoys.filter(|twin| length(twin) == length(&problem));
    let words = masked.split_inclusive(char::is_whitespace).map(|piece| {
        let word = piece.trim_matches(|letter: char| !letter.is_alphanumeric());
        let differs = !word.contains(MASK) && twin.is_some_and(|twin| !twin.message.contains(word));
        if differs || values.contains(word.as_bytes()) { piece.replacen(word, MASK, 1) } else { piece.to_owned() }
    });
    problem.message = words.collect();
    problem
}

fn masker_for(values: &BTreeSet<Vec<u8>>) -> Masker {
    Masker::new([Arc::new(values.clone().into())], &[])
}

fn holds_reference(bytes: &[u8]) -> bool {
    memmem::find(bytes, OPENING.as_bytes()).is_some()
}

impl SecretFields {
    /// `of_decoys` is None if the chart has refused them. Then all that is left is to search for the `values`.
    pub fn find(built: &Source, of_decoys: Option<&Source>, values: BTreeSet<Vec<u8>>) -> Self {
        let masker = masker_for(&values);
        let (output, spans, maps) = (built.name.clone(), Spans::default(), HashSet::new());
        let mut fields = Self { output, spans, is_guarded: false, maps, values, masker };
        let Some(of_decoys) = of_decoys else {
            roots(built).iter().for_each(|object| fields.search(object));
            return fields;
        };
        fields.spans = Spans::differing(built, of_decoys);
        for_each_pair(built, of_decoys, &mut |node, twin| {
            let is_secret = |key: &str| twin.is_some_and(|twin| twin.get(key).is_none()) && fields.masker.finds(key);
            if node.entries().iter().any(|entry| is_secret(&entry.key)) {
                fields.maps.extend(node.entry_span());
            }
        });
        fields
    }

    /// The fields that are `made_up` differ in any two runs, and so show nothing.
    pub fn guarded(self, made_up: &Spans) -> Self {
        Self { spans: self.spans.without(made_up), is_guarded: true, ..self }
    }

    /// Reports each value that the chart has put where no reference could have.
    ///
    /// If the objects `are_only_reported`, a mark is enough, other than in a name.
    pub fn refuse_misplaced(&self, stage: &mut Stage, are_only_reported: bool) {
        let is_built = |item: &&Item| self.is_guarded && item.source.is_some_and(|source| source.name == self.output);
        for item in stage.items.iter().filter(is_built) {
            let is_holder = are_only_reported || stage.reader.secrets.takes_secrets(item, None);
            for at in self.spans.find_in(item) {
                let keys = Vec::from_iter(item.root.keys_along(&at).flatten());
                let is_data = item.is_secret() && keys.first().is_some_and(|field| item.data_map(field).is_some());
                let is_identity = matches!(keys[..], ["metadata", "name" | "namespace"]);
                if is_identity || !(is_data || is_holder || is_checksum(item, &at)) {
                    let problem = problem!(MisplacedSecret, "the chart has made this field from a secret value")
                        .help("keep it in a Secret, or list this object under `resolve.allowSecretsIn`");
                    let mut error = item.diagnose(&at, problem);
                    error.subject.conceal_text();
                    error.subject.object.take_if(|_| is_identity);
                    stage.diagnostics.push(error);
                }
            }
        }
    }

    fn search(&mut self, object: &Node) {
        let is_secret = |node: &Node| {
            let holds_value = node.scalar_text().is_some_and(|text| self.masker.finds(&text));
            // A template may have cut the password out of a URL.
            let is_part = |bytes: &[u8]| {
                bytes.len() >= SHORTEST_PART && self.values.iter().any(|value| memmem::find(value, bytes).is_some())
            };
            holds_value || readings(node).iter().any(|bytes| self.values.contains(bytes) || is_part(bytes))
        };
        let mut found: Vec<&Node> = object.find_all(&is_secret).iter().filter_map(|at| object.at(at)).collect();
        // A Secret is where a chart puts what it has made of a value, such as a password's hash.
        if object.str_at(&["kind"]) == Some("Secret") {
            found.extend(["data", "stringData"].iter().filter_map(|field| object.get(field)).flat_map(Node::children));
        }
        self.spans.0.extend(found.iter().filter_map(|node| node.entry_span()));
    }

    /// Marks the fields, other than an object's type, name and namespace, and a Secret's public keys.
    pub fn mark(&self, items: &mut [Item], secrecy: &Secrecy, diagnostics: &mut Sink) -> Vec<SecretTemplate> {
        let lookalikes: Vec<_> = self.values.iter().filter(|value| holds_reference(value)).collect();
        let mut templates = Vec::new();
        for item in items.iter_mut().filter(|item| item.source.is_some_and(|source| source.name == self.output)) {
            let maps = item.root.find_all(&|node| node.entry_span().is_some_and(|span| self.maps.contains(&span)));
            let template = |at: &Location| Some(SecretTemplate(item.id?, Path::of_location(&item.root, at)));
            templates.extend(maps.iter().filter_map(template));
            for location in self.spans.find_in(item) {
                if is_open(item, &location, secrecy) {
                    continue;
                }
                let mut texts = item.root.at(&location).map(readings).unwrap_or_default();
                texts.retain(|text| holds_reference(text));
                if texts.iter().any(|text| lookalikes.iter().any(|value| memmem::find(text, value).is_some())) {
                    let note =
                        problem!(ReferenceLookalike, "a secret value looks like a reference, and is written as it is");
                    diagnostics.push(item.diagnose(&[], note));
                } else if let Some(id) = item.id.filter(|_| !texts.is_empty()) {
                    templates.push(SecretTemplate(id, Path::of_location(&item.root, &location)));
                    continue;
                }
                item.root.mark_all([&location]);
            }
        }
        templates
    }

    /// A message may quote a line of the output, and that may be a template, which has no mark yet.
    pub fn mask_diagnostic(&self, diagnostic: &mut Diagnostic) {
        if diagnostic.subject.place.as_ref().is_some_and(|place| place.file == self.output && place.snippet.is_some()) {
            self.masker.mask_diagnostic(diagnostic);
        }
    }
}

fn is_open(item: &Item, location: &Location, secrecy: &Secrecy) -> bool {
    match Vec::from_iter(item.root.keys_along(location).flatten())[..] {
        ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"] => true,
        [field, key] => item.is_secret() && item.data_map(field).is_some() && secrecy.is_public(item, key),
        _ => false,
    }
}

impl SecretTemplate {
    /// Marks the field once the steps have run.
    pub fn mark_result(&self, Stage { items, diagnostics, .. }: &mut Stage) {
        let Some(item) = items.iter_mut().find(|item| item.id == Some(self.0)) else { return };
        for location in self.1.find(&item.root) {
            if item.root.at(&location).map(readings).unwrap_or_default().iter().any(|text| remote::is_in(text)) {
                let problem = impossible("hold this secret value without showing it").help("put it into the store too");
                diagnostics.push(item.diagnose(&location, problem));
            }
            // A deferred reference may go to a folder, but not with the decrypted value beside it.
            if let Some(text) = item.root.at(&location).filter(|node| node.is_deferred()).and_then(Node::as_str) {
                item.root.replace_at(&location, Value::from(text));
            }
            item.root.mark_all([&location]);
        }
    }
}
