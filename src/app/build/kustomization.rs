//! Follows a kustomization to all that it uses, and puts that in the workspace.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::encrypted::{self, Role};
use super::helm_charts;
use super::kustomize::Settings;
use super::workspace::{Workspace, failed_copy};
use crate::app::repository::outside_repository;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Item, files};
use crate::system::paths::real_path;
use crate::yaml::{Node, Value, parse_value, to_yaml};

/// The names that a kustomization's file can have.
pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// kustomize may fetch an entry that holds one of these.
const REMOTE_MARKS: [&str; 3] = ["://", "@", "github.com"];

pub fn is_kustomization(folder: &Path) -> bool {
    KUSTOMIZATIONS.iter().any(|name| folder.join(name).exists())
}

/// Like kustomize, this finds `field` in whichever letter case.
pub fn key_for(kustomization: &Node, field: &str) -> String {
    let entry = kustomization.entries().iter().find(|entry| entry.key.eq_ignore_ascii_case(field));
    entry.map_or(field, |entry| &entry.key).to_owned()
}

/// What a kustomization and its bases turn out to hold.
#[derive(Default)]
pub struct Parts {
    /// The `Render` configs that were listed as functions. They are taken out, since plugins stay off.
    pub configs: Vec<PathBuf>,
    /// The real paths of the outermost folder, and of its bases and components.
    pub folders: Vec<PathBuf>,
    pub has_charts: bool,
    /// One of the `helmCharts` has no `kubeVersion` of its own, or no `apiVersions`.
    pub lacks_version: bool,
    pub lacks_apis: bool,
    /// A base or a chart is to be fetched, and so can't be checked.
    pub has_remote_parts: bool,
    /// A kustomization names a file outside its own folder, which kustomize reads only if it is told to.
    pub reads_above_folder: bool,
    /// A generator, a transformer or a validator has a config, which may name files in any way.
    pub has_plugin_configs: bool,
}

/// Calls `follow` with each folder and its kustomization's file, from `top` on to the folders that `follow` gives.
///
/// Gives the folders that were reached. They must be real paths, so that each is visited once. If `top` has no
/// kustomization, its file is one that doesn't exist.
fn walk(
    top: &Path,
    mut follow: impl FnMut(&Path, &Path) -> Result<Vec<PathBuf>, Problem>,
) -> Result<Vec<PathBuf>, Problem> {
    let mut pending = vec![top.to_owned()];
    let mut seen = HashSet::new();
    let mut reached = Vec::new();
    while let Some(folder) = pending.pop() {
        if seen.insert(folder.clone()) {
            let missing = (folder == top && !is_kustomization(top)).then(|| top.join(KUSTOMIZATIONS[0]));
            for file in KUSTOMIZATIONS.iter().map(|name| folder.join(name)).filter(|file| file.exists()).chain(missing)
            {
                pending.extend(follow(&folder, &file)?);
            }
            reached.push(folder);
        }
    }
    Ok(reached)
}

/// The real paths of `folder`, and of the folders that its kustomization builds on. Faults are left to a build.
pub fn with_bases(folder: &Path) -> Vec<PathBuf> {
    let bases = |folder: &Path, file: &Path| {
        let Some(kustomization) = files::read_yaml(file) else { return Ok(Vec::new()) };
        let entries = ["resources", "bases", "components"].into_iter().flat_map(|list| kustomization.items_at(&[list]));
        let paths = entries.filter_map(|entry| folder.join(entry.as_str()?).canonicalize().ok());
        // The walk takes the last one first.
        Ok(paths.filter(|path| path.is_dir()).rev().collect())
    };
    walk(&real_path(folder), bases).unwrap_or_default()
}

