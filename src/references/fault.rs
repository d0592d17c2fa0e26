//! Why a reference gave no value.

use crate::diagnostics::{Code, Problem};
use crate::object::FieldFault;
use crate::yaml::Value;

#[derive(Clone)]
pub enum Fault {
    /// The one fault that `default` and `optional` cover.
    Missing(Problem),
    Error(Problem),
    /// Many references can fail for this one cause, such as a server that doesn't answer. It is reported once.
    Shared(Problem),
    /// Already reported, or waiting for live state.
    Halted,
    /// It needs a secret, and is left for the second run.
    Deferred,
}

pub type Reading<T> = Result<T, Fault>;
/// What a reference gives. None removes its field, or leaves its variable unset.
pub type Given = Reading<Option<Value>>;

impl Fault {
    pub fn malformed(cause: impl Into<String>) -> Self {
        Self::Error(Problem::new(Code::MalformedReference, cause))
    }

    /// The fault of a lookup that failed, as opposed to one that found nothing.
    pub fn of_lookup(problem: Problem) -> Self {
        match problem.code {
            Code::Pending => Self::Halted,
            Code::DeferredSecret => Self::Deferred,
            _ => Self::Shared(problem),
        }
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        if problem.code == Code::DeferredSecret { Self::Deferred } else { Self::Error(problem) }
    }
}

impl From<FieldFault> for Fault {
    fn from(fault: FieldFault) -> Self {
        match fault {
            FieldFault::Missing(problem) => Self::Missing(problem),
            FieldFault::Unreadable(problem) => problem.into(),
        }
    }
}
