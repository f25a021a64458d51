//! The summary, JUnit, GitHub and HTML reports, each fed with hostile page text.

use std::process::Command;

use serde_json::{Value, json};

use super::pages::HOSTILE;
use super::project::{Project, passing, with};
use crate::support::checks::assert_has;
use crate::support::sandbox::{Finish, prerequisite, repository};
use crate::support::site::Reply;

const MISREAD: &str = r#"name: "Wrong <b>text</b>, 100%"
start_url: /hostile
limits: { input_timeout_seconds: 2 }
steps:
  - id: read
    goal: Click "Save"
    assertions:
      - { kind: equals, selector: { css: p }, expected: Welcome }
  - id: later
    assertions: [{ kind: title, expected: Home }]
"#;

fn mixed_project() -> Project {
    let exploring = with(passing(), "mode", "exploratory".into());
    let project = Project::new([("fine", passing()), ("looking", exploring)]);
    project.sandbox.write("jevqa/scenarios/misread.yaml", MISREAD);
    project
}

#[test]
fn the_summary_and_github_point_at_the_line_and_keep_page_text_inert() {
    let project = mixed_project();
    let mut command = project.command(&[]);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    let run = command.finish().expect_code(1);
    assert_has(&run.stderr, "\n  jevqa/scenarios/misread.yaml:8: read.0.equals: ");
    assert_has(&run.stderr, "\n    selector: {\"css\":\"p\"}\n");
    assert_has(&run.stderr, "\n    expected: \"Welcome\"\n    actual:   \"</pre><img");
    assert_has(&run.stderr, "steps not run: later");
    assert_eq!(run.json()["scenarios"][2]["steps"][0]["assertions"][0]["observed"], HOSTILE);

    let output = run.stderr.clone() + &run.stdout;
    let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    let commands: Vec<_> = output.lines().filter(is_command).collect();
    let heading = "::error file=jevqa/scenarios/misread.yaml,line=8,\
                   title=fail%3A Wrong <b>text</b>%2C 100%25::read.0.equals";
    assert!(commands.len() == 1 && commands[0].starts_with(heading), "{commands:?}");
    assert!(!output.contains('\u{1b}'));

    let summary = project.sandbox.read("summary.md");
    assert_has(&summary, "## jev-qa: fail\n\n1 fail, 1 pass, 1 complete in ");
    assert_has(&summary, r"| fail | Wrong \<b\>text\<\/b\>\, 100\% |");
    assert!(summary.lines().all(|line| !line.contains("<img") || line.starts_with("    ")));
}

#[test]
fn another_parser_reads_the_junit_xml() {
    let python = repository(".tools/venv/bin/python");
    if !prerequisite(python.exists(), "junitparser") {
        return;
    }
    let parse = |project: &Project| {
        let script = "import json, sys, junitparser\n\
            suite, = junitparser.JUnitXml.fromfile(sys.argv[1])\n\
            cases = [[c.name] + [type(r).__name__ for r in c.result] for c in suite]\n\
            print(json.dumps([suite.tests, suite.failures, suite.errors, suite.skipped, cases]))";
        let file = project.sandbox.path("junit.xml");
        Command::new(&python).args(["-c", script]).arg(file).finish().expect_code(0).json()
    };
    let project = mixed_project();
    project.sandbox.write("jevqa/scenarios/z.json", "{");
    project.run(&["--junit", "junit.xml"]).expect_code(3);
    let cases = json!([
        ["fine"],
        ["looking", "Skipped"],
        ["Wrong <b>text</b>, 100%", "Failure"],
        ["z.json did not load", "Error"]
    ]);
    assert_eq!(parse(&project), json!([4, 1, 1, 1, cases]));

    project.run(&["--junit", "junit.xml", "--grep", "fine", "--screenshots"]).expect_code(2);
    assert_eq!(parse(&project)[4][2], json!(["the suite", "Error"]));
}

