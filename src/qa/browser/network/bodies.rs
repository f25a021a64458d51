//! Reads request bodies, and decides which response bodies to keep.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::compression::decompress;
use crate::qa::browser::cdp::items;
use crate::qa::browser::state::LARGEST_BODY;
use crate::qa::model::evidence::{Body, Exchange, Headers, Resource};

/// A response is a stream if its content type contains one of these.
const STREAMS: [&str; 5] = ["event-stream", "ndjson", "jsonl", "stream+json", "multipart/"];

pub(super) fn request_body(request: &Value, headers: &Headers) -> Body {
    if request["hasPostData"] != true {
        return Body::Empty;
    }
    let decode = |part: &Value| STANDARD.decode(part["bytes"].as_str()?).ok();
    let parts: Vec<_> = items(&request["postDataEntries"]).iter().map(decode).collect();
    // Chrome leaves out the content of files on disk, which a form's other fields do not need.
    let is_multipart =
        headers.get("content-type").is_some_and(|kind| kind.starts_with("multipart/"));
    let is_whole = parts.iter().all(Option::is_some);
    if parts.iter().all(Option::is_none) || !(is_whole || is_multipart) {
        return Body::Unavailable("request_body_unavailable");
    }
    match decompress(parts.into_iter().flatten().flatten().collect(), headers) {
        Ok(bytes) => body_of(bytes),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            Body::Unavailable("evidence_body_limit")
        }
        Err(_) => Body::Unavailable("request_body_undecodable"),
    }
}

pub(super) fn body_of(bytes: Vec<u8>) -> Body {
    match bytes.len() {
        0 => Body::Empty,
        length if length > LARGEST_BODY => Body::Unavailable("evidence_body_limit"),
        _ => Body::Bytes(bytes.into()),
    }
}

/// What to do with a response's body.
#[derive(PartialEq)]
pub(super) enum BodyPlan {
    /// The response has no body.
    None,
    Take,
    Leave,
    TooLarge,
    /// The body may never end, so the request counts as finished now.
    Stream,
}

/// The page gets a body that we keep only once it is complete. So we do not keep one that may never
/// end.
pub(super) fn plan_for(exchange: &Exchange, is_own_request: bool, keeps_reads: bool) -> BodyPlan {
    let header = |name| exchange.response_headers.get(name).map_or("", String::as_str);
    let kind = header("content-type");
    let length = header("content-length").parse::<usize>().ok();
    let is_write = !matches!(exchange.method.as_str(), "GET" | "OPTIONS");
    let is_text =
        kind.is_empty() || ["json", "text/", "xml"].iter().any(|word| kind.contains(word));
    let is_data = exchange.resource == Resource::Data || kind.contains("json");
    // An error page often says what went wrong.
    let is_telling = is_data || exchange.status >= Some(500);
    match exchange.status {
        Some(204 | 205 | 301..=304 | 307 | 308) => BodyPlan::None,
        _ if length == Some(0) || exchange.method == "HEAD" => BodyPlan::None,
        _ if STREAMS.iter().any(|stream| kind.contains(stream)) => BodyPlan::Stream,
        _ if length > Some(LARGEST_BODY) => BodyPlan::TooLarge,
        _ if is_own_request => BodyPlan::Take,
        _ if !is_text || header("content-disposition").starts_with("attachment") => BodyPlan::Leave,
        _ if is_write || (is_telling && (length.is_some() || keeps_reads)) => BodyPlan::Take,
        _ => BodyPlan::Leave,
    }
}
