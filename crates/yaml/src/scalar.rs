//! Scalars as Kubernetes reads them (YAML 1.1, as go-yaml has it), and when a string needs quotes.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, STANDARD};

use crate::node::{Content, Node};

/// The value of an unquoted scalar, unless it is a string.
pub fn read_non_string(text: &str) -> Result<Option<Content<'static>>, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Content::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(Content::Bool(true)),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Content::Bool(false))
        }
        _ if !matches!(text.as_bytes().first(), Some(b'0'..=b'9' | b'+' | b'-' | b'.')) => None,
        _ if is_infinite_or_nan(text) => return Err("Kubernetes can't read infinity or NaN; quote it to mean text"),
        _ if !text.contains('_') => read_number(text),
        // After a leading dot, Go takes an underscore only between two digits.
        _ if text.starts_with('.') && !text.match_indices('_').all(|(at, _)| is_between_digits(text, at)) => None,
        _ => read_number(&text.replace('_', "")),
    })
}

fn is_between_digits(text: &str, at: usize) -> bool {
    [at - 1, at + 1].iter().all(|&side| text.as_bytes().get(side).is_some_and(u8::is_ascii_digit))
}

fn is_infinite_or_nan(text: &str) -> bool {
    matches!(unsigned(text), ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN")
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn read_number(text: &str) -> Option<Content<'static>> {
    // Go takes the sign of a binary number after the prefix too.
    if let Some(number) = text.strip_prefix("0b").and_then(|digits| i64::from_str_radix(digits, 2).ok()) {
        return Some(Content::Int(number));
    }
    let body = unsigned(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &body[2..]),
        [b'0', b'o' | b'O', ..] => (8, &body[2..]),
        [b'0', b'b' | b'B', ..] => (2, &body[2..]),
        [b'0', _, ..] => (8, &body[1..]),
        _ => (10, body),
    };
    if !digits.starts_with('+')
        && let Ok(magnitude) = u64::from_str_radix(digits, radix)
    {
        let signed = if text.starts_with('-') { -i128::from(magnitude) } else { i128::from(magnitude) };
        match i64::try_from(signed) {
            Ok(number) => return Some(Content::Int(number)),
            Err(_) if text == body => return Some(Content::Float(magnitude as f64)),
            Err(_) => {}
        }
    }
    parse_decimal(text).filter(|number| number.is_finite()).map(float)
}

/// Rust's float syntax, without its words (`inf`, `nan`).
fn parse_decimal(text: &str) -> Option<f64> {
    text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)).then(|| text.parse().ok())?
}

/// A whole number becomes an integer, as it does when kubectl converts YAML to JSON.
pub fn float(number: f64) -> Content<'static> {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if number.fract() == 0.0 && number.abs() <= EXACT { Content::Int(number as i64) } else { Content::Float(number) }
}

/// The value of a scalar with a tag; `core_tag` is what follows `!!`, if it has that form.
pub fn read_tagged<'a>(text: Cow<'a, str>, core_tag: Option<&str>) -> Result<Content<'a>, &'static str> {
    match core_tag {
        Some("binary") => {
            let bytes = decode_base64(&text).ok_or("this !!binary value is not base64")?;
            Ok(Content::Text(String::from_utf8_lossy(&bytes).into_owned().into()))
        }
        Some(tag @ ("int" | "float" | "bool" | "null")) => {
            match (tag, read_non_string(&text)?.unwrap_or(Content::Text(text))) {
                ("int" | "float", number @ Content::Int(_)) | ("float", number @ Content::Float(_)) => Ok(number),
                ("bool", value @ Content::Bool(_)) | ("null", value @ Content::Null) => Ok(value),
                _ => Err("this value doesn't fit its tag"),
            }
        }
        _ => Ok(Content::Text(text)),
    }
}

/// The JSON key that a YAML key becomes.
pub fn key_text(key: Content<'_>) -> Result<Cow<'_, str>, &'static str> {
    match key {
        Content::Text(text) => Ok(text),
        Content::Float(number) if number.fract() != 0.0 => Ok((number as f32).to_string().into()),
        key @ (Content::Int(_) | Content::Bool(_)) => {
            Ok(Node::new(key).scalar_text().unwrap_or_default().to_string().into())
        }
        Content::Null => Err("a key can't be null; quote it to mean text"),
        Content::Float(_) => Err("this number is too large for a key; quote it"),
        _ => Err("a key can't be a map or a list; if this is a template such as {{ x }}, quote it"),
    }
}

/// Whether kubectl, kustomize and other YAML readers all take this unquoted text for the same string.
pub fn is_safe_plain(text: &str, in_flow: bool) -> bool {
    let bytes = text.as_bytes();
    let (Some(first), Some(last)) = (bytes.first(), bytes.last()) else { return false };
    let is_flag = text.starts_with('-') && text.trim_start_matches('-').starts_with(char::is_alphabetic);
    let starts_badly = !is_flag && b"-?:,[]{}#&*!|>'\"%@` ".contains(first);
    !(starts_badly
        || text.starts_with("---")
        || text.starts_with("...")
        || matches!(last, b' ' | b':')
        || matches!(text, "=" | "<<")
        || !has_safe_characters(text)
        || (in_flow && text.contains([',', '[', ']', '{', '}', '?', ':']))
        || !matches!(read_non_string(text), Ok(None))
        || resembles_number_or_time(text))
}

fn has_safe_characters(text: &str) -> bool {
    text.chars().all(is_printable) && !text.contains(": ") && !text.contains(" #")
}

/// Forms that kubectl leaves as strings and other readers don't.
fn resembles_number_or_time(text: &str) -> bool {
    let body = unsigned(text);
    if !body.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return false;
    }
    let bytes = body.as_bytes();
    let is_date = bytes.get(4) == Some(&b'-') && bytes[..4].iter().all(u8::is_ascii_digit);
    let is_base_60 = body.contains(':') && bytes.iter().all(|byte| byte.is_ascii_digit() || b":._".contains(byte));
    is_date || is_base_60 || body.starts_with("0x") || parse_decimal(&body.replace('_', "")).is_some()
}

/// Whether a character may stand in YAML text as it is, on one line.
pub fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Standard base64, with padding.
pub fn encode_base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// Decodes as Go does: line breaks are skipped, and spare bits are not checked.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const ENGINE: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    ENGINE.decode(text).or_else(|_| ENGINE.decode(text.replace(['\n', '\r', ' '], ""))).ok()
}
