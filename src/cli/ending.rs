//! How every command ends: its output, its messages and its exit code.

use std::io::{self, Write};
use std::path::Path;

use super::flags::MessageArgs;
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, abridge, problem};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    /// There are changes, or a recording or a folder is out of date.
    Drift = 3,
}

/// A command's text for stdout.
#[derive(Default)]
pub struct Report {
    pub text: String,
    /// The text shows changes, so the command exits with `Exit::Drift`.
    pub has_drift: bool,
}

impl From<String> for Report {
    fn from(text: String) -> Self {
        Self { text, has_drift: false }
    }
}

/// Prints the report only if the messages pass.
pub fn print(report: impl Into<Report>, diagnostics: Sink, args: &MessageArgs) -> Exit {
    let Report { text, has_drift } = if diagnostics.passes() { report.into() } else { Report::default() };
    match finish(diagnostics, args, |_, out| out(&text)) {
        Exit::Success if has_drift => Exit::Drift,
        exit => exit,
    }
}

/// For a command that has only a text.
pub fn print_text(text: &str) -> Exit {
    print(text.to_owned(), Sink::default(), &MessageArgs::default())
}

/// Writes stdout, the log file and stderr. `write` gets the messages that are shown, and hands its text on in parts.
pub fn finish(diagnostics: Sink, args: &MessageArgs, write: impl FnOnce(&[Diagnostic], &mut dyn FnMut(&str))) -> Exit {
    let is_out_of_date = diagnostics.is_out_of_date();
    let mut diagnostics = diagnostics.finish();
    let mut written = Ok(());
    if !is_out_of_date {
        write(&shown(&diagnostics, args), &mut |part| {
            if written.is_ok() {
                written = io::stdout().write_all(part.as_bytes());
            }
        });
    }
    // A broken pipe is no fault: a reader such as `head` has seen enough.
    if let Err(error) = written.and_then(|()| io::stdout().flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        diagnostics.push(problem!(WriteFailed, "can't write the output: {error}").into());
    }
    if let Some(path) = &args.log_file
        && let Err(error) = std::fs::write(path, args.message_format.write(&diagnostics, false))
    {
        let mut late = args.sink();
        late.push(log_failure(path, &error));
        diagnostics.retain(|earlier| earlier.problem.code != Code::LogNotWritten);
        diagnostics.extend(late.finish());
    }
    if !diagnostics.is_empty() {
        _ = anstream::stderr().write_all(args.message_format.write(&shown(&diagnostics, args), true).as_bytes());
    }
    match diagnostics.iter().any(Diagnostic::is_error) {
        true => Exit::Failure,
        false if is_out_of_date => Exit::Drift,
        false => Exit::Success,
    }
}

pub fn log_failure(path: &Path, error: &io::Error) -> Problem {
    problem!(LogNotWritten, "can't write {}: {error}", path.display())
}

fn shown(diagnostics: &[Diagnostic], args: &MessageArgs) -> Vec<Diagnostic> {
    let mut shown = diagnostics.iter().filter(|diagnostic| diagnostic.is_error() || !args.quiet).cloned().collect();
    abridge(&mut shown);
    shown
}
