//! All that is settled before the steps: the config, the variables, and the files that are no part of the input.

use std::path::PathBuf;
use std::sync::Arc;

use super::live_state::LiveState;
use super::namespace;
use super::options::Options;
use super::paths::ConfiguredPaths;
use crate::app::{App, Contents};
use crate::diagnostics::{Code, Sink, problem};
use crate::object::{Catalog, Context, Documents, Files, Framing, Item, NamespaceSource, objects_in};
use crate::references::unevaluated::variables_in;
use crate::secrets::{Secrecy, sops};
use crate::sources::{Backend, Fixtures, Variables};
use crate::steps::Config;
use crate::yaml::Value;

/// Marks a config that `migrate` has made.
pub const MIGRATED_FROM: &str = "prerender.krm/migrated-from";

pub struct Setup<'a> {
    /// None if it is too broken to run with.
    pub config: Option<Config>,
    /// The config as it is written.
    pub config_item: Option<Item<'a>>,
    /// The app's, with those of the config's files.
    pub variables: Arc<Variables>,
    /// For objects that name none. None if neither the app nor the config gives one.
    pub namespace: Option<String>,
    pub paths: ConfiguredPaths,
    /// Those of the config. None if they don't stand in for the cluster in this run.
    fixtures: Option<Documents>,
    schemas: [Documents; 2],
}

impl<'a> Setup<'a> {
    /// Also gives the input's objects, and what wraps them.
    pub fn read(
        app: &App,
        contents: &'a Contents,
        options: &Options,
        diagnostics: &mut Sink,
    ) -> (Self, Framing<'a>, Vec<Item<'a>>) {
        let mut of_input = Sink::default();
        let (mut framing, mut items) = contents.input.parse(&mut of_input);
        let mut of_config = Sink::default();
        let (mut config, config_item) = find_config(app, contents, &framing, &items, &mut of_config);
        if let Some(config) = &mut config {
            diagnostics.waive(&config.waive);
            config.complete(&options.steps, &mut of_config);
        }
        let mut of_paths = Sink::default();
        let mut variables = Arc::clone(&app.variables);
        let paths = config.as_ref().zip(config_item.as_ref()).map(|config| {
            let variables = Arc::make_mut(&mut variables);
            ConfiguredPaths::of(config, app.recipe.tenant.as_ref(), options, variables, &mut of_paths)
        });
        let paths = paths.unwrap_or_default();
        let namespace = (app.namespace.as_deref())
            .or(config.as_ref().and_then(|config| config.namespace.as_deref()))
            .or(config_item.as_ref().and_then(Item::namespace));
        // In a fleet, fixtures that are the same for every cluster are those of the app's own tests.
        let is_per_cluster = |path| variables_in(path).any(|name| variables.get(name).is_some());
        let has_fitting_fixtures =
            !options.is_in_fleet || config.iter().flat_map(Config::fixture_paths).any(is_per_cluster);
        let reads_fixtures = options.live.is_none() && has_fitting_fixtures;
        let is_broken = of_paths.has_errors() || contents.is_broken || variables.is_incomplete;
        let setup = Self {
            namespace: namespace.map(str::to_owned),
            config: if is_broken { None } else { config },
            config_item,
            variables,
            fixtures: reads_fixtures.then(|| options.loader.read(&paths.fixtures)),
            schemas: [options.loader.read(&paths.schemas), Documents::Text(Files::of_inputs(&options.schemas))],
            paths,
        };
        // Read as a manifest, a file of variables may have faults that don't matter.
        let set_aside = setup.drop_side_files(options, &mut framing, &mut items, contents);
        of_input.retain(|fault| !fault.subject.place.as_ref().is_some_and(|place| set_aside.contains(&&place.file)));
        diagnostics.extend([of_input, of_config, of_paths].into_iter().flatten());
        (setup, framing, items)
    }

    /// Takes fixtures, recordings and files of variables out of the input, and gives their names.
    pub fn drop_side_files(
        &self,
        options: &Options,
        framing: &mut Framing<'a>,
        items: &mut Vec<Item<'a>>,
        contents: &'a Contents,
    ) -> Vec<&'a String> {
        let of_caller = options.live.iter().flat_map(LiveState::fixture_paths).chain(&self.variables.files);
        let recordings = items.iter().filter(|item| item.is_recording());
        let recordings: Vec<&PathBuf> = recordings.filter_map(|header| header.source?.path.as_ref()).collect();
        let is_side_file = self.paths.test_for_side_files(of_caller.chain(recordings).map(PathBuf::as_path));
        framing.drop_sources(items, &is_side_file);
        let sources = contents.input.files().sources.iter().chain(&contents.unbuilt);
        sources.filter(|source| is_side_file(source)).map(|source| &source.name).collect()
    }

    /// The config's fixtures. None if it has none, or the caller gives live state.
    pub fn fixtures(&self, options: &Options, diagnostics: &mut Sink) -> Option<Fixtures<'_>> {
        let (config, files) = self.config_item.as_ref().zip(self.fixtures.as_ref())?;
        let mut objects = files.parse(diagnostics).1;
        for inline in config.root.items_at(&["spec", "fixtures"]).iter().filter(|fixture| fixture.is_map()) {
            objects.extend(objects_in(inline, config.source?, diagnostics));
        }
        sops::open_fixtures(&mut objects, options.keys(), diagnostics);
        (!self.paths.fixtures.is_empty() || !objects.is_empty()).then(|| Fixtures::new(objects, diagnostics))
    }

    /// The CustomResourceDefinitions that the config and the caller name. All else in those files is passed over.
    pub fn definitions(&self, diagnostics: &mut Sink) -> Vec<Item<'_>> {
        let mut all = Vec::new();
        for files in &self.schemas {
            let mut faults = Sink::default();
            let mut definitions = files.parse(&mut faults).1;
            definitions.retain(Item::is_definition);
            match files.files().paths.first() {
                Some(path) if definitions.is_empty() && !faults.has_errors() => {
                    let problem = problem!(EmptyFile, "{} holds no CustomResourceDefinition", path.display());
                    diagnostics.push(problem.help("correct the path, or leave it out of the schemas"));
                }
                _ => diagnostics.extend(faults.into_iter().filter(|fault| fault.is_error())),
            }
            all.append(&mut definitions);
        }
        all
    }

    /// `items` are the input's, once they are decrypted.
    pub fn context<'c>(
        &'c self,
        options: &Options,
        backend: &dyn Backend,
        items: &[Item],
        definitions: Vec<Item<'c>>,
        is_resource_list: bool,
    ) -> Context<'c> {
        let (namespace, namespace_source) = self.settle_namespace(options, backend);
        let catalog = Catalog::of(items, &definitions);
        Context {
            namespace,
            namespace_source,
            catalog,
            definitions,
            config: self.config_item.clone(),
            is_resource_list,
        }
    }

    pub fn settle_namespace(&self, options: &Options, backend: &dyn Backend) -> (String, NamespaceSource) {
        namespace::settle(self.namespace.as_deref(), options.namespace_fallback, backend)
    }

    pub fn secrecy(&self, namespace: &str) -> Secrecy {
        let resolve = self.config.as_ref().and_then(|config| config.resolve.as_ref());
        Secrecy {
            public: resolve.map(|resolve| resolve.public.clone()).unwrap_or_default(),
            holders: resolve.map(|resolve| resolve.allow_secrets_in.clone()).unwrap_or_default(),
            namespace: namespace.to_owned(),
        }
    }
}

