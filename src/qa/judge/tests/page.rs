use super::*;
use crate::qa::model::evidence::{ChosenOption, ElementFacts, PageFacts};

fn shown(text: &str) -> ElementFacts {
    let visible_text = crate::support::text::fold_spaces(text);
    let (text_content, other_texts) = (text.into(), vec![visible_text.to_uppercase()]);
    ElementFacts {
        visible: true,
        text_content,
        visible_text,
        other_texts,
        ..ElementFacts::default()
    }
}

fn unseen(text: &str) -> ElementFacts {
    ElementFacts { text_content: text.into(), ..ElementFacts::default() }
}

fn covered(text: &str) -> ElementFacts {
    ElementFacts { doubtful: true, doubtful_texts: vec![text.into()], ..ElementFacts::default() }
}

fn facts(elements: &[ElementFacts]) -> PageFacts {
    let url = "http://app.test/todos/7?tab=all&session=s3cret".into();
    PageFacts { url, title: " Todos ".into(), elements: elements.to_vec(), ..PageFacts::default() }
}

fn on(kind: &str, more: Value, elements: &[ElementFacts]) -> Judgement {
    let written = with(&json!({ "kind": kind, "selector": { "css": "p" } }), more);
    crate::qa::judge::page(&page_check(&written), &variables(), &facts(elements))
}

#[test]
fn the_raw_kinds_take_the_one_match_that_is_seen() {
    let check = |kind, expected: Value, elements: &[_]| {
        on(kind, json!({ "expected": expected }), elements).outcome
    };
    assert_eq!(check("equals", json!("a {{id}}"), &[shown("a 7"), unseen("b")]), Passed);
    assert_eq!(check("equals", json!("a"), &[unseen("a")]), NotYet);
    assert_eq!(
        check("equals", json!("a"), &[ElementFacts { never_drawn: true, ..unseen("a") }]),
        Passed
    );
    assert_eq!(
        [unseen(""), unseen("a"), covered("a")].map(|one| check("equals", json!(""), &[one])),
        [Passed, NotYet, NotYet]
    );
    assert_eq!(check("equals", json!("a"), &[shown(" a")]), NotYet);
    assert_eq!(check("equals", json!(7), &[shown("7")]), NotYet);
    assert_eq!(check("contains", json!("a"), &[shown("cat"), shown("cat")]), NotYet);
    assert_eq!(check("contains", json!("a"), &[shown("cat")]), Passed);
    assert_eq!(check("contains", json!("5"), &[shown("15")]), NotYet);
    let cells = ElementFacts { text_content: "53".into(), ..shown("5 3") };
    assert_eq!(check("contains", json!("5"), &[cells]), Passed);
    assert_eq!(
        [1, 2].map(|count| check("count", json!(count), &[shown("a"), unseen("a")])),
        [Passed, NotYet]
    );
    let no_attribute = |elements: &[_]| {
        on("attribute", json!({ "name": "x", "expected": null }), elements).outcome
    };
    assert_eq!(
        [no_attribute(&[shown("")]), no_attribute(&[]), no_attribute(&[unseen("")])],
        [Passed, NotYet, NotYet]
    );
    assert_eq!(no_attribute(&[ElementFacts { shown_by_proxy: true, ..unseen("") }]), Passed);
}

#[test]
fn doubt_goes_against_the_check() {
    for kind in ["visible", "hidden"] {
        assert_eq!(on(kind, json!({}), &[covered("a")]).outcome, NotYet);
    }
    for count in [1, 2] {
        assert_eq!(
            on("count", json!({ "expected": count }), &[shown("a"), covered("a")]).outcome,
            NotYet
        );
    }
    let every =
        |other| on("text", json!({ "expected": "a", "every": true }), &[shown("a"), other]).outcome;
    assert_eq!(
        [every(covered("a")), every(covered("b")), every(unseen("b"))],
        [Passed, NotYet, Passed]
    );
    let partly =
        [ElementFacts { doubtful_texts: vec!["Not paid today".into()], ..shown("paid today") }];
    let tests = [
        json!({ "expected": "paid today" }),
        json!({ "contains": "Not" }),
        json!({ "contains": "today" }),
    ];
    assert_eq!(tests.map(|test| on("text", test, &partly).outcome), [NotYet, NotYet, Passed]);
}

#[test]
fn a_claim_about_every_match_blocks_on_rows_that_were_not_read() {
    let check = |written: Value, elements: &[_]| {
        let facts = PageFacts { unread: Some("a list is too long".into()), ..facts(elements) };
        let written = with(&json!({ "selector": { "css": "p" } }), written);
        crate::qa::judge::page(&page_check(&written), &variables(), &facts).outcome
    };
    let count = |expected| check(json!({ "kind": "count", "expected": expected }), &[shown("a")]);
    assert_eq!([0, 1, 2].map(count), [NotYet, Unknown, Unknown]);
    let hidden = |elements: &[_]| check(json!({ "kind": "hidden" }), elements);
    assert_eq!([hidden(&[]), hidden(&[shown("a")])], [Unknown, NotYet]);
    let every =
        |text| check(json!({ "kind": "text", "expected": text, "every": true }), &[shown("a")]);
    assert_eq!(["a", "b"].map(every), [Unknown, NotYet]);
    assert_eq!(check(json!({ "kind": "visible" }), &[shown("a")]), Passed);
}

