//! What we know about Kubernetes' kinds without asking a server.

pub mod data;
mod facts;
pub mod lists;
mod name;
pub mod quantity;
mod schema;
mod table;

pub use facts::{immutable_paths, pod_template};
pub use name::{Ambiguous, KindName};
pub use schema::Schema;
pub use table::{BUILT_IN, Kind, Scope, built_in};
