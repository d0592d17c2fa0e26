//! Has Helm download a chart.
//!
//! No chart runs here. So Helm is not confined, and has the user's own logins, certificates and credential helpers.

use std::net::IpAddr;
use std::path::Path;
use std::process::Command;

use super::Permissions;
use super::remote::Chart;
use super::workspace::failed_copy;
use crate::diagnostics::{Problem, problem};
use crate::system::process::{self, DEFAULT_TIMEOUT, RunError, Streams};
use crate::yaml::parse_json_value;

/// A URL without its user and password.
pub fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let login = rest.split('/').next().and_then(|host| host.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[login..])
}

/// The name and the URL of each repository that `helm repo add` has saved.
pub fn saved_repositories(permissions: &Permissions) -> Vec<(String, String)> {
    // With none, Helm 3 fails.
    let (listed, _) =
        helm(Command::new("helm").args(["repo", "list", "--output=json"]), permissions).unwrap_or_default();
    let list = parse_json_value(&listed).ok();
    let pairs =
        list.iter().flat_map(|list| list.items()).map(|saved| saved.str_at(&["name"]).zip(saved.str_at(&["url"])));
    pairs.flatten().map(|(name, url)| (name.to_owned(), url.trim_end_matches('/').to_owned())).collect()
}

/// Gives stdout and stderr. Which of the two a line goes to differs between Helm's versions.
fn helm(command: &mut Command, permissions: &Permissions) -> Result<(String, String), RunError> {
    let log = tempfile::NamedTempFile::new()?;
    let streams = Streams { stderr: log.reopen()?.into(), ..Streams::default() };
    let stdout = process::run(command, streams, permissions.timeout.unwrap_or(DEFAULT_TIMEOUT));
    let stderr = String::from_utf8_lossy(&std::fs::read(log.path())?).into_owned();
    match stdout {
        Ok(stdout) => Ok((String::from_utf8_lossy(&stdout).into_owned(), stderr)),
        Err(RunError::Failed { status, .. }) => Err(RunError::Failed { status, stderr }),
        Err(other) => Err(other),
    }
}

/// Gives the packed chart, and the digest of its manifest if a registry has it. `url` may be a mirror's.
pub fn pull(url: &str, chart: &Chart, permissions: &Permissions) -> Result<(Vec<u8>, Option<String>), Problem> {
    let folder = tempfile::Builder::new().prefix("prerender-").tempdir().map_err(failed_copy)?;
    let into = folder.path().join("chart");
    std::fs::create_dir(&into).map_err(failed_copy)?;
    let command = || {
        let mut command = Command::new("helm");
        // Helm's own cache may have an index from before this version, or a chart from before it was replaced.
        for variable in ["HELM_CACHE_HOME", "HELM_REPOSITORY_CACHE", "HELM_CONTENT_CACHE"] {
            command.env(variable, folder.path().join(variable));
        }
        // Helm takes a chart's name for a folder if there is such a folder.
        command.current_dir(&into);
        for variable in ["HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "HELM_CONFIG_HOME"] {
            command.envs(std::env::var_os(variable).and_then(|path| Some((variable, std::path::absolute(path).ok()?))));
        }
        command
    };
    let pull = |flag: Option<&str>, reference: &str| {
        let version = format!("--version={}", chart.version);
        helm(command().args(["pull", &version]).args(flag).args(["--", reference]), permissions)
    };
    let said = if url.starts_with("oci://") {
        let digest = chart.digest.as_ref().filter(|_| chart.version.is_empty()).map(|digest| format!("@{digest}"));
        let reference = format!("{url}/{}{}", chart.name, digest.unwrap_or_default());
        match pull(None, &reference) {
            // As with Docker, a registry on this machine needs no TLS.
            Err(RunError::Failed { stderr, .. })
                if is_on_loopback(url) && stderr.contains("HTTP response to HTTPS") =>
            {
                pull(Some("--plain-http"), &reference)
            }
            said => said,
        }
    } else if let Some((name, _)) = saved_repositories(permissions).into_iter().find(|(_, saved)| saved == url) {
        // Helm uses a saved login only for a repository that is called by its name.
        helm(command().args(["repo", "update", "--", &name]), permissions).and_then(|(said, _)| {
            pull(None, &format!("{name}/{}", chart.name)).map_err(|error| with_cause(error, &said))
        })
    } else {
        pull(Some(&format!("--repo={url}")), &chart.name)
    };
    let (stdout, stderr) = said.map_err(|error| describe(&error, url, chart))?;
    let manifest =
        stdout.lines().chain(stderr.lines()).find_map(|line| line.strip_prefix("Digest: sha256:")).map(str::to_owned);
    Ok((only_file(&into).map_err(failed_copy)?, manifest))
}

/// Helm 3 ends well when it can't update a repository, and only prints why.
fn with_cause(mut error: RunError, of_update: &str) -> RunError {
    if let RunError::Failed { stderr, .. } = &mut error {
        stderr.extend(of_update.lines().filter(|line| line.starts_with('\t')));
    }
    error
}

fn only_file(folder: &Path) -> std::io::Result<Vec<u8>> {
    let file = std::fs::read_dir(folder)?.next().ok_or_else(|| std::io::Error::other("Helm has left no file"))??;
    std::fs::read(file.path())
}

fn is_on_loopback(url: &str) -> bool {
    let uri = url.parse::<http::Uri>().ok();
    let host = uri.as_ref().and_then(http::Uri::host).unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn describe(error: &RunError, url: &str, chart: &Chart) -> Problem {
    match error {
        RunError::Failed { stderr, .. } => {
            let cause = stderr.trim().trim_start_matches("Error: ").replace(url, &without_login(url));
            let help =
                "check its repository, name and version; to log in, use `helm registry login` or `helm repo add`";
            problem!(DownloadFailed, "can't download {chart}: {cause}").help(help)
        }
        RunError::TimedOut => problem!(TimedOut, "downloading {chart} timed out").help("raise --build-timeout"),
        _ => problem!(DownloadFailed, "can't download {chart}: `helm` {error}"),
    }
}
