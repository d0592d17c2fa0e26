//! What is to be rendered, and how its files become objects.
//!
//! The command line, the library, a Fleet and the Argo CD plugin each only describe an `App`. One `Loader` reads and
//! builds them all.

pub mod argocd;
mod base;
pub mod build;
pub mod config;
pub mod deployer;
pub mod directory;
pub mod git;
mod load;
mod repository;
mod revision;
mod unbuilt;
mod unused_configs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use elsa::sync::FrozenVec;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::object::Input;
use crate::sources::Variables;
pub use base::{Base, excuse_base};
use build::{helm, kustomize, remote};
pub use load::{Contents, Loader};
pub use repository::{Repository, outside_repository};
pub use unbuilt::only_lists_files;

#[derive(Default)]
pub struct App {
    pub recipe: Recipe,
    /// For objects that name none. It beats the config's.
    pub namespace: Option<String>,
    pub variables: Arc<Variables>,
    /// Set if the app is to come out as Flux or Argo CD would apply it.
    pub deployer: Option<deployer::Deployer>,
    /// Empty until the app is loaded. Apps with equal recipes may share this, and are then built once.
    pub contents: Arc<OnceLock<Contents>>,
    /// For each run so far, those contents with what the charts gave. A run's outcome borrows from them.
    pub completed: FrozenVec<Box<Contents>>,
}

/// All that decides which objects and which config an app has. Nothing else is taken from the environment.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub inputs: Vec<Input>,
    /// One more input, from elsewhere.
    pub chart: Option<remote::Chart>,
    /// None takes the `Render` that comes with the inputs.
    pub config: Option<Input>,
    /// The config, if none comes with the inputs.
    pub fallback_config: Option<PathBuf>,
    pub build: BuildSettings,
    /// Set if the files are someone else's. Builds and the config then can't reach outside this repository.
    pub tenant: Option<Repository>,
    /// Set if the inputs are copies.
    pub copied_from: Option<Originals>,
    /// By their real paths, the files that builds get with another text than they have.
    pub new_texts: Option<Arc<BTreeMap<PathBuf, String>>>,
    /// More inputs, each with build settings of its own. Their configs don't count.
    pub others: Vec<Recipe>,
}

/// For each copy of a file, its original. Both are real paths.
pub type Originals = Arc<BTreeMap<PathBuf, PathBuf>>;

impl Recipe {
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.others)
    }
}

/// Only the settings of the tool that builds an input apply to it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct BuildSettings {
    pub tool: Tool,
    /// Under `Tool::Detect`, what builds a folder that is both a chart and a kustomization. None refuses such a folder.
    pub source_type: Option<SourceType>,
    pub capabilities: build::Given,
    pub helm: helm::Settings,
    pub kustomize: kustomize::Settings,
    pub directory: directory::Settings,
}

/// What turns a folder into objects.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Tool {
    /// Nothing is built. Each manifest below the folder is read.
    #[default]
    None,
    /// Helm for a chart, kustomize for a kustomization, or else none.
    Detect,
    Helm,
    Kustomize,
    /// Plain manifests, chosen as Argo CD chooses them.
    Directory,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SourceType {
    Helm,
    Kustomize,
}

impl Tool {
    /// What builds `path`. None if it is both a chart and a kustomization, and there is no `source_type`: Argo CD would
    /// build the kustomization, and Helm's users expect the chart.
    pub fn for_folder(path: &Path, source_type: Option<SourceType>) -> Option<Self> {
        match (helm::is_chart(path), build::is_kustomization(path), source_type) {
            (false, false, _) => Some(Self::None),
            (true, false, _) | (true, true, Some(SourceType::Helm)) => Some(Self::Helm),
            (false, true, _) | (true, true, Some(SourceType::Kustomize)) => Some(Self::Kustomize),
            (true, true, None) => None,
        }
    }
}

impl App {
    pub fn load(&self, loader: &Loader, opening: &build::Opening) -> &Contents {
        self.contents.get_or_init(|| loader.load(&self.recipe, opening))
    }

    pub fn keep(&self, completed: Contents) -> &Contents {
        self.completed.push_get(Box::new(completed))
    }
}
