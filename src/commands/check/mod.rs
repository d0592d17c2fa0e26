//! `check`: finds what would go wrong if the input were applied as it is.

mod cel;
mod cluster;
mod dangling;
mod dialect;
mod namespaces;
mod object_type;
mod repeated_keys;
mod rules;
mod summary;
mod validate;
mod values;

use cluster::Cluster;
pub use cluster::Provisions;
pub use summary::Summary;

use crate::app::build::Given;
use crate::steps::Stage;

/// `given` is what the caller says of the cluster. In a fleet, `provisions` are what all apps bring to it.
pub fn check(stage: &mut Stage, given: &Given, provisions: Option<&Provisions>) -> Summary {
    let mut summary = Summary::default();
    if stage.config.is_some() {
        // A fleet has just rendered the objects, so a reference that is left is meant for the second run.
        if let Some(resolve) = stage.resolve_config().filter(|_| provisions.is_none()) {
            resolve.refuse_unresolved(stage);
        }
        summary = stage.plan(|sources, diagnostics| {
            let (cluster, mut summary) = (Cluster::new(sources, given, provisions), Summary::default());
            validate::validate(&cluster, &mut summary, diagnostics);
            dangling::refuse_dangling(&cluster, &mut summary, diagnostics);
            if let Some(provisions) = provisions {
                namespaces::refuse_missing(sources, provisions, &mut summary, diagnostics);
            }
            summary
        });
    }
    for item in stage.items.iter().filter(|item| !item.is_local()) {
        repeated_keys::refuse_repeated_keys(item, &mut stage.diagnostics);
    }
    dialect::refuse_what_kubectl_does(stage);
    summary
}

/// Reads what a fleet's check will need of a cluster, so that a recording has it.
pub fn read_for_recording(stage: &mut Stage) {
    stage.reader.need_capabilities();
    stage.reader.need_namespaces();
    stage.plan(|sources, diagnostics| {
        for item in sources.items.iter().filter(|item| item.is_rendered()) {
            sources.schema(item).err().into_iter().for_each(|problem| item.report_once(problem, diagnostics));
        }
    });
}
