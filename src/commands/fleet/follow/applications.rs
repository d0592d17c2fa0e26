//! The app that one of Argo CD's Applications stands for. Its settings are read as they are for the plugin.

use std::path::Path;

use super::checkouts::{Checkouts, Origin};
use super::tree::Description;
use crate::app::argocd::{Application, destination::other_cluster, sources};
use crate::app::build::Given;
use crate::app::build::remote::Chart;
use crate::app::deployer::{NOT_FOLLOWED_HELP, no_steps};
use crate::app::{Recipe, Tool};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Input, Item};
use crate::yaml::{Location, Node, Value};

const VALUE_FILES: [&str; 2] = ["helm", "valueFiles"];

pub fn destination(object: &Item) -> Option<String> {
    other_cluster(object).filter(|_| sources::is_application(object)).map(str::to_owned)
}

fn origin(source: &Node) -> Origin {
    let revision = source.get("targetRevision").and_then(Node::written_text).unwrap_or_default().into_owned();
    let is_commit = revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_version =
        revision.trim_start_matches(['v', '^', '~', '>', '<', '=']).starts_with(|first: char| first.is_ascii_digit());
    let is_pinned = is_commit || is_version || revision.starts_with("refs/tags/");
    Origin {
        url: Some(source.str_at(&["repoURL"]).unwrap_or_default().to_owned()),
        revision,
        is_pinned,
        ..Origin::default()
    }
}

/// For a values file such as `$values/apps/web.yaml`: the source of that `ref`, and the path there.
fn lent<'o>(object: &'o Item, file: &'o str) -> Option<(&'o Node<'o>, &'o str)> {
    let (name, path) = file.strip_prefix('$')?.split_once('/')?;
    let mut sources = object.root.items_at(&["spec", "sources"]).iter();
    Some((sources.find(|source| source.str_at(&["ref"]) == Some(name))?, path))
}

fn value_files<'s>(source: &'s Node) -> impl Iterator<Item = &'s str> {
    source.items_at(&VALUE_FILES).iter().filter_map(Node::as_str)
}

/// The paths that an Application names, each with its repository.
pub fn paths_named_by(object: &Item) -> Vec<(Origin, String)> {
    let mut named = Vec::new();
    for source in sources::locations(object).iter().flatten().filter_map(|at| object.root.at(at)) {
        named.extend(source.str_at(&["path"]).map(|path| (source, path)));
        named.extend(value_files(source).filter_map(|file| lent(object, file)));
    }
    named.into_iter().map(|(source, path)| (origin(source), path.to_owned())).collect()
}

pub fn describe(object: &Item, checkouts: &Checkouts, given: &Given) -> Result<Description, Problem> {
    let namespace = object.root.str_at(&["spec", "destination", "namespace"]).filter(|name| !name.is_empty());
    let found = Description { namespace: namespace.map(str::to_owned), ..Description::default() };
    let mut reader = SourceReader { object, checkouts, given, found, needs_steps: false };
    let mut locations = sources::locations(object).unwrap_or_default();
    // Argo CD ignores `source` beside `sources`.
    if !object.root.items_at(&["spec", "sources"]).is_empty() {
        locations.retain(|at| object.root.last_key(at) != Some("source"));
    }
    let mut parts = locations.iter().map(|at| reader.part(at)).collect::<Result<Vec<_>, _>>()?.into_iter();
    let first = parts.next().ok_or_else(|| problem!(InvalidField, "it has no source"))?;
    if reader.needs_steps && parts.len() > 0 {
        return Err(problem!(NotFollowed, "the plugin renders only one of its sources").help(NOT_FOLLOWED_HELP));
    }
    let recipe = Recipe { others: parts.collect(), config: (!reader.needs_steps).then(no_steps), ..first };
    Ok(Description { recipe, ..reader.found })
}

struct SourceReader<'r> {
    object: &'r Item<'r>,
    checkouts: &'r Checkouts,
    given: &'r Given,
    found: Description,
    /// The plugin renders a source, so the app's `Render` counts.
    needs_steps: bool,
}

