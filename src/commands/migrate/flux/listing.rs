//! In a folder with no kustomization, Flux takes hidden files and no JSON. A render does the opposite.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::reading::Reading;
use crate::app::build::{is_kustomization, listing};
use crate::commands::migrate::draft::Draft;
use crate::diagnostics::{Sink, problem};
use crate::object::{Input, files};
use crate::system::paths::tidy;

pub fn refuse_other_files(reading: &Reading, drafts: &[Draft], diagnostics: &mut Sink) {
    let mut listings = Vec::new();
    for recipe in reading.builds.iter().filter_map(|build| Some(&build.app.as_ref()?.recipe)) {
        let listed = recipe.build.kustomize.flux.as_ref().and_then(|flux| flux.listing.clone());
        if let ([Input::Path(folder)], Some(listed), None) = (&recipe.inputs[..], listed, &recipe.copied_from) {
            listings.push((folder.clone(), listed));
        }
    }
    if !reading.is_followed() {
        let folders = BTreeSet::from_iter(drafts.iter().filter_map(|draft| draft.source.found_in.as_ref()));
        for folder in folders.into_iter().filter(|folder| !is_kustomization(folder)) {
            listings.extend(diagnostics.ok(listing(folder, folder, "")).map(|listed| (folder.clone(), listed)));
        }
    }
    for (folder, listed) in listings {
        let (built, theirs): (BTreeSet<PathBuf>, _) =
            listed.iter().map(|name| tidy(&folder.join(name))).partition(|path| path.is_dir());
        let ours = files::files_at(&folder, &mut Sink::default()).into_iter().map(|file| tidy(&file));
        let ours = BTreeSet::from_iter(ours.filter(|file| !built.iter().any(|inner| file.starts_with(inner))));
        for file in theirs.symmetric_difference(&ours).filter(|file| has_objects(file)) {
            let (effect, help) = match theirs.contains(file) {
                true => ("Flux applies, and a render would pass over", "give it a name that doesn't start with a dot"),
                false => ("Flux passes over, and a render would take", "move it out of that folder"),
            };
            let help = format!("{help}, or give {} a kustomization", folder.display());
            diagnostics.push(problem!(UnfinishedMigration, "{} has objects that {effect}", file.display()).help(help));
        }
    }
}

fn has_objects(file: &Path) -> bool {
    let Ok(source) = files::read(file) else { return false };
    source.items(&mut Sink::default()).iter().any(|item| !item.kind().is_empty() && !item.is_local())
}
