//! The objects that a workload or an Ingress uses by Kubernetes' own references.

use std::collections::HashSet;

use super::context::Context;
use super::item::Item;
use super::key::Key;
use crate::kinds::KindName;
use crate::yaml::{Location, Node, Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UsedKind {
    ConfigMap,
    Secret,
    ServiceAccount,
    Claim,
    Service,
}

impl UsedKind {
    pub const ALL: [Self; 5] = [Self::ConfigMap, Self::Secret, Self::ServiceAccount, Self::Claim, Self::Service];

    pub fn name(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
            Self::ServiceAccount => "ServiceAccount",
            Self::Claim => "PersistentVolumeClaim",
            Self::Service => "Service",
        }
    }

    pub fn kind_name(self) -> KindName {
        KindName::exact("v1", self.name())
    }
}

/// One use of an object in the user's own namespace.
pub struct Usage {
    pub kind: UsedKind,
    pub name: String,
    /// Where the name is written.
    pub location: Location,
    /// The data keys, or a Service's port. Empty if the whole object is used.
    pub keys: Vec<(String, Location)>,
    pub is_optional: bool,
    /// The containers see the data, as they don't see a pull secret's.
    pub reaches_containers: bool,
}

impl Usage {
    /// Whether a cluster makes this object in every namespace.
    pub fn is_built_in(&self) -> bool {
        matches!(
            (self.kind, &*self.name),
            (UsedKind::ServiceAccount, "default") | (UsedKind::ConfigMap, "kube-root-ca.crt")
        )
    }
}

/// The path to the map that names an object, its kind, the field with the name, and the paths from that map to keys.
type NamingField = (&'static str, UsedKind, &'static str, &'static [&'static str]);

const IN_CONTAINER: [NamingField; 4] = [
    ("env/*/valueFrom/configMapKeyRef", UsedKind::ConfigMap, "name", &["key"]),
    ("env/*/valueFrom/secretKeyRef", UsedKind::Secret, "name", &["key"]),
    ("envFrom/*/configMapRef", UsedKind::ConfigMap, "name", &[]),
    ("envFrom/*/secretRef", UsedKind::Secret, "name", &[]),
];
const MOUNTED: [NamingField; 4] = [
    ("configMap", UsedKind::ConfigMap, "name", &["items/*/key"]),
    ("secret", UsedKind::Secret, "secretName", &["items/*/key"]),
    ("projected/sources/*/configMap", UsedKind::ConfigMap, "name", &["items/*/key"]),
    ("projected/sources/*/secret", UsedKind::Secret, "name", &["items/*/key"]),
];
const BEHIND_VOLUME: [NamingField; 4] = [
    ("persistentVolumeClaim", UsedKind::Claim, "claimName", &[]),
    ("csi/nodePublishSecretRef", UsedKind::Secret, "name", &[]),
    ("azureFile", UsedKind::Secret, "secretName", &[]),
    ("*/secretRef", UsedKind::Secret, "name", &[]),
];
const PORT: &[&str] = &["port/name", "port/number"];
const IN_INGRESS: [NamingField; 3] = [
    ("spec/defaultBackend/service", UsedKind::Service, "name", PORT),
    ("spec/rules/*/http/paths/*/backend/service", UsedKind::Service, "name", PORT),
    ("spec/tls/*", UsedKind::Secret, "secretName", &[]),
];

pub fn usages(item: &Item) -> Vec<Usage> {
    let mut found = Vec::new();
    let mut add = |from: &[usize], rules: &[NamingField], reaches_containers| {
        found.extend(rules.iter().flat_map(|rule| apply(rule, &item.root, from, reaches_containers)));
    };
    if item.is("networking.k8s.io", "Ingress") {
        add(&[], &IN_INGRESS, false);
    }
    if let Some(pod) = item.pod_spec_location() {
        item.containers().iter().for_each(|(container, _)| add(container, &IN_CONTAINER, true));
        let templates: HashSet<&str> = claim_templates(item).collect();
        for (location, volume) in below(&item.root, &pod, "volumes/*") {
            // A claim template takes the place of the volume of its name.
            if !volume.str_at(&["name"]).is_some_and(|name| templates.contains(name)) {
                add(&location, &MOUNTED, true);
                add(&location, &BEHIND_VOLUME, false);
            }
        }
        let account = item.root.at(&pod).and_then(|pod| pod.str_at(&["serviceAccountName"]));
        let field = if account.is_some_and(|name| !name.is_empty()) { "serviceAccountName" } else { "serviceAccount" };
        add(&pod, &[("", UsedKind::ServiceAccount, field, &[])], false);
        add(&pod, &[("imagePullSecrets/*", UsedKind::Secret, "name", &[])], false);
    }
    found
}

/// The Secrets that operators will make for `items`. They are in no input.
pub fn made_by_operators(items: &[Item], context: &Context) -> HashSet<Key> {
    let made_for = |item: &Item| {
        let names = item.facts().makes_secret.iter().flat_map(|secret| secret.names(&item.root));
        Vec::from_iter(names.map(|name| Key::new("", UsedKind::Secret.name(), context.namespace_of(item), name)))
    };
    items.iter().filter(|item| !item.is_local()).flat_map(made_for).collect()
}

/// The names of a StatefulSet's claim templates.
pub fn claim_templates<'i>(item: &'i Item) -> impl Iterator<Item = &'i str> {
    let templates = item.root.items_at(&["spec", "volumeClaimTemplates"]).iter();
    templates.filter_map(|template| template.str_at(&["metadata", "name"]))
}

fn apply(
    &(path, kind, field, keys): &NamingField,
    root: &Node,
    from: &[usize],
    reaches_containers: bool,
) -> Vec<Usage> {
    let texts = |from: &[usize], path: &str| {
        let found = below(root, from, path).into_iter();
        found.filter_map(|(at, node)| Some((node.written_text().filter(|text| !text.is_empty())?.into_owned(), at)))
    };
    let usage = |(at, node): (Location, &Node)| {
        let (name, location) = texts(&at, field).next()?;
        let keys = keys.iter().flat_map(|path| texts(&at, path)).collect();
        let is_optional = node.get("optional").and_then(Node::as_bool) == Some(true);
        Some(Usage { kind, name, location, keys, is_optional, reaches_containers })
    };
    below(root, from, path).into_iter().filter_map(usage).collect()
}

fn below<'n>(root: &'n Node<'n>, from: &[usize], path: &str) -> Vec<(Location, &'n Node<'n>)> {
    let path = if path.is_empty() { Some(Path::default()) } else { format!("/{path}").parse().ok() };
    let Some((start, path)) = root.at(from).zip(path) else { return Vec::new() };
    path.find(start).into_iter().filter_map(|at| Some(([from, &at].concat(), start.at(&at)?))).collect()
}
