//! Decides which server is asked and which key it gets. A service never gets another service's key.

use std::path::Path;

use clap::ValueEnum;
use url::Url;

use super::Error;
use super::credentials::{Credential, KeyringEntry, checked_key};
use super::settings::Settings;
use super::transport::Transport;
use crate::support::env::{Env, Origin};
use crate::support::secret::Secret;

const BASE_URL_VARIABLE: &str = "TYPESAFE_BASE_URL";

#[derive(Debug, Clone)]
pub(crate) struct Endpoint {
    pub(crate) transport: Transport,
    pub(crate) url: Url,
    pub(crate) credential: Credential,
    /// The variable that would supply the key.
    pub(crate) key_variable: String,
    pub(crate) zero_retention: bool,
    /// The variable that overrode the saved service, if any. The saved model then does not apply.
    pub(crate) overridden_by: Option<&'static str>,
}

impl Endpoint {
    fn new(transport: Transport, base_url: Option<&str>, source: &str) -> Result<Self, Error> {
        Ok(Self {
            transport,
            url: address(transport, base_url, source)?,
            credential: Credential::Absent,
            key_variable: transport.key_variable().to_owned(),
            zero_retention: transport == Transport::Vercel,
            overridden_by: None,
        })
    }

    pub(super) fn explicit(base_url: Option<&str>, key: Option<&Secret>) -> Result<Self, Error> {
        let mut endpoint = Self::new(native_transport(base_url), base_url, "the base URL")?;
        if let Some(key) = key {
            endpoint.credential = Credential::Given(checked_key(key.expose(), "`api_key`")?);
        }
        Ok(endpoint)
    }

    pub(super) fn resolve(env: &Env, settings: &Settings, home: &Path) -> Result<Self, Error> {
        // A project's file that only repeats TypeSafe's own address changes nothing.
        let base_url = env.get(BASE_URL_VARIABLE).filter(|url| {
            url.origin == Origin::Process
                || native_transport(Some(url.value.expose())) == Transport::SelfHosted
        });
        let (endpoint, key_owner) = match &base_url {
            Some(url) => {
                let url = Some(url.value.expose());
                let endpoint = Self::new(native_transport(url), url, BASE_URL_VARIABLE)?;
                (Self { overridden_by: Some(BASE_URL_VARIABLE), ..endpoint }, Transport::Typesafe)
            }
            None => {
                Self::chosen(settings).map(|endpoint| (endpoint.clone(), endpoint.transport))?
            }
        };
        let is_projects_server = base_url.is_some_and(|url| url.origin == Origin::DotEnv);
        let names = key_variables(key_owner, settings);
        let lookup = |name| if is_projects_server { env.in_file(name) } else { env.get(name) };
        let from_variable = names
            .iter()
            .find_map(|name| Credential::from_variable(name, lookup(name)?).transpose())
            .transpose()?;
        let from_keyring = (!is_projects_server && settings.keyring.contains(&key_owner))
            .then(|| Credential::Keyring(KeyringEntry::new(home, key_owner), Default::default()));
        let credential = from_variable.or(from_keyring).unwrap_or(Credential::Absent);
        Ok(Self { credential, key_variable: names[0].to_owned(), ..endpoint })
    }

    /// The variable that supplies the key, or that would.
    #[cfg(feature = "harness")]
    pub(crate) fn key_variable_in_use(&self) -> &str {
        match &self.credential {
            Credential::Variable { name, .. } => name,
            _ => &self.key_variable,
        }
    }

    /// Returns the endpoint that `JEV_TRANSPORT` names, or else the saved one.
    fn chosen(settings: &Settings) -> Result<Self, Error> {
        let transport = match Env::default().get("JEV_TRANSPORT") {
            None => settings.transport,
            Some(name) => Transport::from_str(name.value.expose().trim(), true).map_err(|_| {
                let rule = "JEV_TRANSPORT must be typesafe, vercel, openrouter or self-hosted";
                Error::Configuration(rule.into())
            })?,
        };
        if transport != settings.transport {
            let endpoint = Self::new(transport, None, "the saved base URL")?;
            return Ok(Self { overridden_by: Some("JEV_TRANSPORT"), ..endpoint });
        }
        let endpoint = Self::new(transport, settings.base_url.as_deref(), "the saved base URL")?;
        let zero_retention = settings.zero_retention.unwrap_or(endpoint.zero_retention);
        Ok(Self { zero_retention, ..endpoint })
    }
}

fn native_transport(base_url: Option<&str>) -> Transport {
    let base_url = base_url.map(|url| url.trim().trim_end_matches('/'));
    if base_url.is_none() || base_url == Transport::Typesafe.official_url() {
        Transport::Typesafe
    } else {
        Transport::SelfHosted
    }
}

fn key_variables(owner: Transport, settings: &Settings) -> Vec<&str> {
    let named = if owner == settings.transport { settings.key_env.as_deref() } else { None };
    let alias = (owner == Transport::Typesafe).then_some("JEV_API_KEY");
    [named, Some(owner.key_variable()), alias].into_iter().flatten().collect()
}

/// Returns the URL to post to. An error names `source` but never quotes the URL, which may hold a
/// password.
pub(crate) fn address(
    transport: Transport,
    base_url: Option<&str>,
    source: &str,
) -> Result<Url, Error> {
    let Some(base) = base_url.or(transport.official_url()) else {
        let rule = "a self-hosted server needs an address: `jev setup --base-url URL`";
        return Err(Error::Configuration(rule.into()));
    };
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password()) == ("", None)
            && (url.query(), url.fragment()) == (None, None)
    };
    let mut url = Url::parse(base.trim()).ok().filter(is_plain).ok_or_else(|| {
        let rule = "must be an http or https URL without a user, query or fragment";
        Error::Configuration(format!("{source} {rule}"))
    })?;
    url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), transport.path()));
    Ok(url)
}
