//! Works out which public keys Chrome must accept, for the certificates that a policy trusts.
//!
//! Chrome can be given no authority of its own on its command line, only keys to accept among the
//! certificates that a server sends. A server seldom sends its authority's, so each known origin is
//! asked for its certificate first, and the key of one that the authority has signed is added.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::server::ParsedCertificate;
use sha2::{Digest, Sha256};
use url::Url;

use super::upstream::dial;
use crate::qa::contract::Connections;
use crate::support::http;

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

/// Returns the digest of each key, as Chrome takes it.
pub(crate) async fn trusted_keys(connections: &Connections) -> Vec<String> {
    if connections.certificates.is_empty() {
        return Vec::new();
    }
    let mut asked = Vec::new();
    for origin in connections.known_https_origins() {
        asked.push(tokio::time::timeout(HANDSHAKE_LIMIT, signed_certificate(connections, origin)));
    }
    let signed = futures::future::join_all(asked).await;
    connections
        .certificates
        .iter()
        .chain(signed.iter().flatten().flatten())
        .filter_map(digest_of_key)
        .collect()
}

/// Returns the origin's certificate, if it is valid for that host under a trusted one.
async fn signed_certificate(
    connections: &Connections,
    origin: &Url,
) -> Option<CertificateDer<'static>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(connections.certificates.clone());
    let settings = http::tls_settings().ok()?.with_root_certificates(roots).with_no_client_auth();
    let stream = dial(connections, origin).await.ok()?;
    let stream = http::begin_tls(stream, origin, settings).await.ok()?;
    stream.get_ref().1.peer_certificates()?.first().map(|it| it.clone().into_owned())
}

fn digest_of_key(certificate: &CertificateDer<'_>) -> Option<String> {
    let key = ParsedCertificate::try_from(certificate).ok()?.subject_public_key_info();
    Some(BASE64_STANDARD.encode(Sha256::digest(key.as_ref())))
}
