//! The config that migrated objects need.

use serde_json::json;

use crate::diagnostics::{Problem, problem};
use crate::engine::MIGRATED_FROM;
use crate::object::API_VERSION;
use crate::yaml::{Node, Value};

/// An option of an `envFrom` entry.
pub const REMOVES_LINE_BREAKS: &str = "removeLineBreaks";

#[derive(Clone, Default)]
pub struct Needs {
    pub namespace: Option<String>,
    pub env_from: Vec<Value>,
    pub env: Vec<Value>,
    /// The other tool gave each object as it was written, so nothing is stripped.
    pub only_resolves: bool,
}

/// An entry of `env` with a fixed value.
pub fn literal(name: &str, value: Value) -> Value {
    Value::map([("name", name.into()), ("value", value)])
}

impl Needs {
    /// The settings that a config already has.
    pub fn of(config: &Node) -> Self {
        let list = |name| config.items_at(&["spec", "resolve", name]).iter().map(Node::to_value).collect();
        let namespace = config.str_at(&["spec", "namespace"]).map(str::to_owned);
        Self { namespace, env_from: list("envFrom"), env: list("env"), only_resolves: false }
    }

    pub fn is_empty(&self) -> bool {
        self.env.is_empty() && self.env_from.is_empty() && !self.only_resolves
    }

    pub fn entries<'n>(&'n self, name: &'n str) -> impl Iterator<Item = &'n Value> {
        self.env.iter().filter(move |entry| entry.str_at(&["name"]) == Some(name))
    }

    /// The objects that `envFrom` reads. Whether their line breaks go depends on what `migrate` was shown of them.
    fn sources(&self) -> impl Iterator<Item = Value> {
        self.env_from.iter().cloned().map(|mut source| {
            source.remove(REMOVES_LINE_BREAKS);
            source
        })
    }

    /// What `more` defines in such a way that one config can't serve both.
    fn conflict(&self, more: &Self) -> Option<String> {
        let has_variables = |needs: &Self| !needs.env.is_empty() || !needs.env_from.is_empty();
        let has_sources = !self.env_from.is_empty() || !more.env_from.is_empty();
        let is_covered = self.sources().eq(more.sources()) && more.env.iter().all(|entry| self.env.contains(entry));
        let mut names = more.env.iter().filter_map(|entry| entry.str_at(&["name"]));
        let differs = |name: &&str| self.entries(name).next().is_some() && !self.entries(name).eq(more.entries(name));
        match names.find(differs) {
            _ if !has_variables(self) || !has_variables(more) => None,
            Some(name) => Some(format!("`{name}` differently")),
            None if self.namespace.is_some() && more.namespace.is_some() && self.namespace != more.namespace => {
                Some("their variables in different namespaces".into())
            }
            // With whole objects as sources, either side's variable could hide one of the other's.
            None => (has_sources && !is_covered).then(|| "their variables from different sources".into()),
        }
    }

    /// Adds the settings of `more`, unless they conflict with these.
    pub fn join(&mut self, more: Self) -> Result<(), Problem> {
        if let Some(conflict) = self.conflict(&more) {
            let cause = format!("this and the rest of the input define {conflict}");
            let problem = problem!(NotConvertible, "{cause}, and one Render can't serve both");
            return Err(problem
                .help("migrate them one at a time, and name each one's own folder first, which then gets its Render"));
        }
        self.namespace = self.namespace.take().or(more.namespace);
        let new: Vec<Value> = more.env.into_iter().filter(|entry| !self.env.contains(entry)).collect();
        self.env.extend(new);
        if self.env_from.is_empty() {
            self.env_from = more.env_from;
        }
        Ok(())
    }

    /// Writes these settings into `config`. They include what it had, so nothing is lost.
    pub fn add_to(&self, config: &mut Value) {
        let mut spec = config.get("spec").cloned().filter(Node::is_map).unwrap_or_else(Value::empty_map);
        if let Some(namespace) = &self.namespace {
            spec.set("namespace", namespace.clone().into());
        }
        let mut resolve = spec.get("resolve").cloned().filter(Node::is_map).unwrap_or_else(Value::empty_map);
        for (name, list) in [("envFrom", &self.env_from), ("env", &self.env)] {
            if !list.is_empty() {
                resolve.set(name, Value::list(list.clone()));
            }
        }
        if resolve.child_count() > 0 {
            spec.set("resolve", resolve);
        }
        if spec.child_count() > 0 {
            config.set("spec", spec);
        }
    }

    pub fn to_config(&self, dialect: &str) -> Value {
        // kustomize leaves local config out, so that nothing tries to apply it.
        let annotations = json!({"config.kubernetes.io/local-config": "true", MIGRATED_FROM: dialect});
        let metadata = json!({"name": "migrated", "annotations": annotations});
        let mut config: Value = json!({"apiVersion": API_VERSION, "kind": "Render", "metadata": metadata}).into();
        if self.only_resolves {
            config.set("spec", json!({"steps": ["resolve"]}).into());
        }
        self.add_to(&mut config);
        config.to_value()
    }
}
