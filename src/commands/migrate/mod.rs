//! Rewrites other tools' placeholders as references, so that the engine has one syntax.

mod avp;
mod avp_syntax;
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

pub use run::{Dialect, Migration, migrate, read};
pub use write::config_file;
