//! The tree, and the ways to read it.

use std::borrow::Cow;
use std::ops::Range;

use super::children::{Entries, Items, Keyed};
use super::unread::Unread;

/// The deepest nesting of maps and lists that is read or built.
pub const MAX_DEPTH: usize = 255;

/// A value, and where its text is if it was parsed.
///
/// Aliases and merge keys are expanded, so reading and editing never have to follow a link.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub(super) content: Content<'a>,
    pub(super) origin: Origin,
    pub(super) style: Style,
    /// The style of the scalar or flow collection that its text ends with, which decides what may be written after it.
    pub(super) last_style: Style,
    pub(super) flags: Flags,
    pub(super) extra: Option<Box<Extra<'a>>>,
}

/// A node that borrows from no source.
pub type Value = Node<'static>;

#[derive(Clone, Debug)]
pub enum Content<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    /// Bytes that are not UTF-8. They exist only on their way to a base64 field.
    Bytes(Box<[u8]>),
    List(Items<Node<'a>>),
    Map(Entries<Entry<'a>>),
    /// `Node::content` never gives this, but what it stands for.
    Unread(Box<Unread<Value>>),
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub value: Node<'a>,
}

impl Keyed for Entry<'_> {
    fn key(&self) -> &str {
        &self.key
    }
}

/// Byte offsets into the source.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    /// The entry's first byte: its key, or its dash.
    pub slot: u32,
    /// Just after the colon or dash, so before any anchor or tag.
    pub start: u32,
    /// Just after the value's last byte.
    pub end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    BlockScalar,
    /// A block scalar whose value depends on the blank lines after it.
    OpenEndedBlockScalar,
    Block,
    Flow,
    /// A collection in a rare form (`{a, b}`, `[a: b]`, an alias as key). It is written anew when edited.
    Irregular,
    Alias,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Flags: u8 {
        /// The parent's text holds this node's text.
        const WRITTEN = 1;
        /// Something below may have changed.
        const TOUCHED = 1 << 1;
        const REPLACED = 1 << 2;
        /// An anchor, alias or hidden entry is at or below this node.
        const LINKED = 1 << 3;
        const SENSITIVE = 1 << 4;
    }
}

/// Rarely needed fields, boxed to keep `Node` small.
#[derive(Clone, Debug, Default)]
pub(super) struct Extra<'a> {
    pub anchor: Option<&'a str>,
    pub alias: Option<&'a str>,
    /// How a number or boolean was written, where that isn't how it would be: `1.10`, `0644`, `yes`.
    pub spelling: Option<Box<str>>,
    /// Entries whose text must be cut.
    pub removed: Vec<Origin>,
    /// The values of `<<` keys.
    pub merges: Vec<Node<'a>>,
    /// Entries that a later one with the same key overrides.
    pub shadowed: Vec<Entry<'a>>,
}

impl<'a> Node<'a> {
    pub fn new(content: Content<'a>) -> Self {
        let style = Style::Plain;
        Self { content, origin: Origin::default(), style, last_style: style, flags: Flags::empty(), extra: None }
    }

