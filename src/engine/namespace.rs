//! Settles where the objects go that name no namespace. Every read of the run goes by that.

use crate::object::NamespaceSource;
use crate::sources::Backend;

const DEFAULT: &str = "default";

/// What counts if neither the caller nor the config gives a namespace.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum NamespaceFallback {
    /// As for kubectl: the namespace of the context, and else `default`.
    #[default]
    Context,
    /// `default`. The output isn't applied with the context that is read, so that says nothing.
    Default,
    /// Nothing. The host has a namespace of its own, and doesn't pass it on.
    Hidden,
}

pub fn settle(given: Option<&str>, fallback: NamespaceFallback, backend: &dyn Backend) -> (String, NamespaceSource) {
    let of_context = || if fallback == NamespaceFallback::Context { backend.context_namespace() } else { None };
    match given {
        Some(namespace) => (namespace.to_owned(), NamespaceSource::Given),
        None if fallback == NamespaceFallback::Hidden => (String::new(), NamespaceSource::Hidden),
        // A context may name `default` or leave it out, and a recording must not change with that.
        None => match of_context().filter(|namespace| *namespace != DEFAULT) {
            Some(namespace) => (namespace.to_owned(), NamespaceSource::LiveState),
            None => (DEFAULT.to_owned(), NamespaceSource::Assumed),
        },
    }
}
