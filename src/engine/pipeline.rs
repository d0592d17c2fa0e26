//! Runs the steps.

use super::steps::{Config, StepName};
use crate::functions::resolve::{EscapeLiterals, ResolveSettings};
use crate::functions::{Stage, Step};
use crate::krm::{Diagnostic, OPENING, did_you_mean};
use crate::references::Findings;
use crate::yaml::Node;

/// Each link in a chain of references between objects with preserved fields can take a round.
const MOST_ROUNDS: usize = 16;

/// Runs the config's steps, which `Config::complete` has settled.
pub fn run(config: &Config, stage: &mut Stage) {
    let (Some(names), Some(resolve)) = (&config.steps, &config.resolve) else { return };
    let mut steps: Vec<&dyn Step> = names.iter().filter_map(|&name| config.section(name)).collect();
    let has_reference = |path: &String| {
        let is_reference = |node: &Node| node.as_str().is_some_and(|text| text.contains(OPENING));
        stage.context.config_node(path).is_some_and(|setting| !setting.find_all(&is_reference).is_empty())
    };
    stage.settings_to_resolve =
        steps.iter().flat_map(|step| step.settings_with_references()).filter(has_reference).collect();
    let (resolve_settings, escape_literals) = (ResolveSettings(resolve), EscapeLiterals(resolve));
    if !names.contains(&StepName::Resolve) && !stage.settings_to_resolve.is_empty() {
        steps.insert(0, &resolve_settings);
    } else if names.contains(&StepName::Resolve) && stage.reader.defers_secrets() {
        steps.push(&escape_literals);
    }
    run_until_settled(&steps, stage);
    stage.reader.refuse_withheld_copies(&stage.items, &mut stage.diagnostics);
}

/// Most renders take one round. Another follows if a reference has read a field of which more is known by the end:
/// that `preserve` gives it another value, or that it is secret by its place.
fn run_until_settled(steps: &[&dyn Step], stage: &mut Stage) {
    let earlier_diagnostics = stage.diagnostics.len();
    for round in 1.. {
        for step in steps {
            step.run(stage);
        }
        if !stage.reader.learn_secret_places(&stage.items) && stage.overrides == stage.earlier_overrides {
            break;
        } else if round == MOST_ROUNDS {
            let error = Diagnostic::error("the references that read preserved fields don't settle on a value");
            stage
                .diagnostics
                .push(error.help("refer to single fields, and not to a map that holds the reference itself"));
            break;
        }
        stage.earlier_overrides = std::mem::take(&mut stage.overrides);
        (stage.items, stage.references) = (stage.original_items.read(), Findings::default());
        stage.diagnostics.truncate(earlier_diagnostics);
    }
}

/// A misspelt variable would leave a reference with its default.
pub fn warn_of_unread_variables(names: &[String], stage: &mut Stage) {
    let Some(read) = stage.references.variables_read.as_ref().filter(|_| !stage.has_failed()) else { return };
    for name in names.iter().filter(|name| !read.contains(*name)) {
        let not_given = read.iter().filter(|other| !stage.caller.variables.values.contains_key(*other));
        let hint = did_you_mean(name, not_given.map(String::as_str));
        stage.diagnostics.push(Diagnostic::warning(format!("the variable `{name}` is never used{hint}")));
    }
}
