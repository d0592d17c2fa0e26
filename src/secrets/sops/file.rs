//! A whole encrypted file, of any of SOPS's formats, and the text that it decrypts to.
//!
//! SOPS has laid the file out already. So that text is the file's own, with each ciphertext replaced and without the
//! `sops` section.

use std::ops::Range;
use std::path::Path;

use super::flat::{self, Flat};
use super::keys::Keys;
use super::leaves::{self, Leaf};
use super::seal::{Seal, damaged_value};
use super::value::{Plain, Type};
use crate::diagnostics::Problem;
use crate::object::files::has_manifest_extension;
use crate::object::{CIPHERTEXT_START, is_ciphertext};
use crate::yaml::{self, Document, Syntax, Value, encode_base64, to_json, to_yaml};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    /// SOPS encrypts a file whose extension it doesn't know as one value.
    Binary,
}

pub struct File<'t> {
    pub format: Format,
    text: &'t str,
    section: Value,
    leaves: Vec<Leaf>,
    /// The text of the `sops` sections, and what stands in the place of each.
    cuts: Vec<(Range<usize>, &'static str)>,
}

/// What a ciphertext decrypts to, and the bytes of the file that it replaces.
pub type Opened = (Range<usize>, Plain);

impl<'t> File<'t> {
    /// None unless SOPS has encrypted `text`.
    pub fn parse(text: &'t str, path: &Path) -> Option<Self> {
        if !text.contains(CIPHERTEXT_START) {
            return None;
        }
        let of_flat = |format, flat: Flat| {
            let cuts = flat.section_spans.iter().map(|span| (span.clone(), "")).collect();
            Self { format, text, section: flat.section(), leaves: flat.leaves, cuts }
        };
        let file = Self::of_documents(text, path)
            .or_else(|| Some(of_flat(Format::Dotenv, flat::dotenv(text)?)))
            .or_else(|| Some(of_flat(Format::Ini, flat::ini(text)?)));
        file.filter(|file| file.section.get("mac").is_some())
    }

    fn of_documents(text: &'t str, path: &Path) -> Option<Self> {
        let mut documents = yaml::parse(text).into_iter().collect::<Result<Vec<_>, _>>().ok()?;
        documents.retain(|document| !document.root.is_null());
        let first = documents.first()?;
        let section = first.root.get("sops")?.to_value();
        let is_one_value = first.root.child_count() == 2 && first.root.str_at(&["data"]).is_some();
        let format = match first.syntax {
            Syntax::Json if is_one_value && !has_manifest_extension(path) => Format::Binary,
            Syntax::Json => Format::Json,
            Syntax::Yaml => Format::Yaml,
        };
        let leaves = documents.iter().flat_map(|document| leaves::of_document(&document.root)).collect();
        let cuts = documents.iter().filter_map(|document| cut_of_section(document, text)).collect();
        Some(Self { format, text, section, leaves, cuts })
    }

    /// False if the caller is someone with no key.
    pub fn is_for(&self, keys: &Keys) -> bool {
        Seal::is_for(&self.section, keys)
    }

    /// Decrypts the values and the comments, and checks the MAC. Messages call the file `name`.
    pub fn open(&self, keys: &Keys, name: &str) -> Result<Vec<Opened>, Problem> {
        let seal = Seal::open(&self.section, keys, name)?;
        let mut opened = Vec::new();
        for leaf in self.encrypted_values() {
            let line = || self.text[..leaf.span.start].matches('\n').count() + 1;
            let damaged = || damaged_value().prefixed(format!("in line {} of {name}, ", line()));
            opened.push((self.span_of_ciphertext(leaf), seal.decrypt_leaf(leaf).ok_or_else(damaged)?));
        }
        seal.verify_leaves(&self.leaves, name)?;
        opened.extend(self.comments().map(|(span, ciphertext)| {
            // Nothing says where a comment belongs, but it is within reach of the value before it or the one after.
            let after = self.leaves.partition_point(|leaf| leaf.span.end < span.start);
            let neighbours = self.leaves[after.saturating_sub(1)..].iter().take(2);
            let places = neighbours.flat_map(|leaf| (1..=leaf.keys.len()).map(|depth| &leaf.keys[..depth]));
            let comment = places.chain([&[][..]]).find_map(|keys| seal.decrypt_text(ciphertext, keys));
            (span, comment.unwrap_or(Plain { bytes: Vec::new(), kind: Type::Comment }))
        }));
        Ok(opened)
    }

    /// As `open`, with an obvious stand-in for each value.
    pub fn stand_ins(&self) -> Vec<Opened> {
        let of_value = |leaf: &Leaf| {
            let key = leaf.keys.last().map_or("", String::as_str);
            (self.span_of_ciphertext(leaf), Plain::stand_in(&leaf.value, key))
        };
        let comments = self.comments().map(|(span, _)| (span, Plain { bytes: Vec::new(), kind: Type::Comment }));
        self.encrypted_values().map(of_value).chain(comments).collect()
    }

