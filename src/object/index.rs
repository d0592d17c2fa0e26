//! Finds objects by their keys.

use foldhash::HashMap;

use super::context::Context;
use super::item::Item;
use super::key::Key;
use super::label_selector::LabelSelector;
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Kind, Scope};

const PREVIOUS_NAMESPACES: &str = "internal.config.kubernetes.io/previousNamespaces";
const MOST_SUGGESTED: usize = 500;

/// Positions in the slice of items that the index was made from.
#[derive(Default)]
struct Positions(HashMap<Key, Vec<usize>>);

impl Positions {
    fn add(&mut self, key: Key, position: usize) {
        let positions = self.0.entry(key).or_default();
        if positions.last() != Some(&position) {
            positions.push(position);
        }
    }

    fn get(&self, kind: &Kind, namespace: &str, name: &str) -> &[usize] {
        self.0.get(&Key::of_kind(kind, namespace, name)).map_or(&[], Vec::as_slice)
    }
}

#[derive(Default)]
pub struct Index {
    by_key: Positions,
    /// By the keys that objects had before kustomize renamed or moved them.
    by_former_key: Positions,
    /// By keys without a name.
    by_namespace: Positions,
    /// By keys without a namespace.
    by_name: Positions,
    /// The namespace of the objects that name none. With none, such an object answers for any.
    home: Option<String>,
}

impl Index {
    pub fn of(items: &[Item]) -> Self {
        let mut index = Self::default();
        for (position, item) in
            items.iter().enumerate().filter(|(_, item)| !item.is_tool_config() || item.is_stored_secret())
        {
            let key = Key::of_reference(&item.reference());
            let former_namespaces = item.annotation(PREVIOUS_NAMESPACES).unwrap_or_default();
            let mut former_namespaces = former_namespaces.split(',');
            for name in item.former_names() {
                index.by_former_key.add(Key { name: name.to_owned(), ..key.clone() }, position);
                if let Some(namespace) = former_namespaces.next().filter(|namespace| !namespace.is_empty()) {
                    index.by_former_key.add(Key::new(&key.group, &key.kind, namespace, name), position);
                }
            }
            index.by_namespace.add(Key { name: String::new(), ..key.clone() }, position);
            index.by_name.add(Key { namespace: None, ..key.clone() }, position);
            index.by_key.add(key, position);
        }
        index
    }

    /// For the index of a run's input. Once the run's namespace is known, the objects that name none are only there.
    pub fn of_input_to(self, context: &Context) -> Self {
        Self { home: context.known_namespace().map(str::to_owned), ..self }
    }

    /// Whether the objects that name no namespace count as being in `namespace`.
    fn is_home(&self, kind: &Kind, namespace: &str) -> bool {
        // An object of a kind without a definition may name no namespace because it has none.
        kind.scope != Scope::Namespaced || self.home.as_ref().is_none_or(|home| home == namespace)
    }

    /// The object of that name. If `namespace` has none, one that names no namespace may do.
    pub fn find(&self, items: &[Item], kind: &Kind, namespace: &str, name: &str) -> Result<Option<usize>, Problem> {
        let attempts = [
            // kustomize gives a namespace to every custom kind, and a server ignores it if the kind has none.
            (kind.scope == Scope::Cluster).then_some((&self.by_name, "")),
            Some((&self.by_key, namespace)),
            Some((&self.by_former_key, namespace)),
            self.is_home(kind, namespace).then_some((&self.by_key, "")),
            self.is_home(kind, namespace).then_some((&self.by_former_key, "")),
        ];
        let mut results = attempts.into_iter().flatten().map(|(map, namespace)| map.get(kind, namespace, name));
        let Some(found) = results.find(|found| !found.is_empty()) else { return Ok(None) };
        let position = found.iter().copied().find(|&at| items[at].version() == kind.version).unwrap_or(found[0]);
        let chosen = &items[position];
        let differs = |other: &&Item| other.api_version() == chosen.api_version() && other.root != chosen.root;
        let Some(other) = found.iter().filter(|&&at| at != position).map(|&at| &items[at]).find(differs) else {
            return Ok(Some(position));
        };
        let [one, two] = [chosen, other].map(|item| match item.place(&[], None) {
            Some(place) => format!("{} at {}:{}", item.name(), place.file, place.line),
            None => item.name().to_owned(),
        });
        let problem = problem!(AmbiguousReference, "two different objects are {} {name}: {one} and {two}", kind.name);
        Err(problem.help("remove or rename one"))
    }

    /// The objects with all of `labels`, in the order of their names.
    pub fn list(
        &self,
        items: &[Item],
        kind: &Kind,
        namespace: &str,
        labels: &LabelSelector,
    ) -> Result<Vec<usize>, Problem> {
        let mut names: Vec<&str> = match kind.scope {
            Scope::Cluster => items.iter().filter(|item| item.is(&kind.group, &kind.name)).map(Item::name).collect(),
            _ => self.in_namespace(kind, namespace).map(|at| items[at].name()).collect(),
        };
        names.sort_unstable();
        names.dedup();
        let mut chosen = Vec::new();
        for name in names {
            chosen.extend(self.find(items, kind, namespace, name)?.filter(|&at| labels.chooses(&items[at].root)));
        }
        Ok(chosen)
    }

    /// The objects of that kind and name, in whichever namespace.
    pub fn namesakes(&self, kind: &Kind, name: &str) -> &[usize] {
        self.by_name.get(kind, "", name)
    }

    /// Some of the names that `find` could be given, for suggestions.
    pub fn names<'i>(&self, items: &'i [Item], kind: &Kind, namespace: &str) -> Vec<&'i str> {
        self.in_namespace(kind, namespace).take(MOST_SUGGESTED).map(|at| items[at].name()).collect()
    }

    /// The objects in `namespace`, and then those that name none.
    fn in_namespace(&self, kind: &Kind, namespace: &str) -> impl Iterator<Item = usize> {
        let unnamed = if self.is_home(kind, namespace) { self.by_namespace.get(kind, "", "") } else { &[] };
        self.by_namespace.get(kind, namespace, "").iter().chain(unnamed).copied()
    }
}