    pub fn content(&self) -> &Content<'a> {
        if let Content::Unread(unread) = &self.content { &unread.get().content } else { &self.content }
    }

    pub(super) fn content_mut(&mut self) -> &mut Content<'a> {
        if let Content::Unread(unread) = &mut self.content {
            let built = unread.take_built();
            // The writer has to know of duplicate keys.
            self.flags |= built.flags & Flags::LINKED;
            (self.content, self.extra) = (built.content, built.extra);
        }
        &mut self.content
    }

    /// Whether this is a map or list as the file has it, none of whose strings holds the marker of its `Laziness`.
    pub fn is_unread(&self) -> bool {
        matches!(self.content, Content::Unread(_))
    }

    /// Whether this is unread, and its text shows that no map in it has `key`.
    pub fn surely_lacks(&self, key: &str) -> bool {
        matches!(&self.content, Content::Unread(unread) if unread.surely_lacks(key))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Text(text) => Some(text.as_bytes()),
            Content::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Content::Bool(value) = self.content { Some(value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Content::Int(value) = self.content { Some(value) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_)) || matches!(&self.content, Content::Unread(unread) if unread.is_map)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.content, Content::List(_)) || matches!(&self.content, Content::Unread(unread) if !unread.is_map)
    }

    pub fn is_collection(&self) -> bool {
        self.is_map() || self.is_list()
    }

    /// True for `{}` and `[]`.
    pub fn is_empty_collection(&self) -> bool {
        self.is_collection() && !self.is_unread() && self.child_count() == 0
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> &[Entry<'a>] {
        if let Content::Map(entries) = self.content() { entries } else { &[] }
    }

    /// The entries that a later one with the same key overrides.
    pub fn shadowed_entries(&self) -> &[Entry<'a>] {
        self.extra.as_ref().map_or(&[], |extra| &extra.shadowed)
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Node<'a>] {
        if let Content::List(items) = self.content() { items } else { &[] }
    }

    pub fn child_count(&self) -> usize {
        self.entries().len() + self.items().len()
    }

    /// A map's values or a list's items.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Node<'a>> {
        self.entries().iter().map(|entry| &entry.value).chain(self.items())
    }

    pub fn child(&self, index: usize) -> Option<&Node<'a>> {
        self.entries().get(index).map(|entry| &entry.value).or_else(|| self.items().get(index))
    }

    /// The key of the child at `index`, if this is a map.
    pub fn key_at(&self, index: usize) -> Option<&str> {
        self.entries().get(index).map(|entry| &*entry.key)
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        if let Content::Map(entries) = self.content() { entries.position(key) } else { None }
    }

    /// The positions of the items whose `field` may read as `text`. A long list rules out the others by an index.
    pub fn items_that_may_have(&self, field: &str, text: &str) -> Vec<usize> {
        let texts = |item: &Node| {
            let spellings = item
                .get(field)
                .into_iter()
                .flat_map(|value| [value.spelling().map(Cow::Borrowed), value.scalar_text()]);
            let mut texts: Vec<String> = spellings.flatten().map(String::from).collect();
            texts.dedup();
            texts
        };
        let found = if let Content::List(items) = self.content() { items.search(field, text, texts) } else { None };
        found.unwrap_or_else(|| (0..self.items().len()).collect())
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        let Content::Map(entries) = self.content() else { return None };
        entries.position(key).map(|position| &entries[position].value)
    }

    /// Follows map keys.
    pub fn dig(&self, keys: &[&str]) -> Option<&Node<'a>> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn str_at(&self, keys: &[&str]) -> Option<&str> {
        self.dig(keys)?.as_str()
    }

    pub fn items_at(&self, keys: &[&str]) -> &[Node<'a>] {
        self.dig(keys).map_or(&[], Node::items)
    }

    pub fn entries_at(&self, keys: &[&str]) -> &[Entry<'a>] {
        self.dig(keys).map_or(&[], Node::entries)
    }

    /// The source bytes of this node with its key, if it was parsed.
    pub fn entry_span(&self) -> Option<Range<usize>> {
        (self.origin.end > 0).then_some(self.origin.slot as usize..self.origin.end as usize)
    }

    /// The source bytes of this node's value, if it was parsed from `source`.
    pub fn value_span(&self, source: &str) -> Option<Range<usize>> {
        let end = self.entry_span()?.end;
        Some(super::text::skip_trivia(source, self.origin.start as usize).min(end)..end)
    }

    /// Whether this node itself came from a secret.
    pub fn is_sensitive(&self) -> bool {
        self.flags.contains(Flags::SENSITIVE)
    }

    /// Whether anything at or below this node came from a secret.
    pub fn holds_sensitive(&self) -> bool {
        self.is_sensitive() || (!self.is_unread() && self.children().any(Node::holds_sensitive))
    }

    /// Marks this node and all below it, if `sensitive`. Passing false leaves an earlier mark in place.
    pub fn sensitive_if(mut self, sensitive: bool) -> Self {
        if sensitive {
            self.mark_sensitive();
        }
        self
    }

    pub fn mark_sensitive(&mut self) {
        self.for_each_mut(&|node| node.flags |= Flags::SENSITIVE);
    }

    /// Marks this node, and leaves its children as they are. The keys of a marked map are secret.
    pub fn sensitive_itself_if(mut self, sensitive: bool) -> Self {
        if sensitive {
            self.flags |= Flags::SENSITIVE;
        }
        self
    }

    /// Visits this node and all below it. The writer isn't told of changes, so this is no way to edit text.
    pub(super) fn for_each_mut(&mut self, visit: &impl Fn(&mut Self)) {
        visit(self);
        match self.content_mut() {
            Content::List(items) => items.in_place().iter_mut().for_each(|item| item.for_each_mut(visit)),
            Content::Map(entries) => entries.in_place().iter_mut().for_each(|entry| entry.value.for_each_mut(visit)),
            _ => {}
        }
    }

    /// The same node, with its place in the source, and its own copy of every string.
    pub(super) fn into_owned(self) -> Value {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        let own_entry = |entry: Entry| Entry { key: own(entry.key), value: entry.value.into_owned() };
        let content = match self.content {
            Content::Null => Content::Null,
            Content::Bool(value) => Content::Bool(value),
            Content::Int(value) => Content::Int(value),
            Content::Float(value) => Content::Float(value),
            Content::Text(text) => Content::Text(own(text)),
            Content::Bytes(bytes) => Content::Bytes(bytes),
            Content::List(items) => Content::List(items.into_vec().into_iter().map(Node::into_owned).collect()),
            Content::Map(entries) => Content::Map(entries.into_vec().into_iter().map(own_entry).collect()),
            Content::Unread(unread) => Content::Unread(unread),
        };
        // What is left unread has no anchor, alias or merge key.
        let extra = self.extra.map(|extra| {
            let shadowed = extra.shadowed.into_iter().map(own_entry).collect();
            Box::new(Extra { spelling: extra.spelling, shadowed, ..Extra::default() })
        });
        Node { content, origin: self.origin, style: self.style, last_style: self.last_style, flags: self.flags, extra }
    }

    pub(super) fn spelling(&self) -> Option<&str> {
        self.extra.as_ref()?.spelling.as_deref()
    }

    pub(super) fn respell(&mut self, spelling: Option<&str>) {
        if spelling.is_some() || self.extra.is_some() {
            self.extra_mut().spelling = spelling.map(Box::from);
        }
    }

    pub(super) fn extra_mut(&mut self) -> &mut Extra<'a> {
        self.extra.get_or_insert_default()
    }
}

/// Values are equal as Kubernetes would have them: the order of keys and the spelling don't count.
impl<'b> PartialEq<Node<'b>> for Node<'_> {
    fn eq(&self, other: &Node<'b>) -> bool {
        match (self.content(), other.content()) {
            (Content::Null, Content::Null) => true,
            (Content::Bool(left), Content::Bool(right)) => left == right,
            (Content::Int(left), Content::Int(right)) => left == right,
            (Content::Float(left), Content::Float(right)) => left == right,
            (Content::Text(left), Content::Text(right)) => left == right,
            (Content::Bytes(left), Content::Bytes(right)) => left == right,
            (Content::List(left), Content::List(right)) => **left == **right,
            (Content::Map(left), Content::Map(right)) => left.len() == right.len() && same_entries(left, right),
            _ => false,
        }
    }
}

fn same_entries(left: &[Entry], right: &Entries<Entry>) -> bool {
    let is_same = |(at, entry): (usize, &Entry)| {
        let position = if right[at].key == entry.key { Some(at) } else { right.position(&entry.key) };
        position.is_some_and(|position| entry.value == right[position].value)
    };
    left.iter().enumerate().all(is_same)
}
