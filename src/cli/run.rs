//! What every command that reads manifests does around its own work.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use super::decryption::Decrypt;
use super::ending::{Exit, failure_to_write, print, shown, write_parts};
use super::flags::{Common, MessageArgs, RecordArgs};
use super::out_dir::{self, Destination, FolderArgs};
use super::record;
use super::targets::Inputs;
use super::terminal::Progress;
use crate::engine::{Options, Session};
use crate::krm::Diagnostic;
use crate::yaml::Syntax;

/// A fault in the command line that clap can't see.
pub enum Misuse {
    /// There is no path, and stdin is a terminal.
    NoInput,
    Flags(&'static str),
}

impl Misuse {
    pub fn unless_none(conflict: Option<&'static str>) -> Result<(), Self> {
        conflict.map_or(Ok(()), |conflict| Err(Self::Flags(conflict)))
    }
}

/// A command's output. It is written only if the run succeeds, which is known last.
pub enum Product {
    Manifests(Option<Syntax>),
    Folder(Destination),
    Report { text: String, has_drift: bool },
}

impl Product {
    pub fn manifests(
        FolderArgs { out_dir, write_secrets }: FolderArgs,
        source: Option<String>,
        syntax: Option<Syntax>,
    ) -> Self {
        out_dir.map_or(Self::Manifests(syntax), |root| {
            Self::Folder(Destination { root, writes_secrets: write_secrets, source })
        })
    }

    pub fn report(text: String) -> Self {
        Self::Report { text, has_drift: false }
    }
}

/// A command's flags, as the options of a render.
pub struct Run {
    pub options: Options,
    pub messages: MessageArgs,
    pub recording: RecordArgs,
    /// The files that the command reads, which nothing may write over.
    pub inputs: Inputs,
    pub progress: Arc<Progress>,
}

impl Run {
    pub fn new(common: &Common) -> Result<Self, Misuse> {
        Self::with_folder(common, false)
    }

    pub fn with_folder(common: &Common, has_folder: bool) -> Result<Self, Misuse> {
        let conflict = common.live.conflict().or(common.recording.conflict(has_folder));
        let defers_plaintext = common.decrypt == Some(Decrypt::All) && common.recording.defer_secrets;
        let conflict = conflict
            .or(defers_plaintext.then_some("--defer-secrets writes no secret, so it can't go with --decrypt all"));
        if let Some(conflict) = conflict.or(common.builds.conflict(&common.paths)) {
            return Err(Misuse::Flags(conflict));
        } else if common.paths.is_empty() && io::stdin().is_terminal() {
            return Err(Misuse::NoInput);
        }
        let progress = Arc::new(Progress::new());
        let inputs = Inputs(
            common
                .paths
                .iter()
                .chain(&common.config)
                .chain(&common.schemas)
                .chain(&common.var_files)
                .chain(&common.live.kubeconfig)
                .cloned()
                .chain(common.builds.values_files(&common.paths))
                .collect(),
        );
        Ok(Self {
            options: common.options(&progress),
            messages: common.messages.clone(),
            recording: common.recording.clone(),
            inputs,
            progress,
        })
    }

    /// Ends the run before a session is opened.
    pub fn fail(mut self, faults: Vec<Diagnostic>) -> Exit {
        self.progress.clear();
        print("", [faults, self.inputs.refuse_log_early(&mut self.messages.log_file)].concat(), &self.messages)
    }

    /// Opens a session, lets `work` use it, and writes the recording, the output and the messages.
    pub fn execute(self, work: impl FnOnce(&mut Session) -> Product) -> Exit {
        let Self { options, mut messages, recording, mut inputs, progress } = self;
        Session::open(&options, |mut session| {
            inputs.0.extend_from_slice(session.other_paths);
            inputs.add_sources_of_builds(session.build_files());
            let refusals = inputs.refuse_targets(session.fixture_paths, &mut messages.log_file, &recording);
            let product = work(&mut session);
            progress.clear();
            session.warn_of_context_namespace();
            session.stage.diagnostics.extend(refusals);
            inputs.0.extend(recording.record.clone());
            let folder = match &product {
                Product::Folder(destination) => {
                    out_dir::prepare(destination, recording.verify, &inputs.0, &mut session)
                }
                _ => None,
            };
            session.apply_strictness();
            let is_stale = record::finish(&recording, &mut session);
            // A stale recording exits 3, so `--strict` must not turn its warnings into exit 1.
            if !is_stale {
                session.apply_strictness();
            }
            let mut is_outdated = false;
            if let Some((folder, update)) = folder.filter(|_| !session.stage.has_failed()) {
                is_outdated = folder.finish(&[update], &mut session.stage.diagnostics);
            }
            let mut diagnostics = session.take_diagnostics();
            let (stdout, has_drift) = match product {
                _ if is_stale => (String::new(), true),
                Product::Manifests(syntax) => {
                    let results = shown(&diagnostics, &messages);
                    let outcome = write_parts(|sink| session.manifests(&results, syntax, sink));
                    diagnostics.extend(failure_to_write(outcome));
                    (String::new(), false)
                }
                Product::Folder(_) => (String::new(), is_outdated),
                Product::Report { .. } if diagnostics.iter().any(Diagnostic::is_error) => (String::new(), false),
                Product::Report { text, has_drift } => (text, has_drift),
            };
            print(&stdout, diagnostics, &messages).or_drift(has_drift)
        })
    }
}
