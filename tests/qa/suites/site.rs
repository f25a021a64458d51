//! A small site whose pages make a suite's timing visible without a clock.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::response::{Html, IntoResponse, Response};
use tokio::runtime::Runtime;
use tokio::sync::Barrier;

use super::processes::eventually;

/// Markup, a terminal escape and two commands to GitHub's runner.
pub const HOSTILE: &str =
    "</pre><img src=x onerror=document.title=1>\u{1b}[2J ]]> & ##[error]x\n::error::forged";

#[derive(Default)]
struct State {
    hits: HashMap<String, usize>,
    pages: HashMap<String, String>,
}

pub struct Site {
    pub url: String,
    state: Arc<Mutex<State>>,
    _server: Runtime,
}

/// Serves `router` on a free port until the runtime is dropped.
pub fn serve(router: Router) -> (String, Runtime) {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async { axum::serve(listener, router).await });
    (url, runtime)
}

impl Site {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let (shared, meeting) = (state.clone(), Arc::new(Barrier::new(2)));
        let handler = move |request| answer(shared.clone(), meeting.clone(), request);
        let (url, _server) = serve(Router::new().fallback(handler));
        Self { url, state, _server }
    }

    pub fn publish(&self, path: &str, html: String) {
        self.state.lock().unwrap().pages.insert(path.into(), html);
    }

    pub fn hits(&self, path: &str) -> usize {
        self.state.lock().unwrap().hits.get(path).copied().unwrap_or(0)
    }

    pub fn await_hit(&self, path: &str) {
        eventually(&format!("a request for {path}"), || self.hits(path) > 0);
    }
}

async fn answer(state: Arc<Mutex<State>>, meeting: Arc<Barrier>, request: Request) -> Response {
    let path = request.uri().path().to_owned();
    let (hit, published) = {
        let mut state = state.lock().unwrap();
        let hits = state.hits.entry(path.clone()).or_default();
        *hits += 1;
        (*hits, state.pages.get(&path).cloned())
    };
    let page = |title: &str, body: &str| {
        Html(format!("<!doctype html><title>{title}</title><link rel=icon href=data:,>{body}"))
    };
    let button =
        |script: &str| page("Home", &format!("<button onclick=\"{script}\">Save</button>"));
    match path.as_str() {
        "/never" => std::future::pending().await,
        "/meet" => {
            meeting.wait().await;
            page("Home", "").into_response()
        }
        "/alternate" => page(if hit % 2 == 1 { "Home" } else { "Away" }, "").into_response(),
        "/first-visit" => {
            let title = if request.headers().contains_key(COOKIE) { "Again" } else { "Home" };
            ([(SET_COOKIE, "seen=1")], page(title, "")).into_response()
        }
        "/hostile" => {
            let text = HOSTILE.replace('&', "&amp;").replace('<', "&lt;");
            page("Home", &format!("<p>{text}</p><button>Save</button>")).into_response()
        }
        "/stuck-save" => button("fetch('/never', {method: 'POST'})").into_response(),
        "/endless-script" => button("for (;;);").into_response(),
        _ => published.map_or_else(|| page("Home", ""), Html).into_response(),
    }
}
