//! Keeps a run's messages to what a person can read.

use std::collections::HashMap;

use super::codes::{Code, Level};
use super::message::{Diagnostic, problem};

const MOST_MESSAGES: usize = 200;
const LONGEST_MESSAGE: usize = 4000;

/// Keeps the gravest, in their order, and says how many are left out.
///
/// They must be masked already: the masker wouldn't find a secret that has been cut in two.
pub fn abridge(messages: &mut Vec<Diagnostic>) {
    fold_missing_live_state(messages);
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

/// A missing cluster is one fault, however many references need it. The first of them stands for the rest.
fn fold_missing_live_state(messages: &mut Vec<Diagnostic>) {
    let mut firsts = HashMap::new();
    let mut kept = Vec::<Diagnostic>::new();
    for mut message in messages.drain(..) {
        if message.problem.code == Code::NoLiveState {
            let fault = (message.level, message.problem.help.clone());
            let (position, others) = firsts.entry(fault).or_insert((kept.len(), 0));
            if let Some(first) = kept.get_mut(*position) {
                *others += 1;
                message.subject.renders.retain(|render| !first.subject.renders.contains(render));
                first.subject.renders.append(&mut message.subject.renders);
                continue;
            }
        }
        kept.push(message);
    }
    for (position, others) in firsts.into_values().filter(|(_, others)| *others > 0) {
        kept[position].problem.message += &format!(" (and {others} more like it)");
    }
    *messages = kept;
}
