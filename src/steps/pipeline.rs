//! Runs the steps that the config names.

use super::config::{Config, StepName};
use super::stage::{Stage, Step};
use crate::diagnostics::problem;
use crate::object::{Item, OPENING};
use crate::references::Findings;
use crate::references::unevaluated::variables_in;

use crate::yaml::Node;

/// Each link in a chain of references between objects with preserved fields can take a round.
const MOST_ROUNDS: usize = 16;

/// `read_again` gives the items as they were before any step. With a broken config, nothing runs.
pub fn run<'i>(stage: &mut Stage<'i, '_>, read_again: impl Fn() -> Vec<Item<'i>>) {
    let Some((config, resolve)) = stage.config.zip(stage.resolve_config()) else { return };
    let names = config.steps.as_deref().unwrap_or_default();
    let steps: Vec<&dyn Step> = names.iter().filter_map(|&name| config.section(name)).collect();
    let has_reference = |path: &String| {
        let is_reference = |node: &Node| node.as_str().is_some_and(|text| text.contains(OPENING));
        stage.context.config_node(path).is_some_and(|setting| !setting.find_all(&is_reference).is_empty())
    };
    stage.settings_to_resolve =
        steps.iter().flat_map(|step| step.settings_with_references()).filter(has_reference).collect();
    if steps.iter().any(|step| step.needs_originals()) {
        stage.originals.clone_from(&stage.items);
    }
    let resolves = names.contains(&StepName::Resolve);
    run_until_settled(stage, read_again, |stage| {
        if !resolves && !stage.settings_to_resolve.is_empty() {
            resolve.resolve_settings(stage);
        }
        steps.iter().for_each(|step| step.run(stage));
        if resolves && stage.reader.defers_secrets() {
            resolve.escape_literals(stage);
        }
    });
    stage.reader.refuse_withheld_copies(&stage.items, &mut stage.diagnostics);

    refuse_misspelt_names(config, stage);
}

/// Most renders take one round. Another follows if a reference has read a field of which more is known by the end:
/// that `preserve` gives it another value, or that it is secret by its place.
fn run_until_settled<'i>(stage: &mut Stage<'i, '_>, read_again: impl Fn() -> Vec<Item<'i>>, run: impl Fn(&mut Stage)) {
    let (earlier_diagnostics, earlier_findings) = (stage.diagnostics.len(), stage.references.clone());
    for round in 1.. {
        run(stage);
        if !stage.reader.learn_secret_places(&stage.items) && stage.overrides == stage.earlier_overrides {
            break;
        } else if round == MOST_ROUNDS {
            let problem = problem!(ReferenceCycle, "the references that read preserved fields don't settle on a value");
            let help = "refer to single fields, and not to a map that holds the reference itself";
            return stage.diagnostics.push(problem.help(help));
        }
        stage.earlier_overrides = std::mem::take(&mut stage.overrides);
        stage.items = read_again();
        stage.references = earlier_findings.clone();
        stage.diagnostics.truncate(earlier_diagnostics);
    }
}

/// After a failure, the references that would have read a name may not have been reached.
fn refuse_misspelt_names(config: &Config, stage: &mut Stage) {
    if stage.has_failed() {
        return;
    }
    let in_paths: Vec<&str> = config.fixture_paths().chain(config.var_file_paths()).flat_map(variables_in).collect();
    let Findings { variables_read, near_misses, .. } = &stage.references;
    stage.diagnostics.extend(near_misses.errors(|name| variables_read.contains(name) || in_paths.contains(&name)));
}
