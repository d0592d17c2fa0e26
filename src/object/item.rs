//! One Kubernetes object.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::ciphertext::holds_ciphertext;
use super::key::ItemId;
use super::source::Source;
use crate::diagnostics::{ObjectRef, Problem};
use crate::kinds::data::{self, DataMap, Datum};
use crate::kinds::{self, Facts, KeyPath, Kind, KindName, Schema, Scope, Types, split_api_version};
use crate::yaml::{Location, Node, Path, Value, parse_json_node};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The `apiVersion` of Render, Fleet and Recording.
pub const API_VERSION: &str = "prerender.krm/v1";
/// The name under which a config is looked for, and written.
pub const CONFIG_FILE: &str = "render.yaml";
/// What a reference starts with.
pub const OPENING: &str = "$(ref:";

/// Whether kustomize, kpt or Helm keeps its own notes in this annotation.
///
/// Others under the same prefixes, such as `config.kubernetes.io/depends-on`, are written by people.
pub fn is_host_annotation(key: &str) -> bool {
    let Some((prefix, name)) = key.split_once('/') else { return false };
    match prefix {
        "internal.config.kubernetes.io" | "kustomize.config.k8s.io" | "internal.kpt.dev" | "postrenderer.helm.sh" => {
            true
        }
        "config.kubernetes.io" | "config.k8s.io" => {
            matches!(name, "id" | "index" | "path" | "origin" | "transformations" | "function" | "owning-inventory")
        }
        _ => false,
    }
}

#[derive(Clone, Debug)]
pub struct Item<'a> {
    pub root: Node<'a>,
    /// None for an object that a server sent or that a step made.
    pub source: Option<&'a Source>,
    /// None unless it is one of the input's objects.
    pub id: Option<ItemId>,
    /// What the config says of its kind, in place of the built-in facts.
    pub configured_facts: Option<Arc<Facts>>,
    /// For a SOPS document that the caller wants read: what it holds, or why that can't be had.
    pub plaintext: Option<Arc<Result<Value, Problem>>>,
    /// Its author named no namespace, and a fleet has written the app's into it.
    pub has_apps_namespace: bool,
    built_in_facts: OnceLock<&'static Facts>,
    api_version: String,
    kind: String,
}

impl<'a> Item<'a> {
    /// The items of a typed list carry no `apiVersion` or `kind` of their own, so these are given.
    pub fn new(root: Node<'a>, api_version: &str, kind: &str, source: Option<&'a Source>) -> Self {
        let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
        let built_in_facts = OnceLock::new();
        Self {
            root,
            source,
            id: None,
            configured_facts: None,
            plaintext: None,
            has_apps_namespace: false,
            built_in_facts,
            api_version,
            kind,
        }
    }

