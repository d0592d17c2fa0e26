//! What is particular to the programs that run us, and to those that we run.

pub mod argocd;
pub mod build;
pub mod kpt;
