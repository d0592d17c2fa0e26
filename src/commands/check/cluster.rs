//! What `check` knows of the cluster that the objects are for.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use elsa::sync::FrozenMap;

use super::dangling::Targets;
use crate::app::build::Given;
use crate::diagnostics::Problem;
use crate::kinds::{Apis, Capabilities, Limits, Schema, release_of, split_api_version};
use crate::object::Item;
use crate::sources::{Origin, Sources};
use crate::yaml::{Node, from_node, parse_json_node, to_json};

/// What one version of a custom kind must be like.
pub struct Defined {
    /// The versions that its definition serves.
    pub served: Vec<String>,
    pub schema: Option<Schema>,
    pub limits: Option<Limits>,
}

impl Defined {
    fn of(versions: &[Node], version: &str) -> Self {
        let served = versions.iter().filter(|one| one.get("served").and_then(Node::as_bool) != Some(false));
        let own = versions.iter().find(|one| one.str_at(&["name"]) == Some(version));
        Self {
            served: served.filter_map(|one| Some(one.str_at(&["name"])?.to_owned())).collect(),
            schema: Schema::of_definition(versions, version),
            limits: own.and_then(|own| from_node(own.dig(&["schema", "openAPIV3Schema"])?).ok()),
        }
    }
}

/// What the apps of a fleet bring to one cluster, and so to each other.
#[derive(Default)]
pub struct Provisions {
    /// By group and kind, a definition's versions. As JSON they take little memory, and few are ever parsed.
    definitions: HashMap<(String, String), String>,
    pub(super) namespaces: HashSet<String>,
    pub(super) targets: Targets,
    /// An app can't be built, so there may be more.
    pub is_incomplete: bool,
    /// By API version and kind. The cluster's renders share them.
    defined: FrozenMap<(String, String), Box<Option<Arc<Defined>>>>,
}

impl Provisions {
    pub fn of(sources: &Sources) -> Self {
        let applied = || sources.items.iter().filter(|item| !item.is_local());
        let definition = |item: &Item| Some((item.defined_kind()?, to_json(item.root.dig(&["spec", "versions"])?)));
        Self {
            definitions: applied().filter_map(definition).collect(),
            namespaces: applied().filter_map(namespace_made_by).map(str::to_owned).collect(),
            targets: Targets::of(sources),
            ..Self::default()
        }
    }

    pub fn add(&mut self, more: Self) {
        self.definitions.extend(more.definitions);
        self.namespaces.extend(more.namespaces);
        self.targets.add(more.targets);
        self.is_incomplete |= more.is_incomplete;
    }
}

fn namespace_made_by<'i>(item: &'i Item) -> Option<&'i str> {
    let spec = item.root.get("spec");
    match (item.group(), item.kind()) {
        ("", "Namespace") | ("project.openshift.io", "Project" | "ProjectRequest") => Some(item.name()),
        ("argoproj.io", "Application") => {
            let mut options = spec?.items_at(&["syncPolicy", "syncOptions"]).iter();
            options.find(|option| option.as_str() == Some("CreateNamespace=true"))?;
            spec?.str_at(&["destination", "namespace"])
        }
        ("helm.toolkit.fluxcd.io", "HelmRelease") => spec?
            .str_at(&["targetNamespace"])
            .filter(|_| spec.and_then(|spec| spec.dig(&["install", "createNamespace"])?.as_bool()) == Some(true)),
        _ => None,
    }
}

pub struct Cluster<'c> {
    pub sources: &'c Sources<'c>,
    /// What the caller says of it.
    given: &'c Given,
    /// Set in a fleet.
    pub provisions: Option<&'c Provisions>,
    capabilities: OnceCell<Capabilities>,
    defined: FrozenMap<(String, String), Box<Option<Arc<Defined>>>>,
}

impl<'c> Cluster<'c> {
    pub fn new(sources: &'c Sources<'c>, given: &'c Given, provisions: Option<&'c Provisions>) -> Self {
        Self { sources, given, provisions, capabilities: OnceCell::new(), defined: FrozenMap::new() }
    }

    fn capabilities(&self) -> &Capabilities {
        self.capabilities.get_or_init(|| self.sources.reader.capabilities().unwrap_or_default())
    }

    pub fn release(&self) -> Option<u32> {
        self.given.kube_version.as_deref().or_else(|| self.capabilities().version.as_deref()).and_then(release_of)
    }

    /// Whether it serves the item's kind in that version. None if nothing says.
    pub fn serves(&self, item: &Item) -> Option<bool> {
        let (api_version, sources) = (item.api_version(), self.sources);
        let mut given = self.given.api_versions.iter().flatten().map(|name| Apis::split(name));
        if given.clone().any(|(version, kind)| version == api_version && kind.is_none_or(|kind| kind == item.kind())) {
            return Some(true);
        } else if sources.reader.origin() == Origin::Cluster {
            return sources.is_served(&item.kind_name()).ok();
        } else if self.capabilities().is_complete {
            return Some(self.capabilities().apis.has(&format!("{api_version}/{}", item.kind())));
        }
        // A list that someone has written has the APIs that charts ask about, and needn't have every group.
        given.any(|(version, kind)| kind.is_none() && split_api_version(version).0 == item.group()).then_some(false)
    }

    /// The definition that will be in force: the input's, another app's, or else the cluster's.
    pub fn defined(&self, item: &Item) -> Result<Option<&Defined>, Problem> {
        let given = self.sources.given_definition(item);
        if given.is_none() && (item.built_in_kind().is_some() || item.built_in_schema().is_some()) {
            return Ok(None);
        }
        let shared = self.provisions.filter(|_| given.is_none());
        let (known, key) =
            (shared.map_or(&self.defined, |all| &all.defined), (item.api_version().into(), item.kind().into()));
        if let Some(defined) = known.get(&key) {
            return Ok(defined.as_deref());
        }
        let of = |versions: &Node| Arc::new(Defined::of(versions.items(), item.version()));
        let provided = shared.and_then(|all| all.definitions.get(&(item.group().into(), item.kind().into())));
        let defined = match (given, provided) {
            (Some(definition), _) => definition.root.dig(&["spec", "versions"]).map(of),
            (None, Some(json)) => parse_json_node(json).ok().as_ref().map(of),
            (None, None) => self.sources.live_versions(item)?.as_ref().map(of),
        };
        Ok(known.insert(key, Box::new(defined)).as_deref())
    }
}
