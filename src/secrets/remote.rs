//! Secret values that a run never has, because an ExternalSecret will get them.
//!
//! Such a value is a *token*: a plain word that spells out, in hexadecimal, the pipeline of a Go template. It passes
//! through variables, longer texts and base64 like any other secret text, until its Secret becomes an ExternalSecret.

use serde::{Deserialize, Serialize};

use super::hex;
use crate::yaml::{Node, Value, encode_base64, to_json};

const START: &str = "prerenderremote";
const END: char = 'x';
/// In a pipeline, it stands on both sides of a `Remote`. No literal can hold it, as those are escaped.
const BORDER: char = '\0';

/// A value that External Secrets is to fetch.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub store_kind: String,
    pub store: String,
    pub path: String,
    pub key: Option<String>,
    pub version: Option<String>,
}

enum Part<'t> {
    Text(&'t str),
    Pipeline(String),
}

impl Remote {
    pub fn token(&self) -> Value {
        token(&format!("{BORDER}{}{BORDER}", serde_json::json!(self)))
    }

    /// None unless `text` is one token, with no filter.
    pub fn of(text: &str) -> Option<Self> {
        let [Part::Pipeline(pipeline)] = &parts(text)[..] else { return None };
        serde_json::from_str(pipeline.strip_prefix(BORDER)?.strip_suffix(BORDER)?).ok()
    }
}

fn token(pipeline: &str) -> Value {
    Value::from(format!("{START}{}{END}", hex(pipeline.as_bytes()))).sensitive_if(true)
}

pub fn is_in(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, START.as_bytes()).is_some()
}

/// Whether a token stands at or below `node`.
pub fn is_under(node: &Node) -> bool {
    (node.is_sensitive() && node.as_bytes().is_some_and(is_in)) || node.children().any(is_under)
}

/// Whether a secret value that is no token stands at or below `node`.
pub fn has_real_secret(node: &Node) -> bool {
    (node.is_sensitive() && !node.is_collection() && !is_under(node)) || node.children().any(has_real_secret)
}

fn parts(mut text: &str) -> Vec<Part<'_>> {
    let decoded = |digits: &str| {
        let byte = |pair: &[u8]| u8::from_str_radix(std::str::from_utf8(pair).ok()?, 16).ok();
        String::from_utf8(digits.as_bytes().chunks(2).map(byte).collect::<Option<_>>()?).ok()
    };
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once(START)
        && let Some((digits, after)) = rest.split_once(END)
        && let Some(pipeline) = decoded(digits)
    {
        parts.extend((!before.is_empty()).then_some(Part::Text(before)));
        parts.push(Part::Pipeline(pipeline));
        text = after;
    }
    parts.extend((!text.is_empty()).then_some(Part::Text(text)));
    parts
}

/// A string as a Go template writes it.
pub fn literal(text: &str) -> String {
    to_json(&text.into())
}

/// The token for what `extend` makes of the pipeline that gives `text`.
pub fn piped(text: &str, extend: impl FnOnce(String) -> String) -> Value {
    let operand = |part: &Part| match part {
        Part::Text(text) => literal(text),
        Part::Pipeline(pipeline) => format!("({pipeline})"),
    };
    token(&extend(match &parts(text)[..] {
        [Part::Pipeline(only)] => only.clone(),
        several => format!("print {}", Vec::from_iter(several.iter().map(operand)).join(" ")),
    }))
}

/// `text` with a value in place of each token that YAML and JSON take anywhere.
pub fn blanked(text: &str) -> String {
    parts(text).into_iter().map(|part| if let Part::Text(text) = part { text } else { "1" }).collect()
}

/// The Go template that gives `bytes`. `name_of` gives the name under which the template finds a fetched value.
///
/// None if they have both a token and something that isn't text.
pub fn template(bytes: &[u8], name_of: &mut dyn FnMut(Remote) -> String) -> Option<String> {
    let Ok(text) = std::str::from_utf8(bytes) else {
        return (!is_in(bytes)).then(|| format!("{{{{ {} | b64dec }}}}", literal(&encode_base64(bytes))));
    };
    let mut template = String::new();
    for part in parts(text) {
        match part {
            Part::Text(text) => template += &escaped(text),
            Part::Pipeline(pipeline) => {
                let mut piece = |(number, piece): (usize, &str)| match number % 2 {
                    0 => Some(piece.to_owned()),
                    _ => Some(format!(".{}", name_of(serde_json::from_str(piece).ok()?))),
                };
                let action: Option<String> = pipeline.split(BORDER).enumerate().map(&mut piece).collect();
                template += &format!("{{{{ {} }}}}", action?);
            }
        }
    }
    Some(template)
}

/// Two braces would open an action, and so would one that an action follows.
pub fn escaped(text: &str) -> String {
    let action = |braces: &str| format!("{{{{ {} }}}}", literal(braces));
    let (start, last_braces) = text.split_at(text.trim_end_matches('{').len());
    start.replace("{{", &action("{{")) + &if last_braces.is_empty() { String::new() } else { action(last_braces) }
}
