//! Rewrites other tools' placeholders as references, so that the engine has one syntax.

mod draft;
mod earlier;
mod field;
mod flux;
mod mustache;
mod needs;
mod openshift;
mod razee;
mod run;
mod template;
mod write;

pub use run::{Dialect, migrate};
pub use write::config_file;
