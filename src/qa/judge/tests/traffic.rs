use super::*;
use crate::qa::contract::ApiCall;
use crate::qa::model::evidence::{ConsoleEntry, Direction, Download, SocketMessage};

fn post() -> Value {
    json!({ "kind": "network", "method": "post", "path": "/todos", "expected_status": 201 })
}

#[test]
fn a_write_must_be_made_exactly_once_and_answered() {
    let good = || bare("POST /todos?x=1", 201);
    let cases = [
        (vec![good(), bare("GET /todos", 200)], Passed),
        (vec![], NotYet),
        (vec![bare("POST /todos/", 201)], NotYet),
        (vec![good(), good()], Failed),
        (vec![good(), unanswered(good(), Progress::Cancelled)], Failed),
        (vec![bare("POST /todos", 503)], Failed),
        (vec![unanswered(good(), Progress::Pending)], Unknown),
        (vec![unanswered(good(), Progress::Cancelled)], Unknown),
        (vec![unanswered(good(), Progress::Denied)], Unknown),
        (vec![unanswered(good(), Progress::Failed("net::ERR_EMPTY_RESPONSE".into()))], Unknown),
    ];
    for (exchanges, expected) in cases {
        assert_eq!(outcome(&post(), &exchanges), expected, "{exchanges:?}");
    }
    let twice = with(&post(), json!({ "count": 2 }));
    assert_eq!(
        [1, 2, 3].map(|count| outcome(&twice, &vec![good(); count])),
        [NotYet, Passed, Failed]
    );
}

#[test]
fn reads_may_repeat_and_the_latest_counts() {
    let get =
        json!({ "kind": "status", "method": "GET", "path": "/todos", "expected_status": 200 });
    let (good, bad) = (|| bare("GET /todos", 200), || bare("GET /todos", 500));
    assert_eq!(outcome(&get, &[good(), good(), unanswered(good(), Progress::Cancelled)]), Passed);
    assert_eq!(outcome(&get, &[good(), unanswered(good(), Progress::Pending)]), Passed);
    assert_eq!(outcome(&get, &[good(), bad()]), NotYet);
    assert_eq!(outcome(&get, &[bare("GET /todos?page=2", 500), good()]), NotYet);
    assert_eq!(
        outcome(&get, &[good(), unanswered(good(), Progress::Failed("reset".into()))]),
        Unknown
    );
    assert_eq!(outcome(&get, &[bad(), good()]), Passed);
}

#[test]
fn a_window_with_holes_shows_neither_a_count_nor_absence() {
    let none = json!({ "kind": "no_request", "method": "POST", "path": "/todos" });
    let gap = Traffic { gap: Some("lost".into()), ..window(&[]) };
    let unrecorded = vec![bare("POST /todos", 201)];
    for mut seen in [gap, Traffic { unrecorded, ..window(&[]) }] {
        assert_eq!([on(&none, &seen).outcome, on(&post(), &seen).outcome], [Unknown, Unknown]);
        seen.exchanges.push(bare("POST /todos", 201));
        assert_eq!([on(&none, &seen).outcome, on(&post(), &seen).outcome], [Failed, Unknown]);
    }
}

#[test]
fn a_body_is_needed_only_by_the_assertion_that_reads_it() {
    let lost = [Exchange {
        response_body: Body::Unavailable("evidence_body_limit"),
        ..bare("POST /todos", 201)
    }];
    assert_eq!(outcome(&post(), &lost), Passed);
    assert_eq!(outcome(&with(&post(), json!({ "response_contains": { "a": 1 } })), &lost), Unknown);
}

