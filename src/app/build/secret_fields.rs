//! Finds the fields of a build's output that come from decrypted files.
//!
//! No mark survives kustomize or Helm, and a search would miss a value that a template has changed, and would take
//! every `postgres` for the user's name. So the build runs again on decoys, and whatever differs is secret.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use regex::Regex;

use crate::diagnostics::{Diagnostic, MASK, Problem, Sink, problem};
use crate::object::{Item, ItemId, OPENING, Source, is_host_annotation};
use crate::secrets::sops::{Plain, Type};
use crate::secrets::{Masker, Secrecy};
use crate::yaml::{self, Location, Node, Path, Value, decode_base64};

/// What kustomize adds to a generated name. It differs with the content, and everything that uses the object has it.
static NAME_HASH: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"-[24-9bcdfghkmt]{10}\b").ok());

/// Shorter text is a part of some value by chance.
const SHORTEST_PART: usize = 5;

pub struct SecretFields {
    /// The name of the build's output.
    pub(super) output: String,
    /// Where the secret scalars stand in it.
    spans: HashSet<Range<usize>>,
    /// Where the maps stand that have a decrypted value in a key.
    maps: HashSet<Range<usize>>,
    values: BTreeSet<Vec<u8>>,
    masker: Masker,
}

/// A field in which a chart may have joined a decrypted value and a reference.
///
/// Marked text is never resolved, so it gets its mark only after the steps.
pub struct SecretTemplate(ItemId, Path);

/// Another value of the same shape, so that a chart that checks or splits it still builds.
///
/// Booleans stay, as they choose what is built. If the value `is_whole_file`, so do the names in its lines.
pub fn decoy(plain: &Plain, is_whole_file: bool) -> Plain {
    let next = |byte: &u8| match *byte {
        b'z' | b'Z' => byte - 25,
        b'9' => b'1',
        other if other.is_ascii_alphanumeric() => other + 1,
        other => other,
    };
    let mut bytes = plain.bytes.clone();
    match plain.kind {
        Type::Bool => return plain.clone(),
        Type::Time => bytes = "2001-02-03T04:05:06Z".into(),
        Type::Number => bytes.iter_mut().filter(|byte| byte.is_ascii_digit()).for_each(|byte| *byte = next(byte)),
        Type::Text | Type::Comment => {
            for line in bytes.split_mut(|byte| *byte == b'\n') {
                let start = if is_whole_file { start_of_value(line) } else { 0 };
                line[start..].iter_mut().for_each(|byte| *byte = next(byte));
            }
            if bytes == plain.bytes {
                bytes.push(b'x');
            }
        }
    }
    Plain { bytes, kind: plain.kind }
}

fn start_of_value(line: &[u8]) -> usize {
    line.iter().position(|byte| b"=:".contains(byte)).map_or(0, |at| at + 1)
}

/// The values in the lines of a file that was encrypted as a whole.
pub fn values_within(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let value = |line: &[u8]| {
        Vec::from(String::from_utf8_lossy(&line[start_of_value(line)..]).trim().trim_matches(['"', '\'']))
    };
    file.split(|byte| *byte == b'\n').map(value).filter(|value| !value.is_empty())
}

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

fn roots(source: &Source) -> Vec<Node<'_>> {
    yaml::parse(source.text()).into_iter().flatten().map(|document| document.root).filter(Node::is_map).collect()
}

fn without_hashes(node: Option<&Node>) -> Option<String> {
    Some(NAME_HASH.as_ref()?.replace_all(node?.as_str()?, "").into_owned())
}

/// The text, and what it decodes to if it is base64.
fn readings(node: &Node) -> Vec<Vec<u8>> {
    let text = node.scalar_text().unwrap_or_default();
    decode_base64(&text).into_iter().chain([text.as_bytes().to_vec()]).collect()
}

fn holds_reference(bytes: &[u8]) -> bool {
    memmem::find(bytes, OPENING.as_bytes()).is_some()
}

