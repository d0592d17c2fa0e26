//! Evaluating: works out each site on demand, and once, so that chains resolve in any order.
//!
//! A site leads to references (expand.rs), those to variables (variables.rs) and to fields of objects (objects.rs),
//! and an input object's fields to further sites.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::deferral::Deferrals;
use super::external::unreachable_secret;
use super::fault::{Fault, Given, Reading};
use super::job::{Job, WrittenAt};
use super::limits::{Budget, LONGEST_CHAIN};
use super::memo::{Evaluated, Memo, State, Task};
use super::placement::Placement;
use super::sites::{Form, Site, is_base64_value};
use super::trace::{Tracer, Use};
use crate::diagnostics::{Problem, Sink, Subject, problem};
use crate::sources::Sources;
use crate::yaml::{Path, Value, decode_base64, encode_base64};

/// How many sources of one variable are remembered.
const MOST_LINKS: usize = 100;

/// Shorter text has too few lines for their indentation to count against the budget.
const LONGEST_ON_ONE_LINE: usize = 64;
/// So many links of a cycle are named at either end.
const NAMED_LINKS: usize = 6;

pub struct Evaluator<'e> {
    pub job: &'e Job<'e>,
    pub sources: &'e Sources<'e>,
    /// By item.
    pub sites: &'e [Vec<Site<'e>>],
    /// The numbers of the `env` entries of each name.
    pub definitions: HashMap<&'e str, Vec<usize>>,
    pub memo: Memo<'e>,
    pub budget: Budget,
    pub tracer: Tracer,
    pub deferrals: Deferrals,
    pub messages: Messages,
}

#[derive(Default)]
pub struct Messages {
    pub diagnostics: Sink,
    /// The problems that are reported only where they are first met.
    told: HashSet<Problem>,
    latest: Option<(WrittenAt, Problem)>,
}

impl Messages {
    /// One value can hold the same faulty reference very many times.
    fn is_repeat(&mut self, written_at: WrittenAt, problem: &Problem) -> bool {
        let current = (written_at, problem.clone());
        let earlier = self.latest.replace(current.clone());
        matches!(written_at, WrittenAt::Site { .. }) && earlier == Some(current)
    }
}

/// What a string with references comes to.
pub enum Expansion {
    /// None if an `optional` reference removes the field.
    Complete(Option<Value>),
    /// It needs a secret. The text is for the second run; with none, that run gets the string as it is written.
    Deferred(Option<String>),
}

impl Expansion {
    pub fn value(self) -> Given {
        match self {
            Self::Complete(value) => Ok(value),
            Self::Deferred(_) => Err(Fault::Deferred),
        }
    }
}

