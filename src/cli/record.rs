//! `--record` and `--verify`: the recording's file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use atomic_write_file::AtomicWriteFile;
use signal_hook::{consts, flag, low_level};

use super::flags::RecordArgs;
use crate::engine::Session;
use crate::krm::{Diagnostic, files};
use crate::live::recording::Stored;

#[cfg(unix)]
const ENDING_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
#[cfg(not(unix))]
const ENDING_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM];

/// Writes or checks the recording, and tells whether it is stale. A failed run leaves the file as it was.
pub fn finish(args: &RecordArgs, session: &mut Session) -> bool {
    let Some(path) = &args.record else { return false };
    let source = (args.verify || path.is_file()).then(|| files::read(path));
    let stored = source.as_ref().map(|source| source.as_ref().map_err(Diagnostic::clone).and_then(Stored::read));
    let fault = match (args.verify, stored) {
        (true, Some(Ok(stored))) => return session.verify(&stored, &path.display().to_string()),
        (true, Some(Err(fault))) => Some(fault),
        (_, earlier) => {
            let text = session.record(args.record_secrets, earlier.and_then(Result::ok).as_ref());
            let error = text.and_then(|text| replace_file(path, &text, args.record_secrets).err());
            error.map(|error| Diagnostic::error(format!("can't write {}: {error}", path.display())))
        }
    };
    session.stage.diagnostics.extend(fault);
    false
}

/// The file is replaced whole or not at all, and no temporary file stays, which could hold secrets under another name.
pub fn replace_file(path: &Path, text: &str, is_private: bool) -> io::Result<()> {
    let path = files::real_path(path);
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
    let (is_done, received) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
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
