//! The source objects of Flux that have been found, and the files that they stand for.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::artifacts;
use super::checkouts::{BOOTSTRAPPED, Checkout, Checkouts, Origin, undefined};
use crate::diagnostics::Problem;
use crate::object::Item;
use crate::yaml::{Node, to_json};

const ARTIFACT: &str = "ExternalArtifact";

#[derive(Default)]
pub struct FluxSources {
    /// By `KIND NAMESPACE/NAME`. An ExternalArtifact's entry is the generator that makes it.
    defined: BTreeMap<String, Arc<Item<'static>>>,
    /// The artifacts that have been copied, by their rules and their sources' folders.
    copies: HashMap<String, Result<Arc<Checkout>, Problem>>,
}

/// The source that a `reference` in the `owner` names, as `KIND NAMESPACE/NAME`.
pub fn label(owner: &Item, reference: Option<&Node>) -> String {
    let field = |key| reference.and_then(|reference| reference.str_at(&[key]));
    let namespace = field("namespace").or(owner.namespace()).unwrap_or("flux-system");
    format!("{} {namespace}/{}", field("kind").unwrap_or("GitRepository"), field("name").unwrap_or_default())
}

impl FluxSources {
    pub fn replace(&mut self, objects: Vec<Item<'static>>) {
        self.defined.clear();
        for object in objects.into_iter().map(Arc::new) {
            let namespace = object.namespace().unwrap_or("flux-system");
            let artifacts = object.root.items_at(&["spec", "artifacts"]).iter();
            let names = artifacts.filter_map(|artifact| Some((ARTIFACT, artifact.str_at(&["name"])?)));
            for (kind, name) in names.chain([(object.kind(), object.name())]) {
                self.defined.insert(format!("{kind} {namespace}/{name}"), Arc::clone(&object));
            }
        }
    }

    pub fn get(&self, label: &str) -> Result<Arc<Item<'static>>, Problem> {
        self.defined.get(label).cloned().ok_or_else(|| undefined(label))
    }

    fn origin(&self, label: String) -> Origin {
        let spec = self.defined.get(&label).and_then(|source| source.root.get("spec"));
        let text = |keys: &[&str]| spec?.dig(keys)?.written_text().map(String::from);
        let pinned = ["commit", "digest", "semver", "tag"].into_iter().find_map(|key| text(&["ref", key]));
        let named = text(&["ref", "name"]).or_else(|| text(&["ref", "branch"]));
        let bucket = || Some(format!("s3://{}/{}", text(&["endpoint"])?, text(&["bucketName"])?));
        Origin {
            label: Some(label),
            url: text(&["url"]).or_else(bucket),
            is_pinned: pinned.is_some() || named.as_ref().is_some_and(|name| name.starts_with("refs/tags/")),
            revision: pinned.or(named).unwrap_or_default(),
            ignored: text(&["ignore"]).unwrap_or_default(),
        }
    }

    /// The source that a bootstrap has made, whether or not the root uses it.
    pub fn bootstrapped(&self) -> impl Iterator<Item = (Origin, String)> {
        let labels = self.defined.keys().filter(|label| label.ends_with(BOOTSTRAPPED));
        labels.map(|label| (self.origin(label.clone()), String::new())).filter(|(origin, _)| origin.url.is_some())
    }

    /// The paths that a Kustomization, a HelmRelease or an ArtifactGenerator names, each with its source.
    pub fn paths_named_by(&self, object: &Item) -> Vec<(Origin, String)> {
        let Some(spec) = object.root.get("spec").filter(|_| object.group().ends_with(".fluxcd.io")) else {
            return Vec::new();
        };
        let mut named = Vec::new();
        named.extend(spec.get("sourceRef").map(|source| (source, spec.str_at(&["path"]).unwrap_or_default())));
        named.extend(spec.dig(&["chart", "spec", "sourceRef"]).zip(spec.str_at(&["chart", "spec", "chart"])));
        for rule in spec.items_at(&["artifacts"]).iter().flat_map(|artifact| artifact.items_at(&["copy"])) {
            named.extend(
                artifacts::source_of(object, rule).map(|(source, pattern)| (source, artifacts::start_of(pattern))),
            );
        }
        let labelled = named.into_iter().map(|(source, path)| (label(object, Some(source)), path.to_owned()));
        let has_files =
            |(label, _): &(String, String)| ["Git", "OCI", "Bucket"].iter().any(|kind| label.starts_with(kind));
        labelled.filter(has_files).map(|(label, path)| (self.origin(label), path)).collect()
    }

    pub fn checkout(&mut self, label: String, checkouts: &Checkouts) -> Result<Arc<Checkout>, Problem> {
        let Some(name) = label.strip_prefix(ARTIFACT).and_then(|rest| rest.rsplit('/').next()) else {
            return checkouts.find(&self.origin(label));
        };
        let generator = self.get(&label)?;
        let mut all = generator.root.items_at(&["spec", "artifacts"]).iter();
        let artifact =
            all.find(|artifact| artifact.str_at(&["name"]) == Some(name)).ok_or_else(|| undefined(&label))?;
        let mut rules = Vec::new();
        for rule in artifact.items_at(&["copy"]) {
            let (source, pattern) = artifacts::source_of(&generator, rule).ok_or_else(|| artifacts::malformed(rule))?;
            rules.push((checkouts.find(&self.origin(self::label(&generator, Some(source))))?, pattern, rule));
        }
        let tops = String::from_iter(rules.iter().map(|(checkout, ..)| format!("\n{}", checkout.top.display())));
        let copy = || artifacts::copy(name, &rules, checkouts).map(Arc::new);
        self.copies.entry(to_json(artifact) + &tops).or_insert_with(copy).clone()
    }
}
