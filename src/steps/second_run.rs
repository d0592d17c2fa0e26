//! The config that finishes what `--defer-secrets` has left.
//!
//! It keeps only what the deferred references need, so that the second run reads as little as it can.

use std::collections::BTreeSet;

use serde_json::json;

use super::config::StepName;
use super::stage::Stage;
use crate::object::{API_VERSION, Item};
use crate::references::Findings;
use crate::references::syntax::{escape_all, find_opening};
use crate::references::unevaluated::variables_in;
use crate::yaml::{Node, Value, decode_base64, to_json};

/// The secret variables that deferred references read. The second run's config can't carry them, as it is committed.
pub fn secret_variables(stage: &Stage) -> Vec<String> {
    if !stage.reader.defers_secrets() {
        return Vec::new();
    }
    let read = stage.references.variables_read.iter();
    read.filter(|name| stage.variables.get(name).is_some_and(Node::holds_sensitive)).cloned().collect()
}

/// Whether a second run would change anything. It also has to take the escapes out of text that looks like a reference.
pub fn is_needed(stage: &Stage) -> bool {
    let Findings { has_deferred_rule, has_deferred_section, has_unfinished_object, .. } = stage.references;
    let has_opening = |bytes: &[u8]| find_opening(bytes).is_some();
    let is_template = |item: &Item| {
        let is_left = |node: &Node| node.is_deferred() || node.as_bytes().is_some_and(has_opening);
        !item.root.find_all(&is_left).is_empty()
            || item.data().values().any(|datum| has_opening(&datum.bytes_or_text()))
    };
    has_deferred_rule
        || has_deferred_section
        || has_unfinished_object
        || stage.items.iter().filter(|item| stage.is_written(item)).any(is_template)
}

/// None unless this run defers secrets.
pub fn config(stage: &Stage) -> Option<Value> {
    let config = if stage.reader.defers_secrets() { stage.config? } else { return None };
    // Flux itself fills in what is left of an app that it deploys.
    StepName::ALL.iter().find(|(step, ..)| config.runs(*step))?;
    let written = |keys: &[&str]| Some(stage.context.config.as_ref()?.root.get("spec")?.dig(keys)?.to_value());
    let is_repeated = |step: StepName, name: &str| match step {
        StepName::Strip => false,
        StepName::Wire => stage.references.has_deferred_section,
        StepName::Resolve | StepName::Checksum => true,
        _ => written(&[name]).is_some(),
    };

    let steps = StepName::ALL.iter().filter(|(step, name, _)| config.runs(*step) && is_repeated(*step, name));
    let steps: Vec<&str> = steps.map(|(_, name, _)| *name).collect();

    let sections = steps.iter().copied().filter(|name| *name != "resolve").chain(["kinds"]);
    let mut spec = Value::map([("namespace", stage.context.namespace.clone().into()), ("steps", json!(steps).into())]);
    sections.filter_map(|name| Some((name, written(&[name])?))).for_each(|(name, section)| spec.set(name, section));
    // Some messages are about secret values, and so come only in the second run.
    let waived: BTreeSet<&str> = stage.diagnostics.waived().iter().map(|code| code.name()).collect();
    if !waived.is_empty() {
        spec.set("waive", json!(waived).into());
    }

    let rules = stage.references.has_deferred_rule.then_some("set");
    let lists = ["inline", "exclude", "allowSecretsIn", "public"].into_iter().chain(rules);
    let mut resolve = Value::map(lists.filter_map(|name| Some((name, written(&["resolve", name])?))));

    let mut texts = vec![to_json(&spec), to_json(&resolve)];
    stage.items.iter().for_each(|item| add_deferred_texts(&item.root, &mut texts));
    let [entries, sources] = ["env", "envFrom"].map(|name| written(&["resolve", name]).unwrap_or_else(Value::null));
    for (name, list) in variables(&texts, entries.items(), sources.items(), stage) {
        resolve.set(name, list);
    }
    if resolve.child_count() > 0 {
        spec.set("resolve", resolve);
    }
    let own = stage.context.config.as_ref().filter(|item| item.is_render_config());
    let name = own.map(Item::name).filter(|name| !name.is_empty()).unwrap_or("deferred");
    let mut config: Value = json!({"apiVersion": API_VERSION, "kind": "Render", "metadata": {"name": name}}).into();
    config.set("spec", spec);
    Some(config)
}

fn add_deferred_texts(root: &Node, texts: &mut Vec<String>) {
    for field in root.find_all(&|node| node.is_deferred()).iter().filter_map(|at| root.at(at)) {
        let decoded = field.as_str().and_then(decode_base64).and_then(|bytes| String::from_utf8(bytes).ok());
        texts.push(decoded.unwrap_or_else(|| to_json(field)));
    }
}

/// The lists `env` and `envFrom`, as far as they define the variables in `texts`. The caller's become entries.
fn variables(texts: &[String], entries: &[Value], sources: &[Value], stage: &Stage) -> Vec<(&'static str, Value)> {
    let given = stage.variables;
    let name_of = |entry: &Value| entry.str_at(&["name"]).unwrap_or_default().to_owned();
    let mut names: BTreeSet<String> = texts.iter().flat_map(|text| variables_in(text)).map(str::to_owned).collect();
    loop {
        // A name that is itself a reference could be any.
        let is_needed = |name: &String| names.contains(name) || names.contains("");
        let is_final = |entry: &Value| entry.get("optional").is_none() && entry.get("overrideStrategy").is_none();
        let is_defined = |name: &String| {
            given.get(name).is_some() || entries.iter().any(|entry| name_of(entry) == *name && is_final(entry))
        };
        let kept_sources = if names.iter().all(is_defined) { &[] } else { sources };
        let kept_entries =
            entries.iter().filter(|entry| is_needed(&name_of(entry)) && given.get(&name_of(entry)).is_none());
        let texts: Vec<String> = kept_entries.clone().chain(kept_sources).map(to_json).collect();

        let more = texts.iter().flat_map(|text| variables_in(text)).map(str::to_owned);
        let all: BTreeSet<String> = names.iter().cloned().chain(more).collect();
        if all.len() == names.len() {
            let literal = |(name, value): (&String, &Value)| {
                // A caller's value is never scanned for references, and a config's is.
                Value::map([("name", name.clone().into()), ("value", escape_all(value))])
            };
            let literals =
                given.iter().filter(|(name, value)| is_needed(name) && !value.holds_sensitive()).map(literal);
            let lists = [
                ("envFrom", Value::list(kept_sources.to_vec())),
                ("env", Value::list(kept_entries.cloned().chain(literals))),
            ];
            return lists.into_iter().filter(|(_, list)| list.child_count() > 0).collect();
        }
        names = all;
    }
}
