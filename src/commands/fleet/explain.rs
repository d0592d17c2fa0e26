//! `fleet explain`: who reads a value.

use std::str::FromStr;

use serde::Serialize;

use super::batch::Batch;
use super::plan::Fleet;
use crate::commands::explain::{self, Explained, ObjectRead};
use crate::diagnostics::Sink;
use crate::engine::{self, Options};
use crate::kinds::{Kind, KindName};
use crate::yaml::{Path, Segment, glob_matches};

#[derive(Serialize)]
pub struct Reading {
    pub cluster: String,
    pub app: String,
    #[serde(flatten)]
    pub reference: Explained,
}

/// `KIND/[NAMESPACE/]NAME[#KEY]`, with `*`.
#[derive(Clone)]
pub struct SourcePattern {
    kind: KindName,
    namespace: String,
    name: String,
    key: Option<String>,
}

impl FromStr for SourcePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (address, key) =
            text.split_once('#').map_or((text, None), |(address, key)| (address, Some(key.to_owned())));
        let (kind, namespace, name) = match address.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, "*", name),
            [kind, namespace, name] => (kind, namespace, name),
            _ => return Err("write KIND/NAME or KIND/NAMESPACE/NAME, and perhaps #KEY".into()),
        };
        Ok(Self { kind: kind.parse()?, namespace: namespace.to_owned(), name: name.to_owned(), key })
    }
}

impl SourcePattern {
    fn matches(&self, ObjectRead { object, key, .. }: &ObjectRead, default_namespace: &str) -> bool {
        let own = KindName::exact(&object.api_version, &object.kind);
        let kind =
            own.built_in().unwrap_or_else(|| Kind::guessed(own.group.as_deref().unwrap_or_default(), "", &object.kind));
        let may_be_cluster_scoped = object.namespace.is_none() && self.namespace == "_";
        self.kind.names(&kind)
            && glob_matches(&self.name, &object.name)
            && (may_be_cluster_scoped
                || glob_matches(&self.namespace, object.namespace.as_deref().unwrap_or(default_namespace)))
            && self.key.as_ref().zip(key.as_ref()).is_none_or(|(wanted, read)| overlap(wanted, read))
    }
}

/// Whether one field is the other or holds it, however each is written. Who reads a whole map reads each key.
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

pub fn readings(fleet: &Fleet, batch: &Batch, source: Option<&SourcePattern>, diagnostics: &mut Sink) -> Vec<Reading> {
    batch.require_apps(&[fleet], &Default::default(), diagnostics);
    let found = batch.run(batch.jobs(fleet, diagnostics), diagnostics, |job, diagnostics| {
        let options = Options { traces: true, ..job.options(&batch.options) };
        let outcome = engine::run(&job.app, &options, diagnostics.scratch(), |stage| {
            let mut references = explain::references(stage);
            let namespace = &stage.context.namespace;
            references.retain(|used| {
                source.is_none_or(|wanted| used.sources.iter().any(|read| wanted.matches(read, namespace)))
            });
            references
        });
        job.report(outcome.diagnostics, diagnostics);
        let reading =
            |reference| Reading { cluster: job.cluster.name.clone(), app: job.app_name.to_owned(), reference };
        Vec::from_iter(outcome.report.into_iter().map(reading))
    });
    found.into_iter().flatten().collect()
}
