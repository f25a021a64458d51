//! Checks of HTTP requests: `network`, `status`, `no_request`, and a step's own `request`.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::body::{Content, body_json};
use super::pattern::{Pattern, Types};
use super::request::{Filter, Hit, describe, is_near_miss, is_write};
use super::{
    Judged, Judgement, Objection, Outcome, Verified, broken, complete, counted, some_of, unknown,
    unmet,
};
use crate::qa::contract::{ApiCall, JsonPath, Network, NoRequest, TextMap, Variables};
use crate::qa::evidence::{Body, Exchange, Headers, Progress, Traffic};

type Captures = Vec<(String, Value)>;

pub(super) fn network(written: &Network, variables: &Variables, seen: &Traffic) -> Judged {
    let pattern = |fields: &Option<Map<String, Value>>| {
        fields.as_ref().map(|fields| Pattern::of_fields(fields, variables)).transpose()
    };
    let check = Check {
        wanted: variables.expand_all(written)?,
        payload: pattern(&written.payload_contains)?,
        response: pattern(&written.response_contains)?,
    };
    let Network { method, path, query, headers, graphql, expected_status, count, .. } =
        &check.wanted;
    let filter = Filter { method, path, query, headers, graphql: graphql.as_deref() };
    let mut hits = filter.hits(&seen.exchanges);
    hits.retain(|hit| hit.is_write || hit.exchange.progress != Progress::Cancelled);

    let writes = hits.iter().any(|hit| hit.is_write);
    let exactly = count.or(writes.then_some(1));
    let Some(last) = hits.last() else {
        let verified = all_seen(&filter, seen).and_then(|()| unmet(missing(&filter, seen)));
        return Ok(Judgement::of(check.expected(), json!({ "requests": 0 }), verified));
    };
    let (hit, verified) = match exactly {
        Some(exactly) if hits.len() > exactly => {
            let (made, route) = (counted(hits.len(), "request"), filter.describe());
            let advice = if count.is_none() { "; give `count` if that is meant" } else { "" };
            let detail = format!("the step made {made} for {route}, not {exactly}{advice}");
            let observed = json!({ "requests": hits.len() });
            return Ok(Judgement::of(check.expected(), observed, broken(detail)));
        }
        Some(exactly) => {
            let (hit, verified) = check.each(last, &hits);
            let enough = || match hits.len() < exactly {
                true => unmet(format!("the step made {} of {exactly} requests", hits.len())),
                false => Ok(()),
            };
            let whole =
                |captures| all_seen(&filter, seen).and_then(|()| enough()).map(|()| captures);
            (hit, verified.and_then(whole))
        }
        None => check.latest(last, &hits),
    };

    let exchange = hit.exchange;
    let (payload, response) = (hit.payload(), hit.response());
    let shown = |content: &Verified<Content>| content.as_ref().map(Content::value).ok().cloned();
    let observed = json!({
        "status": exchange.status,
        "payload": shown(&payload),
        "response": shown(&response).filter(|value| !value.is_string()),
    });
    let declared = check.payload.as_ref().map(Pattern::to_value).unwrap_or_default();
    let judgement = with_effects(check.expected(), observed, verified, hit, &declared, variables);
    let other_status = |hit: &&Hit| hit.exchange.status.is_some_and(|s| s != *expected_status);
    let earlier = hits.iter().find(other_status).and_then(|hit| hit.exchange.status);
    Ok(judgement
        .warning(exchange.stubbed.then_some("a stub answered, so the server was not checked"))
        .warning(earlier.map(|status| format!("an earlier {} got {status}", filter.describe()))))
}

/// Adds what a check that held has captured and written. `declared` is the payload as authored.
fn with_effects(
    expected: Value,
    observed: Value,
    verified: Verified<Captures>,
    hit: Hit,
    declared: &Value,
    variables: &Variables,
) -> Judgement {
    let captures = match verified {
        Ok(captures) => captures,
        Err(objection) => return Judgement::of(expected, observed, Err(objection)),
    };
    let exchange = hit.exchange;
    let has_run_id = |value: &Value| value.to_string().contains(variables.run_id());
    let status = exchange.status.unwrap_or_default();
    let sent = body_json(&exchange.request_body, &exchange.request_headers);
    let wrote_run_id =
        hit.is_write && !exchange.stubbed && (200..400).contains(&status) && has_run_id(&sent);
    let owns_captures =
        wrote_run_id && exchange.method == "POST" && status < 300 && has_run_id(declared);
    Judgement { captures, wrote_run_id, owns_captures, ..Judgement::of(expected, observed, Ok(())) }
}

struct Check {
    wanted: Network,
    payload: Option<Pattern>,
    response: Option<Pattern>,
}

impl Check {
    fn expected(&self) -> Value {
        let mut expected = json!({ "kind": "network" });
        let wanted = serde_json::to_value(&self.wanted).unwrap_or_default();
        for (name, value) in wanted.as_object().into_iter().flatten() {
            if !value.is_null() && *value != json!({}) {
                expected[name] = value.clone();
            }
        }
        expected
    }

