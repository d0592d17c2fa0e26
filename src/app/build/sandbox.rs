//! Runs a program so that it can read only its own folder, and what it needs to start.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::cache::Cache;
use super::remote::Mirror;
use crate::diagnostics::{Problem, problem};
use crate::system::process::{self, RunError, Streams};

/// What any program may read: the system's programs and libraries, and what it takes to reach a server by TLS.
const SYSTEM: &[&str] = &[
    "/bin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/sbin",
    "/usr",
    "/dev/random",
    "/dev/urandom",
    "/etc/gitconfig",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssh/ssh_config",
    "/etc/ssh/ssh_known_hosts",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];
/// Variables that name certificates, and the program through which Argo CD lends Git credentials.
const NAMED_BY: &[&str] = &["SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_ASKPASS"];

/// What the caller lets builds do. A repository has no say in it.
#[derive(Clone, Default)]
pub struct Permissions {
    pub confinement: Confinement,
    /// Each build gives a note that says what confines it.
    pub announces_confinement: bool,
    /// kustomize may run Helm.
    pub enables_helm: bool,
    /// Helm may download charts.
    pub fetches_charts: bool,
    /// Of two with the same prefix, the first counts.
    pub mirrors: Vec<Mirror>,
    pub cache: Arc<Cache>,
    /// More files and folders that programs may read.
    pub readable: Vec<PathBuf>,
    /// How long one run of kustomize or Helm may take. None leaves the default.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Confinement {
    /// Landlock where the kernel has it, and else the check
    #[default]
    Auto,
    /// Landlock, or else fail
    Landlock,
    /// Only a check of the paths that a build names
    Check,
}

pub struct Sandbox {
    pub has_landlock: bool,
    readable: Vec<PathBuf>,
    writable: PathBuf,
}

impl Sandbox {
    pub fn new(permissions: &Permissions, writable: &Path) -> Result<Self, Problem> {
        let has_landlock = permissions.confinement != Confinement::Check && restricted(&[], writable, || ()).is_ok();
        if !has_landlock && permissions.confinement == Confinement::Landlock {
            return Err(problem!(BuildRefused, "Landlock is required, and this kernel or container doesn't offer it")
                .help("it needs Linux 5.13 or later, with `landlock` among its security modules"));
        }
        let named = NAMED_BY.iter().filter_map(std::env::var_os).map(PathBuf::from);
        let programs = ["kustomize", "helm", "git", "ssh", "argocd"].into_iter().flat_map(installation);
        let mut readable = permissions.readable.clone();
        readable.extend(SYSTEM.iter().map(PathBuf::from).chain(named).chain(programs));
        Ok(Self { has_landlock, readable, writable: writable.to_owned() })
    }

    /// `credentials` are files that only this command may read.
    pub fn run(&self, command: &mut Command, credentials: &[PathBuf], timeout: Duration) -> Result<Vec<u8>, RunError> {
        let mut run = || process::run(command, Streams::default(), timeout);
        if self.has_landlock {
            restricted(&[&self.readable, credentials].concat(), &self.writable, run).map_err(RunError::NotStarted)?
        } else {
            run()
        }
    }
}

/// The real path of a program.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let mut folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.find_map(|folder| folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX)).canonicalize().ok())
}

/// A program on PATH, and the folders that came with it.
fn installation(name: &str) -> Vec<PathBuf> {
    let Some(program) = on_path(name) else { return Vec::new() };
    let mut parts = vec![program.clone()];
    if let Some(prefix) = program.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent) {
        parts.extend(["bin", "lib", "libexec", "share/git-core", "ssl"].map(|name| prefix.join(name)));
    }
    parts
}

/// Landlock can't be lifted from a thread or from the programs that it starts, so `work` gets a thread of its own.
#[cfg(target_os = "linux")]
fn restricted<T: Send>(readable: &[PathBuf], writable: &Path, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    use landlock::{
        ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules,
    };

    let restrict = || {
        let all = AccessFs::from_all(ABI::V3);
        let reading = path_beneath_rules(readable, AccessFs::from_read(ABI::V3));
        // Nothing that came from the repository may be run.
        let writing = path_beneath_rules([writable, Path::new("/dev/null")], all & !AccessFs::Execute);
        Ruleset::default().handle_access(all)?.create()?.add_rules(reading)?.add_rules(writing)?.restrict_self()
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            match restrict().map_err(io::Error::other)?.ruleset {
                RulesetStatus::NotEnforced => Err(io::ErrorKind::Unsupported.into()),
                _ => Ok(work()),
            }
        })?;
        thread.join().unwrap_or_else(|_| Err(io::Error::other("its thread stopped")))
    })
}

#[cfg(not(target_os = "linux"))]
fn restricted<T>(_readable: &[PathBuf], _writable: &Path, _work: impl FnOnce() -> T) -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}
