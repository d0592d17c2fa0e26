//! Reads a ConfigMap or a Secret that one of Flux's objects names, as far as it is at hand.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::kinds::KindName;
use crate::kinds::data::{DataMap, Datum};
use crate::object::{CIPHERTEXT_START, Item};
use crate::references::{Link, Whereabouts};
use crate::secrets::hex;
use crate::sources::{Lookup, Object, Origin, Sources, Wanted};
use crate::yaml::{Node, Value, to_json};

/// Where Flux's own objects are, unless they say otherwise.
pub const FLUX_NAMESPACE: &str = "flux-system";

pub enum Data {
    Absent,
    /// Not even its keys are known.
    Unseen,
    /// Each key with its text, which is marked if it is secret. None for one that can't be read.
    Keys(BTreeMap<String, Option<Value>>),
}

/// The object that an `entry` of the `owner`'s list names.
pub fn wanted(owner: &Item, entry: &Node) -> Option<Wanted> {
    let kind = entry.str_at(&["kind"]).filter(|kind| ["ConfigMap", "Secret"].contains(kind))?;
    let (namespace, name) = (owner.namespace().unwrap_or(FLUX_NAMESPACE).to_owned(), entry.str_at(&["name"])?);
    Some(Wanted { kind: KindName::exact("v1", kind), namespace, name: Some(name.to_owned()) })
}

pub fn is_optional(entry: &Node) -> bool {
    entry.get("optional").and_then(Node::as_bool) == Some(true)
}

/// None if the entry is malformed, which is reported.
pub fn read(owner: &Item, entry: &Node, sources: &Sources, diagnostics: &mut Sink) -> Option<(Link, Data)> {
    let reader = owner.reference();
    let Some(Wanted { kind, namespace, name: Some(name) }) = wanted(owner, entry) else {
        diagnostics
            .push(problem!(InvalidField, "{reader} has a source that lacks a `name`, or the kind ConfigMap or Secret"));
        return None;
    };
    let not_found = |whereabouts| Link::not_found(&kind, &namespace, &name, whereabouts);
    let object = not_found(Whereabouts::NotRead).object;
    let is_secret = object.kind == "Secret";
    let is_not_at_hand =
        |problem: &Problem| matches!(problem.code, Code::NoLiveState | Code::UnrecordedRead | Code::DeferredSecret);
    diagnostics.push(match sources.get_applied(&kind, &namespace, &name) {
        Lookup::Present(found) => return Some((Link::found(found), keys_of(found, diagnostics))),
        Lookup::Absent if is_optional(entry) => return Some((not_found(Whereabouts::Missing), Data::Absent)),
        // People keep Secrets out of fixtures, so only a cluster can say that one is missing.
        Lookup::Absent if !is_secret || sources.reader.origin() == Origin::Cluster => {
            problem!(MissingObject, "{reader} reads {object}, which doesn't exist")
        }
        Lookup::Unknown(problem) if !is_not_at_hand(&problem) => problem,
        _ if is_secret => problem!(StandIn, "{object} is not in the repository, so its values are unknown"),
        _ => problem!(SourceUnavailable, "{object} is neither in the repository nor in a recording")
            .help("run `fleet record`, or give it as a fixture; to go on with stand-ins, waive `source-unavailable`"),
    });
    Some((not_found(Whereabouts::NotRead), Data::Unseen))
}

fn keys_of(object: Object, diagnostics: &mut Sink) -> Data {
    let Ok(keys) = object.data_keys() else {
        diagnostics.push(stand_in_note(object));
        return Data::Unseen;
    };
    // Flux doesn't read a ConfigMap's `binaryData`.
    let keys = keys.into_iter().filter(|(_, map)| object.is_secret() || !map.is_base64);
    let values = BTreeMap::from_iter(keys.map(|(key, map)| (key.to_owned(), value_of(object, map, key, diagnostics))));
    diagnostics.extend(values.values().any(Option::is_none).then(|| stand_in_note(object)));
    Data::Keys(values)
}

fn value_of(object: Object, map: DataMap, key: &str, diagnostics: &mut Sink) -> Option<Value> {
    let stored = match object.get(&[map.field, key]) {
        Ok(stored) => stored?,
        Err(problem) => {
            use Code::{DecryptionFailed, DeferredSecret, MisplacedSecret, WithheldValue};
            let is_hidden = matches!(problem.code, DecryptionFailed | DeferredSecret | MisplacedSecret | WithheldValue);
            diagnostics.extend((!is_hidden).then_some(problem));
            return None;
        }
    };
    let bytes = diagnostics.ok(object.bytes_of(key, Datum { map, node: &stored }))?;
    let text = String::from_utf8_lossy(&bytes);
    // Without a key, a generator's file stays encrypted.
    (!text.contains(CIPHERTEXT_START)).then(|| Value::from(&*text).sensitive_if(stored.is_sensitive()))
}

/// With the digest, the note changes when the ciphertext does, and a diff then says that it can't see the effect.
fn stand_in_note(object: Object) -> Problem {
    let item = object.in_other_app().or(object.in_input().map(|(_, item)| item));
    let data = item.map(Item::data).unwrap_or_default();
    let is_encrypted = |datum: &Datum| String::from_utf8_lossy(&datum.bytes_or_text()).contains(CIPHERTEXT_START);
    let ciphertext = String::from_iter(data.into_values().filter(is_encrypted).map(|datum| to_json(datum.node)));
    if ciphertext.is_empty() {
        return problem!(StandIn, "the values of {} are not at hand", object.reference());
    }
    let digest = hex(&Sha256::digest(ciphertext));
    problem!(StandIn, "the values of {} are encrypted (digest {digest:.8}), and there is no key", object.reference())
        .help("to use them, pass `--decrypt sources` with the key in SOPS_AGE_KEY_FILE")
}
