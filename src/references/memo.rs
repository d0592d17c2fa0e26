//! Remembers what has been evaluated, so that each thing is evaluated once and a cycle is noticed.

use std::sync::Arc;

use foldhash::HashMap;

use super::fault::Reading;
use super::trace::Link;
use crate::yaml::Value;

/// What a task gives. None removes a field, or leaves a variable unset.
pub type Evaluated = Option<Arc<Value>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Task {
    Site {
        item: usize,
        site: usize,
    },
    Entry(usize),
    /// A variable, given only the first so many `envFrom` entries.
    Variable(String, usize),
}

pub enum State {
    Running,
    /// With the objects that it read. Its fault, if any, has been reported, and so is `Halted` or `Deferred`.
    Finished(Reading<Evaluated>, Vec<Link>),
}

#[derive(Default)]
pub struct Memo<'m> {
    pub states: HashMap<Task, State>,
    /// The tasks under way, outermost first.
    pub running: Vec<Task>,
    /// How deep tasks and the maps and lists of templates nest at the moment.
    pub depth: usize,
    /// Short values, by the referrer's namespace and the address. Manifests repeat references a lot.
    pub short_values: HashMap<&'m str, HashMap<String, Value>>,
    /// The caller's variables that have been read. Many references may each pick one field of a large one.
    pub given_variables: HashMap<String, Arc<Value>>,
}
