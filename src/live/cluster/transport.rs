//! Tells apart the ways in which a request can fail before there is a reply.

use std::error::Error;
use std::io::{self, ErrorKind};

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
