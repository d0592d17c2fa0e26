//! What every parser does to finish a node.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet, HashSetExt};

use crate::node::{Content, Entry, Flags, Node, Origin, Style};
use crate::scalar;

/// Up to this many keys are compared pairwise, which spares each small map a hash set.
const FEW_KEYS: usize = 24;

/// A node whose value lies at `start..end`.
pub fn parsed(content: Content<'_>, style: Style, start: usize, end: usize) -> Node<'_> {
    let origin = Origin { entry_start: start as u32, start: start as u32, end: end as u32 };
    let last_child = match (&content, style) {
        (Content::Map(entries), Style::Block | Style::Irregular) => entries.last().map(|entry| &entry.value),
        (Content::List(items), Style::Block | Style::Irregular) => items.last(),
        _ => None,
    };
    let last_style = last_child.map_or(style, |child| child.last_style);
    Node { content, origin, style, last_style, flags: Flags::IN_SOURCE, extra: None }
}

/// An unquoted scalar without a tag, whose text `written` ends at `end`.
pub fn plain(written: Cow<'_, str>, start: usize, end: usize) -> Result<Node<'_>, &'static str> {
    let Some(content) = scalar::read_non_string(&written)? else {
        return Ok(parsed(Content::Text(written), Style::Plain, start, end));
    };
    let mut node = parsed(content, Style::Plain, start, end);
    if node.scalar_text().is_some_and(|usual| usual != written) {
        node.respell(Some(&written));
    }
    Ok(node)
}

/// A map from its entries as written, and from the values of its `<<` keys.
///
/// As in kubectl, whatever comes last wins, be it a duplicate key or a merge.
pub fn map<'a>(written: Vec<Entry<'a>>, merges: Vec<Node<'a>>, style: Style, start: usize, end: usize) -> Node<'a> {
    if merges.is_empty() && !has_duplicates(&written) {
        return parsed(Content::Map(written.into()), style, start, end);
    }
    let mut candidates: Vec<(u32, Entry)> =
        written.into_iter().map(|entry| (entry.value.origin.entry_start, entry)).collect();
    for merge in &merges {
        for entry in merge_sources(merge).rev().flat_map(Node::entries) {
            let mut entry = entry.clone();
            entry.value.flags.remove(Flags::IN_SOURCE);
            candidates.push((merge.origin.entry_start, entry));
        }
    }
    candidates.sort_by_key(|(entry_start, _)| *entry_start);
    let last: HashMap<Cow<str>, usize> =
        candidates.iter().enumerate().map(|(index, (_, entry))| (entry.key.clone(), index)).collect();
    let mut visible = Vec::new();
    let mut shadowed = Vec::new();
    for (index, (_, entry)) in candidates.into_iter().enumerate() {
        if last.get(&entry.key) == Some(&index) {
            visible.push(entry);
        } else if entry.value.flags.contains(Flags::IN_SOURCE) {
            shadowed.push(entry);
        }
    }
    let mut node = parsed(Content::Map(visible.into()), style, start, end);
    node.flags |= Flags::LINKED;
    node.extra_mut().merges = merges;
    node.extra_mut().shadowed = shadowed;
    node
}

/// The maps that a `<<` key names. Where they share a key, the earlier one wins.
pub fn merge_sources<'n, 'a>(merge: &'n Node<'a>) -> std::slice::Iter<'n, Node<'a>> {
    if merge.is_list() { merge.items().iter() } else { std::slice::from_ref(merge).iter() }
}

fn has_duplicates(entries: &[Entry]) -> bool {
    if entries.len() <= FEW_KEYS {
        return entries.iter().enumerate().any(|(index, entry)| entries[..index].iter().any(|e| e.key == entry.key));
    }
    let mut seen = HashSet::with_capacity(entries.len());
    !entries.iter().all(|entry| seen.insert(&*entry.key))
}

/// Marks a collection as linked if any child is, so that the writer looks inside it.
pub fn inherit_links(mut node: Node<'_>) -> Node<'_> {
    if node.children().any(|child| child.flags.contains(Flags::LINKED)) {
        node.flags |= Flags::LINKED;
    }
    node
}
