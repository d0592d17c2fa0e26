//! What is secret, and how it is kept out of all that is shown.

pub mod doubt;
mod encodings;
mod masker;
pub mod places;
mod secrecy;
pub mod sops;
pub mod withheld;

pub use encodings::hex;
pub use masker::Masker;
pub use secrecy::{PublicKey, Secrecy, add_marked};
