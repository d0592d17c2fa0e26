//! Migrates a set of files, which share one config.

use std::path::PathBuf;

use super::draft::Draft;
use super::earlier::EarlierReferences;
use super::needs::Needs;
use super::write::no_objects;
use super::{avp, flux, openshift, razee};
use crate::diagnostics::{Code, Sink};
use crate::engine::Options;
use crate::object::{Files, Input, Source, files};
use crate::yaml::Value;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// argocd-vault-plugin's `<path:PATH#KEY>`, annotations and modifiers
    Avp,
    /// `${NAME}`, and a Kustomization's postBuild
    Flux,
    /// Templates, as `oc process` and Tailor read them
    Openshift,
    /// MustacheTemplates
    Razee,
}

/// What the caller asks for, besides the files.
pub struct Migration<'m> {
    pub dialect: Dialect,
    /// The paths that will be rewritten in place, if any.
    pub rewritten: &'m [PathBuf],
    /// The name that references give argocd-vault-plugin's store.
    pub store: &'m str,
    pub options: Options,
}

/// argocd-vault-plugin fills what a build gives, so its placeholders may stand in any kind of file.
pub fn read(inputs: &[Input], dialect: Dialect) -> Files {
    let mut found = Files::of_inputs(inputs);
    for folder in found.paths.clone().iter().filter(|path| dialect == Dialect::Avp && path.is_dir()) {
        let others =
            files::search(folder, |entry| !files::is_hidden(entry), avp::has_placeholder, &mut Sink::default());
        found.add_files(folder, others);
    }
    found
}

pub struct Migrated {
    /// One for each source, unless any has a fault.
    pub texts: Vec<String>,
    /// The number of the source that has a config.
    pub source_with_config: Option<usize>,
    /// A new config. None if none is needed, or if one of the files has a config, which is then extended.
    pub config: Option<Value>,
    /// Unwrapped objects were put in a List, because a file of JSON has room for only one value.
    pub has_made_list: bool,
    /// The files needn't hold objects, so a stream has their texts as they are.
    pub is_any_text: bool,
}

pub fn migrate(sources: &[Source], migration: &Migration, diagnostics: &mut Sink) -> Migrated {
    let Migration { dialect, rewritten, store, options } = migration;
    let is_any_text = *dialect == Dialect::Avp;
    if sources.is_empty() && diagnostics.is_empty() {
        diagnostics.push(no_objects());
    }
    let mut drafts: Vec<Draft> = sources.iter().map(Draft::new).collect();
    for draft in &mut drafts {
        draft.diagnostics = diagnostics.scratch();
        draft.source.items(&mut draft.diagnostics);
        let is_text = is_any_text && avp::is_text(draft);
        let is_excused = |code| is_text || (is_any_text && code == Code::NotAnObject);
        draft.diagnostics.retain(|fault| fault.is_error() && !is_excused(fault.problem.code));
    }
    let config_in = |draft: &Draft| draft.objects().into_iter().find(|spot| draft.item(spot).is_render_config());
    let existing = drafts.iter().enumerate().find_map(|(number, draft)| Some((number, config_in(draft)?)));
    let mut needs = existing.as_ref().map(|(number, spot)| Needs::of(drafts[*number].node(spot))).unwrap_or_default();
    let source_with_config = existing.as_ref().map(|(number, _)| *number);
    let earlier = EarlierReferences::find(sources, source_with_config, rewritten);
    let before = needs.clone();
    let name = match dialect {
        Dialect::Avp => {
            avp::migrate(&mut drafts, store);
            "avp"
        }
        Dialect::Flux => {
            flux::migrate(&mut drafts, &mut needs, options, diagnostics);
            "flux"
        }
        Dialect::Openshift => {
            openshift::migrate(&mut drafts, &mut needs, &earlier);
            "openshift"
        }
        Dialect::Razee => {
            razee::migrate(&mut drafts, &mut needs);
            "razee"
        }
    };
    if let Some(config) = existing.as_ref().and_then(|(number, spot)| drafts[*number].wanted(spot)) {
        needs.add_to(config);
    }
    diagnostics.extend(drafts.iter_mut().flat_map(|draft| std::mem::take(&mut draft.diagnostics)));
    diagnostics.extend(earlier.refuse_changes(&before, &needs));
    let texts = if diagnostics.has_errors() { Vec::new() } else { drafts.iter().map(Draft::finish).collect() };
    let is_needed = existing.is_none() && !needs.is_empty();
    let has_made_list = drafts.iter().any(Draft::unwraps_json);
    Migrated { texts, source_with_config, config: is_needed.then(|| needs.to_config(name)), has_made_list, is_any_text }
}
