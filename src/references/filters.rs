//! Filters, and Razee's casts.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::definitions::Cast;
use super::fault::{Fault, Reading};
use super::limits::check_size;
use crate::krm::{FieldFault, Problem};
use crate::yaml::{
    Content, Path, SyntaxError, Value, decode_base64, encode_base64, parse_json_value, parse_value, to_json, to_yaml,
};

const URL_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub enum Filter {
    Convert(Conversion),
    Get(Path),
    Default(Value),
    Optional,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Number,
    Boolean,
    Json,
    JsonString,
    Base64,
    String,
    Yaml,
    Base64Decode,
    UrlEncode,
    Trim,
}

const CONVERSIONS: [(&str, Conversion); 10] = [
    ("number", Conversion::Number),
    ("boolean", Conversion::Boolean),
    ("json", Conversion::Json),
    ("jsonString", Conversion::JsonString),
    ("base64", Conversion::Base64),
    ("string", Conversion::String),
    ("yaml", Conversion::Yaml),
    ("base64decode", Conversion::Base64Decode),
    ("urlencode", Conversion::UrlEncode),
    ("trim", Conversion::Trim),
];

impl Filter {
    pub fn names() -> impl Iterator<Item = &'static str> {
        CONVERSIONS.iter().map(|(name, _)| *name).chain(["get", "default", "optional"])
    }

    /// A filter that takes no argument.
    pub fn named(name: &str) -> Option<Self> {
        let conversion =
            CONVERSIONS.iter().find(|(known, _)| *known == name).map(|(_, conversion)| Self::Convert(*conversion));
        conversion.or((name == "optional").then_some(Self::Optional))
    }
}

/// Runs `filters` from left to right. None means that the field is to be removed.
///
/// A default that is written in a Secret may be a password, so with `in_secret` no message quotes one.
pub fn apply(mut reading: Reading<Value>, filters: &[Filter], in_secret: bool) -> Reading<Option<Value>> {
    let (mut is_optional, mut is_hidden) = (false, false);
    for filter in filters {
        reading = match (filter, reading) {
            (Filter::Default(value), Err(Fault::Missing(_))) => {
                (is_optional, is_hidden) = (false, in_secret);
                Ok(value.clone())
            }
            (Filter::Optional, missing @ Err(Fault::Missing(_))) => {
                is_optional = true;
                missing
            }
            (Filter::Get(path), Ok(value)) => {
                path.select(&value, 0).map_err(|miss| FieldFault::new(&miss, path, "the value").into())
            }
            (Filter::Convert(conversion), Ok(value)) => conversion.apply(value, is_hidden),
            (_, unchanged) => unchanged,
        };
    }
    match reading {
        Err(Fault::Missing(_)) if is_optional => Ok(None),
        other => other.map(Some),
    }
}

/// Razee's `type`: it converts only strings, and drops a null.
pub fn cast(value: Value, cast: Option<Cast>) -> Reading<Option<Value>> {
    let conversion = match cast {
        None | Some(Cast::None) => None,
        Some(Cast::Number) => Some(Conversion::Number),
        Some(Cast::Boolean) => Some(Conversion::Boolean),
        Some(Cast::Json) => Some(Conversion::Json),
        Some(Cast::JsonString) => Some(Conversion::JsonString),
        Some(Cast::Base64) => Some(Conversion::Base64),
    };
    match (conversion, value.content()) {
        (Some(_), Content::Null) => Ok(None),
        (Some(conversion), Content::Text(_) | Content::Bytes(_)) => conversion.apply(value, false).map(Some),
        (None, Content::Bytes(_)) => {
            Err(Fault::Error(Problem::new("the value is not UTF-8 text").help("add `type: base64`")))
        }
        _ => Ok(Some(value)),
    }
}

/// A value as it stands inside longer text. Null has no text.
pub fn to_bytes(value: &Value) -> Option<Vec<u8>> {
    match value.content() {
        Content::Bytes(bytes) => Some(bytes.clone()),
        Content::List(_) | Content::Map(_) => Some(to_json(value).into_bytes()),
        _ => value.written_text().map(|text| text.into_owned().into_bytes()),
    }
}

impl Conversion {
    fn apply(self, value: Value, is_hidden: bool) -> Reading<Value> {
        let is_sensitive = value.holds_sensitive();
        let is_hidden = is_hidden || is_sensitive;
        let converted = match (self, value.content()) {
            (Self::Number, Content::Int(_) | Content::Float(_)) | (Self::Boolean, Content::Bool(_)) => {
                return Ok(value.canonical());
            }
            (Self::Yaml, Content::List(_) | Content::Map(_)) => Ok(to_yaml(&value).into()),
            (Self::Json | Self::Yaml, _) if value.as_bytes().is_none() => return Ok(value),
            _ => to_bytes(&value)
                .ok_or_else(|| "it has no text".to_owned())
                .and_then(|bytes| self.convert(bytes, is_hidden)),
        };
        let converted = converted.map_err(|cause| {
            let name = CONVERSIONS.iter().find(|(_, conversion)| *conversion == self).map_or("", |(name, _)| name);
            let what = match value.as_str() {
                _ if is_hidden => "this secret value".to_owned(),
                Some(text) if text.len() <= 60 => to_json(&value),
                _ => value.type_name().to_owned(),
            };
            Fault::Error(format!("`{name}` can't convert {what}: {cause}").into())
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
            Self::Yaml => parse_value(text()?).map_err(|error| invalid("YAML", error))?,
            Self::JsonString => {
                let quoted = to_json(&text()?.into());
                quoted[1..quoted.len() - 1].into()
            }
            Self::Base64 => encode_base64(&bytes).into(),
            Self::Base64Decode => Value::from_bytes(decode_base64(text()?).ok_or("it is not base64")?),
            Self::UrlEncode => percent_encode(&bytes, URL_UNRESERVED).to_string().into(),
            Self::Trim => text()?.trim().into(),
            Self::String => Value::from_bytes(bytes),
        })
    }
}

/// What JavaScript's `Number` accepts, less the empty string and infinity. Whole numbers stay exact.
fn number(text: &str) -> Option<Value> {
    let text = text.trim();
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find(|(prefix, _)| text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix)));
    if let Some((_, radix)) = radix {
        return i64::from_str_radix(&text[2..], radix)
            .ok()
            .filter(|_| !text[2..].starts_with(['+', '-']))
            .map(Value::from);
    }
    // Rounding a whole number would change it.
    let is_whole = text.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit());
    let float = || text.parse::<f64>().ok().filter(|number| number.is_finite() && !is_whole).map(Value::from_float);
    text.parse::<i64>().ok().map(Value::from).or_else(float)
}
