//! Reads a kubeconfig as kubectl does, where `kube` is stricter or chooses otherwise.

use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, KubeconfigError};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::proxy;
use crate::diagnostics::{Problem, did_you_mean, problem};
use crate::yaml::decode_base64;

/// A context, with its cluster and its user.
pub struct Choice {
    pub context: Context,
    /// The kubeconfig has other contexts too.
    pub has_rivals: bool,
    cluster: Cluster,
    user: AuthInfo,
}

fn unusable(cause: impl std::fmt::Display) -> Problem {
    problem!(InvalidKubeconfig, "can't use the kubeconfig: {cause}").help("name one with --kubeconfig and --context")
}

fn describe(error: KubeconfigError) -> Problem {
    match error {
        // The parser would quote the file, tokens included.
        KubeconfigError::Parse(_) => problem!(InvalidKubeconfig, "the kubeconfig is not valid")
            .help("`kubectl config view` says where; if it finds nothing, look for a repeated key"),
        other => unusable(other),
    }
}

/// Of the files in `KUBECONFIG`, one that is missing is passed over, and the first to set a thing wins.
fn merged(file: Option<&Path>) -> Result<Kubeconfig, KubeconfigError> {
    let variable = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let listed = std::env::split_paths(&variable).filter(|path| path.exists());
    let files: Vec<PathBuf> = file.map_or_else(|| listed.collect(), |file| vec![file.to_owned()]);
    if files.is_empty() {
        return Kubeconfig::read();
    }
    files.iter().try_fold(Kubeconfig::default(), |earlier, file| {
        let mut next = Kubeconfig::read_from(file)?;
        next.current_context.take_if(|name| name.is_empty());
        earlier.merge(Kubeconfig { kind: None, api_version: None, ..next })
    })
}

/// To kubectl, an empty string is the same as none.
fn without_blanks<T: Serialize + DeserializeOwned>(section: T) -> T {
    let Ok(serde_json::Value::Object(mut fields)) = serde_json::to_value(&section) else { return section };
    // `kube` has already joined a blank path to the kubeconfig's folder.
    let is_path =
        |key: &str| matches!(key, "certificate-authority" | "client-certificate" | "client-key" | "tokenFile");
    fields.retain(|key, value| {
        !value.as_str().is_some_and(|text| text.is_empty() || (is_path(key) && Path::new(text).is_dir()))
    });
    serde_json::from_value(fields.into()).unwrap_or(section)
}

impl Choice {
    pub fn read(file: Option<&Path>, context: Option<&str>) -> Result<Self, Problem> {
        let Kubeconfig { current_context, contexts, clusters, auth_infos, .. } = merged(file).map_err(describe)?;
        let names = Vec::from_iter(contexts.iter().map(|entry| entry.name.as_str()));
        let choices = match names.join(", ") {
            list if list.is_empty() => {
                "no context is defined; name the kubeconfig with --kubeconfig or KUBECONFIG".to_owned()
            }
            list => format!("pass --context with one of: {list}"),
        };
        let unchosen = problem!(InvalidKubeconfig, "the kubeconfig has no current context").help(&choices);
        let name = context.or(current_context.as_deref()).ok_or(unchosen)?;
        let hint = did_you_mean(name, names);
        let has_rivals = contexts.len() > 1;
        let context = contexts.into_iter().find(|entry| entry.name == name).and_then(|entry| entry.context);
        let context =
            context.ok_or(problem!(InvalidKubeconfig, "the kubeconfig has no context `{name}`{hint}").help(choices))?;
        let cluster = clusters.into_iter().find(|entry| entry.name == context.cluster).and_then(|entry| entry.cluster);
        let cluster =
            cluster.ok_or_else(|| describe(KubeconfigError::LoadClusterOfContext(context.cluster.clone())))?;
        let user = auth_infos.into_iter().find(|entry| Some(&entry.name) == context.user.as_ref());
        let user = user.and_then(|entry| entry.auth_info);
        Ok(Self {
            context,
            has_rivals,
            cluster: without_blanks(cluster),
            user: without_blanks(user.unwrap_or_default()),
        })
    }

    pub fn config(self) -> Result<Config, Problem> {
        let Self { cluster, mut user, .. } = self;
        let server = cluster.server.as_deref().ok_or_else(|| describe(KubeconfigError::MissingClusterUrl))?;
        let server = if server.contains("://") { server.to_owned() } else { format!("https://{server}") };
        let mut config =
            Config::new(server.parse().map_err(|error| describe(KubeconfigError::ParseClusterUrl(error)))?);
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
        config.proxy_url =
            proxy::choose(cluster.proxy_url.as_deref(), &config.cluster_url, |name| std::env::var(name).ok())?;
        if config.cluster_url.scheme_str() != Some("https") {
            // As in kubectl, no credential is read or sent without TLS. Whom to impersonate is no secret.
            let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } = user;
            config.auth_info = AuthInfo {
                impersonate,
                impersonate_uid,
                impersonate_groups,
                impersonate_user_extra,
                ..AuthInfo::default()
            };
            return Ok(config);
        }
        config.root_cert = authorities(&cluster)?;
        config.tls_server_name.clone_from(&cluster.tls_server_name);

        // The file is what gets renewed, so it beats a token beside it.
        let read = |file: String| std::fs::read_to_string(&file).map_err(|error| format!("{file}: {error}"));
        match user.token_file.take().map(read) {
            Some(Ok(token)) if !token.trim().is_empty() => user.token = Some(token.trim().into()),
            Some(Err(cause)) if user.token.is_none() => return Err(unusable(cause)),
            _ => {}
        }
        let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
        user.exec.take_if(|_| has_certificate || user.token.is_some() || user.username.is_some());
        if let Some(plugin) = user.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
            plugin.cluster = Some((&cluster).try_into().map_err(describe)?);
        }
        config.auth_info = user;
        Ok(config)
    }
}

/// None leaves the public ones that are built in.
pub fn system_authorities() -> Option<Vec<Vec<u8>>> {
    let system = rustls_native_certs::load_native_certs().certs.into_iter();
    let usable = system.filter(|root| RootCertStore::empty().add(root.clone()).is_ok());
    Some(Vec::from_iter(usable.map(|root| root.to_vec()))).filter(|usable| !usable.is_empty())
}

/// The kubeconfig's, or else the system's.
fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>, Problem> {
    let pem = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => decode_base64(data).ok_or_else(|| unusable("its certificate authority is not base64"))?,
        (None, Some(file)) => std::fs::read(file).map_err(|error| unusable(format!("{file}: {error}")))?,
        (None, None) => return Ok(system_authorities()),
    };
    let roots =
        CertificateDer::pem_slice_iter(&pem).map(|root| root.map(|root| root.to_vec())).collect::<Result<_, _>>();
    roots.map(Some).map_err(|_| unusable("its certificate authority is not PEM"))
}
