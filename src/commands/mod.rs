//! What each command does with a run. A report is typed data that is already masked.

pub mod check;
pub mod diff;
pub mod explain;
pub mod export;
mod filter;
pub mod fleet;
pub mod inventory;
pub mod migrate;
pub mod report;
pub mod terraform;

pub use filter::ObjectFilter;
