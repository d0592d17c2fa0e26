//! YAML and JSON files that are held in strings.

use serde::de::IgnoredAny;

use super::numbers::{is_ambiguous, number};
use super::placement::asks_for_text;
use super::read_back::{self, Part};
use super::syntax::{Piece, pieces};
use crate::diagnostics::{Code, Problem, problem};
use crate::object::{OPENING, unmatched_path};
use crate::yaml::{self, Content, Layout, Node, Path, Segment, Value, to_json, to_yaml};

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

    /// Quotes the values that need it. Fails if a program that reads the file would still get one of them changed.
    pub fn protect(&self, parts: &mut [Part]) -> Result<(), Problem> {
        if read_back::protect(parts, self.is_json) {
            return Ok(());
        }
        let help = "make the reference a whole value, without quotes, and add `| quote`; inside double quotes, add \
            `| jsonString`; if the value is meant as YAML, add `| indent`";
        Err(problem!(AlteredValue, "a program that parses `{}` would not get a value as it is", self.name).help(help))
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

pub fn is_embedded_file(key: &str) -> bool {
    EmbeddedFile::named(key).is_some()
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

/// An edit of the YAML or JSON in a string.
pub struct Edit<'e> {
    pub path: &'e Path,
    /// None removes the field.
    pub value: Option<&'e Value>,
    /// What the rule has in the value's place.
    pub template: &'e Node<'e>,
}

/// Gives `text` with the edit made, and all else as it was. Also gives an error if the path matches no field.
pub fn set_inside(file: Option<EmbeddedFile>, text: &str, edit: &Edit) -> Result<(String, Option<Problem>), Problem> {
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
    let unmatched = edit.apply(written.unwrap_or(&mut fresh), text)?;
    if json.is_some() && !fresh.is_null() {
        return Ok(([bom, &to_json(&fresh)].concat(), unmatched));
    }
    let mut edited = String::new();
    documents.iter().for_each(|document| document.write(&mut edited, &Layout::default));
    if !fresh.is_null() {
        edited.extend([if edited.is_empty() || edited.ends_with('\n') { "" } else { "\n" }, &to_yaml(&fresh)]);
    }
    Ok(([bom, &edited].concat(), unmatched))
}

impl Edit<'_> {
    fn apply(&self, root: &mut Node, text: &str) -> Result<Option<Problem>, Problem> {
        let path = with_keys_as_read(self.path, root, text);
        let places = path.find(root);
        let Some(value) = self.value else {
            root.remove_all(places);
            return Ok(None);
        };
        let replaced = places.iter().filter_map(|at| Some((at, root.at(at)?)));
        let fitted =
            replaced.map(|(at, old)| Ok((at, self.fitted(value, Some(old))?))).collect::<Result<Vec<_>, Problem>>()?;
        let failure = |cause| problem!(EditFailed, "can't set {} inside this text: {cause}", self.path);
        let set = path.set(root, &self.fitted(value, None)?).map_err(failure)?;
        fitted.into_iter().for_each(|(at, value)| root.replace_at(at, value));
        Ok(if set.is_empty() {
            unmatched_path(&path, &[root]).map(|problem| problem.prefixed("inside this text, "))
        } else {
            None
        })
    }

    /// A file has no schema, so the value that is replaced says which type its program takes.
    fn fitted(&self, value: &Value, old: Option<&Node>) -> Result<Value, Problem> {
        let is_number = |node: &Node| matches!(node.content(), Content::Int(_) | Content::Float(_));
        let typed = old.filter(|old| is_number(old) || old.as_bool().is_some());
        let (Some(old), Some(text), false) = (typed, value.as_str().map(str::trim), asks_for_text(self.template))
        else {
            // A number is written in its shortest form, which would turn the version 1.10 into 1.1.
            let is_spelt_oddly = value.written_text() != value.scalar_text() && is_number(value);
            let spelling = value.written_text().filter(|_| is_spelt_oddly && typed.is_none());
            return Ok(spelling.map_or_else(|| value.clone(), |text| Value::from(&*text).marked_like(value)));
        };
        let converted = match is_number(old) {
            true => number(text).filter(|_| !is_ambiguous(text)),
            false => text.to_lowercase().parse::<bool>().ok().map(Value::from),
        };
        match converted {
            Some(converted) => Ok(converted.marked_like(value)),
            None if !self.template.as_str().is_some_and(|text| text.contains(OPENING)) => Ok(value.clone()),
            None => {
                Err(problem!(WrongType, "{} inside this text is {}, and the value isn't", self.path, old.type_name())
                    .help("to write text there, add `| string`"))
            }
        }
    }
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
