//! The values of a HelmRelease: those of `valuesFrom` in their order, and then its own.

use super::data::{self, Data};
use crate::app::build::set_syntax::{ValuePath, split_unescaped, typed};
use crate::diagnostics::{Code, Problem, Sink, Subject, problem};
use crate::object::Item;
use crate::references::{Link, Use, UseResult};
use crate::secrets::withheld::fake_text;
use crate::sources::{Reader, Sources};
use crate::yaml::{Node, Path, Value, parse_value};

pub const VALUES_FROM: &[&str] = &["spec", "valuesFrom"];

pub struct ReleaseValues {
    /// The secret ones are marked.
    pub values: Value,
    pub uses: Vec<Use>,
    /// Some are stand-ins or are missing, so the chart may refuse them.
    pub are_partial: bool,
}

impl ReleaseValues {
    pub fn read(release: &Item, reader: &Reader, diagnostics: &mut Sink) -> Self {
        let (values, found) = reader.settle(|| {
            let mut found = diagnostics.scratch();
            (Self::attempt(release, &Sources::new(&[], reader), &mut found), found)
        });
        diagnostics.extend(found);
        values
    }

    fn attempt(release: &Item, sources: &Sources, diagnostics: &mut Sink) -> Self {
        let own = release.root.dig(&["spec", "values"]).filter(|own| own.is_map());
        let mut own = own.map(Node::to_value).unwrap_or_else(Value::empty_map);
        let mut gathered = Self { values: Value::empty_map(), uses: Vec::new(), are_partial: false };
        for (number, entry) in release.root.items_at(VALUES_FROM).iter().enumerate() {
            let Some((link, data)) = data::read(release, entry, sources, diagnostics) else { continue };
            let key = entry.str_at(&["valuesKey"]).unwrap_or("values.yaml");
            let text = match data {
                Data::Absent => continue,
                Data::Unseen => None,
                Data::Keys(ref values) if let Some(text) = values.get(key) => text.clone(),
                Data::Keys(_) => {
                    let problem = problem!(MissingValue, "{} has no key `{key}`", link.object);
                    diagnostics.extend((!data::is_optional(entry)).then_some(problem));
                    continue;
                }
            };
            if let Err(cause) = gathered.add(entry, key, text.as_ref(), &mut own) {
                diagnostics.push(Problem::new(Code::WrongType, format!("the key `{key}` of {} {cause}", link.object)));
            }
            let field = Path::of_keys(&["spec", "valuesFrom", &number.to_string()]);
            gathered.uses.push(Use {
                at: Subject { object: Some(release.reference()), field: Some(field), ..Subject::default() },
                item: None,
                reference: "valuesFrom".into(),
                links: vec![Link { key: Some(key.to_owned()), value: text.clone().map(Into::into), ..link }],
                result: text.map_or(UseResult::Unknown, UseResult::Value),
            });
        }
        merge(&mut gathered.values, &own);
        let is_stand_in = |node: &Node| node.as_str().is_some_and(|text| text.contains(crate::secrets::withheld::FAKE));
        gathered.are_partial |= !gathered.values.find_all(&is_stand_in).is_empty();
        gathered
    }

    /// `text` is none if it can't be read.
    fn add(&mut self, entry: &Node, key: &str, text: Option<&Value>, own: &mut Value) -> Result<(), &'static str> {
        let is_secret = text.is_some_and(Value::is_sensitive);
        match (entry.str_at(&["targetPath"]).filter(|path| !path.is_empty()), text.and_then(Value::as_str)) {
            (None, None) => self.are_partial = true,
            (None, Some(text)) => {
                let more = parse_value(text).ok().filter(|more| more.is_map() || more.is_null());
                merge(&mut self.values, &with_marked_scalars(more.ok_or("is not a YAML map")?, is_secret));
            }
            (Some(path), text) => {
                let value = match text {
                    None => fake_text(key, false),
                    Some(text) if entry.get("literal").and_then(Node::as_bool) == Some(true) => text.into(),
                    Some(text) => as_for_set(text).ok_or("has a comma, which Helm takes for the end of a value")?,
                };
                let (path, value) = (ValuePath::new(path), with_marked_scalars(value, is_secret));
                // Flux merges the release's own values in first, without copying their parts, and so edits those too.
                let edits_own = path.leads_into_own_part(&self.values, own);
                merge(&mut self.values, own);
                path.set(if edits_own { own } else { &mut self.values }, value);
            }
        }
        Ok(())
    }
}

/// The keys of values are a chart's own words, and no secret.
fn with_marked_scalars(mut value: Value, is_secret: bool) -> Value {
    if is_secret {
        value.mark_all(&value.find_all(&|node| !node.is_collection()));
    }
    value
}

/// Maps are merged, and anything else is replaced.
pub fn merge(values: &mut Value, more: &Value) {
    for entry in more.entries() {
        match values.get_mut(&entry.key) {
            Some(earlier) if earlier.is_map() && entry.value.is_map() => merge(earlier, &entry.value),
            _ => values.set(&entry.key, entry.value.to_value()),
        }
    }
}

/// The value that `helm --set` reads in `text`. Flux makes it a string if it is in quotes.
fn as_for_set(text: &str) -> Option<Value> {
    let is_quoted = ['"', '\''].into_iter().any(|quote| text.starts_with(quote) && text.ends_with(quote));
    let text = if is_quoted { text.trim_matches(['"', '\'']) } else { text };
    let typed = |text: String| typed(&text).filter(|_| !is_quoted).unwrap_or_else(|| text.into());
    if let Some(items) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        return Some(Value::list(split_unescaped(items, ',').into_iter().map(typed)));
    }
    let mut parts = split_unescaped(text, ',');
    parts.pop().filter(|_| parts.is_empty()).map(typed)
}
