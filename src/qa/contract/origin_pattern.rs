//! An origin as a scenario or a policy writes it, which may stand for its subdomains.

use std::fmt;

use url::Url;

use super::locations::parse_origin;
use super::template::names_in;

#[derive(Debug, Clone)]
pub(super) struct OriginPattern {
    origin: Url,
    subdomains: bool,
}

impl OriginPattern {
    pub(super) fn parse(text: &str, base_url: Option<&Url>) -> Result<Self, String> {
        if names_in(text) == ["base_url"] && text.trim_end_matches('/').ends_with("}}") {
            let missing = "{{base_url}} has no value; pass --base-url, or set base_url in jev.toml";
            return Ok(Self { origin: base_url.ok_or(missing)?.clone(), subdomains: false });
        }
        let origin = parse_origin(&text.replacen("://*.", "://", 1))?;
        let subdomains = text.contains("://*.");
        if subdomains && origin.domain().is_none() {
            return Err("`*.` needs a domain name after it".into());
        }
        Ok(Self { origin, subdomains })
    }

    /// A WebSocket has the origin of the HTTP request that opens it.
    pub(super) fn covers(&self, url: &Url) -> bool {
        http_scheme(url) == Some(self.origin.scheme())
            && url.port_or_known_default() == self.origin.port_or_known_default()
            && url.host_str().is_some_and(|host| self.has_host(host))
    }

    pub(super) fn has_host(&self, host: &str) -> bool {
        match host.strip_suffix(self.origin.host_str().unwrap_or_default()) {
            Some(before) if self.subdomains => before.len() > 1 && before.ends_with('.'),
            Some(before) => before.is_empty(),
            None => false,
        }
    }

    /// Returns true if this covers every origin that `other` does.
    pub(super) fn includes(&self, other: &Self) -> bool {
        self.covers(&other.example()) && (self.subdomains || !other.subdomains)
    }

    /// Returns the origin, unless this stands for many.
    pub(super) fn exact(&self) -> Option<&Url> {
        (!self.subdomains).then_some(&self.origin)
    }

    /// Returns an origin that this covers.
    pub(super) fn example(&self) -> Url {
        self.to_string().replace('*', "any").parse().unwrap_or_else(|_| self.origin.clone())
    }
}

/// Always writes the port.
impl fmt::Display for OriginPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = self.origin.scheme();
        let host = self.origin.host_str().unwrap_or_default();
        let port = self.origin.port_or_known_default().unwrap_or_default();
        write!(out, "{scheme}://{}{host}:{port}", if self.subdomains { "*." } else { "" })
    }
}

pub(super) fn http_scheme(url: &Url) -> Option<&'static str> {
    match url.scheme() {
        "http" | "ws" => Some("http"),
        "https" | "wss" => Some("https"),
        _ => None,
    }
}
