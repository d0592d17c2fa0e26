//! Runs the evaluator over a job, and gathers the edits and all else that came of it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::evaluator::Evaluator;
use super::fault::Fault;
use super::job::{Job, Targets, WrittenAt};
use super::near_misses::NearMisses;
use super::removals;
use super::sites::{self, Site};
use super::trace::Use;
use crate::diagnostics::Sink;
use crate::object::{Item, ItemId};
use crate::sources::Sources;
use crate::yaml::{Location, Path, Value};

pub struct Resolution {
    /// By item.
    pub edits: Vec<Edits>,
    pub findings: Findings,
}

/// What resolving has shown, other than the values of fields.
#[derive(Clone, Default)]
pub struct Findings {
    /// By path in the config. None for a setting that failed or is deferred.
    pub settings: HashMap<String, Option<Value>>,
    /// Empty unless the job traces references.
    pub uses: Vec<Use>,
    pub items_read: BTreeSet<ItemId>,
    /// The items that deferred references read.
    pub needed_later: BTreeSet<ItemId>,
    /// Whether a `set` rule is left for the second run.
    pub has_deferred_rule: bool,
    /// Whether the whole section of another step is left for the second run.
    pub has_deferred_section: bool,
    /// Whether `preserve` or `checksum` has left an object for the second run.
    pub has_unfinished_object: bool,
    /// The variables that references asked for.
    pub variables_read: BTreeSet<String>,
    pub near_misses: NearMisses,
    /// Flux's secret variables that got a stand-in though their values are known, with those values.
    pub replaced_secrets: BTreeMap<String, Value>,
}

impl Findings {
    /// The second run will resolve the section's references again, so what they may have read has to stay.
    pub fn defer_section(&mut self) {
        self.has_deferred_section = true;
        self.needed_later.extend(&self.items_read);
    }

    pub fn extend(&mut self, more: Self) {
        self.settings.extend(more.settings);
        self.uses.extend(more.uses);
        self.items_read.extend(more.items_read);
        self.needed_later.extend(more.needed_later);
        self.has_deferred_rule |= more.has_deferred_rule;
        self.variables_read.extend(more.variables_read);
        self.near_misses.extend(more.near_misses);
    }
}

/// The changes to one item.
#[derive(Default)]
pub struct Edits(Vec<(Location, SiteEdit)>);

enum SiteEdit {
    Replace(Arc<Value>),
    Remove,
    /// Leaves the field for the second run, with this text or else as it is written.
    Defer(Option<String>),
}

pub fn resolve(job: &Job, sources: &Sources, diagnostics: &mut Sink) -> Resolution {
    let sites: Vec<_> =
        sources.items.iter().zip(job.treatments).map(|(item, treatment)| sites::find(item, treatment)).collect();
    let mut evaluator = Evaluator::new(job, sources, &sites);
    if job.targets == Targets::Everything {
        evaluator.evaluate_definitions();
    }
    let edits = if job.targets == Targets::Settings { Vec::new() } else { all_edits(&mut evaluator) };
    let mut settings = HashMap::new();
    let paths = if matches!(job.targets, Targets::Identities | Targets::Values) { &[] } else { job.settings };
    for (number, path) in paths.iter().enumerate() {
        let value = sources.context.config_node(path).map(|node| evaluator.expand(node, WrittenAt::Setting(number)));
        settings.insert(path.clone(), value.and_then(Result::ok).flatten());
    }
    let (messages, tracer, mut deferrals) = evaluator.finish();
    let placed = |(sites, edits): (Vec<Site>, Vec<Option<SiteEdit>>)| {
        Edits(sites.into_iter().zip(edits).filter_map(|(site, edit)| Some((site.location, edit?))).collect())
    };
    let edits: Vec<Edits> = sites.into_iter().zip(edits).map(placed).collect();
    diagnostics.extend(messages.diagnostics);
    for (item, Edits(edits)) in sources.items.iter().zip(&edits) {
        let removed: HashSet<_> =
            edits.iter().filter(|(_, edit)| matches!(edit, SiteEdit::Remove)).map(|(at, _)| at).collect();
        if !removed.is_empty() {
            diagnostics.extend(removals::refuse_unsafe(item, &sources.types(item), &removed));
        }
    }
    if deferrals.has_deferred_rule {
        deferrals.needed_later.append(&mut deferrals.read_by_rules);
    }
    let findings = Findings {
        replaced_secrets: BTreeMap::new(),
        settings,
        uses: tracer.uses,
        items_read: tracer.items_read,
        needed_later: deferrals.needed_later.iter().filter_map(|&at| sources.items[at].id).collect(),
        has_deferred_rule: deferrals.has_deferred_rule,
        has_deferred_section: false,
        has_unfinished_object: false,
        variables_read: tracer.variables_read,
        near_misses: tracer.near_misses,
    };
    Resolution { edits, findings }
}

/// For each item, one for each site. None leaves a site as it is.
fn all_edits(evaluator: &mut Evaluator) -> Vec<Vec<Option<SiteEdit>>> {
    let sites = evaluator.sites;
    let edits_of_item = |item: usize| (0..sites[item].len()).map(|site| edit_of(evaluator, item, site)).collect();
    (0..sites.len()).map(edits_of_item).collect()
}

fn edit_of(evaluator: &mut Evaluator, item: usize, site: usize) -> Option<SiteEdit> {
    let (root, location) = (&evaluator.sources.items[item].root, &evaluator.sites[item][site].location);
    let is_here = |key: &str| root.locate(&["metadata", key]).as_ref() == Some(location);
    if evaluator.job.targets == Targets::Identities && !["name", "generateName", "namespace"].into_iter().any(is_here) {
        return None;
    }
    match evaluator.site(item, site) {
        Ok(value) => Some(value.map_or(SiteEdit::Remove, SiteEdit::Replace)),
        Err(Fault::Deferred) => Some(SiteEdit::Defer(evaluator.deferrals.templates.remove(&(item, site)))),
        Err(_) => None,
    }
}

impl Edits {
    /// The fields of `item` that these edits give their final values.
    pub fn resolved_fields(&self, item: &Item) -> Vec<Path> {
        let resolved = self.0.iter().filter(|(_, edit)| matches!(edit, SiteEdit::Replace(_)));
        resolved.map(|(location, _)| Path::of_location(&item.root, location)).collect()
    }

    pub fn apply(self, item: &mut Item) {
        let mut removed = Vec::new();
        for (location, edit) in self.0 {
            match (edit, item.root.at_mut(&location)) {
                (SiteEdit::Replace(value), Some(node)) => node.replace(Arc::unwrap_or_clone(value)),
                (SiteEdit::Defer(template), Some(node)) => {
                    if let Some(template) = template {
                        node.replace(template.into());
                    }
                    node.mark_deferred();
                }
                _ => removed.push(location),
            }
        }
        item.root.remove_all(removed);
    }
}