    /// Every request must hold. The worst is returned, or else the last.
    fn each<'e>(&self, last: &Hit<'e>, hits: &[Hit<'e>]) -> (Hit<'e>, Verified<Captures>) {
        let judged = hits.iter().map(|hit| (*hit, self.verify(hit)));
        judged.max_by_key(|(_, verified)| outcome(verified)).unwrap_or((*last, unknown("")))
    }

    /// Reads may repeat. The latest answer from each URL must have the status, and one of them
    /// the rest. A later read may always put things right.
    fn latest<'e>(&self, last: &Hit<'e>, hits: &[Hit<'e>]) -> (Hit<'e>, Verified<Captures>) {
        let mut by_url = IndexMap::new();
        for hit in hits.iter().filter(|hit| hit.exchange.status.is_some()) {
            by_url.insert(hit.exchange.url.as_str(), *hit);
        }
        let status = Some(self.wanted.expected_status);
        let refused = by_url.values().find(|hit| hit.exchange.status != status);
        let judged = by_url.values().rev().map(|hit| (*hit, self.verify(hit)));
        let (hit, verified) = match refused {
            Some(hit) => Some((*hit, self.verify(hit))),
            None => judged.min_by_key(|(_, verified)| outcome(verified)),
        }
        .unwrap_or_else(|| (*last, self.verify(last)));
        let is_lost = matches!(last.exchange.progress, Progress::Failed(_) | Progress::Denied);
        match verified {
            _ if last.exchange.status.is_none() && is_lost => (*last, self.verify(last)),
            Err(_) if last.exchange.status.is_none() => {
                (*last, answered(last.exchange).map(|_| vec![]))
            }
            Err(Objection(Outcome::Broken, detail)) => (hit, unmet(detail)),
            verified => (hit, verified),
        }
    }

    fn verify(&self, hit: &Hit) -> Verified<Captures> {
        let (exchange, wanted) = (hit.exchange, &self.wanted);
        let status = answered(exchange).and_then(|status| match status == wanted.expected_status {
            true => Ok(()),
            false => broken(format!(
                "{} got status {status}, not {}",
                describe(exchange),
                wanted.expected_status
            )),
        });
        let payload = match &self.payload {
            Some(pattern) => hit.payload().and_then(|sent| compare(pattern, &sent, "the payload")),
            None => Ok(()),
        };
        // A wrong payload is conclusive while the answer is still on its way.
        if outcome(&payload) > outcome(&status) {
            payload?
        } else {
            status?
        }
        let reads_response = self.response.is_some()
            || wanted.response_schema.is_some()
            || wanted.graphql.is_some()
            || !wanted.capture.is_empty();
        if !reads_response {
            return Ok(Vec::new());
        }
        let response = hit.response()?;
        let expects_errors =
            wanted.response_contains.as_ref().is_some_and(|r| r.contains_key("errors"));
        if wanted.graphql.is_some() && !expects_errors && wanted.expected_status < 300 {
            graphql_error(response.value()).map_or(Ok(()), broken)?;
        }
        if let Some(pattern) = &self.response {
            compare(pattern, &response, "the response")?;
        }
        if let Some(schema) = &wanted.response_schema {
            meets_schema(schema, &response)?;
        }
        capture(&wanted.capture, response.value())
    }
}

fn outcome<T>(verified: &Verified<T>) -> Outcome {
    verified.as_ref().err().map_or(Outcome::Held, |objection| objection.0)
}

impl Hit<'_> {
    fn payload(&self) -> Verified<Content> {
        self.part(&self.exchange.request_body, &self.exchange.request_headers, "payload")
    }

    fn response(&self) -> Verified<Content> {
        response_arrived(self.exchange)?;
        self.part(&self.exchange.response_body, &self.exchange.response_headers, "response")
    }

    fn part(&self, body: &Body, headers: &Headers, which: &str) -> Verified<Content> {
        Ok(match (Content::read(body, headers, which)?, self.batch_index) {
            (Content::Json(batch @ Value::Array(_)), Some(index)) => {
                Content::Json(batch[index].clone())
            }
            (content, _) => content,
        })
    }
}

/// The status, once there is one.
pub(super) fn answered(exchange: &Exchange) -> Verified<u16> {
    let request = describe(exchange);
    match (&exchange.progress, exchange.status) {
        (Progress::Denied, _) => unknown(format!("the policy denied {request}")),
        (_, Some(status)) => Ok(status),
        (Progress::Failed(_), _) if exchange.stubbed => broken(format!("a stub failed {request}")),
        (Progress::Failed(cause), _) => unknown(format!("{request} got no answer: {cause}")),
        (Progress::Cancelled, _) => unknown(format!("the page gave up on {request}")),
        _ => unknown(format!("{request} has not been answered")),
    }
}

pub(super) fn response_arrived(exchange: &Exchange) -> Verified {
    match exchange.progress {
        Progress::Answered => Ok(()),
        _ => unknown(format!("the response to {} has not arrived whole", describe(exchange))),
    }
}