#[test]
fn a_value_is_all_that_is_chosen_and_nothing_that_is_only_typed() {
    let holds = |expected: Value, labels: &[&str]| {
        let option =
            |label: &&str| ChosenOption { label: label.to_string(), value: label.to_lowercase() };
        let chosen = Some(labels.iter().map(option).collect());
        let select = ElementFacts { chosen, value: Some("Viewer".into()), ..shown("") };
        on("value", json!({ "expected": expected }), &[select]).outcome == Passed
    };
    let both = ["Viewer", "Admin"];
    assert!(holds(json!(["admin", "Viewer"]), &both) && holds(json!("Viewer, Admin"), &both));
    assert!(
        holds(json!(["Viewer"]), &["Viewer"]) && holds(json!([]), &[]) && holds(json!(""), &[])
    );
    for expected in [json!("Viewer"), json!(["Viewer"]), json!(["Viewer", "viewer"]), json!([])] {
        assert!(!holds(expected, &both));
    }
    assert!(!holds(json!("Viewer"), &[]));
}

#[test]
fn the_visible_kinds_take_only_what_a_person_sees() {
    let both =
        |elements: &[_]| ["visible", "hidden"].map(|kind| on(kind, json!({}), elements).outcome);
    assert_eq!(both(&[unseen("a"), shown("a")]), [Passed, NotYet]);
    assert_eq!([both(&[unseen("a")]), both(&[])], [[NotYet, Passed]; 2]);
    let text = |more, elements: &[_]| on("text", more, elements).outcome;
    assert_eq!(
        text(json!({ "expected": "café  au lait" }), &[unseen("x"), shown("cafe\u{301}\nau lait")]),
        Passed
    );
    assert_eq!(text(json!({ "expected": "SAVE" }), &[shown("save")]), Passed);
    assert_eq!(text(json!({ "expected": "" }), &[unseen("")]), NotYet);
    assert_eq!(text(json!({ "contains": "a" }), &[shown("a"), shown("a")]), NotYet);
    let every = json!({ "matches": "^\\d+$", "every": true });
    assert_eq!(text(every.clone(), &[shown("1"), shown("22")]), Passed);
    assert_eq!(
        [text(every.clone(), &[shown("1"), shown("x")]), text(every, &[])],
        [NotYet, NotYet]
    );
}

#[test]
fn nothing_is_absent_from_a_page_that_did_not_load() {
    let error_page =
        PageFacts { url: "chrome-error://chromewebdata/".into(), ..PageFacts::default() };
    let hidden = page_check(&json!({ "kind": "hidden", "selector": { "css": "p" } }));
    assert_eq!(crate::qa::judge::page(&hidden, &variables(), &error_page).outcome, Unknown);
}

#[test]
fn controls_are_read_live_and_a_password_is_not_shown() {
    let select = [ElementFacts {
        value: Some("fr".into()),
        chosen: Some(vec![ChosenOption { label: "France".into(), value: "fr".into() }]),
        ..shown("")
    }];
    let value = |expected, elements: &[_]| on("value", json!({ "expected": expected }), elements);
    assert_eq!(
        ["fr", "France", ""].map(|expected| value(expected, &select).outcome),
        [Passed, Passed, NotYet]
    );
    assert_eq!(value("", &[shown("")]).outcome, NotYet);
    let password = [ElementFacts { value: Some("hunter2".into()), secret: true, ..shown("") }];
    assert!(!format!("{:?}", value("", &password)).contains("hunter2"));
    let checkbox = [ElementFacts { checked: Some(false), enabled: true, ..shown("") }];
    let states = [
        json!({ "checked": false, "enabled": true }),
        json!({ "checked": true }),
        json!({ "expanded": false }),
    ];
    assert_eq!(states.map(|state| on("state", state, &checkbox).outcome), [Passed, NotYet, NotYet]);
}

#[test]
fn the_url_and_title_are_compared_without_showing_the_query() {
    let check = |written: Value| {
        let judged = crate::qa::judge::page(&page_check(&written), &variables(), &facts(&[]));
        assert!(!format!("{judged:?}").contains("s3cret"));
        judged.outcome
    };
    assert_eq!(
        check(json!({ "kind": "url", "path": "/todos/{{id}}", "query": { "tab": "all" } })),
        Passed
    );
    assert_eq!(check(json!({ "kind": "url", "path": "/todos" })), NotYet);
    assert_eq!(
        check(json!({ "kind": "url", "matches": "/todos/\\d", "query": { "tab": "x" } })),
        NotYet
    );
    assert_eq!(check(json!({ "kind": "title", "expected": "Todos" })), Passed);
    assert_eq!(check(json!({ "kind": "title", "expected": "Todo" })), NotYet);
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
