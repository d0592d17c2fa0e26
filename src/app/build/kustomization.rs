//! Follows a kustomization to all that it uses, and puts that in the workspace.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::workspace::{Workspace, failed_copy};
use crate::app::repository::outside_repository;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Item, files};
use crate::yaml::{Node, Value, parse_value, to_yaml};

/// The names that a kustomization's file can have.
pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn is_kustomization(folder: &Path) -> bool {
    KUSTOMIZATIONS.iter().any(|name| folder.join(name).exists())
}

#[derive(Default)]
pub struct Findings {
    /// The `Render` configs that were listed as functions. They are taken out, since plugins stay off.
    pub configs: Vec<PathBuf>,
    pub has_charts: bool,
    /// A base or a chart is to be fetched, and so can't be checked.
    pub has_remote_parts: bool,
}

/// `top` is a real folder, and `edit` changes its kustomization before that is followed.
pub fn prepare(
    workspace: &mut Workspace,
    top: &Path,
    edit: &mut dyn FnMut(&mut Value) -> Result<(), Problem>,
) -> Result<Findings, Problem> {
    workspace.include(top, ".")?;
    let (mut folders, mut seen, mut findings) = (vec![top.to_owned()], HashSet::new(), Findings::default());
    while let Some(folder) = folders.pop() {
        let files = KUSTOMIZATIONS.iter().map(|name| folder.join(name)).filter(|file| file.exists());
        for file in files.filter(|file| seen.insert(file.clone())) {
            let name = workspace.name(&file).display().to_string();
            let source = files::read(&file)?;
            let mut kustomization = parse_value(source.text())
                .map_err(|error| problem!(InvalidSyntax, "{name} is not valid YAML: {error}"))?;
            if folder == top && kustomization.is_map() {
                edit(&mut kustomization)?;
            }
            let in_file = |problem: Problem| problem.prefixed(format!("in {name}, "));
            folders.extend(follow_lists(workspace, &folder, &mut kustomization, &mut findings).map_err(in_file)?);
            follow_charts(workspace, &folder, &kustomization, &mut findings).map_err(in_file)?;
            // kustomize gets what was checked, and not a text that it might read in another way.
            let copy = workspace.copy_of(&file);
            fs::remove_file(&copy).and_then(|()| fs::write(&copy, to_yaml(&kustomization))).map_err(failed_copy)?;
        }
    }
    Ok(findings)
}

/// Gives the folders that are named. kustomize reads field names loosely, so every list is taken to name some.
fn follow_lists(
    workspace: &mut Workspace,
    folder: &Path,
    kustomization: &mut Value,
    findings: &mut Findings,
) -> Result<Vec<PathBuf>, Problem> {
    let (mut folders, mut our_functions) = (Vec::new(), Vec::new());
    for (field, list) in kustomization.entries().iter().enumerate() {
        let are_functions = ["transformers", "validators"].iter().any(|name| list.key.eq_ignore_ascii_case(name));
        for (index, entry) in list.value.items().iter().enumerate() {
            let Some(entry) = entry.scalar_text() else { continue };
            let first_line = entry.lines().next().unwrap_or_default().to_lowercase();
            if first_line.contains("file:/") {
                return Err(outside_repository(Path::new(&*entry)));
            }
            match workspace.include(folder, &entry)? {
                Some(real) if real.is_dir() => folders.push(real),
                Some(real) if are_functions && is_our_config(&real) => {
                    our_functions.push(vec![field, index]);
                    findings.configs.push(real);
                }
                Some(_) => {}
                None => {
                    findings.has_remote_parts |= ["://", "@", "github.com"].iter().any(|mark| first_line.contains(mark))
                }
            }
        }
    }
    kustomization.remove_all(our_functions);
    Ok(folders)
}

fn is_our_config(file: &Path) -> bool {
    files::read(file).is_ok_and(|source| {
        let items = source.items(&mut Sink::default());
        !items.is_empty() && items.iter().all(Item::is_render_config)
    })
}

/// kustomize hands these fields to Helm unchecked.
fn follow_charts(
    workspace: &mut Workspace,
    folder: &Path,
    kustomization: &Value,
    findings: &mut Findings,
) -> Result<(), Problem> {
    let sections = kustomization.entries().iter().filter(|entry| entry.key.to_lowercase().starts_with("helm"));
    let maps: Vec<&Node> = sections.flat_map(|section| section.value.items().iter().chain([&section.value])).collect();
    for field in maps.iter().flat_map(|map| map.entries()) {
        let (key, Some(text)) = (field.key.to_lowercase(), field.value.as_str()) else { continue };
        let is_path = ["name", "chartname", "version", "chartversion", "confighome", "helmhome"].contains(&&*key);
        findings.has_remote_parts |= key.contains("repo");
        if key == "charthome" {
            workspace.include(folder, text)?;
        } else if (is_path && (text.contains("..") || text.starts_with('/'))) || text.starts_with("file:") {
            return Err(outside_repository(Path::new(text)));
        } else if text.starts_with('-') {
            return Err(problem!(BuildRefused, "Helm would take `{text}` for a flag"));
        }
    }
    findings.has_charts |= !maps.is_empty();
    Ok(())
}
