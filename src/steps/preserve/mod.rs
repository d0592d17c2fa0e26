//! `preserve`: copies live values into the output, so that applying it doesn't fight other writers.

mod config;
mod copy;
mod preservation;
mod presets;

use std::collections::{BTreeSet, HashMap};

use config::PathRule;
use preservation::{Preservation, Selection};
use presets::Presets;

use super::stage::{Stage, Step};
use crate::diagnostics::{Code, Problem, Sink, is_typo, problem};
use crate::object::field_set::FieldSet;
use crate::object::manager::Manager;
use crate::object::{Item, ItemId, Names, config_connector, impossible_path, misspelt_path, unmatched_path};
use crate::sources::{Lookup, Sources, taken_as_new};
use crate::yaml::{Node, Path, Segment};

pub use config::PreserveConfig;
pub use presets::Preset;

impl Step for PreserveConfig {
    fn needs_originals(&self) -> bool {
        !self.overlay.is_empty()
    }

    fn run(&self, stage: &mut Stage) {
        let rules = self.path_rules();
        let managed_specs = managed_specs(&stage.originals);
        let (preservations, has_deferred) = stage.plan(|sources, diagnostics| self.plan(&rules, sources, diagnostics));
        stage.references.has_unfinished_object |= has_deferred;
        for (position, preservation) in &preservations {
            let item = &mut stage.items[*position];
            let read_by_reference = item.id.filter(|id| stage.references.items_read.contains(id));
            let before = (read_by_reference.is_some() || stage.reader.defers_secrets()).then(|| item.root.clone());
            let managed_spec = item.id.and_then(|id| managed_specs.get(&id));
            if let Err(problem) = preservation.apply(item, managed_spec) {
                stage.diagnostics.push(item.diagnose(&[], problem));
            }
            let Some(before) = before else { continue };
            // The output of a deferring run is for Git, so a live secret must not take a reference's place.
            if stage.reader.defers_secrets() && gains_secrets(&before, &item.root) {
                item.root = before;
                stage.references.has_unfinished_object = true;
                let object = item.reference();
                let message = format!("preserving {object} would copy secret values, so it is left for the second run");
                stage.diagnostics.push(Problem::new(Code::LeftForSecondRun, message));
            } else if let Some(id) = read_by_reference {
                stage.overrides.add(id, before.to_value(), item.root.to_value());
            }
        }
        self.refuse_misspelt_managers(&preservations, stage);
    }
}

impl PreserveConfig {
    /// A manager that owns nothing may not have written yet, so only a misspelt one is a fault.
    fn refuse_misspelt_managers(&self, preservations: &[(usize, Preservation)], stage: &mut Stage) {
        let managers = preservations.iter().flat_map(|(_, preservation)| Manager::all_of(&preservation.live));
        let known: BTreeSet<&str> = managers.map(|manager| manager.name).collect();
        for (number, name) in self.managers.iter().enumerate().filter(|(_, name)| !known.contains(name.as_str())) {
            if let Some(meant) = known.iter().find(|other| is_typo(name, other)) {
                let problem =
                    problem!(MisspeltName, "no live object has the field manager `{name}`; did you mean `{meant}`?");
                stage
                    .diagnostics
                    .push(stage.context.diagnose_config(&format!("/spec/preserve/managers/{number}"), problem));
            }
        }
    }

