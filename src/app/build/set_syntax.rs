//! How `helm --set` reads a name and a value.

use crate::yaml::{Node, Value, list_index, parse_value};

/// Helm refuses a larger index.
const LARGEST_INDEX: usize = 65_536;

/// A name such as `ingress.hosts[0].name`.
pub struct ValuePath(Vec<Step>);

enum Step {
    Key(String),
    Index(usize),
}

/// The boolean, the null or the integer that `text` stands for. None if it stays a string.
pub fn typed(text: &str) -> Option<Value> {
    match &*text.to_lowercase() {
        word @ ("true" | "false" | "null") => parse_value(word).ok(),
        padded if padded.len() > 1 && padded.starts_with('0') => None,
        digits => digits.parse::<i64>().ok().map(|number| serde_json::json!(number).into()),
    }
}

/// A backslash makes the next character plain text.
pub fn split_unescaped(text: &str, separator: char) -> Vec<String> {
    let (mut parts, mut part, mut letters) = (Vec::new(), String::new(), text.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => part.extend(letters.next()),
            _ if letter == separator => parts.push(std::mem::take(&mut part)),
            _ => part.push(letter),
        }
    }
    [parts, vec![part]].concat()
}

impl ValuePath {
    pub fn new(name: &str) -> Self {
        let mut steps = Vec::new();
        for part in split_unescaped(name, '.') {
            let mut pieces = part.split('[');
            steps.extend(pieces.next().map(|key| Step::Key(key.to_owned())));
            let indexes = pieces.filter_map(|piece| list_index(piece.strip_suffix(']')?));
            steps.extend(indexes.map(|index| Step::Index(index.min(LARGEST_INDEX))));
        }
        Self(steps)
    }

    pub fn get<'v>(&self, values: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(values, |node: &Node, step| match step {
            Step::Key(key) => node.get(key),
            Step::Index(index) => node.items().get(*index),
        })
    }

    /// Whether it leads into a map or a list of `over` that a merge of `under` and `over` takes whole.
    pub fn leads_into_own_part(&self, mut under: &Value, mut over: &Value) -> bool {
        for step in &self.0[..self.0.len().saturating_sub(1)] {
            let Step::Key(key) = step else { return false };
            match (under.get(key), over.get(key)) {
                (Some(lower), Some(upper)) if lower.is_map() && upper.is_map() => (under, over) = (lower, upper),
                (_, upper) => return upper.is_some_and(Node::is_collection),
            }
        }
        false
    }

    /// Makes the maps and the lists on the way.
    pub fn set(&self, values: &mut Value, value: Value) {
        let place = self.0.iter().try_fold(values, |node, step| match step {
            Step::Key(key) => {
                if node.get(key).is_none() {
                    node.set(key, Value::null());
                }
                node.get_mut(key)
            }
            Step::Index(index) => {
                while node.items().len() <= *index {
                    node.push(Value::null());
                }
                node.child_mut(*index)
            }
        });
        if let Some(place) = place {
            place.replace(value);
        }
    }
}
