//! The report as a pull request's comment.

use std::collections::BTreeSet;

use super::diffs;
use super::escaping::{code_element, code_span, fenced};
use super::words::{Words, cell, risk_words};
use crate::commands::diff::Action;
use crate::commands::report::{Block, Cell, Overview, Report, Risk, Shown};
use crate::yaml::Value;

/// GitHub takes 65,536 characters. The rest is room for what a workflow adds.
const LONGEST_COMMENT: usize = 60_000;
/// The limits for one diff. The more there are, the shorter each is, so that none crowds out the others.
const DIFF_LENGTHS: std::ops::RangeInclusive<usize> = 500..=6_000;
/// For each list of what isn't shown.
const ROOM_FOR_NAMES: usize = 6_000;
/// How many objects a risk's line names, and how many fields a title does.
const MOST_AT_A_GLANCE: usize = 4;
const LONGEST_IN_TITLE: usize = 60;

pub fn write(report @ Report { comparison, overview, risks, .. }: &Report) -> String {
    let words = Words { comparison, write: code_span };
    let mut comment = format!("**{}**\n", words.summary());
    comment.extend(words.caveat().map(|line| format!("\n> {line}\n")));
    comment.extend(overview.iter().map(|overview| table(overview, &words)));
    if !risks.is_empty() {
        comment += &risk_section(risks, &words, LONGEST_COMMENT.saturating_sub(comment.len() + 2 * ROOM_FOR_NAMES));
    }
    if !comparison.unseen.is_empty() {
        comment += "\n### Not seen\n\nChanges in these don't show below.\n\n";
        comment += &list(comparison.unseen.iter().map(|gap| words.unseen(gap)), ROOM_FOR_NAMES);
    }
    let room = LONGEST_COMMENT.saturating_sub(comment.len());
    comment + &change_section(report, &words, room)
}

/// As many items as there is `room` for, and the number of the rest.
fn list(items: impl ExactSizeIterator<Item = String>, room: usize) -> String {
    let (mut lines, count) = (String::new(), items.len());
    for (named, item) in items.enumerate() {
        if lines.len() + item.len() > room {
            return lines + &format!("- and {} more\n", count - named);
        }
        lines += &format!("- {item}\n");
    }
    lines
}

fn table(Overview { columns, rows }: &Overview, words: &Words) -> String {
    let line = |first: String, rest: Vec<String>| {
        let cells = [first].into_iter().chain(rest).map(|cell| format!(" {} |", cell.replace('|', "\\|")));
        format!("|{}\n", String::from_iter(cells))
    };
    let marked = |one: &Cell| if one.is_risky { format!("⚠️ **{}**", cell(one)) } else { cell(one) };
    let header = line("App".into(), columns.iter().map(|clusters| words.column(clusters)).collect());
    let rows =
        rows.iter().map(|(apps, cells)| line(words.apps(apps.iter().copied()), cells.iter().map(marked).collect()));
    format!("\n{header}|{}\n{}", "---|".repeat(columns.len() + 1), String::from_iter(rows))
}

/// Every risk has a line. If their objects' names don't all fit, the longest lists are the ones that lose some.
fn risk_section(risks: &[Risk], words: &Words, room: usize) -> String {
    let line = |risk: &Risk| format!("**{}**{}", risk_words(risk.kind), words.risk(risk, MOST_AT_A_GLANCE));
    // Each sort gets its first line before any gets its second, so that many deletions can't hide the rest.
    let of_sorts = risks.chunk_by(|left, right| left.kind == right.kind).flat_map(|alike| alike.iter().enumerate());
    let mut in_turn = Vec::from_iter(of_sorts);
    in_turn.sort_by_key(|(number, _)| number / MOST_AT_A_GLANCE);
    let lines = list(in_turn.iter().map(|(_, risk)| line(risk)), room);
    let long = Vec::from_iter(risks.iter().filter(|risk| risk.scope.0.len() > MOST_AT_A_GLANCE));
    let in_full = |most| {
        String::from_iter(
            long.iter().map(|risk| format!("- **{}**{}\n", risk_words(risk.kind), words.risk(risk, most))),
        )
    };
    let limits = std::iter::successors(long.iter().map(|risk| risk.scope.0.len()).max(), |most| Some(most * 9 / 10));
    let fitting =
        limits.take_while(|most| *most > MOST_AT_A_GLANCE).map(in_full).find(|names| lines.len() + names.len() < room);
    let fold = fitting.map(|names| folded("The objects at risk", &names, false)).unwrap_or_default();
    format!("\n### Risks\n\n{lines}{fold}")
}

