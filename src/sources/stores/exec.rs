//! A store that is a program. Nothing that it prints is ever quoted.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use super::{Fetched, Store, timed_out};
use crate::diagnostics::problem;
use crate::system::process::{self, RunError, Streams};
use crate::yaml::{Value, parse_json_value};

/// The exit code for a secret that doesn't exist.
const ABSENT: i32 = 44;
const MOST_BYTES: u64 = 16 << 20;

pub struct Program(pub PathBuf);

impl Store for Program {
    fn read(&self, path: &str, deadline: Instant) -> Fetched {
        let name = format!("`{}`", self.0.display());
        let time_left = deadline.checked_duration_since(Instant::now()).ok_or_else(|| timed_out(&name))?;
        let streams = Streams { stderr: Stdio::null(), most_bytes: MOST_BYTES, ..Streams::default() };
        let failed = |cause: &dyn std::fmt::Display| {
            problem!(ReadFailed, "{name} {cause}, for {path}")
                .help("run it by hand with that path, to see what it says")
        };
        let output = match process::run(Command::new(&self.0).arg(path), streams, time_left) {
            Ok(output) => output,
            Err(RunError::Failed { status, .. }) if status.code() == Some(ABSENT) => return Ok(None),
            Err(RunError::TimedOut) => return Err(timed_out(&name)),
            Err(error @ RunError::NotStarted(_)) => return Err(problem!(ReadFailed, "{name} {error}")),
            Err(error) => return Err(failed(&error)),
        };
        let object =
            std::str::from_utf8(&output).ok().and_then(|text| parse_json_value(text).ok()).filter(Value::is_map);
        match output.strip_suffix(b"\r\n").or(output.strip_suffix(b"\n")).unwrap_or(&output) {
            // So it looks when the first command of a pipe has failed.
            [] => Err(failed(&"printed nothing")),
            value => Ok(Some(object.unwrap_or_else(|| Value::from_bytes(value.to_vec())))),
        }
    }
}