/// `top` is a real folder, and `edit` changes its kustomization before that is followed.
pub fn prepare(
    workspace: &mut Workspace,
    top: &Path,
    settings: &Settings,
    edit: &mut dyn FnMut(&mut Value) -> Result<(), Problem>,
) -> Result<Parts, Problem> {
    workspace.include(top, ".")?;
    let mut parts = Parts::default();
    parts.folders = walk(top, |folder, file| {
        let name = workspace.name(file).display().to_string();
        let invalid = |error| problem!(InvalidSyntax, "{name} is not valid YAML: {error}");
        let is_for_flux = folder == top && settings.flux.is_some();
        let mut kustomization = match file.exists() {
            true if let Some(text) = workspace.new_text(&real_path(file)) => parse_value(text).map_err(invalid)?,
            true => parse_value(files::read(file)?.text()).map_err(invalid)?,
            false if is_for_flux => Value::null(),
            false => return Ok(Vec::new()),
        };
        if folder == top && (kustomization.is_map() || (is_for_flux && kustomization.is_null())) {
            edit(&mut kustomization)?;
        }
        let in_file = |problem: Problem| problem.prefixed(format!("in {name}, "));
        let folders = parts.follow_lists(workspace, folder, &mut kustomization).map_err(in_file)?;
        parts.follow_charts(workspace, folder, &kustomization).map_err(in_file)?;
        parts.follow_named_files(workspace, folder, &kustomization, settings.reads_above_folder).map_err(in_file)?;
        if workspace.permissions.enables_helm {
            helm_charts::prepare(workspace, folder, &mut kustomization).map_err(in_file)?;
        }
        // kustomize gets what was checked, and not a text that it might read in another way.
        let copy = workspace.copy_of(file);
        if file.exists() {
            fs::remove_file(&copy).map_err(failed_copy)?;
        }
        fs::write(&copy, to_yaml(&kustomization)).map_err(failed_copy)?;
        Ok(folders)
    })?;
    Ok(parts)
}

impl Parts {
    /// Gives the folders that are named. kustomize reads field names loosely, so every list is taken to name some.
    fn follow_lists(
        &mut self,
        workspace: &mut Workspace,
        folder: &Path,
        root: &mut Value,
    ) -> Result<Vec<PathBuf>, Problem> {
        let mut folders = Vec::new();
        let mut our_functions = Vec::new();
        for (field, list) in root.entries().iter().enumerate() {
            let are_functions = ["transformers", "validators"].iter().any(|name| list.key.eq_ignore_ascii_case(name));
            for (index, entry) in list.value.items().iter().enumerate() {
                let Some(entry) = entry.scalar_text() else { continue };
                let first_line = entry.lines().next().unwrap_or_default().to_lowercase();
                if first_line.contains("file:/") {
                    return Err(outside_repository(Path::new(&*entry)));
                }
                self.has_plugin_configs |= are_functions || list.key.eq_ignore_ascii_case("generators");
                let found = workspace.include(folder, &entry)?;
                self.reads_above_folder |=
                    found.as_ref().is_some_and(|real| real.is_file() && !real.starts_with(folder));
                match found {
                    Some(real) if real.is_dir() => folders.push(real),
                    Some(real) if are_functions && is_our_config(&real) => {
                        our_functions.push(vec![field, index]);
                        self.configs.push(real);
                    }
                    Some(real) => encrypted::admit(workspace, &real, Role::Manifests)?,
                    None => self.has_remote_parts |= REMOTE_MARKS.iter().any(|mark| first_line.contains(mark)),
                }
            }
        }
        root.remove_all(our_functions);
        Ok(folders)
    }

    /// Admits the files that generators, charts and patches name. Unless they `may_be_above` the folder, kustomize has its
    /// own words for one that is.
    fn follow_named_files(
        &mut self,
        workspace: &mut Workspace,
        folder: &Path,
        root: &Value,
        may_be_above: bool,
    ) -> Result<(), Problem> {
        for (path, role) in named_files(root) {
            let real = match may_be_above {
                true => workspace.include(folder, path)?,
                false => folder.join(path).canonicalize().ok().filter(|real| real.starts_with(workspace.root())),
            };
            if let Some(real) = real {
                self.reads_above_folder |= !real.starts_with(folder);
                encrypted::admit(workspace, &real, role)?;
            }
        }
        Ok(())
    }

