//! The lines of a block's diff. Those that start with `!` are ours, and say more.

use std::collections::BTreeSet;
use std::time::Duration;

use similar::TextDiff;

use super::escaping::{self, one_line};
use super::words::Words;
use crate::commands::diff::{Action, Remark, Verdict};
use crate::commands::report::{Block, Comparison, Scope, Shown, Variant};
use crate::diagnostics::ObjectRef;
use crate::object::delta::HASH;
use crate::yaml::{Value, to_yaml};

const LONGEST_LIST_LINE: usize = 100;

/// True if the lines have headers of their own, as a unified diff does.
pub fn is_unified(block: &Block) -> bool {
    block.whole.is_some_and(|verdict| verdict.before.is_some() || verdict.after.is_some())
}

pub fn of(block: &Block, comparison: &Comparison) -> String {
    let words = Words { comparison, write: one_line };
    let mut lines = match block.whole.filter(|_| is_unified(block)) {
        Some(verdict) => unified(verdict, &comparison.base),
        None => block.changes.iter().map(|change| by_path(change, &words)).collect(),
    };
    for Remark { message, help, .. } in &block.remarks {
        lines += &note(&format!("{message}{}", help.as_ref().map(|help| format!("; {help}")).unwrap_or_default()));
    }
    escaping::lines(&(places(&block.scope, &words) + &lines))
}

/// Says which objects have a change that several share. One that is named after its app goes by that name alone.
fn places(scope: &Scope, words: &Words) -> String {
    let parts = if scope.0.len() > 1 { scope.by_clusters() } else { Vec::new() };
    let name = |(app, object): &(&str, &ObjectRef)| match *app {
        "" => object.to_string(),
        _ if object.name == *app && scope.objects().all(|other| other.kind == object.kind) => app.to_string(),
        _ => format!("{object} of {app}"),
    };
    let mut lines = Vec::new();
    for part in &parts {
        lines.push(if parts.len() > 1 { format!("{}, in", words.on(part)) } else { "in".to_owned() });
        for (number, name) in part.0.keys().map(name).enumerate() {
            let name = format!(" {name}{}", if number + 1 < part.0.len() { "," } else { "" });
            match lines.last_mut().filter(|line| line.len() + name.len() <= LONGEST_LIST_LINE) {
                Some(line) => *line += &name,
                None => lines.push(name),
            }
        }
    }
    lines.iter().map(|line| note(line)).collect()
}

fn note(text: &str) -> String {
    format!("! {}\n", one_line(text.trim_start()))
}

fn hunks(sides: [Option<&Value>; 2]) -> String {
    let [before, after] = sides.map(|side| side.map(to_yaml).unwrap_or_default());
    // Past the deadline the hunks are larger than they need be, but still right.
    TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&before, &after).unified_diff().to_string()
}

/// `subject` is the field's path, unless the lines above have that.
fn notes<'c>(subject: &str, needs_recreation: bool, causes: impl Iterator<Item = &'c str>) -> String {
    let causes = Some(Vec::from_iter(causes).join(", ")).filter(|causes| !causes.is_empty());
    let refusal = needs_recreation
        .then(|| note(&format!("{} can't be changed in place", if subject.is_empty() { "this" } else { subject })));
    refusal.into_iter().chain(causes.map(|causes| note(&format!("{subject} because {causes}")))).collect()
}

fn unified(verdict: &Verdict, base: &str) -> String {
    let (object, base) = (one_line(&verdict.object.to_string()), &*one_line(base));
    let (old, new) = match verdict.action {
        Action::Create => ("absent", "new"),
        Action::Delete => (base, "absent from the input"),
        Action::Recreate => (base, "rendered, needs re-creation"),
        _ => (base, "rendered"),
    };
    let notes = verdict
        .changes
        .iter()
        .map(|change| notes(&change.path, change.needs_recreation, change.causes.iter().map(String::as_str)));
    let hunks = hunks([verdict.before.as_ref(), verdict.after.as_ref()]);
    format!("--- {object} ({old})\n+++ {object} ({new})\n{hunks}{}", String::from_iter(notes))
}

fn by_path(Shown { path, first, before, after, causes, references }: &Shown, words: &Words) -> String {
    let mut lines = if path.is_empty() { String::new() } else { format!("@@ {}\n", one_line(path)) };
    let has_lines = [before, after].into_iter().flatten().filter_map(Value::as_str).any(|text| text.contains('\n'));
    // YAML writes a text line by line only as the value of a key.
    let key = if has_lines { first.keys.last() } else { None };
    let under_key = |value| if let Some(key) = key { Value::map([(key, value)]) } else { value };
    let sides = [before, after].map(|side| side.clone().map(under_key));
    // A field's path says more than line numbers would.
    let hunks = hunks(sides.each_ref().map(Option::as_ref));
    lines.extend(hunks.lines().skip(1).flat_map(|line| [if line.starts_with("@@") { " …" } else { line }, "\n"]));
    let is_example = (before, after) == (&first.before, &first.after);
    for (reference, variants) in references {
        lines += &values(reference, variants, is_example, words);
    }
    lines + &notes("", first.needs_recreation, causes.iter().copied())
}

/// What a reference gives where. With `is_example`, the diff shows the first of these, and not the reference.
fn values(reference: &str, variants: &[Variant], is_example: bool, words: &Words) -> String {
    let is_own_name = |Variant { before, after, scope }: &Variant| {
        [before, after].into_iter().flatten().all(|value| scope.clusters() == [*value].into())
    };
    let differs_by_cluster = || {
        let all = Vec::from_iter(variants.iter().flat_map(|variant| variant.scope.clusters()));
        words.is_of_fleet() && all.len() == BTreeSet::from_iter(&all).len()
    };
    let line = |(number, Variant { before, after, scope }): (usize, &Variant)| {
        let value = match (before, after) {
            (Some(before), Some(after)) if before != after => format!("{before} → {after}"),
            _ => after.or(*before).unwrap_or_default().to_owned(),
        };
        let objects =
            if differs_by_cluster() { String::new() } else { format!(" in {}", words.objects(scope, usize::MAX)) };
        let shown = if is_example && number == 0 && variants.len() > 1 { ", as shown" } else { "" };
        format!("!   {}{objects}{}{shown}\n", one_line(&value), words.on(scope))
    };
    if reference == HASH {
        return note("the hash differs from cluster to cluster");
    } else if reference == "$(ref:cluster)" && !is_example && variants.iter().all(is_own_name) {
        return String::new();
    }
    note(&format!("{reference} is")) + &String::from_iter(variants.iter().enumerate().map(line))
}
