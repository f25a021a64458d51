//! A path in a check means the app's own origins.

use serde_json::json;

use super::Case;

#[test]
fn a_write_to_a_third_party_meets_a_check_only_if_the_scenario_says_so() {
    let case =
        Case::new(r#"<button onclick="fetch('OTHER_SITE/save', {method: 'POST'})">Save</button>"#);
    let steps =
        |check: &str| format!(r#"steps: [{{id: a, goal: 'Click "Save"', assertions: [{check}]}}]"#);
    case.run(&format!("app_origins: ['OTHER_SITE'], {}", steps("SAVED"))).passes();
    case.run(&steps(
        "{kind: status, method: POST, origin: 'OTHER_SITE', path: /save, expected_status: 200}",
    ))
    .passes();
    case.with_short_timeout().run(&steps("SAVED")).ends("blocked", "app_origins");
}

#[test]
fn a_page_of_another_site_meets_a_path_only_with_its_origin() {
    let case = Case::new(r#"<a href="OTHER_SITE/done">Go</a>"#);
    case.site.page("/done", "<h1>Done</h1>");
    let step = |more: &str| {
        format!(r#"goal: 'Click "Go"', assertions: [{{kind: url, path: /done, {more}}}]"#)
    };
    case.step(&step("origin: 'OTHER_SITE'")).passes();
    case.with_short_timeout().step(&step("")).ends("blocked", "app_origins");
}

#[test]
fn an_escaped_slash_is_allowed_unless_it_could_climb_out_of_a_prefix() {
    let run = |path: &str, prefix: &str| {
        let mut case = Case::new("");
        let page = format!(
            r#"<button onclick="fetch('{path}').then(() => document.body.insertAdjacentHTML('beforeend', '<p>Opened'))">Open</button>"#
        );
        case.site.page("/app/start", &page);
        case.policy = json!({"network": {"allowed_origins": [{"origin": case.site.url, "path_prefix": prefix}]}});
        case.run(r#"start_url: /app/start, steps: [{id: a, goal: 'Click "Open"', assertions: [{kind: visible, selector: {text: Opened}}]}]"#)
    };
    run("/app/repos/team%2Fsite", "/app").passes();
    run("/app/x%2F..%2F..%2Fadmin", "/").passes();
    run("/app/x%2F..%2F..%2Fadmin", "/app").ends("blocked", "decode its path");
}
