//! Says what a build would read, before any program runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::kustomization::named_files;
use super::{KUSTOMIZATIONS, dependencies};
use crate::app::Recipe;
use crate::object::Input;
use crate::object::files::read_yaml;
use crate::system::paths::{real_path, tidy};
use crate::yaml::Node;

/// The real paths of the files that kustomize reads for a recipe. For a copy, they are those of the originals.
pub fn files_read(recipe: &Recipe) -> BTreeSet<PathBuf> {
    let [Input::Path(folder)] = &recipe.inputs[..] else { return BTreeSet::new() };
    let settings = &recipe.build.kustomize;
    let added = settings.flux.iter().flat_map(|flux| flux.listing.iter().flatten()).chain(&settings.components);
    let original = |file| recipe.copied_from.as_ref().and_then(|all| all.get(&file)).cloned().unwrap_or(file);
    files_reached(added.map(|name| folder.join(name)).chain([folder.clone()]).collect())
        .into_iter()
        .map(original)
        .collect()
}

/// The real paths of these files, and of those that the kustomizations among these folders lead to.
pub fn files_reached(mut pending: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let mut seen = BTreeSet::new();
    while let Some(path) = pending.pop().map(|path| real_path(&path)) {
        if seen.insert(path.clone()) && path.is_dir() {
            pending.extend(KUSTOMIZATIONS.iter().map(|name| path.join(name)).chain(named_paths(&path)));
        }
    }
    seen.into_iter().filter(|path| path.is_file()).collect()
}

/// The paths that the chart or kustomization in a real folder names. Not all of them need exist.
pub fn named_paths(folder: &Path) -> Vec<PathBuf> {
    let mut names = dependencies::local_paths(folder);
    for kustomization in KUSTOMIZATIONS.iter().filter_map(|name| read_yaml(&folder.join(name))) {
        names.extend(named_files(&kustomization).map(|(path, _)| path.to_owned()));
        // As in a build, every list is taken to name files.
        for section in kustomization.entries().iter().map(|section| &section.value) {
            names.extend(section.items().iter().filter_map(Node::scalar_text).map(String::from));
            let fields = section.items().iter().chain([section]).flat_map(Node::entries);
            let homes = fields.filter(|field| field.key.eq_ignore_ascii_case("chartHome"));
            names.extend(homes.filter_map(|home| home.value.as_str()).map(String::from));
        }
    }
    names.iter().filter(|name| Path::new(name).is_relative()).map(|name| tidy(&folder.join(name))).collect()
}
