//! What every parser does to finish a node.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet, HashSetExt};

use super::node::{Content, Entry, Flags, Node, Origin, Style};
use super::scalar;

/// Up to this many keys are compared pairwise, which beats hashing them.
const FEW_KEYS: usize = 24;

/// A node whose value lies at `start..end`.
#[inline(always)]
pub fn parsed(content: Content<'_>, style: Style, start: usize, end: usize) -> Node<'_> {
    let origin = Origin { slot: start as u32, start: start as u32, end: end as u32 };
    let last_child = match (&content, style) {
        (Content::Map(entries), Style::Block | Style::Irregular) => entries.last().map(|entry| &entry.value),
        (Content::List(items), Style::Block | Style::Irregular) => items.last(),
        _ => None,
    };
    let last_style = last_child.map_or(style, |child| child.last_style);
    Node { content, origin, style, last_style, flags: Flags::WRITTEN, extra: None }
}

/// An unquoted scalar without a tag, whose text `written` ends at `end`.
#[inline(always)]
pub fn plain(written: Cow<'_, str>, start: usize, end: usize) -> Result<Node<'_>, &'static str> {
    let Some(content) = scalar::read_non_string(&written)? else {
        return Ok(parsed(Content::Text(written), Style::Plain, start, end));
    };
    let mut node = parsed(content, Style::Plain, start, end);
    let is_usual = matches!(&*written, "true" | "false" | "0")
        || (matches!(node.content, Content::Int(_))
            && !written.starts_with('0')
            && written.bytes().all(|byte| byte.is_ascii_digit()));
    if !is_usual && node.scalar_text().is_some_and(|usual| usual != written) {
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
    let mut arrivals: Vec<(u32, Entry)> = written.into_iter().map(|entry| (entry.value.origin.slot, entry)).collect();
    for merge in &merges {
        for entry in merge_sources(merge).rev().flat_map(Node::entries) {
            let mut entry = entry.clone();
            entry.value.flags.remove(Flags::WRITTEN);
            arrivals.push((merge.origin.slot, entry));
        }
    }
    arrivals.sort_by_key(|(slot, _)| *slot);
    let last: HashMap<Cow<str>, usize> =
        arrivals.iter().enumerate().map(|(index, (_, entry))| (entry.key.clone(), index)).collect();
    let (mut visible, mut shadowed) = (Vec::new(), Vec::new());
    for (index, (_, entry)) in arrivals.into_iter().enumerate() {
        if last.get(&entry.key) == Some(&index) {
            visible.push(entry);
        } else if entry.value.flags.contains(Flags::WRITTEN) {
            shadowed.push(entry);
        }
    }
    let mut node = parsed(Content::Map(visible.into()), style, start, end);
    node.flags |= Flags::LINKED;
    node.extra_mut().merges = merges;
    node.extra_mut().shadowed = shadowed;
    node
}

/// The maps that a `<<` key names, strongest first.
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

/// Notes on a collection that the writer has to look inside it.
pub fn inherit_links(mut node: Node<'_>) -> Node<'_> {
    if node.children().any(|child| child.flags.contains(Flags::LINKED)) {
        node.flags |= Flags::LINKED;
    }
    node
}
