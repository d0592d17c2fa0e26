//! Runs an app, and gives its outcome. It knows nothing of flags, the environment or a terminal.

mod charts;
mod library;
mod live_state;
mod namespace;
mod options;
mod paths;
mod run;
mod setup;

pub use library::{Failure, Message, Render, Rendered};
pub use live_state::LiveState;
pub use namespace::NamespaceFallback;
pub use options::Options;
pub use run::{Outcome, PathsRead, STACK_SIZE, run, run_if_given};
pub use setup::MIGRATED_FROM;
