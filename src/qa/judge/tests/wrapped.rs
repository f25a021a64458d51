use super::*;

fn network(request: &str, more: Value) -> Value {
    let (method, path) = request.split_once(' ').unwrap();
    with(
        &json!({ "kind": "network", "method": method, "path": path, "expected_status": 200 }),
        more,
    )
}

fn never(request: &str, graphql: Option<&str>) -> Value {
    let (method, path) = request.split_once(' ').unwrap();
    json!({ "kind": "no_request", "method": method, "path": path, "graphql": graphql })
}

fn post(path: &str, payload: Value, response: Value) -> Exchange {
    exchange(&format!("POST {path}"), payload, 200, response)
}

fn form(text: &str) -> Exchange {
    headed(
        post("/notes/7", json!(text), json!({})),
        "content-type",
        "application/x-www-form-urlencoded",
    )
}

#[test]
fn a_method_override_is_both_the_post_and_what_it_asks_for() {
    let plain = || bare("POST /notes/7", 200);
    let overridden = [
        form("_method=delete"),
        form("_method=patch&_method=DELETE"),
        post("/notes/7", json!({ "_method": "DELETE" }), json!({})),
        bare("POST /notes/7?_method=DELETE", 200),
        headed(plain(), "x-http-method-override", "DELETE"),
    ];
    let stub = serde_json::from_value(json!({ "method": "DELETE", "path": "/notes/*" })).unwrap();
    let checks = [
        never("DELETE /notes/*", None),
        network("DELETE /notes/7", json!({})),
        network("POST /notes/7", json!({})),
    ];
    let all =
        |sent: &Exchange| checks.each_ref().map(|check| outcome(check, std::slice::from_ref(sent)));
    for sent in overridden {
        assert_eq!(
            (all(&sent), stub_matches(&stub, &sent)),
            ([Failed, Passed, Passed], true),
            "{sent:?}"
        );
    }
    for sent in [plain(), form("_method=patch")] {
        assert_eq!((all(&sent), stub_matches(&stub, &sent)), ([Passed, NotYet, Passed], false));
    }
    let unread = Exchange { request_body: Body::Unavailable("evidence_body_limit"), ..form("") };
    assert_eq!(outcome(&checks[0], &[unread]), Unknown);
}

#[test]
fn each_procedure_of_a_batch_has_its_own_payload_status_and_answer() {
    let saved = json!({ "result": { "data": { "id": 1 } } });
    let refused = json!({ "error": { "json": { "data": { "httpStatus": 403 } } } });
    let inputs = json!({ "0": { "title": "a" }, "1": { "id": 2 } });
    let seen =
        [exchange("POST /trpc/note.save,note.drop?batch=1", inputs, 207, json!([saved, refused]))];
    let save = |more| network("POST /trpc/note.save", more);
    let cases = [
        (save(json!({ "payload_contains": { "title": "a" }, "response_contains": saved })), Passed),
        (save(json!({ "payload_contains": { "id": 2 } })), Failed),
        (network("POST /trpc/note.drop", json!({})), Failed),
        (network("POST /trpc/note.drop", json!({ "expected_status": 403 })), Passed),
        (network("POST /trpc/note.save,note.drop", json!({ "expected_status": 207 })), Passed),
        (never("POST /trpc/note.drop", None), Failed),
        (never("POST /trpc/note.pin", None), Passed),
    ];
    for (check, expected) in cases {
        assert_eq!(outcome(&check, &seen), expected, "{check}");
    }
    let twice = post("/trpc/note.save,note.save?batch=1", json!({}), json!([saved, saved]));
    assert_eq!(outcome(&save(json!({})), &[twice]), Failed);
    let alone = [post("/trpc/note.save?batch=1", json!({ "0": { "title": "a" } }), json!([saved]))];
    let as_sent = json!({ "payload_contains": { "0": { "title": "a" } }, "capture": { "n": "$[0].result.data.id" } });
    let as_called = json!({ "payload_contains": { "title": "a" } });
    assert_eq!([as_sent, as_called].map(|more| outcome(&save(more), &alone)), [Passed, Passed]);
}

#[test]
fn a_request_inside_another_counts_in_a_batch_and_blocks_elsewhere() {
    let requests = json!({ "requests": [
        { "id": "a", "method": "GET", "url": "/api/notes" },
        { "id": "b", "method": "DELETE", "url": "/api/notes/7" },
    ] });
    let answers =
        json!({ "responses": [{ "id": "b", "status": 200 }, { "id": "a", "status": 404 }] });
    let batch = [post("/api/$batch", requests.clone(), answers)];
    let forbidden = never("DELETE /api/notes/*", None);
    assert_eq!(
        [outcome(&forbidden, &batch), outcome(&network("DELETE /api/notes/7", json!({})), &batch)],
        [Failed, Passed]
    );
    let alike = [
        post("/api/queue", requests, json!({})),
        post("/batch", json!([{ "method": "DELETE", "relative_url": "notes/7" }]), json!([])),
        post(
            "/api/$batch",
            json!("--b\r\n\r\nDELETE /api/notes/7 HTTP/1.1\r\n\r\n--b--"),
            json!({}),
        ),
    ];
    assert_eq!(alike.clone().map(|sent| outcome(&forbidden, &[sent])), [Unknown; 3]);
    assert_eq!(outcome(&never("DELETE /api/users/*", None), &alike), Passed);
}

