//! `strip`: removes what a server or its controllers added.

mod condition;
mod config;
mod evidence;
mod generated;
mod istio;
mod namespaces;
mod owners;
mod removal;
mod rule;
mod schemas;
mod tailor;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::stage::{Stage, Step};
use crate::diagnostics::{Sink, problem};
use crate::kinds::{DEFAULTS, TRACKING};
use crate::object::{Context, Item, Names, ShortOr};
use crate::yaml::Path;
pub use config::{Profile, StripConfig};
use generated::Generated;
use removal::Removal;
pub use rule::{Rule, When, built_in_rules};
use schemas::Schemas;
pub use tailor::applied_fields;

const ALWAYS: &str = include_str!("always.yaml");
const EXPORTED: &str = include_str!("exported.yaml");
const PLATFORMS: &str = include_str!("platforms.yaml");

/// The rules for what servers and controllers write, as far as a field's name tells.
pub fn known_by_name() -> Result<Vec<Rule>, String> {
    let mut rules = [built_in_rules(ALWAYS)?, built_in_rules(EXPORTED)?, built_in_rules(PLATFORMS)?].concat();
    rules.retain(|rule| !matches!(rule.when, When::Foreign | When::Injected | When::Bookkeeping));
    Ok(rules)
}

impl Step for StripConfig {
    fn run(&self, stage: &mut Stage) {
        // Nothing is read unless defaults are to be removed.
        let schemas = if self.defaults { stage.plan(Schemas::find) } else { Schemas::default() };
        strip(self, stage.context, &schemas, &mut stage.items, &mut stage.diagnostics);
    }
}

/// A user's rule, and what it has met.
struct UserRule<'c> {
    rule: &'c Rule,
    /// Where the config has it.
    in_config: String,
    objects: Vec<usize>,
    has_matched: Cell<bool>,
}

