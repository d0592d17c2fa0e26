//! References: their syntax, their filters, and working out what each one gives.
//!
//! `resolve` only reads. The edits that it returns are applied by the step of that name.

mod deferral;
mod definitions;
mod embedded;
mod encrypted;
mod evaluator;
mod expand;
mod external;
mod fault;
mod filters;
mod job;
mod leftovers;
mod limits;
mod lookalikes;
mod lookup;
mod memo;
mod near_misses;
mod numbers;
mod objects;
mod overrides;
mod placement;
mod read_back;
mod removals;
mod resolution;
mod secrets;
mod set_inside;
mod sites;
pub mod syntax;
mod trace;
pub mod unevaluated;
mod variables;

pub use deferral::escape_literals;
pub use definitions::{EnvEntry, EnvFromEntry, misplaced_options};
pub use embedded::is_embedded_file;
pub use external::{ExternalStore, impossible};
pub use job::{Job, SetValue, Targets};
pub use leftovers::{is_taken_for_template, unresolvable, unresolved};
pub use numbers::is_ambiguous;
pub use overrides::Overrides;
pub use placement::{is_untyped_reference, says_encoded};
pub use resolution::{Findings, resolve};
pub use sites::Treatment;
pub use trace::{Link, Use, UseResult, Whereabouts};
