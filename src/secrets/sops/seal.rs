//! A document's `sops` section, and the decrypting of what it covers.

use std::collections::HashMap;

use regex::Regex;
use sha2::{Digest, Sha256, Sha512};

use super::keys::Keys;
use super::leaves::{self, Leaf};
use super::recipients::{data_key, no_key};
use super::value::{DataKey, Plain, is_comment};
use crate::diagnostics::{Problem, problem};
use crate::object::is_ciphertext;
use crate::secrets::encodings::hex;
use crate::yaml::{Content, Location, Node, Value};

/// How many `<<` keys a host may have expanded above one value.
const MOST_MERGES: usize = 2;

pub struct Seal<'s> {
    section: &'s Node<'s>,
    key: DataKey,
}

/// A value that can't be had, and why.
pub struct Unopened(pub Location, pub Problem);

pub fn damaged_value() -> Problem {
    problem!(DecryptionFailed, "this encrypted value is damaged, or has been changed or moved without SOPS")
        .help("restore it, and edit the file with `sops`")
}

impl<'s> Seal<'s> {
    /// False if the caller is someone with no key. A key that doesn't fit is never taken for that.
    pub fn is_for(section: &Node, keys: &Keys) -> bool {
        keys.are_set_up() || data_key(section, keys).is_some()
    }

    /// Finds the data key. Messages call the file `name`.
    pub fn open(section: &'s Node<'s>, keys: &Keys, name: &str) -> Result<Self, Problem> {
        data_key(section, keys).map(|key| Self { section, key }).ok_or_else(|| no_key(section, keys, name))
    }

    pub(super) fn decrypt_text(&self, ciphertext: &str, keys: &[String]) -> Option<Plain> {
        self.key.decrypt(ciphertext, &leaves::place(keys))
    }

    pub(super) fn decrypt_leaf(&self, leaf: &Leaf) -> Option<Plain> {
        self.decrypt_text(leaf.value.as_str()?, &leaf.keys)
    }

    /// kustomize expands merge keys, and so takes up to `merges` of them out of the `keys` that a value is bound to.
    fn decrypt_merged(&self, leaf: &Leaf, keys: &[String], merges: usize) -> Option<Plain> {
        let with_merge_at = |at: usize| {
            let longer = [&keys[..at], &["<<".to_owned()], &keys[at..]].concat();
            self.decrypt_merged(leaf, &longer, merges.checked_sub(1)?)
        };
        self.decrypt_text(leaf.value.as_str()?, keys)
            .or_else(|| (0..keys.len()).filter(|_| merges > 0).find_map(with_merge_at))
    }

    /// The document without its `sops` section. Each value that was encrypted is marked as secret.
    pub fn decrypt(&self, root: &Node) -> Result<Value, Unopened> {
        let leaves = leaves::of_document(root);
        // A merged value is bound to the place where it is written, and not to the one where it shows.
        let mut values = HashMap::new();
        for leaf in leaves.iter().filter(|leaf| is_ciphertext(&leaf.value) && !is_comment(&leaf.value)) {
            let unopened = |problem| {
                let is_leaf = |node: &Node| node.entry_span().unwrap_or_default() == leaf.span && *node == leaf.value;
                Unopened(root.find_all(&is_leaf).pop().unwrap_or_default(), problem)
            };
            let plain = self.decrypt_merged(leaf, &leaf.keys, MOST_MERGES).ok_or_else(|| unopened(damaged_value()))?;
            let not_finite =
                || problem!(DecryptionFailed, "Kubernetes can't read infinity or NaN; quote it to mean text");
            values.insert(leaf.value.as_str(), plain.to_value().ok_or_else(|| unopened(not_finite()))?);
        }
        let fields = root.entries().iter().filter(|entry| entry.key != "sops");
        Ok(Value::map(fields.map(|entry| (&*entry.key, with_values(&entry.value, &values)))))
    }

