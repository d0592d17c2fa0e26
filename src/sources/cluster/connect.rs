//! Makes a client from exactly what the caller named. `Config::infer` is avoided: it falls back to the pod's account.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use kube::config::AuthInfo;
use kube::{Client, Config};
use secrecy::ExposeSecret;

use super::api::Connection;
use super::credentials;
use super::kubeconfig::Choice;
use super::redirect::Server;
use super::transport::{self, Party};
use crate::diagnostics::{Problem, problem};

/// Which cluster to read, and as whom. It comes from flags alone, never from a config.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub in_cluster: bool,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    pub timeout: Duration,
}

pub async fn connect(access: &Access, deadline: Instant) -> Result<Connection, Problem> {
    let mut config = if access.in_cluster {
        Config::incluster().map_err(|error| problem!(LoginFailed, "can't use the pod's service account: {error}"))?
    } else {
        Choice::read(access.kubeconfig.as_deref(), access.context.as_deref())?.config()?
    };
    // `Api::get` does the retrying, within the deadline.
    config.default_retry = false;
    if access.as_user.is_some() {
        let identity = &mut config.auth_info;
        identity.impersonate_uid = None;
        identity.impersonate_user_extra = None;
        identity.impersonate.clone_from(&access.as_user);
        identity.impersonate_groups = Some(access.as_groups.clone());
    }
    credentials::run_plugin(&mut config.auth_info, deadline)?;
    credentials::take_id_token(&mut config.auth_info)?;
    check_token(&config.auth_info)?;
    let server = name_server(&config);
    let address = Server::take_path_from(&mut config.cluster_url);
    let client = Client::try_from(config).map_err(|error| match error {
        // This error isn't quoted, because its text can hold a token.
        kube::Error::Auth(_) => problem!(LoginFailed, "can't get credentials for the kubeconfig's user"),
        other => transport::unsupported_certificate(&other, Party::Client).unwrap_or_else(|| {
            let help = "a client's key must be RSA of 2048 bits or more, P-256, P-384 or Ed25519. Or read through `kubectl proxy`";
            let help = matches!(other, kube::Error::RustlsTls(_)).then(|| help.to_owned());
            problem!(InvalidKubeconfig, "can't set up a client for {server}: {other}").help_if_any(help)
        }),
    })?;
    Ok(Connection { client, server, address, timeout: access.timeout, fatal: Default::default() })
}

/// `kube` would panic on a token that can't go into a header.
fn check_token(user: &AuthInfo) -> Result<(), Problem> {
    let own = user.token.as_ref().map(ExposeSecret::expose_secret);
    let provided = user.auth_provider.as_ref().and_then(|provider| provider.config.get("id-token"));
    if own.into_iter().chain(provided.map(String::as_str)).any(|token| http::HeaderValue::from_str(token).is_err()) {
        let message = "the token of the kubeconfig's user holds a line break or another control character";
        let help = "take it out; in YAML, `token: |` ends the token with a line break";
        return Err(problem!(InvalidKubeconfig, "{message}").help(help));
    }
    Ok(())
}

fn name_server(config: &Config) -> String {
    let url = &config.cluster_url;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let route = if config.proxy_url.is_some() { " (through a proxy)" } else { "" };
    format!("{}{port}{route}", url.host().unwrap_or_default())
}

impl Access {
    /// A wrong name must fail even if nothing is read, since the context also gives the namespace.
    pub fn check_names(&self) -> Result<(), Problem> {
        if self.context.is_some() {
            Choice::read(self.kubeconfig.as_deref(), self.context.as_deref())?;
        }
        Ok(())
    }

    /// Whether the current context is taken, of several.
    pub fn leaves_context_open(&self) -> bool {
        !self.in_cluster
            && self.context.is_none()
            && Choice::read(self.kubeconfig.as_deref(), None).is_ok_and(|choice| choice.has_rivals)
    }

    /// Where kubectl would put an object that names no namespace, if the context says.
    pub fn context_namespace(&self) -> Option<String> {
        if self.in_cluster {
            let of_account = || Config::incluster().ok().map(|config| config.default_namespace.trim().to_owned());
            return std::env::var("POD_NAMESPACE").ok().filter(|namespace| !namespace.is_empty()).or_else(of_account);
        }
        let choice = Choice::read(self.kubeconfig.as_deref(), self.context.as_deref()).ok()?;
        choice.context.namespace.filter(|namespace| !namespace.is_empty())
    }
}
