use futures::executor::block_on;

use super::*;
use crate::qa::decide::Builtin;
use crate::qa::model::observation::{Control, Field, ListKind};

/// The first operation for a goal, on a page with a combobox "City", a button "Save" and a cell "Bern".
fn first_operation(goal: &str, field: &Field, fixture: Option<&str>) -> &'static str {
    let control = |role: &str, name: &str| Control {
        role: role.into(),
        name: name.into(),
        ..Control::default()
    };
    let city = Control { field: Some(field.clone()), ..control("combobox", "City") };
    let controls = vec![city, control("button", "Save"), control("gridcell", "Bern")];
    let page = Observation { controls, ..Observation::default() };
    let input = |text: &str| Input {
        key: "City".into(),
        value: InputValue::Text(text.into()),
        is_variable: false,
    };
    let mut decider = Exact::new(Box::new(Builtin::new()));
    decider.begin(Task { inputs: fixture.map(input).into_iter().collect(), ..Task::of_goal(goal) });
    let Decision::Act(choice) = block_on(decider.decide(&page, &Deadline::never())) else {
        return "nothing";
    };
    match choice.action.operation {
        Operation::Type(_) => "type",
        Operation::Select(_) => "select",
        Operation::TypeOrSelect(_) => "either",
        _ => "other",
    }
}

#[test]
fn the_goal_and_the_field_say_whether_text_is_an_option_or_a_query() {
    let unnamed = Field { list: Some(ListKind::Options), ..Field::default() };
    let named = Field { name: "city".into(), ..unnamed.clone() };
    let search = Field { list: Some(ListKind::Suggestions), ..Field::default() };
    for (goal, field, fixture, expected) in [
        (r#"Select "Bern" from "City""#, &named, None, "select"),
        (r#"Select "Bern" and "Oslo" from "City""#, &named, None, "select"),
        (r#"Select "Bern" from "City""#, &search, None, "select"),
        (r#"Fill in the form and click "Save""#, &unnamed, Some("Bern"), "select"),
        (r#"Fill in the form and click "Save""#, &named, Some("Bern"), "either"),
        (r#"Type the city and click "Save""#, &unnamed, Some("Bern"), "either"),
        (r#"Type "Bern" into "City" and click "Save""#, &unnamed, None, "either"),
        (r#"Type "Ber" into "City""#, &unnamed, None, "type"),
        (r#"Type "Ber" into "City" and choose "Bern""#, &unnamed, None, "type"),
        (r#"Type "Ber" into "City" and click "Bern""#, &unnamed, None, "type"),
        (r#"Type "Ber" into "City" and press Enter"#, &unnamed, None, "type"),
        ("Enter the city and click the first suggestion", &unnamed, Some("Ber"), "type"),
        ("Enter the city", &search, Some("Ber"), "type"),
    ] {
        assert_eq!(first_operation(goal, field, fixture), expected, "{goal}");
    }
}
