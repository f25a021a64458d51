//! Remembers the headers by which a context's pages prove their login to each origin, so that the
//! runner's own requests can do the same.

use std::collections::{BTreeMap, HashMap};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::{Origin, Url};

use crate::qa::model::evidence::{Body, Exchange, Headers};
use crate::support::redact::is_csrf_name;

/// The cookies whose value clients send back in a header by convention, with that header.
const CSRF_COOKIES: [(&str, &str); 2] =
    [("XSRF-TOKEN", "x-xsrf-token"), ("csrftoken", "x-csrftoken")];
/// A larger response is not searched for a new token.
const LARGEST_RENEWAL: usize = 64 << 10;

#[derive(Clone, Default)]
pub(crate) struct Credentials(HashMap<Origin, BTreeMap<String, Credential>>);

#[derive(Clone, Default)]
struct Credential {
    value: String,
    /// The method and path of the latest request that had it.
    route: String,
    /// The cookie that it is a copy of.
    cookie: Option<String>,
    /// A page of its origin has been loaded since, and may have brought a newer one.
    is_from_earlier_page: bool,
    stored: Stored,
}

/// Whether the page keeps the token in its storage. If it does, removing it there is a sign-out.
#[derive(Clone, Default, PartialEq)]
enum Stored {
    #[default]
    Unknown,
    No,
    On(Origin),
}

/// What the page in front offers for a request now.
#[derive(Default)]
pub(crate) struct PageTokens {
    /// The cookies of the request's URL, by name.
    pub cookies: Vec<(String, String)>,
    /// The header and the value of the token in the page's markup, if it has the request's origin.
    pub csrf: Option<(String, String)>,
}

impl Credentials {
    /// Learns from a request that a page's script makes. The newest value of a header wins.
    /// `shows_sign_out` is false for a page that may lack a token for another reason.
    pub(crate) fn learn(
        &mut self,
        request: &Exchange,
        is_credential: impl Fn(&str) -> bool,
        shows_sign_out: bool,
    ) {
        let headers = &request.request_headers;
        let route = format!("{} {}", request.method, request.url.path());
        let known = self.0.entry(request.url.origin()).or_default();
        if shows_sign_out {
            known.retain(|name, it| {
                headers.get(name).map_or(it.route != route, |value| has_token(value))
            });
        }
        for (name, value) in
            headers.iter().filter(|(name, value)| is_credential(name) && has_token(value))
        {
            let cookies = headers.get("cookie").into_iter().flat_map(|jar| jar.split("; "));
            let mut cookies = cookies.filter_map(|cookie| cookie.split_once('='));
            let cookie = cookies.find(|(_, text)| text == value || decoded(text) == *value);
            let earlier = known.get(name).filter(|it| it.value == *value);
            let credential = Credential {
                value: value.clone(),
                route: route.clone(),
                cookie: cookie.map(|(name, _)| name.to_owned()),
                is_from_earlier_page: false,
                stored: earlier.map(|it| it.stored.clone()).unwrap_or_default(),
            };
            known.insert(name.clone(), credential);
        }
    }

    /// Keeps a header that the runner tried, and that the origin accepted.
    pub(crate) fn remember(&mut self, url: &Url, name: &str, value: &str) {
        let credential = Credential { value: value.to_owned(), ..Credential::default() };
        self.0.entry(url.origin()).or_default().insert(name.to_owned(), credential);
    }

    pub(crate) fn note_page_load(&mut self, url: &Url) {
        let known = self.0.get_mut(&url.origin()).into_iter().flat_map(BTreeMap::values_mut);
        known.for_each(|credential| credential.is_from_earlier_page = true);
    }

