//! Copies a login from one context to another, and to the runner's own requests.

use std::collections::BTreeMap;

use chromiumoxide::cdp::browser_protocol::network::{CookieParam, GetCookiesParams};
use chromiumoxide::cdp::browser_protocol::storage;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Origin, Url};

use super::cdp::{items, text};
use super::context::Context;
use super::error::{BrowserError, unless_gone};
use super::state::{Credentials, OwnRequest, PageTokens};
use super::stored_tokens::tokens_in;
use super::tab::Tab;
use crate::qa::contract::is_read_method;
use crate::qa::model::evidence::{Body, Headers};

/// The cookies, the headers that proved the login, and the storage of the origin where it ended. It
/// is kept in memory only.
#[derive(Clone, Default)]
pub(crate) struct LoginState {
    cookies: Vec<CookieParam>,
    storage: Option<Storage>,
    credentials: Credentials,
    issued_tokens: Vec<(Origin, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Storage {
    origin: Url,
    local: BTreeMap<String, String>,
    pub session: BTreeMap<String, String>,
    /// The IndexedDB databases as JSON, if there are any and they were asked for.
    #[serde(default)]
    databases: Option<String>,
}

impl Storage {
    fn tokens(&self) -> Vec<String> {
        tokens_in(&json!([self.local, self.session, self.databases]))
    }
}

impl Context {
    pub(crate) async fn login_state(&self) -> Result<LoginState, BrowserError> {
        let browser_context_id = self.inner.id.clone().map(Into::into);
        let jar =
            self.inner.connection.browser().call(storage::GetCookiesParams { browser_context_id });
        self.review_login().await?;
        let tab = self.front_tab()?;
        let storage = tab.whole_storage().await?;
        let tokens = storage.iter().flat_map(Storage::tokens);
        let with_issuers =
            |token: String| tab.issuers_of(&token).into_iter().map(move |it| (it, token.clone()));
        let issued_tokens = tokens.flat_map(with_issuers).collect();
        let cookies =
            items(&jar.await?["cookies"]).iter().map(cookie_param).collect::<Result<_, _>>();
        let cookies = cookies
            .map_err(|error| BrowserError::Other(format!("cannot copy a cookie: {error}")))?;
        let credentials = self.inner.state().credentials.clone();
        Ok(LoginState { cookies, storage, credentials, issued_tokens })
    }

    /// Notes which of the tokens that the page has sent are in its storage, so that a later
    /// sign-out can be seen.
    pub(crate) async fn review_login(&self) -> Result<(), BrowserError> {
        self.front_tab()?.review_credentials(false).await
    }

    pub(crate) async fn restore_login(&self, login: &LoginState) -> Result<(), BrowserError> {
        let cookies = storage::SetCookiesParams {
            cookies: login.cookies.clone(),
            browser_context_id: self.inner.id.clone().map(Into::into),
        };
        // An empty list would be left out of the call, which Chrome refuses.
        if !login.cookies.is_empty() {
            self.inner.connection.browser().call(cookies).await?;
        }
        self.inner.state().credentials = login.credentials.clone();
        self.inner.state().issued_tokens = login.issued_tokens.clone();
        match &login.storage {
            Some(storage)
                if storage.local.len() + storage.session.len() > 0
                    || storage.databases.is_some() =>
            {
                self.front_tab()?.restore_storage(storage).await
            }
            _ => Ok(()),
        }
    }
}

fn cookie_param(cookie: &Value) -> serde_json::Result<CookieParam> {
    let mut param: CookieParam = serde_json::from_value(cookie.clone())?;
    if cookie["session"] == true {
        param.expires = None;
    }
    Ok(param)
}

impl Tab {
    /// Returns `None` for a document that has no storage, such as an error page.
    pub(super) async fn storage(&self) -> Result<Option<Storage>, BrowserError> {
        match self.top_world().await?.call("readStorage", json!([])).await {
            Err(BrowserError::Script(_)) => Ok(None),
            read => read,
        }
    }

    async fn whole_storage(&self) -> Result<Option<Storage>, BrowserError> {
        let Some(storage) = self.storage().await? else { return Ok(None) };
        let databases = self.top_world().await?.call("readDatabases", json!([])).await?;
        Ok(Some(Storage { databases, ..storage }))
    }

    pub(super) async fn restore_storage(&self, storage: &Storage) -> Result<(), BrowserError> {
        self.visit_blank(&storage.origin).await?;
        let world = self.top_world().await?;
        if let Some(databases) = &storage.databases {
            world.call::<()>("writeDatabases", json!([databases])).await?;
        }
        world
            .call("writeStorage", json!([{"local": storage.local, "session": storage.session}]))
            .await
    }

    async fn review_credentials(&self, is_about_to_use_them: bool) -> Result<(), BrowserError> {
        let is_due = self.context.state().credentials.needs_review(is_about_to_use_them);
        if is_due && let Some(storage) = unless_gone(self.storage().await)?.flatten() {
            let values = || storage.local.values().chain(storage.session.values());
            let is_stored = |token: &str| values().any(|value| value.contains(token));
            self.context.state().credentials.review(&storage.origin.origin(), is_stored);
        }
        Ok(())
    }

    /// Returns the headers by which the page would prove its login to this request's origin.
    /// `is_here` says that the page is on that origin.
    pub(super) async fn login_headers(
        &self,
        request: &OwnRequest,
        is_here: bool,
    ) -> Result<Headers, BrowserError> {
        self.review_credentials(true).await?;
        let OwnRequest { url, method, .. } = request;
        let is_write = !is_read_method(method);
        let mut page = PageTokens::default();
        let depends_on_page = self.context.state().credentials.depends_on_page(url, is_write);
        if depends_on_page {
            let jar =
                self.session.call(GetCookiesParams { urls: Some(vec![url.to_string()]) }).await?;
            let pair =
                |cookie: &Value| (text(&cookie["name"]).into(), text(&cookie["value"]).into());
            page.cookies = items(&jar["cookies"]).iter().map(pair).collect();
        }
        if depends_on_page && is_here {
            let read = async {
                self.top_world()
                    .await?
                    .call::<Option<(String, String)>>("readCsrfToken", json!([]))
                    .await
            };
            page.csrf = unless_gone(read.await)?.flatten();
        }
        Ok(self.context.state().credentials.headers_for(url, is_write, &page))
    }

    /// Returns the likeliest bearer token in the page's storage that the origin of `url` has no
    /// need to be kept from: one that it issued, or any if the storage is its own.
    pub(super) async fn stored_token_for(&self, url: &Url) -> Result<Option<String>, BrowserError> {
        let Some(storage) = unless_gone(self.whole_storage().await)?.flatten() else {
            return Ok(None);
        };
        let tokens = storage.tokens();
        let issued = tokens.iter().find(|token| self.issuers_of(token).contains(&url.origin()));
        Ok(issued.or(tokens.first().filter(|_| storage.origin.origin() == url.origin())).cloned())
    }

    /// Returns the origins whose responses held this token.
    fn issuers_of(&self, token: &str) -> Vec<Origin> {
        let state = self.context.state();
        let holds = |body: &Body| matches!(body, Body::Bytes(it) if String::from_utf8_lossy(it).contains(token));
        let exchanges = state.log.entries.iter().map(|entry| &entry.exchange);
        let here = exchanges
            .filter(|it| !it.stubbed && holds(&it.response_body))
            .map(|it| it.url.origin());
        let earlier = state.issued_tokens.iter().filter(|(_, issued)| issued == token);
        here.chain(earlier.map(|(origin, _)| origin.clone())).collect()
    }
}
