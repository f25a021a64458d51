//! A fresh read follows a paged list to its end.

use super::Case;

fn lookup(path: &str, name: &str, absent: bool) -> String {
    format!(
        "assertions: [{{kind: persistence, path: '{path}', records_path: $.items, contains: {{name: {name}}}, absent: {absent}}}]"
    )
}

#[test]
fn a_later_page_counts_for_presence_uniqueness_and_absence() {
    let case = Case::new("<h1>List</h1>").with_short_timeout();
    case.site.page(
        "/1.json",
        r#"{"items": [{"name": "a"}, {"name": "twice"}], "total": 4, "next": "/2.json"}"#,
    );
    case.site.page(
        "/2.json",
        r#"{"items": [{"name": "old"}, {"name": "twice"}], "total": 4, "next": null}"#,
    );
    case.step(&lookup("/1.json", "old", false)).passes();
    case.step(&lookup("/1.json", "gone", true)).passes();
    case.step(&lookup("/1.json", "old", true)).ends("fail", "still there");
    case.step(&lookup("/1.json", "twice", false)).ends("fail", "2 records");
}

#[test]
fn a_list_that_cannot_be_read_whole_or_at_all_blocks() {
    let case = Case::new("<h1>List</h1>").with_short_timeout();
    case.site.page("/cut.json", r#"{"items": [{"name": "a"}], "total": 2}"#);
    case.step(&lookup("/cut.json", "old", true)).ends("blocked", "page_parameter");
    case.step(&lookup("/cut.json?status=401", "a", false)).ends("blocked", "401");
}
