//! HTTP clients for model APIs.

use std::time::Duration;

use reqwest::header::HeaderMap;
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

/// How long a server asks us to wait before a retry.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |name, scale: f64| {
        Duration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? / scale).ok()
    };
    let date = || {
        let when = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?.timestamp();
        when.duration_since(jiff::Timestamp::now()).try_into().ok()
    };
    seconds("retry-after-ms", 1000.0).or_else(|| seconds("retry-after", 1.0)).or_else(date)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
