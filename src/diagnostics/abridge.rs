//! Keeps a run's messages to what a person can read.

use std::collections::HashMap;

use super::codes::{Code, Level};
use super::message::{Diagnostic, Problem, problem};

const MOST_MESSAGES: usize = 200;
const MOST_LINES: usize = 5;
const LONGEST_MESSAGE: usize = 4000;

/// Keeps the gravest, in their order, and says how many are left out.
///
/// They must be masked already: the masker wouldn't find a secret that has been cut in two.
pub fn abridge(messages: &mut Vec<Diagnostic>) {
    fold_shared_causes(messages);
    let mut room = MOST_MESSAGES;
    let mut counts = Vec::new();
    for level in [Level::Error, Level::Warning, Level::Note] {
        let mut count = 0;
        messages.retain(|message| {
            count += usize::from(message.level == level);
            message.level != level || count <= room
        });
        if count > room {
            let problem = problem!(MoreMessages, "{} more {}s are left out", count - room, level.name());
            counts.push(Diagnostic { level, ..problem.into() });
        }
        room = room.saturating_sub(count);
    }
    for problem in messages.iter_mut().map(|message| &mut message.problem) {
        let texts = std::iter::once(&mut problem.message).chain(&mut problem.help);
        for text in texts.filter(|text| text.len() > LONGEST_MESSAGE) {
            let rest = text.split_off(text.floor_char_boundary(LONGEST_MESSAGE));
            *text += &format!("… ({} more characters)", rest.chars().count());
        }
    }
    messages.append(&mut counts);
}

/// What the messages have in common that come from one missing cluster or object. None for any other message.
fn shared_cause(Problem { code, message, help }: &Problem) -> Option<(Code, Option<String>)> {
    match code {
        Code::NoLiveState => Some((*code, help.clone())),
        Code::MissingObject => Some((*code, Some(message.clone()))),
        _ => None,
    }
}

/// That is one fault, however many references meet it. The first of them stands for the rest, and names their lines.
fn fold_shared_causes(messages: &mut Vec<Diagnostic>) {
    let mut firsts = HashMap::new();
    let mut kept = Vec::<Diagnostic>::new();
    for mut message in messages.drain(..) {
        if let Some((cause, place)) = shared_cause(&message.problem).zip(message.subject.place.as_ref()) {
            let (position, lines) = firsts.entry((message.level, cause)).or_insert((kept.len(), Vec::new()));
            if let Some(first) = kept.get_mut(*position) {
                lines.push(format!("{}:{}", place.file, place.line));
                message.subject.renders.retain(|render| !first.subject.renders.contains(render));
                first.subject.renders.append(&mut message.subject.renders);
                continue;
            }
        }
        kept.push(message);
    }
    for (position, lines) in firsts.into_values().filter(|(_, lines)| !lines.is_empty()) {
        let named = lines[..lines.len().min(MOST_LINES)].join(", ");
        let rest = if lines.len() > MOST_LINES { ", …" } else { "" };
        kept[position].problem.message += &format!(" (and {} more like it, at {named}{rest})", lines.len());
    }
    *messages = kept;
}
