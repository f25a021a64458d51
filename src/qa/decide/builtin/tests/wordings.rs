//! The everyday wordings of the grammar, each beside a near miss that must not act.

use super::*;
use crate::qa::model::observation::RowPosition;

fn typed(input_type: &str, label: &str) -> Control {
    let mut control = textbox(label, "");
    control.field.as_mut().unwrap().input_type = input_type.into();
    control
}

fn checkbox(label: &str) -> Control {
    field(FieldKind::Checkbox, label, "")
}

fn select(label: &str, options: &[&str]) -> Control {
    let mut control = field(FieldKind::Select, label, "");
    control.field.as_mut().unwrap().options = options.iter().map(|it| it.to_string()).collect();
    control
}

fn icon(name: &str, hint: &str) -> Control {
    Control { is_icon: true, hint: hint.into(), ..button(name) }
}

/// The same controls in a row for each name.
fn list(names: &[&str], controls: &[Control]) -> Vec<Control> {
    let row = |(index, name): (usize, &&str)| {
        let row_position = Some(RowPosition { list: 1, index, count: names.len() });
        let row_texts = vec![name.to_string()];
        let row = Control { row: name.to_string(), row_texts, row_position, ..Control::default() };
        controls.iter().map(move |it| Control {
            row: row.row.clone(),
            row_texts: row.row_texts.clone(),
            row_position,
            ..it.clone()
        })
    };
    names.iter().enumerate().flat_map(row).collect()
}