    /// Checks the fields of `helmCharts` and its like, which kustomize hands to Helm unchecked.
    fn follow_charts(&mut self, workspace: &mut Workspace, folder: &Path, root: &Value) -> Result<(), Problem> {
        let sections = root.entries().iter().filter(|entry| entry.key.to_lowercase().starts_with("helm"));
        let charts = root.items_at(&[&key_for(root, "helmCharts")]);
        let is_lacking = |field| charts.iter().any(|chart| chart.get(&key_for(chart, field)).is_none());
        self.lacks_version |= is_lacking("kubeVersion");
        self.lacks_apis |= is_lacking("apiVersions");
        let maps: Vec<&Node> =
            sections.flat_map(|section| section.value.items().iter().chain([&section.value])).collect();
        for field in maps.iter().flat_map(|map| map.entries()) {
            let Some(text) = field.value.as_str() else { continue };
            let key = field.key.to_lowercase();
            let is_path = ["name", "chartname", "version", "chartversion", "confighome", "helmhome"].contains(&&*key);
            // This is the older generator's field. We fetch only the charts of `helmCharts` ourselves.
            if key.starts_with("chartrepo") {
                self.has_remote_parts = true;
                if !workspace.permissions.fetches_charts {
                    return Err(
                        problem!(SourceUnavailable, "kustomize would download a chart").help("pass --fetch-charts")
                    );
                }
            }
            if key == "charthome" {
                workspace.include(folder, text)?;
            } else if (is_path && (text.contains("..") || text.starts_with('/'))) || text.starts_with("file:") {
                return Err(outside_repository(Path::new(text)));
            } else if text.starts_with('-') {
                return Err(problem!(BuildRefused, "Helm would take `{text}` for a flag"));
            }
        }
        self.has_charts |= !maps.is_empty();
        Ok(())
    }
}

/// The files that generators, charts and patches name: by their list, their field in its entries, and their role.
const NAMED_FILES: [(&str, &str, Role); 13] = [
    ("patchesJson6902", "path", Role::Manifests),
    ("replacements", "path", Role::Manifests),
    ("openapi", "path", Role::Manifests),
    ("secretGenerator", "envs", Role::Variables),
    ("secretGenerator", "env", Role::Variables),
    ("secretGenerator", "files", Role::Content),
    ("configMapGenerator", "envs", Role::Variables),
    ("configMapGenerator", "env", Role::Variables),
    ("configMapGenerator", "files", Role::Content),
    ("helmCharts", "valuesFile", Role::Values),
    ("helmCharts", "additionalValuesFiles", Role::Values),
    ("helmChartInflationGenerator", "values", Role::Values),
    ("patches", "path", Role::Manifests),
];

pub fn named_files(root: &Value) -> impl Iterator<Item = (&str, Role)> {
    fn loosely<'v>(map: &'v Value, key: &'v str) -> impl Iterator<Item = &'v Value> {
        let values = map.entries().iter().filter(move |entry| entry.key.eq_ignore_ascii_case(key));
        values.flat_map(|entry| entry.value.items().iter().chain([&entry.value]))
    }
    NAMED_FILES.into_iter().flat_map(move |(list, field, role)| {
        let entries = loosely(root, list).flat_map(move |entry| loosely(entry, field)).filter_map(Node::as_str);
        // One of `files` may be KEY=PATH.
        entries.map(move |entry| {
            (entry.split_once('=').filter(|_| role == Role::Content).map_or(entry, |(_, path)| path), role)
        })
    })
}

fn is_our_config(file: &Path) -> bool {
    let Ok(source) = files::read(file) else { return false };
    let items = source.items(&mut Sink::default());
    !items.is_empty() && items.iter().all(Item::is_render_config)
}
