//! Finds out which files Flux builds with which variables, by following the input's Kustomizations as a fleet does.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::syntax::has_placeholder;
use crate::app::build::files_read;
use crate::app::deployer::{Deployer, FLUX_NAMESPACE, FluxVariables, is_flux_source, no_steps};
use crate::app::{App, Loader, Recipe};
use crate::commands::fleet::{Batch, Fleet, FleetCluster, Root};
use crate::commands::migrate::draft::Draft;
use crate::diagnostics::{Code, Sink, problem};
use crate::engine::{self, Options};
use crate::object::{Input, Item, OPENING};
use crate::output::Destination;
use crate::steps::Stage;
use crate::system::paths::from_here;
use crate::yaml::{Value, to_yaml};

#[derive(Default)]
pub struct Reading {
    /// Those that build a file of the input.
    pub builds: Vec<FluxBuild>,
    /// Why the Kustomizations that couldn't be followed can't be.
    pub gaps: Sink,
}

/// What Flux does for one Kustomization.
pub struct FluxBuild {
    /// As its parent leaves it.
    pub kustomization: Item<'static>,
    pub variables: FluxVariables,
    /// None if no Kustomization's `path` leads to the input. Each is then taken to build all of it.
    pub app: Option<App>,
    /// The real paths of the files that `app` reads.
    pub files: BTreeSet<PathBuf>,
    /// The faults in its `postBuild`, and those that keep it from being built.
    faults: Sink,
    /// It deploys itself, and this is what it then becomes.
    own_output: Option<Value>,
}

/// An object of the input from which following may start, with its file's real path.
struct Seed {
    item: Item<'static>,
    file: Option<PathBuf>,
}

pub fn is_flux_kustomization(item: &Item) -> bool {
    item.is("kustomize.toolkit.fluxcd.io", "Kustomization")
}

pub fn as_input(objects: impl IntoIterator<Item = Value>) -> Input {
    let text = String::from_iter(objects.into_iter().map(|object| format!("---\n{}", to_yaml(&object))));
    Input::Text { name: "<input>".into(), text: text.into() }
}

impl Reading {
    pub fn of(drafts: &[Draft], loader: &Loader, diagnostics: &mut Sink) -> Self {
        let mut seeds = Vec::new();
        for draft in drafts {
            let items = draft.objects().into_iter().map(|spot| draft.item(&spot));
            let matters = |item: &Item| {
                is_flux_kustomization(item) || is_flux_source(item) || item.is_config_map() || item.is_secret()
            };
            seeds.extend(items.filter(matters).map(|item| Seed { item, file: draft.real_path() }));
        }
        let inputs = BTreeSet::from_iter(drafts.iter().filter_map(Draft::real_path));
        // As for a folder, a variable that is secret or not at hand stays a placeholder in a child's `postBuild`.
        let destination = Destination::folder(Path::new(""), false);
        let mut options = Options { loader: loader.clone(), destination, allows_empty: true, ..Options::default() };
        options.policy.defers_secrets = true;

        let as_written = follow(&seeds, &options, &mut Sink::default()).builds;
        let mut reading = Self::default();
        if as_written.iter().any(|build| !build.files.is_disjoint(&inputs)) {
            reading = follow(&outermost(seeds, &as_written), &options, diagnostics);
            reading.builds.retain(|build| !build.files.is_disjoint(&inputs));
        } else {
            reading.builds = without_following(&seeds, &options, diagnostics);
        }
        reading.builds.iter_mut().for_each(|build| diagnostics.extend(std::mem::take(&mut build.faults)));
        reading
    }

    pub fn is_followed(&self) -> bool {
        self.builds.iter().all(|build| build.app.is_some())
    }

    pub fn builds_of(&self, draft: &Draft) -> Vec<&FluxBuild> {
        let file = draft.real_path();
        let reads =
            |build: &&FluxBuild| build.app.is_none() || file.as_ref().is_some_and(|file| build.files.contains(file));
        self.builds.iter().filter(reads).collect()
    }

    /// The builds whose variables the input needs.
    pub fn substituting(&self, drafts: &[Draft]) -> Vec<&FluxBuild> {
        let may_need_one =
            |draft: &&Draft| has_placeholder(draft.source.text()) || draft.source.text().contains(OPENING);
        let needy = BTreeSet::from_iter(drafts.iter().filter(may_need_one).filter_map(Draft::real_path));
        let is_needed = |build: &&FluxBuild| build.app.is_none() || !build.files.is_disjoint(&needy);
        self.builds.iter().filter(|build| build.substitutes()).filter(is_needed).collect()
    }
}

impl FluxBuild {
    fn new(kustomization: &Item, stage: &mut Stage) -> Self {
        let variables = stage.plan(|sources, diagnostics| FluxVariables::read(kustomization, sources, diagnostics));
        let is_same = |item: &&Item| item.reference() == kustomization.reference();
        let own_output = stage.items.iter().find(is_same).map(Item::to_typed_value);
        let mut faults = stage.diagnostics.clone();
        faults.retain(|fault| {
            fault.is_error()
                && (stage.is_incomplete || matches!(fault.problem.code, Code::InvalidField | Code::BuildFailed))
        });
        let kustomization = kustomization.with_root(kustomization.to_typed_value());
        Self { kustomization, variables, app: None, files: BTreeSet::new(), faults, own_output }
    }

