//! `--owned-by` and `--not-owned-by`.

use std::collections::BTreeSet;

use super::config::StripConfig;
use super::removal::Removal;
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, is_typo, problem};
use crate::object::field_set::FieldSet;
use crate::object::manager::Manager;
use crate::object::{Item, config_connector, is_host_annotation};
use crate::yaml::Location;

impl StripConfig {
    pub(super) fn filters_by_owner(&self) -> bool {
        !self.owned_by.is_empty() || !self.not_owned_by.is_empty()
    }

    fn keeps(&self, manager: &Manager) -> bool {
        let is_among = |names: &[String]| names.iter().any(|name| name == manager.name);
        (self.owned_by.is_empty() || is_among(&self.owned_by)) && !is_among(&self.not_owned_by)
    }
}

fn is_config_connector(item: &Item) -> bool {
    item.group().ends_with(".cnrm.cloud.google.com")
}

/// Config Connector has its own idea of which part of a spec is managed.
pub fn trim_spec(config: &StripConfig, item: &mut Item) {
    if is_config_connector(item)
        && let Some(managed) = config_connector::managed_spec(&item.root, |manager| config.keeps(manager))
        && let Some(spec) = item.root.get_mut("spec")
    {
        spec.assign(config_connector::trim(spec, Some(&managed)));
    }
}

pub fn remove_unwanted(config: &StripConfig, item: &Item, removal: &mut Removal, diagnostics: &mut Sink) {
    if let Some(warning) = other_versions(config, item) {
        return diagnostics.push(warning);
    }
    match unwanted(config, item) {
        Ok(Some(unwanted)) => removal.doomed.extend(unwanted),
        Ok(None) => {
            let problem = problem!(UnknownAuthor, "all fields are kept, because nothing shows who owns them");
            diagnostics.push(item.diagnose(&[], problem.help("give `kubectl get` the flag --show-managed-fields")));
        }
        Err(problem) => diagnostics.push(item.diagnose_at(&["metadata", "managedFields"], problem)),
    }

    identity(item).iter().for_each(|location| removal.spare(location));
}

/// The fields that the wanted managers don't account for. None if the object doesn't say who owns what.
fn unwanted(config: &StripConfig, item: &Item) -> Result<Option<Vec<Location>>, Problem> {
    let kept = FieldSet::of_managers(&item.root, |manager| config.keeps(manager))?;
    let others = FieldSet::of_managers(&item.root, |manager| !config.keeps(manager))?;
    let all = FieldSet::of_managers(&item.root, |_| true)?;
    let (Some(kept), Some(others), Some(all)) = (kept, others, all) else { return Ok(None) };
    let mut unwanted =
        if config.owned_by.is_empty() { others.inside(&kept, &item.root) } else { kept.outside(&all, &item.root) };
    // `trim_spec` has dealt with this spec.
    if is_config_connector(item) {
        unwanted.retain(|location| item.root.key_at(location[0]) != Some("spec"));
    }
    Ok(Some(unwanted))
}

/// What stays whoever owns it: the object's identity, and the annotations by which hosts track it.
fn identity(item: &Item) -> Vec<Location> {
    let annotations =
        item.root.entries_at(&["metadata", "annotations"]).iter().filter(|entry| is_host_annotation(&entry.key));
    let names: [&[&str]; 5] =
        [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "generateName"], &["metadata", "namespace"]];
    let annotations = annotations.filter_map(|entry| item.root.locate(&["metadata", "annotations", &entry.key]));
    names.iter().filter_map(|keys| item.root.locate(keys)).chain(annotations).collect()
}

/// A misspelt manager would keep nothing, or remove nothing.
pub fn check_managers(config: &StripConfig, items: &[Item], diagnostics: &mut Sink) {
    let known: BTreeSet<&str> =
        items.iter().flat_map(|item| Manager::all_of(&item.root)).map(|manager| manager.name).collect();
    if known.is_empty() {
        // To Config Connector, a spec that names no owners is managed whole.
        let needs_owners = items.iter().any(|item| item.is_rendered() && !is_config_connector(item));
        let problem = problem!(UnknownManager, "no object says which field managers own its fields");
        return diagnostics
            .extend(needs_owners.then(|| problem.help("give `kubectl get` the flag --show-managed-fields")));
    }
    let is_unknown = |name: &String| !known.contains(name.as_str());
    let keeps_nothing = !config.owned_by.is_empty() && config.owned_by.iter().all(is_unknown);
    for name in config.owned_by.iter().chain(&config.not_owned_by).filter(|name| is_unknown(name)) {
        if keeps_nothing || known.iter().any(|other| is_typo(name, other)) {
            let problem = problem!(MisspeltName, "no object has the field manager `{name}`")
                .help(format!("there are {}", Vec::from_iter(known.iter().copied()).join(", ")));
            diagnostics.push(if keeps_nothing { problem.recoded(Code::UnknownManager) } else { problem });
        }
    }
}

/// Warns of a manager that wrote another API version. A field may have another name there, and would seem not to be its.
/// Only an autoscaler's are converted.
fn other_versions(config: &StripConfig, item: &Item) -> Option<Diagnostic> {
    let is_deciding = |manager: &Manager| config.keeps(manager) != config.owned_by.is_empty();
    let is_other =
        |manager: &Manager| !["", item.api_version()].contains(&manager.api_version) && item.group() != "autoscaling";
    let Manager { name, api_version, .. } = Manager::all_of(&item.root)
        .find(|manager| manager.subresource.is_empty() && is_deciding(manager) && is_other(manager))?;
    let message =
        format!("all fields are kept, because `{name}` wrote this as {api_version}, where they may have other names");
    Some(item.diagnose(&[], Problem::new(Code::UnknownAuthor, message).help(format!("export it as {api_version}"))))
}