#[test]
fn the_html_page_works_in_a_browser_and_loads_nothing() {
    let project = mixed_project();
    project.run(&["--html", "plain.html"]).expect_code(1);
    let plain = project.sandbox.read("plain.html");
    assert!(!plain.contains("image/png"));
    assert_has(&plain, "set <code>model_disclosure.allow_screenshots</code> to <code>true</code>");
    project.set_policy(json!({"model_disclosure": {"allow_screenshots": true}}));
    project.run(&["--html", "page.html"]).expect_code(1);
    project.site.reply("/report", Reply::fragment(&project.sandbox.read("page.html")));

    let count =
        |css: &str, n: u32| json!({"kind": "count", "selector": {"css": css}, "expected": n});
    let shown =
        |css: &str, text: &str| json!({"kind": "text", "selector": {"css": css}, "contains": text});
    let listed = ".scenario:not([hidden]) h2";
    let steps = json!([
        {"id": "failures-first", "assertions": [
            shown(".scenario.fail > summary h2", "Wrong <b>text</b>"),
            shown(".problem .expected", "Welcome"),
            shown(".problem .actual", "<img src=x"),
            shown(".problem .selector", "{ css: \"p\" }"),
            shown(".last-page .controls", "button \"Save\""),
            count("img, h2 b", 0),
            count(".scenario.fail .shot .mark", 1),
            {"kind": "no_errors"},
        ]},
        {"id": "enlarge", "goal": "Click \"Enlarge: Click\"", "assertions": [shown("dialog", "Save")]},
        {"id": "close", "goal": "Press Escape", "assertions": [count("dialog[open]", 0)]},
        {"id": "search", "goal": "Enter the search", "fixtures": {"Search": "LOOK json"},
         "assertions": [count(listed, 2)]},
        {"id": "filter", "goal": "Click \"Pass\"", "assertions": [shown(listed, "fine")]},
    ]);
    project.add("page", json!({"start_url": "/report", "steps": steps}));
    let flags = ["--no-screenshots", "--scenario", "jevqa/scenarios/page.json"];
    let report = project.run(&flags).expect_code(0).json();
    let steps = report["steps"].as_array().unwrap().iter();
    let requests = steps.flat_map(|step| step["evidence"].as_array().unwrap());
    let urls: Vec<&Value> = requests.map(|request| &request["url"]).collect();
    assert_eq!(urls, [&json!(format!("{}/report", project.site.url))]);
}

#[test]
fn a_secret_reaches_no_report_and_no_log() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let secret = "tr0ub4dor&\"3 é";
    let project = Project::new([]);
    let echo = "fetch('/echo/' + encodeURIComponent(key.value), {method: 'POST', body: \
                JSON.stringify({note: key.value})}); console.error(out.textContent = key.value)";
    let form = format!(
        "<meta charset=utf-8><label>Key <input id=key type=password></label>\
         <button onclick=\"{echo}\">Send</button><p id=out></p>"
    );
    project.site.reply("/form", Reply::fragment(&form));
    let step = json!({
        "id": "send", "goal": "Enter the key and click \"Send\"", "secrets": {"Key": "APP_KEY"},
        "assertions": [{"kind": "equals", "selector": {"css": "#out"}, "expected": "Thanks"}],
    });
    let limits = json!({"input_timeout_seconds": 2});
    project.add("leaky", json!({"start_url": "/form", "limits": limits, "steps": [step]}));
    let mut command = project.command(&["-vv", "--html", "page.html", "--junit", "junit.xml"]);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    let run = command.env("APP_KEY", secret).finish().expect_code(1);
    assert_has(&run.stderr, "actual:   \"[REDACTED]\"");

    let files = ["page.html", "junit.xml", "summary.md"].map(|file| project.sandbox.read(file));
    for output in files.iter().chain([&run.stdout, &run.stderr]) {
        for spelling in ["tr0ub4dor", &BASE64_STANDARD.encode(secret)[..12]] {
            assert!(!output.contains(spelling), "{spelling} is in:\n{output}");
        }
    }
}