    /// The first value that is in the clear, though the document's own rule has SOPS encrypt it.
    ///
    /// Where a host has broken the MAC, this still shows a value that was swapped or added. Hosts add only metadata.
    pub fn exposed_value(&self, root: &Node) -> Option<Location> {
        let setting = |name: &str| self.section.str_at(&[name]).filter(|text| !text.is_empty());
        // Comments choose the values then, and a host drops those.
        if ["encrypted_comment_regex", "unencrypted_comment_regex"].into_iter().any(|name| setting(name).is_some()) {
            return None;
        }
        let pattern = |stem: &str| {
            let of_suffix = || Some(format!("{}$", regex::escape(setting(&format!("{stem}_suffix"))?)));
            setting(&format!("{stem}_regex")).map(str::to_owned).or_else(of_suffix).map(|text| Regex::new(&text))
        };
        let (encrypted, unencrypted) =
            (pattern("encrypted").transpose().ok()?, pattern("unencrypted").transpose().ok()?);
        let must_be_encrypted = |location: &Location| {
            let keys = || root.keys_along(location).flatten();
            !matches!(keys().next(), Some("sops" | "metadata"))
                && encrypted.as_ref().is_none_or(|pattern| keys().any(|key| pattern.is_match(key)))
                && !unencrypted.as_ref().is_some_and(|pattern| keys().any(|key| pattern.is_match(key)))
        };
        // SOPS leaves an empty string as it is.
        let is_clear = |node: &Node| node.scalar_text().is_some_and(|text| !text.is_empty()) && !is_ciphertext(node);
        root.find_all(&is_clear).into_iter().find(must_be_encrypted)
    }

    /// Checks the MAC, which shows that no value was added, removed, reordered or changed. `documents` are the whole file's.
    pub fn verify<'n>(&self, documents: impl IntoIterator<Item = &'n Node<'n>>, name: &str) -> Result<(), Problem> {
        self.verify_leaves(&Vec::from_iter(documents.into_iter().flat_map(leaves::of_document)), name)
    }

    pub(super) fn verify_leaves(&self, leaves: &[Leaf], name: &str) -> Result<(), Problem> {
        let only_encrypted =
            self.section.get("mac_only_encrypted").and_then(Node::scalar_text).is_some_and(|text| text == "true");
        let mut digest = Sha512::new();
        if only_encrypted {
            digest.update(Sha256::digest("sops"));
        }
        for leaf in leaves.iter().filter(|leaf| !is_comment(&leaf.value)) {
            match self.decrypt_leaf(leaf) {
                Some(plain) => digest.update(plain.bytes),
                None if only_encrypted && !is_ciphertext(&leaf.value) => {}
                None => digest.update(leaf.hashed_bytes()),
            }
        }
        let actual = hex(&digest.finalize()).to_uppercase();
        let mac_and_time = self.section.str_at(&["mac"]).zip(self.section.str_at(&["lastmodified"]));
        // The MAC is bound to the time as SOPS spells it.
        let stored = mac_and_time.and_then(|(mac, time)| self.key.decrypt(mac, &time.replace("+00:00", "Z")));
        if stored.is_some_and(|stored| stored.bytes == actual.as_bytes()) {
            return Ok(());
        }
        Err(problem!(DecryptionFailed, "the MAC of {name} doesn't match: it has been changed without SOPS")
            .help("restore it; or, if the change is meant, save it again with `sops edit --ignore-mac`"))
    }
}

/// `values` has what each ciphertext decrypts to.
fn with_values(node: &Node, values: &HashMap<Option<&str>, Value>) -> Value {
    match node.content() {
        Content::Map(entries) => {
            Value::map(entries.iter().map(|entry| (&*entry.key, with_values(&entry.value, values))))
        }
        Content::List(items) => {
            Value::list(items.iter().filter(|item| !is_comment(item)).map(|item| with_values(item, values)))
        }
        _ => values.get(&node.as_str()).cloned().unwrap_or_else(|| node.to_value()),
    }
}
