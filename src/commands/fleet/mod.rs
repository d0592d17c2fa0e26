//! Many renders in one process.

mod batch;
mod build_settings;
pub mod changes;
mod check;
mod choice;
mod config;
mod entry;
mod exchange;
pub mod explain;
mod follow;
mod globs;
mod job;
mod masking;
mod plan;
mod record;
mod render;
mod unseen;

pub use batch::{Batch, Only};
pub use check::check;
pub use follow::Root;
pub use plan::{Fleet, FleetCluster};
pub use record::record;
pub use render::render;
