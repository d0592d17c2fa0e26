//! What is secret, and how it is kept out of all that is shown or stored.
//!
//! A value is marked as secret when it is read (`secrecy`), and the mark follows it wherever it is put. A live field is
//! secret if a marked field stands in its place (`places`) or a Secret takes over from it (`replaced`), or if nothing
//! shows that it isn't (`doubt`). Last, the `masker` searches text for the values that a render has met (`known`).

pub mod doubt;
mod encodings;
mod known;
mod masker;
mod patterns;
pub mod places;
pub mod recorded;
pub mod remote;
pub mod replaced;
mod secrecy;
pub mod sops;
mod values;
pub mod withheld;

pub use encodings::{hex, holds_encoded};
pub use known::{KnownSecrets, SharedSecrets};
pub use masker::Masker;
pub use secrecy::{PublicKey, Secrecy, add_marked};
pub use values::{SecretValues, lines};
