//! What Flux or Argo CD does to the objects of a build, before it applies them.

mod data;
pub mod envsubst;
mod release_values;
mod substitution;
mod variables;

use std::collections::HashSet;
use std::sync::Arc;

use crate::diagnostics::{Sink, is_typo, problem};
use crate::object::{Input, Item};
use crate::sources::Wanted;
use crate::steps::Stage;
use crate::yaml::Path;
pub use data::{Data, FLUX_NAMESPACE};
pub use release_values::{ReleaseValues, merge as merge_values};
pub use substitution::{OPT_OUT, is_opted_out, opts_out};
pub use variables::{FluxVariables, VariableSource};

/// The object that has an app deployed.
#[derive(Clone)]
pub enum Deployer {
    Kustomization(Item<'static>),
    HelmRelease(Item<'static>),
    Application(Item<'static>),
    /// A person has applied the folder from which all else follows.
    Bootstrap,
}

/// The kinds that make Kustomizations or Applications from templates.
const GENERATORS: [(&str, &str); 3] = [
    ("argoproj.io", "ApplicationSet"),
    ("fluxcd.controlplane.io", "ResourceSet"),
    ("templates.weave.works", "GitOpsSet"),
];

pub fn is_generator(api_version: &str, kind: &str) -> bool {
    api_version.split_once('/').is_some_and(|(group, _)| GENERATORS.contains(&(group, kind)))
}

pub fn is_flux_source(item: &Item) -> bool {
    ["source.toolkit.fluxcd.io", "source.extensions.fluxcd.io"].contains(&item.group())
}

/// A config that runs no step, since Flux and Argo CD run none.
pub fn no_steps() -> Input {
    let text = "{apiVersion: prerender.krm/v1, kind: Render, spec: {steps: []}}";
    Input::Text { name: "<no steps>".into(), text: Arc::from(text) }
}

impl Deployer {
    fn variant_for(item: &Item) -> Option<fn(Item<'static>) -> Self> {
        match (item.group(), item.kind()) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Kustomization),
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("argoproj.io", "Application") => Some(Self::Application),
            _ => None,
        }
    }

    pub fn is_one(item: &Item) -> bool {
        Self::variant_for(item).is_some()
    }

    /// None unless `item` is of such a kind. The copy keeps its marks.
    pub fn of(item: &Item) -> Option<Self> {
        Some(Self::variant_for(item)?(item.with_root(item.to_typed_value())))
    }

    pub fn object(&self) -> Option<&Item<'static>> {
        match self {
            Self::Kustomization(object) | Self::HelmRelease(object) | Self::Application(object) => Some(object),
            Self::Bootstrap => None,
        }
    }

    pub fn is_release(&self) -> bool {
        matches!(self, Self::HelmRelease(_))
    }

    /// Whether what SOPS has encrypted is decrypted for it.
    pub fn decrypts(&self) -> bool {
        !matches!(self, Self::Kustomization(object) if object.root.dig(&["spec", "decryption"]).is_none())
    }

    /// The ConfigMaps and Secrets that it takes variables or values from.
    pub fn wanted(&self) -> impl Iterator<Item = Wanted> {
        let lists = [variables::SUBSTITUTE_FROM, release_values::VALUES_FROM];
        self.object().into_iter().flat_map(move |object| {
            let entries = lists.into_iter().flat_map(|keys| object.root.items_at(keys));
            entries.filter_map(|entry| data::wanted(object, entry))
        })
    }

    /// For a folder, no secret value and no stand-in is substituted.
    pub fn finish(&self, stage: &mut Stage, is_for_folder: bool) {
        match self {
            Self::Kustomization(object) if !stage.is_incomplete => {
                if !self.decrypts() {
                    refuse_encrypted_secrets(stage);
                }
                substitution::substitute(object, stage, is_for_folder);
            }
            Self::Application(_) => keep_last_copies(stage),
            _ => {}
        }
        self.object().inspect(|object| add_common_metadata(object, stage));
        self.name_what_is_not_followed(&stage.items, &mut stage.diagnostics);
    }

    fn name_what_is_not_followed(&self, items: &[Item], diagnostics: &mut Sink) {
        for item in items.iter().filter(|item| !item.is_local()) {
            let cause = if is_generator(item.api_version(), item.kind()) {
                "its templates aren't run"
            } else if self.is_release() && Self::is_one(item) {
                "it comes from a HelmRelease's chart"
            } else if item.group().ends_with(".toolkit.fluxcd.io") && is_misspelt_deployer(item) {
                "Flux has no such kind"
            } else if item.group() == "argoproj.io" && is_misspelt_application(item.kind()) {
                "Argo CD has no such kind"
            } else {
                continue;
            };
            let problem = problem!(NotFollowed, "{} isn't followed, since {cause}", item.reference());
            diagnostics.push(
                problem
                    .help(NOT_FOLLOWED_HELP)
                    .about(crate::diagnostics::Subject { waived: item.waived_codes(), ..Default::default() }),
            );
        }
    }
}

/// Each of these two groups has only one kind.
fn is_misspelt_deployer(item: &Item) -> bool {
    ["kustomize.", "helm."].iter().any(|start| item.group().starts_with(start)) && !Deployer::is_one(item)
}

/// Other programs have kinds in Argo CD's group too, so only a near miss counts.
fn is_misspelt_application(kind: &str) -> bool {
    let letters = kind.trim_matches(|letter: char| letter.is_ascii_punctuation());
    let is_near = |meant| letters == meant || is_typo(letters, meant);
    !kind.is_ascii() || (kind != "Application" && ["Application", "ApplicationSet"].into_iter().any(is_near))
}

pub const NOT_FOLLOWED_HELP: &str = "to go on without what it deploys, waive `not-followed`";

fn refuse_encrypted_secrets(stage: &mut Stage) {
    let problem = problem!(UndecryptedObject, "this Secret is encrypted with SOPS, and Flux won't decrypt it")
        .help("give its Kustomization a `decryption`");
    let encrypted = stage.items.iter().filter(|item| item.is_secret() && item.is_encrypted());
    stage.diagnostics.extend(encrypted.map(|item| item.diagnose(&[], problem.clone())));
}

/// A later source of an Application replaces an earlier one's object.
fn keep_last_copies(stage: &mut Stage) {
    let mut seen = HashSet::new();
    let is_named = |item: &Item| !item.is_local() && item.root.dig(&["metadata", "name"]).is_some();
    stage.items.reverse();
    stage.items.retain(|item| {
        !is_named(item) || item.annotation("helm.sh/hook").is_some() || seen.insert(stage.context.key_of(item))
    });
    stage.items.reverse();
}

fn add_common_metadata(owner: &Item, stage: &mut Stage) {
    for map in ["labels", "annotations"] {
        for entry in owner.root.entries_at(&["spec", "commonMetadata", map]) {
            let path = Path::of_keys(&["metadata", map, &entry.key]);
            for item in &mut stage.items {
                if let Err(cause) = path.set(&mut item.root, &entry.value.to_value()) {
                    stage.diagnostics.push(item.diagnose(&[], problem!(EditFailed, "{cause}")));
                }
            }
        }
    }
}
