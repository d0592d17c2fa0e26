//! Plain options in, a rendered result out. It knows nothing of flags, the environment or a terminal.

mod api;
mod config;
mod fixture_paths;
mod inputs;
mod kinds;
mod live_state;
mod options;
mod pipeline;
mod second_run;
mod session;
mod steps;

pub use api::{Failure, Message, Render, Rendered};
pub use config::read_config;
pub use inputs::MIGRATED_FROM;
pub use live_state::LiveState;
pub use options::{Build, Options};
pub use session::{STACK_SIZE, Session};
pub use steps::StepName;
