//! What a read gives. That nothing was found and that nothing is known are two different answers.

use super::object::Object;
use crate::diagnostics::{Problem, problem};

/// The answer to a read of one object.
#[must_use]
pub enum Lookup<T> {
    Present(T),
    /// It is known not to exist. Only this answer lets a default stand in, or counts as a first deploy.
    Absent,
    /// It may exist or not: the read failed or was refused, or a recording was never asked.
    Unknown(Problem),
}

impl<T> Lookup<T> {
    /// For a caller that can't go on without an answer. None is `Absent`.
    pub fn known(self) -> Result<Option<T>, Problem> {
        match self {
            Self::Present(found) => Ok(Some(found)),
            Self::Absent => Ok(None),
            Self::Unknown(problem) => Err(problem),
        }
    }
}

/// The note for an object that a recording was never asked about, where nothing hangs on whether it is new.
pub fn taken_as_new(unrecorded: Problem) -> Problem {
    problem!(TakenAsNew, "{}, so it counts as new", unrecorded.message).help("if it isn't, record again")
}

/// The answer to a read of a list, in the order of the objects' names.
#[must_use]
pub struct Listing<'s> {
    pub found: Vec<Object<'s>>,
    /// Why there may be more objects than those.
    pub gap: Option<Problem>,
}

impl<'s> Listing<'s> {
    /// For a caller that can't go on with a part of the list.
    pub fn complete(self) -> Result<Vec<Object<'s>>, Problem> {
        self.gap.map_or(Ok(self.found), Err)
    }

    /// For a read by name. An object that was found is an answer, whatever else is unknown.
    pub(super) fn only(mut self) -> Lookup<Object<'s>> {
        match (self.found.pop(), self.gap) {
            (Some(object), _) => Lookup::Present(object),
            (None, Some(problem)) => Lookup::Unknown(problem),
            (None, None) => Lookup::Absent,
        }
    }
}
