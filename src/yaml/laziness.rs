//! Which maps and lists of a large file stay unbuilt until something reads them.

use std::sync::Arc;

#[derive(Clone)]
pub struct Laziness {
    /// The whole file.
    pub text: Arc<String>,
    /// A map or list with this text in any string, such as `$(ref:`, is built at once.
    pub marker: &'static str,
    /// So is the value of any of these keys.
    pub eager_keys: &'static [&'static str],
}

impl Laziness {
    /// Where the marker next stands in `text`, from `from` on.
    pub(super) fn next_marker(&self, text: &str, from: usize) -> usize {
        memchr::memmem::find(&text.as_bytes()[from..], self.marker.as_bytes()).map_or(usize::MAX, |at| from + at)
    }
}
