//! `set` rules: puts their values, still unresolved, into the objects that they choose.

use super::config::SetRule;
use crate::diagnostics::{Diagnostic, Problem, Sink, problem};
use crate::object::{Context, IF_OPTIONAL, Item, Names, Selector, unknown_field, unmatched_path};
use crate::references::Treatment;
use crate::sources::Sources;
use crate::steps::stage::Stage;
use crate::yaml::{Node, Path, Segment};

pub fn write(rules: &[SetRule], stage: &mut Stage, treatments: &mut [Treatment]) {
    let context = stage.context;
    let mut names = Names::default();
    for (number, rule) in rules.iter().enumerate() {
        let in_config = format!("/spec/resolve/set/{number}");
        let selector = Selector { optional: rule.optional || rule.select.optional, ..rule.select.clone() };
        let chosen = context.select(&selector, &stage.items, &names, &in_config, &mut stage.diagnostics);
        let mut report = |problem| stage.diagnostics.push(diagnose_path(number, problem, context));
        let mut has_effect = chosen.is_empty();
        for &at in &chosen {
            let item = &mut stage.items[at];
            let name = item.name().to_owned();
            let outcome = write_into(item, rule, number, &mut treatments[at]);
            if item.name() != name {
                names = Names::default();
            }
            has_effect |= outcome != Ok(0);
            if let Err(cause) = outcome {
                report(problem!(EditFailed, "can't set {} in {}: {cause}", rule.path, item.reference()));
            }
        }
        if !has_effect && !rule.optional {
            let roots: Vec<&Node> = chosen.iter().map(|&at| &stage.items[at].root).collect();
            unmatched_path(&rule.path, &roots).into_iter().for_each(|problem| report(problem.help(IF_OPTIONAL)));
        }
    }
    if !rules.is_empty() {
        stage.plan(|sources, diagnostics| warn_of_unknown_fields(treatments, sources, diagnostics));
    }
}

fn diagnose_path(rule: usize, problem: Problem, context: &Context) -> Diagnostic {
    context.diagnose_config(&format!("/spec/resolve/set/{rule}/path"), problem)
}

/// Gives the number of fields that the rule's path matches.
fn write_into(item: &mut Item, rule: &SetRule, number: usize, treatment: &mut Treatment) -> Result<usize, String> {
    if Item::is_type_path(&rule.path) {
        return Err("an object's type can't be changed".into());
    }
    let places =
        if rule.inside.is_some() { rule.path.find(&item.root) } else { rule.path.set(&mut item.root, &rule.value)? };
    let paths: Vec<Path> = places.iter().map(|place| Path::of_location(&item.root, place)).collect();
    if rule.inside.is_none() {
        treatment.edited_strings.retain(|(edited, _)| !paths.iter().any(|path| edited.0.starts_with(&path.0)));
        treatment.set_fields.extend(paths.into_iter().map(|path| (path, number)));
        return Ok(places.len());
    }
    let is_plain_path = rule.path.0.iter().all(|segment| matches!(segment, Segment::Key(_)));
    let is_within_set = |path: &Path| {
        treatment.set_fields.iter().any(|(set, _)| set.0.len() < path.0.len() && path.0.starts_with(&set.0))
    };
    if (places.is_empty() && is_plain_path)
        || places.iter().any(|place| item.root.at(place).and_then(Node::as_str).is_none())
    {
        return Err("`inside` needs a string there".into());
    } else if paths.iter().any(is_within_set) {
        return Err("`inside` can't edit part of a value that an earlier rule sets".into());
    }
    treatment.edited_strings.extend(paths.into_iter().map(|path| (path, number)));
    Ok(places.len())
}

/// Missing keys are created, so a misspelt path would add a field that no server knows.
fn warn_of_unknown_fields(treatments: &[Treatment], sources: &Sources, diagnostics: &mut Sink) {
    for (item, treatment) in sources.items.iter().zip(treatments) {
        for (path, rule) in &treatment.set_fields {
            let problem = first_unknown_field(item, path, sources);
            diagnostics.extend(problem.map(|problem| diagnose_path(*rule, problem, sources.context)));
        }
    }
}

fn first_unknown_field(item: &Item, path: &Path, sources: &Sources) -> Option<Problem> {
    let mut schema = sources.types(item).schema?;
    let mut node = &item.root;
    for index in path.find(&item.root).pop()? {
        let key = node.key_at(index);
        if let Some(problem) = key.and_then(|key| unknown_field(item, schema, key)) {
            return Some(problem);
        }
        (schema, node) = (schema.child(key)?, node.child(index)?);
    }
    None
}
