//! Says what a build would take from outside its folder, before any program runs.

use std::path::{Path, PathBuf};

use super::kustomization::named_files;
use super::{KUSTOMIZATIONS, dependencies};
use crate::object::files::read_yaml;
use crate::system::paths::tidy;
use crate::yaml::Node;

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
