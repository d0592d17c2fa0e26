//! Who wrote a field of an exported object: `managedFields` says, and failing that the last-applied copy.

use std::cell::OnceCell;

use crate::krm::fields::{FieldSet, Manager, Ownership};
use crate::krm::{Item, pairing};
use crate::yaml::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Authored,
    NotAuthored,
    Unknown,
}

/// Nothing is parsed until a rule asks.
pub struct Evidence<'i> {
    item: &'i Item<'i>,
    pub came_from_server: bool,
    authors: OnceCell<Option<Vec<Author>>>,
    /// What was applied server-side.
    applied: OnceCell<Vec<FieldSet>>,
    last_applied: OnceCell<Option<Value>>,
}

struct Author {
    fields: FieldSet,
    /// A tool that applies people's files, as against an operator that made the object.
    is_client: bool,
}

impl<'i> Evidence<'i> {
    pub fn new(item: &'i Item<'i>) -> Self {
        Self {
            item,
            came_from_server: item.came_from_server(),
            authors: OnceCell::new(),
            applied: OnceCell::new(),
            last_applied: OnceCell::new(),
        }
    }

    /// None if `managedFields` is missing or unreadable.
    fn authors(&self) -> Option<&[Author]> {
        let find = || {
            let managers: Vec<Manager> =
                Manager::all_of(&self.item.root).filter(|manager| manager.name != "before-first-apply").collect();
            // Whoever writes only metadata is a controller that adds its finalizer or its notes.
            let writes_content = |manager: &Manager| {
                let mut fields = manager.fields.iter().flat_map(|fields| fields.entries());
                fields.any(|entry| entry.key != "f:metadata" && entry.key != "f:status")
            };
            let authors = managers.iter().filter(|manager| {
                manager.subresource.is_empty()
                    && !manager.is_system()
                    && (manager.is_client() || manager.applied || writes_content(manager))
            });
            let authors = authors.map(|manager| {
                Some(Author { fields: FieldSet::parse(manager.fields?).ok()?, is_client: manager.is_client() })
            });
            authors.collect::<Option<Vec<_>>>().filter(|_| !managers.is_empty())
        };
        self.authors.get_or_init(find).as_deref()
    }

    /// None if there is no last-applied copy.
    fn was_applied(&self, location: &[usize]) -> Option<bool> {
        let applied = self.last_applied.get_or_init(|| self.item.last_applied()).as_ref()?;
        let is_same =
            |written: &Value| self.item.root.at(location).is_some_and(|node| node.is_collection() || written == node);
        Some(pairing::counterpart(self.item, location, applied).is_some_and(is_same))
    }

    /// Whether the author spelt out a field that may be a default.
    ///
    /// An update owns the defaults that it caused, and an atomic value's owner those within it, so neither counts.
    pub fn is_spelt_out(&self, location: &[usize]) -> bool {
        let root = &self.item.root;
        let applied = self.applied.get_or_init(|| {
            let appliers = Manager::all_of(root).filter(|manager| manager.applied && manager.subresource.is_empty());
            appliers.filter_map(|manager| FieldSet::parse(manager.fields?).ok()).collect()
        });
        applied.iter().any(|fields| fields.ownership(root, location) == Ownership::Owned)
            || self.was_applied(location) == Some(true)
    }

    pub fn verdict(&self, location: &[usize]) -> Verdict {
        let root = &self.item.root;
        // An operator writes these along with the rest of an object that it makes, but they bind it to one cluster.
        let needs_client =
            root.locate(&["metadata", "ownerReferences"]).is_some_and(|list| location.starts_with(&list));
        let has = |wanted: Ownership| {
            let mut authors =
                self.authors().unwrap_or_default().iter().filter(|author| author.is_client || !needs_client);
            authors.any(|author| author.fields.ownership(root, location) == wanted)
        };
        if has(Ownership::Owned) {
            return Verdict::Authored;
        }
        match self.was_applied(location) {
            Some(true) => Verdict::Authored,
            Some(false) => Verdict::NotAuthored,
            None if self.authors().is_some() && !has(Ownership::Within) => Verdict::NotAuthored,
            None => Verdict::Unknown,
        }
    }
}
