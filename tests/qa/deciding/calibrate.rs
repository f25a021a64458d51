//! `jev-qa calibrate`.

use super::*;
use crate::support::samples::assert_keeps_sample;

fn calibrate(jev: &SystemOne, flags: &[&str]) -> Finished {
    Sandbox::new().jev_qa().arg("calibrate").args(flags).envs(jev.env()).finish()
}

#[test]
fn the_figures_follow_from_the_servers_answers() {
    // It always clicks the last control, which is right for the first goal alone: "Log in".
    let jev = SystemOne::start(|request| {
        request.answer_each(|question| match question.options()[..] {
            _ if question.id == "operation" => question.choose("CLICK"),
            [.., (last, _), _] => question.choose_with(last, 0.6),
            _ => question.any(),
        })
    });
    let finished = calibrate(&jev, &["--limit", "3"]).expect_code(0);
    let result = finished.json();
    assert_eq!((&result["answerable"], &result["unanswerable"]), (&json!(2), &json!(3)));
    let row = |index: usize| {
        ["threshold", "right", "wrong", "coverage", "acted_without_control"]
            .map(|key| result["thresholds"][index][key].as_f64().unwrap())
    };
    assert_eq!((row(2), row(3)), ([0.55, 1.0, 1.0, 0.5, 3.0], [0.7, 0.0, 0.0, 0.0, 0.0]));
    assert_eq!((jev.requests().len(), &result["usage"]["requests"]), (5, &json!(5)));
    assert_keeps_sample(&result, "calibration-1.json", &["latency_ms"]);
    assert_eq!(result["wrong_picks"].as_array().unwrap().len(), 4);
    assert!(finished.stderr.contains("Accuracy of the first choice: 50%"), "{}", finished.stderr);
}

#[test]
fn a_failing_server_or_no_key_gives_no_figures() {
    let refused = calibrate(&SystemOne::start(|_| Reply::status(401)), &[]).expect_code(3);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("refused the API key"));
    let keyless = Sandbox::new().jev_qa().arg("calibrate").finish().expect_code(2);
    assert!(keyless.stderr.contains("TYPESAFE_API_KEY"));
}
