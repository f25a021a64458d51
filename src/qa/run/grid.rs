//! Gets a Chrome from a Selenium Grid. WebDriver only takes and frees the slot. The run itself uses
//! the session's `se:cdp` WebSocket.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use url::Url;

use crate::qa::model::stop::Stop;
use crate::support::deadline::Deadline;
use crate::support::http;
use crate::support::redact::Redactor;
use crate::support::text::shorten;

/// This is a little more than the 300 s for which a Grid queues a request by default.
const QUEUE_LIMIT: Duration = Duration::from_secs(330);
const RELEASE_LIMIT: Duration = Duration::from_secs(20);
const LARGEST_REPLY: usize = 1 << 20;

pub(super) struct Session {
    client: Client,
    address: Url,
}

impl Session {
    /// Waits for a slot. Returns the session and its browser's CDP address.
    pub(super) async fn open(
        hub: &Url,
        headless: bool,
        deadline: &Deadline,
    ) -> Result<(Self, Url), Stop> {
        let failed = |cause: anyhow::Error| {
            let hub = Redactor::default().url(hub.as_str());
            Stop::error(format!("the Grid at {hub} did not provide a Chrome: {cause:#}"))
        };
        let mut request = pin!(Self::request(hub, headless));
        let (session, cdp) = match deadline.run(&mut request).await {
            Ok(answer) => answer.map_err(failed)?,
            Err(stopped) => {
                // The Grid may already be starting the browser, and would keep the slot unless it
                // is freed.
                if let Ok(Ok((session, _))) = Deadline::after(RELEASE_LIMIT).run(request).await {
                    session.release().await;
                }
                return Err(stopped.into());
            }
        };
        let Some(cdp) = cdp else {
            session.release().await;
            return Err(failed(anyhow!("the session has no se:cdp; enable CDP on the nodes")));
        };
        Ok((session, cdp))
    }

    async fn request(hub: &Url, headless: bool) -> anyhow::Result<(Self, Option<Url>)> {
        let client = http::client_for(hub)?;
        let arguments: &[&str] = if headless { &["--headless"] } else { &[] };
        let capabilities =
            json!({"browserName": "chrome", "goog:chromeOptions": {"args": arguments}});
        let sessions = child_url(hub, "session");
        let request = client
            .post(sessions.clone())
            .header(CONTENT_TYPE, "application/json; charset=utf-8")
            .body(json!({"capabilities": {"alwaysMatch": capabilities}}).to_string());
        let value = send(request.timeout(QUEUE_LIMIT)).await?;
        let id = value["sessionId"].as_str().context("its reply has no sessionId")?;
        tracing::debug!(id, "took a slot on the Grid");
        let cdp = value["capabilities"]["se:cdp"].as_str().and_then(|cdp| Url::parse(cdp).ok());
        Ok((Self { client, address: child_url(&sessions, id) }, cdp))
    }

    /// Frees the slot, even after an interruption.
    pub(super) async fn release(&self) {
        let request = self.client.delete(self.address.clone());
        if let Err(error) = send(request.timeout(RELEASE_LIMIT)).await {
            tracing::warn!(
                "cannot free a Grid slot; it stays taken until the Grid's timeout: {error:#}"
            );
        }
    }
}

fn child_url(parent: &Url, segment: &str) -> Url {
    let mut url = parent.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().push(segment);
    }
    url
}

/// Sends a WebDriver request, and returns the `value` of its reply.
async fn send(request: RequestBuilder) -> anyhow::Result<Value> {
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        if body.len() > LARGEST_REPLY {
            bail!("its reply is larger than {LARGEST_REPLY} bytes");
        }
    }
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    if !response.status().is_success() {
        let message = reply["value"]["message"].as_str().and_then(|text| text.lines().next());
        bail!("HTTP {}. {}", response.status(), shorten(message.unwrap_or_default(), 300));
    }
    Ok(reply["value"].clone())
}
