//! A recording: what a run read, as fixtures under a header.

mod compare;
mod document;
mod header;
mod secrets;
mod volatile;

pub use document::{Recording, Stored};
pub use header::Header;
