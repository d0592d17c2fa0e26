//! Finds the `Render` config in an app's folder.

use std::path::{Path, PathBuf};

use crate::diagnostics::{Problem, Sink, is_typo, problem};
use crate::object::{CONFIG_FILE, Files, Item, OPENING, Source, files};
use crate::yaml::{self, Node};

/// The files at the top of `folder` that hold a config. A broken one counts, so that its fault is reported later.
pub fn all_in_folder(folder: &Path, diagnostics: &mut Sink) -> Vec<Source> {
    let paths = files::search(folder, |_| false, files::has_manifest_extension, &mut Sink::default());
    let Files { mut sources, faults, .. } = Files::read(&paths);
    diagnostics.extend(faults);
    sources.retain(|source| {
        let mut faults = Sink::default();
        may_be_meant_as_config(source) && (in_file(source, &mut faults).is_some() || !faults.is_empty())
    });
    sources
}

/// The folder has other tools' files too, whose faults as manifests mean nothing. A misspelt config must still be found.
fn may_be_meant_as_config(source: &Source) -> bool {
    let is_nearly_ours = |root: &Node| {
        let field = |key: &str| {
            let entry = root.entries().iter().find(|entry| entry.key.eq_ignore_ascii_case(key));
            entry.and_then(|entry| entry.value.as_str()).unwrap_or_default().trim().to_lowercase()
        };
        let kind = field("kind");
        field("apiVersion").contains("prerender") || kind == "render" || is_typo(&kind, "render")
    };
    let has_usual_name = source.path.as_ref().is_some_and(|path| path.ends_with(CONFIG_FILE));
    // Parsing each manifest once more would be felt. One mistake leaves either the kind or the group with this word.
    let has_word = || source.text().as_bytes().windows(6).any(|word| word.eq_ignore_ascii_case(b"render"));
    source.text().contains("prerender.krm/v")
        || ((has_usual_name || has_word())
            && yaml::parse(source.text())
                .into_iter()
                .any(|parsed| parsed.map_or(has_usual_name, |document| is_nearly_ours(&document.root))))
}

/// The file at the top of `folder` that holds the config.
pub fn in_folder(folder: &Path, diagnostics: &mut Sink) -> Result<Option<Source>, Problem> {
    let mut sources = all_in_folder(folder, diagnostics);
    if let [Source { name: first, .. }, Source { name: second, .. }, ..] = &sources[..] {
        return Err(problem!(InvalidConfig, "there is more than one Render config: {first} and {second}"));
    }
    Ok(sources.pop())
}

pub fn in_file<'a>(source: &'a Source, diagnostics: &mut Sink) -> Option<Item<'a>> {
    source.items(diagnostics).into_iter().find(Item::is_render_config)
}

/// A file in or below `folder` that holds a config or a reference.
pub fn file_that_needs_us(folder: &Path) -> Option<PathBuf> {
    let config = in_folder(folder, &mut Sink::default()).ok().flatten().and_then(|config| config.path);
    let has_reference = |file: &PathBuf| files::read(file).is_ok_and(|source| source.text().contains(OPENING));
    config.or_else(|| files::files_at(folder, &mut Sink::default()).into_iter().find(has_reference))
}
