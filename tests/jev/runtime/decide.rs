//! `jev decide`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Feed, World, assert_has};
use crate::support::checks::happens_within;
use crate::support::system_one::Reply;

/// Chooses `no`, and takes a noul or a score from the number that the input starts with.
fn world() -> World {
    World::new(|request| {
        let input = request.state()["input"].as_str().unwrap_or("0.5");
        let number = input.split_whitespace().next().unwrap().parse().unwrap_or(0.5);
        request.answer_each(|question| match question.kind() {
            "choice" => question.choose_with("no", 0.8),
            "noul" => question.noul(number),
            _ => question.score(number),
        })
    })
}

#[test]
fn each_mode_prints_its_answer_and_exits_by_it() {
    let world = world();
    for (arguments, stdin, stdout, code) in [
        (&["Safe?", "--choices", "yes, maybe,no"][..], "text", "no 0.80\n", 2),
        (&["--true", "It is"], "0.5", "0.50\n", 0),
        (&["--true", "It is", "--threshold", "0.7"], "0.69", "0.69\n", 1),
        (&["--score", "Good"], "2.5", "2.50\n", 0),
        (
            &["--score", "Good", "--lines"],
            "\u{feff}1 é\r\n\r\n3 b\r\n",
            "3.00\t3 b\n1.00\t1 é\n",
            0,
        ),
        (&["--true", "It is", "--lines"], "0.2 a\n0.9 b", "0.90\t0.9 b\n0.20\t0.2 a\n", 0),
        (&["--true", "It is", "--lines", "--threshold", "0.5"], "0.2\n0.9", "0.90\t0.9\n", 0),
        (&["--true", "It is", "--lines", "--threshold", "0.95"], "0.2\n0.9", "", 1),
    ] {
        let ended = world.jev(&["decide"]).args(arguments).feed(stdin).expect_code(code);
        assert_eq!(ended.stdout, stdout, "{arguments:?}");
    }
}

#[test]
fn a_spec_gives_a_line_for_each_question_and_json_gives_events() {
    let world = world();
    let spec = r#"[{"question": "Safe?", "choices": ["yes", "no"]}, {"true": "It is", "threshold": 0.9}, {"score": "Good"}]"#;
    world.sandbox.write("spec.json", format!("\u{feff}{spec}"));
    let ended = world.jev(&["decide", "--spec", "spec.json"]).feed("0.75").expect_code(0);
    let lines: Vec<Value> =
        ended.stdout.lines().map(|l| serde_json::from_str(l).unwrap()).collect();
    let expected = [
        json!({"question": "Safe?", "choice": "no", "index": 1, "confidence": 0.8}),
        json!({"true": "It is", "probability": 0.75, "holds": false}),
        json!({"criteria": "Good", "score": 0.75, "confidence": 1.0}),
    ];
    assert_eq!(lines, expected);
    let event =
        world.jev(&["decide", "--true", "It is", "--lines", "--json"]).feed("0.75 a").json();
    assert_eq!([&event["type"], &event["data"]["line"]], ["decision", "0.75 a"]);
    assert_eq!(event["data"]["options"][0], json!({"label": "true", "probability": 0.75}));
}

