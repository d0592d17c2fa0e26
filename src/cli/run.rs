//! Runs the app that a command's flags describe, and writes what comes of it.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use super::ending::{self, Exit, Report};
use super::flags::{Common, FolderArgs, MessageArgs, RecordArgs};
use super::progress::Progress;
use super::targets::{Inputs, refuse_log_over};
use crate::app::App;
use crate::diagnostics::Sink;
use crate::engine::{self, Options, Outcome};
use crate::object::Input;
use crate::output::folder::{Folder, Origin, refuse_overlap};
use crate::output::transaction::Transaction;
use crate::output::{self, Destination};
use crate::sources::recording::{Recording, Stored};
use crate::steps::Stage;
use crate::yaml::Syntax;

/// A fault in the command line that clap can't see.
pub enum Misuse {
    /// There is no path, and stdin is a terminal.
    NoInput,
    Flags(&'static str),
}

/// For flags that don't go together. clap can't check those: to it, `PRERENDER_CLUSTER=false` counts as given.
pub fn refuse_if(is_misused: bool, message: &'static str) -> Result<(), Misuse> {
    if is_misused { Err(Misuse::Flags(message)) } else { Ok(()) }
}

/// With no path, a command reads stdin, unless that is a terminal, where it would only wait.
pub fn inputs_or_stdin(paths: &[PathBuf]) -> Result<Vec<Input>, Misuse> {
    match paths {
        [] if io::stdin().is_terminal() => Err(Misuse::NoInput),
        [] => Ok(vec![Input::Stdin]),
        _ => Ok(paths.iter().map(|path| Input::of_argument(path)).collect()),
    }
}

/// What a command wants on stdout.
pub enum Product {
    /// The objects, unless they go to a folder. None keeps the input's syntax.
    Manifests(Option<Syntax>),
    Report(Report),
}

impl Product {
    pub fn report(text: String) -> Self {
        Self::Report(text.into())
    }
}

#[derive(Default)]
pub struct Run {
    pub app: App,
    pub options: Options,
    pub diagnostics: Sink,
    pub messages: MessageArgs,
    pub recording: RecordArgs,
    pub folder: FolderArgs,
    /// The files that the command reads, which nothing may write over.
    pub inputs: Inputs,
    pub progress: Arc<Progress>,
}

impl Run {
    pub fn new(common: &Common) -> Result<Self, Misuse> {
        Self::with_folder(common, FolderArgs::default())
    }

    pub fn with_folder(common: &Common, folder: FolderArgs) -> Result<Self, Misuse> {
        common.refuse_conflicts(folder.out_dir.is_some())?;
        let progress = Arc::default();
        let mut diagnostics = common.messages.sink();
        let (app, options) = common.describe(&progress, &mut diagnostics)?;
        let Common { messages, recording, .. } = common.clone();
        let inputs = Inputs(common.named_files());
        Ok(Self { app, options, diagnostics, messages, recording, folder, inputs, progress })
    }

    /// Ends the command before its app is known.
    pub fn fail(mut self) -> Exit {
        self.inputs.add_unknown(self.messages.log_file.as_deref());
        self.diagnostics.extend(self.inputs.refuse_targets(&[], &mut self.messages.log_file, &RecordArgs::default()));
        self.diagnostics.extend(refuse_log_over(&self.folder.out_dir, &mut self.messages.log_file));
        ending::print(Report::default(), self.diagnostics, &self.messages)
    }

    /// `work` sees the objects once the steps have run.
    pub fn execute(self, work: impl FnOnce(&mut Stage) -> Product) -> Exit {
        let origin = Origin::Inputs(self.app.recipe.inputs.clone());
        self.execute_with_origin(|stage| (work(stage), origin))
    }

    /// `work` also says what an output folder is made from.
    pub fn execute_with_origin(mut self, work: impl FnOnce(&mut Stage) -> (Product, Origin)) -> Exit {
        if let Some(folder) = &self.folder.out_dir {
            self.options.destination = Destination::folder(folder, self.folder.write_secrets);
        }
        let record = self.recording.request(&mut self.diagnostics);
        self.options.records = record.is_some();
        let Outcome { report: (product, origin), mut manifests, reads, paths, mut diagnostics } =
            engine::run(&self.app, &self.options, self.diagnostics, work);
        self.progress.clear();

        self.inputs.add_from_run(&paths, self.messages.log_file.as_deref());
        diagnostics.extend(self.inputs.refuse_targets(&paths.fixtures, &mut self.messages.log_file, &self.recording));
        diagnostics.extend(refuse_log_over(&self.folder.out_dir, &mut self.messages.log_file));
        let mut transaction = Transaction::default();
        let mut staged = None;
        if let Some(root) = &self.folder.out_dir {
            let read = self.inputs.0.iter().chain(&paths.fixtures).chain(&self.recording.record);
            if diagnostics.ok(refuse_overlap(root, read)).is_some() && !diagnostics.has_errors() {
                let prepare = |folder: Folder| {
                    transaction.hold_signals();
                    Ok((folder.prepare(&manifests.files())?, folder))
                };
                staged = diagnostics.ok(Folder::open(root, origin, self.recording.verify).and_then(prepare));
            }
        }
        if let (Some(path), Some(reads), Some(record)) = (&self.recording.record, reads, &record) {
            let recording = Recording::of(vec![reads], record.keeps_secrets, record.earlier.as_ref());
            match &record.earlier {
                Some(earlier) if self.recording.verify => recording.verify(earlier, path, &mut diagnostics),
                _ => output::recording::write(&recording, path, &mut transaction, &mut diagnostics),
            }
        }
        if let Some((update, folder)) = staged {
            folder.finish(vec![update], transaction, &mut diagnostics);
        } else {
            transaction.commit(&mut diagnostics);
        }
        match product {
            Product::Report(report) => ending::print(report, diagnostics, &self.messages),
            Product::Manifests(_) if self.folder.out_dir.is_some() => {
                ending::print(Report::default(), diagnostics, &self.messages)
            }
            Product::Manifests(syntax) => {
                ending::finish(diagnostics, &self.messages, |results, out| manifests.write(results, syntax, out))
            }
        }
    }
}

struct Record {
    keeps_secrets: bool,
    /// The recording that the new one replaces, or is compared with.
    earlier: Option<Stored>,
}

impl RecordArgs {
    /// What the run is to record, if anything.
    fn request(&self, diagnostics: &mut Sink) -> Option<Record> {
        let path = self.record.as_ref()?;
        if self.verify {
            let stored = diagnostics.ok(Stored::read(path))?;
            return Some(Record { keeps_secrets: stored.has_secret_values(), earlier: Some(stored) });
        }
        let earlier = if path.is_file() { Stored::read(path).ok() } else { None };
        Some(Record { keeps_secrets: self.record_secrets, earlier })
    }
}