    /// An object with no source, which names its own type.
    pub fn from_value(root: Value) -> Self {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| root.str_at(&[key]).unwrap_or_default().to_owned());
        Self::new(root, &api_version, &kind, None)
    }

    /// An object of the same type with other content, and no source.
    pub fn with_root(&self, root: Value) -> Item<'static> {
        Item { configured_facts: self.configured_facts.clone(), ..Item::new(root, &self.api_version, &self.kind, None) }
    }

    /// Whether `path` leads to `apiVersion` or `kind`, which no step may edit.
    pub fn is_type_path(path: &Path) -> bool {
        let type_fields = Value::map([("apiVersion", Value::null()), ("kind", Value::null())]);
        !path.find(&type_fields).is_empty()
    }

    /// Takes `apiVersion` and `kind` from the decrypted document, since by default SOPS encrypts those too.
    pub fn take_type_of(&mut self, plaintext: &Node) {
        [self.api_version, self.kind] =
            ["apiVersion", "kind"].map(|key| plaintext.str_at(&[key]).unwrap_or_default().to_owned());
        self.built_in_facts = OnceLock::new();
    }

    /// What references read. It differs from `root` only in a SOPS document that passes through encrypted.
    pub fn readable(&self) -> &Node<'a> {
        match self.plaintext.as_deref() {
            Some(Ok(plaintext)) if self.is_encrypted() => plaintext,
            _ => &self.root,
        }
    }

    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    pub fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    pub fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    pub fn kind_name(&self) -> KindName {
        KindName::exact(&self.api_version, &self.kind)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    pub fn is_stored_secret(&self) -> bool {
        kinds::is_stored_secret(self.group(), &self.kind)
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret") || self.is_stored_secret()
    }

    pub fn is_config_map(&self) -> bool {
        self.is("", "ConfigMap")
    }

    pub fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// The group and the kind, if this is a CustomResourceDefinition.
    pub fn defined_kind(&self) -> Option<(String, String)> {
        let spec = self.root.get("spec").filter(|_| self.is_definition())?;
        Some((spec.str_at(&["group"])?.to_owned(), spec.str_at(&["names", "kind"])?.to_owned()))
    }

    /// Whether this is an OpenShift Template, by its present name or its first.
    pub fn is_template(&self) -> bool {
        self.kind == "Template" && matches!(self.group(), "template.openshift.io" | "")
    }

    pub fn built_in_kind(&self) -> Option<&'static Kind> {
        kinds::built_in(self.group(), &self.kind)
    }

    /// Whether it is of a built-in kind that has no namespace. A `Catalog` knows of custom kinds too.
    pub fn is_known_as_cluster_scoped(&self) -> bool {
        self.built_in_kind().is_some_and(|kind| kind.scope == Scope::Cluster)
    }

    /// Whether it is to be applied, and leaves its namespace to whoever applies it.
    pub fn needs_namespace(&self) -> bool {
        self.namespace().is_none() && !self.is_local() && !self.is_known_as_cluster_scoped()
    }

    /// A copy that starts with `apiVersion` and `kind`, which the item of a typed list lacks.
    pub fn to_typed_value(&self) -> Value {
        let own_type = [("apiVersion", self.api_version().into()), ("kind", self.kind().into())];
        let rest = self.root.entries().iter().filter(|entry| !matches!(&*entry.key, "apiVersion" | "kind"));
        Value::map(own_type.into_iter().chain(rest.map(|entry| (&*entry.key, entry.value.to_value()))))
    }

    /// The name, or else `generateName`.
    pub fn name(&self) -> &str {
        ["name", "generateName"].iter().find_map(|key| self.readable().str_at(&["metadata", key])).unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.readable().str_at(&["metadata", "namespace"]).filter(|namespace| !namespace.is_empty())
    }

    pub fn annotation(&self, key: &str) -> Option<Cow<'_, str>> {
        self.root.dig(&["metadata", "annotations", key])?.scalar_text()
    }

    pub fn label(&self, key: &str) -> Option<Cow<'_, str>> {
        self.root.dig(&["metadata", "labels", key])?.written_text()
    }

    /// The names that the object had before kustomize renamed it.
    pub fn former_names(&self) -> impl Iterator<Item = &str> {
        let names = self.root.str_at(&["metadata", "annotations", "internal.config.kubernetes.io/previousNames"]);
        names.unwrap_or_default().split(',').filter(|name| !name.is_empty())
    }

    /// Whether a cluster will have it, under the name that its author wrote.
    pub fn is_named_as_written(&self) -> bool {
        !self.is_local()
            && self.former_names().all(|name| name == self.name())
            && self.annotation("internal.config.kubernetes.io/needsHashSuffix").is_none()
    }

    pub fn is_render_config(&self) -> bool {
        self.is("prerender.krm", "Render")
    }

    /// Whether this is the header of a recording.
    pub fn is_recording(&self) -> bool {
        self.is("prerender.krm", "Recording")
    }

    /// Whether this configures a tool. Such objects are never rendered.
    pub fn is_tool_config(&self) -> bool {
        self.is_render_config()
            || self.is_recording()
            || self.is_stored_secret()
            || self.is("prerender.krm", "Fleet")
            || self.is("kpt.dev", "Kptfile")
            || self.api_version.starts_with("kustomize.config.k8s.io/")
    }

    /// Whether this is not meant to be applied.
    pub fn is_local(&self) -> bool {
        self.is_tool_config()
            || self.annotation("config.kubernetes.io/local-config").is_some_and(|value| value != "false")
    }

    /// SOPS signs every value, so any edit would break the document.
    pub fn is_encrypted(&self) -> bool {
        // A custom kind may have a `sops` field of its own.
        let is_written_by_sops = |section: &Node| section.get("mac").is_some() || holds_ciphertext(&self.root);
        self.root.get("sops").is_some_and(|section| section.is_map() && is_written_by_sops(section))
    }

    /// Whether steps may edit this object.
    pub fn is_editable(&self) -> bool {
        !self.is_tool_config() && !self.is_encrypted()
    }

    /// Whether this is to be applied, and steps may edit it.
    pub fn is_rendered(&self) -> bool {
        self.is_editable() && !self.is_local()
    }

    pub fn came_from_server(&self) -> bool {
        let is_set = |node: &Node| !node.is_null() && node.as_str() != Some("");
        let has = |key| self.root.dig(&["metadata", key]).is_some_and(is_set);
        has("uid") || has("resourceVersion") || has("managedFields")
    }

    pub fn facts(&self) -> &Facts {
        let built_in = || *self.built_in_facts.get_or_init(|| kinds::facts(self.group(), &self.kind));
        self.configured_facts.as_deref().unwrap_or_else(built_in)
    }

    /// The types of its fields. `custom` is the schema from its kind's definition, if that is known.
    pub fn types<'t>(&'t self, custom: Option<&'t Schema>) -> Types<'t> {
        Types { schema: custom.or_else(|| self.built_in_schema()), pod_template: self.pod_template_keys() }
    }

    /// Whether a server has Go types for this kind, as Kubernetes and OpenShift do for theirs. `custom` is as above.
    pub fn is_typed(&self, custom: Option<&Schema>) -> bool {
        let group = self.group();
        custom.is_none()
            && (self.built_in_kind().is_some()
                || self.built_in_schema().is_some()
                || !group.contains('.')
                || group.ends_with(".openshift.io"))
    }

    pub fn built_in_schema(&self) -> Option<&'static Schema> {
        Schema::built_in(&self.api_version, &self.kind)
    }

    /// The keys that lead to the map with the pod's `metadata` and `spec`.
    pub fn pod_template_keys(&self) -> Option<Vec<&str>> {
        self.facts().pod_template.as_ref().map(KeyPath::keys)
    }

    /// As `pod_template_keys`, but only if an edit there rolls the pods.
    /// A Job's template can't be changed, and a bare Pod isn't restarted.
    pub fn editable_template_keys(&self) -> Option<Vec<&str>> {
        self.pod_template_keys().filter(|keys| !keys.is_empty() && !self.is("batch", "Job"))
    }

    pub fn pod_template(&self) -> Option<&Node<'a>> {
        self.root.dig(&self.pod_template_keys()?)
    }

    pub fn pod_spec(&self) -> Option<&Node<'a>> {
        self.pod_template()?.get("spec")
    }

    pub fn pod_spec_location(&self) -> Option<Location> {
        self.root.locate(&[&self.pod_template_keys()?[..], &["spec"]].concat())
    }

    /// Whether this is a workload with a number of replicas.
    pub fn is_scalable(&self) -> bool {
        matches!(
            self.kind(),
            "Deployment" | "StatefulSet" | "ReplicaSet" | "ReplicationController" | "DeploymentConfig" | "Rollout"
        )
    }

    /// The maps that hold this kind's data keys, strongest first.
    pub fn data_maps(&self) -> &'static [DataMap] {
        data::maps(self.group(), &self.kind)
    }

    /// The one of those that is the top-level `field`.
    pub fn data_map(&self, field: &str) -> Option<DataMap> {
        self.data_maps().iter().copied().find(|map| map.field == field)
    }

    /// Whether the values in this top-level field are base64.
    pub fn holds_base64(&self, field: &str) -> bool {
        self.data_map(field).is_some_and(|map| map.is_base64)
    }

    /// The keys and values of a ConfigMap or a Secret.
    pub fn data(&self) -> BTreeMap<&str, Datum<'_>> {
        data::of(&self.root, self.data_maps())
    }

    /// The pod's containers of every sort, with their locations.
    pub fn containers(&self) -> Vec<(Location, &Node<'a>)> {
        let Some((pod, spec)) = self.pod_spec_location().zip(self.pod_spec()) else { return Vec::new() };
        let mut found = Vec::new();
        for list in ["initContainers", "containers", "ephemeralContainers"] {
            let Some(position) = spec.position(list) else { continue };
            for (index, container) in spec.items_at(&[list]).iter().enumerate() {
                found.push(([&pod[..], &[position, index]].concat(), container));
            }
        }
        found
    }

    /// The owner reference that is marked as the object's controller.
    pub fn controller(&self) -> Option<&Node<'_>> {
        let mut owners = self.root.items_at(&["metadata", "ownerReferences"]).iter();
        owners.find(|owner| owner.get("controller").and_then(Node::as_bool) == Some(true))
    }

    /// The copy that client-side `kubectl apply` keeps.
    pub fn last_applied(&self) -> Option<Value> {
        self.borrow_last_applied().map(|applied| applied.to_value())
    }

    pub fn borrow_last_applied(&self) -> Option<Node<'_>> {
        parse_json_node(self.root.str_at(&["metadata", "annotations", LAST_APPLIED])?).ok().filter(Node::is_map)
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            namespace: self.namespace().map(str::to_owned),
            name: self.name().to_owned(),
        }
    }
}
