//! Judges `fresh_page`, the check of a new, uncached load of a page.

use serde_json::json;
use url::Url;

use super::judgement::{Judgement, Objection, Outcome, not_yet, unknown};
use super::same_page::{has_same_path, is_same_page, shown_path};
use crate::qa::contract::PageCheck;

/// Combines the results of the checks on a new load of `wanted`, which ended at `landed`.
pub(crate) fn fresh_page(
    wanted: &Url,
    landed: &Url,
    status: Option<u16>,
    checks: &[PageCheck],
    nested: Vec<Judgement>,
) -> Judgement {
    let path = &shown_path(wanted);
    let all_passed = nested.iter().all(|judgement| judgement.outcome == Outcome::Passed);
    // Another page may happen to show the same words, so a redirect counts only if a check is about
    // the URL or an absence.
    let allows_redirect =
        has_same_path(wanted, landed) || checks.iter().any(PageCheck::depends_on_whole_page);
    let loaded = match status {
        _ if !(is_same_page(wanted, landed) || (all_passed && allows_redirect)) => {
            unknown(format!(
                "the fresh load of {path} ended at {}; give that path, or sign in first",
                shown_path(landed)
            ))
        }
        Some(200..300) => Ok(()),
        Some(status @ 400..) => not_yet(format!("the fresh load of {path} got status {status}")),
        _ => unknown(format!("the fresh load of {path} got no page")),
    };
    if loaded.is_err() {
        let observed = json!({ "path": landed.path(), "status": status });
        return Judgement::of(json!({ "path": path, "status": "2xx" }), observed, loaded);
    }
    match nested.iter().enumerate().rev().max_by_key(|(_, judgement)| judgement.outcome) {
        None => Judgement::unknown(format!("nothing was checked on the fresh load of {path}")),
        Some((index, worst)) if worst.outcome != Outcome::Passed => {
            let cause = worst.detail.as_deref().unwrap_or_default();
            let detail = format!("on a fresh load of {path}, check {index}: {cause}");
            let objection = Err(Objection(worst.outcome, detail));
            let selector = worst.selector.clone();
            Judgement { selector, ..Judgement::of(&worst.expected, &worst.observed, objection) }
        }
        Some(_) => {
            let expected: Vec<_> = nested.iter().map(|judgement| &judgement.expected).collect();
            let observed: Vec<_> = nested.iter().map(|judgement| &judgement.observed).collect();
            let warnings = nested.iter().flat_map(|judgement| judgement.warnings.clone()).collect();
            Judgement { warnings, ..Judgement::of(expected, observed, Ok(())) }
        }
    }
}