impl<'c> UserRule<'c> {
    /// The `keep` rules, or else the `remove` rules.
    fn all(
        config: &'c StripConfig,
        keeps: bool,
        items: &[Item],
        context: &Context,
        diagnostics: &mut Sink,
    ) -> Vec<Self> {
        let (rules, names) = (if keeps { &config.keep } else { &config.remove }, Names::default());
        let prepare = |(number, ShortOr(rule)): (usize, &'c ShortOr<Rule>)| {
            let in_config = format!("/spec/strip/{}/{number}", if keeps { "keep" } else { "remove" });
            let fault = if rule.paths().next().is_none() {
                Some("this rule needs a `path` or `paths`")
            } else if keeps && (rule.when != When::Always || rule.prune > 0) {
                Some("`when` and `prune` are for `remove` rules")
            } else if !rule.by.is_empty() && !matches!(rule.when, When::Added | When::Bookkeeping) {
                Some("`by` needs `when: added` or `when: bookkeeping`")
            } else {
                (!keeps && rule.paths().any(Item::is_type_path)).then_some("`apiVersion` and `kind` can't be removed")
            };
            if let Some(fault) = fault {
                diagnostics.push(context.diagnose_config(&in_config, problem!(InvalidConfig, "{fault}")));
                return Self { rule, in_config, objects: Vec::new(), has_matched: true.into() };
            }
            let objects = context.select(&rule.select, items, &names, &in_config, diagnostics);
            Self { rule, in_config, has_matched: objects.is_empty().into(), objects }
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

/// Drops whole objects, and makes the edits that aren't removals.
fn prepare(
    config: &StripConfig,
    generated: Option<&Generated>,
    context: &Context,
    items: &mut Vec<Item>,
    diagnostics: &mut Sink,
) {
    let is_tailor = config.profile == Some(Profile::Tailor);
    let has_work = is_tailor || generated.is_some() || config.filters_by_owner();
    items.retain_mut(|item| {
        if !has_work || !item.is_rendered() {
            return true;
        }
        let generated = generated.and_then(|generated| generated.reason(item, context));
        if let Some(reason) = generated.or_else(|| is_tailor.then(|| tailor::reason_to_drop(item)).flatten()) {
            diagnostics.push(problem!(DroppedObject, "dropped {}: {reason}", item.reference()));
            return false;
        }
        if is_tailor && let Err(problem) = tailor::restore_images(item) {
            diagnostics.push(item.diagnose(&[], problem));
        }
        if config.filters_by_owner() {
            owners::trim_spec(config, item);
        }
        true
    });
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

fn strip(config: &StripConfig, context: &Context, schemas: &Schemas, items: &mut Vec<Item>, diagnostics: &mut Sink) {
    if config.filters_by_owner() {
        owners::check_managers(config, items, diagnostics);
    }
    let tables = config
        .drop_generated
        .then(Generated::load)
        .transpose()
        .and_then(|generated| Ok((generated, built_in(config, items)?)));
    let (generated, built_in) = match tables {
        Ok(tables) => tables,
        Err(cause) => {
            return diagnostics.push(problem!(SystemFailure, "the built-in strip rules are broken: {cause}"));
        }
    };
    let old_namespaces = if config.drop_namespace { namespaces::of(items) } else { HashSet::new() };
    prepare(config, generated.as_ref(), context, items, diagnostics);
    let removes = UserRule::all(config, false, items, context, diagnostics);
    let keeps = UserRule::all(config, true, items, context, diagnostics);
    let [own_removes, own_keeps] = [&removes, &keeps].map(|rules| UserRule::by_item(rules));
    let mut rules_by_kind: HashMap<(String, String), Vec<&Rule>> = HashMap::new();
    for (at, item) in items.iter_mut().enumerate() {
        if !item.is_rendered() {
            continue;
        }
        let mut removal = Removal::new(item);
        if config.filters_by_owner() {
            match owners::unwanted(config, item) {
                Ok(Some(unwanted)) => removal.doomed.extend(unwanted),
                Ok(None) => diagnostics.push(
                    item.diagnose(
                        &[],
                        problem!(UnknownAuthor, "all fields are kept, because nothing shows who owns them"),
                    )
                    .help("export with --show-managed-fields"),
                ),
                Err(problem) => diagnostics.push(item.diagnose_at(&["metadata", "managedFields"], problem)),
            }
            diagnostics.extend(owners::other_versions(config, item));
            owners::identity(item).iter().for_each(|location| removal.spare(location));
        }
        removal.doomed.extend(config.drop_namespace.then(|| item.root.locate(&["metadata", "namespace"])).flatten());
        for user in own_keeps.get(&at).into_iter().flatten() {
            let kept = user.rule.matches(item, &removal.doomed);
            if !kept.is_empty() {
                user.has_matched.set(true);
            }
            removal.kept.extend(kept);
        }
        // Built-in rules select by group and kind alone.
        let rules = rules_by_kind
            .entry((item.api_version().to_owned(), item.kind().to_owned()))
            .or_insert_with(|| built_in.iter().copied().filter(|rule| context.matches(&rule.select, item)).collect());
        for rule in rules {
            removal.add(rule);
        }
        removal.follow_mounts();
        for location in schemas.defaults_in(item) {
            if removal.is_unwanted_default(&location) {
                removal.doomed.insert(location);
            }
        }
        for user in own_removes.get(&at).into_iter().flatten() {
            if removal.add(user.rule) {
                user.has_matched.set(true);
            }
        }
        removal.spare_kept();
        diagnostics.extend(removal.doubts());
        let doomed = removal.finish();
        diagnostics.extend(istio::overwritten_fields(item, &doomed));
        item.root.remove_all(doomed);
    }
    if config.drop_namespace {
        namespaces::mentions(&old_namespaces, items, diagnostics);
    }
    for user in removes.iter().chain(&keeps).filter(|user| !user.has_matched.get()) {
        let paths: Vec<String> = user.rule.paths().map(Path::to_string).collect();
        diagnostics.push(
            context
                .diagnose_config(&user.in_config, problem!(UnmatchedRule, "no field matches {}", paths.join(" or "))),
        );
    }
}
