//! `preserve`: copies live values into the output, so that applying it doesn't fight other writers.

mod config;
mod copy;
mod presets;
mod task;

use std::collections::HashMap;

use super::stage::{Stage, Step};
use crate::diagnostics::{Code, Sink, problem};
use crate::object::field_set::FieldSet;
use crate::object::manager::Manager;
use crate::object::{Item, ItemId, Names, config_connector};
use crate::sources::Sources;
use crate::yaml::Node;
use config::PathRule;
pub use config::PreserveConfig;
pub use presets::Preset;
use presets::Presets;
use task::{Selected, Task};

impl Step for PreserveConfig {
    fn needs_originals(&self) -> bool {
        !self.overlay.is_empty()
    }

    fn run(&self, stage: &mut Stage) {
        let rules = self.path_rules();
        let managed_specs = self.managed_specs(stage);
        let tasks = stage.plan(|sources, diagnostics| self.plan(&rules, sources, diagnostics));
        // None until a rule meets an object that is live.
        let mut has_matched = vec![None; rules.len()];
        for (position, task) in &tasks {
            let item = &mut stage.items[*position];
            let read_by_reference = item.id.filter(|id| stage.references.items_read.contains(id));
            let before = (read_by_reference.is_some() || stage.reader.defers_secrets()).then(|| item.root.clone());
            let managed_spec = item.id.and_then(|id| managed_specs.get(&id));
            match task.apply(self, &rules, managed_spec, item, &mut has_matched) {
                Ok(warnings) => stage.diagnostics.extend(warnings),
                Err(problem) => stage.diagnostics.push(item.diagnose(&[], problem)),
            }
            match (before, read_by_reference) {
                // The output of a deferring run is for Git, so a live secret must not take a reference's place.
                (Some(before), _) if stage.reader.defers_secrets() && gains_secrets(&before, &item.root) => {
                    item.root = before;
                    let note = problem!(
                        LeftForSecondRun,
                        "preserving {} would copy secret values, so it is left for the second run",
                        item.reference()
                    );
                    stage.diagnostics.push(note);
                }
                (Some(before), Some(id)) => stage.overrides.add(id, before.to_value(), item.root.to_value()),
                _ => {}
            }
        }
        for (number, name) in self.managers.iter().enumerate().filter(|_| !tasks.is_empty()) {
            let mut managers = tasks.iter().flat_map(|(_, task)| Manager::all_of(&task.live));
            if !managers.any(|manager| manager.name == name && self.chooses(&manager)) {
                let problem =
                    problem!(UnmatchedRule, "the field manager `{name}` owns nothing to preserve in the live objects");
                stage
                    .diagnostics
                    .push(stage.context.diagnose_config(&format!("/spec/preserve/managers/{number}"), problem));
            }
        }
        for (rule, _) in rules.iter().zip(has_matched).filter(|(_, has_matched)| *has_matched == Some(false)) {
            let problem = problem!(UnmatchedRule, "no field matches {}, in the input or live", rule.target.path);
            stage.diagnostics.push(stage.context.diagnose_config(&rule.in_config, problem));
        }
    }
}

impl PreserveConfig {
    /// The part of each spec that people manage. Only the input as it was read says so, since `strip` erases that.
    fn managed_specs(&self, stage: &Stage) -> HashMap<ItemId, FieldSet> {
        let managed = |item: &Item| {
            item.id
                .zip(config_connector::managed_spec(&item.root, |manager| manager.name != config_connector::CONTROLLER))
        };
        stage.originals.iter().filter_map(managed).collect()
    }

    /// A task for each item that is live, with the item's position.
    fn plan(&self, rules: &[PathRule], sources: &Sources, diagnostics: &mut Sink) -> Vec<(usize, Task)> {
        let (context, items) = (sources.context, sources.items);
        let (mut rules_by_item, names) = (vec![Vec::new(); items.len()], Names::default());
        for (number, rule) in rules.iter().enumerate() {
            for at in context.select(&rule.target.select, items, &names, &rule.in_config, diagnostics) {
                rules_by_item[at].push(number);
            }
        }
        let overlaid = context.select_any(&self.overlay, items, "/spec/preserve/overlay", diagnostics);
        let (presets, mut tasks) = (Presets::new(&self.presets, sources), Vec::new());
        for ((position, item), own_rules) in items.iter().enumerate().zip(rules_by_item) {
            let is_wanted =
                || !own_rules.is_empty() || overlaid[position] || !self.managers.is_empty() || presets.concern(item);
            if !item.is_rendered() || !is_wanted() {
                continue;
            }
            let wishes = Selected { rules: own_rules, is_overlaid: overlaid[position] };
            match Task::plan(self, rules, wishes, &presets, item, sources) {
                Ok(task) => tasks.extend(task.map(|task| (position, task))),
                Err(problem) if problem.code == Code::DeferredSecret => {}
                Err(problem) => item.report_once(problem, diagnostics),
            }
        }
        tasks
    }
}

/// Whether `after` has a secret value that `before` lacks.
fn gains_secrets(before: &Node, after: &Node) -> bool {
    let known: Vec<&Node> = before.sensitive_places().iter().filter_map(|at| before.at(at)).collect();
    after.sensitive_places().iter().filter_map(|at| after.at(at)).any(|secret| !known.contains(&secret))
}
