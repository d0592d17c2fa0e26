//! `strip`: removes what a server or its controllers added.

mod authorship;
mod condition;
mod config;
mod generated;
mod istio;
mod namespaces;
mod owners;
mod removal;
mod rule;
mod tailor;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use generated::GeneratedRule;
use removal::Removal;

use super::stage::{Stage, Step};
use crate::diagnostics::{Code, Sink, problem};
use crate::kinds::{DEFAULTS, KindName, Schema, TRACKING, defaults_in};
use crate::object::{Item, Names, ShortOr, misspelt_path};
use crate::sources::Sources;
use crate::yaml::Node;

pub use config::{Profile, StripConfig};
pub use rule::{Rule, When, Within, built_in_rules};
pub use tailor::applied_fields;

const ALWAYS: &str = include_str!("always.yaml");
const EXPORTED: &str = include_str!("exported.yaml");
const PLATFORMS: &str = include_str!("platforms.yaml");

/// The rules for what servers and controllers write, as far as a field's name tells.
pub fn known_by_name() -> Result<Vec<Rule>, String> {
    let mut rules: Vec<Rule> =
        [built_in_rules(ALWAYS)?, built_in_rules(EXPORTED)?, built_in_rules(PLATFORMS)?].concat();
    rules.retain(|rule| !matches!(rule.when, When::Foreign | When::Injected | When::Bookkeeping));
    Ok(rules)
}

impl Step for StripConfig {
    fn run(&self, stage: &mut Stage) {
        if let Err(cause) = strip(self, stage) {
            stage.diagnostics.push(problem!(SystemFailure, "the built-in strip rules are broken: {cause}"));
        }
    }
}

/// A user's rule, and the positions of the items that its selector chooses.
struct UserRule<'c> {
    rule: &'c Rule,
    objects: Vec<usize>,
}

impl<'c> UserRule<'c> {
    /// `list` is the name that `rules` have in the config: `keep` or `remove`.
    fn all(list: &str, rules: &'c [ShortOr<Rule>], stage: &mut Stage) -> Vec<Self> {
        let Stage { items, context, diagnostics, .. } = stage;
        let names = Names::default();
        let prepare = |(number, ShortOr(rule)): (usize, &'c ShortOr<Rule>)| {
            let in_config = format!("/spec/strip/{list}/{number}");
            let objects = match fault_in(rule, list == "keep") {
                None => context.select(&rule.select, items, &names, &in_config, diagnostics),
                Some(fault) => {
                    diagnostics.push(context.diagnose_config(&in_config, problem!(InvalidConfig, "{fault}")));
                    Vec::new()
                }
            };
            let roots: Vec<&Node> = objects.iter().map(|&at| &items[at].root).collect();
            // A field that is absent needn't be removed or kept, so only a misspelt path is a fault.
            let paths = rule.paths().filter(|_| rule.within == Within::Object && rule.under.is_empty());
            diagnostics.extend(
                paths
                    .filter_map(|path| misspelt_path(path, &roots))
                    .map(|problem| context.diagnose_config(&in_config, problem)),
            );
            Self { rule, objects }
        };
        rules.iter().enumerate().map(prepare).collect()
    }

    /// The rules for each item that has any.
    fn by_item(rules: &[Self]) -> HashMap<usize, Vec<&Self>> {
        let mut by_item: HashMap<usize, Vec<&Self>> = HashMap::new();
        for rule in rules {
            rule.objects.iter().for_each(|&at| by_item.entry(at).or_default().push(rule));
        }
        by_item
    }
}

fn fault_in(rule: &Rule, keeps: bool) -> Option<&'static str> {
    if rule.paths().next().is_none() {
        Some("this rule needs a `path` or `paths`")
    } else if keeps && (rule.when != When::Always || rule.prune > 0) {
        Some("`when` and `prune` are for `remove` rules")
    } else if !rule.by.is_empty() && !matches!(rule.when, When::Added | When::Bookkeeping) {
        Some("`by` needs `when: added` or `when: bookkeeping`")
    } else {
        (!keeps && rule.paths().any(Item::is_type_path)).then_some("`apiVersion` and `kind` can't be removed")
    }
}

const MOST_NOTES_ON_CONTROLLED: usize = 5;

/// Makes the edits that aren't removals. Gives, for each item, whether the whole of it is to be dropped.
fn prepare(config: &StripConfig, generated: Option<&[GeneratedRule]>, stage: &mut Stage) -> Vec<bool> {
    let is_tailor = config.profile == Some(Profile::Tailor);
    // Pods and ReplicaSets are most of a namespace, and a note for each would bury the other messages.
    let mut controlled = Vec::new();
    let is_dropped = |item: &mut Item| {
        if !item.is_rendered() {
            return false;
        }
        let generated = generated.and_then(|rules| generated::reason_to_drop(item, rules, stage.context));
        if let Some(reason) = generated.or_else(|| if is_tailor { tailor::reason_to_drop(item) } else { None }) {
            let note = problem!(DroppedObject, "dropped {}: {reason}", item.reference());
            match item.controller() {
                Some(_) => controlled.push((item.reference().to_string(), note)),
                None => stage.diagnostics.push(note),
            }
            return true;
        }
        if is_tailor && let Err(problem) = tailor::restore_images(item) {
            stage.diagnostics.push(item.diagnose(&[], problem));
        }
        if config.filters_by_owner() {
            owners::trim_spec(config, item);
        }
        false
    };
    let dropped = stage.items.iter_mut().map(is_dropped).collect();
    let (names, notes): (Vec<_>, Vec<_>) = controlled.into_iter().unzip();
    if names.len() > MOST_NOTES_ON_CONTROLLED {
        let note = problem!(DroppedObject, "dropped {} objects that others control: {}", names.len(), names.join(", "));
        stage.diagnostics.push(note);
    } else {
        stage.diagnostics.extend(notes);
    }
    dropped
}

