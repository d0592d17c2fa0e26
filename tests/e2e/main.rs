//! Runs the real binary with real servers and hosts. Start these tests with `tools/e2e`.

mod support;

mod applies;
mod argocd;
mod builds;
mod cache;
mod capabilities;
mod chart_values;
mod check;
mod config_schemas;
mod confinement;
mod container;
mod credentials;
mod defaults;
mod dialect;
mod diff;
mod export;
mod faults;
mod fidelity;
mod fleet;
mod fleet_settings;
mod helm;
#[cfg(target_os = "linux")]
mod interruptions;
mod kpt;
mod kubeconfigs;
mod kustomize;
mod library;
mod lookups;
mod migrate;
mod ownership;
mod planted;
mod reading;
mod remote_charts;
mod replay;
mod revisions;
mod schema;
mod sidecar;
mod sops;
mod sops_builds;
mod sops_formats;
mod strip;
mod terraform;
mod wiring;
