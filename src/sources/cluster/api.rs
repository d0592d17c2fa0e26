//! GET requests, with retries, and what their replies mean.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::redirect::{MOST_REDIRECTS, Server, location};
use super::transport::{Party, is_about_certificate, is_unreachable, root_cause, unsupported_certificate};
use crate::diagnostics::{Code, Problem, problem};
use crate::yaml::{Value, parse_json_value};

pub const JSON: &str = "application/json";
const MOST_REPLY_BYTES: usize = 64 << 20;
const MOST_ATTEMPTS: u32 = 8;
/// A refused connection is more often a wrong address than a passing fault.
const MOST_CONNECTION_ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Connection {
    pub client: kube::Client,
    /// What messages call the server.
    pub server: String,
    pub address: Server,
    pub timeout: Duration,
    /// A failure that every other request would meet too.
    pub fatal: OnceCell<Problem>,
}

/// A connection, as one render uses it.
pub struct Api<'c> {
    pub connection: &'c Connection,
    pub deadline: Instant,
}

pub enum Reply {
    Body(Value),
    NotFound,
    /// A list's `continue` token is too old.
    Expired,
}

enum Setback {
    /// Another attempt may succeed.
    Passing { cause: String, retry_after: Option<Duration> },
    /// No connection could be made. If that lasts, no other request will fare better.
    Unreachable(String),
    /// This request can't succeed.
    Final(Problem),
    /// No request can.
    Fatal(Problem),
}

impl Setback {
    fn passing(cause: String) -> Self {
        Self::Passing { cause, retry_after: None }
    }
}

pub fn timed_out(timeout: Duration, last_cause: Option<&str>) -> Problem {
    let cause = last_cause.map(|cause| format!("; the last failure: {cause}")).unwrap_or_default();
    problem!(TimedOut, "reading the cluster timed out after {timeout:?}{cause}")
        .help("check the server, or raise --timeout")
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, UNRESERVED).to_string()
}

/// The path below which a version of an API group is served. `kube` has one too, but it doesn't encode these parts.
pub fn version_path(group: &str, version: &str) -> String {
    let root = if group.is_empty() { "/api".to_owned() } else { format!("/apis/{}", encode(group)) };
    format!("{root}/{}", encode(version))
}

