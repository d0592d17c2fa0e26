//! `fleet render`: every app for every cluster, to a folder.

use std::collections::{BTreeSet, HashMap};

use sha2::{Digest, Sha256};

use super::batch::Batch;
use super::job::{Name, Side, is_release};
use super::plan::Fleet;
use crate::diagnostics::{Code, Diagnostic, Sink, Subject, problem};
use crate::engine::{Options, Outcome};
use crate::kinds::Scope;
use crate::object::{Item, Key};
use crate::output::Destination;
use crate::output::duplicates::as_applied;
use crate::output::folder::{Folder, Origin, refuse_overlap};
use crate::output::transaction::Transaction;
use crate::steps::Stage;
use crate::yaml::to_json;

/// Nothing is written unless every render succeeds.
pub fn render(fleet: &Fleet, batch: &Batch, is_verifying: bool, diagnostics: &mut Sink) {
    let open = |()| Folder::open(&fleet.out, Origin::Fleet(fleet.file.clone()), is_verifying);
    let opened = refuse_overlap(&fleet.out, fleet.inputs()).and_then(open);
    let Some(mut folder) = diagnostics.ok(opened) else { return };
    let destination = Destination::folder(&fleet.out, false);
    let side = batch.open(fleet, Options { destination, ..batch.options.clone() }, diagnostics);
    batch.require_apps(&[&side], &folder.index.folders, diagnostics);
    // Flux installs a release's chart itself.
    let names = Vec::from_iter(batch.names(&[&side]).into_iter().filter(|name| !is_release(name)));
    let is_in_scope = |name: &str| name.split_once('/').is_some_and(|(cluster, app)| batch.chooses(cluster, app));
    let wanted = wanted_folders(&side, &names, &folder.index.folders);
    let removals = diagnostics.ok(folder.list_folders(&wanted, is_in_scope));
    let results = batch.run(&side, &names, diagnostics, |job, diagnostics| {
        let Outcome { report: (objects, is_incomplete), mut manifests, paths, diagnostics: mut found, .. } =
            job.run(&job.options(), diagnostics.scratch(), |stage| (placed_objects(stage), stage.is_incomplete));
        let mut update = None;
        if !found.has_errors() && !is_incomplete {
            let is_apart = refuse_overlap(&fleet.out, paths.all());
            update = found.ok(is_apart.and_then(|()| folder.prepare_app(&job.name(), Some(&manifests.files()))));
        }
        job.report(found, diagnostics);
        let destination = job.destination().map(str::to_owned);
        (update, AppObjects { cluster: job.cluster.name.clone(), destination, app: job.app_name().to_owned(), objects })
    });
    let (updates, rendered): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    for apps in rendered.chunk_by(|left, right| left.cluster == right.cluster) {
        diagnostics.extend(shared_objects(apps));
    }
    let updates: Vec<_> = updates.into_iter().flatten().chain(removals.into_iter().flatten()).collect();
    folder.finish(updates, Transaction::default(), diagnostics);
}

/// Each `CLUSTER/APP` that is to have a folder.
///
/// An app that can no longer be followed keeps its `former` folder. So do all of its cluster, as they may follow from it.
fn wanted_folders(side: &Side, names: &[Name], former: &BTreeSet<String>) -> BTreeSet<String> {
    let mut wanted = BTreeSet::from_iter(names.iter().map(|(cluster, app)| format!("{cluster}/{app}")));
    for cluster in &side.fleet.clusters {
        let start = format!("{}/", cluster.name);
        let gaps = BTreeSet::from_iter(side.exchange.incomplete(&cluster.name).iter().map(|app| start.clone() + app));
        wanted.retain(|folder| !gaps.contains(folder));
        if !gaps.is_disjoint(former) {
            wanted.extend(former.iter().filter(|folder| folder.starts_with(&start)).cloned());
        }
    }
    wanted
}

/// The objects of one app for one cluster.
struct AppObjects {
    cluster: String,
    /// Set if an Application of that cluster sends them to another.
    destination: Option<String>,
    app: String,
    objects: Vec<PlacedObject>,
}

struct PlacedObject {
    key: Key,
    /// Whole objects for all clusters would take much memory.
    digest: [u8; 32],
    waived: Vec<Code>,
}

/// The objects whose namespace is known, or that have none.
fn placed_objects(stage: &Stage) -> Vec<PlacedObject> {
    let is_placed = |item: &Item| {
        item.namespace().or(stage.context.known_namespace()).is_some()
            || stage.context.catalog.scope_of(item) == Scope::Cluster
    };
    let placed = |item: &Item| PlacedObject {
        key: stage.context.key_of(item),
        digest: Sha256::digest(to_json(&as_applied(item).sorted())).into(),
        waived: item.waived_codes(),
    };
    let named = stage.items.iter().filter(|item| !item.is_local() && item.root.dig(&["metadata", "name"]).is_some());
    named.filter(|item| is_placed(item)).map(placed).collect()
}

/// Two apps that render one object in two ways for a cluster would undo each other's applies.
fn shared_objects(apps: &[AppObjects]) -> Vec<Diagnostic> {
    let mut owners = HashMap::new();
    let mut errors = Vec::new();
    for AppObjects { cluster, destination, app, objects } in apps {
        for object @ PlacedObject { key, .. } in objects {
            let (owner, owners_copy) = *owners.entry((destination, key)).or_insert((app, object));
            if owner != app && owners_copy.digest != object.digest {
                let [first, second] = [owner.min(app), owner.max(app)];
                let problem =
                    problem!(SharedObject, "the apps {first} and {second} both have {key}, and the two differ")
                        .help("keep it in one app, or make the two the same");
                let renders = vec![cluster.clone()];
                let waived = [&object.waived[..], &owners_copy.waived].concat();
                errors.push(problem.about(Subject { renders, waived, ..Subject::default() }));
            }
        }
    }
    errors
}
