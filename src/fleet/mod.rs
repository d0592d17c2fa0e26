//! Many renders in one process, and folders of output.

mod batch;
pub mod changes;
mod config;
pub mod explain;
mod globs;
mod job;
pub mod output;
mod plan;
pub mod record;
pub mod render;

pub use batch::{Batch, Only};
pub use plan::Fleet;
