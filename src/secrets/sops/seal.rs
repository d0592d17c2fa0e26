//! A document's `sops` section, and the decrypting of what it covers.

use sha2::{Digest, Sha256, Sha512};

use super::keys::Keys;
use super::value::{DataKey, is_comment};
use crate::diagnostics::{Problem, problem};
use crate::object::is_ciphertext;
use crate::secrets::encodings::hex;
use crate::yaml::{Content, Location, Node, Value};
use regex::Regex;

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

/// A value that doesn't decrypt, by its location.
pub struct Unopened(pub Location);

impl Unopened {
    pub fn problem(&self) -> Problem {
        problem!(DecryptionFailed, "this encrypted value is damaged, or has been changed or moved without SOPS")
            .help("restore it, and edit the file with `sops`")
    }
}

impl<'s> Seal<'s> {
    /// Finds the data key. Messages call the file `name`.
    pub fn open(section: &'s Node<'s>, keys: &Keys, name: &str) -> Result<Self, Problem> {
        let groups = section.items_at(&["key_groups"]);
        if groups.len() > 1 {
            let problem = problem!(
                DecryptionFailed,
                "{name} splits its key among several key groups, which prerender can't join"
            );
            return Err(problem.help("decrypt it with `sops` first"));
        }
        let group = groups.first().unwrap_or(section);
        let recipients = group.items_at(&["age"]);
        if recipients.is_empty() {
            let used = OTHER_KEY_STORES.iter().filter(|(field, _)| !group.items_at(&[field]).is_empty());
            let stores: Vec<&str> = used.map(|(_, name)| *name).collect();
            let stores = if stores.is_empty() {
                "no known sort of".to_owned()
            } else {
                format!("only {}", stores.join(" and "))
            };
            let problem = problem!(DecryptionFailed, "{name} has {stores} keys, and prerender reads only age");
            let help = "add an age recipient with `sops rotate --add-age`, or decrypt it with `sops` first";
            return Err(problem.help(help));
        }
        let key = recipients.iter().find_map(|recipient| DataKey::new(&keys.decrypt(recipient.str_at(&["enc"])?)?));
        key.map(|key| Self { section, key }).ok_or_else(|| {
            let names = recipients.iter().filter_map(|recipient| recipient.str_at(&["recipient"]));
            let names: Vec<String> = names.map(|name| name.chars().take(LONGEST_RECIPIENT).collect()).collect();
            let cause = if keys.is_empty() { "no age key was found for" } else { "none of the age keys opens" };
            let problem = problem!(DecryptionFailed, "{cause} {name}, which is encrypted for {}", names.join(", "));
            problem.help("set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE to a key of one of those")
        })
    }

    /// The document without its `sops` section. Each value that was encrypted is marked as secret.
    pub fn decrypt(&self, root: &Node) -> Result<Value, Unopened> {
        self.decrypt_at(root, "", &mut Location::new())
    }

    /// A value is bound to the map keys that lead to it, which `place` lists.
    fn decrypt_at(&self, node: &Node, place: &str, location: &mut Location) -> Result<Value, Unopened> {
        if is_ciphertext(node) {
            return self.key.decrypt(node, place).ok_or_else(|| Unopened(location.clone()));
        }
        let mut children = Vec::new();
        for (index, child) in node.children().enumerate() {
            let key = node.key_at(index);
            if key.map_or_else(|| is_comment(child), |key| key == "sops" && location.is_empty()) {
                continue;
            }
            location.push(index);
            let place = key.map_or_else(|| place.to_owned(), |key| format!("{place}{key}:"));
            children.push((key.unwrap_or_default(), self.decrypt_at(child, &place, location)?));
            location.pop();
        }
        Ok(match node.content() {
            Content::Map(_) => Value::map(children),
            Content::List(_) => Value::list(children.into_iter().map(|(_, child)| child)),
            _ => node.to_value(),
        })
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
    pub fn verify(&self, documents: &[Value], name: &str) -> Result<(), Problem> {
        let only_encrypted =
            self.section.get("mac_only_encrypted").and_then(Node::scalar_text).is_some_and(|text| text == "true");
        let mut digest = Sha512::new();
        if only_encrypted {
            digest.update(Sha256::digest("sops"));
        }
        documents.iter().for_each(|document| add_leaves(document, only_encrypted, &mut digest));
        let actual = hex(&digest.finalize()).to_uppercase();
        let mac_and_time = self.section.get("mac").zip(self.section.str_at(&["lastmodified"]));
        let stored = mac_and_time.and_then(|(mac, time)| self.key.decrypt(mac, time));
        if stored.as_ref().and_then(Node::as_str) == Some(&actual) {
            return Ok(());
        }
        Err(problem!(DecryptionFailed, "the MAC of {name} doesn't match: it has been changed without SOPS")
            .help("restore it; or, if the change is meant, save it again with `sops edit --ignore-mac`"))
    }
}

fn add_leaves(node: &Node, only_encrypted: bool, digest: &mut Sha512) {
    match node.content() {
        Content::Map(_) | Content::List(_) => {
            node.children().for_each(|child| add_leaves(child, only_encrypted, digest))
        }
        _ if only_encrypted && !node.is_sensitive() => {}
        Content::Bool(value) => {
            // To SOPS, `yes` and `off` are strings.
            let word = node.written_text().filter(|word| !word.eq_ignore_ascii_case(&value.to_string()));
            digest.update(word.as_deref().unwrap_or(if *value { "True" } else { "False" }));
        }
        Content::Int(number) => digest.update(number.to_string()),
        Content::Float(number) => digest.update(number.to_string()),
        _ => digest.update(node.as_bytes().unwrap_or_default()),
    }
}
