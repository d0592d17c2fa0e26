//! A document's `sops` section, and the decrypting of what it covers.

use std::collections::HashMap;

use regex::Regex;
use sha2::{Digest, Sha256, Sha512};

use super::keys::Keys;
use super::leaves::{self, Leaf};
use super::shares;
use super::value::{DataKey, Plain, is_comment};
use crate::diagnostics::{Problem, problem};
use crate::object::is_ciphertext;
use crate::secrets::encodings::hex;
use crate::yaml::{Content, Location, Node, Value};

const OTHER_KEY_STORES: [(&str, &str); 6] = [
    ("pgp", "PGP"),
    ("kms", "AWS KMS"),
    ("gcp_kms", "GCP KMS"),
    ("azure_kv", "Azure Key Vault"),
    ("hc_vault", "Vault"),
    ("hckms", "Huawei KMS"),
];

/// A post-quantum recipient is some 2,000 letters long, so a message shows only its start.
const LONGEST_RECIPIENT: usize = 70;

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

/// Each group's keys open one share of the data key. With one group, that is the key itself.
fn key_groups<'s>(section: &'s Node<'s>) -> &'s [Node<'s>] {
    Some(section.items_at(&["key_groups"])).filter(|groups| !groups.is_empty()).unwrap_or(std::slice::from_ref(section))
}

fn data_key(section: &Node, keys: &Keys) -> Option<DataKey> {
    let share_of = |group: &Node| {
        let recipients = group.items_at(&["age"]).iter();
        let mut boxes = recipients.filter_map(|age| Some((age.str_at(&["enc"])?, age.str_at(&["recipient"])?)));
        let at_hand = boxes.clone().find_map(|(armoured, _)| keys.decrypt(armoured));
        at_hand.or_else(|| boxes.find_map(|(armoured, recipient)| keys.decrypt_by_command(armoured, recipient)))
    };
    let groups = key_groups(section);
    if let [only] = groups {
        return DataKey::new(&share_of(only)?);
    }
    let needed = shares_needed(section);
    let found: Vec<_> = groups.iter().filter_map(share_of).take(needed).collect();
    DataKey::new(&shares::join(&found).filter(|_| found.len() == needed)?)
}

fn shares_needed(section: &Node) -> usize {
    let threshold = section.get("shamir_threshold").and_then(|number| number.scalar_text()?.parse().ok());
    threshold.filter(|threshold| *threshold > 0).unwrap_or(key_groups(section).len())
}

fn no_key(section: &Node, keys: &Keys, name: &str) -> Problem {
    let groups = key_groups(section);
    let listed = |field: &'static str| groups.iter().flat_map(move |group| group.items_at(&[field]));
    if listed("age").next().is_none() {
        let used = OTHER_KEY_STORES.iter().filter(|(field, _)| listed(field).next().is_some());
        let stores: Vec<&str> = used.map(|(_, name)| *name).collect();
        let stores =
            if stores.is_empty() { "no known sort of".to_owned() } else { format!("only {}", stores.join(" and ")) };
        let problem = problem!(DecryptionFailed, "{name} has {stores} keys, and prerender reads only age");
        return problem.help("add an age recipient with `sops rotate --add-age`, or decrypt it with `sops` first");
    }
    let names = listed("age").filter_map(|recipient| recipient.str_at(&["recipient"]));
    let names: Vec<String> = names.map(|name| name.chars().take(LONGEST_RECIPIENT).collect()).collect();
    let cause = if keys.are_set_up() { "none of the age keys opens" } else { "no age key was found for" };
    let mut message = format!("{cause} {name}, which is encrypted for {}", names.join(", "));
    if groups.len() > 1 {
        message += &format!(", and takes keys of {} of its {} groups", shares_needed(section), groups.len());
    }
    let message = [vec![message], keys.faults()].concat().join("; ");
    problem!(DecryptionFailed, "{message}").help("set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE to a key of one of those")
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
            let plain = self.decrypt_leaf(leaf).ok_or_else(|| unopened(damaged_value()))?;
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
        let stored = mac_and_time.and_then(|(mac, time)| self.key.decrypt(mac, time));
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
