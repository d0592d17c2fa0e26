//! All that we know about Kubernetes' kinds without asking a server.
//!
//! tools/generate-schema writes `generated/` from a real one. What that doesn't publish is in the data files here.

pub mod data;
mod facts;
pub mod lists;
mod name;
pub mod quantity;
mod schema;
mod shape;
mod table;
mod types;

pub use facts::{DEFAULTS, Facts, KeyPath, MadeSecret, facts, is_omitted_when_zero};
pub use name::{Ambiguous, KindName};
pub use schema::{Schema, built_in_scope, built_in_types};
pub use shape::{Fields, Scalar, Shape};
pub use table::{BUILT_IN, Kind, Scope, built_in};
pub use types::{Step, Types};