#[test]
fn values_may_stand_in_the_sentence() {
    let login = [typed("text", "Username"), typed("password", "Password"), button("Log in")];
    let both = "TYPE_TEXT 0=ann; TYPE_TEXT 1=x1; CLICK 2";
    let goals = [
        r#"Enter the username "ann" and the password "x1" into the text fields and press login"#,
        "Enter ann as the username and x1 as the password, then log in",
        "Set username to ann and password to x1 and click Log in",
        "Type username ann and password x1, then hit Log in",
        "Log in as ann with password x1",
        "Fill in Username: ann, Password: x1 and submit the form by clicking Log in",
    ];
    expect(&[&login], &[], &goals.map(|goal| (goal, both)));
    expect(
        &[&login[1..]],
        &[],
        &goals[1..].iter().map(|goal| (*goal, "blocked")).collect::<Vec<_>>(),
    );

    let form = [
        typed("text", "Title"),
        typed("date", "Due"),
        typed("email", "Email address"),
        Control { role: "slider".into(), ..typed("range", "Volume") },
        select("Size", &["Choose…", "Small", "Salt and pepper"]),
    ];
    expect(
        &[&form],
        &[],
        &[
            ("Type Check in at noon into Title", "TYPE_TEXT 0=Check in at noon"),
            ("Set the title to Salt and pepper (fine)", "TYPE_TEXT 0=Salt and pepper (fine)"),
            ("In the Title box, write van der Berg", "TYPE_TEXT 0=van der Berg"),
            ("Enter April 26, 2027 as the date and finish", "TYPE_TEXT 1=April 26, 2027"),
            ("Put a@b.test in the email field", "TYPE_TEXT 2=a@b.test"),
            ("Set the slider to 8", "TYPE_TEXT 3=8"),
            ("Drag the volume slider to 80%", "TYPE_TEXT 3=80"),
            ("Choose Small from the dropdown", "SELECT 4=Small"),
            ("Select Salt and pepper from the list", "SELECT 4=Salt and pepper"),
            ("Pick the small size", "SELECT 4=Small"),
            ("Choose the first option from Size", "SELECT 4=Small"),
            (r#"Type "x" into "Title" and "Email address""#, "TYPE_TEXT 0=x; TYPE_TEXT 2=x"),
            (r#"Append " too" to Title"#, "PRESS_KEY 0=Control+End; blocked"),
            ("Enter the email address", "blocked"),
            ("Enter Title", "blocked"),
            ("Type x into the text field", "blocked"),
        ],
    );
}

#[test]
fn roles_ordinals_and_lists_pick_controls() {
    let page = ["Email", "Print", "Terms and Conditions", "Select all"].map(checkbox);
    expect(
        &[&page],
        &[],
        &[
            ("Check the 2nd checkbox", "CHECK 1"),
            ("Tick checkbox #3", "CHECK 2"),
            ("Untick the second to last checkbox", "UNCHECK 2"),
            ("Check the first and third checkboxes", "CHECK 0; CHECK 2"),
            ("Check all the checkboxes", "CHECK 0; CHECK 1; CHECK 2"),
            ("Check Email, Print and Terms and Conditions", "CHECK 0; CHECK 1; CHECK 2"),
            ("Check both Email and Print", "CHECK 0; CHECK 1"),
            ("Select all", "CLICK 3"),
            ("Check both checkboxes", "blocked"),
            ("Check the fifth checkbox", "blocked"),
            ("Check Email and Fax", "blocked"),
        ],
    );
    let tabs = ["Tab #1", "Tab #3"].map(|name| control("tab", name));
    expect(&[&tabs], &[], &[("Click Tab #3", "CLICK 1"), ("Click Tab #2", "blocked")]);
}

#[test]
fn the_context_may_come_first_and_icons_have_names() {
    let row = [icon("Delete", ""), icon("☆", ""), icon("", "fa pencil"), checkbox("")];
    expect(
        &[&list(&["Ann", "Bob", "Bob Stone"], &row)],
        &[],
        &[
            ("Find the message from Bob and click its trash icon", "CLICK 4"),
            ("Find Ann. Then delete it.", "CLICK 0"),
            ("For Bob Stone, click the star", "CLICK 9"),
            ("Star Ann's message", "CLICK 1"),
            ("Edit the second row", "CLICK 6"),
            ("Could you mark Bob as done, please", "CHECK 7"),
            ("The user clicks the pencil next to Ann", "CLICK 2"),
            ("Delete the Ann contract", "CLICK 0"),
            ("Click the gear icon next to Ann", "blocked"),
            ("Delete Ann's avatar", "blocked"),
            ("Delete all the messages", "blocked"),
            ("Delete order #2", "blocked"),
        ],
    );
}

#[test]
fn ties_go_to_the_same_case_the_inner_row_and_the_named_region() {
    let in_region =
        |region: &str| Control { regions: vec![region.into()], ..control("link", "Help") };
    let outer = in_row("Orders Ann Edit", button("Edit"));
    let inner = Control { outer_rows: vec!["Orders".into()], ..in_row("Ann Edit", button("Edit")) };
    let page = [button("ok"), button("Ok"), in_region("header"), in_region("footer"), outer, inner];
    expect(
        &[&page],
        &[],
        &[
            (r#"Click "Ok""#, "CLICK 1"),
            (r#"Click "OK""#, "blocked"),
            ("Click Help in the footer", "CLICK 3"),
            (r#"Click "Edit" in the "Ann" row"#, "CLICK 5"),
        ],
    );
    let others = [in_region("header"), Control { name: "Terms".into(), ..in_region("footer") }];
    expect(&[&others], &[], &[("Click Help in the footer", "blocked")]);
    expect(&[&[button("Save"), button("Save as…")]], &[], &[("Click Save as", "CLICK 1")]);
    expect(&[&[button("Save as…")]], &[], &[("Click Save", "blocked")]);
}

#[test]
fn a_key_is_a_label_first_and_text_after_it_goes_to_the_caret() {
    let body = Control { focused: true, ..textbox("Body", "") };
    expect(&[&[body]], &[], &[(r#"Press End and type "x""#, "PRESS_KEY=End; TYPE_AT_CARET 0=x")]);
    expect(
        &[&[button("End")]],
        &[],
        &[("Press End", "CLICK 0"), ("Press the End key", "PRESS_KEY=End")],
    );
}

#[test]
fn a_long_list_is_followed_to_its_end() {
    let mut random = fastrand::Rng::with_seed(15);
    let names: Vec<_> = (0..40)
        .map(|index| {
            format!(
                "Topic {}",
                char::from(b'A' + index / 2).to_string().repeat(2 + usize::from(index % 2))
            )
        })
        .collect();
    let page: Vec<_> = names.iter().map(|name| checkbox(name)).collect();
    for _ in 0..5 {
        let mut chosen: Vec<_> = (0..names.len()).collect();
        random.shuffle(&mut chosen);
        chosen.truncate(random.usize(2..20));
        let said: Vec<_> = chosen.iter().map(|index| names[*index].as_str()).collect();
        let (last, others) = said.split_last().unwrap();
        let expected: Vec<_> = chosen.iter().map(|index| format!("CHECK {index}")).collect();
        expect(
            &[&page],
            &[],
            &[(&format!("Check {} and {last}", others.join(", ")), &expected.join("; "))],
        );
    }
}

#[test]
fn every_button_of_a_real_page_gets_a_goal_that_leads_to_it_alone() {
    let mut pages: Vec<_> =
        crate::qa::decide::calibrate::cases::cases().iter().map(|it| it.page()).collect();
    pages.dedup();
    let page = pages.iter().min_by_key(|page| page.controls.len().abs_diff(25)).unwrap();
    let buttons = page
        .controls
        .iter()
        .filter(|it| it.role == "button" && !it.disabled && !it.name.is_empty());
    let goals: Vec<_> = buttons.map(|control| goal_for(control, page)).collect();
    assert!(!goals.is_empty() && goals.iter().all(Option::is_some), "{goals:?}");
    assert_eq!(goals.iter().collect::<HashSet<_>>().len(), goals.len(), "{goals:?}");
}

#[test]
fn a_word_of_the_grammar_may_be_part_of_a_label_or_a_value() {
    let page = [
        typed("text", "From"),
        typed("text", "To"),
        checkbox("Ham"),
        button("Next track"),
        checkbox("Olives"),
    ];
    expect(
        &[&page],
        &[],
        &[
            ("Enter Lisbon in From and New York in To", "TYPE_TEXT 0=Lisbon; TYPE_TEXT 1=New York"),
            ("Set From to anywhere please", "TYPE_TEXT 0=anywhere please"),
            ("Skip to the next track", "CLICK 3"),
            ("Add ham and olives", "CHECK 2; CHECK 4"),
            ("Check Ham and pineapple", "blocked"),
        ],
    );
}

#[test]
fn no_part_of_a_goal_is_dropped_or_sent_elsewhere() {
    let form = [
        typed("text", "Username"),
        typed("password", "Password"),
        typed("number", "Weight"),
        select("Floor", &["1st floor", "3rd floor"]),
        checkbox("red"),
        checkbox("stop"),
        button("Done"),
        button("Log in"),
    ];
    expect(
        &[&form],
        &[],
        &[
            (
                "Set Username to 12 Main Street, Springfield",
                "TYPE_TEXT 0=12 Main Street, Springfield",
            ),
            ("Type Hello! into Username", "TYPE_TEXT 0=Hello!"),
            ("Set Weight to 5 million", "TYPE_TEXT 2=5 million"),
            (r#"Select "2nd" from "Floor""#, "SELECT 3=2nd"),
            ("Select red, stop and click Done", "CHECK 4; CHECK 5; CLICK 6"),
            (r#"Without changing anything, click "Done""#, "CLICK 6"),
            (r#"Check "red", then Done"#, "CHECK 4; CLICK 6"),
            ("Set Username to Call me when the parcel arrives", "blocked"),
            ("Set Username to Think twice", "blocked"),
            ("Log in as ann with password Hunter2,xyz", "blocked"),
            ("Search for hats in the Archive search box", "blocked"),
        ],
    );
    let mut rows = list(&["Ann", "Bob"], &[button("Edit"), button("Delete")]);
    expect(&[&rows], &[], &[(r#"Click "Delete" for Ann and Bob"#, "CLICK 1; CLICK 3")]);
    rows.remove(1);
    expect(&[&rows], &[], &[(r#"For Ann, click "Edit" and "Delete""#, "CLICK 0; blocked")]);
}

#[test]
fn any_run_of_the_grammars_words_is_read_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(16);
    let parts: Vec<_> = "find|switch|toggle|after|typing|the|checkbox|and|,|.|>|/|in|to|as|with|by|from|for|it|Ann|\"x\"|3|#2|all|both|\
        set|enter|give|stars|mark|done|drag|over|append|at|end|use|search|sort|log|menu|tab|make|é|:|=|&|please|user|increase|answer|then|top|last"
        .split('|')
        .collect();
    let page =
        [list(&["Ann"], &[checkbox(""), button("Edit")]), vec![textbox("Name", "")]].concat();
    for _ in 0..600 {
        let words: Vec<_> =
            (0..random.usize(1..7)).map(|_| *random.choice(&parts).unwrap()).collect();
        follow(task(&words.join(" "), &[]), &[&page]);
    }
}

#[test]
fn the_same_control_in_another_section_column_or_longer_row_is_not_taken() {
    let under = |section: &str, control| Control { section: section.into(), ..control };
    let fields = [under("Pickup", textbox("Postcode", "")), under("Delivery", textbox("City", ""))];
    let cases = [
        ("Set the delivery city to Rome", "TYPE_TEXT 1=Rome"),
        ("Set the pickup city to Rome", "blocked"),
    ];
    expect(&[&fields], &[], &cases);
    let hours = Control { near: "Apollo".into(), column: "Tuesday".into(), ..typed("number", "") };
    expect(
        &[&list(&["Apollo"], &[hours])],
        &[],
        &[
            ("Enter 6 in the Tuesday column for Apollo", "TYPE_TEXT 0=6"),
            ("Enter 6 in the Monday column for Apollo", "blocked"),
            (r#"Choose "Submitted" in the "Apollo" row"#, "blocked"),
        ],
    );
}

#[test]
fn a_label_that_is_only_like_the_one_asked_for_is_not_taken() {
    let file =
        list(&["budget.xlsx"], &[checkbox("Select budget.xlsx"), button("Star budget.xlsx")]);
    expect(
        &[&file],
        &[],
        &[
            ("Tick budget.xlsx", "CHECK 0"),
            ("Star budget.xlsx", "CLICK 1"),
            ("Star budget-final.xlsx", "blocked"),
            ("Open budget.xlsx", "blocked"),
            ("Double click budget.xlsx", "blocked"),
        ],
    );
    let dates = [textbox("Issued from", ""), textbox("Issued to", "")];
    let goal = "Set Issued from to Monday and Issued to to Friday";
    expect(&[&dates], &[], &[(goal, "TYPE_TEXT 0=Monday; TYPE_TEXT 1=Friday")]);
    expect(&[&dates[1..]], &[], &[(goal, "blocked")]);
}

#[test]
fn roundabout_orders_are_read() {
    let controls = [
        checkbox("Shuffle"),
        Control { checked: Some(true), ..checkbox("Loop") },
        button("14:00 Design review"),
        control("link", "#4825 Export times out"),
        button("Add ingredient"),
        textbox("Promo code", ""),
        button("Apply"),
        button("Previous week"),
        button("Submit for approval"),
    ];
    expect(
        &[&controls],
        &[],
        &[
            ("Turn shuffle on and loop off", "CHECK 0; UNCHECK 1"),
            ("Clear the Loop checkbox", "UNCHECK 1"),
            ("Mark the song as shuffle", "CHECK 0"),
            ("Mark the song as shuffle and live", "blocked"),
            ("Open the Design review event", "CLICK 2"),
            ("Open the Design event", "blocked"),
            ("Open ticket #4825", "CLICK 3"),
            ("Open ticket #482", "blocked"),
            ("Add another ingredient", "CLICK 4"),
            ("Apply the promo code SPRING15", "TYPE_TEXT 5=SPRING15; CLICK 6"),
            ("Go back to the previous week", "CLICK 7"),
            ("Click Submit for approval to send the timesheet", "CLICK 8"),
        ],
    );
}
