//! `checksum`: annotates each pod template with a digest of the data that it consumes.

mod keys;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest as _, Sha256};

use self::keys::{DigestKey, Keys};
use super::stage::{Stage, Step};
use crate::diagnostics::{Code, Diagnostic, ObjectRef, Problem, Sink, problem};
use crate::kinds::{Facts, KeyPath};
use crate::object::consumers::{self, Usage, UsedKind};
use crate::object::{Item, Key, OPENING};
use crate::secrets::hex;
use crate::sources::{Object, Sources};
use crate::yaml::{Path, Value};

const ANNOTATION: &str = "prerender.krm/checksum";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ChecksumConfig {
    /// A Secret's key with a long random value. It is mixed into every digest, so that short secrets can't be guessed.
    pub salt: Option<Salt>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Salt {
    /// The Secret's name.
    name: String,
    key: String,
    /// The default is each workload's own.
    namespace: Option<String>,
}

type Digest = [u8; 32];

/// Each part has its length before it, so no two lists give the same bytes.
fn digest<'p>(parts: impl IntoIterator<Item = &'p [u8]>) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// An object's data, digested once however many workloads use it.
struct Digests {
    by_key: BTreeMap<String, Result<Digest, Problem>>,
    whole: Result<Digest, Problem>,
}

impl Digests {
    fn of(object: Object) -> Result<Self, Problem> {
        let data = object.data()?;

        let digested = |key: &str, value: Value| digest([key.as_bytes(), value.as_bytes().unwrap_or_default()]);
        let by_key: BTreeMap<_, _> =
            data.into_iter().map(|(key, value)| (key.to_owned(), value.map(|value| digested(key, value)))).collect();
        let all: Result<Vec<Digest>, Problem> = by_key.values().cloned().collect();
        Ok(Self { whole: all.map(|all| digest(all.iter().map(|part| &part[..]))), by_key })
    }
}

impl Step for ChecksumConfig {
    fn run(&self, stage: &mut Stage) {
        stage.items.iter_mut().for_each(assume_pod_template);
        let checksums: Vec<_> = stage.plan(|sources, diagnostics| {
            let to_be_made = consumers::made_by_operators(sources.items, sources.context);
            let mut digester = Digester {
                config: self,
                sources,
                to_be_made,
                digests: HashMap::new(),
                keys: Keys::new(sources),
                key_texts: HashMap::new(),
                diagnostics,
            };
            let is_workload = |item: &Item| item.editable_template_keys().is_some() && item.is_rendered();
            let workloads = sources.items.iter().enumerate().filter(|(_, item)| is_workload(item));
            workloads.map(|(position, item)| (position, digester.checksum(item))).collect()
        });

        for (position, checksum) in checksums {
            let item = &mut stage.items[position];
            let template = item.pod_template_keys().unwrap_or_default();
            let path = Path::of_keys(&[&template[..], &["metadata", "annotations", ANNOTATION]].concat());
            match checksum {
                Checksum::Unknown => stage.references.has_unfinished_object = true,
                Checksum::NothingConsumed => item.root.remove_all(path.find(&item.root)),
                Checksum::Known(checksum) => {
                    stage.diagnostics.extend(fixed_revision(item));
                    if let Err(cause) = path.set(&mut item.root, &checksum.into()) {
                        let problem = problem!(EditFailed, "can't add the checksum: {cause}");
                        stage.diagnostics.push(item.diagnose(&item.nearest(&path), problem));
                    }
                }
            }
        }
    }
}

/// Most custom workloads keep their pods where a Deployment does. Nothing is assumed of a kind that the config describes.
fn assume_pod_template(item: &mut Item) {
    let is_unknown =
        item.built_in_kind().is_none() && item.pod_template_keys().is_none() && item.configured_facts.is_none();
    if is_unknown && !item.root.items_at(&["spec", "template", "spec", "containers"]).is_empty() {
        let pod_template = KeyPath::try_from("/spec/template".to_owned()).ok();
        item.configured_facts = Some(Arc::new(Facts { pod_template, ..item.facts().clone() }));
    }
}

/// Knative refuses a changed template under a revision's name that it has seen.
fn fixed_revision(item: &Item) -> Option<Diagnostic> {
    let name = item.root.locate(&["spec", "template", "metadata", "name"])?;
    let problem = problem!(IneffectiveChecksum, "a new checksum needs a new revision name")
        .help("leave the name out, and Knative makes one up");
    (item.group() == "serving.knative.dev").then(|| item.diagnose(&name, problem))
}

enum Checksum {
    Known(String),
    NothingConsumed,
    /// It has failed, or is left for the second run.
    Unknown,
}

struct Digester<'p> {
    config: &'p ChecksumConfig,
    sources: &'p Sources<'p>,
    /// The Secrets that operators make once the input is applied.
    to_be_made: HashSet<Key>,
    /// By object, and by whether it is in the input: a live object of the same name may hold other data.
    digests: HashMap<(ObjectRef, bool), Result<Digests, Problem>>,
    keys: Keys<'p>,
    key_texts: HashMap<(ObjectRef, bool), String>,
    diagnostics: &'p mut Sink,
}

