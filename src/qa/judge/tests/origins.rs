use super::*;
use crate::qa::model::evidence::PageFacts;

#[test]
fn a_path_means_the_apps_origins_unless_the_check_gives_one() {
    let (own, other) = (|| bare("POST /join", 200), || foreign(bare("POST /join", 200)));
    for kind in ["network", "status"] {
        let plain =
            json!({ "kind": kind, "method": "POST", "path": "/join", "expected_status": 200 });
        let placed = with(&plain, json!({ "origin": "http://other.test" }));
        let both = |seen: &[Exchange]| [outcome(&plain, seen), outcome(&placed, seen)];
        assert_eq!(both(&[own()]), [Passed, NotYet]);
        assert_eq!(both(&[other()]), [Unknown, Passed]);
        assert_eq!(both(&[own(), other()]), [Passed, Passed]);
        assert!(on(&plain, &window(&[other()])).detail.unwrap().contains("`app_origins`"));
    }
    let none = json!({ "kind": "no_request", "method": "POST", "path": "/join" });
    assert_eq!(outcome(&none, &[other()]), Failed);
}

#[test]
fn a_page_of_another_origin_does_not_meet_a_path() {
    let page =
        PageFacts { url: "http://other.test/done".into(), foreign: true, ..PageFacts::default() };
    let cases = [
        (json!({ "path": "/done" }), Unknown),
        (json!({ "path": "/start" }), NotYet),
        (json!({ "path": "/done", "origin": "http://other.test" }), Passed),
        (json!({ "origin": "https://other.test" }), NotYet),
        (json!({ "matches": "^http://other" }), Passed),
    ];
    for (written, expected) in cases {
        let wanted = serde_json::from_value(written.clone()).unwrap();
        assert_eq!(address::url(&wanted, &page).outcome, expected, "{written}");
    }
}
