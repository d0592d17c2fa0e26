//! The three formats of `diff`.

use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use clap::ValueEnum;
use serde_json::json;
use similar::TextDiff;

use crate::commands::diff::{Action, Remark, Verdict};
use crate::diagnostics::Code;
use crate::object::delta::Change;
use crate::yaml::{Value, to_yaml};

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    Json,
    Markdown,
}

const MOST_BROKEN_NAMES: usize = 25;

const ACTIONS: [(Action, &str); 5] = [
    (Action::Create, "create"),
    (Action::Update, "update"),
    (Action::Recreate, "recreate"),
    (Action::Delete, "delete"),
    (Action::Unchanged, "unchanged"),
];

pub fn action_word(action: Action) -> &'static str {
    ACTIONS.iter().find(|(other, _)| *other == action).map_or("", |(_, word)| word)
}

pub struct Counts {
    by_action: [(&'static str, usize); 5],
    /// The objects that show no change, and may have one. They don't count as unchanged.
    uncertain: usize,
    /// The objects that show no change in what isn't encrypted. Nor do these.
    not_compared: usize,
    /// The renders that fail in the base, or else the base's name.
    pub broken_in_base: Vec<String>,
    /// How many things a fleet's report couldn't look into.
    pub unseen: usize,
}

impl Counts {
    pub fn new(count: impl Fn(Action) -> usize) -> Self {
        Self {
            by_action: ACTIONS.map(|(action, word)| (word, count(action))),
            uncertain: 0,
            not_compared: 0,
            broken_in_base: Vec::new(),
            unseen: 0,
        }
    }

    fn of(verdicts: &[Verdict]) -> Self {
        let is_apart = |verdict: &&Verdict| {
            let has_encrypted_values = verdict.remarks.iter().any(|remark| remark.code == Code::NotCompared);
            verdict.action == Action::Unchanged && (verdict.uncertain || has_encrypted_values)
        };
        let (apart, others): (Vec<_>, Vec<_>) = verdicts.iter().partition(is_apart);
        let uncertain = apart.iter().filter(|verdict| verdict.uncertain).count();
        let by_action = Self::new(|action| others.iter().filter(|verdict| verdict.action == action).count());
        Self { uncertain, not_compared: apart.len() - uncertain, ..by_action }
    }

    pub fn summary(&self) -> String {
        let phrase = |(word, count)| match word {
            "unchanged" => format!("{count} {word}"),
            _ => format!("{count} to {word}"),
        };
        let apart = [
            (self.uncertain, "uncertain"),
            (self.not_compared, "with encrypted values not compared"),
            (self.unseen, "not seen"),
        ];
        let apart = apart.into_iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}"));
        Vec::from_iter(self.by_action.into_iter().map(phrase).chain(apart)).join(", ")
    }

    /// A line that says what the counts can't show, if the base is broken. `write` gives a name its form.
    fn caveat(&self, write: fn(&str) -> String) -> Option<String> {
        let named =
            Vec::from_iter(self.broken_in_base.iter().take(MOST_BROKEN_NAMES).map(|name| write(name))).join(", ");
        let more = if self.broken_in_base.len() > MOST_BROKEN_NAMES { ", …" } else { "" };
        let line =
            format!("The base doesn't render ({named}{more}). Those objects count as new, and deletions don't show.");
        (!self.broken_in_base.is_empty()).then(|| line.replace(char::is_control, " "))
    }

    pub fn markdown_heading(&self) -> String {
        let caveat = self.caveat(code_span).map(|line| format!("\n> {line}\n")).unwrap_or_default();
        format!("**{}**\n{caveat}", self.summary())
    }

    pub fn text_report(&self, diffs: impl Iterator<Item = String>) -> String {
        let caveat = self.caveat(str::to_owned).map(|line| paint(&format!("! {line}"))).unwrap_or_default();
        diffs.map(|diff| paint(&diff) + "\n").collect::<String>() + &caveat + &self.summary() + "\n"
    }

    pub fn json_report(&self, has_drift: bool, objects: serde_json::Value) -> serde_json::Value {
        let apart = [("uncertain", self.uncertain), ("notCompared", self.not_compared), ("unseen", self.unseen)];
        let apart = apart.into_iter().filter(|(_, count)| *count > 0);
        let summary: serde_json::Value = self.by_action.into_iter().chain(apart).collect();
        let mut report = json!({"drift": has_drift, "summary": summary, "objects": objects});
        if !self.broken_in_base.is_empty() {
            report["drift"] = json!(true);
            report["brokenBase"] = json!(self.broken_in_base);
        }
        report
    }
}

/// `base` names the earlier side.
pub fn report(verdicts: &[Verdict], base: &str, is_base_broken: bool, format: DiffFormat) -> String {
    let mut counts = Counts::of(verdicts);
    counts.broken_in_base.extend(is_base_broken.then(|| base.to_owned()));
    // The summary counts the encrypted objects. A section for each would be in every report, and hide the changes.
    let is_shown = |verdict: &&Verdict| {
        verdict.is_drift() || verdict.remarks.iter().any(|remark| remark.code != Code::NotCompared)
    };
    let shown = verdicts.iter().filter(is_shown);
    match format {
        DiffFormat::Text => counts.text_report(shown.map(|verdict| unified(verdict, base))),
        DiffFormat::Json => {
            format!("{:#}\n", counts.json_report(verdicts.iter().any(Verdict::is_drift), json!(verdicts)))
        }
        DiffFormat::Markdown => {
            let section = |verdict: &Verdict| {
                let object = code_span(&verdict.object.to_string());
                format!("\n### {object}: {}\n\n{}", outcome_word(verdict), fenced(&unified(verdict, base)))
            };
            counts.markdown_heading() + &shown.map(section).collect::<String>()
        }
    }
}

fn outcome_word(verdict: &Verdict) -> &'static str {
    if verdict.action == Action::Unchanged && verdict.uncertain { "uncertain" } else { action_word(verdict.action) }
}

