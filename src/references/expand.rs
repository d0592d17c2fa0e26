//! Turns a template into a value, one reference at a time.

use super::deferral::Partial;
use super::embedded::{EmbeddedFile, without_references};
use super::evaluator::{Evaluator, Expansion};
use super::fault::{Fault, Given, Reading};
use super::filters::{self, Filter, Surroundings};
use super::job::WrittenAt;
use super::limits::{LARGEST_VALUE, check_size, too_large};
use super::objects::View;
use super::syntax::{self, Piece, Reference, Referent, field_path};
use crate::diagnostics::problem;
use crate::kinds::KindName;
use crate::object::dead_end;
use crate::object::{FieldFault, OPENING};
use crate::yaml::{Node, Value};

impl Evaluator<'_> {
    /// The plain value of `{value: …}` or `{valueFrom: …}`.
    pub fn unwrap(&mut self, wrapper: &Node, written_at: WrittenAt) -> Given {
        if let Some(value) = wrapper.get("value") {
            return self.expand(value, written_at);
        }
        let selectors = [("secretKeyRef", "Secret"), ("configMapKeyRef", "ConfigMap")].into_iter();
        let selectors = selectors.filter_map(|(key, kind)| Some((wrapper.dig(&["valueFrom", key])?, kind)));
        // The first one gives the value, and a second one must exist too.
        let values = selectors.map(|(selector, kind)| self.selected_key(selector, kind, written_at));
        Ok(values.collect::<Reading<Vec<_>>>()?.into_iter().next().unwrap_or_else(|| Some(wrapper.to_value())))
    }

    fn selected_key(&mut self, selector: &Node, kind: &str, written_at: WrittenAt) -> Given {
        let (Some(name), Some(key)) = (selector.str_at(&["name"]), selector.str_at(&["key"])) else {
            return Err(Fault::Error(problem!(MalformedReference, "a key reference needs a `name` and a `key`")));
        };
        let key = self.expand_name(key, written_at)?;
        let found = self.object(&KindName::exact("v1", kind), selector.str_at(&["namespace"]), name, false, written_at);
        match found.and_then(|found| self.data_key(found, &key, View::Decoded, written_at)) {
            Err(Fault::Missing(_)) if selector.get("optional").and_then(Node::as_bool) == Some(true) => Ok(None),
            other => other.map(Some),
        }
    }

    /// A copy of `template` with all references resolved. All its faults are reported.
    pub fn expand(&mut self, template: &Node, written_at: WrittenAt) -> Given {
        if let Some(text) = template.as_str() {
            return self.expand_text(text, written_at)?.value();
        }
        if !template.is_collection() {
            return Ok(Some(template.to_value()));
        }
        self.memo.depth += 1;
        let children = template.children().enumerate().map(|(index, child)| match child.as_str() {
            Some(text) => self.expand_file(template.key_at(index), text, written_at)?.value(),
            None => self.expand(child, written_at),
        });
        let children: Vec<_> = children.collect();
        self.memo.depth -= 1;
        let children = children.into_iter().collect::<Reading<Vec<_>>>()?.into_iter();
        if template.is_list() {
            return Ok(Some(Value::list(children.flatten())));
        }
        let entries = template.entries().iter().zip(children);
        Ok(Some(Value::map(entries.filter_map(|(entry, value)| Some((&*entry.key, value?))))))
    }

    /// Expands the text under `key`. If that is the name of a YAML or JSON file, the values must not break it.
    pub fn expand_file(&mut self, key: Option<&str>, text: &str, written_at: WrittenAt) -> Reading<Expansion> {
        let expansion = self.expand_text(text, written_at)?;
        let checked = match (key.and_then(EmbeddedFile::named), &expansion) {
            (Some(file), Expansion::Complete(Some(value))) => {
                value.as_str().map_or(Ok(()), |filled| file.refuse_broken(text, filled))
            }
            (Some(file), Expansion::Deferred(Some(partial))) => file.refuse_broken(text, &without_references(partial)),
            _ => Ok(()),
        };
        checked.map(|()| expansion).map_err(|problem| self.report(written_at, None, Fault::Error(problem)))
    }

    pub fn expand_text(&mut self, text: &str, written_at: WrittenAt) -> Reading<Expansion> {
        let pieces = syntax::pieces(text);
        if let [Piece::Reference(only)] = &pieces[..] {
            return match self.reference(only, written_at, "", Ok) {
                Err(Fault::Deferred) => Ok(Expansion::Deferred(Some(self.restated(only, written_at)))),
                other => other.map(Expansion::Complete),
            };
        }
        let mut bytes = Vec::new();
        let (mut is_sensitive, mut is_removed, mut is_halted) = (false, false, false);
        let mut partial = Partial::default();
        for piece in &pieces {
            let indentation = match piece {
                Piece::Reference(reference) if reference.indents_like_its_line() => last_indentation(&bytes),
                _ => String::new(),
            };
            let mut append = |value: Value| {
                is_sensitive |= value.holds_sensitive();
                let text = filters::to_bytes(&value);
                bytes.extend(text.ok_or_else(|| problem!(WrongType, "null can't be part of longer text"))?);
                if bytes.len() > LARGEST_VALUE { Err(too_large()) } else { Ok(()) }
            };
            let result = match piece {
                Piece::Text(text) => {
                    bytes.extend(text.as_bytes());
                    continue;
                }
                Piece::Reference(reference) => match self.reference(reference, written_at, &indentation, &mut append) {
                    Err(Fault::Deferred) => {
                        partial.references.push((bytes.len(), self.restated(reference, written_at)));
                        continue;
                    }
                    other => other,
                },
                Piece::Malformed(text, fault) => {
                    let is_in_secret = self.is_in_secret(written_at);
                    let shown = if is_in_secret { None } else { Some(*text) };
                    Err(self.report(written_at, shown, fault.problem(is_in_secret).into()))
                }
            };
            is_removed |= matches!(result, Ok(None));
            is_halted |= result.is_err();
            if bytes.len() > LARGEST_VALUE && is_halted {
                break;
            }
        }
        if is_halted {
            Err(Fault::Halted)
        } else if !partial.references.is_empty() && !is_removed {
            Ok(Expansion::Deferred(partial.template(&bytes)))
        } else {
            Ok(Expansion::Complete((!is_removed).then(|| Value::from_bytes(bytes).sensitive_if(is_sensitive))))
        }
    }

    /// A deferred reference as the second run is to get it.
    fn restated(&mut self, reference: &Reference, written_at: WrittenAt) -> String {
        let surroundings = Surroundings::default();
        let value = |default: &Reference| {
            let value =
                self.traced(written_at, reference.head, |this| this.filtered(default, written_at, surroundings));
            // Its indentation depends on the text before it, which only the second run knows.
            if default.indents_like_its_line() { None } else { value.ok()? }
        };
        let defaults = reference.defaults().map(value).collect();
        reference.restated(self.expand_name(reference.written_address(), written_at).ok(), defaults)
    }

    /// Resolves the references in part of an address.
    pub fn expand_name(&mut self, text: &str, written_at: WrittenAt) -> Reading<String> {
        if !text.contains(OPENING) {
            return Ok(text.to_owned());
        }
        let Some(value) = self.expand_text(text, written_at)?.value()? else {
            return Err(Fault::Missing(problem!(MissingValue, "an optional part of the address is missing")));
        };
        let problem = match value.written_text() {
            _ if value.holds_sensitive() => {
                problem!(MisplacedSecret, "a secret value can't be part of the name of something that is looked up")
            }
            None => problem!(WrongType, "{} can't be part of an address", value.type_name()),
            Some(text) => return Ok(text.into_owned()),
        };
        Err(problem.into())
    }

    fn is_in_secret(&self, written_at: WrittenAt) -> bool {
        matches!(written_at, WrittenAt::Site { item, .. } if self.sources.items[item].is_secret())
    }

    /// Evaluates a reference and hands its value to `take`. A fault in either is reported.
    fn reference<T>(
        &mut self,
        reference: &Reference,
        written_at: WrittenAt,
        indentation: &str,
        take: impl FnOnce(Value) -> Reading<T>,
    ) -> Reading<Option<T>> {
        let surroundings =
            Surroundings { is_in_secret: self.is_in_secret(written_at), indentation, head: reference.head };
        // What follows the head may be a default, which in a Secret is a secret.
        let has_text =
            |filter| matches!(filter, &Filter::Default(_) | &Filter::DefaultFrom(_) | &Filter::Replace { .. });
        let is_hidden = surroundings.is_in_secret && reference.filters.iter().any(has_text);
        let shown = if is_hidden { reference.head } else { reference.text };
        let value = self.traced(written_at, shown, |evaluator| evaluator.filtered(reference, written_at, surroundings));
        let result = match (value, written_at) {
            // The second run would refuse this, so the first does.
            (Err(Fault::Deferred), WrittenAt::Site { item, site, .. })
                if reference.is_certainly_secret(self.sources.reader.secrecy()) =>
            {
                let location = &self.sites[item][site].location;
                let admitted = self.placement(item).admit_secret(&Value::null(), location);
                Err(admitted.map_or_else(Fault::Error, |()| Fault::Deferred))
            }
            (value, _) => value.and_then(|value| {
                value.map(|value| self.budget.charge(check_size(&value)?).and_then(|()| take(value))).transpose()
            }),
        };
        result.map_err(|fault| self.report(written_at, Some(shown), fault))
    }

    fn filtered(&mut self, reference: &Reference, written_at: WrittenAt, surroundings: Surroundings) -> Given {
        // A variable that only a default names is in use, though this run may not need it.
        reference.defaults().for_each(|default| self.note_variables(default));
        let read = self.budget.charge(0).and_then(|()| self.read_once(reference, written_at));
        filters::apply(read, &reference.filters, Surroundings { head: reference.head, ..surroundings }, |default| {
            self.filtered(default, written_at, surroundings)
        })
    }

    fn note_variables(&mut self, reference: &Reference) {
        if let Referent::Variable(name) = reference.referent {
            self.tracer.variables_read.insert(name.to_owned());
        }
        for piece in syntax::pieces(&reference.text[OPENING.len()..]) {
            if let Piece::Reference(inner) = piece {
                self.note_variables(&inner);
            }
        }
    }

    fn read_once(&mut self, reference: &Reference, written_at: WrittenAt) -> Reading<Value> {
        const LONGEST_KEPT: usize = 256;
        let WrittenAt::Site { item, .. } = written_at else { return self.read(reference, written_at) };
        let namespace = self.sources.context.namespace_of(&self.sources.items[item]);
        // A trace must see every lookup, and a namespace that holds a reference may not stay what it is.
        if self.tracer.keeps_links || namespace.contains('$') {
            return self.read(reference, written_at);
        }
        if let Some(value) = self.memo.short_values.get(namespace).and_then(|known| known.get(reference.head)) {
            return Ok(value.clone());
        }
        let value = self.read(reference, written_at)?;
        if value.as_bytes().is_some_and(|bytes| bytes.len() <= LONGEST_KEPT) {
            self.memo.short_values.entry(namespace).or_default().insert(reference.head.to_owned(), value.clone());
        }
        Ok(value)
    }

    fn read(&mut self, reference: &Reference, written_at: WrittenAt) -> Reading<Value> {
        let field = reference.field.map(|field| self.expand_name(field, written_at)).transpose()?;
        let path = || field.as_deref().map(field_path).transpose().map_err(Fault::malformed);
        match reference.referent {
            Referent::Variable(name) => {
                let name = self.expand_name(name, written_at)?;
                let value = self.variable(&name, written_at)?;
                let path = path()?.unwrap_or_default();
                let owner = || format!("the variable `{name}`");
                let reader = self.sources.reader;
                let selected = path.select(&value, 0);
                self.note_path(&path, selected.as_ref().err().and_then(|_| dead_end(&path, &value)), written_at);
                let value = selected.map_err(|miss| FieldFault::new(&miss, &path, &owner()))?;
                if !value.holds_sensitive() {
                    Ok(value)
                } else if reader.defers_secrets() {
                    Err(Fault::Deferred)
                } else {
                    Ok(reader.unsealed(value, &name, false, owner)?)
                }
            }
            Referent::Object { live_only, kind, namespace, name } => {
                let kind = self.expand_name(kind, written_at)?.parse().map_err(Fault::malformed)?;
                let path = if field.as_ref().is_some_and(|field| field.starts_with('/')) { path()? } else { None };
                let start = self.tracer.trail.len();
                let found = self.object(&kind, namespace, name, live_only, written_at);
                if self.tracer.trail.len() > start {
                    self.tracer.link_key(field.as_deref(), &found);
                }
                let found = found?;
                match (path, field) {
                    (Some(path), field) => {
                        let value = self.field(found, &path, written_at);
                        self.note_path(&path, value.as_ref().err().and_then(|_| found.dead_end(&path)), written_at);
                        self.tracer.link_value(field.as_deref(), &value);
                        value
                    }
                    (None, Some(key)) => self.data_key(found, &key, View::Decoded, written_at),
                    (None, None) => {
                        let data = self.data_map(found, View::Decoded, written_at);
                        self.tracer.link_value(None, &data);
                        data
                    }
                }
            }
        }
    }
}

/// The white space that starts the last line of `text`. Where only a list's dashes follow it, they count too.
fn last_indentation(text: &[u8]) -> String {
    let line = &text[memchr::memrchr(b'\n', text).map_or(0, |newline| newline + 1)..];
    let width = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let are_dashes = line[width..].chunks(2).all(|pair| pair == b"- ");
    let start = if are_dashes { line } else { &line[..width] };
    start.iter().map(|&byte| if byte == b'\t' { '\t' } else { ' ' }).collect()
}