#[test]
fn json_matches_as_a_subset_with_its_types() {
    let cases = [
        (json!({ "a": { "b": 1 } }), json!({ "a": { "b": 1.0, "c": 2 } }), Passed),
        (
            json!({ "a": "{{id}}", "b": "{{id}}", "c": "{{from_url}}" }),
            json!({ "a": 7, "b": "7", "c": 7 }),
            Passed,
        ),
        (json!({ "a": "{{id}}" }), json!({ "a": "07" }), Failed),
        (json!({ "a": "7" }), json!({ "a": 7 }), Failed),
        (json!({ "a": true }), json!({ "a": 1 }), Failed),
        (json!({ "a": null }), json!({}), Failed),
        (json!({ "a": [1] }), json!({ "a": [1, 2] }), Failed),
        (json!({ "a": 9007199254740993_u64 }), json!({ "a": 9007199254740992_u64 }), Failed),
        (json!({ "a": 1 }), json!("a=1"), Failed),
        (json!({ "a": "{{later}}" }), json!({ "a": 1 }), Unknown),
    ];
    for (wanted, sent, expected) in cases {
        let written = with(&post(), json!({ "payload_contains": wanted }));
        assert_eq!(
            outcome(&written, &[exchange("POST /todos", sent, 201, json!({}))]),
            expected,
            "{wanted}"
        );
    }
}

#[test]
fn any_subset_of_a_value_matches_and_any_changed_leaf_does_not() {
    fn tree(random: &mut fastrand::Rng, depth: u8) -> Value {
        match random.u8(..if depth == 0 { 3 } else { 5 }) {
            0 => json!(random.u8(..3)),
            1 => json!(random.u8(..3).to_string()),
            2 => json!(random.bool()),
            3 => (0..random.u8(1..3)).map(|_| tree(random, depth - 1)).collect(),
            _ => (0..random.u8(1..4))
                .map(|key| (format!("k{key}"), tree(random, depth - 1)))
                .collect(),
        }
    }
    fn subset(value: &Value, random: &mut fastrand::Rng) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| subset(item, random)).collect(),
            Value::Object(all) => {
                all.iter().take(random.usize(1..4)).map(|(k, v)| (k, subset(v, random))).collect()
            }
            leaf => leaf.clone(),
        }
    }
    fn spoil(value: &mut Value) {
        match value {
            Value::Array(items) => spoil(items.last_mut().unwrap()),
            Value::Object(fields) => spoil(fields.values_mut().next_back().unwrap()),
            leaf => *leaf = json!(leaf.to_string()),
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let response = json!({ "root": tree(&mut random, 3) });
        let mut wanted = subset(&response, &mut random);
        let seen = [exchange("POST /todos", Value::Null, 201, response)];
        assert_eq!(outcome(&with(&post(), json!({ "response_contains": wanted })), &seen), Passed);
        spoil(&mut wanted);
        assert_eq!(outcome(&with(&post(), json!({ "response_contains": wanted })), &seen), Failed);
    }
}

#[test]
fn forms_match_as_text() {
    let part = |head: &str, text: &str| {
        format!("--B\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n")
    };
    let multipart = [
        part("name=\"user[name]\"", "Zoë\r\nB"),
        part("name=\"n\"", "3"),
        part("name=\"tag\"", "a"),
        part("name=\"tag\"", ""),
        part("name=\"file\"; filename=\"a.png\"\r\nContent-Type: image/png", "bytes"),
    ];
    let encoded = "user%5Bname%5D=Zo%C3%AB%0D%0AB&n=3&tag=a&tag=&file=a.png";
    let bodies = [
        ("application/x-www-form-urlencoded; charset=UTF-8", encoded.to_owned()),
        ("multipart/form-data; boundary=B", multipart.concat() + "--B--\r\n"),
    ];
    for (content_type, text) in bodies {
        let mut sent = [exchange("POST /todos", json!(text), 201, Value::Null)];
        sent[0].request_headers.insert("content-type".into(), content_type.into());
        let check = |fields| outcome(&with(&post(), json!({ "payload_contains": fields })), &sent);
        assert_eq!(
            check(json!({ "user[name]": "Zoë\nB", "n": 3, "tag": ["a", ""], "file": "a.png" })),
            Passed
        );
        assert_eq!([check(json!({ "n": "03" })), check(json!({ "tag": "a" }))], [Failed, Failed]);
    }
}

