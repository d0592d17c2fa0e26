//! Compares one object with its live version.

use std::collections::BTreeMap;

use super::compare::{Comparison, Known};
use super::delta::{Change, Delta};
use crate::functions::strip::{Defaults, applied_fields};
use crate::kinds::Schema;
use crate::kinds::data::{self, SECRET_DATA};
use crate::kinds::quantity::nanos;
use crate::krm::fields::{FieldSet, Manager};
use crate::krm::pairing::Pairing;
use crate::krm::{Diagnostic, Item, LAST_APPLIED, is_host_annotation};
use crate::live::Sources;
use crate::yaml::{Node, Path, Value, encode_base64};

pub fn compare(
    item: &Item,
    live: &Item,
    schema: Option<&Schema>,
    ignored: &[&Path],
    defaults: &Defaults,
    sources: &Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Delta {
    let last_applied = live.last_applied();
    if last_applied.is_none() && live.annotation(LAST_APPLIED).is_some() {
        diagnostics
            .push(item.warning(&[], "the live last-applied annotation is malformed, so removed fields may be missed"));
    }
    let mut found = live.root.to_value();
    if item.is_secret() {
        own_string_data_as_data(&mut found);
    }
    let is_ours = |manager: &Manager| manager.applied && manager.is_client() && manager.subresource.is_empty();
    let mut fields = |is_chosen: &dyn Fn(&Manager) -> bool| {
        FieldSet::of_managers(&found, is_chosen).unwrap_or_else(|cause| {
            let problem = format!("the live managedFields are malformed, so removed fields may be missed: {cause}");
            diagnostics.push(item.warning(&[], problem));
            None
        })
    };
    let (all, ours, theirs) = (fields(&|_| true), fields(&is_ours), fields(&|manager| !is_ours(manager)));
    undo_image_triggers(&mut found, live);
    undo_additions(item, &mut found);

    let last_applied = last_applied.map(|applied| comparable(item, applied, &[], sources));
    let comparison = Comparison {
        kind: item.kind(),
        is_built_in: item.built_in_kind().is_some()
            || !item.group().contains('.')
            || item.group().ends_with(".openshift.io"),
        has_last_applied: last_applied.is_some(),
        pairing: Pairing { types: item.types(schema), fields: all.as_ref() },
    };
    let found = comparable(item, found, ignored, sources);
    // The type goes last, so that every other field keeps its index.
    let mut typed = found.clone();
    typed.set("apiVersion", item.api_version().into());
    typed.set("kind", item.kind().into());
    let defaults = defaults.find(&Item::from_value(typed), sources.context);
    let known = Known {
        defaults: Some(&defaults),
        last_applied: last_applied.as_ref(),
        ours: ours.as_ref().filter(|_| last_applied.is_none()),
        theirs: theirs.as_ref(),
        schema,
        is_atomic: false,
    };
    comparison.compare(&[], &comparable(item, item.root.to_value(), ignored, sources), &found, known)
}

/// `root` as a server would store it, without what applying never sets.
pub fn comparable(item: &Item, mut root: Value, ignored: &[&Path], sources: &Sources) -> Value {
    ["apiVersion", "kind", "status"].iter().for_each(|key| root.remove(key));
    if let Some(metadata) = root.get_mut("metadata") {
        let is_authored = |key: &str| matches!(key, "labels" | "annotations" | "finalizers" | "ownerReferences");
        keep_keys(metadata, is_authored);
        if let Some(annotations) = metadata.get_mut("annotations") {
            keep_keys(annotations, |key| key != LAST_APPLIED && !is_host_annotation(key));
        }
    }
    if item.is_secret() {
        root = with_uniform_base64(sources.reader.stored_form(item, root));
    }
    let places = ignored
        .iter()
        .flat_map(|&path| if item.is_secret() { data::stored_path(path).find(&root) } else { path.find(&root) });
    let places = places.collect();
    root.remove_all(places);
    root
}

fn keep_keys(map: &mut Value, is_kept: impl Fn(&str) -> bool) {
    let kept: Vec<bool> = map.entries().iter().map(|entry| is_kept(&entry.key)).collect();
    map.retain(|index, _| kept.get(index) != Some(&false));
}

/// Spells a Secret's base64 one way.
fn with_uniform_base64(mut secret: Value) -> Value {
    let encoded = data::of(&secret, &[SECRET_DATA]).into_iter().map(|(key, datum)| {
        (key, Value::from(encode_base64(&datum.bytes_or_text())).sensitive_if(datum.node.holds_sensitive()))
    });
    let has_secret_keys = secret.get(SECRET_DATA.field).is_some_and(Node::is_sensitive);
    let data = Value::map(encoded).sensitive_itself_if(has_secret_keys);
    secret.remove(SECRET_DATA.field);
    secret.set(SECRET_DATA.field, data);
    secret
}

/// Server-side apply records the keys under the field that they were written in.
fn own_string_data_as_data(live: &mut Value) {
    for index in 0..live.items_at(&["metadata", "managedFields"]).len() {
        let path = Path::of_keys(&["metadata", "managedFields", &index.to_string(), "fieldsV1"]);
        let Some(fields) = path.find(live).pop().and_then(|location| live.at_mut(&location)) else { continue };
        if fields.get("f:stringData").is_some() {
            let entries = ["f:data", "f:stringData"].into_iter().flat_map(|field| fields.entries_at(&[field]));
            let keys: BTreeMap<_, _> = entries.map(|entry| (entry.key.to_string(), Value::empty_map())).collect();
            fields.set("f:data", Value::map(keys));
        }
    }
}

/// A trigger replaces the image that was applied with its digest.
fn undo_image_triggers(found: &mut Value, live: &Item) {
    for (location, applied) in applied_fields(live, &["initContainers", "containers"]).unwrap_or_default() {
        if let Some(image) = found.at_mut(&location)
            && image.as_str().is_some_and(|image| image.contains("@sha256:"))
        {
            image.replace(applied);
        }
    }
}

/// Takes out what the control plane adds to atomic lists.
fn undo_additions(item: &Item, found: &mut Value) {
    if item.kind() == "ClusterRole"
        && item.root.get("aggregationRule").is_some()
        && item.root.items_at(&["rules"]).is_empty()
    {
        found.remove("rules");
    }
    if item.is("", "Pod")
        && let Some(tolerations) = found.get_mut("spec").and_then(|spec| spec.get_mut("tolerations"))
    {
        let written = item.root.items_at(&["spec", "tolerations"]).len();
        let is_added =
            |toleration: &Node| toleration.str_at(&["key"]).is_some_and(|key| key.starts_with("node.kubernetes.io/"));
        tolerations.retain(|index, toleration| index < written || !is_added(toleration));
    }
}

/// Whether `path` leads to `field` or into it.
pub fn is_under(path: &str, field: &str) -> bool {
    path.strip_prefix(field).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether a server refuses this change to an existing object.
pub fn needs_recreation(item: &Item, live: &Item, change: &Change) -> bool {
    let is_under = |field: &&str| is_under(&change.path, field);
    let is_frozen =
        (item.is_secret() || item.is_config_map()) && live.root.get("immutable").and_then(Node::as_bool) == Some(true);
    let size = |claim: &Item| nanos(claim.root.dig(&["spec", "resources", "requests", "storage"])?);
    let shrinks = || size(item).zip(size(live)).is_some_and(|(wanted, live)| wanted < live);
    item.facts().immutable.iter().any(|field| is_under(&field.as_str()))
        || (is_frozen && ["/data", "/binaryData", "/immutable"].iter().any(is_under))
        || (item.is("", "PersistentVolumeClaim") && is_under(&"/spec/resources/requests/storage") && shrinks())
}
