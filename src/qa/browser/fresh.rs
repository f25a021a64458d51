//! Reads of our own, with the context's cookies and past every cache, worker and stub.

use chromiumoxide::cdp::browser_protocol::{network, page, target};
use serde_json::json;
use url::Url;

use super::BrowserError;
use super::context::Tab;
use super::error::unless_gone;
use super::log::LogPosition;
use super::state::State;
use super::world::{BUILT_INS, bundle};
use crate::qa::model::evidence::{Exchange, Headers, Progress};

/// Marks a request as ours. It is taken off before the request leaves.
pub(super) const TOKEN_HEADER: &str = "x-jev-qa-request";

/// A persistence read or an API call. It is held to the policy, and follows no redirect.
#[derive(Debug, Clone)]
pub(crate) struct OwnRequest {
    pub method: String,
    pub url: Url,
    pub headers: Headers,
    pub body: Option<String>,
}

/// A tab that no step sees. Dropping it closes it.
pub(crate) struct FreshTab {
    pub tab: Tab,
    opened: LogPosition,
}

impl Drop for FreshTab {
    fn drop(&mut self) {
        let close = target::CloseTargetParams::new(self.tab.id.clone());
        self.tab.shared.connection.browser().send(close);
    }
}

impl Tab {
    pub(crate) async fn request(&self, request: &OwnRequest) -> Result<Exchange, BrowserError> {
        let here = unless_gone(self.location().await)?;
        if here.is_some_and(|here| here.origin() == request.url.origin())
            && let Some(exchange) = self.send_from_page(request).await?
        {
            return Ok(exchange);
        }
        // The page is on another origin, or its Content-Security-Policy stopped the request.
        let helper = self.helper().await?;
        helper.tab.visit_blank(&request.url).await?;
        let unsent =
            || BrowserError::Other(format!("Chrome would not send a request to {}", request.url));
        helper.tab.send_from_page(request).await?.ok_or_else(unsent)
    }

    /// `None` if the request never left the page.
    async fn send_from_page(&self, request: &OwnRequest) -> Result<Option<Exchange>, BrowserError> {
        let Some(world) = unless_gone(self.top().await)? else { return Ok(None) };
        let token = uuid::Uuid::new_v4().to_string();
        self.shared.state().announced.insert(token.clone(), request.clone());
        let bypassing = self.session.call(network::SetBypassServiceWorkerParams::new(true));
        let options = json!({ "method": request.method, "body": request.body, "headers": { TOKEN_HEADER: token } });
        let sent = world.call::<()>("send", json!([request.url, options])).await;
        let is_always_bypassed = self.shared.id.is_none();
        self.session.send(network::SetBypassServiceWorkerParams::new(is_always_bypassed));
        unless_gone(bypassing.await.and(sent))?;
        if self.shared.state().announced.remove(&token).is_some() {
            return Ok(None);
        }
        let ended = |state: &mut State| {
            let entry =
                state.log.entries.iter().rfind(|entry| entry.token.as_ref() == Some(&token));
            let exchange = entry.map(|entry| entry.exchange.clone());
            exchange
                .as_ref()
                .is_none_or(|exchange| exchange.progress != Progress::Pending)
                .then_some(exchange)
        };
        let unlogged =
            || BrowserError::Other(format!("no answer from {} could be recorded", request.url));
        self.shared.until(ended).await?.map(Some).ok_or_else(unlogged)
    }

    async fn helper(&self) -> Result<FreshTab, BrowserError> {
        let opened = self.shared.state().log.position();
        let helper = FreshTab { tab: self.shared.open_tab(true).await?, opened };
        let uncached = helper.tab.session.call(network::SetCacheDisabledParams::new(true));
        let direct = helper.tab.session.call(network::SetBypassServiceWorkerParams::new(true));
        uncached.await.and(direct.await).map(|_| helper)
    }

    /// Shows an empty document on a URL's origin, without asking its server.
    pub(super) async fn visit_blank(&self, url: &Url) -> Result<(), BrowserError> {
        self.shared.state().blank.insert(self.id.clone());
        self.navigate(&url.join("/?jev-qa").unwrap_or(url.clone())).await
    }

    /// Loads a page in a new tab, which gets this one's session storage as a reload would. It is
    /// not shown what the browser's storage holds of the `sought` texts.
    pub(crate) async fn open_fresh(
        &self,
        url: &Url,
        sought: &[String],
    ) -> Result<FreshTab, BrowserError> {
        let (storage, helper) =
            tokio::try_join!(async { unless_gone(self.storage().await) }, self.helper())?;
        if let Some(storage) = storage.flatten().filter(|storage| !storage.session.is_empty()) {
            helper.tab.restore_storage(&storage).await?;
        }
        // A text such as "Hello, Bea" is stored as the part of it that was typed.
        let mut typed: Vec<_> = self.shared.state().typed.values().flatten().cloned().collect();
        typed.retain(|part| {
            part.contains(char::is_alphanumeric) && sought.iter().any(|text| text.contains(part))
        });
        let sought = [sought, &typed].concat();
        let modules = [BUILT_INS, include_str!("page/main_world/storage_mask.js")];
        let mask = bundle(&modules, &format!("maskStorage({});", json!(sought)));
        helper.tab.session.call(page::AddScriptToEvaluateOnNewDocumentParams::new(mask)).await?;
        helper.tab.navigate(url).await?;
        Ok(helper)
    }
}

impl FreshTab {
    /// The requests that its page has made.
    pub(crate) fn sent(&self) -> Vec<Exchange> {
        let state = self.tab.shared.state();
        let entries = state.log.since(self.opened).iter();
        entries.filter(|it| it.frame == self.tab.id).map(|it| it.exchange.clone()).collect()
    }

    /// Whether the browser's storage held something that was hidden from its page.
    pub(crate) async fn has_masked_storage(&self) -> Result<bool, BrowserError> {
        let world = self.tab.top().await?;
        Ok(world.call::<Option<bool>>("askPage", json!(["hasMaskedStorage"])).await? == Some(true))
    }
}
