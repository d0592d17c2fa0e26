//! What is particular to the programs that run us, and to those that we run.

pub mod argocd;
mod base;
pub mod build;
mod git;
pub mod kpt;

pub use base::Base;
