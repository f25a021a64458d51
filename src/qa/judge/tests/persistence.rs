use super::*;

fn read(more: Value, status: u16, response: Value) -> Judgement {
    let base = json!({ "path": "/todos", "records_path": "$.todos", "contains": { "id": "{{id}}", "title": "a" } });
    look_up(with(&base, more), |_| exchange("GET /todos", Value::Null, status, response.clone())).0
}

#[test]
fn one_record_must_have_every_field() {
    let record = json!({ "id": 7, "title": "a" });
    let cases = [
        (json!({ "todos": [record] }), [Passed, NotYet]),
        (json!({ "todos": [{ "id": "7", "title": "a" }] }), [Passed, NotYet]),
        (json!({ "todos": [record, record] }), [Failed, NotYet]),
        (
            json!({ "todos": [{ "id": 7, "title": "b" }, { "id": 8, "title": "a" }] }),
            [NotYet, Passed],
        ),
        (json!({ "todos": [] }), [NotYet, Passed]),
        (json!({ "todos": record }), [Passed, Unknown]),
        (json!({ "todos": null }), [NotYet, Unknown]),
        (json!({ "todos": [7] }), [Unknown, Unknown]),
        (json!({ "items": [record] }), [Unknown, Unknown]),
        (json!("<html>Sign in</html>"), [Unknown, Unknown]),
    ];
    for (response, expected) in cases {
        let found = [false, true]
            .map(|absent| read(json!({ "absent": absent }), 200, response.clone()).outcome);
        assert_eq!(found, expected, "{response}");
    }
}

#[test]
fn a_failed_read_never_shows_absence() {
    let absent = |status| read(json!({ "absent": true }), status, json!({ "todos": [] })).outcome;
    assert_eq!([404, 500, 302, 401, 403].map(absent), [NotYet, NotYet, Unknown, Unknown, Unknown]);
    let gone = |status| {
        read(json!({ "contains": null, "expected_status": 404 }), status, Value::Null).outcome
    };
    assert_eq!([404, 200, 401].map(gone), [Passed, NotYet, Unknown]);
    let refusal = json!({ "contains": null, "expected_status": 403 });
    assert_eq!(read(refusal, 403, Value::Null).outcome, Passed);
    let by_query =
        |response| read(json!({ "absent": true, "query": "{ todos }" }), 200, response).outcome;
    assert_eq!(by_query(json!({ "todos": null })), Passed);
    assert_eq!(by_query(json!({ "todos": null, "errors": [{ "message": "denied" }] })), Unknown);
}

#[test]
fn absence_that_any_app_would_show_blocks() {
    let todos = json!({ "todos": [{ "id": 8, "by": { "name": "a" }, "for": null }, { "id": 9, "tag": "x" }] });
    let cases = [
        (json!({ "id": 7 }), Passed),
        (json!({ "tag": "y", "by": { "name": "b" }, "for": { "name": "b" } }), Passed),
        (json!({ "id": "8" }), Unknown),
        (json!({ "idd": 8 }), Unknown),
        (json!({ "by": { "nam": "a" } }), Unknown),
        (json!({ "tag": { "name": "x" } }), Unknown),
    ];
    for (contains, expected) in cases {
        let judged = read(json!({ "absent": true, "contains": contains }), 200, todos.clone());
        assert_eq!(judged.outcome, expected, "{contains}");
    }
}
