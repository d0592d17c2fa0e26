//! `diff`: what applying the rendered objects would change.

mod history;
mod masking;
mod merge;
mod object;
mod options;
mod prediction;
mod prune;
mod refill;
mod refusal;
mod sides;
mod versions;

use serde::Serialize;

use crate::functions::Stage;
use crate::kinds::Scope;
use crate::krm::delta::{Change, Delta, Side};
use crate::krm::{Cause, Diagnostic, Item, Masker, ObjectRef};
use crate::live::Sources;
use crate::yaml::Value;
use object::Outcome;
pub use options::{Filter, Method, Options};
use sides::Tables;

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
    /// There may be other changes than these. A warning says why.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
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
    is_uncertain: bool,
}

fn without_empty_metadata(mut object: Value) -> Value {
    for keys in [&["metadata", "annotations"][..], &["metadata"]] {
        let empty = object.locate(keys).filter(|_| object.dig(keys).is_some_and(Value::is_empty_collection));
        object.remove_all(Vec::from_iter(empty));
    }
    object
}

pub fn compare(options: &Options, stage: &mut Stage) -> Vec<Verdict> {
    let findings = match Tables::load() {
        Ok(tables) => stage.plan(|sources, diagnostics| find(options, &tables, sources, diagnostics)),
        Err(cause) => {
            stage.diagnostics.push(Diagnostic::error(cause));
            Vec::new()
        }
    };
    let masker = (!options.reveals_secrets).then(|| stage.reader.masker(&stage.items));
    findings.into_iter().map(|finding| finding.verdict(masker.as_ref())).collect()
}

fn find(options: &Options, tables: &Tables, sources: &Sources, diagnostics: &mut Vec<Diagnostic>) -> Vec<Finding> {
    let (context, mut findings) = (sources.context, Vec::new());
    for item in sources.items.iter().filter(|item| !item.is_local() && options.filter.chooses(item, context)) {
        if item.is_encrypted() {
            diagnostics.push(item.warning(&[], "this object is encrypted, so it is not compared"));
            continue;
        }
        let finding = sources.live_version(item).and_then(|live| match live {
            Some(live) => object::compare(item, live, options, tables, sources, diagnostics)
                .map(|outcome| Finding::of_update(item, outcome)),
            None => {
                diagnostics.extend(undefined_kind(item, sources));
                Ok(Finding::of_creation(item, sources))
            }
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
        let deletion =
            |object| Finding { object, action: Action::Delete, delta: None, refused: Vec::new(), is_uncertain: false };
        findings.extend(prune::live_only(&options.filter, sources, diagnostics).into_iter().map(deletion));
    }
    findings
}

/// Another application may bring the definition before this is applied, so it is no error.
fn undefined_kind(item: &Item, sources: &Sources) -> Option<Diagnostic> {
    let is_guessed = sources.context.catalog.kind_of(item).is_none_or(|kind| kind.scope == Scope::Unknown);
    let problem =
        || format!("the cluster has no {} in {}, and the input doesn't define it", item.kind(), item.api_version());
    (is_guessed && sources.cluster_lacks(&item.kind_name())).then(|| item.warning(&[], problem()))
}

impl Finding {
    fn of_creation(item: &Item, sources: &Sources) -> Self {
        let mut object = item.reference();
        if sources.context.catalog.kind_of(item).is_some_and(|kind| kind.scope == Scope::Namespaced) {
            object.namespace = Some(sources.context.namespace_of(item).to_owned());
        }
        let wanted = sources.reader.stored_form(item, sides::comparable(item.root.to_value()));
        Self {
            object,
            action: Action::Create,
            delta: Some(Delta::added(&wanted)),
            refused: Vec::new(),
            is_uncertain: false,
        }
    }

    fn of_update(item: &Item, Outcome { namespace, delta, refused, is_uncertain }: Outcome) -> Self {
        let action = match (delta.has_changes(), refused.is_empty()) {
            (false, _) => Action::Unchanged,
            (true, true) => Action::Update,
            (true, false) => Action::Recreate,
        };
        let object = ObjectRef { namespace, ..item.reference() };
        Self { object, action, delta: (action != Action::Unchanged).then_some(delta), refused, is_uncertain }
    }

    /// Without a masker, secret values are shown.
    fn verdict(self, masker: Option<&Masker>) -> Verdict {
        let Self { mut object, action, mut delta, refused, is_uncertain } = self;
        delta.iter_mut().filter(|_| masker.is_some()).for_each(Delta::collapse_secrets);
        let is_refused = |change: &Change| {
            let mut rests = refused.iter().filter_map(|path| path.strip_prefix(&change.path));
            rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let are_refused: Vec<bool> = delta.iter().flat_map(Delta::changes).map(|change| is_refused(&change)).collect();
        if let Some((delta, masker)) = delta.as_mut().zip(masker) {
            delta.mask(masker, false);
        }
        let mut changes = delta.as_ref().map(Delta::changes).unwrap_or_default();
        changes.iter_mut().zip(are_refused).for_each(|(change, is_refused)| change.needs_recreation = is_refused);
        if let Some(masker) = masker {
            for text in changes.iter_mut().map(|change| &mut change.path).chain([&mut object.name]) {
                *text = masker.mask(text).into_owned();
            }
        }
        let [before, after] =
            [Side::Before, Side::After].map(|side| delta.as_ref()?.side(side).map(without_empty_metadata));
        Verdict { object, action, changes, uncertain: is_uncertain, before, after }
    }
}
