//! `--shard` and `merge`.

use serde_json::json;

use super::project::{Project, failing, outcomes, passing};
use crate::support::checks::assert_has;
use crate::support::samples::{sample_json, sample_path};

#[test]
fn three_shards_merge_to_the_whole_suite_and_no_fewer_do() {
    let scenarios = ["a", "b", "c", "d"].map(|name| (name, passing()));
    let project = Project::new(scenarios.into_iter().chain([("e", failing())]));
    project.set_policy(json!({"model_disclosure": {"allow_screenshots": true}}));
    for (shard, folder) in [("1/3", "one"), ("2/3", "two"), ("3/3", "three")] {
        let flags = ["--screenshot-mode", "failures", "--report", "out/r.json", "--shard", shard];
        assert!(!outcomes(&project.run(&flags).json()).is_empty());
        std::fs::rename(project.sandbox.path("out"), project.sandbox.path(folder)).unwrap();
    }
    let all = ["three/r.json", "one/r.json", "two/r.json", "--html", "all.html"];
    let merged = project.merge(&all).expect_code(1).json();
    assert_eq!(outcomes(&merged), ["a pass", "b pass", "c pass", "d pass", "e fail"]);
    assert_has(project.sandbox.read("all.html"), "data:image/png");

    let partial = project.merge(&all[..2]).expect_code(3);
    assert_has(&partial.stderr, "no report for shard 2/3");
    let doubled = project.merge(&[&all[..3], &all[..1]].concat()).expect_code(3);
    assert_has(&doubled.stderr, "are both shard 3 of 3");
    assert_eq!(outcomes(&doubled.json()).len(), 5);

    project.add("f", passing());
    project.run(&["--shard", "1/3", "--report", "one/r.json"]);
    assert_has(&project.merge(&all).expect_code(3).stderr, "split the suite differently");
}

#[test]
fn earlier_durations_give_a_slow_scenario_a_shard_to_itself() {
    let project = Project::new(["a", "b", "c", "d"].map(|name| (name, passing())));
    let timed = |(name, time): (&str, u64)| {
        let file = format!("jevqa/scenarios/{name}.json");
        json!({"scenario_file": file, "session_stats": {"duration_ms": time}})
    };
    let scenarios = [("a", 100), ("b", 100), ("c", 9000)].map(timed);
    let earlier = json!({"report_version": "1", "scenarios": scenarios});
    project.sandbox.write("earlier.json", earlier.to_string());
    let run = project.run(&["--shard", "1/2", "--durations", "earlier.json"]).expect_code(0);
    assert_eq!(outcomes(&run.json()), ["c pass"]);
}

#[test]
fn a_shard_with_nothing_to_run_still_counts() {
    let project = Project::new([("a", passing())]);
    project.run(&["--shard", "1/2", "--report", "1.json"]).expect_code(0);
    project.run(&["--shard", "2/2", "--report", "2.json"]).expect_code(0);
    assert_eq!(outcomes(&project.merge(&["1.json", "2.json"]).expect_code(0).json()), ["a pass"]);
}

#[test]
fn stored_reports_open_and_a_newer_one_is_refused() {
    let project = Project::new([]);
    let open = |name: &str| {
        (sample_json(name), project.merge(&[sample_path(name).to_str().unwrap()]).json())
    };
    let (stored, merged) = open("report-v1.json");
    assert_eq!((&merged["scenarios"][0], &merged["verdict"]), (&stored, &json!("fail")));
    let (stored, merged) = open("suite-report-v1.json");
    assert_eq!(merged, stored);
    let (stored, merged) = open("exploration-report-v1.json");
    assert_eq!((&merged["scenarios"][0], &merged["verdict"]), (&stored, &json!("complete")));

    project.sandbox.write("new.json", r#"{"report_version": "2", "scenarios": 1}"#);
    assert_has(&project.merge(&["new.json"]).expect_code(3).stderr, "report_version \"2\"");
    let policy = project.merge(&["jevqa/policy.json"]).expect_code(3);
    assert_has(&policy.stderr, "jevqa/policy.json is not a jev-qa report");
}
