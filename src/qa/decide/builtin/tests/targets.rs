//! Which control a phrase names.

use super::*;

fn team(names: &[&str]) -> Vec<Control> {
    let row = |name: &&str| {
        let mark = field(FieldKind::Checkbox, "", "");
        let each = [mark, control("link", name), button("Edit"), button("Delete")];
        each.map(|control| in_row(&format!("{name} Edit Delete"), control))
    };
    names.iter().flat_map(row).collect()
}

#[test]
fn a_row_tells_twins_apart() {
    expect(
        &[&team(&["Bob Stone", "Bob Ray", "Item 7", "Item 70"])],
        &[],
        &[
            (r#"Click "Delete" in the "Bob Ray" row"#, "CLICK 7"),
            (r#"In the row for "Bob Ray", click "Edit"."#, "CLICK 6"),
            (r#"In the "Bob Ray" row click Edit"#, "CLICK 6"),
            (r#"Click the "Bob Ray" row's "Edit" button"#, "CLICK 6"),
            (r#"Click Delete next to "Item 7""#, "CLICK 11"),
            (r#"Click "Delete" to remove Bob Ray"#, "CLICK 7"),
            (r#"Remove "Bob Ray" by clicking "Delete""#, "CLICK 7"),
            (r#"Click the second "Edit" button"#, "CLICK 6"),
            (r#"Tick "Bob Ray""#, "CHECK 4"),
            (r#"Select the checkbox in the "Item 70" row"#, "CHECK 12"),
            ("Delete Bob Stone", "CLICK 3"),
            ("Remove the user Bob Ray", "CLICK 7"),
            ("Click Bob Ray's Edit button", "CLICK 6"),
            ("Open Bob Ray", "CLICK 5"),
            (r#"Click "Delete" in the "Bob" row"#, "blocked"),
            (r#"Click "Delete""#, "blocked"),
        ],
    );
}

#[test]
fn the_only_row_left_is_not_taken_for_another() {
    let goals = [
        r#"Click "Delete" in the "Bob Stone" row"#,
        r#"Click "Delete" for bob stone"#,
        r#"Click Ann's "Delete" button"#,
        r#"Click "Delete" to remove Ann"#,
        r#"Delete "Bob Stone""#,
        r#"Tick "Bob Stone""#,
        "Delete Bob Stone",
        "Delete the user ann",
        "Delete the account",
        "Delete all",
        "Click Archive Bob Ray",
        "Archive Bob Ray",
    ];
    expect(&[&team(&["Bob Ray, for Stone Ltd"])], &[], &goals.map(|goal| (goal, "blocked")));
}

#[test]
fn a_quoted_label_is_exact() {
    let controls = [
        in_row("Account Delete account", button("Delete account")),
        button("Save and close"),
        control("link", "Issues (12)"),
        button("Yes, I’m sure"),
        button("New file Ctrl+N"),
        in_row("Pay rent", button("Archive Pay rent")),
        Control { is_row: true, ..control("link", "Ann Lee Weekly digest Today") },
        Control { disabled: true, ..button("Send") },
        control("text", "Settings"),
        button("Cafe\u{301}:"),
        button("保存"),
        Control { description: "Print".into(), ..button("") },
    ];
    expect(
        &[&controls],
        &[],
        &[
            (r#"Click "Delete""#, "blocked"),
            ("Click Delete", "blocked"),
            (r#"Click "Save""#, "blocked"),
            (r#"Click "Issue""#, "blocked"),
            (r#"Click "Remove account""#, "blocked"),
            (r#"Click "Send""#, "blocked"),
            (r#"Click "Settings""#, "blocked"),
            ("click “delete  ACCOUNT”", "CLICK 0"),
            ("Click Save and close", "CLICK 1"),
            ("Save and close", "CLICK 1"),
            ("Open the 'Issues' link", "CLICK 2"),
            ("Click 'Yes, I'm sure'.", "CLICK 3"),
            ("Click Yes, I'm sure", "CLICK 3"),
            (r#"Click "New file""#, "CLICK 4"),
            (r#"Click "Archive""#, "CLICK 5"),
            (r#"Open "Weekly digest""#, "CLICK 6"),
            (r#"Hover over "Settings""#, "HOVER 8"),
            (r#"Click "CAFÉ""#, "CLICK 9"),
            (r#"Click "保存""#, "CLICK 10"),
            (r#"Click "Print""#, "CLICK 11"),
        ],
    );
    let goals = ["Click Save and close", "Save and continue editing", "Click Save without checks"];
    expect(&[&[button("Save"), button("Close")]], &[], &goals.map(|goal| (goal, "blocked")));
}

#[test]
fn what_the_step_opened_or_filled_breaks_a_tie() {
    let confirm = Control { dialog: Some("Are you sure?".into()), ..button("Delete") };
    expect(
        &[&[button("Delete")], &[button("Delete"), confirm]],
        &[],
        &[
            (r#"Click "Delete", then "Delete""#, "CLICK 0; CLICK 1"),
            (r#"Click "Delete" and click "Delete" in the "sure" dialog"#, "CLICK 0; CLICK 1"),
            (r#"Click "Delete" in the dialog"#, "blocked"),
        ],
    );
    let login = [
        control("link", "Sign in"),
        in_form(1, textbox("Name", "")),
        in_form(1, button("Sign in")),
    ];
    expect(
        &[&login],
        &[("Name", "a")],
        &[
            (r#"Enter the name and click "Sign in""#, "TYPE_TEXT 1=$Name; CLICK 2"),
            ("Log in with the supplied credentials", "TYPE_TEXT 1=$Name; CLICK 2"),
            ("Sign in with Google", "TYPE_TEXT 1=$Name; blocked"),
        ],
    );
}

#[test]
fn a_key_finds_its_field_and_no_near_miss() {
    let radio = |label| {
        let mut radio = field(FieldKind::Radio, label, "plan");
        radio.field.as_mut().unwrap().group = "Your plan".into();
        radio
    };
    let controls = [
        textbox("E-mail:", "user[email]"),
        textbox("First name *", "fn"),
        field(FieldKind::Select, "Country", "c"),
        field(FieldKind::Checkbox, "Terms", "tos"),
        radio("Free"),
        radio("Pro"),
        field(FieldKind::File, "Avatar", "avatar"),
        button("Attach"),
    ];
    let keys = [
        ("user[email]", "a", "TYPE_TEXT 0=$user[email]"),
        ("email", "a", "TYPE_TEXT 0=$email"),
        ("first_name", "a", "TYPE_TEXT 1=$first_name"),
        ("Country", "Peru", "SELECT 2=$Country"),
        ("Terms", "true", "CHECK 3"),
        ("tos", "no", "UNCHECK 3"),
        ("Your plan", "Pro", "CHECK 5"),
        ("Free", "true", "CHECK 4"),
        ("Avatar", "a.png", "UPLOAD 6=$Avatar"),
        ("Attach", "a.png", "UPLOAD 7=$Attach"),
        ("Name", "a", "blocked"),
        ("Terms", "perhaps", "blocked"),
        ("plan", "Team", "blocked"),
    ];
    for (key, text, expected) in keys {
        expect(&[&controls], &[(key, text)], &[("Fill in the form", expected)]);
    }
    expect(&[&controls], &[("Attach", "a.png")], &[(r#"Click "Attach""#, "UPLOAD 7=$Attach")]);
}

#[test]
fn a_field_that_the_page_emptied_is_filled_again_before_the_click() {
    let form = page(&[in_form(1, textbox("Name", "")), in_form(1, button("Save"))]);
    let mut decider = Builtin::new();
    decider.begin(task(r#"Enter the name and click "Save""#, &[("Name", "Ann")]));
    for _ in 0..3 {
        let Decision::Act(choice) = block_on(decider.decide(&form, &Deadline::never())) else {
            panic!()
        };
        assert_eq!(choice.action.operation_name(), "TYPE_TEXT");
        decider.acted(&choice.action);
    }
    let last = block_on(decider.decide(&form, &Deadline::never()));
    assert!(
        matches!(last, Decision::Stop(no_action) if no_action.cause == Cause::InputRefused && no_action.reason.contains("keeps resetting"))
    );
}

#[test]
fn a_neighbour_or_a_mention_is_not_the_place() {
    let edit =
        |section: &str, row| Control { section: section.into(), ..in_row(row, button("Edit")) };
    let page = [edit("Billing", "Ann Edit"), edit("Shipping", "Same as Billing Edit")];
    expect(
        &[&page],
        &[],
        &[
            (r#"Click "Edit" under "Billing""#, "CLICK 0"),
            (r#"Click "Edit" in the "Shipping" section"#, "CLICK 1"),
            (r#"Click "Edit" in the row below "Ann""#, "blocked"),
            (r#"Click "Edit" in the row under "Ann""#, "blocked"),
            (r#"Click "Edit" above "Ann""#, "blocked"),
        ],
    );
    expect(&[&page[1..]], &[], &[(r#"Click "Edit" under "Billing""#, "blocked")]);
}
