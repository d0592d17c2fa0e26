//! The ways to print a message: for a terminal, as JSON, for GitHub, for a ResourceList, and on one line.

use std::fmt;
use std::path::Path;

use annotate_snippets::Renderer;
use serde_json::json;

use super::codes::Level;
use super::message::{Diagnostic, Problem};
use super::terminal::{self, context_lines};
use crate::system::paths::{real_path, relative, work_tree};
use crate::yaml::{self, Segment, Value};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    /// One object on each line
    Json,
    /// Annotations for GitHub Actions
    Github,
}

impl Format {
    pub fn write(self, messages: &[Diagnostic], has_colour: bool) -> String {
        match self {
            Self::Text => terminal::render(messages, &if has_colour { Renderer::styled() } else { Renderer::plain() }),
            Self::Json => messages.iter().map(json_line).collect(),
            Self::Github => messages.iter().map(workflow_command).collect(),
        }
    }
}

fn json_line(Diagnostic { level, problem, subject }: &Diagnostic) -> String {
    let (file, place) = subject.file_and_place();
    let mut fields = json!({
        "severity": level.name(),
        "code": problem.code.name(),
        "message": problem.message,
        "help": problem.help,
        "file": file,
        "line": place.map(|place| place.line),
        "span": place.map(|place| &place.span),
        "object": subject.object,
        "field": subject.field.as_ref().map(ToString::to_string),
        "renders": (!subject.renders.is_empty()).then_some(&subject.renders),
    });
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    // A GitHub runner takes `##[` anywhere in a line for a command.
    fields.to_string().replace("##[", "##\\u005b") + "\n"
}

/// A command for GitHub Actions. It is one line, whatever the texts hold.
fn workflow_command(Diagnostic { level, problem, subject }: &Diagnostic) -> String {
    let command = if *level == Level::Note { "notice" } else { level.name() };
    let mut lines = vec![problem.message.clone()];
    let mut properties = String::new();
    if let (Some(file), place) = subject.file_and_place() {
        let line = |prefix: &str| place.map(|place| format!("{prefix}{}", place.line)).unwrap_or_default();
        match in_repository(Path::new(file)).map(|file| escape(&file).replace(':', "%3A").replace(',', "%2C")) {
            Some(file) => properties = format!(" file={file}{}", line(",line=")),
            None => lines.push(format!("at {file}{}", line(":"))),
        }
    }
    lines.extend(context_lines(subject));
    lines.extend(problem.help.as_ref().map(|help| format!("help: {help}")));
    lines.push(format!("code: {}", problem.code.name()));
    format!("::{command}{properties}::{}\n", escape(&lines.join("\n")))
}

/// GitHub wants paths from the repository's top, whichever folder the step runs in.
fn in_repository(file: &Path) -> Option<String> {
    let from_top = work_tree(file).map(|top| relative(&top, &real_path(file)));
    let path = from_top.as_deref().unwrap_or(file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    file.is_file().then_some(path)
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace(char::is_control, " ")
}

impl Diagnostic {
    /// An entry of a ResourceList's `results`.
    pub fn to_result(&self) -> Value {
        let Problem { code, message, help } = &self.problem;
        let severity = if self.level == Level::Note { "info" } else { self.level.name() };
        let message = help.as_ref().map_or_else(|| message.clone(), |help| format!("{message}; {help}"));
        let mut result = json!({"message": message, "severity": severity, "tags": {"code": code.name()}});
        if let Some(object) = &self.subject.object {
            result["resourceRef"] = json!(object);
            if let Some(field) = &self.subject.field {
                result["field"] = json!({"path": dotted(field)});
            }
        }
        match &self.subject.host_file {
            Some((path, Some(index))) => result["file"] = json!({"path": path, "index": index}),
            Some((path, None)) => result["file"] = json!({"path": path}),
            None => {}
        }
        result.into()
    }
}

/// The form of path that KRM results use: `spec.containers[0].image`.
fn dotted(path: &yaml::Path) -> String {
    let parts = path.0.iter().map(|segment| match segment {
        Segment::Key(key) if key.parse::<usize>().is_ok() => format!("[{key}]"),
        Segment::Key(key) | Segment::Glob(key) => format!(".{key}"),
        Segment::Where { .. } => segment.to_string(),
    });
    parts.collect::<String>().trim_start_matches('.').to_owned()
}

/// One line, as the library gives it.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { level, problem, subject } = self;
        let place = subject.place.as_ref().map(|place| format!("{}:{}: ", place.file, place.line)).unwrap_or_default();
        let object = subject.object.as_ref().map(|object| format!(" (in {object})")).unwrap_or_default();
        let help = problem.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        write!(formatter, "{place}{}[{}]: {}{object}{help}", level.name(), problem.code.name(), problem.message)
    }
}
