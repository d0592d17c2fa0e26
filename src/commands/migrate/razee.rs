//! Razee's MustacheTemplate.

use std::collections::HashSet;

use super::draft::{Child, Draft, Spot};
use super::field::FieldType;
use super::mustache::Delimiters;
use super::needs::Needs;
use super::template::{Meaning, NewReference};
use crate::diagnostics::{Code, problem};
use crate::object::{OPENING, Source};
use crate::references::misplaced_options;
use crate::references::syntax::escape_all;
use crate::yaml::{self, Node, Path, Value};

const ESCAPED_IN_HTML: [char; 8] = ['&', '<', '>', '"', '\'', '/', '`', '='];
/// A tag can't stand in YAML, so a word of this form takes its place while a `strTemplates` entry is parsed.
const STAND_IN: &str = "prerenderTag";

/// One MustacheTemplate.
struct Wrapper {
    delimiters: Delimiters,
    needs: Needs,
    /// The variables that have had their warning about HTML escaping.
    warned: HashSet<String>,
}

pub fn migrate(drafts: &mut [Draft], needs: &mut Needs) {
    for draft in drafts {
        for spot in draft.objects() {
            let item = draft.item(&spot);
            if item.kind() != "MustacheTemplate" || !item.group().ends_with(".razee.io") {
                continue;
            }
            for (location, problem) in misplaced_options(&item.root, "/spec") {
                draft.report(&Spot(spot.0, [spot.1.clone(), location].concat()), problem);
            }
            let list = |name| item.root.items_at(&["spec", name]).to_vec();
            let custom_tags = list("custom-tags");
            let tag = |at: usize| custom_tags.get(at).and_then(Node::as_str).filter(|tag| !tag.is_empty());
            let delimiters = Delimiters { open: tag(0).unwrap_or("{{").into(), close: tag(1).unwrap_or("}}").into() };
            let own = Needs {
                namespace: item.namespace().map(str::to_owned),
                env: list("env").iter().map(escape_all).collect(),
                env_from: list("envFrom"),
                only_resolves: false,
            };
            let mut wrapper = Wrapper { delimiters, needs: own, warned: HashSet::new() };
            wrapper.unwrap(draft, &spot);
            if let Some(user) = draft.find(&spot, &["spec", "clusterAuth", "impersonateUser"]) {
                let problem = problem!(NextStep, "only the caller chooses an identity");
                draft.report(&user, problem.help("pass --as when you render"));
            }
            // The variables of a file with an error would only give more errors.
            if !draft.has_failed()
                && let Err(problem) = needs.join(wrapper.needs)
            {
                draft.report(&spot, problem);
            }
        }
    }
}

impl Wrapper {
    fn unwrap(&mut self, draft: &mut Draft, wrapper: &Spot) {
        let objects = draft.objects_in(wrapper, &["spec", "templates"]);
        objects.iter().for_each(|object| self.rewrite(draft, object, &[]));
        let mut children: Vec<Child> = objects.into_iter().map(Child::At).collect();
        for spot in draft.children(wrapper, &["spec", "strTemplates"]) {
            children.extend(self.rewrite_text(draft, &spot).map(Child::Text));
        }
        if children.is_empty() && !draft.has_failed() {
            draft.report(wrapper, problem!(NotConvertible, "this has neither `templates` nor `strTemplates`"));
        }
        draft.unwrap(wrapper.clone(), children);
    }

    /// `tags` are what the stand-ins stand for, if the object is from `strTemplates`.
    fn rewrite(&mut self, draft: &mut Draft, object: &Spot, tags: &[String]) {
        let item = draft.item(object);
        if item.kind().is_empty() || item.kind() == "MustacheTemplate" {
            let problem =
                problem!(NotConvertible, "this must be a Kubernetes object, and not itself a MustacheTemplate");
            return draft.report(object, problem);
        }
        let marks = [&*self.delimiters.open, STAND_IN, OPENING];
        let strings = draft.strings(object, &|text| marks.iter().any(|mark| text.contains(mark)));
        for (spot, text, field) in strings {
            let restored = restored(&text, tags);
            let Some((mut template, escaped)) = draft.ok(&spot, self.delimiters.parse(&restored)) else { continue };
            escaped.iter().for_each(|name| self.warn_of_escaping(draft, &spot, name));
            for reference in template.references_mut().filter(|reference| self.may_be_missing(reference)) {
                reference.filters.push("default \"\"".into());
            }
            for piece in &mut template.0 {
                if let Some(number) = tags.iter().position(|tag| *tag == piece.written) {
                    piece.written = stand_in(number);
                }
            }
            let source = draft.source.text();
            let is_bare = !tags.is_empty()
                && draft.node(&spot).value_span(source).is_some_and(|span| source[span].starts_with(STAND_IN));
            if let Some(reference) = template.whole() {
                reference.filters.extend(self.type_filter(reference, field, is_bare).map(str::to_owned));
            }
            draft.rewrite(&spot, template, field);
        }
        if item.namespace().is_none()
            && !item.is_known_as_cluster_scoped()
            && let Some((wanted, namespace)) = draft.wanted(object).zip(self.needs.namespace.as_ref())
        {
            _ = Path::of_keys(&["metadata", "namespace"]).set(wanted, &namespace.clone().into());
        }
    }

