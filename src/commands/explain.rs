//! `explain`: every reference with its source and value, and the Roles that a render needs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use crate::diagnostics::{Code, ObjectRef, problem};
use crate::kinds::Scope;
use crate::references::unevaluated::variables_in;
use crate::references::{Link, Use, UseResult, Whereabouts};
use crate::sources::Origin;
use crate::steps::Stage;
use crate::yaml::Value;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explained {
    pub file: Option<String>,
    pub line: Option<usize>,
    pub object: Option<ObjectRef>,
    pub field: Option<String>,
    pub reference: String,
    /// Empty for a variable that is given as a literal.
    pub sources: Vec<ObjectRead>,
    /// Where the variables that it names are defined, if that is in a file of variables.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<VariablePlace>,
    /// `resolved`, `removed`, `deferred`, or `unread` where there is no live state.
    pub state: &'static str,
    pub sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRead {
    pub object: ObjectRef,
    pub key: Option<String>,
    pub resource_version: Option<String>,
    /// `input`, `app` for another app of a fleet, `fixture`, `cluster`, `store`, `default` where it is missing, or `unread`.
    pub origin: &'static str,
}

#[derive(Serialize)]
pub struct VariablePlace {
    pub name: String,
    pub file: String,
    pub line: usize,
}

/// In the order of files and lines.
pub fn references(stage: &mut Stage) -> Vec<Explained> {
    // With no live state, the report says what would be read.
    stage
        .diagnostics
        .retain(|diagnostic| !matches!(diagnostic.problem.code, Code::NoLiveState | Code::UndeclaredStore));
    let uses = std::mem::take(&mut stage.references.uses);
    let origin = stage.reader.origin();
    let masker = stage.reader.masker(&stage.items);
    let source = |link: Link| ObjectRead {
        key: link.key,
        resource_version: link.resource_version,
        origin: match link.whereabouts {
            Whereabouts::Input(_) => "input",
            Whereabouts::OtherApp => "app",
            Whereabouts::Live if link.object.is_stored_secret() && stage.reader.has_store_for(&link.object.name) => {
                "store"
            }
            Whereabouts::Live if origin == Origin::Cluster => "cluster",
            Whereabouts::Live => "fixture",
            Whereabouts::Missing => "default",
            Whereabouts::NotRead => "unread",
        },
        object: link.object,
    };
    let definition = |name: &str| {
        let (file, line) = stage.variables.place_of(name)?.clone();
        Some(VariablePlace { name: name.to_owned(), file, line })
    };
    let explain = |used: Use| {
        let (state, value) = match used.result {
            UseResult::Value(value) => ("resolved", Some(value)),
            UseResult::Removed => ("removed", None),
            UseResult::Deferred => ("deferred", None),
            UseResult::Unknown => ("unread", None),
        };
        // A default or a variable is secret if it is bound for a Secret.
        let is_literal_for_secret = used.links.iter().all(|link| link.whereabouts == Whereabouts::Missing)
            && used.at.object.as_ref().is_some_and(|object| object.kind == "Secret");
        let is_secret = |value: &Value| value.holds_sensitive() || is_literal_for_secret || masker.finds_in(value);
        let sensitive = value.as_ref().is_some_and(is_secret)
            || used.links.iter().any(|link| link.object.is_secret() && value.is_none());
        let (file, place) = used.at.file_and_place();
        Explained {
            file: file.map(str::to_owned),
            line: place.map(|place| place.line),
            object: used.at.object.clone(),
            field: used.at.field.as_ref().map(ToString::to_string),
            // A default can repeat a secret.
            reference: match used.reference.split_once('|') {
                Some((head, filters)) => format!("{head}|{}", masker.mask(filters)),
                None => used.reference.clone(),
            },
            variables: variables_in(&used.reference).filter_map(definition).collect(),
            sources: used.links.into_iter().map(source).collect(),
            state,
            sensitive,
            value: if sensitive { None } else { value },
        }
    };
    let mut explained: Vec<Explained> = uses.into_iter().map(explain).collect();
    explained.sort_by(|left, right| (&left.file, left.line).cmp(&(&right.file, right.line)));
    let mut seen = BTreeSet::new();
    explained.retain(|row| {
        seen.insert((row.file.clone(), row.line, row.object.clone(), row.field.clone(), row.reference.clone()))
    });
    explained
}

/// A Role for each namespace that is read, and a ClusterRole for cluster scope. They allow only what the render needs.
pub fn roles(stage: &mut Stage) -> Vec<Value> {
    let config = stage.context.config.as_ref().filter(|config| config.is_render_config() && !config.name().is_empty());
    let name = config.map_or_else(|| "prerender".to_owned(), |config| format!("prerender-{}", config.name()));
    let reads = stage.reader.reads();
    for read in reads.keys().filter(|read| read.kind.scope == Scope::Unknown) {
        let warning = problem!(IncompleteReport, "the resource `{}` and its scope are guessed", read.kind.resource());
        stage.diagnostics.push(warning.help("pass --cluster to be sure"));
    }
    /// The names that are read, by group, resource and verb.
    type RoleRules<'l> = BTreeMap<(&'l str, &'l str, &'static str), BTreeSet<&'l str>>;
    let mut by_namespace: BTreeMap<&str, RoleRules> = BTreeMap::new();
    for (read, _) in reads.iter().filter(|(_, is_required)| **is_required) {
        let object = read.query.name();
        let rule = (&*read.kind.group, &*read.kind.plural, if object.is_some() { "get" } else { "list" });
        by_namespace.entry(&read.namespace).or_default().entry(rule).or_default().extend(object);
    }
    let role = |(namespace, rules): (&str, RoleRules)| {
        let rules = rules.into_iter().map(|((group, resource, verb), names)| match names.is_empty() {
            true => json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]}),
            false => json!({"apiGroups": [group], "resources": [resource], "resourceNames": names, "verbs": [verb]}),
        });
        let (kind, metadata) = match namespace {
            "" => ("ClusterRole", json!({"name": name})),
            _ => ("Role", json!({"name": name, "namespace": namespace})),
        };
        let rules: Vec<_> = rules.collect();
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata, "rules": rules}).into()
    };
    by_namespace.into_iter().map(role).collect()
}
