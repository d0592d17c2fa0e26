//! Live state: what a cluster holds, or what fixtures say that it does.
//!
//! A `Backend` holds the objects, and renders can share one. Each render has a `Reader` of its own, which is the only
//! way to a backend. Steps use it through `Sources`, and get `Object`s, which never give out their raw content.

mod answer;
mod backend;
mod cluster;
mod fixtures;
mod layered;
mod log;
mod lookup;
mod neighbours;
mod object;
mod policy;
mod reader;
pub mod recording;
mod secret_reads;
mod served;
mod shadow;
mod stores;
mod twin;
mod variables;

pub use answer::{Listing, Lookup, taken_as_new};
pub use backend::{Backend, KindList, NoBackend, Origin};
pub use cluster::{Access, Cluster};
pub use fixtures::Fixtures;
pub use layered::{Layered, replayed};
pub use log::Log;
pub use lookup::Sources;
pub use neighbours::{Neighbour, Neighbours, Offer, Wanted, as_published};
pub use object::Object;
pub use policy::{Grant, Policy};
pub use reader::Reader;
pub use stores::{Declaration, Stores};
pub use twin::Purpose;
pub use variables::{Rank, Variables};
