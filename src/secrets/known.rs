//! What one render knows to be secret: values, and places in objects.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use std::sync::{Arc, Mutex, PoisonError};

use super::masker::Masker;
use super::places::Places;
use super::secrecy::{Secrecy, add_marked};
use super::values::SecretValues;
use crate::diagnostics::ObjectRef;
use crate::object::{Context, Item, ItemId, OPENING};
use crate::yaml::{Location, Node, Path, Value};

pub struct KnownSecrets<'a> {
    pub secrecy: &'a Secrecy,
    context: &'a Context<'a>,
    /// The values of the input's Secrets and secret variables as they were read, since steps may drop or change them.
    input_values: Arc<SecretValues>,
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
        for secret in input.iter().filter(|item| is_secret_or_decrypted(item)) {
            secrecy.add_values(secret, |_| true, &mut input_values);
        }
        drop_references(&mut input_values);
        variables.for_each(|value| add_marked(value, &mut input_values));
        let input_values = Arc::new(input_values.into());
        Self { secrecy, context, input_values, live_places: RefCell::default(), defaulted: RefCell::default() }
    }

    /// Knows every secret value of the input, of the `rendered` objects, of the `live` ones and of the fixtures.
    pub fn masker(&self, rendered: &[Item], live: &[&Item], fixtures: Option<Arc<SecretValues>>) -> Masker {
        let mut made = BTreeSet::new();
        rendered.iter().for_each(|item| self.secrecy.add_values(item, |node| !node.is_as_written(), &mut made));
        drop_references(&mut made);
        let own = [Arc::clone(&self.input_values), Arc::new(made.into()), of_live(self.secrecy, live.iter().copied())];
        Masker::new(own.into_iter().chain(fixtures), rendered)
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

/// The secret values of some fixtures, gathered once for all the renders that agree on which keys are public.
#[derive(Default)]
pub struct SharedSecrets(Mutex<Vec<(Secrecy, Arc<SecretValues>)>>);

impl SharedSecrets {
    pub fn of(&self, fixtures: &[Item], secrecy: &Secrecy) -> Arc<SecretValues> {
        let mut gathered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let agrees = |other: &Secrecy| {
            other.public == secrecy.public && (other.public.is_empty() || other.namespace == secrecy.namespace)
        };
        if let Some((_, values)) = gathered.iter().find(|(other, _)| agrees(other)) {
            return Arc::clone(values);
        }
        let values = of_live(secrecy, fixtures.iter());
        gathered.push((secrecy.clone(), Arc::clone(&values)));
        values
    }
}

/// Live text that looks like a reference is a value like any other.
fn of_live<'l>(secrecy: &Secrecy, live: impl Iterator<Item = &'l Item<'l>>) -> Arc<SecretValues> {
    let mut values = BTreeSet::new();
    live.filter(|item| is_secret_or_decrypted(item)).for_each(|item| secrecy.add_values(item, |_| true, &mut values));
    Arc::new(values.into())
}

/// In the input, a reference stands for a secret, and isn't one.
fn drop_references(values: &mut BTreeSet<Vec<u8>>) {
    values.retain(|value| memchr::memmem::find(value, OPENING.as_bytes()).is_none());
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
