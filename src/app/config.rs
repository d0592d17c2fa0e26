//! Finds the `Render` config in an app's folder.

use std::path::{Path, PathBuf};

use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Files, Item, OPENING, Source, files};

/// The file at the top of `folder` that holds the config. A broken one counts, so that its fault is reported later.
pub fn in_folder(folder: &Path, diagnostics: &mut Sink) -> Result<Option<Source>, Problem> {
    let paths = files::search(folder, |_| false, files::has_manifest_extension, &mut Sink::default());
    let Files { mut sources, faults, .. } = Files::read(&paths);
    diagnostics.extend(faults);
    sources.retain(|source| {
        let mut faults = Sink::default();
        source.text().contains("prerender.krm/v") && (in_file(source, &mut faults).is_some() || !faults.is_empty())
    });
    if let [Source { name: first, .. }, Source { name: second, .. }, ..] = &sources[..] {
        return Err(problem!(InvalidConfig, "there is more than one Render config: {first} and {second}"));
    }
    Ok(sources.pop())
}

pub fn in_file<'a>(source: &'a Source, diagnostics: &mut Sink) -> Option<Item<'a>> {
    source.items(diagnostics).into_iter().find(Item::is_render_config)
}

/// The namespace that the folder's config names.
pub fn namespace_in(folder: &Path) -> Option<String> {
    let source = in_folder(folder, &mut Sink::default()).ok()??;
    let config = in_file(&source, &mut Sink::default())?;
    config.root.str_at(&["spec", "namespace"]).or(config.namespace()).map(str::to_owned)
}

/// A file in or below `folder` that holds a config or a reference.
pub fn file_that_needs_us(folder: &Path) -> Option<PathBuf> {
    let config = in_folder(folder, &mut Sink::default()).ok().flatten().and_then(|config| config.path);
    let has_reference = |file: &PathBuf| files::read(file).is_ok_and(|source| source.text().contains(OPENING));
    config.or_else(|| files::files_at(folder, &mut Sink::default()).into_iter().find(has_reference))
}