    /// What to copy into each item that is live, with the item's position. Also says whether any is left for a second run.
    fn plan<'c>(
        &'c self,
        rules: &'c [PathRule],
        sources: &Sources,
        sink: &mut Sink,
    ) -> (Vec<(usize, Preservation<'c>)>, bool) {
        let Sources { context, items, .. } = *sources;
        let names = Names::default();
        let mut rules_by_item = vec![Vec::new(); items.len()];
        let chosen: Vec<_> = rules
            .iter()
            .map(|rule| context.select(&rule.target.select, items, &names, &rule.in_config, sink))
            .collect();
        for (rule, positions) in rules.iter().zip(&chosen) {
            positions.iter().for_each(|&at| rules_by_item[at].push(rule));
        }
        let overlaid = context.select_any(&self.overlay, items, "/spec/preserve/overlay", sink);
        let presets = Presets::new(&self.presets, sources);
        let (mut preservations, mut has_deferred) = (Vec::new(), false);
        for ((position, item), rules) in items.iter().enumerate().zip(rules_by_item) {
            let is_selected = !rules.is_empty() || overlaid[position] || !self.managers.is_empty();
            if !item.is_rendered() || !(is_selected || presets.concern(item)) {
                continue;
            }
            let selection = Selection { config: self, rules, is_overlaid: overlaid[position] };
            let planned = match sources.live_version(item) {
                Lookup::Present(live) => Preservation::plan(selection, &presets, item, live, sources).map(Some),
                Lookup::Absent => Ok(None),
                // A pull request may add a workload, and its author may have no cluster to record.
                Lookup::Unknown(problem)
                    if problem.code == Code::UnrecordedRead && !is_selected && presets.may_be_new(item) =>
                {
                    sink.push(item.diagnose(&[], taken_as_new(problem)));
                    Ok(None)
                }
                Lookup::Unknown(problem) => Err(problem),
            };
            match planned {
                Ok(preservation) => preservations.extend(preservation.map(|preservation| (position, preservation))),
                Err(problem) if problem.code == Code::DeferredSecret && sources.reader.defers_secrets() => {
                    has_deferred = true
                }
                Err(problem) => item.report_once(problem, sink),
            }
        }
        for (rule, positions) in rules.iter().zip(&chosen) {
            let fault = refuse_wrong_path(&rule.target.path, positions, items, &preservations);
            sink.extend(
                fault
                    .filter(|_| !rule.target.select.optional)
                    .map(|problem| context.diagnose_config(&rule.in_config, problem)),
            );
        }
        presets.prepare_recording();
        (preservations, has_deferred)
    }
}

/// A field that is neither in the input nor live may come later. But the list item that is to hold it must exist.
fn refuse_wrong_path(
    path: &Path,
    chosen: &[usize],
    items: &[Item],
    preservations: &[(usize, Preservation)],
) -> Option<Problem> {
    let live = |at: &usize| {
        Some(&preservations[preservations.binary_search_by_key(at, |(position, _)| *position).ok()?].1.live)
    };
    let roots: Vec<&Node> = chosen.iter().map(|&at| &items[at].root).chain(chosen.iter().filter_map(live)).collect();
    let last_item = path.0.iter().rev().skip(1).position(|segment| matches!(segment, Segment::Where { .. }));
    let holder = last_item.map(|from_end| Path(path.0[..path.0.len() - 1 - from_end].to_vec()));
    // A rule for several kinds is right if one of them can have the field.
    let impossible = || chosen.iter().map(|&at| impossible_path(&items[at], path)).collect::<Option<Vec<_>>>()?.pop();
    let unmatched = || unmatched_path(&holder.filter(|_| !roots.is_empty())?, &roots);
    misspelt_path(path, &roots).or_else(impossible).or_else(unmatched)
}

/// The part of each spec that people manage. Only the input as it was read says so, since `strip` erases that.
fn managed_specs(originals: &[Item]) -> HashMap<ItemId, FieldSet> {
    let is_person = |manager: &Manager| manager.name != config_connector::CONTROLLER;
    originals.iter().filter_map(|item| item.id.zip(config_connector::managed_spec(&item.root, is_person))).collect()
}

/// Whether `after` has a secret value that `before` lacks.
fn gains_secrets(before: &Node, after: &Node) -> bool {
    let known: Vec<&Node> = before.sensitive_places().iter().filter_map(|at| before.at(at)).collect();
    after.sensitive_places().iter().filter_map(|at| after.at(at)).any(|secret| !known.contains(&secret))
}
