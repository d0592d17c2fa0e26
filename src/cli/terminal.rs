//! What people see on stderr.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use indicatif::ProgressBar;

use crate::krm::{Diagnostic, Severity};

pub fn render(diagnostics: &[Diagnostic], renderer: &Renderer) -> String {
    diagnostics.iter().map(|diagnostic| renderer.render(&[report(diagnostic)]) + "\n").collect::<Vec<_>>().join("\n")
}

fn report(diagnostic: &Diagnostic) -> Group<'_> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&diagnostic.problem.message));
    if let Some(place) = &diagnostic.place {
        group = match &place.snippet {
            Some(snippet) => {
                let highlight = AnnotationKind::Primary.span(snippet.highlight.clone());
                group.element(
                    Snippet::source(&snippet.text).path(&place.file).line_start(place.line).annotation(highlight),
                )
            }
            None => group.element(Origin::path(&place.file).line(place.line)),
        };
    }
    group = group.elements(context_lines(diagnostic).map(|line| Level::NOTE.no_name().message(printable(&line))));
    group.elements(diagnostic.problem.help.as_ref().map(|help| Level::HELP.message(printable(help))))
}

/// The object that a message is about, and in a fleet the renders that gave it.
pub fn context_lines(diagnostic: &Diagnostic) -> impl Iterator<Item = String> {
    const MOST_NAMED: usize = 5;
    let object = diagnostic.object.as_ref().map(|object| {
        let field = diagnostic.field.as_ref().map(|field| format!(", at {field}")).unwrap_or_default();
        let file = diagnostic.host_file.as_ref().map(|(path, _)| format!(", from {path}")).unwrap_or_default();
        format!("in {object}{field}{file}")
    });
    let renders = match diagnostic.renders.len() {
        0 => None,
        1..=MOST_NAMED => Some(format!("for {}", diagnostic.renders.join(", "))),
        count => Some(format!("for {} and {} more", diagnostic.renders[..MOST_NAMED].join(", "), count - MOST_NAMED)),
    };
    object.into_iter().chain(renders)
}

/// Names come from the input, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A line on a terminal's stderr, once some work has taken a while.
pub struct Progress {
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    const PATIENCE: Duration = Duration::from_millis(700);

    pub fn new() -> Self {
        Self { started: Instant::now(), bar: OnceLock::new() }
    }

    pub fn show(&self, work: &str, done: usize, total: usize) {
        if self.started.elapsed() > Self::PATIENCE {
            // It draws nothing unless stderr is a terminal.
            self.bar.get_or_init(ProgressBar::new_spinner).set_message(format!("{work}: {done} of {total}"));
        }
    }

    pub fn clear(&self) {
        self.bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }
}
