//! The check of a fresh read of JSON: `persistence`.

use serde_json::{Value, json};

use super::body::Content;
use super::calls::describe;
use super::network::{answered, whole_response};
use super::operation::error_in;
use super::pattern::{Pattern, Types};
use super::{Judgement, Verified, broken, quoted, settle, unknown, unmet};
use crate::qa::contract::{JsonPath, Persistence, Variables};
use crate::qa::evidence::Exchange;

/// How many records a result shows. The others may be many, and are not this run's.
const MOST_SHOWN: usize = 10;

pub(crate) fn persistence(
    wanted: &Persistence,
    variables: &Variables,
    read: &Exchange,
) -> Judgement {
    settle(|| {
        let status = check_status(wanted, read);
        let Some(fields) = &wanted.contains else {
            return Ok(Judgement::of(wanted.expected_status, read.status, status));
        };
        let pattern = Pattern::of_fields(fields, variables)?;
        let expected = json!({ "contains": pattern.to_value(), "absent": wanted.absent });
        let path = wanted.records_path.as_deref().unwrap_or("$");
        let found = status.and_then(|()| json_of(wanted, read)).and_then(|body| {
            let path = JsonPath::parse(path).or_else(unknown)?;
            Ok((records_in(&body, &path, wanted)?, looks_paged(read, &body, &path)))
        });
        let (records, paged) = match found {
            Ok(found) => found,
            Err(why) => {
                return Ok(Judgement::of(expected, json!({ "status": read.status }), Err(why)));
            }
        };
        let matching =
            |types| records.iter().filter(|record| pattern.matches(record, types)).collect();
        let (exact, loose): (Vec<_>, Vec<_>) = (matching(Types::Exact), matching(Types::AsText));
        let verified = match (exact.len(), wanted.absent) {
            (0, true) if !loose.is_empty() => {
                unknown("a record matches but for the type of a value; write it as the app does")
            }
            (0, true) | (1, false) => Ok(()),
            (_, true) => unmet("the record is still there on a fresh read"),
            (0, false) => unmet(no_match(&pattern, &records, paged)),
            (many, false) => broken(format!("{many} records match on a fresh read, not one")),
        };
        let newest = records.iter().skip(records.len().saturating_sub(MOST_SHOWN)).collect();
        let mut shown =
            [exact, loose, newest].into_iter().find(|list| !list.is_empty()).unwrap_or_default();
        shown.truncate(MOST_SHOWN);
        let is_foreign =
            |key: &&String| !records.is_empty() && records.iter().all(|r| r.get(key).is_none());
        let foreign = fields.keys().find(is_foreign);
        let partial =
            "the list looks paged, so the record may be on another page; filter it in `path`";
        Ok(Judgement::of(expected, shown, verified)
            .warning((wanted.absent && paged).then_some(partial))
            .warning(foreign.map(|key| format!("no record has a field `{key}`; is it mistyped?"))))
    })
}

fn check_status(wanted: &Persistence, read: &Exchange) -> Verified {
    let got = |status| format!("the fresh read of {} got status {status}", describe(read));
    match (answered(read)?, wanted.expected_status) {
        _ if read.stubbed => unknown("a stub answered the fresh read"),
        (200..300, None) => Ok(()),
        (status, Some(expected)) if status == expected => Ok(()),
        (status @ 300..400, _) => {
            unknown(got(status) + "; it follows no redirect, so give the final path")
        }
        (status, Some(expected)) => unmet(format!("{}, not {expected}", got(status))),
        (status, None) => unmet(got(status)),
    }
}

fn json_of(wanted: &Persistence, read: &Exchange) -> Verified<Value> {
    match whole_response(read)? {
        Content::Json(body) => match error_in(&body).filter(|_| wanted.query.is_some()) {
            Some(error) => unknown(error),
            None => Ok(body),
        },
        _ => unknown("the fresh read is not JSON; use `fresh_page` for a page"),
    }
}

fn records_in(body: &Value, path: &JsonPath, wanted: &Persistence) -> Verified<Vec<Value>> {
    let written = wanted.records_path.as_deref().unwrap_or("$");
    match path.find(body) {
        Some(Value::Array(items)) if items.iter().all(Value::is_object) => Ok(items.clone()),
        Some(record @ Value::Object(_)) if !wanted.absent => Ok(vec![record.clone()]),
        // GraphQL says "no such record" with null.
        Some(Value::Null) if !wanted.absent || wanted.query.is_some() => Ok(Vec::new()),
        Some(other) => {
            let needed =
                if wanted.absent { "a list of records" } else { "a record or a list of them" };
            let found = if other.is_array() || other.is_object() {
                quoted(other)
            } else {
                "one value".into()
            };
            unknown(format!("`records_path` must reach {needed}, but {written} is {found}"))
        }
        None => unknown(format!("the fresh read has no {written}; check `records_path`")),
    }
}

fn no_match(pattern: &Pattern, records: &[Value], paged: bool) -> String {
    let Pattern::Fields(fields) = pattern else { return "no record matches".into() };
    let shared = |record: &&Value| {
        let has = |(key, wanted): &&(String, Pattern)| wanted.matches(&record[key], Types::AsText);
        fields.iter().filter(has).count()
    };
    let nearest = records.iter().max_by_key(shared).filter(|record| shared(record) > 0);
    let difference = nearest.and_then(|record| pattern.difference(record, Types::Exact));
    let hint = match difference {
        Some(difference) => format!("; {}", difference.describe("the nearest")),
        None if paged => "; the list looks paged, so filter it in `path`".into(),
        None => String::new(),
    };
    format!("no record matches on a fresh read, which has {}{hint}", records.len())
}

/// Whether the response shows the usual signs of being one page of a longer list.
fn looks_paged(read: &Exchange, body: &Value, path: &JsonPath) -> bool {
    let Some(Value::Array(records)) = path.find(body) else { return false };
    let says_more = |(key, value): (&String, &Value)| {
        let key = key.to_lowercase().replace(['_', '-'], "");
        let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        match key.trim_start_matches('x') {
            "total" | "count" | "totalcount" | "totalitems" | "totalelements" | "totalresults" => {
                number > Some(records.len() as u64)
            }
            "pages" | "totalpages" | "lastpage" | "pagecount" => number > Some(1),
            "link" => value.as_str().is_some_and(|links| links.contains("next")),
            key if key.contains("next") || key == "hasmore" => {
                !value.is_null() && *value != false && *value != ""
            }
            _ => false,
        }
    };
    let headers = json!(read.response_headers);
    let holders = path.trail(body).into_iter().chain([&headers]).filter_map(Value::as_object);
    let mut fields = holders
        .flatten()
        .flat_map(|field| std::iter::once(field).chain(field.1.as_object().into_iter().flatten()));
    fields.any(says_more)
}