    /// The input has no Kustomization, and this one stands in for it.
    pub fn is_assumed(&self) -> bool {
        self.kustomization.kind().is_empty()
    }

    pub fn substitutes(&self) -> bool {
        self.variables.are_substituted(&self.kustomization)
    }
}

/// Leaves out what one of the `builds` deploys, since that may change it.
fn outermost(seeds: Vec<Seed>, builds: &[FluxBuild]) -> Vec<Seed> {
    let mut readers: HashMap<&PathBuf, Vec<&FluxBuild>> = HashMap::new();
    builds.iter().for_each(|build| build.files.iter().for_each(|file| readers.entry(file).or_default().push(build)));
    let as_deployed = |Seed { item, file }: Seed| {
        let is_own = |build: &FluxBuild| is_flux_kustomization(&item) && build.kustomization.name() == item.name();
        let item = match file.as_ref().and_then(|file| readers.get(file)).map(Vec::as_slice) {
            None => item,
            Some([build]) if is_own(build) => build.own_output.clone().map_or(item, Item::from_value),
            // The first Kustomization can't be followed without its source.
            Some(_) if is_flux_source(&item) => item,
            Some(_) => return None,
        };
        Some(Seed { item, file })
    };
    seeds.into_iter().filter_map(as_deployed).collect()
}

fn follow(seeds: &[Seed], options: &Options, diagnostics: &mut Sink) -> Reading {
    let first =
        seeds.iter().filter(|seed| is_flux_kustomization(&seed.item)).find_map(|seed| seed.file.as_ref()?.parent());
    let Some(folder) = first.map(from_here) else { return Reading::default() };
    let objects = Some(as_input(seeds.iter().map(|seed| seed.item.to_typed_value())));
    let root = Root { folder, is_for_flux: true, objects };
    let Some(fleet) = diagnostics.ok(Fleet::following(root, FleetCluster::default(), PathBuf::new(), true)) else {
        return Reading::default();
    };
    let batch = Batch { only: &[], options: options.clone(), progress: &|_, _| {} };
    let mut faults = diagnostics.scratch();
    let side = batch.open(&fleet, options.clone(), &mut faults);
    diagnostics.extend(faults.into_iter().map(|fault| match fault.problem.code {
        Code::SharedObject => fault.problem.help("migrate the files of one cluster at a time"),
        _ => fault.problem,
    }));
    let kustomizations = side.apps().filter(|(_, app)| app.object().is_some_and(is_flux_kustomization));
    let names = Vec::from_iter(kustomizations.map(|(cluster, app)| (cluster.name.clone(), app.name.clone())));
    let builds = batch.run(&side, &names, diagnostics, |job, own| {
        let kustomization = job.listed.object()?;
        let build = job.run(&job.options(), own.scratch(), |stage| FluxBuild::new(kustomization, stage)).report;
        let App { recipe, contents, .. } = &job.app;
        let app = App { recipe: recipe.clone(), contents: Arc::clone(contents), ..App::default() };
        Some(FluxBuild { files: files_read(recipe), app: Some(app), ..build })
    });
    let (lost, builds): (Vec<_>, _) = builds.into_iter().flatten().partition(|build| build.files.is_empty());
    let mut gaps = diagnostics.scratch();
    gaps.extend(lost.into_iter().flat_map(|build| build.faults));
    Reading { builds, gaps }
}

/// With no Kustomization at all, the user's word is taken that Flux substitutes here.
fn without_following(seeds: &[Seed], options: &Options, diagnostics: &mut Sink) -> Vec<FluxBuild> {
    let (mut kustomizations, others): (Vec<Item>, Vec<Item>) =
        seeds.iter().map(|seed| seed.item.clone()).partition(is_flux_kustomization);
    for kustomization in &kustomizations {
        let mut patches = kustomization.root.items_at(&["spec", "patches"]).iter();
        if patches.any(|patch| patch.str_at(&["patch"]).is_some_and(|text| text.contains("postBuild"))) {
            let cause = format!("a patch of {} gives others a `postBuild`", kustomization.reference());
            let problem = problem!(UnfinishedMigration, "{cause}, and its `path` doesn't lead to the input");
            diagnostics.push(problem.help("run migrate in the repository, and name the folders that it deploys too"));
        }
    }
    if kustomizations.is_empty() {
        let problem = problem!(NextStep, "the input has no Kustomization, so Flux is taken to substitute in all of it");
        diagnostics.push(problem.help("give the variables to each render, or name the Kustomization too"));
        kustomizations.push(Item::from_value(json!({"spec": {"postBuild": {"substituteStrategy": "Always"}}}).into()));
    }
    let inputs = vec![as_input(others.iter().map(Item::to_typed_value))];
    let recipe = Recipe { inputs, config: Some(no_steps()), ..Recipe::default() };
    let app =
        App { recipe, namespace: Some(FLUX_NAMESPACE.into()), deployer: Some(Deployer::Bootstrap), ..App::default() };
    let read =
        |item: &Item| engine::run(&app, options, diagnostics.scratch(), |stage| FluxBuild::new(item, stage)).report;
    kustomizations.iter().map(read).collect()
}
