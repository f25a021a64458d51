//! A model and a recording are held to the row, label and option that the goal names.

use super::*;
use crate::support::steering;

const DELETE_BOB: &str = r#"Click "Delete" in the "Bob Stone" row"#;

#[test]
fn jevs_choice_of_a_longer_name_is_not_carried_out() {
    let page = Page::serve(&team(&["Ann Reed", "Bob Stone"], "Delete"));
    let (sandbox, jev) = (page.project(json!({"goal": DELETE_BOB}), "*"), steering::server());
    run_with(&jev, &sandbox, "test.json").expect_code(0);
    for (names, label, words) in [
        (["Ann Reed", "Bob Stone Jr"], "Delete", r#"only a part of "Bob Stone Jr""#),
        (["Ann Reed", "Bob Stone"], "Delete account", "a quoted label must be exact"),
    ] {
        page.show(&team(&names, label));
        let asked = jev.requests().len();
        assert_note(&run_with(&jev, &sandbox, "test.json").expect_code(2).json(), words);
        assert_eq!(jev.requests().len(), asked + 1);
    }
    assert_eq!(page.writes(), ["Bob-Stone"]);
}

#[test]
fn a_recording_of_the_wrong_row_is_not_replayed() {
    let page = Page::serve(&team(&["Ann Reed", "Bob Stone Jr"], "Delete"));
    let sandbox = page.project(json!({"goal": DELETE_BOB}), "*");
    let target = json!({"role": "button", "label": "Delete", "row": "Bob Stone Jr Delete"});
    let step = json!({"id": "act", "goal": DELETE_BOB, "actions": [{"operation": "click", "target": target}]});
    sandbox.write(
        "test.recording.json",
        json!({"recording_version": "1", "steps": [step]}).to_string(),
    );
    let report = run(&sandbox, "test.json").arg("--frozen").finish().expect_code(2).json();
    assert_note(&report, r#"only a part of "Bob Stone Jr""#);
    assert_eq!(page.writes(), [""; 0]);
}

#[test]
fn jev_cannot_submit_without_the_option_that_the_goal_names() {
    let page = Page::serve(
        "<label>Size <select><option>Small<option>Large</select></label><button onclick=\"send('order')\">Order</button>",
    );
    let sandbox =
        page.project(json!({"goal": r#"Select "Huge" from "Size" and click "Order""#}), "order");
    let hasty = SystemOne::start(|request| {
        request.answer_each(|question| match question.id {
            "operation" => question.choose("CLICK"),
            _ => question.any(),
        })
    });
    let report = run_with(&hasty, &sandbox, "test.json").expect_code(2).json();
    assert_note(&report, r#""Huge" has not been chosen"#);
    assert_eq!(page.writes(), [""; 0]);
}
