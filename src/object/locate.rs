//! Ties a message to a field of an object, and to that field's line in the source.

use std::borrow::Cow;

use super::item::Item;
use crate::diagnostics::{Code, Diagnostic, MASK, Place, Problem, Sink, Snippet, Subject, Waiver};
use crate::yaml::{Location, Node, Path};

const WAIVE: &str = "prerender.krm/waive";
const LONGEST_SEARCHED: usize = 512 << 10;

impl Item<'_> {
    /// A message about the field at `location`, or about the whole object if that is empty.
    pub fn diagnose(&self, location: &[usize], problem: Problem) -> Diagnostic {
        problem.about(self.subject(location, None))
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

    /// An exported object is let be: it may have the codes of another release.
    pub fn refuse_invalid_waivers(&self) -> Option<Diagnostic> {
        let cause = self.waivers().into_iter().find_map(Result::err)?;
        let problem = Problem::new(Code::InvalidWaiver, cause);
        (!self.came_from_server()).then(|| self.diagnose_at(&["metadata", "annotations", WAIVE], problem))
    }

    /// The file and index by kpt's annotations, or by kustomize's `originAnnotations`.
    pub fn host_file(&self) -> Option<(String, Option<i64>)> {
        let annotation = |name: &str| {
            ["internal.config.kubernetes.io/", "config.kubernetes.io/"]
                .iter()
                .find_map(|prefix| self.annotation(&[prefix, name].concat()))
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
        source.text().as_bytes()[..span.start]
            .iter()
            .rev()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'-'))
            .count()
    }

    pub fn place(&self, location: &[usize], needle: Option<&str>) -> Option<Place> {
        let source = self.source?;
        let text = source.text();
        let ancestors = (0..=location.len()).rev().filter_map(|depth| Some((depth, self.root.at(&location[..depth])?)));
        let (depth, entry, value, node) = ancestors
            .filter_map(|(depth, node)| Some((depth, node.entry_span()?, node.value_span(text)?, node)))
            .next()?;
        let found = needle.and_then(|needle| {
            // Searching a very long value for each of its references would take quadratic time.
            let searched =
                if value.len() > LONGEST_SEARCHED { value.start..value.start + Snippet::MARGIN } else { value.clone() };
            memchr::memmem::find(text.as_bytes().get(searched)?, needle.as_bytes())
                .map(|at| value.start + at..value.start + at + needle.len())
        });
        let highlight =
            found.clone().unwrap_or(if node.is_collection() { entry.start..value.start } else { value.clone() });
        if depth == 0 || highlight.is_empty() || text[highlight.clone()].trim() == "-" {
            return Some(source.place(entry.start..entry.start, None));
        }
        // The length of a Secret's value is not to be shown either.
        let span =
            if self.is_secret() && found.is_none() { highlight.start..highlight.start } else { highlight.clone() };
        // Only this entry is shown: the rest of the line may belong to a Secret.
        let line = source.line_at(highlight.start).1;
        let shown =
            line.start.max(entry.start)..line.end.min(if node.is_collection() { value.start } else { entry.end });
        let highlight = highlight.start..highlight.end.min(shown.end);
        let highlight = highlight.start..highlight.end.min(text.floor_char_boundary(highlight.start + Snippet::MARGIN));
        let start = if self.is_secret() {
            shown.start
        } else {
            shown.start.max(text.floor_char_boundary(highlight.start.saturating_sub(Snippet::MARGIN)))
        };
        let shown = start..shown.end.min(text.floor_char_boundary(highlight.end + Snippet::MARGIN));
        let snippet = (highlight.start < highlight.end).then(|| {
            let (lead, visible, tail) = if self.is_secret() && !node.is_collection() {
                let key_end = value.start.clamp(shown.start, highlight.start);
                let lead = [&text[shown.start..key_end], if key_end < highlight.start { MASK } else { "" }].concat();
                (
                    lead,
                    found.map_or(MASK, |_| &text[highlight.clone()]),
                    if highlight.end < shown.end { MASK } else { "" },
                )
            } else {
                (
                    text[shown.start..highlight.start].to_owned(),
                    &text[highlight.clone()],
                    &text[highlight.end..shown.end],
                )
            };
            let lead = " ".repeat(text[line.start..shown.start].chars().take(Snippet::MARGIN).count()) + &lead;
            Snippet::new(&[&lead, visible, tail].concat(), lead.len()..lead.len() + visible.len())
        });
        Some(source.place(span, snippet))
    }
}
