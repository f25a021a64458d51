//! `jev demo`: a notes app that loses its saves, its contract, and a script that repairs it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::files;
use crate::support::sync::lock;

pub(crate) const TASK: &str = "Saved notes are gone after a reload. Fix it.";
pub(crate) const SCRIPT: &str = "script.json";

const FILES: [(&str, &str); 4] = [
    ("index.html", include_str!("index.html")),
    ("app.js", include_str!("app.js")),
    ("qa/policy.yaml", include_str!("policy.yaml")),
    ("qa/save.yaml", include_str!("save.yaml")),
];

type Notes = Arc<Mutex<Vec<Value>>>;

/// Writes the project into the empty folder `project`, and serves it on loopback from this process.
pub(crate) async fn set_up(project: &Path) -> Result<()> {
    let is_empty = std::fs::read_dir(project).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_empty, "{} is not empty", project.display());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let settings = format!(
        "version = 1\n\n[gate]\ncontracts = [\"qa/save.yaml\"]\n\n\
         [qa]\npolicy = \"qa/policy.yaml\"\nbase_url = \"http://{}\"\n",
        listener.local_addr()?
    );
    for (name, text) in FILES.into_iter().chain([("jev.toml", settings.as_str())]) {
        files::create_private(&project.join(name), text)?;
    }
    let file = |name: &str, kind: &'static str| {
        let path: PathBuf = project.join(name);
        get(async move || {
            (
                [(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store")],
                tokio::fs::read(&path).await.unwrap_or_default(),
            )
        })
    };
    let list = async |State(notes): State<Notes>| Json(json!({"notes": *lock(&notes)}));
    let add = async |State(notes): State<Notes>, Json(note): Json<Value>| {
        lock(&notes).push(note.clone());
        (StatusCode::CREATED, Json(note))
    };
    let app = Router::new()
        .route("/", file("index.html", "text/html; charset=utf-8"))
        .route("/app.js", file("app.js", "text/javascript; charset=utf-8"))
        .route("/api/notes", get(list).post(add))
        .with_state(Notes::default());
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(())
}

/// Writes the scripted model's replies into `folder`.
pub(crate) fn write_script(folder: &Path) -> Result<()> {
    Ok(files::write_private(&folder.join(SCRIPT), include_str!("script.json"))?)
}
