//! All that a caller can ask of one render.

use std::path::PathBuf;
use std::sync::Arc;

use super::live_state::LiveState;
use super::steps::StepName;
use crate::functions::preserve::PreserveConfig;
use crate::functions::strip::StripConfig;
use crate::functions::{Caller, Stage};
use crate::krm::sops::{Decryption, Keys};
use crate::krm::{Diagnostic, Documents, FileCache, Files, Repository};
use crate::live::Policy;

#[derive(Default)]
pub struct Options {
    pub input: Documents,
    /// None takes the `Render` among the input's files.
    pub config: Option<Documents>,
    /// None takes the config's fixtures.
    pub live: Option<LiveState>,
    /// Definitions of custom kinds, besides those that the config names.
    pub schemas: Documents,
    /// For objects that name none.
    pub namespace: Option<String>,
    pub caller: Caller,
    /// The caller's variables that were given for this very input, so that one which nothing reads is likely misspelt.
    pub expected_variables: Vec<String>,
    /// The files that `caller` has its variables from.
    pub var_files: Vec<PathBuf>,
    pub decryption: Option<Arc<Decryption>>,
    pub policy: Policy,
    /// None runs the config's.
    pub steps: Option<Vec<StepName>>,
    /// Added to the config's sections.
    pub strip: StripConfig,
    pub preserve: PreserveConfig,
    pub allows_empty: bool,
    /// Warnings fail the run.
    pub is_strict: bool,
    /// Set where the input is a tenant's. Its config's paths are then confined, and only `config` names a config.
    pub repository: Option<Repository>,
    /// A host's check on the rendered items.
    pub guard: Option<fn(&mut Stage)>,
    /// The programs that made the input.
    pub builds: Vec<Arc<dyn Build>>,
    /// Shared by renders whose configs may name the same files.
    pub cache: Option<Arc<FileCache>>,
}

pub trait Build: Send + Sync {
    /// Does what the program would have done after its last transformer.
    fn finish(&self, stage: &mut Stage);

    /// The real paths of the files that it may have read.
    fn files(&self) -> &[PathBuf];

    /// Points a message about the program's output at the author's file.
    fn relocate(&self, diagnostic: &mut Diagnostic);
}

impl Options {
    pub fn keys(&self) -> Option<&Keys> {
        self.decryption.as_ref().map(|decryption| &decryption.keys)
    }

    pub(super) fn read(&self, paths: &[PathBuf]) -> Documents {
        let cache = self.cache.as_ref().filter(|_| !paths.is_empty());
        cache.map_or_else(|| Documents::Text(Files::read(paths)), |cache| cache.read(paths))
    }
}
