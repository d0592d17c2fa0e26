//! Variables: the caller's, and Razee's `envFrom` and `env`.

use std::sync::Arc;

use super::definitions::{EnvEntry, KeyRef, OverrideStrategy};
use super::evaluator::Evaluator;
use super::fault::{Fault, Given, Reading};
use super::filters::{cast, edit_text};
use super::job::WrittenAt;
use super::limits::check_size;
use super::memo::{Evaluated, Task};
use super::objects::View;
use super::secrets::KeyAddress;
use super::trace::Link;
use crate::diagnostics::{did_you_mean, problem};
use crate::kinds::KindName;

use crate::sources::Object;
use crate::yaml::{Content, Entry, Value};

/// The kind that one of Razee's references reads unless it names another, and how.
type Flavour = (Option<&'static str>, View);
const CONFIG_MAP: Flavour = (Some("ConfigMap"), View::Stored);
const SECRET: Flavour = (Some("Secret"), View::DecodedData);
const GENERIC: Flavour = (None, View::Stored);

fn kind_name(api_version: Option<&str>, kind: Option<&str>) -> Reading<KindName> {
    let kind = kind.ok_or_else(|| Fault::malformed("a generic reference needs a `kind`"))?;
    match api_version {
        Some(api_version) => Ok(KindName::exact(api_version, kind)),
        None => kind.parse().map_err(Fault::malformed),
    }
}

/// Maps merge key by key and lists are joined. Otherwise the later value wins.
///
/// This is Razee's rule. Crates for merging JSON append a map to a list, and would lose the secret mark.
fn merge(mut earlier: Value, later: Value) -> Value {
    if earlier.is_list() && later.is_list() {
        later.items().iter().for_each(|item| earlier.push(item.clone()));
    } else if earlier.is_map() && later.is_map() {
        for Entry { key, value } in later.entries() {
            match earlier.get_mut(key) {
                Some(known) => *known = merge(known.take(), value.clone()),
                None => earlier.set(key, value.clone()),
            }
        }
    } else {
        return later;
    }
    earlier.sensitive_itself_if(later.is_sensitive())
}

impl EnvEntry {
    fn merges(&self) -> bool {
        self.override_strategy == Some(OverrideStrategy::Merge)
    }

    /// The sources under `valueFrom`, strongest first.
    fn key_refs(&self) -> Vec<(&KeyRef, Flavour)> {
        let choices = self.value_from.iter().flat_map(|from| {
            [(&from.generic_key_ref, GENERIC), (&from.config_map_key_ref, CONFIG_MAP), (&from.secret_key_ref, SECRET)]
        });
        choices.filter_map(|(reference, flavour)| Some((reference.as_ref()?, flavour))).collect()
    }
}

impl<'e> Evaluator<'e> {
    /// Evaluates every entry, used or not.
    pub fn evaluate_definitions(&mut self) {
        for number in 0..self.job.env_from.len() {
            if let Err(fault) =
                self.traced(WrittenAt::EnvFrom(number), "envFrom", |evaluator| evaluator.env_from_data(number))
            {
                self.report(WrittenAt::EnvFrom(number), None, fault);
            }
        }
        for number in 0..self.job.env.len() {
            if let Err(fault) = self.entry(number) {
                self.report(WrittenAt::Entry(number), None, fault);
            }
        }
    }

    pub fn variable(&mut self, name: &str, written_at: WrittenAt) -> Reading<Arc<Value>> {
        let job = self.job;
        self.tracer.variables_read.insert(name.to_owned());
        if let Some(value) = job.variables.get(name) {
            let shared = self.memo.given_variables.entry(name.to_owned()).or_insert_with(|| Arc::new(value.clone()));
            return Ok(Arc::clone(shared));
        }
        // The address of an `envFrom` entry can't depend on that entry, or on a later one.
        let visible = if let WrittenAt::EnvFrom(number) = written_at { number } else { job.env_from.len() };
        let value = self.once(Task::Variable(name.to_owned(), visible), |evaluator| {
            evaluator.fold_variable(name, visible).map_err(|fault| evaluator.report(written_at, None, fault))
        })?;
        value.ok_or_else(|| {
            let given = job.variables.iter().map(|(name, _)| name.as_str());
            let known = || given.clone().chain(job.env.iter().map(|entry| entry.name.as_str()));
            self.note_missing_variable(name, known(), written_at);
            if let Some(file) = &job.variables.empty_output {
                let problem = problem!(
                    EmptyFile,
                    "`{name}` is taken to be missing, while {} defines no variable",
                    file.display()
                );
                self.report_once(
                    written_at,
                    None,
                    problem.help("write the file again; if it is meant to be empty, waive `empty-file`"),
                );
            }
            let problem = problem!(MissingVariable, "there is no variable `{name}`{}", did_you_mean(name, known()));
            Fault::Missing(problem.help("define it under `resolve.env`, or pass --var NAME=VALUE or --var-file FILE"))
        })
    }

    /// The last definition of `name`, merged with as many earlier ones as `overrideStrategy: merge` asks for.
    fn fold_variable(&mut self, name: &str, visible: usize) -> Given {
        let mut layers = Vec::new();
        let mut needs_base = true;
        for number in self.definitions.get(name).cloned().unwrap_or_default().into_iter().rev() {
            if let Some(value) = self.entry(number)? {
                layers.push(Arc::unwrap_or_clone(value));
                needs_base = self.job.env[number].merges();
                if !needs_base {
                    break;
                }
            }
        }
        for number in (0..if needs_base { visible } else { 0 }).rev() {
            let start = self.tracer.trail.len();
            let source =
                self.env_from_object(number).map_err(|fault| self.report(WrittenAt::EnvFrom(number), None, fault))?;
            match source.map(|(found, view)| self.data_key(found, name, view, WrittenAt::EnvFrom(number))) {
                None | Some(Err(Fault::Missing(_))) => self.tracer.trail.truncate(start),
                Some(read) => {
                    let mut value = read?;
                    if self.job.env_from[number].remove_line_breaks {
                        value = edit_text("removeLineBreaks", &value, |text| Ok(text.replace(['\r', '\n'], "")))?;
                    }
                    layers.push(value);
                    break;
                }
            }
        }
        let value = layers.into_iter().rev().reduce(|earlier, later| merge(earlier, later));
        value.map(|value| self.budget.charge(check_size(&value)?).map(|()| value)).transpose()
    }

    fn env_from_object(&mut self, number: usize) -> Reading<Option<(Object<'e>, View)>> {
        let entry = &self.job.env_from[number];
        let choices =
            [(&entry.config_map_ref, CONFIG_MAP), (&entry.secret_map_ref, SECRET), (&entry.generic_map_ref, GENERIC)];
        let Some((reference, (kind, view))) =
            choices.into_iter().find_map(|(reference, flavour)| Some((reference.as_ref()?, flavour)))
        else {
            let cause = "this entry needs one of `configMapRef`, `secretMapRef` and `genericMapRef`";
            return Err(Fault::malformed(cause));
        };
        let kind = kind_name(reference.api_version.as_deref(), reference.kind.as_deref().or(kind))?;
        match self.object(&kind, reference.namespace.as_deref(), &reference.name, false, WrittenAt::EnvFrom(number)) {
            Err(Fault::Missing(_)) if entry.optional => Ok(None),
            found => Ok(Some((found?, view))),
        }
    }

    fn env_from_data(&mut self, number: usize) -> Given {
        let Some((found, view)) = self.env_from_object(number)? else { return Ok(None) };
        let data = match self.data_map(found, view, WrittenAt::EnvFrom(number)) {
            Err(Fault::Missing(_)) if self.job.env_from[number].optional => return Ok(None),
            data => data?,
        };
        if let Some(Entry { key, .. }) =
            data.entries().iter().find(|entry| matches!(entry.value.content(), Content::Bytes(_)))
        {
            return Err(problem!(WrongType, "the key `{key}` of {} is not UTF-8 text", found.reference()).into());
        }
        Ok(Some(data))
    }

    fn entry(&mut self, number: usize) -> Reading<Evaluated> {
        let (entry, written_at) = (&self.job.env[number], WrittenAt::Entry(number));
        // As in Razee, an empty `value` gives way to `valueFrom`.
        let is_empty = |value: &Value| [Value::from(""), 0.into(), false.into()].contains(value);
        self.once(Task::Entry(number), |evaluator| {
            let value = match &entry.value {
                Some(value) if entry.key_refs().is_empty() || !is_empty(value) => evaluator.expand(value, written_at),
                _ => evaluator.traced(written_at, &entry.name, |evaluator| evaluator.value_from(entry, written_at)),
            };
            value.map_err(|fault| evaluator.report(written_at, None, fault))
        })
    }

    /// As in Razee, every source has to be there, and the strongest gives the value.
    fn value_from(&mut self, entry: &EnvEntry, written_at: WrittenAt) -> Given {
        let mut values = Vec::new();
        for (reference, flavour) in entry.key_refs() {
            values.push(match (self.read_key_ref(reference, flavour, entry, written_at), &entry.default) {
                (Err(Fault::Missing(_)), Some(default)) => {
                    self.expand(default, written_at)?.map_or(Ok(None), |value| cast(value, reference.cast))?
                }
                (Err(Fault::Missing(_)), None) if entry.optional => None,
                (read, _) => read?,
            });
        }
        let cause = "this entry needs a `value`, or a `valueFrom` with one of `configMapKeyRef`, `secretKeyRef` and `genericKeyRef`";
        values.into_iter().next().ok_or_else(|| Fault::malformed(cause))
    }

    fn read_key_ref(
        &mut self,
        reference: &KeyRef,
        (kind, view): Flavour,
        entry: &EnvEntry,
        written_at: WrittenAt,
    ) -> Given {
        let kind = kind_name(reference.api_version.as_deref(), reference.kind.as_deref().or(kind))?;
        let key = self.expand_name(&reference.key, written_at)?;
        match (&reference.name, reference.match_labels.0.is_empty()) {
            (Some(name), true) => {
                let (namespace, has_fallback) =
                    (reference.namespace.as_deref(), entry.optional || entry.default.is_some());
                let address = KeyAddress { kind: &kind, namespace, name, live_only: false, key: &key, has_fallback };
                return cast(self.key_at(address, view, written_at)?, reference.cast);
            }
            (None, false) => {}
            _ => return Err(Fault::malformed("a reference needs either `name` or `matchLabels`")),
        }
        let namespace = self.namespace(reference.namespace.as_deref(), written_at)?;
        let mut labels = reference.match_labels.clone();
        for value in labels.0.values_mut() {
            *value = self.expand_name(value, written_at)?;
        }
        let mut folded = None;
        for found in self.objects_labelled(&kind, &namespace, &labels)? {
            self.tracer.link(|| Link::found(found));
            let value = match self.data_key(found, &key, view, written_at) {
                Err(Fault::Missing(_)) => None,
                read => cast(read?, reference.cast)?,
            };
            folded = match (folded, value) {
                (Some(earlier), Some(later)) if entry.merges() => Some(merge(earlier, later)),
                (earlier, later) => later.or(earlier),
            };
        }
        let missing = format!("no {kind} in namespace `{namespace}` with the labels {labels} has the key `{key}`");
        folded.map(Some).ok_or_else(|| Fault::Missing(problem!(MissingObject, "{missing}")))
    }
}
