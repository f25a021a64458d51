//! Goals, selectors and `inspect` take a control's role and name from Chrome.

use serde_json::{Value, json};

use super::{Case, check};
use crate::support::checks::assert_has;
use crate::support::sandbox::Finish;

const PAGE: &str = "<style>.drop::before { content:'Delete ' }</style><p id=what hidden>project</p>
    <button class=drop onclick='save(1)'>team</button>
    <button onclick='save(2)'>Archive <span role=img aria-labelledby=what></span></button>";

fn button(kind: &str, name: &str) -> Value {
    check(kind, json!({"role": "button", "name": name}))
}

#[test]
fn selectors_and_goals_share_a_name_that_the_markup_does_not_spell_out() {
    for filler in [0, 6000] {
        let page = format!("{PAGE}{}", "<i></i>".repeat(filler));
        Case::new(&page).tells_apart(
            &[button("visible", "Delete team"), button("visible", "Archive project")],
            &[button("hidden", "Delete team"), button("hidden", "Archive project")],
        );
        super::super::saves(&page, r#"Click "Archive project""#, "", json!(2));
    }
}

#[test]
fn inspect_shows_the_same_names() {
    let case = Case::new(PAGE);
    case.sandbox.write("policy.json", case.policy.to_string());
    let mut command = case.sandbox.jev_qa();
    let finished = command.args(["inspect", &case.site.url, "--policy", "policy.json"]).finish();
    assert_has(&finished.stdout, "Delete team");
    assert_has(&finished.stdout, "Archive project");
}

#[test]
fn absence_matches_a_name_as_loosely_as_a_goal_does() {
    let page = "<button>Approve (3)</button><button>🗑 Remove…</button><button aria-label='Send it now'>Send</button>
        <button>Delete account</button><button aria-hidden=true>Export</button>";
    Case::new(page).tells_apart(
        &[button("hidden", "Delete"), button("hidden", "Reject")],
        &["Approve", "Remove", "Send", "Export"].map(|name| button("hidden", name)),
    );
}
