//! Secrecy by place: pairs each field of a live object with the rendered field that stands in its place.
//!
//! A live value may be an older secret that no Secret holds any more, in any encoding, so its place says more than its text.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::kinds::Types;
use crate::kinds::lists::{ListKey, ListType, with_same_key};
use crate::object::{Context, Item, LAST_APPLIED, OPENING};
use crate::yaml::{Location, Node};

/// Finds the rendered version of a live object.
pub struct RenderedVersions<'t> {
    context: &'t Context<'t>,
    by_name: HashMap<&'t str, Vec<&'t Item<'t>>>,
}

impl<'t> RenderedVersions<'t> {
    /// `live` are the objects that will be asked about.
    pub fn new(context: &'t Context, rendered: &'t [Item<'t>], live: &[&'t Item<'t>]) -> Self {
        let mut by_name: HashMap<&str, Vec<&Item>> = live.iter().map(|item| (item.name(), Vec::new())).collect();
        for item in rendered {
            if let Some(namesakes) = by_name.get_mut(item.name()) {
                namesakes.push(item);
            }
        }
        Self { context, by_name }
    }

    /// The rendered object of the same kind, namespace and name. If several fit, one that holds secrets.
    pub fn of(&self, live: &Item) -> Option<&'t Item<'t>> {
        let is_twin = |item: &&Item| {
            item.is(live.group(), live.kind())
                && live.namespace().is_none_or(|own| own == self.context.namespace_of(item))
        };
        self.by_name.get(live.name())?.iter().copied().filter(is_twin).max_by_key(|item| item.root.holds_sensitive())
    }
}

/// The fields of a live object, by what stands in their place.
#[derive(Default)]
pub struct Places {
    /// The rendered field is secret. These may be maps and lists.
    pub secret: Vec<Location>,
    /// The rendered field is a reference that this run didn't resolve.
    pub unresolved: Vec<Location>,
    /// The rendered field has another value, which is not secret.
    pub changed: Vec<Location>,
    /// There is no rendered field.
    pub unmatched: Vec<Location>,
    /// The rendered field has the same value, which is not secret.
    same: HashSet<Location>,
}

/// How a live field was paired with a rendered one, from the surest way to the least sure.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    ByKey,
    /// Items of a list without keys may have moved, so only an equal value counts as the same field.
    ByPosition,
    /// By position, in a list that holds a secret. Any item that differs may be that secret.
    AmongSecrets,
}

struct Walk<'w> {
    types: Types<'w>,
    is_secret: &'w dyn Fn(&Node) -> bool,
    location: Location,
    /// The map keys that lead to `location`.
    keys: Vec<&'w str>,
    places: Places,
}

impl Places {
    /// `live` is the root of `item`, or another version of it. The last-applied annotation is passed over.
    pub fn find(item: &Item, live: &Node, rendered: Option<&Node>, is_secret: &dyn Fn(&Node) -> bool) -> Self {
        let types = item.types(None);
        let mut walk = Walk { types, is_secret, location: Location::new(), keys: Vec::new(), places: Self::default() };
        walk.visit(live, rendered, Match::ByKey);
        walk.places
    }

    pub fn is_same(&self, location: &[usize]) -> bool {
        (0..=location.len()).any(|depth| self.same.contains(&location[..depth]))
    }
}

impl<'w> Walk<'w> {
    fn holds_secret(&self, node: &Node) -> bool {
        (self.is_secret)(node) || node.children().any(|child| self.holds_secret(child))
    }

    fn visit(&mut self, live: &'w Node<'w>, rendered: Option<&Node>, pairing: Match) {
        let is_alike = |other: &Node| live.is_collection() && live.is_map() == other.is_map() && other.is_collection();
        let here = self.location.clone();
        match rendered {
            _ if live.is_null() => {}
            Some(other) if (self.is_secret)(other) || (!is_alike(other) && self.holds_secret(other)) => {
                self.places.secret.push(here)
            }
            Some(other) if other == live && !self.holds_secret(other) => _ = self.places.same.insert(here),
            Some(other) if other.as_str().is_some_and(|text| text.contains(OPENING)) => {
                self.places.unresolved.push(here)
            }
            _ if live.is_map() => self.visit_map(live, rendered, pairing, &[]),
            _ if live.is_list() => self.visit_list(live, rendered, pairing),
            _ if pairing == Match::AmongSecrets => self.places.secret.push(here),
            Some(other) if pairing == Match::ByKey && !other.is_null() && !other.is_collection() => {
                self.places.changed.push(here)
            }
            _ => self.places.unmatched.push(here),
        }
    }

    /// The fields in `passed_over` say which item of a list this is, and are left alone.
    fn visit_map(&mut self, live: &'w Node<'w>, rendered: Option<&Node>, pairing: Match, passed_over: &[ListKey]) {
        for (index, entry) in live.entries().iter().enumerate() {
            let (key, other) = (&*entry.key, rendered.and_then(|rendered| rendered.get(&entry.key)));
            let is_bookkeeping = match self.keys[..] {
                [] => matches!(key, "apiVersion" | "kind"),
                ["metadata"] => {
                    !matches!(key, "labels" | "annotations") && !other.is_some_and(|other| self.holds_secret(other))
                }
                ["metadata", "annotations"] => key == LAST_APPLIED,
                _ => passed_over.iter().any(|field| field.name == key),
            };
            if !is_bookkeeping {
                self.location.push(index);
                self.keys.push(key);
                self.visit(&entry.value, other, pairing);
                self.keys.pop();
                self.location.pop();
            }
        }
    }

    fn visit_list(&mut self, live: &'w Node<'w>, list: Option<&Node>, pairing: Match) {
        let rendered = list.map_or(&[][..], Node::items);
        let known_keys =
            if let Some(ListType::Keyed(keys)) = self.types.list_type(&self.keys) { Some(keys) } else { None };
        // Where the keys aren't known, an equal `name` is still evidence of the same place.
        let key_fields = &known_keys.clone().unwrap_or_else(|| vec![ListKey::named("name")]);
        let has_secret_key = rendered.iter().any(|item| {
            (self.is_secret)(item) || key_fields.iter().filter_map(|key| item.get(&key.name)).any(self.is_secret)
        });
        let has_secrets = rendered.iter().any(|item| self.holds_secret(item));
        let unkeyed = if has_secrets { Match::AmongSecrets } else { pairing.max(Match::ByPosition) };
        let mut by_text: HashMap<Option<Cow<str>>, Vec<&Node>> = HashMap::new();
        for item in rendered.iter().filter(|item| !item.is_map()) {
            by_text.entry(item.scalar_text()).or_default().push(item);
        }
        for (index, item) in live.items().iter().enumerate() {
            let partners: Vec<&Node> = match list {
                Some(list) if key_fields.iter().any(|key| item.get(&key.name).is_some()) => {
                    with_same_key(key_fields, item, list).into_iter().map(|at| &rendered[at]).collect()
                }
                _ if item.is_map() => Vec::new(),
                _ => {
                    let alike = by_text.get(&item.scalar_text()).into_iter().flatten();
                    alike.copied().filter(|other| *other == item).collect()
                }
            };
            let partner = partners.into_iter().max_by_key(|other| self.holds_secret(other));
            self.location.push(index);
            match partner {
                Some(_) => self.visit(item, partner, pairing),
                None if known_keys.is_some() && item.is_map() && !has_secret_key => {
                    self.visit_map(item, None, pairing, key_fields)
                }
                None => self.visit(item, rendered.get(index), unkeyed),
            }
            self.location.pop();
        }
    }
}
