//! Exchanges recorded from the live services, replayed through the client.

use jev_qa::Deadline;
use jev_qa::jev::{Error, Questions};
use serde_json::Value;

use crate::support::sandbox::{Sandbox, outside_data};
use crate::support::system_one::{Reply, SystemOne};

pub fn recording(name: &str) -> Option<Value> {
    let path = outside_data(&format!("recorded-jev/{name}.json"))?;
    Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

pub fn replay(recording: &Value) -> SystemOne {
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
