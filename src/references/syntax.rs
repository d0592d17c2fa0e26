//! The syntax of references.

use std::ops::Range;

use super::filters::{self, Filter};
use crate::diagnostics::{Problem, did_you_mean, problem};
use crate::kinds::KindName;
use crate::object::stored::split_store;
use crate::object::{OPENING, kind_namespace_and_name};
use crate::yaml::{Path, Value, parse_json_value};

const MOST_NESTING: usize = 8;
const WIDEST_INDENT: usize = 1000;
const REPLACE_USAGE: &str =
    "`replace` takes two texts in double quotes, with no reference in them, and the first can't be empty";

pub enum Piece<'t> {
    Text(&'t str),
    Reference(Reference<'t>),
    Malformed(&'t str, Malformed),
}

pub struct Reference<'t> {
    /// All of it, as written.
    pub text: &'t str,
    /// The start of `text`, before any filter.
    pub head: &'t str,
    pub referent: Referent<'t>,
    /// What follows `#`.
    pub field: Option<&'t str>,
    pub filters: Vec<Filter<'t>>,
    /// Where `text` has a `default` or an `optional`, with its `|`.
    pub fallbacks: Vec<Range<usize>>,
}

/// What a reference reads. Each part may hold references of its own.
pub enum Referent<'t> {
    Variable(&'t str),
    Object { live_only: bool, kind: &'t str, namespace: Option<&'t str>, name: &'t str },
    Stored { store: &'t str, path: &'t str },
}

impl Referent<'_> {
    /// Whether it is written as a Secret, or as a secret in a store.
    pub fn is_secret(&self) -> bool {
        match self {
            Self::Object { kind, .. } => kind.parse().is_ok_and(|kind: KindName| kind.is_secret()),
            other => matches!(other, Self::Stored { .. }),
        }
    }
}

/// Why text that opens like a reference isn't one.
pub enum Malformed {
    /// The text may not have been meant as a reference at all.
    Address(String),
    Filter(String),
    UnknownFilter(String),
}

impl<T: Into<String>> From<T> for Malformed {
    fn from(cause: T) -> Self {
        Self::Address(cause.into())
    }
}

/// Helm's names for some of our filters.
const HELMS_FUNCTIONS: [(&str, &str); 9] = [
    ("b64enc", "base64"),
    ("b64dec", "base64decode"),
    ("sha256sum", "sha256"),
    ("urlquery", "urlencode"),
    ("int", "number"),
    ("toJson", "string"),
    ("fromJson", "json"),
    ("toYaml", "yaml"),
    ("fromYaml", "yaml"),
];

impl Malformed {
    fn in_filter(self) -> Self {
        if let Self::Address(cause) = self { Self::Filter(cause) } else { self }
    }

    /// In a Secret, an unknown word may be part of a password, so it is quoted only if it is close to a filter's name.
    pub fn problem(&self, is_in_secret: bool) -> Problem {
        match self {
            Self::Address(cause) => problem!(MalformedReference, "malformed reference: {cause}")
                .help("to mean the text itself, write `$$(ref:`"),
            Self::Filter(cause) => problem!(MalformedReference, "malformed reference: {cause}"),
            Self::UnknownFilter(name) => {
                let ours = HELMS_FUNCTIONS.iter().find(|(helms, _)| *helms == &**name).map(|(_, ours)| ours);
                let hint = ours
                    .map_or_else(|| did_you_mean(name, filters::names()), |ours| format!("; did you mean `{ours}`?"));
                let name = if is_in_secret && hint.is_empty() { String::new() } else { format!(" `{name}`") };
                problem!(MalformedReference, "malformed reference: unknown filter{name}{hint}")
                    .help(format!("the filters are {}", Vec::from_iter(filters::names()).join(", ")))
            }
        }
    }
}

/// What follows `#` or `get`: a path, or one key.
pub fn field_path(text: &str) -> Result<Path, String> {
    if text.starts_with('/') { text.parse() } else { Ok(Path::of_keys(&[text])) }
}

/// Text that reads as `text`, with no reference in it.
pub fn escape(text: &str) -> String {
    text.replace(OPENING, "$$(ref:")
}

/// Escapes every string in `value`.
pub fn escape_all(value: &Value) -> Value {
    let mut value = value.clone();
    for at in value.find_all(&|node| node.as_str().is_some_and(|text| text.contains(OPENING))) {
        let escaped = escape(value.at(&at).and_then(Value::as_str).unwrap_or_default());
        value.replace_at(&at, escaped.into());
    }
    value
}

pub fn find_opening(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'$', text).find(|&at| text[at..].starts_with(OPENING.as_bytes()))
}

