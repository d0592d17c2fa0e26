//! Finds a cluster's apps by following the Kustomizations, HelmReleases and Applications that its folder leads to.
//!
//! A parent may patch its children, and a child's source or variables may come from any other app. So the apps are worked
//! out from what has been rendered so far, and the new ones are rendered, until nothing changes.

mod applications;
mod artifacts;
mod checkouts;
mod flux_sources;
mod kustomizations;
mod releases;
mod tree;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::batch::Batch;
use super::job::{Name, Side, is_release};
use crate::app::Contents;
use crate::app::deployer::Deployer;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::Input;
use checkouts::Checkout;
use tree::Tree;

/// Each level of a tree takes a few rounds, and each link in a chain of variables one more.
const MOST_ROUNDS: usize = 200;

/// The folder from which a cluster's apps follow.
#[derive(Clone)]
pub struct Root {
    pub folder: PathBuf,
    /// Flux builds it. Otherwise Argo CD does.
    pub is_for_flux: bool,
    /// They take the place of the folder's own. The folder then only shows which repository this is.
    pub objects: Option<Input>,
}

/// What an app has besides its recipe, if it was found by following.
pub struct Followed {
    pub deployer: Deployer,
    /// The names of the apps that lead to it, from the root on.
    pub ancestors: Vec<String>,
    /// The cluster that an Application goes to, if that is not the one that is followed.
    pub destination: Option<String>,
    /// Why it can't be followed.
    pub fault: Option<Problem>,
    pub checkouts: Vec<Arc<Checkout>>,
    /// It is rendered several times, and loaded once.
    pub contents: Arc<OnceLock<Contents>>,
}

impl Followed {
    /// The repositories and revisions that its files stand for.
    pub fn origins(&self) -> String {
        Vec::from_iter(self.checkouts.iter().map(|checkout| &*checkout.origin)).join(" and ")
    }

    /// What each of its renders has to say before it starts.
    pub fn remarks(&self) -> impl Iterator<Item = Problem> {
        self.checkouts.iter().filter_map(|checkout| checkout.remark.clone()).chain(self.fault.clone())
    }
}

/// Adds the apps of the clusters that `is_chosen` takes. Their faults are left for the command's own renders to find.
pub fn follow(side: &mut Side, batch: &Batch, is_chosen: impl Fn(&str) -> bool, diagnostics: &mut Sink) {
    let clusters = side.fleet.clusters.iter().filter(|cluster| is_chosen(&cluster.name));
    let loader = side.options.loader.clone();
    let mut trees = Vec::from_iter(clusters.filter_map(|cluster| Some((cluster, Tree::new(cluster, &loader)?))));
    let is_followed = |(name, _): &Name| trees.iter().any(|(cluster, _)| cluster.name == *name);
    // The apps that a Fleet lists may hold variables too.
    let mut stale = Vec::from_iter(side.names().filter(is_followed));
    for _ in 0..MOST_ROUNDS {
        // A chart gives nothing that another app reads, so it can wait.
        stale.retain(|name| !is_release(name));
        batch.render_silently(side, &stale, diagnostics);
        stale = side.exchange.deal();
        if !stale.is_empty() {
            continue;
        }
        let mut has_changed = false;
        for (cluster, tree) in &mut trees {
            let apps = tree.apps(&|app| side.exchange.leads_of(&(cluster.name.clone(), app.to_owned())));
            has_changed |= side.replace_followed(cluster, apps, &mut stale);
        }
        if !has_changed {
            return diagnostics.extend(trees.into_iter().flat_map(|(_, tree)| tree.faults));
        }
    }
    diagnostics.push(problem!(ReferenceCycle, "the Kustomizations keep changing each other's variables or sources"));
}
