//! The ways out: a stream, a folder and a recording's file. The gate stands before them.

pub mod deployment;
pub mod duplicates;
pub mod external_secrets;
pub mod folder;
mod folder_secrets;
pub mod gate;
mod manifests;
pub mod recording;
mod stream;
pub mod transaction;

use std::io;
use std::path::Path;

use crate::diagnostics::{Problem, problem};
pub use gate::Destination;
pub use manifests::Manifests;

pub fn write_failure(path: &Path) -> impl Fn(io::Error) -> Problem {
    move |error| problem!(WriteFailed, "can't write {}: {error}", path.display())
}