impl<'t> Reference<'t> {
    /// The references that stand in for this one if it is missing.
    pub fn defaults(&self) -> impl Iterator<Item = &Reference<'t>> {
        self.filters.iter().filter_map(|filter| match filter {
            Filter::DefaultFrom(other) => Some(&**other),
            _ => None,
        })
    }

    /// Whether this, or a default at any depth, has `| indent` with no number.
    pub fn indents_like_its_line(&self) -> bool {
        self.filters.iter().any(|filter| matches!(filter, Filter::Indent(None)))
            || self.defaults().any(Self::indents_like_its_line)
    }
}

pub fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(at) = find_opening(text.as_bytes()) {
        let (before, rest) = text.split_at(at);
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text(OPENING)]);
            text = &rest[OPENING.len()..];
            continue;
        }
        pieces.extend((!before.is_empty()).then_some(Piece::Text(before)));
        let (piece, length) = match Parser::new(rest, 0).reference() {
            Ok(reference) => {
                let length = reference.text.len();
                (Piece::Reference(reference), length)
            }
            Err(fault) => {
                let length = rest.find(')').map_or(rest.len(), |closing| closing + 1);
                (Piece::Malformed(&rest[..length], fault), length)
            }
        };
        pieces.push(piece);
        text = &rest[length..];
    }
    pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
    pieces
}

