//! An object that was looked up. Each value that is read from it is logged, and is marked if it is secret.
//!
//! Reading a value that a recording withholds is an error, so its placeholder never passes for the value.

use std::collections::BTreeMap;

use super::neighbours::refuse_unresolved;
use super::reader::Reader;
use crate::diagnostics::{Code, Diagnostic, ObjectRef, Problem, problem};
use crate::kinds::data::{DataMap, Datum};
use crate::object::fields_read::FieldsRead;
use crate::object::manager::Manager;
use crate::object::{FieldFault, Item, dead_end, holds_ciphertext, impossible_path};
use crate::secrets::sops::unsealed_ciphertext;
use crate::secrets::withheld::{fake, holds_withheld, is_withheld, refuse_withheld};
use crate::yaml::{Node, Path, Segment, Value, list_index};

#[derive(Clone, Copy)]
pub struct Object<'s> {
    pub(super) item: &'s Item<'s>,
    pub(super) whence: Whence,
    pub(super) reader: &'s Reader<'s>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Whence {
    /// With its position among the input's items.
    Input(usize),
    /// Another app renders it for the same cluster.
    Neighbour,
    Live,
}

/// What anyone who may read an object is told of it. None of this is secret, and every recording has it.
impl<'s> Object<'s> {
    /// Its position among the input's items, and that item. None if it is from elsewhere.
    pub fn in_input(&self) -> Option<(usize, &'s Item<'s>)> {
        if let Whence::Input(position) = self.whence { Some((position, self.item)) } else { None }
    }

    fn is_live(&self) -> bool {
        self.whence == Whence::Live
    }

    /// The item, if another app renders it.
    pub fn in_other_app(&self) -> Option<&'s Item<'s>> {
        (self.whence == Whence::Neighbour).then_some(self.item)
    }

    pub fn reference(&self) -> ObjectRef {
        self.item.reference()
    }

    pub fn name(&self) -> &'s str {
        self.item.name()
    }

    /// The namespace that it names, or else the run's.
    pub fn namespace(&self) -> &'s str {
        self.reader.context.namespace_of(self.item)
    }

    pub fn group_and_kind(&self) -> (&'s str, &'s str) {
        (self.item.group(), self.item.kind())
    }

    /// Whether `--fake-secrets` stands in for some of its values.
    pub fn has_stand_ins(&self) -> bool {
        self.reader.policy.fakes_secrets && holds_withheld(&self.item.root)
    }

    pub fn is_secret(&self) -> bool {
        self.item.is_secret()
    }

    pub fn is_service_account_token(&self) -> bool {
        self.item.root.str_at(&["type"]) == Some("kubernetes.io/service-account-token")
    }

    /// Whether it is in a file of the input, with all of its data as it stands there.
    pub fn is_written_in_file(&self) -> bool {
        let is_in_file = self.in_input().is_some() && self.item.source.is_some_and(|source| source.path.is_some());
        is_in_file && self.item.data().values().all(|datum| datum.node.is_as_written())
    }

    pub fn is_config_map(&self) -> bool {
        self.item.is_config_map()
    }

    pub fn is_encrypted(&self) -> bool {
        self.item.is_encrypted()
    }

    pub fn data_maps(&self) -> &'static [DataMap] {
        self.item.data_maps()
    }

    /// Whether one reference, or a recording's placeholder, stands for a whole data map.
    pub fn has_data_that_is_no_map(&self) -> bool {
        self.data_maps().iter().any(|map| self.item.root.str_at(&[map.field]).is_some())
    }

    /// Whether the field that `keys` lead to exists.
    pub fn has(&self, keys: &[&str]) -> bool {
        self.item.root.dig(keys).is_some()
    }

    /// The keys of the map that `keys` lead to.
    pub fn keys_at(&self, keys: &[&str]) -> impl Iterator<Item = &'s str> + use<'s> {
        self.item.root.entries_at(keys).iter().map(|entry| &*entry.key)
    }

    /// The key of `path` that the object lacks, and the keys that it has in its place.
    pub fn dead_end<'p>(&self, path: &'p Path) -> Option<(&'p str, Vec<&'p str>)>
    where
        's: 'p,
    {
        dead_end(path, &self.item.root)
    }

    pub fn impossible_path(&self, path: &Path) -> Option<Problem> {
        impossible_path(self.item, path)
    }

    /// The keys of a ConfigMap or a Secret, each with the map that has it.
    pub fn data_keys(&self) -> Result<BTreeMap<&'s str, DataMap>, Problem> {
        for map in
            self.data_maps().iter().filter_map(|map| self.item.root.get(map.field)).filter(|map| is_withheld(map))
        {
            refuse_withheld(map, || self.reference().to_string())?;
        }
        Ok(self.item.data().into_iter().map(|(key, datum)| (key, datum.map)).collect())
    }

    /// For messages. A recording leaves it out, so nothing in the output may depend on it.
    pub fn resource_version(&self) -> Option<String> {
        self.item.root.dig(&["metadata", "resourceVersion"])?.written_text().map(Into::into)
    }

    pub fn diagnose(&self, problem: Problem) -> Diagnostic {
        self.item.diagnose(&[], problem)
    }

    /// The object's type, name and labels, which is what selectors go by.
    pub fn outline(&self) -> Item<'static> {
        self.note(|usage| usage.was_listed = true);
        let metadata = self.item.root.entries_at(&["metadata"]).iter();
        let metadata = metadata.filter(|entry| matches!(&*entry.key, "name" | "namespace" | "labels"));
        let metadata = Value::map(metadata.map(|entry| (&*entry.key, entry.value.to_value())));
        self.item.with_root(Value::map([("metadata", metadata)]))
    }

    pub fn is_made_by_controller(&self) -> bool {
        let mut managers = Manager::all_of(&self.item.root).peekable();
        self.item.controller().is_some() || (managers.peek().is_some() && managers.all(|manager| manager.is_system()))
    }
}

