//! All that we know about Kubernetes' kinds without asking a server.
//!
//! tools/generate-schema writes `generated/` from a real one. What that doesn't publish is in the data files here.

mod capabilities;
pub mod data;
mod defaulting;
mod facts;
mod guess;
mod limits;
pub mod lists;
mod name;
pub mod quantity;
mod releases;
mod schema;
mod shape;
mod slot;
mod syntax;
mod table;
pub mod time;
mod types;

pub use capabilities::{Apis, Capabilities};
pub use defaulting::defaults_in;
pub use facts::{DEFAULTS, Facts, KeyPath, MadeSecret, REFILLS, TRACKING, facts};
pub use guess::wants_text;
pub use limits::{Limits, Rule};
pub use name::{KindName, split_api_version};
pub use releases::{added_in, is_removed, newest_release, release_of, removed_in};
pub use schema::{Schema, built_in_scope, built_in_types};
pub use shape::{Fields, Scalar, Shape};
pub use slot::Slot;
pub use syntax::{Syntax, matches_pattern};
pub use table::{BUILT_IN, Kind, STORED_SECRET, Scope, built_in, is_stored_secret};
pub use types::{ChildKey, Types};
