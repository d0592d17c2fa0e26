//! Many renders in one process.

mod batch;
mod build_settings;
pub mod changes;
mod choice;
mod config;
mod entry;
mod exchange;
pub mod explain;
mod globs;
mod job;
mod masking;
mod plan;
mod record;
mod render;

pub use batch::{Batch, Only};
pub use plan::Fleet;
pub use record::record;
pub use render::render;