impl Digester<'_> {
    fn checksum(&mut self, item: &Item) -> Checksum {
        let namespace = self.sources.context.namespace_of(item);
        let mut usages = consumers::usages(item);
        usages.retain(|usage| usage.reaches_containers && !usage.is_built_in());
        let Some(first) = usages.first() else { return Checksum::NothingConsumed };
        // Nothing is read for a workload that has to wait for the second run in any case.
        let waits = |usage: &Usage| {
            self.config.salt.is_some() || usage.kind == UsedKind::Secret || usage.name.contains(OPENING)
        };
        if self.sources.reader.defers_secrets() && usages.iter().any(waits) {
            return Checksum::Unknown;
        }
        let mut parts = BTreeSet::new();
        let mut faults = Vec::new();
        for usage in &usages {
            match self.consumed(usage, namespace) {
                Ok(consumed) => parts.extend(consumed),
                // Like a Secret that an ExternalSecret makes, a live one can change with no new render.
                Err(problem) if problem.code == Code::DeferredSecret && !self.sources.reader.defers_secrets() => {}
                Err(problem) => faults.push(item.diagnose(&usage.location, problem)),
            }
        }
        let salt = self.salt(namespace).map_err(|problem| faults.push(item.diagnose(&first.location, problem)));
        if !faults.is_empty() {
            let can_wait =
                |fault: &Diagnostic| fault.problem.code == Code::DeferredSecret && self.sources.reader.defers_secrets();
            self.diagnostics.extend(faults.into_iter().filter(|fault| !can_wait(fault)));
            return Checksum::Unknown;
        }
        let all = digest(salt.iter().flatten().chain(&parts).map(|part| &part[..]));
        Checksum::Known(hex(&all))
    }

    fn not_found(&self, kind: UsedKind, namespace: &str, name: &str) -> Problem {
        let hint = self.sources.hint(&kind.kind_name(), namespace, name);
        problem!(MissingObject, "{} {namespace}/{name} is not found{hint}", kind.name())
    }

    fn digests(&mut self, object: Object) -> Result<&Digests, Problem> {
        let digests = self.digests.entry((object.reference(), object.in_input().is_some()));
        digests.or_insert_with(|| Digests::of(object)).as_ref().map_err(Problem::clone)
    }

    fn salt(&mut self, namespace: &str) -> Result<Option<Digest>, Problem> {
        let Some(Salt { name, key, namespace: own }) = &self.config.salt else { return Ok(None) };
        let namespace = own.as_deref().unwrap_or(namespace);
        let secret = self.sources.get_applied(&UsedKind::Secret.kind_name(), namespace, name).known()?;
        let secret = secret.ok_or_else(|| self.not_found(UsedKind::Secret, namespace, name))?;
        let salt = self.digests(secret)?.by_key.get(key).cloned();
        salt.ok_or_else(|| problem!(MissingValue, "{} has no key `{key}` for the salt", secret.reference()))?.map(Some)
    }

    fn consumed(&mut self, usage: &Usage, namespace: &str) -> Result<Vec<Digest>, Problem> {
        let Some(object) = self.sources.get_applied(&usage.kind.kind_name(), namespace, &usage.name).known()? else {
            // Pods wait for such a Secret, and then start with its first values.
            let is_coming = self.to_be_made.contains(&Key::new("", usage.kind.name(), namespace, &usage.name));
            return if usage.is_optional || is_coming {
                Ok(Vec::new())
            } else {
                Err(self.not_found(usage.kind, namespace, &usage.name))
            };
        };
        let key = if self.config.salt.is_some() { String::new() } else { self.key(object)? };
        let digests = self.digests(object)?;
        let mut values = if usage.keys.is_empty() { vec![digests.whole.clone()?] } else { Vec::new() };
        for (key, _) in &usage.keys {
            match digests.by_key.get(key) {
                Some(value) => values.push(value.clone()?),
                None if usage.is_optional => {}
                None => return Err(problem!(MissingValue, "{} has no key `{key}`", object.reference())),
            }
        }
        let [kind, name, key] = [usage.kind.name(), &usage.name, &key].map(str::as_bytes);
        Ok(values.iter().map(|value| digest([key, kind, name, value])).collect())
    }

    /// What stands in for a salt. An objection to it is reported once.
    fn key(&mut self, object: Object) -> Result<String, Problem> {
        let identity = (object.reference(), object.in_input().is_some());
        if let Some(text) = self.key_texts.get(&identity) {
            return Ok(text.clone());
        }
        let DigestKey { text, objection } = self.keys.of(object)?;
        self.diagnostics.extend(objection.map(|problem| object.diagnose(problem)));
        self.key_texts.insert(identity, text.clone());
        Ok(text)
    }
}
