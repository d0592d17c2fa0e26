//! Reads a SOPS document of the input. Without a key, a report may take its values from live state.

use super::evaluator::Evaluator;
use super::fault::{Fault, Given, Reading};
use crate::diagnostics::{Code, Problem, problem};
use crate::kinds::data::{self, Datum, SECRET_DATA};
use crate::object::{Item, holds_ciphertext, is_ciphertext};
use crate::sources::{Lookup, Object};
use crate::yaml::{Path, Value};

impl Evaluator<'_> {
    /// SOPS leaves keys in the clear, so the document says which fields exist, even where live state gives the values.
    pub fn encrypted_field(&mut self, object: Object, item: &Item, path: &Path) -> Reading<Value> {
        let sealed =
            path.select(&item.root, 0).ok().filter(|value| item.plaintext.is_none() && holds_ciphertext(value));
        let Some(sealed) = sealed else { return Ok(object.select(path)?) };
        object.refuse_deferred(true)?;
        if !self.sources.reader.policy().reads_live_for_encrypted {
            return Ok(object.select(path)?);
        }
        let live = match self.sources.get_live(&item.kind_name(), object.namespace(), object.name()) {
            Lookup::Unknown(Problem { code: Code::NoLiveState | Code::UnrecordedRead, .. }) => None,
            answer => answer.known().map_err(Fault::of_lookup)?,
        };
        let Some(value) = live.map(|live| from_live(sealed, live, path)).transpose()?.flatten() else {
            return Ok(object.select(path)?);
        };
        let name = object.reference();
        let note = problem!(SecretSource, "with no key to decrypt {name}, its values are taken from live state");
        self.messages.diagnostics.push(note);
        Ok(value)
    }
}

/// `sealed`, which stands at `path`, with live values for the encrypted ones. None if `live` lacks any.
fn from_live(mut sealed: Value, live: Object, path: &Path) -> Given {
    for location in sealed.find_all(&is_ciphertext) {
        let own = Path([&path.0[..], &Path::of_location(&sealed, &location).0].concat());
        let stored = if live.is_secret() && !live.is_encrypted() { data::stored_path(&own) } else { own.clone() };
        let value = match live.select(&stored).map_err(Fault::from) {
            Err(Fault::Missing(_)) => return Ok(None),
            read => read?,
        };
        let is_secret = value.holds_sensitive() || !live.is_secret();
        let value = if stored == own {
            value
        } else {
            Value::from_bytes(Datum { map: SECRET_DATA, node: &value }.bytes_or_text())
        };
        sealed.replace_at(&location, value.sensitive_if(is_secret));
    }
    Ok(Some(sealed))
}
