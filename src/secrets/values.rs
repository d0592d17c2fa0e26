//! Secret values, and the forms in which text may hold them. Nothing is prepared until a search needs it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use super::encodings::hex;
use super::patterns::Patterns;
use crate::yaml::{Node, decode_base64, parse_value};

/// Shorter values occur in ordinary words, and masking those would tell what they are.
const SHORTEST_MASKED: usize = 5;
/// A line of a long value counts by itself from this length on.
const SHORTEST_LINE: usize = 20;

#[derive(Default)]
pub struct SecretValues {
    pub(super) values: Arc<BTreeSet<Vec<u8>>>,
    whole: OnceLock<Patterns>,
    digests: OnceLock<Patterns>,
    fragments: OnceLock<Patterns>,
}

impl From<BTreeSet<Vec<u8>>> for SecretValues {
    fn from(values: BTreeSet<Vec<u8>>) -> Self {
        Self { values: Arc::new(values), ..Self::default() }
    }
}

impl SecretValues {
    /// Finds the values, and their long lines.
    pub(super) fn whole(&self) -> &Patterns {
        self.whole.get_or_init(|| self.whole_if(|_| true))
    }

    /// The same values, of which `whole` finds at least the forms that may be wanted.
    pub(super) fn narrowed(self: &Arc<Self>, may_be_wanted: impl Fn(&[u8]) -> bool) -> Arc<Self> {
        if self.whole.get().is_some() {
            return Arc::clone(self);
        }
        let whole = self.whole_if(may_be_wanted).into();
        Arc::new(Self { values: Arc::clone(&self.values), whole, ..Self::default() })
    }

    fn whole_if(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Patterns {
        let mut patterns = Patterns::default();
        self.for_each_decoding(|value| {
            let whole = Some(value.trim_ascii()).filter(|value| value.len() >= SHORTEST_MASKED);
            // Every certificate starts and ends with the same lines of dashes.
            let lines = lines(value).filter(|line| line.len() >= SHORTEST_LINE && !line.starts_with(b"-----"));
            whole.into_iter().chain(lines).filter(|form| is_wanted(form)).for_each(|form| patterns.add(form));
        });
        patterns
    }

    /// Finds the values' SHA-256. A digest can be tried against guesses, above all that of a short value.
    pub(super) fn digests(&self) -> &Patterns {
        self.digests.get_or_init(|| {
            let mut patterns = Patterns::default();
            for value in self.values.iter().filter(|value| !value.is_empty()) {
                patterns.add(hex(&Sha256::digest(value)).as_bytes());
            }
            patterns
        })
    }

    /// Finds short values too, and what `trim`, `lower`, `upper`, `json`, `yaml` and `get` can make of a value.
    pub(super) fn fragments(&self) -> &Patterns {
        self.fragments.get_or_init(|| {
            let mut patterns = Patterns::default();
            self.for_each_decoding(|value| {
                if let Some(parsed) = std::str::from_utf8(value).ok().and_then(|text| parse_value(text).ok()) {
                    add_fields(&parsed, &mut patterns);
                }
                let text = String::from_utf8_lossy(value.trim_ascii());
                [text.to_lowercase(), text.to_uppercase()].iter().for_each(|form| patterns.add(form.as_bytes()));
                patterns.add(value.trim_ascii());
            });
            patterns
        })
    }

    fn for_each_decoding(&self, mut visit: impl FnMut(&[u8])) {
        for value in self.values.iter() {
            visit(value);
            decodings(value).for_each(|decoded| visit(&decoded));
        }
    }
}

/// What `base64decode` makes of `value`, as often as that works.
pub(super) fn decodings(value: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    // Most of the bytes are certificates and keys, which start with a dash and so are no base64.
    let decode =
        |bytes: &[u8]| if bytes.starts_with(b"-") { None } else { decode_base64(std::str::from_utf8(bytes).ok()?) };
    std::iter::successors(decode(value), move |decoded| decode(decoded)).take_while(|decoded| !decoded.is_empty())
}

/// Each line, without the spaces around it.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
    ends.map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
}

fn add_fields(node: &Node, patterns: &mut Patterns) {
    if let (Some(text), None) = (node.scalar_text(), node.as_bool()) {
        patterns.add(text.as_bytes());
    }
    node.children().for_each(|child| add_fields(child, patterns));
}
