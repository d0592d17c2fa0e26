//! What a caller asks of a run, besides the app.

use std::sync::Arc;

use super::live_state::LiveState;
use crate::app::Loader;
use crate::object::Input;
use crate::output::Destination;
use crate::secrets::sops::{Decryption, Keys};
use crate::sources::Policy;
use crate::sources::recording::Stored;
use crate::steps::StepOptions;

#[derive(Clone, Default)]
pub struct Options {
    pub loader: Loader,
    /// None takes the config's fixtures.
    pub live: Option<LiveState>,
    pub policy: Policy,
    pub decryption: Option<Arc<Decryption>>,
    /// Definitions of custom kinds, besides those that the config names.
    pub schemas: Vec<Input>,
    pub steps: StepOptions,
    pub allows_empty: bool,
    /// Each use of a reference is noted, for a report that says where values come from.
    pub traces: bool,
    pub destination: Destination,
    /// Set if the outcome is to say what was read.
    pub record: Option<Record>,
}

#[derive(Clone, Default)]
pub struct Record {
    pub keeps_secrets: bool,
    /// The recording that the new one replaces, or is compared with.
    pub earlier: Option<Arc<Stored>>,
}

impl Options {
    pub fn keys(&self) -> Option<&Keys> {
        self.decryption.as_ref().map(|decryption| &decryption.keys)
    }
}