pub(super) fn graphql_error(response: &Value) -> Option<String> {
    let first = response["errors"].get(0)?;
    Some(format!("GraphQL answered with an error: {}", super::quoted(&first["message"])))
}

fn compare(pattern: &Pattern, content: &Content, whole: &str) -> Verified {
    let difference = match content {
        Content::Json(value) => pattern.difference(value, Types::Exact),
        Content::Form(value) => pattern.difference(value, Types::AsText),
        Content::Other(_) => return broken(format!("{whole} is neither JSON nor a form")),
    };
    difference.map_or(Ok(()), |difference| broken(difference.describe(whole)))
}

fn meets_schema(schema: &Value, response: &Content) -> Verified {
    let Content::Json(value) = response else { return broken("the response is not JSON") };
    let validator = jsonschema::validator_for(schema)
        .or_else(|error| unknown(format!("`response_schema` cannot be used: {error}")))?;
    validator.validate(value).or_else(|error| {
        let (place, cause) = (error.instance_path(), error.masked());
        broken(format!("the response breaks its schema at \"{place}\": {cause}"))
    })
}

fn capture(paths: &TextMap, response: &Value) -> Verified<Captures> {
    let one = |(name, path): (&String, &String)| match JsonPath::parse(path)
        .or_else(unknown)?
        .find(response)
    {
        Some(Value::String(text)) if text.is_empty() => broken(format!("{path} is empty")),
        Some(value @ (Value::String(_) | Value::Number(_) | Value::Bool(_))) => {
            Ok((name.clone(), value.clone()))
        }
        _ => broken(format!("the response has no text or number at {path} to capture as `{name}`")),
    };
    paths.iter().map(one).collect()
}

/// Whether the evidence would hold every request that the filter is about.
fn all_seen(filter: &Filter, seen: &Traffic) -> Verified {
    if seen.unrecorded.iter().any(|(method, url)| filter.has_route(method, url)) {
        return unknown(format!(
            "`capture_origins` keeps {} out of the evidence",
            filter.describe()
        ));
    }
    if seen.exchanges.iter().any(|exchange| filter.is_undecided(exchange)) {
        return unknown("a request's body was not kept, so its GraphQL operation is not known");
    }
    complete(seen)
}

fn missing(filter: &Filter, seen: &Traffic) -> String {
    let is_related = |exchange: &&Exchange| {
        is_write(exchange)
            || filter.has_route(filter.method, &exchange.url)
            || is_near_miss(filter.path, exchange.url.path())
    };
    let related = some_of(seen.exchanges.iter().filter(is_related).map(describe));
    let narrowed = !filter.query.is_empty() || !filter.headers.is_empty();
    let such = if narrowed { " with that query and those headers" } else { "" };
    let instead = if related.is_empty() { related } else { format!("; it made {related}") };
    format!("the step made no {}{such}{instead}", filter.describe())
}

pub(super) fn no_request(wanted: &NoRequest, seen: &Traffic) -> Judgement {
    let NoRequest { method, path, query, headers, graphql } = wanted;
    let filter = Filter { method, path, query, headers, graphql: graphql.as_deref() };
    let made = filter.hits(&seen.exchanges).len();
    let near = |exchange: &&Exchange| is_near_miss(path, exchange.url.path());
    let same_method = |exchange: &&Exchange| exchange.method.eq_ignore_ascii_case(method);
    let verified = match seen.exchanges.iter().filter(same_method).find(near) {
        _ if made > 0 => {
            broken(format!("the step made {} for {}", counted(made, "request"), filter.describe()))
        }
        Some(alike) => unknown(format!("the step made {}; is `{path}` mistyped?", describe(alike))),
        None => all_seen(&filter, seen),
    };
    let suspects = seen.exchanges.iter().filter(|exchange| is_write(exchange) || near(exchange));
    let suspects = some_of(suspects.map(describe));
    let warning = format!("no {} was made, but the step did make {suspects}", filter.describe());
    Judgement::of(0, made, verified).warning((!suspects.is_empty()).then_some(warning))
}

/// Judges the answer to a step's `request`.
pub(crate) fn api_call(call: &ApiCall, variables: &Variables, exchange: &Exchange) -> Judgement {
    let hit = Hit { exchange, batch_index: None, is_write: is_write(exchange) };
    let expected = call.expected_status.map_or(json!("2xx"), Value::from);
    let verified = answered(exchange).and_then(|status| {
        if !call.expected_status.map_or((200..300).contains(&status), |wanted| wanted == status) {
            let wanted = expected.to_string().replace('"', "");
            return broken(format!("{} got status {status}, not {wanted}", describe(exchange)));
        }
        let is_graphql = call.body.as_ref().is_some_and(|body| body["query"].is_string());
        if !is_graphql && call.capture.is_empty() {
            return Ok(Vec::new());
        }
        let response = hit.response()?;
        graphql_error(response.value())
            .filter(|_| is_graphql && status < 300)
            .map_or(Ok(()), broken)?;
        capture(&call.capture, response.value())
    });
    let sent = body_json(&exchange.request_body, &exchange.request_headers);
    with_effects(expected, json!(exchange.status), verified, hit, &sent, variables)
}