/// The `functionConfig` comes first, then the config that the loader has found, then a `Render` among the input's files.
fn find_config<'a>(
    app: &App,
    contents: &'a Contents,
    framing: &Framing<'a>,
    items: &[Item<'a>],
    diagnostics: &mut Sink,
) -> (Option<Config>, Option<Item<'a>>) {
    // kpt sends `-- key=value` as a ConfigMap.
    let (variables, function_config) = match framing.function_config() {
        Some(config) if config.is_config_map() => (Some(config), None),
        other => (None, other),
    };
    let mut candidates: Vec<Item> = match (function_config, &contents.config) {
        (Some(config), given) => {
            if given.is_some() {
                let problem =
                    problem!(InvalidConfig, "there are two configs: --config, and the input's functionConfig");
                diagnostics.push(problem.help("merge them, or leave one out"));
            }
            vec![config]
        }
        (None, Some(files)) => configs_in(files, diagnostics),
        // A tenant's config is in the app's folder. One that a build gives may come from anyone's chart.
        (None, None) if app.recipe.tenant.is_some() => Vec::new(),
        (None, None) => configs_among(items, diagnostics),
    };
    if let Some(second) = candidates.get(1) {
        let problem = problem!(InvalidConfig, "there is more than one Render config")
            .help("merge them, render each with its own files, or name one with --config");
        diagnostics.push(second.diagnose(&[], problem));
    }
    if diagnostics.iter().any(|fault| fault.is_error() && fault.problem.code != Code::IgnoredConfig) {
        return (None, None);
    }
    let item = candidates.pop();
    let mut config = item.as_ref().map_or_else(|| Some(Config::default()), |item| Config::read(item, diagnostics));
    if let Some((config, variables)) = config.as_mut().zip(variables.as_ref()) {
        config.add_variables(variables);
    }
    (config, item.or(variables))
}

fn configs_in<'a>(files: &'a Documents, diagnostics: &mut Sink) -> Vec<Item<'a>> {
    let mut items = files.parse(diagnostics).1;
    items.retain(Item::is_render_config);
    if items.is_empty() && !diagnostics.has_errors() {
        let place = files.files().paths.first().map_or_else(|| "stdin".to_owned(), |path| path.display().to_string());
        let problem = problem!(InvalidConfig, "{place} holds no Render config");
        diagnostics.push(problem.help("it needs `apiVersion: prerender.krm/v1` and `kind: Render`"));
    }
    items
}

fn configs_among<'a>(items: &[Item<'a>], diagnostics: &mut Sink) -> Vec<Item<'a>> {
    let is_trusted =
        |item: &Item| item.source.is_some_and(|source| source.path.is_some()) || only_defines_variables(item);
    let (usable, piped): (Vec<Item>, Vec<Item>) =
        items.iter().filter(|item| item.is_render_config()).cloned().partition(is_trusted);
    if usable.is_empty() {
        let ignored =
            problem!(IgnoredConfig, "a Render config on stdin is not used, since any chart could have put it there")
                .help("name the config with --config; to render without one, pass --waive ignored-config");
        diagnostics.extend(piped.iter().map(|item| item.diagnose(&[], ignored.clone())));
    }
    usable
}

/// A Render on stdin may come from anyone's chart. It is used only if `migrate` made it, and it only defines variables.
fn only_defines_variables(config: &Item) -> bool {
    let has_only = |keys: &[&str], allowed: &[&str]| {
        config.root.entries_at(keys).iter().all(|entry| allowed.contains(&&*entry.key))
    };
    config.annotation(MIGRATED_FROM).is_some()
        && has_only(&["spec"], &["namespace", "steps", "resolve"])
        && has_only(&["spec", "resolve"], &["env", "envFrom"])
        && config.root.dig(&["spec", "steps"]).is_none_or(|steps| *steps == Value::list(["resolve".into()]))
}
