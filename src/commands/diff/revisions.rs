//! Compares two renders of one application. Both sides are whole, so removals show.

use std::collections::{HashMap, VecDeque};

use super::causes::Causes;
use super::options::{DiffOptions, without};
use super::recreation::refused_changes;
use super::verdict::{Action, Finding, Verdict, reported_name};
use crate::kinds::Slot;
use crate::object::comparison::Comparison;
use crate::object::delta::Delta;
use crate::object::pairing::Pairing;
use crate::object::{Item, Key, without_hash};
use crate::secrets::Masker;
use crate::sources::Sources;
use crate::steps::{Stage, second_run};
use crate::yaml::Value;

/// The render before and the render after. One is absent if the application is new or removed.
type Stages<'v> = [Option<&'v Stage<'v, 'v>>; 2];

/// An object, and the render that it is from.
#[derive(Clone, Copy)]
struct Version<'v> {
    item: &'v Item<'v>,
    stage: &'v Stage<'v, 'v>,
}

impl Version<'_> {
    fn key(&self) -> Key {
        self.stage.context.key_of(self.item)
    }

    /// Its key without the hash, if kustomize has generated it.
    fn stem(&self) -> Option<Key> {
        let name = without_hash(self.item.name()).filter(|_| self.item.is_secret() || self.item.is_config_map())?;
        Some(Key { name: name.to_owned(), ..self.key() })
    }

    fn compared(&self, options: &DiffOptions) -> Value {
        let whole = self.stage.reader.secrecy().stored_form(self.item, self.item.root.to_value());
        without(&whole, &options.ignored_in(self.item, self.stage.context))
    }
}

/// Each object that the filter chooses, before and after.
fn pairs<'v>(stages: Stages<'v>, options: &DiffOptions) -> Vec<[Option<Version<'v>>; 2]> {
    let [old, new] = stages.map(|stage| {
        let versions = stage.into_iter().flat_map(|stage| stage.items.iter().map(move |item| Version { item, stage }));
        versions.filter(|version| version.stage.is_written(version.item))
    });
    let mut old: Vec<Option<Version>> = old.map(Some).collect();
    let mut positions: HashMap<Key, VecDeque<usize>> = HashMap::new();
    for (at, version) in old.iter().flatten().enumerate() {
        positions.entry(version.key()).or_default().push_back(at);
    }
    let mut earlier = |version: &Version<'v>| old[positions.get_mut(&version.key())?.pop_front()?].take();
    let mut pairs: Vec<_> = new.map(|version| [earlier(&version), Some(version)]).collect();
    // What kustomize generates gets a new name with new content. To a reviewer it is one object that changes.
    let mut generated = HashMap::<_, _>::from_iter(
        old.iter().enumerate().filter_map(|(at, version)| Some((version.as_ref()?.stem()?, at))),
    );
    for [earlier, new] in pairs.iter_mut().filter(|[earlier, _]| earlier.is_none()) {
        *earlier = new.and_then(|new| old[generated.remove(&new.stem()?)?].take());
    }
    pairs.extend(old.into_iter().flatten().map(|version| [Some(version), None]));
    let is_chosen = |version: &Version| options.filter.chooses(version.item, version.stage.context);
    pairs.retain(|pair| pair.iter().flatten().any(is_chosen));
    pairs
}

fn is_untouched(pair: &[Option<Version>; 2]) -> bool {
    matches!(pair, [Some(old), Some(new)] if old.item.root == new.item.root)
}

/// A quick look, which needs no trace of the references.
pub fn may_differ(stages: Stages, options: &DiffOptions) -> bool {
    !pairs(stages, options).iter().all(is_untouched)
}

pub fn masker(stages: Stages) -> Masker {
    stages.iter().flatten().map(|stage| stage.reader.masker(&stage.items)).fold(Masker::default(), Masker::of_both)
}

/// Causes are named if both renders have noted their references.
pub fn compare(stages: Stages, options: &DiffOptions) -> Vec<Verdict> {
    let pairs = pairs(stages, options);
    let masker = (!options.reveals_secrets && !pairs.iter().all(is_untouched)).then(|| masker(stages));
    let mut causes = Causes::between(stages);
    for [old, new] in &pairs {
        if let Some(new) = new.filter(|new| old.is_none_or(|old| old.item.name() != new.item.name())) {
            causes.note_new_name(old.map(|old| old.item), new.item);
        }
    }
    let sources = stages[1].map(|stage| Sources::new(&stage.items, stage.reader));
    let judge = |pair: &[Option<Version>; 2]| {
        let latest = pair[1].or(pair[0])?;
        let sides =
            if is_untouched(pair) { [None, None] } else { pair.map(|version| Some(version?.compared(options))) };
        let (action, delta) = match &sides {
            [None, None] => (Action::Unchanged, None),
            [None, Some(after)] => (Action::Create, Some(Delta::added(after))),
            [Some(before), None] => (Action::Delete, Some(Delta::removed(before))),
            [Some(before), Some(after)] => {
                let delta = Some(between(latest.item, sources.as_ref()?, before, after)).filter(Delta::has_changes);
                (if delta.is_some() { Action::Update } else { Action::Unchanged }, delta)
            }
        };
        let object = reported_name(latest.item, latest.stage.context);
        let items = pair.map(|version| Some(version?.item));
        let mut finding = Finding::new(object, action, delta);
        if let ([Some(before), Some(after)], Some(sources), Some(delta)) = (&sides, &sources, &finding.delta)
            && before.dig(&["metadata", "name"]) == after.dig(&["metadata", "name"])
        {
            finding.refused = refused_changes(latest.item, sources, [before, after], delta);
            finding.action = if finding.refused.is_empty() { action } else { Action::Recreate };
        }
        Some(finding.verdict(masker.as_ref(), &|change| (causes.of(change, items), causes.origins(change, items))))
    };
    pairs.iter().filter_map(judge).collect()
}

fn between(item: &Item, sources: &Sources, before: &Value, after: &Value) -> Delta {
    let custom = if item.built_in_kind().is_none() { sources.given_schema(item).map(|schema| &**schema) } else { None };
    let pairing = Pairing { types: item.types(custom), fields: None };
    let root = Slot::root(&pairing.types, item.is_typed(custom));
    Comparison { is_exact: true, ..Comparison::new(&pairing) }.between(&root, before, after, after)
}

/// The configs that finish two deferring renders. A change there gives other secrets, though no object shows it.
pub fn compare_configs(stages: Stages) -> Option<Verdict> {
    let configs = stages.map(|stage| second_run::config(stage?));
    let ([Some(before), Some(after)], Some(stage)) = (&configs, stages[1]) else { return None };
    let item = Item::from_value(after.clone());
    let delta = (before != after).then(|| between(&item, &Sources::new(&stage.items, stage.reader), before, after))?;
    let finding = Finding::new(item.reference(), Action::Update, Some(delta));
    Some(finding.verdict(Some(&masker(stages)), &|_| Default::default()))
}
