//! `resolve`: replaces `$(ref:…)` with what it refers to.

mod config;
mod set;

pub use config::ResolveConfig;

use super::stage::{Stage, Step};
use crate::diagnostics::{Diagnostic, problem};
use crate::object::{Item, OPENING, Selector};
use crate::references::{self, Job, SetValue, Targets, Treatment};
use crate::yaml::{Node, Path};

/// The annotation that keeps an object from being scanned for references.
pub const SKIP: &str = "prerender.krm/skip";

impl Step for ResolveConfig {
    fn run(&self, stage: &mut Stage) {
        let mut treatments = self.treatments(stage);

        set::write(&self.set, stage, &mut treatments);
        let has_reference_in_name =
            |item: &Item| item.name().contains(OPENING) || item.namespace().is_some_and(|name| name.contains(OPENING));
        if stage.items.iter().any(has_reference_in_name) {
            self.resolve(stage, &mut treatments, Targets::Identities);
        }
        self.resolve(stage, &mut treatments, Targets::Everything);
    }
}

fn unprocessed_template(item: &Item) -> Diagnostic {
    let problem =
        problem!(UnprocessedTemplate, "this OpenShift Template would pass through, and its objects not be made").help(
            "convert it with `prerender migrate --from openshift`; \
        if it is meant for a catalogue, annotate it with `prerender.krm/skip: \"true\"`",
        );
    item.diagnose(&[], problem)
}

impl ResolveConfig {
    /// Resolves only the other steps' settings, in a run without this step.
    pub fn resolve_settings(&self, stage: &mut Stage) {
        let mut treatments = self.quiet_treatments(stage);
        self.resolve(stage, &mut treatments, Targets::Settings);
    }

    /// The items are a chart's values. For each, `left` are the fields that stay as they are written.
    ///
    /// What looks like a reference in the result is escaped, since the chart's output is resolved in its turn.
    pub fn resolve_values(&self, stage: &mut Stage, left: &[Vec<Path>]) {
        for (item, paths) in stage.items.iter_mut().zip(left) {
            for location in Vec::from_iter(paths.iter().flat_map(|path| path.find(&item.root))) {
                item.root.at_mut(&location).into_iter().for_each(Node::mark_deferred);
            }
        }
        let treatment = |_| Treatment { is_scanned: true, takes_secrets: true, ..Treatment::default() };
        let mut treatments = Vec::from_iter(stage.items.iter().map(treatment));
        self.resolve(stage, &mut treatments, Targets::Values);
        for (item, treatment) in stage.items.iter_mut().zip(&treatments) {
            references::escape_literals(item, treatment);
        }
    }

    /// Ends a run that defers secrets: escapes the text that the second run would take for a reference.
    pub fn escape_literals(&self, stage: &mut Stage) {
        let treatments = self.quiet_treatments(stage);
        for (item, treatment) in stage.items.iter_mut().zip(&treatments) {
            references::escape_literals(item, treatment);
        }
    }

    /// Reports what its author expects this step to work on, and what the step would pass over.
    pub fn refuse_unresolvable(&self, stage: &mut Stage) {
        let templates = self.refuse_unresolvable_references(stage).into_iter().map(|at| &stage.items[at]);
        let errors = templates.filter(|item| item.is_template() && !item.came_from_server()).map(unprocessed_template);
        stage.diagnostics.extend(errors);
    }

    /// Reports each reference that is still in an object that is to be applied.
    pub fn refuse_unresolved(&self, stage: &mut Stage) {
        self.refuse_unresolvable_references(stage);
        let treatments = self.quiet_treatments(stage);
        let applied = stage.items.iter().zip(&treatments).filter(|(item, _)| !item.is_local());
        stage.diagnostics.extend(applied.flat_map(|(item, treatment)| references::unresolved(item, treatment)));
    }

    /// Gives the positions of the items that are scanned for references.
    fn refuse_unresolvable_references(&self, stage: &mut Stage) -> Vec<usize> {
        let treatments = self.quiet_treatments(stage);
        let is_scanned = |&at: &usize| treatments[at].is_scanned && !stage.items[at].is_tool_config();
        let scanned: Vec<usize> = (0..treatments.len()).filter(is_scanned).collect();
        let config = stage.context.config.iter().filter(|config| config.is_render_config());
        stage
            .diagnostics
            .extend(scanned.iter().map(|&at| &stage.items[at]).chain(config).flat_map(references::unresolvable));
        scanned
    }

    /// Works out which selectors choose which item.
    fn treatments(&self, stage: &mut Stage) -> Vec<Treatment> {
        let mut chosen = |selectors, name| {
            stage.context.select_any(selectors, &stage.items, &format!("/spec/resolve/{name}"), &mut stage.diagnostics)
        };
        let excluded = chosen(&self.exclude, "exclude");
        let inlined = chosen(&self.inline, "inline");
        // If one of these is misspelt, the secret that it was to allow is refused.
        let holders = Vec::from_iter(
            self.allow_secrets_in.iter().map(|selector| Selector { optional: true, ..selector.clone() }),
        );
        let trusted = chosen(&holders, "allowSecretsIn");
        let treatment = |(at, item): (usize, &Item)| Treatment {
            is_scanned: !excluded[at] && item.annotation(SKIP).is_none_or(|skip| skip != "true"),
            is_inlined: inlined[at],
            takes_secrets: trusted[at],
            ..Treatment::default()
        };
        stage.items.iter().enumerate().map(treatment).collect()
    }

    /// The same, with no message about a selector that chooses nothing.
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
        let set_values: Vec<_> = self
            .set
            .iter()
            .map(|rule| SetValue { value: &rule.value, inside: rule.inside.as_ref(), is_optional: rule.optional })
            .collect();
        let job = Job {
            targets,
            treatments,
            settings: &settings,
            variables: stage.variables,
            env: &self.env,
            env_from: &self.env_from,
            set_values: &set_values,
            overrides: &overrides,
            external_stores: &self.external_stores,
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
