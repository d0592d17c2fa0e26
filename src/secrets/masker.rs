//! The second guard on all that is shown, other than manifests: a search for known secret values.
//!
//! The first guard is the mark on each secret value. This one catches a copy that no mark follows: a password that
//! someone also pasted into a ConfigMap, or that a server echoes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};
use sha2::{Digest, Sha256};

use super::encodings::{any_decoding, hex};
use crate::diagnostics::{Diagnostic, MASK};
use crate::yaml::{Node, Value, decode_base64, encode_base64, parse_value, to_json};

/// Shorter values occur in ordinary words, and masking those would tell what they are.
const SHORTEST_MASKED: usize = 5;
/// A line of a long value counts by itself from this length on.
const SHORTEST_LINE: usize = 20;
/// The start of a long value is enough to find it.
const LONGEST_PATTERN: usize = 512;

pub struct Masker {
    secrets: BTreeSet<Vec<u8>>,
    /// Finds whole values. None if it couldn't be built, and then all text counts as secret.
    whole: Option<AhoCorasick>,
    /// Finds short values and the fields of structured ones.
    fragments: OnceLock<Option<AhoCorasick>>,
}

impl Masker {
    pub fn new(secrets: BTreeSet<Vec<u8>>) -> Self {
        let forms = secrets.iter().flat_map(|secret| written_forms(secret));
        let whole = finder(forms.filter(|form| form.len() >= SHORTEST_MASKED), MatchKind::LeftmostLongest);
        Self { secrets, whole, fragments: OnceLock::new() }
    }

    /// Whether `text` holds a known secret, under however many layers of encoding.
    pub fn finds(&self, text: &str) -> bool {
        let Some(whole) = &self.whole else { return true };
        whole.patterns_len() > 0 && any_decoding(text.as_bytes(), |decoded| whole.is_match(decoded))
    }

    /// Whether any scalar or key in `value` holds a known secret.
    pub fn finds_in(&self, value: &Node) -> bool {
        value.scalar_text().is_some_and(|text| self.finds(&text))
            || value.entries().iter().any(|entry| self.finds(&entry.key))
            || value.children().any(|child| self.finds_in(child))
    }

    /// Stricter than `finds`, for live text that has no counterpart in the input.
    ///
    /// It also takes a secret of any length, or one field of a JSON or YAML secret, if it stands as a word of its own.
    pub fn suspects(&self, text: &str) -> bool {
        if self.secrets.is_empty() {
            return false;
        } else if self.finds(text) {
            return true;
        }
        let fragments = || finder(self.secrets.iter().flat_map(|secret| fragments(secret)), MatchKind::Standard);
        let Some(fragments) = self.fragments.get_or_init(fragments) else { return true };
        any_decoding(text.as_bytes(), |decoded| {
            let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric() && byte.is_ascii());
            let is_noise = |letter: char| letter.is_control() && !letter.is_whitespace();
            let is_text = || std::str::from_utf8(decoded).is_ok_and(|text| !text.contains(is_noise));
            let mut matches = fragments.find_overlapping_iter(decoded);
            matches.any(|found| is_edge(decoded[..found.start()].last()) && is_edge(decoded.get(found.end())))
                && is_text()
        })
    }

    /// `text` with `***` in place of each known secret.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some(whole) = self.whole.as_ref() else { return MASK.into() };
        if !self.finds(text) {
            return text.into();
        }
        let (mut masked, mut rest) = (Vec::<u8>::new(), 0);
        for found in whole.find_iter(text) {
            masked.extend(text.as_bytes()[rest..found.start()].iter().chain(MASK.as_bytes()));
            // A long value goes on past its pattern, and nothing says where it ends.
            rest = if found.len() == LONGEST_PATTERN { text.len() } else { found.end() };
            if rest == text.len() {
                break;
            }
        }
        masked.extend(&text.as_bytes()[rest..]);
        // An encoded secret has no place that could be cut out, so the word that holds it goes whole.
        let masked = String::from_utf8_lossy(&masked);
        let words: Vec<&str> = masked.split(' ').map(|word| if self.finds(word) { MASK } else { word }).collect();
        Some(words.join(" ")).filter(|masked| !self.finds(masked)).map_or(MASK.into(), Cow::Owned)
    }

    pub fn mask_diagnostic(&self, diagnostic: &mut Diagnostic) {
        let problem = &mut diagnostic.problem;
        for text in std::iter::once(&mut problem.message).chain(&mut problem.help) {
            *text = self.mask(text).into_owned();
        }
        if let Some(snippet) = diagnostic.subject.place.as_mut().and_then(|place| place.snippet.as_mut())
            && let Cow::Owned(masked) = self.mask(&snippet.text)
        {
            snippet.highlight = masked.len() - masked.trim_start().len()..masked.len();
            snippet.text = masked;
        }
    }
}

fn finder(patterns: impl Iterator<Item = Vec<u8>>, kind: MatchKind) -> Option<AhoCorasick> {
    let patterns = patterns.filter(|pattern| !pattern.is_empty()).map(|mut pattern| {
        pattern.truncate(LONGEST_PATTERN);
        pattern
    });
    AhoCorasick::builder().match_kind(kind).build(patterns.collect::<BTreeSet<_>>()).ok()
}

/// The secret, and what `base64decode` makes of it, as often as that works.
fn decodings(secret: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let decode =
        |bytes: &Vec<u8>| decode_base64(std::str::from_utf8(bytes).ok()?).filter(|decoded| !decoded.is_empty());
    std::iter::successors(Some(secret.to_vec()), decode)
}

/// The usual ways in which a secret stands in text. Searching for these lets the rest of that text be shown.
fn written_forms(secret: &[u8]) -> Vec<Vec<u8>> {
    // A digest can be tried against guesses, above all that of a short value.
    let digest = hex(&Sha256::digest(secret));
    let mut forms = Vec::from_iter((!secret.is_empty()).then(|| digest.into_bytes()));
    for value in decodings(secret).filter(|value| value.len() >= SHORTEST_MASKED) {
        let text = String::from_utf8_lossy(&value);
        let quoted = to_json(&Value::from(&*text));
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
        forms.extend([&quoted[1..quoted.len() - 1], encode_base64(&value).trim_end_matches('=')].map(Vec::from));
        forms.extend(lines.map(Vec::from));
        forms.push(value.trim_ascii().to_vec());
    }
    forms
}

/// What `trim`, `lower`, `upper`, `json`, `yaml` and `get` can make of a secret.
fn fragments(secret: &[u8]) -> Vec<Vec<u8>> {
    fn add_fields(node: &Node, found: &mut Vec<Vec<u8>>) {
        if let (Some(text), None) = (node.scalar_text(), node.as_bool()) {
            found.push(text.as_bytes().to_vec());
        }
        node.children().for_each(|child| add_fields(child, found));
    }
    let mut found = Vec::new();
    for value in decodings(secret) {
        if let Some(parsed) = std::str::from_utf8(&value).ok().and_then(|text| parse_value(text).ok()) {
            add_fields(&parsed, &mut found);
        }
        let text = String::from_utf8_lossy(value.trim_ascii());
        found.extend([text.to_lowercase(), text.to_uppercase()].map(String::into_bytes));
        found.push(value.trim_ascii().to_vec());
    }
    found
}
