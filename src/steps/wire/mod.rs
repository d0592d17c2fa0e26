//! `wire`: attaches configuration, storage, placement and an autoscaler to workloads.

mod attach;
mod config;
pub mod names;
mod wiring;

use std::collections::HashMap;

use super::stage::{Setting, Stage, Step};
use crate::diagnostics::{ObjectRef, Sink, problem};
use crate::object::{Context, Item, Names, read_settings};
use crate::sources::Sources;
use crate::yaml::Path;
pub use config::WireConfig;
use config::WireRule;
use wiring::{Planner, Wiring};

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
            return stage
                .diagnostics
                .push(problem!(LeftForSecondRun, "`wire` needs a Secret's keys, so it is left for the second run"));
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
        let (context, in_config, mut faults) = (stage.context, rule_path(number), Vec::new());
        let rule = match stage.setting(&in_config) {
            Setting::AsWritten => Some(self.0[number].clone()),
            Setting::Unavailable => None,
            Setting::Resolved(rule) if rule.holds_sensitive() => {
                let error =
                    context.diagnose_config(&in_config, problem!(MisplacedSecret, "a secret value can't be wired in"));
                faults.push(error.help("name the Secret under `configurations`"));
                None
            }
            Setting::Resolved(rule) => read_settings(rule, Vec::new(), |location, problem| {
                faults.push(
                    context.diagnose_config(&format!("{in_config}{}", Path::of_location(rule, location)), problem),
                );
            }),
        };
        if rule.iter().flat_map(|rule| rule.env.0.entries()).any(|entry| matches!(&*entry.key, "true" | "false")) {
            let error = context
                .diagnose_config(&in_config, problem!(InvalidConfig, "YAML reads this variable's name as a boolean"));
            faults.push(error.help("put names such as N, Y and ON in quotes"));
        }
        stage.diagnostics.extend(faults);
        rule
    }
}

/// Each wiring comes with the position of its workload.
fn plan(rules: &[(usize, WireRule)], sources: &Sources, diagnostics: &mut Sink) -> Vec<(usize, Wiring)> {
    let (context, items, mut wirings) = (sources.context, sources.items, Vec::new());
    let names = Names::default();
    for (number, rule) in rules {
        let in_config = rule_path(*number);
        let mut chosen = context.select(&rule.select, items, &names, &in_config, diagnostics);
        let has_match = !chosen.is_empty();
        // A selector by name alone also meets the Service of that name.
        chosen.retain(|&at| items[at].pod_template_keys().is_some() && !items[at].is_local());
        if has_match && chosen.is_empty() {
            diagnostics.push(context.diagnose_config(
                &in_config,
                problem!(InvalidWiring, "this rule matches no object with a pod template"),
            ));
        }
        for at in chosen {
            let planner = Planner { rule, workload: &items[at], sources, in_config: &in_config, diagnostics };
            wirings.extend(planner.wiring().map(|wiring| (at, wiring)));
        }
    }
    wirings
}

fn apply(wirings: Vec<(usize, Wiring)>, context: &Context, items: &mut Vec<Item>, diagnostics: &mut Sink) {
    let identity =
        |item: &Item, name: &str| (item.kind().to_owned(), context.namespace_of(item).to_owned(), name.to_owned());
    // An autoscaler is known by its name, and also by its target: a workload has only one.
    let identities = |item: &Item| {
        let target = ["kind", "name"]
            .map(|key| item.root.str_at(&["spec", "scaleTargetRef", key]).unwrap_or_default())
            .join("/");
        std::iter::once(identity(item, item.name())).chain((target != "/").then(|| identity(item, &target)))
    };
    let mut known: HashMap<_, usize> =
        items.iter().enumerate().flat_map(|(at, item)| identities(item).map(move |key| (key, at))).collect();
    let mut made_for: HashMap<usize, ObjectRef> = HashMap::new();
    for (at, wiring) in wirings {
        attach::attach(&wiring, &mut items[at], diagnostics);
        let workload = items[at].reference();
        for object in wiring.objects.into_iter().map(Item::from_value) {
            let Some(&existing) = identities(&object).find_map(|key| known.get(&key)) else {
                known.extend(identities(&object).map(|key| (key, items.len())));
                made_for.insert(items.len(), workload.clone());
                items.push(object);
                continue;
            };
            let is_same = items[existing]
                .root
                .get("spec")
                .zip(object.root.get("spec"))
                .is_some_and(|(has, wanted)| attach::covers(has, wanted));
            if !is_same || made_for.get(&existing).is_some_and(|other| *other != workload) {
                let problem = problem!(
                    InvalidWiring,
                    "the {} that is wired to this workload clashes with {}",
                    object.kind(),
                    items[existing].reference()
                );
                diagnostics.push(items[at].diagnose(&[], problem));
            }
        }
    }
}
