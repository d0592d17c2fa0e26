//! Diagnostics for programs: JSON lines, and GitHub's workflow commands.

use std::path::Path;

use serde_json::json;

use super::terminal::context_lines;
use crate::krm::files::{real_path, relative, work_tree};
use crate::krm::{Diagnostic, Severity};

/// The author's file if a host has named it, though then with no line.
fn file_and_line(diagnostic: &Diagnostic) -> (Option<&str>, Option<usize>) {
    match (&diagnostic.host_file, &diagnostic.place) {
        (Some((file, _)), _) => (Some(file), None),
        (None, place) => place.as_ref().map(|place| (&*place.file, place.line)).unzip(),
    }
}

pub fn json_line(diagnostic: &Diagnostic) -> String {
    let severity = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let (file, line) = file_and_line(diagnostic);
    let mut fields = json!({
        "severity": severity,
        "message": diagnostic.problem.message,
        "help": diagnostic.problem.help,
        "file": file,
        "line": line,
        "object": diagnostic.object,
        "field": diagnostic.field.as_ref().map(ToString::to_string),
        "renders": (!diagnostic.renders.is_empty()).then_some(&diagnostic.renders),
    });
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    // A GitHub runner takes `##[` anywhere in a line for a command.
    fields.to_string().replace("##[", "##\\u005b") + "\n"
}

/// One line, whatever the texts hold.
pub fn workflow_command(diagnostic: &Diagnostic) -> String {
    let command = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let mut lines = vec![diagnostic.problem.message.clone()];
    let mut properties = String::new();
    if let (Some(file), line) = file_and_line(diagnostic) {
        match in_repository(Path::new(file)) {
            Some(file) => {
                let line = line.map(|line| format!(",line={line}")).unwrap_or_default();
                properties = format!(" file={}{line}", escape(&file).replace(':', "%3A").replace(',', "%2C"));
            }
            None => lines.push(format!("at {file}{}", line.map(|line| format!(":{line}")).unwrap_or_default())),
        }
    }
    lines.extend(context_lines(diagnostic));
    lines.extend(diagnostic.problem.help.as_ref().map(|help| format!("help: {help}")));
    format!("::{command}{properties}::{}\n", escape(&lines.join("\n")))
}

/// GitHub wants paths from the repository's top, whichever folder the step runs in.
fn in_repository(file: &Path) -> Option<String> {
    let from_top = work_tree(file).map(|top| relative(&top, &real_path(file)));
    file.is_file()
        .then(|| from_top.as_deref().unwrap_or(file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace(char::is_control, " ")
}
