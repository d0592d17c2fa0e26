//! The one shape of a step, and what it works on.

use super::config::Config;
use super::resolve::ResolveConfig;
use crate::diagnostics::Sink;
use crate::object::{Context, Item};
use crate::references::{Findings, Overrides};
use crate::sources::{Reader, Sources, Variables};
use crate::yaml::Value;

pub trait Step {
    /// Edits the items. A fault is added to the diagnostics, and later steps still run, so that one run finds all faults.
    fn run(&self, stage: &mut Stage);

    /// The paths in the config at which this step's settings may hold references. `Stage::setting` gives them resolved.
    fn settings_with_references(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether it reads `Stage::originals`.
    fn needs_originals(&self) -> bool {
        false
    }

    /// Whether this section, though it is written, asks for nothing.
    fn is_empty(&self) -> bool {
        false
    }
}

/// The items borrow from the input's text, for `'i`. All else lasts only as long as the run, `'r`.
pub struct Stage<'i, 'r> {
    pub items: Vec<Item<'i>>,
    pub diagnostics: Sink,
    /// An input couldn't be built, so objects are missing.
    pub is_incomplete: bool,
    /// None if the config or the fixtures are too broken to run with.
    pub config: Option<&'r Config>,
    pub context: &'r Context<'r>,
    pub reader: &'r Reader<'r>,
    /// The caller's variables. They beat the config's `env`, and are never scanned for references.
    pub variables: &'r Variables,
    /// Whether each use of a reference is noted in `references`.
    pub traces: bool,
    /// The items before any step. Empty unless a step needs them.
    pub originals: Vec<Item<'i>>,
    /// The paths in the config at which the steps that run have references.
    pub settings_to_resolve: Vec<String>,
    /// What resolving has shown so far.
    pub references: Findings,
    /// The live values that steps put in place of the input's: in the last round of the pipeline, and in this one.
    pub earlier_overrides: Overrides,
    pub overrides: Overrides,
}

impl<'i, 'r> Stage<'i, 'r> {
    pub fn new(
        items: Vec<Item<'i>>,
        diagnostics: Sink,
        config: Option<&'r Config>,
        reader: &'r Reader<'r>,
        variables: &'r Variables,
        traces: bool,
    ) -> Self {
        Self {
            items,
            diagnostics,
            is_incomplete: false,
            config,
            context: reader.context,
            reader,
            variables,
            traces,
            originals: Vec::new(),
            settings_to_resolve: Vec::new(),
            references: Findings::default(),
            earlier_overrides: Overrides::default(),
            overrides: Overrides::default(),
        }
    }

    pub fn resolve_config(&self) -> Option<&'r ResolveConfig> {
        self.config?.resolve.as_ref()
    }

    /// Looks at the items and at live state, and changes neither.
    ///
    /// A lookup fails while its object is yet to be fetched. `attempt` then runs again once it is there, and what the
    /// earlier attempt returned and reported is dropped. So an attempt should go on after a failure, to ask for the rest.
    pub fn plan<T>(&mut self, mut attempt: impl FnMut(&Sources, &mut Sink) -> T) -> T {
        let (plan, diagnostics) = self.reader.settle(|| {
            let mut diagnostics = self.diagnostics.scratch();
            (attempt(&Sources::new(&self.items, self.reader), &mut diagnostics), diagnostics)
        });
        self.diagnostics.extend(diagnostics);
        plan
    }

    /// The setting at `path` with its references resolved.
    pub fn setting(&self, path: &str) -> Setting<'_> {
        match self.references.settings.get(path) {
            None => Setting::AsWritten,
            Some(Some(value)) => Setting::Resolved(value),
            Some(None) => Setting::Unavailable,
        }
    }

    /// Local config stays in the output only if a deferred reference reads it.
    pub fn is_written(&self, item: &Item) -> bool {
        !item.is_local() || item.id.is_some_and(|id| self.references.needed_later.contains(&id))
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.has_errors()
    }
}

pub enum Setting<'s> {
    /// It holds no reference.
    AsWritten,
    Resolved(&'s Value),
    /// A reference in it has failed, which is reported, or is deferred.
    Unavailable,
}
