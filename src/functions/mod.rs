//! The steps. Each is its section of the config, with the `Step` trait. They edit items and do no I/O.

pub mod checksum;
pub mod preserve;
pub mod resolve;
mod stage;
pub mod strip;
pub mod wire;

pub use stage::{Caller, OriginalItems, Stage, Step};
