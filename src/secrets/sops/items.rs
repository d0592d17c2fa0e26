//! Decrypts the Kubernetes objects among a render's input and fixtures.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::file::File;
use super::keys::Keys;
use super::seal::Seal;
use super::value::stand_in;
use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::object::{CIPHERTEXT_START, Item, OPENING, Source, holds_ciphertext, is_host_annotation, is_list};
use crate::secrets::secrecy::Secrecy;
use crate::yaml::{self, Node, Value};

/// What the caller has asked for with `--decrypt`.
pub struct Decryption {
    pub keys: Keys,
    /// The input's documents are decrypted in the output too.
    pub is_for_output: bool,
}

struct Opener<'o, 'a> {
    keys: &'o Keys,
    /// Whether a host has handed the objects over.
    is_from_host: bool,
    /// The documents of each source, by their MAC, until that has been verified. A stream may hold several files.
    unverified: HashMap<*const Source, HashMap<String, Vec<Node<'a>>>>,
    diagnostics: &'o mut Sink,
}

/// `is_from_host` says that kustomize, kpt or Helm has had the objects, and may have edited them.
pub fn open_input(
    items: &mut [Item],
    decryption: &Decryption,
    secrecy: &Secrecy,
    is_from_host: bool,
    fakes: bool,
    diagnostics: &mut Sink,
) {
    let Decryption { keys, is_for_output } = decryption;
    let mut opener = Opener { keys, is_from_host, unverified: HashMap::new(), diagnostics };
    for item in items {
        opener.refuse_stray_ciphertext(item);
        let has_key = is_for(item, keys);
        if !item.is_encrypted() || (!has_key && !is_for_output) {
            continue;
        }
        let plaintext = if !has_key && fakes { Ok(faked(item)) } else { opener.plaintext(item) };
        match plaintext {
            Ok(plaintext) if *is_for_output => {
                let typed = Item::from_value(plaintext.clone());
                let plaintext = unmarked(plaintext, |key| secrecy.is_public(&typed, key));
                let is_reference =
                    |node: &Node| node.is_sensitive() && node.as_str().is_some_and(|text| text.contains(OPENING));
                if !plaintext.find_all(&is_reference).is_empty() {
                    let message = "an encrypted value looks like a reference, and is written as it is";
                    opener.diagnostics.push(item.diagnose(&[], Problem::new(Code::ReferenceLookalike, message)));
                }
                item.take_type_of(&plaintext);
                item.root.replace(plaintext);
            }
            Err(problem) if *is_for_output => opener.diagnostics.push(item.diagnose(&[], problem)),
            // A document that nothing reads needs no key.
            plaintext => {
                if let Ok(plaintext) = &plaintext {
                    item.take_type_of(plaintext);
                }
                item.plaintext = Some(Arc::new(plaintext.map(|plaintext| unmarked(plaintext, |_| true))));
            }
        }
    }
}

/// Decrypts fixtures in place, since a cluster would hold them decrypted.
pub fn open_fixtures(items: &mut [Item], keys: Option<&Keys>, diagnostics: &mut Sink) {
    let Some(keys) = keys else { return };
    let mut opener = Opener { keys, is_from_host: false, unverified: HashMap::new(), diagnostics };
    for item in items {
        if keys.are_set_up() {
            opener.refuse_stray_ciphertext(item);
        }
        if is_for(item, keys) {
            let plaintext = opener.plaintext(item).map(|plaintext| unmarked(plaintext, |_| true));
            if let Ok(plaintext) = &plaintext {
                item.take_type_of(plaintext);
                item.root.replace(plaintext.clone());
            }
            item.plaintext = Some(Arc::new(plaintext));
        }
    }
}

fn is_for(item: &Item, keys: &Keys) -> bool {
    item.is_encrypted() && item.root.get("sops").is_some_and(|section| Seal::is_for(section, keys))
}

impl<'a> Opener<'_, 'a> {
    fn refuse_stray_ciphertext(&mut self, item: &Item) {
        if !item.is_encrypted() && holds_ciphertext(&item.root) {
            self.diagnostics.push(item.diagnose(&[], unsealed_ciphertext(&item.reference().to_string())));
        }
    }

    /// Tampering is reported here and now. The error is what a reader is to be told.
    fn plaintext(&mut self, item: &Item<'a>) -> Result<Value, Problem> {
        let file = item.source.filter(|source| source.path.is_some());
        let name = file.map_or_else(|| item.reference().to_string(), |source| source.name.clone());
        let section = item.root.get("sops").ok_or(problem!(DecryptionFailed, "it is not encrypted"))?;
        let seal = Seal::open(section, self.keys, &name)?;
        let plaintext = seal.decrypt(&item.root).map_err(|unopened| {
            self.diagnostics.push(item.diagnose(&unopened.0, unopened.1));
            problem!(DecryptionFailed, "{name} can't be decrypted")
        })?;
        if is_list(&plaintext) {
            let problem = problem!(DecryptionFailed, "a List that is encrypted as a whole can't be read");
            return Err(problem.help("encrypt its items as documents of their own"));
        }
        if item.source.is_some_and(|source| source.path.is_none())
            && let Some(location) = seal.exposed_value(&item.root)
        {
            let problem = problem!(DecryptionFailed, "this value is in the clear, where SOPS would have encrypted it")
                .help("it was put there without SOPS; edit the file with `sops`");
            let mut error = item.diagnose(&location, problem);
            error.subject.conceal_text();
            self.diagnostics.push(error);
        }
        let Some(source) = item.source else { return Ok(plaintext) };
        let annotations = item.root.entries_at(&["metadata", "annotations"]);
        if source.path.is_none()
            && (self.is_from_host || annotations.iter().any(|entry| is_host_annotation(&entry.key)))
        {
            return Ok(plaintext);
        }
        let by_mac = self.unverified.entry(source).or_insert_with(|| documents_by_mac(source));
        let Some(documents) = by_mac.remove(section.str_at(&["mac"]).unwrap_or_default()) else { return Ok(plaintext) };
        // A damaged value has a message of its own.
        if documents.iter().all(|document| seal.decrypt(document).is_ok())
            && let Err(problem) = seal.verify(&documents, &name)
        {
            // kustomize sorts all keys, and SOPS doesn't. Nothing else tells that a pipe comes from there.
            let is_sorted = |node: &Node| node.entries().is_sorted_by_key(|entry| &entry.key);
            let is_from_pipe = source.path.is_none() && is_sorted(&item.root) && is_sorted(section);

            let help = "kustomize's edits break the MAC, but each encrypted value was verified";
            let problem = if is_from_pipe { problem.recoded(Code::UnverifiedMac).help(help) } else { problem };
            self.diagnostics.push(item.diagnose(&[], problem));
        }
        Ok(plaintext)
    }
}

