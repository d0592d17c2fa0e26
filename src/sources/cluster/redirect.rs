//! Follows redirects within one server. Every request carries the credentials, so none may go anywhere else.

use http::uri::PathAndQuery;
use http::{Response, Uri};

pub const MOST_REDIRECTS: usize = 10;

/// The kubeconfig's address, which may have a path, as a gateway's does.
pub struct Server(Uri);

/// Where a reply sends the client, if it is a redirect.
pub fn location<B>(reply: &Response<B>) -> Option<&str> {
    let is_redirect = matches!(reply.status().as_u16(), 301..=303 | 307 | 308);
    reply.headers().get(http::header::LOCATION).filter(|_| is_redirect)?.to_str().ok()
}

fn origin(url: &Uri) -> (Option<&str>, Option<String>, u16) {
    let usual_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
    (url.scheme_str(), url.host().map(str::to_lowercase), url.port_u16().unwrap_or(usual_port))
}

impl Server {
    /// Leaves `url` without its path. `kube` would put that before every request's, even before a redirect's.
    pub fn take_path_from(url: &mut Uri) -> Self {
        let server = Self(url.clone());
        let mut parts = url.clone().into_parts();
        parts.path_and_query = Some(PathAndQuery::from_static("/"));
        *url = Uri::from_parts(parts).unwrap_or_else(|_| url.clone());
        server
    }

    pub fn has_tls(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    pub fn path_of(&self, api_path: &str) -> String {
        [self.0.path().trim_end_matches('/'), api_path].concat()
    }

    /// The path to ask for after `path` was sent to `location`. The error names another server's address.
    pub fn follow(&self, path: &str, location: &str) -> Result<String, String> {
        let location = location.split('#').next().unwrap_or_default();
        let start = location.split(['/', '?']).next().unwrap_or_default();
        let whole = if location.starts_with("//") {
            format!("{}:{location}", self.0.scheme_str().unwrap_or_default())
        } else if start.contains(':') {
            location.to_owned()
        } else {
            let path = path.split('?').next().unwrap_or_default();
            let base = match location.chars().next() {
                Some('/') => "",
                Some('?') | None => path,
                Some(_) => path.trim_end_matches(|letter| letter != '/'),
            };
            return Ok([base, location].concat());
        };
        let url: Uri = whole.parse().map_err(|_| "an address that is no URL")?;
        if origin(&url) == origin(&self.0) {
            return Ok(url.path_and_query().map_or("/", PathAndQuery::as_str).to_owned());
        }
        // The query and the user's part may hold a token.
        let (scheme, host, port) = origin(&url);
        Err(format!("{}://{}:{port}{}", scheme.unwrap_or_default(), host.unwrap_or_default(), url.path()))
    }
}
