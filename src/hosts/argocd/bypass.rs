//! Finds the Applications that Argo CD would build without the plugin, and sync with their references unresolved.

use std::path::{Path, PathBuf};

use super::sources;
use crate::app::build::KUSTOMIZATIONS;
use crate::app::config;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Item, files};
use crate::system::paths;
use crate::yaml::{Node, parse_value};

pub fn refuse_bypasses(items: &[Item], diagnostics: &mut Sink) {
    for item in items {
        for location in sources::locations(item).unwrap_or_default() {
            let Some(problem) = item.root.at(&location).and_then(|source| bypass(item, source)) else { continue };
            diagnostics.push(item.diagnose(
                &location,
                problem.help("`prerender argocd convert` turns the settings into the plugin's parameters"),
            ));
        }
    }
}

fn bypass(item: &Item, source: &Node) -> Option<Problem> {
    let (section, has_plugin) =
        (sources::native_sections(source).pop(), source.get("plugin").is_some_and(Node::is_map));
    if let Some(section) = section.filter(|_| has_plugin) {
        return Some(problem!(PluginBypassed, "Argo CD refuses `{section}` beside `plugin`"));
    }
    let path = source.str_at(&["path"])?;
    let checkout = checkout_with(item, path).filter(|checkout| !is_of_another_repository(checkout, source))?;
    let folder = checkout.join(path);
    let file = with_bases(&folder).iter().find_map(|part| config::file_that_needs_us(part))?;
    let file = file.strip_prefix(&checkout).ok()?;
    let cause = match (section, overriding_file(&folder, item.name())) {
        (Some(section), _) => format!("with `{section}`"),
        (None, Some(name)) => format!("with the settings in {name}"),
        (None, None) if !has_plugin && !folder.join(CONFIG_FILE).exists() => {
            "with neither `plugin` nor a render.yaml".to_owned()
        }
        (None, None) => return None,
    };
    Some(problem!(PluginBypassed, "{cause}, Argo CD doesn't run the plugin, which {} needs", file.display()))
}

/// The folder around the Application's file that has `path`. It is taken to be the repository that the source names.
fn checkout_with(item: &Item, path: &str) -> Option<PathBuf> {
    let file = item.source.and_then(|source| source.path.as_deref());
    let start = file.unwrap_or(Path::new(".")).canonicalize().ok()?;
    let root = paths::work_tree(&start);
    // Without Git to tell the root, a path such as `.` would fit anywhere.
    let mut candidates = start
        .ancestors()
        .filter(|folder| root.as_ref().map_or(Path::new(path).file_name().is_some(), |root| root == *folder));
    candidates.find(|folder| Path::new(path).is_relative() && folder.join(path).is_dir()).map(Path::to_owned)
}

/// One repository has many addresses, so only their last parts are compared.
fn is_of_another_repository(checkout: &Path, source: &Node) -> bool {
    let name =
        |url: &str| url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next().map(str::to_lowercase);
    let settings = std::fs::read_to_string(checkout.join(".git/config")).unwrap_or_default();
    let remotes: Vec<_> = settings.lines().filter_map(|line| name(line.trim().strip_prefix("url = ")?)).collect();
    source.str_at(&["repoURL"]).and_then(name).is_some_and(|wanted| !remotes.is_empty() && !remotes.contains(&wanted))
}

/// The real paths of `folder`, and of the folders that its kustomization builds on.
fn with_bases(folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut next) = (vec![paths::real_path(folder)], 0);
    while let Some(folder) = found.get(next).cloned() {
        let sources = KUSTOMIZATIONS.iter().filter_map(|name| files::read(&folder.join(name)).ok());
        for kustomization in sources.filter_map(|source| parse_value(source.text()).ok()) {
            let entries =
                ["resources", "bases", "components"].into_iter().flat_map(|list| kustomization.items_at(&[list]));
            for base in entries.filter_map(|entry| folder.join(entry.as_str()?).canonicalize().ok()) {
                found.extend((base.is_dir() && !found.contains(&base)).then_some(base));
            }
        }
        next += 1;
    }
    found
}

/// Argo CD merges these files into the source.
fn overriding_file(folder: &Path, application: &str) -> Option<String> {
    let has_settings = |name: &String| {
        let overrides = files::read(&folder.join(name)).ok().and_then(|source| parse_value(source.text()).ok());
        overrides.is_some_and(|overrides| !sources::native_sections(&overrides).is_empty())
    };
    [".argocd-source.yaml".to_owned(), format!(".argocd-source-{application}.yaml")].into_iter().find(has_settings)
}
