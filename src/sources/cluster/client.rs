//! Builds the HTTP client for a config.

use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::{Client, Config};
use rustls::NamedGroup;
use tower::{BoxError, ServiceBuilder};

/// Puts a direct connection together from `kube`'s parts, because `Client::try_from` can't set `TCP_NODELAY`. Without
/// that, the system holds back each connection's first request until the server has acknowledged the end of the TLS
/// handshake, and the server puts that off for 40 ms.
///
/// `kube`'s retries and its read and write timeouts are left out, as `api` has its own. So are its tracing and gzip.
pub fn build(config: Config) -> Result<Client, kube::Error> {
    prefer_fast_key_exchange();
    // A connection through a proxy is left to `kube`, which handles each sort of proxy. It keeps the 40 ms wait.
    if config.proxy_url.is_some() {
        return Client::try_from(config);
    }
    let mut tcp = HttpConnector::new();
    // It has to take `https` addresses too, as the TLS is added around it.
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let credentials = config.auth_layer()?;
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    connector.set_connect_timeout(config.connect_timeout);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(credentials)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector));
    Ok(Client::new(service, config.default_namespace))
}

/// Has TLS offer X25519 first. rustls would start with P-384, which costs each connection over a millisecond more.
/// A server without X25519 asks for one of the others.
///
/// `kube` takes its cryptography from rustls's default for the whole process, so that is what this sets.
fn prefer_fast_key_exchange() {
    #[expect(deprecated, reason = "`kube` is built with ring, which is deprecated for lacking post-quantum algorithms")]
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.sort_by_key(|group| if group.name() == NamedGroup::X25519 { 0 } else { 1 });
    // This fails only if the process has a default already, which then stays in use.
    let _ = provider.install_default();
}
