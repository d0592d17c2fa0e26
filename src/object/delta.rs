//! The result of comparing two trees.

use serde::Serialize;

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
    pub before_index: Option<usize>,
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
    #[serde(skip)]
    pub steps: Path,
    /// The map keys of the path.
    #[serde(skip)]
    pub keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    pub needs_recreation: bool,
    /// Between two revisions, the values behind references that have changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
    /// The references that gave a part of `before`, and those for `after`.
    #[serde(skip)]
    pub origins: [Vec<Origin>; 2],
}

/// What stands for the hash in a generated name, as if that came from a reference.
pub const HASH: &str = "HASH";

/// A reference, and the text that it gave.
pub struct Origin {
    pub reference: String,
    pub text: String,
    /// The field within the changed value. None if it may be any, as for a chart's values.
    pub within: Option<Path>,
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
                    members.sort_by_key(|member| member.before_index);
                }
                Some(Value::list(members.iter().filter_map(|member| member.delta.side(side))))
            }
        }
    }

    pub fn has_changes(&self) -> bool {
        match self {
            Self::Same(_) => false,
            Self::Changed { .. } => true,
            Self::Secret(delta) => delta.has_changes(),
            Self::Map(entries) => entries.iter().any(|(_, delta)| delta.has_changes()),
            Self::List { members, is_reordered } => {
                *is_reordered || members.iter().any(|member| member.delta.has_changes())
            }
        }
    }

    /// A list whose order has changed is one change.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        self.for_each_leaf(&mut Path::default(), &mut Vec::new(), &mut |path, keys, delta| {
            if !matches!(delta, Self::Same(_)) {
                let (before, after) = (delta.side(Side::Before), delta.side(Side::After));
                let (path, steps, keys) = (path.to_string(), path.clone(), keys.to_vec());
                let (needs_recreation, causes, origins) = Default::default();
                changes.push(Change { path, steps, keys, before, after, needs_recreation, causes, origins });
            }
        });
        changes
    }

    /// The path of the first unchanged value for which `is_wanted` holds.
    pub fn find_same(&self, is_wanted: impl Fn(&Value) -> bool) -> Option<Path> {
        let mut found = None;
        self.for_each_leaf(&mut Path::default(), &mut Vec::new(), &mut |path, _, delta| {
            if found.is_none() && matches!(delta, Self::Same(value) if is_wanted(value)) {
                found = Some(path.clone());
            }
        });
        found
    }

    fn for_each_leaf(&self, path: &mut Path, keys: &mut Vec<String>, visit: &mut dyn FnMut(&Path, &[String], &Self)) {
        match self {
            Self::Secret(delta) => delta.for_each_leaf(path, keys, visit),
            Self::Map(entries) => {
                for (key, delta) in entries {
                    path.0.push(Segment::Key(key.clone()));
                    keys.push(key.clone());
                    delta.for_each_leaf(path, keys, visit);
                    keys.pop();
                    path.0.pop();
                }
            }
            Self::List { members, is_reordered: false } => {
                for member in members {
                    path.0.push(member.segment.clone());
                    member.delta.for_each_leaf(path, keys, visit);
                    path.0.pop();
                }
            }
            _ => visit(path, keys, self),
        }
    }

    /// Makes each secret map or list one value, which has changed or hasn't.
    pub fn collapse_secrets(&mut self) {
        match self {
            Self::Secret(delta) => {
                let has_changes = delta.has_changes();
                *self = match (self.side(Side::Before), self.side(Side::After)) {
                    (_, Some(after)) if !has_changes => Self::Same(after),
                    (before, after) => Self::Changed { before, after },
                };
            }
            Self::Map(entries) => entries.iter_mut().for_each(|(_, delta)| delta.collapse_secrets()),
            Self::List { members, .. } => members.iter_mut().for_each(|member| member.delta.collapse_secrets()),
            _ => {}
        }
    }
}
