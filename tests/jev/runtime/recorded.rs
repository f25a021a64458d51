//! Exchanges recorded from the live services, replayed through the client.

use jev_qa::Deadline;
use jev_qa::jev::{Error, Questions};
use serde_json::{Value, json};

use super::Feed;
use crate::support::sandbox::{Finish, Sandbox, outside_data};
use crate::support::system_one::{Reply, SystemOne};

fn recording(name: &str) -> Option<Value> {
    let path = outside_data(&format!("recorded-jev/{name}.json"))?;
    Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

fn replay(recording: &Value) -> SystemOne {
    let response = recording["response"].clone();
    let status = response["status"].as_u64().unwrap() as u16;
    SystemOne::start(move |_| Reply::json(status, &response["body"]))
}

#[tokio::test]
async fn we_send_what_was_recorded_and_read_what_came_back() {
    for (name, failure) in [
        ("01-native-mixed", None),
        ("02-native-structured", None),
        ("03-native-rounded", None),
        ("04-native-confidence-below-peak", None),
        ("06-native-401-bad-key", Some(Error::Authentication(401))),
        ("07-native-403-no-key", Some(Error::Authentication(403))),
        ("09-vercel-typesafe-path", None),
    ] {
        let Some(recording) = recording(name) else { return };
        let (sandbox, server, sent) =
            (Sandbox::new(), replay(&recording), &recording["request"]["body"]);
        let questions = Questions::from_json(&sent["questions"]).unwrap();
        let client = server.client(&sandbox.home()).with_model(sent["model"].as_str().unwrap());
        let outcome = client.ask(&sent["state"], &questions, &Deadline::never()).await;
        assert_eq!(&server.requests()[0].body, sent, "{name}");
        assert_eq!(outcome.as_ref().err(), failure.as_ref(), "{name}");
        let tokens = recording["response"]["body"]["usage"]["input_tokens"].as_u64();
        assert_eq!(client.usage().input_tokens, tokens, "{name}");
    }
}

/// Sends a recorded request's questions through `jev decide`, and returns the envelope.
fn decide_through(transport: &str, recording: &Value) -> Value {
    let (sandbox, server, sent) =
        (Sandbox::new(), replay(recording), &recording["request"]["body"]);
    let (url, model) = (server.url(), sent["model"].as_str().unwrap());
    let setup = ["setup", "--transport", transport, "--base-url", &url, "--model", model];
    sandbox.jev().args(setup).args(["--zero-retention", "false"]).finish().expect_code(0);
    let request = json!({"state": sent["state"], "questions": sent["questions"]}).to_string();
    let mut decide = sandbox.jev();
    decide.args(["decide", "--file", "-"]).env("AI_GATEWAY_API_KEY", "key");
    let envelope = decide.feed(request.replace(r#""type":"boolean""#, r#""type":"noul""#)).json();
    assert_eq!(&server.requests()[0].body, sent);
    envelope
}

#[test]
fn vercels_answers_have_the_same_types_and_fields_as_native_ones() {
    let shapes = |envelope: &Value| {
        let shape = |decision: &Value| {
            let fields: Vec<_> = decision.as_object().unwrap().keys().collect();
            format!("{} {fields:?}", decision["type"])
        };
        let decisions = envelope["decisions"].as_object().unwrap().values();
        decisions.map(shape).collect::<std::collections::BTreeSet<_>>()
    };
    let Some(vercel) = recording("08-vercel-evaluate") else { return };
    let vercel = decide_through("vercel", &vercel);
    let native = decide_through("self-hosted", &recording("01-native-mixed").unwrap());
    assert_eq!((shapes(&vercel).len(), shapes(&vercel)), (3, shapes(&native)));
    assert_eq!(vercel["decisions"]["vague"]["confidence"], 0.47);
    assert_eq!(vercel["usage"], json!({"input_tokens": 550, "output_tokens": 119}));
}

#[tokio::test]
async fn vercels_refusal_of_a_long_request_is_understood() {
    let Some(recording) = recording("10-vercel-400-max-tokens") else { return };
    let (sandbox, server) = (Sandbox::new(), replay(&recording));
    let questions = Questions::new().with("q", jev_qa::jev::Question::noul("Is it?"));
    let client = server.client(&sandbox.home());
    let outcome = client.ask(&json!("text"), &questions, &Deadline::never()).await;
    assert_eq!(outcome, Err(Error::RequestTooLarge));
}
