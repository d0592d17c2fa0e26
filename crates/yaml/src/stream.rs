//! Parses whole files, and chooses the parser for each document.

use std::ops::Range;

use crate::aliases::AliasBudget;
use crate::document::{Document, Syntax};
use crate::error::SyntaxError;
use crate::json::JsonParser;
use crate::node::{Node, Value};
use crate::{dialect, full, quick, split};

/// Parses a YAML stream, or one or more JSON values. The text must be shorter than 4 GiB.
pub fn parse(text: &str) -> Vec<Result<Document<'_>, SyntaxError>> {
    parse_with_budget(text, &mut AliasBudget::default())
}

/// For each document that this crate reads and kubectl refuses, the first place that kubectl objects to.
pub fn refused_by_kubectl(text: &str) -> Vec<SyntaxError> {
    let is_json = text.trim_start().starts_with(['{', '[']) && parse_json(text).is_ok();
    let refusal = |range: Range<usize>| {
        let mut refusal = dialect::separator_refusal(text, range.clone());
        // Every other objection needs one of these characters, and the full parser is slow.
        if refusal.is_none() && !is_json && text[range.clone()].contains(['\t', '{', '[', '&']) {
            refusal = full::kubectl_refusal(text, range.clone());
        }
        Some(refusal?.within(range))
    };
    split::documents(text).into_iter().filter_map(refusal).collect()
}

/// As [`parse`], for one of several files whose aliases count against one limit.
pub fn parse_with_budget<'a>(text: &'a str, budget: &mut AliasBudget) -> Vec<Result<Document<'a>, SyntaxError>> {
    let start = text.trim_start_matches([' ', '\t', '\r', '\n']);
    if !start.starts_with(['{', '[']) {
        return parse_yaml(text, budget);
    }
    let json_error = match parse_json(text) {
        Ok(documents) => return documents.into_iter().map(Ok).collect(),
        Err(error) => error.within(0..text.len()),
    };
    // YAML in flow style starts with a bracket too.
    let documents = parse_yaml(text, budget);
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

/// Reads one YAML document with the quick parser alone, so that a test can compare the two parsers.
///
/// None if [`parse`] would leave it to the full parser.
pub fn parse_with_quick_parser(document: &str) -> Option<Node<'_>> {
    quick::parse_document(document, 0..document.len())
}

/// Reads one YAML document with the full parser alone, so that a test can compare the two parsers.
pub fn parse_with_full_parser(document: &str) -> Result<Node<'_>, SyntaxError> {
    full::parse_document(document, 0..document.len(), &mut AliasBudget::default())
}

fn parse_json(text: &str) -> Result<Vec<Document<'_>>, SyntaxError> {
    let mut parser = JsonParser::new(text);
    let mut documents = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let root = parser.value(0)?;
        parser.at_end();
        documents.push(Document { root, syntax: Syntax::Json, file: text, range: start..parser.at });
        start = parser.at;
    }
    Ok(documents)
}

fn parse_yaml<'a>(text: &'a str, budget: &mut AliasBudget) -> Vec<Result<Document<'a>, SyntaxError>> {
    let mut documents = Vec::new();
    for range in split::documents(text) {
        let root = match quick::parse_document(text, range.clone()) {
            Some(root) => Ok(root),
            None => full::parse_document(text, range.clone(), budget),
        };
        let is_over_budget = root.as_ref().is_err_and(SyntaxError::is_too_large);
        documents.push(match root {
            Ok(root) => Ok(Document { root, syntax: Syntax::Yaml, file: text, range }),
            Err(error) => Err(error.within(range)),
        });
        if is_over_budget {
            break;
        }
    }
    documents
}
