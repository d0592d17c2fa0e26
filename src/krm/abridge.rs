//! Keeps a run's messages to what a person can read.

use super::diagnostic::{Diagnostic, Severity};

const MOST_MESSAGES: usize = 200;
const LONGEST_MESSAGE: usize = 4000;

/// Keeps the gravest, in their order, and says how many are left out. Masking comes first: a cut secret isn't found.
pub fn abridge(diagnostics: &mut Vec<Diagnostic>) {
    let (mut room, mut left_out) = (MOST_MESSAGES, Vec::new());
    for (severity, name) in [(Severity::Error, "errors"), (Severity::Warning, "warnings"), (Severity::Info, "notes")] {
        let mut count = 0;
        diagnostics.retain(|diagnostic| {
            count += usize::from(diagnostic.severity == severity);
            diagnostic.severity != severity || count <= room
        });
        left_out.extend(
            (count > room)
                .then(|| Diagnostic::error(format!("{} more {name} are left out", count - room)).severity(severity)),
        );
        room = room.saturating_sub(count);
    }
    for problem in diagnostics.iter_mut().map(|diagnostic| &mut diagnostic.problem) {
        for text in
            std::iter::once(&mut problem.message).chain(&mut problem.help).filter(|text| text.len() > LONGEST_MESSAGE)
        {
            let rest = text.split_off(text.floor_char_boundary(LONGEST_MESSAGE));
            *text += &format!("… ({} more characters)", rest.chars().count());
        }
    }
    diagnostics.append(&mut left_out);
}