/// Reading values.
impl<'s> Object<'s> {
    /// The value at `path`, as it is stored.
    pub fn select(&self, path: &Path) -> Result<Value, FieldFault> {
        self.refuse_cut(path)?;
        self.note(|usage| _ = usage.shown.insert(path.clone()));
        let marked = if self.is_live() { self.reader.secrets.marked_live(self.item) } else { None };
        let value = path.select(marked.as_ref().unwrap_or(self.item.readable()), 0).map_err(|miss| {
            let owner = self.reference().to_string();
            if !miss.node.is_collection()
                && let Err(problem) = self.refuse_unresolved(path, miss.node)
            {
                return FieldFault::Unreadable(problem);
            }
            if is_withheld(miss.node)
                && let Err(problem) = refuse_withheld(miss.node, || owner.clone())
            {
                return FieldFault::Unreadable(problem);
            }
            FieldFault::new(&miss, path, &owner)
        })?;
        // Servers and fixtures order keys and spell numbers differently, and must give the same bytes.
        let value = match self.whence {
            Whence::Input(_) => value,
            _ if self.is_textual_data(path) => value.sorted(),
            _ => value.canonical(),
        };
        Ok(self.release(path, value)?)
    }

    /// The value that `keys` lead to, if there is one.
    pub fn get(&self, keys: &[&str]) -> Result<Option<Value>, Problem> {
        let is_hidden = || (1..keys.len()).any(|depth| self.item.root.dig(&keys[..depth]).is_some_and(is_withheld));
        match self.select(&Path::of_keys(keys)) {
            Ok(value) => Ok(Some(value)),
            Err(FieldFault::Unreadable(problem))
                if self.has(keys) || is_hidden() || problem.code == Code::UnrecordedRead =>
            {
                Err(problem)
            }
            Err(_) => Ok(None),
        }
    }

    /// The scalar that `keys` lead to, as text.
    pub fn text(&self, keys: &[&str]) -> Result<Option<String>, Problem> {
        Ok(self.get(keys)?.and_then(|value| value.written_text().map(Into::into)))
    }

