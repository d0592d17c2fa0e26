//! Filters, and Razee's casts.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sha2::{Digest, Sha256};

use super::definitions::Cast;
use super::external;
use super::fault::{Fault, Given, Reading};
use super::limits::{LARGEST_VALUE, LONGEST_QUOTED, check_size, too_large};
use super::numbers::number;
use super::syntax::Reference;
use crate::diagnostics::{Problem, problem};
use crate::object::FieldFault;
use crate::secrets::{hex, remote};
use crate::yaml::{
    Content, Path, SyntaxError, Value, decode_base64, encode_base64, is_printable, parse_json_value, parse_value,
    to_json, to_yaml,
};

const URL_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub enum Filter<'t> {
    Convert(Conversion),
    /// Indents by so many spaces. With no number, it indents like the line that holds the reference.
    Indent(Option<usize>),
    Replace {
        from: String,
        to: String,
        /// How many matches are replaced, from the start.
        most: usize,
    },
    Get(Path),
    Default(Value),
    DefaultFrom(Box<Reference<'t>>),
    Optional,
    /// Empty text counts as missing.
    NonEmpty,
    /// The value is base64 already, so it isn't encoded for a Secret's `data`.
    Encoded,
}

/// What filters need to know of where their reference is written.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'s> {
    /// A default that is written in a Secret may be a password, so there no message quotes one.
    pub is_in_secret: bool,
    /// The white space that starts its line.
    pub indentation: &'s str,
    /// The reference, up to its filters.
    pub head: &'s str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Number,
    Boolean,
    Json,
    JsonString,
    JsonOrString,
    Base64,
    String,
    Yaml,
    Base64Decode,
    UrlEncode,
    Trim,
    Quote,
    Lower,
    Upper,
    Sha256,
}

const CONVERSIONS: [(&str, Conversion); 15] = [
    ("number", Conversion::Number),
    ("boolean", Conversion::Boolean),
    ("json", Conversion::Json),
    ("jsonString", Conversion::JsonString),
    ("jsonOrString", Conversion::JsonOrString),
    ("base64", Conversion::Base64),
    ("string", Conversion::String),
    ("yaml", Conversion::Yaml),
    ("base64decode", Conversion::Base64Decode),
    ("urlencode", Conversion::UrlEncode),
    ("trim", Conversion::Trim),
    ("quote", Conversion::Quote),
    ("lower", Conversion::Lower),
    ("upper", Conversion::Upper),
    ("sha256", Conversion::Sha256),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    let others = ["indent", "replace", "replaceFirst", "get", "default", "optional", "nonEmpty", "encoded"];
    CONVERSIONS.iter().map(|(name, _)| *name).chain(others)
}

impl Filter<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Convert(conversion) => conversion.name(),
            Self::Indent(_) => "indent",
            Self::Replace { most: 1, .. } => "replaceFirst",
            Self::Replace { .. } => "replace",
            Self::Get(_) => "get",
            Self::Default(_) | Self::DefaultFrom(_) => "default",
            Self::Optional => "optional",
            Self::NonEmpty => "nonEmpty",
            Self::Encoded => "encoded",
        }
    }

    /// Whether this gives a value, or removes the field, where the reference's own is missing.
    pub fn covers_missing(&self) -> bool {
        matches!(self, Self::Default(_) | Self::DefaultFrom(_) | Self::Optional)
    }

    /// Whether this says how the value is to stand in a YAML or JSON file.
    pub fn prepares_for_file(&self) -> bool {
        use Conversion::{Json, JsonOrString, JsonString, Quote, Yaml};
        match self {
            Self::DefaultFrom(reference) => reference.filters.iter().any(Self::prepares_for_file),
            _ => matches!(self, Self::Indent(_) | Self::Convert(Quote | JsonString | Json | JsonOrString | Yaml)),
        }
    }

    /// A filter that takes no argument.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "optional" => Some(Self::Optional),
            "nonEmpty" => Some(Self::NonEmpty),
            "encoded" => Some(Self::Encoded),
            _ => CONVERSIONS.iter().find(|(known, _)| *known == name).map(|(_, conversion)| Self::Convert(*conversion)),
        }
    }
}

