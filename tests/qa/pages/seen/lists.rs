//! Lists that draw only some of their rows.

use serde_json::json;

use super::{Case, check, css, expect, seen, unseen};

/// A list of 200 guests, of which the last is `last`. `on_scroll` may call `draw`.
fn guests(attributes: &str, last: &str, on_scroll: &str) -> Case {
    Case::new(&format!(
        "<h1>Guests</h1><div id=list {attributes} style='height:200px; overflow:auto'><div id=room style='position:relative; height:4000px'></div></div>
        <script>const names = Array.from({{length: 199}}, (_, n) => `Guest ${{n}}`).concat('{last}');
        const draw = () => {{
          const first = Math.floor(list.scrollTop / 20);
          const row = (name, n) => `<div role=row style='position:absolute; top:${{(first + n) * 20}}px'>${{name}}</div>`;
          room.innerHTML = names.slice(first, first + 11).map(row).join('');
        }};
        draw(); list.onscroll = () => {{ {on_scroll} }}</script>"
    ))
}

const DECLARED: &str = "role=grid aria-rowcount=200";

#[test]
fn absence_is_judged_on_every_row_of_a_virtualised_list() {
    let checks = [seen("Guest 1"), unseen("Blocked user")];
    let lists = [
        (DECLARED, "draw()"),
        ("", "requestAnimationFrame(draw)"),
        ("", "fetch('/rows').then(draw)"),
    ];
    for (attributes, on_scroll) in lists {
        guests(attributes, "Ann", on_scroll).look(&checks).passes();
        guests(attributes, "Blocked user", on_scroll)
            .with_short_timeout()
            .look(&checks)
            .ends("fail", "hidden");
    }
}

#[test]
fn each_row_is_counted_once_and_the_list_is_put_back() {
    let rows = json!({"role": "row"});
    let every = json!({"kind": "text", "selector": rows, "contains": "Guest", "every": true});
    guests(DECLARED, "Ann", "draw()").tells_apart(
        &[expect("count", rows.clone(), 200), seen("Guest 0")],
        &[expect("count", rows, 11), every],
    );
}

#[test]
fn rows_that_scrolling_does_not_bring_block_only_a_check_that_could_match_them() {
    let stuck = || guests(DECLARED, "Blocked user", "");
    stuck().with_short_timeout().look(&[unseen("Blocked user")]).ends("blocked", "rows");
    stuck().look(&[check("hidden", json!({"text": "Blocked user", "within": css("h1")}))]).passes();
    let set = |size| format!("<ul><li aria-setsize={size}>Ann<li aria-setsize={size}>Bob</ul>");
    Case::new(&set(2)).look(&[unseen("Cy")]).passes();
    Case::new(&set(90)).with_short_timeout().look(&[unseen("Cy")]).ends("blocked", "rows");
}

#[test]
fn a_table_with_a_pager_is_judged_on_the_page_that_it_shows() {
    let page = "<div><table aria-rowcount=90><tr><td>Ann<tr><td>Bob</table><button>Next page</button></div>";
    Case::new(page).look(&[unseen("Cy"), expect("count", css("tr"), 2)]).passes();
}

#[test]
fn absence_is_judged_across_a_list_that_scrolls_sideways() {
    let page = "<div id=strip style='width:600px; overflow:auto'><div id=room style='position:relative; width:3000px; height:30px'></div></div>
        <script>(strip.onscroll = () => {
          const first = Math.floor(strip.scrollLeft / 100);
          const day = (n) => `<div class=day style='position:absolute; left:${n * 100}px; width:100px'>Day ${n}</div>`;
          room.innerHTML = [0, 1, 2, 3, 4, 5, 6].map((n) => first + n).filter((n) => n < 30).map(day).join('');
        })()</script>";
    Case::new(page).tells_apart(&[unseen("Day 30"), seen("Day 0")], &[unseen("Day 29")]);
    Case::new(page)
        .with_short_timeout()
        .look(&[expect("count", css(".day"), 7)])
        .ends("blocked", "only some of its columns");
}
