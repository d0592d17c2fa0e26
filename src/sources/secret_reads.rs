//! Reads from outside stores, and of a secret's keys in a run that may not read its values.

use super::answer::Lookup;
use super::backend::{Origin, Query, Read};
use super::object::{Object, Whence};
use super::reader::Reader;
use super::stores::Need;
use crate::diagnostics::{Problem, did_you_mean, problem};
use crate::kinds::{KindName, STORED_SECRET};
use crate::object::Item;
use crate::object::stored::split_store;

fn read_of(address: &str) -> Read {
    Read { kind: STORED_SECRET, namespace: String::new(), query: Query::Name(address.to_owned()) }
}

fn not_asked() -> Problem {
    problem!(DeferredSecret, "its keys are read only for a recording")
}

impl<'a> Reader<'a> {
    /// Fails unless the caller lets this render use the secret at `STORE:PATH`.
    pub fn admit_stored(&self, address: &str) -> Result<(), Problem> {
        if self.policy.allows_stored(address) { Ok(()) } else { Err(self.policy.refusal(address)) }
    }

    /// The secret at `STORE:PATH`. Without `needs_values` it may have only its keys.
    pub fn stored(&self, address: &str, needs_values: bool) -> Lookup<Object<'_>> {
        match self.try_stored(address, needs_values) {
            Ok(found) => found
                .first()
                .map_or(Lookup::Absent, |item| Lookup::Present(Object { item, whence: Whence::Live, reader: self })),
            Err(problem) => Lookup::Unknown(problem),
        }
    }

    fn try_stored(&self, address: &str, needs_values: bool) -> Result<Vec<&'a Item<'a>>, Problem> {
        self.admit_stored(address)?;
        if self.policy.is_for_hydrator {
            let refusal = problem!(HydratedSecret, "the source hydrator gets no secret, and this needs {address}");
            return Err(if needs_values { refusal } else { not_asked() });
        }
        // No Role has to allow it.
        self.log.borrow_mut().reads.insert(read_of(address), false);
        let need = match (needs_values, self.policy.is_recorded) {
            (true, _) => Need::Values,
            (false, true) => Need::RecordedKeys,
            (false, false) => Need::Keys,
        };
        match self.stores.has(address).then(|| self.stores.answer(address, need)) {
            Some(None) => {
                self.pending_secrets.borrow_mut().insert((address.to_owned(), need));
                Err(problem!(Pending, "a store is still being read"))
            }
            Some(Some(Some(answer))) => answer.as_ref().map(Vec::from_iter).map_err(Problem::clone),
            _ => self.stored_in_fixtures(address).ok_or_else(|| self.undeclared(address)),
        }
    }

    /// Other fixtures than a recording don't stand in for a whole store, so what they lack is unknown.
    fn stored_in_fixtures(&self, address: &str) -> Option<Vec<&'a Item<'a>>> {
        let read = read_of(address);
        let found = (self.origin() == Origin::Fixtures).then(|| self.backend.objects(&read).ok())??;
        let is_known_absent =
            || self.backend.coverage().is_some_and(|coverage| coverage.gap_in_objects(&read).is_none());
        (!found.is_empty() || is_known_absent()).then_some(found)
    }

    /// What this render has learnt of a secret that it asked for. None if that is nothing.
    pub(super) fn stored_as_read(&self, address: &str) -> Option<Vec<&'a Item<'a>>> {
        self.stores.known(address).map(Vec::from_iter).or_else(|| self.stored_in_fixtures(address))
    }

    fn undeclared(&self, address: &str) -> Problem {
        let (store, _) = split_store(address).unwrap_or_default();
        let hint = did_you_mean(store, self.stores.names());
        problem!(UndeclaredStore, "no store is named `{store}`{hint}").help(format!(
            "pass `--store {store}=KIND`, where KIND is vault, exec:PROGRAM or file:FILE; --external-secrets needs no store"
        ))
    }

    pub fn has_store_for(&self, address: &str) -> bool {
        self.stores.has(address)
    }

    pub fn has_stores(&self) -> bool {
        !self.stores.is_empty()
    }

    /// Whether this run makes a recording or reads one, and so is expected to know a secret's keys.
    pub fn expects_keys(&self) -> bool {
        self.policy.is_recorded || self.backend.coverage().is_some()
    }

    /// A live Secret, in a run that reads no secret value. A server is asked only for a recording, or for a public key.
    pub fn secret_for_its_keys(&self, namespace: &str, name: &str, needs_public_value: bool) -> Lookup<Object<'_>> {
        let may_ask = needs_public_value || self.policy.is_recorded || self.origin() != Origin::Cluster;
        let Some(kind) = KindName::exact("v1", "Secret").built_in().filter(|_| may_ask) else {
            return Lookup::Unknown(not_asked());
        };
        let listing = self.read_even_if_secret(kind, namespace, Query::Name(name.to_owned()), needs_public_value);
        listing.map_or_else(Lookup::Unknown, |listing| listing.only())
    }
}
