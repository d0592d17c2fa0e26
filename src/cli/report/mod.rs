//! The report of `diff` and `fleet diff`, in its three formats.

mod diffs;
mod escaping;
mod json;
mod markdown;
mod text;
mod words;

use clap::ValueEnum;

use super::ending;
use crate::commands::report::{Comparison, Report};

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    Json,
    Markdown,
}

pub fn write(comparison: &Comparison, format: DiffFormat) -> ending::Report {
    let report = Report::of(comparison);
    let text = match format {
        DiffFormat::Text => text::write(&report),
        DiffFormat::Json => json::write(&report),
        DiffFormat::Markdown => markdown::write(&report),
    };
    ending::Report { text, has_drift: comparison.has_drift() }
}