impl<'e> Evaluator<'e> {
    pub fn new(job: &'e Job<'e>, sources: &'e Sources<'e>, sites: &'e [Vec<Site<'e>>]) -> Self {
        let mut definitions: HashMap<&str, Vec<usize>> = HashMap::new();
        for (number, entry) in job.env.iter().enumerate() {
            definitions.entry(&entry.name).or_default().push(number);
        }
        let keeps_links = job.traces
            || sources.reader.defers_secrets()
            || job.treatments.iter().any(|treatment| treatment.takes_secrets);
        Self {
            job,
            sources,
            sites,
            definitions,
            memo: Memo::default(),
            budget: Budget::new(sites.iter().map(Vec::len).sum()),
            tracer: Tracer { keeps_links, ..Tracer::default() },
            deferrals: Deferrals::default(),
            messages: Messages::default(),
        }
    }

    /// Drops the remembered values, so that edits can take them without a copy.
    pub fn finish(self) -> (Messages, Tracer, Deferrals) {
        (self.messages, self.tracer, self.deferrals)
    }

    /// The value of a site, fitted to its field.
    pub fn site(&mut self, item: usize, site: usize) -> Reading<Evaluated> {
        self.once(Task::Site { item, site }, |evaluator| {
            let rule = if let Form::Set(rule) = evaluator.sites[item][site].form { Some(rule) } else { None };
            let written_at = WrittenAt::Site { item, site, rule };
            let start = evaluator.tracer.trail.len();
            let value = evaluator.expand_site(item, site, written_at);
            evaluator.note_reads(item, site, start, &value);
            let placed = value.and_then(|value| evaluator.place(item, site, value, written_at));
            placed.map_err(|fault| evaluator.report(written_at, None, fault))
        })
    }

    /// Notes what a second run or a recording must know of a site, which has read the trail from `start` on.
    fn note_reads(&mut self, item: usize, site: usize, start: usize, value: &Given) {
        let Site { location, form, edits, .. } = &self.sites[item][site];
        let is_deferred = matches!(value, Err(Fault::Deferred));
        if matches!(form, Form::Set(_)) || !edits.is_empty() {
            self.deferrals.read_by_rules.extend(self.tracer.inputs_since(start));
            self.deferrals.has_deferred_rule |= is_deferred;
        } else if is_deferred && !self.deferrals.templates.contains_key(&(item, site)) {
            self.deferrals.needed_later.extend(self.tracer.inputs_since(start));
        }
        if matches!(value, Ok(Some(_))) && self.tracer.misses_secret_since(start) {
            self.sources.reader.secrets.note_default(&self.sources.items[item], location);
        }
    }

    fn place(&mut self, item: usize, site: usize, value: Option<Value>, at: WrittenAt) -> Given {
        let (object, Site { location, node, .. }) = (&self.sources.items[item], &self.sites[item][site]);
        let Some(value) = self.placement(item).fit(value, location, node)? else { return Ok(None) };
        if value.is_collection() || value.as_bytes().is_some_and(|text| text.len() > LONGEST_ON_ONE_LINE) {
            // Each line of the value is written with the field's indentation, or at least two spaces for each level.
            self.budget.charge(value.indentation_at(object.column_of(location).max(2 * location.len())))?;
        }
        let is_quoted = || self.as_written(item, site).is_some_and(|text| text.starts_with(['"', '\'']));
        if let Some(problem) = self.placement(item).doubt(&value, location, node, is_quoted) {
            self.object_to(at, problem);
        }
        Ok(Some(value))
    }

    /// A site's text in its file, with any quotes.
    fn as_written(&self, item: usize, site: usize) -> Option<&'e str> {
        let (context, site) = (self.sources.context, &self.sites[item][site]);
        let (owner, node) = match site.form {
            Form::Set(rule) => {
                (context.config.as_ref()?, context.config_node(&format!("/spec/resolve/set/{rule}/value"))?)
            }
            _ => (&self.sources.items[item], site.node),
        };
        let text = owner.source?.text();
        text.get(node.value_span(text)?)
    }

    fn expand_site(&mut self, item: usize, site: usize, written_at: WrittenAt) -> Given {
        let (object, Site { node, form, location, edits }) = (&self.sources.items[item], &self.sites[item][site]);
        let key = object.root.last_key(location);
        let is_encoded =
            matches!(form, Form::Encoded(_)) || (matches!(form, Form::Plain) && is_base64_value(object, location));
        let mut expansion = match (form, node.as_str()) {
            (Form::Wrapper, _) if node.get("valueFrom").is_some() => {
                return self.traced(written_at, "valueFrom", |evaluator| evaluator.unwrap(node, written_at));
            }
            (Form::Wrapper, _) => return self.unwrap(node, written_at),
            (Form::Encoded(bytes), _) => {
                let text = std::str::from_utf8(bytes)
                    .map_err(|_| problem!(WrongType, "this value has a reference amid bytes that are not UTF-8"))?;
                self.expand_file(key, text, written_at)?
            }
            (Form::Plain, Some(text)) if is_encoded => {
                let bytes = decode_base64(text).ok_or(problem!(WrongType, "this value is not base64"))?;
                Expansion::Complete(Some(Value::from_bytes(bytes)))
            }
            (Form::Plain, _) => Expansion::Complete(Some(node.to_value())),
            (_, Some(text)) => self.expand_file(key, text, written_at)?,
            (_, None) => return self.expand(node, written_at),
        };
        if !edits.is_empty() {
            expansion = self.edit_inside(expansion, item, site)?;
        }
        if let Expansion::Deferred(Some(template)) = &expansion {
            let template = if is_encoded { encode_base64(template.as_bytes()) } else { template.clone() };
            self.deferrals.templates.insert((item, site), template);
        }
        expansion.value()
    }

    pub fn placement(&self, item: usize) -> Placement<'e> {
        let object = &self.sources.items[item];
        Placement::new(object, self.sources.types(object), self.job.treatments[item].takes_secrets)
    }

    /// Runs `work` once for `task`. It must report its own faults.
    pub fn once(&mut self, task: Task, work: impl FnOnce(&mut Self) -> Given) -> Reading<Evaluated> {
        match self.memo.states.get(&task) {
            Some(State::Finished(result, links)) => {
                self.tracer.trail.extend(links.iter().cloned());
                return result.clone();
            }
            Some(State::Running) => return Err(Fault::Error(self.cycle(&task))),
            None if self.memo.depth >= LONGEST_CHAIN => {
                let problem = problem!(LimitExceeded, "a chain of references is more than {LONGEST_CHAIN} long");
                return Err(Fault::Shared(problem));
            }
            None => self.memo.states.insert(task.clone(), State::Running),
        };
        self.memo.running.push(task.clone());
        self.memo.depth += 1;
        let start = self.tracer.trail.len();
        let result = stacker::maybe_grow(1 << 20, 8 << 20, || work(self)).map(|value| value.map(Arc::new));
        self.memo.depth -= 1;
        self.memo.running.pop();
        // Whoever reads a variable reads the objects behind it. Whoever reads a field reads only that field's object.
        let kept = if matches!(task, Task::Site { .. }) { 0 } else { MOST_LINKS };
        self.tracer.trail.truncate(start + kept);
        let links = self.tracer.trail.get(start..).unwrap_or_default().to_vec();
        self.memo.states.insert(task, State::Finished(result.clone(), links));
        result
    }

    /// Runs `work` as one use of a reference.
    pub fn traced(&mut self, written_at: WrittenAt, reference: &str, work: impl FnOnce(&mut Self) -> Given) -> Given {
        let start = self.tracer.trail.len();
        let reading = work(self);
        if matches!(reading, Err(Fault::Deferred)) {
            self.deferrals.needed_later.extend(self.tracer.inputs_since(start));
        }
        if self.job.traces {
            let at = self.subject(written_at, Some(reference));
            let item = if let WrittenAt::Site { item, .. } = written_at { self.sources.items[item].id } else { None };
            let links = self.tracer.trail[start..].to_vec();
            self.tracer.uses.push(Use { at, item, reference: reference.to_owned(), links, result: (&reading).into() });
        }
        reading
    }

    fn cycle(&self, repeated: &Task) -> Problem {
        let tasks: Vec<&Task> =
            self.memo.running.iter().skip_while(|task| *task != repeated).chain([repeated]).collect();
        let unnamed = NAMED_LINKS..tasks.len().saturating_sub(NAMED_LINKS);
        let named = tasks.iter().enumerate().filter(|(at, _)| !unnamed.contains(at) || *at == unnamed.start);
        let mut names: Vec<String> = named
            .map(|(at, task)| match task {
                _ if unnamed.contains(&at) => format!("({} more)", unnamed.len()),
                Task::Site { item, site } => {
                    let (object, site) = (&self.sources.items[*item], &self.sites[*item][*site]);
                    format!("{} {}", object.reference(), Path::of_location(&object.root, &site.location))
                }
                Task::Entry(number) => self.job.env[*number].name.clone(),
                Task::Variable(name, _) => name.clone(),
            })
            .collect();
        names.dedup();
        if let [only] = &names[..] {
            names.push(only.clone());
        }
        problem!(ReferenceCycle, "references form a cycle: {}", names.join(" -> "))
            .help("to read the live object in place of the input's, write `live:`")
    }

    /// Reports `fault` at the reference's place. `needle` is the text to point at.
    pub fn report(&mut self, written_at: WrittenAt, needle: Option<&str>, fault: Fault) -> Fault {
        match fault {
            // A variable that nothing reads needs no ExternalSecret.
            Fault::Deferred
                if self.gives_tokens() && !matches!(written_at, WrittenAt::Entry(_) | WrittenAt::EnvFrom(_)) =>
            {
                return self.report(written_at, needle, unreachable_secret().into());
            }
            Fault::Deferred => return Fault::Deferred,
            Fault::Halted => {}
            Fault::Shared(problem) if !self.messages.told.insert(problem.clone()) => {}
            Fault::Missing(problem) | Fault::Error(problem) if self.messages.is_repeat(written_at, &problem) => {}
            Fault::Missing(problem) | Fault::Error(problem) | Fault::Shared(problem) => {
                self.messages.diagnostics.push(problem.about(self.subject(written_at, needle)));
            }
        }
        Fault::Halted
    }

    /// Reports a fault that the user may waive. The value stays as it is, since it is then the result.
    pub fn object_to(&mut self, written_at: WrittenAt, problem: Problem) {
        self.messages.diagnostics.push(problem.about(self.subject(written_at, None)));
    }

    /// As `object_to`, unless another reference has given the same message.
    pub fn report_once(&mut self, written_at: WrittenAt, needle: Option<&str>, problem: Problem) {
        if self.messages.told.insert(problem.clone()) {
            self.messages.diagnostics.push(problem.about(self.subject(written_at, needle)));
        }
    }

    pub fn subject(&self, written_at: WrittenAt, needle: Option<&str>) -> Subject {
        let in_config = |path: &str| self.sources.context.config_subject(path, needle);
        let (object, site, rule) = match written_at {
            WrittenAt::Entry(number) => return in_config(&format!("/spec/resolve/env/{number}")),
            WrittenAt::EnvFrom(number) => return in_config(&format!("/spec/resolve/envFrom/{number}")),
            WrittenAt::Setting(number) => return in_config(&self.job.settings[number]),
            WrittenAt::Site { item, site, rule } => (&self.sources.items[item], &self.sites[item][site], rule),
        };
        let subject = object.subject(&site.location, needle);
        let Some(rule) = rule else { return subject };
        let mut subject = Subject { place: in_config(&format!("/spec/resolve/set/{rule}/value")).place, ..subject };
        // The rule's value may be a password.
        if object.is_secret() {
            subject.conceal_text();
        }
        subject
    }
}
