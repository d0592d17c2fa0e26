//! Finds the file and line that a part of a build's output came from.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::written_fields::Wanted;
use crate::diagnostics::{Place, Sink, Snippet, Subject};
use crate::object::{OPENING, Source, files};
use crate::system::paths::{from_here, real_path};
use crate::yaml::{Node, Path as FieldPath, Segment};

/// How a reference starts, and how one of Flux's placeholders does.
const OPENINGS: [&str; 2] = [OPENING, "${"];

pub struct Authors {
    /// What messages call the output.
    output: String,
    folder: PathBuf,
    /// The real paths of the files that the build may have read.
    pub files: Vec<PathBuf>,
    texts: OnceLock<Vec<Written>>,
    /// For Helm, the number of each line at which a template's objects start, and its path in the chart.
    templates: Vec<(usize, String)>,
    manifests: OnceLock<Vec<Source>>,
}

/// A file with references.
struct Written {
    source: Source,
    /// The kind, the name, the path and the span of each field that has one.
    fields: Vec<(String, String, FieldPath, Range<usize>)>,
}

fn has_opening(text: &str) -> bool {
    OPENINGS.iter().any(|start| text.contains(start))
}

impl Written {
    fn new(source: Source) -> Self {
        let mut fields = Vec::new();
        for item in source.items(&mut Sink::default()) {
            for at in item.root.find_all(&|node| node.as_str().is_some_and(has_opening)) {
                let (kind, name, path) =
                    (item.kind().into(), item.name().into(), FieldPath::of_location(&item.root, &at));
                fields.extend(item.root.at(&at).and_then(Node::entry_span).map(|span| (kind, name, path, span)));
            }
        }
        Self { source, fields }
    }

    /// Where the subject's own field has the `reference`, and how much of the object's name is as it was written.
    fn find(&self, subject: &Subject, reference: &str) -> Option<(usize, usize)> {
        let (object, field) = (subject.object.as_ref()?, subject.field.as_ref()?);
        let fitting = self.fields.iter().filter(|(kind, _, path, _)| *kind == object.kind && path == field);
        let found = fitting.filter_map(|(_, name, _, span)| {
            let likeness = if object.name.contains(name) { name.len() } else { has_opening(name).then_some(0)? };
            Some((likeness, span.start + self.source.text()[span.clone()].find(reference)?))
        });
        found.max()
    }
}

/// A real path, written as the user has written `folder`: from the working folder, or whole.
pub fn shown_as(folder: &Path, real: &Path) -> PathBuf {
    if folder.is_absolute() { real.to_owned() } else { from_here(real) }
}

impl Authors {
    pub fn new(output: &Source, folder: &Path, mut files: Vec<PathBuf>) -> Self {
        let top = real_path(folder);
        files.retain(|file| file.extension().is_none_or(|extension| extension != "md"));
        files.sort_by_cached_key(|file| (!file.starts_with(&top), file.clone()));
        let template = |(number, line): (usize, &str)| {
            Some((number, line.strip_prefix("# Source: ")?.split_once('/')?.1.to_owned()))
        };
        let templates = output.text().lines().enumerate().filter_map(template).collect();
        let (texts, manifests) = Default::default();
        Self { output: output.name.clone(), folder: folder.to_owned(), files, texts, templates, manifests }
    }

