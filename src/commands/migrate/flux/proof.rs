//! Renders the migrated files, and compares the result with what Flux builds from the old ones.
//!
//! Both sides get the same stand-in for a variable whose value is secret or not at hand.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::json;

use super::comparison::{Rendering, differences};
use super::config::SUBSTITUTE;
use super::kustomization::is_kustomization;
use super::reading::{FluxBuild, Reading, as_input, is_flux_kustomization};
use super::rewrite::{DONE, Rewritten, unmigrated_objects};
use super::syntax::has_placeholder;
use crate::app::deployer::envsubst::{self, Operator};
use crate::app::deployer::{Data, Deployer, FLUX_NAMESPACE, VariableSource, no_steps};
use crate::app::{App, Loader, Recipe};
use crate::commands::migrate::draft::Draft;
use crate::commands::migrate::needs::Needs;
use crate::diagnostics::{Diagnostic, Sink, problem};
use crate::engine::{self, LiveState, Options};
use crate::object::{Files, Item, files};
use crate::output::Destination;
use crate::secrets::withheld::FAKE;
use crate::sources::{Rank, Variables};
use crate::system::paths::from_here;
use crate::yaml::{self, Value};

struct Proof<'p> {
    reading: &'p Reading,
    loader: &'p Loader,
    /// The variables that a placeholder has no default for.
    required: &'p BTreeSet<String>,
    config: Value,
    /// The new texts of the input's files, by their real paths.
    texts: Arc<BTreeMap<PathBuf, String>>,
    /// The input's objects as they were and as they will be, if there is no folder to build.
    objects: (Vec<Value>, Vec<Value>),
    /// The files with documents that an earlier run has migrated, as Flux would need them to give the same text.
    escaped: Arc<BTreeMap<PathBuf, String>>,
}

pub fn prove(
    reading: &Reading,
    drafts: &mut [Draft],
    needs: &Needs,
    rewritten: &Rewritten,
    loader: &Loader,
    diagnostics: &mut Sink,
) {
    let texts = BTreeMap::from_iter(drafts.iter().filter_map(|draft| Some((draft.real_path()?, draft.finish()))));
    let is_changed = |draft: &&Draft| draft.real_path().is_some_and(|file| texts[&file] != draft.source.text());
    let changed = BTreeSet::from_iter(drafts.iter().filter(is_changed).filter_map(Draft::real_path));
    let mut proof = Proof {
        reading,
        loader,
        required: &rewritten.required,
        config: Needs { only_resolves: true, ..needs.clone() }.to_config("flux"),
        texts: texts.into(),
        objects: Default::default(),
        escaped: Arc::new(drafts.iter().filter_map(|draft| Some((draft.real_path()?, escaped(draft)?))).collect()),
    };
    for draft in drafts {
        let is_part = draft.real_path().is_some_and(|file| rewritten.used_files.contains_key(&file));
        for spot in unmigrated_objects(draft) {
            let item = draft.item(&spot);
            let is_built = !item.kind().is_empty() && !is_kustomization(&item, draft) && !is_flux_kustomization(&item);
            if !reading.is_followed() && is_built && !is_part && !item.is_render_config() {
                proof.objects.1.extend(draft.wanted(&spot).cloned());
                proof.objects.0.push(item.root);
            }
        }
    }
    let is_affected =
        |build: &&FluxBuild| build.substitutes() || build.app.is_none() || !build.files.is_disjoint(&changed);
    let builds = Vec::from_iter(reading.builds.iter().filter(is_affected));
    let pool = rayon::ThreadPoolBuilder::new().stack_size(engine::STACK_SIZE).build();
    let Some(pool) = diagnostics.ok(pool.map_err(|error| problem!(SystemFailure, "can't start a thread: {error}")))
    else {
        return;
    };
    diagnostics.extend(pool.install(|| builds.par_iter().flat_map(|build| proof.check(build)).collect::<Vec<_>>()));
}

/// None unless an earlier run has left dollar signs in it that are only text.
fn escaped(draft: &Draft) -> Option<String> {
    let documents = yaml::parse(Some(draft.source.text()).filter(|text| text.contains(DONE))?).into_iter().flatten();
    let escape = |text: &str| if text.contains(DONE) { envsubst::escape(text) } else { text.to_owned() };
    Some(documents.map(|document| escape(document.text())).collect())
}

fn stand_in(name: &str) -> String {
    format!("{FAKE}{name}")
}

/// The variables of one build, with stand-ins.
struct Values<'v> {
    /// They define the variables that are meant for an outer Kustomization.
    all_builds: &'v [FluxBuild],
    made_up: BTreeSet<String>,
}

