//! A click lands on its target or nowhere.

use serde_json::json;

use super::{Case, blocks, saves};

const SAVE: &str = r#"Click "Save""#;
const COVERED: &str = r#"<button onclick="save('button')">Save</button>
    <div id=cover style="position:fixed;inset:0" onclick="save('cover')"></div>"#;

#[test]
fn restyled_checkboxes_are_ticked_through_what_is_drawn() {
    let page = r#"<input id=a type=checkbox style="opacity:0;width:0;height:0;position:absolute"><label for=a>Email me</label>
        <span style="position:relative"><i>☐</i><input id=b type=checkbox aria-label=Agree style="opacity:0;position:absolute;inset:0;margin:0"></span>
        <label><input id=c type=checkbox checked> Keep</label>
        <button onclick="save([a.checked, b.checked, c.checked])">Save</button>"#;
    saves(
        page,
        r#"Check "Email me", check "Agree", check "Keep" and click "Save""#,
        "",
        json!([true, true, true]),
    );
}

#[test]
fn a_cover_gets_no_click_and_is_named() {
    blocks(COVERED, SAVE, "", "#cover");
}

#[test]
fn a_cover_that_goes_is_waited_for() {
    saves(
        &format!("{COVERED}<script>setTimeout(() => cover.remove(), 1000)</script>"),
        SAVE,
        "",
        json!("button"),
    );
}

#[test]
fn a_button_that_takes_the_targets_place_gets_no_click() {
    for event in ["mousemove", "pointerover"] {
        let page = format!(
            r#"<style>button {{ display:block; width:90px }}</style><button id=s onclick="save('save')">Save</button><script>
            s.addEventListener('{event}', () => s.insertAdjacentHTML('beforebegin', `<button onclick="save('delete')">Delete</button>`), {{once: true}});
            </script>"#
        );
        saves(&page, SAVE, "", json!("save"));
    }
}

#[test]
fn a_target_that_a_growing_list_pushes_is_clicked_once_it_rests() {
    let page = r#"<button onclick="list.style.height = '400px'">More</button>
        <div id=list style="height:0;transition:height 250ms linear" onclick="save('list')"></div>
        <button onclick="save('save')">Save</button>"#;
    saves(page, r#"Click "More", then click "Save""#, "", json!("save"));
}

#[test]
fn a_node_that_is_drawn_again_and_again_gets_one_click() {
    let page = r#"<button>Save</button><script>
        const timer = setInterval(() => $('button').replaceWith($('button').cloneNode(true)), 100);
        setTimeout(() => clearInterval(timer), 2000);
        document.onclick = ({target}) => target.matches('button') && save('save');</script>"#;
    saves(page, SAVE, "", json!("save"));
}

#[test]
fn a_disabled_button_is_waited_for_and_named_if_it_stays_so() {
    let page = r#"<button disabled onclick="save(1)">Save</button>"#;
    blocks(page, SAVE, "", "disabled");
    saves(
        &format!("{page}<script>setTimeout(() => $('button').disabled = false, 700)</script>"),
        SAVE,
        "",
        json!(1),
    );
}

#[test]
fn a_row_is_told_from_its_twins_by_its_text() {
    let rows = ["Ann Lee", "Bob Stone", "Bob Stoner"].map(|name| {
        format!("<tr><td>{name}<td><button onclick=\"save('{name}')\">Delete</button>")
    });
    let page = format!("<table>{}</table>", rows.concat());
    saves(&page, r#"Click "Delete" in the "Bob Stone" row"#, "", json!("Bob Stone"));
    blocks(&page, r#"Click "Delete" in the "Cy" row"#, "", "Cy");
    blocks(&page, r#"Click "Delete""#, "", "3");
}

#[test]
fn a_row_of_a_virtualised_list_is_scrolled_to() {
    let page = r#"<div id=list style="height:200px;overflow:auto"><div id=rows style="height:20000px;position:relative"></div></div><script>
        for (let slot = 0; slot < 11; slot++) rows.insertAdjacentHTML('beforeend', '<div role=row style="position:absolute;height:20px"><span></span> <button>Open</button></div>');
        (list.onscroll = () => [...rows.children].forEach((row, slot) => {
          const item = Math.floor(list.scrollTop / 20) + slot;
          row.style.top = `${item * 20}px`; row.firstChild.textContent = `Item ${item}`; row.lastChild.onclick = () => save(item);
        }))();</script>"#;
    saves(page, r#"Click "Open" in the "Item 700" row"#, "", json!(700));
}

#[test]
fn a_target_under_a_sticky_header_in_a_nested_scroller_is_reached() {
    let page = r#"<header style="position:fixed;top:0;height:520px;width:100%;background:#ccc" onclick="save('header')"></header>
        <div style="height:2000px"></div><div style="height:200px;overflow:auto"><div style="height:900px"></div>
        <button onclick="save('save')">Save</button></div><div style="height:2000px"></div>"#;
    saves(page, SAVE, "", json!("save"));
}

#[test]
fn a_page_of_twenty_thousand_elements_is_no_obstacle() {
    let rows: String = (0..4000)
        .map(|row| {
            format!(
                "<tr><td>Row {row}<td><a href=#>View</a><button onclick=save({row})>Edit</button>"
            )
        })
        .collect();
    saves(
        &format!("<table>{rows}</table>"),
        r#"Click "Edit" in the "Row 3777" row"#,
        "",
        json!(3777),
    );
}

#[test]
fn a_modal_that_a_step_opens_joins_its_scope_and_hides_the_rest() {
    let case = Case::new(
        r#"<p id=row>Report <button onclick="ask.showModal()">Delete</button></p><button onclick="save('outside')">Confirm</button>
        <dialog id=ask><h2>Sure?</h2><button onclick="save('inside')">Confirm</button></dialog>"#,
    );
    case.step(r##"goal: 'Click "Delete", then click "Confirm"', scope: {css: "#row"}, assertions: [SAVED]"##).passes();
    assert_eq!(case.site.saved(), json!(["inside"]));
}

#[test]
fn half_an_emoji_and_deep_nesting_do_not_stop_the_page_being_read() {
    let page = format!(
        r#"{}<button onclick="console.log(half); save(1)">Save</button><p id=p></p><button id=b></button>
        <script>const half = '🙂'.slice(0, 1); p.textContent = b.textContent = document.title = half;</script>"#,
        "<div>".repeat(400)
    );
    saves(&page, SAVE, "", json!(1));
}

#[test]
fn a_row_holds_no_other_records_name() {
    let page = "<ul><li>Projects <button onclick=save(1)>Delete</button><ul><li>Taxes</ul></ul>
        <div><h3>Ann</h3><p>Owner</p><h3>Bob</h3><button onclick=save(2)>Delete</button></div>";
    for name in ["Taxes", "Ann"] {
        blocks(page, &format!(r#"Click "Delete" in the "{name}" row"#), "", "no control matches");
    }
    saves(page, r#"Click "Delete" under "Bob""#, "", json!(2));
}
