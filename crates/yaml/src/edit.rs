//! Edits of the tree. Each one notes what the writer needs in order to leave all other text alone.

use std::collections::HashSet;

use crate::node::{Content, Entry, Flags, Node, Value};

impl<'a> Node<'a> {
    /// As [`Node::child`], for an edit.
    pub fn child_mut(&mut self, index: usize) -> Option<&mut Node<'a>> {
        let child = match &mut self.content {
            Content::Map(entries) => &mut entries.as_mut_slice().get_mut(index)?.value,
            Content::List(items) => items.in_place().get_mut(index)?,
            _ => return None,
        };
        self.flags |= Flags::TOUCHED;
        Some(child)
    }

    /// As [`Node::get`], for an edit.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node<'a>> {
        self.child_mut(self.position(key)?)
    }

    /// Puts `value` in this node's place. An equal value leaves the text as it is.
    pub fn replace(&mut self, value: Value) {
        let sensitive_below = value.is_collection() && value.holds_sensitive();
        self.flags = self.flags.difference(Flags::MARKS) | value.flags.intersection(Flags::MARKS);
        if sensitive_below || *self != value {
            self.respell(value.spelling());
            self.content = value.content;
            self.flags |= Flags::REPLACED;
        }
    }

    /// Makes this node equal to `value`, leaving the text of what is already equal alone.
    pub fn assign(&mut self, value: Value) {
        let same_length = self.child_count() == value.child_count();
        match value.content {
            Content::Map(entries) if self.is_map() => {
                let wanted: HashSet<&str> = entries.iter().map(|entry| &*entry.key).collect();
                let stays: Vec<bool> = self.entries().iter().map(|entry| wanted.contains(&*entry.key)).collect();
                self.retain(|index, _| stays[index]);
                for Entry { key, value } in entries.into_vec() {
                    match self.get_mut(&key) {
                        Some(child) => child.assign(value),
                        None => self.set(&key, value),
                    }
                }
            }
            Content::List(items) if self.is_list() && same_length => {
                let mut items = items.into_vec().into_iter();
                self.retain(|_, child| items.next().map(|item| child.assign(item)).is_some());
            }
            content => self.replace(Value { content, ..value }),
        }
    }

    /// Sets a key, which is added last if it is new. Anything but a map becomes one first.
    pub fn set(&mut self, key: &str, value: Value) {
        if let Some(existing) = self.get_mut(key) {
            return existing.replace(value);
        }
        if !self.is_map() {
            self.replace(Value::empty_map());
        }
        if let Content::Map(entries) = &mut self.content {
            entries.push(Entry { key: key.to_owned().into(), value: value.outside_source() });
            self.flags |= Flags::TOUCHED;
        }
    }

    /// Adds a last item. Anything but a list becomes one first.
    pub fn push(&mut self, value: Value) {
        if !self.is_list() {
            self.replace(Value::list([]));
        }
        if let Content::List(items) = &mut self.content {
            items.rearrange(|list| list.push(value.outside_source()));
            self.flags |= Flags::TOUCHED;
        }
    }

    /// Removes the children for which `keep` is false; it is given each one's index.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &mut Node<'a>) -> bool) {
        let mut removed = Vec::new();
        let mut index = 0;
        let mut visit = |child: &mut Node<'a>| {
            let kept = keep(index, child);
            index += 1;
            if !kept && child.flags.contains(Flags::IN_SOURCE) {
                removed.push(child.origin);
            }
            kept
        };
        match &mut self.content {
            Content::Map(entries) => entries.rearrange(|list| list.retain_mut(|entry| visit(&mut entry.value))),
            Content::List(items) => items.rearrange(|list| list.retain_mut(visit)),
            _ => return,
        }
        self.flags |= Flags::TOUCHED;
        if !removed.is_empty() {
            self.extra_mut().removed.append(&mut removed);
        }
    }

    /// Removes a key, if this is a map that has it.
    pub fn remove(&mut self, key: &str) {
        if let Some(position) = self.position(key) {
            self.retain(|index, _| index != position);
        }
    }

    /// Takes this node out of its tree, and leaves a null that can be removed or assigned to.
    pub fn take(&mut self) -> Node<'a> {
        let placeholder = Node { origin: self.origin, flags: self.flags, ..Node::new(Content::Null) };
        std::mem::replace(self, placeholder)
    }

    fn outside_source(self) -> Self {
        Self { flags: self.flags.difference(Flags::IN_SOURCE), ..self }
    }
}
