use super::*;
use crate::qa::judge::judgement::not_yet;

#[test]
fn a_fresh_page_must_load_on_its_own_path() {
    let url = |path: &str| format!("http://app.test{path}").parse().unwrap();
    let held = || Judgement::of((), (), Ok(()));
    let check = |landed, status, nested| {
        crate::qa::judge::fresh_page(&url("/list"), &url(landed), status, &[], nested).outcome
    };
    assert_eq!(check("/list/", Some(200), vec![held()]), Passed);
    assert_eq!(check("/login", Some(200), vec![held()]), Unknown);
    let at_login = [page_check(&json!({"kind": "url", "path": "/login"}))];
    let meant = crate::qa::judge::fresh_page(
        &url("/list"),
        &url("/login"),
        Some(200),
        &at_login,
        vec![held()],
    );
    assert_eq!(meant.outcome, Passed);
    assert_eq!(check("/list", Some(500), vec![held()]), NotYet);
    assert_eq!(check("/list", None, vec![held()]), Unknown);
    assert_eq!(check("/list", Some(200), vec![]), Unknown);
    assert_eq!(
        check("/list", Some(200), vec![held(), Judgement::of((), (), not_yet("no"))]),
        NotYet
    );
}
