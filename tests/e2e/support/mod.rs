//! Servers, hosts and generators for the end-to-end tests, on top of what all tests share.

#[path = "../../support/mod.rs"]
mod shared;

pub mod charts;
pub mod cluster;
pub mod combinations;
pub mod flux;
pub mod hosts;
pub mod network;
pub mod proxy;
pub mod vault;

pub use shared::*;
