//! Paths: JSON pointers with `*` and `[key=value]`, and the places in a tree that they lead to.

use std::fmt;
use std::str::FromStr;

use crate::node::{MAX_DEPTH, Node, Value};

/// One place in a tree: the index of a child at each level. Removing a sibling can shift it.
pub type Location = Vec<usize>;

/// Takes a node that a path leads to, and its location.
type Found<'f, 'n, 'a> = &'f mut dyn FnMut(&[usize], &'n Node<'a>);

/// What a path has between two slashes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    /// A map key, or a list index.
    Key(String),
    /// The keys or indexes that a pattern with `*` matches.
    Glob(String),
    /// The list items whose `key` has this value, in which `*` matches anything.
    Where {
        /// A key of each item.
        key: String,
        /// The text or pattern that its value must match.
        value: String,
    },
}

/// A JSON pointer, whose segments may also be `*` or `[key=value]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<Segment>);

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(between) = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix)) else { return false };
    middle.split('*').try_fold(between, |text, part| Some(text.split_once(part)?.1)).is_some()
}

impl Segment {
    /// Calls `visit` with each child of `node` that this segment selects, and its index.
    pub fn for_each_match<'n, 'a>(&self, node: &'n Node<'a>, mut visit: impl FnMut(usize, &'n Node<'a>)) {
        let candidates = match self {
            Self::Key(key) => {
                let index = if node.is_list() { list_index(key) } else { node.position(key) };
                if let Some((index, child)) = index.and_then(|index| Some((index, node.child(index)?))) {
                    visit(index, child);
                }
                return;
            }
            Self::Where { key, value } if !value.contains('*') => node.items_that_may_have(key, value),
            _ => Vec::from_iter(0..node.child_count()),
        };
        let selected = candidates.into_iter().filter(|&index| self.selects(node, index));
        selected.filter_map(|index| Some((index, node.child(index)?))).for_each(|(index, child)| visit(index, child));
    }

    /// Whether this segment selects the child of `parent` at `index`.
    pub fn selects(&self, parent: &Node, index: usize) -> bool {
        match (self, parent.key_at(index)) {
            (Self::Key(wanted), Some(key)) => wanted == key,
            (Self::Key(wanted), None) => list_index(wanted) == Some(index),
            (Self::Glob(pattern), Some(key)) => glob_matches(pattern, key),
            (Self::Glob(pattern), None) => pattern == "*",
            (Self::Where { key, value }, _) => {
                let field = parent.items().get(index).and_then(|item| item.get(key));
                // An unquoted `1.10` is both that text and the number 1.1.
                let spellings = field.into_iter().flat_map(|field| [field.written_text(), field.scalar_text()]);
                spellings.flatten().any(|text| glob_matches(value, &text))
            }
        }
    }

    fn parse(encoded: &str) -> Result<Self, String> {
        let decode = |text: &str| {
            let escaped = text.replace('/', "~1");
            let token =
                jsonptr::Token::from_encoded(&escaped).map_err(|_| "in a path, write `~` as `~0` and `/` as `~1`");
            token.map(|token| token.decoded().into_owned())
        };
        if let Some(condition) = encoded.strip_prefix('[') {
            let parts =
                condition.strip_suffix(']').and_then(|inner| inner.split_once('=')).filter(|(key, _)| !key.is_empty());
            let (key, value) = parts.ok_or("a segment in brackets must be `[key=value]`")?;
            return Ok(Self::Where { key: decode(key)?, value: decode(value)? });
        }
        let key = decode(encoded)?;
        Ok(if key.contains('*') { Self::Glob(key) } else { Self::Key(key) })
    }
}

