//! Ties a message to a field of an object, and to that field's line in the source.

use std::borrow::Cow;

use memchr::memmem;

use super::item::Item;
use crate::diagnostics::{Code, Diagnostic, MASK, Place, Problem, Sink, Snippet, Subject, Waiver};
use crate::yaml::{Location, Node, Path};

const WAIVE: &str = "prerender.krm/waive";
/// Searching a longer value for each of its references would take quadratic time, so only its start is searched.
const LONGEST_SEARCHED: usize = 512 << 10;

impl Item<'_> {
    /// A message about the field at `location`, or about the whole object if that is empty.
    pub fn diagnose(&self, location: &[usize], problem: Problem) -> Diagnostic {
        problem.about(self.subject(location, None))
    }

    /// A message that points at the key of the field at `location`, and doesn't show its value.
    pub fn diagnose_key(&self, location: &[usize], problem: Problem) -> Diagnostic {
        let mut subject = self.subject(location, None);
        subject.place = self.place_of_key(location).or(subject.place);
        problem.about(subject)
    }

    fn place_of_key(&self, location: &[usize]) -> Option<Place> {
        let (source, key) = (self.source?, self.root.last_key(location)?);
        let text = source.text();
        let entry = self.root.at(location)?.entry_span()?;
        let start = entry.start + usize::from(text[entry.start..].starts_with(['"', '\'']));
        let line = source.line_at(start).1;
        let lead = " ".repeat(text[line.start..start].chars().take(Snippet::MARGIN).count());
        let snippet = Snippet::new(&format!("{lead}{key}:"), lead.len()..lead.len() + key.len());
        text[start..line.end.max(start)].starts_with(key).then(|| source.place(start..start + key.len(), Some(snippet)))
    }

    /// Adds an error about the whole object, unless it repeats the last one: a failed read fails many objects alike.
    pub fn report_once(&self, problem: Problem, diagnostics: &mut Sink) {
        if diagnostics.last().is_none_or(|last| last.problem != problem) {
            diagnostics.push(self.diagnose(&[], problem));
        }
    }

    /// A message about the field that `keys` lead to, or the nearest one above it.
    pub fn diagnose_at(&self, keys: &[&str], problem: Problem) -> Diagnostic {
        self.diagnose(&self.nearest(&Path::of_keys(keys)), problem)
    }

    /// The location of the longest start of `path` that exists.
    pub fn nearest(&self, path: &Path) -> Location {
        let mut prefixes = (0..=path.0.len()).rev().map(|length| Path(path.0[..length].to_vec()));
        prefixes.find_map(|prefix| prefix.find(&self.root).into_iter().next()).unwrap_or_default()
    }

    /// The field at `location`, or the text `needle` within it. The needle is shown even in a Secret.
    pub fn subject(&self, location: &[usize], needle: Option<&str>) -> Subject {
        Subject {
            object: Some(self.reference()),
            field: (!location.is_empty()).then(|| Path::of_location(&self.root, location)),
            place: self.place(location, needle),
            host_file: self.host_file(),
            renders: Vec::new(),
            waived: self.waived_codes(),
        }
    }

    fn waivers(&self) -> Vec<Result<Waiver, String>> {
        let list = self.root.dig(&["metadata", "annotations", WAIVE]).and_then(Node::written_text).unwrap_or_default();
        list.split(',').filter(|name| !name.trim().is_empty()).map(str::parse).collect()
    }

    /// The codes of the messages about this object that are to be only notes.
    pub fn waived_codes(&self) -> Vec<Code> {
        self.waivers().into_iter().flatten().map(Waiver::code).collect()
    }

    /// An exported object isn't checked, as it may have the codes of another release.
    pub fn refuse_invalid_waivers(&self) -> Option<Diagnostic> {
        let cause = self.waivers().into_iter().find_map(Result::err)?;
        // The cause quotes the annotation, and a Secret's annotations are never shown.
        let cause = if self.is_secret() { "this annotation names a code that can't be waived" } else { &cause };
        let problem = Problem::new(Code::InvalidWaiver, cause);
        (!self.came_from_server()).then(|| self.diagnose_at(&["metadata", "annotations", WAIVE], problem))
    }

    /// The file and index by kpt's annotations, or by kustomize's `originAnnotations`.
    pub fn host_file(&self) -> Option<(String, Option<i64>)> {
        let annotation = |name: &str| {
            let prefixes = ["internal.config.kubernetes.io/", "config.kubernetes.io/"];
            prefixes.iter().find_map(|prefix| self.annotation(&[prefix, name].concat()))
        };
        // kustomize names the file of a resource, and the kustomization of what it generated.
        let file_in =
            |line: &str| ["path: ", "configuredIn: "].iter().find_map(|key| line.strip_prefix(key)).map(str::to_owned);
        let origin = || annotation("origin")?.lines().find_map(file_in);
        let path = annotation("path").map(Cow::into_owned).or_else(origin)?;
        Some((path, annotation("index").and_then(|index| index.parse().ok())))
    }

    /// How far the line is indented on which the field at `location` starts.
    pub fn column_of(&self, location: &[usize]) -> usize {
        let Some((source, span)) = self.source.zip(self.root.at(location).and_then(|node| node.entry_span())) else {
            return 0;
        };
        let before = &source.text()[..span.start];
        before.len() - before.trim_end_matches([' ', '\t', '-']).len()
    }

    /// Where the field at `location` is written, or the text `needle` within it. A field that a step has added has the
    /// place of the nearest one above it.
    pub fn place(&self, location: &[usize], needle: Option<&str>) -> Option<Place> {
        let source = self.source?;
        let text = source.text();
        let (depth, node, entry, value) = (0..=location.len()).rev().find_map(|depth| {
            let node = self.root.at(&location[..depth])?;
            Some((depth, node, node.entry_span()?, node.value_span(text)?))
        })?;
        let searched = if value.len() > LONGEST_SEARCHED { Snippet::MARGIN } else { value.len() };
        let found = needle.and_then(|needle| {
            let start = value.start + memmem::find(&text.as_bytes()[value.start..][..searched], needle.as_bytes())?;
            Some(start..start + needle.len())
        });
        // Of a map or a list, only the key is pointed at and shown.
        let (whole, end) =
            if node.is_collection() { (entry.start..value.start, value.start) } else { (value.clone(), entry.end) };
        let span = found.clone().unwrap_or(whole);
        if depth == 0 || span.is_empty() || text[span.clone()].trim() == "-" {
            return Some(source.place(entry.start..entry.start, None));
        }

        // Only this entry is shown: the rest of the line may belong to a Secret.
        let line = source.line_at(span.start).1;
        let end = end.min(line.end);
        let highlight = span.start..span.end.min(end).min(text.floor_char_boundary(span.start + Snippet::MARGIN));
        let end = end.min(text.floor_char_boundary(highlight.end + Snippet::MARGIN));
        let mut start = entry.start.max(line.start);
        if !self.is_secret() {
            start = start.max(text.floor_char_boundary(span.start.saturating_sub(Snippet::MARGIN)));
        }
        let snippet = (highlight.start < highlight.end).then(|| {
            let mut lead = " ".repeat(text[line.start..start].chars().take(Snippet::MARGIN).count());
            let (visible, tail) = if self.is_secret() && !node.is_collection() {
                let key_end = value.start.clamp(start, highlight.start);
                lead.extend([&text[start..key_end], if key_end < highlight.start { MASK } else { "" }]);
                let visible = if found.is_some() { &text[highlight.clone()] } else { MASK };
                (visible, if highlight.end < end { MASK } else { "" })
            } else {
                lead.push_str(&text[start..highlight.start]);
                (&text[highlight.clone()], &text[highlight.end..end])
            };
            Snippet::new(&[&lead, visible, tail].concat(), lead.len()..lead.len() + visible.len())
        });
        // The length of a Secret's value is not to be shown either.
        let is_hidden = self.is_secret() && found.is_none();
        Some(source.place(if is_hidden { span.start..span.start } else { span }, snippet))
    }
}
