//! The library's public interface. Every type is opaque, so that it can grow without breaking a caller.

use std::fmt;
use std::path::Path;

use super::live_state::LiveState;
use super::options::Options;
use super::run::{STACK_SIZE, run};
use crate::app::{App, Recipe};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::object::Input;
use crate::sources::recording::Recording;
use crate::sources::{Rank, Variables};

/// One render: its input, and what it may read. It does what `prerender render` does with the same flags.
#[derive(Default)]
#[must_use]
pub struct Render {
    recipe: Recipe,
    namespace: Option<String>,
    variables: Variables,
    options: Options,
    diagnostics: Sink,
}

impl Render {
    /// A render with no input yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, or the manifests below a folder. A `Render` config among them is used.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.recipe.inputs.push(Input::Path(path.as_ref().to_owned()));
        self
    }

    /// Adds manifests or a ResourceList, which messages call `name`.
    pub fn text(mut self, name: &str, text: &str) -> Self {
        self.recipe.inputs.push(Input::Text { name: name.to_owned(), text: text.into() });
        self
    }

    /// Takes the `Render` config from this file.
    pub fn config(mut self, path: impl AsRef<Path>) -> Self {
        self.recipe.config = Some(Input::Path(path.as_ref().to_owned()));
        self
    }

    /// Adds a file or a folder with the definitions of custom kinds, so that references take their fields' types.
    pub fn schemas(mut self, path: impl AsRef<Path>) -> Self {
        self.options.schemas.push(Input::Path(path.as_ref().to_owned()));
        self
    }

    /// Sets the namespace of objects that name none.
    pub fn namespace(mut self, namespace: &str) -> Self {
        self.namespace = Some(namespace.to_owned());
        self
    }

    /// Sets a variable, which beats the config's.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.set(Rank::Single, name, value.into());
        self
    }

    /// Reads `live` in place of the config's fixtures.
    pub fn live(mut self, live: &LiveState) -> Self {
        self.options.live = Some(live.clone());
        self
    }

    /// Grants reading `NAMESPACE[/KIND[/NAME]]`. Once there is a grant, nothing else is read, not even from the cache.
    pub fn allow(mut self, grant: &str) -> Self {
        let parsed = grant.parse().map_err(|form| problem!(InvalidOption, "`{grant}` is not a grant").help(form));
        self.options.policy.grants.get_or_insert_default().extend(self.diagnostics.ok(parsed));
        self.options.policy.store_grants.clone_from(&self.options.policy.grants);
        self
    }

    /// Makes warnings fail the render too.
    pub fn strict(mut self) -> Self {
        self.diagnostics.set_strict(true);
        self
    }

    /// Makes the messages of this code notes. The render fails if there is no such code, or it can't be waived.
    pub fn waive(mut self, code: &str) -> Self {
        let waiver = self.diagnostics.ok(code.parse().map_err(|cause| Problem::new(Code::InvalidOption, cause)));
        self.diagnostics.waive(waiver.as_slice());
        self
    }

    /// Also makes a recording of what this render reads, with secret values withheld.
    pub fn record(mut self) -> Self {
        self.options.records = true;
        self
    }

    /// Reads the files, and runs the config's steps. It blocks while it reads a cluster.
    ///
    /// # Errors
    ///
    /// Any fault in the input, the config or a read. All faults are found in one run, and there is no partial output.
    pub fn run(&self) -> Result<Rendered, Failure> {
        let message = |error| Message(problem!(SystemFailure, "can't start a thread: {error}").into());
        // The caller's stack may be too small for deeply nested input.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || self.run_here());
            let thread = thread.map_err(|error| Failure { messages: vec![message(error)] })?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn run_here(&self) -> Result<Rendered, Failure> {
        let app = App {
            recipe: self.recipe.clone(),
            namespace: self.namespace.clone(),
            variables: self.variables.clone().into(),
            ..App::default()
        };
        let outcome = run(&app, &self.options, self.diagnostics.clone(), |_| ());
        let passes = outcome.diagnostics.passes();
        let results = outcome.diagnostics.finish();
        let messages = results.iter().cloned().map(Message).collect();
        if !passes {
            return Err(Failure { messages });
        }
        let mut manifests = String::new();
        outcome.manifests.write(&results, None, &mut |part| manifests.push_str(part));
        let recording = outcome.reads.map(|reads| Recording::of(vec![reads], false, None).to_text());
        Ok(Rendered { manifests, messages, recording })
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
#[derive(Debug, thiserror::Error)]
#[error("{}", Vec::from_iter(messages.iter().map(Message::to_string)).join("\n"))]
pub struct Failure {
    messages: Vec<Message>,
}

impl Failure {
    /// The errors, among any warnings and notes.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

/// An error, a warning or a note, with secret values masked. It displays with its file, line and object.
#[derive(Clone)]
pub struct Message(Diagnostic);

impl Message {
    /// Whether it fails the render.
    pub fn is_error(&self) -> bool {
        self.0.is_error()
    }

    /// Its stable name, such as `missing-object`.
    pub fn code(&self) -> &'static str {
        self.0.problem.code.name()
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
