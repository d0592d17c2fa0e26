//! Flux's `postBuild` substitution.

mod ciphertext;
mod comparison;
mod config;
mod kustomization;
mod listing;
mod outsiders;
mod proof;
mod reading;
mod rewrite;
mod syntax;
mod types;

use super::draft::Draft;
use super::needs::Needs;
use crate::diagnostics::Sink;
use crate::engine::Options;
use reading::Reading;

/// If `options` have keys, encrypted values are searched for placeholders too.
pub fn migrate(drafts: &mut [Draft], needs: &mut Needs, options: &Options, diagnostics: &mut Sink) {
    let has_failed =
        |drafts: &[Draft], diagnostics: &Sink| diagnostics.has_errors() || drafts.iter().any(Draft::has_failed);
    if has_failed(drafts, diagnostics) {
        return;
    }
    let reading = Reading::of(drafts, &options.loader, diagnostics);
    listing::refuse_other_files(&reading, drafts, diagnostics);
    config::define_variables(&reading, drafts, needs, diagnostics);
    let rewritten = rewrite::rewrite(&reading, drafts, options.keys(), diagnostics);
    outsiders::refuse_what_flux_adds_later(&reading, diagnostics);
    if !has_failed(drafts, diagnostics) {
        outsiders::refuse_other_readers(&reading, drafts, diagnostics);
        proof::prove(&reading, drafts, needs, &rewritten, &options.loader, diagnostics);
    }
}
