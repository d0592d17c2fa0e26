//! The settings of Argo CD's Applications, and the plugin's parameters that stand for them.

pub mod application;
mod convert;
pub mod destination;
pub mod parameters;
mod settings;
pub mod sources;

pub use application::Application;
pub use convert::convert;