/// Reads one reference. Its errors quote nothing of the text, which may be part of a password.
struct Parser<'t> {
    text: &'t str,
    at: usize,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn new(text: &'t str, depth: usize) -> Self {
        Self { text, at: OPENING.len(), depth }
    }

    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_start().len();
    }

    fn reference(mut self) -> Result<Reference<'t>, Malformed> {
        self.skip_space();
        let referent = self.referent()?;
        let field = self.eat("#").then(|| self.word(b"", "nothing follows `#`")).transpose()?;
        let head = &self.text[..self.at];
        let (mut filters, mut fallbacks) = (Vec::new(), Vec::new());
        loop {
            let start = self.at;
            self.skip_space();
            if self.eat(")") {
                return Ok(Reference { text: &self.text[..self.at], head, referent, field, filters, fallbacks });
            } else if self.eat("|") {
                self.skip_space();
                let filter = self.filter().map_err(Malformed::in_filter)?;
                fallbacks.extend(filter.covers_missing().then_some(start..self.at));
                filters.push(filter);
            } else if self.rest().contains(')') {
                return Err("expected `|` or `)`".into());
            } else {
                return Err("it has no closing `)`".into());
            }
        }
    }

    fn referent(&mut self) -> Result<Referent<'t>, Malformed> {
        if let Some((store, _)) = split_store(self.rest()) {
            self.at += store.len() + 1;
            return Ok(Referent::Stored { store, path: self.word(b"#", "no path follows the store's name")? });
        }
        let live_only = self.eat("live:");
        let mut parts = vec![self.word(b"/#", "it names no variable or object")?];
        while self.eat("/") {
            parts.push(self.word(b"/#", "a part of the address is empty")?);
        }
        match (&parts[..], kind_namespace_and_name(&parts)) {
            ([_], _) if live_only => Err("`live:` must be followed by KIND/NAME".into()),
            ([name], _) => Ok(Referent::Variable(name)),
            (_, Some((kind, namespace, name))) => Ok(Referent::Object { live_only, kind, namespace, name }),
            _ => {
                Err("an address is KIND/NAME, KIND/NAMESPACE/NAME, or for a store STORE:PATH; a field follows `#`"
                    .into())
            }
        }
    }

    /// Reads up to white space, `|`, `)` or one of `stops`, passing over inner references and `[…]`.
    fn word(&mut self, stops: &[u8], if_empty: &str) -> Result<&'t str, Malformed> {
        let (start, mut in_brackets) = (self.at, false);
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            match byte {
                b'$' if self.rest().starts_with(OPENING) => {
                    self.inner_reference()?;
                    continue;
                }
                b'[' | b']' => in_brackets = byte == b'[',
                b')' | b'\n' => break,
                _ if in_brackets => {}
                b'(' => return Err("it holds a `(`".into()),
                _ if byte == b'|' || byte.is_ascii_whitespace() || stops.contains(&byte) => break,
                _ => {}
            }
            self.at += 1;
        }
        if self.at == start { Err(if_empty.into()) } else { Ok(&self.text[start..self.at]) }
    }

    fn filter(&mut self) -> Result<Filter<'t>, Malformed> {
        let name = self.word(b"\"", "no filter follows `|`")?;
        self.skip_space();
        match name {
            "get" => {
                let path = self.word(b"", "`get` needs a path")?;
                if path.contains(OPENING) {
                    return Err("the path of `get` can't hold a reference".into());
                }
                Ok(Filter::Get(field_path(path)?))
            }
            "default" if self.rest().starts_with(OPENING) => {
                let default = self.inner_reference()?;
                if default.filters.iter().any(|filter| matches!(filter, Filter::Encoded)) {
                    return Err("`encoded` holds for a whole reference, so put it after the default".into());
                }
                Ok(Filter::DefaultFrom(Box::new(default)))
            }
            "default" => {
                let is_quoted = self.rest().starts_with('"');
                let written = if is_quoted { self.quoted() } else { self.word(b"", "`default` needs a value")? };
                let value = parse_json_value(written).ok().filter(|value| !value.is_collection());
                let value = value
                    .ok_or("`default` takes a JSON scalar: text in double quotes, a number, true, false or null")?;
                if written.contains(OPENING) {
                    Err("a default is a JSON scalar or one reference, without quotes around it".into())
                } else {
                    Ok(Filter::Default(value))
                }
            }
            "indent" if self.rest().starts_with(['|', ')']) => Ok(Filter::Indent(None)),
            "indent" => match self.word(b"", "it has no closing `)`")?.parse() {
                Ok(width @ ..=WIDEST_INDENT) => Ok(Filter::Indent(Some(width))),
                _ => Err(format!("`indent` takes a number of spaces, up to {WIDEST_INDENT}").into()),
            },
            "replace" | "replaceFirst" => match (self.text_argument(), self.text_argument()) {
                (Some(from), Some(to)) if !from.is_empty() => {
                    Ok(Filter::Replace { from, to, most: if name == "replace" { usize::MAX } else { 1 } })
                }
                _ => Err(REPLACE_USAGE.into()),
            },
            _ => Filter::named(name).ok_or_else(|| Malformed::UnknownFilter(name.to_owned())),
        }
    }

    /// Reads the reference that starts here.
    fn inner_reference(&mut self) -> Result<Reference<'t>, Malformed> {
        if self.depth >= MOST_NESTING {
            return Err(format!("references nest more than {MOST_NESTING} deep").into());
        }
        Parser::new(self.rest(), self.depth + 1).reference().inspect(|reference| self.at += reference.text.len())
    }

    /// Reads a JSON string.
    fn text_argument(&mut self) -> Option<String> {
        self.skip_space();
        let written =
            self.rest().starts_with('"').then(|| self.quoted()).filter(|written| !written.contains(OPENING))?;
        Some(parse_json_value(written).ok()?.as_str()?.to_owned())
    }

    fn quoted(&mut self) -> &'t str {
        let mut is_escaped = true;
        let closing = self.rest().bytes().position(|byte| {
            let closes = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            closes
        });
        let written = closing.map_or(self.rest(), |closing| &self.rest()[..=closing]);
        self.at += written.len();
        written
    }
}
