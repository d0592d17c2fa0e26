//! An Argo CD config management plugin.
//!
//! Tenants share the sidecar. The repository, the parameters and `ARGOCD_ENV_*` are theirs; only the flags are the operator's.

mod bypass;
mod grants;
mod hydrator;
mod unused;

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::app::argocd::parameters::{self, Parameter, SOURCE_TYPE, VALUES_FILES};
pub use crate::app::argocd::sources::is_application;
pub use crate::app::argocd::{Application, convert};
use crate::app::build::{helm, is_kustomization};
use crate::app::{App, Recipe, Repository, config};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Input, OPENING};
use crate::sources::{Rank, Variables};
use crate::steps::Config;
use crate::yaml::Value;
pub use bypass::refuse_bypasses;
pub use grants::ProjectGrant;
pub use hydrator::refuse_hydrators_of_secrets;

/// The application's folder, as messages name it.
const HERE: &str = ".";

/// The tenant's repository, and the real path of the working folder. Fails if a link in that folder leads outside.
fn repository(source_path: &str) -> Result<(Repository, PathBuf), Problem> {
    let folder = Path::new(HERE).canonicalize();
    let folder = folder.map_err(|error| problem!(UnreadableFile, "can't find the working folder: {error}"))?;
    let repository = Repository::around(&folder, source_path);
    repository.admit(Path::new(HERE)).map(|()| (repository, folder))
}

impl Application {
    /// The app in the working folder. `variables` are the operator's.
    pub fn app(&self, mut variables: Variables, diagnostics: &mut Sink) -> Result<App, Problem> {
        let (repository, folder) = repository(&self.source_path)?;
        let build = self.build_settings(&folder, diagnostics)?;
        self.variables.iter().for_each(|(name, value)| variables.set(Rank::Description, name, value.clone()));
        let recipe =
            Recipe { inputs: vec![Input::Path(HERE.into())], build, tenant: Some(repository), ..Recipe::default() };
        Ok(App { recipe, namespace: self.namespace.clone(), variables: variables.into(), ..App::default() })
    }

    /// Whether the application in the working folder is ours. Argo CD asks this even if the application names the plugin.
    pub fn is_ours(&self) -> bool {
        let needs_us =
            || repository(&self.source_path).is_ok() && config::file_that_needs_us(Path::new(HERE)).is_some();
        // A `plugin` section may have no name, and wait for another plugin to discover it.
        Path::new(CONFIG_FILE).exists()
            || (self.wants_plugin && (is_only_plugin() || self.parameters.contains_key(SOURCE_TYPE) || needs_us()))
    }
}

/// Each plugin of the repo server has a socket in one folder.
fn is_only_plugin() -> bool {
    let folder =
        std::env::var_os("ARGOCD_PLUGINSOCKFILEPATH").unwrap_or_else(|| "/home/argocd/cmp-server/plugins".into());
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter(|file| file.path().extension().is_some_and(|extension| extension == "sock")).count() <= 1
}

/// Announces the settings of each build that the folder could have, and each variable that the config defines.
pub fn parameters(diagnostics: &mut Sink) -> Result<Vec<Json>, Problem> {
    let (_, folder) = repository(&std::env::var("ARGOCD_APP_SOURCE_PATH").unwrap_or_default())?;
    let is_chart = helm::is_chart(&folder);
    let is_kustomization = is_kustomization(&folder);
    let sections = [("helm", is_chart), ("kustomize", is_kustomization), ("directory", !is_chart && !is_kustomization)];
    let applies = |known: &&Parameter| sections.iter().any(|(section, fits)| *fits && known.belongs_to(section));
    // What people set most often comes first.
    let (first, last): (Vec<_>, Vec<_>) =
        parameters::ALL.iter().filter(applies).partition(|known| known.name == VALUES_FILES);
    let mut announced: Vec<Json> = first.iter().map(|known| known.announcement()).collect();
    let source = config::in_folder(Path::new(HERE), diagnostics)?;
    let config = source.and_then(|source| Config::read(&config::in_file(&source, diagnostics)?, diagnostics));
    for entry in config.iter().flat_map(|config| &config.resolve).flat_map(|resolve| &resolve.env) {
        let mut parameter =
            json!({"name": entry.name, "title": entry.name, "tooltip": format!("Sets $(ref:{}).", entry.name)});
        if let Some(text) = entry.value.as_ref().and_then(Value::scalar_text).filter(|text| !text.contains(OPENING)) {
            parameter["string"] = json!(text);
        }
        announced.retain(|earlier| earlier["name"] != parameter["name"]);
        announced.push(parameter);
    }
    let is_free = |name: &str| announced.iter().all(|variable| variable["name"] != name);
    let last: Vec<Json> = last.iter().filter(|known| is_free(known.name)).map(|known| known.announcement()).collect();
    Ok([announced, last].concat())
}
