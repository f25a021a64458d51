//! How a policy says to reach its origins: with which accounts, certificates and proxy.

use std::path::{Path, PathBuf};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::ParsedCertificate;
use url::Url;

use super::document::LARGEST_FILE;
use super::locations::parse_origin;
use super::origin_pattern::OriginPattern;
use super::policy::{NetworkPolicy, ProxyPolicy};
use super::problems::Findings;
use super::template::is_identifier;
use super::validator::Validator;
use crate::support::files;
use crate::support::secret::Secret;

#[derive(Debug, Clone, Default)]
pub(crate) struct Connections {
    /// The origins that some rule allows.
    origins: Vec<OriginPattern>,
    base_url: Option<Url>,
    http_auth: Vec<(OriginPattern, Account)>,
    pub certificates: Vec<CertificateDer<'static>>,
    /// The real paths of the files that hold them.
    pub certificate_files: Vec<PathBuf>,
    pub proxy: Option<Upstream>,
}

#[derive(Debug, Clone)]
pub(crate) struct Account {
    pub username: String,
    pub password_env: String,
    /// It is empty until `read_passwords` is called, since a policy can be validated without it.
    pub password: Secret,
}

#[derive(Debug, Clone)]
pub(crate) struct Upstream {
    pub url: Url,
    pub account: Option<Account>,
    bypass: Vec<OriginPattern>,
}

impl Connections {
    pub(super) fn new(
        network: &NetworkPolicy,
        origins: Vec<OriginPattern>,
        base_url: Option<&Url>,
        folder: &Path,
        findings: &mut Findings,
    ) -> Self {
        let mut fields = Validator::new("network", findings);
        let mut connections = Self { origins, base_url: base_url.cloned(), ..Self::default() };
        for (index, auth) in network.http_auth.iter().enumerate() {
            let mut list = fields.at("http_auth");
            let mut fields = list.at(index);
            let account = Account::new(&auth.username, &auth.password_env, &mut fields);
            match OriginPattern::parse(&auth.origin, base_url) {
                Ok(origin) => connections.http_auth.push((origin, account)),
                Err(message) => fields.error("origin", &message),
            }
        }
        for (index, file) in network.trusted_certificates.iter().enumerate() {
            let file = folder.join(file);
            connections.certificate_files.push(files::resolve(&file));
            match read_certificates(&file) {
                Ok(certificates) => connections.certificates.extend(certificates),
                Err(message) => fields.at("trusted_certificates").error(index, &message),
            }
        }
        let proxy = network.proxy.as_ref();
        connections.proxy =
            proxy.and_then(|it| Upstream::new(it, base_url, &mut fields.at("proxy")));
        connections
    }

    pub(crate) fn accounts(&self) -> impl Iterator<Item = &Account> {
        let of_proxy = self.proxy.iter().flat_map(|proxy| &proxy.account);
        self.http_auth.iter().map(|(_, account)| account).chain(of_proxy)
    }

    /// Gives each account its password. `read` gets the name of a variable.
    pub(crate) fn read_passwords<E>(
        &mut self,
        read: impl Fn(&str) -> Result<Secret, E>,
    ) -> Result<(), E> {
        let of_proxy = self.proxy.iter_mut().flat_map(|proxy| &mut proxy.account);
        for account in self.http_auth.iter_mut().map(|(_, account)| account).chain(of_proxy) {
            account.password = read(&account.password_env)?;
        }
        Ok(())
    }

    pub(crate) fn has_http_auth(&self) -> bool {
        !self.http_auth.is_empty()
    }

    pub(crate) fn account_for(&self, url: &Url) -> Option<&Account> {
        self.http_auth.iter().find(|(origin, _)| origin.covers(url)).map(|(_, account)| account)
    }

    /// Returns true if the policy allows some request to this URL's origin.
    pub(crate) fn allows_origin(&self, url: &Url) -> bool {
        self.origins.iter().any(|origin| origin.covers(url))
    }

    pub(crate) fn proxy_for(&self, url: &Url) -> Option<&Upstream> {
        self.proxy.as_ref().filter(|proxy| !proxy.bypass.iter().any(|origin| origin.covers(url)))
    }

    /// Returns the allowed origins that are reached with no proxy, each with its port.
    pub(crate) fn direct_origins(&self) -> Vec<String> {
        let Some(Upstream { bypass, .. }) = &self.proxy else {
            return self.origins.iter().map(ToString::to_string).collect();
        };
        let within = |some: &[OriginPattern], others: &[OriginPattern]| -> Vec<String> {
            let shared = some.iter().filter(|it| others.iter().any(|other| other.includes(it)));
            shared.map(ToString::to_string).collect()
        };
        [within(&self.origins, bypass), within(bypass, &self.origins)].concat()
    }

    /// Returns the allowed HTTPS origins whose hosts are known.
    pub(crate) fn known_https_origins(&self) -> Vec<&Url> {
        let base = self.base_url.iter().filter(|url| self.allows_origin(url));
        let mut known: Vec<&Url> = Vec::new();
        for url in self.origins.iter().filter_map(OriginPattern::exact).chain(base) {
            if url.scheme() == "https" && known.iter().all(|it| it.origin() != url.origin()) {
                known.push(url);
            }
        }
        known
    }
}

impl Account {
    fn new(username: &str, password_env: &str, fields: &mut Validator) -> Self {
        let is_name = !username.contains(|c: char| c == ':' || c.is_control());
        fields.require(
            is_name,
            "username",
            "a name for HTTP authentication has no `:` or line break",
        );
        let message = "expected the name of an environment variable, not the password itself";
        fields.require(is_identifier(password_env), "password_env", message);
        Self {
            username: username.into(),
            password_env: password_env.into(),
            password: Secret::new(""),
        }
    }
}

impl Upstream {
    fn new(proxy: &ProxyPolicy, base_url: Option<&Url>, fields: &mut Validator) -> Option<Self> {
        let account = match (&proxy.username, &proxy.password_env) {
            (Some(username), Some(variable)) => Some(Account::new(username, variable, fields)),
            (None, None) => None,
            _ => {
                fields.error("username", "give both `username` and `password_env`, or neither");
                None
            }
        };
        let mut bypass = Vec::new();
        for (index, text) in proxy.bypass.iter().enumerate() {
            match OriginPattern::parse(text, base_url) {
                Ok(origin) => bypass.push(origin),
                Err(message) => fields.at("bypass").error(index, &message),
            }
        }
        let url = parse_origin(&proxy.url).ok().filter(|url| url.scheme() == "http");
        let message = "expected an HTTP proxy, such as http://proxy.internal:3128; give its \
                       credentials as `username` and `password_env`";
        fields.require(url.is_some(), "url", message);
        Some(Self { url: url?, account, bypass })
    }
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let bytes = files::read_bytes(file, LARGEST_FILE);
    let bytes = bytes.map_err(|error| format!("{error}; give a path from the policy's folder"))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let mut certificates: Vec<_> =
        CertificateDer::pem_slice_iter(text).map_while(Result::ok).collect();
    if certificates.is_empty() {
        certificates.push(bytes.into());
    }
    if certificates.iter().any(|certificate| ParsedCertificate::try_from(certificate).is_err()) {
        return Err(format!("{} holds no X.509 v3 certificate in PEM or DER", file.display()));
    }
    Ok(certificates)
}
