//! `diff`: what applying the rendered objects would change.

mod compare;
mod delta;
mod object;
mod options;
mod prune;
mod server;

use serde::Serialize;

use crate::functions::Stage;
use crate::functions::strip::Defaults;
use crate::kinds::Scope;
use crate::krm::{Cause, Diagnostic, Item, Masker, ObjectRef, Problem};
use crate::live::{Object, Purpose, Sources, refuse_withheld};
use crate::yaml::{Path, Value};
use delta::{Change, Delta, Side};
pub use options::{Filter, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Recreate,
    Delete,
    Unchanged,
}

/// The verdict on one object.
#[derive(Serialize)]
pub struct Verdict {
    #[serde(flatten)]
    pub object: ObjectRef,
    pub action: Action,
    pub changes: Vec<Change>,
    /// The fields that the input names or removes, as they are live and as they are wanted.
    #[serde(skip)]
    pub before: Option<Value>,
    #[serde(skip)]
    pub after: Option<Value>,
}

/// The comparison of one object, whose values are not yet masked.
struct Finding {
    object: ObjectRef,
    action: Action,
    delta: Option<Delta>,
    /// The paths of the changes that need re-creation.
    refused: Vec<String>,
}

fn changes(delta: &Delta) -> Vec<Change> {
    let mut changes = Vec::new();
    delta.collect_changes(&mut Path::default(), &mut changes);
    changes
}

fn without_empty_metadata(mut object: Value) -> Value {
    if object.get("metadata").is_some_and(Value::is_empty_collection) {
        object.remove("metadata");
    }
    object
}

pub fn compare(options: &Options, stage: &mut Stage) -> Vec<Verdict> {
    let findings = match Defaults::load() {
        Ok(defaults) => stage.plan(|sources, diagnostics| find(options, &defaults, sources, diagnostics)),
        Err(cause) => {
            stage.diagnostics.push(Diagnostic::error(cause));
            Vec::new()
        }
    };
    let masker = (!options.reveals_secrets).then(|| stage.reader.masker(&stage.items));
    findings.into_iter().map(|finding| finding.verdict(masker.as_ref())).collect()
}

fn find(options: &Options, defaults: &Defaults, sources: &Sources, diagnostics: &mut Vec<Diagnostic>) -> Vec<Finding> {
    let (context, mut findings) = (sources.context, Vec::new());
    for item in sources.items.iter().filter(|item| !item.is_local() && options.filter.chooses(item, context)) {
        if item.is_encrypted() {
            diagnostics.push(item.warning(&[], "this object is encrypted, so it is not compared"));
            continue;
        }
        let finding = sources.live_version(item).and_then(|live| match live {
            Some(live) => Finding::of_update(item, live, options, defaults, sources, diagnostics),
            None => Ok(Finding::of_creation(item, sources)),
        });
        match finding {
            Ok(finding) => findings.push(finding),
            Err(problem) if problem.cause == Cause::Deferred => {
                diagnostics.push(item.warning(&[], "--defer-secrets reads no Secret, so this one is not compared"));
            }
            Err(problem) => item.report_once(problem, diagnostics),
        }
    }
    if options.prunes {
        // Only the name is shown: nothing marks the secrets in an object that is no longer rendered.
        let deletion = |object| Finding { object, action: Action::Delete, delta: None, refused: Vec::new() };
        findings.extend(prune::live_only(&options.filter, sources, diagnostics).into_iter().map(deletion));
    }
    findings
}

impl Finding {
    fn of_creation(item: &Item, sources: &Sources) -> Self {
        let mut object = item.reference();
        if sources.context.catalog.kind_of(item).is_some_and(|kind| kind.scope == Scope::Namespaced) {
            object.namespace = Some(sources.context.namespace_of(item).to_owned());
        }
        let wanted = object::comparable(item, item.root.to_value(), &[], sources);
        Self { object, action: Action::Create, delta: Some(Delta::added(&wanted)), refused: Vec::new() }
    }

    fn of_update(
        item: &Item,
        live: Object,
        options: &Options,
        defaults: &Defaults,
        sources: &Sources,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Self, Problem> {
        let schema = sources.schema(item)?;
        let live = live.twin_of(item, &Purpose { needs_owners: true, ..Purpose::default() })?;
        let rules = options.ignored.iter().filter(|rule| sources.context.matches(&rule.select, item));
        let ignored: Vec<&Path> = rules.map(|rule| &rule.path).collect();
        let delta =
            object::compare(item, &live, schema.map(|schema| &**schema), &ignored, defaults, sources, diagnostics);
        // A withheld value would pass for drift.
        let data = live.root.get("data").map(|data| Value::map([("data", data.to_value())]));
        for compared in data.iter().chain(&delta.side(Side::Before)) {
            refuse_withheld(compared, || live.reference().to_string())?;
        }
        let changes = changes(&delta);
        let refused = changes.iter().filter(|change| object::needs_recreation(item, &live, change));
        let refused: Vec<String> = refused.map(|change| change.path.clone()).collect();
        let action = match (changes.is_empty(), refused.is_empty()) {
            (true, _) => Action::Unchanged,
            (false, true) => Action::Update,
            (false, false) => Action::Recreate,
        };
        let object = ObjectRef { namespace: live.namespace().map(str::to_owned), ..item.reference() };
        Ok(Self { object, action, delta: (action != Action::Unchanged).then_some(delta), refused })
    }

    /// Without a masker, secret values are shown.
    fn verdict(self, masker: Option<&Masker>) -> Verdict {
        let Self { mut object, action, mut delta, refused } = self;
        delta.iter_mut().filter(|_| masker.is_some()).for_each(Delta::collapse_secrets);
        let is_refused = |change: &Change| refused.iter().any(|path| object::is_under(path, &change.path));
        let are_refused: Vec<bool> = delta.iter().flat_map(changes).map(|change| is_refused(&change)).collect();
        if let Some((delta, masker)) = delta.as_mut().zip(masker) {
            delta.mask(masker, false);
        }
        let mut changes = delta.as_ref().map(changes).unwrap_or_default();
        changes.iter_mut().zip(are_refused).for_each(|(change, is_refused)| change.needs_recreation = is_refused);
        if let Some(masker) = masker {
            for text in changes.iter_mut().map(|change| &mut change.path).chain([&mut object.name]) {
                *text = masker.mask(text).into_owned();
            }
        }
        let [before, after] =
            [Side::Before, Side::After].map(|side| delta.as_ref()?.side(side).map(without_empty_metadata));
        Verdict { object, action, changes, before, after }
    }
}
