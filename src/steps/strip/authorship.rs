//! Who wrote a field of an exported object: `managedFields` says, and failing that the last-applied copy.

use std::cell::OnceCell;

use crate::object::field_set::{FieldSet, Ownership};
use crate::object::manager::Manager;
use crate::object::{Item, pairing};
use crate::yaml::{Node, glob_matches};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authored {
    Yes,
    No,
    Unknown,
}

/// What an object shows of who wrote its fields. Nothing is parsed until a rule asks.
pub struct Authorship<'i> {
    item: &'i Item<'i>,
    pub came_from_server: bool,
    writers: OnceCell<Vec<Writer<'i>>>,
    last_applied: OnceCell<Option<Node<'i>>>,
}

struct Writer<'w> {
    manager: Manager<'w>,
    fields: OnceCell<Option<FieldSet>>,
}

impl Writer<'_> {
    /// What it owns. None if its FieldsV1 is malformed.
    fn fields(&self) -> Option<&FieldSet> {
        self.fields.get_or_init(|| FieldSet::parse(self.manager.fields?).ok()).as_ref()
    }

    fn writes_content(&self) -> bool {
        let mut fields = self.manager.fields.iter().flat_map(|fields| fields.entries());
        fields.any(|entry| entry.key != "f:metadata" && entry.key != "f:status")
    }

    /// Whoever updates only metadata is a controller that adds its finalizer or its notes.
    fn is_author(&self) -> bool {
        let manager = &self.manager;
        manager.subresource.is_empty()
            && !manager.is_system()
            && !self.is_placeholder()
            && (manager.is_client() || manager.applied || self.writes_content())
    }

    /// A server gives this manager all that an object had before it began to track the owners.
    fn is_placeholder(&self) -> bool {
        self.manager.name == "before-first-apply"
    }

    fn is_among(&self, names: &[String]) -> bool {
        names.iter().any(|name| glob_matches(name, self.manager.name))
    }
}

impl<'i> Authorship<'i> {
    pub fn new(item: &'i Item<'i>) -> Self {
        let came_from_server = item.came_from_server();
        Self { item, came_from_server, writers: OnceCell::new(), last_applied: OnceCell::new() }
    }

