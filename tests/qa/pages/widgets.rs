//! Widgets that are known by their roles and behaviour alone.

use serde_json::{Value, json};

use super::{Case, blocks};

/// Each goal is a step that must end in one save, with this body.
#[track_caller]
fn each_saves(page: &str, steps: &[(&str, Value)]) {
    let case = Case::new(page);
    let step =
        |(goal, _): &(&str, Value)| format!("{{goal: {}, assertions: [SAVED]}}", json!(goal));
    case.run(&format!("steps: [{}]", steps.iter().map(step).collect::<Vec<_>>().join(", ")))
        .passes();
    assert_eq!(case.site.saved(), steps.iter().map(|(_, body)| body.clone()).collect::<Value>());
}

/// A read-only field whose calendar has no roles, and refuses weekends.
const CALENDAR: &str = r#"<label>Arrival <input id=arrival readonly></label>
    <div id=popup hidden style="position:absolute;background:white"></div><script>
    let shown = new Date(2027, 2);
    const draw = (turn) => {
      shown = new Date(shown.getFullYear(), shown.getMonth() + turn);
      const days = [...Array(42).keys()].map((at) => new Date(shown.getFullYear(), shown.getMonth(), at + 1 - shown.getDay()));
      popup.innerHTML = `<a href=# onclick=draw(-1)>‹</a> ${shown.toLocaleString('en', {month: 'long', year: 'numeric'})} <a href=# onclick=draw(1)>›</a>
        <div style="display:grid;grid-template-columns:repeat(7, 30px)">${days.map((day) =>
          `<button ${day.getDay() % 6 ? '' : 'disabled'} onclick="arrival.value = '${day.toLocaleDateString('de')}'; popup.hidden = true">${day.getDate()}</button>`).join('')}</div>`;
      popup.hidden = false;
    };
    arrival.onclick = () => draw(0);
    </script><button onclick="save(arrival.value)">Book</button>"#;

#[test]
fn a_date_is_given_in_any_spelling_to_any_kind_of_field() {
    let others = r#"<p><label>Due <input id=due type=date></label> <label>Alarm <input id=alarm type=time></label>
        <label>Born <input id=born placeholder=DD.MM.YYYY></label>
        <fieldset id=expiry><legend>Expiry</legend><input aria-label=Day><input aria-label=Month><input aria-label=Year></fieldset>
        <button onclick="save([due, alarm, born, ...expiry.elements].map((it) => it.value))">Save</button>"#;
    each_saves(
        &format!("{CALENDAR}{others}"),
        &[
            ("Pick June 1, 2027 as the arrival and click Book", json!("1.6.2027")),
            ("Set Arrival to 2027-01-28 and click Book", json!("28.1.2027")),
            (
                "Set Due to 04/26/2027, Alarm to 3:45 pm, Born to 3 May 1990 and Expiry to 01/02/2030, then save",
                json!(["2027-04-26", "15:45", "03.05.1990", "01", "02", "2030"]),
            ),
        ],
    );
    blocks(CALENDAR, "Set Arrival to 2027-03-06 and click Book", "", "does not offer 2027-03-06");
}

