//! The check of the page's address: `url`.

use regex::Regex;
use serde_json::{Value, json};
use url::Url;

use super::judgement::{Judgement, Verified, not_yet, unknown};
use super::request::{is_on, origin_advice, path_matches, query_matches};
use crate::qa::contract::Address;
use crate::qa::model::evidence::PageFacts;
use crate::support::redact::Redactor;

/// Judges the page's URL. The placeholders of `wanted` must be filled in already.
pub(super) fn url(wanted: &Address, page: &PageFacts) -> Judgement {
    let Ok(url) = Url::parse(&page.url) else { return Judgement::unknown("the page has no URL") };
    let mut expected = json!(wanted);
    if let Some(fields) = expected.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!({}));
    }
    // Only the parameters that were asked about are shown: the others may hold anything.
    let asked: Value = url
        .query_pairs()
        .into_owned()
        .filter(|(name, _)| wanted.query.contains_key(name))
        .collect();
    let shown = Redactor::default().url(&page.url);
    let observed = if wanted.query.is_empty() {
        json!(shown)
    } else {
        json!({ "url": shown, "query": asked })
    };
    Judgement::of(expected, observed, verify(wanted, &url, page.foreign))
}

fn verify(wanted: &Address, url: &Url, foreign: bool) -> Verified {
    if wanted.path.as_ref().is_some_and(|path| !path_matches(path, url.path())) {
        return not_yet(format!("the page is at {}", url.path()));
    }
    if let Some(pattern) = &wanted.matches {
        let regex = Regex::new(pattern)
            .or_else(|_| unknown(format!("`{pattern}` is not a regular expression")))?;
        if !regex.is_match(url.as_str()) {
            return not_yet("the URL does not match");
        }
    }
    if !query_matches(&wanted.query, url) {
        return not_yet("the query differs");
    }
    match (&wanted.origin, &wanted.path) {
        _ if is_on(wanted.origin.as_deref(), url, foreign) => Ok(()),
        (Some(_), _) => not_yet(format!("the page is on {}", url.origin().ascii_serialization())),
        (None, Some(_)) => unknown(format!("the page has that path, but {}", origin_advice(url))),
        (None, None) => Ok(()),
    }
}
