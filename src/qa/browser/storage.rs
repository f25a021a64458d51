//! Carries a login from one context to another.

use std::collections::BTreeMap;

use chromiumoxide::cdp::browser_protocol::{network::CookieParam, storage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::BrowserError;
use super::connection::items;
use super::context::{Context, Tab};

/// Cookies, and the storage of the origin where a login ended. It is kept in memory only.
#[derive(Clone, Default)]
pub(crate) struct LoginState {
    cookies: Vec<CookieParam>,
    storage: Option<Storage>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Storage {
    origin: Url,
    local: BTreeMap<String, String>,
    pub session: BTreeMap<String, String>,
}

impl Context {
    pub(crate) async fn login_state(&self) -> Result<LoginState, BrowserError> {
        let browser_context_id = self.shared.id.clone().map(Into::into);
        let jar =
            self.shared.connection.browser().call(storage::GetCookiesParams { browser_context_id });
        let storage = self.front_tab()?.storage().await?;
        let cookies = items(&jar.await?["cookies"]).iter().map(settable).collect::<Result<_, _>>();
        let cookies = cookies
            .map_err(|error| BrowserError::Other(format!("cannot copy a cookie: {error}")))?;
        Ok(LoginState { cookies, storage })
    }

    pub(crate) async fn restore_login(&self, login: &LoginState) -> Result<(), BrowserError> {
        let cookies = storage::SetCookiesParams {
            cookies: login.cookies.clone(),
            browser_context_id: self.shared.id.clone().map(Into::into),
        };
        // An empty list would be left out of the call, which Chrome refuses.
        if !login.cookies.is_empty() {
            self.shared.connection.browser().call(cookies).await?;
        }
        match &login.storage {
            Some(storage) if storage.local.len() + storage.session.len() > 0 => {
                self.front_tab()?.restore_storage(storage).await
            }
            _ => Ok(()),
        }
    }
}

fn settable(cookie: &Value) -> serde_json::Result<CookieParam> {
    let mut settable: CookieParam = serde_json::from_value(cookie.clone())?;
    settable.expires.take_if(|_| cookie["session"] == true);
    Ok(settable)
}

impl Tab {
    /// `None` for a document that has no storage, such as an error page.
    pub(super) async fn storage(&self) -> Result<Option<Storage>, BrowserError> {
        match self.top().await?.call("readStorage", json!([])).await {
            Err(BrowserError::Script(_)) => Ok(None),
            read => read,
        }
    }

    pub(super) async fn restore_storage(&self, storage: &Storage) -> Result<(), BrowserError> {
        self.visit_blank(&storage.origin).await?;
        self.top().await?.call("writeStorage", json!([storage])).await
    }
}
