//! Says how a new recording differs from a stored one, without showing a secret value of either.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Recorded, Recording};
use super::header::Header;
use super::stored::Stored;
use crate::diagnostics::{ObjectRef, Sink, problem};
use crate::kinds::Slot;
use crate::object::comparison::Comparison;
use crate::object::delta::{Change, Delta};
use crate::object::pairing::Pairing;
use crate::object::{Item, Key, LAST_APPLIED};
use crate::secrets::Masker;
use crate::secrets::withheld::is_withheld;
use crate::yaml::{Node, Path, Value, to_json};

struct Drift {
    differences: Vec<String>,
    /// The first field of each object whose value the stored recording shows, and a new one would withhold.
    exposed: Vec<String>,
}

impl Recording {
    /// Says how live state has moved on from `stored`, which is in `file`. `diagnostics` are those of the renders.
    pub fn verify(&self, stored: &Stored, file: &std::path::Path, diagnostics: &mut Sink) {
        let name = file.display();
        let Drift { differences, exposed } = self.compare(stored, !diagnostics.has_errors());
        diagnostics.extend(exposed.iter().map(|field| {
            problem!(OutOfDate, "{name} shows {field}, which a new recording would withhold")
                .help("record again; if the file showed a password, change that too")
        }));
        if differences.is_empty() {
            return;
        }
        diagnostics.excuse_errors();
        diagnostics
            .extend(differences.iter().map(|difference| problem!(OutOfDate, "{}", self.masker.mask(difference))));
        let summary = problem!(OutOfDate, "live state no longer matches {name}");
        diagnostics.push(summary.help("run again without --verify to update it"));
    }

    /// After a failed run, this recording may be incomplete; then only what it does have is compared.
    fn compare(&self, stored: &Stored, is_complete: bool) -> Drift {
        let now: BTreeMap<&ObjectRef, _> = self.objects.iter().map(|object| (&object.reference, object)).collect();
        let (mut differences, mut exposed) = (Vec::new(), Vec::new());
        for (name, old) in &stored.objects {
            match now.get(name) {
                Some(new) => {
                    let delta = between(old, new);
                    differences.extend(delta.changes().iter().map(|change| describe(change, new, &self.masker)));
                    let shows_secret = |value: &Value| {
                        value.sensitive_places().iter().any(|at| !value.at(at).is_some_and(is_withheld))
                    };
                    if !stored.has_secret_values() {
                        exposed.extend(delta.find_same(shows_secret).map(|path| format!("{path} of {name}")));
                    }
                }
                None if self.header.coverage.absent.contains(&Key::of_reference(name).to_string()) => {
                    differences.push(format!("{name} is in the recording, and no longer exists"))
                }
                None if is_complete => differences.push(format!("{name} is in the recording, and is no longer read")),
                None => {}
            }
        }
        if is_complete {
            let added = now.keys().filter(|key| !stored.objects.contains_key(**key));
            differences.extend(added.map(|name| format!("{name} exists, and is not in the recording")));
            let kinds = |header: &Header| header.kinds().collect::<Vec<_>>();
            let (old, new) = (&stored.header, &self.header);
            if old.capabilities().is_some() || self.needs_capabilities {
                differences.extend(changed_capabilities(old, new));
            }
            let lists = |header: &Header, name| Some(header.namespaces.as_ref()?.contains(name));
            let moved = self
                .used_namespaces
                .iter()
                .filter(|name| lists(old, *name).zip(lists(new, *name)).is_some_and(|(was, is)| was != is));
            differences.extend(moved.map(|name| format!("the namespace {name} has come or gone")));
            if old.namespace != new.namespace {
                differences.push("the recording has another namespace for the objects that name none".to_owned());
            } else if differences.is_empty() && (old.coverage != new.coverage || kinds(old) != kinds(new)) {
                differences.push("the recording notes other custom kinds, absent objects, lists or fields".to_owned());
            }
        }
        Drift { differences, exposed }
    }
}

fn changed_capabilities(old: &Header, new: &Header) -> Vec<String> {
    let (Some(old), Some(new)) = (old.capabilities(), new.capabilities()) else {
        let is_lacking = new.capabilities().is_some();
        return Vec::from_iter(is_lacking.then(|| "the recording lacks the cluster's version and APIs".to_owned()));
    };
    let mut differences = Vec::new();
    if let Some((was, is)) = old.version.as_ref().zip(new.version.as_ref()).filter(|(was, is)| was != is) {
        differences.push(format!("the version of Kubernetes is {was} in the recording, {is} now"));
    }
    let versions = BTreeSet::from_iter(old.apis.0.keys().chain(new.apis.0.keys()));
    let changed = versions.into_iter().filter(|version| old.apis.0.get(*version) != new.apis.0.get(*version));
    differences.extend(changed.map(|version| format!("the API {version} has come, gone, or has other kinds")));
    differences
}

fn between(old: &Item, new: &Recorded) -> Delta {
    let pairing = Pairing { types: old.types(None), fields: None };
    let values = |path: &Path, root: &Node| {
        path.find(root).iter().filter_map(|at| Some(root.at(at)?.to_value())).collect::<Vec<_>>()
    };
    // Another spelling of a value that the run read would give another output.
    let differs = |path| values(path, &old.root) != values(path, &new.root);
    let is_exact = new.read.as_ref().is_none_or(|paths| paths.iter().any(differs));
    let stands_for = |slot: &Slot, old: &Node, new: &Node| {
        is_withheld(old) && (new.is_sensitive() || slot.steps.last() == Some(&Some(LAST_APPLIED)))
    };
    let root = Slot::root(&pairing.types, old.is_typed(None));
    let comparison = Comparison { pairing: &pairing, is_exact, stands_for };
    let mut delta = comparison.between(&root, &old.root, &new.root, &new.root);
    delta.collapse_secrets();
    delta
}

fn describe(Change { path, keys, before, after, .. }: &Change, object: &Recorded, masker: &Masker) -> String {
    let is_suspect =
        |node: &Node| node.as_str().is_some_and(|text| masker.suspects(text)) || node.get(LAST_APPLIED).is_some();
    let may_be_secret = |node: &Value| node.holds_sensitive() || !node.find_all(&is_suspect).is_empty();
    let is_hidden = object.takes_secrets
        || keys.last().is_some_and(|key| key == LAST_APPLIED)
        || before.iter().chain(after).any(may_be_secret);
    let [before, after] = [before, after].map(|side| side.as_ref().map_or_else(|| "absent".to_owned(), to_json));
    let values = if is_hidden { String::new() } else { format!(": {before} in the recording, {after} now") };
    format!("{} differs at {path}{values}", object.reference)
}
