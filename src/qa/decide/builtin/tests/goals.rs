//! What a goal's clauses ask for.

use super::*;
use crate::qa::model::operation::{Argument, Syntax};

fn form() -> Vec<Control> {
    let own = [
        textbox("Note title", "title"),
        button("Save"),
        button("Save and add another"),
        button("Delete"),
    ];
    own.into_iter()
        .map(|control| in_form(1, control))
        .chain([control("link", "Add note")])
        .collect()
}

#[test]
fn fixtures_are_entered_before_the_input_that_commits_them() {
    let goals = [
        r#"Enter the title and click "Save""#,
        r#"Click "Save""#,
        r#"Type whatever was supplied, then press "Save"."#,
        r#"Fill in the form and click the "Save" button to store the note"#,
        r#"Click "Save" after entering the title"#,
        r#"After entering the title, click "Save" once. Never click "Delete"."#,
        r#"Type "{{title}}" into "Note title" and save"#,
        r#"Set the title to {{ title }} and submit the form"#,
        "1. Enter the title\n2. Click Save",
        "Add a note using the given title '{{title}}'. Stop when it is listed; do not retry.",
        "Submit an empty Note title once. The message 'Title is needed.' Should appear.",
        "Set Note title to exactly the supplied text and submit once.",
        "Create a note",
    ];
    let title = [("title", r#"x" and click "Delete"#)];
    expect(&[&form()], &title, &goals.map(|goal| (goal, "TYPE_TEXT 0=$title; CLICK 1")));
    expect(
        &[&form()],
        &title,
        &[
            ("Enter the title", "TYPE_TEXT 0=$title"),
            ("Enter the title and press Enter", "TYPE_TEXT 0=$title; PRESS_ENTER"),
            ("Enter the title and frobnicate it", "TYPE_TEXT 0=$title; blocked"),
        ],
    );
    expect(
        &[&form()],
        &[("title", "a"), ("Colour", "b")],
        &[(r#"Click "Save""#, "TYPE_TEXT 0=$title; blocked")],
    );
    let without_save = [
        in_form(1, textbox("Title", "title")),
        in_form(1, button("Delete")),
        control("link", "Add"),
    ];
    expect(&[&without_save], &title, &[("Create a note", "TYPE_TEXT 0=$title; blocked")]);
}

#[test]
fn fixtures_wait_for_their_own_clause() {
    let list = [in_form(1, textbox("New title", "title")), button("Edit")];
    let editing = [
        list[0].clone(),
        button("Edit"),
        in_form(2, textbox("Edit title", "title")),
        in_form(2, button("Save changes")),
    ];
    let goals = [
        r#"Click "Edit", enter the title and click "Save changes""#,
        r#"Click "Edit" and click "Save changes""#,
        "In the scoped row, open Edit, set Edit title to the supplied title '{{title}}', and click Save changes once.",
    ];
    expect(
        &[&list, &editing],
        &[("title", "a")],
        &goals.map(|it| (it, "CLICK 1; TYPE_TEXT 2=$title; CLICK 3")),
    );
    let pages: [&[Control]; 2] =
        [&[textbox("Email", ""), button("Next")], &[textbox("Password", ""), button("Log in")]];
    let goals = [
        r#"Enter the email, click "Next", enter the password and log in"#,
        r#"Enter the email and click "Next". Then click "Log in"."#,
    ];
    let expected = "TYPE_TEXT 0=$email; CLICK 1; TYPE_TEXT 0=$password; CLICK 1";
    expect(&pages, &[("email", "a"), ("password", "b")], &goals.map(|goal| (goal, expected)));
    let opened: [&[Control]; 2] = [&[control("link", "Add note")], &form()];
    expect(&opened, &[("title", "a")], &[("Add a note", "CLICK 0; TYPE_TEXT 0=$title; CLICK 1")]);
}

#[test]
fn clauses_that_look_or_forbid_cause_no_action() {
    let goals = [
        "Look at the form and the save button. Do not change anything.",
        r#"Don't click "Save", "Delete" or "Add note""#,
        r#"Never delete, save or click "Add note""#,
        r#"Check that "Save" is visible"#,
        r#"Make sure the "Delete" button appears"#,
        r#"The "Save" button should be there"#,
        r#"Wait until "Save" appears"#,
        "Inspect the controls without submitting",
    ];
    expect(&[&form()], &[], &goals.map(|goal| (goal, "")));
    expect(
        &[&form()],
        &[],
        &[
            (r#"Do not click "Delete"; click "Save""#, "CLICK 1"),
            (r#"Click "Save" but do not click "Delete""#, "CLICK 1"),
            (r#"Wait for the form and click "Save", then verify the list"#, "CLICK 1"),
            (r#"When the form appears, click "Save" and expect a message"#, "CLICK 1"),
            (r#"If it fails, click "Delete""#, "blocked"),
            ("Reload the page", "blocked"),
            ("Enter the title", "blocked"),
        ],
    );
}

#[test]
fn every_operation_can_be_asked_for() {
    let mut size = field(FieldKind::Select, "Size", "size");
    size.field.as_mut().unwrap().options = vec!["Small".into(), "Large".into()];
    let controls = [
        textbox("Search", "q"),
        size,
        field(FieldKind::Checkbox, "Gift wrap", ""),
        field(FieldKind::Radio, "Express", "speed"),
        Control { draggable: true, ..control("clickable", "Card A") },
        control("text", "Done"),
        control("scrollable", "Results"),
        button("Search"),
        textbox("Quantity", ""),
    ];
    expect(
        &[&controls],
        &[],
        &[
            (
                r#"Type "red, and blue" into the search field and click "Search""#,
                "TYPE_TEXT 0=red, and blue; CLICK 7",
            ),
            (r#"Search for "hats""#, "TYPE_TEXT 0=hats; CLICK 7"),
            (r#"Fill "Quantity" with "2" and "Search" with "a""#, "TYPE_TEXT 8=2; TYPE_TEXT 0=a"),
            ("Set the quantity to 3", "TYPE_TEXT 8=3"),
            (r#"Clear "Quantity""#, "TYPE_TEXT 8="),
            (r#"Select "Large" from "Size""#, "SELECT 1=Large"),
            (r#"Choose "Small" in the "Size" dropdown"#, "SELECT 1=Small"),
            ("Select Large", "SELECT 1=Large"),
            (r#"Check "Gift wrap" and "Express""#, "CHECK 2; CHECK 3"),
            (r#"Choose "Express""#, "CHECK 3"),
            ("Untick Gift wrap", "UNCHECK 2"),
            (r#"Turn "Gift wrap" off"#, "UNCHECK 2"),
            (r#"Toggle "Gift wrap" twice"#, "CLICK 2; CLICK 2"),
            (r#"Double-click "Card A""#, "DOUBLE_CLICK 4"),
            (r#"Right click on "Card A""#, "RIGHT_CLICK 4"),
            (r#"Hover over "Card A" and click it"#, "HOVER 4; CLICK 4"),
            (r#"Drag "Card A" to the "Done" column"#, "DRAG 4=5"),
            ("Press Ctrl+Shift+K, then press Escape", "PRESS_KEY=Control+Shift+k; PRESS_ESCAPE"),
            (
                "Press the down arrow key 2 times and hit Enter to accept",
                "ARROW_DOWN; ARROW_DOWN; PRESS_ENTER",
            ),
            (r#"Press Enter in "Quantity""#, "PRESS_ENTER 8"),
            ("Press the Delete key", "PRESS_KEY=Delete"),
            (r#"Press "Search""#, "CLICK 7"),
            ("Scroll down, then scroll up", "SCROLL_DOWN; SCROLL_UP"),
            (r#"Scroll "Results" down"#, "SCROLL_ELEMENT_DOWN 6"),
            (r#"Scroll down to "Item 700""#, "SCROLL_TO=Item 700"),
            ("Go back", "BACK"),
            ("Switch to the previous tab", "SWITCH_TAB"),
            ("Close this tab", "CLOSE_TAB"),
        ],
    );
    let file = Control { expanded: Some(false), ..button("File") };
    let open = [Control { expanded: Some(true), ..file.clone() }, control("menuitem", "Export")];
    let goals = [
        r#"Click "Export" in the "File" menu"#,
        r#"Choose "Export" from "File""#,
        r#"Open the File menu and choose "Export""#,
    ];
    expect(&[&[file], &open], &[], &goals.map(|goal| (goal, "CLICK 0; CLICK 1")));
}

#[test]
fn every_verb_in_the_table_is_read_as_its_operation() {
    let controls =
        [Control { expanded: Some(false), ..field(FieldKind::Checkbox, "A", "") }, button("B")];
    for operation in Operation::all() {
        let (verbs, object) = match operation.syntax() {
            Syntax::VerbAndControl { verbs, .. } => match operation.argument() {
                None => (verbs, r#""A""#),
                Some(Argument::Destination(_)) => (verbs, r#""A" to "B""#),
                Some(_) => (verbs, r#""text" in "A""#),
            },
            Syntax::Phrase { verbs, keywords, .. } => (verbs, keywords.split(' ').next().unwrap()),
            Syntax::Custom { .. } | Syntax::None => continue,
        };
        for verb in verbs.split(' ') {
            let goal = format!("{verb} {object}");
            let done = follow(task(&goal, &[]), &[&controls]);
            assert_eq!(done.split(' ').next(), Some(operation.spec(false).name), "{goal}");
        }
    }
}

#[test]
fn each_way_to_be_stuck_has_its_cause() {
    let send = Control { disabled: true, ..button("Send") };
    let shown = page(&[button("Edit"), button("Edit"), send]);
    for (goal, expected) in [
        (r#"If it fails, click "Edit""#, Cause::UnclearGoal),
        (r#"Click "Save""#, Cause::NoControl),
        (r#"Click "Edit""#, Cause::AmbiguousControl),
        (r#"Click "Send""#, Cause::InputRefused),
    ] {
        let mut decider = Builtin::new();
        decider.begin(task(goal, &[]));
        match block_on(decider.decide(&shown, &Deadline::never())) {
            Decision::NotYet(it) | Decision::Stop(it) => assert_eq!(it.cause, expected, "{goal}"),
            other => panic!("{goal}: {other:?}"),
        }
    }
}

#[test]
fn any_text_is_read_without_a_panic_and_a_prohibition_never_acts() {
    let mut random = fastrand::Rng::with_seed(5);
    let parts: Vec<_> = "click|press|enter|set|select|drag|scroll|turn|mark|search|use|Save|Delete|\"Save\"|\"|'|“|’s|\
        {{|}}|{{title}}|the|in|to|with|by|after|clicking|row|menu|key|on|once|twice|times|é|山|+|-|:|(|and|,|or"
        .split('|')
        .collect();
    for _ in 0..1000 {
        let words: Vec<_> =
            (0..random.usize(..8)).map(|_| *random.choice(&parts).unwrap()).collect();
        let goal = words.join(if random.u8(..5) == 0 { "" } else { " " });
        follow(task(&goal, &[("title", "a")]), &[&form()]);
        follow(task(&goal, &[]), &[&form()]);
        assert_eq!(
            follow(task(&format!("Do not {}", goal.replace("{{title}}", "")), &[]), &[&form()]),
            "",
            "{goal}"
        );
    }
}

#[test]
fn no_instruction_is_dropped_in_silence() {
    let own = [
        textbox("Password", ""),
        field(FieldKind::Checkbox, "Terms", ""),
        button("Save"),
        button("Verify"),
    ];
    let form = own.map(|control| in_form(1, control));
    let typed = "TYPE_TEXT 0=$password";
    let cases = [
        (r#"Enter the password. Once it is filled in click "Save""#, "; CLICK 2"),
        (r#"When I enter the password and I press the "Save" button"#, "; CLICK 2"),
        (r#"Enter the password, confirm the password and click "Save""#, "; CLICK 2"),
        (r#"Enter the password and click "Save". After you click "Save", wait."#, "; CLICK 2"),
        ("Enter the password and verify", "; CLICK 3"),
        (
            r#"Enter the password, make sure "Terms" is checked, then click "Save""#,
            "; CHECK 1; CLICK 2",
        ),
        (r#"Enter the password, click "Save" and make sure "Terms" is checked"#, "; CLICK 2"),
        (r#"Enter the password, agree to everything and click "Save""#, "; blocked"),
    ];
    for (goal, rest) in cases {
        expect(&[&form], &[("password", "a")], &[(goal, &format!("{typed}{rest}"))]);
    }
    let unclear = [
        r#"Before you click "Save", tick "Terms""#,
        r#"Before clicking "Save", enter the password"#,
    ];
    expect(&[&form], &[("password", "a")], &unclear.map(|goal| (goal, "blocked")));
}

#[test]
fn a_fixture_goes_into_the_form_that_is_submitted() {
    let page = [
        in_form(1, textbox("Email", "login")),
        in_form(1, button("Sign in")),
        in_form(2, textbox("Newsletter", "email")),
    ];
    expect(
        &[&page],
        &[("email", "a")],
        &[(r#"Enter the email and click "Sign in""#, "TYPE_TEXT 0=$email; CLICK 1")],
    );
}
