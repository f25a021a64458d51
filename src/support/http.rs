//! HTTP clients for model APIs.

use url::{Host, Url};

/// A pooled client for the server at `url`. It follows no redirect, so a key goes nowhere else.
pub(crate) fn client_for(url: &Url) -> reqwest::Result<reqwest::Client> {
    // This fails only if a provider is already installed.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none());
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Loading the system's certificates takes longer than a local request.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
