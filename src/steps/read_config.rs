//! Reads the `Render` config, and settles which steps run.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::config::{Config, Fixture, StepName};
use super::preserve::PreserveConfig;
use super::strip::StripConfig;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{API_VERSION, Item, read_settings};
use crate::references::{EnvEntry, misplaced_options};
use crate::yaml::{Location, Node, Value};

/// Configures `prerender`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename = "Render", deny_unknown_fields, rename_all = "camelCase")]
#[expect(dead_code, reason = "the envelope is here to be checked and described")]
struct RenderDocument {
    #[schemars(extend("const" = API_VERSION))]
    api_version: String,
    #[schemars(extend("const" = "Render"))]
    kind: String,
    metadata: Option<BTreeMap<String, Value>>,
    spec: Option<Config>,
}

/// What the caller adds to the config's steps.
#[derive(Clone, Default)]
pub struct StepOptions {
    /// The steps to run in place of those that the config names.
    pub only: Option<Vec<StepName>>,
    pub strip: StripConfig,
    pub preserve: PreserveConfig,
}

/// `fixtures:` or a section's `env:` with nothing under it counts as left out.
fn blank_fields(root: &Node) -> Vec<Location> {
    let sections = root.entries_at(&["spec"]).iter();
    let fields =
        sections.flat_map(|section| section.value.entries().iter().map(|field| vec!["spec", &section.key, &field.key]));
    let all = fields.chain(["fixtures", "schemas", "kinds", "waive"].map(|list| vec!["spec", list]));
    all.filter(|keys| root.dig(keys).is_some_and(Node::is_null)).filter_map(|keys| root.locate(&keys)).collect()
}

impl Config {
    /// None if it is too broken to go on with.
    pub fn read(item: &Item, diagnostics: &mut Sink) -> Option<Self> {
        if item.api_version() != API_VERSION || !item.is_render_config() {
            let found = format!("a `{}` of {}", item.kind(), item.api_version());
            let problem = problem!(InvalidConfig, "a config is a `Render` of {API_VERSION}, not {found}");
            diagnostics.push(item.diagnose_at(&["kind"], problem));
            return None;
        }
        let mut skipped = blank_fields(&item.root);
        for (location, problem) in misplaced_options(&item.root, "/spec/resolve") {
            diagnostics.push(item.diagnose(&location, problem));
            skipped.push(location);
        }
        let report = |location: &[usize], problem| diagnostics.push(item.diagnose(location, problem));
        read_settings(&item.root, skipped, report).map(|render: RenderDocument| render.spec.unwrap_or_default())
    }

    /// Only once the config is complete.
    pub fn runs(&self, step: StepName) -> bool {
        self.steps.iter().flatten().any(|other| *other == step)
    }

    pub fn var_file_paths(&self) -> impl Iterator<Item = &str> {
        self.resolve.iter().flat_map(|resolve| &resolve.var_files).map(String::as_str)
    }

    pub fn fixture_paths(&self) -> impl Iterator<Item = &str> {
        self.fixtures.iter().filter_map(|fixture| if let Fixture::Path(path) = fixture { Some(&**path) } else { None })
    }

    /// Adds a ConfigMap's data as variables, as kpt's `-- key=value` sends them.
    pub fn add_variables(&mut self, config_map: &Item) {
        let entries = config_map.root.entries_at(&["data"]).iter().map(|entry| EnvEntry {
            name: entry.key.to_string(),
            value: Some(entry.value.written_text().map_or_else(|| entry.value.to_value(), |text| (*text).into())),
            ..EnvEntry::default()
        });
        self.resolve.get_or_insert_default().env.extend(entries);
    }

    /// Adds what the caller asks for. Afterwards `steps` lists those that run, in order, and each has its section.
    pub fn complete(&mut self, options: &StepOptions, diagnostics: &mut Sink) {
        if options.only.is_none() {
            diagnostics.extend(self.refuse_idle_sections(options));
        }
        self.ensure_section(StepName::Resolve);
        self.strip.get_or_insert_default().extend(options.strip.clone());
        if !options.preserve.names_nothing() {
            self.preserve.get_or_insert_default().extend(options.preserve.clone());
            if let Some(steps) = &mut self.steps {
                steps.push(StepName::Preserve);
            }
        }
        let has_section = |name: &StepName| self.section(*name).is_some_and(|section| !section.is_empty());
        let with_sections = || StepName::ALL.iter().map(|(name, ..)| *name).filter(has_section).collect();
        let mut steps: Vec<StepName> = options.only.clone().or(self.steps.clone()).unwrap_or_else(with_sections);
        steps.sort_unstable();
        steps.dedup();
        if steps.contains(&StepName::Preserve) && self.preserve.is_none() {
            let help = "pass --preserve, --keep-live, --manager, --preset or --overlay, or add a `preserve` section";
            diagnostics.push(problem!(InvalidConfig, "nothing is named to be preserved").help(help));
        }
        steps.iter().for_each(|&name| self.ensure_section(name));
        if let Some(strip) = &mut self.strip {
            strip.may_guess = steps == [StepName::Strip];
        }
        self.steps = Some(steps);
    }

    /// An error for each section with rules whose step `steps` leaves out. `resolve` also serves the other steps.
    fn refuse_idle_sections(&self, options: &StepOptions) -> Vec<Problem> {
        let is_listed = |step| {
            self.steps.is_none() || self.runs(step) || (step == StepName::Preserve && !options.preserve.names_nothing())
        };
        let has_rules = |step| match step {
            StepName::Resolve => {
                self.resolve.as_ref().is_some_and(|resolve| !resolve.set.is_empty() || !resolve.inline.is_empty())
            }
            StepName::Strip => self.strip.iter().chain([&options.strip]).any(StripConfig::removes_more),
            StepName::Preserve => self.preserve.as_ref().is_some_and(|preserve| !preserve.names_nothing()),
            _ => self.section(step).is_some_and(|section| !section.is_empty()),
        };
        let error = |(_, name, _): &(_, &str, _)| {
            problem!(IgnoredConfig, "the rules for `{name}` have no effect, because the config's `steps` leave it out")
                .help(format!("add `{name}` to `steps`, or remove the rules"))
        };
        StepName::ALL.iter().filter(|(step, ..)| !is_listed(*step) && has_rules(*step)).map(error).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        crate::published_schemas::assert_schema_is_published::<super::RenderDocument>("render");
    }
}
