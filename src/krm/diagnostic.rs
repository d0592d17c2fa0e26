//! One thing to tell the user. The same data goes to stderr and to a ResourceList's `results`.

use std::ops::Range;

use serde_json::json;

use super::identity::ObjectRef;
use crate::kinds::Ambiguous;
use crate::yaml::{Path, Segment, Value};

/// Stands in for a secret value.
pub const MASK: &str = "***";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Severity {
    #[default]
    Error,
    Warning,
    Info,
}

/// A cause and its likely fix, not yet tied to a place. It never holds a secret value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Problem {
    pub message: String,
    pub help: Option<String>,
    pub cause: Cause,
}

/// What callers may need to know about a problem, other than its words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cause {
    #[default]
    Other,
    /// `--allow` or the server refused a read.
    Refused,
    /// It takes a cluster or fixtures, and neither was given.
    NoLiveState,
    NoVariable,
    /// It takes a secret value, and `--defer-secrets` leaves those for a second run.
    Deferred,
    /// It takes a value that a recording withholds.
    Withheld,
    /// The object is yet to be fetched. The work is then done again, so no one sees this problem.
    Pending,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl<T: Into<String>> From<T> for Problem {
    fn from(message: T) -> Self {
        Self::new(message)
    }
}

impl From<Ambiguous> for Problem {
    fn from(Ambiguous { name, choices: [first, second] }: Ambiguous) -> Self {
        Self::new(format!("the kind `{name}` is ambiguous")).help(format!("write `{first}` or `{second}`"))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Details {
    pub severity: Severity,
    pub problem: Problem,
    pub object: Option<ObjectRef>,
    pub field: Option<Path>,
    pub place: Option<Place>,
    /// The file and index that a host's annotations give the object.
    pub host_file: Option<(String, Option<i64>)>,
    /// In a fleet, each `CLUSTER/APP` that it holds for.
    pub renders: Vec<String>,
}

/// Boxed, to keep the results that have it as their error small.
#[derive(Clone, Debug, Default)]
pub struct Diagnostic(Box<Details>);

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    pub file: String,
    pub line: usize,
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

impl Diagnostic {
    pub fn error(problem: impl Into<Problem>) -> Self {
        Self(Box::new(Details { problem: problem.into(), ..Details::default() }))
    }

    pub fn warning(problem: impl Into<Problem>) -> Self {
        Self::error(problem).severity(Severity::Warning)
    }

    pub fn note(problem: impl Into<Problem>) -> Self {
        Self::error(problem).severity(Severity::Info)
    }

    pub fn severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.problem.help = Some(help.into());
        self
    }

    pub fn at(mut self, place: Option<Place>) -> Self {
        self.place = place;
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// What makes two diagnostics the same.
    pub fn identity(&self) -> impl std::hash::Hash + Eq + use<> {
        let place = self.place.as_ref().map(|place| (place.file.clone(), place.line));
        (self.problem.clone(), self.object.clone(), self.field.as_ref().map(ToString::to_string), place)
    }

    /// An entry of a ResourceList's `results`.
    pub fn to_result(&self) -> Value {
        let Problem { message, help, .. } = &self.problem;
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "info",
        };
        let message = help.as_ref().map_or_else(|| message.clone(), |help| format!("{message}; {help}"));
        let mut result = json!({"message": message, "severity": severity});
        if let Some(object) = &self.object {
            result["resourceRef"] = json!(object);
            if let Some(field) = &self.field {
                result["field"] = json!({"path": dotted(field)});
            }
        }
        match &self.host_file {
            Some((path, Some(index))) => result["file"] = json!({"path": path, "index": index}),
            Some((path, None)) => result["file"] = json!({"path": path}),
            None => {}
        }
        result.into()
    }
}

/// What `--strict` does. Tells whether there was a warning.
pub fn promote_warnings(diagnostics: &mut [Diagnostic]) -> bool {
    let warnings = diagnostics.iter_mut().filter(|diagnostic| diagnostic.severity == Severity::Warning);
    warnings.map(|warning| warning.severity = Severity::Error).count() > 0
}

/// The form of path that KRM results use: `spec.containers[0].image`.
fn dotted(path: &Path) -> String {
    let parts = path.0.iter().map(|segment| match segment {
        Segment::Key(key) if key.parse::<usize>().is_ok() => format!("[{key}]"),
        Segment::Key(key) | Segment::Glob(key) => format!(".{key}"),
        Segment::Where { .. } => segment.to_string(),
    });
    parts.collect::<String>().trim_start_matches('.').to_owned()
}

/// "; did you mean `x`?" for the closest of `known`, or nothing.
pub fn did_you_mean<'k>(wanted: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    const MOST_CANDIDATES: usize = 2000;
    const MOST_COMPARED: usize = 200;
    const LONGEST_NAME: usize = 253;
    let (lower, limit) = (wanted.to_lowercase(), (wanted.len() / 3).clamp(1, 3));
    let similar = known
        .into_iter()
        .take(MOST_CANDIDATES)
        .filter(|name| *name != wanted && name.len() <= LONGEST_NAME && name.len().abs_diff(wanted.len()) <= limit);
    let closest =
        similar.take(MOST_COMPARED).map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name)).min();
    closest
        .filter(|(distance, _)| *distance <= limit)
        .map(|(_, name)| format!("; did you mean `{name}`?"))
        .unwrap_or_default()
}