/// Runs `filters` from left to right. None means that the field is to be removed.
///
/// `evaluate` is called for a default's reference only if that is needed.
pub fn apply<'f, 't>(
    mut reading: Reading<Value>,
    filters: &'f [Filter<'t>],
    surroundings: Surroundings,
    mut evaluate: impl FnMut(&'f Reference<'t>) -> Given,
) -> Given {
    let (mut is_optional, mut is_hidden) = (false, false);
    for filter in filters {
        reading = match (filter, reading) {
            (_, Ok(value))
                if remote::is_under(&value) && !(value.is_collection() && matches!(filter, Filter::Get(_))) =>
            {
                external::filtered(filter, value, surroundings.indentation)
            }
            (Filter::Default(value), Err(Fault::Missing(_))) => {
                is_optional = false;
                is_hidden = surroundings.is_in_secret;
                Ok(value.clone())
            }
            (Filter::DefaultFrom(reference), Err(Fault::Missing(first))) => {
                let fallback = evaluate(reference);
                is_optional = matches!(fallback, Ok(None)) || (is_optional && fallback.is_err());
                is_hidden = surroundings.is_in_secret;
                match fallback {
                    Ok(value) => value.ok_or(Fault::Missing(first)),
                    Err(Fault::Missing(second)) => {
                        let message = format!("{}, and its default is missing too: {}", first.message, second.message);
                        Err(Fault::Missing(Problem { message, ..second }))
                    }
                    Err(fault) => Err(fault),
                }
            }
            (Filter::Optional, missing @ Err(Fault::Missing(_))) => {
                is_optional = true;
                missing
            }
            (Filter::NonEmpty, Ok(value)) if value.is_null() || value.as_str() == Some("") => Err(Fault::Missing(
                problem!(MissingValue, "the value of `{})` is empty", surroundings.head)
                    .help("`nonEmpty` asks for a value here"),
            )),
            (Filter::Get(path), Ok(value)) => {
                path.select(&value, 0).map_err(|miss| FieldFault::new(&miss, path, "the value").into())
            }
            (Filter::Convert(conversion), Ok(value)) => conversion.apply(value, is_hidden),
            (Filter::Indent(width), Ok(value)) => {
                let indentation = width.map_or_else(|| surroundings.indentation.to_owned(), |width| " ".repeat(width));
                edit_text("indent", &value, |text| indent(text, &indentation))
            }
            (Filter::Replace { from, to, most }, Ok(value)) => edit_text("replace", &value, |text| {
                refuse_growth(text.matches(from).take(*most).count(), to)?;
                Ok(text.replacen(from, to, *most))
            }),
            (_, unchanged) => unchanged,
        };
    }
    match reading {
        Err(Fault::Missing(_)) if is_optional => Ok(None),
        other => other.map(Some),
    }
}

pub fn edit_text(filter: &str, value: &Value, edit: impl FnOnce(&str) -> Reading<String>) -> Reading<Value> {
    let text = to_bytes(value).and_then(|bytes| String::from_utf8(bytes).ok());
    let text =
        text.ok_or_else(|| problem!(WrongType, "`{filter}` needs text, and the value is {}", value.type_name()))?;
    let edited = Value::from(edit(&text)?).sensitive_if(value.holds_sensitive());
    check_size(&edited).map(|_| edited)
}

/// Fails before text is built that would be far too large.
fn refuse_growth(times: usize, added: &str) -> Reading<()> {
    if times.saturating_mul(added.len()) > LARGEST_VALUE { Err(too_large()) } else { Ok(()) }
}

/// The first line isn't indented, as it follows other text. Empty lines stay empty.
fn indent(text: &str, indentation: &str) -> Reading<String> {
    refuse_growth(text.lines().count(), indentation)?;
    let mut indented = String::new();
    for line in text.split_inclusive('\n') {
        let is_indented = !indented.is_empty() && !matches!(line, "\n" | "\r\n");
        indented.extend([if is_indented { indentation } else { "" }, line]);
    }
    Ok(indented)
}

/// JSON's quoting, with the few characters escaped too that YAML takes for line breaks or refuses.
pub fn quote(text: &str) -> String {
    let escape =
        |letter: char| if is_printable(letter) { letter.to_string() } else { format!("\\u{:04x}", u32::from(letter)) };
    to_json(&text.into()).chars().map(escape).collect()
}

/// Razee's `type`: it converts only strings, and drops a null.
pub fn cast(value: Value, cast: Option<Cast>) -> Given {
    let conversion = cast.and_then(|cast| match cast {
        Cast::None => None,
        Cast::Number => Some(Conversion::Number),
        Cast::Boolean => Some(Conversion::Boolean),
        Cast::Json => Some(Conversion::Json),
        Cast::JsonString => Some(Conversion::JsonString),
        Cast::Base64 => Some(Conversion::Base64),
    });
    match (conversion, value.content()) {
        (Some(_), Content::Null) => Ok(None),
        (Some(conversion), _) if remote::is_under(&value) => {
            external::filtered(&Filter::Convert(conversion), value, "").map(Some)
        }
        (Some(conversion), Content::Text(_) | Content::Bytes(_)) => conversion.apply(value, false).map(Some),
        (None, Content::Bytes(_)) => {
            Err(Fault::Error(problem!(WrongType, "the value is not UTF-8 text").help("add `type: base64`")))
        }
        _ => Ok(Some(value)),
    }
}

