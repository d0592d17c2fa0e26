//! A reference that is resolved only in a chart's output reaches Helm as text, so the chart may only copy it.
//!
//! A second build has a *probe* in its place: other text, which shows if the chart cuts, escapes or recases it.

use std::collections::HashMap;

use super::decoys::next_character;
use super::differences::{Spans, for_each_pair, is_checksum};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Item, Source};
use crate::references::syntax::{Piece, pieces};
use crate::references::{is_embedded_file, says_encoded};
use crate::yaml::{Location, Node, Path, decode_base64};

const START: &str = "Qz0Probe";
/// YAML takes these in any quotes. A chart that escapes the value makes more of them.
const BACKSLASHES: &str = r"\\";
/// Longer than any length to which charts cut a value.
const PADDING: usize = 256;
const COPY_HELP: &str = "a chart can only copy a deferred or external secret, or a field of its own objects; \
    write the change as a filter of the reference, or write that Secret yourself and give the chart its name";

fn end() -> String {
    format!("{}Qz1Probe", "w".repeat(PADDING))
}

fn shifted(text: &str) -> String {
    String::from_utf8_lossy(&Vec::from_iter(text.bytes().map(next_character))).into_owned()
}

/// `text` with a probe for each reference.
pub fn plant(text: &str) -> String {
    pieces(text).into_iter().fold(text.to_owned(), |planted, piece| match piece {
        Piece::Reference(reference) => {
            planted.replacen(reference.text, &[START, &shifted(reference.text), BACKSLASHES, &end()].concat(), 1)
        }
        _ => planted,
    })
}

/// The references that the chart has escaped. None unless the texts are the same but for their probes.
fn escaped_references(built: &str, probed: &str) -> Option<Vec<String>> {
    // `toYaml` breaks a line where it gets too long.
    let [built, probed] = [built, probed].map(|text| String::from_iter(text.split_ascii_whitespace()));
    let (mut escaped, mut parts) = (Vec::new(), probed.split(START));
    let mut rest = built.strip_prefix(parts.next()?)?;
    for part in parts {
        let (probe, after) = part.split_once(&end())?;
        let (reference, following) = rest.split_at_checked(probe.trim_end_matches('\\').len())?;
        let backslashes = probe.strip_prefix(&shifted(reference))?;
        escaped.extend((backslashes.len() > BACKSLASHES.len()).then(|| reference.to_owned()));
        rest = following.strip_prefix(after)?;
    }
    rest.is_empty().then_some(escaped)
}

/// The way out, if the field at `at` wouldn't get what the chart makes of the value itself.
fn fault(item: &Item, at: &Location, probed: Option<&str>) -> Option<&'static str> {
    let (Some(built), Some(probed)) = (item.root.at(at).and_then(Node::as_str), probed) else { return Some(COPY_HELP) };
    let is_data = item.is_secret() && item.root.keys_along(at).next() == Some(Some("data"));
    let decoded = |text| String::from_utf8(decode_base64(text).filter(|_| is_data)?).ok();
    let escaped = match decoded(built).zip(decoded(probed)) {
        Some((built, probed)) => escaped_references(&built, &probed),
        None if is_data && !says_encoded(&built.into()) => {
            return Some("the chart takes this value for base64: add `| encoded` to the reference in its values");
        }
        None => escaped_references(built, probed),
    };
    let Some(escaped) = escaped else { return Some(COPY_HELP) };
    // In a YAML or JSON file, the render itself sees to it that a value reads back.
    let is_safe = item.root.last_key(at).is_some_and(is_embedded_file)
        || escaped.iter().all(|reference| reference.ends_with("|jsonString)"));
    (!is_safe)
        .then_some("the chart escapes only the reference's text: add `| jsonString` to the reference in its values")
}

/// `probed` is the output with probes. It is None if the chart has refused them.
pub fn alterations(output: &Source, probed: Option<&Source>, made_up: &Spans) -> Vec<Problem> {
    let Some(probed) = probed else {
        let problem =
            problem!(AlteredValue, "the chart looks into the text of a reference that is resolved only later");
        return vec![problem.help("if it only checks the value, waive `altered-value`")];
    };
    let (spans, mut twins) = (Spans::differing(output, probed).without(made_up), HashMap::new());
    for_each_pair(output, probed, &mut |node, twin| {
        let span = node.entry_span().filter(|span| spans.0.contains(span));
        twins.extend(span.zip(twin.and_then(Node::as_str).map(str::to_owned)));
    });
    let of_item = |item: &Item| {
        spans.find_in(item).into_iter().filter(|at| !is_checksum(item, at)).find_map(|at| {
            let twin = item.root.at(&at).and_then(|node| twins.get(&node.entry_span()?));
            let help = fault(item, &at, twin.map(String::as_str))?;
            let field = format!("{} of {}", Path::of_location(&item.root, &at), item.reference());
            let problem = problem!(
                AlteredValue,
                "the chart makes {field} from the text of a reference that is resolved only later"
            );
            Some(problem.help(help))
        })
    };
    output.items(&mut Sink::default()).iter().filter_map(of_item).collect()
}