/// The list index that a key stands for, if it is one.
pub fn list_index(text: &str) -> Option<usize> {
    if text != "0" && text.starts_with(['0', '+']) { None } else { text.parse().ok() }
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut rest = text.strip_prefix('/').ok_or("a path starts with `/`, as in /spec/replicas")?;
        let mut segments = Vec::new();
        loop {
            // Inside brackets, a slash is part of the value.
            let from = if rest.starts_with('[') { rest.find("]/").unwrap_or(rest.len()) } else { 0 };
            let end = rest[from..].find('/').map_or(rest.len(), |at| from + at);
            if end == 0 {
                return Err("a path has no empty segment, and doesn't end with `/`".into());
            }
            segments.push(Segment::parse(&rest[..end])?);
            if segments.len() > MAX_DEPTH {
                return Err(format!("a path has at most {} segments", MAX_DEPTH));
            }
            match rest.get(end + 1..) {
                Some(more) => rest = more,
                None => return Ok(Self(segments)),
            }
        }
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let encoded = |text: &str| jsonptr::Token::new(text).encoded().to_owned();
        match self {
            Self::Key(key) | Self::Glob(key) => formatter.write_str(&encoded(key)),
            Self::Where { key, value } => write!(formatter, "[{}={}]", encoded(key), encoded(value)),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|segment| write!(formatter, "/{segment}"))
    }
}

impl Path {
    /// The path that follows these keys. A `*` in one of them is no pattern.
    pub fn of_keys(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| Segment::Key((*key).to_owned())).collect())
    }

    /// The path of `location`, by keys and indexes.
    pub fn of_location(root: &Node, location: &[usize]) -> Self {
        let segment = |(index, key): (&usize, Option<&str>)| key.map_or_else(|| index.to_string(), str::to_owned);
        Self(location.iter().zip(root.keys_along(location)).map(segment).map(Segment::Key).collect())
    }

    /// Every place under `root` that this path leads to.
    pub fn find(&self, root: &Node) -> Vec<Location> {
        let mut found = Vec::new();
        self.visit(root, &mut Vec::new(), &mut |location, _| found.push(location.to_vec()));
        found
    }

    /// Calls `found` for each match under `node`, whose own location is `location`.
    pub fn visit<'n, 'a>(&self, node: &'n Node<'a>, location: &mut Location, found: Found<'_, 'n, 'a>) {
        fn walk<'n, 'a>(path: &[Segment], node: &'n Node<'a>, at: &mut Location, found: Found<'_, 'n, 'a>) {
            let [first, rest @ ..] = path else { return found(at, node) };
            first.for_each_match(node, |index, child| {
                at.push(index);
                walk(rest, child, at, found);
                at.pop();
            });
        }
        walk(&self.0, node, location, found);
    }

    /// Sets every match, creating missing map keys on the way. Gives the places that were set.
    pub fn set(&self, root: &mut Node, value: &Value) -> Result<Vec<Location>, String> {
        self.set_below(0, root, value)
    }

    /// Follows the segments from `depth` on, and gives the places in `node` that were set.
    fn set_below(&self, depth: usize, node: &mut Node, value: &Value) -> Result<Vec<Location>, String> {
        let Some(segment) = self.0.get(depth) else {
            node.replace(value.clone());
            return Ok(vec![Location::new()]);
        };
        let mut matches = Vec::new();
        segment.for_each_match(node, |index, _| matches.push(index));
        if matches.is_empty() {
            return self.create(depth, node, value).map(Vec::from_iter);
        }
        let mut places = Vec::new();
        for index in matches {
            let Some(child) = node.child_mut(index) else { continue };
            places.extend(self.set_below(depth + 1, child, value)?.iter().map(|below| [&[index], &below[..]].concat()));
        }
        Ok(places)
    }

    /// Makes the keys from segment `depth` on, and gives the value's location in `node`. If a pattern is among them, nothing is made.
    fn create(&self, depth: usize, node: &mut Node, value: &Value) -> Result<Option<Location>, String> {
        let mut keys = Vec::new();
        for segment in &self.0[depth..] {
            let Segment::Key(key) = segment else { return Ok(None) };
            keys.push(key.as_str());
        }
        let prefix = |length: usize| Self(self.0[..length].to_vec());
        if !node.is_map() && !node.is_null() {
            return Err(format!("{} is {} with no `{}`", prefix(depth), node.type_name(), keys[0]));
        }
        // A number under something missing means a list item, and those are never made up.
        if let Some(at) = (usize::from(node.is_map())..keys.len()).find(|&at| list_index(keys[at]).is_some()) {
            return Err(format!("there is no list at {}", prefix(depth + at)));
        }
        node.set(keys[0], keys[1..].iter().rev().fold(value.clone(), |inner, key| Value::map([(*key, inner)])));
        Ok(node.locate(&keys))
    }
}

