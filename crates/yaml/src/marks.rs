//! Marks that follow a value wherever it is put: that it is secret, and that it is deferred.
//!
//! A deferred value is a template, which a later run turns into a secret. It is sensitive too, so whatever leaves a
//! secret alone or hides it does the same to the template. Only code that asks for `secret_places` tells them apart.

use crate::node::{Flags, Node};
use crate::path::Location;

impl Node<'_> {
    /// Whether this node itself is a secret, or is deferred.
    pub fn is_sensitive(&self) -> bool {
        self.flags.contains(Flags::SENSITIVE)
    }

    /// Whether this node is a template for a secret, and holds none itself.
    pub fn is_deferred(&self) -> bool {
        self.flags.contains(Flags::DEFERRED)
    }

    /// Whether anything at or below this node is sensitive.
    pub fn holds_sensitive(&self) -> bool {
        self.is_sensitive() || self.children().any(Node::holds_sensitive)
    }

    /// The locations of the outermost nodes that are sensitive.
    pub fn sensitive_places(&self) -> Vec<Location> {
        self.find_all(&|node| node.is_sensitive())
    }

    /// The locations of the outermost nodes that hold real secret values.
    pub fn secret_places(&self) -> Vec<Location> {
        self.find_all(&|node| node.is_sensitive() && !node.is_deferred())
    }

    /// Marks this node and all below it as secret.
    pub fn mark_sensitive(&mut self) {
        self.for_each_mut(&|node| node.flags |= Flags::SENSITIVE);
    }

    /// Marks the nodes at `locations`, and all below them, as secret.
    pub fn mark_all<'l>(&mut self, locations: impl IntoIterator<Item = &'l Location>) {
        for location in locations {
            if let Some(node) = self.at_mut(location) {
                node.mark_sensitive();
            }
        }
    }

    /// Marks this node as deferred.
    pub fn mark_deferred(&mut self) {
        self.flags |= Flags::SENSITIVE | Flags::DEFERRED;
    }

    /// Marks this node and all below it as secret, if `sensitive`. Passing false leaves an earlier mark in place.
    pub fn sensitive_if(mut self, sensitive: bool) -> Self {
        if sensitive {
            self.mark_sensitive();
        }
        self
    }

    /// Marks this node, and leaves its children as they are. The keys of a marked map are secret.
    pub fn sensitive_itself_if(mut self, sensitive: bool) -> Self {
        if sensitive {
            self.flags |= Flags::SENSITIVE;
        }
        self
    }

    /// Gives this node the marks of `other`, of which it is an edited copy.
    pub fn marked_like(mut self, other: &Node) -> Self {
        self.flags |= other.flags.intersection(Flags::MARKS);
        self
    }
}
