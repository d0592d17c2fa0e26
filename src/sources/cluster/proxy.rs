//! Chooses the proxy for a server, as kubectl does.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

use crate::diagnostics::{Problem, problem};

/// `configured` is the kubeconfig's `proxy-url`, to which `NO_PROXY` doesn't apply.
pub fn choose(
    configured: Option<&str>,
    server: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, Problem> {
    let setting =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty());
    let is_secure = server.scheme_str() == Some("https");
    let is_exempt = is_exempt(server, is_secure, &setting("NO_PROXY").unwrap_or_default());
    let inherited = if is_exempt { None } else { setting(if is_secure { "HTTPS_PROXY" } else { "HTTP_PROXY" }) };
    let Some(proxy) = configured.map(str::to_owned).or(inherited) else { return Ok(None) };
    let url = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    // It may hold a password, so it isn't quoted.
    let url: Uri = url.parse().map_err(|_| problem!(InvalidKubeconfig, "the proxy's address is not a URL"))?;
    let is_known = matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"));
    let rule = "the proxy's address must start with http://, https://, socks5:// or socks5h://";
    if is_known { Ok(Some(url)) } else { Err(problem!(InvalidKubeconfig, "{rule}")) }
}

fn is_exempt(server: &Uri, is_secure: bool, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let port = format!(":{}", server.port_u16().unwrap_or(if is_secure { 443 } else { 80 }));
    // The matcher knows no ports, and writes `*.example.com` without the star.
    let entries = no_proxy.split(',').map(str::trim).map(|entry| entry.strip_suffix(&port).unwrap_or(entry));
    let entries: Vec<&str> = entries
        .map(|entry| entry.strip_prefix('*').filter(|rest| rest.starts_with('.')).unwrap_or(entry))
        .filter(|entry| !entry.is_empty())
        .collect();
    host == "localhost"
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || entries.contains(&"*")
        || Matcher::builder().all("http://proxy").no(entries.join(",")).build().intercept(server).is_none()
}
