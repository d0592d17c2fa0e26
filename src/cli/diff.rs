//! The `diff` command: its flags and its three formats.

use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use serde_json::json;
use similar::TextDiff;

use super::flags::Common;
use super::run::{Exit, Misuse, Product, Run};
use super::step_flags::StepFlags;
use crate::kinds::KindName;
use crate::krm::{Diagnostic, LabelSelector, Labels, Selector, Target};
use crate::reports::diff::{self, Action, Filter, Method, Options, Verdict};
use crate::yaml::{Value, to_yaml};

#[derive(Args)]
pub struct DiffArgs {
    /// The report's format
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Don't compare this field
    #[arg(long, env = "PRERENDER_IGNORE", value_name = "[KIND:[NAME:]]PATH")]
    ignore: Vec<Target>,
    /// Also list the objects that exist only live; needs --selector
    #[arg(long, env = "PRERENDER_PRUNE", value_parser = BoolishValueParser::new())]
    prune: bool,
    /// Compare only this kind
    #[arg(long, env = "PRERENDER_KIND", value_delimiter = ',')]
    kind: Vec<KindName>,
    /// Compare only objects of this name; takes `*`
    #[arg(long, env = "PRERENDER_NAME", value_delimiter = ',')]
    name: Vec<String>,
    /// Compare only objects whose labels fit this, written as for kubectl
    #[arg(short = 'l', long, env = "PRERENDER_SELECTOR", value_name = "SELECTOR")]
    selector: Option<LabelSelector>,
    /// Leave these objects out
    #[arg(long, env = "PRERENDER_EXCLUDE", value_name = "KIND[/NAME]|KEY=VALUE", value_delimiter = ',', value_parser = exclusion)]
    exclude: Vec<Selector>,
    /// How the manifests will be applied [default: as each live object was]
    #[arg(long, env = "PRERENDER_APPLY_MODE", value_name = "MODE")]
    apply_mode: Option<ApplyMode>,
    /// The field manager that will apply them [default: the one that did]
    #[arg(long, env = "PRERENDER_FIELD_MANAGER", value_name = "NAME")]
    field_manager: Option<String>,
    /// Show secret values
    #[arg(long, env = "PRERENDER_REVEAL_SECRETS", value_parser = BoolishValueParser::new())]
    reveal_secrets: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    flags: StepFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum ApplyMode {
    /// As `kubectl apply`
    Client,
    /// As `kubectl apply --server-side --force-conflicts`
    Server,
    /// As Helm 3, or Helm 4 with `--server-side=false`
    Helm,
}

fn labels(text: &str) -> Result<Labels, String> {
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let mut labels = Labels::default();
    for term in text.split(',') {
        let pair = term.split_once("==").or(term.split_once('=')).map(|(key, value)| (key.trim(), value.trim()));
        let (key, value) =
            pair.filter(|(key, value)| !key.is_empty() && is_plain(key) && is_plain(value)).ok_or("write KEY=VALUE")?;
        if labels.0.insert(key.to_owned(), value.to_owned()).is_some() {
            return Err(format!("`{key}` is given twice"));
        }
    }
    Ok(labels)
}

fn exclusion(text: &str) -> Result<Selector, String> {
    if text.contains('=') {
        return Ok(Selector { labels: labels(text)?, ..Selector::default() });
    }
    let (kind, name) = text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name.to_owned())));
    Ok(Selector { kind: Some(kind.parse()?), name, ..Selector::default() })
}

pub fn command(args: DiffArgs) -> Result<Exit, Misuse> {
    if args.prune && args.selector.as_ref().is_none_or(|selector| selector.keys().next().is_none()) {
        return Err(Misuse::Flags("--prune needs -l KEY=VALUE, the labels of the objects that are yours"));
    }
    let filter = Filter {
        kinds: args.kind,
        names: args.name,
        labels: args.selector.unwrap_or_default(),
        excluded: args.exclude,
    };
    let method = args.apply_mode.map(|mode| match mode {
        ApplyMode::Client => Method::Client,
        ApplyMode::Server => Method::Server,
        ApplyMode::Helm => Method::Helm,
    });
    let options = Options {
        filter,
        ignored: args.ignore,
        method,
        field_manager: args.field_manager,
        prunes: args.prune,
        reveals_secrets: args.reveal_secrets,
    };
    let mut run = Run::new(&args.common)?;
    args.flags.add_to(&mut run.options);
    Ok(run.execute(|session| {
        session.run_steps();
        let stage = &mut session.stage;
        let verdicts = if stage.has_failed() { Vec::new() } else { diff::compare(&options, stage) };
        if verdicts.is_empty() && !args.common.allow_empty && !stage.has_failed() {
            let help = "check the filters; if that is meant, pass --allow-empty";
            stage.diagnostics.push(Diagnostic::error("no object is left to compare").help(help));
        }
        let text = match args.output {
            Format::Text => text(&verdicts),
            Format::Json => json_report(&verdicts),
            Format::Markdown => markdown(&verdicts),
        };
        Product::Report { text, has_drift: drifted(&verdicts).next().is_some() }
    }))
}

