//! Shows how far a long run has come.

use std::io::{IsTerminal, Write, stderr};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::flags::MessageArgs;
use crate::diagnostics::Format;

/// A line on a terminal's stderr, once some work has taken a while.
pub struct Progress {
    started: Instant,
    bar: OnceLock<ProgressBar>,
    /// How many lines a log has had. None if a log gets none.
    logged: Option<AtomicU64>,
}

impl Default for Progress {
    fn default() -> Self {
        Self { started: Instant::now(), bar: OnceLock::new(), logged: None }
    }
}

impl Progress {
    const PATIENCE: Duration = Duration::from_millis(700);
    const SECONDS_BETWEEN_LINES: u64 = 10;

    /// For work that can take minutes in CI, where stderr is a log and silence looks like a hang.
    pub fn in_logs_too(messages: &MessageArgs) -> Self {
        let is_read_by_people = !messages.quiet && !matches!(messages.message_format, Format::Json);
        Self { logged: (is_read_by_people && !stderr().is_terminal()).then(AtomicU64::default), ..Self::default() }
    }

    pub fn show(&self, work: &str, done: usize, total: usize) {
        let lines_due = self.started.elapsed().as_secs() / Self::SECONDS_BETWEEN_LINES;
        if self.logged.as_ref().is_some_and(|logged| logged.fetch_max(lines_due, Ordering::Relaxed) < lines_due) {
            _ = writeln!(stderr(), "{work}: {done} of {total}");
        }
        if self.started.elapsed() > Self::PATIENCE {
            // It draws nothing unless stderr is a terminal.
            self.bar.get_or_init(ProgressBar::new_spinner).set_message(format!("{work}: {done} of {total}"));
        }
    }

    pub fn clear(&self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }
}
