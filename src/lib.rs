//! A GitOps pre-render stage for Kubernetes manifests: it fills `$(ref:…)` with values from other manifests, a cluster
//! or files that stand in for one, and strips the fields that a server added.
//!
//! A [`Render`] does what the `prerender` command does. Renders can share a [`LiveState`], on any number of threads.
//!
//! ```
//! use krm_prerender::{LiveState, Render};
//!
//! // Or `LiveState::cluster("/etc/kubeconfig", Some("prod"))`.
//! let live = LiveState::fixtures(["fixtures/shop/cluster"]);
//! let app = "
//! apiVersion: v1
//! kind: ConfigMap
//! metadata: {name: web}
//! data:
//!   host: $(ref:TIER).$(ref:configmap/cluster#domain)
//! ";
//! let rendered = Render::new().text("app.yaml", app).namespace("shop").variable("TIER", "www").live(&live).run()?;
//! assert!(rendered.manifests().contains("host: www.eu1.example.com"));
//! # Ok::<(), krm_prerender::Failure>(())
//! ```

#![deny(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::disallowed_methods)]

mod app;
mod cli;
mod commands;
mod diagnostics;
mod engine;
mod hosts;
mod kinds;
mod object;
mod output;
#[cfg(test)]
mod published_schemas;
mod references;
mod secrets;
mod sources;
mod steps;
mod system;

use krm_prerender_yaml as yaml;

pub use engine::{Failure, LiveState, Message, Render, Rendered};

/// Runs `prerender` with this process's arguments, environment and standard streams.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
