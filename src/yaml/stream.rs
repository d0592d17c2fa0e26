//! Splits a file into documents, each of which parses, fails and is written on its own.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use rayon::prelude::*;

use super::document::{Document, Syntax};
use super::error::SyntaxError;
use super::json::{JsonParser, JsonText};
use super::laziness::Laziness;
use super::node::Value;
use super::survey::{Survey, has_odd_character};
use super::text::is_space;
use super::{dialect, events, memory, quick};

/// Below this many bytes, starting threads takes longer than parsing.
const WORTH_THREADS: usize = 256 << 10;

/// Parses a YAML stream, or one or more JSON values. The text must be shorter than 4 GiB.
pub fn parse(text: &str) -> Vec<Result<Document<'_>, SyntaxError>> {
    parse_in_run(text, &AtomicUsize::new(0), None)
}

/// The first place in each document that kubectl would refuse, though we read it.
pub fn refused_by_kubectl(text: &str) -> Vec<SyntaxError> {
    let is_json = text.trim_start().starts_with(['{', '[']) && parse_json(text, None).is_ok();
    let may_have = |range: &Range<usize>| !is_json && text[range.clone()].contains(['\t', '{', '[', '&']);
    let refusal = |range: Range<usize>| {
        let in_content = || may_have(&range).then(|| events::refusal(text, range.clone()))?;
        Some(dialect::of_separators(text, range.clone()).or_else(in_content)?.within(range))
    };
    Survey::of(text).documents.into_iter().filter_map(refusal).collect()
}

/// What aliases have expanded to so far. The files of one run share it, so that the limit holds for all together.
#[derive(Default)]
pub struct AliasBudget(AtomicUsize);

/// As `parse`, for one of several files.
pub fn parse_with_budget<'a>(text: &'a str, budget: &mut AliasBudget) -> Vec<Result<Document<'a>, SyntaxError>> {
    parse_in_run(text, &budget.0, None)
}

pub fn parse_in_run<'a>(
    text: &'a str,
    expanded: &AtomicUsize,
    laziness: Option<&Laziness>,
) -> Vec<Result<Document<'a>, SyntaxError>> {
    let start = text.trim_start_matches([' ', '\t', '\r', '\n']);
    if !start.starts_with(['{', '[']) {
        return parse_yaml(text, expanded, laziness);
    }
    let json_error = match parse_json(text, laziness) {
        Ok(documents) => return documents.into_iter().map(Ok).collect(),
        Err(error) if error.is_too_large() => return vec![Err(error)],
        Err(error) => error.within(0..text.len()),
    };
    // Flow YAML starts as JSON does.
    let documents = parse_yaml(text, expanded, laziness);
    let meant_as_json = start[1..].trim_start().starts_with('"') && documents.first().is_some_and(Result::is_err);
    if meant_as_json { vec![Err(json_error)] } else { documents }
}

/// Parses text that holds at most one YAML or JSON value.
pub fn parse_value(text: &str) -> Result<Value, SyntaxError> {
    let mut value = None;
    for document in parse(text) {
        let document = document?;
        if !document.root.is_null() && value.replace(document.root.to_value()).is_some() {
            return Err(SyntaxError::new(document.range.start, "expected one document, and found more"));
        }
    }
    Ok(value.unwrap_or_else(Value::null))
}

fn parse_json<'a>(text: &'a str, laziness: Option<&Laziness>) -> Result<Vec<Document<'a>>, SyntaxError> {
    let (mut parser, mut documents, mut start) = (JsonParser::new(text), Vec::new(), 0);
    parser.lazy = laziness.map(|laziness| Arc::new(JsonText(laziness.clone())));
    while start < text.len() {
        memory::admit_growth(&documents).map_err(|cause| SyntaxError::exhausted(start, &cause))?;
        let root = parser.value(0)?;
        parser.at_end();
        documents.push(Document { root, syntax: Syntax::Json, file: text, range: start..parser.at });
        start = parser.at;
    }
    Ok(documents)
}

fn parse_yaml<'a>(
    text: &'a str,
    expanded: &AtomicUsize,
    laziness: Option<&Laziness>,
) -> Vec<Result<Document<'a>, SyntaxError>> {
    /// About what a run needs for each document, beyond its tree.
    const BYTES_PER_DOCUMENT: usize = 400;
    const DOCUMENTS_BETWEEN_CHECKS: usize = 1 << 14;
    let survey = Survey::of(text);
    let parse_one = |lazy: &mut Option<quick::Lazy>, range: &Range<usize>| {
        let is_odd = !survey.is_free_of_odd_characters && has_odd_character(text, range.clone());
        (if is_odd { None } else { quick::parse_document(text, range.clone(), lazy.as_ref()) })
            .map_or_else(
                || {
                    refuse_control_characters(text, range.clone())
                        .and_then(|()| events::parse_document(text, range.clone(), expanded))
                },
                Ok,
            )
            .map(|root| Document { root, syntax: Syntax::Yaml, file: text, range: range.clone() })
            .map_err(|error| error.within(range.clone()))
    };
    let (ranges, lazy) = (&survey.documents, || laziness.map(quick::Lazy::new));
    if text.len() < WORTH_THREADS {
        let mut lazy = lazy();
        return ranges.iter().map(|range| parse_one(&mut lazy, range)).collect();
    }
    let mut documents = Vec::new();
    for batch in ranges.chunks(DOCUMENTS_BETWEEN_CHECKS) {
        if let Err(cause) = memory::admit(ranges.len() * BYTES_PER_DOCUMENT - documents.len() * size_of::<Document>()) {
            return vec![Err(SyntaxError::exhausted(batch[0].start, &cause))];
        }
        documents.reserve_exact(ranges.len() - documents.len());
        documents.par_extend(batch.par_iter().map_init(lazy, parse_one));
    }
    documents
}

fn refuse_control_characters(text: &str, range: Range<usize>) -> Result<(), SyntaxError> {
    let bytes = &text.as_bytes()[range.clone()];
    let is_control = |byte: u8| (byte < b' ' && !is_space(byte)) || byte == 0x7f;
    if let Some(at) = bytes.iter().position(|&byte| is_control(byte)) {
        return Err(SyntaxError::new(
            range.start + at,
            "YAML doesn't allow this control character; escape it in double quotes",
        ));
    }
    match memchr::memchr_iter(b'\r', bytes).find(|&at| bytes.get(at + 1) != Some(&b'\n')) {
        Some(at) => {
            Err(SyntaxError::new(range.start + at, "a carriage return without a line feed; use LF or CRLF line ends"))
        }
        None => Ok(()),
    }
}
