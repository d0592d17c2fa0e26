//! Tells apart the ways in which a request can fail before there is a reply.

use std::error::Error;
use std::io::{self, ErrorKind};

use crate::diagnostics::{Problem, problem};

/// Whether the server's name doesn't resolve, or nothing listens there. A connection that was made and lost is not this.
pub fn is_unreachable(error: &kube::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
    let is_cut = |kind| matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof);
    causes(error).filter_map(|cause| cause.downcast_ref()).any(hyper_util::client::legacy::Error::is_connect)
        && !causes(error).filter_map(|cause| cause.downcast_ref()).map(io::Error::kind).any(is_cut)
}

/// Whose certificate it is.
pub enum Party {
    Client,
    Server,
}

/// For the two sorts of certificate that kubectl takes and rustls doesn't.
pub fn unsupported_certificate(error: &kube::Error, owner: Party) -> Option<Problem> {
    let fault = causes(error).find_map(|cause| match cause.downcast_ref()? {
        rustls::Error::InvalidCertificate(rustls::CertificateError::Other(other)) => {
            other.0.downcast_ref::<webpki::Error>()
        }
        _ => None,
    })?;
    let (problem, remedy) = match (fault, owner) {
        (webpki::Error::UnsupportedCertVersion, Party::Client) => (
            "the client certificate is X.509 v1",
            "issue it again with an extension, such as extendedKeyUsage=clientAuth, or use a token",
        ),
        (webpki::Error::UnsupportedCertVersion, Party::Server) => {
            ("the server's certificate is X.509 v1", "issue it again with a subjectAltName")
        }
        (webpki::Error::CaUsedAsEndEntity, _) => (
            "the server's certificate is itself a certificate authority",
            "issue it again with basicConstraints=CA:FALSE; it may stay self-signed",
        ),
        _ => return None,
    };
    let problem = problem!(InvalidKubeconfig, "{problem}, which prerender's TLS library refuses");
    Some(problem.help(format!("{remedy}. Or read through `kubectl proxy`")))
}

/// Whether one side doesn't trust the other's certificate.
pub fn is_about_certificate(error: &kube::Error) -> bool {
    use rustls::AlertDescription::{
        BadCertificate, CertificateExpired, CertificateRequired, CertificateRevoked, CertificateUnknown, UnknownCA,
        UnsupportedCertificate,
    };
    causes(error).filter_map(|cause| cause.downcast_ref()).any(|cause| match cause {
        rustls::Error::AlertReceived(alert) => {
            matches!(alert, BadCertificate | CertificateExpired | CertificateRequired | CertificateRevoked)
                || matches!(alert, CertificateUnknown | UnknownCA | UnsupportedCertificate)
        }
        _ => matches!(cause, rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented),
    })
}

/// `error` and all that led to it. An `io::Error` leaves the error that it wraps out of `source`, so that is asked for.
fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    })
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
