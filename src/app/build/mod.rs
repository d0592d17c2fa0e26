//! Builds a chart or a kustomization.
//!
//! A program never runs on the repository itself. It gets a copy of the folders that the build needs, and may read
//! little else.

mod authors;
mod bookkeeping;
mod dependencies;
mod encrypted;
pub mod helm;
mod kustomization;
pub mod kustomize;
mod name_fields;
mod named_paths;
mod renaming;
mod sandbox;
mod schemas;
mod secret_fields;
mod workspace;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Repository, config};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::Source;
use crate::system::paths::real_path;
use authors::{Authors, shown_as};
pub use encrypted::Opening;
pub use kustomization::{KUSTOMIZATIONS, is_kustomization, with_bases};
pub use named_paths::named_paths;
pub use sandbox::{Confinement, Permissions};
pub use secret_fields::SecretFields;
use workspace::Workspace;

pub enum Program<'p> {
    Helm(&'p helm::Settings),
    Kustomize(&'p kustomize::Settings),
}

/// What a run needs to know of a build, other than its output.
pub struct Build {
    pub config: Option<PathBuf>,
    /// The configs of the bases and of the charts that it builds on, which are not used.
    pub inner_configs: Vec<Source>,
    /// What is left to do once the steps have run.
    pub finish: Option<kustomize::FinalEdits>,
    pub authors: Authors,
    /// None unless an encrypted file went into the build.
    pub secret_fields: Option<SecretFields>,
}

/// Gives the program's output, and what else the run needs to know.
pub fn build(
    folder: &Path,
    program: &Program,
    repository: &Repository,
    permissions: &Permissions,
    opening: Opening,
    diagnostics: &mut Sink,
) -> Result<(Source, Build), Problem> {
    let real = real_path(folder);
    let own_config = config::in_folder(folder, diagnostics)?.and_then(|config| config.path);
    let mut workspace = Workspace::new(repository, permissions, opening, diagnostics)?;
    let ((mut source, mut secret_fields), transformers, folders, mut finish) = match program {
        Program::Helm(settings) => {
            let output = helm::build(&mut workspace, &real, settings)?;
            let charts = workspace.copied_files().into_iter().filter(|file| file.ends_with(helm::CHART));
            (output, Vec::new(), charts.filter_map(|file| file.parent().map(Path::to_owned)).collect(), None)
        }
        Program::Kustomize(settings) => {
            let (output, parts, finish) = kustomize::build(&mut workspace, &real, settings)?;
            (output, parts.configs, parts.folders, Some(finish))
        }
    };
    let inner = BTreeSet::from_iter(folders).into_iter().filter(|inner| *inner != real);
    let inner_configs =
        inner.flat_map(|inner| config::all_in_folder(&shown_as(folder, &inner), &mut Sink::default())).collect();
    let config = own_config.or(transformers.first().map(|file| shown_as(folder, file)));
    if let Some(other) = transformers.iter().find(|other| config.as_deref().map(real_path).as_ref() != Some(other)) {
        let name = shown_as(folder, other).display().to_string();
        let problem =
            problem!(InvalidConfig, "there is more than one Render config: a kustomization also lists {name}");
        return Err(problem.help("keep one, in the outermost overlay"));
    }
    if folder != Path::new(".") {
        source.name = format!("{} {}>", source.name.trim_end_matches('>'), folder.display());
    }
    if let Some(finish) = &mut finish {
        finish.output.clone_from(&source.name);
    }
    if let Some(fields) = &mut secret_fields {
        fields.output.clone_from(&source.name);
    }
    let authors = Authors::new(&source.name, folder, workspace.copied_files());
    Ok((source, Build { config, inner_configs, finish, authors, secret_fields }))
}
