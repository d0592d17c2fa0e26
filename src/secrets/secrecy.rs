//! Which fields of a Secret are secret, and which other objects may hold secret values.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostics::ObjectRef;
use crate::kinds::KindName;
use crate::kinds::data::{self, Datum};
use crate::object::{Address, Item, Selector, fits};
use crate::yaml::{Location, Node, Path, Segment, Value};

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

/// A Secret's key that isn't secret: `secret/NAME#KEY` in any namespace, `secret/NAMESPACE/NAME#KEY`, or `STORE:PATH#KEY`. Takes `*`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct PublicKey(#[schemars(with = "String")] Address);

impl TryFrom<String> for PublicKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let names_key_of_secret = |address: &Address| {
            address.kind.as_ref().is_some_and(KindName::is_secret)
                && address.field.as_ref().is_some_and(|key| !key.contains('/'))
        };
        let address =
            Address::parse(&text).ok().filter(|address| address.is_of_store() || names_key_of_secret(address));
        address.map(Self).ok_or("a public key is secret/NAME#KEY, secret/NAMESPACE/NAME#KEY or STORE:PATH#KEY")
    }
}

/// What the config says about secrets.
#[derive(Clone, Default)]
pub struct Secrecy {
    pub public: Vec<PublicKey>,
    /// The objects other than Secrets that may hold secret values: `allowSecretsIn`.
    pub holders: Vec<Selector>,
    /// The namespace of the Secrets that name none.
    pub namespace: String,
}

impl Secrecy {
    pub fn is_public(&self, secret: &Item, key: &str) -> bool {
        let mut names = secret.former_names().chain([secret.name()]);
        !self.public.is_empty()
            && names.any(|name| self.is_public_at(&ObjectRef { name: name.to_owned(), ..secret.reference() }, key))
    }

    pub fn is_public_at(&self, secret: &ObjectRef, key: &str) -> bool {
        let names_it = |public: &Address| match secret.is_stored_secret() {
            true => public.has_stored(&secret.name),
            false => {
                !public.is_of_store()
                    && public.has_namespace(secret.namespace.as_deref().unwrap_or(&self.namespace))
                    && public.has_name(&secret.name)
            }
        };
        self.public.iter().any(|PublicKey(public)| fits(&public.field, key) && names_it(public))
    }

    /// Whether some Secret could have a public key of this name.
    pub fn may_be_public(&self, key: Option<&str>) -> bool {
        self.public.iter().any(|PublicKey(public)| key.is_none_or(|key| fits(&public.field, key)))
    }

    /// Marks what was read at `path` in `item`. All of a Secret is secret, but for its keys' names and public keys.
    pub fn mark_read(&self, item: &Item, path: &Path, mut value: Value) -> Value {
        let is_data = |field: &str| item.data_map(field).is_some();
        match &path.0[..] {
            _ if !item.is_secret() => value,
            [Segment::Key(field), Segment::Key(key)] if is_data(field) => {
                value.sensitive_if(!self.is_public(item, key))
            }
            [Segment::Key(field)] if is_data(field) && value.is_map() => {
                for index in 0..value.child_count() {
                    if !value.key_at(index).is_some_and(|key| self.is_public(item, key)) {
                        value.mark_all([&vec![index]]);
                    }
                }
                value
            }
            _ => value.sensitive_if(true),
        }
    }

    /// `root`, which is some version of `item`, as a server would store it. A Secret's hidden fields are marked.
    pub fn stored_form(&self, item: &Item, mut root: Value) -> Value {
        if item.is_secret() {
            data::fold_string_data(&mut root);
            root.mark_all(&self.hidden_fields(item, &root));
        }
        root
    }

    /// The fields that no report or recording shows. `root` is some version of `item`, such as its last-applied copy.
    pub fn hidden_fields(&self, item: &Item, root: &Node) -> Vec<Location> {
        if !item.is_secret() {
            return Vec::new();
        }
        let mut hidden = Vec::new();
        let mut hide_values = |at: &[usize], map: &Node, is_open: &dyn Fn(&str) -> bool| {
            let closed = map.entries().iter().enumerate().filter(|(_, entry)| !is_open(&entry.key));
            hidden.extend(closed.map(|(index, _)| [at, &[index]].concat()));
            hidden.extend((!map.is_map() && !map.is_null()).then(|| at.to_vec()));
        };
        for (index, field) in root.entries().iter().enumerate() {
            if item.data_map(&field.key).is_some() {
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

    /// The secret values in an object: a Secret's data as far as it `is_new`, or whatever is marked in any other kind.
    pub fn add_values(&self, item: &Item, is_new: impl Fn(&Node) -> bool, values: &mut BTreeSet<Vec<u8>>) {
        if !item.is_secret() {
            return add_marked(item.readable(), values);
        }
        self.for_each_value(item, |_, datum| values.extend(is_new(datum.node).then(|| datum.bytes_or_text())));
    }

    /// Visits each key of a Secret that isn't public. The last-applied copy may have a value that has since been replaced.
    pub fn for_each_value(&self, secret: &Item, mut visit: impl FnMut(&str, Datum)) {
        let applied = secret.last_applied();
        for root in std::iter::once(secret.readable()).chain(&applied) {
            for (key, datum) in secret.data_maps().iter().flat_map(|&map| data::of(root, &[map])) {
                if !self.is_public(secret, key) {
                    visit(key, datum);
                }
            }
        }
    }
}

/// The texts at or below `node` that are marked as secret.
pub fn add_marked(node: &Node, values: &mut BTreeSet<Vec<u8>>) {
    if node.is_sensitive() {
        values.extend(node.as_bytes().map(Vec::from));
    }
    node.children().for_each(|child| add_marked(child, values));
}
