//! Finds the objects that exist only live.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::commands::ObjectFilter;
use crate::diagnostics::{ObjectRef, Sink};
use crate::kinds::{self, KindName};
use crate::object::Item;
use crate::sources::Sources;

/// Searched even if the input has no object of the kind any more.
const COMMON_KINDS: &str = "ConfigMap Secret Service ServiceAccount PersistentVolumeClaim Deployment StatefulSet \
    DaemonSet Job CronJob Ingress NetworkPolicy HorizontalPodAutoscaler PodDisruptionBudget Role RoleBinding";

pub fn live_only(filter: &ObjectFilter, sources: &Sources, diagnostics: &mut Sink) -> Vec<ObjectRef> {
    let context = sources.context;
    let items: Vec<&Item> = sources.items.iter().filter(|item| !item.is_local()).collect();
    let common = kinds::BUILT_IN.iter().filter(|kind| COMMON_KINDS.split(' ').any(|name| kind.name == name));
    let mut searched: BTreeMap<(&str, &str), KindName> =
        common.map(|kind| ((&*kind.group, &*kind.name), KindName::exact(&kind.api_version(), &kind.name))).collect();
    searched.extend(items.iter().map(|item| ((item.group(), item.kind()), item.kind_name())));
    let is_namespaced = |item: &Item| context.catalog.scope_of(item) != kinds::Scope::Cluster;
    let mut namespaces: BTreeSet<&str> =
        items.iter().filter(|item| is_namespaced(item)).map(|item| context.namespace_of(item)).collect();
    if namespaces.is_empty() {
        namespaces.insert(&context.namespace);
    }
    // A live object without a namespace pairs with its namesake in any.
    let wanted: HashSet<_> = items
        .iter()
        .flat_map(|item| {
            [None, Some(context.namespace_of(item))]
                .map(|namespace| (item.group(), item.kind(), namespace, item.name()))
        })
        .collect();

    let mut found = BTreeMap::new();
    for ((group, kind), name) in &searched {
        let custom = || context.catalog.kinds().iter().find(|known| known.group == *group && known.name == *kind);
        if kinds::built_in(group, kind).or_else(custom).is_some_and(|kind| !filter.may_choose(kind)) {
            continue;
        }
        for namespace in &namespaces {
            match sources.list_live(name, namespace, &filter.labels) {
                Ok(objects) => {
                    found.extend(objects.into_iter().map(|object| (object.reference(), (object.outline(), object))))
                }
                Err(problem) => diagnostics.push(problem),
            }
        }
    }
    let is_wanted =
        |object: &Item| wanted.contains(&(object.group(), object.kind(), object.namespace(), object.name()));
    found.retain(|_, (outline, object)| {
        !is_wanted(outline) && !object.is_made_by_controller() && filter.chooses(outline, context)
    });
    found.into_keys().collect()
}
