//! The library's public interface. Every type is opaque, so that it can grow without breaking a caller.

use std::fmt;
use std::path::Path;

use super::live_state::LiveState;
use super::options::Options;
use super::session::{STACK_SIZE, Session};
use crate::krm::files::read_stream;
use crate::krm::{Diagnostic, Documents, Files, Severity};

/// One render: its input, and what it may read. It does what `prerender render` does with the same flags.
#[derive(Default)]
#[must_use]
pub struct Render {
    options: Options,
    records: bool,
}

/// A `Render` never shares its files, so they are always still text.
fn edit(documents: &mut Documents, change: impl FnOnce(&mut Files)) {
    if let Documents::Text(files) = documents {
        change(files);
    }
}

impl Render {
    /// A render with no input yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file, or the manifests below a folder. A `Render` config among them is used.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        edit(&mut self.options.input, |files| files.add_path(path.as_ref()));
        self
    }

    /// Adds manifests or a ResourceList, which messages call `name`.
    pub fn text(mut self, name: &str, text: &str) -> Self {
        edit(&mut self.options.input, |files| files.add(read_stream(name, text.as_bytes())));
        self
    }

    /// Reads the `Render` config from this file.
    pub fn config(mut self, path: impl AsRef<Path>) -> Self {
        self.options.config = Some(Documents::Text(Files::read([path])));
        self
    }

    /// Reads the definitions of custom kinds from a file or a folder, so that references take their fields' types.
    pub fn schemas(mut self, path: impl AsRef<Path>) -> Self {
        edit(&mut self.options.schemas, |files| files.add_path(path.as_ref()));
        self
    }

    /// Sets the namespace of objects that name none.
    pub fn namespace(mut self, namespace: &str) -> Self {
        self.options.namespace = Some(namespace.to_owned());
        self
    }

    /// Sets a variable, which beats the config's.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.options.caller.variables.set(name, value.into());
        self.options.expected_variables.push(name.to_owned());
        self
    }

    /// Reads `live` in place of the config's fixtures.
    pub fn live(mut self, live: &LiveState) -> Self {
        self.options.live = Some(live.clone());
        self
    }

    /// Grants reading `NAMESPACE[/KIND[/NAME]]`. Once there is a grant, nothing else is read, not even from the cache.
    pub fn allow(mut self, grant: &str) -> Self {
        let grants = self.options.policy.grants.get_or_insert_default();
        match grant.parse() {
            Ok(grant) => grants.push(grant),
            Err(cause) => {
                let fault = Diagnostic::error(format!("`{grant}` is not a grant")).help(cause);
                edit(&mut self.options.input, |files| files.faults.push(fault));
            }
        }
        self
    }

    /// Also makes a recording of what this render reads, with secret values withheld.
    pub fn record(mut self) -> Self {
        self.records = true;
        self
    }

    /// Runs the config's steps. It blocks while it reads a cluster.
    ///
    /// # Errors
    ///
    /// Any fault in the input, the config or a read. All faults are found in one run, and there is no partial output.
    pub fn run(&self) -> Result<Rendered, Failure> {
        let fault = |cause: String| Failure { messages: vec![Message(Diagnostic::error(cause))] };
        // The caller's stack may be too small for deeply nested input.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || self.run_here());
            let thread = thread.map_err(|error| fault(format!("can't start a thread: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn run_here(&self) -> Result<Rendered, Failure> {
        Session::open(&self.options, |mut session| {
            session.run_steps();
            session.warn_of_context_namespace();
            let recording = self.records.then(|| session.record(false, None)).flatten();
            let diagnostics = session.take_diagnostics();
            let mut manifests = (!diagnostics.iter().any(Diagnostic::is_error)).then(String::new);
            manifests
                .iter_mut()
                .for_each(|text| session.manifests(&diagnostics, None, &mut |part| text.push_str(part)));
            let messages = diagnostics.into_iter().map(Message).collect();
            match manifests {
                Some(manifests) => Ok(Rendered { manifests, messages, recording }),
                None => Err(Failure { messages }),
            }
        })
    }
}

/// The result of a render that succeeded.
pub struct Rendered {
    manifests: String,
    messages: Vec<Message>,
    recording: Option<String>,
}

impl Rendered {
    /// The output, in the input's syntax. It holds the values of Secrets.
    pub fn manifests(&self) -> &str {
        &self.manifests
    }

    /// Warnings and notes.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The recording's text, if [`Render::record`] asked for one.
    pub fn recording(&self) -> Option<&str> {
        self.recording.as_deref()
    }
}

/// Leaves the manifests out, so that a log line shows no secret.
impl fmt::Debug for Rendered {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Rendered").field("messages", &self.messages).finish_non_exhaustive()
    }
}

/// Why a render failed. It displays as its messages, one on a line.
#[derive(Debug)]
pub struct Failure {
    messages: Vec<Message>,
}

impl Failure {
    /// The errors, among any warnings and notes.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.messages.iter().map(Message::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Failure {}

/// An error, a warning or a note, with secret values masked. It displays with its file, line and object.
#[derive(Clone)]
pub struct Message(Diagnostic);

impl Message {
    /// Whether it fails the render.
    pub fn is_error(&self) -> bool {
        self.0.is_error()
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let severity = match self.0.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "note",
        };
        let place = self.0.place.as_ref().map(|place| format!("{}:{}: ", place.file, place.line)).unwrap_or_default();
        let object = self.0.object.as_ref().map(|object| format!(" (in {object})")).unwrap_or_default();
        let help = self.0.problem.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        write!(formatter, "{place}{severity}: {}{object}{help}", self.0.problem.message)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
