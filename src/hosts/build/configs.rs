//! Finds the config in an application's folder, and other signs that it uses this tool.

use std::path::{Path, PathBuf};

use crate::krm::{Diagnostic, Files, Input, Item, OPENING, Problem, Source, files};

/// The files at the top of `folder` that mention this tool's API group.
pub fn config_candidates(folder: &Path, diagnostics: &mut Vec<Diagnostic>) -> Vec<Source> {
    let paths = files::search(folder, |_| false, files::has_manifest_extension, &mut Vec::new());
    let Files { mut sources, mut faults, .. } = Files::read(&paths);
    diagnostics.append(&mut faults);
    sources.retain(|source| source.text().contains("prerender.krm/v"));
    sources
}

pub fn config_file(candidates: &[Source]) -> Result<Option<PathBuf>, Problem> {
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

/// A file in or below `folder` that holds a config or a reference.
pub fn file_that_needs_us(folder: &Path) -> Option<PathBuf> {
    let config = config_file(&config_candidates(folder, &mut Vec::new())).ok().flatten();
    let has_reference = |file: &PathBuf| files::read(file).is_ok_and(|source| source.text().contains(OPENING));
    config.or_else(|| files::files_at(folder, &mut Vec::new()).into_iter().find(has_reference))
}
