//! Finds the values of a namespace's Secrets in its other objects, which an export would put into Git.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use memchr::memmem;

use crate::commands::ObjectFilter;
use crate::diagnostics::{Code, Sink, problem};
use crate::kinds::KindName;
use crate::object::Item;
use crate::secrets::{Masker, PublicKey, Secrecy};
use crate::sources::{Listing, Sources};
use crate::steps::Stage;

/// A key whose last word is one of these says what to connect to, and unlocks nothing. Other objects often repeat it.
const DESCRIPTIVE: [&str; 12] = [
    "user",
    "username",
    "host",
    "hostname",
    "port",
    "database",
    "dbname",
    "namespace",
    "region",
    "bucket",
    "type",
    "crt",
];
const NOT_SEARCHED: &str = "so a copy of their values in another object is not found";

struct SecretValue {
    /// As `--public` takes it.
    address: String,
    bytes: Vec<u8>,
}

pub fn refuse(filter: &ObjectFilter, public: Vec<PublicKey>, stage: &mut Stage) {
    let secrecy = Secrecy { public, namespace: stage.context.namespace.clone(), ..Secrecy::default() };
    let values = stage.plan(|sources, diagnostics| secret_values(filter, &secrecy, sources, diagnostics));
    let all = BTreeSet::from_iter(values.iter().map(|value| value.bytes.clone()));
    let masker = Masker::new([Arc::new(all.into())], &stage.items);
    let mut owners = HashMap::new();
    for item in stage.items.iter().filter(|item| !item.is_secret()) {
        for at in item.root.find_all(&|node| node.as_str().is_some_and(|text| masker.finds(text))) {
            let evidence = item.root.at(&at).and_then(|node| masker.evidence(node.as_str()?));
            let owner = *owners.entry(evidence).or_insert_with_key(|evidence: &Option<Vec<u8>>| {
                values
                    .iter()
                    .find(|value| evidence.as_ref().is_some_and(|part| memmem::find(&value.bytes, part).is_some()))
            });
            let address = owner.map_or("secret/NAME#KEY", |value| &value.address);
            let what =
                owner.map_or("a Secret's value".to_owned(), |_| format!("the value of {address}, or a line of it"));
            let problem = problem!(CopiedSecret, "this field holds {what}").help(format!(
                "if that isn't secret, pass --public '{address}'; else pass --exclude {}/{}, or --write-secrets",
                item.kind().to_lowercase(),
                item.name()
            ));
            stage.diagnostics.push(item.diagnose(&at, problem));
        }
    }
}

/// All of the namespace's Secrets count, whichever objects the filter chooses.
fn secret_values(
    filter: &ObjectFilter,
    secrecy: &Secrecy,
    sources: &Sources,
    diagnostics: &mut Sink,
) -> Vec<SecretValue> {
    let served = sources.reader.authored_kinds().map(|list| list.kinds).unwrap_or_default();
    let Some(kind) = served.iter().find(|kind| kind.group.is_empty() && kind.name == "Secret") else {
        return Vec::new();
    };
    if filter.excludes(kind) {
        diagnostics.push(problem!(UnsearchedSecrets, "Secrets are excluded, {NOT_SEARCHED}"));
        return Vec::new();
    }
    let Listing { found, gap } = sources.list_if_allowed(&KindName::exact("v1", "Secret"), &sources.context.namespace);
    diagnostics.extend(gap.map(|problem| match problem.code {
        Code::ReadRefused | Code::UnrecordedRead => {
            problem!(UnsearchedSecrets, "Secrets can't be listed, {NOT_SEARCHED}")
        }
        _ => problem,
    }));
    let mut values = Vec::new();
    // A recording withholds these values, and their copies too.
    for secret in found.into_iter().filter_map(|secret| secret.whole().ok()).map(Item::from_value) {
        secrecy.for_each_value(&secret, |key, datum| {
            let last_word = key.rsplit(['-', '_', '.']).next().unwrap_or(key).to_lowercase();
            if !DESCRIPTIVE.contains(&&*last_word) {
                values.push(SecretValue {
                    address: format!("secret/{}#{key}", secret.name()),
                    bytes: datum.bytes_or_text(),
                });
            }
        });
    }
    values
}
