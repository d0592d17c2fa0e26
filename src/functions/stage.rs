//! The one shape of a step, and what it works on.

use crate::krm::{Context, Diagnostic, Item, Variables};
use crate::live::{Reader, Sources};
use crate::references::{Findings, Overrides};
use crate::yaml::Value;

pub trait Step {
    /// Edits the items. A fault is added to the diagnostics, and later steps still run, so that one run finds all faults.
    fn run(&self, stage: &mut Stage);

    /// The paths in the config at which this step's settings may hold references. `Stage::setting` gives them resolved.
    fn settings_with_references(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether this section, though it is written, asks for nothing.
    fn is_empty(&self) -> bool {
        false
    }
}

/// What the caller adds to the config.
#[derive(Default)]
pub struct Caller {
    /// They beat the config's, and are never scanned.
    pub variables: Variables,
    /// Each use of a reference is noted.
    pub explains: bool,
}

pub trait OriginalItems {
    /// Parses the input again. Few runs need that, so it is cheaper than always keeping a copy.
    fn read(&self) -> Vec<Item<'_>>;
}

pub struct Stage<'a> {
    pub items: Vec<Item<'a>>,
    pub diagnostics: Vec<Diagnostic>,
    pub context: &'a Context<'a>,
    pub reader: &'a Reader<'a>,
    pub caller: &'a Caller,
    pub original_items: &'a dyn OriginalItems,
    /// The paths in the config at which the steps that run have references.
    pub settings_to_resolve: Vec<String>,
    /// What resolving has shown so far.
    pub references: Findings,
    /// The live values that steps put in place of the input's: in the last round of the pipeline, and in this one.
    pub earlier_overrides: Overrides,
    pub overrides: Overrides,
}

impl<'a> Stage<'a> {
    pub fn new(
        items: Vec<Item<'a>>,
        original_items: &'a dyn OriginalItems,
        context: &'a Context<'a>,
        reader: &'a Reader<'a>,
        caller: &'a Caller,
    ) -> Self {
        Self {
            items,
            diagnostics: Vec::new(),
            context,
            reader,
            caller,
            original_items,
            settings_to_resolve: Vec::new(),
            references: Findings::default(),
            earlier_overrides: Overrides::default(),
            overrides: Overrides::default(),
        }
    }

    /// Looks at the items and at live state, and changes neither.
    ///
    /// A lookup fails while its object is yet to be fetched. `attempt` then runs again once it is there, and what the
    /// earlier attempt returned and reported is dropped. So an attempt should go on after a failure, to ask for the rest.
    pub fn plan<T>(&mut self, mut attempt: impl FnMut(&Sources, &mut Vec<Diagnostic>) -> T) -> T {
        let (plan, mut diagnostics) = self.reader.settle(|| {
            let mut diagnostics = Vec::new();
            (attempt(&Sources::new(&self.items, self.reader), &mut diagnostics), diagnostics)
        });
        self.diagnostics.append(&mut diagnostics);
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
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

pub enum Setting<'s> {
    /// It holds no reference.
    AsWritten,
    Resolved(&'s Value),
    /// A reference in it has failed, which is reported, or is deferred.
    Unavailable,
}
