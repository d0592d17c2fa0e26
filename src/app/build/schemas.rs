//! Helm reads any file that a chart's `values.schema.json` refers to, and quotes it in its errors.

use std::path::Path;

use serde_json::Value as Json;
use walkdir::WalkDir;

use super::workspace::Workspace;
use crate::diagnostics::{Problem, problem};

/// Refuses a schema in the workspace that refers to a file. Tells whether there are archives, which it can't look into.
pub fn admit(workspace: &Workspace) -> Result<bool, Problem> {
    let copy = workspace.scratch("repository");
    let mut has_archives = false;
    for entry in WalkDir::new(&copy).into_iter().flatten() {
        has_archives |= entry.path().extension().is_some_and(|extension| extension == "tgz");
        if entry.file_name() != "values.schema.json" {
            continue;
        }
        let Ok(bytes) = std::fs::read(entry.path()) else { continue };
        let name = entry.path().strip_prefix(&copy).unwrap_or(Path::new("")).display();
        // With Landlock to stop it, a relative address may be left to Helm: it can name a part of the same schema.
        let may_be_relative = workspace.has_landlock();
        match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)) {
            Ok(schema) if names_file(&schema, may_be_relative) => {
                return Err(problem!(OutsideRepository, "a `$ref` in {name} leaves the repository"));
            }
            Err(error) if !may_be_relative && !bytes.is_empty() => {
                return Err(problem!(InvalidSyntax, "{name} is not valid JSON: {error}"));
            }
            _ => {}
        }
    }
    Ok(has_archives)
}

fn names_file(schema: &Json, may_be_relative: bool) -> bool {
    let is_file = |key: &str, address: &str| {
        let is_remote = address.starts_with("http://") || address.starts_with("https://");
        let is_loaded = matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef" | "$schema");
        let is_harmless = may_be_relative || is_remote || address.starts_with('#');
        is_loaded && (address.to_lowercase().starts_with("file:") || !is_harmless)
    };
    match schema {
        Json::Object(fields) => fields.iter().any(|(key, value)| {
            value.as_str().map_or_else(|| names_file(value, may_be_relative), |address| is_file(key, address))
        }),
        Json::Array(items) => items.iter().any(|item| names_file(item, may_be_relative)),
        _ => false,
    }
}