fn folded(title: &str, body: &str, is_open: bool) -> String {
    format!("\n<details{}><summary>{title}</summary>\n\n{body}\n</details>\n", if is_open { " open" } else { "" })
}

/// The fields that change, with the values if there is one short change.
fn gist(block: &Block) -> Option<String> {
    let keys = BTreeSet::from_iter(block.changes.iter().filter_map(|change| change.first.keys.last()));
    let is_short = |text: &str| text.len() <= LONGEST_IN_TITLE;
    let fields = Vec::from_iter(keys.iter().map(|key| code_element(key))).join(", ");
    let short = |side: &Option<Value>| {
        side.as_ref()?.scalar_text().filter(|text| is_short(text)).map(|text| code_element(&text))
    };
    let values = match &block.changes[..] {
        [Shown { before, after, references, .. }] if references.is_empty() => short(before).zip(short(after)),
        _ => None,
    };
    let values = values.map(|(before, after)| format!(" {before} → {after}")).unwrap_or_default();
    ((1..=MOST_AT_A_GLANCE).contains(&keys.len()) && keys.iter().all(|key| is_short(key)))
        .then(|| format!(": {fields}{values}"))
}

fn change_section(Report { comparison, blocks, .. }: &Report, words: &Words, room: usize) -> String {
    let mut room = room.saturating_sub(ROOM_FOR_NAMES);
    let share = room / blocks.iter().filter(|block| !block.is_repeat).count().max(1);
    let longest = (share / 2).clamp(*DIFF_LENGTHS.start(), *DIFF_LENGTHS.end());
    let titles = Words { write: code_element, ..*words };
    let mut sections = vec![None; blocks.len()];
    let mut by_worth = Vec::from_iter(blocks.iter().zip(&mut sections));
    by_worth.sort_by_key(|(block, _)| block.is_repeat);
    for (block, slot) in by_worth {
        let title = titles.title(block) + &gist(block).unwrap_or_default();
        // What a deleted object held is seldom the question.
        let is_open = (block.is_risky && block.action != Action::Delete) || !block.remarks.is_empty();
        let section = folded(&title, &shortened(diffs::of(block, comparison), longest), is_open);
        *slot = room.checked_sub(section.len()).map(|left| room = left).map(|()| section);
    }
    let left_out = Vec::from_iter(blocks.iter().zip(&sections).filter(|(_, section)| section.is_none()));
    let heading = (!blocks.is_empty()).then(|| "\n### Changes\n".to_owned());
    let ending = (!left_out.is_empty()).then(|| {
        let names = list(left_out.iter().map(|(block, _)| words.title(block)), ROOM_FOR_NAMES - 200);
        format!("\n### {} more changes didn't fit\n\n`-o text` prints them all.\n\n{names}", left_out.len())
    });
    heading.into_iter().chain(sections.iter().flatten().cloned()).chain(ending).collect()
}

/// The start of a diff in a fence, and a line that says how much was cut.
fn shortened(mut diff: String, longest: usize) -> String {
    if diff.len() <= longest {
        return if diff.is_empty() { diff } else { fenced(&diff) };
    }
    let limit = diff.floor_char_boundary(longest);
    let rest = diff.split_off(diff[..limit].rfind('\n').map_or(0, |end| end + 1));
    format!("{}\n{} more lines were cut.\n", fenced(&diff), rest.lines().count())
}
