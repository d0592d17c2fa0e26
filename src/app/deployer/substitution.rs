//! Flux's `postBuild`. It edits the YAML text that kustomize writes, so a value is read as YAML where it lands.

use super::envsubst::{self, Operator, Piece, Placeholder};
use super::variables::{FluxVariables, Variable};
use crate::diagnostics::{Diagnostic, Problem, Sink, Snippet, Subject, did_you_mean, problem};
use crate::object::{Item, Source};
use crate::references::{Findings, Use, UseResult};
use crate::secrets::withheld::fake_text;
use crate::steps::Stage;
use crate::yaml::{Location, Node, Value, parse_value};

/// The label or annotation that switches substitution off for an object.
pub const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

pub fn is_opted_out(object: &Node) -> bool {
    object.get("metadata").is_some_and(opts_out)
}

/// For an object's `metadata`, or a generator's options.
pub fn opts_out(holder: &Node) -> bool {
    ["labels", "annotations"].iter().any(|map| holder.str_at(&[map, OPT_OUT]) == Some("disabled"))
}

struct Substituter<'s> {
    variables: &'s FluxVariables,
    /// A placeholder for a secret stays as it is. Otherwise it gets the value, or a stand-in.
    keeps_placeholders: bool,
    /// Otherwise a placeholder that stays is an error.
    defers_secrets: bool,
    traces: bool,
    findings: &'s mut Findings,
    diagnostics: &'s mut Sink,
}

/// An object's text, which starts at `start` in its build's output.
#[derive(Clone, Copy)]
struct Written<'w> {
    item: &'w Item<'w>,
    source: &'w Source,
    start: usize,
    text: &'w str,
}

/// What one placeholder has given.
#[derive(Default)]
struct Filling {
    text: String,
    is_secret: bool,
    has_stand_in: bool,
}

pub fn substitute(kustomization: &Item, stage: &mut Stage, is_for_folder: bool) {
    let variables = stage.plan(|sources, diagnostics| FluxVariables::read(kustomization, sources, diagnostics));
    if !variables.are_substituted(kustomization) {
        return;
    }
    let mut substituter = Substituter {
        variables: &variables,
        keeps_placeholders: is_for_folder,
        defers_secrets: stage.reader.defers_secrets(),
        traces: stage.traces,
        findings: &mut stage.references,
        diagnostics: &mut stage.diagnostics,
    };
    for item in stage.items.iter_mut().filter(|item| !is_opted_out(&item.root)) {
        if let Some(root) = Written::of(item).and_then(|written| substituter.object(written)) {
            item.take_type_of(&root);
            // Only a whole replacement keeps the mark of a map.
            if root.holds_sensitive() { item.root.replace(root) } else { item.root.assign(root) }
        }
        if let Some(Ok(plaintext)) = item.plaintext.as_deref() {
            item.plaintext = Some(Ok(substituter.decrypted(plaintext, &item.root)).into());
        }
    }
}

impl<'w> Written<'w> {
    /// None if it has no placeholder.
    fn of(item: &'w Item) -> Option<Self> {
        let (source, start) = (item.source?, item.root.entry_span()?.start);
        let rest = &source.text()[start..];
        let text = rest.find("\n---\n").map_or(rest, |end| &rest[..=end]);
        envsubst::may_change(text).then_some(Self { item, source, start, text })
    }

    /// The field at an offset of the text, and whether the offset is in its key.
    fn field_at(&self, offset: usize) -> (Location, bool) {
        let (at, mut node, mut location) = (self.start + offset, &self.item.root, Location::new());
        let holds_it = |(_, child): &(usize, &Node)| child.entry_span().is_some_and(|span| span.contains(&at));
        while let Some((index, child)) = node.children().enumerate().find(holds_it) {
            location.push(index);
            node = child;
        }
        (location, node.value_span(self.source.text()).is_none_or(|span| at < span.start))
    }

    fn subject(&self, offset: usize) -> Subject {
        let (quoted, at) = (envsubst::opening(self.text, offset), self.start + offset);
        let place = self.source.place(at..at + quoted.len(), Some(Snippet::new(quoted, 0..quoted.len())));
        Subject { place: Some(place), ..self.item.subject(&self.field_at(offset).0, None) }
    }

