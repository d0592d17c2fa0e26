//! References to a store or to a Secret. A run that may not read their values still checks their keys.

use super::evaluator::Evaluator;
use super::fault::{Fault, Reading};
use super::job::WrittenAt;
use super::objects::View;
use super::trace::{Link, Whereabouts};
use crate::diagnostics::{Code, ObjectRef, Problem, did_you_mean, problem};
use crate::kinds::{KindName, STORED_SECRET};
use crate::object::stored::{NOT_TEXT, ONE_VALUE, fault_in_path, split_version};
use crate::secrets::remote::has_real_secret;
use crate::secrets::withheld::fake_text;
use crate::sources::{Lookup, Object};
use crate::yaml::{Value, parse_json_value};

/// One data key of the object at an address, whose parts may hold references.
#[derive(Clone, Copy)]
pub struct KeyAddress<'k> {
    pub kind: &'k KindName,
    pub namespace: Option<&'k str>,
    pub name: &'k str,
    pub live_only: bool,
    pub key: &'k str,
    /// Something stands in if the key is missing.
    pub has_fallback: bool,
}

/// A secret whose value this run doesn't read.
pub struct Withheld<'w> {
    pub object: ObjectRef,
    pub key: Option<&'w str>,
    pub has_fallback: bool,
}

impl<'e> Evaluator<'e> {
    /// `key` is what follows the `#`.
    pub fn stored(
        &mut self,
        store: &str,
        path: &str,
        key: Option<&str>,
        has_fallback: bool,
        written_at: WrittenAt,
    ) -> Reading<Value> {
        let path = self.expand_name(path, written_at)?;
        if let Some(cause) = fault_in_path(&path) {
            return Err(Fault::malformed(cause));
        } else if key.is_some_and(|key| key.starts_with('/')) {
            return Err(problem!(MalformedReference, "a secret in a store has keys, and no paths")
                .help("for a key that holds JSON, write `#KEY | json | get /PATH`")
                .into());
        }
        let (reader, address) = (self.sources.reader, format!("{store}:{path}"));
        let object = ObjectRef {
            api_version: STORED_SECRET.api_version(),
            kind: STORED_SECRET.name.into_owned(),
            namespace: None,
            name: address.clone(),
        };
        let needs_value = !self.withholds(&object, key.unwrap_or(ONE_VALUE));
        let lookup = reader.stored(&address, needs_value);
        self.tracer.link(|| match &lookup {
            Lookup::Present(found) => Link::found(*found),
            Lookup::Absent => Link::of(object.clone(), Whereabouts::Missing),
            Lookup::Unknown(_) => Link::of(object.clone(), Whereabouts::NotRead),
        });
        self.tracer.link_key(key, &Ok(()));
        if !needs_value {
            reader.admit_stored(&address).map_err(Fault::Shared)?;
            return self.without_value(Withheld { object, key, has_fallback }, lookup, written_at);
        }
        let found = match lookup {
            Lookup::Present(found) => found,
            Lookup::Absent => return Err(Fault::Missing(problem!(MissingObject, "{address} was not found"))),
            Lookup::Unknown(problem) if problem.code == Code::UndeclaredStore && reader.policy().fakes_secrets => {
                reader.note_stand_in();
                let name = key.or(split_version(&path).0.rsplit('/').next()).unwrap_or_default();
                let is_public = reader.secrecy().is_public_at(&object, key.unwrap_or(ONE_VALUE));
                return Ok(fake_text(name, false).sensitive_if(!is_public));
            }
            Lookup::Unknown(problem) => return Err(Fault::of_lookup(problem)),
        };
        match (key, found.has(&["data", ONE_VALUE])) {
            (Some(_), true) => Err(has_no_keys(&object).into()),
            (None, false) => {
                let mut all = self.data_map(found, View::Decoded, written_at);
                if let (Ok(all), false) = (&mut all, self.is_whole_field(written_at)) {
                    restore_types(all, found);
                }
                self.tracer.link_value(None, &all);
                all
            }
            (_, _) => {
                let value = self.find_data_key(found, key.unwrap_or(ONE_VALUE), View::Decoded, written_at);
                self.tracer.link_value(key, &value);
                value
            }
        }
    }

    /// A deferring run reads no Secret at all. For an ExternalSecret, what isn't secret is read as usual.
    fn withholds(&self, secret: &ObjectRef, key: &str) -> bool {
        let (policy, secrecy) = (self.sources.reader.policy(), self.sources.reader.secrecy());
        policy.defers_secrets || (policy.makes_external_secrets && !secrecy.is_public_at(secret, key))
    }