    fn writers(&self) -> impl Iterator<Item = &Writer<'i>> {
        let writer = |manager| Writer { manager, fields: OnceCell::new() };
        self.writers.get_or_init(|| Manager::all_of(&self.item.root).map(writer).collect()).iter()
    }

    fn ownership(&self, writer: &Writer, location: &[usize]) -> Ownership {
        writer.fields().map_or(Ownership::NotOwned, |fields| fields.ownership(&self.item.root, location))
    }

    fn owns(&self, writer: &Writer, location: &[usize]) -> bool {
        self.ownership(writer, location) == Ownership::Owned
    }

    fn last_applied(&self) -> Option<&Node<'i>> {
        self.last_applied.get_or_init(|| self.item.borrow_last_applied()).as_ref()
    }

    fn as_applied(&self, location: &[usize]) -> Option<&Node<'i>> {
        pairing::counterpart(self.item, location, self.last_applied()?)
    }

    /// None if there is no last-applied copy.
    fn was_applied(&self, location: &[usize]) -> Option<bool> {
        let is_same =
            |written: &Node| self.item.root.at(location).is_some_and(|node| node.is_collection() || written == node);
        self.last_applied().map(|_| self.as_applied(location).filter(|written| !written.is_null()).is_some_and(is_same))
    }

    fn is_applied_server_side(&self, location: &[usize]) -> bool {
        let mut appliers =
            self.writers().filter(|writer| writer.manager.applied && writer.manager.subresource.is_empty());
        appliers.any(|writer| self.owns(writer, location))
    }

    /// Whether the author spelt out a field that may be a default.
    ///
    /// Only an apply proves it: an update owns the defaults that it caused, and an atomic value's owner those in it.
    pub fn is_spelt_out(&self, location: &[usize]) -> bool {
        self.is_applied_server_side(location) || self.was_applied(location) == Some(true)
    }

    /// A server-side apply owns a field that it left blank, and so the value that the server then picked.
    pub fn may_have_been_blank(&self, location: &[usize]) -> bool {
        self.is_applied_server_side(location) && self.was_applied(location) != Some(true)
    }

    /// Whether the object's author wrote the field, and not a server or a controller.
    pub fn authored(&self, location: &[usize]) -> Authored {
        let root = &self.item.root;
        // An operator writes owner references with the rest of an object, but they hold only in one cluster.
        // So they count as authored only if a deployment tool wrote them.
        let needs_client =
            root.locate(&["metadata", "ownerReferences"]).is_some_and(|list| location.starts_with(&list));
        let authors = || self.writers().filter(|writer| writer.is_author());
        let is_blank =
            |written: &Node| written.is_null() || written.as_str() == Some("") || written.as_int() == Some(0);
        let has = |wanted: Ownership| {
            // An apply of a blank value owns the field, though the value that is there now came from someone else.
            let was_blank = || {
                self.as_applied(location).is_some_and(|written| is_blank(written) && root.at(location) != Some(written))
            };
            let mut authors = authors().filter(|author| author.manager.is_client() || !needs_client);
            authors.any(|author| self.ownership(author, location) == wanted && !(author.manager.applied && was_blank()))
        };
        if has(Ownership::Owned) {
            return Authored::Yes;
        }
        let has_owners = || {
            self.writers().any(|writer| !writer.is_placeholder()) && authors().all(|author| author.fields().is_some())
        };
        match self.was_applied(location) {
            Some(true) => Authored::Yes,
            Some(false) => Authored::No,
            None if has_owners() && !has(Ownership::Within) => Authored::No,
            None => Authored::Unknown,
        }
    }

    fn is_in_metadata(&self, location: &[usize]) -> bool {
        location.first().and_then(|&field| self.item.root.key_at(field)) == Some("metadata")
    }

    /// Whether something shows that a person wrote a field which `tools`, or else controllers, add by themselves.
    pub fn is_hand_written(&self, location: &[usize], tools: &[String]) -> bool {
        // A controller copies a Pod's spec from a template, which a person wrote.
        let speaks_for_person = |writer: &&Writer| {
            !writer.is_among(tools)
                && (writer.manager.is_client() || !(self.is_in_metadata(location) || writer.is_placeholder()))
        };
        let is_owner = |writer: &Writer| match self.ownership(writer, location) {
            Ownership::Owned => true,
            Ownership::Within => !self.is_in_metadata(location),
            Ownership::NotOwned => false,
        };
        // A tool writes its own additions into the last-applied copy too.
        self.writers().filter(speaks_for_person).any(is_owner)
            || (tools.is_empty() && self.was_applied(location) == Some(true))
    }

    /// Whether a webhook or an admission plugin put the field in. A server gives what they add no owner.
    pub fn is_injected(&self, location: &[usize]) -> bool {
        if self.as_applied(location).is_some() {
            return false;
        }
        if !self.writers().any(|writer| self.has_created(writer)) {
            // People can't add to the spec of a Pod that exists, but they can to any other.
            let is_fixed = self.item.is("", "Pod") && !self.is_in_metadata(location);
            return is_fixed
                && self.last_applied().is_some_and(|applied| applied.dig(&["spec", "containers"]).is_some());
        }
        self.writers().all(|writer| match self.ownership(writer, location) {
            Ownership::NotOwned => writer.fields().is_some(),
            // In a Pod, this is a map that was empty, such as `securityContext`.
            Ownership::Within => self.item.is("", "Pod"),
            Ownership::Owned => false,
        })
    }

    /// Whether this manager wrote the object whole. If none did, a field without an owner proves nothing.
    fn has_created(&self, writer: &Writer) -> bool {
        let containers = self.item.containers();
        let is_whole = || {
            containers.is_empty()
                || containers.iter().any(|(at, container)| {
                    container.position("name").is_some_and(|name| self.owns(writer, &[&at[..], &[name]].concat()))
                })
        };
        writer.manager.subresource.is_empty() && writer.writes_content() && is_whole()
    }

    /// Whether only controllers own the field: the control plane, whoever writes status, and those in `controllers`.
    pub fn is_bookkeeping(&self, location: &[usize], controllers: &[String]) -> bool {
        let main_writers = self.writers().filter(|writer| writer.manager.subresource.is_empty()).count();
        // The only writer of an object has made it, and what it wrote is the object.
        let keeps_books = |writer: &&Writer| {
            let manager = &writer.manager;
            let is_controller = || main_writers > 1 && (manager.is_system() || writer.is_among(controllers));
            !manager.is_client() && !writer.writes_content() && (manager.subresource == "status" || is_controller())
        };
        self.writers().filter(keeps_books).any(|writer| self.owns(writer, location))
            && !self.writers().any(|writer| !keeps_books(&writer) && self.owns(writer, location))
            && self.was_applied(location) != Some(true)
    }
}
