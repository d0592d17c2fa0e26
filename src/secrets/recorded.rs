//! Decides which values of an object a recording withholds, and marks them.

use std::sync::Arc;

use super::doubt::{Doubt, DoubtfulFields};
use super::masker::Masker;
use super::places::Places;
use super::replaced::replaced_by_secrets;
use super::secrecy::Secrecy;
use super::withheld::{WITHHELD, is_withheld};
use crate::object::fields_read::{FieldsRead, named_fields, within};
use crate::object::{Item, LAST_APPLIED};
use crate::yaml::{Location, Node, Value, to_json};

const APPLIED_COPY: &[&str] = &["metadata", "annotations", LAST_APPLIED];

/// What one render knows of one live object.
#[derive(Clone)]
pub struct View {
    pub secrecy: Arc<Secrecy>,
    /// The render's version of it, with its secret fields marked.
    pub rendered: Option<Value>,
    /// It is no Secret, and the render may put secrets into it.
    pub takes_secrets: bool,
    pub read: FieldsRead,
}

/// What holds for one live object, whichever render has read it.
pub struct Withholding<'e> {
    /// Knows the secret values of all the renders.
    pub masker: &'e Masker,
    /// The object in the recording that is being replaced. What that withheld may be a secret that has since been rotated.
    pub earlier: Option<&'e Item<'e>>,
    /// The secret values are to be recorded, so the last-applied copy is not rewritten.
    pub keeps_values: bool,
}

impl Withholding<'_> {
    /// Marks what any view withholds, except a value that was only suspected and that another render needs.
    pub fn mark(&self, live: &Item<'static>, views: &[View]) -> Item<'static> {
        let applied = live.root.locate(APPLIED_COPY);
        let marked_by = |view| {
            let mut secret = self.secret_fields(view, live, None, self.earlier.map(|earlier| &earlier.root));
            secret.retain(|location| Some(location) != applied.as_ref());
            if names_a_secret(live, &secret) {
                secret.extend(live.root.locate(&["metadata", "managedFields"]));
            }
            let mut root = live.root.clone();
            root.mark_all(&secret);
            root
        };
        let copies = Vec::from_iter(views.iter().map(|view| (view, marked_by(view))));
        let is_needed = |at: &Location| {
            copies.iter().any(|(view, root)| {
                root.at(at).is_some_and(|value| !value.holds_sensitive()) && within(view.read.paths(), root)(at)
            })
        };
        let mut marked = live.clone();
        for (view, root) in &copies {
            let is_certain = view.takes_secrets || live.is_secret();
            marked.root.mark_all(root.sensitive_places().iter().filter(|at| is_certain || !is_needed(at)));
        }
        match (applied.and_then(|at| marked.root.at_mut(&at)), self.applied_without_secrets(live, views)) {
            (Some(annotation), Some(_)) if self.keeps_values => annotation.mark_sensitive(),
            (Some(annotation), Some(text)) => annotation.replace(text.into()),
            _ => {}
        }
        marked
    }

    /// The secret fields of `live`, or else of `applied`, its last-applied copy.
    fn secret_fields(&self, view: &View, live: &Item, applied: Option<&Item>, earlier: Option<&Node>) -> Vec<Location> {
        let root = &applied.unwrap_or(live).root;
        let wanted = &view.rendered;
        let places = Places::find(live, root, wanted.as_ref(), &|node| node.is_sensitive());
        let mut secret = [view.secrecy.hidden_fields(live, root), places.secret.clone()].concat();
        if live.is_secret() {
            // In the copy, the keys are in `stringData` if they were written there.
            if wanted.as_ref().and_then(|wanted| wanted.get("data")).is_some_and(Node::is_sensitive) {
                secret.extend(live.data_maps().iter().filter_map(|map| root.locate(&[map.field])));
            }
            return secret;
        }

        let text_at = |at: &Location| root.at(at).and_then(Node::as_str);
        let mut suspect = places.unresolved.clone();
        suspect.extend(wanted.iter().flat_map(|wanted| replaced_by_secrets(applied.unwrap_or(live), wanted)));
        let (shown, needed) = (within(&view.read.shown, root), within(&view.read.needed, root));
        if let Some(doubt) = view.doubt(live) {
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
        let named = named_fields(&view.read.needed, root);
        let copies = root.find_all(&|node| node.as_str().is_some_and(|text| self.masker.finds(text)));
        let is_plain_in_input = |at: &Location| named.contains(at) && places.is_same(at);
        suspect.extend(copies.into_iter().filter(|at| is_content(root, at) && !is_plain_in_input(at)));
        let unneeded = places.unmatched.iter().filter(|at| is_content(root, at) && !needed(at));
        let is_suspect = |text| self.masker.suspects(text) || has_password_in_url(text);
        suspect.extend(unneeded.filter(|at| text_at(at).is_some_and(is_suspect)).cloned());
        // A value that a reference took from an ordinary field is in the output anyway.
        secret.extend(suspect.into_iter().filter(|at| !shown(at)));
        secret
    }

    /// The last-applied annotation with its secrets withheld. None if it has none. It keeps its keys, which `diff` needs.
    fn applied_without_secrets(&self, live: &Item, views: &[View]) -> Option<String> {
        let text = live.annotation(LAST_APPLIED)?;
        let Some(mut applied) = live.last_applied() else {
            let is_doubtful = views.iter().any(|view| view.doubt(live).is_some());
            return (live.is_secret() || is_doubtful || self.masker.finds(&text)).then(|| WITHHELD.to_owned());
        };
        let (copy, earlier) = (live.with_root(applied.clone()), self.earlier.and_then(Item::last_applied));
        for view in views {
            applied.mark_all(&self.secret_fields(view, live, Some(&copy), earlier.as_ref()));
        }
        applied.mark_all(&copy.root.locate(APPLIED_COPY));
        applied.holds_sensitive().then(|| to_json(&without_secrets(applied)))
    }
}

impl View {
    fn doubt(&self, live: &Item) -> Option<Doubt> {
        // ConfigMaps, Services and the like are what references are meant to read, and have no place for passwords.
        let may_carry_secrets =
            live.built_in_kind().is_none() || live.pod_template_keys().is_some() || self.read.was_listed;
        if self.takes_secrets {
            Some(Doubt::TakesSecrets)
        } else {
            (self.rendered.is_none() && !live.is_secret() && may_carry_secrets).then_some(Doubt::NotRendered)
        }
    }
}

/// Puts the placeholder where each marked value is.
pub fn without_secrets(mut root: Value) -> Value {
    for location in root.sensitive_places() {
        root.replace_at(&location, WITHHELD.into());
    }
    root
}

/// As in `postgres://shop:PASSWORD@db`. Such a password needn't be in any Secret that the run has read.
pub fn has_password_in_url(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let login = rest.split(char::is_whitespace).next().and_then(|url| url.split_once('@'));
        let password = login.and_then(|(login, _)| login.split_once(':')).filter(|(user, _)| !user.contains('/'));
        password.is_some_and(|(_, password)| !password.is_empty() && !password.starts_with(['$', '{', '%']))
    })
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
