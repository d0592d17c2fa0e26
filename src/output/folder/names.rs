//! The name of each object's file. No name leaves the folder, and no two differ only in letter case.

use std::collections::{HashMap, HashSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::object::{Item, Key};
use crate::secrets::hex;

/// Without dots, a namespace can't be `..`, a hidden folder or the name of a file.
const ESCAPED_IN_WORDS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const ESCAPED_IN_NAMES: &AsciiSet = &ESCAPED_IN_WORDS.remove(b'.');
/// File systems take 255 bytes, and a name may yet get suffixes.
const LONGEST_STEM: usize = 200;

/// `[NAMESPACE/]KIND-NAME.yaml` for each object. Where several would share a name, they get the group or a digest too.
///
/// People commit these files, so a change to a name or a digest would rename them in every repository.
pub fn file_names(items: &[Item]) -> Vec<String> {
    // A file's name has the namespace that the object's author wrote, whatever the kind's scope.
    let key = |item: &Item| {
        let namespace = item.namespace().filter(|_| !item.has_apps_namespace);
        Key::new(item.group(), item.kind(), namespace.unwrap_or_default(), item.name())
    };
    let keys: Vec<Key> = items.iter().map(key).collect();
    let mut stems: Vec<String> = keys.iter().map(|key| stem(key, false)).collect();
    let mut groups: HashMap<String, HashSet<&str>> = HashMap::new();
    for at in shared(&stems) {
        groups.entry(stems[at].clone()).or_default().insert(&keys[at].group);
    }
    for at in shared(&stems) {
        stems[at] = stem(&keys[at], groups[&stems[at]].len() > 1);
    }
    for at in shared(&stems) {
        let Key { group, kind, namespace, name } = &keys[at];
        let namespace = namespace.as_deref().unwrap_or_default();
        stems[at] += &format!("~{}", digest(&format!("{group}\n{kind}\n{namespace}\n{name}")));
    }
    // Only objects with the same `generateName` still share a name.
    let mut counts: HashMap<String, usize> = HashMap::new();
    let numbered = |stem: String| match *counts.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1) {
        1 => stem + ".yaml",
        count => format!("{stem}~{count}.yaml"),
    };
    stems.into_iter().map(numbered).collect()
}

fn stem(key: &Key, has_group: bool) -> String {
    let escaped = |text: &str, set| utf8_percent_encode(text, set).to_string().to_lowercase();
    let mut kind = escaped(&key.kind, ESCAPED_IN_WORDS);
    if has_group && !key.group.is_empty() {
        kind += &format!(".{}", escaped(&key.group, ESCAPED_IN_NAMES));
    }
    let folder = key.namespace.as_ref().map(|namespace| shortened(escaped(namespace, ESCAPED_IN_WORDS)) + "/");
    folder.unwrap_or_default() + &shortened(format!("{kind}-{}", escaped(&key.name, ESCAPED_IN_NAMES)))
}

fn shortened(name: String) -> String {
    if name.len() <= LONGEST_STEM { name } else { format!("{}~{}", &name[..LONGEST_STEM], digest(&name)) }
}

fn digest(text: &str) -> String {
    hex(&Sha256::digest(text)[..5])
}

/// The positions of the stems that occur more than once.
fn shared(stems: &[String]) -> Vec<usize> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    stems.iter().for_each(|stem| *counts.entry(stem).or_default() += 1);
    (0..stems.len()).filter(|&at| counts[&*stems[at]] > 1).collect()
}

/// Whether this names a visible entry of a folder, on any system.
pub fn is_folder_name(name: &str) -> bool {
    let is_forbidden = |letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter);
    !name.is_empty() && !name.starts_with('.') && !name.contains(is_forbidden)
}
