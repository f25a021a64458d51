//! A loopback server for small pages, which remembers everything that reached it.
//!
//! A path with no page answers 200 and `{"id": 7}`. Any request's query can shape its answer:
//! `delay` (ms), `status`, `to` (a redirect's target), `type`, `body`, and `header` (`name:value`).
//! `/socket…` echoes WebSocket messages, and `/events` is a stream that never ends.
//! A route, where a path has one, answers in place of all that.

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
}

impl Reply {
    pub fn of_type(content_type: &str, body: impl Into<String>) -> Self {
        Self {
            status: 200,
            headers: vec![("content-type", content_type.to_owned())],
            body: body.into(),
            delay: Duration::ZERO,
            body_delay: Duration::ZERO,
        }
    }

    /// A whole page, which can use `save` and `$`.
    pub fn page(html: &str) -> Self {
        Self::of_type("text/html", format!("{PRELUDE}{html}"))
    }

    pub fn fragment(html: &str) -> Self {
        Self::of_type("text/html; charset=utf-8", html)
    }

    pub fn json(value: Value) -> Self {
        Self::of_type("application/json", value.to_string())
    }

    pub fn redirect(to: &str) -> Self {
        Self::fragment("").status(303).header("location", to)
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

    async fn send(self) -> Response {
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
struct Shared {
    pages: Mutex<HashMap<String, String>>,
    routes: Mutex<HashMap<String, Route>>,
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
        self.shared.routes.lock().unwrap().insert(path.to_owned(), Box::new(route));
        self
    }

    /// The path of each request that was not a read, in order.
    pub fn writes(&self) -> Vec<String> {
        let all = self.shared.received.lock().unwrap();
        all.iter().filter(|each| each.is_write()).map(|each| each.path.clone()).collect()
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
    let routed = {
        let mut received = shared.received.lock().unwrap();
        received.push(Received {
            method: parts.method.to_string(),
            path: path.clone(),
            headers: parts.headers.clone(),
            body: String::from_utf8_lossy(&body).into_owned(),
        });
        shared.routes.lock().unwrap().get(&path).map(|route| route(&received))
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
