//! Copies a login from one context to another.

use std::collections::BTreeMap;

use chromiumoxide::cdp::browser_protocol::network::CookieParam;
use chromiumoxide::cdp::browser_protocol::storage;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::cdp::items;
use super::context::Context;
use super::error::BrowserError;
use super::tab::Tab;

/// The cookies, and the storage of the origin where a login ended. It is kept in memory only.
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
        let browser_context_id = self.inner.id.clone().map(Into::into);
        let jar =
            self.inner.connection.browser().call(storage::GetCookiesParams { browser_context_id });
        let storage = self.front_tab()?.storage().await?;
        let cookies =
            items(&jar.await?["cookies"]).iter().map(cookie_param).collect::<Result<_, _>>();
        let cookies = cookies
            .map_err(|error| BrowserError::Other(format!("cannot copy a cookie: {error}")))?;
        Ok(LoginState { cookies, storage })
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
        match &login.storage {
            Some(storage) if storage.local.len() + storage.session.len() > 0 => {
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

    pub(super) async fn restore_storage(&self, storage: &Storage) -> Result<(), BrowserError> {
        self.visit_blank(&storage.origin).await?;
        self.top_world().await?.call("writeStorage", json!([storage])).await
    }
}
