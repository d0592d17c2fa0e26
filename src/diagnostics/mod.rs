//! What the user is told: errors, warnings and notes.
//!
//! Code that finds something wrong makes a `Problem`, which has a `Code`. Tied to a file or an object, that becomes a
//! `Diagnostic`. Each diagnostic goes to a `Sink`, which settles its level.

mod abridge;
mod codes;
mod formats;
mod message;
mod sink;
mod suggest;
mod terminal;

pub use abridge::abridge;
pub use codes::{Code, Waiver, table_of_codes};
pub use formats::Format;
pub(crate) use message::problem;
pub use message::{Diagnostic, MASK, ObjectRef, Place, Problem, Snippet, Subject};
pub use sink::Sink;
pub use suggest::{did_you_mean, is_slip, is_typo};
