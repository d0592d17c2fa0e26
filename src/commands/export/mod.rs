//! `export`: the objects of a namespace, as their author wrote them.

mod copies;

use std::collections::HashSet;

use super::ObjectFilter;
use crate::diagnostics::{Code, Problem, Sink, did_you_mean, problem};
use crate::kinds::{Kind, Scope};
use crate::object::{Catalog, Item, Key, LabelSelector};
use crate::references::is_taken_for_template;
use crate::secrets::PublicKey;
use crate::sources::{KindList, Listing, Sources};
use crate::steps::resolve::SKIP;
use crate::steps::strip::StripConfig;
use crate::steps::{Stage, Step};
use crate::yaml::Path;

/// Gives a test for the objects that an export has looked for. Of any other, it can't say that it is gone.
pub fn coverage(filter: ObjectFilter, keeps_secrets: bool, stage: &mut Stage) -> impl Fn(&Item) -> bool + Sync + use<> {
    let known = stage.plan(|sources, _| sources.reader.authored_kinds().ok());
    let kinds = known.as_ref().map_or(&[][..], |known| &known.kinds);
    let passed_over = stage.plan(|sources, diagnostics| passed_over(kinds, &filter, sources, diagnostics));
    let known = known.map(|KindList { kinds, silent_groups }| (Catalog::extending(kinds, &[]), silent_groups));
    let namespace = stage.context.namespace.clone();
    move |item| {
        let Some((catalog, silent_groups)) = &known else { return false };
        let is_silent = silent_groups.iter().any(|group| group.split('/').next() == Some(item.group()));
        let is_live = passed_over.contains(&Key::new(item.group(), item.kind(), "", item.name()));
        !is_silent && !is_live && (keeps_secrets || !item.is_secret()) && filter.chooses_in(item, catalog, &namespace)
    }
}

/// The live objects that the filter leaves out by their labels, which their files may no longer have.
fn passed_over(kinds: &[Kind], filter: &ObjectFilter, sources: &Sources, diagnostics: &mut Sink) -> HashSet<Key> {
    let namespace = &sources.context.namespace;
    let goes_by_labels =
        filter.labels != LabelSelector::default() || filter.excluded.iter().any(|rule| !rule.labels.0.is_empty());
    let mut keys = HashSet::new();
    for kind in kinds.iter().filter(|kind| goes_by_labels && is_exported(kind) && filter.may_choose(kind)) {
        let all = sources.list_served(kind, namespace, &LabelSelector::default()).and_then(Listing::complete);
        let left_out = diagnostics
            .ok(all)
            .into_iter()
            .flatten()
            .filter(|live| !filter.chooses_of_kind(&live.outline(), kind, namespace));
        keys.extend(left_out.map(|live| Key::new(&kind.group, &kind.name, "", live.name())));
    }
    keys
}

/// An Event is never authored, and many accounts may not list them.
fn is_exported(kind: &Kind) -> bool {
    let is_event = kind.name == "Event" && matches!(&*kind.group, "" | "events.k8s.io");
    kind.scope != Scope::Cluster && !is_event
}

/// Puts the chosen live objects on the stage, sorted by kind and name, and strips them.
pub fn export(
    filter: &ObjectFilter,
    strip: StripConfig,
    keeps_secrets: bool,
    public: Vec<PublicKey>,
    stage: &mut Stage,
) {
    let objects = stage.plan(|sources, diagnostics| {
        let kinds = diagnostics.ok(sources.reader.authored_kinds());
        let mut objects = Vec::new();
        for kind in kinds.map(|kinds| chosen(kinds, filter, diagnostics)).unwrap_or_default() {
            if let Err(problem) = add(&kind, filter, sources, &mut objects) {
                let help = format!("to leave this kind out, pass --exclude {}", kind.resource());
                diagnostics.push(if problem.code == Code::ReadRefused { problem.help(help) } else { problem });
            }
        }
        objects
    });
    if stage.has_failed() {
        return;
    }
    stage.items = objects;
    StripConfig { defaults: true, drop_generated: true, may_guess: true, ..strip }.run(stage);
    if !keeps_secrets {
        copies::refuse(filter, public, stage);
        leave_out_secrets(stage);
    }
    protect_from_renders(stage);
}

/// Live text may look like a reference. An escape would change it for kubectl, and the annotation is right for both.
fn protect_from_renders(stage: &mut Stage) {
    let path = Path::of_keys(&["metadata", "annotations", SKIP]);
    for item in stage.items.iter_mut().filter(|item| item.is_template() || is_taken_for_template(item)) {
        let problem = match path.set(&mut item.root, &"true".into()) {
            Ok(_) => problem!(
                ReferenceLookalike,
                "this object gets the annotation {SKIP}, so that a render leaves its text as it is"
            ),
            Err(cause) => problem!(EditFailed, "can't add the annotation {SKIP}: {cause}"),
        };
        stage.diagnostics.push(item.diagnose(&[], problem));
    }
}

fn chosen(KindList { mut kinds, silent_groups }: KindList, filter: &ObjectFilter, diagnostics: &mut Sink) -> Vec<Kind> {
    kinds.retain(is_exported);
    for name in filter.kinds.iter().filter(|name| !kinds.iter().any(|kind| name.names(kind))) {
        let hint = did_you_mean(&name.name, kinds.iter().map(|kind| &*kind.name));
        diagnostics.push(problem!(InvalidOption, "`{name}` is not a kind that can be exported from a namespace{hint}"));
    }
    // Metrics are often down, and nobody writes them.
    let may_have_objects =
        |group: &&String| !group.split('/').next().is_some_and(|name| name.ends_with("metrics.k8s.io"));
    for group in silent_groups.iter().filter(may_have_objects).filter(|_| filter.kinds.is_empty()) {
        let problem = problem!(IncompleteExport, "the API {group} is not answering, so its objects would be left out");
        diagnostics.push(problem.help("try again, name the kinds with --kind, or waive `incomplete-export`"));
    }
    kinds.retain(|kind| filter.may_choose(kind));
    kinds.sort_by(|left, right| (&left.name, &left.group).cmp(&(&right.name, &right.group)));
    kinds
}

fn add(kind: &Kind, filter: &ObjectFilter, sources: &Sources, objects: &mut Vec<Item>) -> Result<(), Problem> {
    for object in sources.list_served(kind, &sources.context.namespace, &filter.labels)?.complete()? {
        if filter.chooses_of_kind(&object.outline(), kind, &sources.context.namespace) {
            objects.push(Item::from_value(object.whole()?));
        }
    }
    Ok(())
}

fn leave_out_secrets(stage: &mut Stage) {
    let secrets: Vec<String> =
        stage.items.extract_if(.., |item| item.is_secret()).map(|secret| secret.name().to_owned()).collect();
    if !secrets.is_empty() {
        let warning = problem!(SecretLeftOut, "these Secrets are left out: {}", secrets.join(", "));
        stage.diagnostics.push(
            warning.help(
                "supply them another way; --write-secrets exports them in the clear, and that must stay out of Git",
            ),
        );
    }
}