#[test]
fn query_headers_and_wildcards_choose_the_request() {
    let more = json!({ "path": "/é/*", "query": { "q": "a b" }, "headers": { "X-Role": "admin" } });
    let check = |request, role: &str| {
        let mut sent = bare(request, 201);
        sent.request_headers.insert("x-role".into(), role.into());
        outcome(&with(&post(), more.clone()), &[sent])
    };
    assert_eq!(check("POST /%C3%A9/1?z=1&q=a+b", "admin"), Passed);
    let others = [
        check("POST /é/1?q=a", "admin"),
        check("POST /é/1?q=a+b", "guest"),
        check("POST /é/1/2?q=a+b", "admin"),
        check("POST /é/?q=a+b", "admin"),
    ];
    assert_eq!(others, [NotYet; 4]);
}

#[test]
fn graphql_is_told_apart_by_operation_and_fails_on_errors() {
    let add = with(&post(), json!({ "path": "/gql", "graphql": "Add", "expected_status": 200 }));
    let (mutation, query) =
        (json!({ "query": "mutation Add { a }" }), json!({ "query": "query List { a }" }));
    let call = |payload: &Value, response| exchange("POST /gql", payload.clone(), 200, response);
    let (fine, failed) = (json!({ "data": {} }), json!({ "errors": [{ "message": "no" }] }));
    let list = || call(&query, fine.clone());
    assert_eq!(outcome(&add, &[list(), call(&mutation, fine.clone()), list()]), Passed);
    assert_eq!(outcome(&add, &[call(&mutation, failed.clone())]), Failed);
    assert_eq!(outcome(&add, &[call(&json!([query, mutation]), json!([failed, fine]))]), Passed);
    assert_eq!(outcome(&add, &[call(&json!([mutation, mutation]), json!([fine, fine]))]), Failed);
    let refused = with(&add, json!({ "response_contains": failed }));
    assert_eq!(outcome(&refused, &[call(&mutation, failed.clone())]), Passed);
    assert_eq!(outcome(&with(&add, json!({ "graphql": "List" })), &[list(), list()]), Passed);
    let none = json!({ "kind": "no_request", "method": "POST", "path": "/gql", "graphql": "Add" });
    let unread = Exchange { request_body: Body::Unavailable("request_body_unavailable"), ..list() };
    assert_eq!([outcome(&none, &[list()]), outcome(&none, &[unread])], [Passed, Unknown]);
    assert_eq!([is_write(&list()), is_write(&call(&mutation, fine.clone()))], [false, true]);
}

#[test]
fn a_response_must_meet_its_schema() {
    let written = with(
        &post(),
        json!({ "response_schema": { "properties": { "id": { "type": "integer" } } } }),
    );
    let check =
        |response| outcome(&written, &[exchange("POST /todos", Value::Null, 201, response)]);
    assert_eq!(
        [json!({ "id": 1 }), json!({ "id": "1" }), json!("<html>")].map(check),
        [Passed, Failed, Failed]
    );
}

#[test]
fn a_capture_is_owned_only_if_the_server_took_the_run_id() {
    let capturing = with(&post(), json!({ "capture": { "new": "$.id" } }));
    let declaring = with(&capturing, json!({ "payload_contains": { "t": "{{run_id}}" } }));
    let created = exchange("POST /todos", json!({ "t": "RUN" }), 201, json!({ "id": 8 }));
    let effects = |written, exchange: &Exchange| {
        let judged = on(written, &window(std::slice::from_ref(exchange)));
        (judged.captures, judged.wrote_run_id, judged.owns_captures)
    };
    let captured = || vec![("new".to_owned(), json!(8))];
    assert_eq!(effects(&declaring, &created), (captured(), true, true));
    assert_eq!(effects(&capturing, &created), (captured(), true, false));
    assert_eq!(
        effects(&declaring, &Exchange { stubbed: true, ..created.clone() }),
        (captured(), false, false)
    );
    assert_eq!(
        effects(&declaring, &Exchange { response_body: body(json!({})), ..created.clone() }),
        (vec![], false, false)
    );
    let call = ApiCall { capture: [("new".into(), "$.id".into())].into(), ..ApiCall::default() };
    assert!(api_call(&call, &variables(), &created).owns_captures);
    assert_eq!(api_call(&call, &variables(), &bare("POST /todos", 403)).outcome, Failed);
}

