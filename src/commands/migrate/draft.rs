//! One file that is being migrated: the values that its documents should get, and the smallest edits that give them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::field::FieldType;
use super::template::{Template, Unconvertible};
use crate::diagnostics::{Problem, Sink, problem};
use crate::kinds::ChildKey;
use crate::object::{Item, Source, is_list};
use crate::system::paths::real_path;
use crate::yaml::{self, Document, Location, Node, Syntax, Value, to_pretty_json, to_yaml};

/// A document's number, and a location in it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Spot(pub usize, pub Location);

/// An object that takes the place of its wrapper, such as an OpenShift Template.
#[derive(Clone)]
pub enum Child {
    At(Spot),
    Text(String),
}

pub struct Draft<'d> {
    pub source: &'d Source,
    documents: Vec<Document<'d>>,
    /// The value that each document should have in the end.
    wanted: Vec<Value>,
    /// For the start of each replaced range of the text: its end, and the new text.
    patches: BTreeMap<usize, (usize, String)>,
    /// What replaces each wrapper.
    unwrapped: HashMap<Spot, Vec<Child>>,
    /// A comment to put at the start of a document.
    headings: HashMap<usize, &'static str>,
    /// For a file that isn't edited as YAML.
    new_text: Option<String>,
    pub diagnostics: Sink,
}

impl Spot {
    pub fn is_within(&self, outer: &Self) -> bool {
        self.0 == outer.0 && self.1.starts_with(&outer.1)
    }

    fn child(&self, index: usize) -> Self {
        Self(self.0, [&self.1[..], &[index]].concat())
    }
}

impl<'d> Draft<'d> {
    /// Documents that don't parse are left out. Reading the input has reported them.
    pub fn new(source: &'d Source) -> Self {
        let documents: Vec<Document> = yaml::parse(source.text()).into_iter().flatten().collect();
        let wanted = documents.iter().map(|document| document.root.to_value()).collect();
        let (patches, unwrapped, headings, new_text, diagnostics) = Default::default();
        Self { source, documents, wanted, patches, unwrapped, headings, new_text, diagnostics }
    }

    /// None for stdin.
    pub fn real_path(&self) -> Option<PathBuf> {
        self.source.path.as_deref().map(real_path)
    }

