//! Builds a folder into manifests, as Argo CD would: with Helm, with kustomize, or by reading its files.
//!
//! A program never runs on the repository itself. It gets a copy of the folders that the build needs, and may read
//! little else.

mod authors;
pub mod configs;
mod dependencies;
pub mod directory;
pub mod helm;
mod kustomization;
pub mod kustomize;
pub mod local;
mod program;
mod renaming;
mod sandbox;
mod schemas;
mod workspace;

pub use kustomization::{KUSTOMIZATIONS, is_kustomization};
pub use program::{Built, Program, build};
pub use sandbox::{Confinement, Permissions};
