//! Lays the outputs of two runs of one build side by side.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::object::{Item, Source, is_host_annotation};
use crate::yaml::{self, Location, Node, decode_base64};

/// What kustomize adds to a generated name. It differs with the content, and everything that uses the object has it.
static NAME_HASH: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"-[24-9bcdfghkmt]{10}\b").ok());

/// Fields of a build's output, by where they stand in its text.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Spans(pub HashSet<Range<usize>>);

impl Spans {
    /// The scalars of `built` that `other` lacks, or has another value for.
    pub fn differing(built: &Source, other: &Source) -> Self {
        let mut spans = HashSet::new();
        for_each_pair(built, other, &mut |node, twin| {
            let is_same =
                twin == Some(node) || (node.as_str().is_some() && without_hashes(Some(node)) == without_hashes(twin));
            spans.extend(node.entry_span().filter(|_| !node.is_collection() && !is_same));
        });
        Self(spans)
    }

    pub fn without(mut self, others: &Self) -> Self {
        self.0.retain(|span| !others.0.contains(span));
        self
    }

    /// Those of an object's scalars that are among these. It must have been parsed from the same output.
    pub fn find_in(&self, item: &Item) -> Vec<Location> {
        item.root
            .find_all(&|node| !node.is_collection() && node.entry_span().is_some_and(|span| self.0.contains(&span)))
    }
}

pub fn roots(source: &Source) -> Vec<Node<'_>> {
    yaml::parse(source.text()).into_iter().flatten().map(|document| document.root).filter(Node::is_map).collect()
}

/// Visits each node of `built`, with the one that stands in its place in `other`.
pub fn for_each_pair(built: &Source, other: &Source, visit: &mut dyn FnMut(&Node, Option<&Node>)) {
    fn descend(node: &Node, twin: Option<&Node>, visit: &mut dyn FnMut(&Node, Option<&Node>)) {
        visit(node, twin);
        for (index, child) in node.children().enumerate() {
            match node.key_at(index) {
                Some(key) if is_host_annotation(key) => {}
                Some(key) => descend(child, twin.and_then(|twin| twin.get(key)), visit),
                None => descend(child, twin.and_then(|twin| twin.items().get(index)), visit),
            }
        }
    }
    let (objects, twins) = (roots(built), roots(other));
    // A hook may have the name of an ordinary object.
    let identity = |object: &Node| {
        [&["kind"][..], &["metadata", "namespace"], &["metadata", "name"], &["metadata", "annotations", "helm.sh/hook"]]
            .map(|keys| without_hashes(object.dig(keys)))
    };
    let by_identity: HashMap<_, _> = twins.iter().map(|twin| (identity(twin), twin)).collect();
    for (position, object) in objects.iter().enumerate() {
        let in_same_place = twins.get(position).filter(|_| twins.len() == objects.len());
        let namesake = in_same_place.filter(|twin| identity(twin) == identity(object));
        descend(object, namesake.or(by_identity.get(&identity(object)).copied()).or(in_same_place), visit);
    }
}

fn without_hashes(node: Option<&Node>) -> Option<String> {
    Some(NAME_HASH.as_ref()?.replace_all(node?.as_str()?, "").into_owned())
}

/// The text, and what it decodes to if it is base64.
pub fn readings(node: &Node) -> Vec<Vec<u8>> {
    let text = node.scalar_text().unwrap_or_default();
    decode_base64(&text).into_iter().chain([text.as_bytes().to_vec()]).collect()
}

/// Whether this is an annotation such as `checksum/secret`, with which a chart rolls its pods.
pub fn is_checksum(item: &Item, location: &Location) -> bool {
    let is_digest = |text: &str| matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    location.split_last().is_some_and(|(_, map)| item.root.last_key(map) == Some("annotations"))
        && item.root.at(location).and_then(Node::as_str).is_some_and(is_digest)
}