impl SecretFields {
    /// `of_decoys` is None if the chart has refused them. Then all that is left is to search for the `values`.
    pub fn find(built: &Source, of_decoys: Option<&Source>, values: BTreeSet<Vec<u8>>) -> Self {
        let masker = masker_for(&values);
        let mut fields =
            Self { output: built.name.clone(), spans: HashSet::new(), maps: HashSet::new(), values, masker };
        let objects = roots(built);
        let Some(twins) = of_decoys.map(roots) else {
            objects.iter().for_each(|object| fields.search(object));
            return fields;
        };
        let identity = |object: &Node| {
            [&["kind"][..], &["metadata", "namespace"], &["metadata", "name"]]
                .map(|keys| without_hashes(object.dig(keys)))
        };
        let by_identity: HashMap<_, _> = twins.iter().map(|twin| (identity(twin), twin)).collect();
        for (position, object) in objects.iter().enumerate() {
            let in_same_place = twins.get(position).filter(|_| twins.len() == objects.len());
            fields.compare(object, by_identity.get(&identity(object)).copied().or(in_same_place));
        }
        fields
    }

    fn compare(&mut self, node: &Node, twin: Option<&Node>) {
        if !node.is_collection() {
            let is_same =
                twin == Some(node) || (node.as_str().is_some() && without_hashes(Some(node)) == without_hashes(twin));
            self.spans.extend(node.entry_span().filter(|_| !is_same));
        }
        let is_secret_key = |key: &str| twin.is_some_and(|twin| twin.get(key).is_none()) && self.masker.finds(key);
        if node.entries().iter().any(|entry| is_secret_key(&entry.key)) {
            self.maps.extend(node.entry_span());
        }
        for (index, child) in node.children().enumerate() {
            match node.key_at(index) {
                Some(key) if is_host_annotation(key) => {}
                Some(key) => self.compare(child, twin.and_then(|twin| twin.get(key))),
                None => self.compare(child, twin.and_then(|twin| twin.items().get(index))),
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
        self.spans.extend(found.iter().filter_map(|node| node.entry_span()));
    }

    /// Marks the fields, other than an object's type, name and namespace, and a Secret's public keys.
    pub fn mark(&self, items: &mut [Item], secrecy: &Secrecy, diagnostics: &mut Sink) -> Vec<SecretTemplate> {
        let lookalikes: Vec<_> = self.values.iter().filter(|value| holds_reference(value)).collect();
        let mut templates = Vec::new();
        for item in items.iter_mut().filter(|item| item.source.is_some_and(|source| source.name == self.output)) {
            let maps = item.root.find_all(&|node| node.entry_span().is_some_and(|span| self.maps.contains(&span)));
            let template = |at: &Location| Some(SecretTemplate(item.id?, Path::of_location(&item.root, at)));
            templates.extend(maps.iter().filter_map(template));
            let is_listed = |node: &Node| node.entry_span().is_some_and(|span| self.spans.contains(&span));
            for location in item.root.find_all(&|node| !node.is_collection() && is_listed(node)) {
                if is_open(item, &location, secrecy) {
                    continue;
                }
                let mut texts = item.root.at(&location).map(readings).unwrap_or_default();
                texts.retain(|text| holds_reference(text));
                if texts.iter().any(|text| lookalikes.iter().any(|value| memmem::find(text, value).is_some())) {
                    let note = problem!(
                        ReferenceLookalike,
                        "an encrypted value looks like a reference, and is written as it is"
                    );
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
    pub fn mark_result(&self, items: &mut [Item]) {
        let Some(item) = items.iter_mut().find(|item| item.id == Some(self.0)) else { return };
        for location in self.1.find(&item.root) {
            // A deferred reference may go to a folder, but not with the decrypted value beside it.
            if let Some(text) = item.root.at(&location).filter(|node| node.is_deferred()).and_then(Node::as_str) {
                item.root.replace_at(&location, Value::from(text));
            }
            item.root.mark_all([&location]);
        }
    }
}