#[test]
fn every_failure_exits_125_with_its_reason() {
    let world = world();
    world.sandbox.write("mixed.json", r#"[{"score": "a"}, {"true": "b", "score": "c"}]"#);
    let many = (0..101).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    let (long, text) = (vec![b'x'; 65_537], &b"text"[..]);
    for (arguments, stdin, reason) in [
        (&[][..], text, "required"),
        (&["--nonsense"], text, "--nonsense"),
        (&["Q?", "--choices", "a"], text, "2 to 100"),
        (&["Q?", "--choices", &many], text, "not 101"),
        (&["Q?", "--choices", "a,a"], text, "twice"),
        (&["Q?", "--choices", "a,b", "--lines"], text, "cannot be used"),
        (&["--true", "a", "--score", "b"], text, "cannot be used"),
        (&["--true", "a", "--threshold", "NaN"], text, "from 0 to 1"),
        (&["--spec", "mixed.json"], text, "mixed.json: entry 2"),
        (&["--spec", "absent.json"], text, "absent.json"),
        (&["--file", "-"], text, "`state` and `questions`"),
        (&["--true", "a"], b" \n", "stdin is empty"),
        (&["--true", "a"], b"\xff\xfea\0", "not UTF-8"),
        (&["--true", "a"], &long, "--truncate"),
    ] {
        let ended = world.jev(&["decide"]).args(arguments).feed(stdin).expect_code(125);
        assert_has(&ended.stderr, reason);
        assert_eq!(ended.stdout, "");
    }
    assert_eq!(world.calls(), 0);
    let keyless = world.sandbox.jev().args(["decide", "--true", "a"]).feed("text");
    assert_has(&keyless.expect_code(125).stderr, "jev login");
}

#[test]
fn a_closed_pipe_a_frozen_server_and_one_failed_line_are_failures() {
    let world = World::new(|request| match request.state()["input"].as_str() {
        Some("frozen") => Reply::Silence,
        Some("bad") => Reply::status(400),
        _ => request.answer_each(|question| question.noul(1.0)),
    });
    let decide = || world.jev(&["decide", "--true", "a"]);
    assert_has(
        &decide().args(["--timeout", "1"]).feed("frozen").expect_code(125).stderr,
        "timed out",
    );
    assert_eq!(decide().arg("--lines").feed("good\nbad").expect_code(125).stdout, "");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let stdin = std::fs::File::open(world.sandbox.write("in", "good")).unwrap();
    let output = decide().stdin(stdin).stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(125));
}

#[test]
fn truncation_is_announced_and_cuts_no_character() {
    let world = world();
    let mut decide = world.jev(&["decide", "--true", "a", "--truncate"]);
    let ended = decide.feed("語".repeat(100_000)).expect_code(0);
    assert_eq!(ended.stderr, "input truncated to 65535 bytes\n");
    assert_eq!(world.server.requests()[0].state()["input"], "語".repeat(21_845));
}

#[test]
fn lines_run_eight_at_a_time() {
    let [arrived, answered, peak] = [(); 3].map(|()| Arc::new(AtomicUsize::new(0)));
    let seen = peak.clone();
    let world = World::new(move |request| {
        seen.fetch_max(arrived.fetch_add(1, SeqCst) + 1 - answered.load(SeqCst), SeqCst);
        happens_within(Duration::from_secs(20), || arrived.load(SeqCst) >= 8);
        std::thread::sleep(Duration::from_millis(30));
        answered.fetch_add(1, SeqCst);
        request.answer_each(|question| question.any())
    });
    world.jev(&["decide", "--score", "a", "--lines"]).feed("line\n".repeat(24)).expect_code(0);
    assert_eq!((world.calls(), peak.load(SeqCst)), (24, 8));
}

#[test]
fn a_file_gets_the_envelope() {
    let world = world();
    let questions =
        json!([{"id": "q", "type": "score", "instructions": "How?", "criteria": ["low", "high"]}]);
    let request = json!({"state": {"a": 1}, "questions": questions}).to_string();
    let mut envelope = world.jev(&["decide", "--file", "-"]).feed(&request).expect_code(0).json();
    envelope["latency_ms"] = json!(0);
    let decision = json!({
        "type": "score", "score": 0.5, "legend": {"0": "low", "1": "high"},
        "probabilities": {"0": 0.5, "1": 0.5}, "confidence": 1.0,
    });
    let expected = json!({
        "status": "ok", "source": "provider", "decisions": {"q": decision},
        "requested_model": "jev-1.13.0", "resolved_model": "jev-1.13.0",
        "usage": {"input_tokens": 400, "output_tokens": 20}, "latency_ms": 0, "attempts": 1,
        "request_id": null, "error_code": null, "message": null, "is_fallback": false,
    });
    assert_eq!(envelope, expected);
    let keyless = world.sandbox.jev().args(["decide", "--file", "-"]).feed(&request).json();
    assert_eq!(
        [&keyless["error_code"], &keyless["decisions"]],
        [&json!("missing_key"), &json!({})]
    );
}
