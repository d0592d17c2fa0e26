//! Runs the real binary with real servers and hosts. Start these tests with `tools/e2e`.

#[path = "../support/mod.rs"]
mod support;

mod applies;
mod argocd;
mod builds;
mod check;
mod cluster;
mod combinations;
mod config_schemas;
mod confinement;
mod container;
mod defaults;
mod dialect;
mod diff;
mod export;
mod exports;
mod faults;
mod fleet;
mod helm;
mod hosts;
mod install;
mod kpt;
mod kubeconfigs;
mod kustomize;
mod library;
mod migrate;
mod network;
mod ownership;
mod proxy;
mod reading;
mod replay;
mod schema;
mod sidecar;
mod sops;
mod terraform;
mod wiring;