    /// The node as the author wrote it, before any edit.
    pub fn node(&self, Spot(document, location): &Spot) -> &Node<'d> {
        let root = &self.documents[*document].root;
        root.at(location).unwrap_or(root)
    }

    pub fn wanted(&mut self, Spot(document, location): &Spot) -> Option<&mut Value> {
        self.wanted[*document].at_mut(location)
    }

    pub fn document(&self, spot: &Spot) -> &Document<'d> {
        &self.documents[spot.0]
    }

    pub fn item(&self, spot: &Spot) -> Item<'static> {
        Item::from_value(self.node(spot).to_value())
    }

    pub fn find(&self, spot: &Spot, keys: &[&str]) -> Option<Spot> {
        Some(Spot(spot.0, [spot.1.clone(), self.node(spot).locate(keys)?].concat()))
    }

    pub fn children(&self, spot: &Spot, keys: &[&str]) -> Vec<Spot> {
        let Some(parent) = self.find(spot, keys) else { return Vec::new() };
        (0..self.node(&parent).child_count()).map(|index| parent.child(index)).collect()
    }

    /// None for an item of a list.
    pub fn key(&self, Spot(document, location): &Spot) -> Option<String> {
        let (index, parent) = location.split_last()?;
        self.documents[*document].root.at(parent)?.key_at(*index).map(str::to_owned)
    }

    /// The object at `spot`, or the items if it is a List.
    fn objects_at(&self, spot: Spot) -> Vec<Spot> {
        match self.node(&spot) {
            node if is_list(node) => self.objects_in(&spot, &["items"]),
            node if node.is_null() => Vec::new(),
            _ => vec![spot],
        }
    }

    /// The objects of the list that `keys` lead to.
    pub fn objects_in(&self, spot: &Spot, keys: &[&str]) -> Vec<Spot> {
        self.children(spot, keys).into_iter().flat_map(|child| self.objects_at(child)).collect()
    }

    pub fn objects(&self) -> Vec<Spot> {
        (0..self.documents.len()).flat_map(|number| self.objects_at(Spot(number, Location::new()))).collect()
    }

    pub fn report(&mut self, spot: &Spot, problem: Problem) {
        self.report_at(spot, "", problem);
    }

    /// Points at the line that has `needle`, and doesn't quote it: it may hold a password.
    pub fn report_at(&mut self, spot: &Spot, needle: &str, problem: Problem) {
        let span = self.node(spot).entry_span().unwrap_or_default();
        let start = span.start + self.source.text()[span].find(needle).unwrap_or(0);
        self.diagnostics.push(problem.at(Some(self.source.place(start..start, None))));
    }

    /// Gives what was parsed from the string at `spot`, or else reports why that failed.
    pub fn ok<T>(&mut self, spot: &Spot, parsed: Result<T, Unconvertible>) -> Option<T> {
        parsed.map_err(|(needle, problem)| self.report_at(spot, needle, problem)).ok()
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.has_errors()
    }

    /// The strings of an object that have a placeholder. One in a key, `kind` or `apiVersion` is an error.
    pub fn strings(&mut self, object: &Spot, has_placeholder: &dyn Fn(&str) -> bool) -> Vec<(Spot, String, FieldType)> {
        self.find_strings(object, has_placeholder, has_placeholder)
    }

    /// The same, for a tool that leaves keys alone.
    pub fn values(&mut self, object: &Spot, has_placeholder: &dyn Fn(&str) -> bool) -> Vec<(Spot, String, FieldType)> {
        self.find_strings(object, has_placeholder, &|_| false)
    }

    fn find_strings(
        &mut self,
        object: &Spot,
        has_placeholder: &dyn Fn(&str) -> bool,
        is_refused_key: &dyn Fn(&str) -> bool,
    ) -> Vec<(Spot, String, FieldType)> {
        let item = self.item(object);
        let mut strings = Vec::new();
        let mut pending = vec![(object.clone(), &item.root, Vec::<ChildKey>::new())];
        while let Some((spot, node, steps)) = pending.pop() {
            for index in (0..node.child_count()).filter(|&index| node.key_at(index).is_some_and(is_refused_key)) {
                let problem = problem!(NotConvertible, "a placeholder in a key has no equivalent");
                self.report(&spot.child(index), problem.help("write the key out, or make the whole map a reference"));
            }
            match node.as_str().filter(|text| has_placeholder(text)) {
                Some(_) if matches!(steps[..], [Some("apiVersion" | "kind")]) => {
                    self.report(&spot, problem!(NotConvertible, "`apiVersion` and `kind` can't hold a reference"))
                }
                Some(text) => strings.push((spot.clone(), text.to_owned(), FieldType::of(&item, &steps))),
                None => {}
            }
            for (index, child) in (0..node.child_count()).rev().zip(node.children().rev()) {
                pending.push((spot.child(index), child, [&steps[..], &[node.key_at(index)]].concat()));
            }
        }
        strings
    }

    /// Gives the string at `spot` the text of `template`.
    pub fn rewrite(&mut self, spot: &Spot, mut template: Template, field: FieldType) {
        if field == FieldType::Encoded {
            // Other tools write the value there as it is, and a plain reference would encode it again.
            template.references_mut().for_each(|reference| reference.filters.push("encoded".into()));
        }
        if let Some(wanted) = self.wanted(spot) {
            *wanted = template.to_text().into();
        }
        let text = self.source.text();
        let Some(Range { mut start, end }) = self.node(spot).value_span(text) else { return };
        let quote = text.as_bytes().get(start);
        let quoted = |new: &str| match quote {
            Some(b'"') => new.replace('\\', "\\\\").replace('"', "\\\""),
            Some(b'\'') => new.replace('\'', "''"),
            _ => new.to_owned(),
        };
        for (old, new) in template.replacements() {
            let Some(at) = text[start..end].find(&quoted(old)).map(|at| start + at) else { continue };
            if old != new {
                start = at + quoted(old).len();
                self.patches.insert(at, (start, quoted(&new)));
            } else if at <= start + 1 {
                // Unchanged text is passed only if it starts right here. If it is folded, the match may be a later part.
                start = at + quoted(old).len();
            }
        }
    }

    pub fn replace_text(&mut self, text: String) {
        self.new_text = Some(text);
    }

    pub fn unwrap(&mut self, wrapper: Spot, children: Vec<Child>) {
        self.unwrapped.insert(wrapper, children);
    }

    pub fn unwraps_json(&self) -> bool {
        self.unwrapped.keys().any(|spot| self.document(spot).syntax == Syntax::Json)
    }

    pub fn add_heading(&mut self, spot: &Spot, comment: &'static str) {
        self.headings.insert(spot.0, comment);
    }

    /// The new text. Patches keep each string's quotes and line breaks. A string that they get wrong is written anew.
    pub fn finish(&self) -> String {
        if let Some(text) = &self.new_text {
            return text.clone();
        }
        let text = self.source.text();
        let mut patched = String::new();
        let mut copied = 0;
        for (start, (end, new)) in self.patches.iter() {
            if *start >= copied {
                patched.extend([&text[copied..*start], new]);
                copied = *end;
            }
        }
        patched += &text[copied..];
        let parsed = yaml::parse(&patched).into_iter().collect::<Result<Vec<_>, _>>();
        let documents =
            parsed.ok().filter(|parsed| parsed.len() == self.documents.len()).unwrap_or_else(|| self.documents.clone());
        let with_wrappers: HashSet<usize> = self.unwrapped.keys().map(|spot| spot.0).collect();
        let mut out = String::new();
        for (number, (mut document, wanted)) in documents.into_iter().zip(&self.wanted).enumerate() {
            let mut written = String::new();
            if document.root != *wanted {
                document.root.assign(wanted.clone());
            }
            document.write(&mut written, &|| self.source.layout());
            if let Some(comment) = self.headings.get(&number) {
                let at = if document.has_start_marker() { written.find('\n').map_or(0, |end| end + 1) } else { 0 };
                written.insert_str(at, &[comment, self.source.layout().newline].concat());
            }
            out += &if with_wrappers.contains(&number) { self.unwrapped_text(number, &written) } else { written };
        }
        out
    }

    /// The documents that take the place of the one with this number, whose edited text is `written`.
    fn unwrapped_text(&self, number: usize, written: &str) -> String {
        let objects = self.objects_at(Spot(number, Location::new())).into_iter();
        let children =
            objects.flat_map(|spot| self.unwrapped.get(&spot).cloned().unwrap_or_else(|| vec![Child::At(spot)]));
        let value = |child: &Child| match child {
            Child::At(Spot(_, location)) => self.wanted[number].at(location).cloned().unwrap_or_else(Value::null),
            Child::Text(text) => yaml::parse_value(text).unwrap_or_else(|_| Value::null()),
        };
        let newline = self.source.layout().newline;
        if self.documents[number].syntax == Syntax::Json {
            let items = Value::list(children.map(|child| value(&child)));
            let list = Value::map([("apiVersion", "v1".into()), ("kind", "List".into()), ("items", items)]);
            return to_pretty_json(&list, "  ") + "\n";
        }
        let edited = yaml::parse(written).into_iter().flatten().find(|document| !document.root.is_null());
        let is_heading = |line: &&str| line.trim().is_empty() || line.starts_with(['#', '-']);
        let heading: String = written.split_inclusive('\n').take_while(is_heading).collect();
        let texts = children.map(|child| {
            let own_text = match &child {
                Child::At(Spot(_, location)) => {
                    edited.as_ref().and_then(|edited| item_text(written, edited.root.at(location)?))
                }
                Child::Text(text) => Some(text.strip_prefix("---\n").unwrap_or(text).replace('\n', newline)),
            };
            let wanted = value(&child);
            let own_text = own_text.filter(|text| yaml::parse_value(text).is_ok_and(|read| read == wanted));
            let text = own_text.unwrap_or_else(|| to_yaml(&wanted).replace('\n', newline));
            if text.ends_with('\n') { text } else { text + newline }
        });
        let objects = texts.collect::<Vec<_>>().join(&format!("---{newline}"));
        // Comments on the wrapper's own fields would be lost with it, so they go to the top.
        let comments = edited.iter().flat_map(|edited| comments(written, &edited.root));
        let orphans = comments.filter(|comment| !heading.contains(comment) && !objects.contains(comment));
        orphans.fold(heading.clone(), |text, comment| text + comment + newline) + &objects
    }
}

