//! Splits a tRPC batch, such as `/trpc/a,b?batch=1`. Each input and each answer is keyed by its
//! position.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::batch::{call_in_batch, status_in};
use super::body::{payload_of, response_of};
use crate::qa::contract::exact_json;
use crate::qa::model::evidence::Exchange;

const MIXED_RESULTS: u16 = 207;
/// One answer may hold this many promises. The limit stops a promise that refers to itself.
const MOST_PROMISES: usize = 256;

/// Returns each procedure of a batch, with the status that it would have got alone.
pub(super) fn procedures(sent: &Exchange) -> Option<Vec<Exchange>> {
    sent.url.query_pairs().find(|(name, value)| name == "batch" && value == "1")?;
    let (base, last) = sent.url.path().rsplit_once('/')?;
    let names = last.replace("%2C", ",").replace("%2c", ",");
    let inputs = payload_of(sent);
    let is_numbered =
        |fields: &Map<String, Value>| fields.keys().all(|key| key.parse::<usize>().is_ok());
    if !(names.contains(',') || inputs.is_null() || inputs.as_object().is_some_and(is_numbered)) {
        return None;
    }
    // A stream has its status before any procedure has run.
    let is_streamed = sent.request_headers.contains_key("trpc-accept")
        && sent.status == Some(200)
        && !sent.stubbed;
    let response = response_of(sent);
    let stream = response.as_str().and_then(Stream::read);
    let call = |(index, name): (usize, &str)| {
        let answer = match &stream {
            Some(stream) => stream.answer(index),
            None => response.get(index).cloned(),
        };
        let mut call = call_in_batch(sent, &inputs[index.to_string()], answer.as_ref());
        call.url.set_path(&format!("{base}/{name}"));
        let query: Vec<_> = sent.url.query_pairs().filter(|(name, _)| name != "batch").collect();
        call.url.query_pairs_mut().clear().extend_pairs(query);
        if is_streamed || sent.status == Some(MIXED_RESULTS) {
            call.status = answer.as_ref().map(status_of);
        }
        call
    };
    Some(names.split(',').enumerate().map(call).collect())
}

fn status_of(answer: &Value) -> u16 {
    let Some(error) = answer.get("error") else { return 200 };
    status_in(&untransformed(error)["data"]["httpStatus"]).unwrap_or(500)
}

/// A data transformer puts a value under `json`.
fn untransformed(value: &Value) -> &Value {
    value.get("json").unwrap_or(value)
}

/// A streamed answer in JSON lines. The first line lists promises, and each later line settles one.
struct Stream {
    head: Value,
    /// The value of each promise that was fulfilled, by its id.
    fulfilled: HashMap<u64, Value>,
}

impl Stream {
    fn read(text: &str) -> Option<Self> {
        let lines = text.lines().map_while(|line| exact_json::parse(line).ok());
        let mut lines = lines.map(|line| untransformed(&line).clone());
        let head = lines.next()?;
        let fulfilled = lines.filter(|line| line[1] == 0);
        let fulfilled =
            fulfilled.filter_map(|line| Some((line[0].as_u64()?, line[2].clone()))).collect();
        Some(Self { head, fulfilled })
    }

    fn answer(&self, index: usize) -> Option<Value> {
        let mut allowance = MOST_PROMISES;
        self.decode(&self.head[index.to_string()], &mut allowance)
    }

    /// `[[value], [key, kind, id], …]` is a value, and the promises that go under its keys.
    fn decode(&self, encoded: &Value, allowance: &mut usize) -> Option<Value> {
        *allowance = allowance.checked_sub(1)?;
        let (plain, promises) = encoded.as_array()?.split_first()?;
        let mut value = plain[0].clone();
        for promise in promises.iter().filter(|promise| promise[1] == 0) {
            let inner = self.decode(self.fulfilled.get(&promise[2].as_u64()?)?, allowance)?;
            match promise[0].as_str() {
                Some(key) => drop(value.as_object_mut()?.insert(key.to_owned(), inner)),
                None => value = inner,
            }
        }
        Some(value)
    }
}
