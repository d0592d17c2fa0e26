//! Judges the `apiVersion` and `kind` of an object.

use super::cluster::{Cluster, Defined};
use crate::diagnostics::{Diagnostic, Problem, did_you_mean, is_slip, is_typo, problem};
use crate::kinds::{BUILT_IN, added_in, built_in_types, is_removed, removed_in, split_api_version};
use crate::object::Item;
use crate::sources::Sources;

/// OpenShift's tools take these in the core group, as well as kinds that Kubernetes doesn't have.
const ALSO_IN_CORE: [&str; 4] = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"];

/// None if the cluster will serve it, or may.
pub fn fault(item: &Item, defined: Option<&Defined>, cluster: &Cluster) -> Option<Diagnostic> {
    let (api_version, kind) = (item.api_version(), item.kind());
    let at_version = |problem| Some(item.diagnose_at(&["apiVersion"], problem));
    let unserved = || problem!(UnservedKind, "the cluster doesn't serve {kind} in {api_version}");
    if let Some(Defined { served, .. }) = defined {
        let help = (!served.is_empty()).then(|| format!("its definition serves {}", served.join(" and ")));
        let is_served = served.iter().any(|version| version == item.version());
        return if is_served { None } else { at_version(unserved().help_if_any(help)) };
    }
    let is_stable = item.built_in_kind().is_some_and(|kind| kind.version == item.version());
    let (added, removed) = (added_in(api_version, kind), removed_in(api_version, kind));
    if is_stable && added.is_none() {
        return None;
    }
    // A cluster that is older or newer than our schemas knows best.
    let is_served = cluster.serves(item);
    match (cluster.release().filter(|_| is_served != Some(true)), added, removed) {
        _ if is_served == Some(true) => return None,
        (Some(release), Some(added), _) if release < added => {
            return at_version(
                unserved().help(format!("that came with Kubernetes 1.{added}, and the cluster has 1.{release}")),
            );
        }
        (Some(release), _, Some(removed)) if release < removed => {
            return is_served.and_then(|_| at_version(unserved()));
        }
        _ if removed.is_some() || is_removed(api_version, kind) => return at_version(removal(item, removed)),
        _ => {}
    }
    let by_name = || {
        let in_kind = || Some(item.diagnose_at(&["kind"], kind_fault(item, cluster.sources)?));
        version_fault(item).and_then(at_version).or_else(in_kind)
    };
    let fault = item.built_in_schema().is_none().then(by_name).flatten();
    let is_refused = is_served == Some(false) && !cluster.provisions.is_some_and(|all| all.is_incomplete);
    match fault {
        fault if !is_refused || fault.as_ref().is_some_and(Diagnostic::is_error) => fault,
        _ => at_version(
            unserved().help("if an operator will bring this kind before it is applied, waive `unserved-kind`"),
        ),
    }
}

fn removal(item: &Item, release: Option<u32>) -> Problem {
    let successor = BUILT_IN.iter().find(|known| known.name == item.kind());
    let advice = successor.map_or("remove it".to_owned(), |known| format!("use {}", known.api_version()));
    let since = release.map(|release| format!(", since 1.{release}")).unwrap_or_default();
    problem!(RemovedApi, "Kubernetes no longer serves {} in {}{since}", item.kind(), item.api_version())
        .help(format!("{advice}; for an older cluster, give its version, or waive `removed-api`"))
}

fn kinds_in(group: &str) -> impl Iterator<Item = &'static str> {
    built_in_types().filter(move |(api_version, _)| split_api_version(api_version).0 == group).map(|(_, kind)| kind)
}

/// For a kind that Kubernetes has, or had, in another API version.
fn version_fault(item: &Item) -> Option<Problem> {
    let (api_version, group, kind) = (item.api_version(), item.group(), item.kind());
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