    /// Each value with its keys and its offset. One that `opened` lacks stays as it is in the file.
    pub fn values(&self, opened: &[Opened]) -> impl Iterator<Item = (&[String], Value, usize)> {
        let mut plains = opened.iter();
        self.leaves.iter().map(move |leaf| {
            let plain = if is_ciphertext(&leaf.value) { plains.next() } else { None };
            let value = plain.and_then(|(_, plain)| plain.to_value());
            (&leaf.keys[..], value.unwrap_or_else(|| leaf.value.clone()), leaf.span.start)
        })
    }

    /// The file as `sops decrypt` gives it, but for the way in which YAML and JSON strings are quoted.
    pub fn write(&self, opened: &[Opened]) -> Vec<u8> {
        if self.format == Format::Binary {
            return opened.first().map(|(_, plain)| plain.bytes.clone()).unwrap_or_default();
        }
        let cuts = self.cuts.iter().map(|(span, text)| (span.clone(), (*text).to_owned()));
        let mut edits: Vec<_> = opened.iter().map(|(span, plain)| self.edit(span.clone(), plain)).chain(cuts).collect();
        edits.sort_by_key(|(span, _)| span.start);
        // SOPS ends its lines with LF. If none ends so, Git has converted the file for Windows.
        let is_converted = self.text.matches('\n').count() == self.text.matches("\r\n").count();
        let kept = |text: &str| if is_converted { text.replace("\r\n", "\n") } else { text.to_owned() };
        let (mut text, mut done) = (String::new(), 0);
        for (span, replacement) in edits {
            if let Some(between) = self.text.get(done..span.start) {
                text.extend([kept(between), replacement]);
                done = span.end;
            }
        }
        text += &kept(&self.text[done..]);
        text.into_bytes()
    }

    fn edit(&self, span: Range<usize>, plain: &Plain) -> (Range<usize>, String) {
        let text = String::from_utf8_lossy(&plain.bytes);
        let written = match (self.format, plain.kind) {
            (Format::Ini, Type::Comment) => text.into_owned(),
            (_, Type::Comment) => {
                // Within a list, SOPS has made the comment an item.
                let before = &self.text[..span.start];
                let start = before.strip_suffix("- ").or(before.strip_suffix('#')).map_or(span.start, str::len);
                return (start..span.end, format!("#{}", text.replace('\n', "\n#")));
            }
            (Format::Dotenv, _) => text.replace('\n', "\\n"),
            (Format::Ini, _) => flat::ini_value(&text),
            (_, Type::Bool) => text.to_lowercase(),
            (_, Type::Number) => text.replace("+Inf", ".inf").replace("Inf", ".inf").replace("NaN", ".nan"),
            (Format::Yaml, Type::Time) => text.into_owned(),
            (Format::Yaml, _) if std::str::from_utf8(&plain.bytes).is_err() => {
                format!("!!binary {}", encode_base64(&plain.bytes))
            }
            (Format::Yaml, _) if !text.contains('\n') => {
                to_yaml(&Value::from(&*text)).trim_end_matches('\n').to_owned()
            }
            _ => to_json(&Value::from(&*text)),
        };
        (span, written)
    }

    fn encrypted_values(&self) -> impl Iterator<Item = &Leaf> {
        self.leaves.iter().filter(|leaf| is_ciphertext(&leaf.value))
    }

    /// With the quotes around it.
    fn span_of_ciphertext(&self, leaf: &Leaf) -> Range<usize> {
        let written = &self.text[leaf.span.clone()];
        let start = written.rfind(CIPHERTEXT_START).unwrap_or_default();
        leaf.span.start + written[..start].trim_end_matches(['"', '\'']).len()..leaf.span.end
    }

    /// The encrypted comments, other than those that stand as items of a list.
    fn comments(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        let starts = self.text.match_indices(CIPHERTEXT_START).map(|(start, _)| start);
        starts.filter(|&start| self.text[..start].trim_end_matches(' ').ends_with(['#', ';'])).filter_map(|start| {
            let ciphertext = self.text[start..].split_inclusive(']').next()?;
            ciphertext.ends_with("type:comment]").then_some((start..start + ciphertext.len(), ciphertext))
        })
    }
}

fn cut_of_section(document: &Document, text: &str) -> Option<(Range<usize>, &'static str)> {
    let span = document.root.get("sops")?.entry_span()?;
    let (before, after) = (&text[..span.start], &text[span.end..]);
    Some(match (document.syntax, before.trim_end().strip_suffix(','), after.trim_start().strip_prefix(',')) {
        (Syntax::Json, Some(kept), _) => (kept.len()..span.end, ""),
        (Syntax::Json, None, Some(kept)) => (span.start..text.len() - kept.len(), ""),
        (Syntax::Json, None, None) => (span, ""),
        (Syntax::Yaml, ..) if document.root.child_count() == 1 => (span, "{}"),
        (Syntax::Yaml, ..) => (span.start..span.end + after.split_inclusive('\n').next().map_or(0, str::len), ""),
    })
}
