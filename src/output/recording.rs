//! Writes a recording's file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use atomic_write_file::AtomicWriteFile;
use signal_hook::{consts, flag, low_level};

use super::write_failure;
use crate::diagnostics::Sink;
use crate::sources::recording::Recording;
use crate::system::paths::real_path;

#[cfg(unix)]
const ENDING_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
#[cfg(not(unix))]
const ENDING_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM];

/// A failed run leaves the file as it was.
pub fn write(recording: &Recording, path: &Path, diagnostics: &mut Sink) {
    if diagnostics.passes() {
        let written = replace_file(path, &recording.to_text(), recording.has_secret_values());
        diagnostics.ok(written.map_err(write_failure(path)));
    }
}

/// The file is replaced whole or not at all, and no temporary file stays, which could hold secrets under another name.
fn replace_file(path: &Path, text: &str, is_private: bool) -> io::Result<()> {
    let path = real_path(path);
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut options = AtomicWriteFile::options();
    #[cfg(unix)]
    {
        atomic_write_file::unix::OpenOptionsExt::preserve_mode(&mut options, false);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_private { 0o600 } else { 0o666 });
    }
    holding_signals(|| {
        let mut file = options.open(&path)?;
        file.write_all(text.as_bytes())?;
        file.commit()
    })
}

/// A signal that comes during `work` ends the process only afterwards.
fn holding_signals(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let is_done = Arc::new(AtomicBool::new(false));
    let received = Arc::new(AtomicUsize::new(0));
    for &signal in ENDING_SIGNALS {
        flag::register_usize(signal, Arc::clone(&received), signal as usize)?;
        flag::register_conditional_default(signal, Arc::clone(&is_done))?;
    }
    let result = work();
    is_done.store(true, Ordering::SeqCst);
    match received.load(Ordering::SeqCst) {
        0 => result,
        signal => low_level::emulate_default_handler(signal as i32),
    }
}
