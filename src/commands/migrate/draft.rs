//! One file on its way: the values that its documents are to have, and the smallest edits to its text that give them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::field::Field;
use super::template::Template;
use crate::diagnostics::{Problem, Sink, problem};
use crate::kinds::Step;
use crate::object::{Item, Source, is_list};
use crate::yaml::{self, Document, Location, Node, Syntax, Value, to_pretty_json, to_yaml};

/// A document's number, and a location in it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Spot(pub usize, pub Location);

/// What stands in place of an object that only wraps others.
#[derive(Clone)]
pub enum Child {
    At(Spot),
    Text(String),
}

pub struct Draft<'d> {
    pub source: &'d Source,
    documents: Vec<Document<'d>>,
    wanted: Vec<Value>,
    /// By where they start in the text.
    patches: BTreeMap<usize, (usize, String)>,
    unwrapped: HashMap<Spot, Vec<Child>>,
    /// A comment to put at the start of a document.
    headings: HashMap<usize, &'static str>,
    pub diagnostics: Sink,
}

impl Spot {
    fn child(&self, index: usize) -> Self {
        Self(self.0, [&self.1[..], &[index]].concat())
    }
}

impl<'d> Draft<'d> {
    /// Documents that don't parse are left out. Reading the input has reported them.
    pub fn new(source: &'d Source) -> Self {
        let documents: Vec<Document> = yaml::parse(source.text()).into_iter().flatten().collect();
        let wanted = documents.iter().map(|document| document.root.to_value()).collect();
        let (patches, unwrapped, headings, diagnostics) = Default::default();
        Self { source, documents, wanted, patches, unwrapped, headings, diagnostics }
    }

    /// As it is written.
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
        self.find(spot, keys)
            .map(|parent| (0..self.node(&parent).child_count()).map(|index| parent.child(index)).collect())
            .unwrap_or_default()
    }

    /// The object at `spot`, or the items if it is a List.
    pub fn objects_at(&self, spot: Spot) -> Vec<Spot> {
        match self.node(&spot) {
            node if is_list(node) => {
                self.children(&spot, &["items"]).into_iter().flat_map(|item| self.objects_at(item)).collect()
            }
            node if node.is_null() => Vec::new(),
            _ => vec![spot],
        }
    }

    pub fn objects(&self) -> Vec<Spot> {
        (0..self.documents.len()).flat_map(|number| self.objects_at(Spot(number, Location::new()))).collect()
    }

    /// With the line of `needle`, and no snippet: the line may hold a password.
    pub fn report(&mut self, spot: &Spot, needle: &str, problem: Problem) {
        let (text, span) = (self.source.text(), self.node(spot).entry_span().unwrap_or_default());
        let start = span.start + text[span].find(needle).unwrap_or(0);
        self.diagnostics.push(problem.at(Some(self.source.place(start..start, None))));
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.has_errors()
    }

    /// The strings of an object for which `has_placeholder` holds. Such a key, kind or API version is refused.
    pub fn strings(&mut self, object: &Spot, has_placeholder: &dyn Fn(&str) -> bool) -> Vec<(Spot, String, Field)> {
        let (item, mut strings) = (self.item(object), Vec::new());
        let mut pending = vec![(object.clone(), &item.root, Vec::<Step>::new())];
        while let Some((spot, node, steps)) = pending.pop() {
            for index in (0..node.child_count()).filter(|&index| node.key_at(index).is_some_and(has_placeholder)) {
                let problem = problem!(NotConvertible, "a placeholder in a key has no equivalent");
                self.report(
                    &spot.child(index),
                    "",
                    problem.help("write the key out, or make the whole map a reference"),
                );
            }
            match node.as_str().filter(|text| has_placeholder(text)) {
                Some(_) if matches!(steps[..], [Some("apiVersion" | "kind")]) => {
                    self.report(&spot, "", problem!(NotConvertible, "`apiVersion` and `kind` can't hold a reference"))
                }
                Some(text) => strings.push((spot.clone(), text.to_owned(), Field::of(&item, &steps))),
                None => {}
            }
            let children = (0..node.child_count()).rev().filter_map(|index| Some((index, node.child(index)?)));
            pending.extend(
                children.map(|(index, child)| (spot.child(index), child, [&steps[..], &[node.key_at(index)]].concat())),
            );
        }
        strings
    }

    /// Gives the string at `spot` the text of `template`.
    pub fn rewrite(&mut self, spot: &Spot, mut template: Template, field: Field) {
        if field == Field::Encoded {
            template.keep_base64();
        }
        self.wanted(spot).into_iter().for_each(|node| *node = template.to_text().into());
        let text = self.source.text();
        let Some(Range { mut start, end }) = self.node(spot).value_span(text) else { return };
        let quoted =
            |new: &str| match text.as_bytes().get(self.node(spot).value_span(text).map_or(0, |span| span.start)) {
                Some(b'"') => new.replace('\\', "\\\\").replace('"', "\\\""),
                Some(b'\'') => new.replace('\'', "''"),
                _ => new.to_owned(),
            };
        let mut patches = Vec::new();
        for (old, new) in template.replacements() {
            let Some(at) = text[start..end].find(&quoted(old)).map(|at| start + at) else { continue };
            // Unchanged text is followed only if it starts right here: with other line breaks, a later part could match.
            if old != new || at <= start + 1 {
                start = at + quoted(old).len();
                patches.extend((old != new).then(|| (at, (start, quoted(&new)))));
            }
        }
        self.patches.extend(patches);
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

    /// The new text. Patching keeps each string's quotes and line breaks; where that gives another value, the editor mends it.
    pub fn finish(&self) -> String {
        let (text, mut patched, mut copied) = (self.source.text(), String::new(), 0);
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
        let (mut out, with_wrappers) =
            (String::new(), self.unwrapped.keys().map(|spot| spot.0).collect::<HashSet<_>>());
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
            let list = Value::map([
                ("apiVersion", "v1".into()),
                ("kind", "List".into()),
                ("items", Value::list(children.map(|child| value(&child)))),
            ]);
            return to_pretty_json(&list, "  ") + "\n";
        }
        let edited = yaml::parse(written).into_iter().flatten().find(|document| !document.root.is_null());
        let heading =
            written.split_inclusive('\n').take_while(|line| line.trim().is_empty() || line.starts_with(['#', '-']));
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
        let (heading, objects) =
            (heading.collect::<String>(), texts.collect::<Vec<_>>().join(&format!("---{newline}")));
        let comments = edited.iter().flat_map(|edited| comments(written, &edited.root));
        let orphans = comments.filter(|comment| !heading.contains(comment) && !objects.contains(comment));
        orphans.fold(heading.clone(), |text, comment| text + comment + newline) + &objects
    }
}

/// An item of a block list as a document, with the comments right above it.
fn item_text(text: &str, item: &Node) -> Option<String> {
    let (entry, value) = (item.entry_span()?, item.value_span(text)?);
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let column = value.start - line_start(value.start);
    let end = text[value.end..]
        .find('\n')
        .filter(|_| !text[..value.end].ends_with('\n'))
        .map_or(value.end, |rest| value.end + rest + 1);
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
    let gaps = [0]
        .into_iter()
        .chain(spans.iter().map(|span| span.end))
        .zip(spans.iter().map(|span| span.start).chain([text.len()]));
    let lines = gaps.filter_map(|(start, end)| text.get(start..end)).flat_map(str::lines);
    lines
        .filter_map(|line| Some(&line[line.starts_with('#').then_some(0).or_else(|| Some(line.find(" #")? + 1))?..]))
        .collect()
}
