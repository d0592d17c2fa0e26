//! Shows how far a long run has come.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

/// A line on a terminal's stderr, once some work has taken a while.
pub struct Progress {
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Default for Progress {
    fn default() -> Self {
        Self { started: Instant::now(), bar: OnceLock::new() }
    }
}

impl Progress {
    const PATIENCE: Duration = Duration::from_millis(700);

    pub fn show(&self, work: &str, done: usize, total: usize) {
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
