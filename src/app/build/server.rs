//! The only cluster that Helm ever talks to: a server on loopback that lists some APIs, and answers reads.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::pin::pin;

use futures_util::{StreamExt, future, stream};
use http::{Method, Request, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::kinds::{Capabilities, split_api_version};
use crate::secrets::hex;
use crate::yaml::Value;

/// What a chart sees where no version is known. A build then fails if the version matters.
const ASSUMED_VERSION: &str = "v1.34.0";

/// The arguments of a template's `lookup`. An empty namespace is none, or all.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Wish {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: Option<String>,
}

pub enum Answer {
    Objects(Vec<Value>),
    Refused,
}

pub struct Server<'s> {
    pub capabilities: &'s Capabilities,
    /// With none, each `lookup` finds nothing, as it does with no server.
    pub look_up: Option<&'s dyn Fn(&Wish) -> Answer>,
}

impl Server<'_> {
    /// Serves on this thread for as long as `client` runs on another. That is given the server's URL.
    pub fn serve<T: Send>(&self, client: impl FnOnce(String) -> T + Send) -> io::Result<T> {
        // Other users of the machine can reach the port. Helm sends no token without TLS, so the path holds one.
        let mut token = [0; 16];
        getrandom::fill(&mut token).map_err(io::Error::other)?;
        let prefix = &format!("/{}/", hex(&token));
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        // Where the network is switched off, even loopback may be.
        std::net::TcpStream::connect(address)?;
        listener.set_nonblocking(true)?;

        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let (sender, result) = tokio::sync::oneshot::channel();
        std::thread::scope(|scope| {
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener)?;
                let url = format!("http://{address}{prefix}");
                std::thread::Builder::new().spawn_scoped(scope, || _ = sender.send(client(url)))?;
                let connections = stream::poll_fn(|context| listener.poll_accept(context).map(Result::ok));
                let serving = connections.for_each_concurrent(None, |(connection, _)| async {
                    let service = service_fn(|request| future::ok::<_, Infallible>(self.respond(&request, prefix)));
                    _ = http1::Builder::new().serve_connection(TokioIo::new(connection), service).await;
                });
                match future::select(result, pin!(serving)).await {
                    future::Either::Left((Ok(result), _)) => Ok(result),
                    _ => Err(io::Error::other("it has stopped")),
                }
            })
        })
    }

    fn respond<B>(&self, request: &Request<B>, prefix: &str) -> Response<String> {
        let path = request.uri().path().strip_prefix(prefix).filter(|_| request.method() == Method::GET);
        let body = path.ok_or(StatusCode::FORBIDDEN).and_then(|path| {
            let parts = Vec::from_iter(path.split('/').map(|part| percent_decode_str(part).decode_utf8_lossy()));
            self.body(&Vec::from_iter(parts.iter().map(|part| &**part)))
        });
        let (status, body) = body.map_or_else(|status| (status, failure(status)), |body| (StatusCode::OK, body));
        let mut response = Response::new(body.to_string());
        *response.status_mut() = status;
        response.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
        response
    }

    fn body(&self, path: &[&str]) -> Result<Json, StatusCode> {
        let (api_version, rest) = match path {
            ["version"] => return Ok(self.version()),
            ["api"] => return Ok(json!({"kind": "APIVersions", "versions": ["v1"]})),
            ["apis"] => return Ok(self.groups()),
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return Err(StatusCode::NOT_FOUND),
        };
        let (namespace, kind, name) = match *rest {
            [] => return self.resources(&api_version),
            ["namespaces", namespace, kind] => (namespace, kind, None),
            ["namespaces", namespace, kind, name] => (namespace, kind, Some(name)),
            [kind] => ("", kind, None),
            [kind, name] => ("", kind, Some(name)),
            _ => return Err(StatusCode::NOT_FOUND),
        };
        let is_listed = self.capabilities.apis.0.get(&api_version).is_some_and(|kinds| kinds.contains(kind));
        let look_up = self.look_up.filter(|_| is_listed).ok_or(StatusCode::NOT_FOUND)?;
        match look_up(&Wish {
            api_version: api_version.clone(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.map(Into::into),
        }) {
            Answer::Refused => Err(StatusCode::FORBIDDEN),
            Answer::Objects(items) if name.is_none() => {
                Ok(json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": {}, "items": items}))
            }
            Answer::Objects(items) => items.first().map(|object| json!(object)).ok_or(StatusCode::NOT_FOUND),
        }
    }

    fn version(&self) -> Json {
        let given = self.capabilities.version.as_deref().unwrap_or(ASSUMED_VERSION).trim_start_matches('v');
        let mut numbers = given.split('.');
        let (major, minor) = (numbers.next(), numbers.next());
        let patch = if numbers.next().is_none() { ".0" } else { "" };
        json!({"major": major, "minor": minor, "gitVersion": format!("v{given}{patch}")})
    }

    fn groups(&self) -> Json {
        let all = Vec::from_iter(self.capabilities.apis.0.keys().filter(|api_version| api_version.contains('/')));
        let group = |api_versions: &[&String]| {
            let listed = |name: &&String| json!({"groupVersion": name, "version": split_api_version(name).1});
            let versions = Vec::from_iter(api_versions.iter().map(listed));
            json!({"name": split_api_version(api_versions[0]).0, "preferredVersion": versions[0], "versions": versions})
        };
        let groups = all.chunk_by(|left, right| split_api_version(left).0 == split_api_version(right).0).map(group);
        json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": Vec::from_iter(groups)})
    }

    /// Each resource is named like its kind, and takes a namespace. Whoever answers a read knows the real ones.
    fn resources(&self, api_version: &str) -> Result<Json, StatusCode> {
        let kinds = self.capabilities.apis.0.get(api_version);
        // Helm fails on a `lookup` in an API that isn't served, as it would in the cluster.
        if kinds.is_none() && self.look_up.is_some() {
            return Err(StatusCode::NOT_FOUND);
        }
        let resource = |kind| json!({"name": kind, "kind": kind, "namespaced": true, "verbs": ["get", "list"]});
        let resources = Vec::from_iter(kinds.into_iter().flatten().map(resource));
        Ok(json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": resources}))
    }
}

fn failure(status: StatusCode) -> Json {
    let reason = status.canonical_reason().unwrap_or_default().replace(' ', "");
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": reason, "message": reason, "code": status.as_u16()})
}
