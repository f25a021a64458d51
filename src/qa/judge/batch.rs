//! Builds the exchange of one call in a batch, whatever the batch's format is.

use serde_json::Value;

use crate::qa::contract::exact_json;
use crate::qa::model::evidence::{Body, Exchange, Headers};

/// Returns one call of the batch `sent`, with its own payload. If it has no answer of its own, it
/// shares the batch's.
pub(super) fn call_in_batch(sent: &Exchange, payload: &Value, answer: Option<&Value>) -> Exchange {
    let set = |body: &mut Body, headers: &mut Headers, value: &Value| {
        headers.insert("content-type".into(), "application/json".into());
        *body = Body::Bytes(exact_json::to_text(value).as_bytes().into());
    };
    let mut call = Exchange { form_charset: None, ..sent.clone() };
    if matches!(sent.request_body, Body::Bytes(_)) {
        set(&mut call.request_body, &mut call.request_headers, payload);
    }
    if let Some(answer) = answer {
        set(&mut call.response_body, &mut call.response_headers, answer);
    }
    call
}

pub(super) fn status_in(value: &Value) -> Option<u16> {
    value.as_u64()?.try_into().ok()
}