    /// Rewrites one entry of `strTemplates`, and gives its new text.
    fn rewrite_text(&mut self, outer: &mut Draft, spot: &Spot) -> Option<String> {
        let text = outer.node(spot).as_str().unwrap_or_default().to_owned();
        let (template, _) = outer.ok(spot, self.delimiters.parse(&text))?;
        let mut tags = Vec::<String>::new();
        let mut masked = String::new();
        for piece in &template.0 {
            match &piece.meaning {
                Meaning::Text(text) if text.is_empty() => {}
                Meaning::Text(_) => masked += &piece.written,
                Meaning::Variable(_) => {
                    if !tags.contains(&piece.written) {
                        tags.push(piece.written.clone());
                    }
                    masked += &tags.iter().position(|tag| *tag == piece.written).map(stand_in)?;
                }
            }
        }
        if !yaml::parse_value(&masked).is_ok_and(|object| object.is_map()) || text.contains(STAND_IN) {
            let cause = "this is not one YAML object until its tags are filled in";
            outer.report(spot, problem!(NotConvertible, "{cause}, which has no equivalent"));
            return None;
        }
        let source = Source::decode(&outer.source.name, masked.into_bytes()).ok()?;
        let mut inner = Draft::new(&source);
        for object in inner.objects() {
            self.rewrite(&mut inner, &object, &tags);
            spell_out_words(inner.wanted(&object)?);
        }
        // The text starts on the line after its `|`.
        let whole = outer.source;
        let start = outer.node(spot).value_span(whole.text())?.start;
        let first_line = whole.line_at(start).0 + usize::from(whole.text()[start..].starts_with('|'));
        let rewritten = restored(&inner.finish(), &tags);
        for place in inner.diagnostics.iter_mut().filter_map(|diagnostic| diagnostic.subject.place.as_mut()) {
            *place = whole.place_of_line(place.line + first_line - 1);
        }
        outer.diagnostics.extend(inner.diagnostics);
        Some(rewritten)
    }

    /// Mustache gives empty text for a missing value, and a reference fails. Only an `optional` value keeps that text.
    fn may_be_missing(&self, reference: &NewReference) -> bool {
        let is_optional = |entry: &Value| {
            entry.get("optional").and_then(Node::as_bool) == Some(true) && entry.get("default").is_none()
        };
        let mut entries = self.needs.entries(&reference.name).peekable();
        if entries.peek().is_some() { entries.all(is_optional) } else { self.needs.env_from.iter().any(is_optional) }
    }

    /// The variable's value if that is a literal, and else its `type`.
    fn definition<'w>(&'w self, name: &'w str) -> (Option<&'w Node<'w>>, Option<&'w str>) {
        let mut keys = name.split('.');
        let Some(entry) = keys.next().and_then(|variable| self.needs.entries(variable).last()) else {
            return (None, None);
        };
        let cast = entry.entries_at(&["valueFrom"]).iter().find_map(|source| source.value.str_at(&["type"]));
        (entry.get("value").and_then(|value| value.dig(&Vec::from_iter(keys))), cast)
    }

    /// A tag gives text. Only one that stands bare in `strTemplates` is then read as YAML.
    fn type_filter(&self, reference: &NewReference, field: FieldType, is_bare: bool) -> Option<&'static str> {
        let (value, cast) = self.definition(&reference.name);
        let is_text = reference.field.is_empty()
            && value.map_or(!matches!(cast, Some("number" | "boolean" | "json")), |value| value.as_str().is_some());
        let stays_text = value
            .and_then(Node::as_str)
            .is_some_and(|text| yaml::parse_value(text).is_ok_and(|read| read.as_str() == Some(text)));
        match field {
            FieldType::Unknown | FieldType::Collection if is_bare => (is_text && !stays_text).then_some("yaml"),
            FieldType::IntegerOrText if !is_bare => Some("string"),
            FieldType::Unknown | FieldType::NumberOrText if !is_bare && !is_text => Some("string"),
            _ => None,
        }
    }

    fn warn_of_escaping(&mut self, draft: &mut Draft, spot: &Spot, name: &str) {
        let verb = match self.definition(name) {
            (Some(value), _) if value.scalar_text().is_some_and(|text| !text.contains(ESCAPED_IN_HTML)) => return,
            (None, Some("number" | "boolean")) => return,
            (Some(_), _) => "escapes",
            (None, _) => "would escape any of & < > \" ' / ` = in",
        };
        let cause = format!("Mustache {verb} `{name}` for HTML");
        let problem = problem!(ConvertedDifferently, "{cause}, and a reference gives the value as it is");
        // Only markup has a use for the escapes. Anywhere else, the author meant the value itself.
        let text = draft.node(spot).as_str().unwrap_or_default();
        let has_tag = text.split('<').skip(1).any(|rest| rest.starts_with(char::is_alphabetic) && rest.contains('>'));
        if has_tag || draft.key(spot).is_some_and(|key| key.ends_with(".html") || key.ends_with(".xml")) {
            let help = "write the tag with `&` before the name; if the value has such characters, escape them where \
                        it is defined";
            draft.report_at(spot, name, problem.recoded(Code::UnfinishedMigration).help(help));
        } else if self.warned.insert(name.to_owned()) {
            draft.report_at(spot, name, problem);
        }
    }
}

fn stand_in(number: usize) -> String {
    format!("{STAND_IN}{number}x")
}

fn restored(text: &str, tags: &[String]) -> String {
    tags.iter().enumerate().fold(text.to_owned(), |text, (number, tag)| text.replace(&stand_in(number), tag))
}

/// Razee reads `strTemplates` as YAML 1.2, in which `yes` and `off` are strings.
fn spell_out_words(object: &mut Value) {
    let is_word = |node: &Node| {
        let written = node.written_text().unwrap_or_default();
        node.as_bool().is_some() && written.to_lowercase().parse::<bool>().is_err()
    };
    for location in object.find_all(&is_word) {
        if let Some(node) = object.at_mut(&location) {
            *node = node.written_text().unwrap_or_default().into_owned().into();
        }
    }
}