    /// The decoded values of a ConfigMap or a Secret, for a step that doesn't copy them into manifests.
    ///
    /// Those of a SOPS document are its ciphertext.
    pub fn data(&self) -> Result<BTreeMap<&'s str, Result<Value, Problem>>, Problem> {
        self.refuse_deferred(self.is_secret())?;
        self.data_keys()?;
        self.note(|usage| usage.needed.extend(self.data_maps().iter().map(|map| Path::of_keys(&[map.field]))));
        let decode = |key: &str, Datum { map, node }: Datum| {
            let value = self.guard(&Path::of_keys(&[map.field, key]), node.to_value())?;
            let datum =
                Datum { map: DataMap { is_base64: map.is_base64 && !self.is_encrypted(), ..map }, node: &value };
            let bytes = self.bytes_of(key, datum)?;
            Ok(Value::from_bytes(bytes).sensitive_if(value.is_sensitive()))
        };
        Ok(self.item.data().into_iter().map(|(key, datum)| (key, decode(key, datum))).collect())
    }

    /// The decoded bytes of the value under the data key `key`.
    pub fn bytes_of(&self, key: &str, datum: Datum) -> Result<Vec<u8>, Problem> {
        datum.bytes().map_err(|fault| problem!(WrongType, "the key `{key}` of {} is {fault}", self.reference()))
    }

    /// All of a live object, for an export. Its type and metadata come first.
    pub fn whole(&self) -> Result<Value, Problem> {
        refuse_withheld(&self.item.root, || self.reference().to_string())?;
        let typed = self.item.to_typed_value();
        let mut entries = Vec::from_iter(typed.entries());
        entries.sort_by_key(|entry| !matches!(&*entry.key, "apiVersion" | "kind" | "metadata"));
        Ok(Value::map(entries.into_iter().map(|entry| (&*entry.key, entry.value.clone()))))
    }

    /// Checks and marks a value that was read at `path`. For an input item, that may be after resolving it.
    pub fn release(&self, path: &Path, value: Value) -> Result<Value, Problem> {
        if !holds_ciphertext(&value) {
            return self.guard(path, value);
        } else if !self.is_encrypted() {
            return Err(unsealed_ciphertext(&self.reference().to_string()));
        }
        self.refuse_deferred(true)?;
        if let (Some(Err(problem)), false) = (self.item.plaintext.as_deref(), self.reader.policy.fakes_secrets) {
            return Err(problem.clone());
        }
        let (key, is_base64) = self.last_key(path);
        self.guard(path, self.reader.unsealed(value, key, is_base64, || self.reference().to_string())?)
    }

    /// Fails if a recording may have cut some of what `path` leads to.
    pub(super) fn refuse_cut(&self, path: &Path) -> Result<(), Problem> {
        let gap = if self.is_live() { self.reader.backend.gap_in_object(self.item, path) } else { None };
        gap.map_or(Ok(()), Err)
    }

    /// The last map key of `path`, and whether the values there are base64.
    fn last_key<'p>(&self, path: &'p Path) -> (&'p str, bool) {
        let mut keys = path.0.iter().filter_map(|segment| match segment {
            Segment::Key(key) if list_index(key).is_none() => Some(key.as_str()),
            _ => None,
        });
        let is_base64 = keys.clone().next().is_some_and(|field| self.item.holds_base64(field));
        (keys.next_back().unwrap_or_default(), is_base64)
    }

    /// Fails if secrets are deferred, and what is about to be read `is_secret`.
    pub fn refuse_deferred(&self, is_secret: bool) -> Result<(), Problem> {
        if is_secret && self.reader.policy.defers_secrets {
            let problem =
                problem!(DeferredSecret, "--defer-secrets reads no secret, and this needs one of {}", self.reference());
            return Err(problem);
        }
        Ok(())
    }

    pub(super) fn refuse_unresolved(&self, path: &Path, value: &Node) -> Result<(), Problem> {
        if self.whence == Whence::Neighbour { refuse_unresolved(value, path, &self.reference()) } else { Ok(()) }
    }

    fn guard(&self, path: &Path, value: Value) -> Result<Value, Problem> {
        self.refuse_unresolved(path, &value)?;
        // SOPS's values are all marked, and only this render's config knows which of them are public.
        let is_of_sops = self.is_secret() && !value.is_collection() && (self.is_live() || self.is_encrypted());
        let value = if is_of_sops && value.is_sensitive() { Value::new(value.content().clone()) } else { value };
        let mut value = self.reader.secrecy().mark_read(self.item, path, value);
        self.refuse_deferred(value.holds_sensitive())?;
        if self.is_live() && self.reader.policy.fakes_secrets {
            let (key, is_base64) = self.last_key(path);
            self.reader.log.borrow_mut().gave_stand_ins |= holds_withheld(&value);
            fake(&mut value, key, is_base64);
        }
        refuse_withheld(&value, || self.reference().to_string()).map(|()| value)
    }

    /// Whether `path` leads into a map that holds only text, in which a fixture's unquoted `1.10` means just that.
    fn is_textual_data(&self, path: &Path) -> bool {
        let is_data = matches!(path.0.first(), Some(Segment::Key(field)) if self.item.data_map(field).is_some());
        is_data && (self.is_secret() || self.is_config_map())
    }

    pub(super) fn note(&self, write: impl FnOnce(&mut FieldsRead)) {
        if self.is_live() {
            self.reader.note(self.item, write);
        }
    }
}
