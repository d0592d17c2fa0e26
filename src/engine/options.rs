//! What a caller asks of a run, besides the app.

use std::sync::Arc;

use super::live_state::LiveState;
use super::namespace::NamespaceFallback;
use crate::app::build::{Opening, WithoutKey};
use crate::app::deployer::Deployer;
use crate::app::{App, Contents, Loader};
use crate::diagnostics::Sink;
use crate::object::Input;
use crate::output::Destination;
use crate::secrets::sops::{Decryption, Keys};
use crate::sources::{Backend, Fixtures, Neighbours, NoBackend, Policy, Stores};
use crate::steps::StepOptions;

#[derive(Clone, Default)]
pub struct Options {
    pub loader: Loader,
    /// None takes the config's fixtures.
    pub live: Option<LiveState>,
    pub stores: Arc<Stores>,
    /// In a fleet, what other apps render for the same cluster.
    pub neighbours: Option<Arc<Neighbours>>,
    pub policy: Policy,
    pub decryption: Option<Arc<Decryption>>,
    /// Definitions of custom kinds, besides those that the config names.
    pub schemas: Vec<Input>,
    pub steps: StepOptions,
    pub allows_empty: bool,
    /// Each use of a reference is noted, for a report that says where values come from.
    pub traces: bool,
    pub destination: Destination,
    pub namespace_fallback: NamespaceFallback,
    /// The app is rendered for several clusters, and deployed from a folder. So the namespace is written into its
    /// objects, and its config's fixtures count only if a variable chooses them.
    pub is_in_fleet: bool,
    /// Helm's hooks for tests, deletion and rollback are left out.
    pub drops_later_hooks: bool,
    /// The outcome is to say what was read.
    pub records: bool,
}

impl Options {
    pub(super) fn policy_for_reads(&self) -> Policy {
        Policy {
            // Neither a report nor output with stand-ins is applied, so a review needs no key.
            reads_live_for_encrypted: self.destination == Destination::Report || self.policy.fakes_secrets,
            is_recorded: self.records,
            ..self.policy.clone()
        }
    }

    /// Reads or builds the app's inputs, unless that has been done.
    pub fn load<'a>(&self, app: &'a App) -> &'a Contents {
        let without_key = match &app.deployer {
            Some(Deployer::Kustomization(_) | Deployer::Bootstrap) => WithoutKey::Keep,
            _ if self.policy.fakes_secrets => WithoutKey::Fake,
            _ => WithoutKey::Refuse,
        };
        app.load(&self.loader, &Opening { decryption: self.decryption.clone(), without_key })
    }

    /// The caller's live state, or else the config's `fixtures`.
    pub(super) fn backend<'b>(&'b self, fixtures: Option<&'b Fixtures>, diagnostics: &mut Sink) -> &'b dyn Backend {
        match (&self.live, fixtures) {
            (Some(live), _) => live.backend(diagnostics),
            (None, Some(fixtures)) => fixtures,
            (None, None) => &NoBackend,
        }
    }

    pub fn keys(&self) -> Option<&Keys> {
        self.decryption.as_ref().map(|decryption| &decryption.keys)
    }
}
