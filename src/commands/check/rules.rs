//! The rules between fields that a server enforces for built-in kinds, and that no schema states.

use std::collections::HashSet;

use crate::diagnostics::{Diagnostic, Problem, problem};
use crate::object::{Item, LabelSelector};
use crate::yaml::{Node, Path};

/// The keys that a Secret of each type needs. Any one of a `|` group will do.
const SECRET_KEYS: [(&str, &[&str]); 5] = [
    ("kubernetes.io/tls", &["tls.crt", "tls.key"]),
    ("kubernetes.io/dockerconfigjson", &[".dockerconfigjson"]),
    ("kubernetes.io/dockercfg", &[".dockercfg"]),
    ("kubernetes.io/ssh-auth", &["ssh-privatekey"]),
    ("kubernetes.io/basic-auth", &["username|password"]),
];

pub fn broken_by(item: &Item) -> Vec<Diagnostic> {
    let rules = [required_fields, selector, mounts, claim_templates, port_names, account_subjects, secret_keys];
    rules.iter().flat_map(|rule| rule(item)).collect()
}

/// A server reads built-in kinds into Go's types, to which an empty string or list is the same as none.
pub fn is_unset(value: Option<&Node>) -> bool {
    value.is_none_or(|value| {
        value.is_null() || value.as_str() == Some("") || (value.is_list() && value.items().is_empty())
    })
}

fn required_fields(item: &Item) -> Vec<Diagnostic> {
    let missing = item.facts().required.iter().map(|path| path.keys()).filter(|keys| is_unset(item.root.dig(keys)));
    missing
        .map(|keys| {
            item.diagnose_at(&keys, problem!(RequiredField, "a {} needs {}", item.kind(), Path::of_keys(&keys)))
        })
        .collect()
}

/// A workload's selector must choose its own pods.
fn selector(item: &Item) -> Vec<Diagnostic> {
    let Some(template) = item.pod_template().filter(|_| item.group() == "apps") else { return Vec::new() };
    let labels = item.root.entries_at(&["spec", "selector", "matchLabels"]);
    if labels.is_empty() && item.root.items_at(&["spec", "selector", "matchExpressions"]).is_empty() {
        return vec![item.diagnose_at(
            &["spec", "selector"],
            problem!(RequiredField, "the selector needs `matchLabels` or `matchExpressions`"),
        )];
    }
    let missed = labels.iter().filter(|label| {
        !label.value.is_null() && template.dig(&["metadata", "labels", &label.key]) != Some(&label.value)
    });
    let error = |key: &str| {
        let problem = problem!(
            InvalidField,
            "the selector's label `{key}` is not on the pod template, or has another value there"
        );
        item.diagnose_at(&["spec", "selector", "matchLabels", key], problem)
    };
    let expressions = LabelSelector::of_expressions(item.root.items_at(&["spec", "selector", "matchExpressions"]));
    let unmet = (!expressions.chooses(template)).then(|| {
        item.diagnose_at(
            &["spec", "selector", "matchExpressions"],
            problem!(InvalidField, "the pod template's labels don't meet these"),
        )
    });
    missed.map(|label| error(&label.key)).chain(unmet).collect()
}

/// A webhook may add volumes to a Pod, and an operator to its own kind, so only built-in templates are held to this.
fn mounts(item: &Item) -> Vec<Diagnostic> {
    let Some(pod) = item.pod_spec().filter(|_| item.built_in_kind().is_some() && item.kind() != "Pod") else {
        return Vec::new();
    };
    let claims = item.root.items_at(&["spec", "volumeClaimTemplates"]).iter().filter_map(|claim| claim.get("metadata"));
    let names: HashSet<_> =
        pod.items_at(&["volumes"]).iter().chain(claims).map(|named| named.str_at(&["name"])).collect();
    let mut errors = Vec::new();
    for (at, container) in item.containers() {
        let Some(list) = container.position("volumeMounts") else { continue };
        for (index, mount) in container.items_at(&["volumeMounts"]).iter().enumerate() {
            if !names.contains(&mount.str_at(&["name"])) {
                errors.push(item.diagnose(
                    &[&at[..], &[list, index]].concat(),
                    problem!(InvalidField, "the pod has no volume of this mount's name"),
                ));
            }
        }
    }
    errors
}

/// The errors for the items of the list at `keys` that lack `field`.
fn require_in_each(item: &Item, keys: &[&str], field: &[&str], problem: &Problem) -> Vec<Diagnostic> {
    let list = item.root.locate(keys).unwrap_or_default();
    let lacking = item.root.items_at(keys).iter().enumerate().filter(|(_, member)| is_unset(member.dig(field)));
    lacking.map(|(index, _)| item.diagnose(&[&list[..], &[index]].concat(), problem.clone())).collect()
}

fn claim_templates(item: &Item) -> Vec<Diagnostic> {
    let fields: [&[&str]; 2] = [&["spec", "accessModes"], &["spec", "resources", "requests", "storage"]];
    let require = |field: &[&str]| {
        let problem = problem!(RequiredField, "a claim template needs {}", Path::of_keys(field));
        require_in_each(item, &["spec", "volumeClaimTemplates"], field, &problem)
    };
    fields.into_iter().filter(|_| item.is("apps", "StatefulSet")).flat_map(require).collect()
}

fn port_names(item: &Item) -> Vec<Diagnostic> {
    if !item.is("", "Service") || item.root.items_at(&["spec", "ports"]).len() < 2 {
        return Vec::new();
    }
    require_in_each(
        item,
        &["spec", "ports"],
        &["name"],
        &problem!(RequiredField, "a Service with several ports needs a `name` for each"),
    )
}

fn account_subjects(item: &Item) -> Vec<Diagnostic> {
    let list = item.root.locate(&["subjects"]).filter(|_| item.is("rbac.authorization.k8s.io", "ClusterRoleBinding"));
    let Some(list) = list else { return Vec::new() };
    let lacks =
        |subject: &Node| subject.str_at(&["kind"]) == Some("ServiceAccount") && is_unset(subject.get("namespace"));
    let lacking = item.root.items_at(&["subjects"]).iter().enumerate().filter(|(_, subject)| lacks(subject));
    lacking
        .map(|(index, _)| {
            item.diagnose(&[list[0], index], problem!(RequiredField, "this service account needs a `namespace`"))
        })
        .collect()
}

fn secret_keys(item: &Item) -> Vec<Diagnostic> {
    let is_its_type = |(name, _): &&(&str, _)| item.is_secret() && item.root.str_at(&["type"]) == Some(name);
    let Some((type_name, needed)) = SECRET_KEYS.iter().find(is_its_type) else { return Vec::new() };
    let data = item.data();
    let missing = needed.iter().filter(|choices| !choices.split('|').any(|key| data.contains_key(key)));
    let error = |choices: &&str| {
        problem!(RequiredField, "a Secret of the type {type_name} needs the key `{}`", choices.replace('|', "` or `"))
    };
    missing.map(|choices| item.diagnose_at(&["type"], error(choices))).collect()
}
