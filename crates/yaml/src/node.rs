//! The tree, and the ways to read it.

use std::borrow::Cow;
use std::ops::Range;

use crate::children::{Entries, Items};

/// The deepest nesting of maps and lists that is read or built.
pub const MAX_DEPTH: usize = 255;

/// A value, and where its text is if it was parsed.
///
/// Aliases and merge keys are expanded, so reading and editing never have to follow a link.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub(crate) content: Content<'a>,
    pub(crate) origin: Origin,
    pub(crate) style: Style,
    /// The style of the scalar or flow collection that its text ends with, which decides what may be written after it.
    pub(crate) last_style: Style,
    pub(crate) flags: Flags,
    pub(crate) extra: Option<Box<Extra<'a>>>,
}

/// A node that borrows from no source.
pub type Value = Node<'static>;

/// What a node holds.
#[derive(Clone, Debug)]
pub enum Content<'a> {
    /// `null`, `~` or nothing.
    Null,
    /// `true` or `false`, however it was spelt.
    Bool(bool),
    /// A whole number, also if it was written as `1.0`.
    Int(i64),
    /// Any other number. It is finite.
    Float(f64),
    /// A string.
    Text(Cow<'a, str>),
    /// Bytes that are not UTF-8. No parser gives them, and they are written as base64.
    Bytes(Box<[u8]>),
    /// Its items read as a slice.
    List(Items<'a>),
    /// Its entries read as a slice. No two have the same key.
    Map(Entries<'a>),
}

/// One key of a map, with its value.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    /// A number or a boolean is turned into text, as JSON needs it.
    pub key: Cow<'a, str>,
    /// Its span in the source includes the key.
    pub value: Node<'a>,
}

/// Byte offsets into the source.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// The entry's first byte: its key, or its dash.
    pub entry_start: u32,
    /// Just after the colon or dash, so before any anchor or tag.
    pub start: u32,
    /// Just after the value's last byte.
    pub end: u32,
}

/// How a node is written in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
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
    pub(crate) struct Flags: u8 {
        /// The parent's source text holds this node. An added or merged entry lacks this.
        const IN_SOURCE = 1;
        /// Something below may have changed.
        const TOUCHED = 1 << 1;
        /// The value differs from the source text, so it is written anew.
        const REPLACED = 1 << 2;
        /// An anchor, alias, merge key or duplicate key is at or below this node, so an edit elsewhere can affect it.
        const LINKED = 1 << 3;
        /// The value is a secret, or stands for one.
        const SENSITIVE = 1 << 4;
        /// The value is only a template for a secret, which a later run fills in. It is `SENSITIVE` too.
        const DEFERRED = 1 << 5;
        /// These belong to the value and go wherever it is put. The others belong to its place in the source.
        const MARKS = Self::SENSITIVE.bits() | Self::DEFERRED.bits();
    }
}

/// Rarely needed fields, boxed to keep `Node` small.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extra<'a> {
    pub anchor: Option<&'a str>,
    pub alias: Option<&'a str>,
    /// How a number or boolean was written, where that isn't how it would be: `1.10`, `0644`, `yes`.
    pub spelling: Option<Box<str>>,
    /// The bytes of a `!!binary` value, which its text may not hold whole.
    pub binary: Option<Box<[u8]>>,
    /// Entries whose text must be cut.
    pub removed: Vec<Origin>,
    /// The values of `<<` keys.
    pub merges: Vec<Node<'a>>,
    /// Entries that a later one with the same key overrides.
    pub shadowed: Vec<Entry<'a>>,
}

impl<'a> Node<'a> {
    /// A node without source text.
    pub fn new(content: Content<'a>) -> Self {
        let style = Style::Plain;
        Self { content, origin: Origin::default(), style, last_style: style, flags: Flags::empty(), extra: None }
    }

