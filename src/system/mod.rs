//! The operating system: paths, and the one way to run another program.

pub mod paths;
pub mod process;
