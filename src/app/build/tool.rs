//! Tells one version of kustomize or Helm from another.

use std::io::Read;

use super::cache::sha256;
use super::sandbox::on_path;
use super::workspace::Workspace;

/// A Go program has the digest of its build within so many bytes of its start.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Clone, Hash)]
pub struct Identity {
    /// What the program says of itself. That counts where the file on PATH only passes the call on.
    version: String,
    /// That counts where two builds of the program claim one version.
    head: String,
}

impl Identity {
    /// None if the program doesn't say. It is asked once in a run.
    pub fn of(program: &str, workspace: &Workspace) -> Option<Self> {
        workspace.permissions.cache.tools.get(program, || {
            let mut head = Vec::new();
            std::fs::File::open(on_path(program)?).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
            let said = workspace.run(program, workspace.command(program, &workspace.scratch("")).arg("version"), &[]);
            Some(Self { version: said.ok()?.text().to_owned(), head: sha256(head) })
        })
    }

    pub fn is_helm_3(&self) -> bool {
        self.version.contains("Version:\"v3.")
    }
}
