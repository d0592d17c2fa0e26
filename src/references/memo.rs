//! Remembers what has been evaluated, so that each thing is evaluated once and a cycle is noticed.

use std::sync::Arc;

use foldhash::HashMap;

use super::fault::{Fault, Reading};
use super::trace::Link;
use crate::yaml::Value;

/// The result of a task. None removes a field, or leaves a variable unset.
pub type Outcome = Option<Arc<Value>>;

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

#[derive(Default)]
pub enum State {
    #[default]
    Waiting,
    Running,
    /// With the objects that it read.
    Finished(Finish, Vec<Link>),
}

pub enum Finish {
    Resolved(Outcome),
    Deferred,
    /// Its fault has been reported.
    Failed,
}

impl Finish {
    pub fn of(reading: &Reading<Outcome>) -> Self {
        match reading {
            Ok(outcome) => Self::Resolved(outcome.clone()),
            Err(Fault::Deferred) => Self::Deferred,
            Err(_) => Self::Failed,
        }
    }

    pub fn reading(&self) -> Reading<Outcome> {
        match self {
            Self::Resolved(outcome) => Ok(outcome.clone()),
            Self::Deferred => Err(Fault::Deferred),
            Self::Failed => Err(Fault::Halted),
        }
    }
}

pub struct Memo<'m> {
    /// By item and site. Sites are many and are met in order, so a hash map would only miss the cache.
    sites: Vec<Vec<State>>,
    others: HashMap<Task, State>,
    /// The tasks under way, outermost first.
    pub running: Vec<Task>,
    /// How deep tasks and the maps and lists of templates nest at the moment.
    pub depth: usize,
    /// Short values, by the referrer's namespace and the address. Manifests repeat references a lot.
    pub short_values: HashMap<&'m str, HashMap<String, Value>>,
    /// The caller's variables that have been read. Many references may each pick one field of a large one.
    pub given_variables: HashMap<String, Arc<Value>>,
}

impl Memo<'_> {
    /// `site_counts` has a number for each item.
    pub fn new(site_counts: impl Iterator<Item = usize>) -> Self {
        Self {
            sites: site_counts.map(|count| (0..count).map(|_| State::Waiting).collect()).collect(),
            others: HashMap::default(),
            running: Vec::new(),
            depth: 0,
            short_values: HashMap::default(),
            given_variables: HashMap::default(),
        }
    }

    pub fn state(&mut self, task: &Task) -> &mut State {
        match task {
            Task::Site { item, site } => &mut self.sites[*item][*site],
            _ => self.others.entry(task.clone()).or_default(),
        }
    }
}
