//! HTTP clients, and the small parts of HTTP and TLS that other connections need.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::HeaderMap;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ConfigBuilder, WantsVerifier};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::{Host, Url};

/// A pooled client for the server at `url`. It follows no redirect, so a key goes nowhere else.
pub(crate) fn client_for(url: &Url) -> reqwest::Result<reqwest::Client> {
    builder_for(url).build()
}

/// A client that only asks whether an app answers. It sends no secret and believes nothing that it
/// reads, so any certificate will do.
pub(crate) fn probe_for(url: &Url) -> reqwest::Result<reqwest::Client> {
    builder_for(url).tls_danger_accept_invalid_certs(true).build()
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
fn crypto() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Returns the settings of a TLS client, which still has to say whom it trusts.
pub(crate) fn tls_settings() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    ClientConfig::builder_with_provider(crypto().into()).with_safe_default_protocol_versions()
}

/// Begins TLS with the host of `url`, on a stream that leads there.
pub(crate) async fn begin_tls<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
    url: &Url,
    settings: ClientConfig,
) -> io::Result<TlsStream<S>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let name = ServerName::try_from(host).map_err(io::Error::other)?;
    TlsConnector::from(Arc::new(settings)).connect(name, stream).await
}

pub(crate) fn host_and_port(url: &Url) -> String {
    let port = url.port_or_known_default().unwrap_or_default();
    format!("{}:{port}", url.host_str().unwrap_or_default())
}

/// Returns the value of a header for Basic authentication.
pub(crate) fn basic_authorization(username: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}")))
}

fn builder_for(url: &Url) -> reqwest::ClientBuilder {
    // This fails only if a provider is already installed.
    let _ = crypto().install_default();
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
    builder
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
