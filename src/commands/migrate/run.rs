//! Migrates a set of files, which share one config.

use super::draft::Draft;
use super::needs::Needs;
use super::write::no_objects;
use super::{flux, openshift, razee};
use crate::diagnostics::{Diagnostic, Sink};
use crate::object::Source;
use crate::yaml::Value;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Dialect {
    /// `${NAME}`, and a Kustomization's postBuild
    Flux,
    /// Templates, as `oc process` and Tailor read them
    Openshift,
    /// MustacheTemplates
    Razee,
}

pub struct Migrated {
    /// One for each source. None if it has a fault, and must stay as it is.
    pub texts: Vec<Option<String>>,
    /// A new config. None if none is needed, or if one of the files has a config, which is then extended.
    pub config: Option<Value>,
    /// Unwrapped objects were put in a List, because a file of JSON has room for only one value.
    pub has_made_list: bool,
}

pub fn migrate(sources: &[Source], dialect: Dialect, diagnostics: &mut Sink) -> Migrated {
    if sources.is_empty() && diagnostics.is_empty() {
        diagnostics.push(no_objects());
    }
    let mut drafts: Vec<Draft> = sources.iter().map(Draft::new).collect();
    for draft in &mut drafts {
        draft.diagnostics = diagnostics.scratch();
        draft.source.items(&mut draft.diagnostics);
        draft.diagnostics.retain(Diagnostic::is_error);
    }
    let config_in = |draft: &Draft| draft.objects().into_iter().find(|spot| draft.item(spot).is_render_config());
    let existing = drafts.iter().enumerate().find_map(|(number, draft)| Some((number, config_in(draft)?)));
    let mut needs = existing.as_ref().map(|(number, spot)| Needs::of(drafts[*number].node(spot))).unwrap_or_default();
    let (name, rewrite): (&str, fn(&mut [Draft], &mut Needs)) = match dialect {
        Dialect::Flux => ("flux", flux::migrate),
        Dialect::Openshift => ("openshift", openshift::migrate),
        Dialect::Razee => ("razee", razee::migrate),
    };
    rewrite(&mut drafts, &mut needs);
    if let Some(config) = existing.as_ref().and_then(|(number, spot)| drafts[*number].wanted(spot)) {
        needs.add_to(config);
    }
    // If the config's own file can't be rewritten, no file is: the others would be left without their variables.
    let is_config_stuck = existing.as_ref().is_some_and(|(number, _)| drafts[*number].has_failed());
    let texts: Vec<_> =
        drafts.iter().map(|draft| (!draft.has_failed() && !is_config_stuck).then(|| draft.finish())).collect();
    diagnostics.extend(drafts.iter_mut().flat_map(|draft| std::mem::take(&mut draft.diagnostics)));
    let is_needed = existing.is_none() && !needs.is_empty() && texts.iter().any(Option::is_some);
    let has_made_list = drafts.iter().any(Draft::unwraps_json);
    Migrated { texts, config: is_needed.then(|| needs.to_config(name)), has_made_list }
}
