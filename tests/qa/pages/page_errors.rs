//! `no_errors` counts the errors that Chrome itself logs.

use serde_json::json;

use super::Case;

const CLEAN: &str = "assertions: [{kind: visible, selector: {text: Shop}}, {kind: no_errors}]";

fn shop(sources: &str, script: &str) -> Case {
    let policy =
        format!(r#"<meta http-equiv=content-security-policy content="script-src {sources}">"#);
    let case =
        Case::new(&format!("{policy}<h1>Shop</h1><script type=module src='{script}'></script>"));
    case.site.page("/cart.js", "export {}");
    case
}

#[test]
fn a_script_that_did_not_run_is_an_error() {
    shop("'self'", "/cart.js").step(CLEAN).passes();
    for broken in [
        shop("'self'", "/cart.js?status=404"),
        shop("'none'", "/cart.js"),
        shop("'self'", "/cart.js?type=text/html"),
    ] {
        broken.step(CLEAN).ends("fail", "no_errors");
    }
    shop("'none'", "/cart.js")
        .run(&format!("ignore_errors: [cart.js], steps: [{{id: a, {CLEAN}}}]"))
        .passes();
}

#[test]
fn what_the_runner_refuses_or_reads_is_no_error_of_the_apps() {
    let mut case = Case::new(
        r#"<meta http-equiv=content-security-policy content="connect-src OTHER_SITE ws:"><h1>Shop</h1>
        <script src="OTHER_SITE/ads.js"></script>
        <script>fetch('OTHER_SITE/track'); new WebSocket('OTHER_SITE/socket'.replace('http', 'ws'))</script>"#,
    );
    case.policy["network"]["drop_origins"] = json!([{"origin": case.site.other_site()}]);
    case.step(&format!("request: {{method: GET, path: /me}}, {CLEAN}")).passes();
    case.run(&format!(
        "steps: [{{id: a, {CLEAN}}}, {{id: b, request: {{method: GET, path: /me}}, {CLEAN}}}]"
    ))
    .passes();
}