fn built_in(config: &StripConfig, items: &[Item]) -> Result<Vec<&'static Rule>, String> {
    static PARSED: [OnceLock<Result<Vec<Rule>, String>>; 6] = [const { OnceLock::new() }; _];
    // Most renders hold no export, and needn't parse the rules for one.
    let is_tailor = config.profile == Some(Profile::Tailor);
    let has_export = !is_tailor && items.iter().any(Item::came_from_server);
    let tables = [
        (include_str!("tailor.yaml"), is_tailor),
        (ALWAYS, !is_tailor),
        (EXPORTED, has_export),
        (TRACKING, has_export),
        (PLATFORMS, has_export),
        (DEFAULTS, config.defaults),
    ];
    let mut rules = Vec::new();
    for ((table, is_needed), parsed) in tables.into_iter().zip(&PARSED) {
        if is_needed {
            rules.extend(parsed.get_or_init(|| built_in_rules(table)).as_ref()?);
        }
    }
    Ok(rules)
}

/// The schemas of the exported custom kinds, which say what their defaults are.
fn custom_schemas(sources: &Sources, diagnostics: &mut Sink) -> HashMap<KindName, Arc<Schema>> {
    let mut schemas = HashMap::new();
    let mut seen = HashSet::new();
    let exported = sources.items.iter().filter(|item| item.is_rendered() && item.came_from_server());
    for item in exported.filter(|item| seen.insert((item.api_version(), item.kind()))) {
        match sources.schema(item) {
            Ok(schema) => schemas.extend(schema.map(|schema| (item.kind_name(), Arc::clone(schema)))),
            Err(problem) => diagnostics.push(item.diagnose(&[], problem.recoded(Code::UnknownDefaults))),
        }
    }
    schemas
}

/// Fails only if a table of built-in rules can't be read.
fn strip(config: &StripConfig, stage: &mut Stage) -> Result<(), String> {
    // Definitions are read only if defaults are to be removed.
    let schemas = if config.defaults { stage.plan(custom_schemas) } else { HashMap::new() };
    if config.filters_by_owner() {
        owners::check_managers(config, &stage.items, &mut stage.diagnostics);
    }
    let generated = config.drop_generated.then(generated::rules).transpose()?;
    let built_in = built_in(config, &stage.items)?;
    let old_namespaces = if config.drop_namespace { namespaces::of(&stage.items) } else { HashSet::new() };
    // Objects are dropped last, so that a rule which names one of them still has a match.
    let is_dropped = prepare(config, generated.as_deref(), stage);
    let removes = UserRule::all("remove", &config.remove, stage);
    let keeps = UserRule::all("keep", &config.keep, stage);
    let Stage { items, context, diagnostics, .. } = stage;
    let [own_removes, own_keeps] = [&removes, &keeps].map(|rules| UserRule::by_item(rules));
    let mut rules_by_kind: HashMap<KindName, Vec<&Rule>> = HashMap::new();
    for (at, item) in items.iter_mut().enumerate() {
        if !item.is_rendered() || is_dropped[at] {
            continue;
        }
        let mut removal = Removal::new(item, config.may_guess);
        if config.filters_by_owner() {
            owners::remove_unwanted(config, item, &mut removal, diagnostics);
        }
        if config.drop_namespace {
            removal.doomed.extend(item.root.locate(&["metadata", "namespace"]));
        }
        for user in own_keeps.get(&at).into_iter().flatten() {
            removal.kept.extend(user.rule.matches(item, &removal.doomed));
        }
        // Built-in rules select by group and kind alone.
        let of_kind = || built_in.iter().copied().filter(|rule| context.matches(&rule.select, item)).collect();
        for rule in rules_by_kind.entry(item.kind_name()).or_insert_with(of_kind) {
            removal.add(rule);
        }
        removal.follow_mounts();
        for location in schemas.get(&item.kind_name()).into_iter().flat_map(|schema| defaults_in(&item.root, schema)) {
            if removal.is_unwanted_default(&location) {
                removal.doomed.insert(location);
            }
        }
        for user in own_removes.get(&at).into_iter().flatten() {
            removal.add(user.rule);
        }
        removal.spare_kept();
        diagnostics.extend(removal.doubts());
        let doomed = removal.finish();
        diagnostics.extend(istio::overwritten_fields(item, &doomed));
        item.root.remove_all(doomed);
    }
    let mut is_dropped = is_dropped.into_iter();
    items.retain(|_| is_dropped.next() == Some(false));
    if config.drop_namespace {
        namespaces::mentions(&old_namespaces, items, diagnostics);
    }

    Ok(())
}
