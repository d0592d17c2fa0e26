//! Tables and graphs for reports.

use std::collections::{HashMap, HashSet};

/// Columns with two spaces between them.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    columns(std::iter::once(header.map(str::to_owned)).chain(rows).map(Vec::from))
}

/// The same, for rows of any one length. The first is the header.
pub fn columns(rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows =
        Vec::from_iter(rows.map(|row| Vec::from_iter(row.iter().map(|cell| cell.replace(char::is_control, " ")))));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(200);
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A Mermaid flowchart from edges: source, label and target. Each is drawn once.
pub fn mermaid(edges: impl IntoIterator<Item = [String; 3]>) -> String {
    let quoted = |text: &str| {
        let escape = |c: char| {
            if "\"#<>&`|".contains(c) || c.is_control() { format!("#{};", u32::from(c)) } else { c.to_string() }
        };
        format!("\"{}\"", text.chars().map(escape).collect::<String>())
    };
    let mut out = "flowchart LR\n".to_owned();
    let mut nodes = HashMap::new();
    let mut drawn = HashSet::new();
    for [source, label, target] in edges.into_iter().filter(|edge| drawn.insert(edge.clone())) {
        let [from, to] = [source, target].map(|name| {
            let next = nodes.len();
            *nodes.entry(name).or_insert_with_key(|name| {
                out += &format!("  n{next}[{}]\n", quoted(name));
                next
            })
        });
        let label = if label.is_empty() { String::new() } else { format!("|{}|", quoted(&label)) };
        out += &format!("  n{from} -->{label} n{to}\n");
    }
    out
}
