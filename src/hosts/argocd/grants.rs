//! What the operator lets an application read.

use std::str::FromStr;

use crate::app::Contents;
use crate::app::argocd::application::Application;
use crate::app::argocd::parameters::USE_FIXTURES;
use crate::diagnostics::Sink;
use crate::engine::{LiveState, Options};
use crate::object::{Item, OPENING};
use crate::sources::Grant;
use crate::yaml::{Node, glob_matches};

/// `PROJECT=NAMESPACE[/KIND[/NAME]]`
#[derive(Clone, Debug)]
pub struct ProjectGrant {
    project: String,
    grant: Grant,
}

impl FromStr for ProjectGrant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pair = text.trim().split_once('=').filter(|(project, _)| !project.is_empty());
        let (project, grant) = pair.ok_or("write PROJECT=NAMESPACE[/KIND[/NAME]]")?;
        Ok(Self { project: project.to_owned(), grant: grant.parse()? })
    }
}

impl Application {
    /// Chooses between the operator's cluster and the app's own fixtures, and narrows `options` to what is granted.
    pub fn choose_live_state(&self, contents: &Contents, grants: &[ProjectGrant], options: &mut Options) {
        let has_variable = |path: &Node| path.as_str().is_some_and(|path| path.contains(OPENING));
        let is_per_cluster = |config: &Item| config.root.items_at(&["spec", "fixtures"]).iter().any(has_variable);
        // An application that chooses fixtures by a variable is for another cluster than the one that Argo CD runs in.
        let chooses_fixtures = self.is_on(USE_FIXTURES)
            || contents.config.iter().any(|files| files.parse(&mut Sink::default()).1.iter().any(is_per_cluster));
        // With no grant, nothing is read. The destination is none: the tenant chooses it, and Argo CD checks it against
        // the project only after the plugin has run.
        let of_project = grants.iter().filter(|grant| self.is_in(&grant.project)).map(|grant| grant.grant.clone());
        options.policy.grants.get_or_insert_default().extend(of_project);
        options.policy.store_grants.clone_from(&options.policy.grants);
        options.policy.project.clone_from(&self.project);
        options.policy.is_for_hydrator = self.may_be_hydrated() && !options.stores.is_empty();
        if chooses_fixtures || options.live.is_none() {
            // The fixtures are the tenant's own files, so there is nothing to keep from it.
            options.live = None;
            options.policy.grants = None;
            return;
        }
        if self.other_cluster().is_some() {
            // The config's fixtures don't stand in unasked: with a cluster at hand, they have only served its tests.
            options.live = Some(LiveState::none());
            options.policy.grants = None;
            return;
        }
        options.policy.is_for_hydrator = self.may_be_hydrated();
    }

    /// Whether its AppProject fits a pattern.
    pub fn is_in(&self, projects: &str) -> bool {
        self.project.as_ref().is_some_and(|project| glob_matches(projects, project))
    }
}
