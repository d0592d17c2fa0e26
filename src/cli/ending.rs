//! How every command ends: its output, its messages and its exit code.

use std::io::{self, Write};

use annotate_snippets::Renderer;

use super::flags::{MessageArgs, MessageFormat};
use super::{messages, terminal};
use crate::krm::{Diagnostic, abridge};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    /// There are changes, or a recording or a folder is out of date.
    Drift = 3,
}

impl Exit {
    pub fn or_drift(self, has_drift: bool) -> Self {
        if self == Self::Success && has_drift { Self::Drift } else { self }
    }
}

pub fn shown(diagnostics: &[Diagnostic], messages: &MessageArgs) -> Vec<Diagnostic> {
    let mut shown = diagnostics.iter().filter(|diagnostic| diagnostic.is_error() || !messages.quiet).cloned().collect();
    abridge(&mut shown);
    shown
}

fn write_out(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

/// Writes the parts that `produce` gives, up to the first that fails.
pub fn write_parts(produce: impl FnOnce(&mut dyn FnMut(&str))) -> io::Result<()> {
    let mut outcome = Ok(());
    produce(&mut |part| {
        if outcome.is_ok() {
            outcome = write_out(part);
        }
    });
    outcome
}

pub fn failure_to_write(outcome: io::Result<()>) -> Option<Diagnostic> {
    // After a broken pipe the reader has seen enough, as `head` does.
    let error = outcome.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)?;
    Some(Diagnostic::error(format!("can't write the output: {error}")))
}

fn written(diagnostics: &[Diagnostic], args: &MessageArgs, renderer: &Renderer) -> String {
    match args.message_format {
        MessageFormat::Text => terminal::render(diagnostics, renderer),
        MessageFormat::Json => diagnostics.iter().map(messages::json_line).collect(),
        MessageFormat::Github => diagnostics.iter().map(messages::workflow_command).collect(),
    }
}

/// Writes stdout, the log file and stderr.
pub fn print(output: &str, mut diagnostics: Vec<Diagnostic>, messages: &MessageArgs) -> Exit {
    diagnostics.extend(failure_to_write(write_out(output)));
    if let Some(path) = &messages.log_file
        && let Err(error) = std::fs::write(path, written(&diagnostics, messages, &Renderer::plain()))
    {
        diagnostics.push(Diagnostic::warning(format!("can't write {}: {error}", path.display())));
    }
    let shown = shown(&diagnostics, messages);
    if !shown.is_empty() {
        let _ = anstream::stderr().write_all(written(&shown, messages, &Renderer::styled()).as_bytes());
    }
    if diagnostics.iter().any(Diagnostic::is_error) { Exit::Failure } else { Exit::Success }
}