impl<'a> Node<'a> {
    /// The node at `location` below this one.
    pub fn at(&self, location: &[usize]) -> Option<&Node<'a>> {
        location.iter().try_fold(self, |node, &index| node.child(index))
    }

    /// As [`Node::at`], for an edit.
    pub fn at_mut(&mut self, location: &[usize]) -> Option<&mut Node<'a>> {
        location.iter().try_fold(self, |node, &index| node.child_mut(index))
    }

    /// The location that map keys lead to.
    pub fn locate(&self, keys: &[&str]) -> Option<Location> {
        (0..keys.len()).map(|depth| self.dig(&keys[..depth])?.position(keys[depth])).collect()
    }

    /// The locations of the outermost nodes, this one included, for which `is_wanted` holds.
    pub fn find_all(&self, is_wanted: &dyn Fn(&Node) -> bool) -> Vec<Location> {
        let mut found = Vec::new();
        self.search(&mut Location::new(), is_wanted, &mut found);
        found
    }

    fn search(&self, at: &mut Location, is_wanted: &dyn Fn(&Node) -> bool, found: &mut Vec<Location>) {
        if is_wanted(self) {
            found.push(at.clone());
        } else {
            for (index, child) in self.children().enumerate() {
                at.push(index);
                child.search(at, is_wanted, found);
                at.pop();
            }
        }
    }

    /// The key of each step to `location`. A list's item has none.
    pub fn keys_along(&self, location: &[usize]) -> impl Iterator<Item = Option<&str>> {
        location.iter().scan(Some(self), |node, &index| {
            let key = node.and_then(|node| node.key_at(index));
            *node = node.and_then(|node| node.child(index));
            Some(key)
        })
    }

    /// The key under which the node at `location` stands, if its parent is a map.
    pub fn last_key(&self, location: &[usize]) -> Option<&str> {
        let (last, parent) = location.split_last()?;
        self.at(parent)?.key_at(*last)
    }

    /// As [`Node::replace`], for the node at `location` if there is one.
    pub fn replace_at(&mut self, location: &[usize], value: Value) {
        if let Some(node) = self.at_mut(location) {
            node.replace(value);
        }
    }

    /// Removes the map or list that `keys` lead to, if nothing is in it.
    pub fn remove_if_empty(&mut self, keys: &[&str]) {
        if self.dig(keys).is_some_and(Node::is_empty_collection) {
            self.remove_all(Vec::from_iter(self.locate(keys)));
        }
    }

    /// Removes all of `locations`, which may be in any order and may contain each other.
    pub fn remove_all(&mut self, mut locations: Vec<Location>) {
        fn remove(node: &mut Node, sorted: &[Location], depth: usize) {
            let mut removed = Vec::new();
            for group in sorted.chunk_by(|left, right| left[depth] == right[depth]) {
                let index = group[0][depth];
                if group[0].len() == depth + 1 {
                    removed.push(index);
                } else if let Some(child) = node.child_mut(index) {
                    remove(child, group, depth + 1);
                }
            }
            if !removed.is_empty() {
                node.retain(|index, _| removed.binary_search(&index).is_err());
            }
        }
        locations.retain(|location| !location.is_empty());
        locations.sort_unstable();
        remove(self, &locations, 0);
    }
}

impl<'de> serde::Deserialize<'de> for Path {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Path {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Path".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "A JSON pointer, whose segments may also be `*` or `[key=value]`.",
            "type": "string",
            "pattern": "^/",
        })
    }
}
