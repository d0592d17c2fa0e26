//! Collects messages, and is the only place that changes their levels.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use super::codes::{Code, Level, Waiver};
use super::message::Diagnostic;

/// A waiver takes effect at once. Strictness takes effect last, so that a warning doesn't stop the search for faults.
#[derive(Clone, Debug, Default)]
pub struct Sink {
    messages: Vec<Diagnostic>,
    waived: Vec<Code>,
    is_strict: bool,
}

impl Sink {
    /// Makes warnings fail the run, if `is_strict`.
    pub fn set_strict(&mut self, is_strict: bool) {
        self.is_strict = is_strict;
    }

    /// Turns the messages of these codes into notes, both those so far and those to come.
    pub fn waive(&mut self, waivers: &[Waiver]) {
        self.waived.extend(waivers.iter().map(|waiver| waiver.code()));
        let earlier = std::mem::take(&mut self.messages);
        self.extend(earlier);
    }

    pub fn waived(&self) -> &[Code] {
        &self.waived
    }

    /// An empty sink with the same waivers, for messages that will be added to this one or dropped.
    pub fn scratch(&self) -> Self {
        Self { waived: self.waived.clone(), ..Self::default() }
    }

    pub fn push(&mut self, message: impl Into<Diagnostic>) {
        let mut message: Diagnostic = message.into();
        if self.waived.contains(&message.problem.code) || message.subject.waived.contains(&message.problem.code) {
            message.level = Level::Note;
        }
        self.messages.push(message);
    }

    /// Gives the value, or else reports the error.
    pub fn ok<T>(&mut self, result: Result<T, impl Into<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&Diagnostic) -> bool) {
        self.messages.retain(is_kept);
    }

    pub fn truncate(&mut self, count: usize) {
        self.messages.truncate(count);
    }

    pub fn has_errors(&self) -> bool {
        self.iter().any(Diagnostic::is_error)
    }

    /// Whether `--verify` has found a recording or a folder to be out of date.
    pub fn is_out_of_date(&self) -> bool {
        self.iter().any(|message| message.problem.code == Code::OutOfDate)
    }

    /// Lowers the errors so far to warnings, when a recording that is out of date is their likely cause.
    pub fn excuse_errors(&mut self) {
        for error in self.iter_mut().filter(|message| message.is_error()) {
            error.level = Level::Warning;
        }
    }

    /// What is out of date has an exit code of its own, which strictness must not turn into that of a failure.
    fn fails_on_warnings(&self) -> bool {
        self.is_strict && !self.is_out_of_date()
    }

    /// Whether there are warnings that strictness will make errors.
    pub fn has_fatal_warnings(&self) -> bool {
        self.fails_on_warnings() && self.iter().any(|message| message.level == Level::Warning)
    }

    /// Whether the messages so far let anything be written.
    pub fn passes(&self) -> bool {
        !self.has_errors() && !self.has_fatal_warnings()
    }

    /// The messages at their final levels. One that was repeated stands once, with all the renders that gave it.
    pub fn finish(self) -> Vec<Diagnostic> {
        let fails_on_warnings = self.fails_on_warnings();
        let mut finished = Vec::<Diagnostic>::new();
        let mut positions = HashMap::new();
        for mut message in self {
            if fails_on_warnings && message.level == Level::Warning {
                message.level = Level::Error;
            }
            let subject = &mut message.subject;
            let line = subject.place.as_ref().map(|place| (place.file.clone(), place.line));
            let field = subject.field.as_ref().map(ToString::to_string);
            let identity = (message.level, message.problem.clone(), subject.object.clone(), field, line);
            let position = *positions.entry(identity).or_insert(finished.len());
            match finished.get_mut(position) {
                Some(first) => first.subject.renders.append(&mut subject.renders),
                None => finished.push(message),
            }
        }
        finished.iter_mut().for_each(|message| message.subject.renders.dedup());
        finished
    }
}

impl<T: Into<Diagnostic>> Extend<T> for Sink {
    fn extend<I: IntoIterator<Item = T>>(&mut self, messages: I) {
        messages.into_iter().for_each(|message| self.push(message));
    }
}

impl IntoIterator for Sink {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.messages.into_iter()
    }
}

impl Deref for Sink {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.messages
    }
}

impl DerefMut for Sink {
    fn deref_mut(&mut self) -> &mut [Diagnostic] {
        &mut self.messages
    }
}
