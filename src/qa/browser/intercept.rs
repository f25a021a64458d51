//! Every request and redirect hop pauses here twice: for the policy, then for the evidence.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::fetch::{
    ContinueRequestParams, FailRequestParams, FulfillRequestParams, GetResponseBodyParams,
    HeaderEntry,
};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use serde_json::Value;
use url::Url;

use super::compression::{compress, decompress};
use super::connection::{Session, items, text};
use super::context::ContextInner;
use super::fresh::TOKEN_HEADER;
use super::log::{Entry, LARGEST_BODY};
use super::state::State;
use super::{BrowserError, Handling, RequestOverride, StubResponse};
use crate::qa::contract::{Access, Permissions};
use crate::qa::judge;
use crate::qa::model::evidence::{Body, Exchange, Headers, Progress, Resource};
use crate::qa::model::stop::Stop;

/// These never leave the machine.
const LOCAL_SCHEMES: [&str; 3] = ["data", "blob", "chrome-extension"];
const STREAMS: [&str; 5] = ["event-stream", "ndjson", "jsonl", "stream+json", "multipart/"];

/// One paused request or response.
struct Paused {
    shared: Arc<ContextInner>,
    session: Session,
    id: String,
}

impl ContextInner {
    /// Asks the policy, and notes a refusal.
    pub(super) fn authorize(&self, state: &mut State, method: &str, address: &str) -> Access {
        let url = Url::parse(address).ok();
        let access = url.as_ref().map_or(Access::Deny, |url| self.permissions.access(method, url));
        let place = address.split(['?', '#']).next().unwrap_or_default();
        match access {
            Access::Allow => {}
            Access::Drop => state.log.add_dropped(method, place),
            Access::Deny => {
                let advice = url.as_ref().map_or("it is not a URL", Permissions::advice);
                let reason = format!("the policy denies {method} {place}; {advice}");
                state.log.violation.get_or_insert(Stop::policy(reason));
            }
        }
        access
    }

    pub(super) fn on_paused(self: &Arc<Self>, state: &mut State, session: &str, event: &Value) {
        let id = text(&event["requestId"]).to_owned();
        let paused = Paused { shared: self.clone(), session: self.connection.session(session), id };
        if event["responseStatusCode"].is_null() && event["responseErrorReason"].is_null() {
            self.on_request(state, session, paused, event);
        } else {
            self.on_response(state, paused, event);
        }
    }

    fn on_request(
        self: &Arc<Self>,
        state: &mut State,
        session: &str,
        paused: Paused,
        event: &Value,
    ) {
        let Some(mut request) = exchange_from(event) else { return paused.refuse() };
        if LOCAL_SCHEMES.contains(&request.url.scheme()) {
            return paused.proceed();
        }
        let frame = text(&event["frameId"]);
        if request.resource == Resource::Document && state.blank.remove(frame) {
            let headers = Headers::from([("content-type".into(), "text/html".into())]);
            return paused.answer(&StubResponse { status: 200, headers, body: Vec::new() });
        }
        if is_chromes_own(&request) {
            return paused.refuse();
        }
        request.foreign = self.app_origins.is_foreign(&request.url);
        request.lineage = state.lineage(session, frame, None);
        request.lineage.repeats = state.rules.is_background(&request.url);
        request.form_charset =
            state.form_charset.filter(|_| request.resource == Resource::Document);
        let token = request.request_headers.remove(TOKEN_HEADER);
        let own = token.as_ref().and_then(|token| state.announced.remove(token));
        // A preflight asks on behalf of the request that will follow it.
        let announced = request.request_headers.get("access-control-request-method");
        let preflight = announced.filter(|_| request.method == "OPTIONS").cloned();
        let method = preflight.as_ref().unwrap_or(&request.method);
        let access = self.authorize(state, method, request.url.as_str());
        if access == Access::Drop {
            return paused.refuse();
        }
        let is_own = own.is_some() || state.is_helper(session);
        if let Some(own) = &own {
            request.request_headers.extend(own.headers.clone());
        }
        let request_rules = state.rules.request_rules.iter().filter(|_| !is_own);
        let intervention = match access {
            Access::Allow => request_rules.into_iter().find_map(|each| each.override_for(&request)),
            _ => None,
        };
        let headers = own.map(|_| request.request_headers.clone());
        let is_recorded = self.permissions.records(&request.method, &request.url);
        let is_withheld = request.lineage.is_withheld
            && (request.resource == Resource::Document || judge::is_write(&request));
        let mut entry = Entry::new(request, event, token.filter(|_| is_own), is_own, is_recorded);
        entry.is_delayed = intervention.as_ref().is_some_and(|it| !it.delay.is_zero());
        let index = state.log.begin(&paused.id, entry);
        match intervention {
            _ if access == Access::Deny => {
                state.log.end(index, Progress::Denied);
                paused.refuse();
            }
            _ if is_withheld => {
                state.log.end(index, Progress::Cancelled);
                paused.fail(ErrorReason::Aborted);
            }
            Some(intervention) => {
                drop(tokio::spawn(self.clone().intervene(paused, index, intervention)))
            }
            None => paused.forward(headers, None),
        }
    }

