//! What each container is given: variables, configuration keys and persisted folders.

use std::collections::HashSet;

use serde::Serialize;

use super::fields::{text, texts};
use crate::diagnostics::{Code, Problem};
use crate::kinds::KindName;
use crate::object::Item;
use crate::sources::{Lookup, Object, Sources};
use crate::yaml::{Node, Value};

/// What a server gives a mounted file.
const USUAL_MODE: i64 = 0o644;

#[derive(Serialize)]
pub struct Container {
    pub name: String,
    pub image: Option<String>,
    pub init: bool,
    pub variables: Vec<Variable>,
    pub configurations: Vec<Configuration>,
    pub folders: Vec<Folder>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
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
pub struct Configuration {
    pub kind: &'static str,
    pub name: String,
    /// All that it has, sorted. None if neither the input nor live state has it.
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
    /// Whether `wire` would have written it just so.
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
pub struct Folder {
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

struct Surveyor<'r> {
    workload: &'r Item<'r>,
    namespace: &'r str,
    sources: &'r Sources<'r>,
    problems: &'r mut Vec<Problem>,
}

pub fn all_of(workload: &Item, namespace: &str, sources: &Sources, problems: &mut Vec<Problem>) -> Vec<Container> {
    let mut surveyor = Surveyor { workload, namespace, sources, problems };
    let list = |name: &'static str| workload.pod_spec().into_iter().flat_map(move |pod| pod.items_at(&[name]));
    let containers =
        list("initContainers").map(|node| (node, true)).chain(list("containers").map(|node| (node, false)));
    containers.map(|(node, init)| surveyor.container(node, init)).collect()
}

impl<'r> Surveyor<'r> {
    /// What `read` takes from the object. None if there is no such object, or no live state to look for it in.
    fn look_up<T>(&mut self, kind: &str, name: &str, read: impl FnOnce(Object<'r>) -> Lookup<T>) -> Option<T> {
        let found = self.sources.get(&KindName::exact("v1", kind), self.namespace, name);
        let taken = found.and_then(|found| found.map_or(Ok(None), read));
        taken.map_err(|problem| self.problems.extend((problem.code != Code::NoLiveState).then_some(problem))).ok()?
    }

    fn container(&mut self, node: &Node, init: bool) -> Container {
        let name = text(node, &["name"]).unwrap_or_default();
        let mut container = Container {
            name,
            image: text(node, &["image"]),
            init,
            variables: Vec::new(),
            configurations: Vec::new(),
            folders: Vec::new(),
        };
        // Kubernetes expands `$(NAME)` only from earlier variables, and `wire` puts a configuration's last.
        let values = node.items_at(&["env"]).iter().filter_map(|variable| variable.str_at(&["value"]));
        let expanded: HashSet<&str> = values
            .flat_map(|value| value.split("$(").skip(1))
            .filter_map(|rest| Some(rest.split_once(')')?.0))
            .collect();
        for variable in node.items_at(&["env"]) {
            let name = text(variable, &["name"]).unwrap_or_default();
            for (kind, field) in [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")] {
                let Some(reference) = variable.dig(&["valueFrom", field]) else { continue };
                let key = text(reference, &["key"]);
                let is_plain =
                    key.as_ref() == Some(&name) && reference.get("optional").is_none() && !expanded.contains(&*name);
                self.add_use(
                    &mut container,
                    kind,
                    text(reference, &["name"]),
                    KeyUse { key, how: How::Variable, at: name.clone(), is_plain, mount: 0 },
                );
            }
            container.variables.push(Variable {
                name,
                value: text(variable, &["value"]),
                value_from: variable.get("valueFrom").map(Node::to_value),
                is_masked: false,
            });
        }
        for import in node.items_at(&["envFrom"]) {
            for (kind, field) in [("ConfigMap", "configMapRef"), ("Secret", "secretRef")] {
                let all = KeyUse {
                    key: None,
                    how: How::Variable,
                    at: text(import, &["prefix"]).unwrap_or_default(),
                    is_plain: false,
                    mount: 0,
                };
                self.add_use(&mut container, kind, text(import, &[field, "name"]), all);
            }
        }
        for (position, mount) in node.items_at(&["volumeMounts"]).iter().enumerate() {
            self.mount(&mut container, mount, position);
        }
        for Configuration { keys, uses, .. } in &mut container.configurations {
            let Some(keys) = keys else { continue };
            uses.iter_mut()
                .for_each(|used| used.is_plain &= used.key.as_ref().is_some_and(|key| keys.binary_search(key).is_ok()));
        }
        container
    }

    fn add_use(&mut self, container: &mut Container, kind: &'static str, name: Option<String>, used: KeyUse) {
        let Some(name) = name else { return };
        match container.configurations.iter_mut().find(|known| known.kind == kind && known.name == name) {
            Some(known) => known.uses.push(used),
            None => {
                let keys = self.look_up(kind, &name, |source| {
                    Ok(Some(source.data_keys()?.into_keys().map(str::to_owned).collect()))
                });
                container.configurations.push(Configuration { kind, name, keys, uses: vec![used] });
            }
        }
    }

    fn mount(&mut self, container: &mut Container, mount: &Node, position: usize) {
        let (name, path, sub_path) =
            (mount.str_at(&["name"]), text(mount, &["mountPath"]).unwrap_or_default(), text(mount, &["subPath"]));
        let template = self
            .workload
            .root
            .items_at(&["spec", "volumeClaimTemplates"])
            .iter()
            .find(|template| template.str_at(&["metadata", "name"]) == name);
        let volume = self
            .workload
            .pod_spec()
            .and_then(|pod| pod.items_at(&["volumes"]).iter().find(|volume| volume.str_at(&["name"]) == name));
        let claim_name = volume.and_then(|volume| volume.str_at(&["persistentVolumeClaim", "claimName"]));
        if let Some(claim) = if template.is_some() { name } else { claim_name } {
            let spec = match template {
                Some(template) => template.get("spec").map(Node::to_value),
                None => self.look_up("PersistentVolumeClaim", claim, |claim| claim.get(&["spec"])),
            };
            let spec = spec.as_ref();
            return container.folders.push(Folder {
                path,
                claim: claim.to_owned(),
                per_replica: template.is_some(),
                size: spec.and_then(|spec| text(spec, &["resources", "requests", "storage"])),
                storage_class: spec.and_then(|spec| text(spec, &["storageClassName"])),
                access_modes: spec.map(|spec| texts(spec, &["accessModes"])).unwrap_or_default(),
                is_plain: mount.child_count() == 2
                    && volume.and_then(|volume| volume.dig(&["persistentVolumeClaim", "readOnly"])?.as_bool())
                        != Some(true),
            });
        }
        let Some(volume) = volume else { return };
        for holder in std::iter::once(volume).chain(volume.items_at(&["projected", "sources"])) {
            for (kind, source) in [("ConfigMap", "configMap"), ("Secret", "secret")]
                .into_iter()
                .filter_map(|(kind, field)| Some((kind, holder.get(field)?)))
            {
                let source_name = text(source, &["name"]).or_else(|| text(source, &["secretName"]));
                let file = |key, at, is_plain| KeyUse { key, how: How::File, at, is_plain, mount: position };
                if source.items_at(&["items"]).is_empty() {
                    self.add_use(container, kind, source_name.clone(), file(sub_path.clone(), path.clone(), false));
                }
                for item in source.items_at(&["items"]) {
                    let (key, file_name) = (text(item, &["key"]), text(item, &["path"]));
                    let is_plain = key == file_name
                        && sub_path.is_none()
                        && source.get("optional").is_none()
                        && [source.get("defaultMode"), item.get("mode")]
                            .iter()
                            .flatten()
                            .all(|mode| mode.as_int() == Some(USUAL_MODE))
                        && std::ptr::eq(holder, volume);
                    if sub_path.is_none() || sub_path == file_name {
                        let at = if sub_path.is_some() {
                            path.clone()
                        } else {
                            format!("{}/{}", path.trim_end_matches('/'), file_name.unwrap_or_default())
                        };
                        self.add_use(container, kind, source_name.clone(), file(key, at, is_plain));
                    }
                }
            }
        }
    }
}
