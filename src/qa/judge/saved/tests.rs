use serde_json::{Value, json};

use super::bodies::content_of_json;
use super::finding::{Finding, Medium, Sought};
use super::spelling::{Likeness, Line, is_spelling, shape_of};
use crate::qa::model::content::{Entered, EntryKind};

fn is_same(found: &str, typed: &str) -> bool {
    is_spelling(found, typed, shape_of(typed))
}

#[test]
fn a_value_may_have_another_spelling_but_no_other_meaning() {
    let cases = [
        ("12.50", ["12.5", "$12.50", "12,50 €"], ["1250", "12.51", "-12.5"]),
        ("1200", ["1,200.00", "1200.0", "1 200 kg"], ["120", "12000", "1.2"]),
        (
            "2027-03-15",
            ["15/03/2027", "March 15, 2027", "2027-03-14T23:00:00.000Z"],
            ["2027-03-14T00:00:00Z", "15 Mar 2026", "2027-03-16"],
        ),
        ("14:30", ["2:30 PM", "14:30:00", "2027-03-15T14:30"], ["2:30 AM", "14:31", "1430"]),
        (
            "030 1234567",
            ["0301234567", "+49 30 1234567", "(030) 123-4567"],
            ["030 1234568", "1234567", ""],
        ),
        (
            "Ada@Example.test",
            ["ada@example.test", "ADA@EXAMPLE.TEST", "Ada@Example.test"],
            ["ada@example.tes", "adaexample.test", "x"],
        ),
    ];
    for (typed, same, other) in cases {
        assert_eq!(same.map(|found| is_same(found, typed)), [true; 3], "{typed}");
        assert_eq!(other.map(|found| is_same(found, typed)), [false; 3], "{typed}");
    }
    assert!(!is_same("buy milk", "Buy milk") && !is_same("1234", "01234"));
}

#[test]
fn a_number_or_a_date_equals_only_itself() {
    let mut random = fastrand::Rng::with_seed(16);
    for _ in 0..300 {
        let [one, other] = [(); 2].map(|()| f64::from(random.i32(-15..15)) / 4.0);
        assert_eq!(
            is_same(&one.to_string(), &format!("{other:.2}")),
            one == other,
            "{one} {other}"
        );
        let [one, other] =
            [(); 2].map(|()| jiff::civil::date(2027, random.i8(1..3), random.i8(13..17)));
        for format in ["%d.%m.%Y", "%b %-d, %Y", "%Y-%m-%dT00:00:00Z"] {
            let found = one.strftime(format).to_string();
            assert_eq!(is_same(&found, &other.to_string()), one == other, "{found} {other}");
        }
    }
}

#[test]
fn no_text_makes_a_comparison_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = ["0", "12", "é", " ", ".", ",", "-", "/", ":", "Mar", "…", "€", "(", "\u{200b}"];
    for _ in 0..1000 {
        let mut text = || -> String {
            (0..random.usize(..6)).map(|_| *random.choice(&pieces).unwrap()).collect()
        };
        let (found, typed) = (text(), text());
        assert!(is_same(&typed, &typed));
        is_same(&found, &typed);
        let line = Line::new(&[found, text()]);
        line.likeness(&typed, &[]);
        line.segments();
    }
}

#[test]
fn a_line_shows_a_text_only_if_nothing_continues_it() {
    let likeness = |parts: &[&str]| {
        let parts: Vec<_> = parts.iter().map(|part| (*part).to_owned()).collect();
        Line::new(&parts).likeness("Bob Stone", &["Editor".to_owned()])
    };
    for parts in [
        &["Name: Bob Stone"][..],
        &["Hello, Bob Stone!"],
        &["Bob Stone", " Delete"],
        &["Bob Stone (Editor)"],
    ] {
        assert_eq!(likeness(parts), Likeness::Same, "{parts:?}");
    }
    assert_eq!(likeness(&["Bob Stone Jr"]), Likeness::Within);
    assert_eq!(likeness(&["Bob Stone (copy)"]), Likeness::Within);
    assert_eq!(likeness(&["Bob Ston…"]), Likeness::Cut);
    assert_eq!(likeness(&["Bob Stoner"]), Likeness::None);
}

/// Returns whether the body has the value, another in its place, or neither.
fn find(kind: EntryKind, field: &str, text: &str, body: &Value) -> Option<bool> {
    let value =
        Entered { kind, text: text.into(), names: vec![field.into()], ..Entered::default() };
    let content = content_of_json(body);
    match Sought::new(&value, &[]).find(&content.pieces.iter().collect::<Vec<_>>(), Medium::Body) {
        Finding::Same(_) => Some(true),
        Finding::Differs(_) => Some(false),
        Finding::Missing => None,
    }
}

#[test]
fn a_short_value_counts_only_where_it_is_not_there_by_chance() {
    let quantity = |body| find(EntryKind::Text, "Quantity", "3", &body);
    assert_eq!(quantity(json!({ "qty": 3 })), Some(true));
    assert_eq!(quantity(json!({ "quantity": 4, "size": 3 })), Some(false));
    assert_eq!(quantity(json!({ "id": 3, "userId": 3 })), None);
    let status = |body| find(EntryKind::Choice, "Status", "In progress", &body);
    assert_eq!(status(json!({ "status": "IN_PROGRESS" })), Some(true));
    assert_eq!(status(json!({ "status": null })), Some(false));
    assert_eq!(status(json!({ "status": 2 })), None);
    let active = |body| find(EntryKind::Tick(true), "Active", "Active", &body);
    assert_eq!(active(json!({ "is_active": ["0", "1"] })), Some(true));
    assert_eq!(active(json!({ "isActive": false, "admin": true })), Some(false));
    assert_eq!(active(json!({ "admin": true })), None);
}

#[test]
fn a_text_is_found_in_any_wrapping_but_not_in_a_longer_text() {
    let has = |body| find(EntryKind::Text, "Body", "A & b\nSecond", &body) == Some(true);
    assert!(has(json!({ "html": "<p>A &amp; <b>b</b></p><p>Second</p>" })));
    assert!(has(json!({ "doc": [{ "text": "A & b" }, { "text": "Second" }] })));
    assert!(has(json!("42[\"add\",{\"form\":\"body=A+%26+b%0D%0ASecond\"}]")));
    assert!(!has(json!({ "body": "A & b\nSecond thoughts" })));
}
