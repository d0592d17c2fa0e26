//! The result of comparing two trees. It holds only what the input names or removes.

use serde::Serialize;

use crate::krm::{LAST_APPLIED, Masker};
use crate::yaml::{Node, Path, Segment, Value};

pub enum Delta {
    Same(Value),
    Changed {
        before: Option<Value>,
        after: Option<Value>,
    },
    Map(Vec<(String, Delta)>),
    List {
        members: Vec<Member>,
        is_reordered: bool,
    },
    /// A map or list that came from a secret whole, so that even its keys and its length are secret.
    Secret(Box<Delta>),
}

pub struct Member {
    pub segment: Segment,
    pub live_index: Option<usize>,
    pub delta: Delta,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    pub needs_recreation: bool,
}

impl Delta {
    pub fn added(value: &Node) -> Self {
        Self::Changed { before: None, after: Some(value.to_value()) }
    }

    pub fn removed(value: &Node) -> Self {
        Self::Changed { before: Some(value.to_value()), after: None }
    }

    pub fn replaced(before: &Node, after: &Node) -> Self {
        Self::Changed { before: Some(before.to_value()), after: Some(after.to_value()) }
    }

    pub fn side(&self, side: Side) -> Option<Value> {
        match self {
            Self::Same(value) => Some(value.clone()),
            Self::Secret(delta) => delta.side(side).map(|value| value.sensitive_itself_if(true)),
            Self::Changed { before, after } => if side == Side::Before { before } else { after }.clone(),
            Self::Map(entries) => {
                Some(Value::map(entries.iter().filter_map(|(key, delta)| Some((key.as_str(), delta.side(side)?)))))
            }
            Self::List { members, .. } => {
                let mut members: Vec<&Member> = members.iter().collect();
                if side == Side::Before {
                    members.sort_by_key(|member| member.live_index);
                }
                Some(Value::list(members.iter().filter_map(|member| member.delta.side(side))))
            }
        }
    }

    pub fn collect_changes(&self, path: &mut Path, changes: &mut Vec<Change>) {
        if let Self::Secret(delta) = self {
            return delta.collect_changes(path, changes);
        } else if matches!(self, Self::Changed { .. } | Self::List { is_reordered: true, .. }) {
            let (before, after) = (self.side(Side::Before), self.side(Side::After));
            return changes.push(Change { path: path.to_string(), before, after, needs_recreation: false });
        }
        let mut descend = |segment: Segment, delta: &Self| {
            path.0.push(segment);
            delta.collect_changes(path, changes);
            path.0.pop();
        };
        match self {
            Self::Map(entries) => entries.iter().for_each(|(key, delta)| descend(Segment::Key(key.clone()), delta)),
            Self::List { members, .. } => {
                members.iter().for_each(|member| descend(member.segment.clone(), &member.delta))
            }
            _ => {}
        }
    }

    /// Makes each secret map or list one value, which has changed or hasn't.
    pub fn collapse_secrets(&mut self) {
        match self {
            Self::Secret(delta) => {
                let mut changes = Vec::new();
                delta.collect_changes(&mut Path::default(), &mut changes);
                *self = match (self.side(Side::Before), self.side(Side::After)) {
                    (_, Some(after)) if changes.is_empty() => Self::Same(after),
                    (before, after) => Self::Changed { before, after },
                };
            }
            Self::Map(entries) => entries.iter_mut().for_each(|(_, delta)| delta.collapse_secrets()),
            Self::List { members, .. } => members.iter_mut().for_each(|member| member.delta.collapse_secrets()),
            _ => {}
        }
    }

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
                            before.at_mut(&at).into_iter().for_each(Node::mark_sensitive);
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
                for member in members.iter_mut().filter(|_| has_secret) {
                    member.delta.hide_former(masker, matches!(member.segment, Segment::Key(_)));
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
    let (is_secret, mut has_secret) = (is_secret || value.is_sensitive(), false);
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
