//! Messages for people, each with its line of source.

use annotate_snippets::{self as snippets, AnnotationKind, Group, Origin, Renderer, Snippet};

use super::codes::Level;
use super::message::{Diagnostic, Subject};

pub fn render(messages: &[Diagnostic], renderer: &Renderer) -> String {
    messages.iter().map(|message| renderer.render(&[report(message)]) + "\n").collect::<Vec<_>>().join("\n")
}

fn report(Diagnostic { level, problem, subject }: &Diagnostic) -> Group<'_> {
    let level = match level {
        Level::Error => snippets::Level::ERROR,
        Level::Warning => snippets::Level::WARNING,
        Level::Note => snippets::Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&problem.message).id(problem.code.name()));
    if let Some(place) = &subject.place {
        group = match &place.snippet {
            Some(snippet) => {
                let source = Snippet::source(&snippet.text).path(&place.file).line_start(place.line);
                group.element(source.annotation(AnnotationKind::Primary.span(snippet.highlight.clone())))
            }
            None => group.element(Origin::path(&place.file).line(place.line)),
        };
    }
    group
        .elements(context_lines(subject).map(|line| snippets::Level::NOTE.no_name().message(printable(&line))))
        .elements(problem.help.as_ref().map(|help| snippets::Level::HELP.message(printable(help))))
}

/// The object that a message is about, and in a fleet the renders that gave it.
pub fn context_lines(Subject { object, field, host_file, renders, .. }: &Subject) -> impl Iterator<Item = String> {
    const MOST_NAMED: usize = 5;
    let object = object.as_ref().map(|object| {
        let field = field.as_ref().map(|field| format!(", at {field}")).unwrap_or_default();
        let file = host_file.as_ref().map(|(path, _)| format!(", from {path}")).unwrap_or_default();
        format!("in {object}{field}{file}")
    });
    let renders = match renders.len() {
        0 => None,
        1..=MOST_NAMED => Some(format!("for {}", renders.join(", "))),
        count => Some(format!("for {} and {} more", renders[..MOST_NAMED].join(", "), count - MOST_NAMED)),
    };
    object.into_iter().chain(renders)
}

/// Names come from the input, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
