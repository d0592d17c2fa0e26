//! Why a reference gave no value.

use crate::krm::{Cause, FieldFault, Problem};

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

impl Fault {
    /// For an object that could not be looked up.
    pub fn of_lookup(problem: Problem) -> Self {
        match problem.cause {
            Cause::Pending => Self::Halted,
            Cause::Deferred => Self::Deferred,
            _ => Self::Shared(problem),
        }
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        if problem.cause == Cause::Deferred { Self::Deferred } else { Self::Error(problem) }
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