    /// Takes the next token from a response, for an origin that changes it as it goes.
    pub(crate) fn renew(&mut self, answered: &Exchange) {
        let Some(known) = self.0.get_mut(&answered.url.origin()) else { return };
        let headers = &answered.response_headers;
        for (name, credential) in known {
            let other = || {
                let named = headers.iter().find(|(name, _)| is_csrf_name(name));
                named.map(|(_, value)| value.clone()).or_else(|| csrf_in(&answered.response_body))
            };
            let next = headers.get(name).cloned().or_else(|| is_csrf_name(name).then(other)?);
            if let Some(value) = next.filter(|it| has_token(it) && *it != credential.value) {
                *credential = Credential {
                    value,
                    route: credential.route.clone(),
                    cookie: credential.cookie.take(),
                    ..Credential::default()
                };
            }
        }
    }

    /// Returns true if [`review`](Self::review) could learn something. A token that is known to be
    /// in storage counts only if `is_about_to_be_used`.
    pub(crate) fn needs_review(&self, is_about_to_be_used: bool) -> bool {
        self.0.values().flatten().any(|(name, credential)| match credential.stored {
            _ if is_csrf_name(name) => false,
            Stored::Unknown => true,
            Stored::On(_) => is_about_to_be_used,
            Stored::No => false,
        })
    }

    /// Forgets the tokens that the storage of `origin` held, and no longer holds.
    pub(crate) fn review(&mut self, origin: &Origin, is_stored: impl Fn(&str) -> bool) {
        for known in self.0.values_mut() {
            known.retain(|name, credential| {
                let is_here = !is_csrf_name(name) && is_stored(token_of(&credential.value));
                match &credential.stored {
                    Stored::On(other) => return other != origin || is_here,
                    _ if is_here => credential.stored = Stored::On(origin.clone()),
                    _ => credential.stored = Stored::No,
                }
                true
            });
        }
    }

    /// Returns true if what [`PageTokens`] holds could matter to a request to this URL.
    pub(crate) fn depends_on_page(&self, url: &Url, is_write: bool) -> bool {
        let mut known = self.0.get(&url.origin()).into_iter().flatten();
        is_write
            || known.any(|(name, credential)| is_csrf_name(name) || credential.cookie.is_some())
    }

    /// Returns the headers that the page would send to this URL now.
    pub(crate) fn headers_for(&self, url: &Url, is_write: bool, page: &PageTokens) -> Headers {
        let cookie =
            |name: &str| page.cookies.iter().find(|it| it.0 == name).map(|it| decoded(&it.1));
        let mut headers = Headers::new();
        for (name, credential) in self.0.get(&url.origin()).into_iter().flatten() {
            let value = match (&credential.cookie, &page.csrf) {
                (Some(name), _) => cookie(name),
                (None, Some((_, token)))
                    if is_csrf_name(name) && credential.is_from_earlier_page =>
                {
                    Some(token.clone())
                }
                _ => Some(credential.value.clone()),
            };
            headers.extend(value.map(|value| (name.clone(), value)));
        }
        if is_write && !headers.keys().any(|name| is_csrf_name(name)) {
            let by_cookie =
                |(name, header): &(&str, &str)| Some(((*header).to_owned(), cookie(name)?));
            headers.extend(page.csrf.clone().or_else(|| CSRF_COOKIES.iter().find_map(by_cookie)));
        }
        headers.retain(|_, value| !value.contains(char::is_control));
        headers
    }
}

/// Returns a header's value without its scheme, such as `Bearer`.
pub(crate) fn token_of(value: &str) -> &str {
    value.split_whitespace().last().unwrap_or_default()
}

/// A page that is signed out often sends its scheme all the same.
fn has_token(value: &str) -> bool {
    !matches!(
        token_of(value).to_lowercase().as_str(),
        "" | "bearer" | "token" | "null" | "undefined"
    )
}

fn decoded(cookie: &str) -> String {
    percent_decode_str(cookie).decode_utf8_lossy().into_owned()
}

fn csrf_in(body: &Body) -> Option<String> {
    let Body::Bytes(bytes) = body else { return None };
    let json: Value =
        serde_json::from_slice(Some(&**bytes).filter(|it| it.len() <= LARGEST_RENEWAL)?).ok()?;
    let mut fields = json.as_object()?.iter().filter(|(name, _)| is_csrf_name(name));
    fields.find_map(|(_, value)| value.as_str()).map(str::to_owned)
}
