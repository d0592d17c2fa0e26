//! What is particular to the programs that run us.

pub mod argocd;
pub mod helm;
