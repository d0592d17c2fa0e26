//! Finds the fields of an item that have to be resolved.

use foldhash::HashMap;

use super::syntax::find_opening;
use crate::object::{Item, LAST_APPLIED, is_host_annotation};
use crate::yaml::{Location, Node, Path, decode_base64};

/// What is to be done with one item.
#[derive(Default)]
pub struct Treatment {
    pub is_scanned: bool,
    pub is_inlined: bool,
    pub takes_secrets: bool,
    /// The fields that `set` rules wrote, with the rules' numbers. They are resolved even if the item isn't scanned.
    pub set_fields: Vec<(Path, usize)>,
    /// The strings inside which `set` rules edit, with the rules' numbers.
    pub edited_strings: Vec<(Path, usize)>,
    /// The fields that hold resolved values already, whose text is never scanned again.
    pub resolved_fields: Vec<Path>,
}

/// A field that has to be resolved: a string with `$(ref:…)`, a `{value: …}` wrapper, or what a `set` rule writes.
pub struct Site<'r> {
    pub location: Location,
    pub node: &'r Node<'r>,
    pub form: Form,
    /// The `set` rules that edit inside this string, in order.
    pub edits: Vec<usize>,
}

pub enum Form {
    /// A string with references.
    Text,
    /// References inside base64; this is what it decodes to.
    Encoded(Vec<u8>),
    /// `{value: …}` or `{valueFrom: …}`.
    Wrapper,
    /// The value of the `set` rule with this number.
    Set(usize),
    /// A string that is only edited inside.
    Plain,
}

impl Site<'_> {
    /// Whether resolving this could take the field out of its map or list.
    pub fn may_be_removed(&self) -> bool {
        matches!(self.form, Form::Wrapper) || self.node.as_str().is_some_and(|text| text.contains("optional"))
    }
}

/// What to look for below one field.
#[derive(Clone, Copy)]
struct Search {
    /// Strings with references.
    scans: bool,
    /// `{value: …}` wrappers.
    inlines: bool,
    is_base64: bool,
}

struct SiteFinder<'r> {
    /// The fields that the treatment names, each with its `set` rule. One with none is resolved already.
    special: HashMap<Location, Option<usize>>,
    edited: HashMap<Location, Vec<usize>>,
    annotations: Option<Location>,
    location: Location,
    sites: Vec<Site<'r>>,
}

/// The sites of `item`, in the order of their locations. None is inside another.
pub fn find<'r>(item: &'r Item<'r>, treatment: &Treatment) -> Vec<Site<'r>> {
    if !item.is_editable()
        || (!treatment.is_scanned && treatment.set_fields.is_empty() && treatment.edited_strings.is_empty())
    {
        return Vec::new();
    }
    let set = treatment.set_fields.iter().map(|(path, rule)| (path, Some(*rule)));
    let special = set.chain(treatment.resolved_fields.iter().map(|path| (path, None)));
    let mut finder = SiteFinder {
        special: special.filter_map(|(path, rule)| Some((path.find(&item.root).pop()?, rule))).collect(),
        edited: HashMap::default(),
        annotations: item.root.locate(&["metadata", "annotations"]),
        location: Location::new(),
        sites: Vec::new(),
    };
    for (path, rule) in &treatment.edited_strings {
        finder.edited.entry(path.find(&item.root).pop().unwrap_or_default()).or_default().push(*rule);
    }
    for (index, entry) in item.root.entries().iter().enumerate() {
        let search = Search {
            scans: treatment.is_scanned,
            inlines: treatment.is_scanned && treatment.is_inlined && entry.key != "metadata",
            is_base64: item.holds_base64(&entry.key),
        };
        finder.visit(index, &entry.value, search);
    }
    finder.sites
}

/// The strings of `item` that hold the opening of a reference, escaped or not.
pub fn find_written<'r>(item: &'r Item<'r>, treatment: &Treatment) -> Vec<Site<'r>> {
    find(item, &Treatment { is_scanned: treatment.is_scanned, ..Treatment::default() })
}

/// Whether `location` is a value of a map that holds base64, such as a Secret's `data`.
pub fn is_base64_value(item: &Item, location: &[usize]) -> bool {
    matches!(location, [map, _] if item.root.key_at(*map).is_some_and(|field| item.holds_base64(field)))
}

impl<'r> SiteFinder<'r> {
    /// `node` is the child at `index` of where the finder stands.
    fn visit(&mut self, index: usize, node: &'r Node<'r>, search: Search) {
        self.location.push(index);
        let special = self.special.get(&self.location).copied();
        let form = match (special, node.as_str()) {
            (Some(rule), _) => rule.map(Form::Set),
            // A decrypted value is a secret, and never a template.
            (None, Some(_)) if !search.scans || node.is_sensitive() => None,
            (None, Some(text)) if find_opening(text.as_bytes()).is_some() => Some(Form::Text),
            (None, Some(text)) => {
                let decoded = search.is_base64.then(|| decode_base64(text)).flatten();
                decoded.filter(|bytes| find_opening(bytes).is_some()).map(Form::Encoded)
            }
            (None, None) => (search.inlines && self.location.len() > 1 && is_wrapper(node)).then_some(Form::Wrapper),
        };
        let edits = self.edited.remove(&self.location).unwrap_or_default();
        match form.or((!edits.is_empty() && node.as_str().is_some()).then_some(Form::Plain)) {
            Some(form) => self.sites.push(Site { location: self.location.clone(), node, form, edits }),
            None if special.is_none() && node.is_collection() => self.visit_children(node, search),
            None => {}
        }
        self.location.pop();
    }

    fn visit_children(&mut self, node: &'r Node<'r>, search: Search) {
        let are_annotations = self.annotations.as_ref() == Some(&self.location);
        for (index, child) in node.children().enumerate() {
            let key = node.key_at(index).unwrap_or_default();
            // Hosts and kubectl keep copies of names, or of the whole object, in their own annotations.
            if !(are_annotations && (key == LAST_APPLIED || is_host_annotation(key))) {
                self.visit(index, child, Search { inlines: search.inlines && key != "metadata", ..search });
            }
        }
    }
}

fn is_wrapper(node: &Node) -> bool {
    match node.entries() {
        [only] if only.key == "valueFrom" => {
            ["secretKeyRef", "configMapKeyRef"].iter().any(|key| only.value.get(key).is_some())
        }
        [only] => only.key == "value",
        _ => false,
    }
}
