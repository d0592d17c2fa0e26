//! Makes sure that a program which parses an embedded YAML or JSON file gets each value as it was.
//!
//! The file is parsed twice: once with a plain word in each value's place, which shows what the author meant, and once
//! with the values. The two must agree.

use super::filters::quote;
use crate::yaml::{self, Node, Value, parse_json_value, parse_value};

/// A marker is this, the number of its part, and an `x`.
const MARKER: &str = "prerenderpart";

/// A piece of a string, once its references are evaluated.
pub enum Part<'p> {
    /// The author's own text.
    Text(&'p str),
    /// `is_markup` says that it is meant as YAML or JSON: it is a map or a list, or a filter has prepared it.
    Value { bytes: Vec<u8>, is_secret: bool, is_markup: bool },
    /// A reference as the second run is to get it.
    Deferred(String),
}

impl Part<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Value { bytes, .. } => bytes,
            Self::Deferred(_) => &[],
        }
    }

    /// The text of a value that has to read back as itself.
    fn literal(&self) -> Option<&str> {
        if let Self::Value { bytes, is_markup: false, .. } = self { std::str::from_utf8(bytes).ok() } else { None }
    }
}

/// The parts as one text. `literal` gives what is to stand for the literal value of that number.
fn joined(parts: &[Part], literal: impl Fn(usize, &str) -> String) -> String {
    let text = |(number, part): (usize, &Part)| match (part.literal(), part) {
        (Some(text), _) => literal(number, text),
        (_, Part::Deferred(_)) => "deferred".to_owned(),
        _ => String::from_utf8_lossy(part.bytes()).into_owned(),
    };
    parts.iter().enumerate().map(text).collect()
}

fn documents(text: &str) -> Option<Value> {
    let roots = yaml::parse(text).into_iter().map(|document| Some(document.ok()?.root.to_value()));
    roots.collect::<Option<Vec<_>>>().map(Value::list)
}

/// Whether no YAML syntax can be made of this value, wherever it stands.
fn is_inert(part: &Part) -> bool {
    let is_word = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
    };
    part.literal().is_none_or(|text| is_word(text) && !matches!(part, Part::Value { is_secret: true, .. }))
}

/// Puts quotes around the values that need them and can have them. False if some value still doesn't read back.
///
/// A file that doesn't parse with plain words in it, such as another tool's template, is left alone.
pub fn protect(parts: &mut [Part], is_json: bool) -> bool {
    if parts.iter().all(is_inert) || parts.iter().any(|part| matches!(part, Part::Text(text) if text.contains(MARKER)))
    {
        return true;
    }
    let Some(meant) = documents(&joined(parts, |number, _| format!("{MARKER}{number}x"))) else { return true };
    let bare: Vec<usize> = meant
        .find_all(&|node| sole_part(node, parts).is_some())
        .iter()
        .filter_map(|at| sole_part(meant.at(at)?, parts))
        .collect();
    let mut file = Filled { parts, quoted: Vec::new() };
    file.quoted = bare.into_iter().filter(|&number| !is_json && file.needs_quotes(number)).collect();
    file.quoted.sort_unstable();
    let written =
        |number, text: &str| if file.quoted.binary_search(&number).is_ok() { quote(text) } else { text.to_owned() };
    // A file that no longer parses has a message of its own, with the line.
    let reads_back = documents(&joined(parts, written)).is_none_or(|read| file.agrees(&meant, &read));
    for number in file.quoted {
        if let (Some(quoted), Part::Value { bytes, .. }) = (parts[number].literal().map(quote), &mut parts[number]) {
            *bytes = quoted.into_bytes();
        }
    }
    reads_back
}

/// The number of the part whose marker is all of a scalar that has no quotes.
fn sole_part(node: &Node, parts: &[Part]) -> Option<usize> {
    let number: usize = node.as_str()?.strip_prefix(MARKER)?.strip_suffix('x')?.parse().ok()?;
    let is_in_quotes =
        matches!(parts.get(number.checked_sub(1)?)?, Part::Text(before) if before.ends_with(['"', '\'']));
    (number < parts.len() && !is_in_quotes).then_some(number)
}

struct Filled<'f> {
    parts: &'f [Part<'f>],
    /// The numbers of the parts that get quotes, in order.
    quoted: Vec<usize>,
}

impl Filled<'_> {
    /// Whether a value that stands alone is meant as YAML, though no filter says so.
    fn is_meant_as_yaml(&self, number: usize) -> bool {
        let (part, text) = (&self.parts[number], self.parts[number].literal().unwrap_or_default().trim());
        let starts_line =
            matches!(self.parts[number - 1], Part::Text(before) if before.trim_end_matches(' ').ends_with('\n'));
        match parse_value(text) {
            Ok(value) if value.is_collection() && starts_line => true,
            // A password may be `[abc]`, `0123` or `null`.
            _ if matches!(part, Part::Value { is_secret: true, .. }) => parse_json_value(text)
                .is_ok_and(|value| value.is_collection() || value.scalar_text().is_some_and(|read| read == text)),
            Ok(value) if value.is_collection() => text.starts_with(['[', '{']),
            Ok(value) if value.is_null() => matches!(text, "null" | "~"),
            Ok(value) => value.as_str().is_none() && value.written_text().is_some_and(|read| read == text),
            Err(_) => false,
        }
    }

    /// Several lines may be meant as YAML that only lacks its indentation, so their author has to say which it is.
    fn needs_quotes(&self, number: usize) -> bool {
        let text = self.parts[number].literal().unwrap_or_default();
        let in_flow = matches!(self.parts.get(number + 1), Some(Part::Text(after)) if after.trim_start().starts_with([',', ']', '}']));
        let read = parse_value(&if in_flow { format!("{{key: {text}}}") } else { format!("key: {text}") }).ok();
        !text.contains('\n')
            && !self.is_meant_as_yaml(number)
            && read.is_none_or(|map| map.str_at(&["key"]) != Some(text))
    }

    /// `text` with each value in its marker's place.
    fn expected(&self, text: &str) -> String {
        let mut pieces = text.split(MARKER);
        let start = pieces.next().unwrap_or_default();
        let filled = pieces.flat_map(|piece| {
            let (number, rest) = piece.split_once('x').unwrap_or_default();
            [number.parse().ok().and_then(|number: usize| self.parts.get(number)?.literal()).unwrap_or_default(), rest]
        });
        std::iter::once(start).chain(filled).collect()
    }

    fn agrees(&self, meant: &Node, read: &Node) -> bool {
        let Some(text) = meant.as_str().filter(|text| text.contains(MARKER)) else {
            let has_same_key =
                |index| meant.key_at(index).map(|key| self.expected(key)).as_deref() == read.key_at(index);
            return match meant.is_collection() {
                true => {
                    meant.child_count() == read.child_count()
                        && (0..meant.child_count()).all(has_same_key)
                        && meant.children().zip(read.children()).all(|(meant, read)| self.agrees(meant, read))
                }
                false => meant == read,
            };
        };
        // A value from a file often ends in a line break, which its author doesn't count as a part of it.
        let expected = self.expected(text);
        read.written_text().is_some_and(|read| read.trim_end_matches('\n') == expected.trim_end_matches('\n'))
            || sole_part(meant, self.parts).is_some_and(|number| self.is_meant_as_yaml(number))
    }
}
