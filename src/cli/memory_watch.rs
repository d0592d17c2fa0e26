//! The last resort under a memory limit. Reading and resolving check for room, but not every allocation can.

use std::sync::Arc;
use std::time::Duration;

use super::ending::{self, Exit};
use super::flags::MessageArgs;
use crate::krm::Diagnostic;
use crate::yaml::memory;

/// Names the limit once the run nears it, since nothing can be written after an allocation has failed or a container
/// is killed. A failed allocation then ends the run with exit 1, and with no core dump, which would hold secrets.
pub fn start(messages: &MessageArgs) {
    let Some(limit) = memory::limit() else { return };
    _ = signal_hook::flag::register_conditional_shutdown(
        signal_hook::consts::SIGABRT,
        Exit::Failure as i32,
        Arc::new(true.into()),
    );
    let messages = MessageArgs { log_file: None, ..messages.clone() };
    _ = std::thread::Builder::new().spawn(move || {
        loop {
            std::thread::sleep(Duration::from_millis(20));
            if memory::used() > limit / 4 * 3 {
                let note = Diagnostic::note(format!("this run is near its memory limit of {} MiB", limit >> 20));
                return ending::print("", vec![note], &messages);
            }
        }
    });
}
