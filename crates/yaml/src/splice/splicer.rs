//! The writer's state while it works through one document.

use std::collections::HashMap;

use crate::document::{Document, Syntax};
use crate::fresh::{After, Layout};
use crate::node::{Node, Origin};

pub struct Splicer<'w> {
    pub document: &'w Document<'w>,
    pub text: &'w str,
    pub out: &'w mut String,
    /// The source is copied or skipped up to here.
    pub cursor: usize,
    pub layout: &'w dyn Fn() -> Layout,
    pub flush: &'w mut dyn FnMut(&mut String),
    /// What each anchor in the output so far stands for.
    pub anchors: HashMap<&'w str, &'w Node<'w>>,
    /// The latest block scalar in the output.
    pub last_scalar: Option<OpenScalar>,
    /// A block scalar that an edit has left right before the lines that are copied next. They must not become part of it.
    pub guarded: Option<OpenScalar>,
}

/// What a node stands in, which decides how it may be written.
#[derive(Clone, Copy)]
pub enum Parent {
    Document,
    Block(After),
    Flow,
}

/// A block scalar in the output. It would swallow blank lines and indented comments that came to follow it.
#[derive(Clone, Copy)]
pub struct OpenScalar {
    pub output_end: usize,
    /// A comment at this column is outside it.
    pub safe_column: usize,
    pub takes_blank_lines: bool,
}

/// How one style of collection keeps, cuts and adds entries.
pub trait EntryEditor<'w> {
    /// What the collection is to its values.
    fn parent(&self) -> Parent;
    /// Prepares to copy the entry at `origin`.
    fn keep(&mut self, splicer: &mut Splicer<'w>, origin: Origin);
    fn cut(&mut self, splicer: &mut Splicer<'w>, origin: Origin);
    fn append(&mut self, splicer: &mut Splicer<'w>, key: Option<&str>, value: &Node);
}

impl<'w> Splicer<'w> {
    pub fn layout(&self) -> Layout {
        (self.layout)()
    }

    pub fn is_json(&self) -> bool {
        self.document.syntax == Syntax::Json
    }

    /// Skips the source up to `end`. A comment that touched a closing quote gets a space, or it would join the new value.
    pub fn skip_to(&mut self, end: usize) {
        self.cursor = end;
        if self.text[end..].starts_with('#') && !self.out.ends_with([' ', '\t', '\n']) {
            self.out.push(' ');
        }
    }

    /// Lets the caller take the output so far. Not while it ends in white space, which the next edit may trim.
    pub fn offer_output(&mut self) {
        let length = self.out.len();
        if !self.out.ends_with(char::is_whitespace) {
            (self.flush)(self.out);
        }
        for scalar in self.last_scalar.iter_mut().chain(&mut self.guarded) {
            scalar.output_end = scalar.output_end.saturating_sub(length - self.out.len());
        }
    }

    pub fn copy_to(&mut self, end: usize) {
        self.copy_guarded_lines(end);
        if end > self.cursor {
            self.out.push_str(&self.text[self.cursor..end]);
            self.cursor = end;
        }
    }
}
