//! The loopback web server of the tests. It records every request that it gets.
//!
//! The first of these that applies answers a request:
//!
//! 1. The route of its path, which [`Site::route`] or [`Site::reply`] sets.
//! 2. The route that [`Site::fallback`] sets, unless the path has a page.
//! 3. An echo of its messages, if it opens a WebSocket.
//! 4. The page of its path, which [`Site::page`] sets. Without one, `/events` is a stream that
//!    never ends, and any other path answers `{"id": 7}`. The query can change this answer, with
//!    `delay` (in ms), `status`, `to` (a redirect's target), `type`, `body` and `header`
//!    (`name:value`).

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
use tokio::sync::Barrier;

use super::checks::eventually;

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
    pub query: Option<String>,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    pub fn is_write(&self) -> bool {
        !["GET", "HEAD", "OPTIONS"].contains(&self.method.as_str())
    }
}

/// What a route answers.
#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
    delay: Duration,
    body_delay: Duration,
    barrier: Option<Arc<Barrier>>,
}

impl Reply {
    pub fn of_type(content_type: &str, body: impl Into<String>) -> Self {
        Self {
            status: 200,
            headers: vec![("content-type", content_type.to_owned())],
            body: body.into(),
            delay: Duration::ZERO,
            body_delay: Duration::ZERO,
            barrier: None,
        }
    }

    /// A whole page, which can use `save` and `$`.
    pub fn page(html: &str) -> Self {
        Self::of_type("text/html", format!("{PRELUDE}{html}"))
    }

    /// HTML that is sent exactly as given.
    pub fn fragment(html: &str) -> Self {
        Self::of_type("text/html; charset=utf-8", html)
    }

    pub fn json(value: Value) -> Self {
        Self::of_type("application/json", value.to_string())
    }

    pub fn redirect(to: &str) -> Self {
        Self::fragment("").status(303).header("location", to)
    }

    /// Leaves the request waiting until the site is dropped.
    pub fn never() -> Self {
        Self { delay: Duration::MAX, ..Self::fragment("") }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn after(self, milliseconds: u64) -> Self {
        Self { delay: Duration::from_millis(milliseconds), ..self }
    }

    /// The headers go first, and the body this much later.
    pub fn body_after(self, milliseconds: u64) -> Self {
        Self { body_delay: Duration::from_millis(milliseconds), ..self }
    }

    /// Holds each request until as many are waiting as the barrier counts.
    pub fn after_barrier(self, barrier: Arc<Barrier>) -> Self {
        Self { barrier: Some(barrier), ..self }
    }

    async fn send(self) -> Response {
        if let Some(barrier) = &self.barrier {
            barrier.wait().await;
        }
        tokio::time::sleep(self.delay).await;
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        if self.body_delay.is_zero() {
            return response.body(self.body.into()).unwrap();
        }
        let late = futures::stream::once(async move {
            tokio::time::sleep(self.body_delay).await;
            Ok::<_, std::io::Error>(self.body)
        });
        response.body(Body::from_stream(late)).unwrap()
    }
}

type Route = Box<dyn Fn(&[Received]) -> Reply + Send>;

#[derive(Default)]
struct SiteState {
    pages: Mutex<HashMap<String, String>>,
    routes: Mutex<HashMap<String, Route>>,
    fallback: Mutex<Option<Route>>,
    received: Mutex<Vec<Received>>,
    connections: AtomicUsize,
}

pub struct Site {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    state: Arc<SiteState>,
    _runtime: tokio::runtime::Runtime,
}

impl Site {
    pub fn start() -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<SiteState>::default();
        let counter = state.clone();
        let listener = listener.tap_io(move |stream| {
            counter.connections.fetch_add(1, Ordering::SeqCst);
            stream.set_nodelay(true).unwrap();
        });
        let app = axum::Router::new().fallback(answer).with_state(state.clone());
        runtime.spawn(async { axum::serve(listener, app).await });
        Self { url, state, _runtime: runtime }
    }

    /// Returns another address of the same server, which Chrome treats as another site.
    pub fn other_site(&self) -> String {
        self.url.replace("127.0.0.1", "localhost")
    }

    /// Serves HTML, or else a script or JSON if the path ends in `.js` or `.json`.
    pub fn page(&self, path: &str, content: &str) -> &Self {
        let content = content.replace("OTHER_SITE", &self.other_site());
        self.state.pages.lock().unwrap().insert(path.to_owned(), content);
        self
    }

    /// Answers every request for this path in the same way.
    pub fn reply(&self, path: &str, reply: Reply) -> &Self {
        self.route(path, move |_| reply.clone())
    }

    /// The function gets all the requests so far. The last is the one to answer.
    pub fn route(
        &self,
        path: &str,
        route: impl Fn(&[Received]) -> Reply + Send + 'static,
    ) -> &Self {
        self.state.routes.lock().unwrap().insert(path.to_owned(), Box::new(route));
        self
    }

    /// Sets the route of every path that has neither a route nor a page.
    pub fn fallback(&self, route: impl Fn(&[Received]) -> Reply + Send + 'static) -> &Self {
        *self.state.fallback.lock().unwrap() = Some(Box::new(route));
        self
    }

    /// Counts the requests for this path, of any method.
    pub fn hits(&self, path: &str) -> usize {
        self.state.received.lock().unwrap().iter().filter(|each| each.path == path).count()
    }

    #[track_caller]
    pub fn wait_for_request(&self, path: &str) {
        eventually(&format!("a request for {path}"), || self.hits(path) > 0);
    }

    /// Lists the path of each request that was not a read, in order.
    pub fn writes(&self) -> Vec<String> {
        let all = self.state.received.lock().unwrap();
        all.iter().filter(|each| each.is_write()).map(|each| each.path.clone()).collect()
    }

    pub fn received(&self, method: &str, path: &str) -> Vec<Received> {
        let all = self.state.received.lock().unwrap();
        all.iter().filter(|each| each.method == method && each.path == path).cloned().collect()
    }

    /// Returns the bodies that were posted to `/save`, as one JSON list.
    pub fn saved(&self) -> Value {
        let parse =
            |each: &Received| serde_json::from_str(&each.body).unwrap_or(Value::from(&*each.body));
        self.received("POST", "/save").iter().map(parse).collect()
    }

    pub fn connections(&self) -> usize {
        self.state.connections.load(Ordering::SeqCst)
    }
}

async fn answer(State(state): State<Arc<SiteState>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let path = parts.uri.path().to_owned();
    let page = state.pages.lock().unwrap().get(&path).cloned();
    let routed = {
        let mut received = state.received.lock().unwrap();
        received.push(Received {
            method: parts.method.to_string(),
            path: path.clone(),
            query: parts.uri.query().map(str::to_owned),
            headers: parts.headers.clone(),
            body: String::from_utf8_lossy(&body).into_owned(),
        });
        let routes = state.routes.lock().unwrap();
        let fallback = state.fallback.lock().unwrap();
        let fallback = if page.is_some() { None } else { fallback.as_ref() };
        routes.get(&path).or(fallback).map(|route| route(&received))
    };
    if let Some(reply) = routed {
        return reply.send().await;
    }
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