    async fn intervene(
        self: Arc<Self>,
        paused: Paused,
        index: usize,
        intervention: RequestOverride,
    ) {
        tokio::time::sleep(intervention.delay).await;
        let log = &mut self.state().log;
        let Some(entry) = log.entries.get_mut(index) else { return paused.refuse() };
        (entry.is_delayed, entry.began) = (false, entry.began + intervention.delay);
        let exchange = &mut entry.exchange;
        match intervention.handling {
            Handling::Forward => paused.proceed(),
            Handling::Rewrite(body) => {
                exchange.request_body = Body::Bytes(body.as_slice().into());
                paused.forward(None, compress(body, &exchange.request_headers).ok());
            }
            Handling::Answer(mut answer) => {
                allow_origin(&mut answer.headers, &exchange.request_headers);
                paused.answer(&answer);
                (exchange.status, exchange.stubbed) = (Some(answer.status), true);
                (exchange.response_headers, exchange.response_body) =
                    (answer.headers, body_of(answer.body));
                exchange.progress = Progress::Answered;
            }
            Handling::Fail => {
                exchange.stubbed = true;
                paused.fail(ErrorReason::ConnectionReset);
                log.end(index, Progress::Failed("net::ERR_CONNECTION_RESET".into()));
            }
        }
        self.changed.notify_waiters();
    }

    fn on_response(self: &Arc<Self>, state: &mut State, paused: Paused, event: &Value) {
        let Some((index, entry)) = state.log.paused(&paused.id) else { return paused.proceed() };
        if let Some(reason) = event["responseErrorReason"].as_str() {
            let progress = match reason {
                "Aborted" => Progress::Cancelled,
                _ => Progress::Failed(reason.to_owned()),
            };
            state.log.end(index, progress);
            return paused.proceed();
        }
        let exchange = &mut entry.exchange;
        exchange.status =
            event["responseStatusCode"].as_u64().and_then(|code| code.try_into().ok());
        // The page's word on its form can arrive after the request. These redirects send it again.
        if exchange.resource == Resource::Document && !matches!(exchange.status, Some(307 | 308)) {
            exchange.form_charset = state.form_charset.take().or(exchange.form_charset);
        }
        for header in items(&event["responseHeaders"]) {
            let (name, value) = (text(&header["name"]).to_lowercase(), text(&header["value"]));
            let joined = exchange.response_headers.entry(name);
            joined.and_modify(|known| *known += &format!(", {value}")).or_insert(value.to_owned());
        }
        let is_wanted = entry.token.is_some();
        match plan_for(exchange, is_wanted, state.rules.keeps_read_bodies) {
            BodyPlan::Take if entry.is_recorded || is_wanted => {
                tokio::spawn(self.clone().take_body(paused, index));
            }
            BodyPlan::None => {
                exchange.progress = Progress::Answered;
                paused.proceed();
            }
            plan => {
                let code = if plan == BodyPlan::TooLarge {
                    "evidence_body_limit"
                } else {
                    "body_not_kept"
                };
                exchange.response_body = Body::Unavailable(code);
                exchange.progress = Progress::Answered;
                if plan == BodyPlan::Stream {
                    state.log.end(index, Progress::Answered);
                }
                paused.proceed();
            }
        }
    }

    /// Chrome discards a body when its page navigates, so it is taken before the page sees it.
    async fn take_body(self: Arc<Self>, paused: Paused, index: usize) {
        let reply = paused.session.call(GetResponseBodyParams::new(paused.id.clone())).await;
        let bytes = reply.ok().and_then(|reply| match reply["base64Encoded"].as_bool()? {
            true => STANDARD.decode(text(&reply["body"])).ok(),
            false => Some(text(&reply["body"]).into()),
        });
        let body = bytes.map_or(Body::Unavailable("response_body_unavailable"), body_of);
        self.state().log.keep_response(index, body);
        paused.proceed();
        self.changed.notify_waiters();
    }
}

impl Paused {
    /// A request that stayed paused would look like a fault of the app's, so that ends the run.
    fn release(&self, command: impl Command) {
        let (reply, shared) = (self.session.call(command), self.shared.clone());
        tokio::spawn(async move {
            let Err(error @ BrowserError::Refused { .. }) = reply.await else { return };
            // The page may have given the request up meanwhile.
            if !error.to_string().contains("Invalid InterceptionId") {
                shared.state().fault.get_or_insert(error);
                shared.changed.notify_waiters();
            }
        });
    }

