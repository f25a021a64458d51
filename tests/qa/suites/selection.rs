//! Which scenarios a suite runs, how often, and in what company.

use serde_json::json;

use super::project::{Project, failing, outcomes, passing, visit, with};
use crate::support::checks::{assert_has, eventually};
use crate::support::process::{Running, Signal};

#[test]
fn a_broken_or_refused_file_costs_only_itself_and_the_worst_verdict_wins() {
    let elsewhere = super::pages::home_site();
    let project = Project::new([
        ("a", passing()),
        ("c/nested", failing()),
        ("d", visit(&elsewhere.url)),
        ("privacy-policy", passing()),
    ]);
    project.sandbox.write("jevqa/scenarios/b.yaml", "name: b\nstart_url: /\nstepz: []");
    for companion in ["z.recording.json", "_uploads/data.json", ".hidden.json", "notes.md"] {
        project.sandbox.write(&format!("jevqa/scenarios/{companion}"), "{}");
    }
    let run = project.run(&["jevqa", "./jevqa/scenarios/a.json"]).expect_code(3);
    let report = run.json();
    let expected =
        ["a pass", "unloaded error", "c/nested fail", "d blocked", "privacy-policy pass"];
    assert_eq!(outcomes(&report), expected);
    assert_eq!((&report["verdict"], &report["exit"]), (&json!("error"), &json!(3)));
    assert_eq!(report, project.saved_report());
    assert_has(&run.stderr, "jevqa/scenarios/b.yaml:3");
    assert_has(&run.stderr, "1 error, 1 fail, 1 blocked, 2 pass");
    assert_eq!(elsewhere.hits("/"), 0);
    project.assert_nothing_left();
}

#[test]
fn finding_no_scenario_is_an_error() {
    let project = Project::new([]);
    assert_has(&project.run(&[]).expect_code(3).stderr, "cannot read jevqa/scenarios");
    assert_has(&project.run(&["jevqa"]).expect_code(3).stderr, "no scenario");
    project.add("a", passing());
    assert_has(&project.run(&["--tag", "smoke"]).expect_code(3).stderr, "none of the 1 scenarios");
    assert_eq!(project.saved_report()["verdict"], "error");
}

#[test]
fn tags_and_a_pattern_narrow_together() {
    let tagged = |tag: &str| with(passing(), "tags", json!([tag]));
    let project = Project::new([
        ("cart-add", tagged("smoke")),
        ("cart-empty", tagged("slow")),
        ("cart-pay", tagged("money")),
        ("search", tagged("smoke")),
    ]);
    let run = project.run(&["--tag", "smoke", "--tag", "money", "--grep", "^cart"]);
    assert_eq!(outcomes(&run.expect_code(0).json()), ["cart-add pass", "cart-pay pass"]);
}

#[test]
fn workers_run_at_once_and_share_no_cookie() {
    let project = Project::new([
        ("a", visit("/meet")),
        ("b", visit("/meet")),
        ("c", visit("/first-visit")),
        ("d", visit("/first-visit")),
        ("e", visit("/first-visit")),
    ]);
    assert_eq!(project.run(&["--workers", "2"]).expect_code(0).json()["totals"]["pass"], 5);
}

#[test]
fn repeats_count_the_flaky() {
    let unsteady = with(visit("/alternate"), "limits", json!({"input_timeout_seconds": 1}));
    let project = Project::new([("steady", passing()), ("unsteady", unsteady)]);
    let run = project.run(&["--repeat", "3"]).expect_code(1);
    assert_has(&run.stderr, "flaky: unsteady did not pass in 1 of 3 runs");
    let report = run.json();
    assert_eq!((&report["totals"]["pass"], &report["totals"]["flaky"]), (&json!(5), &json!(1)));
    assert_ne!(report["scenarios"][0]["run_id"], report["scenarios"][1]["run_id"]);
}

#[test]
fn fail_fast_lists_what_it_left_and_last_failed_takes_it_up() {
    let project = Project::new([("a", passing()), ("b", failing()), ("c", passing())]);
    assert_has(&project.run(&["--last-failed"]).expect_code(3).stderr, "an earlier run");
    let report = project.run(&["--fail-fast", "--workers", "1"]).expect_code(1).json();
    assert_eq!(outcomes(&report), ["a pass", "b fail"]);
    assert_eq!(report["not_run"][0]["scenario_name"], "c");

    project.add("b", passing());
    let report = project.run(&["--last-failed"]).expect_code(0).json();
    assert_eq!(outcomes(&report), ["b pass", "c pass"]);
}

#[test]
fn watching_runs_a_saved_scenario_again_and_all_when_the_source_changes() {
    let project = Project::new([("a", passing()), ("b", failing())]);
    project.sandbox.write("src/app.js", "1");
    let mut watch = Running::start(&mut project.command(&["--watch", "--watch-path", "src"]));
    let round = |number| {
        eventually("a round", || watch.stderr().matches("Watching").count() == number);
        outcomes(&project.saved_report())
    };
    assert_eq!(round(1), ["a pass", "b fail"]);
    project.add("b", passing());
    assert_eq!(round(2), ["b pass"]);
    project.sandbox.write("src/app.js", "22");
    assert_eq!(round(3), ["a pass", "b pass"]);
    project.sandbox.write("jev.toml", "[qa]\nworkrs = 1");
    assert!(round(4).is_empty());
    assert_has(watch.stderr(), "jev.toml:2");
    project.sandbox.write("jev.toml", "[qa]\nscenarios = 'jevqa/scenarios/b.json'");
    assert_eq!(round(5), ["b pass"]);
    watch.end_with(Signal::INT).expect_code(0);
}

#[test]
fn the_library_runs_a_suite() {
    use jev_qa::qa::{Suite, Verdict};
    let project = Project::new([("a", passing()), ("b", failing())]);
    let suite = Suite::new(project.sandbox.path("jevqa/policy.json"))
        .scenarios([project.sandbox.path("jevqa/scenarios")])
        .base_url(project.site.url.parse().unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let task = runtime.spawn(async move { suite.run(&jev_qa::Deadline::never()).await });
    let outcome = runtime.block_on(task).unwrap();
    assert_eq!(outcome.verdict(), Verdict::Fail);
    assert_eq!(outcomes(&outcome.to_json()), ["a pass", "b fail"]);
    assert_has(outcome.summary(), "Elsewhere");
}
