//! What lies outside a render of the migrated folders, and would meet a reference that nothing fills.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::reading::{FluxBuild, Reading, is_flux_kustomization};
use super::syntax::has_placeholder;
use crate::app::build::{files_reached, is_kustomization, listing};
use crate::commands::migrate::draft::Draft;
use crate::diagnostics::{Sink, problem};
use crate::object::{Input, Item, OPENING, files};
use crate::system::paths::{from_here, real_path};
use crate::yaml::{Node, to_json};

fn components(kustomization: &Item, folder: &Path) -> Vec<PathBuf> {
    let names = kustomization.root.items_at(&["spec", "components"]).iter().filter_map(Node::as_str);
    names.map(|name| folder.join(name)).collect()
}

/// Flux applies a Kustomization's own patches and components to what was rendered.
pub fn refuse_what_flux_adds_later(reading: &Reading, diagnostics: &mut Sink) {
    let needs_variables = |text: &str| has_placeholder(text) || text.contains(OPENING);
    for FluxBuild { kustomization, app, .. } in reading.builds.iter().filter(|build| build.substitutes()) {
        let Some([Input::Path(folder)]) = app.as_ref().map(|app| &app.recipe.inputs[..]) else { continue };
        let has_one = |file: &PathBuf| files::read(file).is_ok_and(|source| needs_variables(source.text()));
        let in_components = files_reached(components(kustomization, folder)).iter().any(has_one);
        let is_set = |field: &&str| {
            kustomization.root.dig(&["spec", field]).is_some_and(|value| needs_variables(&to_json(value)))
        };
        for field in ["patches", "images"].into_iter().filter(is_set).chain(in_components.then_some("components")) {
            let owner = kustomization.reference();
            let problem = problem!(
                UnfinishedMigration,
                "the `{field}` of {owner} need its variables, and are no part of a render"
            );
            diagnostics.push(problem.help(format!("move them to the kustomization in {}", folder.display())));
        }
    }
}

/// A Kustomization that isn't among the paths may build the same base or component.
pub fn refuse_other_readers(reading: &Reading, drafts: &[Draft], diagnostics: &mut Sink) {
    let Some(top) = reading.builds.iter().find_map(|build| Some(build.app.as_ref()?.recipe.tenant.as_ref()?.root()))
    else {
        return;
    };
    let inputs = BTreeSet::from_iter(drafts.iter().filter_map(Draft::real_path));
    let changed = BTreeSet::from_iter(
        drafts.iter().filter(|draft| draft.finish() != draft.source.text()).filter_map(Draft::real_path),
    );
    let outside =
        files::files_at(top, &mut Sink::default()).into_iter().filter(|file| !inputs.contains(&real_path(file)));
    let sources = outside.filter_map(|file| files::read(&from_here(&file)).ok());
    for source in sources.filter(|source| !changed.is_empty() && source.text().contains("kustomize.toolkit.fluxcd.io"))
    {
        for other in source.items(&mut Sink::default()).iter().filter(|item| is_flux_kustomization(item)) {
            let path = other.root.str_at(&["spec", "path"]);
            let is_same = |build: &FluxBuild| {
                build.kustomization.name() == other.name() && build.kustomization.root.str_at(&["spec", "path"]) == path
            };
            let Some(folder) =
                path.map(|path| top.join(path.trim_start_matches('/'))).filter(|_| !reading.builds.iter().any(is_same))
            else {
                continue;
            };
            let listed =
                if is_kustomization(&folder) { Vec::new() } else { listing(&folder, top, "").unwrap_or_default() };
            let starts =
                listed.iter().map(|name| folder.join(name)).chain(components(other, &folder)).chain([folder.clone()]);
            if let Some(shared) = files_reached(starts.collect()).intersection(&changed).next() {
                let problem = problem!(
                    UnfinishedMigration,
                    "this Kustomization builds {} too, and would get its references as text",
                    from_here(shared).display()
                );
                let help = "name it among the paths; if you migrate it next, pass --waive unfinished-migration";
                diagnostics.push(problem.help(help).at(source.place_of(&other.root)));
            }
        }
    }
}
