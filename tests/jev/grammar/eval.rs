//! `jev eval`: the three tasks through the real harness and the real checkers.

use serde_json::{Value, json};

use super::jev;
use super::steering::{Steering, reference};
use crate::support::samples::sample_text;
use crate::support::sandbox::{Finish, Finished, Sandbox};
use crate::support::system_one::{Reply, SystemOne};

/// The first record of the file that the output names last.
fn record(sandbox: &Sandbox, finished: &Finished) -> Value {
    let file = finished.stdout.trim_end().rsplit(' ').next().unwrap();
    serde_json::from_str::<Value>(&sandbox.read(file)).unwrap()["records"][0].clone()
}

fn eval(task: &str, steering: Steering, code: i32) -> Value {
    let (sandbox, server) = (Sandbox::new(), steering.serve());
    let mut command = jev(&sandbox, &server);
    let finished = command.args(["eval", task, "--author", "grammar"]).finish().expect_code(code);
    print!("{}", finished.stdout);
    let record = record(&sandbox, &finished);
    assert_eq!(record["requests"], server.requests().len());
    assert!(server.requests().len() < 150);
    sandbox.jev().args(["replay", record["run_id"].as_str().unwrap()]).finish().expect_code(0);
    assert_eq!(std::fs::read_dir(sandbox.temp()).unwrap().count(), 0);
    record
}

#[test]
fn the_grammar_can_express_each_task_in_under_150_requests() {
    for task in ["guessing-game", "file-io-script", "multi-file-package"] {
        let record = eval(task, Steering::toward(&reference(task)), 0);
        assert_eq!(
            (&record["status"], &record["check"]["ok"]),
            (&json!("completed"), &json!(true))
        );
    }
}

#[test]
fn one_wrong_pick_fails_the_checker_and_repair_recovers_from_it() {
    for (task, slot, wrong, right_line) in [
        ("guessing-game", "main.1.2/0", "less", "if guess > secret:"),
        ("file-io-script", "writes_numbers.0.0/2", "5", "for number in range(1, 6):"),
        ("multi-file-package", "main.0/0/0", "'name'", "print(greet(\"World\"))"),
    ] {
        let reference = reference(task);
        let slipping = || Steering::toward(&reference).slipping(slot, wrong);
        assert_eq!(eval(task, slipping(), 1)["check"]["ok"], false);
        let tools = json!([reference["picks"]["tool"][0], "shell", "repair", "shell", "finish"]);
        let change = json!(format!("~becomes `{right_line}`"));
        let repairing = slipping().answering("tool", &tools).answering("repair", &change);
        assert_eq!(eval(task, repairing, 0)["check"]["ok"], true);
    }
}

#[test]
fn the_generative_author_is_measured_under_each_mode() {
    let source = "open('numbers.txt', 'w').write('1\\n2\\n3\\n4\\n5\\n')\nprint(15)\n";
    let calls =
        [("write_file", json!({"path": "main.py", "content": source})), ("finish", json!({}))];
    let model = SystemOne::start(move |request| {
        let (name, arguments) = &calls[request.index % 2];
        let call =
            json!({"index": 0, "function": {"name": name, "arguments": arguments.to_string()}});
        let chunk =
            json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
        Reply::raw(200, "text/event-stream", format!("data: {chunk}\n\ndata: [DONE]\n\n"))
    });
    for mode in ["assist", "observe", "off"] {
        let (sandbox, advisor) = (Sandbox::new(), Steering::default().serve());
        let mut command = jev(&sandbox, &advisor);
        command.args(["eval", "file-io-script", "--jev", mode, "--eval-out", "out"]);
        command.args(["--provider", "openai", "--model", "mock", "--base-url", &model.url()]);
        let record = record(&sandbox, &command.finish().expect_code(0));
        assert_eq!((&record["author"], &record["turns"]), (&json!("model"), &json!(2)));
        assert!(record["advisor"].as_str().unwrap().contains(mode), "{record}");
        assert_eq!(advisor.requests().is_empty(), mode == "off");
    }
}

#[test]
fn compare_needs_no_key_and_refuses_a_newer_file() {
    let sandbox = Sandbox::new();
    let sample = sample_text("eval-1.json");
    let mut later: Value = serde_json::from_str(&sample).unwrap();
    later["records"].as_array_mut().unwrap().truncate(1);
    later["records"][0]["check"]["ok"] = json!(false);
    later["records"][0]["requests"] = json!(30);
    sandbox.write("a.json", sample);
    sandbox.write("b.json", later.to_string());
    let compare = || sandbox.jev().args(["eval", "compare", "a.json", "b.json"]).finish();
    let table = "\
task            check          status                 requests       seconds
guessing-game   pass → fail    completed → completed  36 → 30 (-6)   1.5 → 1.5 (+0.0)
file-io-script  pass → absent  completed → absent     49 → absent    2.0 → absent
";
    let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(words(&compare().expect_code(0).stdout), words(table));
    sandbox.write("b.json", r#"{"version": 2}"#);
    assert!(compare().expect_code(2).stderr.contains("b.json has version 2"));
}
