//! `--out-dir`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::BoolishValueParser;

use crate::engine::Session;
use crate::fleet::output::{Folder, Secrets, Update, files_of, refuse_overlap};
use crate::krm::Diagnostic;

#[derive(Args, Clone, Default)]
pub struct FolderArgs {
    /// Write one file for each object to this folder, and remove those of objects that are gone
    #[arg(long, env = "PRERENDER_OUT_DIR", value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// Let secret values into that folder, in files that only their owner can read
    #[arg(long, env = "PRERENDER_WRITE_SECRETS", value_parser = BoolishValueParser::new())]
    pub write_secrets: bool,
}

/// Where a run's objects go.
pub struct Destination {
    pub root: PathBuf,
    pub writes_secrets: bool,
    /// Set for an export, which must not replace another's.
    pub source: Option<String>,
}

/// Works out the update, and changes nothing yet. None after a failure.
pub fn prepare(
    Destination { root, writes_secrets, source }: &Destination,
    is_verifying: bool,
    inputs: &[PathBuf],
    session: &mut Session,
) -> Option<(Folder, Update)> {
    let help = "leave it for a second run with --defer-secrets, or pass --write-secrets";
    let files = files_of(session, if *writes_secrets { Secrets::Written } else { Secrets::Refused(help) });
    let prepared = refuse_overlap(root, inputs.iter().chain(session.fixture_paths)).and_then(|()| {
        if session.stage.has_failed() {
            return Ok(None);
        }
        let folder = Folder::open(root, source.clone(), is_verifying)?;
        folder.prepare("", &files).map(|update| Some((folder, update)))
    });
    prepared.map_err(|problem| session.stage.diagnostics.push(Diagnostic::error(problem))).ok()?
}