/// An item of a block list as a document, with the comments right above it.
fn item_text(text: &str, item: &Node) -> Option<String> {
    let entry = item.entry_span()?;
    let value = item.value_span(text)?;
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let column = value.start - line_start(value.start);
    let rest_of_line = text[value.end..].find('\n').map_or(0, |at| at + 1);
    let end = if text[..value.end].ends_with('\n') { value.end } else { value.end + rest_of_line };
    let above = text[..line_start(entry.start)].split_inclusive('\n').rev();
    let is_comment = |line: &&str| line.trim_start().starts_with('#') && line.len() - line.trim_start().len() <= column;
    let mut lines: Vec<&str> = above.take_while(is_comment).map(str::trim_start).collect();
    lines.reverse();
    let dedented = |line: &'_ str| line.bytes().take(column).take_while(|byte| *byte == b' ').count();
    lines.extend(text[value.start..end].split_inclusive('\n').map(|line| &line[dedented(line)..]));
    Some(lines.concat())
}

/// Every comment of a document.
fn comments<'t>(text: &'t str, root: &Node) -> Vec<&'t str> {
    let scalars = root.find_all(&|node| !node.is_collection());
    let mut spans: Vec<Range<usize>> = scalars.iter().filter_map(|at| root.at(at)?.value_span(text)).collect();
    spans.sort_by_key(|span| span.start);
    let gap_starts = [0].into_iter().chain(spans.iter().map(|span| span.end));
    let gap_ends = spans.iter().map(|span| span.start).chain([text.len()]);
    let lines = gap_starts.zip(gap_ends).filter_map(|(start, end)| text.get(start..end)).flat_map(str::lines);
    let comment = |line: &'t str| if line.starts_with('#') { Some(line) } else { Some(&line[line.find(" #")? + 1..]) };
    lines.filter_map(comment).collect()
}
