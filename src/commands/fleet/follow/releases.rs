//! The chart that one of Flux's HelmReleases installs.

use sha2::{Digest, Sha256};

use super::checkouts::{Checkouts, inside};
use super::flux_sources::{FluxSources, label};
use super::kustomizations::own_spec;
use super::tree::Description;
use crate::app::build::remote::Chart;
use crate::app::build::{Given, helm, post_render};
use crate::app::deployer::{NOT_FOLLOWED_HELP, no_steps};
use crate::app::{BuildSettings, Recipe, Tool};
use crate::diagnostics::{Problem, problem};
use crate::object::{Input, Item};
use crate::secrets::hex;
use crate::yaml::{Node, Value};

/// Helm takes no longer name for a release.
const LONGEST_NAME: usize = 53;

pub fn describe(
    object: &Item,
    sources: &mut FluxSources,
    checkouts: &Checkouts,
    given: &Given,
) -> Result<Description, Problem> {
    let spec = own_spec(object)?;
    let mut found = match (spec.get("chartRef").map(|source| label(object, Some(source))), spec.dig(&["chart", "spec"]))
    {
        (Some(source), _) if source.starts_with("OCIRepository ") => remote(oci_chart(&*sources.get(&source)?)?),
        (Some(source), _) if source.starts_with("HelmChart ") => {
            let chart = sources.get(&source)?;
            from_template(&chart, own_spec(&chart)?, sources, checkouts)?
        }
        (Some(artifact), _) => in_folder(artifact, ".", sources, checkouts)?,
        (None, Some(template)) => from_template(object, template, sources, checkouts)?,
        (None, None) => return Err(problem!(InvalidField, "it has neither `chart` nor `chartRef`")),
    };
    let is_on = |key| spec.dig(&["install", key]).and_then(Node::as_bool) == Some(true);
    let helm = helm::Settings {
        release_name: Some(release_name(object, spec)),
        takes_release_values: true,
        post_renderers: spec.items_at(&["postRenderers"]).iter().filter_map(post_render::kustomization).collect(),
        skips_crds: spec.str_at(&["install", "crds"]) == Some("Skip") || is_on("skipCRDs"),
        skips_schema_validation: is_on("disableSchemaValidation"),
        ..found.recipe.build.helm
    };
    found.recipe.build = BuildSettings { tool: Tool::Helm, helm, capabilities: given.clone(), ..Default::default() };
    found.recipe.config = Some(no_steps());
    found.namespace = spec.str_at(&["targetNamespace"]).or(object.namespace()).map(str::to_owned);
    Ok(found)
}

fn release_name(object: &Item, spec: &Node) -> String {
    let with_namespace = spec.str_at(&["targetNamespace"]).map(|namespace| format!("{namespace}-{}", object.name()));
    let name = spec.str_at(&["releaseName"]).map(str::to_owned).or(with_namespace).unwrap_or(object.name().to_owned());
    if name.len() <= LONGEST_NAME { name } else { format!("{name:.40}-{:.12}", hex(&Sha256::digest(&name))) }
}

fn remote(chart: Chart) -> Description {
    Description { recipe: Recipe { chart: Some(chart), ..Recipe::default() }, ..Description::default() }
}

fn oci_chart(repository: &Item) -> Result<Chart, Problem> {
    let spec = own_spec(repository)?;
    let field = |key| spec.dig(&["ref", key]).and_then(Node::written_text).map(String::from);
    // A tag can't have a `+`, so Helm writes it as `_`.
    let tag = field("tag").unwrap_or_default().replace('_', "+");
    let (tag, digest_in_tag) =
        tag.split_once('@').map_or((&*tag, None), |(tag, digest)| (tag, Some(digest.to_owned())));
    let version = field("semver").unwrap_or_else(|| if tag == "latest" { "" } else { tag }.to_owned());
    Ok(Chart::at(spec.str_at(&["url"]).unwrap_or_default(), version, field("digest").or(digest_in_tag)))
}

/// `template` is the `spec` of a HelmChart, which may stand in its `owner`.
fn from_template(
    owner: &Item,
    template: &Node,
    sources: &mut FluxSources,
    checkouts: &Checkouts,
) -> Result<Description, Problem> {
    let (source, chart) = (label(owner, template.get("sourceRef")), template.str_at(&["chart"]).unwrap_or_default());
    let is_remote = source.starts_with("HelmRepository ");
    let mut found = if is_remote {
        let url =
            sources.get(&source)?.root.str_at(&["spec", "url"]).unwrap_or_default().trim_end_matches('/').to_owned();
        let version = template.get("version").and_then(Node::written_text).unwrap_or_default().into_owned();
        remote(Chart::at(&format!("{url}/{chart}"), version, None))
    } else {
        in_folder(source, chart, sources, checkouts)?
    };
    // Flux makes these the chart's own values. That is the same as adding them only if those come first.
    let files = Vec::from_iter(template.items_at(&["valuesFiles"]).iter().filter_map(Node::as_str));
    let own_values = inside(if is_remote { "" } else { chart }).join("values.yaml");
    if files.first().is_some_and(|first| inside(first) != inside(&own_values.to_string_lossy())) {
        return Err(problem!(NotFollowed, "its `valuesFiles` replace the chart's own values").help(NOT_FOLLOWED_HELP));
    }
    let start = if is_remote { "" } else { "/" };
    let helm = &mut found.recipe.build.helm;
    helm.values_files = files.iter().skip(1).map(|file| format!("{start}{}", inside(file).display())).collect();
    helm.ignores_missing_files =
        template.get("ignoreMissingValuesFiles") == Some(&Value::from(serde_json::json!(true)));
    Ok(found)
}

fn in_folder(
    source: String,
    path: &str,
    sources: &mut FluxSources,
    checkouts: &Checkouts,
) -> Result<Description, Problem> {
    let checkout = sources.checkout(source, checkouts)?;
    let mut folder = checkouts.require(&checkout, path)?;
    // An artifact may hold its chart in a folder, as a packed chart does.
    if checkout.copy.is_some() && !helm::is_chart(&folder) {
        let mut inner = std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        folder = inner.find(|inner| helm::is_chart(inner)).unwrap_or(folder);
    }
    if !helm::is_chart(&folder) {
        return Err(problem!(NotFollowed, "`{path}` is no folder with a Chart.yaml").help(NOT_FOLLOWED_HELP));
    }
    let recipe = checkout.confining(Recipe { inputs: vec![Input::Path(folder)], ..Recipe::default() });
    Ok(Description { recipe, checkouts: vec![checkout], ..Description::default() })
}
