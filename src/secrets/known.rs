//! What one render knows to be secret: values, and places in objects.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::places::Places;
use super::secrecy::{Secrecy, add_marked};
use crate::diagnostics::ObjectRef;
use crate::object::{Context, Item, ItemId};
use crate::yaml::{Location, Node, Path, Value};

pub struct KnownSecrets<'a> {
    pub secrecy: &'a Secrecy,
    context: &'a Context<'a>,
    /// The values of the input's Secrets and secret variables as they were read, since steps may drop or change them.
    input_values: BTreeSet<Vec<u8>>,
    /// The live fields that are secret because the rendered fields in their places are.
    live_places: RefCell<HashMap<ObjectRef, BTreeSet<Path>>>,
    /// The input's fields that took a default because the Secret or key that they refer to is missing.
    defaulted: RefCell<HashMap<ItemId, BTreeSet<Path>>>,
}

impl<'a> KnownSecrets<'a> {
    pub fn new<'v>(
        secrecy: &'a Secrecy,
        context: &'a Context,
        input: &[Item],
        variables: impl Iterator<Item = &'v Value>,
    ) -> Self {
        let mut input_values = BTreeSet::new();
        variables.for_each(|value| add_marked(value, &mut input_values));
        for secret in input.iter().filter(|item| is_secret_or_decrypted(item)) {
            secrecy.add_input_values(secret, &mut input_values);
        }
        Self { secrecy, context, input_values, live_places: RefCell::default(), defaulted: RefCell::default() }
    }

    /// Every secret value of the input, of the `rendered` objects and of the `live` ones.
    pub fn values(&self, rendered: &[Item], live: &[&Item]) -> BTreeSet<Vec<u8>> {
        let mut values = self.input_values.clone();
        for item in rendered {
            self.secrecy.add_input_values(item, &mut values);
        }
        for secret in live.iter().filter(|item| is_secret_or_decrypted(item)) {
            self.secrecy.add_values(secret, &mut values);
        }
        values
    }

    /// Notes a field that took a default in place of a secret. The live field in its place may still hold that secret.
    pub fn note_default(&self, item: &Item, location: &[usize]) {
        if let Some(id) = item.id {
            self.defaulted.borrow_mut().entry(id).or_default().insert(Path::of_location(&item.root, location));
        }
    }

    /// Whether this render puts secrets into an object that is no Secret, or its config allows that.
    pub fn takes_secrets(&self, live: &Item, rendered: Option<&Item>) -> bool {
        let is_holder = |item: &Item| self.secrecy.holders.iter().any(|selector| self.context.matches(selector, item));
        !live.is_secret()
            && (is_holder(live) || rendered.is_some_and(|item| is_holder(item) || item.root.holds_sensitive()))
    }

    /// The rendered object, with its secret fields marked, including those that took a default.
    pub fn marked_rendered(&self, rendered: &Item) -> Value {
        let defaulted = self.defaulted.borrow();
        let paths = rendered.id.and_then(|id| defaulted.get(&id));
        self.secrecy.stored_form(rendered, marked_copy(&rendered.root, paths.into_iter().flatten()))
    }

    /// A marked copy of a live object, if `learn_places` has found secret fields in it.
    pub fn marked_live(&self, live: &Item) -> Option<Value> {
        Some(marked_copy(&live.root, self.live_places.borrow().get(&live.reference())?))
    }

    /// Notes which fields of `live` stand where `rendered` has secrets, and gives those that weren't known yet.
    pub fn learn_places(&self, live: &Item, rendered: &Item) -> Vec<Location> {
        let mut known = self.live_places.borrow_mut();
        let mut places = Places::find(live, &live.root, Some(&rendered.root), &|node| node.is_sensitive()).secret;
        places.retain(|place| known.entry(live.reference()).or_default().insert(Path::of_location(&live.root, place)));
        places
    }
}

fn is_secret_or_decrypted(item: &Item) -> bool {
    item.is_secret() || item.plaintext.is_some()
}

fn marked_copy<'p>(root: &Node, secret: impl IntoIterator<Item = &'p Path>) -> Value {
    let mut copy = root.to_value();
    for path in secret {
        copy.mark_all(&path.find(root));
    }
    copy
}
