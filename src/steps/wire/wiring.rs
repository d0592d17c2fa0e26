//! Works out what one rule adds to one workload.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::config::{AccessMode, Autoscale, Configuration, Folder, OrReference, WireRule};
use super::names;
use crate::diagnostics::{Code, Problem, Sink, did_you_mean, problem};
use crate::kinds::data::BINARY_DATA;
use crate::kinds::{KindName, quantity};
use crate::object::{Item, Labels};
use crate::sources::{Object, Sources};
use crate::yaml::{Location, Node, Value};

#[derive(Default)]
pub struct Wiring {
    pub container: Location,
    pub env: Vec<Value>,
    pub mounts: Vec<Value>,
    pub volumes: Vec<Value>,
    pub claim_templates: Vec<Value>,
    /// Node selector requirements.
    pub required: Vec<Value>,
    pub preferred: Vec<Value>,
    /// Claims and an autoscaler.
    pub objects: Vec<Value>,
}

pub struct Planner<'p> {
    pub rule: &'p WireRule,
    pub workload: &'p Item<'p>,
    pub sources: &'p Sources<'p>,
    pub in_config: &'p str,
    pub diagnostics: &'p mut Sink,
}

fn requirements(labels: &Labels) -> Vec<Value> {
    let requirement = |(key, value): (&String, &String)| match value.is_empty() {
        true => json!({"key": key, "operator": "Exists"}),
        false => json!({"key": key, "operator": "In", "values": [value]}),
    };
    labels.0.iter().map(requirement).map(Value::from).collect()
}

fn check_mount_path(path: &str) -> Result<(), Problem> {
    if path.starts_with('/') && path != "/" {
        Ok(())
    } else {
        Err(problem!(InvalidWiring, "the mount path `{path}` must be a folder's absolute path"))
    }
}

impl<'p> Planner<'p> {
    fn report(&mut self, field: &str, problem: Problem) {
        let problem = problem.prefixed(format!("wiring {}: ", self.workload.reference()));
        self.diagnostics.push(self.sources.context.diagnose_config(&format!("{}{field}", self.in_config), problem));
    }

