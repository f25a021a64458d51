//! One cap for every process, whatever happens to them or to the file.

use std::path::PathBuf;
use std::time::Duration;

use jev_qa::Deadline;
use jev_qa::jev::{Error, Question, Questions};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::{Feed, World, assert_has, place_sample};
use crate::support::process::{Running, Signal};
use crate::support::sandbox::Finish;
use crate::support::system_one::{KEY, Reply};
use crate::support::todo::TodoApp;

const ASK: [&str; 3] = ["decide", "--true", "private question"];
const RESERVATION: f64 = 0.002688;

fn file(world: &World) -> PathBuf {
    world.sandbox.home().join("jev/budget.sqlite3")
}

fn budget(world: &World) -> Value {
    world.jev(&["doctor", "--json"]).finish().json()["budget"].clone()
}

#[test]
fn sixteen_racing_processes_never_pass_the_cap() {
    let world = World::new(|request| {
        let reply = request.answer_each(|question| question.noul(1.0));
        reply.edit(|body| body["usage"]["input_tokens"] = json!(64_000))
    });
    world.setup(&["--daily-budget", &(5.5 * RESERVATION).to_string()]);
    // The processes also race to create the file.
    std::fs::remove_file(file(&world)).unwrap();
    let racers: Vec<_> =
        (0..16).map(|_| Running::with_input(&mut world.jev(&ASK), "text")).collect();
    let mut refused = 0;
    for mut racer in racers {
        let finished = racer.finish();
        if finished.code != Some(0) {
            assert_has(finished.stderr, "jev setup --daily-budget");
            refused += 1;
        }
    }
    assert_eq!((world.calls(), refused), (5, 11));
    assert_eq!(budget(&world)["known_spend_usd"], 0.01344);
}

#[test]
fn a_killed_process_keeps_its_reservation_and_the_ledger_goes_on() {
    let world = World::new(|request| match request.index {
        0 => Reply::Silence,
        _ => request.answer_each(|question| question.noul(1.0)),
    });
    let mut victim = Running::with_input(&mut world.jev(&ASK), "text");
    world.server.wait_for_requests(1);
    victim.end_with(Signal::KILL);
    world.jev(&ASK).feed("text").expect_code(0);
    let budget = budget(&world);
    assert_eq!([&budget["held_usd"], &budget["known_spend_usd"]], [RESERVATION, 0.0000168]);
    assert_has(&world.jev(&["decisions"]).finish().stdout, "unfinished");
}

#[test]
fn a_ledger_that_cannot_be_used_sends_nothing_and_says_why() {
    let world = World::answering(1.0);
    world.setup(&[]);
    let refusal = || world.jev(&ASK).args(["--timeout", "3"]).feed("text").expect_code(125).stderr;

    let other = Connection::open(file(&world)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_has(refusal(), "another process keeps it locked");
    other.execute_batch("PRAGMA user_version = 2; COMMIT").unwrap();
    drop(other);
    assert_has(refusal(), "newer version");
    std::fs::write(file(&world), "not a database".repeat(100)).unwrap();
    assert_has(refusal(), "budget.sqlite3: it is corrupt");
    assert_has(&world.jev(&["doctor"]).finish().expect_code(2).stdout, "corrupt");
    assert_eq!(world.server.connections(), 0);
}

#[test]
fn a_zero_cap_or_offline_mode_sends_nothing_and_a_project_cannot_raise_the_cap() {
    let world = World::answering(1.0);
    assert_has(&world.jev(&ASK).env("JEV_OFFLINE", "1").feed("text").stderr, "offline");
    world.setup(&["--daily-budget", "0"]);
    world.sandbox.write(".env", "JEV_DAILY_BUDGET_USD=9\n");
    assert_has(&world.jev(&ASK).feed("text").expect_code(125).stderr, "budget of $0.00");
    assert_eq!(world.server.connections(), 0);
    world.jev(&ASK).env("JEV_DAILY_BUDGET_USD", "9").feed("text").expect_code(0);
}

#[test]
fn a_qa_run_shares_the_cap_and_is_blocked_by_it() {
    let (world, app) = (World::answering(1.0), TodoApp::healthy());
    world.setup(&["--daily-budget", &RESERVATION.to_string()]);
    world.jev(&ASK).feed("text").expect_code(0);
    let [scenario, policy] =
        ["create.json", "policy.json"].map(|name| app.example(&world.sandbox, name));
    let mut run = world.jev(&["qa", "run", "--headless", "--scenario"]);
    let ended = run.arg(scenario).arg("--policy").arg(policy).finish().expect_code(2);
    assert_eq!(ended.json()["verdict"], "blocked");
    assert_has(&ended.stderr, "raise it with `jev setup --daily-budget USD`");
    assert_eq!((world.calls(), app.todos().len()), (1, 0));
}

#[test]
fn no_key_prompt_or_source_is_stored_or_printed() {
    let world = World::new(|request| {
        let echo = format!("{KEY} {}", request.body);
        match request.index {
            0 => request.answer_each(|q| q.noul(1.0)).edit(|body| body["model"] = json!(echo)),
            1 => Reply::raw(422, "application/json", echo).header("x-request-id", KEY),
            _ => Reply::raw(200, "text/plain", echo),
        }
    });
    let request = json!({"state": "private source", "questions": {"q": {"type": "noul", "instructions": "private question"}}});
    let mut seen = String::new();
    for code in [0, 125, 125] {
        let ended =
            world.jev(&["decide", "--file", "-"]).feed(request.to_string()).expect_code(code);
        seen += &(ended.stdout + &ended.stderr);
    }
    seen += &world.jev(&ASK).feed(format!("key={KEY}")).expect_code(125).stderr;
    assert_eq!(world.calls(), 3);
    for arguments in
        [&["decisions", "--json"][..], &["doctor", "--json"], &["auth", "status"], &["setup"]]
    {
        seen += &world.jev(arguments).finish().expect_code(0).stdout;
    }
    for entry in world.sandbox.home().join("jev").read_dir().unwrap() {
        seen += &String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap());
    }
    assert_has(&seen, "SQLite format");
    assert!(!seen.contains(KEY) && !seen.contains("private"));
}

