//! What later steps did to the objects that references read, so that a reference gives the value that is applied.

use std::collections::BTreeMap;

use crate::object::ItemId;
use crate::yaml::{Path, Value};

/// Objects as they were before and after a step put live values into them.
#[derive(Default, PartialEq)]
pub struct Overrides(BTreeMap<ItemId, (Value, Value)>);

impl Overrides {
    pub fn add(&mut self, id: ItemId, before: Value, after: Value) {
        if before != after {
            self.0.insert(id, (before, after));
        }
    }

    pub fn has(&self, id: Option<ItemId>) -> bool {
        id.is_some_and(|id| self.0.contains_key(&id))
    }

    /// The object to read in place of the input's, if what `path` leads to was changed.
    pub fn at(&self, id: Option<ItemId>, path: &Path) -> Option<&Value> {
        let (before, after) = self.0.get(&id?)?;
        (path.select(before, 0).ok() != path.select(after, 0).ok()).then_some(after)
    }
}