#[test]
fn an_operation_that_cannot_be_told_from_the_forbidden_one_blocks() {
    let hashed = json!({ "extensions": { "persistedQuery": { "sha256Hash": "77aa" } } });
    let cases = [
        ("/gql", json!({ "documentId": "77aa", "variables": {} }), Unknown),
        ("/gql", hashed.clone(), Unknown),
        ("/gql", json!("77aa"), Unknown),
        ("/gql", json!({ "query": "mutation { drop }" }), Unknown),
        ("/gql", json!([{ "query": "query A { a }" }, hashed]), Unknown),
        ("/gql?operationName=Drop", hashed.clone(), Failed),
        ("/gql?operationName=Drop", json!({ "documentId": "77aa" }), Failed),
        ("/gql?operationName=Pin", hashed.clone(), Passed),
        ("/gql", json!({ "query": "{ notes }" }), Passed),
        ("/other", hashed, Passed),
    ];
    for (path, payload, expected) in cases {
        let seen = [post(path, payload.clone(), json!({}))];
        assert_eq!(outcome(&never("POST /gql", Some("Drop")), &seen), expected, "{path} {payload}");
    }
}

#[test]
fn the_miss_of_a_persisted_query_is_no_write_and_errors_fail_with_no_name_given() {
    let hashed = json!({ "operationName": "Add", "extensions": { "persistedQuery": {} } });
    let whole = with(&hashed, json!({ "query": "mutation Add { a }" }));
    let miss = |status| {
        exchange(
            "POST /gql",
            hashed.clone(),
            status,
            json!({ "errors": [{ "message": "PersistedQueryNotFound" }] }),
        )
    };
    let done = || post("/gql", whole.clone(), json!({ "data": {} }));
    let refused = json!({ "errors": [{ "message": "no" }] });
    for check in
        [network("POST /gql", json!({})), network("POST /gql", json!({ "graphql": "Add" }))]
    {
        let unread =
            Exchange { progress: Progress::Pending, response_body: Body::Empty, ..miss(404) };
        let cases = [
            (vec![miss(200), done()], Passed),
            (vec![miss(404), done()], Passed),
            (vec![unread], Unknown),
            (vec![miss(200)], NotYet),
            (vec![miss(200), done(), done()], Failed),
            (vec![post("/gql", hashed.clone(), refused.clone())], Failed),
            (vec![post("/gql", json!([whole]), json!([refused]))], Failed),
        ];
        for (seen, expected) in cases {
            assert_eq!(outcome(&check, &seen), expected, "{seen:?}");
        }
    }
    let plain = post("/gql", json!({ "id": 1, "title": "a" }), refused);
    assert_eq!(outcome(&network("POST /gql", json!({})), &[plain]), Passed);
}

#[test]
fn a_procedure_of_a_streamed_batch_has_its_own_status_and_answer() {
    let lines = [
        r#"{"0":[[0],[null,0,0]],"1":[[0],[null,0,1]],"2":[[0],[null,0,4]]}"#,
        r#"[1,0,[[{"error":{"message":"no","data":{"httpStatus":409}}}]]]"#,
        r#"[0,0,[[{"result":0}],["result",0,2]]]"#,
        r#"[2,0,[[{"data":0}],["data",0,3]]]"#,
        r#"[3,0,[[{"id":7}]]]"#,
        r#"[4,0,[[0],[null,0,4]]]"#,
    ];
    let transformed = lines.map(|line| format!(r#"{{"json":{line}}}"#));
    for stream in [lines.join("\n"), transformed.join("\n")] {
        let sent = exchange("POST /trpc/a,b,c?batch=1", json!({}), 200, stream.into());
        let seen = [headed(sent, "trpc-accept", "application/jsonl")];
        let check = |path, status| json!({ "kind": "network", "method": "POST", "path": path, "expected_status": status });
        let answer = json!({ "response_contains": { "result": { "data": { "id": 7 } } } });
        let checks = [
            with(&check("/trpc/a", 200), answer),
            check("/trpc/b", 200),
            check("/trpc/b", 409),
            check("/trpc/c", 200),
        ];
        assert_eq!(checks.map(|check| outcome(&check, &seen)), [Passed, Failed, Passed, Unknown]);
    }
}

#[test]
fn a_request_that_a_server_may_route_as_the_forbidden_one_blocks() {
    let none = json!({ "kind": "no_request", "method": "DELETE", "path": "/notes/7" });
    let cases = [
        ("GET /notes/7?_method=DELETE", Unknown),
        ("DELETE /notes/7.json", Unknown),
        ("DELETE /notes/7;jsessionid=a1", Unknown),
        ("GET /notes/7?_method=PUT", Passed),
        ("DELETE /notes/8.json", Passed),
    ];
    for (request, expected) in cases {
        assert_eq!(outcome(&none, &[bare(request, 200)]), expected, "{request}");
    }
}

#[test]
fn queries_beside_a_mutation_are_not_counted_as_writes() {
    let check =
        json!({ "kind": "network", "method": "POST", "path": "/gql", "expected_status": 200 });
    let sent = |query| exchange("POST /gql", json!({ "query": query }), 200, json!({ "data": {} }));
    let (write, read) = (|| sent("mutation { a }"), || sent("{ a }"));
    assert_eq!(outcome(&check, &[read(), write(), read()]), Passed);
    assert_eq!(outcome(&check, &[write(), read(), write()]), Failed);
    assert_eq!(outcome(&with(&check, json!({ "count": 2 })), &[write(), read()]), Passed);
}
