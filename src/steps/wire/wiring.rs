//! Works out what one rule adds to one workload.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::config::{AccessMode, Autoscale, NodePlacement, OrReference, WireRule, WiredConfiguration, WiredFolder};
use super::names;
use crate::diagnostics::{Code, Problem, Sink, did_you_mean, problem};
use crate::kinds::data::BINARY_DATA;
use crate::kinds::{KindName, quantity};
use crate::object::{Item, Labels};
use crate::sources::{Lookup, Object, Sources};
use crate::yaml::{Location, Node, Value};

#[derive(Default)]
pub struct Wiring {
    pub container: Location,
    pub env: Vec<Value>,
    pub mounts: Vec<Value>,
    pub volumes: Vec<Value>,
    pub claim_templates: Vec<Value>,
    /// The node selector requirements that must hold, and those that should.
    pub required: Vec<Value>,
    pub preferred: Vec<Value>,
    /// Claims and an autoscaler.
    pub objects: Vec<Value>,
}

pub struct Wirer<'p> {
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
    if !path.starts_with('/') || path == "/" {
        return Err(problem!(InvalidWiring, "the mount path `{path}` must be a folder's absolute path"));
    }
    Ok(())
}

/// One entry of a container's `env`.
fn variable(name: &str, value: &Node) -> Result<Value, Problem> {
    let variable = match (value.written_text(), value.get("valueFrom")) {
        _ if value.is_null() => json!({"name": name}),
        (Some(text), _) => json!({"name": name, "value": text}),
        (_, Some(source)) if value.child_count() == 1 && source.is_map() => json!({"name": name, "valueFrom": source}),
        _ => return Err(problem!(InvalidWiring, "the variable `{name}` must be a plain value or `{{valueFrom: …}}`")),
    };
    Ok(variable.into())
}

impl<'p> Wirer<'p> {
    fn report(&mut self, field: &str, problem: Problem) {
        let problem = problem.prefixed(format!("wiring {}: ", self.workload.reference()));
        self.diagnostics.push(self.sources.context.diagnose_config(&format!("{}{field}", self.in_config), problem));
    }

