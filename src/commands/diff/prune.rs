//! Finds the objects that exist only live.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::commands::ObjectFilter;
use crate::diagnostics::{ObjectRef, Sink};
use crate::kinds::{self, KindName};
use crate::object::{Context, Item, Key};
use crate::sources::Sources;

/// Searched even if the input has no object of the kind any more.
const COMMON_KINDS: &str = "ConfigMap Secret Service ServiceAccount PersistentVolumeClaim Deployment StatefulSet \
    DaemonSet Job CronJob Ingress NetworkPolicy HorizontalPodAutoscaler PodDisruptionBudget Role RoleBinding";

/// Tells whether a live object is one of the rendered ones.
struct RenderedKeys {
    keys: HashSet<Key>,
    without_namespaces: HashSet<Key>,
}

impl RenderedKeys {
    fn of<'i>(items: impl Iterator<Item = &'i Item<'i>>, context: &Context) -> Self {
        let keys: HashSet<Key> = items.map(|item| context.key_of(item)).collect();
        Self { without_namespaces: keys.iter().map(|key| Key { namespace: None, ..key.clone() }).collect(), keys }
    }

    /// Whether an object of its kind and name is rendered, in any namespace.
    fn has_namesake(&self, live: &ObjectRef) -> bool {
        self.without_namespaces.contains(&Key { namespace: None, ..Key::of_reference(live) })
    }

    /// A live object without a namespace pairs with its namesake in any. A stray namespace doesn't count.
    fn has(&self, live: &ObjectRef) -> bool {
        let key = Key::of_reference(live);
        match key.namespace {
            None => self.has_namesake(live),
            Some(_) => self.keys.contains(&key) || self.keys.contains(&Key { namespace: None, ..key }),
        }
    }
}

pub fn live_only(filter: &ObjectFilter, sources: &Sources, diagnostics: &mut Sink) -> Vec<ObjectRef> {
    let context = sources.context;
    let items: Vec<&Item> = sources.items.iter().filter(|item| !item.is_local()).collect();
    let common = kinds::BUILT_IN.iter().filter(|kind| COMMON_KINDS.split(' ').any(|name| kind.name == name));
    let mut searched: BTreeMap<(&str, &str), KindName> =
        common.map(|kind| ((&*kind.group, &*kind.name), KindName::exact(&kind.api_version(), &kind.name))).collect();
    searched.extend(items.iter().map(|item| ((item.group(), item.kind()), item.kind_name())));
    let mut namespaces: BTreeSet<String> = items.iter().filter_map(|item| context.key_of(item).namespace).collect();
    if namespaces.is_empty() {
        namespaces.insert(context.namespace.clone());
    }

    let mut found = BTreeMap::new();
    for ((group, kind), name) in &searched {
        let custom = || context.catalog.kinds().iter().find(|known| known.group == *group && known.name == *kind);
        if kinds::built_in(group, kind).or_else(custom).is_some_and(|kind| !filter.may_choose(kind)) {
            continue;
        }
        for namespace in &namespaces {
            let objects =
                diagnostics.ok(sources.list_live(name, namespace, &filter.labels).complete()).unwrap_or_default();
            found.extend(objects.into_iter().map(|object| (object.reference(), (object.outline(), object))));
        }
    }
    let rendered = RenderedKeys::of(items.iter().copied(), context);
    found.retain(|name, (outline, object)| {
        !rendered.has(name) && !object.is_made_by_controller() && filter.chooses(outline, context)
    });
    found.into_keys().collect()
}