    /// The value itself.
    pub fn content(&self) -> &Content<'a> {
        &self.content
    }

    /// None for anything but a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    /// The bytes of a string or of binary data.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Text(text) => Some(text.as_bytes()),
            Content::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// None for anything but a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        if let Content::Bool(value) = self.content { Some(value) } else { None }
    }

    /// None for anything but a whole number.
    pub fn as_int(&self) -> Option<i64> {
        if let Content::Int(value) = self.content { Some(value) } else { None }
    }

    /// True also for a key that is written with no value.
    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    /// True also for `{}`.
    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    /// True also for `[]`.
    pub fn is_list(&self) -> bool {
        matches!(self.content, Content::List(_))
    }

    /// True for a map or a list.
    pub fn is_collection(&self) -> bool {
        self.is_map() || self.is_list()
    }

    /// True for `{}` and `[]`.
    pub fn is_empty_collection(&self) -> bool {
        self.is_collection() && self.child_count() == 0
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> &[Entry<'a>] {
        if let Content::Map(entries) = self.content() { entries } else { &[] }
    }

    /// The entries that a later one with the same key overrides.
    pub fn shadowed_entries(&self) -> &[Entry<'a>] {
        self.extra.as_ref().map_or(&[], |extra| &extra.shadowed)
    }

    /// A map's keys and values as its source has them: with each `<<` and each overridden entry, and nothing merged in.
    pub fn written_entries(&self) -> Vec<(&str, &Node<'a>)> {
        let merges = self.extra.as_ref().map_or(&[][..], |extra| &extra.merges);
        let own =
            self.entries().iter().filter(|entry| merges.is_empty() || entry.value.flags.contains(Flags::IN_SOURCE));
        let mut written: Vec<_> = own.chain(self.shadowed_entries()).map(|entry| (&*entry.key, &entry.value)).collect();
        written.extend(merges.iter().map(|merge| ("<<", merge)));
        written.sort_by_key(|(_, value)| value.origin.entry_start);
        written
    }

    /// The bytes of a value that was parsed from `!!binary`. As in kubectl, its text replaces what isn't UTF-8.
    pub fn binary(&self) -> Option<&[u8]> {
        self.extra.as_ref()?.binary.as_deref()
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Node<'a>] {
        if let Content::List(items) = self.content() { items } else { &[] }
    }

    /// How many entries or items this has. A scalar has none.
    pub fn child_count(&self) -> usize {
        self.entries().len() + self.items().len()
    }

    /// A map's values or a list's items.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Node<'a>> {
        self.entries().iter().map(|entry| &entry.value).chain(self.items())
    }

    /// The value of a map's entry, or a list's item, by its index.
    pub fn child(&self, index: usize) -> Option<&Node<'a>> {
        self.entries().get(index).map(|entry| &entry.value).or_else(|| self.items().get(index))
    }

    /// The key of the child at `index`, if this is a map.
    pub fn key_at(&self, index: usize) -> Option<&str> {
        self.entries().get(index).map(|entry| &*entry.key)
    }

    /// The index of the entry with this key, if this is a map.
    pub fn position(&self, key: &str) -> Option<usize> {
        if let Content::Map(entries) = self.content() { entries.position(key) } else { None }
    }

    /// The indexes of the items whose `field` may read as `text`. The caller has to check each of them.
    pub fn items_that_may_have(&self, field: &str, text: &str) -> Vec<usize> {
        if let Content::List(items) = &self.content { items.that_may_have(field, text) } else { Vec::new() }
    }

    /// The value of `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        let Content::Map(entries) = self.content() else { return None };
        entries.position(key).map(|position| &entries[position].value)
    }

    /// Follows map keys.
    pub fn dig(&self, keys: &[&str]) -> Option<&Node<'a>> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The string that map keys lead to.
    pub fn str_at(&self, keys: &[&str]) -> Option<&str> {
        self.dig(keys)?.as_str()
    }

    /// The items of the list that map keys lead to; none if there is no such list.
    pub fn items_at(&self, keys: &[&str]) -> &[Node<'a>] {
        self.dig(keys).map_or(&[], Node::items)
    }

    /// The entries of the map that map keys lead to; none if there is no such map.
    pub fn entries_at(&self, keys: &[&str]) -> &[Entry<'a>] {
        self.dig(keys).map_or(&[], Node::entries)
    }

    /// The source bytes of this node with its key, if it was parsed.
    pub fn entry_span(&self) -> Option<Range<usize>> {
        (self.origin.end > 0).then_some(self.origin.entry_start as usize..self.origin.end as usize)
    }

    /// Whether this was parsed, and hasn't been replaced since. Its children may have been.
    pub fn is_as_written(&self) -> bool {
        self.entry_span().is_some() && !self.flags.contains(Flags::REPLACED)
    }

    /// The source bytes of this node's value, if it was parsed from `source`.
    pub fn value_span(&self, source: &str) -> Option<Range<usize>> {
        let end = self.entry_span()?.end;
        Some(super::text::skip_trivia(source, self.origin.start as usize).min(end)..end)
    }

    /// Visits this node and all below it. The writer isn't told of changes, so this is no way to edit text.
    pub(crate) fn for_each_mut(&mut self, visit: &impl Fn(&mut Self)) {
        visit(self);
        match &mut self.content {
            Content::List(items) => items.in_place().iter_mut().for_each(|item| item.for_each_mut(visit)),
            Content::Map(map) => map.as_mut_slice().iter_mut().for_each(|entry| entry.value.for_each_mut(visit)),
            _ => {}
        }
    }

    /// The values of `<<` keys and of shadowed entries. The source text has them, and the map doesn't.
    pub(crate) fn hidden_children(&self) -> impl Iterator<Item = &Node<'a>> {
        let merges = self.extra.iter().flat_map(|extra| &extra.merges);
        merges.chain(self.shadowed_entries().iter().map(|entry| &entry.value))
    }

    pub(crate) fn spelling(&self) -> Option<&str> {
        self.extra.as_ref()?.spelling.as_deref()
    }

    pub(crate) fn respell(&mut self, spelling: Option<&str>) {
        if spelling.is_some() || self.extra.is_some() {
            self.extra_mut().spelling = spelling.map(Box::from);
        }
    }

    pub(crate) fn extra_mut(&mut self) -> &mut Extra<'a> {
        self.extra.get_or_insert_default()
    }
}

/// Values are equal if their JSON means the same: the order of keys and the spelling don't count.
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
            (Content::Map(left), Content::Map(right)) => {
                left.len() == right.len() && left.iter().all(|entry| other.get(&entry.key) == Some(&entry.value))
            }
            _ => false,
        }
    }
}
