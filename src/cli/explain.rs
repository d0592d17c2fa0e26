//! The `explain` command.

use std::collections::BTreeMap;
use std::fmt::Display;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::display;
use super::ending::Exit;
use super::flags::Common;
use super::run::{Misuse, Product, Run};
use super::step_flags::StepFlags;
use crate::commands::explain::{self, Explained, ObjectRead};
use crate::commands::fleet::explain::FleetReference;
use crate::output::Destination;
use crate::yaml::{to_json, to_yaml};

const WIDEST_VALUE: usize = 60;

#[derive(Args)]
pub struct ExplainArgs {
    /// The report's format; `rbac` gives the Roles that the render needs
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "table")]
    output: ReferencesFormat,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    flags: StepFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReferencesFormat {
    Table,
    Json,
    /// A graph of objects and what they read
    Mermaid,
    /// The least-privilege Roles that the render needs
    Rbac,
}

pub fn command(args: ExplainArgs) -> Result<Exit, Misuse> {
    let mut run = Run::new(&args.common)?;
    args.flags.add_to(&mut run.options);
    run.options.traces = true;
    run.options.destination = Destination::Report;
    Ok(run.execute(|stage| {
        let references = explain::references(stage);
        Product::report(match args.output {
            ReferencesFormat::Table => {
                display::table(["WHERE", "OBJECT", "FIELD", "SOURCE", "FROM", "VALUE"], references.iter().map(row))
            }
            ReferencesFormat::Json => format!("{:#}\n", json!({"references": references})),
            ReferencesFormat::Mermaid => display::mermaid(references.iter().flat_map(edges)),
            ReferencesFormat::Rbac => {
                explain::roles(stage).iter().map(|role| format!("---\n{}", to_yaml(role))).collect()
            }
        })
    }))
}

/// Rows that differ only in their cluster are one row.
pub fn fleet_table(readings: &[FleetReference]) -> String {
    let mut rows: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for FleetReference { cluster, app, reference } in readings {
        let [place, object, field, source, _, value] = row(reference);
        let key = (app, &reference.file, reference.line, [place, object, field, source, value]);
        rows.entry(key).or_default().push(cluster);
    }
    let rows = rows.into_iter().map(|((app, .., [place, object, field, source, value]), clusters)| {
        [app.clone(), place, object, field, source, value, clusters.join(",")]
    });
    display::table(["APP", "WHERE", "OBJECT", "FIELD", "SOURCE", "VALUE", "CLUSTERS"], rows)
}

/// The value with `sign` before it, or nothing.
fn suffix(sign: char, value: Option<impl Display>) -> String {
    value.map(|value| format!("{sign}{value}")).unwrap_or_default()
}

fn row(explained: &Explained) -> [String; 6] {
    let joined = |text: fn(&ObjectRead) -> String| explained.sources.iter().map(text).collect::<Vec<_>>().join(", ");
    let source = |read: &ObjectRead| read.object.to_string() + &suffix('#', read.key.as_ref());
    let origin = |read: &ObjectRead| read.origin.to_owned() + &suffix('@', read.resource_version.as_ref());
    let value = match explained.value.as_ref().map(to_json) {
        Some(json) if json.chars().count() > WIDEST_VALUE => json.chars().take(WIDEST_VALUE - 1).chain(['…']).collect(),
        Some(json) => json,
        None if explained.state == "resolved" => "(secret)".to_owned(),
        None => format!("({})", explained.state),
    };
    let defined_at =
        explained.variables.first().map_or_else(|| "variable".to_owned(), |at| format!("{}:{}", at.file, at.line));
    let is_variable = explained.sources.is_empty();
    [
        explained.file.clone().unwrap_or_default() + &suffix(':', explained.line),
        explained.object.as_ref().map(ToString::to_string).unwrap_or_default(),
        explained.field.clone().unwrap_or_default(),
        if is_variable { explained.reference.clone() } else { joined(source) },
        if is_variable { defined_at } else { joined(origin) },
        value,
    ]
}

fn edges(explained: &Explained) -> Vec<[String; 3]> {
    let target = explained.object.as_ref().map_or_else(|| "config".to_owned(), ToString::to_string);
    if explained.sources.is_empty() {
        return vec![["variables".to_owned(), explained.reference.clone(), target]];
    }
    let edge = |read: &ObjectRead| [read.object.to_string(), read.key.clone().unwrap_or_default(), target.clone()];
    explained.sources.iter().map(edge).collect()
}
