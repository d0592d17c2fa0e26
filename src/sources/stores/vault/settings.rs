//! The environment variables that set up Vault's own client, and OpenBao's.

use std::str::FromStr;

use http::Uri;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::diagnostics::{Problem, problem};
use crate::object::files;
use crate::sources::cluster::{choose_proxy, system_authorities};

/// `name` is without its `VAULT_`. As for OpenBao, `BAO_` comes first.
pub fn setting(name: &str) -> Option<String> {
    ["BAO_", "VAULT_"]
        .iter()
        .find_map(|start| std::env::var([start, name].concat()).ok().filter(|value| !value.is_empty()))
}

/// The value isn't quoted, since an address may hold a password.
pub fn invalid(name: &str, cause: &str) -> Problem {
    problem!(InvalidOption, "VAULT_{name} {cause}")
}

pub fn parsed<T: FromStr>(name: &str, expected: &str) -> Result<Option<T>, Problem> {
    setting(name).map(|text| text.trim().parse().map_err(|_| invalid(name, &format!("is not {expected}")))).transpose()
}

/// The text of a file, without the line break that editors and `echo` add.
pub fn text_of(file: &str) -> Result<String, Problem> {
    Ok(files::read(file.as_ref())?.text().trim().to_owned())
}

pub fn address() -> Result<String, Problem> {
    let address = setting("AGENT_ADDR").or_else(|| setting("ADDR")).ok_or_else(|| invalid("ADDR", "is not set"))?;
    let address = address.trim().trim_end_matches('/').to_owned();
    let is_usable = address.parse().is_ok_and(|url: Uri| matches!(url.scheme_str(), Some("http" | "https")));
    is_usable.then_some(address).ok_or_else(|| invalid("ADDR", "is no http:// or https:// address"))
}

/// `kube`'s client serves as a plain one, which gets no credential of a cluster's.
pub fn for_server(server: Uri) -> Result<kube::Config, Problem> {
    let proxy = setting("PROXY_ADDR").or_else(|| setting("HTTP_PROXY"));
    let proxy_url = choose_proxy(proxy.as_deref(), &server, |name| std::env::var(name).ok())?;
    let root_cert = if server.scheme_str() == Some("https") { authorities()? } else { None };
    let mut config = kube::Config::new(server);
    (config.proxy_url, config.root_cert, config.default_retry) = (proxy_url, root_cert, false);
    config.tls_server_name = setting("TLS_SERVER_NAME");
    config.accept_invalid_certs =
        setting("SKIP_VERIFY").is_some_and(|value| ["1", "t", "true"].contains(&&*value.to_lowercase()));
    config.auth_info.client_certificate = setting("CLIENT_CERT");
    config.auth_info.client_key = setting("CLIENT_KEY");
    Ok(config)
}

fn authorities() -> Result<Option<Vec<Vec<u8>>>, Problem> {
    let (name, pem) = match (setting("CACERT"), setting("CACERT_BYTES"), setting("CAPATH")) {
        (Some(file), ..) => ("CACERT", text_of(&file)?),
        (_, Some(pem), _) => ("CACERT_BYTES", pem),
        (_, _, Some(folder)) => {
            let files = walkdir::WalkDir::new(folder).into_iter().flatten();
            ("CAPATH", Vec::from_iter(files.filter_map(|file| std::fs::read_to_string(file.path()).ok())).join("\n"))
        }
        _ => return Ok(system_authorities()),
    };
    let roots = Vec::from_iter(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().map(|root| root.to_vec()));
    if roots.is_empty() { Err(invalid(name, "leads to no certificate in PEM")) } else { Ok(Some(roots)) }
}
