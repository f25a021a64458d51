use super::*;
use crate::qa::contract::exact_json;
use crate::qa::model::evidence::{Direction, Download, SocketMessage};

fn check(field: &str, wanted: Value, seen: &Exchange) -> Judgement {
    let base = json!({ "kind": "network", "method": "POST", "path": "/a", "expected_status": 200 });
    on(&with(&base, json!({ field: wanted })), &window(std::slice::from_ref(seen)))
}

#[test]
fn a_list_is_matched_item_by_item() {
    let list = json!([{ "title": "Ada", "n": 1 }, "x"]);
    let seen = exchange("POST /a", list.clone(), 200, list);
    for field in ["payload_contains", "response_contains"] {
        let wanted = [
            json!([{ "title": "Ada" }, "x"]),
            json!([{ "title": "Bo" }, "x"]),
            json!([{}]),
            json!({ "title": "Ada" }),
        ];
        assert_eq!(
            wanted.map(|wanted| check(field, wanted, &seen).outcome),
            [Passed, Failed, Failed, Failed]
        );
    }
}

#[test]
fn ids_keep_every_digit() {
    const ID: &str = "94001118992234567890121";
    let text = json!(format!(r#"{{"id":{ID}}}"#));
    let seen = exchange("POST /a", text.clone(), 200, text);
    let sent = |id: &str| {
        let wanted = exact_json::parse(&format!(r#"{{"id":{id}}}"#)).unwrap();
        check("payload_contains", wanted, &seen).outcome
    };
    assert_eq!(
        [ID, "94001118992234567890120", "9.400111899223457e22"].map(sent),
        [Passed, Failed, Failed]
    );
    let judged = check("capture", json!({ "new": "$.id" }), &seen);
    let mut variables = variables();
    variables.capture("new", judged.captures[0].1.clone());
    assert_eq!(variables.expand("/a/{{new}}").unwrap(), format!("/a/{ID}"));
    assert_eq!(
        exact_json::to_text(&variables.expand_json(&json!(["{{new}}"])).unwrap()),
        format!("[{ID}]")
    );
    assert_eq!(judged.observed["response"]["id"], ID);
    let schema = json!({ "properties": { "id": { "type": "integer" } } });
    assert_eq!(check("response_schema", schema, &seen).outcome, Passed);
    let float = exchange("POST /a", json!(r#"{"id":9007199254740992.0}"#), 200, Value::Null);
    assert_eq!(
        check("payload_contains", json!({ "id": 9007199254740993_u64 }), &float).outcome,
        Failed
    );
}

#[test]
fn a_body_is_read_in_its_charset() {
    let part = b"--B\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\nM\xfcller\r\n--B--";
    let cases: [(&str, &[u8], _); 4] = [
        ("application/json; charset=ISO-8859-1", b"{\"n\":\"M\xfcller\"}", None),
        ("application/x-www-form-urlencoded;charset=\"windows-1252\"", b"n=M%FCller", None),
        ("application/x-www-form-urlencoded", b"n=M%FCller", Some(encoding_rs::WINDOWS_1252)),
        ("multipart/form-data; boundary=B", part, Some(encoding_rs::WINDOWS_1252)),
    ];
    for (kind, bytes, form_charset) in cases {
        let sent = Exchange {
            request_body: Body::Bytes(bytes.into()),
            form_charset,
            ..bare("POST /a", 200)
        };
        let seen = headed(sent, "content-type", kind);
        let found = ["Müller", "Möller"]
            .map(|name| check("payload_contains", json!({ "n": name }), &seen).outcome);
        assert_eq!(found, [Passed, Failed], "{kind}");
    }
    let seen = Exchange {
        response_headers: Headers::from([(
            "content-type".into(),
            "text/json; charset=shift_jis".into(),
        )]),
        response_body: Body::Bytes(b"{\"n\":\"\x93\x8c\"}"[..].into()),
        ..bare("POST /a", 200)
    };
    assert_eq!(check("response_contains", json!({ "n": "東" }), &seen).outcome, Passed);
}

#[test]
fn a_multipart_form_has_its_names_and_file_names_unless_it_is_cut_off() {
    let parts: [&[u8]; 4] = [
        b"--a=b\r\nContent-Disposition: form-data; name=\"gr\xf6\xdfe\"\r\n\r\n1\r\n2\r\n",
        b"--a=b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"%22\xe4%22\"\r\n\r\n\r\n",
        b"--a=b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"\"\r\n\r\n\xff\0\r\n",
        b"--a=b--\r\n",
    ];
    let read = |parts: &[&[u8]]| {
        let sent = Exchange {
            request_body: Body::Bytes(parts.concat().into()),
            form_charset: Some(encoding_rs::WINDOWS_1252),
            ..bare("POST /a", 200)
        };
        payload_json(&headed(sent, "content-type", "multipart/form-data; boundary=a=b"))
    };
    assert_eq!(read(&parts), json!({ "größe": "1\r\n2", "f": ["\"ä\"", ""] }));
    assert_eq!(read(&parts[3..]), json!({}));
    assert_eq!([read(&parts[..1]), read(&parts[..3])], [Value::Null, Value::Null]);
}

#[test]
fn a_download_is_read_in_its_charset_or_blocks() {
    let cases: [(&str, &[u8], _); 4] = [
        ("text/csv; charset=windows-1252", b"Zo\xeb", Passed),
        ("", b"\xff\xfeZ\0o\0\xeb\0", Passed),
        ("text/csv", b"Zo\xeb", Unknown),
        ("text/csv", b"Zoe", Failed),
    ];
    for (media_type, bytes, expected) in cases {
        let file = Download {
            name: "a".into(),
            content: Some(Body::Bytes(bytes.into())),
            media_type: media_type.into(),
        };
        let seen = Traffic { downloads: vec![file], ..window(&[]) };
        assert_eq!(
            on(&json!({ "kind": "download", "name": "a", "contains": "Zoë" }), &seen).outcome,
            expected
        );
    }
}

#[test]
fn a_message_that_is_not_json_blocks_absence_only_if_it_could_match() {
    let absent = |contains: Value, text: &str| {
        let messages = vec![SocketMessage { direction: Direction::Sent, text: text.into() }];
        let written = json!({ "kind": "websocket", "direction": "sent", "contains": contains, "absent": true });
        on(&written, &Traffic { messages, ..window(&[]) }).outcome
    };
    let texts = ["ping", r#"42["note",{"do":"pin"}]"#, r#"42["note",{"do":"drop"}]"#, "\u{8}\u{2}"];
    assert_eq!(
        texts.map(|text| absent(json!({ "do": "drop" }), text)),
        [Passed, Passed, Unknown, Unknown]
    );
    assert_eq!(absent(json!("Zoë"), r#"{"n":"Zo\u00eb"}"#), Failed);
}

#[test]
fn a_number_is_not_found_inside_a_longer_or_a_negative_one() {
    let found = |part: &str, text: &str| {
        let content = Some(Body::Bytes(text.as_bytes().into()));
        let seen = Traffic {
            messages: vec![SocketMessage { direction: Direction::Sent, text: text.into() }],
            downloads: vec![Download { name: "a".into(), content, media_type: String::new() }],
            ..window(&[])
        };
        let checks = [
            json!({ "kind": "websocket", "direction": "sent", "contains": part }),
            json!({ "kind": "download", "name": "a", "contains": part }),
        ];
        checks.map(|check| on(&check, &seen).outcome == Passed)
    };
    for (part, text) in [("id:7", "id:71"), ("5", "15"), ("5", "0.5"), ("5", "5.2"), ("5", "a,-5")]
    {
        assert_eq!(found(part, text), [false; 2], "{part} in {text}");
        assert_eq!(found(part, &format!("{text} é {part}.")), [true; 2], "{part} after {text}");
    }
    for (part, text) in [("5", "4,5,120"), ("20", "INV-20"), ("-5", "a,-5"), ("1,1", "11,1,1")] {
        assert_eq!(found(part, text), [true; 2], "{part} in {text}");
    }
}
