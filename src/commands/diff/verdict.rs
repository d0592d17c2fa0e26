//! What is said of one object, and the masking that it passes on its way out.

use std::collections::HashSet;

use serde::{Serialize, Serializer};

use crate::diagnostics::{Code, ObjectRef, Problem};
use crate::kinds::Scope;
use crate::object::delta::{Change, Delta, Origin, Side};
use crate::object::{Context, Item};
use crate::secrets::Masker;
use crate::yaml::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Recreate,
    Delete,
    Unchanged,
}

#[derive(Serialize)]
pub struct Verdict {
    #[serde(flatten)]
    pub object: ObjectRef,
    pub action: Action,
    pub changes: Vec<Change>,
    /// There may be other changes than these. A remark says why.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    /// The fields that the input names or removes, as they were and as they are wanted.
    #[serde(skip)]
    pub before: Option<Value>,
    #[serde(skip)]
    pub after: Option<Value>,
}

impl Verdict {
    /// Whether applying changes the object, or may.
    pub fn is_drift(&self) -> bool {
        self.action != Action::Unchanged || self.uncertain
    }
}

/// What a reviewer has to know besides the changes. It is in the report, as a pull request shows no stderr.
#[derive(Serialize)]
pub struct Remark {
    #[serde(serialize_with = "code_name")]
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Remark {
    pub fn is_doubt(&self) -> bool {
        self.code == Code::UncertainDiff
    }
}

fn code_name<S: Serializer>(code: &Code, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(code.name())
}

/// A change's causes, and its origins.
pub type Explanation = (Vec<String>, [Vec<Origin>; 2]);

/// The comparison of one object, whose values are not yet masked.
pub struct Finding {
    pub object: ObjectRef,
    pub action: Action,
    pub delta: Option<Delta>,
    /// The paths of the changes that need re-creation.
    pub refused: Vec<String>,
    pub remarks: Vec<Problem>,
}

/// Names a rendered object with the namespace that it will be in. A kind without a definition may have none.
pub fn reported_name(item: &Item, context: &Context) -> ObjectRef {
    match context.catalog.scope_of(item) {
        Scope::Unknown => item.reference(),
        _ => ObjectRef { namespace: context.key_of(item).namespace, ..item.reference() },
    }
}

fn without_empty_metadata(mut object: Value) -> Value {
    object.remove_if_empty(&["metadata", "annotations"]);
    object.remove_if_empty(&["metadata"]);
    object
}

impl Finding {
    pub fn new(object: ObjectRef, action: Action, delta: Option<Delta>) -> Self {
        Self { object, action, delta, refused: Vec::new(), remarks: Vec::new() }
    }

    /// Without a masker, secret values are shown. `explain` is given each change before it is masked.
    pub fn verdict(self, masker: Option<&Masker>, explain: &dyn Fn(&Change) -> Explanation) -> Verdict {
        let Self { mut object, action, mut delta, refused, remarks } = self;
        let uncertain = remarks.iter().any(|remark| remark.code == Code::UncertainDiff);
        let mut remarks =
            Vec::from_iter(remarks.into_iter().map(|Problem { code, message, help }| Remark { code, message, help }));
        if let (Some(delta), Some(_)) = (&mut delta, masker) {
            delta.collapse_secrets();
        }
        // Masking may have joined a refused change into one further up.
        let enclosing = refused.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]));
        let refused: HashSet<&str> = enclosing.chain(refused.iter().map(String::as_str)).collect();
        let is_refused = |change: &Change| refused.contains(&*change.path);
        let details: Vec<_> =
            delta.iter().flat_map(Delta::changes).map(|change| (is_refused(&change), explain(&change))).collect();
        if let Some((delta, masker)) = delta.as_mut().zip(masker) {
            delta.mask(masker, false);
        }
        let mut changes = delta.as_ref().map(Delta::changes).unwrap_or_default();
        for (change, details) in changes.iter_mut().zip(details) {
            (change.needs_recreation, (change.causes, change.origins)) = details;
        }
        if let Some(masker) = masker {
            let origins = changes.iter_mut().flat_map(|change| &mut change.origins);
            origins.for_each(|origins| origins.retain(|origin| !masker.finds(&origin.reference)));
            let texts = changes.iter_mut().flat_map(|change| change.causes.iter_mut().chain([&mut change.path]));
            let texts = texts.chain(remarks.iter_mut().map(|remark| &mut remark.message));
            texts.chain([&mut object.name]).for_each(|text| *text = masker.mask(text).into_owned());
        }
        let [before, after] =
            [Side::Before, Side::After].map(|side| delta.as_ref()?.side(side).map(without_empty_metadata));
        Verdict { object, action, changes, uncertain, remarks, before, after }
    }
}
