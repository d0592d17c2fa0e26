//! Tracing: what each reference read.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::fault::{Fault, Given, Reading};
use super::near_misses::NearMisses;
use crate::diagnostics::{ObjectRef, Subject};
use crate::kinds::{KindName, Scope};
use crate::object::ItemId;
use crate::secrets::remote;
use crate::sources::Object;
use crate::yaml::Value;

/// One reference, or one entry of the config, and what came of it.
#[derive(Clone)]
pub struct Use {
    /// Where it is written.
    pub at: Subject,
    /// The item that holds it. None in the config.
    pub item: Option<ItemId>,
    pub reference: String,
    pub links: Vec<Link>,
    pub result: UseResult,
}

#[derive(Clone, PartialEq)]
pub enum UseResult {
    Value(Value),
    Removed,
    Deferred,
    /// It waits for live state that the run doesn't have.
    Unknown,
}

impl From<&Given> for UseResult {
    fn from(reading: &Given) -> Self {
        match reading {
            Ok(Some(value)) if remote::is_under(value) => Self::Deferred,
            Ok(Some(value)) => Self::Value(value.clone()),
            Ok(None) => Self::Removed,
            Err(Fault::Deferred) => Self::Deferred,
            Err(_) => Self::Unknown,
        }
    }
}

/// An object that was looked up.
#[derive(Clone)]
pub struct Link {
    pub object: ObjectRef,
    pub key: Option<String>,
    /// What stood there, before any filter.
    pub value: Option<Arc<Value>>,
    pub resource_version: Option<String>,
    pub whereabouts: Whereabouts,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Whereabouts {
    Input(usize),
    OtherApp,
    Live,
    /// The object or its field is missing.
    Missing,
    NotRead,
}

impl Link {
    pub fn found(object: Object) -> Self {
        let outside = if object.in_other_app().is_some() { Whereabouts::OtherApp } else { Whereabouts::Live };
        let whereabouts = object.in_input().map_or(outside, |(position, _)| Whereabouts::Input(position));
        let resource_version = object.resource_version();
        Self { object: object.reference(), key: None, value: None, resource_version, whereabouts }
    }

    pub fn not_found(kind: &KindName, namespace: &str, name: &str, whereabouts: Whereabouts) -> Self {
        let known = kind.built_in();
        let object = ObjectRef {
            api_version: known.as_ref().map(|kind| kind.api_version()).unwrap_or_default(),
            kind: known.as_ref().map_or_else(|| kind.to_string(), |kind| kind.name.to_string()),
            namespace: (!namespace.is_empty() && known.is_none_or(|kind| kind.scope != Scope::Cluster))
                .then(|| namespace.to_owned()),
            name: name.to_owned(),
        };
        Self::of(object, whereabouts)
    }

    pub fn of(object: ObjectRef, whereabouts: Whereabouts) -> Self {
        Self { object, key: None, value: None, resource_version: None, whereabouts }
    }
}

/// Follows the evaluator, and notes what it reads.
#[derive(Default)]
pub struct Tracer {
    /// Links cost time, so they are kept only where someone needs them.
    pub keeps_links: bool,
    /// The objects that were looked up for the references under way.
    pub trail: Vec<Link>,
    pub uses: Vec<Use>,
    pub items_read: BTreeSet<ItemId>,
    /// The names that references asked for, whether or not such variables exist.
    pub variables_read: BTreeSet<String>,
    pub near_misses: NearMisses,
}

impl Tracer {
    pub fn link(&mut self, link: impl FnOnce() -> Link) {
        if self.keeps_links {
            self.trail.push(link());
        }
    }

    /// Says which key was read from the latest object, and whether it was there.
    pub fn link_key<T>(&mut self, key: Option<&str>, reading: &Reading<T>) {
        if let Some(link) = self.trail.last_mut() {
            link.key = key.map(str::to_owned);
            if matches!(reading, Err(Fault::Missing(_))) {
                link.whereabouts = Whereabouts::Missing;
            }
        }
    }

    /// As `link_key`, and keeps the value too.
    pub fn link_value(&mut self, key: Option<&str>, reading: &Reading<Value>) {
        self.link_key(key, reading);
        if let Some(link) = self.trail.last_mut() {
            link.value = reading.as_ref().ok().cloned().map(Arc::new);
        }
    }

    /// Whether the trail from `start` on has a Secret, or a key of one, that is missing.
    pub fn misses_secret_since(&self, start: usize) -> bool {
        self.trail[start..].iter().any(|link| link.whereabouts == Whereabouts::Missing && link.object.is_secret())
    }

    /// The positions of the input items in the trail from `start` on.
    pub fn inputs_since(&self, start: usize) -> impl Iterator<Item = usize> {
        let position = |link: &Link| if let Whereabouts::Input(at) = link.whereabouts { Some(at) } else { None };
        self.trail[start..].iter().filter_map(position)
    }
}
