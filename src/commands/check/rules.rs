//! The rules between fields that a server enforces for built-in kinds, and that no schema states.

use std::collections::HashSet;

use super::validate::is_unknown;
use crate::diagnostics::{Problem, Sink, problem};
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

pub fn report_broken(item: &Item, diagnostics: &mut Sink) {
    required_fields(item, diagnostics);
    let chooses_pods = item.root.dig(&["spec", "manualSelector"]).and_then(Node::as_bool) == Some(true);
    if item.group() == "apps" || (item.is("batch", "Job") && chooses_pods) {
        selector(item, diagnostics);
    }
    // An operator may add volumes to the pods of its own kind.
    if item.built_in_kind().is_some() {
        mounts(item, diagnostics);
    }
    list_items(item, diagnostics);
    secret_keys(item, diagnostics);
}

/// A server reads built-in kinds into Go's types, to which an empty string or list is the same as none.
pub fn is_unset(value: Option<&Node>) -> bool {
    value.is_none_or(|value| {
        value.is_null() || value.as_str() == Some("") || (value.is_list() && value.items().is_empty())
    })
}

fn required_fields(item: &Item, diagnostics: &mut Sink) {
    for keys in item.facts().required.iter().map(|path| path.keys()).filter(|keys| is_unset(item.root.dig(keys))) {
        let problem = problem!(RequiredField, "a {} needs {}", item.kind(), Path::of_keys(&keys));
        diagnostics.push(item.diagnose_at(&keys, problem));
    }
}

/// A workload's selector must choose its own pods.
fn selector(item: &Item, diagnostics: &mut Sink) {
    let Some(template) = item.pod_template() else { return };
    let mut report =
        |keys: &[&str], problem| diagnostics.push(item.diagnose_at(&[&["spec", "selector"], keys].concat(), problem));
    let labels = item.root.entries_at(&["spec", "selector", "matchLabels"]);
    let expressions = item.root.items_at(&["spec", "selector", "matchExpressions"]);
    if labels.is_empty() && expressions.is_empty() && item.group() == "apps" {
        return report(&[], problem!(RequiredField, "the selector needs `matchLabels` or `matchExpressions`"));
    }
    for label in labels.iter().filter(|label| !is_unknown(&label.value)) {
        let own = template.dig(&["metadata", "labels", &label.key]);
        if own.is_none_or(|own| own.as_str().unwrap_or_default() != label.value.as_str().unwrap_or_default()) {
            let what = format!("the selector's label `{}`", label.key);
            let problem = problem!(InvalidField, "{what} is not on the pod template, or has another value there");
            report(&["matchLabels", &label.key], problem);
        }
    }
    if !LabelSelector::of_expressions(expressions).chooses(template) {
        report(&["matchExpressions"], problem!(InvalidField, "the pod template's labels don't meet these"));
    }
}

/// Each mount must name a volume or a claim template.
fn mounts(item: &Item, diagnostics: &mut Sink) {
    let Some(pod) = item.pod_spec() else { return };
    let claims = item.root.items_at(&["spec", "volumeClaimTemplates"]).iter().filter_map(|claim| claim.get("metadata"));
    let names: HashSet<_> =
        pod.items_at(&["volumes"]).iter().chain(claims).map(|named| named.str_at(&["name"])).collect();
    for (at, container) in item.containers() {
        let Some(list) = container.position("volumeMounts") else { continue };
        for (index, mount) in container.items_at(&["volumeMounts"]).iter().enumerate() {
            if !names.contains(&mount.str_at(&["name"])) {
                let problem = problem!(InvalidField, "the pod has no volume of this mount's name");
                diagnostics.push(item.diagnose(&[&at[..], &[list, index]].concat(), problem));
            }
        }
    }
}

/// The fields that items of a list need: of claim templates, a Service's ports, and a binding's subjects.
fn list_items(item: &Item, diagnostics: &mut Sink) {
    let mut refuse = |keys: &[&str], is_broken: &dyn Fn(&Node) -> bool, problem: Problem| {
        let list = item.root.locate(keys).unwrap_or_default();
        for (index, _) in item.root.items_at(keys).iter().enumerate().filter(|(_, member)| is_broken(member)) {
            diagnostics.push(item.diagnose(&[&list[..], &[index]].concat(), problem.clone()));
        }
    };
    if item.is("apps", "StatefulSet") {
        for field in [&["spec", "accessModes"][..], &["spec", "resources", "requests", "storage"]] {
            let problem = problem!(RequiredField, "a claim template needs {}", Path::of_keys(field));
            refuse(&["spec", "volumeClaimTemplates"], &|claim| is_unset(claim.dig(field)), problem);
        }
    } else if item.is("", "Service") && item.root.items_at(&["spec", "ports"]).len() > 1 {
        let problem = problem!(RequiredField, "a Service with several ports needs a `name` for each");
        refuse(&["spec", "ports"], &|port| is_unset(port.get("name")), problem);
    } else if item.is("rbac.authorization.k8s.io", "ClusterRoleBinding") {
        let is_account = |subject: &Node| subject.str_at(&["kind"]) == Some("ServiceAccount");
        let problem = problem!(RequiredField, "this service account needs a `namespace`");
        refuse(&["subjects"], &|subject| is_account(subject) && is_unset(subject.get("namespace")), problem);
    }
}

fn secret_keys(item: &Item, diagnostics: &mut Sink) {
    let is_its_type = |(name, _): &&(&str, _)| item.is_secret() && item.root.str_at(&["type"]) == Some(name);
    let Some((type_name, needed)) = SECRET_KEYS.iter().find(is_its_type) else { return };
    let data = item.data();
    for choices in needed.iter().filter(|choices| !choices.split('|').any(|key| data.contains_key(key))) {
        let choices = choices.replace('|', "` or `");
        let problem = problem!(RequiredField, "a Secret of the type {type_name} needs the key `{choices}`");
        diagnostics.push(item.diagnose_at(&["type"], problem));
    }
}
