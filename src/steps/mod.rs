//! The steps. Each is a section of the config that implements `Step`. They edit items and do no I/O.

mod autoscalers;
pub mod checksum;
mod config;
mod custom_kinds;
mod pipeline;
pub mod preserve;
mod read_config;
pub mod resolve;
pub mod second_run;
mod stage;
pub mod strip;
pub mod wire;

pub use config::{Config, StepName};
pub use custom_kinds::describe_kinds;
pub use pipeline::run;
pub use read_config::StepOptions;
pub use stage::{Stage, Step};
