//! Reports. They read the stage, and return typed data in which secrets are already masked.

pub mod check;
pub mod diff;
pub mod explain;
pub mod export;
mod filter;
pub mod inventory;
pub mod terraform;

pub use filter::Filter;
