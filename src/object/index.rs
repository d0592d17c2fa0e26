//! Finding objects by identity.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::item::Item;
use super::label_selector::LabelSelector;
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Kind, Scope};

/// Positions in the slice of items that it was made from.
#[derive(Default)]
pub struct Index {
    by_name: HashMap<String, Vec<usize>>,
    /// By the names that objects had before kustomize renamed them.
    by_former_name: HashMap<String, Vec<usize>>,
    by_namespace: HashMap<String, Vec<usize>>,
    /// By name in any namespace. Few runs need it.
    namesakes: OnceLock<HashMap<String, Vec<usize>>>,
}

fn key(group: &str, kind: &str, namespace: &str, name: &str) -> String {
    [group, kind, namespace, name].join("\0")
}

/// The keys under which an item is found.
struct Keys {
    name: String,
    namespace: String,
    former_names: Vec<String>,
}

impl Keys {
    fn of(item: &Item) -> Self {
        let key = |namespace, name| key(item.group(), item.kind(), namespace, name);
        let namespace = item.namespace().filter(|_| !item.is_known_as_cluster_scoped()).unwrap_or_default();
        let former = item.annotation("internal.config.kubernetes.io/previousNamespaces").unwrap_or_default();
        let mut former_namespaces = former.split(',');
        let former_keys = |name| {
            let former = former_namespaces.next().filter(|former| !former.is_empty());
            [key(namespace, name), key(former.unwrap_or(namespace), name)]
        };
        let former_names = item.former_names().flat_map(former_keys).collect();
        Self { name: key(namespace, item.name()), namespace: key(namespace, ""), former_names }
    }
}

impl Index {
    pub fn of(items: &[Item]) -> Self {
        let mut index = Self::default();
        index.by_name.reserve(items.len());
        for (position, item) in items.iter().enumerate().filter(|(_, item)| !item.is_tool_config()) {
            let Keys { name, namespace, former_names } = Keys::of(item);
            let add = |map: &mut HashMap<String, Vec<usize>>, key| {
                let positions = map.entry(key).or_default();
                if positions.last() != Some(&position) {
                    positions.push(position);
                }
            };
            add(&mut index.by_name, name);
            add(&mut index.by_namespace, namespace);
            former_names.into_iter().for_each(|name| add(&mut index.by_former_name, name));
        }
        index
    }

    /// The object of that name. One that names no namespace matches any, after exact matches.
    pub fn find(&self, items: &[Item], kind: &Kind, namespace: &str, name: &str) -> Result<Option<usize>, Problem> {
        let attempts = [
            (&self.by_name, namespace),
            (&self.by_former_name, namespace),
            (&self.by_name, ""),
            (&self.by_former_name, ""),
        ];
        let mut attempts = attempts.into_iter().filter(|(map, _)| !map.is_empty());
        let found = match kind.scope {
            // A server ignores the namespace that such an object is given, and kustomize gives one to every custom kind.
            Scope::Cluster if !self.namesakes(items, kind, name).is_empty() => Some(self.namesakes(items, kind, name)),
            _ => attempts
                .find_map(|(map, namespace)| Some(&map.get(&key(&kind.group, &kind.name, namespace, name))?[..])),
        };
        let Some(found) = found else { return Ok(None) };
        let first = found.iter().copied().find(|&at| items[at].version() == kind.version).unwrap_or(found[0]);
        let differs =
            |other: &&Item| other.api_version() == items[first].api_version() && other.root != items[first].root;
        match found.iter().filter(|&&at| at != first).map(|&at| &items[at]).find(differs) {
            None => Ok(Some(first)),
            Some(other) => {
                let [one, two] = [&items[first], other].map(|item| match item.place(&[], None) {
                    Some(place) => format!("{} at {}:{}", item.name(), place.file, place.line),
                    None => item.name().to_owned(),
                });
                Err(problem!(AmbiguousReference, "two different objects are {} {name}: {one} and {two}", kind.name)
                    .help("remove or rename one"))
            }
        }
    }

    /// The objects with all of `labels`, in the order of their names.
    pub fn list(
        &self,
        items: &[Item],
        kind: &Kind,
        namespace: &str,
        labels: &LabelSelector,
    ) -> Result<Vec<usize>, Problem> {
        let within =
            |namespace| self.by_namespace.get(&key(&kind.group, &kind.name, namespace, "")).into_iter().flatten();
        let mut names: Vec<&str> = match kind.scope {
            Scope::Cluster => items.iter().filter(|item| item.is(&kind.group, &kind.name)).map(Item::name).collect(),
            _ => within(namespace).chain(within("")).map(|&at| items[at].name()).collect(),
        };
        names.sort_unstable();
        names.dedup();
        let found = names.into_iter().filter_map(|name| self.find(items, kind, namespace, name).transpose());
        found.filter(|at| at.as_ref().map_or(true, |&at| labels.chooses(&items[at].root))).collect()
    }

    /// The objects of that kind and name, in whichever namespace.
    pub fn namesakes(&self, items: &[Item], kind: &Kind, name: &str) -> &[usize] {
        let namesakes = self.namesakes.get_or_init(|| {
            let mut namesakes: HashMap<String, Vec<usize>> = HashMap::default();
            for (position, item) in items.iter().enumerate().filter(|(_, item)| !item.is_tool_config()) {
                namesakes.entry(key(item.group(), item.kind(), "", item.name())).or_default().push(position);
            }
            namesakes
        });
        namesakes.get(&key(&kind.group, &kind.name, "", name)).map_or(&[], Vec::as_slice)
    }

    /// The names that `find` could be given, for suggestions.
    pub fn names<'i>(&self, items: &'i [Item], kind: &Kind, namespace: &str) -> Vec<&'i str> {
        let keys = [namespace, ""].map(|namespace| key(&kind.group, &kind.name, namespace, ""));
        keys.iter()
            .filter_map(|key| self.by_namespace.get(key))
            .flatten()
            .take(500)
            .map(|&at| items[at].name())
            .collect()
    }
}
