//! Files of variables: `.env`, YAML, JSON and Terraform's outputs, each perhaps encrypted with SOPS.
//!
//! Any line of such a file may hold a password, so no message quotes one.

mod dotenv;
mod file;

pub use file::Variables;
