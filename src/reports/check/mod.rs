//! `check`: finds what would go wrong if the input were applied as it is.

mod dangling;
mod dialect;
mod rules;
mod validate;

use crate::functions::Stage;
use crate::functions::resolve::ResolveConfig;
pub use dialect::refuse_what_kubectl_does;

pub fn check(resolve: &ResolveConfig, stage: &mut Stage) {
    resolve.refuse_unresolved(stage);
    stage.plan(|sources, diagnostics| {
        validate::validate(sources, diagnostics);
        dangling::refuse_dangling(sources, diagnostics);
    });
}
