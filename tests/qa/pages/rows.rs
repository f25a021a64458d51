//! A row is named by a whole text of it, and never by a part of a longer name.

use serde_json::json;

use super::{Case, blocks, saves};

const DELETE_BOB: &str = r#"Click "Delete" in the "Bob Stone" row"#;
const TABLE: (&str, &str) = ("table", "<tr><td>NAME<td>Admin<td>BUTTON");

/// A list whose rows follow a template. Each "Delete" saves its row's name.
fn list((outer, row): (&str, &str), names: &[&str]) -> String {
    let row = |name: &&str| {
        let button = format!("<button onclick=\"save('{name}')\">Delete</button>");
        row.replace("BUTTON", &button).replace("NAME", name)
    };
    format!("<{outer}>{}</{outer}>", names.iter().map(row).collect::<String>())
}

#[test]
fn a_longer_name_does_not_stand_in_for_a_missing_row() {
    for shape in [
        TABLE,
        ("ul", "<li>NAME BUTTON"),
        ("div", "<div class=card><h3>NAME</h3><p>Member since May</p>BUTTON</div>"),
        ("table", "<tr><td>NAME<br>Admin<td>BUTTON"),
    ] {
        saves(&list(shape, &["Bob Stone Jr", "Bob Stone"]), DELETE_BOB, "", json!("Bob Stone"));
        let page = list(shape, &["Ann Reed", "Bob Stone Jr"]);
        blocks(&page, DELETE_BOB, "", r#"only a part of "Bob Stone Jr""#);
    }
}

#[test]
fn no_wording_of_the_goal_reaches_the_longer_name() {
    let page = list(TABLE, &["Ann Reed", "Bob Stone Jr"])
        .replace("Admin", "<input type=checkbox onclick=save()>");
    for goal in [
        "Delete Bob Stone",
        "delete bob stone",
        r#"Delete "Bob Stone""#,
        r#"Click "Delete" for "Bob Stone""#,
        r#"Click "Delete" next to Bob Stone"#,
        r#"Tick "Bob Stone""#,
    ] {
        blocks(&page, goal, "", "");
    }
    let labelled = "<ul><li>Bob Stone Jr <button aria-label='Delete Bob Stone Jr' onclick=save()>x</button></ul>";
    blocks(labelled, r#"Click "Delete Bob Stone""#, "", "");
    let links = "<ul><li><a href=# onclick=save()>Bob Stone Jr</a><li><a href=#>Ann</a></ul>";
    blocks(links, r#"Click "Bob Stone""#, "", "");
}

#[test]
fn a_name_may_span_cells_and_a_highlight_does_not_end_one() {
    let split = "<table><tr><td>Bob<td>Stone<td><button onclick=save(1)>Delete</button></table>";
    saves(split, DELETE_BOB, "", json!(1));
    for name in ["<mark>Bob Stone</mark> Jr", "Bob<!-- --> <!-- -->Stone<!-- --> <!-- -->Jr"] {
        blocks(&split.replace("Bob<td>Stone", name), DELETE_BOB, "", "only a part");
    }
    saves(
        &split.replace("Bob<td>Stone", "Bob Stone<!-- -->, <!-- -->Admin"),
        DELETE_BOB,
        "",
        json!(1),
    );
}

#[test]
fn a_part_is_enough_if_the_goal_says_so_or_it_holds_the_run_id() {
    let page = list(TABLE, &["Ann Reed", "Bob Stone Jr"]);
    saves(&page, r#"Click "Delete" in the row containing "Bob""#, "", json!("Bob Stone Jr"));
    let notes = r#"<label>Title <input onchange="$('span').textContent = `Note ${this.value} of today`"></label>
        <ul><li><span></span> <button onclick=save(1)>Delete</button><li>Old <button>Delete</button></ul>"#;
    let goal = r#"Enter the title, press Tab and click "Delete" in the "{{run_id}}" row"#;
    saves(notes, goal, "Title: '{{run_id}}'", json!(1));
}

#[test]
fn a_scope_names_its_row_by_the_same_rule() {
    let step =
        r#"goal: 'Click "Delete"', scope: {role: row, has_text: Bob Stone}, assertions: [SAVED]"#;
    let both = Case::new(&list(TABLE, &["Bob Stone Jr", "Bob Stone"]));
    both.step(step).passes();
    assert_eq!(both.site.saved(), json!(["Bob Stone"]));
    let longer = Case::new(&list(TABLE, &["Ann Reed", "Bob Stone Jr"])).with_short_timeout();
    longer.step(step).ends("blocked", "only a part");
    assert_eq!(longer.site.saved(), json!([]));
}

#[test]
fn a_card_is_held_to_its_whole_name_whatever_the_goal_calls_it() {
    for (card, goal) in [
        ("<section><h3>NAME</h3>BUTTON</section>", r#"Click "Delete" under "Bob Stone""#),
        (
            "<form onsubmit='return false'><h3>NAME</h3>BUTTON</form>",
            r#"Click "Delete" for "Bob Stone""#,
        ),
    ] {
        saves(&list(("div", card), &["Bob Stone Jr", "Bob Stone"]), goal, "", json!("Bob Stone"));
        blocks(&list(("div", card), &["Ann Reed", "Bob Stone Jr"]), goal, "", "only a part");
    }
}

#[test]
fn a_fixture_goes_into_the_named_row_and_the_rows_name_is_not_typed() {
    let rows = ("ul", r#"<li>NAME <input aria-label=Hours onchange="save(['NAME', this.value])">"#);
    let goal = r#"Enter the hours in the "Bob Stone" row and press Tab"#;
    saves(&list(rows, &["Bob Stone Jr", "Bob Stone"]), goal, "Hours: 3", json!(["Bob Stone", "3"]));
    blocks(&list(rows, &["Bob Stone Jr"]), goal, "Hours: 3", "not where the goal says");
}