/// A value as it stands inside longer text. Null has no text.
pub fn to_bytes(value: &Value) -> Option<Vec<u8>> {
    match value.content() {
        Content::Bytes(bytes) => Some(bytes.to_vec()),
        Content::List(_) | Content::Map(_) => Some(to_json(value).into_bytes()),
        _ => value.written_text().map(|text| text.into_owned().into_bytes()),
    }
}

/// As in Go, and so in Helm, Flux and External Secrets, each letter becomes one letter.
fn in_case(text: &str, is_upper: bool) -> String {
    let upper =
        |letter: char| Some(letter.to_uppercase()).filter(|upper| upper.len() == 1).and_then(|mut upper| upper.next());
    text.chars()
        .map(|letter| if is_upper { upper(letter) } else { letter.to_lowercase().next() }.unwrap_or(letter))
        .collect()
}

impl Conversion {
    fn name(self) -> &'static str {
        CONVERSIONS.iter().find(|(_, conversion)| *conversion == self).map_or("", |(name, _)| name)
    }

    fn apply(self, value: Value, is_hidden: bool) -> Reading<Value> {
        let is_sensitive = value.holds_sensitive();
        let is_hidden = is_hidden || is_sensitive;
        let converted = match (self, value.content()) {
            (Self::Number, Content::Int(_) | Content::Float(_)) | (Self::Boolean, Content::Bool(_)) => {
                return Ok(value.canonical());
            }
            (Self::Yaml, Content::List(_) | Content::Map(_)) => Ok(to_yaml(&value).into()),
            (Self::Json | Self::JsonOrString | Self::Yaml, _) if value.as_bytes().is_none() => return Ok(value),
            _ => to_bytes(&value).map_or_else(|| Err("it has no text".into()), |bytes| self.convert(bytes, is_hidden)),
        };
        let converted = converted.map_err(|cause| {
            let name = self.name();
            let what = match value.as_str() {
                _ if is_hidden => "this secret value".to_owned(),
                Some(text) if text.len() <= LONGEST_QUOTED => to_json(&value),
                _ => value.type_name().to_owned(),
            };
            Fault::Error(problem!(WrongType, "`{name}` can't convert {what}: {cause}"))
        })?;
        check_size(&converted)?;
        Ok(converted.sensitive_if(is_sensitive))
    }

    fn convert(self, bytes: Vec<u8>, is_hidden: bool) -> Result<Value, String> {
        let text = || std::str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text");
        // A parser's message can quote its input.
        let invalid = |syntax: &str, error: SyntaxError| match is_hidden {
            true => format!("it is not valid {syntax}"),
            false => format!("it is not valid {syntax} ({error})"),
        };
        Ok(match self {
            Self::Number => number(text()?).ok_or("it is not a number of at most 64 bits")?,
            Self::Boolean => {
                text()?.to_lowercase().parse::<bool>().map_err(|_| "it is neither `true` nor `false`")?.into()
            }
            Self::Json if bytes.is_empty() => Value::empty_map(),
            Self::Json => parse_json_value(text()?).map_err(|error| invalid("JSON", error))?,
            Self::JsonOrString => parse_json_value(text()?).unwrap_or_else(|_| Value::from_bytes(bytes.clone())),
            Self::Yaml => parse_value(text()?).map_err(|error| invalid("YAML", error))?,
            Self::JsonString => {
                let quoted = to_json(&text()?.into());
                quoted[1..quoted.len() - 1].into()
            }
            Self::Base64 => encode_base64(&bytes).into(),
            Self::Base64Decode => Value::from_bytes(decode_base64(text()?).ok_or("it is not base64")?),
            Self::UrlEncode => percent_encode(&bytes, URL_UNRESERVED).to_string().into(),
            Self::Trim => text()?.trim().into(),
            Self::Quote => quote(text()?).into(),
            Self::Lower | Self::Upper => in_case(text()?, self == Self::Upper).into(),
            Self::Sha256 => hex(&Sha256::digest(&bytes)).into(),
            Self::String => Value::from_bytes(bytes),
        })
    }
}
