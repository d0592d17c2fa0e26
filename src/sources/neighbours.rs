//! The objects that other apps render for the same cluster. They answer after the input, and before live state.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::diagnostics::{ObjectRef, Problem, problem};
use crate::kinds::{Kind, KindName, Scope};
use crate::object::{CLUSTER_SCOPE, Item, Key, OPENING};
use crate::yaml::{Node, Path, Value};

/// Stands in a rendered object where a reference has given no value.
const UNRESOLVED: &str = "(unresolved by prerender)";

/// An object, or with no name a list, that a render has looked for and that its input lacks.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wanted {
    pub kind: KindName,
    pub namespace: String,
    pub name: Option<String>,
}

/// An object that an app renders, by its name alone.
#[derive(Clone, PartialEq)]
pub struct Offer {
    pub kind: Arc<Kind>,
    pub key: Key,
}

#[derive(Clone)]
pub struct Neighbour {
    pub app: String,
    pub offer: Offer,
    /// None until its app has been rendered.
    pub item: Option<Arc<Item<'static>>>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Neighbours(pub BTreeMap<Key, Vec<Neighbour>>);

impl Wanted {
    pub fn fits(&self, Offer { kind, key }: &Offer) -> bool {
        // A list with no namespace is of all of them. A kind of unknown scope may have none.
        let is_anywhere = (self.namespace.is_empty() && self.name.is_none())
            || (self.namespace == CLUSTER_SCOPE && kind.scope == Scope::Unknown);
        self.name.as_ref().is_none_or(|name| *name == key.name)
            && (is_anywhere || key.namespace.as_ref().is_none_or(|namespace| *namespace == self.namespace))
            && self.kind.names(kind)
            && self.kind.built_in().is_none_or(|built_in| built_in.group == kind.group)
    }
}

impl PartialEq for Neighbour {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|neighbour| neighbour.item.as_ref().map(|item| &item.root));
        (&self.app, &self.offer, own) == (&other.app, &other.offer, others)
    }
}

impl Neighbours {
    pub fn add(&mut self, neighbour: Neighbour) {
        self.0.entry(neighbour.offer.key.clone()).or_default().push(neighbour);
    }

    /// In the order of their keys.
    pub(super) fn find(&self, wanted: &Wanted) -> Result<Vec<&Item<'static>>, Problem> {
        let mut found = Vec::new();
        for copies in self.0.values() {
            let mut copies = copies.iter().filter(|copy| wanted.fits(&copy.offer));
            let Some(first @ Neighbour { app, offer: Offer { key, .. }, item }) = copies.next() else { continue };
            let item = item.as_deref().ok_or_else(|| problem!(UnresolvedInApp, "the app {app} can't render {key}"))?;
            let differs = |other: &&Neighbour| other.item.as_ref().is_some_and(|other| other.root != item.root);
            if let Some(other) = copies.find(differs) {
                let [one, two] = [&first.app, &other.app];
                let problem =
                    problem!(AmbiguousReference, "the apps {one} and {two} both have {key}, and the two differ");
                return Err(problem.help("give each app its `namespace`, or write `live:` to read the cluster's"));
            }
            found.push(item);
        }
        Ok(found)
    }
}

/// A rendered object as other apps read it. With `is_template`, its text is still escaped for a second run.
pub fn as_published(item: &Item, key: &Key, has_failed: bool, is_template: bool) -> Item<'static> {
    let mut root = item.to_typed_value();
    let escaped = format!("${OPENING}");
    let has_opening = |node: &Node| !node.is_deferred() && node.as_str().is_some_and(|text| text.contains(OPENING));
    for location in root.find_all(&has_opening) {
        let Some(node) = root.at_mut(&location) else { continue };
        let text = node.as_str().unwrap_or_default();
        if has_failed {
            *node = UNRESOLVED.into();
        } else if is_template {
            *node = Value::from(text.replace(&escaped, OPENING)).marked_like(node);
        }
    }
    if let Some(namespace) = &key.namespace {
        _ = Path::of_keys(&["metadata", "namespace"]).set(&mut root, &namespace.as_str().into());
    }
    let mut published = item.with_root(root);
    published.plaintext.clone_from(&item.plaintext);
    published
}

/// Fails if `node`, which was read at `path` in another app's object, is or holds a field that has no value yet.
pub(super) fn refuse_unresolved(node: &Node, path: &Path, owner: &ObjectRef) -> Result<(), Problem> {
    if !node.find_all(&|node| node.is_deferred()).is_empty() {
        // A second run would read the cluster's field, which has no mark and may be out of date.
        Err(problem!(MisplacedSecret, "{path} of {owner} is made from a secret value, by another app")
            .help("refer to the Secret itself"))
    } else if !node.find_all(&|node| node.as_str() == Some(UNRESOLVED)).is_empty() {
        Err(problem!(UnresolvedInApp, "{path} of {owner} comes from another app, which can't resolve it"))
    } else {
        Ok(())
    }
}
