//! What a rule can ask of the fields around the one that it removes.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::{Location, Node, Path, Segment, Value, glob_matches};

/// Where a rule's paths start.
pub struct Start<'s> {
    pub node: &'s Node<'s>,
    pub location: &'s [usize],
    /// What earlier rules remove.
    pub removed: &'s BTreeSet<Location>,
}

/// Holds if `path` exists, and the field there passes the tests that are given. The path starts where the rule's do.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    pub path: Path,
    pub is: Option<Value>,
    /// The field is an image whose tag is `latest` or implied, or else one with another tag or only a digest.
    pub latest: Option<bool>,
    /// An earlier rule removes the field, or none does.
    pub removed: Option<bool>,
}

impl Start<'_> {
    /// Whether all of `conditions` hold here, and none of `unless`.
    pub fn meets(&self, conditions: &[Condition], unless: &[Condition]) -> bool {
        let holds = |condition: &Condition| condition.holds(self);
        conditions.iter().all(holds) && !unless.iter().any(holds)
    }
}

impl Condition {
    fn holds(&self, start: &Start) -> bool {
        let mut holds = false;
        self.path.visit(start.node, &mut start.location.to_vec(), &mut |location, found| {
            holds |= self.is.as_ref().is_none_or(|pattern| fits(pattern, found))
                && self.latest.is_none_or(|wanted| found.as_str().and_then(is_latest) == Some(wanted))
                && self.removed.is_none_or(|wanted| start.removed.contains(location) == wanted);
        });
        holds
    }
}

pub fn fits(pattern: &Value, node: &Node) -> bool {
    pattern.as_str().zip(node.as_str()).map_or_else(|| pattern == node, |(pattern, text)| glob_matches(pattern, text))
}

/// Whether the image's tag is `latest`, written or implied. None if a server may fail to parse it, and so see no tag.
fn is_latest(image: &str) -> Option<bool> {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((name, None), |(name, tag)| (name, Some(tag)));
    if tag.map_or(digest.is_some(), |tag| tag != "latest") {
        return Some(false);
    }
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    let is_digest = |digest: &str| digest.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_word(hex));
    (name.split(['/', '.', ':', '-', '_']).all(is_word) && digest.is_none_or(is_digest)).then_some(true)
}

/// The field that another one is a copy of.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Original {
    /// Starts where the rule's paths do. A `*` stands for what the rule's path matched at the same depth.
    pub path: Path,
    /// The copy is in lower case.
    #[serde(default)]
    pub lowercase: bool,
    /// The copy has this added.
    #[serde(default)]
    pub suffix: String,
}

impl Original {
    /// Whether `copy`, which is at `below` from the start, can be made again from an original that stays.
    pub fn gives(&self, start: &Start, below: &[usize], copy: &Node) -> bool {
        let matched = Path::of_location(start.node, below);
        let bind = |(depth, segment): (usize, &Segment)| match (segment, matched.0.get(depth)) {
            (Segment::Glob(_), Some(key)) => key.clone(),
            _ => segment.clone(),
        };
        let mut gives = false;
        let path = Path(self.path.0.iter().enumerate().map(bind).collect());
        path.visit(start.node, &mut start.location.to_vec(), &mut |at, original| {
            let is_same = match original.as_str().zip(copy.as_str()) {
                Some((text, copy)) if self.lowercase => copy.strip_suffix(&self.suffix) == Some(&text.to_lowercase()),
                Some((text, copy)) => copy.strip_suffix(&self.suffix) == Some(text),
                None => original == copy,
            };
            gives |= is_same && at[start.location.len()..] != *below && !start.removed.contains(at);
        });
        gives
    }
}