const ACTIONS: [(Action, &str); 5] = [
    (Action::Create, "create"),
    (Action::Update, "update"),
    (Action::Recreate, "recreate"),
    (Action::Delete, "delete"),
    (Action::Unchanged, "unchanged"),
];

fn drifted(verdicts: &[Verdict]) -> impl Iterator<Item = &Verdict> {
    verdicts.iter().filter(|verdict| verdict.action != Action::Unchanged)
}

fn counts(verdicts: &[Verdict]) -> [(&'static str, usize); 5] {
    ACTIONS.map(|(action, word)| (word, verdicts.iter().filter(|verdict| verdict.action == action).count()))
}

fn summary(verdicts: &[Verdict]) -> String {
    let uncertain = verdicts.iter().filter(|verdict| verdict.action == Action::Unchanged && verdict.uncertain).count();
    let phrase = |(word, count)| match word {
        "unchanged" if uncertain > 0 => format!("{} {word}, {uncertain} uncertain", count - uncertain),
        "unchanged" => format!("{count} {word}"),
        _ => format!("{count} to {word}"),
    };
    counts(verdicts).map(phrase).join(", ")
}

fn unified(verdict: &Verdict) -> String {
    let object = verdict.object.to_string().replace(char::is_control, " ");
    let (old, new) = match verdict.action {
        Action::Create => ("absent", "new"),
        Action::Delete => ("live", "absent from the input"),
        Action::Recreate => ("live", "rendered, needs re-creation"),
        Action::Update | Action::Unchanged => ("live", "rendered"),
    };
    let yaml = |side: &Option<Value>| side.as_ref().map(to_yaml).unwrap_or_default();
    let (before, after) = (yaml(&verdict.before), yaml(&verdict.after));
    // Past the deadline the hunks are larger than they need be, but still right.
    let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&before, &after);
    let refused = verdict.changes.iter().filter(|change| change.needs_recreation);
    let notes: String =
        refused.map(|change| format!("! {} can't be changed in place\n", change.path.escape_debug())).collect();
    format!("--- {object} ({old})\n+++ {object} ({new})\n{}{notes}", lines.unified_diff())
}

fn text(verdicts: &[Verdict]) -> String {
    let has_colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
    let paint = |line: &str| {
        let colours = [("--- ", 1), ("+++ ", 1), ("-", 31), ("+", 32), ("@@", 36), ("!", 33)];
        match colours.iter().find(|(start, _)| has_colour && line.starts_with(start)) {
            Some((_, code)) => format!("\x1b[{code}m{line}\x1b[0m\n"),
            None => format!("{line}\n"),
        }
    };
    let blocks = drifted(verdicts).map(|verdict| unified(verdict).lines().map(paint).collect::<String>() + "\n");
    blocks.collect::<String>() + &summary(verdicts) + "\n"
}

fn json_report(verdicts: &[Verdict]) -> String {
    let summary: serde_json::Map<_, _> =
        counts(verdicts).into_iter().map(|(word, count)| (word.to_owned(), count.into())).collect();
    format!("{:#}\n", json!({"drift": drifted(verdicts).next().is_some(), "summary": summary, "objects": verdicts}))
}

fn markdown(verdicts: &[Verdict]) -> String {
    let section = |verdict: &Verdict| {
        let diff = unified(verdict);
        // A value may hold a fence of its own.
        let fence = "`".repeat(diff.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        let action = ACTIONS.iter().find(|(action, _)| *action == verdict.action).map_or("", |(_, word)| word);
        let object = verdict.object.to_string().replace(|c: char| c == '`' || c.is_control(), " ");
        format!("\n### `{object}`: {action}\n\n{fence}diff\n{diff}{fence}\n")
    };
    format!("**{}**\n{}", summary(verdicts), drifted(verdicts).map(section).collect::<String>())
}
