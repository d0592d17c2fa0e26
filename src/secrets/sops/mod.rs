//! Reads what SOPS has encrypted for an age key.

mod items;
mod keys;
mod seal;
mod value;

pub use items::{Decryption, open_fixtures, open_input, unsealed_ciphertext};
pub use keys::Keys;
pub use seal::Seal;
pub use value::stand_in;
