//! `fleet explain`: who reads a value.

use serde::Serialize;

use super::batch::Batch;
use super::masking;
use super::plan::Fleet;
use crate::commands::explain::{self, Explained, ObjectRead};
use crate::diagnostics::Sink;
use crate::engine::Options;
use crate::kinds::{Kind, KindName};
use crate::object::{Address, CLUSTER_SCOPE};
use crate::yaml::{Path, Segment, glob_matches};

#[derive(Serialize)]
pub struct FleetReference {
    pub cluster: String,
    pub app: String,
    #[serde(flatten)]
    pub reference: Explained,
}

/// Whether `wanted` names the value that a reference has read.
fn is_wanted(wanted: &Address, ObjectRead { object, key, .. }: &ObjectRead, default_namespace: &str) -> bool {
    let own = KindName::exact(&object.api_version, &object.kind);
    let guess = || Kind::guessed(own.group.as_deref().unwrap_or_default(), "", &object.kind);
    let may_be_cluster_scoped = object.namespace.is_none() && wanted.has_namespace(CLUSTER_SCOPE);
    let is_object = || {
        wanted.has_kind(&own.built_in().unwrap_or_else(guess))
            && wanted.has_name(&object.name)
            && (may_be_cluster_scoped || wanted.has_namespace(object.namespace.as_deref().unwrap_or(default_namespace)))
    };
    (if object.is_stored_secret() { wanted.has_stored(&object.name) } else { is_object() })
        && wanted.field.as_ref().zip(key.as_ref()).is_none_or(|(wanted, read)| overlap(wanted, read))
}

/// Whether one field is the other or holds it, however each is written. Reading a whole map reads each of its keys.
fn overlap(wanted: &str, read: &str) -> bool {
    let steps = |key: &str| match key.parse::<Path>() {
        Ok(path) if key.starts_with('/') => path.0,
        _ => vec![Segment::Key("data".into()), Segment::Key(key.to_owned())],
    };
    let fits = |pair: (&Segment, &Segment)| match pair {
        (Segment::Key(left) | Segment::Glob(left), Segment::Key(right) | Segment::Glob(right)) => {
            glob_matches(left, right) || glob_matches(right, left)
        }
        (left, right) => left == right,
    };
    glob_matches(wanted, read) || steps(wanted).iter().zip(&steps(read)).all(fits)
}

pub fn readings(fleet: &Fleet, batch: &Batch, source: Option<&Address>, diagnostics: &mut Sink) -> Vec<FleetReference> {
    let side = batch.open(fleet, batch.options.clone(), diagnostics);
    batch.require_apps(&[&side], &Default::default(), diagnostics);
    let found = batch.run(&side, &batch.names(&[&side]), diagnostics, |job, diagnostics| {
        let outcome = job.run(&Options { traces: true, ..job.options() }, diagnostics.scratch(), |stage| {
            let mut references = explain::references(stage);
            let namespace = &stage.context.namespace;
            references.retain(|used| {
                source.is_none_or(|wanted| used.sources.iter().any(|read| is_wanted(wanted, read, namespace)))
            });
            (references, stage.reader.masker(&stage.items))
        });
        job.report(outcome.diagnostics, diagnostics);
        let reading =
            |reference| FleetReference { cluster: job.cluster.name.clone(), app: job.app_name().to_owned(), reference };
        let (references, masker) = outcome.report;
        (Vec::from_iter(references.into_iter().map(reading)), (job.cluster.name.clone(), masker))
    });
    let (found, maskers): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let maskers = masking::by_cluster(maskers.into_iter());
    let mut found = Vec::from_iter(found.into_iter().flatten());
    for FleetReference { cluster, reference, .. } in &mut found {
        reference.sensitive |= reference.value.take_if(|value| maskers[cluster].finds_in(value)).is_some();
    }
    found
}