    pub fn key_at(&mut self, address: KeyAddress, view: View, written_at: WrittenAt) -> Reading<Value> {
        let KeyAddress { kind, namespace, name, live_only, key, has_fallback } = address;
        let start = self.tracer.trail.len();
        let found = self.object(kind, namespace, name, live_only, written_at);
        if self.tracer.trail.len() > start {
            self.tracer.link_key(Some(key), &found);
        }
        if !kind.is_secret() || !self.sources.reader.policy().withholds_secrets() {
            return self.data_key(found?, key, view, written_at);
        }
        let (namespace, name) = (self.namespace(namespace, written_at)?, self.expand_name(name, written_at)?);
        let object = Link::not_found(kind, &namespace, &name, Whereabouts::NotRead).object;
        let needs_value = !self.withholds(&object, key);
        let lookup = match found {
            // A Secret of the input may itself take its value from a store.
            Ok(found) if needs_value || (found.in_input().is_some() && !found.is_encrypted()) => {
                match self.data_key(found, key, view, written_at) {
                    Ok(value)
                        if has_real_secret(&value)
                            && found.in_input().is_some_and(|(_, item)| item.is_named_as_written()) =>
                    {
                        Lookup::Present(found)
                    }
                    read => return read,
                }
            }
            Ok(found) => Lookup::Present(found),
            Err(Fault::Deferred) => match (!live_only).then(|| self.sources.get(kind, &namespace, &name)) {
                Some(Lookup::Present(rendered)) => Lookup::Present(rendered),
                _ => self.sources.reader.secret_for_its_keys(&namespace, &name, needs_value),
            },
            Err(fault) => return Err(fault),
        };
        if !needs_value {
            return self.without_value(Withheld { object, key: Some(key), has_fallback }, lookup, written_at);
        }
        let missing = || Fault::Missing(problem!(MissingObject, "{object} was not found"));
        self.data_key(lookup.known().map_err(Fault::of_lookup)?.ok_or_else(missing)?, key, view, written_at)
    }

    fn without_value(&mut self, secret: Withheld, lookup: Lookup<Object>, written_at: WrittenAt) -> Reading<Value> {
        self.check_key(&secret, lookup, written_at)?;
        if self.gives_tokens() { self.token(&secret) } else { Err(Fault::Deferred) }
    }

    /// A misspelt key should fail now, and not when the secret is at last read.
    fn check_key(&mut self, secret: &Withheld, lookup: Lookup<Object>, written_at: WrittenAt) -> Reading<()> {
        let Withheld { object, key, has_fallback } = secret;
        let is_stored = object.is_stored_secret();
        let help = "correct it; if it has been added since, record again; if it will be, waive `missing-secret`";
        let reader = self.sources.reader;
        let unchecked = |cause: &str| problem!(UncheckedKey, "the keys of {object} aren't checked, since {cause}");
        let problem = match (lookup, key) {
            (Lookup::Present(found), Some(_)) if is_stored && found.has(&["data", ONE_VALUE]) => {
                return Err(has_no_keys(object).into());
            }
            (Lookup::Present(found), Some(key)) => {
                self.tracer.near_misses.note_asked_for(key);
                let keys = Vec::from_iter(found.data_keys().unwrap_or_default().into_keys());
                // A controller, or a reference for the whole map, may yet fill it.
                let is_open = !is_stored && (keys.is_empty() || found.has_data_that_is_no_map());
                if keys.contains(key) || is_open {
                    return Ok(());
                } else if *has_fallback {
                    self.note_missing_key(key, keys.into_iter(), written_at);
                    return Ok(());
                }
                problem!(MissingSecret, "{object} has no key `{key}`{}", did_you_mean(key, keys)).help(help)
            }
            (Lookup::Present(found), None) => return self.refuse_map_as_text(found, written_at),
            (Lookup::Absent, _) if *has_fallback => return Ok(()),
            (Lookup::Absent, _) if is_stored => problem!(MissingSecret, "{object} was not found").help(help),
            (Lookup::Unknown(problem), _) if !is_only_unknown(&problem, is_stored) => {
                return Err(Fault::of_lookup(problem));
            }
            _ if !reader.expects_keys() && !reader.has_store_for(&object.name) => return Ok(()),
            // The same deploy may bring a Secret, or the operator that makes it.
            (Lookup::Absent, _) => unchecked("it doesn't exist yet"),
            (Lookup::Unknown(_), _) if is_stored => unchecked("no recording has them").help("record with --store"),
            (Lookup::Unknown(problem), _) => unchecked(&problem.message).help_if_any(problem.help),
        };
        let address = key.map_or_else(|| object.name.clone(), |key| format!("{}#{key}", object.name));
        self.report_once(written_at, Some(&address), problem);
        Ok(())
    }
}

/// So `| string` gives the JSON document that the store has.
fn restore_types(data: &mut Value, secret: Object) {
    let typed = data.entries().iter().filter(|entry| secret.has(&[NOT_TEXT, &entry.key])).filter_map(|entry| {
        Some((entry.key.to_string(), parse_json_value(entry.value.as_str()?).ok()?.marked_like(&entry.value)))
    });
    Vec::from_iter(typed).into_iter().for_each(|(key, value)| data.set(&key, value));
}

/// Whether a read has only left the keys unknown. An account that defers secrets needn't be allowed to get a Secret.
fn is_only_unknown(problem: &Problem, is_stored: bool) -> bool {
    use Code::{
        DeferredSecret, HydratedSecret, NoLiveState, ReadRefused, UndeclaredStore, UnknownDestination, UnrecordedRead,
    };
    matches!(
        problem.code,
        DeferredSecret | HydratedSecret | NoLiveState | UndeclaredStore | UnknownDestination | UnrecordedRead
    ) || (problem.code == ReadRefused && !is_stored)
}

/// Its JSON may be damaged, so this takes no default.
fn has_no_keys(secret: &ObjectRef) -> Problem {
    problem!(WrongType, "{secret} is one value, and has no keys")
        .help("leave out the `#` and what follows it; if the store gives JSON, that is not a valid object")
}
