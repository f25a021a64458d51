use super::*;
use crate::qa::evidence::{ElementFacts, PageFacts};

fn shown(text: &str) -> ElementFacts {
    let visible_text = crate::support::text::fold_spaces(text);
    let (text_content, shown_text) = (text.into(), visible_text.to_uppercase());
    ElementFacts {
        visible: true,
        text_content,
        visible_text,
        shown_text,
        ..ElementFacts::default()
    }
}

fn unseen(text: &str) -> ElementFacts {
    ElementFacts { text_content: text.into(), ..ElementFacts::default() }
}

fn facts(elements: &[ElementFacts]) -> PageFacts {
    let url = "http://app.test/todos/7?tab=all&session=s3cret".into();
    PageFacts { url, title: " Todos ".into(), elements: elements.to_vec(), ..PageFacts::default() }
}

fn on(kind: &str, more: Value, elements: &[ElementFacts]) -> Judgement {
    let written = with(&json!({ "kind": kind, "selector": { "css": "p" } }), more);
    crate::qa::judge::page(&assertion(&written), &variables(), &facts(elements))
}

#[test]
fn the_raw_kinds_need_one_match_and_warn_if_it_is_hidden() {
    let check = |kind, expected: Value, elements: &[_]| {
        let judged = on(kind, json!({ "expected": expected }), elements);
        (judged.outcome, judged.warnings.len())
    };
    assert_eq!(check("equals", json!("a {{id}}"), &[shown("a 7")]), (Held, 0));
    assert_eq!(check("equals", json!("a"), &[unseen("a")]), (Held, 1));
    assert_eq!(check("equals", json!("a"), &[shown(" a")]), (Unmet, 0));
    assert_eq!(check("equals", json!(7), &[shown("7")]), (Unmet, 0));
    assert_eq!(check("contains", json!("a"), &[shown("cat"), shown("cat")]), (Unmet, 0));
    assert_eq!(check("contains", json!("a"), &[shown("cat")]), (Held, 0));
    assert_eq!(check("count", json!(2), &[shown("a"), unseen("a")]), (Held, 1));
    let no_attribute = |elements: &[_]| {
        on("attribute", json!({ "name": "x", "expected": null }), elements).outcome
    };
    assert_eq!([no_attribute(&[shown("")]), no_attribute(&[])], [Held, Unmet]);
}

#[test]
fn the_visible_kinds_take_only_what_a_person_sees() {
    let both =
        |elements: &[_]| ["visible", "hidden"].map(|kind| on(kind, json!({}), elements).outcome);
    assert_eq!(both(&[unseen("a"), shown("a")]), [Held, Unmet]);
    assert_eq!([both(&[unseen("a")]), both(&[])], [[Unmet, Held]; 2]);
    let text = |more, elements: &[_]| on("text", more, elements).outcome;
    assert_eq!(
        text(json!({ "expected": "café  au lait" }), &[unseen("x"), shown("cafe\u{301}\nau lait")]),
        Held
    );
    assert_eq!(text(json!({ "expected": "SAVE" }), &[shown("save")]), Held);
    assert_eq!(text(json!({ "expected": "" }), &[unseen("")]), Unmet);
    assert_eq!(text(json!({ "contains": "a" }), &[shown("a"), shown("a")]), Unmet);
    let every = json!({ "matches": "^\\d+$", "every": true });
    assert_eq!(text(every.clone(), &[shown("1"), shown("22")]), Held);
    assert_eq!([text(every.clone(), &[shown("1"), shown("x")]), text(every, &[])], [Unmet, Unmet]);
}

#[test]
fn nothing_is_absent_from_a_page_that_did_not_load() {
    let error_page =
        PageFacts { url: "chrome-error://chromewebdata/".into(), ..PageFacts::default() };
    let hidden = assertion(&json!({ "kind": "hidden", "selector": { "css": "p" } }));
    assert_eq!(crate::qa::judge::page(&hidden, &variables(), &error_page).outcome, Unknown);
}

#[test]
fn controls_are_read_live_and_a_password_is_not_shown() {
    let select = [ElementFacts {
        value: Some("fr".into()),
        value_label: Some("France".into()),
        ..shown("")
    }];
    let value = |expected, elements: &[_]| on("value", json!({ "expected": expected }), elements);
    assert_eq!(
        ["fr", "France", ""].map(|expected| value(expected, &select).outcome),
        [Held, Held, Unmet]
    );
    assert_eq!(value("", &[shown("")]).outcome, Unmet);
    let password = [ElementFacts { value: Some("hunter2".into()), secret: true, ..shown("") }];
    assert!(!format!("{:?}", value("", &password)).contains("hunter2"));
    let checkbox = [ElementFacts { checked: Some(false), enabled: true, ..shown("") }];
    let states = [
        json!({ "checked": false, "enabled": true }),
        json!({ "checked": true }),
        json!({ "expanded": false }),
    ];
    assert_eq!(states.map(|state| on("state", state, &checkbox).outcome), [Held, Unmet, Unmet]);
}

#[test]
fn the_url_and_title_are_compared_without_showing_the_query() {
    let check = |written: Value| {
        let judged = crate::qa::judge::page(&assertion(&written), &variables(), &facts(&[]));
        assert!(!format!("{judged:?}").contains("s3cret"));
        judged.outcome
    };
    assert_eq!(
        check(json!({ "kind": "url", "path": "/todos/{{id}}", "query": { "tab": "all" } })),
        Held
    );
    assert_eq!(check(json!({ "kind": "url", "path": "/todos" })), Unmet);
    assert_eq!(
        check(json!({ "kind": "url", "matches": "/todos/\\d", "query": { "tab": "x" } })),
        Unmet
    );
    assert_eq!(check(json!({ "kind": "title", "expected": "Todos" })), Held);
    assert_eq!(check(json!({ "kind": "title", "expected": "Todo" })), Unmet);
}

#[test]
fn a_capture_takes_the_first_group_or_the_whole() {
    let capture = |written: Value, elements: &[_]| {
        let judged = page_capture(
            "n",
            &serde_json::from_value(written).unwrap(),
            &variables(),
            &facts(elements),
        );
        judged.captures.first().map(|(_, value)| value.clone())
    };
    assert_eq!(capture(json!({ "url": "/todos/(\\d+)" }), &[]), Some(json!("7")));
    assert_eq!(capture(json!({ "url": "/users/(\\d+)" }), &[]), None);
    let from_text = json!({ "selector": { "css": "p" }, "matches": "\\d+" });
    assert_eq!(capture(from_text.clone(), &[shown("Order 12")]), Some(json!("12")));
    assert_eq!(capture(from_text, &[shown("1"), shown("2")]), None);
}
