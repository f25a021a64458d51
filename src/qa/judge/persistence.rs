//! Judges `persistence`, the check of a fresh read of JSON.

use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::{Value, json};

use super::body::BodyContent;
use super::calls::describe;
use super::judgement::{Judgement, Verified, failed, not_yet, unknown};
use super::network::{answered, whole_response};
use super::operation::error_in;
use super::paging::{ListPage, Pager, Read, id_of};
use super::pattern::{Pattern, Types};
use super::wording::quoted;
use crate::qa::contract::{JsonPath, Persistence, Variables};
use crate::qa::model::evidence::Exchange;
use crate::support::text::count as counted;

/// A result shows at most this many records. There may be many more, which are not this run's.
const MOST_SHOWN: usize = 10;

/// Judges a `persistence` check on as many reads as its list needs.
pub(crate) struct Lookup<'a> {
    wanted: &'a Persistence,
    variables: &'a Variables,
    pager: Option<Pager>,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(wanted: &'a Persistence, variables: &'a Variables) -> Self {
        Self { wanted, variables, pager: None }
    }

    /// Takes the answer to a read. Returns the judgement, or else the next read to make.
    pub(crate) fn take(&mut self, read: Read, answer: &Exchange) -> ControlFlow<Judgement, Read> {
        let wanted = self.wanted;
        let Some(fields) = &wanted.contains else {
            let status = check_status(wanted, answer);
            return Break(Judgement::of(wanted.expected_status, answer.status, status));
        };
        let pattern = match Pattern::of_fields(fields, self.variables) {
            Ok(pattern) => pattern,
            Err(unnamed) => return Break(Judgement::unknown(unnamed.to_string())),
        };
        let expected = json!({ "contains": pattern.to_value(), "absent": wanted.absent });
        let pager = match (&mut self.pager, page_of(wanted, read, answer)) {
            (Some(pager), page) => {
                pager.take(page.ok(), answer.status);
                pager
            }
            (none, Ok(first)) => none.insert(Pager::new(wanted, first)),
            (_, Err(why)) => {
                return Break(Judgement::of(
                    expected,
                    json!({ "status": answer.status }),
                    Err(why),
                ));
            }
        };
        let records = &pager.records;
        let matching =
            |types| records.iter().filter(|record| pattern.matches(record, types)).collect();
        let exact: Vec<_> = matching(Types::Exact);
        let is_contradicted = exact.len() > usize::from(!wanted.absent);
        // An id is unique, so no later page can hold a second match.
        let is_found = exact.len() == 1 && id_of(&pattern.to_value()).is_some();
        if !is_contradicted
            && !is_found
            && let Some(next) = pager.next_read()
        {
            return Continue(next.clone());
        }
        let loose: Vec<_> = matching(Types::AsText);
        let verified = match (exact.len(), wanted.absent) {
            (1.., true) => not_yet("the record is still there on a fresh read"),
            (many @ 2.., _) => failed(format!("{many} records match on a fresh read, not one")),
            (0, true) if !loose.is_empty() => unknown(
                "a record would match, except that a value has another type; give the value the type that the app uses",
            ),
            (0, true) => {
                pager.require_whole_list().and_then(|()| has_every_field(&pattern, records))
            }
            (0, false) => {
                pager.require_whole_list().and_then(|()| not_yet(no_match(&pattern, records)))
            }
            _ if is_found => Ok(()),
            _ if pager.repeats.iter().any(|record| pattern.matches(record, Types::Exact)) => {
                unknown("the record is on two pages of the list; narrow the list with a filter")
            }
            _ => pager.require_whole_list(),
        };
        let nearest = closest(&pattern, records).filter(|_| !wanted.absent).into_iter().collect();
        let newest = records.iter().skip(records.len().saturating_sub(MOST_SHOWN)).collect();
        let lists = [exact, loose, nearest, newest];
        let mut shown = lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default();
        shown.truncate(MOST_SHOWN);
        let records_read = (shown.len() < records.len()).then_some(records.len());
        Break(Judgement { records_read, ..Judgement::of(expected, shown, verified) })
    }
}

fn page_of(wanted: &Persistence, read: Read, answer: &Exchange) -> Verified<ListPage> {
    check_status(wanted, answer)?;
    let path = JsonPath::parse(wanted.records_path.as_deref().unwrap_or("$")).or_else(unknown)?;
    let body = json_of(wanted, answer)?;
    let records = records_in(&body, &path, wanted)?;
    Ok(ListPage::new(read, records, &body, &answer.response_headers, &path))
}

/// Requires that each field of the pattern occurs in some record. With a misspelled field, `absent`
/// would always pass.
fn has_every_field(pattern: &Pattern, records: &[Value]) -> Verified {
    fn lacking(pattern: &Pattern, holders: &[&Value]) -> Option<String> {
        let Pattern::Fields(fields) = pattern else { return None };
        let holders: Vec<_> = holders.iter().filter(|holder| !holder.is_null()).collect();
        if holders.is_empty() {
            return None;
        }
        fields.iter().find_map(|(key, inner)| {
            match &holders.iter().filter_map(|holder| holder.get(key)).collect::<Vec<_>>()[..] {
                [] => Some(key.clone()),
                values => lacking(inner, values).map(|rest| format!("{key}.{rest}")),
            }
        })
    }
    lacking(pattern, &records.iter().collect::<Vec<_>>()).map_or(Ok(()), |field| {
        unknown(format!(
            "no record has a field `{field}`, so this check could never fail; check its spelling \
             and `records_path`"
        ))
    })
}

fn check_status(wanted: &Persistence, read: &Exchange) -> Verified {
    let got = |status| format!("the fresh read of {} got status {status}", describe(read));
    match (answered(read)?, wanted.expected_status) {
        _ if read.stubbed => unknown("a stub answered the fresh read"),
        (200..300, None) => Ok(()),
        (status, Some(expected)) if status == expected => Ok(()),
        (status @ (401 | 403 | 407), _) => unknown(
            got(status)
                + "; it has only the page's own login, so sign in first or give it `headers`",
        ),
        (429, _) => unknown(got(429) + "; the server limits how often it is read"),
        (status @ 300..=399, _) => {
            unknown(got(status) + "; it follows no redirect, so give the final path")
        }
        (status, Some(expected)) => not_yet(format!("{}, not {expected}", got(status))),
        (status, None) => not_yet(got(status)),
    }
}

fn json_of(wanted: &Persistence, read: &Exchange) -> Verified<Value> {
    match whole_response(read)? {
        BodyContent::Json(body) => match error_in(&body) {
            Some(error) if wanted.query.is_some() => unknown(error),
            _ => Ok(body),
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

/// Returns the record that has the most of the pattern's fields, if any record has one.
fn closest<'r>(pattern: &Pattern, records: &'r [Value]) -> Option<&'r Value> {
    let Pattern::Fields(fields) = pattern else { return None };
    let shared = |record: &&Value| {
        let has = |(key, wanted): &&(String, Pattern)| wanted.matches(&record[key], Types::AsText);
        fields.iter().filter(has).count()
    };
    records.iter().max_by_key(shared).filter(|record| shared(record) > 0)
}

fn no_match(pattern: &Pattern, records: &[Value]) -> String {
    let nearest = closest(pattern, records);
    let difference = nearest.and_then(|record| pattern.difference(record, Types::Exact));
    let hint = match difference {
        Some(difference) => format!("; {}", difference.describe("the closest record")),
        None => String::new(),
    };
    format!(
        "no record matches on a fresh read, which has {}{hint}",
        counted(records.len(), "record")
    )
}
