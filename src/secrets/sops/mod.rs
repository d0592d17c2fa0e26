//! Reads what SOPS has encrypted for an age key.

mod file;
mod flat;
mod items;
mod keys;
mod leaves;
mod recipients;
mod seal;
mod shares;
mod value;

pub use file::{File, Format};
pub use items::{
    Decryption, check_macs, open_fixtures, open_input, refuse_encrypted_data, shared_mac, unsealed_ciphertext,
};
pub use keys::{KeyCommand, Keys};
pub use seal::Seal;
pub use value::{Plain, Type, stand_in};
