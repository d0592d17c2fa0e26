//! A Helm 4 post-renderer. Helm passes on neither the release's namespace nor its cluster, so both have to be given.

use crate::diagnostics::{Problem, problem};
use crate::engine::{NamespaceFallback, Options};
use crate::output::Destination;
use crate::sources::Access;

/// Helm sets this for each plugin that it runs.
pub fn is_host() -> bool {
    std::env::var_os("HELM_PLUGIN_NAME").is_some_and(|name| !name.is_empty())
}

/// `access` is the cluster that the flags name. Fails if Helm may be installing to another.
pub fn prepare(access: Option<Access>, options: &mut Options) -> Result<(), Problem> {
    options.namespace_fallback = NamespaceFallback::Hidden;
    options.destination = Destination::Cluster;
    if access.is_some_and(|access| access.leaves_context_open()) {
        return Err(problem!(
            UnknownDestination,
            "the kubeconfig has several contexts, and Helm doesn't say which it uses"
        )
        .help("pass --post-renderer-args=--context=NAME, with the context that Helm has"));
    }
    Ok(())
}
