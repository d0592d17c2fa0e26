//! The report for a terminal.

use anstream::{AutoStream, ColorChoice};

use super::diffs;
use super::escaping::one_line;
use super::words::{Words, cell, risk_words};
use crate::cli::display;
use crate::commands::report::{Block, Cell, Overview, Report};

pub fn write(Report { comparison, overview, risks, blocks }: &Report) -> String {
    let words = Words { comparison, write: one_line };
    let risks = risks.iter().map(|risk| format!("! {}{}\n", risk_words(risk.kind), words.risk(risk, usize::MAX)));
    let block = |block: &Block| {
        let title = if diffs::is_unified(block) { String::new() } else { format!("=== {}\n", words.title(block)) };
        title + &diffs::of(block, comparison)
    };
    let gaps = String::from_iter(comparison.unseen.iter().map(|gap| format!("! {}\n", words.unseen(gap))));
    let parts = [risks.collect()].into_iter().chain(blocks.iter().map(block));
    let parts =
        parts.chain((!gaps.is_empty()).then(|| format!("=== not seen\n{gaps}"))).filter(|part| !part.is_empty());
    let table = overview.iter().map(|overview| table(overview, &words) + "\n");
    let caveat = words.caveat().map(|line| paint(&format!("! {line}")));
    table.chain(parts.map(|part| paint(&part) + "\n")).chain(caveat).chain([words.summary() + "\n"]).collect()
}

fn table(Overview { columns, rows }: &Overview, words: &Words) -> String {
    let header = ["App".to_owned()].into_iter().chain(columns.iter().map(|clusters| words.column(clusters)));
    let marked = |one: &Cell| cell(one) + if one.is_risky { " (!)" } else { "" };
    let row = |(apps, cells): &(Vec<&str>, Vec<Cell>)| {
        Vec::from_iter([words.apps(apps.iter().copied())].into_iter().chain(cells.iter().map(marked)))
    };
    display::columns([header.collect()].into_iter().chain(rows.iter().map(row)))
}

/// Colours a diff's lines, if stdout takes colour.
fn paint(diff: &str) -> String {
    let has_colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
    let painted = |line: &str| {
        let colours = [("--- ", 1), ("+++ ", 1), ("=== ", 1), ("-", 31), ("+", 32), ("@@", 36), ("!", 33)];
        match colours.iter().find(|(start, _)| has_colour && line.starts_with(start)) {
            Some((_, code)) => format!("\x1b[{code}m{line}\x1b[0m\n"),
            None => format!("{line}\n"),
        }
    };
    diff.lines().map(painted).collect()
}
