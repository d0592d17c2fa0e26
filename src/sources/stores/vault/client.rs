//! Requests to Vault, with the retries and the one redirect of its own client.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use http::{HeaderValue, Method, StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use tokio::runtime::Runtime;

use super::settings::{self, invalid, parsed, setting};
use crate::diagnostics::{Code, Problem, problem};
use crate::sources::cluster::{encode, is_about_certificate, location, root_cause};
use crate::sources::stores::timed_out;
use crate::yaml::{Node, Value, parse_json_value};

const USUAL_RETRIES: u32 = 2;
const USUAL_PATIENCE: Duration = Duration::from_mins(1);
const PAUSE: Duration = Duration::from_secs(1);
const MOST_REPLY_BYTES: usize = 64 << 20;

pub struct Client {
    address: String,
    namespace: Option<String>,
    token: Option<HeaderValue>,
    retries: u32,
    /// How long one attempt may take.
    patience: Duration,
    /// By scheme, host and port, since a standby sends its clients to the active server.
    connections: Mutex<HashMap<String, kube::Client>>,
    /// A failure that every other request would meet too.
    fatal: OnceLock<Problem>,
    runtime: Runtime,
}

pub struct Reply {
    pub status: StatusCode,
    /// Null unless it is JSON.
    pub body: Value,
}

#[derive(Clone, Copy)]
struct Request<'r> {
    namespace: Option<&'r str>,
    /// Set for a POST.
    body: Option<&'r str>,
}

enum Setback {
    Passing { cause: String, retry_after: Option<Duration> },
    Lasting(Problem),
}

impl From<Problem> for Setback {
    fn from(problem: Problem) -> Self {
        Self::Lasting(problem)
    }
}

pub fn encode_path(path: &str) -> String {
    Vec::from_iter(path.split('/').map(encode)).join("/")
}

fn passing(cause: String) -> Setback {
    Setback::Passing { cause, retry_after: None }
}

impl Reply {
    fn describe(&self) -> String {
        let said = ["errors", "warnings"].iter().flat_map(|list| self.body.items_at(&[list])).filter_map(Node::as_str);
        let words = Vec::from_iter(said.flat_map(str::split_whitespace)).join(" ");
        format!("it answered {}{}{words}", self.status, if words.is_empty() { "" } else { ": " })
    }
}