impl SourceReader<'_> {
    fn part(&mut self, location: &Location) -> Result<Recipe, Problem> {
        let object = self.object;
        let source = object.root.at(location).unwrap_or(&object.root);
        // The plugin's settings take the files up to the first one that another source lends.
        let files = Vec::from_iter(value_files(source));
        let (own, later) = files.split_at(files.iter().take_while(|file| lent(object, file).is_none()).count());
        let mut without_lent = object.with_root(object.root.to_value());
        if let Some(list) = without_lent.root.at_mut(location).and_then(|source| source.get_mut("helm")) {
            list.set(VALUE_FILES[1], Value::list(own.iter().map(|file| Value::from(*file))));
        }
        let mut application = Application::of_source(&without_lent, location)
            .map_err(|cause| problem!(NotFollowed, "{cause}").help(NOT_FOLLOWED_HELP))?;
        application.kube_version.clone_from(&self.given.kube_version);

        let (mut recipe, folder) = match source.str_at(&["chart"]) {
            Some(name) => (Recipe { chart: Some(chart(source, name)), ..Recipe::default() }, None),
            None => {
                let checkout = self.checkouts.find(&origin(source))?;
                let folder = self.checkouts.require(&checkout, &application.source_path)?;
                let recipe =
                    checkout.confining(Recipe { inputs: vec![Input::Path(folder.clone())], ..Recipe::default() });
                self.found.checkouts.push(checkout);
                (recipe, Some(folder))
            }
        };
        let mut faults = Sink::default();
        recipe.build = application.build_settings(folder.as_deref().unwrap_or(Path::new("")), &mut faults)?;
        faults.into_iter().try_for_each(|fault| Err(fault.problem))?;
        if recipe.build.capabilities.api_versions.is_none() {
            let kube_version = recipe.build.capabilities.kube_version.take();
            recipe.build.capabilities = Given { kube_version, ..self.given.clone() };
        }
        if !later.is_empty() {
            recipe.build.tool = Tool::Helm;
        }
        for file in later.iter().map(|file| application.with_variables(file)) {
            self.add_values(&file, source, &mut recipe)?;
        }
        if let Some(folder) = folder {
            self.read_beside(&folder, source, application)?;
        }
        Ok(recipe)
    }

    fn add_values(&mut self, file: &str, source: &Node, recipe: &mut Recipe) -> Result<(), Problem> {
        let (source, path) = match (lent(self.object, file), source.str_at(&["path"])) {
            (Some((lender, path)), _) => (lender, path.to_owned()),
            (None, Some(folder)) => (source, Path::new(folder).join(file).to_string_lossy().into_owned()),
            (None, None) => {
                let problem = problem!(NotFollowed, "the chart's own `{file}` comes after a file of another source");
                return Err(problem.help(NOT_FOLLOWED_HELP));
            }
        };
        if path.contains(['*', '?', '[']) {
            return Err(problem!(NotFollowed, "`{file}` is a pattern").help(NOT_FOLLOWED_HELP));
        }
        let (checkout, helm) = (self.checkouts.find(&origin(source))?, &mut recipe.build.helm);
        helm.own_values_files.extend(match helm.ignores_missing_files {
            true => self.checkouts.locate(&checkout, &path)?,
            false => Some(self.checkouts.require(&checkout, &path)?),
        });
        self.found.checkouts.push(checkout);
        Ok(())
    }

    /// Looks for the files in a source's folder that change how Argo CD builds it.
    fn read_beside(&mut self, folder: &Path, source: &Node, application: Application) -> Result<(), Problem> {
        if let Some(name) = sources::overriding_file(folder, self.object.name()) {
            return Err(problem!(NotFollowed, "{name} changes its settings").help(NOT_FOLLOWED_HELP));
        }
        if application.wants_plugin
            || (sources::native_sections(source).is_empty() && folder.join(CONFIG_FILE).exists())
        {
            self.needs_steps = true;
            self.found.vars.extend(application.variables.into_iter().filter(|_| application.wants_plugin));
        }
        Ok(())
    }
}

/// Argo CD takes a repository with no scheme for an OCI registry.
fn chart(source: &Node, name: &str) -> Chart {
    let Origin { url, revision, .. } = origin(source);
    let url = url.unwrap_or_default();
    let whole = format!("{}{}/{name}", if url.contains("://") { "" } else { "oci://" }, url.trim_end_matches('/'));
    Chart::at(&whole, if revision == "HEAD" { String::new() } else { revision }, None)
}
