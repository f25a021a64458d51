//! Sends one request and reads its server-sent events.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use super::{Assembler, Failure, OnText, Reply};
use crate::harness::config::Model;
use crate::harness::lock;
use crate::support::http::client_for;
use crate::support::secret::Secret;
use crate::support::text::{fold_spaces, shorten};

const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const LARGEST_STREAM: usize = 64 << 20;
const LARGEST_ERROR: usize = 64 << 10;

/// One client for each server, built at first use: loading certificates would slow every start.
#[derive(Default)]
pub(super) struct Http(Mutex<HashMap<Url, Client>>);

impl Http {
    pub(super) fn post(&self, model: &Model, path: &str) -> Result<RequestBuilder, Failure> {
        let mut url = model.base_url.clone();
        url.set_path(&format!("{}{path}", model.base_url.path().trim_end_matches('/')));
        Ok(match lock(&self.0).entry(url.clone()) {
            Entry::Occupied(known) => known.get().post(url),
            Entry::Vacant(place) => place.insert(client_for(&url).map_err(broken)?).post(url),
        })
    }
}

pub(super) fn key_header(key: &Secret) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::from_str(key.expose())
        .map_err(|_| Failure::lasting("its key holds characters that a header cannot"))?;
    value.set_sensitive(true);
    Ok(value)
}

pub(super) async fn stream<A: Assembler>(
    post: RequestBuilder,
    on_text: OnText<'_>,
) -> Result<Reply, Failure> {
    let response = patiently(post.send()).await?;
    if !response.status().is_success() {
        return Err(refusal(response).await);
    }
    let reply = assemble::<A>(response, on_text).await;
    reply.map_err(|failure| Failure { was_accepted: true, ..failure })
}

async fn assemble<A: Assembler>(
    mut response: Response,
    on_text: OnText<'_>,
) -> Result<Reply, Failure> {
    let (mut events, mut assembler, mut size) = (Events::default(), A::default(), 0);
    'stream: while let Some(bytes) = patiently(response.chunk()).await? {
        size += bytes.len();
        if size > LARGEST_STREAM {
            return Err(Failure::lasting("the reply is larger than 64 MiB"));
        }
        for data in events.feed(&bytes) {
            if assembler.take(&data, on_text)? {
                break 'stream;
            }
        }
    }
    assembler.finish().ok_or_else(|| Failure::transient("the stream ended before the reply did"))
}

async fn patiently<T>(read: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
    let silence = |_| Failure::transient("the server sent nothing for five minutes");
    tokio::time::timeout(IDLE_TIMEOUT, read).await.map_err(silence)?.map_err(broken)
}

fn broken(error: reqwest::Error) -> Failure {
    let host = error.url().map(|url| format!(" to {}", url.origin().ascii_serialization()));
    let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
    Failure::transient(format!("the connection{} failed: {cause}", host.unwrap_or_default()))
}

async fn refusal(mut response: Response) -> Failure {
    let status = response.status();
    let header = |name| response.headers().get(name)?.to_str().ok().map(str::to_owned);
    let retry_after = crate::support::http::retry_after(response.headers());
    let should_retry = header("x-should-retry").and_then(|value| value.parse().ok());
    let mut body = Vec::new();
    while let (true, Ok(Some(bytes))) = (body.len() < LARGEST_ERROR, response.chunk().await) {
        body.extend_from_slice(&bytes);
    }
    let error = serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"].take();
    let is_passing = matches!(status.as_u16(), 408 | 409 | 429 | 500..);
    let text = String::from_utf8_lossy(&body);
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(&text);
    Failure {
        message: format!("HTTP {}: {}", status.as_u16(), shorten(&fold_spaces(message), 300)),
        is_transient: should_retry.unwrap_or(is_passing && error["code"] != "insufficient_quota"),
        retry_after,
        was_accepted: false,
    }
}

/// Splits bytes into the `data` of each event, wherever the network cut them.
#[derive(Default)]
struct Events {
    line: Vec<u8>,
    data: Vec<String>,
}

impl Events {
    fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = std::mem::take(&mut self.line);
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_end_matches(['\r', '\n']);
            if let Some(data) = line.strip_prefix("data:") {
                self.data.push(data.strip_prefix(' ').unwrap_or(data).to_owned());
            } else if line.is_empty() && !self.data.is_empty() {
                events.push(std::mem::take(&mut self.data).join("\n"));
            }
        }
        events
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_survive_being_cut_anywhere() {
        let wire =
            ": ping\n\nevent: a\r\ndata: é😀\r\n\r\ndata:one\ndata: two\n\ndata: torn".as_bytes();
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let (mut events, mut seen, mut rest) = (Events::default(), Vec::new(), wire);
            while !rest.is_empty() {
                let (piece, later) = rest.split_at(random.usize(1..=rest.len().min(9)));
                seen.extend(events.feed(piece));
                rest = later;
            }
            assert_eq!(seen, ["é😀", "one\ntwo"]);
        }
    }
}
