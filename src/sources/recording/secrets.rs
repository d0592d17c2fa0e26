//! Decides which values of an object a recording withholds, and marks them.

use std::collections::HashSet;

use super::volatile::needed_by;
use crate::object::{Item, LAST_APPLIED};
use crate::secrets::Masker;
use crate::secrets::doubt::{Doubt, Doubter};
use crate::secrets::places::Places;
use crate::secrets::withheld::{WITHHELD, is_withheld};
use crate::sources::log::Usage;
use crate::sources::reader::Reader;
use crate::sources::twin::{mark_all, named_fields};
use crate::yaml::{Location, Node, Path, Value, to_json};

pub const APPLIED_COPY: &[&str] = &["metadata", "annotations", LAST_APPLIED];

/// All that says whether a field of one live object is secret.
pub struct Evidence<'e> {
    pub reader: &'e Reader<'e>,
    pub masker: &'e Masker,
    pub usage: &'e Usage,
    pub rendered: Option<&'e Item<'e>>,
    /// The object in the recording that is being replaced. What that withheld may be a secret that has since been rotated.
    pub earlier: Option<&'e Item<'e>>,
}

impl Evidence<'_> {
    /// Marks each value that a recording withholds. With `keeps_values`, the last-applied copy is not rewritten.
    pub fn mark(&self, live: &mut Item<'static>, keeps_values: bool) {
        let mut secret = self.secret_fields(live, None, self.earlier.map(|earlier| &earlier.root));
        let applied = live.root.locate(APPLIED_COPY);
        let rewritten = self.applied_without_secrets(live);
        secret.retain(|location| Some(location) != applied.as_ref());
        if names_a_secret(live, &secret) {
            secret.extend(live.root.locate(&["metadata", "managedFields"]));
        }
        mark_all(&mut live.root, &secret);
        match (applied.and_then(|at| live.root.at_mut(&at)), rewritten) {
            (Some(annotation), Some(_)) if keeps_values => annotation.mark_sensitive(),
            (Some(annotation), Some(text)) => annotation.replace(text.into()),
            _ => {}
        }
    }

    fn doubt(&self, live: &Item) -> Option<Doubt> {
        // ConfigMaps, Services and the like are what references are meant to read, and have no place for passwords.
        let may_carry_secrets =
            live.built_in_kind().is_none() || live.pod_template_keys().is_some() || self.usage.was_outlined;
        if self.reader.takes_secrets(live, self.rendered) {
            Some(Doubt::TakesSecrets)
        } else {
            (self.rendered.is_none() && !live.is_secret() && may_carry_secrets).then_some(Doubt::NotRendered)
        }
    }

    /// The secret fields of `live`, or else of `applied`, its last-applied copy.
    fn secret_fields(&self, live: &Item, applied: Option<&Item>, earlier: Option<&Node>) -> Vec<Location> {
        let root = &applied.unwrap_or(live).root;
        let wanted = self.rendered.map(|item| self.reader.wanted_form(item));
        let places = Places::find(live, root, wanted.as_ref(), &|node| node.is_sensitive());
        let mut secret = [self.reader.secrecy.hidden_fields(live, root), places.secret.clone()].concat();
        if live.is_secret() {
            // In the copy, the keys are in `stringData` if they were written there.
            let has_secret_keys = wanted.as_ref().and_then(|wanted| wanted.get("data")).is_some_and(Node::is_sensitive);
            secret.extend(
                live.data_maps().iter().filter(|_| has_secret_keys).filter_map(|map| root.locate(&[map.field])),
            );
            return secret;
        }

        let mut suspect = places.unresolved.clone();
        let (shown, needed) = (within(&self.usage.shown, root), within(&self.usage.needed, root));
        if let Some(doubt) = self.doubt(live) {
            let doubter = Doubter::new(applied.unwrap_or(live), doubt);
            suspect.extend(places.unmatched.iter().filter(|at| doubter.doubts(at)).cloned());
            // A field that is plain now may have held one of the object's secrets when it was applied.
            let has_secrets = wanted.as_ref().is_some_and(Node::holds_sensitive);
            let is_text = |at: &&Location| {
                root.at(at).is_some_and(|value| value.as_str().is_some()) && key_of(root, at) != Some("image")
            };
            suspect.extend(places.changed.iter().filter(|_| has_secrets).filter(is_text).cloned());
        }
        if let Some(earlier) = earlier {
            let withheld = Places::find(live, root, Some(earlier), &is_withheld).secret;
            suspect.extend(withheld.into_iter().filter(|at| !places.is_same(at)));
        }

        // The second guard: known values, wherever they stand.
        let named = named_fields(&self.usage.needed, root);
        let copies = root.find_all(&|node| node.as_str().is_some_and(|text| self.masker.finds(text)));
        suspect.extend(
            copies.into_iter().filter(|at| is_content(root, at) && !(named.contains(at) && places.is_same(at))),
        );
        let is_suspect =
            |at: &&Location| root.at(at).and_then(Node::as_str).is_some_and(|text| self.masker.suspects(text));
        suspect.extend(
            places.unmatched.iter().filter(|at| is_content(root, at) && !needed(at)).filter(is_suspect).cloned(),
        );

        // A value that a reference took from an ordinary field is in the output anyway.
        secret.extend(suspect.into_iter().filter(|at| !shown(at)));
        secret
    }

    /// The last-applied annotation with its secrets withheld. None if it has none. It keeps its keys, which `diff` needs.
    fn applied_without_secrets(&self, live: &Item) -> Option<String> {
        let text = live.annotation(LAST_APPLIED)?;
        let Some(mut applied) = live.last_applied() else {
            return (live.is_secret() || self.doubt(live).is_some() || self.masker.finds(&text))
                .then(|| WITHHELD.to_owned());
        };
        let earlier = self.earlier.and_then(Item::last_applied);
        let mut secret = self.secret_fields(live, Some(&live.with_root(applied.clone())), earlier.as_ref());
        secret.extend(applied.locate(APPLIED_COPY));
        mark_all(&mut applied, &secret);
        applied.holds_sensitive().then(|| to_json(&without_secrets(applied)))
    }
}

