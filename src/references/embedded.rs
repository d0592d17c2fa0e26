//! YAML and JSON files that are held in strings.

use serde::de::IgnoredAny;

use super::syntax::{Piece, pieces};
use crate::diagnostics::{Code, Problem, problem};
use crate::yaml::{self, Layout, Node, Path, Segment, Value, to_json, to_yaml};

/// A string whose key says that it is a YAML or JSON file.
pub struct EmbeddedFile<'f> {
    name: &'f str,
    is_json: bool,
}

impl<'f> EmbeddedFile<'f> {
    pub fn named(name: &'f str) -> Option<Self> {
        let extension = name.rsplit_once('.')?.1;
        let is = |wanted: &str| extension.eq_ignore_ascii_case(wanted);
        (is("yaml") || is("yml") || is("json")).then(|| Self { name, is_json: is("json") })
    }

    /// The line of the first syntax error. The error itself could quote a secret.
    fn broken_line(&self, text: &str) -> Option<usize> {
        if self.is_json {
            let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
            return values.find_map(Result::err).map(|error| error.line());
        }
        yaml::parse(text).into_iter().find_map(Result::err).map(|error| line_at(text, error.at))
    }

    /// Fails if `template` parsed before the values went in, and `filled` doesn't.
    pub fn refuse_broken(&self, template: &str, filled: &str) -> Result<(), Problem> {
        // A whole file that comes from one reference is as its source has it, and there is no text around it to break.
        if matches!(pieces(template.trim())[..], [Piece::Reference(_)]) {
            return Ok(());
        }
        let Some(line) = self.broken_line(filled) else { return Ok(()) };
        if self.broken_line(&without_references(template)).is_some() && self.broken_line(template).is_some() {
            return Ok(());
        }
        let (syntax, help) = if self.is_json {
            (
                "JSON",
                "write the reference without quotes around it and add `| quote`, or add `| jsonString` inside quotes",
            )
        } else {
            (
                "YAML",
                "add `| indent` to a reference that gives several lines, or `| quote` to make it one quoted string",
            )
        };
        let message = format!("with the values in it, `{}` is no longer valid {syntax}, at its line {line}", self.name);
        Err(Problem::new(Code::BrokenEmbeddedFile, message).help(help))
    }
}

fn line_at(text: &str, at: usize) -> usize {
    text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1
}

/// `template` with a value in place of each reference that YAML and JSON take anywhere.
pub fn without_references(template: &str) -> String {
    let text = |piece| match piece {
        Piece::Text(text) | Piece::Malformed(text, _) => text,
        Piece::Reference(_) => "1",
    };
    pieces(template).into_iter().map(text).collect()
}

/// The new text, and a warning if the edit may not be what was meant.
type Edited = (String, Option<Problem>);

/// Sets `path` in the YAML or JSON that `text` holds, or with no value removes it. All other text stays.
pub fn set_inside(
    file: Option<EmbeddedFile>,
    text: &str,
    path: &Path,
    value: Option<&Value>,
) -> Result<Edited, Problem> {
    // The writer would take a BOM for indentation.
    let (bom, text) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let invalid = |syntax, line| {
        problem!(EditFailed, "`inside` needs {syntax}, and this text has a syntax error at its line {line}")
    };
    let json = file.filter(|file| file.is_json);
    if let Some(line) = json.as_ref().and_then(|file| file.broken_line(text)) {
        return Err(invalid("JSON", line));
    }
    let documents = yaml::parse(text).into_iter().collect::<Result<Vec<_>, _>>();
    let mut documents = documents.map_err(|error| invalid("YAML or JSON", line_at(text, error.at)))?;
    let mut roots = documents.iter_mut().map(|document| &mut document.root).filter(|root| !root.is_null());
    let written = roots.next();
    // Takes the edit if the text holds no document yet.
    let mut fresh = Value::null();
    if roots.next().is_some() {
        return Err(problem!(EditFailed, "`inside` needs one document, and this text has several"));
    } else if written.as_ref().is_some_and(|root| !root.is_collection()) {
        let message = "`inside` needs YAML or JSON with a map or a list, and this text has neither";
        return Err(Problem::new(Code::EditFailed, message));
    }
    let warning = edit(written.unwrap_or(&mut fresh), text, path, value)?;
    if json.is_some() && !fresh.is_null() {
        return Ok(([bom, &to_json(&fresh)].concat(), warning));
    }
    let mut edited = String::new();
    documents.iter().for_each(|document| document.write(&mut edited, &Layout::default));
    if !fresh.is_null() {
        edited.extend([if edited.is_empty() || edited.ends_with('\n') { "" } else { "\n" }, &to_yaml(&fresh)]);
    }
    Ok(([bom, &edited].concat(), warning))
}

/// Gives a warning, if the edit may not be what was meant.
fn edit(root: &mut Node, text: &str, path: &Path, value: Option<&Value>) -> Result<Option<Problem>, Problem> {
    let as_read = with_keys_as_read(path, root, text);
    let places = as_read.find(root);
    let Some(value) = value else {
        root.remove_all(places);
        return Ok(None);
    };
    let is_typed =
        |at: &Vec<usize>| root.at(at).is_some_and(|old| old.as_str().is_none() && old.scalar_text().is_some());
    let is_retyped = value.as_str().is_some() && places.iter().any(is_typed);
    let set =
        as_read.set(root, value).map_err(|cause| problem!(EditFailed, "can't set {path} inside this text: {cause}"))?;
    Ok(if set.is_empty() {
        Some(problem!(UnmatchedRule, "{path} matches no field inside this text"))
    } else if is_retyped {
        let problem = problem!(RetypedValue, "a string replaces the number or boolean at {path} inside this text");
        Some(problem.help("to keep the type, add `| number` or `| boolean`"))
    } else {
        let problem = problem!(RetypedValue, "the number or boolean for {path} inside this text loses its spelling");
        (value.written_text() != value.scalar_text()).then(|| problem.help("if it is text, quote it or add `| string`"))
    })
}

/// We read YAML as Kubernetes does, to which the key `on` is `true`. A path names a key as the text spells it.
fn with_keys_as_read(path: &Path, root: &Node, text: &str) -> Path {
    let mut as_read = Path::default();
    for segment in &path.0 {
        let parents = as_read.find(root);
        let mut entries = parents.iter().filter_map(|at| root.at(at)).flat_map(Node::entries);
        let spelling = |value: &Node| Some(text.get(value.entry_span()?)?.split_once(':')?.0.trim_end());
        let spelt = entries.find(|entry| matches!(segment, Segment::Key(key) if spelling(&entry.value) == Some(key)));
        as_read.0.push(spelt.map_or_else(|| segment.clone(), |entry| Segment::Key(entry.key.to_string())));
    }
    as_read
}
