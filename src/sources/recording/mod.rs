//! A recording: what a run read, as fixtures under a header.

mod compare;
mod coverage;
pub(super) mod definitions;
mod document;
mod header;
mod reads;
mod stored;
mod volatile;

pub use coverage::Coverage;
pub use document::Recording;
pub use header::Header;
pub use reads::Reads;
pub use stored::Stored;
pub(super) use volatile::{may_be_cut, remove as remove_volatile};
