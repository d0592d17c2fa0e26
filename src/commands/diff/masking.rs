//! Hides the secret values in a comparison.

use crate::object::LAST_APPLIED;
use crate::object::delta::Delta;
use crate::secrets::Masker;
use crate::yaml::{Segment, Value};

impl Delta {
    /// Hides secret values, and the live values that stand in their place. Tells whether the input has one here.
    pub fn mask(&mut self, masker: &Masker, is_secret: bool) -> bool {
        match self {
            Self::Same(value) => hide(value, "***", masker, is_secret),
            Self::Secret(delta) => delta.mask(masker, true),
            Self::Changed { before, after } => {
                let label = if before.is_some() { "*** (after)" } else { "***" };
                let has_secret = after.as_mut().is_some_and(|after| hide(after, label, masker, is_secret));
                if let Some(before) = before {
                    // Nothing in the input vouches for a value that is going away.
                    if after.is_none() || before.is_collection() {
                        for at in before.find_all(&|node| node.as_str().is_some_and(|text| masker.suspects(text))) {
                            if let Some(suspect) = before.at_mut(&at) {
                                suspect.mark_sensitive();
                            }
                        }
                    }
                    hide(before, "*** (before)", masker, is_secret || has_secret);
                }
                has_secret
            }
            Self::Map(entries) => entries.iter_mut().fold(false, |has_secret, (key, delta)| {
                let is_secret = is_secret || key == LAST_APPLIED;
                *key = masker.mask(key).into_owned();
                delta.mask(masker, is_secret) | has_secret
            }),
            Self::List { members, .. } => {
                let has_secret =
                    members.iter_mut().fold(false, |has, member| member.delta.mask(masker, is_secret) | has);
                // A secret's former value may be in an item that has since moved or been renamed.
                if has_secret {
                    for member in members {
                        member.delta.hide_former(masker, matches!(member.segment, Segment::Key(_)));
                    }
                }
                has_secret
            }
        }
    }

    fn hide_former(&mut self, masker: &Masker, is_deep: bool) {
        match self {
            Self::Changed { before: Some(before), .. } => _ = hide(before, "*** (before)", masker, true),
            Self::Map(entries) if is_deep => entries.iter_mut().for_each(|(_, delta)| delta.hide_former(masker, true)),
            Self::List { members, .. } if is_deep => {
                members.iter_mut().for_each(|member| member.delta.hide_former(masker, true))
            }
            _ => {}
        }
    }
}

/// Replaces each secret value, whole, with `label`. Tells whether there was one.
fn hide(value: &mut Value, label: &str, masker: &Masker, is_secret: bool) -> bool {
    let is_secret = is_secret || value.is_sensitive();
    let mut has_secret = false;
    let mut hidden = |child: &Value, is_secret: bool| {
        let mut child = child.clone();
        has_secret |= hide(&mut child, label, masker, is_secret);
        child
    };
    if value.is_sensitive() && value.child_count() > 0 {
        *value = label.into();
        return true;
    } else if value.is_map() {
        *value = Value::map(value.entries().iter().map(|entry| {
            (masker.mask(&entry.key).into_owned(), hidden(&entry.value, is_secret || entry.key == LAST_APPLIED))
        }));
    } else if value.is_list() {
        *value = Value::list(value.items().iter().map(|item| hidden(item, is_secret)));
    } else if is_secret || value.scalar_text().is_some_and(|text| masker.finds(&text)) {
        *value = label.into();
        return true;
    }
    has_secret
}
