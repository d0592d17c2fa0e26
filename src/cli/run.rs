//! What every command that reads manifests does around its own work.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use annotate_snippets::Renderer;

use super::flags::{Common, MessageArgs, RecordArgs};
use super::record;
use super::targets::Inputs;
use super::terminal::{self, Progress};
use crate::engine::{Options, Session};
use crate::krm::Diagnostic;
use crate::yaml::Syntax;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    /// Live state is not what the input, or a recording, says.
    Drift = 3,
}

/// A fault in the command line that clap can't see.
pub enum Misuse {
    /// There is no path, and stdin is a terminal.
    NoInput,
    Flags(&'static str),
}

/// What a command has for stdout. It is written only if the run succeeds, which is known last.
pub enum Product {
    Manifests(Option<Syntax>),
    Report { text: String, has_drift: bool },
}

impl Product {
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
        if let Some(conflict) = common.live.conflict().or(common.recording.conflict()) {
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
                .chain(&common.live.kubeconfig)
                .cloned()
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

    /// Opens a session, lets `work` use it, and writes the recording, the output and the messages.
    pub fn execute(self, work: impl FnOnce(&mut Session) -> Product) -> Exit {
        let Self { options, mut messages, recording, mut inputs, progress } = self;
        let exit = Session::open(&options, |mut session| {
            inputs.0.extend_from_slice(session.schema_paths);
            let refusals = inputs.refuse_targets(session.fixture_paths, &mut messages.log_file, &recording);
            let product = work(&mut session);
            progress.clear();
            session.warn_of_context_namespace();
            session.stage.diagnostics.extend(refusals);
            session.apply_strictness();
            let is_stale = record::finish(&recording, &mut session);
            // The warnings that tell of drift are what its exit code is for.
            if !is_stale {
                session.apply_strictness();
            }
            let diagnostics = session.take_diagnostics();
            let (stdout, has_drift) = match product {
                _ if is_stale => (String::new(), true),
                Product::Manifests(syntax) => (session.manifests(&shown(&diagnostics, &messages), syntax), false),
                Product::Report { .. } if diagnostics.iter().any(Diagnostic::is_error) => (String::new(), false),
                Product::Report { text, has_drift } => (text, has_drift),
            };
            // The process is about to end, and freeing a large tree takes as long as writing it.
            std::mem::forget(session);
            match print(&stdout, diagnostics, &messages) {
                Exit::Success if has_drift => Exit::Drift,
                exit => exit,
            }
        });
        std::mem::forget(options);
        exit
    }
}

fn shown(diagnostics: &[Diagnostic], messages: &MessageArgs) -> Vec<Diagnostic> {
    diagnostics.iter().filter(|diagnostic| diagnostic.is_error() || !messages.quiet).cloned().collect()
}

/// Writes stdout, the log file and stderr.
pub fn print(output: &str, mut diagnostics: Vec<Diagnostic>, messages: &MessageArgs) -> Exit {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output.as_bytes()).and_then(|()| stdout.flush()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        Err(error) => diagnostics.push(Diagnostic::error(format!("can't write the output: {error}"))),
        Ok(()) => {}
    }
    if let Some(path) = &messages.log_file
        && let Err(error) = std::fs::write(path, terminal::render(&diagnostics, &Renderer::plain()))
    {
        diagnostics.push(Diagnostic::warning(format!("can't write {}: {error}", path.display())));
    }
    let shown = shown(&diagnostics, messages);
    if !shown.is_empty() {
        let _ = anstream::stderr().write_all(terminal::render(&shown, &Renderer::styled()).as_bytes());
    }
    if diagnostics.iter().any(Diagnostic::is_error) { Exit::Failure } else { Exit::Success }
}