fn documents_by_mac(source: &Source) -> HashMap<String, Vec<Node<'_>>> {
    let mut by_mac: HashMap<String, Vec<Node>> = HashMap::new();
    for document in yaml::parse(source.text()).into_iter().flatten() {
        let Some(section) = document.root.get("sops") else { continue };
        let mac = section.str_at(&["mac"]).unwrap_or_default().to_owned();
        by_mac.entry(mac).or_default().push(document.root);
    }
    by_mac
}

/// For a file of manifests that a build is about to edit. What no key opens is left to whoever reads it.
pub fn check_macs(source: &Source, keys: &Keys) -> Result<(), Problem> {
    for documents in documents_by_mac(source).values() {
        let section = documents.first().and_then(|first| first.get("sops"));
        if let Some(Ok(seal)) = section.map(|section| Seal::open(section, keys, &source.name)) {
            seal.verify(documents, &source.name)?;
        }
    }
    Ok(())
}

/// Equal for the documents of one encrypted file, which can't be decrypted apart.
pub fn shared_mac(item: &Item) -> Option<(String, String)> {
    // kustomize, which sorts all keys, has broken the MAC already.
    let is_intact = |source: &&Source| {
        source.path.is_some() || !item.root.entries_at(&["sops"]).is_sorted_by_key(|entry| &entry.key)
    };
    Some((item.source.filter(is_intact)?.name.clone(), item.root.str_at(&["sops", "mac"])?.to_owned()))
}

/// Refuses ciphertext that a host has put into the data of a Secret or a ConfigMap.
///
/// Flux decrypts a whole SOPS file there, so one may pass unless the output `is_final`.
pub fn refuse_encrypted_data(items: &[Item], is_final: bool, diagnostics: &mut Sink) {
    let is_from_program = |item: &&Item| item.source.is_some_and(|source| source.path.is_none());
    for item in items.iter().filter(is_from_program).filter(|item| !item.is_local() && !item.is_encrypted()) {
        let is_encrypted = |bytes: Vec<u8>| {
            let is_file = || std::str::from_utf8(&bytes).is_ok_and(|text| File::parse(text, Path::new("")).is_some());
            bytes.starts_with(CIPHERTEXT_START.as_bytes()) || (is_final && is_file())
        };
        if let Some((key, _)) = item.data().into_iter().find(|(_, datum)| is_encrypted(datum.bytes_or_text())) {
            let problem = problem!(UndecryptedObject, "the value of `{key}` is still encrypted with SOPS").help(
                "with --build and --decrypt, the values files and the generators' files of the repository are decrypted",
            );
            diagnostics.push(item.diagnose(&[], problem));
        }
    }
}

pub fn unsealed_ciphertext(owner: &str) -> Problem {
    problem!(DecryptionFailed, "{owner} has encrypted values, and no `sops` section of its own")
        .help("restore that section; the items of a List have to be encrypted as documents of their own")
}

/// The document with a stand-in for each encrypted value.
fn faked(item: &Item) -> Value {
    let fields = item.root.entries().iter().filter(|entry| entry.key != "sops");
    Value::map(fields.map(|entry| (&*entry.key, stand_in(&entry.value, &entry.key, item.holds_base64(&entry.key)))))
}

/// Takes the secret mark off the object's type, name and namespace, and off the values of a Secret's open keys.
///
/// Whoever reads a Secret's values marks them anyway, unless they are public.
fn unmarked(mut root: Value, is_open: impl Fn(&str) -> bool) -> Value {
    let mut open: Vec<Vec<&str>> =
        vec![vec!["apiVersion"], vec!["kind"], vec!["metadata", "name"], vec!["metadata", "namespace"]];
    let item = Item::from_value(root.clone());
    let data_maps = if item.is_secret() { item.data_maps() } else { &[] };
    for map in data_maps {
        let keys = item.root.entries_at(&[map.field]).iter().filter(|entry| is_open(&entry.key));
        open.extend(keys.map(|entry| vec![map.field, &entry.key]));
    }
    for location in open.iter().filter_map(|keys| item.root.locate(keys)) {
        if let Some(node) = root.at_mut(&location) {
            *node = Node::new(node.content().clone());
        }
    }
    root
}
