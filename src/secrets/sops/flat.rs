//! The two formats in which SOPS flattens its own section: dotenv and INI.

use std::ops::Range;

use super::leaves::Leaf;
use crate::yaml::Value;

/// Bounds on the `sops` section, so that a damaged one can't take up much memory.
const DEEPEST_FIELD: usize = 5;
const LONGEST_LIST: usize = 1000;

#[derive(Default)]
pub struct Flat {
    pub leaves: Vec<Leaf>,
    /// The names and values of the `sops` section.
    fields: Vec<(String, String)>,
    /// The text of that section.
    pub section_spans: Vec<Range<usize>>,
}

/// SOPS splits a line at its first `=`. It knows no quotes, and no comment after a value.
pub fn dotenv(text: &str) -> Option<Flat> {
    let mac_line = text.split('\n').find(|line| line.starts_with("sops_mac="))?;
    // Only where Git has converted the whole file is a carriage return no part of a value that is in the clear.
    let is_converted = mac_line.ends_with('\r');
    let mut flat = Flat::default();
    let mut end = 0;
    for whole in text.split_inclusive('\n') {
        let start = end;
        end += whole.len();
        let is_written_by_sops = whole.starts_with("sops_") || whole.contains("=ENC[");
        let line_end: &[char] = if is_converted || is_written_by_sops { &['\r', '\n'] } else { &['\n'] };
        let line = whole.trim_end_matches(line_end);
        let Some((name, written)) = line.split_once('=').filter(|_| !line.starts_with('#')) else { continue };
        let value = written.replace("\\n", "\n");
        if let Some(field) = name.strip_prefix("sops_") {
            flat.fields.push((field.to_owned(), value));
            flat.section_spans.push(start..end);
        } else {
            flat.leaves.push(Leaf {
                keys: vec![name.to_owned()],
                value: value.into(),
                span: start..start + line.len(),
            });
        }
    }
    Some(flat)
}

/// Reads INI as SOPS writes it. A crate would not tell where each value stands.
pub fn ini(text: &str) -> Option<Flat> {
    text.lines().find(|line| line.trim() == "[sops]")?;
    let mut flat = Flat::default();
    let mut section = "DEFAULT";
    let mut rest = text;
    while !rest.trim_start().is_empty() {
        let gap_start = text.len() - rest.len();
        rest = rest.trim_start();
        let start = text.len() - rest.len();
        if let Some(header) = rest.strip_prefix('[') {
            section = header.lines().next()?.rsplit_once(']')?.0;
        } else if !rest.starts_with([';', '#']) {
            let (name, after_name) = quoted(rest).or_else(|| Some(rest.split_at(rest.find(['=', ':'])?)))?;
            let written = after_name.trim_start().strip_prefix(['=', ':'])?.trim_start_matches([' ', '\t']);
            let line = written.lines().next().unwrap_or_default();
            let (value, after) =
                quoted(written).unwrap_or((unquoted(line.trim_end()), &written[line.trim_end().len()..]));
            rest = after;
            let value = value.replace("\r\n", "\n");
            if section == "sops" {
                flat.fields.push((name.trim().to_owned(), value.replace("\\n", "\n")));
            } else {
                let keys = vec![section.to_owned(), name.trim().to_owned()];
                flat.leaves.push(Leaf { keys, value: value.into(), span: start..text.len() - rest.len() });
            }
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next);
        if section == "sops" {
            flat.section_spans.push(gap_start..text.len() - rest.len());
        }
    }
    Some(flat)
}

/// What stands between the quotes that `text` starts with, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    ["\"\"\"", "`"].iter().find_map(|quote| {
        let inside = text.strip_prefix(quote)?;
        let first = inside.find(quote)?;
        // The last quote of that line closes it.
        let end = first + inside[first..].lines().next()?.rfind(quote)?;
        Some((&inside[..end], &inside[end + quote.len()..]))
    })
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// A value as SOPS writes it in an INI file.
pub fn ini_value(text: &str) -> String {
    let quote = match text {
        _ if text.contains(['\n', '`']) => "\"\"\"",
        _ if text.contains(['#', ';']) => "`",
        _ if text.trim() != text => "\"",
        _ => "",
    };
    [quote, text, quote].concat()
}

impl Flat {
    /// The `sops` section, from names such as `age__list_0__map_enc`.
    pub fn section(&self) -> Value {
        let mut section = Value::empty_map();
        for (name, value) in &self.fields {
            if let Some(node) = name.split("__").take(DEEPEST_FIELD).try_fold(&mut section, child_made_for) {
                node.replace(value.as_str().into());
            }
        }
        section
    }
}

/// The child of `node` that a step such as `list_0` or `map_enc` names. It is added if it is missing.
fn child_made_for<'n>(node: &'n mut Value, step: &str) -> Option<&'n mut Value> {
    if let Some(index) = step.strip_prefix("list_").and_then(|index| index.parse::<usize>().ok()) {
        // Names are sorted as text, so 10 comes before 2.
        (node.child_count()..=index.min(LONGEST_LIST)).for_each(|_| node.push(Value::null()));
        return node.child_mut(index);
    }
    let key = step.strip_prefix("map_").unwrap_or(step);
    if node.get(key).is_none() {
        node.set(key, Value::null());
    }
    node.get_mut(key)
}
