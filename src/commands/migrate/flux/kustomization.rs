//! What a kustomization adds to the text in which Flux substitutes, which is the output of its build.

use std::path::PathBuf;

use crate::app::deployer::opts_out;
use crate::commands::migrate::draft::{Draft, Spot};
use crate::object::Item;
use crate::system::paths::real_path;

/// A file that a kustomization reads as a patch, or into a generated object.
pub struct UsedFile {
    /// Where the kustomization names it.
    pub spot: Spot,
    pub name: String,
    pub real_path: PathBuf,
    pub is_substituted: bool,
}

/// The file `kustomization.yaml` needs no `kind`.
pub fn is_kustomization(item: &Item, draft: &Draft) -> bool {
    let file_stem = draft.source.path.as_ref().and_then(|path| path.file_stem());
    match item.kind() {
        "" => file_stem.is_some_and(|name| name == "kustomization"),
        kind => matches!(kind, "Kustomization" | "Component") && item.group() != "kustomize.toolkit.fluxcd.io",
    }
}

/// Each generator, and whether Flux substitutes in what it makes. A generated Secret is base64, so it never does there.
pub fn generators(draft: &Draft, kustomization: &Spot) -> Vec<(Spot, bool)> {
    let opts_out = |spot: &Spot, key: &str| draft.node(spot).get(key).is_some_and(opts_out);
    let config_maps = draft.children(kustomization, &["configMapGenerator"]).into_iter().map(|generator| {
        let is_substituted = !opts_out(kustomization, "generatorOptions") && !opts_out(&generator, "options");
        (generator, is_substituted)
    });
    let secrets = draft.children(kustomization, &["secretGenerator"]).into_iter().map(|generator| (generator, false));
    config_maps.chain(secrets).collect()
}

pub fn used_files(draft: &Draft, kustomization: &Spot) -> Vec<UsedFile> {
    let Some(folder) = draft.source.path.as_deref().and_then(std::path::Path::parent) else { return Vec::new() };
    let mut spots = Vec::new();
    for (generator, is_substituted) in generators(draft, kustomization) {
        let listed = ["files", "envs"].map(|list| draft.children(&generator, &[list])).concat();
        spots.extend(listed.into_iter().chain(draft.find(&generator, &["env"])).map(|spot| (spot, is_substituted)));
    }
    let patches =
        ["patches", "patchesJson6902", "patchesStrategicMerge"].map(|list| draft.children(kustomization, &[list]));
    spots.extend(patches.concat().into_iter().map(|patch| (draft.find(&patch, &["path"]).unwrap_or(patch), true)));
    let file = |(spot, is_substituted): (Spot, bool)| {
        // A generator's file may be given as `KEY=PATH`.
        let name = draft.node(&spot).as_str()?.rsplit('=').next()?.to_owned();
        let path = folder.join(&name);
        path.is_file().then(|| UsedFile { spot, name, real_path: real_path(&path), is_substituted })
    };
    spots.into_iter().filter_map(file).collect()
}
