//! Turns a template into a value, one reference at a time.

use super::deferral::Partial;
use super::embedded::{EmbeddedFile, without_references};
use super::evaluator::{Evaluator, Expansion};
use super::external::{impossible, refuse_unquoted, unreachable_secret};
use super::fault::{Fault, Given, Reading};
use super::filters::{self, Filter, Surroundings};
use super::job::WrittenAt;
use super::limits::{LARGEST_VALUE, check_size, too_large};
use super::objects::View;
use super::read_back::Part;
use super::removals::{is_label_selector, is_void, unsafe_optional};
use super::secrets::KeyAddress;
use super::syntax::{self, Piece, Reference, Referent, field_path};
use crate::diagnostics::{Code, problem};
use crate::kinds::KindName;
use crate::object::{FieldFault, OPENING, dead_end};
use crate::secrets::remote;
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
        let (kind, namespace) = (&KindName::exact("v1", kind), selector.str_at(&["namespace"]));
        let has_fallback = selector.get("optional").and_then(Node::as_bool) == Some(true);
        let address = KeyAddress { kind, namespace, name, live_only: false, key: &key, has_fallback };
        match self.key_at(address, View::Decoded, written_at) {
            Err(Fault::Missing(_)) if has_fallback => Ok(None),
            other => other.map(Some),
        }
    }

    /// A copy of `template` with all references resolved. All its faults are reported.
    pub fn expand(&mut self, template: &Node, written_at: WrittenAt) -> Given {
        if let Some(text) = template.as_str() {
            return self.expand_text(text, None, written_at)?.value();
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
        for (entry, value) in entries.clone().filter(|(entry, _)| is_label_selector(&entry.key)) {
            if value.as_ref().is_some_and(is_void) && !is_void(&entry.value) {
                self.object_to(written_at, unsafe_optional(format!("empty the label selector `{}`", entry.key)));
            }
        }
        Ok(Some(Value::map(entries.filter_map(|(entry, value)| Some((&*entry.key, value?))))))
    }

    /// Expands the text under `key`. If that is the name of a YAML or JSON file, the values must not break it.
    pub fn expand_file(&mut self, key: Option<&str>, text: &str, written_at: WrittenAt) -> Reading<Expansion> {
        let file = key.and_then(EmbeddedFile::named);
        let expansion = self.expand_text(text, file.as_ref(), written_at)?;
        let checked = match (file, &expansion) {
            (Some(file), Expansion::Complete(Some(value))) => {
                value.as_str().map_or(Ok(()), |filled| file.refuse_broken(text, &remote::blanked(filled)))
            }
            (Some(file), Expansion::Deferred(Some(partial))) => file.refuse_broken(text, &without_references(partial)),
            _ => Ok(()),
        };
        checked.map(|()| expansion).map_err(|problem| self.report(written_at, None, Fault::Error(problem)))
    }

    fn expand_text(&mut self, text: &str, file: Option<&EmbeddedFile>, written_at: WrittenAt) -> Reading<Expansion> {
        let pieces = syntax::pieces(text);
        if let [Piece::Reference(only)] = &pieces[..] {
            return match self.reference(only, written_at, "", Ok) {
                Err(Fault::Deferred) => Ok(Expansion::Deferred(Some(self.restated(only, written_at)))),
                other => other.map(Expansion::Complete),
            };
        }
        let Some(mut parts) = self.parts(&pieces, file.is_some(), written_at)? else {
            // A line break after a value, as a block scalar has, doesn't make it a file.
            if file.is_some() || text.trim_end().contains('\n') {
                self.object_to(written_at, unsafe_optional("remove this whole text, with all else that it holds"));
            }
            return Ok(Expansion::Complete(None));
        };
        if let Some(Err(problem)) = file.map(|file| file.protect(&mut parts)) {
            self.object_to(written_at, problem);
        }
        let (mut bytes, mut partial, mut is_sensitive) = (Vec::new(), Partial::default(), false);
        for part in parts {
            match part {
                Part::Text(text) => bytes.extend(text.as_bytes()),
                Part::Deferred(reference) => partial.references.push((bytes.len(), reference)),
                Part::Value { bytes: value, is_secret, .. } => {
                    bytes.extend(value);
                    is_sensitive |= is_secret;
                }
            }
        }
        Ok(match partial.references.is_empty() {
            true => Expansion::Complete(Some(Value::from_bytes(bytes).sensitive_if(is_sensitive))),
            false => Expansion::Deferred(partial.template(&bytes)),
        })
    }

    /// Evaluates each reference among `pieces`, and reports all faults. None if an `optional` one is missing.
    fn parts<'p>(
        &mut self,
        pieces: &[Piece<'p>],
        is_file: bool,
        written_at: WrittenAt,
    ) -> Reading<Option<Vec<Part<'p>>>> {
        let (mut parts, mut size) = (Vec::new(), 0);
        let (mut is_removed, mut is_halted) = (false, false);
        for (position, piece) in pieces.iter().enumerate() {
            let part = match piece {
                Piece::Text(text) => Ok(Some(Part::Text(text))),
                Piece::Reference(reference) => {
                    let indentation =
                        if reference.indents_like_its_line() { last_indentation(&parts) } else { String::new() };
                    let mut has_token = false;
                    let as_part = |value: Value| {
                        has_token = remote::is_under(&value);
                        if has_token && value.is_collection() {
                            return Err(impossible("write a map or a list that holds a secret").into());
                        }
                        let bytes = filters::to_bytes(&value)
                            .ok_or_else(|| problem!(WrongType, "null can't be part of longer text"))?;
                        size += bytes.len();
                        let is_markup =
                            value.is_collection() || reference.filters.iter().any(Filter::prepares_for_file);
                        let part = Part::Value { bytes, is_secret: value.holds_sensitive(), is_markup };
                        if size > LARGEST_VALUE { Err(too_large()) } else { Ok(part) }
                    };
                    match self.reference(reference, written_at, &indentation, as_part) {
                        Err(Fault::Deferred) => Ok(Some(Part::Deferred(self.restated(reference, written_at)))),
                        other => other.inspect(|_| {
                            if is_file
                                && has_token
                                && let Some(problem) = refuse_unquoted(reference, pieces, position)
                            {
                                self.object_to(written_at, problem);
                            }
                        }),
                    }
                }
                Piece::Malformed(text, fault) => {
                    let is_in_secret = self.is_in_secret(written_at);
                    let shown = if is_in_secret { None } else { Some(*text) };
                    Err(self.report(written_at, shown, fault.problem(is_in_secret).into()))
                }
            };
            match part {
                Ok(Some(part)) => parts.push(part),
                Ok(None) => is_removed = true,
                Err(_) if size > LARGEST_VALUE => return Err(Fault::Halted),
                Err(_) => is_halted = true,
            }
        }
        if is_halted { Err(Fault::Halted) } else { Ok((!is_removed).then_some(parts)) }
    }

    /// A deferred reference as the second run is to get it.
    fn restated(&mut self, reference: &Reference, written_at: WrittenAt) -> String {
        // This run has the secret variable. If the second one isn't given it too, that must fail and take no default.
        if matches!(reference.referent, Referent::Variable(name) if self.job.variables.get(name).is_some_and(Node::holds_sensitive))
            && let Some(text) = reference.without_fallbacks()
        {
            return text;
        }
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
        let Some(value) = self.expand_text(text, None, written_at)?.value()? else {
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
        // Joined with a token, it would stand in an ExternalSecret for all to see.
        if self.gives_tokens() && read.as_ref().is_ok_and(remote::has_real_secret) {
            return Err(unreachable_secret().into());
        }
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
        if self.tracer.keeps_links || namespace.contains('$') || self.gives_tokens() {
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
        let has_fallback = !reference.fallbacks.is_empty();
        match reference.referent {
            Referent::Stored { store, path } => self.stored(store, path, field.as_deref(), has_fallback, written_at),
            Referent::Object { live_only, kind, namespace, name }
                if let Some(key) = field.as_deref().filter(|field| !field.starts_with('/')) =>
            {
                let kind = &self.expand_name(kind, written_at)?.parse().map_err(Fault::malformed)?;
                self.key_at(
                    KeyAddress { kind, namespace, name, live_only, key, has_fallback },
                    View::Decoded,
                    written_at,
                )
            }
            Referent::Variable(name) => {
                let name = self.expand_name(name, written_at)?;
                let value = self.variable(&name, written_at)?;
                let path = path()?.unwrap_or_default();
                let owner = || format!("the variable `{name}`");
                let reader = self.sources.reader;
                let selected = path.select(&value, 0);
                if selected.as_ref().is_err_and(|miss| !miss.node.is_collection() && remote::is_under(miss.node)) {
                    return Err(impossible("look into a variable").help("refer to the store, with `#KEY`").into());
                }
                self.note_path(&path, selected.as_ref().err().and_then(|_| dead_end(&path, &value)), written_at);
                let value = selected.map_err(|miss| FieldFault::new(&miss, &path, &owner()))?;
                if !value.holds_sensitive() || remote::is_under(&value) {
                    Ok(value)
                } else if reader.defers_secrets() {
                    Err(Fault::Deferred)
                } else {
                    Ok(reader.unsealed(value, &name, false, owner)?)
                }
            }
            Referent::Object { live_only, kind, namespace, name } => {
                let kind = self.expand_name(kind, written_at)?.parse().map_err(Fault::malformed)?;
                let path = path()?;
                let start = self.tracer.trail.len();
                let found = self.object(&kind, namespace, name, live_only, written_at);
                if self.tracer.trail.len() > start {
                    self.tracer.link_key(field.as_deref(), &found);
                }
                let found = found?;
                match path {
                    Some(path) => {
                        let mut value = self.field(found, &path, written_at);
                        if matches!(value, Err(Fault::Missing(_)))
                            && let Some(never) = found.impossible_path(&path)
                        {
                            value = Err(never.recoded(Code::MalformedReference).into());
                        }
                        self.note_path(&path, value.as_ref().err().and_then(|_| found.dead_end(&path)), written_at);
                        self.tracer.link_value(field.as_deref(), &value);
                        value
                    }
                    None => {
                        let data = self.data_map(found, View::Decoded, written_at);
                        self.tracer.link_value(None, &data);
                        data
                    }
                }
            }
        }
    }
}

/// The white space that starts the last line of `parts`. Where only a list's dashes follow it, they count too.
fn last_indentation(parts: &[Part]) -> String {
    let first = parts.iter().rposition(|part| part.bytes().contains(&b'\n')).unwrap_or(0);
    let text: Vec<u8> = parts[first..].iter().flat_map(Part::bytes).copied().collect();
    let line = &text[memchr::memrchr(b'\n', &text).map_or(0, |newline| newline + 1)..];
    let width = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let are_dashes = line[width..].chunks(2).all(|pair| pair == b"- ");
    let start = if are_dashes { line } else { &line[..width] };
    start.iter().map(|&byte| if byte == b'\t' { '\t' } else { ' ' }).collect()
}
