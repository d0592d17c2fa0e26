//! `wire`: attaches configuration, storage, placement and an autoscaler to workloads.

mod attach;
mod config;
pub mod names;
mod wiring;

use std::collections::HashMap;

use super::autoscalers::{SCALE_TARGET, target, targets_for};
use super::stage::{Setting, Stage, Step};
use crate::diagnostics::{ObjectRef, Sink, problem};
use crate::object::{Context, Item, Key, Names, read_settings};
use crate::sources::Sources;
use crate::yaml::Path;
pub use config::WireConfig;
use config::WireRule;
use wiring::{Wirer, Wiring};

fn rule_path(number: usize) -> String {
    format!("/spec/wire/{number}")
}

impl Step for WireConfig {
    fn run(&self, stage: &mut Stage) {
        if self.is_empty() {
            let error = problem!(InvalidConfig, "there is nothing to wire").help("add a `wire` section to the config");
            return stage.diagnostics.push(error);
        }
        let rules: Vec<_> =
            (0..self.0.len()).filter_map(|number| Some((number, self.resolved_rule(number, stage)?))).collect();
        let names_secret =
            rules.iter().flat_map(|(_, rule)| &rule.configurations).any(|source| source.secret.is_some());
        if stage.reader.defers_secrets() && (names_secret || rules.len() < self.0.len()) {
            stage.references.defer_section();
        }
        if names_secret && stage.reader.defers_secrets() {
            let note = problem!(LeftForSecondRun, "`wire` needs a Secret's keys, so it is left for the second run");
            return stage.diagnostics.push(note);
        }
        let wirings = stage.plan(|sources, diagnostics| plan(&rules, sources, diagnostics));
        apply(wirings, stage.context, &mut stage.items, &mut stage.diagnostics);
    }

    fn settings_with_references(&self) -> Vec<String> {
        (0..self.0.len()).map(rule_path).collect()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl WireConfig {
    /// None if the rule is faulty, which is reported, or has to wait for the second run.
    fn resolved_rule(&self, number: usize, stage: &mut Stage) -> Option<WireRule> {
        let in_config = rule_path(number);
        let mut faults = Vec::new();
        let mut report =
            |field: &str, problem| faults.push(stage.context.diagnose_config(&format!("{in_config}{field}"), problem));
        let rule = match stage.setting(&in_config) {
            Setting::AsWritten => Some(self.0[number].clone()),
            Setting::Unavailable => None,
            Setting::Resolved(rule) if rule.holds_sensitive() => {
                let problem = problem!(MisplacedSecret, "a secret value can't be wired in");
                report("", problem.help("name the Secret under `configurations`"));
                None
            }
            Setting::Resolved(rule) => {
                read_settings(rule, Vec::new(), |at, problem| report(&Path::of_location(rule, at).to_string(), problem))
            }
        };
        if rule.iter().flat_map(|rule| rule.env.0.entries()).any(|entry| matches!(&*entry.key, "true" | "false")) {
            let problem = problem!(InvalidConfig, "YAML reads this variable's name as a boolean");
            report("", problem.help("put names such as N, Y and ON in quotes"));
        }
        stage.diagnostics.extend(faults);
        rule
    }
}

/// Each wiring comes with the position of its workload.
fn plan(rules: &[(usize, WireRule)], sources: &Sources, diagnostics: &mut Sink) -> Vec<(usize, Wiring)> {
    let Sources { context, items, .. } = *sources;
    let mut wirings = Vec::new();
    let names = Names::default();
    for (number, rule) in rules {
        let in_config = rule_path(*number);
        let mut chosen = context.select(&rule.select, items, &names, &in_config, diagnostics);
        let has_match = !chosen.is_empty();
        // A selector by name alone also meets the Service of that name.
        chosen.retain(|&at| items[at].pod_template_keys().is_some() && !items[at].is_local());
        if has_match && chosen.is_empty() {
            let problem = problem!(InvalidWiring, "this rule matches no object with a pod template");
            diagnostics.push(context.diagnose_config(&in_config, problem));
        }
        for at in chosen {
            let wirer = Wirer { rule, workload: &items[at], sources, in_config: &in_config, diagnostics };
            wirings.extend(wirer.wiring().map(|wiring| (at, wiring)));
        }
    }
    wirings
}

/// Edits each workload, and adds its claims and its autoscaler unless the input has them already.
fn apply(wirings: Vec<(usize, Wiring)>, context: &Context, items: &mut Vec<Item>, diagnostics: &mut Sink) {
    let target_of = |item: &Item| {
        let is_autoscaler = item.is("autoscaling", "HorizontalPodAutoscaler");
        if is_autoscaler { target(item.root.dig(SCALE_TARGET)?, context.namespace_of(item)) } else { None }
    };
    let mut by_key: HashMap<Key, usize> = items.iter().map(|item| context.key_of(item)).zip(0..).collect();
    // A workload can have only one autoscaler, so one of another name is in the way too.
    let mut by_target: HashMap<Key, usize> =
        items.iter().enumerate().filter_map(|(at, item)| Some((target_of(item)?, at))).collect();
    let mut made_for: HashMap<usize, ObjectRef> = HashMap::new();
    for (at, wiring) in wirings {
        attach::attach(&wiring, &mut items[at], diagnostics);
        let workload = items[at].reference();
        for object in wiring.objects.into_iter().map(Item::from_value) {
            let of_same_target = || targets_for(target_of(&object)?).iter().find_map(|target| by_target.get(target));
            let Some(&existing) = by_key.get(&context.key_of(&object)).or_else(of_same_target) else {
                by_key.insert(context.key_of(&object), items.len());
                by_target.extend(target_of(&object).map(|target| (target, items.len())));
                made_for.insert(items.len(), workload.clone());
                items.push(object);
                continue;
            };
            let specs = items[existing].root.get("spec").zip(object.root.get("spec"));
            let is_same = specs.is_some_and(|(present, wanted)| attach::covers(present, wanted));
            if !is_same || made_for.get(&existing).is_some_and(|other| *other != workload) {
                let kind = object.kind();
                let other = items[existing].reference();
                let problem = problem!(InvalidWiring, "the {kind} that is wired to this workload clashes with {other}");
                diagnostics.push(items[at].diagnose(&[], problem));
            }
        }
    }
}
