//! Typed text, invisible characters, numbers and chosen options.

use serde_json::{Value, json};

use super::{Case, check, css, expect, seen, unseen};

fn post_comment(check: Value) -> Value {
    json!({"goal": "Enter the comment and click \"Post\"", "fixtures": {"Comment": "Looks good"}, "assertions": [check]})
}

#[test]
fn text_that_is_only_where_it_was_typed_proves_nothing() {
    let fields = [
        "<div id=box contenteditable role=textbox aria-label=Comment style='border:1px solid'></div>",
        "<textarea id=box aria-label=Comment></textarea>",
    ];
    for field in fields {
        let app = |script| {
            Case::new(&format!("{field}<button onclick=\"save(); {script}\">Post</button><p></p>"))
        };
        let step = post_comment(seen("Looks good"));
        app("$('p').textContent = box.value ?? box.textContent").only_step(step.clone()).passes();
        app("")
            .with_short_timeout()
            .only_step(step)
            .ends("fail", "the field that the run typed it into");
    }
}

#[test]
fn typed_text_that_a_refused_form_brings_back_proves_nothing() {
    let form = |value| {
        format!(
            "<form method=post action=/post><table><tr><td><input aria-label=Comment value='{value}'></table><button>Post</button></form>"
        )
    };
    let in_cell = check("visible", json!({"role": "cell", "name": "Looks good"}));
    for check in [seen("Looks good"), in_cell] {
        let case = Case::new(&form(""));
        case.site.page("/post", "<table><tr><th>Comment<tr><td>Looks good</table>");
        case.only_step(post_comment(check.clone())).passes();
        case.site.page("/post", &form("Looks good"));
        case.with_short_timeout().only_step(post_comment(check)).ends("fail", "visible");
    }
}

#[test]
fn direction_marks_hide_nothing() {
    let page = "<p>Could not share with \u{2068}Noor\u{2069} today</p><button>Re\u{ad}try \u{200e}now</button>";
    let retry = json!({"role": "button", "name": "Retry now"});
    let sentence = "Could not share with Noor today";
    Case::new(page).tells_apart(
        &[
            seen("Could not share with Noor"),
            unseen("Shared with Noor"),
            expect("text", css("p"), sentence),
            expect("equals", css("p"), sentence),
            check("visible", retry.clone()),
        ],
        &[unseen("Could not share with Noor"), check("hidden", retry)],
    );
}

#[test]
fn a_number_is_not_found_inside_a_longer_or_a_negative_one() {
    let page =
        "<p id=stock>15 items</p><p id=owed>Balance: -20</p><p>−<b>$40</b></p><p>1\u{a0}700 €</p>
        <table><tr><td>6<td>3</table><p>INV-90</p>";
    let has = |id, part| json!({"kind": "text", "selector": css(id), "contains": part});
    Case::new(page).tells_apart(
        &[
            seen("15 items"),
            seen("-20"),
            seen("1 700 €"),
            seen("90"),
            has("#owed", "-20"),
            expect("contains", css("tr"), "6"),
        ],
        &[
            seen("5 items"),
            seen("20"),
            seen("$40"),
            seen("700 €"),
            seen("63"),
            has("#stock", "5 items"),
            has("#owed", "20"),
            expect("contains", css("#stock"), "1"),
        ],
    );
}

#[test]
fn a_value_is_all_that_a_select_shows_as_chosen() {
    let page = "<label>Roles <select multiple><option selected>Viewer<option>Editor<option selected value=a>Admin</select></label>
        <label>Teams <select multiple><option selected>Red<option>Blue</select></label>
        <div role=combobox aria-label=Size tabindex=0>Large</div>";
    let value = |label, expected: Value| expect("value", json!({"label": label}), expected);
    Case::new(page).tells_apart(
        &[
            value("Roles", json!(["Admin", "Viewer"])),
            value("Roles", json!(["Viewer", "a"])),
            value("Teams", json!("Red")),
            value("Size", json!("Large")),
        ],
        &[
            value("Roles", json!("Viewer")),
            value("Roles", json!(["Viewer"])),
            value("Teams", json!(["Red", "Blue"])),
            value("Size", json!("Small")),
        ],
    );
}
