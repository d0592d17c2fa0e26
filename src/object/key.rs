//! What makes two objects the same one.

use std::fmt;

use super::context::Context;
use super::item::Item;
use crate::diagnostics::ObjectRef;
use crate::kinds::{self, Scope, split_api_version};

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
    /// With the namespace that the object's text has. For what must not depend on the run, such as a file's name.
    pub fn as_written(item: &Item) -> Self {
        let namespace = item.namespace().map(str::to_owned);
        Self { group: item.group().to_owned(), kind: item.kind().to_owned(), namespace, name: item.name().to_owned() }
    }

    /// For an object that is known only by its reference. If that names no namespace it gets none, and not the run's.
    pub fn of_reference(object: &ObjectRef) -> Self {
        let group = split_api_version(&object.api_version).0;
        let is_cluster_scoped = kinds::built_in(group, &object.kind).is_some_and(|kind| kind.scope == Scope::Cluster);
        let namespace = if is_cluster_scoped { None } else { object.namespace.clone() };
        Self { group: group.to_owned(), kind: object.kind.clone(), namespace, name: object.name.clone() }
    }
}

impl Context<'_> {
    /// An object that names no namespace is in the run's.
    pub fn key_of(&self, item: &Item) -> Key {
        let is_namespaced = self.catalog.scope_of(item) != Scope::Cluster;
        Key {
            group: item.group().to_owned(),
            kind: item.kind().to_owned(),
            namespace: is_namespaced.then(|| self.namespace_of(item).to_owned()),
            name: item.name().to_owned(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{} {namespace}/{}", self.kind, self.name),
            None => write!(formatter, "{} {}", self.kind, self.name),
        }
    }
}

/// Tells an object of the input from all others, whatever steps do to it. It is its position among them as they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub usize);
