//! What each container is given: variables, configuration keys and persisted folders.

use std::collections::HashSet;

use serde::Serialize;

use super::fields::{text, texts};
use crate::diagnostics::{Code, Problem, Sink};
use crate::kinds::KindName;
use crate::object::Item;
use crate::sources::{Object, Sources};
use crate::yaml::{Node, Value};

/// What a server gives a mounted file.
const USUAL_MODE: i64 = 0o644;

#[derive(Default, Serialize)]
pub struct Container {
    pub name: String,
    pub image: Option<String>,
    pub init: bool,
    pub variables: Vec<EnvVar>,
    pub configurations: Vec<UsedConfig>,
    pub folders: Vec<ClaimMount>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EnvVar {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_from: Option<Value>,
    #[serde(skip)]
    pub is_masked: bool,
}

/// A ConfigMap or a Secret.
#[derive(Serialize)]
pub struct UsedConfig {
    pub kind: &'static str,
    pub name: String,
    /// All of its keys, sorted. None if neither the input nor live state has the object.
    pub keys: Option<Vec<String>>,
    pub uses: Vec<KeyUse>,
}

#[derive(Serialize)]
pub struct KeyUse {
    /// None for every key.
    pub key: Option<String>,
    #[serde(rename = "as")]
    pub how: How,
    /// The variable's name or the file's path; for every key, the prefix or the folder.
    pub at: String,
    /// Whether `wire` would write exactly this, so that a rule can stand for it.
    #[serde(skip)]
    pub is_plain: bool,
    /// The position of its mount among the container's.
    #[serde(skip)]
    pub mount: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Variable,
    File,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimMount {
    pub path: String,
    /// The name of the claim, or of the StatefulSet's template.
    pub claim: String,
    pub per_replica: bool,
    pub size: Option<String>,
    pub storage_class: Option<String>,
    pub access_modes: Vec<String>,
    /// It mounts the whole claim, for writing.
    #[serde(skip)]
    pub is_plain: bool,
}

/// Reads the containers of one workload.
struct Surveyor<'r> {
    workload: &'r Item<'r>,
    namespace: &'r str,
    sources: &'r Sources<'r>,
    diagnostics: &'r mut Sink,
}

pub fn all_of(workload: &Item, namespace: &str, sources: &Sources, diagnostics: &mut Sink) -> Vec<Container> {
    let mut surveyor = Surveyor { workload, namespace, sources, diagnostics };
    let Some(pod) = workload.pod_spec() else { return Vec::new() };
    let init_containers = pod.items_at(&["initContainers"]).iter().map(|node| (node, true));
    let containers = pod.items_at(&["containers"]).iter().map(|node| (node, false));
    init_containers.chain(containers).map(|(node, init)| surveyor.container(node, init)).collect()
}

impl<'r> Surveyor<'r> {
    /// What `read` takes from the object. None if there is no such object, or no live state to look for it in.
    fn look_up<T>(
        &mut self,
        kind: &str,
        name: &str,
        read: impl FnOnce(Object<'r>) -> Result<Option<T>, Problem>,
    ) -> Option<T> {
        let found = self.sources.get(&KindName::exact("v1", kind), self.namespace, name);
        let problem = match found.known().and_then(|found| found.map_or(Ok(None), read)) {
            Ok(taken) => return taken,
            Err(problem) => problem,
        };
        match problem.code {
            Code::NoLiveState => {}
            Code::ReadRefused | Code::DeferredSecret | Code::UnrecordedRead => {
                self.diagnostics.push(problem.recoded(Code::IncompleteReport))
            }
            _ => self.diagnostics.push(problem),
        }
        None
    }

    fn container(&mut self, node: &Node, init: bool) -> Container {
        let name = text(node, &["name"]).unwrap_or_default();
        let mut container = Container { name, image: text(node, &["image"]), init, ..Container::default() };
        // Kubernetes expands `$(NAME)` only from earlier variables, and `wire` puts those of a configuration last.
        let values = node.items_at(&["env"]).iter().filter_map(|variable| variable.str_at(&["value"]));
        let after_openings = values.flat_map(|value| value.split("$(").skip(1));
        let expanded: HashSet<&str> = after_openings.filter_map(|rest| Some(rest.split_once(')')?.0)).collect();
        let as_variable = |key, at, is_plain| KeyUse { key, how: How::Variable, at, is_plain, mount: 0 };
        for variable in node.items_at(&["env"]) {
            let name = text(variable, &["name"]).unwrap_or_default();
            for (kind, field) in [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")] {
                let Some(reference) = variable.dig(&["valueFrom", field]) else { continue };
                let key = text(reference, &["key"]);
                let is_plain =
                    key.as_ref() == Some(&name) && reference.get("optional").is_none() && !expanded.contains(&*name);
                let used = as_variable(key, name.clone(), is_plain);
                self.add_use(&mut container, kind, text(reference, &["name"]), used);
            }
            let value_from = variable.get("valueFrom").map(Node::to_value);
            container.variables.push(EnvVar { name, value: text(variable, &["value"]), value_from, is_masked: false });
        }
        for import in node.items_at(&["envFrom"]) {
            for (kind, field) in [("ConfigMap", "configMapRef"), ("Secret", "secretRef")] {
                let every_key = as_variable(None, text(import, &["prefix"]).unwrap_or_default(), false);
                self.add_use(&mut container, kind, text(import, &[field, "name"]), every_key);
            }
        }
        for (position, mount) in node.items_at(&["volumeMounts"]).iter().enumerate() {
            self.mount(&mut container, mount, position);
        }
        for UsedConfig { keys, uses, .. } in &mut container.configurations {
            let Some(keys) = keys else { continue };
            for used in uses {
                used.is_plain &= used.key.as_ref().is_some_and(|key| keys.binary_search(key).is_ok());
            }
        }
        container
    }

    fn add_use(&mut self, container: &mut Container, kind: &'static str, name: Option<String>, used: KeyUse) {
        let Some(name) = name else { return };
        let known = container.configurations.iter_mut().find(|known| known.kind == kind && known.name == name);
        if let Some(known) = known {
            return known.uses.push(used);
        }
        let read_keys = |source: Object| Ok(Some(source.data_keys()?.into_keys().map(str::to_owned).collect()));
        let keys = self.look_up(kind, &name, read_keys);
        container.configurations.push(UsedConfig { kind, name, keys, uses: vec![used] });
    }

    fn mount(&mut self, container: &mut Container, mount: &Node, position: usize) {
        let name = mount.str_at(&["name"]);
        let path = text(mount, &["mountPath"]).unwrap_or_default();
        let templates = self.workload.root.items_at(&["spec", "volumeClaimTemplates"]);
        let template = templates.iter().find(|template| template.str_at(&["metadata", "name"]) == name);
        let volumes = self.workload.pod_spec().map(|pod| pod.items_at(&["volumes"])).unwrap_or_default();
        let volume = volumes.iter().find(|volume| volume.str_at(&["name"]) == name);
        let claim_field = |key| volume?.dig(&["persistentVolumeClaim", key]);
        if let Some(claim) = if template.is_some() { name } else { claim_field("claimName").and_then(Node::as_str) } {
            let spec = match template {
                Some(template) => template.get("spec").map(Node::to_value),
                None => self.look_up("PersistentVolumeClaim", claim, |claim| claim.get(&["spec"])),
            };
            let spec = spec.unwrap_or_else(Value::empty_map);
            return container.folders.push(ClaimMount {
                path,
                claim: claim.to_owned(),
                per_replica: template.is_some(),
                size: text(&spec, &["resources", "requests", "storage"]),
                storage_class: text(&spec, &["storageClassName"]),
                access_modes: texts(&spec, &["accessModes"]),
                is_plain: mount.child_count() == 2 && claim_field("readOnly").and_then(Node::as_bool) != Some(true),
            });
        }
        let Some(volume) = volume else { return };
        let sub_path = text(mount, &["subPath"]);
        let as_file = |key, at, is_plain| KeyUse { key, how: How::File, at, is_plain, mount: position };
        let is_usual = |mode: Option<&Node>| mode.is_none_or(|mode| mode.as_int() == Some(USUAL_MODE));
        for holder in std::iter::once(volume).chain(volume.items_at(&["projected", "sources"])) {
            let is_projected = !std::ptr::eq(holder, volume);
            for (kind, field) in [("ConfigMap", "configMap"), ("Secret", "secret")] {
                let Some(source) = holder.get(field) else { continue };
                let source_name = text(source, &["name"]).or_else(|| text(source, &["secretName"]));
                let mut add = |used| self.add_use(container, kind, source_name.clone(), used);
                if source.items_at(&["items"]).is_empty() {
                    add(as_file(sub_path.clone(), path.clone(), false));
                }
                let is_plain = !is_projected && source.get("optional").is_none() && is_usual(source.get("defaultMode"));
                for item in source.items_at(&["items"]) {
                    let [key, file_name] = ["key", "path"].map(|field| text(item, &[field]));
                    if sub_path.is_none() {
                        let is_plain = is_plain && key == file_name && is_usual(item.get("mode"));
                        let at = format!("{}/{}", path.trim_end_matches('/'), file_name.unwrap_or_default());
                        add(as_file(key, at, is_plain));
                    } else if sub_path == file_name {
                        add(as_file(key, path.clone(), false));
                    }
                }
            }
        }
    }
}
