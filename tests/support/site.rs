//! A loopback server for small pages, which remembers everything that reached it.
//!
//! A path with no page answers 200 and `{"id": 7}`. Any request's query can shape its answer:
//! `delay` (ms), `status`, `to` (a redirect's target), `type`, `body`, and `header` (`name:value`).
//! `/socket…` echoes WebSocket messages, and `/events` is a stream that never ends.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::serve::ListenerExt;
use futures::StreamExt;
use serde_json::Value;

/// `save(data)` posts JSON to `/save`, and `$(css)` finds an element.
const PRELUDE: &str = "<!doctype html><meta charset=utf-8><script>
    const $ = (css) => document.querySelector(css);
    const save = (data = {}, url = '/save') =>
      fetch(url, {method: 'POST', headers: {'content-type': 'application/json'}, body: JSON.stringify(data)});
    </script>";

#[derive(Debug, Clone)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

#[derive(Default)]
struct Shared {
    pages: Mutex<HashMap<String, String>>,
    received: Mutex<Vec<Received>>,
    connections: AtomicUsize,
}

pub struct Site {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    shared: Arc<Shared>,
    _runtime: tokio::runtime::Runtime,
}

impl Site {
    pub fn start() -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::<Shared>::default();
        let counter = shared.clone();
        let listener = listener.tap_io(move |stream| {
            counter.connections.fetch_add(1, Ordering::SeqCst);
            stream.set_nodelay(true).unwrap();
        });
        let app = axum::Router::new().fallback(answer).with_state(shared.clone());
        runtime.spawn(async { axum::serve(listener, app).await });
        Self { url, shared, _runtime: runtime }
    }

    /// The same server under a name that Chrome takes for another site.
    pub fn other_site(&self) -> String {
        self.url.replace("127.0.0.1", "localhost")
    }

    /// Serves HTML, or else a script or JSON if the path ends in `.js` or `.json`.
    pub fn page(&self, path: &str, content: &str) -> &Self {
        let content = content.replace("OTHER_SITE", &self.other_site());
        self.shared.pages.lock().unwrap().insert(path.to_owned(), content);
        self
    }

    pub fn received(&self, method: &str, path: &str) -> Vec<Received> {
        let all = self.shared.received.lock().unwrap();
        all.iter().filter(|each| each.method == method && each.path == path).cloned().collect()
    }

    /// The bodies that were posted to `/save`, as one JSON list.
    pub fn saved(&self) -> Value {
        let parse =
            |each: &Received| serde_json::from_str(&each.body).unwrap_or(Value::from(&*each.body));
        self.received("POST", "/save").iter().map(parse).collect()
    }

    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let path = parts.uri.path().to_owned();
    shared.received.lock().unwrap().push(Received {
        method: parts.method.to_string(),
        path: path.clone(),
        headers: parts.headers.clone(),
        body: String::from_utf8_lossy(&body).into_owned(),
    });
    if let Ok(upgrade) = WebSocketUpgrade::from_request_parts(&mut parts, &()).await {
        return upgrade.on_upgrade(|socket| async {
            let (output, input) = socket.split();
            let _ = input.forward(output).await;
        });
    }
    let query = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    let query: HashMap<String, String> = query.into_owned().collect();
    let number = |name| query.get(name).map(|text: &String| text.parse::<u16>().unwrap());
    tokio::time::sleep(Duration::from_millis(number("delay").unwrap_or(0).into())).await;
    let page = shared.pages.lock().unwrap().get(&path).cloned();
    let (kind, content) = match page {
        Some(script) if path.ends_with(".js") => ("text/javascript", Body::from(script)),
        Some(json) if path.ends_with(".json") => ("application/json", json.into()),
        Some(html) => ("text/html", format!("{PRELUDE}{html}").into()),
        None if path == "/events" => {
            let first = futures::stream::iter([Ok::<_, std::io::Error>("data: hello\n\n")]);
            ("text/event-stream", Body::from_stream(first.chain(futures::stream::pending())))
        }
        None => {
            ("application/json", query.get("body").cloned().unwrap_or(r#"{"id": 7}"#.into()).into())
        }
    };
    let mut response = Response::builder()
        .status(number("status").unwrap_or(200))
        .header("content-type", query.get("type").map_or(kind, String::as_str))
        .header("access-control-allow-origin", "*")
        .header("access-control-allow-headers", "authorization, content-type");
    let extra = query.get("header").and_then(|header| header.split_once(':'));
    for (name, value) in
        extra.into_iter().chain(query.get("to").map(|to| ("location", to.as_str())))
    {
        response = response.header(name, value);
    }
    response.body(content).unwrap()
}
