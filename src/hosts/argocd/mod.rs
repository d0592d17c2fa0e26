//! An Argo CD config management plugin.
//!
//! Tenants share the sidecar. The repository, the parameters and `ARGOCD_ENV_*` are theirs; only the flags are the operator's.

mod application;
mod bypass;
mod convert;
mod grants;
mod parameters;
mod settings;
mod sources;

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::build::{Built, Permissions, Program, build, configs, directory, helm, is_kustomization};
use crate::engine::{Options, read_config};
use crate::krm::{CONFIG_FILE, Diagnostic, Documents, Files, Input, Item, OPENING, Problem, Repository};
use crate::yaml::{Node, Value};
use application::Application;
pub use bypass::refuse_bypasses;
pub use convert::convert;
pub use grants::ProjectGrant;
use parameters::{SOURCE_TYPE, USE_FIXTURES, VALUES_FILES};
use settings::Tool;

/// The application's folder, as messages name it.
const HERE: &str = ".";

/// The AppProject of the application at hand.
pub fn project() -> Option<String> {
    Application::from_environment().ok()?.project
}

/// Gives the real path of the working folder too.
fn repository(source_path: &str) -> Result<(Repository, PathBuf), Problem> {
    let folder = Path::new(HERE).canonicalize().map_err(|error| format!("can't find the working folder: {error}"))?;
    let repository = Repository::around(&folder, source_path);
    repository.admit(Path::new(HERE)).map(|()| (repository, folder))
}

/// Builds the application in the working folder, and adds it to the operator's `options`. Messages go to `input`.
pub fn prepare(
    options: &mut Options,
    input: &mut Files,
    permissions: &Permissions,
    grants: &[ProjectGrant],
) -> Result<(), Problem> {
    let (application, here) = (Application::from_environment()?, Path::new(HERE));
    let (repository, folder) = repository(&application.source_path)?;
    let tool = application.tool(&folder)?;
    application.check_parameters(tool, &mut input.faults);
    let program = match tool {
        Tool::Helm => Some(Program::Helm(application.helm())),
        Tool::Kustomize => Some(Program::Kustomize(application.kustomize())),
        Tool::Directory => None,
    };
    let (config, is_transformer) = if let Some(program) = program {
        let Built { source, config, is_transformer, build } =
            build(here, &program, &repository, permissions, &mut input.faults)?;
        input.add(Ok(source));
        options.builds.push(build);
        (config, is_transformer)
    } else {
        directory::read(here, &application.directory(), input)?;
        (configs::config_file(&configs::config_candidates(here, &mut Vec::new()))?, false)
    };
    options.config = config.map(|path| Documents::Text(Files::read([path])));
    choose_live_state(options, &application, grants, is_transformer);
    for (name, value) in application.variables {
        options.caller.variables.values.entry(name).or_insert(value);
    }
    (options.namespace, options.repository) = (application.namespace, Some(repository));
    Ok(())
}

fn choose_live_state(options: &mut Options, application: &Application, grants: &[ProjectGrant], is_transformer: bool) {
    let has_variable = |path: &Node| path.as_str().is_some_and(|path| path.contains(OPENING));
    let is_per_cluster = |config: &Item| config.root.items_at(&["spec", "fixtures"]).iter().any(has_variable);
    // Such an application is for another cluster than the one that Argo CD runs in.
    let chooses_fixtures = application.is_on(USE_FIXTURES)
        || options.config.as_ref().is_some_and(|files| files.parse(&mut Vec::new()).1.iter().any(is_per_cluster));
    if chooses_fixtures || (is_transformer && options.live.is_none()) {
        // The fixtures are the tenant's own files, so there is nothing to keep from it.
        (options.live, options.policy.grants) = (None, None);
        return;
    }
    options.policy.project = application.project.clone().filter(|_| !grants.is_empty());
    // With no grant at all, nothing is read.
    let granted = options.policy.grants.get_or_insert_default();
    granted.extend(grants.iter().filter_map(|grant| grant.to(application.project.as_deref()?)));
    // A tenant chooses its destination, and Argo CD holds that to the project only after it has run the plugin.
    if grants.is_empty() || options.live.is_none() {
        granted.extend(application.namespace.iter().filter_map(|namespace| namespace.parse().ok()));
    }
}

/// Whether the application in the working folder is ours. Argo CD asks this even if the application names the plugin.
pub fn is_ours() -> Result<bool, Problem> {
    let application = Application::from_environment()?;
    if Path::new(CONFIG_FILE).exists() || !application.wants_plugin {
        return Ok(Path::new(CONFIG_FILE).exists());
    }
    // Its `plugin` section may have no name, and wait for another plugin to discover it.
    let sockets =
        std::env::var_os("ARGOCD_PLUGINSOCKFILEPATH").unwrap_or_else(|| "/home/argocd/cmp-server/plugins".into());
    let sockets = std::fs::read_dir(sockets).into_iter().flatten().flatten();
    let is_alone =
        sockets.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "sock")).count() <= 1;
    let needs_us =
        || repository(&application.source_path).is_ok() && configs::file_that_needs_us(Path::new(HERE)).is_some();
    Ok(is_alone || application.parameters.contains_key(SOURCE_TYPE) || needs_us())
}

/// Announces the settings of each build that the folder could have, and each variable that the config defines.
pub fn parameters(diagnostics: &mut Vec<Diagnostic>) -> Result<Vec<Json>, Problem> {
    let (_, folder) = repository(&std::env::var("ARGOCD_APP_SOURCE_PATH").unwrap_or_default())?;
    let (is_chart, is_kustomization) = (helm::is_chart(&folder), is_kustomization(&folder));
    let tools = [
        (Tool::Helm, is_chart),
        (Tool::Kustomize, is_kustomization),
        (Tool::Directory, !is_chart && !is_kustomization),
    ];
    let settings = parameters::ALL
        .iter()
        .filter(|known| tools.iter().any(|(tool, fits)| *fits && known.belongs_to(tool.section())));
    // What people set most often comes first.
    let (first, last): (Vec<_>, Vec<_>) = settings.partition(|known| known.name == VALUES_FILES);
    let mut announced: Vec<Json> = first.iter().map(|known| known.announcement()).collect();

    let sources = configs::config_candidates(Path::new(HERE), diagnostics);
    let items = Input::read(&sources, diagnostics).1;
    let config = items.iter().find(|item| item.is_render_config()).and_then(|item| read_config(item, diagnostics));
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