/// Puts the placeholder where each marked value is.
pub fn without_secrets(mut root: Value) -> Value {
    for location in root.sensitive_places() {
        root.at_mut(&location).into_iter().for_each(|value| value.replace(WITHHELD.into()));
    }
    root
}

/// Tells whether a location is at or below what `paths` lead to.
pub fn within<'p, P: IntoIterator<Item = &'p Path>>(paths: P, root: &Node) -> impl Fn(&Location) -> bool + use<P> {
    let found: HashSet<Location> = paths.into_iter().flat_map(|path| needed_by(path, root)).collect();
    move |location| (0..=location.len()).any(|depth| found.contains(&location[..depth]))
}

fn key_of<'n>(root: &'n Node, location: &[usize]) -> Option<&'n str> {
    let (last, parent) = location.split_last()?;
    root.at(parent)?.key_at(*last)
}

/// Whether this is neither the object's type nor metadata that lookups go by, which a Secret may well repeat.
fn is_content(root: &Node, location: &[usize]) -> bool {
    match location.get(..1).and_then(|top| key_of(root, top)) {
        Some("apiVersion" | "kind") => false,
        Some("metadata") => location.get(..2).and_then(|field| key_of(root, field)) == Some("annotations"),
        _ => true,
    }
}

/// Whether `managedFields` would repeat a secret. It has the keys of maps, the keys of list items and the members of sets.
fn names_a_secret(live: &Item, secret: &[Location]) -> bool {
    fn has_step(fields: &Node, text: &str) -> bool {
        fields.entries().iter().any(|entry| !entry.key.starts_with("f:") && entry.key.contains(text))
            || fields.children().any(|below| has_step(below, text))
    }
    let managers = live.root.items_at(&["metadata", "managedFields"]);
    let all_fields = || managers.iter().filter_map(|manager| manager.get("fieldsV1"));
    let mut values =
        secret.iter().filter_map(|location| live.root.at(location)).filter(|_| all_fields().next().is_some());
    values.any(|value| {
        value.child_count() > 0
            || value.as_str().is_some() && all_fields().any(|fields| has_step(fields, &to_json(value)))
    })
}
