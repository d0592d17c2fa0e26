//! Which fields of a Secret are secret, and which other objects may hold secret values.

use std::collections::BTreeSet;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::kinds::KindName;
use crate::kinds::data::{self, Datum};
use crate::object::{Item, OPENING, Selector};
use crate::yaml::{Location, Node, Path, Segment, Value, glob_matches};

/// What a Secret shows in reports and recordings, besides its keys. Any other field may be a misspelt `stringData`.
const OPEN_FIELDS: [&str; 4] = ["apiVersion", "kind", "type", "immutable"];
/// Not `annotations`, where tools keep whole copies of a Secret, nor `uid`, which keys checksums.
const OPEN_METADATA: [&str; 12] = [
    "name",
    "generateName",
    "namespace",
    "labels",
    "ownerReferences",
    "finalizers",
    "managedFields",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];

/// A Secret's key that isn't secret: `secret/NAME#KEY` in any namespace, or `secret/NAMESPACE/NAME#KEY`. Takes `*`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct PublicKey {
    namespace: String,
    name: String,
    key: String,
}

impl TryFrom<String> for PublicKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = "a public key is secret/NAME#KEY or secret/NAMESPACE/NAME#KEY";
        let (address, key) = text.split_once('#').ok_or(FORM)?;
        let (kind, namespace, name) = match address.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, "*", name),
            [kind, namespace, name] => (kind, namespace, name),
            _ => return Err(FORM),
        };
        if !KindName::from_str(kind).is_ok_and(|kind| kind.is_secret())
            || [namespace, name, key].contains(&"")
            || key.contains('/')
        {
            return Err(FORM);
        }
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned(), key: key.to_owned() })
    }
}

/// What the config says about secrets.
#[derive(Default)]
pub struct Secrecy {
    pub public: Vec<PublicKey>,
    /// `allowSecretsIn`
    pub holders: Vec<Selector>,
    /// For Secrets that name none.
    pub namespace: String,
}

impl Secrecy {
    pub fn is_public(&self, secret: &Item, key: &str) -> bool {
        self.public.iter().any(|public| {
            glob_matches(&public.key, key)
                && glob_matches(&public.namespace, secret.namespace().unwrap_or(&self.namespace))
                && std::iter::once(secret.name())
                    .chain(secret.former_names())
                    .any(|name| glob_matches(&public.name, name))
        })
    }

    /// Whether some Secret could have a public key of this name.
    pub fn may_be_public(&self, key: Option<&str>) -> bool {
        self.public.iter().any(|public| key.is_none_or(|key| glob_matches(&public.key, key)))
    }

    /// Marks what was read at `path` in `item`. All of a Secret is secret, but for its keys' names and public keys.
    pub fn mark_read(&self, item: &Item, path: &Path, mut value: Value) -> Value {
        let is_data = |field: &str| item.data_maps().iter().any(|map| map.field == field);
        match &path.0[..] {
            _ if !item.is_secret() => value,
            [Segment::Key(field), Segment::Key(key)] if is_data(field) => {
                value.sensitive_if(!self.is_public(item, key))
            }
            [Segment::Key(field)] if is_data(field) && value.is_map() => {
                for index in 0..value.child_count() {
                    if !value.key_at(index).is_some_and(|key| self.is_public(item, key)) {
                        value.child_mut(index).into_iter().for_each(Node::mark_sensitive);
                    }
                }
                value
            }
            _ => value.sensitive_if(true),
        }
    }

    /// The fields that no report or recording shows. `root` is some version of `item`, such as its last-applied copy.
    pub fn hidden_fields(&self, item: &Item, root: &Node) -> Vec<Location> {
        let mut hidden = Vec::new();
        let mut hide_values = |at: &[usize], map: &Node, is_open: &dyn Fn(&str) -> bool| {
            let closed = map.entries().iter().enumerate().filter(|(_, entry)| !is_open(&entry.key));
            hidden.extend(closed.map(|(index, _)| [at, &[index]].concat()));
            hidden.extend((!map.is_map() && !map.is_null()).then(|| at.to_vec()));
        };
        for (index, field) in root.entries().iter().enumerate().filter(|_| item.is_secret()) {
            if item.data_maps().iter().any(|map| map.field == field.key) {
                hide_values(&[index], &field.value, &|key| self.is_public(item, key));
            } else if field.key == "metadata" {
                let entries = field.value.entries().iter().enumerate();
                for (inner, entry) in entries.filter(|(_, entry)| !OPEN_METADATA.contains(&&*entry.key)) {
                    hide_values(&[index, inner], &entry.value, &|_| false);
                }
            } else if !OPEN_FIELDS.contains(&&*field.key) {
                hide_values(&[index], &field.value, &|_| false);
            }
        }
        hidden
    }

    /// The secret values in an object of the input: a Secret's data, or whatever is marked in any other kind.
    pub fn add_input_values(&self, item: &Item, values: &mut BTreeSet<Vec<u8>>) {
        let mut found = BTreeSet::new();
        self.add_values(item, &mut found);
        // A reference stands for a secret, and isn't one.
        values.extend(found.into_iter().filter(|value| memchr::memmem::find(value, OPENING.as_bytes()).is_none()));
    }

    /// The same for a live object, whose text is never a reference.
    pub fn add_values(&self, item: &Item, values: &mut BTreeSet<Vec<u8>>) {
        if !item.is_secret() {
            return add_marked(item.readable(), values);
        }
        // The last-applied copy may still have a value that has since been replaced.
        let applied = item.last_applied();
        for root in std::iter::once(item.readable()).chain(&applied) {
            for &map in item.data_maps() {
                let secret = data::of(root, &[map]).into_iter().filter(|(key, _)| !self.is_public(item, key));
                values.extend(secret.map(|(_, datum)| Datum::bytes_or_text(datum)));
            }
        }
    }
}

/// The texts at or below `node` that are marked as secret.
pub fn add_marked(node: &Node, values: &mut BTreeSet<Vec<u8>>) {
    values.extend(node.as_bytes().filter(|_| node.is_sensitive()).map(Vec::from));
    node.children().for_each(|child| add_marked(child, values));
}
