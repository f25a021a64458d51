//! The demo app's HTTP interface.

use serde_json::json;

use crate::support::samples::sample_bytes;
use crate::support::todo::{TodoApp, http};

#[test]
fn a_todo_is_created_changed_and_deleted() {
    let app = TodoApp::healthy();
    let (first, second) = (app.add("  café <b> "), app.add("second"));
    assert_eq!(first, json!({"id": first["id"], "title": "café <b>", "completed": false}));
    assert_eq!(app.todos(), [first.clone(), second.clone()]);

    let path = format!("/api/todos/{}", first["id"].as_str().unwrap());
    app.request("PATCH", &path, r#"{"completed": true}"#);
    let changed = json!({"todo": {"id": first["id"], "title": "new", "completed": true}});
    assert_eq!(app.request("PATCH", &path, r#"{"title": "new"}"#), (200, changed));
    assert_eq!(app.request("DELETE", &path, "").0, 204);
    assert_eq!(app.request("DELETE", &path, "").0, 404);
    assert_eq!(app.todos(), [second]);
}

#[test]
fn bad_requests_are_refused_and_change_nothing() {
    let app = TodoApp::healthy();
    let todo = app.add(&"é".repeat(500));
    let item = format!("/api/todos/{}", todo["id"].as_str().unwrap());
    let titled = |length| json!({"title": "x".repeat(length)}).to_string();
    for (method, path, body, expected) in [
        ("POST", "/api/todos", "", 400),
        ("POST", "/api/todos", "[]", 400),
        ("POST", "/api/todos", &titled(64 * 1024), 400),
        ("POST", "/api/todos", &titled(501), 422),
        ("POST", "/api/todos", r#"{"title": " "}"#, 422),
        ("POST", "/api/todos", r#"{"title": 7}"#, 422),
        ("PATCH", &item, "{}", 400),
        ("PATCH", &item, r#"{"title": "x", "completed": 1}"#, 422),
        ("PATCH", "/api/todos/7", r#"{"completed": true}"#, 404),
        ("GET", &item, "", 405),
        ("GET", "/missing", "", 404),
    ] {
        let (status, answer) = app.request(method, path, body);
        assert_eq!((status, answer["error"].is_string()), (expected, true), "{method} {path}");
    }
    assert!(http(&app.url, "GET", &item, "").0.contains("allow: PATCH,DELETE"));
    assert_eq!(app.todos(), [todo]);
}

#[test]
fn faulty_servers_do_not_save() {
    for (variant, status) in [("fake-success", 503), ("lost-save", 201)] {
        let app = TodoApp::start(variant);
        assert_eq!(
            app.request("GET", "/health", "").1,
            json!({"status": "ok", "variant": variant})
        );
        assert_eq!(app.request("POST", "/api/todos", r#"{"title": "x"}"#).0, status);
        assert!(app.todos().is_empty());
    }
}

#[test]
fn a_stored_database_opens() {
    let app = TodoApp::with_database("healthy", &sample_bytes("todo-1.sqlite3"));
    assert_eq!(app.todos()[0]["title"], "Kept");
}