fn remark_line(Remark { message, help, .. }: &Remark) -> String {
    let help = help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
    format!("! {message}{help}").replace(char::is_control, " ") + "\n"
}

fn unified(verdict: &Verdict, base: &str) -> String {
    let [object, base] = [&verdict.object.to_string(), base].map(|text| text.replace(char::is_control, " "));
    let remarks: String = verdict.remarks.iter().map(remark_line).collect();
    let (old, new) = match verdict.action {
        Action::Create => ("absent", "new"),
        Action::Delete => (&*base, "absent from the input"),
        Action::Recreate => (&*base, "rendered, needs re-creation"),
        Action::Update => (&*base, "rendered"),
        Action::Unchanged => return format!("=== {object} ({})\n{remarks}", outcome_word(verdict)),
    };
    let note = |change: &Change| match change.needs_recreation {
        true => format!("! {} can't be changed in place\n", change.path.escape_debug()),
        false => causes(change, &change.path),
    };
    let notes: String = verdict.changes.iter().map(note).collect();
    let hunks = hunks(verdict.before.as_ref(), verdict.after.as_ref());
    format!("--- {object} ({old})\n+++ {object} ({new})\n{hunks}{notes}{remarks}")
}

pub fn hunks(before: Option<&Value>, after: Option<&Value>) -> String {
    let [before, after] = [before, after].map(|side| side.map(to_yaml).unwrap_or_default());
    // Past the deadline the hunks are larger than they need be, but still right.
    TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&before, &after).unified_diff().to_string()
}

/// A line that says why `subject` has changed, if that is known.
pub fn causes(change: &Change, subject: &str) -> String {
    let line = format!("{subject} because {}", change.causes.join(", ")).replace(char::is_control, " ");
    if change.causes.is_empty() { String::new() } else { format!("! {}\n", line.trim_start()) }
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

/// In Markdown, this keeps a name from becoming a link, a mention or HTML.
pub fn code_span(text: &str) -> String {
    format!("`{}`", text.replace(|c: char| c == '`' || c.is_control(), " "))
}

pub fn fenced(diff: &str) -> String {
    // A value may hold a fence of its own.
    let fence = "`".repeat(diff.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}diff\n{diff}{fence}\n")
}