#[test]
fn no_request_does_not_pass_on_a_slip_in_its_path() {
    let check = |path, request| {
        outcome(
            &json!({ "kind": "no_request", "method": "POST", "path": path }),
            &[bare(request, 200)],
        )
    };
    assert_eq!(check("/api/todos", "POST /api/todos"), Failed);
    assert_eq!(check("/api/todo", "POST /api/todos"), Unknown);
    assert_eq!(check("/api/todos", "POST /api/todos/"), Unknown);
    assert_eq!(check("/api/todo", "GET /api/todos"), Passed);
    assert_eq!(check("/todos/1001", "POST /todos/1002"), Passed);
    assert_eq!(check("/api/todos", "GET /api/todos"), Passed);
}

#[test]
fn socket_messages_match_by_direction_and_content() {
    let messages = vec![SocketMessage {
        direction: Direction::Received,
        text: r#"{"id":7,"type":"added"}"#.into(),
    }];
    let seen = Traffic { messages, ..window(&[]) };
    let check = |direction, contains: Value| {
        let written = |absent| json!({ "kind": "websocket", "direction": direction, "contains": contains, "absent": absent });
        [false, true].map(|absent| on(&written(absent), &seen).outcome)
    };
    assert_eq!(check("received", json!("added")), [Passed, Failed]);
    assert_eq!(check("received", json!({ "id": "{{id}}" })), [Passed, Failed]);
    assert_eq!(check("received", json!({ "id": "7" })), [NotYet, Unknown]);
    assert_eq!(check("sent", json!("added")), [NotYet, Passed]);
}

#[test]
fn a_download_must_have_finished_with_the_right_content() {
    let abc = "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD";
    let written = json!({ "kind": "download", "name": "a-*.csv", "contains": "bc", "sha256": abc });
    let check = |name: &str, content: Option<&str>| {
        let downloads = vec![Download {
            name: name.into(),
            content: content.map(|text| body(json!(text))),
            media_type: String::new(),
        }];
        on(&written, &Traffic { downloads, ..window(&[]) }).outcome
    };
    let found = [
        check("a-1.csv", Some("abc")),
        check("a-1.csv", Some("abcd")),
        check("a-1.csv", None),
        check("a-1xcsv", Some("abc")),
    ];
    assert_eq!(found, [Passed, Failed, Unknown, NotYet]);
}

#[test]
fn errors_count_unless_they_are_ignored() {
    let written = json!({ "kind": "no_errors", "ignore": ["/noise"] });
    let logged = |level: &str, url: &str| {
        let console = vec![ConsoleEntry {
            level: level.into(),
            text: "boom".into(),
            url: url.into(),
            lineage: Default::default(),
            foreign: false,
        }];
        on(&written, &Traffic { console, ..window(&[]) }).outcome
    };
    assert_eq!(
        [
            logged("exception", ""),
            logged("error", ""),
            logged("warning", ""),
            logged("error", "/noise.js")
        ],
        [Failed, Failed, Passed, Passed]
    );
    let answers = [bare("GET /a", 500), bare("GET /noise", 500), bare("GET /a", 404)];
    assert_eq!(answers.map(|exchange| outcome(&written, &[exchange])), [Failed, Passed, Passed]);
    let open = ["POST /a", "GET /poll"]
        .map(|request| outcome(&written, &[unanswered(bare(request, 0), Progress::Pending)]));
    assert_eq!(open, [Unknown, Passed]);
}
