//! The demo app's routes.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, patch};
use axum::{Json, Router};
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use super::store::{Store, TransactionEnd};
use super::variant::Variant;

const LARGEST_BODY: usize = 64 * 1024;
const LONGEST_TITLE: usize = 500;

const PAGE: &str = include_str!("../../demo-app/index.html");
const SCRIPT: &str = include_str!("../../demo-app/app.js");
const STYLES: &str = include_str!("../../demo-app/styles.css");

struct App {
    store: Mutex<Store>,
    variant: Variant,
}

type AppState = State<Arc<App>>;

pub(super) fn router(store: Store, variant: Variant) -> Router {
    let asset = |kind, text| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/", get(async move || Html(PAGE.replace("{{variant}}", variant.name()))))
        .route("/app.js", asset("text/javascript; charset=utf-8", SCRIPT))
        .route("/styles.css", asset("text/css; charset=utf-8", STYLES))
        .route(
            "/health",
            get(async move || Json(json!({"status": "ok", "variant": variant.name()}))),
        )
        .route("/api/todos", get(list).post(create))
        .route("/api/todos/{id}", patch(update).delete(delete))
        .fallback(async || ApiError(StatusCode::NOT_FOUND, "There is no such page."))
        .method_not_allowed_fallback(async || {
            ApiError(StatusCode::METHOD_NOT_ALLOWED, "That method is not allowed here.")
        })
        .layer(map_response(add_common_headers))
        .with_state(Arc::new(App { store: Mutex::new(store), variant }))
}

async fn add_common_headers(mut response: Response) -> Response {
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src 'self' data:"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

struct ApiError(StatusCode, &'static str);

const NO_SUCH_TODO: ApiError = ApiError(StatusCode::NOT_FOUND, "There is no such todo.");

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

impl From<rusqlite::Error> for ApiError {
    fn from(_: rusqlite::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, "The database failed.")
    }
}

async fn list(State(app): AppState) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"todos": app.store.lock().await.list()?})))
}

async fn create(State(app): AppState, body: Body) -> Result<impl IntoResponse, ApiError> {
    let fields = read_object(body).await?;
    let title = valid_title(fields.get("title").unwrap_or(&Value::Null))?;
    let ending = match app.variant {
        Variant::Healthy | Variant::IncorrectPayload => TransactionEnd::Commit,
        Variant::LostSave => TransactionEnd::RollBack,
        Variant::FakeSuccess => {
            return Err(ApiError(StatusCode::SERVICE_UNAVAILABLE, "The store is unavailable."));
        }
    };
    let todo = app.store.lock().await.insert(title, ending)?;
    Ok((StatusCode::CREATED, Json(json!({"todo": todo}))))
}

async fn update(
    State(app): AppState,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    uuid::Uuid::try_parse(&id).map_err(|_| NO_SUCH_TODO)?;
    let fields = read_object(body).await?;
    let title = fields.get("title").map(valid_title).transpose()?;
    let completed = fields
        .get("completed")
        .map(|value| value.as_bool().ok_or(invalid("Completed must be true or false.")))
        .transpose()?;
    if title.is_none() && completed.is_none() {
        return Err(ApiError(StatusCode::BAD_REQUEST, "Give a title, completed, or both."));
    }
    let todo = app.store.lock().await.update(&id, title, completed)?.ok_or(NO_SUCH_TODO)?;
    Ok(Json(json!({"todo": todo})))
}

async fn delete(State(app): AppState, Path(id): Path<String>) -> Result<StatusCode, ApiError> {
    app.store.lock().await.delete(&id)?.then_some(StatusCode::NO_CONTENT).ok_or(NO_SUCH_TODO)
}

async fn read_object(body: Body) -> Result<Map<String, Value>, ApiError> {
    let bytes = to_bytes(body, LARGEST_BODY).await.ok();
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or(ApiError(
        StatusCode::BAD_REQUEST,
        "The body must be a JSON object of at most 64 KiB.",
    ))
}

fn valid_title(value: &Value) -> Result<&str, ApiError> {
    let title = value.as_str().ok_or(invalid("Title must be a string."))?.trim();
    match title.chars().count() {
        0 => Err(invalid("Title must not be blank or whitespace only.")),
        1..=LONGEST_TITLE => Ok(title),
        _ => Err(invalid("Title must be at most 500 characters.")),
    }
}

fn invalid(message: &'static str) -> ApiError {
    ApiError(StatusCode::UNPROCESSABLE_ENTITY, message)
}