impl Api<'_> {
    /// Tries until the reply is final. `action` completes "can't …".
    pub async fn get(&self, url: &str, accept: &str, action: &str) -> Result<Reply, Problem> {
        let Connection { fatal, timeout, .. } = self.connection;
        let give_up = |problem: Problem| Err(fatal.get_or_init(|| problem).clone());
        let mut last_cause = None;
        for attempt in 1.. {
            if let Some(problem) = fatal.get() {
                return Err(problem.clone());
            }
            // A first attempt that hangs leaves time for a second one.
            let limit = if attempt == 1 { self.deadline.min(Instant::now() + *timeout / 2) } else { self.deadline };
            let failure = match tokio::time::timeout_at(limit.into(), self.attempt(url, accept, action)).await {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(failure)) => failure,
                Err(_) if limit < self.deadline => continue,
                Err(_) => break,
            };
            let (cause, retry_after) = match failure {
                Setback::Final(problem) => return Err(problem),
                Setback::Fatal(problem) => return give_up(problem),
                Setback::Unreachable(cause) if attempt >= MOST_CONNECTION_ATTEMPTS => {
                    return give_up(Problem::new(Code::ReadFailed, cause));
                }
                Setback::Unreachable(cause) => (cause, None),
                Setback::Passing { cause, retry_after: None } if attempt >= MOST_ATTEMPTS => {
                    return Err(problem!(ReadFailed, "can't {action}: {cause}"));
                }
                Setback::Passing { cause, retry_after } => (cause, retry_after),
            };
            let pause = (FIRST_PAUSE * 2_u32.pow(attempt.min(MOST_ATTEMPTS) - 1)).max(retry_after.unwrap_or_default());
            last_cause = Some(cause);
            if pause >= self.deadline.saturating_duration_since(Instant::now()) {
                break;
            }
            tokio::time::sleep(pause).await;
        }
        Err(timed_out(*timeout, last_cause.as_deref()))
    }

    /// Gives the first reply that is no redirect.
    async fn send(&self, url: &str, accept: &str, action: &str) -> Result<http::Response<Body>, Setback> {
        let failed = |cause: &dyn std::fmt::Display| problem!(ReadFailed, "can't {action}: {cause}");
        let Connection { client, address, .. } = self.connection;
        let mut path = address.path_of(url);
        for _ in 0..=MOST_REDIRECTS {
            let request = http::Request::get(&path)
                .header(http::header::ACCEPT, accept)
                .header(http::header::USER_AGENT, concat!("prerender/", env!("CARGO_PKG_VERSION")))
                .body(Body::empty())
                .map_err(|error| Setback::Final(failed(&error)))?;
            let reply = client.send(request).await.map_err(|error| self.transport_failure(&error))?;
            let Some(location) = location(&reply) else { return Ok(reply) };
            path = address.follow(&path, location).map_err(|elsewhere| {
                let problem = failed(&format!("the server redirects to {elsewhere}, which is another server"));
                Setback::Final(
                    problem.help("if that is the cluster, name it in the kubeconfig; if it is a login page, log in"),
                )
            })?;
        }
        Err(Setback::Final(failed(&format!("the server redirects more than {MOST_REDIRECTS} times"))))
    }

    async fn attempt(&self, url: &str, accept: &str, action: &str) -> Result<Reply, Setback> {
        let failed = |cause: &dyn std::fmt::Display| Setback::Final(problem!(ReadFailed, "can't {action}: {cause}"));
        let (head, body) = self.send(url, accept, action).await?.into_parts();
        let bytes = Limited::new(body, MOST_REPLY_BYTES).collect().await.map_err(|error| {
            match error.is::<LengthLimitError>() {
                true => failed(&format!("the reply is larger than {} MiB", MOST_REPLY_BYTES >> 20)),
                false => Setback::passing(format!("the reply was cut short ({})", root_cause(&*error))),
            }
        })?;
        let body = std::str::from_utf8(&bytes.to_bytes()).ok().and_then(|text| parse_json_value(text).ok());
        let status = body.as_ref().filter(|body| body.str_at(&["kind"]) == Some("Status"));
        let detail = status.and_then(|status| status.str_at(&["message"]));
        let detail = detail.map(|message| format!(": {message}")).unwrap_or_default();
        let answered = format!("the server answered {}{detail}", head.status);
        match head.status {
            StatusCode::OK => {
                body.map(Reply::Body).ok_or_else(|| Setback::passing("the reply was cut short, or is not JSON".into()))
            }
            // A 404 from a proxy or from the wrong server must not pass for a missing object.
            StatusCode::NOT_FOUND if status.is_some() || head.headers.contains_key("audit-id") => Ok(Reply::NotFound),
            StatusCode::GONE => Ok(Reply::Expired),
            StatusCode::UNAUTHORIZED if !self.connection.address.has_tls() => Err(Setback::Fatal(
                problem!(
                    LoginFailed,
                    "{} asks for credentials (401 Unauthorized), and none are sent without TLS",
                    self.connection.server
                )
                .help("give the server's https:// address in the kubeconfig; if it is `kubectl proxy`, log in again"),
            )),
            StatusCode::UNAUTHORIZED => Err(Setback::Fatal(
                problem!(LoginFailed, "{} refused the credentials (401 Unauthorized)", self.connection.server)
                    .help("log in again"),
            )),
            StatusCode::FORBIDDEN => Err(Setback::Final(
                problem!(ReadRefused, "forbidden to {action}: {answered}")
                    .help("grant that verb on that resource with a Role"),
            )),
            code if code.is_server_error() || code == StatusCode::TOO_MANY_REQUESTS => {
                let seconds =
                    head.headers.get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                Err(Setback::Passing { cause: answered, retry_after: seconds.map(Duration::from_secs) })
            }
            _ => Err(failed(&answered)),
        }
    }

    fn transport_failure(&self, error: &kube::Error) -> Setback {
        let server = &self.connection.server;
        let cause = root_cause(error);
        if matches!(error, kube::Error::Auth(_)) {
            Setback::Fatal(problem!(LoginFailed, "can't renew the credentials of the kubeconfig's user"))
        } else if is_about_certificate(error) {
            let problem = problem!(ReadFailed, "can't set up TLS with {server}: {cause}")
                .help("check the kubeconfig's certificate authority, server name and client certificate");
            Setback::Fatal(unsupported_certificate(error, Party::Server).unwrap_or(problem))
        } else if is_unreachable(error) {
            Setback::Unreachable(format!("can't connect to {server}: {cause}"))
        } else {
            Setback::passing(format!("the connection to {server} broke: {cause}"))
        }
    }
}