    fn check<T>(&mut self, field: &str, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(field, problem)).ok()
    }

    pub fn wiring(mut self) -> Option<Wiring> {
        let (rule, mut wiring) = (self.rule, Wiring::default());
        for (name, value) in rule.env.0.entries().iter().map(|entry| (&entry.key, &entry.value)) {
            let variable = match (value.written_text(), value.get("valueFrom")) {
                _ if value.is_null() => Ok(json!({"name": name})),
                (Some(text), _) => Ok(json!({"name": name, "value": text})),
                (_, Some(source)) if value.child_count() == 1 && source.is_map() => {
                    Ok(json!({"name": name, "valueFrom": source}))
                }
                _ => Err(problem!(InvalidWiring, "the variable `{name}` must be a plain value or `{{valueFrom: …}}`")),
            };
            wiring.env.extend(self.check("/env", variable).map(Value::from));
        }
        for (number, configuration) in rule.configurations.iter().enumerate() {
            let result = self.configuration(configuration, &mut wiring);
            self.check(&format!("/configurations/{number}"), result);
        }
        for (number, folder) in rule.folders.iter().enumerate() {
            let field = format!("/folders/{number}");
            let result = self.folder(folder, &field, &mut wiring);
            self.check(&field, result);
        }
        if self.workload.kind() != "DaemonSet" {
            (wiring.required, wiring.preferred) =
                (requirements(&rule.placement.required), requirements(&rule.placement.preferred));
        } else if !rule.placement.required.0.is_empty() || !rule.placement.preferred.0.is_empty() {
            self.report(
                "/placement",
                problem!(DoubtfulWiring, "a DaemonSet runs on every node, so it gets no placement"),
            );
        }
        if let Some(autoscale) = &rule.autoscale {
            let autoscaler = self.autoscaler(autoscale);
            wiring.objects.extend(self.check("/autoscale", autoscaler));
        }
        if rule.container.is_some() || !wiring.env.is_empty() || !wiring.mounts.is_empty() {
            let container = self.container();
            wiring.container = self.check(if rule.container.is_some() { "/container" } else { "" }, container)?;
        }
        Some(wiring)
    }

    fn container(&self) -> Result<Location, Problem> {
        let (root, all) = (&self.workload.root, self.workload.containers());
        let names = || all.iter().filter_map(|(_, container)| container.str_at(&["name"]));
        let is_wanted = |(location, container): &&(Location, &Node)| match &self.rule.container {
            Some(name) => container.str_at(&["name"]) == Some(name),
            None => {
                matches!(&location[..], [spec @ .., list, _] if root.at(spec).and_then(|spec| spec.key_at(*list)) == Some("containers"))
            }
        };
        match (&all.iter().filter(is_wanted).collect::<Vec<_>>()[..], &self.rule.container) {
            ([(location, container)], _) if container.is_map() => Ok(location.clone()),
            (_, Some(name)) => {
                Err(problem!(InvalidWiring, "it has no container `{name}`{}", did_you_mean(name, names())))
            }
            ([] | [_], None) => Err(problem!(InvalidWiring, "it has no container")),
            (_, None) => Err(problem!(InvalidWiring, "it has several containers")
                .help(format!("set `container` to one of {}", Vec::from_iter(names()).join(", ")))),
        }
    }

    /// What the workload will find in the cluster. Local config never gets there.
    fn find(&self, kind: &str, name: &str) -> Result<Object<'p>, Problem> {
        let (kind_name, namespace) = (KindName::exact("v1", kind), self.sources.context.namespace_of(self.workload));
        let is_local = matches!(self.sources.find_in_input(&kind_name, namespace, name), Ok(Some(_)));
        let never_applied = || {
            problem!(
                InvalidWiring,
                "{kind} {namespace}/{name} is local config, so it is never applied and pods wouldn't find it"
            )
            .help("remove its `config.kubernetes.io/local-config` annotation, or create it in the cluster")
        };
        match self.sources.get_applied(&kind_name, namespace, name) {
            Ok(Some(found)) => Ok(found),
            Ok(None) if is_local => Err(never_applied()),
            Ok(None) => Err(problem!(
                MissingObject,
                "{kind} {namespace}/{name} was not found{}",
                self.sources.hint(&kind_name, namespace, name)
            )),
            Err(problem) if is_local && problem.code == Code::NoLiveState => Err(never_applied()),
            Err(problem) => Err(problem),
        }
    }

    fn configuration(&self, configuration: &Configuration, wiring: &mut Wiring) -> Result<(), Problem> {
        let (kind, name) = match (&configuration.config_map, &configuration.secret) {
            (Some(name), None) => ("ConfigMap", name),
            (None, Some(name)) => ("Secret", name),
            _ => return Err(problem!(InvalidWiring, "a configuration names either a `configMap` or a `secret`")),
        };
        let source = self.find(kind, name)?;
        let (maps, name) = (source.data_keys()?, source.name());
        let keys: BTreeSet<&str> = maps.keys().copied().collect();
        let named_keys: BTreeSet<&str> =
            configuration.files.values().flatten().chain(&configuration.omit).map(String::as_str).collect();
        let missing: Vec<String> = named_keys
            .difference(&keys)
            .map(|key| format!("no key `{key}`{}", did_you_mean(key, keys.iter().copied())))
            .collect();
        if !missing.is_empty() {
            return Err(problem!(MissingValue, "{} has {}", source.reference(), missing.join(", and ")));
        }
        for &key in keys.difference(&named_keys) {
            if maps.get(key) == Some(&BINARY_DATA) {
                return Err(problem!(
                    InvalidWiring,
                    "the key `{key}` of {} is binary, and can't be a variable",
                    source.reference()
                )
                .help("list it under `files` or `omit`"));
            }
            let reference = if source.is_secret() { "secretKeyRef" } else { "configMapKeyRef" };
            wiring.env.push(json!({"name": key, "valueFrom": {reference: {"name": name, "key": key}}}).into());
        }
        for (path, files) in &configuration.files {
            check_mount_path(path)?;
            // With no items, a volume would have every key.
            if files.is_empty() {
                return Err(problem!(InvalidWiring, "`files` lists no key for {path}"));
            }
            let items: Vec<Json> =
                BTreeSet::from_iter(files).into_iter().map(|key| json!({"key": key, "path": key})).collect();
            let volume = names::configuration_volume(kind, name, path);
            let (definition, mount) = match source.is_secret() {
                true => (
                    json!({"name": volume, "secret": {"secretName": name, "items": items}}),
                    json!({"name": volume, "mountPath": path, "readOnly": true}),
                ),
                false => (
                    json!({"name": volume, "configMap": {"name": name, "items": items}}),
                    json!({"name": volume, "mountPath": path}),
                ),
            };
            wiring.volumes.push(definition.into());
            wiring.mounts.push(mount.into());
        }
        Ok(())
    }

    fn folder(&mut self, folder: &Folder, field: &str, wiring: &mut Wiring) -> Result<(), Problem> {
        check_mount_path(&folder.path)?;
        let mount = |volume: &str| Value::from(json!({"name": volume, "mountPath": folder.path}));
        let (claim, modes) = match (&folder.claim, &folder.size) {
            (Some(name), None) if folder.storage_class.is_none() && folder.access_mode.is_none() => {
                match self.find("PersistentVolumeClaim", name) {
                    Ok(claim) => (claim.name().to_owned(), json!(claim.get(&["spec", "accessModes"])?)),
                    Err(problem) if problem.code == Code::NoLiveState => {
                        self.report(
                            field,
                            problem!(
                                DoubtfulWiring,
                                "the input has no claim `{name}`, and there is no live state to check"
                            ),
                        );
                        (name.clone(), Json::Null)
                    }
                    Err(problem) => return Err(problem),
                }
            }
            (None, Some(size)) => {
                quantity::nanos(&size.as_str().into())
                    .filter(|amount| *amount > 0)
                    .ok_or_else(|| problem!(InvalidWiring, "`{size}` is not a size such as 5Gi"))?;
                let modes = json!([folder.access_mode.map_or(Ok(AccessMode::ReadWriteOnce), OrReference::get)?]);
                let mut spec = json!({"accessModes": modes, "resources": {"requests": {"storage": size}}});
                folder.storage_class.iter().for_each(|class| spec["storageClassName"] = json!(class));
                if self.workload.kind() == "StatefulSet" {
                    let name = names::folder(&folder.path);
                    wiring.claim_templates.push(json!({"metadata": {"name": name}, "spec": spec}).into());
                    wiring.mounts.push(mount(&name));
                    return Ok(());
                }
                let name = names::claim(self.workload.name(), &folder.path);
                wiring.objects.push(named("v1", "PersistentVolumeClaim", &name, self.workload, spec));
                (name, modes)
            }
            _ => {
                return Err(problem!(
                    InvalidWiring,
                    "a folder has either a `size`, with its class and access mode, or a `claim`"
                ));
            }
        };
        let is_once = |mode: &Json| mode.as_str().is_some_and(|mode| mode.starts_with("ReadWriteOnce"));
        if modes.as_array().is_some_and(|modes| !modes.is_empty() && modes.iter().all(is_once))
            && self.has_several_pods()
        {
            let problem = problem!(
                DoubtfulWiring,
                "several replicas share the ReadWriteOnce folder {}, so those on other nodes can't start",
                folder.path
            );
            self.report(field, problem.help("use a StatefulSet, or a ReadWriteMany claim"));
        }
        let volumes = self.workload.pod_spec().map_or(&[][..], |spec| spec.items_at(&["volumes"]));
        let existing =
            volumes.iter().find(|volume| volume.str_at(&["persistentVolumeClaim", "claimName"]) == Some(&claim));
        let volume =
            existing.and_then(|volume| volume.str_at(&["name"])).map_or_else(|| names::label(&claim), str::to_owned);
        wiring.volumes.push(json!({"name": volume, "persistentVolumeClaim": {"claimName": claim}}).into());
        wiring.mounts.push(mount(&volume));
        Ok(())
    }

    fn has_several_pods(&self) -> bool {
        let counts: [&[&str]; 3] =
            [&["spec", "replicas"], &["spec", "parallelism"], &["spec", "jobTemplate", "spec", "parallelism"]];
        counts.iter().any(|keys| self.workload.root.dig(keys).and_then(Node::as_int).is_some_and(|count| count > 1))
            || self.workload.kind() == "DaemonSet"
            || self.rule.autoscale.as_ref().is_some_and(|autoscale| autoscale.max.get().is_ok_and(|max| max > 1))
    }

    fn autoscaler(&self, autoscale: &Autoscale) -> Result<Value, Problem> {
        let (workload, cpu) = (self.workload, autoscale.cpu.map(OrReference::get).transpose()?);
        let (min, max) = (autoscale.min.map_or(Ok(1), OrReference::get)?, autoscale.max.get()?);
        if !workload.is_scalable() {
            return Err(problem!(InvalidWiring, "a {} can't be autoscaled", workload.kind()));
        } else if min == 0 || min > max || cpu == Some(0) {
            return Err(problem!(InvalidWiring, "`min` and `cpu` must be at least 1, and `max` at least `min`"));
        }
        let target = json!({"apiVersion": workload.api_version(), "kind": workload.kind(), "name": workload.name()});
        let mut spec = json!({"scaleTargetRef": target, "minReplicas": min, "maxReplicas": max});
        if let Some(percent) = cpu {
            spec["metrics"] = json!([{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}}]);
        }
        Ok(named("autoscaling/v2", "HorizontalPodAutoscaler", workload.name(), workload, spec))
    }
}

fn named(api_version: &str, kind: &str, name: &str, workload: &Item, spec: serde_json::Value) -> Value {
    let namespace = workload.namespace().map(|namespace| ("namespace", namespace.into()));
    let metadata = Value::map([("name", name.into())].into_iter().chain(namespace));
    Value::map([
        ("apiVersion", api_version.into()),
        ("kind", kind.into()),
        ("metadata", metadata),
        ("spec", spec.into()),
    ])
}
