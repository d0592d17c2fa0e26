//! Settles where the objects go that name no namespace. Every read of the run goes by that.

use crate::app::Contents;
use crate::diagnostics::{Problem, problem};
use crate::object::{Context, NamespaceSource};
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

/// A chart is built before live state is known. With no namespace given, its templates have seen `default`.
pub fn refuse_chart_for_another(contents: &Contents, context: &Context) -> Option<Problem> {
    let has_chart = contents.builds.iter().any(|build| build.finish.is_none());
    let names_default = || contents.input.files().sources.iter().any(|source| source.text().contains(DEFAULT));
    let namespace = &context.namespace;
    (context.namespace_source == NamespaceSource::LiveState && has_chart && names_default()).then(|| {
        problem!(UnknownDestination, "the chart is built for `{DEFAULT}`, and the context's namespace is `{namespace}`")
            .help(format!("pass -n {namespace} or -n {DEFAULT}"))
    })
}