    fn check<T>(&mut self, field: &str, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(field, problem)).ok()
    }

    pub fn wiring(mut self) -> Option<Wiring> {
        let rule = self.rule;
        let mut wiring = Wiring::default();
        for entry in rule.env.0.entries() {
            wiring.env.extend(self.check("/env", variable(&entry.key, &entry.value)));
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
        let NodePlacement { required, preferred } = &rule.placement;
        wiring.required = requirements(required);
        wiring.preferred = requirements(preferred);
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
        let all = self.workload.containers();
        let names = || all.iter().filter_map(|(_, container)| container.str_at(&["name"]));
        let list_key = |location: &[usize]| {
            let [spec @ .., list, _] = location else { return None };
            self.workload.root.at(spec)?.key_at(*list)
        };
        let is_wanted = |(location, container): &&(Location, &Node)| match &self.rule.container {
            Some(name) => container.str_at(&["name"]) == Some(name),
            None => list_key(location) == Some("containers"),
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
        let kind_name = KindName::exact("v1", kind);
        let namespace = self.sources.context.namespace_of(self.workload);
        let object = format!("{kind} {namespace}/{name}");
        let is_local = matches!(self.sources.find_in_input(&kind_name, namespace, name), Ok(Some(_)));
        let never_applied =
            problem!(InvalidWiring, "{object} is local config, so it is never applied and pods wouldn't find it")
                .help("remove its `config.kubernetes.io/local-config` annotation, or create it in the cluster");
        let hint = || self.sources.hint(&kind_name, namespace, name);
        match self.sources.get_applied(&kind_name, namespace, name) {
            Lookup::Present(found) => Ok(found),
            Lookup::Absent | Lookup::Unknown(Problem { code: Code::NoLiveState, .. }) if is_local => Err(never_applied),
            Lookup::Absent => Err(problem!(MissingObject, "{object} was not found{}", hint())),
            Lookup::Unknown(problem) => Err(problem),
        }
    }

    fn configuration(&self, configuration: &WiredConfiguration, wiring: &mut Wiring) -> Result<(), Problem> {
        let (kind, name) = match (&configuration.config_map, &configuration.secret) {
            (Some(name), None) => ("ConfigMap", name),
            (None, Some(name)) => ("Secret", name),
            _ => return Err(problem!(InvalidWiring, "a configuration names either a `configMap` or a `secret`")),
        };
        let source = self.find(kind, name)?;
        let object = source.reference();
        let name = source.name();
        let maps = source.data_keys()?;
        let keys: BTreeSet<&str> = maps.keys().copied().collect();
        let named_keys: BTreeSet<&str> =
            configuration.files.values().flatten().chain(&configuration.omit).map(String::as_str).collect();
        let no_key = |key: &&str| format!("no key `{key}`{}", did_you_mean(key, keys.iter().copied()));
        let missing: Vec<String> = named_keys.difference(&keys).map(no_key).collect();
        if !missing.is_empty() {
            return Err(problem!(MissingValue, "{object} has {}", missing.join(", and ")));
        }
        for &key in keys.difference(&named_keys) {
            if maps.get(key) == Some(&BINARY_DATA) {
                let problem = problem!(InvalidWiring, "the key `{key}` of {object} is binary, and can't be a variable");
                return Err(problem.help("list it under `files` or `omit`"));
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
            if source.is_secret() {
                wiring.volumes.push(json!({"name": volume, "secret": {"secretName": name, "items": items}}).into());
                wiring.mounts.push(json!({"name": volume, "mountPath": path, "readOnly": true}).into());
            } else {
                wiring.volumes.push(json!({"name": volume, "configMap": {"name": name, "items": items}}).into());
                wiring.mounts.push(json!({"name": volume, "mountPath": path}).into());
            }
        }
        Ok(())
    }

    fn folder(&mut self, folder: &WiredFolder, field: &str, wiring: &mut Wiring) -> Result<(), Problem> {
        let path = &folder.path;
        check_mount_path(path)?;
        let mount = |volume: &str| Value::from(json!({"name": volume, "mountPath": path}));
        let (claim, modes) = match (&folder.claim, &folder.size) {
            (Some(name), None) if folder.storage_class.is_none() && folder.access_mode.is_none() => {
                self.existing_claim(name, field)?
            }
            (None, Some(size)) => {
                if quantity::nanos(&size.as_str().into()).is_none_or(|amount| amount <= 0) {
                    return Err(problem!(InvalidWiring, "`{size}` is not a size such as 5Gi"));
                }
                let modes = json!([folder.access_mode.map_or(Ok(AccessMode::ReadWriteOnce), OrReference::get)?]);
                let mut spec = json!({"accessModes": modes, "resources": {"requests": {"storage": size}}});
                if let Some(class) = &folder.storage_class {
                    spec["storageClassName"] = json!(class);
                }
                if self.workload.kind() == "StatefulSet" {
                    let name = names::folder(path);
                    wiring.claim_templates.push(json!({"metadata": {"name": name}, "spec": spec}).into());
                    wiring.mounts.push(mount(&name));
                    return Ok(());
                }
                let name = names::claim(self.workload.name(), path);
                wiring.objects.push(self.new_object("v1", "PersistentVolumeClaim", &name, spec));
                (name, modes)
            }
            _ => {
                let message = "a folder has either a `size`, with its class and access mode, or a `claim`";
                return Err(problem!(InvalidWiring, "{message}"));
            }
        };
        let is_once = |mode: &Json| mode.as_str().is_some_and(|mode| mode.starts_with("ReadWriteOnce"));
        let is_for_one_node = modes.as_array().is_some_and(|modes| !modes.is_empty() && modes.iter().all(is_once));
        if is_for_one_node && self.has_several_pods() {
            let message =
                format!("several replicas share the ReadWriteOnce folder {path}, so those on other nodes can't start");
            let help = "use a StatefulSet, or a ReadWriteMany claim";
            self.report(field, Problem::new(Code::DoubtfulWiring, message).help(help));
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

    /// The claim's name, and its access modes if they are known.
    fn existing_claim(&mut self, name: &str, field: &str) -> Result<(String, Json), Problem> {
        match self.find("PersistentVolumeClaim", name) {
            Ok(claim) => Ok((claim.name().to_owned(), json!(claim.get(&["spec", "accessModes"])?))),
            Err(problem) if problem.code == Code::NoLiveState => {
                let problem =
                    problem!(DoubtfulWiring, "the input has no claim `{name}`, and there is no live state to check");
                self.report(field, problem);
                Ok((name.to_owned(), Json::Null))
            }
            Err(problem) => Err(problem),
        }
    }

    fn has_several_pods(&self) -> bool {
        let counts: [&[&str]; 3] =
            [&["spec", "replicas"], &["spec", "parallelism"], &["spec", "jobTemplate", "spec", "parallelism"]];
        counts.iter().any(|keys| self.workload.root.dig(keys).and_then(Node::as_int).is_some_and(|count| count > 1))
            || self.workload.kind() == "DaemonSet"
            || self.rule.autoscale.as_ref().is_some_and(|autoscale| autoscale.max.get().is_ok_and(|max| max > 1))
    }

    fn autoscaler(&self, autoscale: &Autoscale) -> Result<Value, Problem> {
        let workload = self.workload;
        let cpu = autoscale.cpu.map(OrReference::get).transpose()?;
        let (min, max) = (autoscale.min.map_or(Ok(1), OrReference::get)?, autoscale.max.get()?);
        if !workload.is_scalable() {
            return Err(problem!(InvalidWiring, "a {} can't be autoscaled", workload.kind()));
        } else if min == 0 || min > max || cpu == Some(0) {
            return Err(problem!(InvalidWiring, "`min` and `cpu` must be at least 1, and `max` at least `min`"));
        }
        let target = json!({"apiVersion": workload.api_version(), "kind": workload.kind(), "name": workload.name()});
        let mut spec = json!({"scaleTargetRef": target, "minReplicas": min, "maxReplicas": max});
        if let Some(percent) = cpu {
            let target = json!({"type": "Utilization", "averageUtilization": percent});
            spec["metrics"] = json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}]);
        }
        Ok(self.new_object("autoscaling/v2", "HorizontalPodAutoscaler", workload.name(), spec))
    }

    /// An object in the workload's namespace.
    fn new_object(&self, api_version: &str, kind: &str, name: &str, spec: Json) -> Value {
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        if let Some(namespace) = self.workload.namespace() {
            object["metadata"]["namespace"] = json!(namespace);
        }
        object.into()
    }
}