#[tokio::test]
async fn nothing_is_sent_after_cancellation_and_a_repeat_comes_from_the_cache() {
    let world = World::new(|request| match request.index {
        0 => Reply::status(529).header("retry-after", "9"),
        _ => request.answer_each(|question| question.noul(1.0)),
    });
    world.setup(&[]);
    let client = world.server.client(&world.sandbox.home().join("jev")).with_cache();
    let (state, questions) = (json!("text"), Questions::new().with("q", Question::noul("Is it?")));
    let cancel_after = async |requests| {
        let deadline = Deadline::never();
        let cancel = async {
            while world.calls() < requests {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
            deadline.cancel();
        };
        tokio::join!(client.ask(&state, &questions, &deadline), cancel).0
    };

    let other = Connection::open(file(&world)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(cancel_after(0).await, Err(Error::Cancelled), "while waiting for the ledger");
    drop(other);
    assert_eq!(cancel_after(1).await, Err(Error::Cancelled), "while waiting to retry");
    for attempts in [1, 0] {
        let answers = client.ask(&state, &questions, &Deadline::never()).await.unwrap();
        assert_eq!(answers.attempts, attempts);
    }
    assert_eq!(world.calls(), 2);
}

#[tokio::test]
async fn an_upload_stops_when_it_is_cancelled() {
    use tokio::io::AsyncReadExt;
    const SIZE: usize = 24 << 20;
    let home = tempfile::tempdir().unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let client = jev_qa::jev::Client::builder().base_url(url).home(home.path()).build().unwrap();
    let (state, deadline) = (json!("x".repeat(SIZE)), Deadline::never());
    let questions = Questions::new().with("q", Question::noul("Is it?"));
    let stall = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.read_u8().await.unwrap();
        deadline.cancel();
        stream
    };
    let (outcome, mut stream) = tokio::join!(client.ask(&state, &questions, &deadline), stall);
    assert_eq!(outcome, Err(Error::Cancelled));
    let mut rest = Vec::new();
    let _ = stream.read_to_end(&mut rest).await;
    assert!(rest.len() < SIZE, "the whole request was sent");
}

#[test]
fn a_stored_ledger_still_opens() {
    let world = World::answering(1.0);
    place_sample(&world.sandbox, "ledger-1.sqlite3", "budget.sqlite3");
    let decisions = world.jev(&["decisions", "--json"]).finish().expect_code(0).json();
    assert_eq!(
        [&decisions[0]["purpose"], &decisions[0]["input_tokens"]],
        [&json!("decide"), &json!(400)]
    );
}
