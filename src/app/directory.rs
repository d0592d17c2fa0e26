//! Reads a folder of plain manifests.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::DirEntry;

use super::unbuilt;
use crate::diagnostics::{Problem, problem};
use crate::object::Source;
use crate::object::files::{self, Files};
use crate::yaml;

const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    /// Whether the folders below are read. None reads those that aren't hidden, as the command line does.
    pub recurses: Option<bool>,
    /// As in Argo CD, links to folders and files with extensions in capitals are skipped.
    pub is_as_argocd: bool,
    /// Patterns for a file's path from the folder, in which `*` also matches `/`.
    pub include: Option<String>,
    pub exclude: Option<String>,
}

fn matcher(pattern: Option<&str>) -> Result<Option<GlobMatcher>, Problem> {
    let Some(pattern) = pattern else { return Ok(None) };
    // To Argo CD, `**/` doesn't match the top folder.
    let glob = GlobBuilder::new(&pattern.replace("**", "*")).empty_alternates(true).build();
    Ok(Some(glob.map_err(|error| problem!(InvalidOption, "{error}"))?.compile_matcher()))
}

/// Gives the kustomizations, charts and Jsonnet among the files that are not left out.
pub fn read(folder: &Path, settings: &Settings, input: &mut Files) -> Result<Vec<PathBuf>, Problem> {
    let include = matcher(settings.include.as_deref())?;
    let exclude = matcher(settings.exclude.as_deref())?;
    let enters_links = settings.recurses != Some(false) && !settings.is_as_argocd;
    let is_wanted = |path: &Path| {
        let inside = path.strip_prefix(folder).unwrap_or(path);
        let has_capitals = path.extension().is_some_and(|extension| extension != extension.to_ascii_lowercase());
        let is_read = (files::has_manifest_extension(path) || unbuilt::is_recipe(path))
            && !(settings.is_as_argocd && has_capitals)
            && include.as_ref().is_none_or(|include| include.is_match(inside));
        (is_read || (enters_links && files::may_be_lost_folder(path)))
            && !exclude.as_ref().is_some_and(|exclude| exclude.is_match(inside))
    };
    let enters = |entry: &DirEntry| {
        settings.recurses.unwrap_or(!files::is_hidden(entry))
            && entry.file_name() != ".git"
            && !(settings.is_as_argocd && entry.path_is_symlink())
    };
    let mut found = files::search(folder, enters, is_wanted, &mut input.faults);
    let recipes = found.iter().filter(|path| unbuilt::is_recipe(path)).cloned().collect();
    found.retain(|path| files::has_manifest_extension(path));
    input.add_files(folder, found);
    input.sources.retain(|source| {
        if is_unrelated(source) {
            let name = &source.name;
            input.faults.push(problem!(SkippedDocument, "skipped {name}, which is neither valid YAML nor a manifest"));
            return false;
        }
        !source.text().contains(SKIP_MARKER)
    });
    Ok(recipes)
}

/// Whether a file is broken YAML that looks like no manifest, such as another tool's template.
/// A broken manifest must stay an error, or its objects would be pruned.
fn is_unrelated(source: &Source) -> bool {
    let is_json = source.path.as_deref().and_then(Path::extension).is_some_and(|extension| extension == "json");
    let may_be_manifest =
        is_json || ["apiVersion:", "kind:", "metadata:"].iter().all(|key| source.text().contains(key));
    !may_be_manifest && yaml::parse(source.text()).into_iter().any(|document| document.is_err())
}
