//! Whether a file is one that Git keeps.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::system::paths::resolved;
use crate::system::process::{self, DEFAULT_TIMEOUT, Streams};

/// The top of the work tree that `path` is in, or would be in if it existed.
pub fn top_of(path: &Path) -> Option<PathBuf> {
    resolved(path).ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

/// False too if there is no `git` to ask.
pub fn ignores(top: &Path, file: &Path) -> bool {
    let mut command = Command::new("git");
    command.current_dir(top).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    command.args(["-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--"]).arg(resolved(file));
    process::run(&mut command, Streams::default(), DEFAULT_TIMEOUT).is_ok()
}
