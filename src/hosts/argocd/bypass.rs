//! Finds the Applications that Argo CD would build without the plugin, and sync with their references unresolved.

use std::path::{Path, PathBuf};

use crate::app::argocd::sources;
use crate::app::build::with_bases;
use crate::app::config;
use crate::app::git::Git;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Item};
use crate::system::paths;
use crate::yaml::Node;

pub fn refuse_bypasses(items: &[Item], diagnostics: &mut Sink) {
    for item in items {
        for location in sources::locations(item).unwrap_or_default() {
            let Some(problem) = item.root.at(&location).and_then(|source| bypass(item, source)) else { continue };
            let help = "`prerender argocd convert` turns the settings into the plugin's parameters";
            diagnostics.push(item.diagnose(&location, problem.help(help)));
        }
    }
}

fn bypass(item: &Item, source: &Node) -> Option<Problem> {
    let section = sources::native_sections(source).pop();
    let has_plugin = source.get("plugin").is_some_and(Node::is_map);
    if has_plugin && let Some(section) = section {
        return Some(problem!(PluginBypassed, "Argo CD refuses `{section}` beside `plugin`"));
    }
    let path = source.str_at(&["path"])?;
    let checkout = checkout_with(item, path)?;
    let folder = checkout.join(path);
    let cause = match (section, sources::overriding_file(&folder, item.name())) {
        (Some(section), _) => format!("with `{section}`"),
        (None, Some(name)) => format!("with the settings in {name}"),
        (None, None) if !has_plugin && !folder.join(CONFIG_FILE).exists() => {
            "with neither `plugin` nor a render.yaml".to_owned()
        }
        (None, None) => return None,
    };
    let file = with_bases(&folder).iter().find_map(|part| config::file_that_needs_us(part))?;
    let file = file.strip_prefix(&checkout).ok()?.display();
    // This is asked last, since it starts a process.
    if is_of_another_repository(&checkout, source) {
        return None;
    }
    Some(problem!(PluginBypassed, "{cause}, Argo CD doesn't run the plugin, which {file} needs"))
}

/// The folder around the Application's file that has `path`. It is taken to be the repository that the source names.
pub fn checkout_with(item: &Item, path: &str) -> Option<PathBuf> {
    let file = item.source.and_then(|source| source.path.as_deref());
    let start = file.unwrap_or(Path::new(".")).canonicalize().ok()?;
    let has_path = |folder: &Path| Path::new(path).is_relative() && folder.join(path).is_dir();
    match paths::work_tree(&start) {
        Some(root) => has_path(&root).then_some(root),
        // Without Git to tell the root, a path such as `.` would fit anywhere.
        None => Path::new(path).file_name().and(start.ancestors().find(|folder| has_path(folder))).map(Path::to_owned),
    }
}

/// One repository has many addresses, so only their last parts are compared.
pub fn is_of_another_repository(checkout: &Path, source: &Node) -> bool {
    let name =
        |url: &str| url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next().map(str::to_lowercase);
    let Some(wanted) = source.str_at(&["repoURL"]).and_then(name) else { return false };
    let ours: Vec<String> = Git::at(checkout).known_urls().iter().filter_map(|url| name(url)).collect();
    !ours.is_empty() && !ours.contains(&wanted)
}