#[test]
fn boxes_spinners_and_fields_that_commit_when_left_take_values() {
    let page = r#"<p>Security code <span id=code>
        <input maxlength=1><input maxlength=1><input maxlength=1><input maxlength=1></span>
        <button onclick="save([...code.children].map((it) => it.value).join(''))">Verify</button>
        <p><span id=seats role=spinbutton tabindex=0 aria-label=Seats aria-valuenow=2
          onkeydown="this.ariaValueNow -= {ArrowUp: -1, ArrowDown: 1}[event.key] ?? 0">seats</span>
        <button onclick="save(seats.ariaValueNow)">Reserve</button>
        <p><label>Nickname <input onchange="save(this.value)"></label>
        <p><label>Limit <input id=limit value=4 onchange="apply.disabled = false"></label>
        <button id=apply disabled onclick="save(limit.value)">Apply</button>
        <p><textarea id=notes aria-label=Notes>One</textarea><button onclick="save(notes.value)">Keep</button>"#;
    each_saves(
        page,
        &[
            ("Enter the code 4821 and click Verify", json!("4821")),
            ("Set the spinner to 5 and click Reserve", json!("5")),
            ("Change the nickname to Annie", json!("Annie")),
            ("Increase the limit by 3 and click Apply", json!("7")),
            (r#"Append ", two" to Notes and click Keep"#, json!("One, two")),
        ],
    );
}

#[test]
fn a_cell_is_found_by_its_column_and_a_row_by_its_fields_value() {
    let page = r#"<table><tr><th>Name<th>Mon<th>Tue<th></tr>
        <tr><td><input value=Ann><td><input><td><input><td><button onclick=send(this)>Save</button>
        <tr><td><input value=Bob><td><input><td><input><td><button onclick=send(this)>Save</button></table>
        <table role=grid id=grid><tr><th>Item<th>Price
        <tr><td>Mug<td>9<tr><td>Mug XL<td>12</table>
        <section><input type=checkbox aria-label="Toggle all" onclick="save('all')"><ul>
        <li><input type=checkbox onclick="save('rent')">Pay rent</ul></section><script>
        const send = (button) => save([...button.closest('tr').querySelectorAll('input')].map((it) => it.value));
        grid.ondblclick = ({target: cell}) => {
          cell.innerHTML = `<input value="${cell.textContent.trim()}">`;
          cell.firstChild.focus();
          cell.firstChild.onkeydown = ({key, target}) => { if (key === 'Enter') save([cell.parentElement.rowIndex, cell.textContent = target.value]); };
        };</script>"#;
    each_saves(
        page,
        &[
            (r#"Type "8" into "Tue" in the "Bob" row and click Save"#, json!(["Bob", "", "8"])),
            ("Change the price of Mug XL to 14", json!([2, "14"])),
            (r#"Check the checkbox in the "Pay rent" row"#, json!("rent")),
        ],
    );
}

#[test]
fn paths_open_trees_and_submenus_and_rows_are_dragged_into_place() {
    let page = r#"<ul role=tree><li role=treeitem aria-expanded=false onclick="if (event.target === this.firstChild) { this.ariaExpanded = this.lastChild.hidden; this.lastChild.hidden ^= 1 }"><i style="cursor:pointer">▸</i> Docs<ul role=group hidden><li role=treeitem onclick="save('notes')">Notes</ul></ul>
        <button aria-expanded=false onclick="menu.hidden = false">File</button>
        <div role=menu id=menu hidden><div role=menuitem onmouseenter="setTimeout(() => formats.hidden = false, 200)" onclick="formats.hidden = true">Export</div>
        <div role=menu id=formats hidden><div role=menuitem onclick="menu.hidden = true; save('pdf')">PDF</div></div></div>
        <ol id=tasks><li draggable=true>Plan<li draggable=true>Build<li draggable=true>Ship</ol><script>
        let held;
        tasks.ondragstart = ({target}) => { held = target; };
        tasks.ondragover = (event) => event.preventDefault();
        tasks.ondrop = ({target, offsetY}) => {
          target[offsetY < target.offsetHeight / 2 ? 'before' : 'after'](held);
          save([...tasks.children].map((it) => it.textContent.trim()).join(' '));
        };</script>"#;
    each_saves(
        page,
        &[
            ("Open Docs > Notes", json!("notes")),
            (r#"Choose "File" > "Export" > "PDF""#, json!("pdf")),
            ("Drag Ship to the top", json!("Ship Plan Build")),
            ("Move Ship above Build", json!("Plan Ship Build")),
        ],
    );
}

#[test]
fn the_goal_that_a_block_prints_works() {
    let page = r#"<ul><li>Ann <button onclick="save('Ann')">Send invite</button>
        <li>Bob <button onclick="save('Bob')">Send invite</button></ul>"#;
    let case = Case::new(page).with_short_timeout();
    let run = case.goal(r#"Click "Invite" in the "Bob" row"#, "").ends("blocked", "no control");
    let note = run.report["note"].as_str().unwrap();
    let case = Case::new(page);
    case.goal(note.split_once("works on this page is: ").unwrap().1, "").passes();
    assert_eq!(case.site.saved(), json!(["Bob"]));
}

#[test]
fn a_field_is_not_left_to_make_a_check_of_the_page_hold() {
    let page = r#"<input aria-label=Email oninput="problem.hidden = false" onblur="problem.hidden = true">
        <p id=problem hidden>Invalid email</p>"#;
    let step = r#"goal: 'Type "a@b.test" into "Email"', assertions: [{kind: hidden, selector: {text: Invalid email}}]"#;
    Case::new(page).with_short_timeout().step(step).ends("fail", "hidden");
}
