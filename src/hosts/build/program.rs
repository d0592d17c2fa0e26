//! Builds a chart or a kustomization, and finds the config that goes with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::authors::{Authors, shown_as};
use super::sandbox::Permissions;
use super::workspace::Workspace;
use super::{configs, helm, kustomize};
use crate::engine::Build;
use crate::functions::Stage;
use crate::krm::files::real_path;
use crate::krm::{Diagnostic, Problem, Repository, Source};

pub enum Program {
    Helm(helm::Settings),
    Kustomize(kustomize::Settings),
}

pub struct Built {
    pub source: Source,
    pub config: Option<PathBuf>,
    /// A kustomization lists the config as a transformer.
    pub is_transformer: bool,
    pub build: Arc<dyn Build>,
}

struct Afterwards {
    finish: Option<kustomize::Finish>,
    authors: Authors,
}

impl Build for Afterwards {
    fn finish(&self, stage: &mut Stage) {
        self.finish.iter().for_each(|finish| finish.apply(stage));
    }

    fn files(&self) -> &[PathBuf] {
        &self.authors.files
    }

    fn relocate(&self, diagnostic: &mut Diagnostic) {
        self.authors.relocate(diagnostic);
    }
}

pub fn build(
    folder: &Path,
    program: &Program,
    repository: &Repository,
    permissions: &Permissions,
    messages: &mut Vec<Diagnostic>,
) -> Result<Built, Problem> {
    let (real, own_config) = (real_path(folder), configs::config_file(&configs::config_candidates(folder, messages))?);
    let mut workspace = Workspace::new(repository, permissions)?;
    let output = match program {
        Program::Helm(settings) => {
            helm::build(&mut workspace, &real, settings).map(|source| (source, Vec::new(), None))
        }
        Program::Kustomize(settings) => kustomize::build(&mut workspace, &real, settings)
            .map(|built| (built.source, built.configs, Some(built.finish))),
    };
    messages.append(&mut workspace.messages);
    let (mut source, transformers, finish) = output?;
    let config = own_config.or(transformers.first().map(|file| shown_as(folder, file)));
    if let Some(other) = transformers.iter().find(|other| config.as_deref().map(real_path).as_ref() != Some(other)) {
        let name = shown_as(folder, other);
        return Err(Problem::new(format!(
            "there is more than one Render config: a kustomization also lists {}",
            name.display()
        ))
        .help("keep one, in the outermost overlay"));
    }
    if folder != Path::new(".") {
        source.name = format!("{} {}>", source.name.trim_end_matches('>'), folder.display());
    }
    let authors = Authors::new(&source.name, folder, workspace.copied_files());
    Ok(Built {
        source,
        config,
        is_transformer: !transformers.is_empty(),
        build: Arc::new(Afterwards { finish, authors }),
    })
}