impl Client {
    pub fn from_environment() -> Result<Self, Problem> {
        let in_seconds = |text: &str| text.parse().ok().map(Duration::from_secs);
        let duration = |text: String| {
            in_seconds(&text)
                .or(humantime::parse_duration(&text).ok())
                .ok_or_else(|| invalid("CLIENT_TIMEOUT", "is not a duration"))
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            address: settings::address()?,
            namespace: setting("NAMESPACE")
                .map(|name| name.trim_matches('/').to_owned())
                .filter(|name| !["", "root"].contains(&&**name)),
            token: None,
            retries: parsed("MAX_RETRIES", "a number")?.unwrap_or(USUAL_RETRIES),
            patience: setting("CLIENT_TIMEOUT")
                .map(duration)
                .transpose()?
                .filter(|time| !time.is_zero())
                .unwrap_or(USUAL_PATIENCE),
            connections: Mutex::default(),
            fatal: OnceLock::new(),
            runtime: runtime.map_err(|error| problem!(SystemFailure, "the client for Vault could not run: {error}"))?,
        })
    }

    pub fn with_token(mut self, token: Option<String>) -> Result<Self, Problem> {
        let header =
            |token: String| HeaderValue::try_from(token).map_err(|_| invalid("TOKEN", "holds a control character"));
        self.token = token.map(header).transpose()?;
        Ok(self)
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// What messages call it. The whole address may hold a password.
    fn name(&self) -> String {
        let host = self.address.split('/').nth(2).and_then(|authority| authority.rsplit('@').next());
        format!("Vault at {}", host.unwrap_or_default())
    }

    /// `action` completes "can't …".
    pub fn refusal(&self, reply: &Reply, action: &str) -> Problem {
        let code = if reply.status == StatusCode::FORBIDDEN { Code::ReadRefused } else { Code::ReadFailed };
        Problem::new(code, format!("can't {action} in {}: {}", self.name(), reply.describe()))
    }

    pub fn get(&self, path: &str, deadline: Instant) -> Result<Reply, Problem> {
        self.send(path, Request { namespace: self.namespace(), body: None }, deadline)
    }

    pub fn get_in(&self, namespace: &str, path: &str, deadline: Instant) -> Result<Reply, Problem> {
        self.send(path, Request { namespace: Some(namespace), body: None }, deadline)
    }

    pub fn post(&self, path: &str, body: &str, deadline: Instant) -> Result<Reply, Problem> {
        self.send(path, Request { namespace: self.namespace(), body: Some(body) }, deadline)
    }

    fn send(&self, path: &str, request: Request, deadline: Instant) -> Result<Reply, Problem> {
        let url = format!("{}/v1/{path}", self.address);
        let give_up = |problem: Problem| Err(self.fatal.get_or_init(|| problem).clone());
        for attempt in 0.. {
            if let Some(problem) = self.fatal.get() {
                return Err(problem.clone());
            }
            let limit = Instant::now().checked_add(self.patience).map_or(deadline, |limit| limit.min(deadline));
            let answer = self
                .runtime
                .block_on(async { tokio::time::timeout_at(limit.into(), self.attempt(&url, request)).await });
            let (cause, retry_after) = match answer {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(Setback::Lasting(problem))) => return give_up(problem),
                Ok(Err(Setback::Passing { cause, retry_after })) => (cause, retry_after),
                Err(_) if limit < deadline => ("it didn't answer".to_owned(), None),
                Err(_) => break,
            };
            let pause = retry_after.unwrap_or(PAUSE);
            if attempt >= self.retries || pause >= deadline.saturating_duration_since(Instant::now()) {
                return give_up(problem!(ReadFailed, "can't read from {}: {cause}", self.name()));
            }
            std::thread::sleep(pause);
        }
        Err(timed_out(&self.name()))
    }

    async fn attempt(&self, url: &str, request: Request<'_>) -> Result<Reply, Setback> {
        let mut response = self.exchange(url, request).await?;
        if let Some(target) = location(&response) {
            let is_safe =
                target.starts_with("https://") || (target.starts_with("http://") && url.starts_with("http://"));
            if !is_safe {
                return Err(
                    problem!(ReadFailed, "{} redirects to a relative or less secure address", self.name()).into()
                );
            }
            response = self.exchange(target, request).await?;
        }
        let (head, body) = response.into_parts();
        let bytes =
            Limited::new(body, MOST_REPLY_BYTES).collect().await.map_err(|error| passing(root_cause(&*error)))?;
        let body = std::str::from_utf8(&bytes.to_bytes()).ok().and_then(|text| parse_json_value(text).ok());
        let reply = Reply { status: head.status, body: body.unwrap_or_else(Value::null) };
        if !reply.status.is_server_error()
            && ![StatusCode::TOO_MANY_REQUESTS, StatusCode::PRECONDITION_FAILED].contains(&reply.status)
        {
            return Ok(reply);
        }
        let seconds = head.headers.get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Setback::Passing { cause: reply.describe(), retry_after: seconds.map(Duration::from_secs) })
    }

    async fn exchange(
        &self,
        url: &str,
        Request { namespace, body }: Request<'_>,
    ) -> Result<http::Response<kube::client::Body>, Setback> {
        let malformed =
            || problem!(ReadFailed, "can't make a request for {}: its address or namespace is malformed", self.name());
        let url: Uri = url.parse().map_err(|_| malformed())?;
        let mut request = http::Request::builder()
            .method(if body.is_some() { Method::POST } else { Method::GET })
            .uri(url.path_and_query().map_or("/", |path| path.as_str()))
            .header("X-Vault-Request", "true");
        if let Some(token) = &self.token {
            request = request.header("X-Vault-Token", token);
        }
        if let Some(namespace) = namespace {
            request = request.header("X-Vault-Namespace", namespace);
        }
        let request = request.body(Vec::from(body.unwrap_or_default()).into()).map_err(|_| malformed())?;
        let origin = url
            .scheme()
            .zip(url.authority())
            .map(|(scheme, host)| format!("{scheme}://{host}"))
            .ok_or_else(malformed)?;
        self.connection(origin)?.send(request).await.map_err(|error| match root_cause(&error) {
            cause if is_about_certificate(&error) => {
                let problem = problem!(ReadFailed, "can't set up TLS with {}: {cause}", self.name());
                problem.help("check VAULT_CACERT, VAULT_TLS_SERVER_NAME and VAULT_CLIENT_CERT").into()
            }
            cause => passing(cause),
        })
    }

    fn connection(&self, origin: String) -> Result<kube::Client, Problem> {
        let mut connections = self.connections.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = connections.get(&origin) {
            return Ok(known.clone());
        }
        let failed =
            |cause: &dyn std::error::Error| problem!(ReadFailed, "can't set up a client for {}: {cause}", self.name());
        let config = settings::for_server(origin.parse().map_err(|error| failed(&error))?)?;
        let client = kube::Client::try_from(config).map_err(|error| failed(&error))?;
        Ok(connections.entry(origin).or_insert(client).clone())
    }
}
