//! `check`: finds what would go wrong if the input were applied as it is.

mod dangling;
mod dialect;
mod object_type;
mod repeated_keys;
mod rules;
mod validate;

use crate::steps::Stage;

pub fn check(stage: &mut Stage) {
    if let Some(resolve) = stage.resolve_config() {
        resolve.refuse_unresolved(stage);
        stage.plan(|sources, diagnostics| {
            validate::validate(sources, diagnostics);
            dangling::refuse_dangling(sources, diagnostics);
        });
    }
    for item in stage.items.iter().filter(|item| !item.is_local()) {
        repeated_keys::refuse_repeated_keys(item, &mut stage.diagnostics);
    }
    dialect::refuse_what_kubectl_does(stage);
}
