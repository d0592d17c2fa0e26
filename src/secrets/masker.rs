//! The second guard on all that is shown, other than manifests: a search for known secret values.
//!
//! The first guard is the mark on each secret value. This one catches a copy that no mark follows: a password that
//! someone also pasted into a live ConfigMap, or that a server echoes.

use std::borrow::Cow;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::encodings::any_decoding;
use super::patterns::{LONGEST, START};
use super::values::{SecretValues, decodings};
use crate::diagnostics::{Diagnostic, MASK};
use crate::object::Item;
use crate::yaml::Node;

/// The fields that no chart or program puts a password in.
const NAMING_FIELDS: [&str; 3] = ["name", "namespace", "image"];
const DIGEST_LENGTH: usize = 64;

type Place = Range<usize>;
type Words = HashSet<Box<[u8]>>;

#[derive(Default)]
pub struct Masker {
    /// Several renders may share one of these, and with it the work of preparing a search.
    secrets: Vec<Arc<SecretValues>>,
    /// The text that the manifests show anyway. To hide a word of it would only tell that a Secret holds that word.
    clear: Vec<u8>,
    /// The secret values in that text, and their fragments, as far as they are ordinary words.
    clear_values: OnceLock<Words>,
    clear_fragments: OnceLock<Words>,
}

impl Masker {
    /// An ordinary word that `manifests` have in the clear is not masked.
    pub fn new(secrets: impl IntoIterator<Item = Arc<SecretValues>>, manifests: &[Item]) -> Self {
        let secrets = Vec::from_iter(secrets.into_iter().filter(|secrets| !secrets.values.is_empty()));
        let mut clear = Vec::new();
        for item in manifests.iter().filter(|item| !item.is_tool_config()) {
            if item.is_secret() || item.plaintext.is_some() {
                clear.extend(item.name().bytes().chain([0]));
            } else {
                // A chart, or whatever wrote to stdin, may have put a real password anywhere else.
                add_clear_text(&item.root, item.source.is_some_and(|source| source.path.is_some()), &mut clear);
            }
        }
        Self { secrets, clear, ..Self::default() }
    }

    /// A masker that searches all the values of several. Each keeps its own prepared search.
    pub fn of_both(mut self, other: Self) -> Self {
        self.secrets.extend(other.secrets);
        Self { secrets: self.secrets, clear: [self.clear, other.clear].concat(), ..Self::default() }
    }

    /// As `of_both`, for so many maskers that one new search is quicker than all of theirs.
    pub fn of_all(maskers: Vec<Self>) -> Self {
        let mut sets = Vec::from_iter(maskers.iter().flat_map(|masker| &masker.secrets));
        sets.sort_by_key(|set| Arc::as_ptr(set));
        sets.dedup_by_key(|set| Arc::as_ptr(set));
        let values = BTreeSet::from_iter(sets.into_iter().flat_map(|set| set.values.iter().cloned()));
        let clear = maskers.iter().flat_map(|masker| &masker.clear).copied().collect();
        Self { clear, ..Self::new([Arc::new(values.into())], &[]) }
    }

    fn values_in(&self, text: &[u8]) -> impl Iterator<Item = Place> {
        self.secrets.iter().flat_map(|secrets| secrets.whole().find(text))
    }

