use super::*;

fn read(more: Value, status: u16, response: Value) -> Judgement {
    let base = json!({ "path": "/todos", "records_path": "$.todos", "contains": { "id": "{{id}}", "title": "a" } });
    let wanted = serde_json::from_value(with(&base, more)).unwrap();
    crate::qa::judge::persistence(
        &wanted,
        &variables(),
        &exchange("GET /todos", Value::Null, status, response),
    )
}

#[test]
fn one_record_must_have_every_field() {
    let record = json!({ "id": 7, "title": "a" });
    let cases = [
        (json!({ "todos": [record] }), [Held, Unmet]),
        (json!({ "todos": [{ "id": "7", "title": "a" }] }), [Held, Unmet]),
        (json!({ "todos": [record, record] }), [Broken, Unmet]),
        (json!({ "todos": [{ "id": 7, "title": "b" }, { "id": 8, "title": "a" }] }), [Unmet, Held]),
        (json!({ "todos": [] }), [Unmet, Held]),
        (json!({ "todos": record }), [Held, Unknown]),
        (json!({ "todos": null }), [Unmet, Unknown]),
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
    assert_eq!([404, 500, 302].map(absent), [Unmet, Unmet, Unknown]);
    let gone = |status| {
        read(json!({ "contains": null, "expected_status": 404 }), status, Value::Null).outcome
    };
    assert_eq!([404, 200].map(gone), [Held, Unmet]);
    let by_query =
        |response| read(json!({ "absent": true, "query": "{ todos }" }), 200, response).outcome;
    assert_eq!(by_query(json!({ "todos": null })), Held);
    assert_eq!(by_query(json!({ "todos": null, "errors": [{ "message": "denied" }] })), Unknown);
}

#[test]
fn absence_that_could_mislead_blocks_or_warns() {
    let absent = |contains, more| {
        let response = with(&json!({ "todos": [{ "id": 8 }] }), more);
        let judged = read(json!({ "absent": true, "contains": contains }), 200, response);
        (judged.outcome, judged.warnings.len())
    };
    assert_eq!(absent(json!({ "id": "8" }), json!({})), (Unknown, 0));
    assert_eq!(absent(json!({ "idd": 8 }), json!({})), (Held, 1));
    for paging in [
        json!({ "next": "/p2" }),
        json!({ "total": 30 }),
        json!({ "pageInfo": { "hasNextPage": true } }),
    ] {
        assert_eq!(absent(json!({ "id": 7 }), paging), (Held, 1));
    }
    assert_eq!(absent(json!({ "id": 7 }), json!({ "next": null, "total": 1 })), (Held, 0));
}
