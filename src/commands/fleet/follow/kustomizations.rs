//! The app that one of Flux's Kustomizations stands for.

use std::path::Path;
use std::sync::Arc;

use super::checkouts::{Checkout, Checkouts};
use super::flux_sources::{FluxSources, label};
use super::tree::Description;
use crate::app::build::{FluxEdits, Given, is_kustomization, kustomize, listing};
use crate::app::deployer::{NOT_FOLLOWED_HELP, no_steps};
use crate::app::{BuildSettings, Recipe, Tool};
use crate::diagnostics::{Problem, problem};
use crate::object::{Input, Item};
use crate::yaml::{Node, Value};

/// The `spec` of a Kustomization or a HelmRelease, if that deploys to the cluster that is followed.
pub fn own_spec<'o>(object: &'o Item) -> Result<&'o Node<'o>, Problem> {
    let spec = object.root.get("spec").ok_or_else(|| problem!(InvalidField, "it has no `spec`"))?;
    if spec.get("kubeConfig").is_some() {
        return Err(problem!(NotFollowed, "its `kubeConfig` leads to another cluster").help(NOT_FOLLOWED_HELP));
    }
    Ok(spec)
}

pub fn describe(
    object: &Item,
    sources: &mut FluxSources,
    checkouts: &Checkouts,
    given: &Given,
) -> Result<Description, Problem> {
    let spec = own_spec(object)?;
    let checkout = sources.checkout(label(object, spec.get("sourceRef")), checkouts)?;
    let folder = checkouts.require(&checkout, spec.str_at(&["path"]).unwrap_or_default())?;
    let recipe = checkout.confining(recipe(&folder, spec, &checkout, checkouts, given)?);
    Ok(Description { recipe, checkouts: vec![checkout], ..Description::default() })
}

/// The top of the source isn't known until the root has been built, so the work tree is its limit.
pub fn describe_root(folder: &Path, checkouts: &Checkouts, given: &Given) -> Result<Description, Problem> {
    let checkout = Arc::new(Checkout { top: folder.to_owned(), ..Checkout::default() });
    Ok(Description { recipe: recipe(folder, &Value::null(), &checkout, checkouts, given)?, ..Description::default() })
}

fn recipe(
    folder: &Path,
    spec: &Node,
    checkout: &Checkout,
    checkouts: &Checkouts,
    given: &Given,
) -> Result<Recipe, Problem> {
    if !folder.is_dir() {
        return Err(problem!(UnreadableFile, "{} is no folder", folder.display()));
    }
    let listed = (!is_kustomization(folder)).then(|| listing(folder, &checkout.top, &checkout.ignored)).transpose()?;
    let components = Vec::from_iter(spec.items_at(&["components"]).iter().filter_map(Node::as_str).map(str::to_owned));
    let parts = listed.iter().flatten().chain(&components).map(|path| crate::system::paths::tidy(&folder.join(path)));
    checkouts.bring_all(parts.filter(|path| !path.is_file()));
    let kustomize = kustomize::Settings {
        components,
        ignores_missing_components: spec.get("ignoreMissingComponents").and_then(Node::as_bool) == Some(true),
        flux: Some(FluxEdits::new(spec, listed)),
        ..kustomize::Settings::default()
    };
    let build = BuildSettings { tool: Tool::Kustomize, kustomize, capabilities: given.clone(), ..Default::default() };
    Ok(Recipe { inputs: vec![Input::Path(folder.to_owned())], config: Some(no_steps()), build, ..Recipe::default() })
}
