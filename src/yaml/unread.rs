//! A map or list whose children are built when something first reads them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::memory;

/// It is part of a large file, and its text has been checked.
#[derive(Clone)]
pub struct Unread<Built> {
    pub(super) file: Arc<dyn Reread<Built>>,
    pub(super) text: Range<u32>,
    pub(super) column: u16,
    pub(super) is_map: bool,
    /// It owns its strings. A cell of borrowed ones would tie every tree to exactly one lifetime.
    pub(super) built: OnceLock<Box<Built>>,
}

/// The parser that left a map or list unread.
pub(super) trait Reread<Built>: Send + Sync {
    fn file_text(&self) -> &str;
    fn read(self: Arc<Self>, unread: &Unread<Built>) -> Option<Built>;
}

impl<Built> Unread<Built> {
    /// Leaving its children unread has each level check its text again. That only pays for a part of an ordinary object
    /// that is long enough to hold something unwanted.
    pub(super) fn is_built_whole(&self) -> bool {
        !(1500..1 << 20).contains(&self.text.len())
    }

    /// Whether a search of the text shows that no map in it has `key`.
    pub(super) fn surely_lacks(&self, key: &str) -> bool {
        // Many rules may each ask, and building a long text once is cheaper than that.
        const LONGEST_SEARCHED: usize = 16 << 10;
        let text = &self.file.file_text()[self.text.start as usize..self.text.end as usize];
        // A key can be spelt in other ways: `yes` for `true`, on several lines, with an escape or with a tag.
        let has_one_spelling = || {
            key.starts_with(|first: char| first.is_ascii_alphabetic())
                && key.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'\'' | b'"'))
                && !matches!(key, "true" | "false" | "null")
                && memchr::memchr2_iter(b'\\', b'!', text.as_bytes()).all(|at| text[at..].starts_with("\\\""))
        };
        self.built.get().is_none() && text.len() <= LONGEST_SEARCHED && !text.contains(key) && has_one_spelling()
    }

    #[cold]
    pub(super) fn get(&self) -> &Built {
        self.built.get_or_init(|| Box::new(self.build()))
    }

    pub(super) fn take_built(&mut self) -> Built {
        self.built.take().map_or_else(|| self.build(), |built| *built)
    }

    #[expect(clippy::expect_used, reason = "any value in its place would be a wrong one")]
    fn build(&self) -> Built {
        memory::admitting_all(|| Arc::clone(&self.file).read(self)).expect("its parser has checked the text before")
    }
}

impl<Built: std::fmt::Debug> std::fmt::Debug for Unread<Built> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.get().fmt(formatter)
    }
}