impl Values<'_> {
    fn make_up(&mut self, name: &str) -> String {
        self.made_up.insert(name.to_owned());
        stand_in(name)
    }

    /// `text` is part of a Kustomization.
    fn fill(&mut self, text: &str) -> String {
        let Ok(pieces) = envsubst::parse(text) else { return text.to_owned() };
        let mut value_of = |placeholder: &envsubst::Placeholder| {
            let mut known = self.all_builds.iter().filter_map(|build| build.variables.text_of(&placeholder.name));
            match known.find(|value| !has_placeholder(value)) {
                Some(value) => value.to_owned(),
                None if placeholder.operator == Operator::Default => String::new(),
                None => self.make_up(&placeholder.name),
            }
        };
        pieces.iter().map(|piece| piece.evaluate(&mut value_of)).collect()
    }

    fn of(&mut self, build: &FluxBuild, required: &BTreeSet<String>) -> BTreeMap<String, String> {
        let value_of = |name: &str| {
            let literal = build.kustomization.root.dig(SUBSTITUTE).and_then(|all| all.str_at(&[name]));
            let value = match (literal, build.variables.text_of(name)) {
                (Some(literal), _) => self.fill(literal),
                (None, Some(known)) => known.to_owned(),
                (None, None) if build.variables.get(name).is_some() => stand_in(name),
                (None, None) => self.make_up(name),
            };
            (name.to_owned(), value)
        };
        build.variables.names().chain(required.iter().map(String::as_str)).map(value_of).collect()
    }

    /// The ConfigMap or Secret, as a cluster would have it. One that can't be seen has the variables that nothing else has.
    fn object(&mut self, VariableSource { link, data, .. }: &VariableSource) -> Option<Value> {
        let shown = |(name, value): (&String, &Option<Value>)| {
            let text = value.as_ref().filter(|value| !value.is_sensitive()).and_then(Value::as_str);
            (name.clone(), text.map_or_else(|| stand_in(name), str::to_owned))
        };
        let name = self.fill(&link.object.name);
        let values: BTreeMap<String, String> = match data {
            Data::Absent => return None,
            Data::Unseen => self.made_up.iter().map(|name| (name.clone(), stand_in(name))).collect(),
            Data::Keys(values) => values.iter().map(shown).collect(),
        };
        let (kind, metadata) = (&link.object.kind, json!({"name": name, "namespace": link.object.namespace}));
        let field = if kind == "Secret" { "stringData" } else { "data" };
        Some(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, field: values}).into())
    }
}

impl Proof<'_> {
    fn check(&self, build: &FluxBuild) -> Vec<Diagnostic> {
        let mut values = Values { all_builds: &self.reading.builds, made_up: BTreeSet::new() };
        let post_build = json!({"substitute": values.of(build, self.required), "substituteStrategy": "Always"});
        let kustomization = Item::from_value(json!({"spec": {"postBuild": post_build}}).into());
        let deployer =
            Some(if build.substitutes() { Deployer::Kustomization(kustomization) } else { Deployer::Bootstrap });
        let of_objects = |objects: &[Value]| Recipe {
            inputs: vec![as_input(objects.to_vec())],
            config: Some(no_steps()),
            ..Recipe::default()
        };
        let with_texts = |recipe: &Recipe, texts| Recipe { new_texts: Some(Arc::clone(texts)), ..recipe.clone() };
        let old = match &build.app {
            None => App { recipe: of_objects(&self.objects.0), ..App::default() },
            Some(app) if build.substitutes() && self.escaped.keys().any(|file| build.files.contains(file)) => {
                App { recipe: with_texts(&app.recipe, &self.escaped), ..App::default() }
            }
            Some(app) => App { recipe: app.recipe.clone(), contents: Arc::clone(&app.contents), ..App::default() },
        };
        let old = App { deployer, ..old };
        let new =
            build.app.as_ref().map_or_else(|| of_objects(&self.objects.1), |app| with_texts(&app.recipe, &self.texts));

        let mut seen = HashSet::new();
        let sources = [build].into_iter().chain(&self.reading.builds).flat_map(|build| &build.variables.sources);
        let sources = sources.filter(|source| seen.insert(source.link.object.to_string()));
        let live = as_input(Vec::from_iter(sources.filter_map(|source| values.object(source))));
        // Where a source may have them, they must not beat the config's own.
        let mut variables = Variables::default();
        for name in values.made_up.iter().filter(|name| build.variables.in_unseen_source(name).is_none()) {
            variables.set(Rank::Single, name, stand_in(name).into());
        }
        let new = App {
            recipe: Recipe { config: Some(as_input([self.config.clone()])), ..new },
            namespace: Some(FLUX_NAMESPACE.into()),
            variables: variables.into(),
            deployer: Some(Deployer::Bootstrap),
            ..App::default()
        };
        let options = Options {
            loader: self.loader.clone(),
            live: Some(LiveState::of_files(Files::of_inputs([&live]), None)),
            destination: Destination::Report,
            allows_empty: true,
            ..Options::default()
        };
        let [theirs, ours] = [old, new].map(|app| Rendering::of(&app, &options));
        let owner =
            if build.is_assumed() { String::new() } else { format!("for {}, ", build.kustomization.reference()) };
        let explain = |mut difference: Diagnostic| {
            difference.problem = difference.problem.prefixed(owner.clone());
            difference.help(self.help(build))
        };
        differences(&theirs, &ours).into_iter().map(explain).collect()
    }

    fn help(&self, build: &FluxBuild) -> String {
        let is_left = |file: &&PathBuf| {
            !self.texts.contains_key(*file) && files::read(file).is_ok_and(|source| has_placeholder(source.text()))
        };
        let shown = |file: &PathBuf| from_here(file).display().to_string();
        let cure = match Vec::from_iter(build.files.iter().filter(is_left).map(shown)) {
            left if !left.is_empty() => format!("name {} among the paths too", left.join(", ")),
            _ if self.reading.builds.len() > 1 => {
                "if two Kustomizations need other variables, migrate each by itself".into()
            }
            _ => "write that field in another way, or migrate it by hand".into(),
        };
        format!("{cure}; if the difference is meant, pass --waive unfinished-migration")
    }
}
