//! Judges the `apiVersion` and `kind` of an object for which there is no schema.

use crate::diagnostics::{Diagnostic, Problem, did_you_mean, is_slip, is_typo, problem};
use crate::kinds::{BUILT_IN, built_in_types, is_removed, split_api_version};
use crate::object::Item;
use crate::sources::{Origin, Sources};

/// OpenShift's tools take these in the core group, as well as kinds that Kubernetes doesn't have.
const ALSO_IN_CORE: [&str; 4] = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"];

/// None if this may well be a custom kind.
pub fn fault(item: &Item, sources: &Sources) -> Option<Diagnostic> {
    if sources.given_definition(item).is_some() {
        let problem =
            problem!(UnknownKind, "the definition of {} has no schema for {}", item.kind(), item.api_version());
        return Some(item.diagnose_at(&["apiVersion"], problem));
    }
    let in_version = version_fault(item).map(|problem| item.diagnose_at(&["apiVersion"], problem));
    let fault = in_version.or_else(|| Some(item.diagnose_at(&["kind"], kind_fault(item, sources)?)))?;
    (!is_served(item, sources)).then_some(fault)
}

/// A cluster that is older or newer than our schemas knows best.
fn is_served(item: &Item, sources: &Sources) -> bool {
    let name = item.kind_name();
    sources.reader.origin() == Origin::Cluster
        && !sources.cluster_lacks(&name)
        && sources.refuse_unserved_version(&name).is_ok()
}

fn kinds_in(group: &str) -> impl Iterator<Item = &'static str> {
    built_in_types().filter(move |(api_version, _)| split_api_version(api_version).0 == group).map(|(_, kind)| kind)
}

/// For a kind that Kubernetes has, or had, in another API version.
fn version_fault(item: &Item) -> Option<Problem> {
    let (api_version, group, kind) = (item.api_version(), item.group(), item.kind());
    if is_removed(api_version, kind) {
        let successor = BUILT_IN.iter().find(|known| known.name == kind);
        let advice = successor.map_or("remove it".to_owned(), |known| format!("use {}", known.api_version()));
        let problem = problem!(RemovedApi, "Kubernetes no longer serves {kind} in {api_version}");
        return Some(problem.help(format!("{advice}; for an older cluster, pass --waive removed-api")));
    }
    let versions = Vec::from_iter(built_in_types().filter(|(_, known)| *known == kind).map(|(version, _)| version));
    let cause = format!("{kind} is known in {}, and not in {api_version}", versions.join(" and "));
    let is_its_group = versions.iter().any(|version| split_api_version(version).0 == group);
    if versions.iter().any(|version| is_typo(api_version, version)) {
        Some(problem!(MisspeltName, "{cause}"))
    } else if versions.is_empty() || (group.contains('.') && kinds_in(group).next().is_none()) {
        None
    } else if is_its_group || group.contains('.') || (group.is_empty() && ALSO_IN_CORE.contains(&kind)) {
        Some(problem!(UnknownKind, "{cause}"))
    } else {
        // The group of a custom kind has a dot, so nothing can add the kind to this one.
        Some(problem!(InvalidField, "{cause}"))
    }
}

fn kind_fault(item: &Item, sources: &Sources) -> Option<Problem> {
    let (group, kind) = (item.group(), item.kind());
    let cause = format!("{} has no kind `{kind}`", item.api_version());
    let definitions = sources.context.definitions.iter().chain(sources.items).filter(|other| other.is_definition());
    let in_group = definitions.filter(|definition| definition.root.str_at(&["spec", "group"]) == Some(group));
    let mut defined = in_group.filter_map(|definition| definition.root.str_at(&["spec", "names", "kind"]));
    // Only some of a group's definitions may be at hand, and `Route` and `Router` can both be kinds of it.
    let meant_custom = || defined.find(|known| is_slip(kind, known));
    if let Some(meant) = kinds_in(group).find(|known| is_typo(kind, known)).or_else(meant_custom) {
        return Some(problem!(MisspeltName, "{cause}; did you mean `{meant}`?"));
    }
    let hint = did_you_mean(kind, kinds_in(group));
    // OpenShift serves its own kinds in the core group too, and others add theirs to groups under k8s.io.
    let may_be_added = hint.is_empty() && (group.is_empty() || group.contains('.'));
    (!may_be_added).then(|| problem!(UnknownKind, "{cause}{hint}"))
}