    /// No mark hides a key or a name in a report, or a build's setting in the cache. So those get only stand-ins.
    fn takes_secret_at(&self, offset: usize) -> bool {
        let (location, is_in_key) = self.field_at(offset);
        let is_of_flux = self.item.group().ends_with(".fluxcd.io") || self.item.is("argoproj.io", "Application");
        match Vec::from_iter(self.item.root.keys_along(&location).flatten())[..] {
            _ if is_in_key => false,
            ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"] => false,
            ["spec", "values", ..] | ["spec", "postBuild", "substitute", _] => true,
            ["spec", ..] => !is_of_flux,
            _ => true,
        }
    }
}

impl Substituter<'_> {
    /// None if Flux would fail on it, which is reported.
    fn object(&mut self, written: Written) -> Option<Value> {
        let unreadable = |offset| {
            problem!(MalformedReference, "Flux can't read this placeholder")
                .help(format!("for the text itself, write `$${{`, or annotate the object `{OPT_OUT}: disabled`"))
                .about(written.subject(offset))
        };
        let pieces = self.diagnostics.ok(envsubst::parse(written.text).map_err(unreadable))?;
        let (mut text, mut secret, mut deferred) = (String::new(), written.item.root.sensitive_places(), Vec::new());
        let fillings = Vec::from_iter(pieces.iter().map(|piece| self.fill(piece, written)));
        let stays = |filling: &Filling| self.keeps_placeholders && (filling.is_secret || filling.has_stand_in);
        let is_template = fillings.iter().any(stays);
        for (piece, filling) in pieces.iter().zip(&fillings) {
            match piece {
                Piece::Placeholder(Placeholder { span, name, .. }) if stays(filling) => {
                    text += &written.text[span.clone()];
                    deferred.push(written.field_at(span.start).0);
                    self.diagnostics.push(left_in_folder(name, self.defers_secrets, || written.subject(span.start)));
                    continue;
                }
                Piece::Placeholder(Placeholder { span, .. }) if filling.is_secret => {
                    secret.push(written.field_at(span.start).0)
                }
                _ => {}
            }
            text += &if is_template { envsubst::escape(&filling.text) } else { filling.text.clone() };
        }
        let mut root = parse_value(&text).ok().map(|root| root.to_value());
        // Two keys may have become one, and then a mark would land on the wrong field.
        let is_in_place = |root: &Value, at: &Location| {
            let size = |root: &Node, depth: usize| root.at(&at[..depth]).map(Node::child_count);
            (0..at.len()).all(|depth| size(root, depth) == size(&written.item.root, depth))
        };
        let Some(mut root) = root.take_if(|root| root.is_map() && secret.iter().all(|at| is_in_place(root, at))) else {
            self.diagnostics.push(broken_by_a_value(written, &pieces, &fillings));
            return None;
        };
        deferred.iter().for_each(|at| root.at_mut(at).into_iter().for_each(Node::mark_deferred));
        secret.into_iter().for_each(|at| root.replace_at(&at, unmarked(root.at(&at)).sensitive_if(true)));
        Some(root)
    }

    fn fill(&mut self, piece: &Piece, written: Written) -> Filling {
        let mut filling = Filling::default();
        filling.text = piece.evaluate(&mut |placeholder| {
            let (name, offset) = (&placeholder.name, placeholder.span.start);
            let has_default = placeholder.operator == Operator::Default;
            // For a report, a default says more than a stand-in.
            let unseen = || self.variables.in_unseen_source(name).filter(|_| !has_default || self.keeps_placeholders);
            let variable = self.variables.get(name).cloned().or_else(unseen);
            if self.traces {
                self.trace(placeholder, variable.as_ref(), written);
            }
            match variable.map(|variable| variable.value) {
                Some(Some(value)) if !value.is_sensitive() || written.takes_secret_at(offset) => {
                    filling.is_secret |= value.is_sensitive();
                    value.as_str().unwrap_or_default().to_owned()
                }
                Some(value) => {
                    self.findings.replaced_secrets.extend(value.map(|value| (name.clone(), value)));
                    filling.has_stand_in = true;
                    fake_text(name, false).as_str().unwrap_or_default().to_owned()
                }
                None => {
                    self.diagnostics.extend((!has_default).then(|| self.unset(name).about(written.subject(offset))));
                    String::new()
                }
            }
        });
        filling
    }

    fn unset(&self, name: &str) -> Problem {
        let hint = did_you_mean(name, self.variables.names());
        problem!(UnsetVariable, "the Kustomization has no variable `{name}`{hint}").help(
            "define it, or write `$${` for the text itself; to get empty text, as before Flux 2.9, waive `unset-variable`",
        )
    }

    fn trace(&mut self, placeholder: &Placeholder, variable: Option<&Variable>, written: Written) {
        let (links, result) = match variable {
            Some(Variable { value, link }) => {
                (Vec::from_iter(link.clone()), value.clone().map_or(UseResult::Unknown, UseResult::Value))
            }
            None => {
                let default = placeholder.arguments.iter().map(|piece| piece.evaluate(&mut |_| String::new()));
                (self.variables.misses(&placeholder.name), UseResult::Value(String::from_iter(default).into()))
            }
        };
        let (at, reference) = (written.subject(placeholder.span.start), format!("${{{}}}", placeholder.name));
        self.findings.uses.push(Use { at, item: written.item.id, reference, links, result });
    }

    /// Flux substitutes after it has decrypted. This is for those who read the object, whose `root` stays encrypted.
    fn decrypted(&self, plaintext: &Value, root: &Node) -> Value {
        let mut value_of = |placeholder: &Placeholder| match self.variables.get(&placeholder.name) {
            Some(Variable { value: Some(value), .. }) => value.as_str().unwrap_or_default().to_owned(),
            _ => String::new(),
        };
        let mut result = plaintext.clone();
        for at in plaintext.find_all(&|node| node.as_str().is_some_and(envsubst::may_change)) {
            let Some(Ok(pieces)) = plaintext.at(&at).and_then(Node::as_str).map(envsubst::parse) else { continue };
            let text = String::from_iter(pieces.iter().map(|piece| piece.evaluate(&mut value_of)));
            result.replace_at(&at, Value::from(text).sensitive_if(true));
        }
        root.get("metadata").into_iter().for_each(|metadata| result.set("metadata", metadata.to_value()));
        result
    }
}

