//! `preserve`: copies live values into the output, so that applying it doesn't fight other writers.

mod config;
mod copy;
mod preservation;
mod presets;

use std::collections::HashMap;

use super::stage::{Stage, Step};
use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::object::field_set::FieldSet;
use crate::object::manager::Manager;
use crate::object::{Item, ItemId, Names, config_connector};
use crate::sources::Sources;
use crate::yaml::Node;
use config::PathRule;
pub use config::PreserveConfig;
use preservation::{Preservation, Selection};
pub use presets::Preset;
use presets::Presets;

impl Step for PreserveConfig {
    fn needs_originals(&self) -> bool {
        !self.overlay.is_empty()
    }

    fn run(&self, stage: &mut Stage) {
        let rules = self.path_rules();
        let managed_specs = managed_specs(&stage.originals);
        let preservations = stage.plan(|sources, diagnostics| self.plan(&rules, sources, diagnostics));
        for (position, preservation) in &preservations {
            let item = &mut stage.items[*position];
            let read_by_reference = item.id.filter(|id| stage.references.items_read.contains(id));
            let before = (read_by_reference.is_some() || stage.reader.defers_secrets()).then(|| item.root.clone());
            let managed_spec = item.id.and_then(|id| managed_specs.get(&id));
            if let Err(problem) = preservation.apply(item, managed_spec, &mut stage.diagnostics) {
                stage.diagnostics.push(item.diagnose(&[], problem));
            }
            let Some(before) = before else { continue };
            // The output of a deferring run is for Git, so a live secret must not take a reference's place.
            if stage.reader.defers_secrets() && gains_secrets(&before, &item.root) {
                item.root = before;
                let object = item.reference();
                let message = format!("preserving {object} would copy secret values, so it is left for the second run");
                stage.diagnostics.push(Problem::new(Code::LeftForSecondRun, message));
            } else if let Some(id) = read_by_reference {
                stage.overrides.add(id, before.to_value(), item.root.to_value());
            }
        }
        let mut report = |path: &str, problem| stage.diagnostics.push(stage.context.diagnose_config(path, problem));
        for (number, name) in self.managers.iter().enumerate() {
            let mut managers = preservations.iter().flat_map(|(_, preservation)| Manager::all_of(&preservation.live));
            if !preservations.is_empty() && !managers.any(|manager| manager.name == name && self.chooses(&manager)) {
                let problem =
                    problem!(UnmatchedRule, "the field manager `{name}` owns nothing to preserve in the live objects");
                report(&format!("/spec/preserve/managers/{number}"), problem);
            }
        }
        for rule in rules.iter().filter(|rule| rule.has_matched.get() == Some(false)) {
            let path = &rule.target.path;
            report(&rule.in_config, problem!(UnmatchedRule, "no field matches {path}, in the input or live"));
        }
    }
}

impl PreserveConfig {
    /// What to copy into each item that is live, with the item's position.
    fn plan<'c>(&'c self, rules: &'c [PathRule], sources: &Sources, sink: &mut Sink) -> Vec<(usize, Preservation<'c>)> {
        let Sources { context, items, .. } = *sources;
        let names = Names::default();
        let mut rules_by_item = vec![Vec::new(); items.len()];
        for rule in rules {
            for at in context.select(&rule.target.select, items, &names, &rule.in_config, sink) {
                rules_by_item[at].push(rule);
            }
        }
        let overlaid = context.select_any(&self.overlay, items, "/spec/preserve/overlay", sink);
        let presets = Presets::new(&self.presets, sources);
        let mut preservations = Vec::new();
        for ((position, item), rules) in items.iter().enumerate().zip(rules_by_item) {
            let is_selected = !rules.is_empty() || overlaid[position] || !self.managers.is_empty();
            if !item.is_rendered() || !(is_selected || presets.concern(item)) {
                continue;
            }
            let selection = Selection { config: self, rules, is_overlaid: overlaid[position] };
            match Preservation::plan(selection, &presets, item, sources) {
                Ok(preservation) => preservations.extend(preservation.map(|preservation| (position, preservation))),
                Err(problem) if problem.code == Code::DeferredSecret => {}
                Err(problem) => item.report_once(problem, sink),
            }
        }
        preservations
    }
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
