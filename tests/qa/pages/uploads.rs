//! Several files at once, and drop zones.

use serde_json::{Value, json};

use super::Case;

const TAKES_DROPS: &str = r#"style="padding:60px" ondragover="return false"
    ondrop="Promise.all([...event.dataTransfer.files].map((file) => file.text())).then(save); return false""#;
const SAVES_FILES: &str =
    r#"onchange="Promise.all([...this.files].map((file) => file.text())).then(save)""#;

/// Gives these files to "Scans", and returns what was saved.
#[track_caller]
fn give(page: &str, goal: &str, files: &str, (verdict, words): (&str, &str)) -> Value {
    let case = Case::new(page);
    case.sandbox.write("a.txt", "front");
    case.sandbox.write("b.txt", "back");
    let step = format!("goal: '{goal}', files: {{Scans: {files}}}, assertions: [SAVED]");
    case.step(&step).ends(verdict, words);
    case.site.saved()
}

#[test]
fn a_list_of_files_goes_where_several_are_taken() {
    for page in [
        format!("<label>Scans <input type=file multiple {SAVES_FILES}></label>"),
        format!(
            "<button onclick=$('input').click()>Scans</button><input type=file multiple hidden {SAVES_FILES}>"
        ),
    ] {
        let both = |page: &str, end| give(page, "Upload the files", "[a.txt, b.txt]", end);
        assert_eq!(both(&page, ("pass", "")), json!([["front", "back"]]));
        assert_eq!(both(&page.replace("multiple", ""), ("blocked", "takes one file")), json!([]));
    }
}

#[test]
fn files_reach_a_drop_zone_that_has_no_input() {
    for (zone, goal) in [
        (
            format!(
                "<h2 id=title>Scans</h2><section aria-labelledby=title {TAKES_DROPS}>Drop here</section>"
            ),
            "Upload the files",
        ),
        (
            format!("<div role=button tabindex=0 aria-label=Scans {TAKES_DROPS}>Drop here</div>"),
            "Upload the files",
        ),
        (
            format!("<section aria-label=Scans {TAKES_DROPS}>Drop here</section>"),
            "Upload the files",
        ),
        (format!("<div {TAKES_DROPS}><p>Drop here</p></div>"), r#"Drop the files on "Drop here""#),
    ] {
        assert_eq!(give(&zone, goal, "[a.txt, b.txt]", ("pass", "")), json!([["front", "back"]]));
    }
}

#[test]
fn a_place_that_takes_no_file_blocks() {
    let guard = "<script>ondragover = ondrop = () => false</script>";
    for (rest, words) in [("", "takes no dropped file"), (guard, "had no effect")] {
        let page = format!("<p>Scans</p>{rest}");
        assert_eq!(give(&page, "Upload the file", "a.txt", ("blocked", words)), json!([]));
    }
}

#[test]
fn a_chooser_does_not_stand_in_for_a_drop_that_the_goal_asks_for() {
    let page = format!(
        "<button onclick=$('input').click()>Scans</button><input type=file hidden {SAVES_FILES}>"
    );
    let saved =
        give(&page, r#"Drop the file on "Scans""#, "a.txt", ("blocked", "takes no dropped file"));
    assert_eq!(saved, json!([]));
}