/// Names the first placeholder that breaks the object by itself.
fn broken_by_a_value(written: Written, pieces: &[Piece], fillings: &[Filling]) -> Diagnostic {
    let culprit = pieces.iter().zip(fillings).find_map(|(piece, filling)| {
        let Piece::Placeholder(placeholder @ Placeholder { span, .. }) = piece else { return None };
        let text = [&written.text[..span.start], &filling.text, &written.text[span.end..]].concat();
        parse_value(&text).is_err().then_some(placeholder)
    });
    let variables = culprit.map_or("its variables".to_owned(), |placeholder| format!("`{}`", placeholder.name));
    let problem = problem!(InvalidSyntax, "with {variables} substituted, this object is not valid YAML")
        .help("Flux puts a value into the text as it is, so one with `: `, a quote or a leading `*` can break it");
    match culprit {
        Some(placeholder) => problem.about(written.subject(placeholder.span.start)),
        None => written.item.diagnose(&[], problem),
    }
}

/// A field may have both a placeholder that stays and a decrypted value. Then it is no mere template.
fn unmarked(node: Option<&Value>) -> Value {
    node.map_or_else(Value::null, |node| Value::new(node.content().clone()))
}

fn left_in_folder(name: &str, is_allowed: bool, subject: impl Fn() -> Subject) -> Diagnostic {
    let cause = format!("the variable `{name}` is secret or not at hand");
    if is_allowed {
        return problem!(StandIn, "{cause}, so its placeholders stay in the folder").into();
    }
    let help = "to leave its placeholder for Flux, set the Fleet's `secrets: defer`";
    problem!(SecretInFolder, "{cause}, so it can't be written to a folder").help(help).about(subject())
}