    /// Only those that stand as words of their own.
    fn fragments_in(&self, text: &[u8]) -> impl Iterator<Item = Place> {
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric() && byte.is_ascii());
        let found = self.secrets.iter().flat_map(|secrets| secrets.fragments().find(text));
        found.filter(move |place| is_edge(text[..place.start].last()) && is_edge(text.get(place.end)))
    }

    fn clear_words(&self, places: impl Iterator<Item = Place>) -> Words {
        let words =
            HashSet::from_iter(places.map(|place| &self.clear[place])).into_iter().filter(|found| is_ordinary(found));
        // Many a word is valid base64, and is searched for in its decoded form too.
        words.flat_map(|word| decodings(word).map(|decoded| decoded.trim_ascii().into()).chain([word.into()])).collect()
    }

    /// Where `text` holds a secret or its digest as it is.
    fn places(&self, text: &[u8]) -> impl Iterator<Item = Place> {
        let clear = || self.clear_values.get_or_init(|| self.clear_words(self.values_in(&self.clear)));
        let has_digest = text.split(|byte| !byte.is_ascii_hexdigit()).any(|digits| digits.len() >= DIGEST_LENGTH);
        let digests = self.secrets.iter().filter(move |_| has_digest).flat_map(|secrets| secrets.digests().find(text));
        self.values_in(text).filter(move |place| !clear().contains(&text[place.clone()])).chain(digests)
    }

    /// Whether `text` holds a known secret, under however many layers of encoding.
    pub fn finds(&self, text: &str) -> bool {
        !self.secrets.is_empty() && any_decoding(text.as_bytes(), |decoded| self.places(decoded).next().is_some())
    }

    /// Whether any scalar or key in `value` holds a known secret.
    pub fn finds_in(&self, value: &Node) -> bool {
        value.scalar_text().is_some_and(|text| self.finds(&text))
            || value.entries().iter().any(|entry| self.finds(&entry.key))
            || value.children().any(|child| self.finds_in(child))
    }

    /// The part of a secret by which `finds` knows it in `text`.
    pub fn evidence(&self, text: &str) -> Option<Vec<u8>> {
        let mut found = None;
        any_decoding(text.as_bytes(), |decoded| {
            found = self.places(decoded).next().map(|place| decoded[place].to_vec());
            found.is_some()
        });
        found
    }

    /// Stricter than `finds`, for live text that has no counterpart in the input.
    ///
    /// It also takes a secret of any length, or one field of a JSON or YAML secret, if it stands as a word of its own.
    pub fn suspects(&self, text: &str) -> bool {
        let clear = || self.clear_fragments.get_or_init(|| self.clear_words(self.fragments_in(&self.clear)));
        let has_fragment = |decoded: &[u8]| {
            let is_noise = |letter: char| letter.is_control() && !letter.is_whitespace();
            std::str::from_utf8(decoded).is_ok_and(|text| !text.contains(is_noise))
                && self.fragments_in(decoded).any(|place| !clear().contains(&decoded[place]))
        };
        !self.secrets.is_empty() && (self.finds(text) || any_decoding(text.as_bytes(), has_fragment))
    }

    /// `text` with `***` in place of each known secret.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if !self.finds(text) {
            return text.into();
        }
        let mut places = Vec::from_iter(self.places(text.as_bytes()));
        places.sort_by_key(|place| place.start);
        let (mut masked, mut rest) = (Vec::<u8>::new(), 0);
        for place in places {
            if let Some(before) = text.as_bytes().get(rest..place.start) {
                masked.extend(before.iter().chain(MASK.as_bytes()));
            }
            // A long value goes on past its pattern, and nothing says where it ends.
            rest = rest.max(if place.len() == LONGEST { text.len() } else { place.end });
        }
        masked.extend(&text.as_bytes()[rest..]);
        // An encoded secret has no place that could be cut out, so the word that holds it goes whole.
        let masked = String::from_utf8_lossy(&masked);
        let words: Vec<&str> = masked.split(' ').map(|word| if self.finds(word) { MASK } else { word }).collect();
        Some(words.join(" ")).filter(|masked| !self.finds(masked)).map_or(MASK.into(), Cow::Owned)
    }

    /// Messages are short, so a search is prepared only for the secrets that start like some part of one.
    pub fn mask_diagnostics<'d>(self, diagnostics: impl Iterator<Item = &'d mut Diagnostic>) {
        let diagnostics = Vec::from_iter(diagnostics);
        let mut starts = HashSet::<[u8; START]>::default();
        for Diagnostic { problem, subject, .. } in diagnostics.iter().map(|diagnostic| &**diagnostic) {
            let snippet = subject.place.as_ref().and_then(|place| Some(&place.snippet.as_ref()?.text));
            for text in std::iter::once(&problem.message).chain(&problem.help).chain(snippet) {
                any_decoding(text.as_bytes(), |decoded| {
                    starts.extend(decoded.windows(START).filter_map(<[u8]>::first_chunk));
                    false
                });
            }
        }
        let may_occur = |form: &[u8]| form.first_chunk().is_none_or(|start| starts.contains(start));
        let secrets = self.secrets.iter().map(|secrets| secrets.narrowed(may_occur)).collect();
        let narrowed = Self { secrets, clear: self.clear, ..Self::default() };
        diagnostics.into_iter().for_each(|diagnostic| narrowed.mask_diagnostic(diagnostic));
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

/// Whether this reads like `postgres`, `eu-west-1` or `db2.example.com`, and not like a generated password.
fn is_ordinary(text: &[u8]) -> bool {
    let is_word = |word: &[u8]| {
        let (letters, number) = word.split_at(word.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        let has_one_case =
            letters.iter().skip(1).all(u8::is_ascii_lowercase) || letters.iter().all(u8::is_ascii_uppercase);
        has_one_case && number.iter().all(u8::is_ascii_digit) && (letters.is_empty() || number.len() <= 2)
    };
    text.split(|byte| !byte.is_ascii_alphanumeric()).all(is_word)
}

/// Adds the names in `node`, and if it `is_from_file`, all other text that is still as its author wrote it.
fn add_clear_text(node: &Node, is_from_file: bool, clear: &mut Vec<u8>) {
    for (index, child) in node.children().enumerate().filter(|(_, child)| !child.is_sensitive()) {
        let is_name = || node.key_at(index).is_some_and(|key| NAMING_FIELDS.contains(&key));
        match child.as_str() {
            Some(text) if (is_from_file && child.is_as_written()) || is_name() => {
                clear.extend(text.bytes().chain([0]));
            }
            Some(_) => {}
            None => add_clear_text(child, is_from_file, clear),
        }
    }
}
