//! Which server is asked, and which key it may be given.

use url::Url;

use super::Error;
use super::transport::Transport;
use crate::support::env::{Env, Origin};
use crate::support::secret::Secret;

#[derive(Debug, Clone)]
pub(crate) struct Endpoint {
    pub(crate) transport: Transport,
    pub(crate) url: Url,
    pub(crate) key: Option<Secret>,
}

impl Endpoint {
    pub(super) fn new(base_url: Option<&str>, key: Option<Secret>) -> Result<Self, Error> {
        let transport =
            if base_url.is_some() { Transport::SelfHosted } else { Transport::Typesafe };
        let base = base_url.or(transport.official_url()).unwrap_or_default();
        let url = Url::parse(&format!("{}{}", base.trim().trim_end_matches('/'), transport.path()));
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let problem =
            || Error::Configuration("TYPESAFE_BASE_URL is not an http or https URL".into());
        let key = key.map(|key| Secret::new(key.expose().trim()));
        Ok(Self { transport, url: url.ok_or_else(problem)?, key })
    }

    pub(super) fn from_env(env: &Env) -> Result<Self, Error> {
        let base_url = env.get("TYPESAFE_BASE_URL");
        let name = Transport::Typesafe.key_variable();
        let key = match &base_url {
            Some(url) if url.origin == Origin::DotEnv => env.in_file(name),
            _ => env.get(name),
        };
        Self::new(base_url.as_ref().map(|url| url.value.expose()), key.map(|key| key.value))
    }
}
