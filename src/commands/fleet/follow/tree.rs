//! Works out a cluster's apps from the objects that have been rendered so far.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use super::checkouts::{Checkout, Checkouts};
use super::flux_sources::FluxSources;
use super::{Followed, Root, applications, kustomizations, releases};
use crate::app::build::Given;
use crate::app::deployer::{Deployer, FLUX_NAMESPACE, is_flux_source, no_steps};
use crate::app::{BuildSettings, Contents, Loader, Recipe, Tool};
use crate::commands::fleet::entry::FleetApp;
use crate::commands::fleet::plan::FleetCluster;
use crate::diagnostics::{Diagnostic, Problem, Subject, problem};
use crate::object::{Input, Item};
use crate::output::deployment::Hooks;
use crate::output::folder::is_folder_name;
use crate::system::paths::real_path;
use crate::yaml::Value;

/// The app of the root's own objects, unless one of them deploys that folder.
const ROOT: &str = "root";

/// Gives the deployers and Flux's sources among an app's objects. None if the app hasn't been rendered.
pub type Leads<'l> = &'l dyn Fn(&str) -> Option<Arc<[Item<'static>]>>;

/// What a deployer's object says of its app.
#[derive(Default)]
pub struct Description {
    pub recipe: Recipe,
    pub namespace: Option<String>,
    pub vars: BTreeMap<String, Value>,
    pub checkouts: Vec<Arc<Checkout>>,
}

pub struct Tree<'t> {
    cluster: &'t FleetCluster,
    root: &'t Root,
    checkouts: Checkouts,
    sources: FluxSources,
    /// The root's objects, as they are before any Kustomization has had a say.
    first_leads: Option<Arc<[Item<'static>]>>,
    /// Those of the latest round.
    pub faults: Vec<Diagnostic>,
}

/// An app whose objects are yet to be followed.
struct Parent {
    app: Arc<FleetApp>,
    /// The folders of its ancestors, and its own.
    folders: Vec<PathBuf>,
}

/// `NAMESPACE-NAME`. A release's has a slash, so that it is no folder's name.
fn name_of(deployer: &Deployer) -> String {
    let Some(object) = deployer.object() else { return ROOT.to_owned() };
    let usual = if let Deployer::Application(_) = deployer { "argocd" } else { FLUX_NAMESPACE };
    [object.namespace().unwrap_or(usual), object.name()].join(if deployer.is_release() { "/" } else { "-" })
}

fn folders_of(app: &FleetApp) -> Vec<PathBuf> {
    let inputs = app.recipe.parts().flat_map(|part| &part.inputs);
    inputs.filter_map(|input| if let Input::Path(path) = input { Some(real_path(path)) } else { None }).collect()
}

impl<'t> Tree<'t> {
    /// None if the cluster follows nothing.
    pub fn new(cluster: &'t FleetCluster, loader: &Loader) -> Option<Self> {
        let root = cluster.root.as_ref()?;
        let checkouts = Checkouts::new(&root.folder, loader);
        Some(Self { cluster, root, checkouts, sources: FluxSources::default(), first_leads: None, faults: Vec::new() })
    }

    pub fn apps(&mut self, leads: Leads) -> Vec<Arc<FleetApp>> {
        self.faults.clear();
        self.first_leads = self.first_leads.take().or_else(|| leads(ROOT));
        let Some(first) = self.first_leads.clone() else { return vec![self.app(Deployer::Bootstrap, Vec::new())] };
        self.learn_sources(&first, leads);
        let root = self.root_app(&first, leads);
        let mut apps = vec![Arc::clone(&root)];
        let mut by_name = HashMap::from([(root.name.to_lowercase(), Arc::clone(&root))]);
        let mut pending = VecDeque::from([Parent { folders: folders_of(&root), app: root }]);
        while let Some(parent) = pending.pop_front() {
            let lineage = Vec::from_iter(parent.app.ancestors().iter().chain([&parent.app.name]).cloned());
            for deployer in leads(&parent.app.name).iter().flat_map(|leads| leads.iter()).filter_map(Deployer::of) {
                let app = self.app(deployer, lineage.clone());
                let namesake = by_name.get(&app.name.to_lowercase());
                if let Some(problem) = self.refuse(&app, &parent, namesake) {
                    let subject = Subject { renders: vec![self.cluster.name.clone()], ..Subject::default() };
                    self.faults.push(problem.about(subject));
                } else if namesake.is_none() {
                    by_name.insert(app.name.to_lowercase(), Arc::clone(&app));
                    apps.push(Arc::clone(&app));
                    pending.push_back(Parent { folders: [parent.folders.clone(), folders_of(&app)].concat(), app });
                }
            }
        }
        apps
    }

    /// A source may be defined in any app. Those that the root uses show which repository this is.
    fn learn_sources(&mut self, first: &Arc<[Item<'static>]>, leads: Leads) {
        let (mut pending, mut seen, mut sources) = (vec![Arc::clone(first)], HashSet::new(), Vec::new());
        while let Some(objects) = pending.pop() {
            sources.extend(objects.iter().filter(|item| is_flux_source(item)).cloned());
            let names = objects.iter().filter_map(Deployer::of).map(|deployer| name_of(&deployer));
            pending.extend(names.filter(|name| seen.insert(name.clone())).filter_map(|name| leads(&name)));
        }
        self.sources.replace(sources);
        let uses =
            first.iter().flat_map(|item| [self.sources.paths_named_by(item), applications::paths_named_by(item)]);
        self.checkouts.learn(&Vec::from_iter(uses.flatten().chain(self.sources.bootstrapped())));
    }

    /// After a bootstrap, the root's folder has the Kustomization that deploys it, and its settings count.
    fn root_app(&mut self, first: &[Item<'static>], leads: Leads) -> Arc<FleetApp> {
        let folder = real_path(&self.root.folder);
        let deployers = first.iter().filter_map(Deployer::of).filter(|_| self.root.objects.is_none());
        for deployer in deployers.filter(|deployer| !deployer.is_release()) {
            let name = name_of(&deployer);
            let mut later =
                leads(&name).into_iter().flat_map(|own| Vec::from_iter(own.iter().filter_map(Deployer::of)));
            let app = self.app(deployer, Vec::new());
            if folders_of(&app).contains(&folder) {
                return later.find(|own| name_of(own) == name).map_or(app, |own| self.app(own, Vec::new()));
            }
        }
        self.app(Deployer::Bootstrap, Vec::new())
    }

    /// `namesake` is an app of the same name that has been found before.
    fn refuse(&self, app: &FleetApp, parent: &Parent, namesake: Option<&Arc<FleetApp>>) -> Option<Problem> {
        let (name, deployer) = (&app.name, app.deployer()?);
        let in_loop = || {
            let chain = app.ancestors().join(" → ");
            let problem = problem!(DeploymentLoop, "these deploy each other in a loop: {chain} → {name}");
            problem.help("point one of them at another path; if the loop is meant, waive `deployment-loop`")
        };
        let is_kustomization = matches!(deployer, Deployer::Kustomization(_));
        let Some(namesake) = namesake else {
            if self.cluster.apps.iter().any(|listed| listed.name.eq_ignore_ascii_case(name)) {
                return Some(problem!(InvalidFleet, "two apps are named `{name}`").help("rename the one in the Fleet"));
            } else if !deployer.is_release() && !is_folder_name(name) {
                return Some(problem!(InvalidField, "`{name}` can't name a Kustomization or an Application"));
            }
            // Other values may make a chart give other Applications, but not for ever.
            let most_visits = if is_kustomization { 1 } else { 3 };
            let visits = |folder: &PathBuf| parent.folders.iter().filter(|earlier| *earlier == folder).count();
            return (!deployer.is_release() && folders_of(app).iter().any(|own| visits(own) >= most_visits))
                .then(in_loop);
        };
        let spec = |app: &FleetApp| Some((app.object()?.reference(), app.object()?.root.get("spec").cloned()));
        let is_ancestor = app.ancestors().contains(name);
        match (is_ancestor, *name == parent.app.name) {
            // One that deploys itself is a common way to have it kept up to date.
            (true, true) if folders_of(app) == folders_of(namesake) => None,
            (true, _) => is_kustomization.then(in_loop),
            (false, _) if spec(app) == spec(namesake) => None,
            (false, _) => {
                let owners = [namesake, app].map(|app: &FleetApp| app.ancestors().last().cloned().unwrap_or_default());
                let problem = problem!(SharedObject, "{} both deploy {name}, and the two differ", owners.join(" and "));
                Some(problem.help("keep one, or make the two the same"))
            }
        }
    }

    fn describe(&mut self, deployer: &Deployer) -> Result<Description, Problem> {
        let Self { checkouts, sources, root, .. } = self;
        let given: &Given = &self.cluster.capabilities;
        match deployer {
            Deployer::Kustomization(object) => kustomizations::describe(object, sources, checkouts, given),
            Deployer::HelmRelease(object) => releases::describe(object, sources, checkouts, given),
            Deployer::Application(object) => applications::describe(object, checkouts, given),
            Deployer::Bootstrap if let Some(objects) = &root.objects => {
                let recipe = Recipe { inputs: vec![objects.clone()], config: Some(no_steps()), ..Recipe::default() };
                Ok(Description { recipe, namespace: Some(FLUX_NAMESPACE.into()), ..Description::default() })
            }
            Deployer::Bootstrap if root.is_for_flux => kustomizations::describe_root(&root.folder, checkouts, given),
            Deployer::Bootstrap => {
                let build = BuildSettings { tool: Tool::Detect, capabilities: given.clone(), ..Default::default() };
                let inputs = vec![Input::Path(root.folder.clone())];
                let recipe = Recipe { inputs, build, config: Some(no_steps()), ..Recipe::default() };
                Ok(Description { recipe, ..Description::default() })
            }
        }
    }

    fn app(&mut self, deployer: Deployer, ancestors: Vec<String>) -> Arc<FleetApp> {
        let (Description { recipe, namespace, vars, checkouts }, fault) = match self.describe(&deployer) {
            Ok(description) => (description, None),
            Err(problem) => {
                let owner = deployer.object().map(|object| format!("can't follow {}: ", object.reference()));
                (Description::default(), Some(problem.prefixed(owner.unwrap_or_default())))
            }
        };
        let contents = Arc::new(fault.as_ref().map_or_else(Default::default, |_| Contents::missing().into()));
        let (name, destination) = (name_of(&deployer), deployer.object().and_then(applications::destination));
        let followed = Followed { deployer, ancestors, destination, fault, checkouts, contents };
        Arc::new(FleetApp { name, namespace, recipe, vars, hooks: Hooks::Install, followed: Some(followed) })
    }
}
