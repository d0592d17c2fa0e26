//! Decides which values of an object a recording withholds, and marks them.

use super::doubt::{Doubt, DoubtfulFields};
use super::known::KnownSecrets;
use super::masker::Masker;
use super::places::Places;
use super::withheld::{WITHHELD, is_withheld};
use crate::object::fields_read::{FieldsRead, named_fields, within};
use crate::object::{Item, LAST_APPLIED};
use crate::yaml::{Location, Node, Value, to_json};

pub const APPLIED_COPY: &[&str] = &["metadata", "annotations", LAST_APPLIED];

/// All that says whether a field of one live object is secret.
pub struct Withholding<'e> {
    pub secrets: &'e KnownSecrets<'e>,
    pub masker: &'e Masker,
    pub read: &'e FieldsRead,
    pub rendered: Option<&'e Item<'e>>,
    /// The object in the recording that is being replaced. What that withheld may be a secret that has since been rotated.
    pub earlier: Option<&'e Item<'e>>,
}

impl Withholding<'_> {
    /// Marks each value that a recording withholds. With `keeps_values`, the last-applied copy is not rewritten.
    pub fn mark(&self, live: &mut Item<'static>, keeps_values: bool) {
        let mut secret = self.secret_fields(live, None, self.earlier.map(|earlier| &earlier.root));
        let applied = live.root.locate(APPLIED_COPY);
        let rewritten = self.applied_without_secrets(live);
        secret.retain(|location| Some(location) != applied.as_ref());
        if names_a_secret(live, &secret) {
            secret.extend(live.root.locate(&["metadata", "managedFields"]));
        }
        live.root.mark_all(&secret);
        match (applied.and_then(|at| live.root.at_mut(&at)), rewritten) {
            (Some(annotation), Some(_)) if keeps_values => annotation.mark_sensitive(),
            (Some(annotation), Some(text)) => annotation.replace(text.into()),
            _ => {}
        }
    }

    fn doubt(&self, live: &Item) -> Option<Doubt> {
        // ConfigMaps, Services and the like are what references are meant to read, and have no place for passwords.
        let may_carry_secrets =
            live.built_in_kind().is_none() || live.pod_template_keys().is_some() || self.read.was_listed;
        if self.secrets.takes_secrets(live, self.rendered) {
            Some(Doubt::TakesSecrets)
        } else {
            (self.rendered.is_none() && !live.is_secret() && may_carry_secrets).then_some(Doubt::NotRendered)
        }
    }

    /// The secret fields of `live`, or else of `applied`, its last-applied copy.
    fn secret_fields(&self, live: &Item, applied: Option<&Item>, earlier: Option<&Node>) -> Vec<Location> {
        let root = &applied.unwrap_or(live).root;
        let wanted = self.rendered.map(|item| self.secrets.marked_rendered(item));
        let places = Places::find(live, root, wanted.as_ref(), &|node| node.is_sensitive());
        let mut secret = [self.secrets.secrecy.hidden_fields(live, root), places.secret.clone()].concat();
        if live.is_secret() {
            // In the copy, the keys are in `stringData` if they were written there.
            if wanted.as_ref().and_then(|wanted| wanted.get("data")).is_some_and(Node::is_sensitive) {
                secret.extend(live.data_maps().iter().filter_map(|map| root.locate(&[map.field])));
            }
            return secret;
        }

        let text_at = |at: &Location| root.at(at).and_then(Node::as_str);
        let mut suspect = places.unresolved.clone();
        let (shown, needed) = (within(&self.read.shown, root), within(&self.read.needed, root));
        if let Some(doubt) = self.doubt(live) {
            let doubtful = DoubtfulFields::new(applied.unwrap_or(live), doubt);
            suspect.extend(places.unmatched.iter().filter(|at| doubtful.contains(at)).cloned());
            // A field that is plain now may have held one of the object's secrets when it was applied.
            if wanted.as_ref().is_some_and(Node::holds_sensitive) {
                let is_text = |at: &&Location| text_at(at).is_some() && root.last_key(at) != Some("image");
                suspect.extend(places.changed.iter().filter(is_text).cloned());
            }
        }
        if let Some(earlier) = earlier {
            let withheld = Places::find(live, root, Some(earlier), &is_withheld).secret;
            suspect.extend(withheld.into_iter().filter(|at| !places.is_same(at)));
        }

        // A copy of a known secret value is withheld wherever it stands.
        let named = named_fields(&self.read.needed, root);
        let copies = root.find_all(&|node| node.as_str().is_some_and(|text| self.masker.finds(text)));
        let is_plain_in_input = |at: &Location| named.contains(at) && places.is_same(at);
        suspect.extend(copies.into_iter().filter(|at| is_content(root, at) && !is_plain_in_input(at)));
        let unneeded = places.unmatched.iter().filter(|at| is_content(root, at) && !needed(at));
        suspect.extend(unneeded.filter(|at| text_at(at).is_some_and(|text| self.masker.suspects(text))).cloned());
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
        applied.mark_all(&secret);
        applied.holds_sensitive().then(|| to_json(&without_secrets(applied)))
    }
}

/// Puts the placeholder where each marked value is.
pub fn without_secrets(mut root: Value) -> Value {
    for location in root.sensitive_places() {
        root.replace_at(&location, WITHHELD.into());
    }
    root
}

/// Whether this is neither the object's type nor metadata that lookups go by, which a Secret may well repeat.
fn is_content(root: &Node, location: &[usize]) -> bool {
    match location.get(..1).and_then(|top| root.last_key(top)) {
        Some("apiVersion" | "kind") => false,
        Some("metadata") => location.get(..2).and_then(|field| root.last_key(field)) == Some("annotations"),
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
    let all_fields: Vec<&Node> = managers.iter().filter_map(|manager| manager.get("fieldsV1")).collect();
    let is_named = |value: &Node| all_fields.iter().any(|fields| has_step(fields, &to_json(value)));
    let mut values = secret.iter().filter_map(|location| live.root.at(location));
    !all_fields.is_empty()
        && values.any(|value| value.child_count() > 0 || (value.as_str().is_some() && is_named(value)))
}
