//! What makes two objects the same one.

use std::fmt;

use super::context::Context;
use super::item::Item;
use crate::diagnostics::ObjectRef;
use crate::kinds::{Kind, Scope, built_in, split_api_version};

/// Objects with equal keys are one object to a cluster. So the API version is no part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub group: String,
    pub kind: String,
    /// None if the kind is cluster-scoped. A server ignores the namespace that such an object is given.
    pub namespace: Option<String>,
    pub name: String,
}

impl Key {
    /// An empty namespace is none.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let namespace = (!namespace.is_empty()).then(|| namespace.to_owned());
        Self { group: group.to_owned(), kind: kind.to_owned(), namespace, name: name.to_owned() }
    }

    pub fn of_kind(kind: &Kind, namespace: &str, name: &str) -> Self {
        Self::new(&kind.group, &kind.name, namespace, name)
    }

    /// For an object that belongs to no run, such as a fixture. If it names no namespace, its key has none.
    pub fn of_reference(ObjectRef { api_version, kind, namespace, name }: &ObjectRef) -> Self {
        let group = split_api_version(api_version).0;
        let is_cluster_scoped = built_in(group, kind).is_some_and(|kind| kind.scope == Scope::Cluster);
        Self::new(group, kind, if is_cluster_scoped { "" } else { namespace.as_deref().unwrap_or_default() }, name)
    }
}

impl Context<'_> {
    /// The key that `item` will have once it is applied. If it names no namespace, it is in the run's.
    pub fn key_of(&self, item: &Item) -> Key {
        let namespace = if self.catalog.scope_of(item) == Scope::Cluster { "" } else { self.namespace_of(item) };
        Key::new(item.group(), item.kind(), namespace, item.name())
    }
}

/// Recordings store this text, for the objects and lists that they note.
impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{} {namespace}/{}", self.kind, self.name),
            None => write!(formatter, "{} {}", self.kind, self.name),
        }
    }
}

/// An object's position in the input as it was read. It stays the same, whatever steps do to the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub usize);

/// A name without the hash that kustomize adds to what it generates. None if it has none.
pub fn without_hash(name: &str) -> Option<&str> {
    let (stem, hash) = name.rsplit_once('-')?;
    (hash.len() == 10 && hash.chars().all(|letter| "2456789bcdfghkmt".contains(letter))).then_some(stem)
}