    /// For a message that `relocate` has left in the output.
    pub fn relocate_field(&self, subject: &mut Subject) {
        let (Some(place), Some(object)) = (&subject.place, &subject.object) else { return };
        if place.file != self.output {
            return;
        }
        let shown = place.snippet.as_ref().and_then(|snippet| snippet.text.get(snippet.highlight.clone()));
        let field = subject.field.clone().unwrap_or_default();
        // A message about a key highlights that key, and not its value.
        let is_key = |text: &str| {
            text.trim_end().ends_with(':') || matches!(field.0.last(), Some(Segment::Key(key)) if **key == *text)
        };
        let text = shown.map(|text| text.trim_matches(['"', '\''])).filter(|text| !is_key(text));
        let wanted = Wanted { object, field: &field, text };
        let read = |file: &PathBuf| files::read(&shown_as(&self.folder, file)).ok();
        let is_plain = |file: &&PathBuf| {
            files::has_manifest_extension(file)
                && (self.templates.is_empty() || !file.iter().any(|part| part == "templates"))
        };
        let sources = self.manifests.get_or_init(|| self.files.iter().filter(is_plain).filter_map(read).collect());
        let found = match self.templates.iter().rfind(|(number, _)| *number < place.line) {
            Some((_, template)) => {
                // The chart's own values come last, since all others beat them.
                let (own, others): (Vec<_>, Vec<_>) =
                    sources.iter().partition(|file| file.name.ends_with("/values.yaml"));
                let in_values = others.into_iter().chain(own).find_map(|source| wanted.in_values(source));
                in_values.or_else(|| {
                    Some(wanted.in_template(&read(self.files.iter().find(|file| file.ends_with(template))?)?))
                })
            }
            None => {
                let origin = subject.host_file.as_ref().map(|(path, _)| path);
                let found = sources.iter().filter_map(|source| wanted.in_object(source));
                let is_origin = |place: &Place| Some(&place.file) == origin;
                let best =
                    found.max_by_key(|((has_value, name, path), place)| (*has_value, is_origin(place), *name, *path));
                // A value that a kustomization itself has set is in no manifest.
                best.filter(|((has_value, ..), _)| *has_value || text.is_none()).map(|(_, place)| place)
            }
        };
        if found.is_some() {
            (subject.place, subject.host_file) = (found, None);
        }
    }

    /// Points a message at the author's file. kustomize names the file, and a search for the reference gives the line.
    pub fn relocate(&self, subject: &mut Subject) {
        let Some(place) = subject.place.clone().filter(|place| place.file == self.output) else { return };
        let origin = subject.host_file.as_ref().map(|(path, _)| real_path(&self.folder.join(path)));
        let origin = origin.filter(|file| self.files.contains(file));
        let origin = origin.map(|file| shown_as(&self.folder, &file).display().to_string());
        if let Some(origin) = &origin {
            subject.host_file = Some((origin.clone(), None));
        }
        let highlighted = place.snippet.as_ref().and_then(|snippet| snippet.text.get(snippet.highlight.clone()));
        let Some(reference) = highlighted.filter(|text| OPENINGS.iter().any(|start| text.starts_with(start))) else {
            return;
        };
        let read = |file: &PathBuf| {
            files::read(&shown_as(&self.folder, file)).ok().filter(|source| has_opening(source.text()))
        };
        let texts = self.texts.get_or_init(|| self.files.iter().filter_map(read).map(Written::new).collect());
        let is_origin = |source: &Source| Some(&source.name) == origin.as_ref();
        let in_own_field = texts.iter().rev().filter_map(|text| Some((&text.source, text.find(subject, reference)?)));
        let in_own_field = in_own_field.max_by_key(|(source, (likeness, _))| (is_origin(source), *likeness));
        // A patch or a generator has it at another path.
        let sources = texts.iter().map(|text| &text.source);
        let mut anywhere = sources.clone().filter(|source| is_origin(source)).chain(sources);
        let found = in_own_field.map(|(source, (_, at))| (source, at));
        let found = found.or_else(|| anywhere.find_map(|source| Some((source, source.text().find(reference)?))));
        if let Some((source, at)) = found {
            // Only the reference is shown: the rest of the line may be a generator's password.
            let lead = " ".repeat(source.text()[source.line_at(at).1.start..at].chars().take(Snippet::MARGIN).count());
            let snippet = Snippet::new(&[&lead, reference].concat(), lead.len()..lead.len() + reference.len());
            subject.place = Some(source.place(at..at + reference.len(), Some(snippet)));
            subject.host_file = None;
        }
    }
}
