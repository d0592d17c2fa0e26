//! A build's entries in the cache's folder.
//!
//! What a chart looks up is an input that only running it shows. So its first entry names its first `lookup`, the answer
//! to that leads to the next entry, and so on to the output. Following them reads just what running the chart would.

use serde::{Deserialize, Serialize};

use super::cache::{Cache, Shelf, key_of};
use super::differences::{Spans, roots};
use super::lookups::Lookups;
use super::made_up::are_all_in_tests;
use super::runs::Results;
use super::server::Wish;
use crate::object::{Item, Source};
use crate::yaml::Node;

#[derive(Serialize, Deserialize)]
enum Entry {
    LooksUp(Wish),
    Built { output: String, undecided: Vec<String>, made_up: Option<Spans> },
}

/// Messages call the output `name`.
pub fn read(cache: &Cache, key: &str, name: &str, lookups: Option<&Lookups>) -> Option<Results> {
    let mut key = key.to_owned();
    loop {
        match serde_json::from_slice(&cache.read(Shelf::Builds, &key)?).ok()? {
            Entry::LooksUp(wish) => key = key_of((key, lookups?.digest_of_answer(&wish)?)),
            Entry::Built { output, undecided, made_up } => {
                let output = Source::decode(name, output.into_bytes()).ok()?;
                return Some(Results { output, undecided, made_up, of_decoys: Default::default() });
            }
        }
    }
}

/// Keeps nothing that has met a secret, or that the next build wouldn't give again.
pub fn write(cache: &Cache, key: &str, results: &Results, lookups: Option<&Lookups>) {
    let Results { output, undecided, made_up, of_decoys } = results;
    if !of_decoys.is_empty()
        || has_secret(output)
        || made_up.as_ref().is_some_and(|fields| !are_all_in_tests(fields, output))
    {
        return;
    }
    // A cache that can't be written only makes the next run slower.
    let write =
        |key: &str, entry: Entry| _ = cache.write(Shelf::Builds, key, &serde_json::to_vec(&entry).unwrap_or_default());
    let mut key = key.to_owned();
    for (wish, answer) in lookups.map(Lookups::answered).unwrap_or_default() {
        write(&key, Entry::LooksUp(wish));
        key = key_of((key, answer));
    }
    write(
        &key,
        Entry::Built { output: output.text().to_owned(), undecided: undecided.clone(), made_up: made_up.clone() },
    );
}

/// Whatever stands in a Secret is secret, wherever it came from.
fn has_secret(output: &Source) -> bool {
    let is_open_secret = |item: Item| item.is_secret() && !item.is_encrypted() && !item.data().is_empty();
    let holds_one = |root: &Node| {
        let found = root.find_all(&|node| node.str_at(&["kind"]) == Some("Secret"));
        found.iter().filter_map(|at| root.at(at)).any(|secret| is_open_secret(Item::from_value(secret.to_value())))
    };
    output.text().contains("Secret") && roots(output).iter().any(holds_one)
}
