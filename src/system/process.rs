//! Runs another program, with a deadline. No other file may start a process: clippy.toml sees to that.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use process_control::{ChildExt, Control};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);
/// How long to wait for the rest of a failed program's stderr. A process that it started may never close the pipe.
const STDERR_GRACE: Duration = Duration::from_secs(1);

/// What a program reads, and what becomes of what it writes.
pub struct Streams {
    pub stdin: Stdio,
    /// If this is a pipe, its text goes into `RunError::Failed`.
    pub stderr: Stdio,
    /// Gets each line from that pipe at once, while the program still runs.
    pub on_stderr_line: fn(&str),
    /// The limit on stdout, and on stderr.
    pub most_bytes: u64,
}

impl Default for Streams {
    fn default() -> Self {
        Self { stdin: Stdio::null(), stderr: Stdio::piped(), on_stderr_line: |_| {}, most_bytes: 500 << 20 }
    }
}

/// Each message reads on from the program's name. None quotes the program's output, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("can't be started: {0}")]
    NotStarted(io::Error),
    #[error("timed out")]
    TimedOut,
    #[error("failed ({status})")]
    Failed { status: ExitStatus, stderr: String },
    #[error("printed more than {} MiB", .0 >> 20)]
    TooMuchOutput(u64),
    #[error("can't be read from: {0}")]
    Unreadable(#[from] io::Error),
}

/// Gives the stdout of a program that succeeds. A program that is still running after `timeout` is killed.
///
/// Processes that it started are not killed. That would take a process group of its own, where it would miss Ctrl-C
/// and couldn't ask for a password.
pub fn run(command: &mut Command, streams: Streams, timeout: Duration) -> Result<Vec<u8>, RunError> {
    let Streams { stdin, stderr, on_stderr_line, most_bytes } = streams;
    let started = Instant::now();
    #[expect(clippy::disallowed_methods, reason = "this is the one place that runs a program")]
    let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr).spawn().map_err(RunError::NotStarted)?;

    // `process_control` could read the pipes too, but it would wait for as long as any process holds them open.
    let stdout = read_on_thread(child.stdout.take(), move |pipe| {
        let mut bytes = Vec::new();
        pipe.take(most_bytes + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let (line_sender, stderr_lines) = mpsc::channel();
    let stderr_end = read_on_thread(child.stderr.take(), move |pipe| {
        for line in BufReader::new(pipe.take(most_bytes)).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line).into_owned() + "\n";
            on_stderr_line(&line);
            let _ = line_sender.send(line);
        }
    });

    let status = child.controlled().time_limit(timeout).terminate_for_timeout().wait()?.ok_or(RunError::TimedOut)?;
    // Output is whole only once its pipe is closed.
    let patience = if status.success() { timeout.saturating_sub(started.elapsed()) } else { STDERR_GRACE };
    match stdout?.recv_timeout(patience) {
        Ok(Ok(bytes)) if bytes.len() as u64 > most_bytes => Err(RunError::TooMuchOutput(most_bytes)),
        _ if !status.success() => {
            let _ = stderr_end?.recv_timeout(STDERR_GRACE);
            Err(RunError::Failed { status: status.into_std_lossy(), stderr: stderr_lines.try_iter().collect() })
        }
        Ok(bytes) => Ok(bytes?),
        Err(_) => Err(RunError::TimedOut),
    }
}

/// Removes a folder once this is dropped or the program ends, even by SIGKILL, which no handler of our own would see.
pub struct Sweeper(std::process::Child);

impl Sweeper {
    /// None where there is no `sh`.
    pub fn start(folder: &std::path::Path) -> Option<Self> {
        let mut command = Command::new("/bin/sh");
        // `read` ends when our end of the pipe is closed.
        command.args(["-c", r#"trap '' HUP INT TERM; read -r line; exec rm -rf -- "$0""#]).arg(folder);
        // A signal to our process group must not end it too.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.env_clear().env("PATH", "/usr/bin:/bin");
        #[expect(clippy::disallowed_methods, reason = "this process has to outlast every deadline")]
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.0.wait();
    }
}

/// The receiver gets what `read` gives. Nothing joins the thread, so a pipe that stays open holds nobody up.
fn read_on_thread<P: Send + 'static, T: Send + 'static>(
    pipe: Option<P>,
    read: impl FnOnce(P) -> T + Send + 'static,
) -> io::Result<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    if let Some(pipe) = pipe {
        std::thread::Builder::new().spawn(move || _ = sender.send(read(pipe)))?;
    }
    Ok(receiver)
}
