//! `--owned-by` and `--not-owned-by`.

use std::collections::BTreeSet;

use super::config::StripConfig;
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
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
    let managed = is_config_connector(item)
        .then(|| config_connector::managed_spec(&item.root, |manager| config.keeps(manager)))
        .flatten();
    if let Some((managed, spec)) = managed.zip(item.root.get_mut("spec")) {
        spec.assign(config_connector::trim(spec, Some(&managed)));
    }
}

/// The fields that the wanted managers don't account for. None if the object doesn't say who owns what.
pub fn unwanted(config: &StripConfig, item: &Item) -> Result<Option<Vec<Location>>, Problem> {
    let set = |is_chosen: &dyn Fn(&Manager) -> bool| FieldSet::of_managers(&item.root, is_chosen);
    let (Some(kept), Some(others), Some(all)) =
        (set(&|manager| config.keeps(manager))?, set(&|manager| !config.keeps(manager))?, set(&|_| true)?)
    else {
        return Ok(None);
    };
    let mut unwanted =
        if config.owned_by.is_empty() { others.inside(&kept, &item.root) } else { kept.outside(&all, &item.root) };
    if let Some(spec) = item.root.position("spec").filter(|_| is_config_connector(item)) {
        unwanted.retain(|location| location[0] != spec);
    }
    Ok(Some(unwanted))
}

/// What stays whoever owns it: the object's identity, and the annotations by which hosts track it.
pub fn identity(item: &Item) -> Vec<Location> {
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
    let is_unknown = |name: &String| !known.is_empty() && !known.contains(name.as_str());
    let keeps_nothing = !config.owned_by.is_empty() && config.owned_by.iter().all(is_unknown);
    for name in config.owned_by.iter().chain(&config.not_owned_by).filter(|name| is_unknown(name)) {
        let problem = problem!(UnmatchedRule, "no object has the field manager `{name}`")
            .help(format!("there are {}", Vec::from_iter(known.iter().copied()).join(", ")));
        diagnostics.push(if keeps_nothing { problem.recoded(Code::UnknownManager) } else { problem });
    }
}

/// A manager's fields are named as in the version that it wrote, and we know how only an autoscaler's two differ.
pub fn other_versions(config: &StripConfig, item: &Item) -> Option<Diagnostic> {
    let is_deciding = |manager: &Manager| config.keeps(manager) != config.owned_by.is_empty();
    let is_other =
        |manager: &Manager| !["", item.api_version()].contains(&manager.api_version) && item.group() != "autoscaling";
    let manager = Manager::all_of(&item.root)
        .find(|manager| manager.subresource.is_empty() && is_deciding(manager) && is_other(manager))?;
    let problem = problem!(
        UnknownAuthor,
        "`{}` wrote this as {}, so it seems not to own a field that has another name there",
        manager.name,
        manager.api_version
    );
    Some(item.diagnose(&[], problem).help(format!("export it as {}", manager.api_version)))
}
