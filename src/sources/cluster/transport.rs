//! Tells apart the ways in which a request can fail before there is a reply.

use std::error::Error;
use std::io::{self, ErrorKind};

use crate::diagnostics::{Problem, problem};

pub enum Breakdown {
    Credentials,
    /// One side doesn't trust the other's certificate.
    Certificate,
    /// The name doesn't resolve, or nothing listens there.
    Unreachable,
    /// A connection was made, and then lost.
    Broken,
}

impl Breakdown {
    pub fn of(error: &kube::Error) -> Self {
        let is_connecting =
            causes(error).filter_map(|cause| cause.downcast_ref()).any(hyper_util::client::legacy::Error::is_connect);
        let was_cut = causes(error).filter_map(|cause| cause.downcast_ref()).map(io::Error::kind).any(|kind| {
            use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
            matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof)
        });
        match error {
            kube::Error::Auth(_) => Self::Credentials,
            _ if causes(error).filter_map(|cause| cause.downcast_ref()).any(is_about_certificate) => Self::Certificate,
            _ if is_connecting && !was_cut => Self::Unreachable,
            _ => Self::Broken,
        }
    }
}

/// Whose certificate it is.
pub enum Side {
    Client,
    Server,
}

/// For the two sorts of certificate that kubectl takes and rustls doesn't.
pub fn unsupported_certificate(error: &kube::Error, side: Side) -> Option<Problem> {
    let fault = causes(error).find_map(|cause| match cause.downcast_ref()? {
        rustls::Error::InvalidCertificate(rustls::CertificateError::Other(other)) => {
            other.0.downcast_ref::<webpki::Error>()
        }
        _ => None,
    })?;
    let (problem, remedy) = match (fault, side) {
        (webpki::Error::UnsupportedCertVersion, Side::Client) => (
            "the client certificate is X.509 v1",
            "issue it again with an extension, such as extendedKeyUsage=clientAuth, or use a token",
        ),
        (webpki::Error::UnsupportedCertVersion, Side::Server) => {
            ("the server's certificate is X.509 v1", "issue it again with a subjectAltName")
        }
        (webpki::Error::CaUsedAsEndEntity, _) => (
            "the server's certificate is itself a certificate authority",
            "issue it again with basicConstraints=CA:FALSE; it may stay self-signed",
        ),
        _ => return None,
    };
    Some(
        problem!(InvalidKubeconfig, "{problem}, which prerender's TLS library refuses")
            .help(format!("{remedy}. Or read through `kubectl proxy`")),
    )
}

fn is_about_certificate(error: &rustls::Error) -> bool {
    use rustls::AlertDescription as Alert;
    matches!(
        error,
        rustls::Error::InvalidCertificate(_)
            | rustls::Error::NoCertificatesPresented
            | rustls::Error::AlertReceived(
                Alert::BadCertificate
                    | Alert::CertificateExpired
                    | Alert::CertificateRequired
                    | Alert::CertificateRevoked
                    | Alert::CertificateUnknown
                    | Alert::UnknownCA
                    | Alert::UnsupportedCertificate
            )
    )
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