    fn proceed(self) {
        self.forward(None, None);
    }

    fn forward(self, headers: Option<Headers>, body: Option<Vec<u8>>) {
        self.release(ContinueRequestParams {
            headers: headers.as_ref().map(header_entries),
            post_data: body.map(|body| STANDARD.encode(body).into()),
            ..ContinueRequestParams::new(self.id.clone())
        });
    }

    fn refuse(self) {
        self.fail(ErrorReason::BlockedByClient);
    }

    fn fail(self, reason: ErrorReason) {
        self.release(FailRequestParams::new(self.id.clone(), reason));
    }

    fn answer(self, answer: &StubResponse) {
        self.release(FulfillRequestParams {
            response_headers: Some(header_entries(&answer.headers)),
            body: Some(STANDARD.encode(&answer.body).into()),
            // Chrome refuses a status that it has no phrase for.
            response_phrase: Some("Stubbed".to_owned()),
            ..FulfillRequestParams::new(self.id.clone(), answer.status)
        });
    }
}

fn header_entries(headers: &Headers) -> Vec<HeaderEntry> {
    headers.iter().map(|(name, value)| HeaderEntry::new(name, value)).collect()
}

/// Lets a page of another origin read an answer of ours.
fn allow_origin(response: &mut Headers, request: &Headers) {
    if let Some(origin) = request.get("origin") {
        response.entry("access-control-allow-origin".into()).or_insert(origin.clone());
        response.entry("access-control-allow-credentials".into()).or_insert("true".into());
    }
}

/// Requests that the app did not make and does not need: the tab's icon, and speculation rules,
/// whose loads would escape the policy.
fn is_chromes_own(request: &Exchange) -> bool {
    let destination = request.request_headers.get("sec-fetch-dest");
    let accepts_rules =
        request.request_headers.values().any(|value| value.contains("speculationrules"));
    let is_icon = request.resource == Resource::Other && request.url.path() == "/favicon.ico";
    is_icon || accepts_rules || destination.is_some_and(|kind| kind == "speculationrules")
}

fn exchange_from(event: &Value) -> Option<Exchange> {
    let request = &event["request"];
    let headers = request["headers"].as_object()?.iter();
    let headers: Headers =
        headers.map(|(name, value)| (name.to_lowercase(), text(value).into())).collect();
    Some(Exchange {
        method: text(&request["method"]).to_uppercase(),
        url: Url::parse(text(&request["url"])).ok()?,
        resource: Resource::from_chrome(text(&event["resourceType"])),
        request_body: request_body(request, &headers),
        request_headers: headers,
        status: None,
        response_headers: Headers::new(),
        response_body: Body::Empty,
        progress: Progress::Pending,
        stubbed: false,
        lineage: Default::default(),
        foreign: false,
        form_charset: None,
    })
}

fn request_body(request: &Value, headers: &Headers) -> Body {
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

fn body_of(bytes: Vec<u8>) -> Body {
    match bytes.len() {
        0 => Body::Empty,
        length if length > LARGEST_BODY => Body::Unavailable("evidence_body_limit"),
        _ => Body::Bytes(bytes.into()),
    }
}

#[derive(PartialEq)]
enum BodyPlan {
    None,
    Take,
    Leave,
    TooLarge,
    Stream,
}

/// Taking a body holds it back until it is whole, so what may never end is left alone.
fn plan_for(exchange: &Exchange, is_wanted: bool, keeps_reads: bool) -> BodyPlan {
    let header = |name| exchange.response_headers.get(name).map_or("", String::as_str);
    let (kind, length) = (header("content-type"), header("content-length").parse::<usize>().ok());
    let is_write = !matches!(exchange.method.as_str(), "GET" | "OPTIONS");
    let is_text =
        kind.is_empty() || ["json", "text/", "xml"].iter().any(|word| kind.contains(word));
    let is_data = exchange.resource == Resource::Data || kind.contains("json");
    match exchange.status {
        Some(204 | 205 | 301..=304 | 307 | 308) => BodyPlan::None,
        _ if length == Some(0) || exchange.method == "HEAD" => BodyPlan::None,
        _ if STREAMS.iter().any(|stream| kind.contains(stream)) => BodyPlan::Stream,
        _ if length > Some(LARGEST_BODY) => BodyPlan::TooLarge,
        _ if is_wanted => BodyPlan::Take,
        _ if !is_text || header("content-disposition").starts_with("attachment") => BodyPlan::Leave,
        _ if is_write || (is_data && (length.is_some() || keeps_reads)) => BodyPlan::Take,
        _ => BodyPlan::Leave,
    }
}
