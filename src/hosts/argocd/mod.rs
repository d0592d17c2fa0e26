//! An Argo CD config management plugin.
//!
//! Tenants share the sidecar. The repository, the parameters and `ARGOCD_ENV_*` are theirs; only the flags are the operator's.

mod application;
mod build;

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::engine::{Options, read_config};
use crate::krm::{Diagnostic, Files, Input, Item, OPENING, Problem, Repository, Source, files};
use crate::yaml::Value;
use application::{Application, VALUES_FILES};

/// Builds the application in the working folder, and adds it to the operator's `options`.
pub fn prepare(options: &mut Options) -> Result<(), Problem> {
    let application = Application::from_environment()?;
    let repository = Repository::around_working_folder(&application.source_path)?;
    repository.admit(Path::new("."))?;
    let config = config_file(&top_level_files(&mut options.input.faults)?)?;
    match build::run(&application, &repository)? {
        Some(built) => options.input.add(Ok(built)),
        None => options.input.add_path(Path::new(".")),
    }
    options.config = config.map(|path| Files::read([path]));
    // With no grant at all, nothing is read.
    let grants = options.policy.grants.get_or_insert_default();
    grants.extend(application.namespace.iter().filter_map(|namespace| namespace.parse().ok()));
    for (name, value) in application.variables {
        options.caller.variables.entry(name).or_insert(value);
    }
    (options.namespace, options.repository) = (application.namespace, Some(repository));
    Ok(())
}

/// The files at the top of the application's folder that mention this tool's API group.
fn top_level_files(diagnostics: &mut Vec<Diagnostic>) -> Result<Vec<Source>, Problem> {
    let entries = std::fs::read_dir(".").map_err(|error| format!("can't read the application's folder: {error}"))?;
    let mut paths: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_file() && files::has_manifest_extension(path))
        .collect();
    paths.sort();
    let Files { mut sources, mut faults, .. } = Files::read(&paths);
    diagnostics.append(&mut faults);
    sources.retain(|source| source.text().contains("prerender.krm/v"));
    Ok(sources)
}

fn config_file(candidates: &[Source]) -> Result<Option<PathBuf>, Problem> {
    // A broken config counts as one, so that it is reported and not passed over.
    let holds_config = |source: &&Source| {
        let mut faults = Vec::new();
        Input::read(std::slice::from_ref(*source), &mut faults).1.iter().any(Item::is_render_config)
            || !faults.is_empty()
    };
    match candidates.iter().filter(holds_config).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [only] => Ok(only.path.clone()),
        [first, second, ..] => {
            Err(format!("there is more than one Render config: {} and {}", first.name, second.name).into())
        }
    }
}

/// Announces a chart's value files, and each variable that the config defines.
pub fn parameters(diagnostics: &mut Vec<Diagnostic>) -> Result<Vec<Json>, Problem> {
    Repository::around_working_folder(&std::env::var("ARGOCD_APP_SOURCE_PATH").unwrap_or_default())?
        .admit(Path::new("."))?;
    let mut announced = Vec::new();
    if build::is_chart() {
        let tooltip = "Value files for Helm, from the chart's folder. Later ones win.";
        announced.push(
            json!({"name": VALUES_FILES, "title": "Values files", "tooltip": tooltip, "collectionType": "array"}),
        );
    }
    let sources = top_level_files(diagnostics)?;
    let items = Input::read(&sources, diagnostics).1;
    let config = items.iter().find(|item| item.is_render_config()).and_then(|item| read_config(item, diagnostics));
    for entry in config.iter().flat_map(|config| &config.resolve).flat_map(|resolve| &resolve.env) {
        let mut parameter =
            json!({"name": entry.name, "title": entry.name, "tooltip": format!("Sets $(ref:{}).", entry.name)});
        if let Some(text) = entry.value.as_ref().and_then(Value::scalar_text).filter(|text| !text.contains(OPENING)) {
            parameter["string"] = json!(text);
        }
        announced.retain(|earlier| earlier["name"] != parameter["name"]);
        announced.push(parameter);
    }
    Ok(announced)
}
