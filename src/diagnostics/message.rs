//! One message, and what it is about.

use std::fmt;
use std::ops::Range;

use super::codes::{Code, Level};
use crate::yaml::Path;

/// Stands in for a secret value.
pub const MASK: &str = "***";

/// Makes a `Problem` from the name of a `Code` and the arguments of `format!`.
macro_rules! problem {
    ($code:ident, $($text:tt)+) => {
        $crate::diagnostics::Problem::new($crate::diagnostics::Code::$code, format!($($text)+))
    };
}
pub(crate) use problem;

/// A cause and its likely fix, not yet tied to a place. It never holds a secret value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn help_if_any(self, help: Option<impl Into<String>>) -> Self {
        Self { help: help.map(Into::into), ..self }
    }

    /// The same words under another code, for a caller to whom the problem is more or less grave.
    pub fn recoded(self, code: Code) -> Self {
        Self { code, ..self }
    }

    pub fn prefixed(self, prefix: impl fmt::Display) -> Self {
        Self { message: format!("{prefix}{}", self.message), ..self }
    }

    pub fn at(self, place: Option<Place>) -> Diagnostic {
        self.about(Subject { place, ..Subject::default() })
    }

    pub fn about(self, subject: Subject) -> Diagnostic {
        Diagnostic { level: self.code.level(), problem: self, subject: Box::new(subject) }
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// It starts as the code's level. Only a `Sink` changes it.
    pub(super) level: Level,
    pub problem: Problem,
    /// Boxed, so that a `Result` with this as its error stays small.
    pub subject: Box<Subject>,
}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Self {
        problem.at(None)
    }
}

impl Diagnostic {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { problem: self.problem.help(help), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }
}

/// What a message is about, and where that is written.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub object: Option<ObjectRef>,
    pub field: Option<Path>,
    pub place: Option<Place>,
    /// The author's file and the object's index in it, as the annotations of kpt or kustomize give them.
    pub host_file: Option<(String, Option<i64>)>,
    /// In a fleet, each `CLUSTER/APP` that gave the message.
    pub renders: Vec<String>,
    /// The codes that the object's own annotation waives.
    pub waived: Vec<Code>,
}

impl Subject {
    /// Leaves where the text starts, and nothing of what it says or how long it is.
    pub fn conceal_text(&mut self) {
        if let Some(place) = &mut self.place {
            place.snippet = None;
            place.span.end = place.span.start;
        }
    }

    /// The author's file. If a host has named it, there is no place: that would be in the host's stream.
    pub fn file_and_place(&self) -> (Option<&str>, Option<&Place>) {
        match &self.host_file {
            Some((file, _)) => (Some(file), None),
            None => self.place.as_ref().map(|place| (&*place.file, place)).unzip(),
        }
    }
}

/// One version of an object, as messages and reports name it. To tell objects apart, use their `Key`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectRef {
    pub fn is_stored_secret(&self) -> bool {
        self.kind == "StoredSecret" && self.api_version.starts_with("prerender.krm/")
    }

    pub fn is_secret(&self) -> bool {
        self.kind == "Secret" || self.is_stored_secret()
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{} {namespace}/{}", self.kind, self.name),
            None if self.name.is_empty() => write!(formatter, "{}", self.kind),
            None => write!(formatter, "{} {}", self.kind, self.name),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    pub file: String,
    /// The line on which the span starts.
    pub line: usize,
    /// Bytes of the file. It is empty where only a start is known, or where its length would be that of a secret.
    pub span: Range<usize>,
    pub snippet: Option<Snippet>,
}

/// Part of one source line. Neighbouring lines are never shown: they may hold a secret.
#[derive(Clone, Debug)]
pub struct Snippet {
    pub text: String,
    pub highlight: Range<usize>,
}

impl Snippet {
    /// How much of a very long line is kept on either side.
    pub const MARGIN: usize = 2000;

    pub fn new(line: &str, highlight: Range<usize>) -> Self {
        let start = line.floor_char_boundary(highlight.start.saturating_sub(Self::MARGIN));
        let end = line.floor_char_boundary(highlight.start + Self::MARGIN);
        Self { text: line[start..end].to_owned(), highlight: highlight.start - start..highlight.end.min(end) - start }
    }
}
