//! `resolve`: replaces `$(ref:…)` with what it refers to.

mod config;
mod set;

pub use config::ResolveConfig;

use super::stage::{Stage, Step};
use crate::diagnostics::{Diagnostic, problem};
use crate::object::{Item, OPENING};
use crate::references::{self, Job, SetValue, Targets, Treatment};

impl Step for ResolveConfig {
    fn run(&self, stage: &mut Stage) {
        let mut treatments = self.treatments(stage);
        let scanned = stage.items.iter().zip(&treatments).filter(|(_, treatment)| treatment.is_scanned);
        stage.diagnostics.extend(scanned.flat_map(|(item, _)| warn_if_passed_over(item)));
        set::write(&self.set, stage, &mut treatments);
        let has_reference_in_name =
            |item: &Item| item.name().contains(OPENING) || item.namespace().is_some_and(|name| name.contains(OPENING));
        if stage.items.iter().any(has_reference_in_name) {
            self.resolve(stage, &mut treatments, Targets::Identities);
        }
        self.resolve(stage, &mut treatments, Targets::Everything);
    }
}

/// Some objects pass through untouched, though their authors may expect otherwise.
fn warn_if_passed_over(item: &Item) -> Vec<Diagnostic> {
    if item.is_template() && !item.came_from_server() {
        let message = "this OpenShift Template passes through as it is, and its objects are not made";
        let help = "convert it with `prerender migrate --from openshift`; \
            if it is meant, annotate it with `prerender.krm/skip: \"true\"`";
        vec![item.diagnose(&[], problem!(UnprocessedTemplate, "{message}").help(help))]
    } else if item.is_encrypted() {
        references::in_encrypted(item)
    } else {
        Vec::new()
    }
}

impl ResolveConfig {
    /// Resolves only the other steps' settings, in a run without this step.
    pub fn resolve_settings(&self, stage: &mut Stage) {
        let mut treatments = self.quiet_treatments(stage);
        self.resolve(stage, &mut treatments, Targets::Settings);
    }

    /// Ends a run that defers secrets: escapes the text that the second run would take for a reference.
    pub fn escape_literals(&self, stage: &mut Stage) {
        let treatments = self.quiet_treatments(stage);
        for (item, treatment) in stage.items.iter_mut().zip(&treatments) {
            references::escape_literals(item, treatment);
        }
    }

    /// Reports each reference that this step would work on in an object that is to be applied.
    pub fn refuse_unresolved(&self, stage: &mut Stage) {
        let treatments = self.treatments(stage);
        let applied = stage.items.iter().zip(&treatments).filter(|(item, _)| !item.is_local());
        stage.diagnostics.extend(applied.flat_map(|(item, treatment)| references::unresolved(item, treatment)));
    }

    /// For an export: warns of each text that this step would take for a reference, or for an escaped one.
    pub fn warn_of_lookalikes(&self, stage: &mut Stage) {
        let treatments = self.treatments(stage);
        let exported = stage.items.iter().zip(&treatments);
        stage.diagnostics.extend(exported.flat_map(|(item, treatment)| references::lookalikes(item, treatment)));
    }

    /// Works out which selectors choose which item.
    fn treatments(&self, stage: &mut Stage) -> Vec<Treatment> {
        let mut chosen = |selectors, name| {
            stage.context.select_any(selectors, &stage.items, &format!("/spec/resolve/{name}"), &mut stage.diagnostics)
        };
        let excluded = chosen(&self.exclude, "exclude");
        let inlined = chosen(&self.inline, "inline");
        let trusted = chosen(&self.allow_secrets_in, "allowSecretsIn");
        let treatment = |(at, item): (usize, &Item)| Treatment {
            is_scanned: !excluded[at] && item.annotation("prerender.krm/skip").is_none_or(|skip| skip != "true"),
            is_inlined: inlined[at],
            takes_secrets: trusted[at],
            ..Treatment::default()
        };
        stage.items.iter().enumerate().map(treatment).collect()
    }

    /// The same, with no warning about a selector that chooses nothing.
    fn quiet_treatments(&self, stage: &mut Stage) -> Vec<Treatment> {
        let earlier = std::mem::take(&mut stage.diagnostics);
        let treatments = self.treatments(stage);
        stage.diagnostics = earlier;
        treatments
    }

    fn resolve(&self, stage: &mut Stage, treatments: &mut [Treatment], targets: Targets) {
        // `Stage::plan` borrows the whole stage, so the job can't borrow these from it.
        let settings = stage.settings_to_resolve.clone();
        let overrides = std::mem::take(&mut stage.earlier_overrides);
        let set_values: Vec<_> =
            self.set.iter().map(|rule| SetValue { value: &rule.value, inside: rule.inside.as_ref() }).collect();
        let job = Job {
            targets,
            treatments,
            settings: &settings,
            variables: stage.variables,
            env: &self.env,
            env_from: &self.env_from,
            set_values: &set_values,
            overrides: &overrides,
            traces: stage.traces,
        };
        let resolution = stage.plan(|sources, diagnostics| references::resolve(&job, sources, diagnostics));
        for ((item, treatment), edits) in stage.items.iter_mut().zip(treatments).zip(resolution.edits) {
            if targets == Targets::Identities {
                treatment.resolved_fields = edits.resolved_fields(item);
            }
            edits.apply(item);
        }
        stage.references.extend(resolution.findings);
        stage.earlier_overrides = overrides;
    }
}
